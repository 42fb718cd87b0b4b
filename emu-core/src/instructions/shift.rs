//! Shifts and rotates. OF is only defined for a count of 1; it is left as the last single step would leave it.

use std::marker::PhantomData;

use super::Binary;
use super::arithmetic::logical;
use crate::Flags;
use crate::access::Path;
use crate::exec::Exec;
use crate::op::{Flow, Instruction, Op, Step};
use crate::operand::{Any, Destination, Source};
use crate::width::Width;

pub trait Direction {
    /// `count` is not 0.
    fn apply<W: Width>(flags: &mut Flags, value: W, count: u32) -> W;
}

pub struct Shift<K>(PhantomData<K>);

impl<K: Direction> Binary for Shift<K> {
    #[inline(always)]
    fn execute<W: Width, D: Destination, S: Source, P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        // The 808x, which uses all eight bits of CL, has no immediate count but 1.
        let mask = if !S::FIXED && x.chip.is_808x() { 0xFF } else { 0x1F };
        let count = u32::from(S::read::<u8, P>(x, op)? & mask);
        D::update::<W, P>(
            x,
            op,
            |flags, value| if count == 0 { value } else { K::apply(flags, value, count) },
        )?;
        if S::FIXED {
            return Ok(Flow::Next);
        }
        x.charge_units(op, count);
        Ok(Flow::Timed)
    }
}

/// Sets CF and OF after a move to the left.
#[inline(always)]
fn left<W: Width>(flags: &mut Flags, result: u64, carry: bool) -> W {
    let result = W::truncate(result as u32);
    (flags.cf, flags.of) = (carry, result.msb() != carry);
    result
}

/// Sets CF and OF after a move to the right.
#[inline(always)]
fn right<W: Width>(flags: &mut Flags, result: u64, carry: bool) -> W {
    (flags.cf, flags.of) = (carry, bit(result, W::BITS - 1) != bit(result, W::BITS - 2));
    W::truncate(result as u32)
}

#[inline(always)]
fn bit(value: u64, index: u32) -> bool {
    value >> index & 1 != 0
}

/// Shifts, unlike rotates, also set SF, ZF and PF.
#[inline(always)]
fn with_result<W: Width>(flags: &mut Flags, result: W) -> W {
    flags.set_result(result, result.unsigned());
    result
}

#[inline(always)]
fn rotate_left(value: u64, count: u32, bits: u32) -> u64 {
    (value << count | value >> (bits - count)) & !(u64::MAX << bits)
}

/// `value` with CF on top.
#[inline(always)]
fn through_carry<W: Width>(flags: &Flags, value: W) -> u64 {
    u64::from(flags.cf) << W::BITS | u64::from(value.unsigned())
}

pub struct Shl;

impl Direction for Shl {
    #[inline(always)]
    fn apply<W: Width>(flags: &mut Flags, value: W, count: u32) -> W {
        let shifted = u64::from(value.unsigned()) << count.min(32);
        let result = left(flags, shifted, bit(shifted, W::BITS));
        with_result(flags, result)
    }
}

pub struct Shr;

impl Direction for Shr {
    #[inline(always)]
    fn apply<W: Width>(flags: &mut Flags, value: W, count: u32) -> W {
        let all_but_one = u64::from(value.unsigned()) >> (count.min(32) - 1);
        let result = right(flags, all_but_one >> 1, bit(all_but_one, 0));
        with_result(flags, result)
    }
}

pub struct Sar;

impl Direction for Sar {
    #[inline(always)]
    fn apply<W: Width>(flags: &mut Flags, value: W, count: u32) -> W {
        let all_but_one = value.signed() >> (count.min(32) - 1);
        (flags.cf, flags.of) = (all_but_one & 1 != 0, false);
        with_result(flags, W::truncate((all_but_one >> 1) as u32))
    }
}

pub struct Rol;

impl Direction for Rol {
    #[inline(always)]
    fn apply<W: Width>(flags: &mut Flags, value: W, count: u32) -> W {
        let rotated = rotate_left(value.unsigned().into(), count % W::BITS, W::BITS);
        left(flags, rotated, bit(rotated, 0))
    }
}

pub struct Ror;

impl Direction for Ror {
    #[inline(always)]
    fn apply<W: Width>(flags: &mut Flags, value: W, count: u32) -> W {
        let rotated = rotate_left(value.unsigned().into(), W::BITS - count % W::BITS, W::BITS);
        right(flags, rotated, bit(rotated, W::BITS - 1))
    }
}

pub struct Rcl;

impl Direction for Rcl {
    #[inline(always)]
    fn apply<W: Width>(flags: &mut Flags, value: W, count: u32) -> W {
        let bits = W::BITS + 1;
        let rotated = rotate_left(through_carry(flags, value), count % bits, bits);
        left(flags, rotated, bit(rotated, W::BITS))
    }
}

pub struct Rcr;

impl Direction for Rcr {
    #[inline(always)]
    fn apply<W: Width>(flags: &mut Flags, value: W, count: u32) -> W {
        let bits = W::BITS + 1;
        let rotated = rotate_left(through_carry(flags, value), bits - count % bits, bits);
        right(flags, rotated, bit(rotated, W::BITS))
    }
}

/// The 808x's undocumented /6, "set minus one".
pub struct SetMo;

impl Direction for SetMo {
    fn apply<W: Width>(flags: &mut Flags, _: W, _: u32) -> W {
        logical(flags, W::MASK)
    }
}

/// SHLD and SHRD. A word shifted by more than 16 draws on the source a second time.
pub struct Double<W, const LEFT: bool, const BY_CL: bool>(PhantomData<W>);

impl<W: Width, const LEFT: bool, const BY_CL: bool> Instruction for Double<W, LEFT, BY_CL> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let count = if BY_CL { x.r.cl().into() } else { op.operands.immediate } & 0x1F;
        let source = W::get(&x.r, op.operands.slots[1]).unsigned();
        let fill = u64::from(if W::BYTES == 2 { source * 0x1_0001 } else { source });
        Any::<0>::update::<W, P>(x, op, |flags, value| {
            if count == 0 {
                return value;
            }
            let value = u64::from(value.unsigned());
            let result = if LEFT {
                let both = value << 32 | fill;
                left(flags, both >> (32 - count), bit(both, W::BITS + 32 - count))
            } else {
                let both = fill << W::BITS | value;
                right(flags, both >> count, bit(both, count - 1))
            };
            with_result(flags, result)
        })?;
        Ok(Flow::Next)
    }
}
