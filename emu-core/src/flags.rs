//! The EFLAGS register.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Chip;
use crate::width::Width;

/// EFLAGS. SF, ZF, PF and AF are lazy: they are worked out from the last result when something asks.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(from = "u32", into = "u32")]
pub struct Flags {
    /// The last result, sign-extended. No result sets both ZF and SF, or ZF without PF, but POPF can, so
    /// ZF reads only the low half, and PF is inverted when bits 63 and 62 differ.
    pub(crate) result: i64,
    /// The last two operands XORed, so that bit 4 of `operands ^ result` is AF.
    pub(crate) operands: u8,
    pub(crate) cf: bool,
    pub(crate) of: bool,
    /// Every bit but the six arithmetic flags.
    pub(crate) control: u32,
}

impl Flags {
    pub const CF: u32 = 1 << 0;
    pub const PF: u32 = 1 << 2;
    pub const AF: u32 = 1 << 4;
    pub const ZF: u32 = 1 << 6;
    pub const SF: u32 = 1 << 7;
    pub const TF: u32 = 1 << 8;
    pub const IF: u32 = 1 << 9;
    pub const DF: u32 = 1 << 10;
    pub const OF: u32 = 1 << 11;
    const IOPL_NT: u32 = 7 << 12;
    pub const AC: u32 = 1 << 18;
    pub const ARITHMETIC: u32 = Self::CF | Self::PF | Self::AF | Self::ZF | Self::SF | Self::OF;

    #[inline]
    pub fn bits(&self) -> u32 {
        let bit = |mask: u32, set: bool| if set { mask } else { 0 };
        self.control
            | bit(Self::CF, self.cf)
            | bit(Self::PF, self.pf())
            | bit(Self::AF, self.af())
            | bit(Self::ZF, self.zf())
            | bit(Self::SF, self.sf())
            | bit(Self::OF, self.of)
    }

    /// Whether any flag in `mask` is set.
    #[inline]
    pub fn get(&self, mask: u32) -> bool {
        self.bits() & mask != 0
    }

    /// Sets or clears every flag in `mask`.
    #[inline]
    pub fn set(&mut self, mask: u32, value: bool) {
        if mask & Self::ARITHMETIC == 0 {
            self.control = if value { self.control | mask } else { self.control & !mask };
        } else {
            *self = Self::from(if value { self.bits() | mask } else { self.bits() & !mask });
        }
    }

    /// The bits that POPF can change. Programs tell the chips apart by these.
    #[inline]
    pub(crate) fn writable(chip: Chip) -> u32 {
        let later = match chip {
            Chip::I80486 => Self::IOPL_NT | Self::AC,
            Chip::I80386Sx | Chip::I80386Dx => Self::IOPL_NT,
            Chip::I8088 | Chip::I8086 | Chip::I80286 => 0,
        };
        Self::ARITHMETIC | Self::TF | Self::IF | Self::DF | later
    }

    #[inline]
    pub(crate) fn always_set(chip: Chip) -> u32 {
        if chip.is_808x() { 0xF002 } else { 0x0002 }
    }

    /// As a program reads them, whatever a service or a debugger has stored.
    #[inline]
    pub(crate) fn as_pushed(&self, chip: Chip) -> u32 {
        self.bits() & Self::writable(chip) | Self::always_set(chip)
    }

    /// Sets SF, ZF and PF by `result`. AF is set if bit 4 differs between it and `operands`.
    #[inline(always)]
    pub(crate) fn set_result<W: Width>(&mut self, result: W, operands: u32) {
        (self.result, self.operands) = (result.signed().into(), operands as u8);
    }

    /// Tests a condition, numbered as in the opcodes of Jcc.
    #[inline(always)]
    pub(crate) fn holds(&self, condition: u8) -> bool {
        let met = match condition >> 1 {
            0 => self.of,
            1 => self.cf,
            2 => self.zf(),
            3 => self.cf | self.zf(),
            4 => self.sf(),
            5 => self.pf(),
            6 => self.sf() != self.of,
            _ => (self.sf() != self.of) | self.zf(),
        };
        met != (condition & 1 != 0)
    }

    #[inline]
    pub(crate) fn zf(&self) -> bool {
        self.result as u32 == 0
    }

    #[inline]
    pub(crate) fn sf(&self) -> bool {
        self.result < 0
    }

    #[inline]
    pub(crate) fn pf(&self) -> bool {
        (self.result as u8 ^ (self.result >> 56) as u8 & 0xC0).count_ones().is_multiple_of(2)
    }

    #[inline]
    pub(crate) fn af(&self) -> bool {
        (self.operands ^ self.result as u8) & 0x10 != 0
    }
}

impl From<u32> for Flags {
    #[inline]
    fn from(bits: u32) -> Self {
        let has = |mask: u32| bits & mask != 0;
        Self {
            result: i64::from(has(Self::SF)) << 63
                | i64::from(has(Self::SF) == has(Self::PF)) << 62
                | i64::from(!has(Self::ZF)) << 8,
            operands: (bits & Self::AF) as u8,
            cf: has(Self::CF),
            of: has(Self::OF),
            control: bits & !Self::ARITHMETIC,
        }
    }
}

impl From<Flags> for u32 {
    fn from(flags: Flags) -> Self {
        flags.bits()
    }
}

impl Default for Flags {
    /// Bit 1 always reads as set.
    fn default() -> Self {
        Self::from(2)
    }
}

impl PartialEq for Flags {
    fn eq(&self, other: &Self) -> bool {
        self.bits() == other.bits()
    }
}

impl Eq for Flags {}

impl fmt::Debug for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04X}", self.bits())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_combination_reads_back() {
        for bits in 0..=0xFFFF {
            assert_eq!(Flags::from(bits).bits(), bits);
        }
    }
}
