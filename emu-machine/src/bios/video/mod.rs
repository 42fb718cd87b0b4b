//! INT 10h: the VGA's BIOS, and the system BIOS's smaller set of services for the CGA.
//!
//! It reaches the adapter only through ports and memory, and keeps its state in the BIOS data area, where
//! programs read and change it.

mod cursor;
pub(crate) mod data;
pub(crate) mod draw;
mod font;
mod mode;
mod palette;
mod parameters;
pub(crate) mod ports;
mod rom;
mod state;
#[cfg(test)]
pub(crate) mod tests;
mod text;

use emu_core::{Memory, Reg, Registers, Seg};
use emu_vga::AdapterKind;

use self::cursor::Position;
use self::data::{ACTIVE_PAGE, COLUMNS, CURSOR_SHAPE, EGA_INFO, KEEP_MEMORY, MODE};
pub use self::rom::roms;
use self::text::{Direction, Window};

/// What saving registers, choosing the function and returning cost.
const DISPATCH_INSTRUCTIONS: u32 = 40;

/// The machine, as the video BIOS sees it.
pub trait Hardware: Memory {
    fn read_port(&mut self, port: u16) -> u8;

    fn write_port(&mut self, port: u16, value: u8);

    fn adapter_kind(&self) -> AdapterKind;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// About how many instructions a real BIOS would have run. The bus's waits come on top.
    pub instructions: u32,
    /// The teletype was given a BEL.
    pub bell: bool,
    /// The call is unknown, and was ignored as a real BIOS ignores one.
    pub unsupported: bool,
}

/// One call in progress.
pub(crate) struct Video<'a> {
    pub hardware: &'a mut dyn Hardware,
    outcome: Outcome,
}

/// Sets up the video vectors and data, and leaves the screen in mode 3.
pub fn power_on(hardware: &mut impl Hardware) {
    let mut video = Video::new(hardware);
    video.hardware.write_far(rom::CGA_PARAMETERS_VECTOR, rom::CGA_PARAMETERS);
    video.hardware.write_far(rom::UPPER_FONT_VECTOR, rom::upper_font(video.hardware.adapter_kind()));
    if video.is_vga() {
        video.initialise_vga_data();
    }
    video.set_mode(3);
}

pub fn int10(r: &mut Registers, hardware: &mut impl Hardware) -> Outcome {
    let mut video = Video::new(hardware);
    video.spend(DISPATCH_INSTRUCTIONS);
    video.function(r);
    video.outcome
}

impl<'a> Video<'a> {
    pub fn new(hardware: &'a mut dyn Hardware) -> Self {
        Self { hardware, outcome: Outcome::default() }
    }

    pub fn is_vga(&self) -> bool {
        self.hardware.adapter_kind() == AdapterKind::Vga
    }

    fn spend(&mut self, instructions: u32) {
        self.outcome.instructions = self.outcome.instructions.saturating_add(instructions);
    }

    fn unsupported(&mut self) {
        self.outcome.unsupported = true;
    }

    fn function(&mut self, r: &mut Registers) {
        let window = Window { top_left: r.cx().into(), bottom_right: r.dx().into() };
        match r.ah() {
            0x00 => {
                self.set_mode(r.al());
                r.set_al(self.mode_flag());
            }
            0x01 => self.set_cursor_shape(r.cx()),
            0x02 => self.set_cursor(r.bh(), Position::from(r.dx())),
            0x03 => {
                r.set_dx(self.cursor(r.bh()).into());
                r.set_cx(self.word(CURSOR_SHAPE));
            }
            // The light pen is not triggered.
            0x04 => r.set_ah(0),
            0x05 => self.select_page(r.al()),
            0x06 => self.scroll(window, Direction::Up, r.al(), r.bh()),
            0x07 => self.scroll(window, Direction::Down, r.al(), r.bh()),
            0x08 => r.set_ax(self.read_character(r.bh())),
            0x09 => self.write_characters(r.bh(), r.al(), r.bl(), true, r.cx()),
            0x0A => self.write_characters(r.bh(), r.al(), r.bl(), false, r.cx()),
            0x0B => self.select_cga_colours(r.bh(), r.bl()),
            0x0C => self.write_pixel(r.bh(), r.cx(), r.dx(), r.al()),
            0x0D => r.set_al(self.read_pixel(r.bh(), r.cx(), r.dx())),
            0x0E => {
                let page = self.byte(ACTIVE_PAGE);
                self.teletype(page, r.al(), r.bl(), false);
            }
            0x0F => {
                r.set_al(self.byte(MODE) | self.byte(EGA_INFO) & KEEP_MEMORY);
                r.set_ah(self.word(COLUMNS) as u8);
                r.set_bh(self.byte(ACTIVE_PAGE));
            }
            0x13 => self.write_string(r.bh(), r.al(), r.bl(), r.dx().into(), r.far(Seg::Es, Reg::Bp), r.cx()),
            // Programs tell a CGA by these calls' doing nothing.
            0x10..=0x1C if !self.is_vga() => {}
            0x10 => self.palette_function(r),
            0x11 => self.font_function(r),
            0x12 => self.alternate_select(r),
            0x1A => self.display_combination(r),
            0x1B => self.state_information(r),
            0x1C => self.save_or_restore(r),
            // Probes for resident software: a Hercules BIOS, the EGA register library and TopView.
            0xEF | 0xFA | 0xFE | 0xFF => {}
            // Probes for the cards of Chips, Video Seven (which Borland's tools make) and Trident.
            0x5F | 0x6F | 0x70 => {}
            _ => self.unsupported(),
        }
    }
}
