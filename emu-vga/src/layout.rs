//! From planes to pixel values, one scan line at a time.

use std::{array, iter};

use bit_field::BitField;

use crate::planes::{PlaneBytes, Planes};

/// The bytes of plane 2 that each glyph takes.
pub(crate) const GLYPH_SIZE: u16 = 32;

/// What the bytes fetched in one character clock mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Format {
    /// A character in plane 0 and its attribute in plane 1.
    #[default]
    Text,
    /// Eight pixels, a bit of each in every plane.
    Planar,
    /// Eight pixels of two bits, as in the CGA's 320x200.
    Interleaved,
    /// Sixteen pixels of one bit, as in the CGA's 640x200.
    Monochrome,
    /// Four pixels of a byte each.
    Packed,
}

/// How the address counter becomes an offset in the planes.
#[derive(Clone, Copy)]
pub(crate) struct Addressing {
    /// 0, 1 or 2, for byte, word or doubleword mode.
    pub shift: u8,
    /// The bit of the counter that word mode moves to bit 0.
    pub wrapped_bit: u16,
    /// The counter moves on every 1, 2 or 4 character clocks.
    pub count_shift: u8,
    /// Which of the row scan counter's two low bits replace address bits 13 and 14.
    pub row_scan_bits: u8,
    pub mask: u16,
}

impl Default for Addressing {
    fn default() -> Self {
        Self { shift: 0, wrapped_bit: 0, count_shift: 0, row_scan_bits: 0, mask: u16::MAX }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct TextStyle {
    pub nine_dots: bool,
    pub line_graphics: bool,
    /// Attribute bit 7 blinks the character instead of brightening its background.
    pub blink: bool,
    /// Where the font begins, by attribute bit 3.
    pub fonts: [u16; 2],
    pub glyph_row_mask: u8,
    pub underline_row: Option<u8>,
    /// The address counter's value at the cursor, and a bit for each row that it covers.
    pub cursor: u16,
    pub cursor_rows: u32,
}

impl Default for TextStyle {
    fn default() -> Self {
        Self {
            nine_dots: false,
            line_graphics: false,
            blink: false,
            fonts: [0; 2],
            glyph_row_mask: 0x1F,
            underline_row: None,
            cursor: 0,
            cursor_rows: 0,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Layout {
    pub format: Format,
    /// The planes whose bits never reach the screen in a mode of up to 16 colours, spread as `expand` does.
    pub hidden_planes: u32,
    /// Visible character clocks and scan lines.
    pub columns: u16,
    pub lines: u16,
    /// Counts of the row scan counter in a row, and whether each lasts two scan lines.
    pub row_height: u8,
    pub double_scan: bool,
    /// In counts of the address counter.
    pub start: u16,
    pub byte_panning: u16,
    pub pitch: u16,
    pub preset_row_scan: u8,
    /// In pixels.
    pub panning: u8,
    /// The last scan line before the screen splits, if the card can split it.
    pub line_compare: Option<u16>,
    pub split_resets_panning: bool,
    pub addressing: Addressing,
    pub text: TextStyle,
}

/// The phases of the two things that blink. The default shows all text and no cursor.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Blink {
    pub cursor_shown: bool,
    pub text_hidden: bool,
}

/// The CRTC's counters at the start of a scan line.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Scan {
    line: u16,
    pub address: u16,
    pub row_scan: u8,
    second_of_pair: bool,
    split: bool,
}

/// A byte's bits, leftmost first, one to a byte.
const SPREAD: [u64; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = ((byte as u64).wrapping_mul(0x8040_2010_0804_0201) >> 7) & 0x0101_0101_0101_0101;
        byte += 1;
    }
    table
};

fn spread(byte: u8) -> u64 {
    SPREAD[usize::from(byte)]
}

impl Layout {
    fn pixels_per_column(&self) -> usize {
        match self.format {
            Format::Text => 8 + usize::from(self.text.nine_dots),
            Format::Planar | Format::Interleaved => 8,
            Format::Monochrome => 16,
            Format::Packed => 4,
        }
    }

    /// Never 0, and nor is the height: a screen with nothing on it is still a picture.
    pub fn width(&self) -> usize {
        usize::from(self.columns.max(1)) * self.pixels_per_column()
    }

    /// How many scan lines in a row show the same pixels.
    fn repeats(&self) -> usize {
        let rows_differ = self.format == Format::Text || self.addressing.row_scan_bits != 0;
        usize::from(if rows_differ { 1 } else { self.row_height }) << u8::from(self.double_scan)
    }

    pub fn height(&self) -> usize {
        usize::from(self.lines.max(1)).div_ceil(self.repeats())
    }

    pub fn first_scan(&self, start: u16) -> Scan {
        Scan {
            address: start.wrapping_add(self.byte_panning),
            row_scan: self.preset_row_scan,
            ..Scan::default()
        }
    }

    pub fn next_scan(&self, scan: Scan) -> Scan {
        let line = scan.line.wrapping_add(1);
        if Some(scan.line) == self.line_compare {
            Scan { line, split: true, ..Scan::default() }
        } else if self.double_scan && !scan.second_of_pair {
            Scan { line, second_of_pair: true, ..scan }
        } else if scan.row_scan + 1 == self.row_height {
            Scan {
                line,
                address: scan.address.wrapping_add(self.pitch),
                split: scan.split,
                ..Scan::default()
            }
        } else {
            Scan { line, row_scan: (scan.row_scan + 1) & 0x1F, second_of_pair: false, ..scan }
        }
    }

    /// One scan line for each row of the mode's own pixels: the last of those that repeat it.
    pub fn rows(&self) -> impl Iterator<Item = Scan> {
        let scans = iter::successors(Some(self.first_scan(self.start)), |&scan| Some(self.next_scan(scan)));
        scans.skip(self.repeats() - 1).step_by(self.repeats()).take(self.height())
    }

    pub fn counter(&self, scan: Scan, column: u16) -> u16 {
        scan.address.wrapping_add(column >> self.addressing.count_shift)
    }

    #[inline]
    pub fn offset(&self, scan: Scan, column: u16) -> u16 {
        let Addressing { shift, wrapped_bit, row_scan_bits, mask, .. } = self.addressing;
        let counter = self.counter(scan, column);
        let offset = counter << shift | u16::from(counter & wrapped_bit != 0);
        (offset & !(u16::from(row_scan_bits) << 13) | u16::from(scan.row_scan & row_scan_bits) << 13) & mask
    }

    fn panning(&self, scan: Scan) -> usize {
        if scan.split && self.split_resets_panning { 0 } else { self.panning.into() }
    }

    /// The pixel values of one scan line, worked out in `buffer`.
    pub fn draw<'a>(&self, planes: &Planes, scan: Scan, blink: Blink, buffer: &'a mut Vec<u8>) -> &'a [u8] {
        // Panning brings part of one more column into view.
        buffer.resize(self.width() + self.pixels_per_column(), 0);
        let fetch = |column: u16| planes.bytes(self.offset(scan, column));
        let shown = |column: u16| (planes.get(self.offset(scan, column)) & !self.hidden_planes).to_le_bytes();
        let text = |column: u16| self.text_dots(planes, fetch(column), scan, column, blink);
        match self.format {
            Format::Packed => shift_out(buffer, fetch),
            Format::Planar => shift_out(buffer, |column| {
                let [a, b, c, d] = shown(column).map(spread);
                (a | b << 1 | c << 2 | d << 3).to_le_bytes()
            }),
            Format::Interleaved => shift_out::<8>(buffer, |column| {
                let bytes = shown(column);
                let pair = |x: usize, plane: usize| bytes[plane + x / 4] >> (6 - x % 4 * 2) & 3;
                array::from_fn(|x| pair(x, 0) | pair(x, 2) << 2)
            }),
            Format::Monochrome => shift_out(buffer, |column| {
                let [left, right, ..] = fetch(column).map(spread);
                (u128::from(left) | u128::from(right) << 64).to_le_bytes()
            }),
            Format::Text if self.text.nine_dots => shift_out::<9>(buffer, |column| {
                let (dots, ninth) = text(column);
                array::from_fn(|x| dots.get(x).copied().unwrap_or(ninth))
            }),
            Format::Text => shift_out(buffer, |column| text(column).0),
        }
        &buffer[self.panning(scan)..][..self.width()]
    }

    /// The foreground and background of a character.
    pub fn colours(&self, attribute: u8) -> (u8, u8) {
        (attribute & 0x0F, attribute >> 4 & if self.text.blink { 0x07 } else { 0x0F })
    }

    /// One row of a character: its eight dots, and the ninth.
    #[inline]
    fn text_dots(
        &self,
        planes: &Planes,
        cell: [u8; 4],
        scan: Scan,
        column: u16,
        blink: Blink,
    ) -> ([u8; 8], u8) {
        let [character, attribute, ..] = cell;
        let style = &self.text;
        let cursor = blink.cursor_shown
            && style.cursor_rows.get_bit(scan.row_scan.into())
            && self.counter(scan, column) == style.cursor;
        let hidden = blink.text_hidden && style.blink && attribute.get_bit(7);
        let underline = style.underline_row == Some(scan.row_scan) && attribute & 0x77 == 0x01;
        let (dots, ninth) = if cursor || underline && !hidden {
            (0xFF, true)
        } else if hidden {
            (0, false)
        } else {
            let glyph = style.fonts[usize::from(attribute.get_bit(3))] | (u16::from(character) * GLYPH_SIZE);
            let dots = planes.bytes(glyph | u16::from(scan.row_scan & style.glyph_row_mask))[2];
            (dots, style.line_graphics && matches!(character, 0xC0..=0xDF) && dots.get_bit(0))
        };
        let (foreground, background) = self.colours(attribute);
        let pixels = spread(dots) * u64::from(foreground) + spread(!dots) * u64::from(background);
        (pixels.to_le_bytes(), if ninth { foreground } else { background })
    }

    /// Where the pixel at `x`, `y` is kept. In text, that is its character and attribute.
    pub fn locate(&self, x: usize, y: usize) -> Option<PlaneBytes> {
        let scan = self.rows().nth(y).filter(|_| x < self.width())?;
        let x = x + self.panning(scan);
        let dot = x % self.pixels_per_column();
        let (planes, bits) = match self.format {
            Format::Text => (0b0011, 0xFF),
            Format::Planar => (0b1111, 0x80 >> dot),
            Format::Interleaved => (0b0101 << (dot / 4), 0xC0 >> (dot % 4 * 2)),
            Format::Monochrome => (1 << (dot / 8), 0x80 >> (dot % 8)),
            Format::Packed => (1 << dot, 0xFF),
        };
        Some(PlaneBytes { offset: self.offset(scan, (x / self.pixels_per_column()) as u16), planes, bits })
    }
}

/// Fills `buffer` with the pixels of each column in turn.
#[inline]
fn shift_out<const N: usize>(buffer: &mut [u8], pixels: impl Fn(u16) -> [u8; N]) {
    for (column, chunk) in (0..).zip(buffer.as_chunks_mut().0) {
        *chunk = pixels(column);
    }
}
