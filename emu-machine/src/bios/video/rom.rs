//! The fonts and tables that programs find in ROM.

use emu_core::FarPtr;
use emu_vga::AdapterKind;
use emu_vga::fonts::{FONT_8X8, FONT_8X14, FONT_8X16};

use super::parameters::{cga_table, vga_table};

pub const CGA_PARAMETERS_VECTOR: FarPtr = FarPtr::vector(0x1D);
/// Glyphs 128-255 for the CGA's graphics modes.
pub const UPPER_FONT_VECTOR: FarPtr = FarPtr::vector(0x1F);
pub const GRAPHICS_FONT_VECTOR: FarPtr = FarPtr::vector(0x43);

// In the system BIOS. The first two are where IBM had them.
pub const CGA_PARAMETERS: FarPtr = FarPtr::new(0xF000, 0xF0A4);
pub const SYSTEM_FONT: FarPtr = FarPtr::new(0xF000, 0xFA6E);
const SYSTEM_UPPER_FONT: FarPtr = FarPtr::new(0xF000, 0x2C00);

const VGA_ROM: FarPtr = FarPtr::new(0xC000, 0);
const VGA_ROM_SIZE: usize = 0x8000;
/// Programs look for `IBM` here to tell an EGA or better.
const SIGNATURE: FarPtr = VGA_ROM.plus(0x1E);
pub const SAVE_POINTERS: FarPtr = VGA_ROM.plus(0x100);
const SECONDARY_SAVE_POINTERS: FarPtr = VGA_ROM.plus(0x120);
const COMBINATION_TABLE: FarPtr = VGA_ROM.plus(0x140);
pub const STATIC_FUNCTIONALITY: FarPtr = VGA_ROM.plus(0x170);
/// An empty list of glyphs to replace in 9-dot text: the fonts need none.
pub const NO_ALTERNATES: FarPtr = VGA_ROM.plus(0x180);
const VGA_PARAMETERS: FarPtr = VGA_ROM.plus(0x200);
pub const FONT_8: FarPtr = VGA_ROM.plus(0x1000);
pub const FONT_14: FarPtr = VGA_ROM.plus(0x2000);
pub const FONT_16: FarPtr = VGA_ROM.plus(0x3000);

const HALF_FONT: usize = 128 * 8;

/// The pairs of display codes that 40:8Ah chooses from. 8 is a VGA with a colour monitor.
pub const COMBINATIONS: [[u8; 2]; 16] = [
    [0, 0],
    [0, 1],
    [0, 2],
    [2, 1],
    [0, 4],
    [4, 1],
    [0, 5],
    [2, 5],
    [0, 6],
    [1, 6],
    [5, 6],
    [0, 8],
    [1, 8],
    [0, 7],
    [2, 7],
    [2, 6],
];
pub const COLOR_VGA_ALONE: u8 = 11;

/// Modes 0-7 and 0Dh-13h; 200, 350 and 400 lines; 8 fonts, 2 at once; every function but the light pen.
const FUNCTIONALITY: [u8; 12] = [0xFF, 0xE0, 0x0F, 0, 0, 0, 0, 0x07, 8, 2, 0xFF, 0x0E];

pub fn upper_font(kind: AdapterKind) -> FarPtr {
    match kind {
        AdapterKind::Vga => FONT_8.plus(HALF_FONT as u16),
        AdapterKind::Cga => SYSTEM_UPPER_FONT,
    }
}

/// The ROM font of the given height, or else the tallest.
pub fn font(height: u8) -> FarPtr {
    match height {
        8 => FONT_8,
        14 => FONT_14,
        _ => FONT_16,
    }
}

/// Everything that the video BIOS has in ROM, and where it goes.
pub fn roms(kind: AdapterKind) -> Vec<(FarPtr, Vec<u8>)> {
    let (lower, upper) = FONT_8X8.split_at(HALF_FONT);
    let own = match kind {
        AdapterKind::Vga => (VGA_ROM, vga_rom()),
        AdapterKind::Cga => (SYSTEM_UPPER_FONT, upper.to_vec()),
    };
    vec![(CGA_PARAMETERS, cga_table()), (SYSTEM_FONT, lower.to_vec()), own]
}

fn vga_rom() -> Vec<u8> {
    const RETF: u8 = 0xCB;
    let far = |pointer: FarPtr| [pointer.offset, pointer.segment].map(u16::to_le_bytes).concat();
    let parts: [(FarPtr, &[u8]); 12] = [
        (VGA_ROM, &[0x55, 0xAA, (VGA_ROM_SIZE / 512) as u8, RETF]),
        (SIGNATURE, b"IBM VGA compatible"),
        (SAVE_POINTERS, &far(VGA_PARAMETERS)),
        (SAVE_POINTERS.plus(0x10), &far(SECONDARY_SAVE_POINTERS)),
        // The table's own length comes first.
        (SECONDARY_SAVE_POINTERS, &[&[0x1A, 0], &far(COMBINATION_TABLE)[..]].concat()),
        // Entries, version and the highest code.
        (COMBINATION_TABLE, &[COMBINATIONS.len() as u8, 1, 8]),
        (COMBINATION_TABLE.plus(4), COMBINATIONS.as_flattened()),
        (STATIC_FUNCTIONALITY, &FUNCTIONALITY),
        (VGA_PARAMETERS, &vga_table()),
        (FONT_8, FONT_8X8),
        (FONT_14, FONT_8X14),
        (FONT_16, FONT_8X16),
    ];
    let mut rom = vec![0; VGA_ROM_SIZE];
    for (at, bytes) in parts {
        rom[usize::from(at.offset)..][..bytes.len()].copy_from_slice(bytes);
    }
    rom[VGA_ROM_SIZE - 1] = rom.iter().fold(0, |checksum: u8, &byte| checksum.wrapping_sub(byte));
    rom
}
