//! The control word, written to port 43h.

use bit_field::BitField;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    InterruptOnTerminalCount,
    OneShot,
    RateGenerator,
    SquareWave,
    SoftwareStrobe,
    HardwareStrobe,
}

impl Mode {
    pub fn is_periodic(self) -> bool {
        matches!(self, Self::RateGenerator | Self::SquareWave)
    }

    pub fn is_strobe(self) -> bool {
        matches!(self, Self::SoftwareStrobe | Self::HardwareStrobe)
    }

    /// Only an edge on GATE starts the count, and its level does not matter.
    pub fn is_hardware_triggered(self) -> bool {
        matches!(self, Self::OneShot | Self::HardwareStrobe)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::InterruptOnTerminalCount => "interrupt on terminal count",
            Self::OneShot => "one-shot",
            Self::RateGenerator => "rate generator",
            Self::SquareWave => "square wave",
            Self::SoftwareStrobe => "software strobe",
            Self::HardwareStrobe => "hardware strobe",
        }
    }
}

/// Which bytes of a count pass through the counter's port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Low,
    High,
    LowThenHigh,
}

/// Bits 0-5 of a control word. Kept as a byte because the status reads it back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Control(u8);

impl Control {
    pub fn new(word: u8) -> Self {
        Self(word.get_bits(0..=5))
    }

    pub fn bits(self) -> u8 {
        self.0
    }

    #[inline]
    pub fn bcd(self) -> bool {
        self.0.get_bit(0)
    }

    #[inline]
    pub fn mode(self) -> Mode {
        match self.0.get_bits(1..=3) {
            0 => Mode::InterruptOnTerminalCount,
            1 => Mode::OneShot,
            2 | 6 => Mode::RateGenerator,
            3 | 7 => Mode::SquareWave,
            4 => Mode::SoftwareStrobe,
            _ => Mode::HardwareStrobe,
        }
    }

    #[inline]
    pub fn access(self) -> Access {
        match self.0.get_bits(4..=5) {
            1 => Access::Low,
            2 => Access::High,
            _ => Access::LowThenHigh,
        }
    }

    /// How many values the counter passes through before it wraps.
    #[inline]
    pub fn modulus(self) -> u32 {
        if self.bcd() { 10_000 } else { 0x1_0000 }
    }

    /// The clocks that a written count stands for. Never zero.
    #[inline]
    pub fn decode(self, count: u16) -> u32 {
        let count = u32::from(count);
        let from_decimal = || (0..4).rev().fold(0, |sum, digit| sum * 10 + (count >> (4 * digit) & 0xF));
        match if self.bcd() { from_decimal() } else { count } {
            0 => self.modulus(),
            // A square wave loads an odd count less one, and a zero so loaded is the largest count.
            1 if self.mode() == Mode::SquareWave => self.modulus() + 1,
            clocks => clocks,
        }
    }

    /// A count as a program reads it.
    #[inline]
    pub fn encode(self, count: u32) -> u16 {
        if self.bcd() {
            [1000, 100, 10, 1].iter().fold(0, |sum, unit| sum << 4 | (count / unit % 10) as u16)
        } else {
            count as u16
        }
    }
}
