//! The OPL2's sound registers, and the notes that they describe.

use std::fmt;

use bit_field::BitField;
use serde::{Deserialize, Serialize};

pub const CHANNELS: u8 = 9;

/// Bit 5 enables waveforms other than the sine.
pub const TEST: u8 = 0x01;
pub const F_NUMBER_LOW: u8 = 0xA0;
pub const KEY_BLOCK: u8 = 0xB0;
pub const RHYTHM: u8 = 0xBD;
pub const FEEDBACK: u8 = 0xC0;
pub const WAVEFORM: u8 = 0xE0;
/// The rows of operator registers: multiple, level, attack and decay, sustain and release, waveform.
const OPERATOR_ROWS: [u8; 5] = [0x20, 0x40, 0x60, 0x80, WAVEFORM];
/// The drums by their bit in the rhythm register, each with the channel that gives it its pitch.
const DRUMS: [(&str, u8); 5] =
    [("hi-hat", 7), ("cymbal", 8), ("tom-tom", 8), ("snare drum", 7), ("bass drum", 6)];
const FIRST_DRUM_CHANNEL: u8 = 6;
/// The rate at which the chip steps its operators.
const CHIP_HERTZ: f64 = 3_579_545.0 / 72.0;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registers(#[serde(with = "serde_bytes")] [u8; 256]);

impl Default for Registers {
    fn default() -> Self {
        Self([0; 256])
    }
}

impl Registers {
    pub fn set(&mut self, index: u8, value: u8) {
        self.0[usize::from(index)] = value;
    }

    /// A register as it was written.
    pub fn raw(&self, index: u8) -> u8 {
        self.0[usize::from(index)]
    }

    /// A register as it acts on the sound.
    pub fn get(&self, index: u8) -> u8 {
        let value = self.raw(index);
        match index {
            // The high bits are an OPL3's stereo switches.
            FEEDBACK..WAVEFORM => value.get_bits(0..=3),
            WAVEFORM.. if self.get(TEST).get_bit(5) => value.get_bits(0..=1),
            WAVEFORM.. => 0,
            _ => value,
        }
    }

    pub fn rhythm_mode(&self) -> bool {
        self.get(RHYTHM).get_bit(5)
    }

    /// A channel's F-number and block.
    pub fn pitch(&self, channel: u8) -> (u16, u8) {
        let high = self.get(KEY_BLOCK + channel);
        (u16::from_le_bytes([self.get(F_NUMBER_LOW + channel), high.get_bits(0..=1)]), high.get_bits(2..=4))
    }

    /// Whether a channel is playing a note of its own, which it cannot while the drums have it.
    pub fn key_on(&self, channel: u8) -> bool {
        self.get(KEY_BLOCK + channel).get_bit(5) && !(self.rhythm_mode() && channel >= FIRST_DRUM_CHANNEL)
    }

    pub fn notes(&self) -> impl Iterator<Item = Note> + '_ {
        let melody =
            (0..CHANNELS).filter(|&channel| self.key_on(channel)).map(|channel| self.note(channel, None));
        let drums =
            (0u8..).zip(DRUMS).filter(|&(bit, _)| self.rhythm_mode() && self.get(RHYTHM).get_bit(bit.into()));
        melody.chain(drums.map(|(bit, (_, channel))| self.note(channel, Some(bit))))
    }

    fn note(&self, channel: u8, drum: Option<u8>) -> Note {
        let (f_number, block) = self.pitch(channel);
        let modulator = channel / 3 * 8 + channel % 3;
        let operators = [modulator, modulator + 3].map(|slot| OPERATOR_ROWS.map(|row| self.get(row + slot)));
        Note { channel, drum, f_number, block, operators, feedback: self.get(FEEDBACK + channel) }
    }
}

/// A note whose key is down. Two are equal when pitch, volume and instrument all are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Note {
    pub channel: u8,
    /// The drum's bit in the rhythm register.
    pub drum: Option<u8>,
    pub f_number: u16,
    pub block: u8,
    /// Registers 20h, 40h, 60h, 80h and E0h of the modulator and of the carrier.
    pub operators: [[u8; 5]; 2],
    pub feedback: u8,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.drum.and_then(|bit| DRUMS.get(usize::from(bit))) {
            Some((name, _)) => write!(f, "{name}")?,
            None => write!(f, "channel {}", self.channel)?,
        }
        let hertz = f64::from(self.f_number) * CHIP_HERTZ * 2f64.powi(i32::from(self.block) - 20);
        write!(f, " at {hertz:.1} Hz, instrument ")?;
        self.operators
            .as_flattened()
            .iter()
            .chain([&self.feedback])
            .try_for_each(|byte| write!(f, "{byte:02X}"))
    }
}
