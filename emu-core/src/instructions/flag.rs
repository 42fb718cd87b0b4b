//! Instructions that read or write FLAGS directly.

use std::marker::PhantomData;

use super::stack::{Stack, push};
use crate::Flags;
use crate::access::{Full, Path};
use crate::exec::Exec;
use crate::op::{Fault, Flow, Instruction, Op, Step};
use crate::operand::{Any, Destination};
use crate::width::Width;

/// Calls for the run loop if these flags let in a waiting interrupt or start single-stepping.
#[inline(always)]
fn before_setting<P: Path>(x: &mut Exec<'_>, bits: u32) -> Result<(), Fault> {
    if bits & Flags::TF != 0 || bits & Flags::IF != 0 && x.interrupt_waiting {
        P::require_full()?;
        x.attention = true;
    }
    Ok(())
}

/// Pops the flags that this chip lets a program change, and moves SP.
#[inline(always)]
pub fn pop_flags<W: Width, P: Path>(x: &mut Exec<'_>, mut stack: Stack) -> Result<(), Fault> {
    let bits = stack.pop::<W, P>(x)?.unsigned();
    before_setting::<P>(x, bits)?;
    let writable = Flags::writable(x.chip) & W::MASK;
    x.r.flags = Flags::from(bits & writable | x.r.flags.control & !writable);
    stack.commit(x);
    Ok(())
}

pub struct Pushf<W>(PhantomData<W>);

impl<W: Width> Instruction for Pushf<W> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, _: &Op) -> Step {
        push::<W, P>(x, W::truncate(x.r.flags.as_pushed(x.chip)))
    }
}

pub struct Popf<W>(PhantomData<W>);

impl<W: Width> Instruction for Popf<W> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, _: &Op) -> Step {
        pop_flags::<W, P>(x, Stack::of(x))?;
        Ok(Flow::Next)
    }
}

pub struct Lahf;

impl Instruction for Lahf {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, _: &Op) -> Step {
        x.r.set_ah(x.r.flags.as_pushed(x.chip) as u8);
        Ok(Flow::Next)
    }
}

pub struct Sahf;

impl Instruction for Sahf {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, _: &Op) -> Step {
        const LOADED: u32 = Flags::ARITHMETIC & 0xFF;
        x.r.flags = Flags::from(u32::from(x.r.ah()) & LOADED | x.r.flags.bits() & !LOADED);
        Ok(Flow::Next)
    }
}

pub fn salc(x: &mut Exec<'_>, _: &Op) -> Step {
    x.r.set_al(if x.r.flags.cf { 0xFF } else { 0 });
    Ok(Flow::Next)
}

pub fn setcc<const CONDITION: u8>(x: &mut Exec<'_>, op: &Op) -> Step {
    Any::<0>::write::<u8, Full>(x, op, x.r.flags.holds(CONDITION).into())?;
    Ok(Flow::Next)
}

/// CLC and STC.
pub struct SetCarry<const VALUE: bool>;

impl<const VALUE: bool> Instruction for SetCarry<VALUE> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, _: &Op) -> Step {
        x.r.flags.cf = VALUE;
        Ok(Flow::Next)
    }
}

pub struct Cmc;

impl Instruction for Cmc {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, _: &Op) -> Step {
        x.r.flags.cf ^= true;
        Ok(Flow::Next)
    }
}

/// CLD and STD.
pub struct SetDirection<const VALUE: bool>;

impl<const VALUE: bool> Instruction for SetDirection<VALUE> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, _: &Op) -> Step {
        x.r.flags.set(Flags::DF, VALUE);
        Ok(Flow::Next)
    }
}

/// CLI and STI. STI's shadow is part of the pipeline state.
pub struct SetInterrupt<const VALUE: bool>;

impl<const VALUE: bool> Instruction for SetInterrupt<VALUE> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, _: &Op) -> Step {
        before_setting::<P>(x, if VALUE { Flags::IF } else { 0 })?;
        x.r.flags.set(Flags::IF, VALUE);
        Ok(Flow::Next)
    }
}
