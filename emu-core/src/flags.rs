//! The EFLAGS register.

use std::fmt;

use serde::{Deserialize, Serialize};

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
