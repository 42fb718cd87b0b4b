//! The 8237A DMA controller's registers. No device asks for a transfer, so they only read back.

use bit_field::BitField;
use serde::{Deserialize, Serialize};

const STATUS: usize = 0x8;
const CLEAR_FLIP_FLOP: usize = 0xC;
/// Reading it gives the temporary register.
const MASTER_CLEAR: usize = 0xD;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dma {
    /// The address and the count of each channel in turn, low byte first.
    words: [[u8; 2]; 8],
    high_byte_next: bool,
}

impl Dma {
    /// The byte of an address or count that the flip-flop selects.
    fn next_byte(&mut self, register: usize) -> Option<&mut u8> {
        let word = self.words.get_mut(register)?;
        let high = self.high_byte_next;
        self.high_byte_next = !high;
        Some(&mut word[usize::from(high)])
    }

    pub fn read(&mut self, register: u16) -> Option<u8> {
        match usize::from(register.get_bits(0..4)) {
            STATUS | MASTER_CLEAR => Some(0),
            register => self.next_byte(register).copied(),
        }
    }

    pub fn write(&mut self, register: u16, value: u8) {
        let register = usize::from(register.get_bits(0..4));
        if let Some(byte) = self.next_byte(register) {
            *byte = value;
        } else if matches!(register, CLEAR_FLIP_FLOP | MASTER_CLEAR) {
            self.high_byte_next = false;
        }
    }
}
