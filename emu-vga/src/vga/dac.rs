//! The video DAC (an Inmos G171): 256 colours of three 6-bit components.

use serde::{Deserialize, Serialize};

use crate::Colour;
use crate::card::Effect;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Dac {
    #[serde(with = "serde_bytes")]
    components: [u8; 256 * 3],
    pub pel_mask: u8,
    /// One register serves reads and writes. In a read it is already past the colour being read.
    address: u8,
    /// A colour passes whole between the table and this buffer.
    buffer: [u8; 3],
    component: u8,
    reading: bool,
}

impl Default for Dac {
    fn default() -> Self {
        Self {
            components: [0; 256 * 3],
            pel_mask: 0xFF,
            address: 0,
            buffer: [0; 3],
            component: 0,
            reading: false,
        }
    }
}

impl Dac {
    pub fn state(&self) -> u8 {
        if self.reading { 3 } else { 0 }
    }

    pub fn address(&self) -> u8 {
        self.address
    }

    pub fn start_writing(&mut self, address: u8) {
        (self.address, self.component, self.reading) = (address, 0, false);
    }

    pub fn start_reading(&mut self, address: u8) {
        (self.address, self.component, self.reading) = (address, 0, true);
        self.buffer = *self.next_entry();
    }

    fn next_entry(&mut self) -> &mut [u8; 3] {
        let address = usize::from(self.address);
        self.address = self.address.wrapping_add(1);
        &mut self.components.as_chunks_mut().0[address]
    }

    fn next_component(&mut self) -> &mut u8 {
        let component = self.component % 3;
        self.component = (component + 1) % 3;
        &mut self.buffer[usize::from(component)]
    }

    pub fn read(&mut self) -> u8 {
        let value = *self.next_component();
        if self.component == 0 {
            self.buffer = *self.next_entry();
        }
        value
    }

    pub fn write(&mut self, value: u8) -> Effect {
        *self.next_component() = value & 0x3F;
        let colour = self.buffer;
        let changed = self.component == 0 && std::mem::replace(self.next_entry(), colour) != colour;
        if changed { Effect::Palette } else { Effect::Nothing }
    }

    pub fn colour(&self, index: u8) -> Colour {
        Colour(self.components.as_chunks().0[usize::from(index & self.pel_mask)])
    }
}
