//! The ids of the BIOS's service traps. One that serves an interrupt has its number.

pub const PRINT_SCREEN: u16 = 0x05;
pub const INVALID_OPCODE: u16 = 0x06;
pub const TIMER_IRQ: u16 = 0x08;
pub const KEYBOARD_IRQ: u16 = 0x09;
pub const STACK_FAULT: u16 = 0x0C;
pub const GENERAL_PROTECTION: u16 = 0x0D;
pub const VIDEO: u16 = 0x10;
pub const EQUIPMENT: u16 = 0x11;
pub const MEMORY_SIZE: u16 = 0x12;
pub const DISK: u16 = 0x13;
pub const SERIAL: u16 = 0x14;
pub const SYSTEM: u16 = 0x15;
pub const KEYBOARD: u16 = 0x16;
pub const PRINTER: u16 = 0x17;
pub const RESTART: u16 = 0x19;
pub const TIME_OF_DAY: u16 = 0x1A;
pub const XMS_MULTIPLEX: u16 = 0x2F;
pub const MOUSE: u16 = 0x33;
pub const EMS: u16 = 0x67;
pub const CLOCK_IRQ: u16 = 0x70;
pub const MOUSE_IRQ: u16 = 0x74;

pub const XMS: u16 = 0xF0;
pub const TIMED_WAIT: u16 = 0xF1;
pub const PAUSE: u16 = 0xF2;
pub const BELL: u16 = 0xF3;
pub const BUSY: u16 = 0xF4;
pub const RESUME: u16 = 0xF8;
