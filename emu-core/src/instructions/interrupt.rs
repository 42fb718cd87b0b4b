//! Interrupts, exceptions and the return from them.

use std::marker::PhantomData;

use super::branch::{jump_far, pop_target};
use super::flag::pop_flags;
use super::stack::Stack;
use crate::access::{Full, Path};
use crate::exec::Exec;
use crate::op::{Fault, Flow, Instruction, Op, Step};
use crate::operand::address;
use crate::width::Width;
use crate::{Event, Source};

fn enter(x: &mut Exec<'_>, op: &Op, vector: u8, source: Source) -> Step {
    x.interrupt(vector, source, op.next_ip).map(Flow::Jump)
}

pub fn int(x: &mut Exec<'_>, op: &Op) -> Step {
    enter(x, op, op.operands.immediate as u8, Source::Software)
}

/// INT1 and INT3.
pub fn fixed<const VECTOR: u8>(x: &mut Exec<'_>, op: &Op) -> Step {
    enter(x, op, VECTOR, Source::Software)
}

pub fn into(x: &mut Exec<'_>, op: &Op) -> Step {
    if x.r.flags.of { enter(x, op, Fault::OVERFLOW.0, Source::Software) } else { Ok(Flow::Next) }
}

/// Not an instruction: the run loop's entry to an IRQ's handler.
pub fn hardware(x: &mut Exec<'_>, op: &Op) -> Step {
    x.charge(x.world.penalties.acknowledge);
    enter(x, op, op.operands.immediate as u8, Source::Hardware)
}

/// Not an instruction: the run loop's entry to a trap's handler.
pub fn trap(x: &mut Exec<'_>, op: &Op) -> Step {
    enter(x, op, op.operands.immediate as u8, Source::Exception)
}

pub fn invalid(_: &mut Exec<'_>, _: &Op) -> Step {
    Err(Fault::INVALID_OPCODE)
}

/// An instruction that is too long, or runs past the end of CS.
pub fn overrun(_: &mut Exec<'_>, _: &Op) -> Step {
    Err(Fault::GENERAL_PROTECTION)
}

pub fn bound<W: Width>(x: &mut Exec<'_>, op: &Op) -> Step {
    let lower = Full::read::<W>(x, address(x, op, 0))?.signed();
    let upper = Full::read::<W>(x, address(x, op, W::BYTES))?.signed();
    let index = W::get(&x.r, op.operands.slots[0]).signed();
    if (lower..=upper).contains(&index) { Ok(Flow::Next) } else { Err(Fault::BOUND_RANGE) }
}

pub struct Iret<W>(PhantomData<W>);

impl<W: Width> Instruction for Iret<W> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, _: &Op) -> Step {
        let mut stack = Stack::of(x);
        let target = pop_target::<W, P>(x, &mut stack, true)?;
        pop_flags::<W, P>(x, stack)?;
        P::report_transfer(x, move || Event::Return { target });
        jump_far(x, target)
    }
}
