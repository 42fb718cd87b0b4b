//! The AdLib card: a Yamaha YM3812 (OPL2) at ports 388h and 389h.
//!
//! The registers and timers are the saved state. Envelopes and phases are not: after a load, the
//! notes whose keys are down are struck again. Left out: composite sine mode and the note-select bit.

mod registers;
mod synthesis;
#[cfg(test)]
mod tests;
mod timer;

use bit_field::BitField;
use emu_core::Time;
use serde::{Deserialize, Serialize};

pub use registers::Note;
use registers::Registers;
use synthesis::Synthesis;
use timer::Timer;

/// Written, it selects a register; read, it is the status.
pub const ADDRESS_PORT: u16 = 0x388;
pub const DATA_PORT: u16 = 0x389;

const TIMER_1: u8 = 0x02;
const TIMER_2: u8 = 0x03;
const TIMER_CONTROL: u8 = 0x04;
/// Timer 1's step of 80 µs: 288 clocks at a quarter of the crystal. Timer 2's is four times as long.
const TIMER_STEP: Time = Time::CRYSTAL.times(4 * 288);
/// The status bits that always read as 1 on an OPL2, and as 0 on an OPL3.
const OPL2_SIGNATURE: u8 = 0x06;

#[derive(Clone, Serialize, Deserialize)]
pub struct Adlib {
    address: u8,
    registers: Registers,
    timers: [Timer; 2],
    #[serde(skip)]
    synthesis: Option<Box<Synthesis>>,
}

impl Default for Adlib {
    fn default() -> Self {
        Self {
            address: 0,
            registers: Registers::default(),
            timers: [Timer::new(TIMER_STEP), Timer::new(TIMER_STEP * 4)],
            synthesis: None,
        }
    }
}

impl Adlib {
    pub fn status(&self, now: Time) -> u8 {
        let [first, second] = self.timers.each_ref().map(|timer| timer.flag(now));
        *{ OPL2_SIGNATURE }.set_bit(7, first || second).set_bit(6, first).set_bit(5, second)
    }

    pub fn write_address(&mut self, address: u8) {
        self.address = address;
    }

    pub fn write_data(&mut self, value: u8, now: Time) {
        let [first, second] = &mut self.timers;
        match self.address {
            TIMER_1 => first.set_preset(value, now),
            TIMER_2 => second.set_preset(value, now),
            TIMER_CONTROL if value.get_bit(7) => {
                self.timers.iter_mut().for_each(|timer| timer.reset_flag(now))
            }
            TIMER_CONTROL => {
                first.control(value.get_bit(0), value.get_bit(6), now);
                second.control(value.get_bit(1), value.get_bit(5), now);
            }
            index => {
                self.registers.set(index, value);
                if let Some(synthesis) = &mut self.synthesis {
                    synthesis.write(index, value, now);
                }
            }
        }
    }

    /// The notes whose keys are down, by channel and then by drum.
    pub fn notes(&self) -> impl Iterator<Item = Note> + '_ {
        self.registers.notes()
    }

    /// Starts or stops making samples.
    pub fn listen(&mut self, on: bool, now: Time) {
        if on != self.synthesis.is_some() {
            self.synthesis = on.then(|| Box::new(Synthesis::new(&self.registers, now)));
        }
    }

    /// Adds its sound to the speaker's samples of the same span, which ends at `now`.
    pub fn mix_into(&mut self, samples: &mut [i16], now: Time) {
        if let Some(synthesis) = &mut self.synthesis {
            synthesis.mix_into(samples, now);
        }
    }
}
