//! The Graphics Controller: the logic between the CPU and the planes, and the shift registers' mode.

use bit_field::BitField;
use serde::{Deserialize, Serialize};

use super::Indexed;
use crate::card::Effect;
use crate::planes::Function::{And, Or, Unmodified, Xor};
use crate::planes::{Logic, expand, repeat};

const SET_RESET: usize = 0;
const ENABLE_SET_RESET: usize = 1;
const COLOR_COMPARE: usize = 2;
const DATA_ROTATE: usize = 3;
const READ_MAP_SELECT: usize = 4;
const GRAPHICS_MODE: usize = 5;
const MISCELLANEOUS: usize = 6;
const COLOR_DONT_CARE: usize = 7;
const BIT_MASK: usize = 8;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct GraphicsController(pub Indexed<9>);

impl GraphicsController {
    #[inline]
    pub fn write(&mut self, value: u8) -> Effect {
        let shift_mode = |this: &Self| (this.shift_256(), this.shift_interleaved());
        let before = shift_mode(self);
        match self.0.write(value) {
            None => Effect::Nothing,
            Some(_) if shift_mode(self) != before => Effect::Everything,
            Some(_) => Effect::Route,
        }
    }

    #[inline]
    pub fn logic(&self) -> Logic {
        let values = &self.0.values;
        Logic {
            write_mode: values[GRAPHICS_MODE] & 3,
            rotate_count: u32::from(values[DATA_ROTATE] & 7),
            function: [Unmodified, And, Or, Xor][usize::from(values[DATA_ROTATE] >> 3 & 3)],
            set_reset: expand(values[SET_RESET]),
            enable_set_reset: expand(values[ENABLE_SET_RESET]),
            bit_mask: repeat(values[BIT_MASK]),
            color_compare: expand(values[COLOR_COMPARE]),
            color_dont_care: expand(values[COLOR_DONT_CARE]),
        }
    }

    /// Whether the planes can be offered anything but the CPU's byte as it is.
    pub fn alters_writes(&self) -> bool {
        let values = &self.0.values;
        values[GRAPHICS_MODE] & 3 | values[DATA_ROTATE] | values[ENABLE_SET_RESET] | !values[BIT_MASK] != 0
    }

    pub fn read_map_select(&self) -> u8 {
        self.0.values[READ_MAP_SELECT] & 3
    }

    pub fn read_mode(&self) -> u8 {
        self.0.values[GRAPHICS_MODE] >> 3 & 1
    }

    /// Address bit 0 chooses the plane that is read.
    pub fn odd_even(&self) -> bool {
        self.0.values[GRAPHICS_MODE].get_bit(4)
    }

    pub fn shift_interleaved(&self) -> bool {
        self.0.values[GRAPHICS_MODE].get_bit(5)
    }

    pub fn shift_256(&self) -> bool {
        self.0.values[GRAPHICS_MODE].get_bit(6)
    }

    /// Address bit 0 does not reach the planes.
    pub fn chain_odd_even(&self) -> bool {
        self.0.values[MISCELLANEOUS].get_bit(1)
    }

    /// The first address answered, and how many.
    pub fn memory_map(&self) -> (u32, u32) {
        [(0xA_0000, 0x2_0000), (0xA_0000, 0x1_0000), (0xB_0000, 0x8000), (0xB_8000, 0x8000)]
            [usize::from(self.0.values[MISCELLANEOUS] >> 2 & 3)]
    }
}
