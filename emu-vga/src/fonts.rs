//! Code page 437, eight dots wide: 256 glyphs, a byte to a row, the leftmost dot in bit 7.

pub const FONT_8X8: &[u8; 256 * 8] = include_bytes!("../fonts/8x8.bin");
pub const FONT_8X14: &[u8; 256 * 14] = include_bytes!("../fonts/8x14.bin");
pub const FONT_8X16: &[u8; 256 * 16] = include_bytes!("../fonts/8x16.bin");
