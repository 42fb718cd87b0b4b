//! Where the BIOS takes a page to be, and its pixels and glyphs in the graphics modes.

use emu_core::FarPtr;
use serde::{Deserialize, Serialize};

use super::cursor::Position;
use super::data::{COLUMNS, MODE, PAGE_SIZE, PAGES};
use super::ports::{BIT_MASK, DATA_ROTATE, ENABLE_SET_RESET, MAP_MASK, READ_MAP_SELECT, SET_RESET};
use super::{Video, rom};

pub const GRAPHICS_MEMORY: FarPtr = FarPtr::new(0xA000, 0);
const MONOCHROME_MEMORY: FarPtr = FarPtr::new(0xB000, 0);
const COLOR_MEMORY: FarPtr = FarPtr::new(0xB800, 0);
const ODD_LINES: u16 = 0x2000;

/// The bit of a colour that asks for it to be XORed in, except in mode 13h.
const XOR: u8 = 1 << 7;
/// Data Rotate's value for that.
const XOR_FUNCTION: u8 = 0x18;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Storage {
    #[default]
    Text,
    /// The CGA's graphics modes: so many bits to a pixel, and the odd lines after the even ones.
    Interlaced {
        bits: u8,
    },
    Planar,
    Packed,
}

/// A page of the current mode, by the BIOS data area and not by the adapter's registers.
#[derive(Clone, Copy)]
pub struct Page {
    pub storage: Storage,
    pub start: FarPtr,
    pub columns: u16,
    /// The lines of memory that a row of characters takes: 1 in text.
    pub row_lines: u16,
}

impl Page {
    /// The bytes that a character takes in each of its lines.
    pub fn cell_bytes(&self) -> u16 {
        match self.storage {
            Storage::Text => 2,
            Storage::Interlaced { bits } => bits.into(),
            Storage::Planar => 1,
            Storage::Packed => 8,
        }
    }

    /// Where a line of memory crosses a column of characters.
    pub fn address(&self, column: u16, line: u16) -> FarPtr {
        let interlaced = matches!(self.storage, Storage::Interlaced { .. });
        let (bank, line) = if interlaced { (line % 2 * ODD_LINES, line / 2) } else { (0, line) };
        self.start
            .plus(bank)
            .plus(line.wrapping_mul(self.columns).wrapping_add(column).wrapping_mul(self.cell_bytes()))
    }

    /// The top line of a character.
    pub fn top(&self, position: Position) -> u16 {
        u16::from(position.row) * self.row_lines
    }

    /// The byte that holds a pixel, and the pixel's bits in it.
    pub fn pixel(&self, x: u16, y: u16) -> (FarPtr, u8) {
        let bits = self.cell_bytes();
        let first = x % 8 * bits;
        (self.address(x / 8, y).plus(first / 8), (0xFF00_u16 >> bits) as u8 >> (first % 8))
    }
}

/// Fills a byte with pixels of `bits` bits each.
fn replicate(colour: u8, bits: u8) -> u8 {
    if bits == 1 { (colour & 1) * 0xFF } else { (colour & 3) * 0x55 }
}

impl Video<'_> {
    pub fn page(&mut self, number: u8) -> Page {
        let (storage, memory, paged) = match self.byte(MODE) {
            4 | 5 => (Storage::Interlaced { bits: 2 }, COLOR_MEMORY, false),
            6 => (Storage::Interlaced { bits: 1 }, COLOR_MEMORY, false),
            7 => (Storage::Text, MONOCHROME_MEMORY, true),
            mode @ 0x0D..=0x12 => (Storage::Planar, GRAPHICS_MEMORY, mode < 0x11),
            0x13 => (Storage::Packed, GRAPHICS_MEMORY, false),
            _ => (Storage::Text, COLOR_MEMORY, true),
        };
        let offset = if paged { self.word(PAGE_SIZE).wrapping_mul((number % PAGES).into()) } else { 0 };
        let row_lines = if storage == Storage::Text { 1 } else { self.character_height().into() };
        Page { storage, start: memory.plus(offset), columns: self.word(COLUMNS), row_lines }
    }

    /// Runs `work` with the Graphics Controller set to turn every write into `colour`.
    pub(super) fn painting(&mut self, colour: u8, work: impl FnOnce(&mut Self)) {
        let function = if colour & XOR == 0 { 0 } else { XOR_FUNCTION };
        self.set_registers([(MAP_MASK, 0x0F), (SET_RESET, colour & 0x0F), (ENABLE_SET_RESET, 0x0F)]);
        self.set_registers([(DATA_ROTATE, function), (BIT_MASK, 0xFF)]);
        work(self);
        self.set_registers([(SET_RESET, 0), (ENABLE_SET_RESET, 0), (DATA_ROTATE, 0), (BIT_MASK, 0xFF)]);
    }

    /// Paints the pixels in `mask`, and keeps the others by way of the latches.
    fn paint(&mut self, at: FarPtr, mask: u8) {
        self.set_register(BIT_MASK, mask);
        self.hardware.read_u8(at);
        self.hardware.write_u8(at, 0xFF);
    }

    /// Replaces the bits in `mask` with `bits`, or XORs them in if `colour` asks.
    fn combine(&mut self, at: FarPtr, mask: u8, bits: u8, colour: u8) {
        let kept = if colour & XOR == 0 { !mask } else { 0xFF };
        let value = self.hardware.read_u8(at) & kept ^ bits & mask;
        self.hardware.write_u8(at, value);
    }

    pub(super) fn write_pixel(&mut self, page: u8, x: u16, y: u16, colour: u8) {
        self.spend(25);
        let page = self.page(page);
        let (at, mask) = page.pixel(x, y);
        match page.storage {
            Storage::Text => {}
            Storage::Interlaced { bits } => self.combine(at, mask, replicate(colour, bits), colour),
            Storage::Planar => self.painting(colour, |video| video.paint(at, mask)),
            Storage::Packed => self.hardware.write_u8(at, colour),
        }
    }

    pub(super) fn read_pixel(&mut self, page: u8, x: u16, y: u16) -> u8 {
        self.spend(25);
        let page = self.page(page);
        let (at, mask) = page.pixel(x, y);
        match page.storage {
            Storage::Text => 0,
            Storage::Planar => (0..4).rev().fold(0, |colour, plane| {
                self.set_register(READ_MAP_SELECT, plane);
                colour << 1 | u8::from(self.hardware.read_u8(at) & mask != 0)
            }),
            _ => (self.hardware.read_u8(at) & mask) >> mask.trailing_zeros(),
        }
    }

    /// A character's rows, from wherever the font vectors point.
    fn glyph(&mut self, page: &Page, character: u8) -> Vec<u8> {
        let upper = character >= 0x80 && matches!(page.storage, Storage::Interlaced { .. });
        let (font, index) = match (upper, self.is_vga()) {
            (true, _) => (self.hardware.read_far(rom::UPPER_FONT_VECTOR), character - 0x80),
            (false, true) => (self.hardware.read_far(rom::GRAPHICS_FONT_VECTOR), character),
            (false, false) => (rom::SYSTEM_FONT, character),
        };
        let mut rows = vec![0; page.row_lines.into()];
        self.hardware.read_bytes(font.plus(u16::from(index) * page.row_lines), &mut rows);
        rows
    }

    /// Paints a whole cell. Only mode 13h has a `background` other than 0.
    pub(super) fn draw_glyph(&mut self, page: &Page, column: u16, top: u16, character: u8, colours: [u8; 2]) {
        let [background, colour] = colours;
        let glyph = self.glyph(page, character);
        self.spend(u32::from(page.row_lines * (4 + 5 * page.cell_bytes())));
        let rows = || (top..).map(|line| page.address(column, line)).zip(glyph.iter().copied());
        let dot = |dots: u8, x: usize| dots << x >> 7;
        match page.storage {
            Storage::Text => {}
            Storage::Interlaced { bits } => {
                for (at, dots) in rows() {
                    let wide =
                        (0..8).fold(0, |wide, x| wide << bits | u16::from(dot(dots, x) * (2 * bits - 1)));
                    for (index, &byte) in (0..).zip(&wide.to_be_bytes()[usize::from(2 - bits)..]) {
                        // A glyph in two colours is always lit.
                        let lit = replicate(if bits == 1 { 1 } else { colour }, bits);
                        self.combine(at.plus(index), 0xFF, byte & lit, colour);
                    }
                }
            }
            Storage::Planar => {
                if colour & XOR == 0 {
                    self.painting(0, |video| rows().for_each(|(at, _)| video.hardware.write_u8(at, 0)));
                }
                self.painting(colour, |video| rows().for_each(|(at, dots)| video.paint(at, dots)));
            }
            Storage::Packed => {
                for (at, dots) in rows() {
                    let pixels: [u8; 8] =
                        std::array::from_fn(|x| if dot(dots, x) == 0 { background } else { colour });
                    self.hardware.write_bytes(at, &pixels);
                }
            }
        }
    }

    /// The character whose glyph the cell's lit pixels make, or 0.
    pub(super) fn recognise_glyph(&mut self, number: u8, position: Position) -> u8 {
        let page = self.page(number);
        let (left, top) = (u16::from(position.column) * 8, page.top(position));
        let mut row =
            |y| (left..left + 8).fold(0, |dots, x| dots << 1 | u8::from(self.read_pixel(number, x, y) != 0));
        let rows: Vec<u8> = (top..top + page.row_lines).map(&mut row).collect();
        (0..=u8::MAX).find(|&character| self.glyph(&page, character) == rows).unwrap_or(0)
    }
}
