//! The 80-bit register format, and the wider one in which results are worked out before rounding.

use std::fmt;

use rustc_apfloat::Float;
use rustc_apfloat::ieee::{IeeeFloat, Semantics, X87DoubleExtended};
use serde::{Deserialize, Serialize};

pub(super) const BIAS: i32 = 16383;
pub(super) const INTEGER_BIT: u64 = 1 << 63;
const QUIET_BIT: u64 = 1 << 62;
const SIGN_BIT: u16 = 0x8000;
const SPECIAL_EXPONENT: u16 = 0x7FFF;

/// A register's bits, kept raw because programs can load encodings that are not numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Real {
    pub significand: u64,
    sign_and_exponent: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Zero,
    Denormal,
    Normal,
    Infinity,
    QuietNan,
    SignalingNan,
    /// The 8087's unnormals, pseudo-infinities and pseudo-NaNs.
    Unsupported,
}

impl Real {
    pub const ONE: Self = Self::new(false, BIAS as u16, INTEGER_BIT);
    /// The masked response to an invalid operation.
    pub const INDEFINITE: Self = Self::nan(true, QUIET_BIT);

    pub const fn new(negative: bool, biased_exponent: u16, significand: u64) -> Self {
        Self { significand, sign_and_exponent: if negative { SIGN_BIT } else { 0 } | biased_exponent }
    }

    pub const fn zero(negative: bool) -> Self {
        Self::new(negative, 0, 0)
    }

    pub const fn infinity(negative: bool) -> Self {
        Self::nan(negative, 0)
    }

    pub const fn nan(negative: bool, payload: u64) -> Self {
        Self::new(negative, SPECIAL_EXPONENT, INTEGER_BIT | payload)
    }

    /// Exactly `magnitude` x 2^`scale`, which must be zero or in the normal range.
    pub fn scaled(negative: bool, magnitude: u64, scale: i32) -> Self {
        match magnitude.checked_ilog2() {
            None => Self::zero(negative),
            Some(log) => Self::new(negative, (BIAS + scale + log as i32) as u16, magnitude << (63 - log)),
        }
    }

    pub fn from_integer(value: i64) -> Self {
        Self::scaled(value < 0, value.unsigned_abs(), 0)
    }

    pub fn from_bits(bits: u128) -> Self {
        Self { significand: bits as u64, sign_and_exponent: (bits >> 64) as u16 }
    }

    pub fn to_bits(self) -> u128 {
        u128::from(self.sign_and_exponent) << 64 | u128::from(self.significand)
    }

    pub fn is_negative(self) -> bool {
        self.sign_and_exponent & SIGN_BIT != 0
    }

    pub fn biased_exponent(self) -> u16 {
        self.sign_and_exponent & !SIGN_BIT
    }

    pub fn with_sign(self, negative: bool) -> Self {
        Self::new(negative, self.biased_exponent(), self.significand)
    }

    pub fn quieted(self) -> Self {
        Self { significand: self.significand | QUIET_BIT, ..self }
    }

    pub fn class(self) -> Class {
        match (self.biased_exponent(), self.significand) {
            (0, 0) => Class::Zero,
            (0, _) => Class::Denormal,
            (_, ..INTEGER_BIT) => Class::Unsupported,
            (SPECIAL_EXPONENT, INTEGER_BIT) => Class::Infinity,
            (SPECIAL_EXPONENT, bits) if bits & QUIET_BIT != 0 => Class::QuietNan,
            (SPECIAL_EXPONENT, _) => Class::SignalingNan,
            _ => Class::Normal,
        }
    }

    /// The value of a finite number.
    pub fn unpack(self) -> Unrounded {
        let exponent = i32::from(self.biased_exponent().max(1)) - BIAS;
        Unrounded::scaled(self.is_negative(), self.significand.into(), exponent - 63)
    }

    /// The value of a finite number or an infinity.
    pub fn widen(self) -> Wide {
        match self.biased_exponent() {
            SPECIAL_EXPONENT if self.is_negative() => -Wide::INFINITY,
            SPECIAL_EXPONENT => Wide::INFINITY,
            _ => self.unpack().widen(),
        }
    }
}

impl fmt::Display for Real {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.class() {
            Class::Unsupported => write!(f, "unsupported {:020X}", self.to_bits()),
            _ => X87DoubleExtended::from_bits(self.to_bits()).fmt(f),
        }
    }
}

/// An instruction's input. The class is that of its source: a denormal `float` is normal once extended,
/// and an empty register behaves as an unsupported encoding whose bits are the indefinite.
#[derive(Clone, Copy)]
pub(super) struct Input {
    pub real: Real,
    pub class: Class,
}

impl From<Real> for Input {
    fn from(real: Real) -> Self {
        Self { real, class: real.class() }
    }
}

impl Input {
    pub fn is_nan(self) -> bool {
        matches!(self.class, Class::QuietNan | Class::SignalingNan)
    }

    pub fn is_number(self) -> bool {
        !self.is_nan() && self.class != Class::Unsupported
    }
}

/// 110 bits of precision and a range that no x87 operation can leave, so each result is rounded only once.
pub(super) type Wide = IeeeFloat<WideSemantics>;

pub(super) struct WideSemantics;

impl Semantics for WideSemantics {
    const BITS: usize = 128;
    const EXP_BITS: usize = 18;
}

const WIDE_FRACTION_BITS: usize = Wide::PRECISION - 1;

/// A finite number. Bit 127 of the significand is worth 2^`exponent` and is set unless the number is zero;
/// bit 0 stands for anything that was lost below it.
#[derive(Clone, Copy)]
pub(super) struct Unrounded {
    pub negative: bool,
    pub exponent: i32,
    pub significand: u128,
}

impl Unrounded {
    /// `magnitude` x 2^`scale`.
    pub const fn scaled(negative: bool, magnitude: u128, scale: i32) -> Self {
        let shift = magnitude.leading_zeros();
        Self { negative, exponent: scale + 127 - shift as i32, significand: magnitude.unbounded_shl(shift) }
    }

    /// A finite `value`, which was truncated if `inexact`.
    pub fn from_wide(value: Wide, inexact: bool) -> Self {
        let bits = value.to_bits();
        let significand = bits << WideSemantics::EXP_BITS | 1 << 127 | u128::from(inexact);
        Self {
            negative: value.is_negative(),
            exponent: (bits << 1 >> Wide::PRECISION) as i32 - Wide::MAX_EXP,
            significand: if value.is_zero() { 0 } else { significand },
        }
    }

    pub fn widen(self) -> Wide {
        let exponent = if self.significand == 0 { 0 } else { (self.exponent + Wide::MAX_EXP) as u128 };
        let fraction = self.significand << 1 >> (128 - WIDE_FRACTION_BITS);
        Wide::from_bits(u128::from(self.negative) << 127 | exponent << WIDE_FRACTION_BITS | fraction)
    }

    /// The top 64 bits of the significand.
    pub fn high(self) -> u128 {
        self.significand >> 64
    }
}
