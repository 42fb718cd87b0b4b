//! The video fields of the BIOS data area.

use std::ops::Range;

use emu_core::FarPtr;

use super::Video;

pub const SEGMENT: u16 = 0x40;

#[derive(Clone, Copy)]
pub struct Byte(u16);

#[derive(Clone, Copy)]
pub struct Word(u16);

pub const EQUIPMENT: Byte = Byte(0x10);
pub const MODE: Byte = Byte(0x49);
pub const COLUMNS: Word = Word(0x4A);
pub const PAGE_SIZE: Word = Word(0x4C);
pub const PAGE_START: Word = Word(0x4E);
pub const CURSOR_SHAPE: Word = Word(0x60);
pub const ACTIVE_PAGE: Byte = Byte(0x62);
pub const CRTC_PORT: Word = Word(0x63);
/// What was last written to the CGA's Mode Control and Color Select, or would have been.
pub const MODE_CONTROL: Byte = Byte(0x65);
pub const COLOR_SELECT: Byte = Byte(0x66);
pub const LAST_ROW: Byte = Byte(0x84);
pub const CHARACTER_HEIGHT: Word = Word(0x85);
pub const EGA_INFO: Byte = Byte(0x87);
pub const EGA_SWITCHES: Byte = Byte(0x88);
pub const VGA_FLAGS: Byte = Byte(0x89);
pub const COMBINATION_INDEX: Byte = Byte(0x8A);
pub const SAVE_POINTER: FarPtr = FarPtr::new(SEGMENT, 0xA8);

/// The fields that every adapter has, and those that came with the EGA.
pub const CGA_FIELDS: Range<u16> = 0x49..0x67;
pub const EGA_FIELDS: Range<u16> = 0x84..0x8B;

pub const PAGES: u8 = 8;

pub fn cursor_position(page: u8) -> Word {
    Word(0x50 + 2 * u16::from(page % PAGES))
}

// Bits of EGA_INFO.
pub const NO_CURSOR_EMULATION: u8 = 1 << 0;
pub const MONOCHROME: u8 = 1 << 1;
pub const MEMORY_256K: u8 = 3 << 5;
/// Also the bit of a mode's number that asks for it.
pub const KEEP_MEMORY: u8 = 1 << 7;

// Bits of VGA_FLAGS.
pub const VGA_ACTIVE: u8 = 1 << 0;
pub const GRAY_SUMMING: u8 = 1 << 1;
pub const KEEP_PALETTE: u8 = 1 << 3;
pub const LINES_400: u8 = 1 << 4;
pub const LINES_200: u8 = 1 << 7;

/// The bit of MODE_CONTROL.
pub const BLINK: u8 = 1 << 5;

impl Video<'_> {
    pub fn byte(&mut self, field: Byte) -> u8 {
        self.hardware.read_u8(FarPtr::new(SEGMENT, field.0))
    }

    pub(super) fn set_byte(&mut self, field: Byte, value: u8) {
        self.hardware.write_u8(FarPtr::new(SEGMENT, field.0), value);
    }

    pub fn word(&mut self, field: Word) -> u16 {
        self.hardware.read_u16(FarPtr::new(SEGMENT, field.0))
    }

    pub(super) fn set_word(&mut self, field: Word, value: u16) {
        self.hardware.write_u16(FarPtr::new(SEGMENT, field.0), value);
    }

    pub(super) fn flag(&mut self, field: Byte, mask: u8) -> bool {
        self.byte(field) & mask != 0
    }

    /// Replaces the bits in `mask`, and returns the whole field.
    pub(super) fn set_bits(&mut self, field: Byte, mask: u8, bits: u8) -> u8 {
        let value = self.byte(field) & !mask | bits & mask;
        self.set_byte(field, value);
        value
    }

    pub(super) fn set_flag(&mut self, field: Byte, mask: u8, set: bool) {
        self.set_bits(field, mask, if set { mask } else { 0 });
    }

    /// The CGA's BIOS does not keep this field, nor the next.
    pub fn last_row(&mut self) -> u8 {
        if self.is_vga() { self.byte(LAST_ROW) } else { 24 }
    }

    /// Kept within what the CRTC can show.
    pub fn character_height(&mut self) -> u8 {
        if self.is_vga() { self.word(CHARACTER_HEIGHT).clamp(1, 32) as u8 } else { 8 }
    }
}
