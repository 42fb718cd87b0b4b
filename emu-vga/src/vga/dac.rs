//! The video DAC: 256 colours of three 6-bit components.

use serde::{Deserialize, Serialize};

use crate::Colour;
use crate::card::Effect;

/// Reads and writes have an address each, as on most later boards, so that a program may interleave them.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Dac {
    #[serde(with = "serde_bytes")]
    components: [u8; 256 * 3],
    pub pel_mask: u8,
    read_address: u8,
    pub write_address: u8,
    /// A colour enters the table whole, with its third component.
    written: [u8; 3],
    component: u8,
    reading: bool,
}

impl Default for Dac {
    fn default() -> Self {
        let (read_address, write_address, written, component, reading) = Default::default();
        Self {
            components: [0; 256 * 3],
            pel_mask: 0xFF,
            read_address,
            write_address,
            written,
            component,
            reading,
        }
    }
}

impl Dac {
    pub fn state(&self) -> u8 {
        if self.reading { 3 } else { 0 }
    }

    pub fn start_writing(&mut self, address: u8) {
        (self.write_address, self.component, self.reading) = (address, 0, false);
    }

    /// IBM's one address register is left past the colour fetched, and programs can see that.
    pub fn start_reading(&mut self, address: u8) {
        self.start_writing(address.wrapping_add(1));
        (self.read_address, self.reading) = (address, true);
    }

    fn next_component(&mut self) -> usize {
        let component = self.component % 3;
        self.component = (component + 1) % 3;
        component.into()
    }

    pub fn read(&mut self) -> u8 {
        let value = self.components[usize::from(self.read_address) * 3 + self.next_component()];
        self.read_address = self.read_address.wrapping_add((self.component == 0).into());
        value
    }

    pub fn write(&mut self, value: u8) -> Effect {
        self.written[self.next_component()] = value & 0x3F;
        if self.component != 0 {
            return Effect::Nothing;
        }
        let entry = &mut self.components.as_chunks_mut().0[usize::from(self.write_address)];
        self.write_address = self.write_address.wrapping_add(1);
        if std::mem::replace(entry, self.written) == self.written { Effect::Nothing } else { Effect::Palette }
    }

    pub fn colour(&self, index: u8) -> Colour {
        Colour(self.components.as_chunks().0[usize::from(index & self.pel_mask)])
    }
}
