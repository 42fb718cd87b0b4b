//! A decoded instruction.
//!
//! Each instruction's meaning is written once, generic over a [`Path`], and compiled twice. The fast copy gives
//! up at anything unusual before it has changed any state, just as a faulting instruction must; the full copy
//! then runs it again from the start.

use crate::access::Path;
use crate::exec::Exec;
use crate::ledger::Ledger;
use crate::thread;
use crate::timing::{Lines, Pipeline};
use crate::width::Slot;
use crate::{FarPtr, Reg, Seg};

/// Runs `ops[0]` and, by a tail call, those that follow it.
pub(crate) type Threaded = fn(&mut Exec<'_>, &[Op]);
pub(crate) type Step = Result<Flow, Fault>;

/// Where an instruction sends control.
#[derive(Clone, Copy)]
pub(crate) enum Flow {
    Next,
    /// Like `Next`, from an instruction that charged time beyond its fixed cost.
    Timed,
    /// To this offset in CS, with the prefetch queue flushed.
    Jump(u16),
    /// The same, to an offset that the instruction holds.
    Branch(u16),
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
    /// Neither of these reaches the guest.
    pub const INTERCEPTED: Self = Self(254);
    pub const NOT_FAST: Self = Self(255);
}

pub(crate) trait Instruction {
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step;
}

/// The two compiled forms of an instruction.
#[derive(Clone, Copy)]
pub(crate) struct Handlers {
    pub fast: Threaded,
    pub full: Threaded,
}

impl Handlers {
    pub fn of<I: Instruction>() -> Self {
        Self { fast: thread::fast::<I>, full: thread::full::<I> }
    }

    pub const fn both(handler: Threaded) -> Self {
        Self { fast: handler, full: handler }
    }
}

/// The handlers of an instruction that is rare or always needs the full path, from its function.
macro_rules! full {
    ($execute:expr) => {
        $crate::op::Handlers::both(|x, ops| $crate::thread::run_full(x, ops, $execute))
    };
}
pub(crate) use full;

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
    /// The price of this op and the rest of its block, with no branch taken.
    pub remaining: Ledger,
    /// What a jump from here gets back: the price of the rest of the block, less its own `extra`.
    pub refund: Ledger,
    /// The block that its branch or its block's end leads to, once that is known; else 0, which is never affordable.
    pub link: u32,
    /// Ticks added if it jumps; or, for each repetition or bit, if its time depends on its operands.
    pub extra: u32,
    /// The state in which it starts.
    pub pipeline: Pipeline,
    /// The code since the last jump, to be found in the CPU's cache if this op jumps or `settles`.
    pub lines: Lines,
    pub settles: bool,
    /// Whether any jump that it makes is a [`Flow::Branch`].
    pub branches: bool,
    /// The size of an immediate that ends the instruction and has no bearing on its handlers or cost.
    pub free_bytes: u8,
    pub role: Role,
}

impl Op {
    /// The marker after a block's last instruction.
    pub fn end(at: FarPtr, pipeline: Pipeline) -> Self {
        Self {
            handlers: Handlers::both(thread::fall_through),
            operands: Operands::default(),
            at,
            next_ip: at.offset,
            remaining: Ledger::default(),
            refund: Ledger::default(),
            link: 0,
            extra: 0,
            pipeline,
            lines: Lines::default(),
            settles: false,
            branches: false,
            free_bytes: 0,
            role: Role::End,
        }
    }

    pub fn length(&self) -> u16 {
        self.next_ip.wrapping_sub(self.at.offset)
    }
}
