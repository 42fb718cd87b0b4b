//! The one hook on which breakpoints, coverage and provenance hang.

use std::collections::BTreeSet;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use crate::{FarPtr, Registers, Size, Time};

/// What an observer wants to hear of besides interrupts and ports. Whatever it leaves out runs at full speed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interest {
    /// Every instruction and every access to memory. The CPU then takes its plain path.
    pub everything: bool,
    /// The instructions that start at these linear addresses. Shared, so that a copy is quick to make and to compare.
    pub instructions: Arc<BTreeSet<u32>>,
    /// Each instruction at least once: the first time that it runs after being decoded.
    pub coverage: bool,
    /// Calls and returns.
    pub calls: bool,
    /// Every round of a loop that only waits, which the machine may otherwise jump over.
    pub every_round: bool,
    /// Reads of these physical addresses.
    pub reads: Vec<Range<u32>>,
    pub writes: Vec<Range<u32>>,
    /// Calls of [`Observer::intercept`].
    pub intercepts: bool,
}

impl Interest {
    pub fn instructions_mut(&mut self) -> &mut BTreeSet<u32> {
        Arc::make_mut(&mut self.instructions)
    }
}

/// What an instruction is about to do. A repeated one announces only its first repetition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Of memory that the observer watches, by physical address.
    Read {
        address: u32,
        size: Size,
    },
    Write {
        address: u32,
        size: Size,
    },
    In {
        port: u16,
    },
    Out {
        port: u16,
        value: u32,
    },
    Halt,
    Service(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The instruction at CS:IP is about to run. Breaking stops before it, and the next run reports it again.
    /// A repeated string instruction can be reported once for each repetition.
    Instruction {
        length: u16,
    },
    Read {
        address: u32,
        size: Size,
        value: u32,
    },
    Write {
        address: u32,
        size: Size,
        old: u32,
        value: u32,
    },
    PortRead {
        port: u16,
        size: Size,
        value: u32,
    },
    PortWrite {
        port: u16,
        size: Size,
        value: u32,
    },
    /// The return address is on the stack.
    Call {
        target: FarPtr,
        returns_to: FarPtr,
    },
    /// RET or IRET, once it has popped its frame.
    Return {
        target: FarPtr,
    },
    /// The interrupt's frame is on the stack.
    Interrupt {
        vector: u8,
        source: Source,
        target: FarPtr,
        returns_to: FarPtr,
    },
}

/// Where an interrupt came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Software,
    Hardware,
    Exception,
}

/// The CPU at the moment of an event. CS:IP is the start of the instruction that caused it.
pub struct Moment<'a> {
    pub registers: &'a Registers,
    pub now: Time,
    pub ram: &'a [u8],
    /// Whether CS:IP is a string instruction that has done some of its repetitions. Only for an instruction
    /// that is about to run, or a hardware interrupt.
    pub repeating: bool,
}

/// Observing never changes a run.
pub trait Observer {
    /// Read once at the start of each run.
    fn interest(&self) -> &Interest;

    /// Breaking ends the run with `Exit::Observer` once the current instruction is complete.
    fn observe(&mut self, event: Event, moment: &Moment<'_>) -> ControlFlow<()>;

    /// Breaking ends the run with `Exit::Intercepted` before the instruction, and the next run asks again.
    /// `revision` is the bus's.
    fn intercept(&mut self, _access: Access, _moment: &Moment<'_>, _revision: u64) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// A loop that may be a wait has come round to where it was.
    fn round_ended(&mut self) {}

    /// The last round, which took `period`, could go on being repeated. Until when would none of that stop the run?
    fn skip_limit(&self, now: Time, _period: Time) -> Time {
        if self.interest().intercepts { now } else { Time::NEVER }
    }

    /// The machine has jumped over so many repeats of the last round.
    fn skipped(&mut self, _rounds: u64, _period: Time) {}
}
