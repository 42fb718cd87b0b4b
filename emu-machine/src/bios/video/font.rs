//! Function 11h: the character generator.

use emu_core::{FarPtr, Reg, Registers, Seg};
use emu_vga::AdapterKind;

use super::data::{CHARACTER_HEIGHT, COLUMNS, LAST_ROW, MODE, PAGE_SIZE};
use super::draw::GRAPHICS_MEMORY;
use super::parameters::Lines;
use super::ports::{
    CHARACTER_MAP_SELECT, CURSOR_START, MAXIMUM_SCAN_LINE, OVERFLOW, UNDERLINE_LOCATION, VERTICAL_DISPLAY_END,
};
use super::{Video, rom};

/// The bytes of plane 2 that each glyph takes.
const GLYPH_SIZE: u8 = 32;
/// The bit of a text subfunction that also fits the screen to the font.
const RECALCULATE: u8 = 0x10;

impl Video<'_> {
    pub(super) fn font_function(&mut self, r: &mut Registers) {
        let user = r.far(Seg::Es, Reg::Bp);
        match r.al() {
            0x00 | 0x10 => self.load_text_font(r, user, r.bh(), r.dx(), r.cx()),
            0x01 | 0x11 => self.load_text_font(r, rom::FONT_14, 14, 0, 256),
            0x02 | 0x12 => self.load_text_font(r, rom::FONT_8, 8, 0, 256),
            0x04 | 0x14 => self.load_text_font(r, rom::FONT_16, 16, 0, 256),
            0x03 => self.set_register(CHARACTER_MAP_SELECT, r.bl()),
            0x20 => self.hardware.write_far(rom::UPPER_FONT_VECTOR, user),
            0x21 => self.set_graphics_font(r, user, r.cx()),
            0x22 => self.set_graphics_font(r, rom::FONT_14, 14),
            0x23 => self.set_graphics_font(r, rom::FONT_8, 8),
            0x24 => self.set_graphics_font(r, rom::FONT_16, 16),
            0x30 => self.font_information(r),
            _ => self.unsupported(),
        }
    }

    fn load_text_font(&mut self, r: &Registers, font: FarPtr, height: u8, first: u16, count: u16) {
        let height = height.clamp(1, GLYPH_SIZE);
        self.load_glyphs(font, height, r.bl(), first, count);
        if r.al() & RECALCULATE != 0 {
            self.fit_screen(height);
        }
    }

    /// Copies glyphs into one of the eight blocks of plane 2.
    pub(super) fn load_glyphs(&mut self, mut font: FarPtr, height: u8, block: u8, first: u16, count: u16) {
        let block = u16::from(block & 3) << 14 | u16::from(block & 4) << 11;
        let mut glyph = vec![0; height.into()];
        self.spend(u32::from(count) * (6 + u32::from(height)));
        self.with_planes(1 << 2, |video| {
            for index in 0..count {
                let place = first.wrapping_add(index).wrapping_mul(GLYPH_SIZE.into());
                video.copy(font, GRAPHICS_MEMORY.plus(block).plus(place), &mut glyph);
                font = font.plus(height.into());
            }
        });
    }

    /// Shows as many whole rows of `height` lines as the mode has room for.
    fn fit_screen(&mut self, height: u8) {
        const DISPLAY_END_BIT_8: u8 = 1 << 1;
        let mode = self.byte(MODE);
        let lines = self.lines(mode);
        let rows = ([200, 350, 400, 480][lines as usize] / u16::from(height)).min(256);
        let scans = if lines == Lines::L200 { 2 } else { 1 };
        let [low, high] = (rows * u16::from(height) * scans - 1).to_le_bytes();
        self.set_register_bits(MAXIMUM_SCAN_LINE, 0x1F, height - 1);
        self.set_register(VERTICAL_DISPLAY_END, low);
        self.set_register_bits(OVERFLOW, DISPLAY_END_BIT_8, high << 1);
        if mode == 7 {
            self.set_register(UNDERLINE_LOCATION, height - 1);
        }
        let cursor_end = height - 1 - u8::from(height >= 14);
        self.set_crtc_pair(CURSOR_START, u16::from_be_bytes([cursor_end.saturating_sub(1), cursor_end]));

        self.set_word(CHARACTER_HEIGHT, height.into());
        self.set_byte(LAST_ROW, (rows - 1) as u8);
        let page_size = self.word(COLUMNS).wrapping_mul(rows * 2).wrapping_add(0x100);
        self.set_word(PAGE_SIZE, page_size);
    }

    fn set_graphics_font(&mut self, r: &Registers, font: FarPtr, height: u16) {
        let rows = match r.bl() {
            0 => r.dl(),
            1 => 14,
            3 => 43,
            _ => 25,
        };
        self.hardware.write_far(rom::GRAPHICS_FONT_VECTOR, font);
        self.set_word(CHARACTER_HEIGHT, height);
        self.set_byte(LAST_ROW, rows.wrapping_sub(1));
    }

    fn font_information(&mut self, r: &mut Registers) {
        let font = match r.bh() {
            0 => self.hardware.read_far(rom::UPPER_FONT_VECTOR),
            1 => self.hardware.read_far(rom::GRAPHICS_FONT_VECTOR),
            2 => rom::FONT_14,
            3 => rom::FONT_8,
            4 => rom::upper_font(AdapterKind::Vga),
            5 | 7 => rom::NO_ALTERNATES,
            6 => rom::FONT_16,
            _ => r.far(Seg::Es, Reg::Bp),
        };
        r.set_far(Seg::Es, Reg::Bp, font);
        r.set_cx(self.word(CHARACTER_HEIGHT));
        r.set_dl(self.byte(LAST_ROW));
    }
}
