//! The Attribute Controller: from a pixel's value to an index into the DAC.

use bit_field::BitField;
use serde::{Deserialize, Serialize};

use super::Indexed;
use crate::card::Effect;
use crate::layout::Format;
use crate::planes::expand;

const MODE_CONTROL: usize = 0x10;
const OVERSCAN_COLOR: usize = 0x11;
const COLOR_PLANE_ENABLE: usize = 0x12;
const HORIZONTAL_PEL_PANNING: usize = 0x13;
const COLOR_SELECT: usize = 0x14;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct AttributeController {
    pub registers: Indexed<0x15>,
    /// Set while the picture has the palette registers; clear while the CPU has them.
    palette_address_source: bool,
    /// The flip-flop that makes one port both index and data.
    expects_data: bool,
}

impl AttributeController {
    #[inline]
    pub fn expect_index(&mut self) {
        self.expects_data = false;
    }

    pub fn address(&self) -> u8 {
        self.registers.index | u8::from(self.palette_address_source) << 5
    }

    pub fn write(&mut self, value: u8) -> Effect {
        self.expects_data = !self.expects_data;
        if self.expects_data {
            self.registers.index = value & 0x1F;
            let before = std::mem::replace(&mut self.palette_address_source, value.get_bit(5));
            return if before == self.palette_address_source { Effect::Nothing } else { Effect::Palette };
        }
        if self.palette_address_source && usize::from(self.registers.index) < MODE_CONTROL {
            return Effect::Nothing;
        }
        match self.registers.write(value) {
            None => Effect::Nothing,
            Some(MODE_CONTROL | COLOR_PLANE_ENABLE) => Effect::Everything,
            Some(HORIZONTAL_PEL_PANNING) => Effect::Layout,
            Some(_) => Effect::Palette,
        }
    }

    fn mode_control(&self, bit: usize) -> bool {
        self.registers.values[MODE_CONTROL].get_bit(bit)
    }

    pub fn graphics(&self) -> bool {
        self.mode_control(0)
    }

    /// Characters C0h-DFh repeat their eighth dot as the ninth.
    pub fn line_graphics(&self) -> bool {
        self.mode_control(2)
    }

    pub fn blink(&self) -> bool {
        self.mode_control(3)
    }

    /// The part of a split screen below the line compare is not panned.
    pub fn pel_panning_compatibility(&self) -> bool {
        self.mode_control(5)
    }

    /// Color Select, not the palette registers, gives bits 4 and 5 of the DAC's index.
    fn p54_select(&self) -> bool {
        self.mode_control(7)
    }

    pub fn pel_panning(&self) -> u8 {
        self.registers.values[HORIZONTAL_PEL_PANNING] & 0x0F
    }

    /// The planes that give only bits which Color Plane Enable masks out.
    pub fn hidden_planes(&self, format: Format) -> u32 {
        let enabled = self.registers.values[COLOR_PLANE_ENABLE];
        // Interleaving makes each pair of bits from a pair of planes.
        let paired = (enabled | enabled >> 1) & 0b0101;
        expand(!if format == Format::Interleaved { paired * 3 } else { enabled })
    }

    pub fn dac_index(&self, pixel: u8, format: Format) -> u8 {
        let values = &self.registers.values;
        let look_up = |nibble: u8| values[usize::from(nibble & values[COLOR_PLANE_ENABLE] & 0x0F)];
        let select = values[COLOR_SELECT] << 4;
        match format {
            _ if !self.palette_address_source => values[OVERSCAN_COLOR],
            Format::Packed => look_up(pixel >> 4) << 4 | look_up(pixel) & 0x0F,
            _ => {
                // Blinking in graphics is shown in its lit phase, which forces bit 3.
                let colour = if format != Format::Text && self.blink() {
                    values[usize::from(pixel & values[COLOR_PLANE_ENABLE] & 7 | 8)]
                } else {
                    look_up(pixel)
                };
                if self.p54_select() { select | colour & 0x0F } else { select & 0xC0 | colour & 0x3F }
            }
        }
    }
}
