//! The BIOS data area at segment 40h, less the video BIOS's part.

use emu_core::FarPtr;

pub const SEGMENT: u16 = 0x40;

pub const fn at(offset: u16) -> FarPtr {
    FarPtr::new(SEGMENT, offset)
}

pub const EQUIPMENT: FarPtr = at(0x10);
pub const MEMORY_KIB: FarPtr = at(0x13);
/// Two bytes: the shift and lock states, then the keys that are down.
pub const KEYBOARD_FLAGS: FarPtr = at(0x17);
/// The number being typed on the keypad while Alt is down.
pub const ALT_INPUT: FarPtr = at(0x19);
pub const BUFFER_HEAD: FarPtr = at(0x1A);
pub const BUFFER_TAIL: FarPtr = at(0x1C);
pub const BUFFER: FarPtr = at(0x1E);
pub const BUFFER_BYTES: u16 = 32;
pub const MOTOR_STATUS: FarPtr = at(0x3F);
pub const MOTOR_COUNT: FarPtr = at(0x40);
pub const DISKETTE_STATUS: FarPtr = at(0x41);
pub const TICKS: FarPtr = at(0x6C);
pub const MIDNIGHT: FarPtr = at(0x70);
pub const BREAK_FLAG: FarPtr = at(0x71);
pub const FIXED_DISK_STATUS: FarPtr = at(0x74);
pub const FIXED_DISKS: FarPtr = at(0x75);
/// Four for printers, then four for serial ports.
pub const TIMEOUTS: FarPtr = at(0x78);
pub const BUFFER_START: FarPtr = at(0x80);
pub const BUFFER_END: FarPtr = at(0x82);
/// What the 101-key keyboard adds to [`KEYBOARD_FLAGS`].
pub const KEYBOARD_MODE: FarPtr = at(0x96);
pub const KEYBOARD_LEDS: FarPtr = at(0x97);
/// Where to post the end of an INT 15h wait.
pub const WAIT_POINTER: FarPtr = at(0x98);
pub const WAIT_MICROSECONDS: FarPtr = at(0x9C);
pub const WAIT_ACTIVE: FarPtr = at(0xA0);
pub const PRINT_SCREEN_STATUS: FarPtr = at(0x100);
