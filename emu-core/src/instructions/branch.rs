//! Jumps, loops, calls and returns.

use std::marker::PhantomData;

use super::stack::{Stack, pop, push};
use super::transfer::read_pointer;
use crate::access::{Full, Path};
use crate::exec::Exec;
use crate::op::{Fault, Flow, Instruction, Op, Step};
use crate::operand::{Any, Source};
use crate::width::Width;
use crate::{Event, FarPtr, Reg};

pub const EQUAL: u8 = 4;
pub const NOT_EQUAL: u8 = 5;
pub const ALWAYS: u8 = 16;

/// A 32-bit target must still lie within CS.
#[inline(always)]
pub fn within_segment(target: impl Width) -> Result<u16, Fault> {
    u16::try_from(target.unsigned()).map_err(|_| Fault::GENERAL_PROTECTION)
}

#[inline(always)]
fn jump_if(taken: bool, op: &Op) -> Step {
    Ok(if taken { Flow::Branch(within_segment(op.operands.immediate)?) } else { Flow::Next })
}

pub struct Jcc<const CONDITION: u8>;

impl<const CONDITION: u8> Instruction for Jcc<CONDITION> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        jump_if(x.r.flags.holds(CONDITION), op)
    }
}

/// LOOP, LOOPE and LOOPNE, counting in a register of width `A`.
pub struct Loop<A, const CONDITION: u8>(PhantomData<A>);

impl<A: Width, const CONDITION: u8> Instruction for Loop<A, CONDITION> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let count = A::truncate(A::get(&x.r, (Reg::Cx, 0)).unsigned().wrapping_sub(1));
        let flow = jump_if(count.unsigned() != 0 && (CONDITION == ALWAYS || x.r.flags.holds(CONDITION)), op)?;
        count.set(&mut x.r, (Reg::Cx, 0));
        Ok(flow)
    }
}

pub struct Jcxz<A>(PhantomData<A>);

impl<A: Width> Instruction for Jcxz<A> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        jump_if(A::get(&x.r, (Reg::Cx, 0)).unsigned() == 0, op)
    }
}

#[inline(always)]
fn near<S: Source>(target: u16) -> Flow {
    if S::FIXED { Flow::Branch(target) } else { Flow::Jump(target) }
}

pub struct Jmp<W, S>(PhantomData<(W, S)>);

impl<W: Width, S: Source> Instruction for Jmp<W, S> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        Ok(near::<S>(within_segment(S::read::<W, P>(x, op)?)?))
    }
}

#[inline(always)]
fn called<P: Path>(x: &mut Exec<'_>, op: &Op, target: FarPtr) {
    let returns_to = FarPtr::new(op.at.segment, op.next_ip);
    P::report_transfer(x, move || Event::Call { target, returns_to });
}

pub struct Call<W, S>(PhantomData<(W, S)>);

impl<W: Width, S: Source> Instruction for Call<W, S> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let target = within_segment(S::read::<W, P>(x, op)?)?;
        push::<W, P>(x, W::truncate(op.next_ip.into()))?;
        called::<P>(x, op, FarPtr::new(op.at.segment, target));
        Ok(near::<S>(target))
    }
}

/// Where a far jump or call finds its target.
pub trait FarTarget {
    fn read<W: Width, P: Path>(x: &mut Exec<'_>, op: &Op) -> Result<FarPtr, Fault>;
}

/// In the instruction.
pub struct Written;

impl FarTarget for Written {
    #[inline(always)]
    fn read<W: Width, P: Path>(_: &mut Exec<'_>, op: &Op) -> Result<FarPtr, Fault> {
        Ok(FarPtr::new(op.operands.displacement as u16, within_segment(W::truncate(op.operands.immediate))?))
    }
}

/// In memory.
pub struct Pointed;

impl FarTarget for Pointed {
    #[inline(always)]
    fn read<W: Width, P: Path>(x: &mut Exec<'_>, op: &Op) -> Result<FarPtr, Fault> {
        let (offset, segment) = read_pointer::<W, P>(x, op)?;
        Ok(FarPtr::new(segment, within_segment(offset)?))
    }
}

#[inline(always)]
pub fn jump_far(x: &mut Exec<'_>, target: FarPtr) -> Step {
    x.r.set_cs(target.segment);
    Ok(Flow::Jump(target.offset))
}

pub struct JmpFar<W, T>(PhantomData<(W, T)>);

impl<W: Width, T: FarTarget> Instruction for JmpFar<W, T> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let target = T::read::<W, P>(x, op)?;
        jump_far(x, target)
    }
}

pub struct CallFar<W, T>(PhantomData<(W, T)>);

impl<W: Width, T: FarTarget> Instruction for CallFar<W, T> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let target = T::read::<W, P>(x, op)?;
        let mut stack = Stack::of(x);
        // The first push may overwrite the target, so a second start must be ruled out before it.
        P::probe_write::<W>(x, stack.below(2 * W::BYTES))?;
        stack.push::<W, P>(x, W::truncate(x.r.cs().into()))?;
        stack.push::<W, P>(x, W::truncate(op.next_ip.into()))?;
        stack.commit(x);
        called::<P>(x, op, target);
        jump_far(x, target)
    }
}

/// Pops a return address.
#[inline(always)]
pub fn pop_target<W: Width, P: Path>(
    x: &mut Exec<'_>,
    stack: &mut Stack,
    far: bool,
) -> Result<FarPtr, Fault> {
    let offset = within_segment(stack.pop::<W, P>(x)?)?;
    Ok(FarPtr::new(if far { stack.pop::<W, P>(x)?.unsigned() as u16 } else { x.r.cs() }, offset))
}

/// RET and RETF, which then drop as many bytes as their immediate says.
pub struct Ret<W, const FAR: bool>(PhantomData<W>);

impl<W: Width, const FAR: bool> Instruction for Ret<W, FAR> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let mut stack = Stack::of(x);
        let target = pop_target::<W, P>(x, &mut stack, FAR)?;
        Stack(stack.0.wrapping_add(op.operands.immediate as u16)).commit(x);
        P::report_transfer(x, move || Event::Return { target });
        jump_far(x, target)
    }
}

/// Only the 808x has this and POP CS.
pub fn mov_cs(x: &mut Exec<'_>, op: &Op) -> Step {
    let segment = Any::<1>::read::<u16, Full>(x, op)?;
    jump_far(x, FarPtr::new(segment, op.next_ip))
}

pub fn pop_cs(x: &mut Exec<'_>, op: &Op) -> Step {
    let segment = pop::<u16, Full>(x)?;
    jump_far(x, FarPtr::new(segment, op.next_ip))
}
