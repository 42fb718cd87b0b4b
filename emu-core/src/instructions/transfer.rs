//! Moves, exchanges and conversions. None affects a flag.

use std::marker::PhantomData;

use super::{Binary, Unary};
use crate::access::{Address, Path};
use crate::exec::Exec;
use crate::op::{Fault, Flow, Instruction, Op, Step};
use crate::operand::{Any, Destination, Mem, Source, address_on};
use crate::width::{ACCUMULATOR, Width};
use crate::{Reg, Seg};

pub struct Nop;

impl Instruction for Nop {
    #[inline(always)]
    fn execute<P: Path>(_: &mut Exec<'_>, _: &Op) -> Step {
        Ok(Flow::Next)
    }
}

pub struct Mov;

impl Binary for Mov {
    #[inline(always)]
    fn execute<W: Width, D: Destination, S: Source, P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let value = S::read::<W, P>(x, op)?;
        D::write::<W, P>(x, op, value)?;
        Ok(Flow::Next)
    }
}

pub struct MovToSegment;

impl Instruction for MovToSegment {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let value = Any::<1>::read::<u16, P>(x, op)?;
        x.r.set_segment(op.operands.sreg, value);
        Ok(Flow::Next)
    }
}

/// MOVZX and MOVSX from width `N`.
pub struct Extend<N, const SIGNED: bool>(PhantomData<N>);

impl<N: Width, const SIGNED: bool> Binary for Extend<N, SIGNED> {
    #[inline(always)]
    fn execute<W: Width, D: Destination, S: Source, P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let value = S::read::<N, P>(x, op)?;
        D::write::<W, P>(x, op, W::truncate(if SIGNED { value.signed() as u32 } else { value.unsigned() }))?;
        Ok(Flow::Next)
    }
}

/// CBW and CWDE.
pub struct Widen<N, W>(PhantomData<(N, W)>);

impl<N: Width, W: Width> Instruction for Widen<N, W> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, _: &Op) -> Step {
        W::truncate(N::get(&x.r, ACCUMULATOR).signed() as u32).set(&mut x.r, ACCUMULATOR);
        Ok(Flow::Next)
    }
}

/// CWD and CDQ.
pub struct Cwd<W>(PhantomData<W>);

impl<W: Width> Instruction for Cwd<W> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, _: &Op) -> Step {
        W::truncate((W::get(&x.r, ACCUMULATOR).signed() >> 31) as u32).set(&mut x.r, W::HIGH_HALF);
        Ok(Flow::Next)
    }
}

/// The second operand is always a register.
pub struct Xchg;

impl Unary for Xchg {
    #[inline(always)]
    fn execute<W: Width, D: Destination, P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let mut held = W::get(&x.r, op.operands.slots[1]);
        D::update::<W, P>(x, op, |_, value| std::mem::replace(&mut held, value))?;
        held.set(&mut x.r, op.operands.slots[1]);
        Ok(Flow::Next)
    }
}

/// A word is swapped as if zero-extended, which clears it.
pub fn bswap<W: Width>(x: &mut Exec<'_>, op: &Op) -> Step {
    let slot = op.operands.slots[0];
    W::truncate(W::get(&x.r, slot).unsigned().swap_bytes()).set(&mut x.r, slot);
    Ok(Flow::Next)
}

pub struct Lea<W, A>(PhantomData<(W, A)>);

impl<W: Width, A: Width> Instruction for Lea<W, A> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        W::truncate(Mem::<A>::address(x, op).offset).set(&mut x.r, op.operands.slots[0]);
        Ok(Flow::Next)
    }
}

/// The offset and segment at the memory operand.
#[inline(always)]
pub fn read_pointer<W: Width, P: Path>(x: &mut Exec<'_>, op: &Op) -> Result<(W, u16), Fault> {
    let (offset, segment) = (address_on::<P>(x, op, 0)?, address_on::<P>(x, op, W::BYTES)?);
    Ok((P::read(x, offset)?, P::read(x, segment)?))
}

/// LES, LSS, LDS, LFS and LGS, by the segment register's number.
pub struct LoadPointer<W, const SEGMENT: usize>(PhantomData<W>);

impl<W: Width, const SEGMENT: usize> Instruction for LoadPointer<W, SEGMENT> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let (offset, segment) = read_pointer::<W, P>(x, op)?;
        offset.set(&mut x.r, op.operands.slots[0]);
        x.r.set_segment(Seg::ALL[SEGMENT], segment);
        Ok(Flow::Next)
    }
}

pub struct Xlat<A>(PhantomData<A>);

impl<A: Width> Instruction for Xlat<A> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let offset = A::get(&x.r, (Reg::Bx, 0)).unsigned().wrapping_add(x.r.al().into()) & A::MASK;
        let value = P::read(x, Address::new(op.operands.segment, offset))?;
        x.r.set_al(value);
        Ok(Flow::Next)
    }
}
