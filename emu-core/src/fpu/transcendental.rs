//! Trigonometry, logarithms and powers, summed as series in the wide format and rounded once.

use std::ops::{Add, Div, Mul, Neg, Sub};

use rustc_apfloat::{Float, Status, StatusAnd};

use super::real::{Class, Input, Real, Unrounded, Wide};
use super::rounding::Format;
use super::{C2, Fpu, Outcome, PRECISION};

pub(super) const PI: Unrounded = constant(0xC90F_DAA2_2168_C234_C4C6_628B_80DC_1CD1, 1);
pub(super) const LN_2: Unrounded = constant(0xB172_17F7_D1CF_79AB_C9E3_B398_03F2_F6AF, -1);
pub(super) const LOG2_E: Unrounded = constant(0xB8AA_3B29_5C17_F0BB_BE87_FED0_691D_3E88, 0);
pub(super) const LOG2_10: Unrounded = constant(0xD49A_784B_CD1B_8AFE_492B_F6FF_4DAF_DB4C, 1);
pub(super) const LOG10_2: Unrounded = constant(0x9A20_9A84_FBCF_F798_8F89_59AC_0B7C_9178, -2);
const SQRT_2: Unrounded = constant(0xB504_F333_F9DE_6484 << 64, 0);

/// The hardware reduces angles by this 66-bit pi/2, in units of 2^-65, and results near its multiples show it.
const HALF_PI_66: u128 = PI.significand >> 62;
/// A series stops at the first term this many bits below its sum.
const SERIES_BITS: i32 = 76;

const fn constant(significand: u128, exponent: i32) -> Unrounded {
    Unrounded { negative: false, exponent, significand }
}

/// A wide number whose operators round to nearest and report nothing.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Approx(Wide);

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Approx {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0).value)
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Approx {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

fn approx(value: Unrounded) -> Approx {
    Approx(value.widen())
}

fn whole(value: i32) -> Approx {
    approx(Unrounded::scaled(value < 0, value.unsigned_abs().into(), 0))
}

/// Adds `term(1)`, `term(2)`... to `sum` while they matter. Callers keep their arguments small enough.
fn series(mut sum: Approx, mut term: impl FnMut(i32) -> Approx) -> Approx {
    let exponent = |value: Approx| Unrounded::from_wide(value.0, false).exponent;
    for next in (1..=SERIES_BITS).map(&mut term).take_while(|next| !next.0.is_zero()) {
        sum = sum + next;
        if exponent(next) < exponent(sum) - SERIES_BITS {
            break;
        }
    }
    sum
}

/// The series in which each term is the one before, times `ratio`, over `divisor(n)`.
fn factorial_series(first: Approx, ratio: Approx, divisor: impl Fn(i32) -> i32) -> Approx {
    let mut term = first;
    series(first, |n| {
        term = term * ratio / whole(divisor(n));
        term
    })
}

/// x + x r/3 + x r^2/5...: the arctangent if `ratio` is -x^2, and the hyperbolic one if it is x^2.
fn odd_series(x: Approx, ratio: Approx) -> Approx {
    let mut power = x;
    series(x, |n| {
        power = power * ratio;
        power / whole(2 * n + 1)
    })
}

/// An angle, as whole quarter turns and a rest of at most pi/4 either way.
#[derive(Clone, Copy)]
struct Angle {
    quadrant: u8,
    rest: Approx,
}

impl Angle {
    /// `None` from 2^63 up, which the instructions leave to software.
    fn reduce(value: Unrounded) -> Option<Self> {
        if value.exponent < -1 {
            return Some(Self { quadrant: 0, rest: approx(value) });
        }
        let units = (value.exponent < 63).then(|| value.high() << (value.exponent + 2))?;
        let (turns, rest) = ((units / HALF_PI_66) as u8, units % HALF_PI_66);
        let past = rest > HALF_PI_66 / 2;
        let quadrant = turns.wrapping_add(past.into());
        let rest =
            Unrounded::scaled(past != value.negative, if past { HALF_PI_66 - rest } else { rest }, -65);
        Some(Self {
            quadrant: if value.negative { quadrant.wrapping_neg() } else { quadrant },
            rest: approx(rest),
        })
    }

    fn sin(self) -> Approx {
        let ratio = -(self.rest * self.rest);
        let value = match self.quadrant & 1 {
            0 => factorial_series(self.rest, ratio, |n| 2 * n * (2 * n + 1)),
            _ => factorial_series(whole(1), ratio, |n| 2 * n * (2 * n - 1)),
        };
        if self.quadrant & 2 != 0 { -value } else { value }
    }

    fn cos(self) -> Approx {
        Self { quadrant: self.quadrant.wrapping_add(1), ..self }.sin()
    }
}

/// The arctangent of a `slope` from 0 to 1.
fn atan(slope: Approx) -> Approx {
    let one = whole(1);
    if slope > approx(SQRT_2) - one {
        let slope = (one - slope) / (one + slope);
        return approx(PI) / whole(4) - odd_series(slope, -(slope * slope));
    }
    odd_series(slope, -(slope * slope))
}

/// log2(1 + `x`), for 1 + `x` between the square roots of 1/2 and 2.
fn log2_near_one(x: Approx) -> Approx {
    let s = x / (x + whole(2));
    odd_series(s, s * s) * whole(2) * approx(LOG2_E)
}

fn log2(x: Wide) -> Approx {
    match x {
        _ if x.is_zero() => Approx(-Wide::INFINITY),
        _ if x.is_negative() => Approx(Wide::NAN),
        _ if x.is_infinite() => Approx(x),
        _ => {
            let value = Unrounded::from_wide(x, false);
            let power = value.exponent + i32::from(value.significand > SQRT_2.significand);
            whole(power) + log2_near_one(Approx(x.scalbn(-power)) - whole(1))
        }
    }
}

impl Fpu {
    /// Rounds a function's value, which counts as inexact unless it is zero or infinite.
    fn finish_inexact(&mut self, result: StatusAnd<Wide>, a: Input, b: Input) -> Outcome<Real> {
        let real = self.finish(result, a, b, Format::EXTENDED)?;
        if result.value.is_finite_non_zero() {
            self.status |= PRECISION;
        }
        Ok(real)
    }

    /// Functions of the angle `a`, or `None` and C2 if it is out of range.
    fn trigonometry<const N: usize>(
        &mut self,
        a: Input,
        functions: [fn(Angle) -> Approx; N],
    ) -> Outcome<Option<[Real; N]>> {
        if a.class == Class::Infinity {
            return Ok(Some([self.invalid()?; N]));
        }
        self.check_denormal(a, a)?;
        let angle = Angle::reduce(a.real.unpack());
        if a.class != Class::Zero {
            self.status |= if angle.is_some() { PRECISION } else { C2 };
        }
        Ok(angle.map(|angle| {
            functions
                .map(|function| self.round(Unrounded::from_wide(function(angle).0, false), Format::EXTENDED))
        }))
    }

    pub(super) fn sine(&mut self, a: Input) -> Outcome<Real> {
        Ok(self.trigonometry(a, [Angle::sin])?.map_or(a.real, |[sine]| sine))
    }

    pub(super) fn cosine(&mut self, a: Input) -> Outcome<Real> {
        Ok(self.trigonometry(a, [Angle::cos])?.map_or(a.real, |[cosine]| cosine))
    }

    pub(super) fn sine_and_cosine(&mut self, a: Input) -> Outcome<Option<[Real; 2]>> {
        self.trigonometry(a, [Angle::sin, Angle::cos])
    }

    /// FPTAN pushes 1 so that the pair reads as a fraction, as on the 8087.
    pub(super) fn partial_tangent(&mut self, a: Input) -> Outcome<Option<[Real; 2]>> {
        self.trigonometry(a, [|angle| angle.sin() / angle.cos(), |_| whole(1)])
    }

    /// FPATAN: the angle of the point (`x`, `y`).
    pub(super) fn partial_arctangent(&mut self, x: Input, y: Input) -> Outcome<Real> {
        let (run, rise) = (Approx(x.real.widen().abs()), Approx(y.real.widen().abs()));
        let angle = match y.class {
            Class::Zero => whole(0),
            _ if rise == run => approx(PI) / whole(4),
            _ if rise < run => atan(rise / run),
            _ => approx(PI) / whole(2) - atan(run / rise),
        };
        let angle = if x.real.is_negative() { approx(PI) - angle } else { angle };
        self.finish_inexact(Status::OK.and(angle.0.copy_sign(y.real.widen())), x, y)
    }

    /// F2XM1. Beyond -1 to 1 the result is undefined, and the hardware leaves a finite operand as it is.
    pub(super) fn power_of_two_minus_one(&mut self, a: Input) -> Outcome<Real> {
        let x = Approx(a.real.widen());
        let result = match x {
            _ if x.0 == -Wide::INFINITY => return Ok(Real::ONE.with_sign(true)),
            _ if x == whole(-1) => x / whole(2),
            _ if Approx(x.0.abs()) >= whole(1) => x,
            _ => factorial_series(x * approx(LN_2), x * approx(LN_2), |n| n + 1),
        };
        self.finish_inexact(Status::OK.and(result.0), a, a)
    }

    /// FYL2X.
    pub(super) fn y_log2_x(&mut self, x: Input, y: Input) -> Outcome<Real> {
        let mut result = y.real.widen() * log2(x.real.widen()).0;
        if x.class == Class::Zero && y.class != Class::Infinity {
            result.status |= Status::DIV_BY_ZERO;
        }
        self.finish_inexact(result, x, y)
    }

    /// FYL2XP1. The result is defined only near 0; further out this gives the true value.
    pub(super) fn y_log2_x_plus_one(&mut self, x: Input, y: Input) -> Outcome<Real> {
        let value = Approx(x.real.widen());
        let near = Approx(value.0.abs()) < whole(1) / whole(4);
        let log = if near { log2_near_one(value) } else { log2((value + whole(1)).0) };
        self.finish_inexact(y.real.widen() * log.0, x, y)
    }
}
