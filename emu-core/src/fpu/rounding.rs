//! Rounding to a destination's precision and range, with the exceptions that it raises.

use bit_field::BitField;
use rustc_apfloat::Round;

use super::real::{BIAS, Real, Unrounded};
use super::{C1, Fpu, OVERFLOW, PRECISION, UNDERFLOW};

/// What an unmasked overflow or underflow moves a register's exponent by, to bring it back into range.
const BIAS_ADJUST: i32 = 24576;

#[derive(Clone, Copy)]
pub(super) struct Format {
    pub precision: u32,
    pub bias: i32,
}

impl Format {
    pub const SINGLE: Self = Self { precision: 24, bias: 127 };
    pub const DOUBLE: Self = Self { precision: 53, bias: 1023 };
    pub const EXTENDED: Self = Self { precision: 64, bias: BIAS };
}

/// A magnitude with its low bits rounded off.
pub(super) struct Shortened {
    pub kept: u128,
    /// The precision exception if bits were lost, and C1 if the magnitude grew.
    pub flags: u16,
}

/// Drops the low `bits` of `value`'s significand.
pub(super) fn shorten(value: Unrounded, bits: u32, mode: Round) -> Shortened {
    const HALF: u128 = 1 << 127;
    let kept = value.significand.unbounded_shr(bits);
    let lost = match 128u32.checked_sub(bits) {
        Some(shift) => value.significand.unbounded_shl(shift),
        None => u128::from(value.significand != 0),
    };
    let up = match mode {
        Round::NearestTiesToEven => lost > HALF || (lost == HALF && kept & 1 != 0),
        _ => lost != 0 && rounds_away(mode, value.negative),
    };
    let flags = if lost != 0 { PRECISION } else { 0 } | if up { C1 } else { 0 };
    Shortened { kept: kept + u128::from(up), flags }
}

/// The magnitude of `value` as an integer, which saturates at 2^127 or more.
pub(super) fn to_integer(value: Unrounded, mode: Round) -> Shortened {
    shorten(value, (127 - value.exponent).max(0) as u32, mode)
}

fn rounds_away(mode: Round, negative: bool) -> bool {
    mode == if negative { Round::TowardNegative } else { Round::TowardPositive }
}

impl Fpu {
    pub(super) fn rounding_control(&self) -> Round {
        use Round::*;
        [NearestTiesToEven, TowardNegative, TowardPositive, TowardZero]
            [usize::from(self.control.get_bits(10..=11))]
    }

    /// The format of sums, products, quotients and square roots.
    pub(super) fn precision_control(&self) -> Format {
        Format { precision: [24, 64, 53, 64][usize::from(self.control.get_bits(8..=9))], bias: BIAS }
    }

    /// Rounds a result for a register and records its exceptions.
    pub(super) fn round(&mut self, value: Unrounded, format: Format) -> Real {
        let (real, flags) = self.rounded(value, format);
        self.status |= flags;
        real
    }

    /// `value` in `format`, with the exponent biased as in that format, and the status bits that it raises.
    pub(super) fn rounded(&self, value: Unrounded, format: Format) -> (Real, u16) {
        let Unrounded { negative, exponent, significand } = value;
        if significand == 0 {
            return (Real::zero(negative), 0);
        }
        let (mode, padding) = (self.rounding_control(), 64 - format.precision);
        let Shortened { kept, flags } = shorten(value, 64 + padding, mode);
        let carry = (kept >> format.precision) as u32;
        let significand = ((kept >> carry) as u64) << padding;
        let biased = exponent + carry as i32 + format.bias;
        let normal = 1..=2 * format.bias;
        if normal.contains(&biased) {
            return (Real::new(negative, biased as u16, significand), flags);
        }

        let (exception, adjusted) =
            if biased > 0 { (OVERFLOW, biased - BIAS_ADJUST) } else { (UNDERFLOW, biased + BIAS_ADJUST) };
        let infinity = (Real::new(negative, *normal.end() as u16 + 1, 1 << 63), OVERFLOW | PRECISION | C1);
        match (exception, self.unmasked(exception)) {
            (_, true) if normal.contains(&adjusted) => {
                (Real::new(negative, adjusted as u16, significand), flags | exception)
            }
            (OVERFLOW, true) => infinity,
            (OVERFLOW, _) if mode == Round::NearestTiesToEven || rounds_away(mode, negative) => infinity,
            (OVERFLOW, _) => (Real::new(negative, *normal.end() as u16, !0 << padding), OVERFLOW | PRECISION),
            (_, true) => (Real::zero(negative), UNDERFLOW | PRECISION),
            (_, false) => {
                let shortfall = (1 - format.bias - exponent) as u32;
                let Shortened { kept, flags } = shorten(value, 64 + padding + shortfall, mode);
                let significand = (kept as u64) << padding;
                let underflow = if flags & PRECISION != 0 { UNDERFLOW } else { 0 };
                (Real::new(negative, (significand >> 63) as u16, significand), flags | underflow)
            }
        }
    }
}
