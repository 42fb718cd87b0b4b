//! The instructions whose results are exact before rounding, and the comparisons.

use std::cmp::Ordering;

use rustc_apfloat::{Float, Round, Status, StatusAnd};

use super::escape::{Escape, Form, Op};
use super::real::{BIAS, Class, Input, Real, Unrounded, Wide};
use super::rounding::{Format, to_integer};
use super::{C0, C1, C2, C3, DENORMAL, Fpu, INVALID, Outcome, ZERO_DIVIDE};

/// More than enough to take any number out of range, even after the bias adjustment.
const SCALE_LIMIT: u128 = 1 << 16;

impl Fpu {
    /// The result if either input is not a number: the NaN with the larger significand, or the indefinite.
    pub(super) fn propagate_nan(&mut self, a: Input, b: Input) -> Outcome<Option<Real>> {
        if a.is_number() && b.is_number() {
            return Ok(None);
        }
        if [a.class, b.class].contains(&Class::Unsupported) {
            return self.invalid().map(Some);
        }
        if [a.class, b.class].contains(&Class::SignalingNan) {
            self.raise(INVALID)?;
        }
        let rank = |input: &Input| (input.is_nan(), input.real.significand, !input.real.is_negative());
        Ok(Some(std::cmp::max_by_key(a, b, rank).real.quieted()))
    }

    pub(super) fn invalid(&mut self) -> Outcome<Real> {
        self.raise(INVALID)?;
        Ok(Real::INDEFINITE)
    }

    pub(super) fn check_denormal(&mut self, a: Input, b: Input) -> Outcome {
        self.raise(if [a.class, b.class].contains(&Class::Denormal) { DENORMAL } else { 0 })
    }

    /// Raises the exceptions of a truncated `result` of `a` and `b` in their order of priority, and rounds it.
    pub(super) fn finish(
        &mut self,
        result: StatusAnd<Wide>,
        a: Input,
        b: Input,
        format: Format,
    ) -> Outcome<Real> {
        let StatusAnd { status, value } = result;
        if value.is_nan() {
            return self.invalid();
        }
        if status.contains(Status::DIV_BY_ZERO) {
            self.raise(ZERO_DIVIDE)?;
        } else {
            self.check_denormal(a, b)?;
        }
        if value.is_infinite() {
            return Ok(Real::infinity(value.is_negative()));
        }
        Ok(self.round(Unrounded::from_wide(value, status.contains(Status::INEXACT)), format))
    }

    /// Replaces ST(0) by a function of it.
    pub(super) fn unary(&mut self, function: impl FnOnce(&mut Self, Input) -> Outcome<Real>) -> Outcome {
        self.binary(0, 0, |fpu, a, _| function(fpu, a))
    }

    /// Sets ST(`destination`) to a function of the numbers in ST(0) and ST(`other`).
    pub(super) fn binary(
        &mut self,
        other: u8,
        destination: u8,
        function: impl FnOnce(&mut Self, Input, Input) -> Outcome<Real>,
    ) -> Outcome {
        let b = self.st(other)?;
        self.combine(b, destination, function)
    }

    fn combine(
        &mut self,
        b: Input,
        destination: u8,
        function: impl FnOnce(&mut Self, Input, Input) -> Outcome<Real>,
    ) -> Outcome {
        let a = self.st(0)?;
        let result = match self.propagate_nan(a, b)? {
            Some(nan) => nan,
            None => function(self, a, b)?,
        };
        self.set(destination, result);
        Ok(())
    }

    /// Replaces ST(0) by the first result and pushes the second.
    pub(super) fn split(
        &mut self,
        function: impl FnOnce(&mut Self, Input) -> Outcome<Option<[Real; 2]>>,
    ) -> Outcome {
        let (a, underflow) = (self.st(0)?, self.peek(0).is_none());
        let results = if self.is_full() && !underflow {
            Some([self.stack_overflow()?; 2])
        } else if let Some(nan) = self.propagate_nan(a, a)? {
            Some([nan; 2])
        } else {
            function(self, a)?
        };
        if let Some([first, second]) = results {
            self.set(0, first);
            self.push_unchecked(second);
        }
        Ok(())
    }

    /// FADD, FSUB, FMUL and FDIV in all their forms.
    pub(super) fn arithmetic(&mut self, escape: Escape, memory: &[u8]) -> Outcome {
        let source = self.source(escape, memory)?;
        let into_stack = matches!(escape.form, Form::IntoStack | Form::IntoStackAndPop);
        self.combine(source, if into_stack { escape.register() } else { 0 }, |fpu, a, b| {
            let (x, y) = (a.real.widen(), b.real.widen());
            let compute = |round| match escape.op {
                Op::Fadd => x.add_r(y, round),
                Op::Fsub => x.sub_r(y, round),
                Op::Fsubr => y.sub_r(x, round),
                Op::Fmul => x.mul_r(y, round),
                Op::Fdiv => x.div_r(y, round),
                _ => y.div_r(x, round),
            };
            let mut result = compute(Round::TowardZero);
            // The one case in which the sign of a zero depends on the rounding control.
            if result.value.is_zero() && fpu.rounding_control() == Round::TowardNegative {
                result = compute(Round::TowardNegative);
            }
            fpu.finish(result, a, b, fpu.precision_control())
        })
    }

    /// Compares ST(0) with `b`. FUCOM is `quiet`: it accepts a quiet NaN.
    pub(super) fn compare(&mut self, escape: Escape, memory: &[u8], quiet: bool) -> Outcome {
        self.set_condition(C3 | C2 | C0);
        let b = if escape.op == Op::Ftst { Real::zero(false).into() } else { self.source(escape, memory)? };
        let a = self.st(0)?;
        if a.is_number() && b.is_number() {
            self.set_condition(match a.real.widen().partial_cmp(&b.real.widen()) {
                Some(Ordering::Less) => C0,
                Some(Ordering::Equal) => C3,
                _ => 0,
            });
            self.check_denormal(a, b)?;
        } else if quiet {
            self.propagate_nan(a, b)?;
        } else {
            self.raise(INVALID)?;
        }
        Ok(())
    }

    /// FXAM.
    pub(super) fn examine(&mut self) {
        let class = match self.peek(0).map(Real::class) {
            Some(Class::Unsupported) => 0,
            Some(Class::QuietNan | Class::SignalingNan) => C0,
            Some(Class::Normal) => C2,
            Some(Class::Infinity) => C2 | C0,
            Some(Class::Zero) => C3,
            Some(Class::Denormal) => C3 | C2,
            None => C3 | C0,
        };
        self.set_condition(class | if self.registers[self.physical(0)].is_negative() { C1 } else { 0 });
    }

    /// FCHS and FABS, which change the sign even of a NaN.
    pub(super) fn change_sign(&mut self, sign: impl FnOnce(bool) -> bool) -> Outcome {
        let real = self.st(0)?.real;
        self.set(0, if self.peek(0).is_some() { real.with_sign(sign(real.is_negative())) } else { real });
        Ok(())
    }

    pub(super) fn square_root(&mut self, a: Input) -> Outcome<Real> {
        match a.class {
            Class::Zero => return Ok(a.real),
            _ if a.real.is_negative() => return self.invalid(),
            Class::Infinity => return Ok(a.real),
            _ => self.check_denormal(a, a)?,
        }
        let value = a.real.unpack();
        let square = value.significand >> (1 - (value.exponent & 1));
        let root = square.isqrt();
        // (root + 1/2)^2 is root^2 + root + 1/4, so the remainder gives the next bit and is never a tie.
        let remainder = square - root * root;
        let significand = root << 64 | u128::from(remainder > root) << 63 | u128::from(remainder != 0);
        Ok(self.round(
            Unrounded { significand, exponent: value.exponent >> 1, ..value },
            self.precision_control(),
        ))
    }

    /// FRNDINT.
    pub(super) fn round_to_integer(&mut self, a: Input) -> Outcome<Real> {
        self.check_denormal(a, a)?;
        let value = a.real.unpack();
        if value.exponent >= 63 {
            return Ok(a.real);
        }
        let integer = to_integer(value, self.rounding_control());
        self.status |= integer.flags;
        Ok(Real::scaled(value.negative, integer.kept as u64, 0))
    }

    /// FSCALE: `a` x 2^`b`, with `b` chopped to an integer.
    pub(super) fn scale(&mut self, a: Input, b: Input) -> Outcome<Real> {
        let (value, down) = (a.real.widen(), b.real.is_negative());
        let result = if b.class == Class::Infinity {
            value * if down { Wide::ZERO } else { Wide::INFINITY }
        } else {
            let power = to_integer(b.real.unpack(), Round::TowardZero).kept.min(SCALE_LIMIT) as i32;
            Status::OK.and(value.scalbn(if down { -power } else { power }))
        };
        self.finish(result, a, b, Format::EXTENDED)
    }

    /// FXTRACT: the exponent and the significand.
    pub(super) fn extract(&mut self, a: Input) -> Outcome<Option<[Real; 2]>> {
        self.check_denormal(a, a)?;
        let value = a.real.unpack();
        Ok(Some(match a.class {
            Class::Zero => self.raise(ZERO_DIVIDE).map(|()| [Real::infinity(true), a.real])?,
            Class::Infinity => [Real::infinity(false), a.real],
            _ => [
                Real::from_integer(value.exponent.into()),
                Real::new(value.negative, BIAS as u16, value.high() as u64),
            ],
        }))
    }

    /// FPREM, or FPREM1 if the quotient is rounded to `nearest`. C2 asks for another turn; otherwise C0, C3
    /// and C1 are the quotient's low bits.
    pub(super) fn partial_remainder(&mut self, a: Input, b: Input, nearest: bool) -> Outcome<Real> {
        if a.class == Class::Infinity || b.class == Class::Zero {
            return self.invalid();
        }
        self.check_denormal(a, b)?;
        self.set_condition(0);
        let (dividend, divisor) = (a.real.unpack(), b.real.unpack());
        let distance = dividend.exponent - divisor.exponent;
        if a.class == Class::Zero || b.class == Class::Infinity || distance < -1 {
            return Ok(self.round(dividend, Format::EXTENDED));
        }
        let partial = distance >= 64;
        let bits = if partial { 32 + distance % 32 } else { distance };
        // Both are doubled so that a dividend one binade below the divisor is still a whole number.
        let (numerator, modulus) = (dividend.high() << (bits + 1), divisor.high() << 1);
        let (mut quotient, mut remainder) = (numerator / modulus, numerator % modulus);
        let overshoot = nearest && !partial && 2 * remainder + (quotient & 1) > modulus;
        if overshoot {
            (quotient, remainder) = (quotient + 1, modulus - remainder);
        }
        let flag = |bit: u32, flag: u16| if quotient >> bit & 1 != 0 { flag } else { 0 };
        self.set_condition(if partial { C2 } else { flag(2, C0) | flag(1, C3) | flag(0, C1) });
        let result =
            Unrounded::scaled(dividend.negative != overshoot, remainder, dividend.exponent - bits - 64);
        Ok(self.round(result, Format::EXTENDED))
    }
}
