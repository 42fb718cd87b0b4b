//! The sound of the registers, made by the `oplon` crate.

use emu_core::Time;
use emu_pit::{SAMPLE_PERIOD, SAMPLE_RATE};
use oplon::Opl2;

use super::registers::{CHANNELS, F_NUMBER_LOW, FEEDBACK, KEY_BLOCK, RHYTHM, Registers, TEST, WAVEFORM};

/// The rhythm register with the drums enabled and none of their keys down.
const RHYTHM_MODE_ONLY: u8 = 0x20;

pub struct Synthesis {
    chip: Opl2,
    /// What the chip has been given.
    registers: Registers,
    /// The number of the next sample to be made, and those made but not taken.
    next_sample: u64,
    samples: Vec<i16>,
}

impl Synthesis {
    /// A chip that strikes the notes whose keys are down in `registers`.
    pub fn new(registers: &Registers, now: Time) -> Self {
        let mut synthesis = Self {
            chip: Opl2::new(SAMPLE_RATE),
            registers: Registers::default(),
            next_sample: now / SAMPLE_PERIOD,
            samples: Vec::new(),
        };
        for index in 0..=u8::MAX {
            synthesis.write(index, registers.raw(index), now);
        }
        synthesis
    }

    /// `oplon` strikes a note again at every write with its key bit set, which would spoil a pitch
    /// bend, so it is given pitches and the edges of keys instead of those registers.
    pub fn write(&mut self, index: u8, value: u8, now: Time) {
        self.render(now);
        let keys = |registers: &Registers| -> [bool; CHANNELS as usize] {
            std::array::from_fn(|channel| registers.key_on(channel as u8))
        };
        let keys_before = keys(&self.registers);
        self.registers.set(index, value);
        match index {
            TEST => {
                (WAVEFORM..=u8::MAX).for_each(|index| self.chip.write_reg(index, self.registers.get(index)))
            }
            RHYTHM if self.chip.rhythm_enabled() && !self.registers.rhythm_mode() => {
                // Leaving rhythm mode lets go of the drums.
                self.chip.write_reg(RHYTHM, RHYTHM_MODE_ONLY);
                self.chip.write_reg(RHYTHM, value);
            }
            F_NUMBER_LOW..FEEDBACK if index != RHYTHM => self.tune(index % (KEY_BLOCK - F_NUMBER_LOW)),
            _ => self.chip.write_reg(index, self.registers.get(index)),
        }
        for (channel, edge) in keys_before.into_iter().zip(keys(&self.registers)).enumerate() {
            match edge {
                (false, true) => self.chip.key_on(channel),
                (true, false) => self.chip.key_off(channel),
                _ => {}
            }
        }
    }

    fn tune(&mut self, channel: u8) {
        if channel < CHANNELS {
            let (f_number, block) = self.registers.pitch(channel);
            self.chip.set_frequency(channel.into(), f_number, block);
        }
    }

    fn render(&mut self, now: Time) {
        let count = (now / SAMPLE_PERIOD).saturating_sub(self.next_sample);
        self.next_sample += count;
        let end = self.samples.len() + count as usize;
        // Most programs never use the card, and a silent chip need not be run.
        while self.samples.len() < end && (self.chip.rhythm_enabled() || self.chip.any_active()) {
            self.samples.push(self.chip.render_frame().0.clamp(i16::MIN.into(), i16::MAX.into()) as i16);
        }
        self.samples.resize(end, 0);
    }

    pub fn mix_into(&mut self, samples: &mut [i16], now: Time) {
        self.render(now);
        for (sample, own) in samples.iter_mut().zip(self.samples.drain(..)) {
            *sample = sample.saturating_add(own);
        }
    }
}

impl Clone for Synthesis {
    /// `oplon`'s chip cannot be copied, so the copy starts from the registers, as after a load.
    fn clone(&self) -> Self {
        Self { samples: self.samples.clone(), ..Self::new(&self.registers, SAMPLE_PERIOD * self.next_sample) }
    }
}
