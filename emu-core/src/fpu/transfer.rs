//! Loads and stores of numbers, and their conversion to and from the formats in memory.

use super::escape::{Escape, Form};
use super::real::{Class, INTEGER_BIT, Input, Real, Unrounded};
use super::rounding::{Format, to_integer};
use super::{DENORMAL, Fpu, INVALID, OVERFLOW, Outcome, UNDERFLOW};

const BCD_DIGITS: u32 = 18;
const BCD_SIGN: u128 = 1 << 79;

/// The little-endian number in up to 16 bytes.
pub(super) fn read_bits(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

pub(super) fn write_bits(bytes: &mut [u8], bits: u128) {
    bytes.iter_mut().zip(bits.to_le_bytes()).for_each(|(to, from)| *to = from);
}

impl Format {
    fn fraction_bits(self) -> u32 {
        self.precision - 1
    }

    fn special_exponent(self) -> u64 {
        2 * self.bias as u64 + 1
    }

    fn sign_bit(self) -> u64 {
        (self.special_exponent() + 1) << self.fraction_bits()
    }

    fn decode(self, bits: u64) -> Input {
        let negative = bits & self.sign_bit() != 0;
        let fraction = bits << (64 - self.fraction_bits()) >> 1;
        match bits >> self.fraction_bits() & self.special_exponent() {
            0 if fraction == 0 => Real::zero(negative).into(),
            0 => Input { real: Real::scaled(negative, fraction, 1 - self.bias - 63), class: Class::Denormal },
            exponent if exponent == self.special_exponent() => Real::nan(negative, fraction).into(),
            exponent => {
                Real::scaled(negative, INTEGER_BIT | fraction, exponent as i32 - self.bias - 63).into()
            }
        }
    }

    /// Packs an infinity, a NaN, or a number that was rounded to this format.
    fn encode(self, real: Real) -> u64 {
        let sign = if real.is_negative() { self.sign_bit() } else { 0 };
        let exponent = u64::from(real.biased_exponent()) & self.special_exponent();
        sign | exponent << self.fraction_bits() | real.significand << 1 >> (64 - self.fraction_bits())
    }
}

fn decode_bcd(bits: u128) -> Real {
    let magnitude =
        (0..BCD_DIGITS).rev().fold(0, |sum, digit| sum * 10 + ((bits >> (4 * digit)) as u64 & 0xF));
    Real::scaled(bits & BCD_SIGN != 0, magnitude, 0)
}

fn encode_bcd(negative: bool, magnitude: u128) -> Option<u128> {
    let magnitude = u64::try_from(magnitude).ok().filter(|&value| value < 10u64.pow(BCD_DIGITS))?;
    let digits = (0..BCD_DIGITS).map(|digit| u128::from(magnitude / 10u64.pow(digit) % 10) << (4 * digit));
    Some(digits.sum::<u128>() | if negative { BCD_SIGN } else { 0 })
}

impl Fpu {
    /// The operand that is not ST(0).
    pub(super) fn source(&mut self, escape: Escape, memory: &[u8]) -> Outcome<Input> {
        let bits = read_bits(memory);
        Ok(match escape.form {
            Form::Real32 => Format::SINGLE.decode(bits as u64),
            Form::Real64 => Format::DOUBLE.decode(bits as u64),
            Form::Real80 => Real::from_bits(bits).into(),
            Form::Int16 => Real::from_integer((bits as i16).into()).into(),
            Form::Int32 => Real::from_integer((bits as i32).into()).into(),
            Form::Int64 => Real::from_integer(bits as i64).into(),
            Form::Bcd => decode_bcd(bits).into(),
            _ => self.st(escape.register())?,
        })
    }

    /// FLD, FILD and FBLD.
    pub(super) fn load(&mut self, escape: Escape, memory: &[u8]) -> Outcome {
        let Input { mut real, class } = self.source(escape, memory)?;
        if matches!(escape.form, Form::Real32 | Form::Real64) && !self.is_full() {
            if class == Class::SignalingNan {
                self.raise(INVALID)?;
                real = real.quieted();
            } else if class == Class::Denormal {
                // Unlike arithmetic, a load goes ahead even if this is unmasked.
                self.status |= DENORMAL;
            }
        }
        self.push(real)
    }

    /// FLDPI and its kin obey the rounding control but never report being inexact.
    pub(super) fn load_constant(&mut self, constant: Unrounded) -> Outcome {
        self.push(self.rounded(constant, Format::EXTENDED).0)
    }

    /// FST, FIST and FBSTP, without the pop.
    pub(super) fn store(&mut self, escape: Escape, memory: &mut [u8]) -> Outcome {
        let value = self.st(0)?;
        let bits = match escape.form {
            Form::Real32 => self.narrow(value, Format::SINGLE)?,
            Form::Real64 => self.narrow(value, Format::DOUBLE)?,
            Form::Real80 => value.real.to_bits(),
            Form::Int16 => self.binary_integer(value, i16::BITS)?,
            Form::Int32 => self.binary_integer(value, i32::BITS)?,
            Form::Int64 => self.binary_integer(value, i64::BITS)?,
            Form::Bcd => self.integer(value, Real::INDEFINITE.to_bits(), encode_bcd)?,
            _ => {
                self.set(escape.register(), value.real);
                return Ok(());
            }
        };
        write_bits(memory, bits);
        Ok(())
    }

    pub(super) fn exchange(&mut self, index: u8) -> Outcome {
        let (top, other) = (self.st(0)?, self.st(index)?);
        self.set(0, other.real);
        self.set(index, top.real);
        Ok(())
    }

    fn narrow(&mut self, value: Input, format: Format) -> Outcome<u128> {
        let real = match self.propagate_nan(value, value)? {
            Some(nan) => nan,
            None if value.class == Class::Infinity => value.real,
            None => {
                let (real, flags) = self.rounded(value.real.unpack(), format);
                self.raise(flags & (OVERFLOW | UNDERFLOW))?;
                self.status |= flags;
                real
            }
        };
        Ok(format.encode(real).into())
    }

    fn binary_integer(&mut self, value: Input, bits: u32) -> Outcome<u128> {
        let most_negative = 1 << (bits - 1);
        self.integer(value, most_negative, |negative, magnitude| match negative {
            true => (magnitude <= most_negative).then(|| magnitude.wrapping_neg()),
            false => (magnitude < most_negative).then_some(magnitude),
        })
    }

    /// Rounds to an integer and packs it with `encode`, which gives `None` if it does not fit.
    fn integer(
        &mut self,
        value: Input,
        indefinite: u128,
        encode: impl Fn(bool, u128) -> Option<u128>,
    ) -> Outcome<u128> {
        if value.is_number() {
            let integer = to_integer(value.real.unpack(), self.rounding_control());
            if let Some(bits) = encode(value.real.is_negative(), integer.kept) {
                self.status |= integer.flags;
                return Ok(bits);
            }
        }
        self.raise(INVALID)?;
        Ok(indefinite)
    }
}
