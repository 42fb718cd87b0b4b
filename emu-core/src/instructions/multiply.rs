//! Multiplication and division.
//!
//! Their undefined flags are not left alone, because programs that detect the CPU take an unchanged ZF after
//! MUL for an NEC V20, and unchanged flags after DIV for a Cyrix or a NexGen.

use std::marker::PhantomData;

use super::Unary;
use super::arithmetic::subtract;
use crate::Chip;
use crate::access::Path;
use crate::exec::Exec;
use crate::op::{Fault, Flow, Instruction, Op, Step};
use crate::operand::{Destination, Source};
use crate::width::{ACCUMULATOR, Width};

/// Sets CF and OF if the product needs its upper half, charges for it, and returns both halves.
#[inline(always)]
fn multiply<W: Width, const SIGNED: bool>(x: &mut Exec<'_>, op: &Op, a: W, multiplier: W) -> (W, W) {
    let extend = |value: W| if SIGNED { i64::from(value.signed()) } else { i64::from(value.unsigned()) };
    let product = extend(a).wrapping_mul(extend(multiplier));
    let (low, high) = (W::truncate(product as u32), W::truncate((product >> W::BITS) as u32));
    let overflow = product != extend(low);
    (x.r.flags.cf, x.r.flags.of) = (overflow, overflow);
    x.r.flags.set_result(high, high.unsigned());
    // The 386 and 486 stop once the multiplier's bits are used up, but take at least three.
    x.charge_units(op, (extend(multiplier).unsigned_abs() | 4).ilog2() - 2);
    (low, high)
}

/// MUL, and IMUL with one operand.
pub struct Mul<const SIGNED: bool>;

impl<const SIGNED: bool> Unary for Mul<SIGNED> {
    #[inline(always)]
    fn execute<W: Width, D: Destination, P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let multiplier = D::read::<W, P>(x, op)?;
        let (low, high) = multiply::<W, SIGNED>(x, op, W::get(&x.r, ACCUMULATOR), multiplier);
        low.set(&mut x.r, ACCUMULATOR);
        high.set(&mut x.r, W::HIGH_HALF);
        Ok(Flow::Timed)
    }
}

/// IMUL with two or three operands, which keeps only the low half.
pub struct Imul<W, A, B>(PhantomData<(W, A, B)>);

impl<W: Width, A: Source, B: Source> Instruction for Imul<W, A, B> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let (a, multiplier) = (A::read::<W, P>(x, op)?, B::read::<W, P>(x, op)?);
        multiply::<W, true>(x, op, a, multiplier).0.set(&mut x.r, op.operands.slots[0]);
        Ok(Flow::Timed)
    }
}

#[inline(always)]
fn dividend<W: Width>(x: &Exec<'_>) -> u64 {
    u64::from(W::get(&x.r, W::HIGH_HALF).unsigned()) << W::BITS
        | u64::from(W::get(&x.r, ACCUMULATOR).unsigned())
}

/// The flags are left as by one more trial subtraction.
#[inline(always)]
fn store_division<W: Width>(x: &mut Exec<'_>, quotient: u32, remainder: u32, divisor: W) -> Step {
    subtract(&mut x.r.flags, W::truncate(remainder), divisor, false);
    W::truncate(quotient).set(&mut x.r, ACCUMULATOR);
    W::truncate(remainder).set(&mut x.r, W::HIGH_HALF);
    Ok(Flow::Next)
}

pub struct Div;

impl Unary for Div {
    #[inline(always)]
    fn execute<W: Width, D: Destination, P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let divisor = D::read::<W, P>(x, op)?;
        let (dividend, by) = (dividend::<W>(x), u64::from(divisor.unsigned()));
        if dividend >> W::BITS >= by {
            return Err(Fault::DIVIDE_ERROR);
        }
        store_division(x, (dividend / by) as u32, (dividend % by) as u32, divisor)
    }
}

pub struct Idiv;

impl Unary for Idiv {
    #[inline(always)]
    fn execute<W: Width, D: Destination, P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let divisor = D::read::<W, P>(x, op)?;
        let unused = 64 - 2 * W::BITS;
        let (dividend, by) = ((dividend::<W>(x) << unused) as i64 >> unused, i64::from(divisor.signed()));
        let largest = i64::from(W::MASK >> 1);
        // The 808x works on magnitudes, so it cannot give the most negative quotient.
        let smallest = if x.chip.is_808x() { -largest } else { -largest - 1 };
        let (quotient, remainder) = match dividend.checked_div(by) {
            Some(quotient) if (smallest..=largest).contains(&quotient) => {
                (quotient, dividend - quotient * by)
            }
            Some(_) if x.chip == Chip::I80286 => {
                missed_overflow::<W>(dividend, by).ok_or(Fault::DIVIDE_ERROR)?
            }
            _ => return Err(Fault::DIVIDE_ERROR),
        };
        // Its microcode keeps the quotient's sign in the flag that a REP prefix sets.
        let negated = x.chip.is_808x() && op.operands.immediate != 0;
        store_division(x, if negated { -quotient } else { quotient } as u32, remainder as u32, divisor)
    }
}

/// The 286 divides the magnitudes bit by bit, dropping what is shifted out of the top, and only then looks for
/// overflow. It misses one if what comes out happens to be the most negative quotient.
#[cold]
fn missed_overflow<W: Width>(dividend: i64, by: i64) -> Option<(i64, i64)> {
    let (mask, subtrahend) = (i64::from(W::MASK), by.abs() << W::BITS);
    let pair = (0..W::BITS).fold(dividend.abs(), |pair, _| {
        let shifted = pair << 1 & (mask << W::BITS | mask);
        if shifted >= subtrahend { shifted - subtrahend + 1 } else { shifted }
    });
    let quotient = (pair & mask) * dividend.signum() * by.signum();
    (quotient == -(mask >> 1) - 1).then_some((quotient, (pair >> W::BITS) * dividend.signum()))
}
