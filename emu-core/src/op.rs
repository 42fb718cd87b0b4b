//! A decoded instruction, and how one hands over to the next.
//!
//! Each instruction's meaning is written once, generic over a [`Path`], and compiled twice. The fast copy gives
//! up at anything unusual before it has changed any state, just as a faulting instruction must; the full copy
//! then runs it again from the start.

use crate::access::{Fast, Full, Path};
use crate::exec::Exec;
use crate::timing::{Lines, Pipeline};
use crate::width::Slot;
use crate::{FarPtr, Reg, Seg};

/// Runs `ops[0]` and, by a tail call, those that follow it.
pub(crate) type Threaded = fn(&mut Exec<'_>, &[Op]);
/// Runs one instruction.
pub(crate) type Single = fn(&mut Exec<'_>, &Op) -> Step;
pub(crate) type Step = Result<Flow, Fault>;

/// Where an instruction sends control.
#[derive(Clone, Copy)]
pub(crate) enum Flow {
    Next,
    /// Like `Next`, from an instruction that charged time beyond its fixed cost.
    Timed,
    /// To this offset in CS, with the prefetch queue flushed.
    Jump(u16),
    /// A string instruction has repetitions left.
    Repeat,
}

/// An exception, by vector. On the fast path every fault just means "run the full copy".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fault(pub u8);

impl Fault {
    pub const DIVIDE_ERROR: Self = Self(0);
    pub const SINGLE_STEP: Self = Self(1);
    pub const OVERFLOW: Self = Self(4);
    pub const BOUND_RANGE: Self = Self(5);
    pub const INVALID_OPCODE: Self = Self(6);
    pub const NO_COPROCESSOR: Self = Self(7);
    pub const STACK: Self = Self(12);
    pub const GENERAL_PROTECTION: Self = Self(13);
    /// Never reaches the guest.
    pub const NOT_FAST: Self = Self(255);
}

pub(crate) trait Instruction {
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step;
}

/// The two compiled forms of an instruction.
#[derive(Clone, Copy)]
pub(crate) struct Handlers {
    pub fast: Threaded,
    pub full: Single,
}

impl Handlers {
    pub fn of<I: Instruction>() -> Self {
        Self { fast: fast::<I>, full: I::execute::<Full> }
    }

    /// For an instruction that is rare, or that always needs the full path.
    pub const fn full(full: Single) -> Self {
        Self { fast: slow, full }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Register,
    Memory,
    Immediate,
}

/// The fields of an instruction. Which of them mean anything is up to its handlers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Operands {
    /// Sign-extended. Also a branch target, a REP prefix, or the number of a system register.
    pub immediate: u32,
    /// Also a second immediate: the segment of a far target, or the level of ENTER.
    pub displacement: u32,
    /// The first two operands, where they are registers.
    pub slots: [Slot; 2],
    pub kinds: [Kind; 2],
    pub base: Reg,
    pub index: Reg,
    /// As a shift count.
    pub scale: u8,
    pub segment: Seg,
    pub address32: bool,
    /// A segment register operand.
    pub sreg: Seg,
}

/// What the run loop does on reaching an op.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Run,
    /// Tells the observer first.
    Observed,
    /// Not an instruction: the end of a block, or an op whose bytes have changed.
    End,
}

#[derive(Clone, Copy)]
pub(crate) struct Op {
    pub handlers: Handlers,
    pub operands: Operands,
    pub at: FarPtr,
    pub next_ip: u16,
    /// Ticks from the start of this op to the end of its block, with no branch taken.
    pub remaining: u32,
    /// Ticks added if it jumps; or, for each repetition or bit, if its time depends on its operands.
    pub extra: u32,
    /// The state in which it starts.
    pub pipeline: Pipeline,
    /// The code since the last jump, to be found in the CPU's cache if this op jumps or `settles`.
    pub lines: Lines,
    pub settles: bool,
    /// Instructions from this one to the end of its block.
    pub left: u8,
    pub role: Role,
}

impl Op {
    /// The marker after a block's last instruction.
    pub fn end(at: FarPtr, pipeline: Pipeline) -> Self {
        Self {
            handlers: Handlers { fast: leave, full: |_, _| Ok(Flow::Next) },
            operands: Operands::default(),
            at,
            next_ip: at.offset,
            remaining: 0,
            extra: 0,
            pipeline,
            lines: Lines::default(),
            settles: false,
            left: 0,
            role: Role::End,
        }
    }

    pub fn length(&self) -> u16 {
        self.next_ip.wrapping_sub(self.at.offset)
    }
}

fn fast<I: Instruction>(x: &mut Exec<'_>, ops: &[Op]) {
    let [op, next, ..] = ops else { return };
    match I::execute::<Fast>(x, op) {
        Ok(Flow::Timed) if x.budget < 0 => leave(x, &ops[1..]),
        Ok(Flow::Next | Flow::Timed) => (next.handlers.fast)(x, &ops[1..]),
        Ok(Flow::Jump(ip)) => {
            x.quit_block(next, op.extra);
            if x.cpu.resident.holds(op.lines) { chain(x, ip) } else { chain_after_miss(x, op, ip) }
        }
        Ok(Flow::Repeat) | Err(_) => slow(x, ops),
    }
}

/// Runs `ops[0]` on the full path, and goes on unless that left something for the run loop to see to.
#[inline(never)]
pub(crate) fn slow(x: &mut Exec<'_>, ops: &[Op]) {
    let [op, next, ..] = ops else { return };
    x.begin(op, next);
    if op.settles {
        x.fetch(op.lines);
    }
    match (op.handlers.full)(x, op) {
        Ok(Flow::Next | Flow::Timed) if x.attention || x.budget < 0 => leave(x, &ops[1..]),
        Ok(Flow::Next | Flow::Timed) => (next.handlers.fast)(x, &ops[1..]),
        Ok(Flow::Jump(ip)) => {
            x.quit_block(next, op.extra);
            x.fetch(op.lines);
            x.cpu.prefetched = None;
            if x.attention { x.stop_at(ip, Pipeline::EMPTY) } else { chain(x, ip) }
        }
        Ok(Flow::Repeat) => {
            x.quit_block(next, 0);
            x.instructions = x.instructions.wrapping_sub(1);
            x.stop_at(op.at.offset, Pipeline::REPEATING);
        }
        Err(fault) => {
            x.raise(fault, op);
            x.quit_block(next, 0);
        }
    }
}

/// Returns to the run loop with `ops[0]` yet to run.
#[inline(never)]
pub(crate) fn leave(x: &mut Exec<'_>, ops: &[Op]) {
    let [op, ..] = ops else { return };
    x.quit_block(op, 0);
    x.stop_at(op.at.offset, op.pipeline);
    x.resume = x.ops.len().wrapping_sub(ops.len());
}

#[inline(never)]
fn chain_after_miss(x: &mut Exec<'_>, op: &Op, ip: u16) {
    x.fetch(op.lines);
    chain(x, ip);
}

/// Goes straight on to the block at CS:`ip`, if it is decoded and there is time for all of it.
#[inline(always)]
fn chain(x: &mut Exec<'_>, ip: u16) {
    let at = FarPtr::new(x.r.cs(), ip);
    let index = x.entries[usize::from(at.linear() as u16)];
    match x.ops.get(index as usize..) {
        Some(ops @ [first, ..]) if first.at == at && x.budget >= i64::from(first.remaining) => {
            x.enter_block(first);
            (first.handlers.fast)(x, ops);
        }
        _ => x.stop_at(ip, Pipeline::EMPTY),
    }
}
