//! The register values of IBM's standard modes.

/// A row of the VGA's video parameter table.
#[derive(Clone, Copy)]
pub struct Parameters(pub [u8; Self::SIZE]);

impl Parameters {
    pub const SIZE: usize = 64;

    pub fn columns(&self) -> u8 {
        self.0[0]
    }

    pub fn last_row(&self) -> u8 {
        self.0[1]
    }

    pub fn character_height(&self) -> u8 {
        self.0[2]
    }

    pub fn page_size(&self) -> u16 {
        u16::from_le_bytes([self.0[3], self.0[4]])
    }

    /// From register 1.
    pub fn sequencer(&self) -> &[u8] {
        &self.0[0x05..0x09]
    }

    pub fn miscellaneous(&self) -> u8 {
        self.0[0x09]
    }

    pub fn crtc(&self) -> &[u8] {
        &self.0[0x0A..0x23]
    }

    pub fn attribute(&self) -> &[u8] {
        &self.0[0x23..0x37]
    }

    pub fn graphics(&self) -> &[u8] {
        &self.0[0x37..]
    }
}

/// The scan lines that a mode shows, in the order that functions 12h and 1Bh number them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lines {
    L200,
    L350,
    L400,
    L480,
}

use Lines::{L200, L350, L400, L480};

impl Lines {
    /// `text` is what function 12h chose for the text modes.
    pub fn of(mode: u8, text: Self) -> Self {
        match mode {
            7 if text == L200 => L350,
            0..=3 | 7 => text,
            0x0F | 0x10 => L350,
            0x11 | 0x12 => L480,
            _ => L200,
        }
    }

    fn character_height(self) -> u8 {
        [8, 14, 16, 16][self as usize]
    }
}

pub const STANDARD_MODES: [u8; 15] = [0, 1, 2, 3, 4, 5, 6, 7, 0x0D, 0x0E, 0x0F, 0x10, 0x11, 0x12, 0x13];
const TABLE_ROWS: usize = 0x1D;

/// Where IBM's table has the mode.
pub fn table_row(mode: u8, lines: Lines) -> u8 {
    match (mode, lines) {
        (0..=3, L350) => 0x13 + mode,
        (0..=3, L400) => 0x17 + mode / 2,
        (7, L400) => 0x19,
        (0x0F | 0x10, _) => mode + 2,
        (0x11..=0x13, _) => mode + 9,
        _ => mode,
    }
}

/// The rows of the modes that only the EGA has are left zero.
pub fn vga_table() -> Vec<u8> {
    let mut table = vec![vec![0; Parameters::SIZE]; TABLE_ROWS];
    for mode in STANDARD_MODES {
        for lines in [L200, L350, L400].map(|text| Lines::of(mode, text)) {
            table[usize::from(table_row(mode, lines))] = row(mode, lines);
        }
    }
    table.concat()
}

fn is_text(mode: u8) -> bool {
    matches!(mode, 0..=3 | 7)
}

/// The dot clock is halved.
fn is_narrow(mode: u8) -> bool {
    matches!(mode, 0 | 1 | 4 | 5 | 0x0D)
}

fn has_nine_dots(mode: u8, lines: Lines) -> bool {
    lines == L400 || mode == 7
}

fn row(mode: u8, lines: Lines) -> Vec<u8> {
    let columns = if is_narrow(mode) || mode == 0x13 { 40 } else { 80 };
    let page_size: u16 = match mode {
        0 | 1 => 0x0800,
        2 | 3 | 7 => 0x1000,
        0x0D | 0x13 => 0x2000,
        4..=6 | 0x0E => 0x4000,
        0x0F | 0x10 => 0x8000,
        _ => 0xA000,
    };
    let (map_mask, memory_mode, graphics_mode, memory_map, color_dont_care) = match mode {
        0..=3 => (0x03, 0x02, 0x10, 0x0E, 0x00),
        4 | 5 => (0x03, 0x02, 0x30, 0x0F, 0x00),
        6 => (0x01, 0x06, 0x00, 0x0D, 0x00),
        7 => (0x03, 0x02, 0x10, 0x0A, 0x00),
        0x0F => (0x0F, 0x06, 0x00, 0x05, 0x05),
        0x11 => (0x0F, 0x06, 0x00, 0x05, 0x01),
        0x13 => (0x0F, 0x0E, 0x40, 0x05, 0x0F),
        _ => (0x0F, 0x06, 0x00, 0x05, 0x0F),
    };
    let nine_dots = has_nine_dots(mode, lines);
    let clocking_mode = u8::from(is_narrow(mode)) << 3 | u8::from(!nine_dots);
    let sync_polarity = [0x40, 0x80, 0x40, 0xC0][lines as usize];
    let miscellaneous = sync_polarity | 0x22 | u8::from(nine_dots) << 2 | u8::from(!matches!(mode, 7 | 0x0F));
    [
        &[columns, if lines == L480 { 29 } else { 24 }, lines.character_height()][..],
        &page_size.to_le_bytes(),
        &[clocking_mode, map_mask, 0, memory_mode, miscellaneous],
        &crtc(mode, lines),
        &attribute(mode, lines),
        &[0, 0, 0, 0, 0, graphics_mode, memory_map, color_dont_care, 0xFF],
    ]
    .concat()
}

fn crtc(mode: u8, lines: Lines) -> Vec<u8> {
    let (horizontal, offset) = match (is_narrow(mode), is_text(mode)) {
        (true, true) => ([0x2D, 0x27, 0x28, 0x90, 0x2B, 0xA0], 0x14),
        (true, false) => ([0x2D, 0x27, 0x28, 0x90, 0x2B, 0x80], 0x14),
        (false, true) => ([0x5F, 0x4F, 0x50, 0x82, 0x55, 0x81], 0x28),
        (false, false) => ([0x5F, 0x4F, 0x50, 0x82, 0x54, 0x80], 0x28),
    };
    let (total_and_overflow, retrace_and_display_end, blanking) = match lines {
        L200 | L400 => ([0xBF, 0x1F], [0x9C, 0x8E, 0x8F], [0x96, 0xB9]),
        L350 => ([0xBF, 0x1F], [0x83, 0x85, 0x5D], [0x63, 0xBA]),
        L480 => ([0x0B, 0x3E], [0xEA, 0x8C, 0xDF], [0xE7, 0x04]),
    };
    let scan_line_and_cursor = match (mode, lines) {
        (0..=3, L200) => [0xC7, 0x06, 0x07],
        (0..=3 | 7, L350) => [0x4D, 0x0B, 0x0C],
        (0..=3 | 7, _) => [0x4F, 0x0D, 0x0E],
        (4..=6, _) => [0xC1, 0, 0],
        (0x13, _) => [0x41, 0, 0],
        (_, L200) => [0xC0, 0, 0],
        _ => [0x40, 0, 0],
    };
    let (underline, mode_control) = match mode {
        0..=3 => (0x1F, 0xA3),
        4 | 5 => (0x00, 0xA2),
        6 => (0x00, 0xC2),
        7 => (lines.character_height() - 1, 0xA3),
        0x0F | 0x10 => (0x0F, 0xE3),
        0x11 => (0x00, 0xC3),
        0x13 => (0x40, 0xA3),
        _ => (0x00, 0xE3),
    };
    [
        &horizontal[..],
        &total_and_overflow,
        &[0],
        &scan_line_and_cursor,
        &[0; 4],
        &retrace_and_display_end,
        &[offset, underline],
        &blanking,
        &[mode_control, 0xFF],
    ]
    .concat()
}

fn attribute(mode: u8, lines: Lines) -> Vec<u8> {
    let palette = (0..16).map(|pixel: u8| match (mode, pixel) {
        (_, 0) => 0,
        (4 | 5, ..8) => [0x00, 0x13, 0x15, 0x17, 0x02, 0x04, 0x06, 0x07][usize::from(pixel)],
        (6, _) => 0x17,
        (7, ..8) | (0x0F, 1 | 9) => 0x08,
        (7, 8) => 0x10,
        (7, _) | (0x0F, 4 | 5 | 13) => 0x18,
        (0x0F, _) => 0,
        (0x11, _) => 0x3F,
        (0x13, _) => pixel,
        (_, 8..) => pixel + if lines == L200 { 0x08 } else { 0x30 },
        (_, 6) if lines != L200 => 0x14,
        _ => pixel,
    });
    let (mode_control, color_plane_enable) = match mode {
        0..=3 => (if lines == L400 { 0x0C } else { 0x08 }, 0x0F),
        4 | 5 => (0x01, 0x03),
        6 | 0x11 => (0x01, 0x01),
        7 => (0x0E, 0x0F),
        0x0F => (0x0B, 0x05),
        0x13 => (0x41, 0x0F),
        _ => (0x01, 0x0F),
    };
    let panning = if has_nine_dots(mode, lines) { 8 } else { 0 };
    palette.chain([mode_control, 0, color_plane_enable, panning]).collect()
}

/// The 6845's registers for 40 columns, 80 columns, graphics and the monochrome adapter.
pub const CGA_CRTC: [[u8; 16]; 4] = [
    [0x38, 0x28, 0x2D, 0x0A, 0x1F, 0x06, 0x19, 0x1C, 0x02, 0x07, 0x06, 0x07, 0, 0, 0, 0],
    [0x71, 0x50, 0x5A, 0x0A, 0x1F, 0x06, 0x19, 0x1C, 0x02, 0x07, 0x06, 0x07, 0, 0, 0, 0],
    [0x38, 0x28, 0x2D, 0x0A, 0x7F, 0x06, 0x64, 0x70, 0x02, 0x01, 0x06, 0x07, 0, 0, 0, 0],
    [0x61, 0x50, 0x52, 0x0F, 0x19, 0x06, 0x19, 0x19, 0x02, 0x0D, 0x0B, 0x0C, 0, 0, 0, 0],
];
/// By pair of modes.
pub const CGA_PAGE_SIZES: [u16; 4] = [0x0800, 0x1000, 0x4000, 0x4000];
/// By mode.
pub const CGA_COLUMNS: [u8; 8] = [40, 40, 80, 80, 40, 40, 80, 80];
pub const CGA_MODE_CONTROLS: [u8; 8] = [0x2C, 0x28, 0x2D, 0x29, 0x2A, 0x2E, 0x1E, 0x29];

/// The table that vector 1Dh points at.
pub fn cga_table() -> Vec<u8> {
    let page_sizes = CGA_PAGE_SIZES.map(u16::to_le_bytes);
    [CGA_CRTC.as_flattened(), page_sizes.as_flattened(), &CGA_COLUMNS, &CGA_MODE_CONTROLS].concat()
}
