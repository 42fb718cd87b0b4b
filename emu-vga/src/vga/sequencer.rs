//! The Sequencer: the character clock, and which planes the CPU writes.

use bit_field::BitField;
use serde::{Deserialize, Serialize};

use super::Indexed;
use crate::card::Effect;

const CLOCKING_MODE: usize = 1;
const MAP_MASK: usize = 2;
const CHARACTER_MAP_SELECT: usize = 3;
const MEMORY_MODE: usize = 4;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Sequencer(pub Indexed<5>);

impl Sequencer {
    #[inline]
    pub fn write(&mut self, value: u8) -> Effect {
        match self.0.write(value) {
            Some(MAP_MASK | MEMORY_MODE) => Effect::Route,
            Some(CHARACTER_MAP_SELECT) => Effect::Layout,
            Some(CLOCKING_MODE) => Effect::Everything,
            _ => Effect::Nothing,
        }
    }

    pub fn nine_dots(&self) -> bool {
        !self.0.values[CLOCKING_MODE].get_bit(0)
    }

    pub fn half_dot_clock(&self) -> bool {
        self.0.values[CLOCKING_MODE].get_bit(3)
    }

    pub fn screen_off(&self) -> bool {
        self.0.values[CLOCKING_MODE].get_bit(5)
    }

    pub fn map_mask(&self) -> u8 {
        self.0.values[MAP_MASK] & 0x0F
    }

    /// Where in plane 2 the fonts begin for attribute bit 3 clear (map B) and set (map A).
    pub fn character_maps(&self) -> [u16; 2] {
        let select = u16::from(self.0.values[CHARACTER_MAP_SELECT]);
        [(0..2, 4..5), (2..4, 5..6)]
            .map(|(high, low)| select.get_bits(high) << 14 | select.get_bits(low) << 13)
    }

    /// Even addresses write planes 0 and 2, odd ones 1 and 3.
    pub fn odd_even(&self) -> bool {
        !self.0.values[MEMORY_MODE].get_bit(2)
    }

    pub fn chain_4(&self) -> bool {
        self.0.values[MEMORY_MODE].get_bit(3)
    }
}
