//! The adapter's registers, as the BIOS reaches them.

use super::Video;
use super::data::CRTC_PORT;

pub const ATTRIBUTE: u16 = 0x3C0;
pub const MISCELLANEOUS_WRITE: u16 = 0x3C2;
pub const SEQUENCER: u16 = 0x3C4;
pub const PEL_MASK: u16 = 0x3C6;
pub const DAC_READ_ADDRESS: u16 = 0x3C7;
pub const DAC_WRITE_ADDRESS: u16 = 0x3C8;
pub const DAC_DATA: u16 = 0x3C9;
pub const MISCELLANEOUS_READ: u16 = 0x3CC;
pub const GRAPHICS: u16 = 0x3CE;
pub const MONOCHROME_CRTC: u16 = 0x3B4;
pub const COLOR_CRTC: u16 = 0x3D4;
pub const CGA_MODE_CONTROL: u16 = 0x3D8;
pub const CGA_COLOR_SELECT: u16 = 0x3D9;
/// From the CRTC's index port to Input Status 1.
const STATUS_OFFSET: u16 = 6;

/// A register behind an index port.
#[derive(Clone, Copy)]
pub enum Register {
    Sequencer(u8),
    Crtc(u8),
    Graphics(u8),
    Attribute(u8),
}

use Register::{Attribute, Crtc, Graphics, Sequencer};

pub const RESET: Register = Sequencer(0);
pub const CLOCKING_MODE: Register = Sequencer(1);
pub const MAP_MASK: Register = Sequencer(2);
pub const CHARACTER_MAP_SELECT: Register = Sequencer(3);
pub const MEMORY_MODE: Register = Sequencer(4);
pub const OVERFLOW: Register = Crtc(0x07);
pub const MAXIMUM_SCAN_LINE: Register = Crtc(0x09);
pub const VERTICAL_RETRACE_END: Register = Crtc(0x11);
pub const VERTICAL_DISPLAY_END: Register = Crtc(0x12);
pub const UNDERLINE_LOCATION: Register = Crtc(0x14);
pub const SET_RESET: Register = Graphics(0);
pub const ENABLE_SET_RESET: Register = Graphics(1);
pub const DATA_ROTATE: Register = Graphics(3);
pub const READ_MAP_SELECT: Register = Graphics(4);
pub const GRAPHICS_MODE: Register = Graphics(5);
pub const GRAPHICS_MISCELLANEOUS: Register = Graphics(6);
pub const BIT_MASK: Register = Graphics(8);
pub const ATTRIBUTE_MODE: Register = Attribute(0x10);
pub const OVERSCAN: Register = Attribute(0x11);
pub const ATTRIBUTE_COLOR_SELECT: Register = Attribute(0x14);

// The first of a pair of CRTC registers, which holds the high byte.
pub const CURSOR_START: u8 = 0x0A;
pub const START_ADDRESS: u8 = 0x0C;
pub const CURSOR_LOCATION: u8 = 0x0E;

/// Graphics Mode's value for copying through the latches.
pub const WRITE_MODE_1: u8 = 1;

/// Hands the attribute palette back to the picture.
const PALETTE_ADDRESS_SOURCE: u8 = 1 << 5;

impl Video<'_> {
    pub(super) fn input(&mut self, port: u16) -> u8 {
        self.spend(2);
        self.hardware.read_port(port)
    }

    pub(super) fn output(&mut self, port: u16, value: u8) {
        self.spend(2);
        self.hardware.write_port(port, value);
    }

    fn reset_attribute_flip_flop(&mut self) {
        let status = self.word(CRTC_PORT).wrapping_add(STATUS_OFFSET);
        self.input(status);
    }

    /// Writes the register's index, and returns the port that took it.
    fn select(&mut self, register: Register) -> u16 {
        let (port, index) = match register {
            Sequencer(index) => (SEQUENCER, index),
            Crtc(index) => (self.word(CRTC_PORT), index),
            Graphics(index) => (GRAPHICS, index),
            Attribute(index) => {
                self.reset_attribute_flip_flop();
                (ATTRIBUTE, index & !PALETTE_ADDRESS_SOURCE)
            }
        };
        self.output(port, index);
        port
    }

    fn show_picture(&mut self) {
        self.reset_attribute_flip_flop();
        self.output(ATTRIBUTE, PALETTE_ADDRESS_SOURCE);
        self.reset_attribute_flip_flop();
    }

    pub fn register(&mut self, register: Register) -> u8 {
        let port = self.select(register);
        let value = self.input(port.wrapping_add(1));
        if let Attribute(_) = register {
            self.show_picture();
        }
        value
    }

    pub fn set_register(&mut self, register: Register, value: u8) {
        let port = self.select(register);
        if let Attribute(_) = register {
            self.output(port, value);
            self.show_picture();
        } else {
            self.output(port.wrapping_add(1), value);
        }
    }

    pub(super) fn set_registers(&mut self, settings: impl IntoIterator<Item = (Register, u8)>) {
        for (register, value) in settings {
            self.set_register(register, value);
        }
    }

    pub(super) fn set_register_bits(&mut self, register: Register, mask: u8, bits: u8) {
        let others = self.register(register) & !mask;
        self.set_register(register, others | bits & mask);
    }

    pub fn set_crtc_pair(&mut self, first: u8, value: u16) {
        self.set_registers((first..).map(Crtc).zip(value.to_be_bytes()));
    }

    /// Runs `work` with other values in some Sequencer and Graphics registers, then puts everything back.
    pub fn with_registers<const N: usize>(
        &mut self,
        settings: [(Register, u8); N],
        work: impl FnOnce(&mut Self),
    ) {
        let indices = [SEQUENCER, GRAPHICS].map(|port| (port, self.input(port)));
        let saved = settings.map(|(register, _)| (register, self.register(register)));
        self.set_registers(settings);
        work(self);
        self.set_registers(saved);
        for (port, index) in indices {
            self.output(port, index);
        }
    }

    /// Runs `work` with the CPU's bytes passing as they are between A0000h and the planes in `map_mask`.
    pub fn with_planes(&mut self, map_mask: u8, work: impl FnOnce(&mut Self)) {
        let plain = [
            (MAP_MASK, map_mask),
            (MEMORY_MODE, 0x06),
            (ENABLE_SET_RESET, 0),
            (DATA_ROTATE, 0),
            (READ_MAP_SELECT, 0),
            (GRAPHICS_MODE, 0),
            (GRAPHICS_MISCELLANEOUS, 0x04),
            (BIT_MASK, 0xFF),
        ];
        self.with_registers(plain, work);
    }
}
