//! Pushes, pops and stack frames. In real mode the stack pointer is always SP.

use std::marker::PhantomData;

use super::Unary;
use crate::access::{Address, Full, Path};
use crate::exec::Exec;
use crate::op::{Fault, Flow, Instruction, Op, Step};
use crate::operand::{Destination, Source};
use crate::width::Width;
use crate::{Chip, Reg, Seg};

/// A stack pointer that only becomes SP once nothing can fault.
pub struct Stack(pub u16);

impl Stack {
    #[inline(always)]
    pub fn of(x: &Exec<'_>) -> Self {
        Self(x.r.sp())
    }

    #[inline(always)]
    pub fn push<W: Width, P: Path>(&mut self, x: &mut Exec<'_>, value: W) -> Result<(), Fault> {
        self.0 = self.0.wrapping_sub(W::BYTES as u16);
        P::write(x, Address::new(Seg::Ss, self.0), value)
    }

    #[inline(always)]
    pub fn pop<W: Width, P: Path>(&mut self, x: &mut Exec<'_>) -> Result<W, Fault> {
        let value = P::read(x, Address::new(Seg::Ss, self.0));
        self.0 = self.0.wrapping_add(W::BYTES as u16);
        value
    }

    #[inline(always)]
    pub fn below(&self, bytes: u32) -> Address {
        Address::new(Seg::Ss, self.0.wrapping_sub(bytes as u16))
    }

    #[inline(always)]
    pub fn commit(self, x: &mut Exec<'_>) {
        x.r.set_sp(self.0);
    }
}

#[inline(always)]
pub fn push<W: Width, P: Path>(x: &mut Exec<'_>, value: W) -> Step {
    let mut stack = Stack::of(x);
    stack.push::<W, P>(x, value)?;
    stack.commit(x);
    Ok(Flow::Next)
}

#[inline(always)]
pub fn pop<W: Width, P: Path>(x: &mut Exec<'_>) -> Result<W, Fault> {
    let mut stack = Stack::of(x);
    let value = stack.pop::<W, P>(x)?;
    stack.commit(x);
    Ok(value)
}

pub struct Push<W, S>(PhantomData<(W, S)>);

impl<W: Width, S: Source> Instruction for Push<W, S> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let value = S::read::<W, P>(x, op)?;
        push::<W, P>(x, value)
    }
}

/// The 808x pushes the value that SP has afterwards.
pub fn push_sp_808x(x: &mut Exec<'_>, _: &Op) -> Step {
    push::<u16, Full>(x, x.r.sp().wrapping_sub(2))
}

pub struct Pop;

impl Unary for Pop {
    #[inline(always)]
    fn execute<W: Width, D: Destination, P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        // The destination sees SP after the pop, so a fault there has to put it back. The 286 does not.
        let before = Stack::of(x);
        let value = pop::<W, P>(x)?;
        D::write::<W, P>(x, op, value).inspect_err(|&fault| {
            if fault == Fault::NOT_FAST || x.chip != Chip::I80286 {
                before.commit(x);
            }
        })?;
        Ok(Flow::Next)
    }
}

pub struct PopSegment<W>(PhantomData<W>);

impl<W: Width> Instruction for PopSegment<W> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let value = pop::<W, P>(x)?;
        x.r.set_segment(op.operands.sreg, value.unsigned() as u16);
        Ok(Flow::Next)
    }
}

pub struct Pusha<W>(PhantomData<W>);

impl<W: Width> Instruction for Pusha<W> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, _: &Op) -> Step {
        let mut stack = Stack::of(x);
        // The whole frame is checked before any of it is written.
        for slot in 1..=8 {
            P::probe_write::<W>(x, stack.below(slot * W::BYTES))?;
        }
        for reg in Reg::ALL {
            stack.push::<W, P>(x, W::get(&x.r, (reg, 0)))?;
        }
        stack.commit(x);
        Ok(Flow::Next)
    }
}

pub struct Popa<W>(PhantomData<W>);

impl<W: Width> Instruction for Popa<W> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, _: &Op) -> Step {
        let (mut stack, mut values) = (Stack::of(x), [W::truncate(0); 8]);
        for value in values.iter_mut().rev() {
            *value = stack.pop::<W, P>(x)?;
        }
        for (reg, value) in Reg::ALL.into_iter().zip(values).filter(|&(reg, _)| reg != Reg::Sp) {
            value.set(&mut x.r, (reg, 0));
        }
        stack.commit(x);
        Ok(Flow::Next)
    }
}

pub struct Enter<W>(PhantomData<W>);

impl<W: Width> Instruction for Enter<W> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let level = op.operands.displacement % 32;
        if level > 0 {
            // It may read what it has just written, so it cannot be started twice.
            P::require_full()?;
        }
        let mut stack = Stack::of(x);
        stack.push::<W, P>(x, W::get(&x.r, (Reg::Bp, 0)))?;
        let frame = W::truncate(x.r.dword(Reg::Sp) & 0xFFFF_0000 | u32::from(stack.0));
        for outer in 1..level {
            let link: W =
                P::read(x, Address::new(Seg::Ss, x.r.bp().wrapping_sub((outer * W::BYTES) as u16)))?;
            stack.push::<W, P>(x, link)?;
        }
        if level > 0 {
            stack.push::<W, P>(x, frame)?;
        }
        frame.set(&mut x.r, (Reg::Bp, 0));
        Stack(stack.0.wrapping_sub(op.operands.immediate as u16)).commit(x);
        x.charge_units(op, level);
        Ok(Flow::Timed)
    }
}

pub struct Leave<W>(PhantomData<W>);

impl<W: Width> Instruction for Leave<W> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, _: &Op) -> Step {
        let mut stack = Stack(x.r.bp());
        stack.pop::<W, P>(x)?.set(&mut x.r, (Reg::Bp, 0));
        stack.commit(x);
        Ok(Flow::Next)
    }
}
