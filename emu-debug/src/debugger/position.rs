//! A machine with its call stack, and the observer through which the debugger runs it.

use std::ops::ControlFlow;

use emu_core::{Event, Interest, Moment, Observer, Registers, Time};
use emu_machine::{Machine, Stop};

use super::{Debugger, Error, Host, Result};
use crate::calls::{CallStack, Frame};
use crate::history::discard_output;

/// Running for this long is one step.
pub const INSTANT: Time = Time::from_ticks(1);
/// How much is replayed between two looks at [`Host::is_interrupted`].
pub const REPLAY_SLICE: Time = Time::from_millis(200);

#[derive(Clone)]
pub struct Position {
    pub machine: Machine,
    pub calls: CallStack,
}

impl Position {
    /// At a snapshot.
    pub fn new(mut machine: Machine, calls: CallStack) -> Self {
        machine.video_mut().mark_writes(true);
        Self { machine, calls }
    }

    pub fn now(&self) -> Time {
        self.machine.now()
    }

    pub fn frames(&self) -> Vec<Frame> {
        self.calls.frames(&self.machine)
    }

    /// The frames that are not among `known`, outermost first.
    pub fn frames_beyond(&self, known: &[Frame]) -> Vec<Frame> {
        // Both lists run from the latest to the earliest.
        let is_new =
            |frame: &Frame| known.binary_search_by(|known| frame.entered.cmp(&known.entered)).is_err();
        self.frames().into_iter().rev().filter(is_new).collect()
    }

    /// Runs on, until `until` or the first thing that `watch` is after.
    pub fn run(&mut self, debugger: Replay<'_>, watch: &mut Watch, until: Time) -> Stop {
        watch.hits.clear();
        let observer = &mut Watcher { watch, calls: &mut self.calls };
        debugger.history.run(&mut self.machine, until, debugger.drives, Some(observer))
    }
}

/// What it takes to run a position.
#[derive(Clone, Copy)]
pub struct Replay<'a> {
    pub history: &'a crate::history::History,
    pub drives: &'a emu_dos::Drives,
}

/// An event that a point may be after.
#[derive(Clone, Copy)]
pub struct Hit {
    pub event: Event,
    /// As they were during the instruction.
    pub registers: Registers,
}

impl Hit {
    /// Whether the run stopped before the instruction, and not after it.
    pub fn is_ahead(&self) -> bool {
        matches!(self.event, Event::Instruction { .. })
    }
}

pub struct Watch {
    pub interest: Interest,
    pub vectors: Vec<u8>,
    pub ports: Vec<u16>,
    /// Stop once the frame that was entered at this time has returned.
    pub leaving: Time,
    /// Stop on entering any interrupt.
    pub waking: bool,
    /// Those of the last run.
    pub hits: Vec<Hit>,
    /// When an instruction was last stopped before, so that it can run at the next try.
    reported: Time,
}

impl Default for Watch {
    fn default() -> Self {
        Self {
            interest: Interest { calls: true, ..Interest::default() },
            vectors: Vec::new(),
            ports: Vec::new(),
            leaving: Time::ZERO,
            waking: false,
            hits: Vec::new(),
            reported: Time::NEVER,
        }
    }
}

impl Watch {
    /// Whether the last run stopped before an instruction that it was after.
    pub fn is_ahead(&self) -> bool {
        self.hits.iter().any(Hit::is_ahead)
    }
}

struct Watcher<'a> {
    watch: &'a mut Watch,
    calls: &'a mut CallStack,
}

impl Observer for Watcher<'_> {
    fn interest(&self) -> &Interest {
        &self.watch.interest
    }

    fn observe(&mut self, event: Event, moment: &Moment<'_>) -> ControlFlow<()> {
        let (watch, mut stops) = (&mut *self.watch, false);
        self.calls.observe(event, moment);
        let is_hit = match event {
            Event::Call { .. } => false,
            Event::Return { .. } => {
                stops = self.calls.innermost() < watch.leaving;
                false
            }
            Event::Instruction { .. } => {
                std::mem::replace(&mut watch.reported, moment.now) != moment.now
                    && !self.calls.is_resuming(moment.registers, moment.repeating)
            }
            Event::Read { .. } | Event::Write { .. } => true,
            Event::PortRead { port, size, .. } | Event::PortWrite { port, size, .. } => {
                watch.ports.iter().any(|watched| u32::from(watched.wrapping_sub(port)) < size.bytes())
            }
            Event::Interrupt { vector, .. } => {
                stops = watch.waking;
                watch.vectors.contains(&vector)
            }
        };
        if is_hit {
            watch.hits.push(Hit { event, registers: *moment.registers });
        }
        if is_hit || stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

impl Debugger {
    pub(super) fn replay(&self) -> Replay<'_> {
        Replay { history: &self.history, drives: &self.drives }
    }

    /// The last snapshot at or before `time`.
    pub(super) fn snapshot(&self, time: Time) -> Result<Position> {
        let (machine, calls) = self.history.restore(time)?;
        Ok(Position::new(machine, calls))
    }

    /// The first instruction boundary at or after `time`.
    pub(super) fn position_at(&self, time: Time) -> Result<Position> {
        let mut position = self.snapshot(time)?;
        position.run(self.replay(), &mut Watch::default(), time);
        discard_output(&mut position.machine);
        Ok(position)
    }

    /// Runs `machine` on to the present in slices, and calls `after` between them.
    pub(super) fn replay_to_now<O: Observer>(
        &self,
        machine: &mut Machine,
        observer: &mut O,
        host: &mut dyn Host,
        mut after: impl FnMut(&mut O, &mut dyn Host) -> Result<()>,
    ) -> Result<()> {
        while machine.now() < self.now() {
            check_interrupt(host)?;
            let until = self.now().min(machine.now() + REPLAY_SLICE);
            let stop = self.history.run(machine, until, &self.drives, Some(observer));
            after(observer, host)?;
            if is_final(&stop) {
                break;
            }
        }
        Ok(())
    }

    /// Where a step from a halt ends, unless an interrupt comes first.
    pub(super) fn pause_after(&self, time: Time) -> Time {
        self.pauses.range(time + INSTANT..).next().copied().unwrap_or(Time::NEVER)
    }
}

pub fn is_final(stop: &Stop) -> bool {
    matches!(stop, Stop::Exited(_) | Stop::Fault(_))
}

pub fn check_interrupt(host: &mut dyn Host) -> Result<()> {
    if host.is_interrupted() { Err(Error::new("interrupted")) } else { Ok(()) }
}
