//! The Video Graphics Array's ports, and what its five register groups decide together.

mod attribute;
mod crtc;
mod dac;
mod graphics;
mod sequencer;

use std::{array, fmt};

use bit_field::BitField;
use emu_core::Time;
use serde::{Deserialize, Serialize};

use self::attribute::AttributeController;
use self::crtc::Crtc;
use self::dac::Dac;
use self::graphics::GraphicsController;
use self::sequencer::Sequencer;
use crate::beam::Timing;
use crate::card::{Effect, OPEN_BUS, list};
use crate::layout::{Format, Layout, TextStyle};
use crate::planes::{Route, expand};
use crate::{Colour, Palette};

/// Registers behind an index port and a data port.
#[derive(Clone, Serialize, Deserialize)]
struct Indexed<const N: usize> {
    index: u8,
    #[serde(with = "serde_bytes")]
    values: [u8; N],
}

impl<const N: usize> Default for Indexed<N> {
    fn default() -> Self {
        Self { index: 0, values: [0; N] }
    }
}

impl<const N: usize> Indexed<N> {
    fn read(&self) -> u8 {
        self.values.get(usize::from(self.index)).copied().unwrap_or(0)
    }

    /// Returns the register's index if its value changed.
    #[inline]
    fn write(&mut self, value: u8) -> Option<usize> {
        let index = usize::from(self.index);
        (std::mem::replace(self.values.get_mut(index)?, value) != value).then_some(index)
    }
}

/// Miscellaneous Output, written at 3C2h and read at 3CCh.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct MiscellaneousOutput(u8);

impl MiscellaneousOutput {
    /// Where the CRTC and Input Status 1 answer.
    fn io_base(self) -> u16 {
        if self.0.get_bit(0) { 0x3D0 } else { 0x3B0 }
    }

    fn enable_ram(self) -> bool {
        self.0.get_bit(1)
    }

    fn dot_clock_hertz(self) -> u64 {
        if self.0.get_bit(2) { 28_322_000 } else { 25_175_000 }
    }
}

/// Input Status 0 with a colour monitor attached.
const SWITCH_SENSE: u8 = 1 << 4;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Vga {
    miscellaneous: MiscellaneousOutput,
    feature_control: u8,
    sequencer: Sequencer,
    crtc: Crtc,
    graphics: GraphicsController,
    attribute: AttributeController,
    dac: Dac,
}

impl Vga {
    #[inline]
    pub fn status_port(&self) -> u16 {
        self.miscellaneous.io_base() + 0xA
    }

    #[inline]
    pub fn read_status(&mut self, beam: u8) -> u8 {
        self.attribute.expect_index();
        beam
    }

    pub fn interrupt_armed(&self) -> bool {
        self.crtc.interrupt_armed()
    }

    /// Folds the ports that Miscellaneous Output moves onto 3Dxh, and the unanswered group onto 3Bxh.
    #[inline]
    fn decode(&self, port: u16) -> u16 {
        if port & !0xF == 0x3C0 { port } else { port ^ self.miscellaneous.io_base() ^ 0x3D0 }
    }

    pub fn read_port(&mut self, port: u16) -> u8 {
        match self.decode(port) {
            0x3C0 => self.attribute.address(),
            0x3C1 => self.attribute.registers.read(),
            0x3C2 => SWITCH_SENSE,
            0x3C3 => 1,
            0x3C4 => self.sequencer.0.index,
            0x3C5 => self.sequencer.0.read(),
            0x3C6 => self.dac.pel_mask,
            0x3C7 => self.dac.state(),
            0x3C8 => self.dac.write_address,
            0x3C9 => self.dac.read(),
            0x3CA => self.feature_control,
            0x3CC => self.miscellaneous.0,
            0x3CE => self.graphics.0.index,
            0x3CF => self.graphics.0.read(),
            0x3D4 => self.crtc.0.index,
            0x3D5 => self.crtc.0.read(),
            _ => OPEN_BUS,
        }
    }

    #[inline]
    pub fn write_port(&mut self, port: u16, value: u8) -> Effect {
        match self.decode(port) {
            0x3C0 => return self.attribute.write(value),
            0x3C2 => {
                self.miscellaneous.0 = value;
                return Effect::Everything;
            }
            0x3C4 => self.sequencer.0.index = value & 0x07,
            0x3C5 => return self.sequencer.write(value),
            0x3C6 => {
                self.dac.pel_mask = value;
                return Effect::Palette;
            }
            0x3C7 => self.dac.start_reading(value),
            0x3C8 => self.dac.start_writing(value),
            0x3C9 => return self.dac.write(value),
            0x3CE => self.graphics.0.index = value & 0x0F,
            0x3CF => return self.graphics.write(value),
            0x3D4 => self.crtc.0.index = value & 0x3F,
            0x3D5 => return self.crtc.write(value),
            0x3DA => self.feature_control = value,
            _ => {}
        }
        Effect::Nothing
    }

    #[inline]
    pub fn route(&self) -> Route {
        let (base, size) = self.graphics.memory_map();
        let map = self.graphics.read_map_select();
        let (offset_mask, write_planes, read_plane) = if self.sequencer.chain_4() {
            (Route::CHAIN_4.0, Route::CHAIN_4.1, [0, 1, 2, 3])
        } else {
            (
                !u16::from(self.graphics.chain_odd_even()),
                if self.sequencer.odd_even() { Route::EVEN_THEN_ODD } else { [u32::MAX; 4] },
                if self.graphics.odd_even() { [map & 2, map | 1, map & 2, map | 1] } else { [map; 4] },
            )
        };
        let map_mask = expand(self.sequencer.map_mask());
        Route {
            base,
            size: if self.miscellaneous.enable_ram() { size } else { 0 },
            offset_mask,
            write_planes: write_planes.map(|planes| planes & map_mask),
            read_plane,
            logical_writes: self.graphics.alters_writes(),
            logical_reads: self.graphics.read_mode() == 1,
            logic: self.graphics.logic(),
        }
    }

    pub fn timing(&self) -> Timing {
        let dots =
            if self.sequencer.nine_dots() { 9 } else { 8 } << u8::from(self.sequencer.half_dot_clock());
        self.crtc.timing(|columns| Time::from_cycles(columns * dots, self.miscellaneous.dot_clock_hertz()))
    }

    fn format(&self) -> Format {
        if !self.attribute.graphics() {
            Format::Text
        } else if self.graphics.shift_256() {
            Format::Packed
        } else if self.graphics.shift_interleaved() {
            Format::Interleaved
        } else {
            Format::Planar
        }
    }

    pub fn layout(&self) -> Layout {
        let format = self.format();
        let nine_dots = self.sequencer.nine_dots();
        let panning = self.attribute.pel_panning();
        let layout = self.crtc.layout();
        Layout {
            format,
            hidden_planes: self.attribute.hidden_planes(format),
            panning: match format {
                Format::Text if nine_dots => (panning.min(8) + 1) % 9,
                Format::Packed => panning % 8 / 2,
                _ => panning % 8,
            },
            split_resets_panning: self.attribute.pel_panning_compatibility(),
            text: TextStyle {
                nine_dots,
                line_graphics: self.attribute.line_graphics(),
                blink: self.attribute.blink(),
                fonts: self.sequencer.character_maps(),
                ..layout.text
            },
            ..layout
        }
    }

    pub fn palette(&self) -> Palette {
        let format = self.format();
        let colours = if format == Format::Packed { 256 } else { 16 };
        array::from_fn(|pixel| {
            if pixel >= colours || self.sequencer.screen_off() {
                Colour::default()
            } else {
                self.dac.colour(self.attribute.dac_index(pixel as u8, format))
            }
        })
    }
}

impl fmt::Display for Vga {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let chaining = match (self.sequencer.chain_4(), self.sequencer.odd_even()) {
            (true, _) => "chain 4",
            (false, true) => "odd/even",
            (false, false) => "unchained",
        };
        writeln!(
            f,
            "CPU access: {chaining}, write mode {}, map mask {:04b}, read mode {}, read map {}",
            self.graphics.logic().write_mode,
            self.sequencer.map_mask(),
            self.graphics.read_mode(),
            self.graphics.read_map_select(),
        )?;
        list(f, "Misc output", &[self.miscellaneous.0])?;
        list(f, "Sequencer", &self.sequencer.0.values)?;
        list(f, "CRTC", &self.crtc.0.values)?;
        list(f, "Graphics", &self.graphics.0.values)?;
        list(f, "Attribute", &self.attribute.registers.values)?;
        list(f, "DAC address", &[self.dac.write_address])?;
        list(f, "PEL mask", &[self.dac.pel_mask])
    }
}
