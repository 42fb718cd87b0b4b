//! Running forwards.

use std::collections::BTreeSet;

use emu_core::{FarPtr, Time};
use emu_machine::Stop;

use super::points::Landing;
use super::position::{INSTANT, Position, Replay, Watch};
use super::{Debugger, Error, Host, MOST_STEPS, Motion, Reason, Result};
use crate::calls::Frame;
use crate::history::Edit;
use crate::symbols::Symbols;

/// How long interrupt handlers get to reach a breakpoint while the program waits for a key that is not coming.
const GRACE: Time = Time::from_secs(10);

/// A move is cut short by a reason, or by an error.
type Step = std::result::Result<(), Result<Reason>>;

/// The source line that a move began on.
pub struct LineGoal {
    line: (String, u32),
    frames: Vec<Frame>,
    /// The linear address of every line that it can end at.
    pub starts: BTreeSet<u32>,
    enters_calls: bool,
}

impl LineGoal {
    /// Whether the move ends at `position`, where `watch` has stopped it.
    pub fn is_met(&self, position: &Position, watch: &Watch, symbols: &Symbols) -> bool {
        let at = position.machine.cpu().registers.cs_ip();
        if !watch.is_ahead() || !self.starts.contains(&at.linear()) {
            return false;
        }
        let new = position.frames_beyond(&self.frames);
        let is_same =
            symbols.line_at(at).is_some_and(|line| (line.file, line.number) == (&self.line.0, self.line.1));
        match new[..] {
            [] => !is_same || position.frames().len() != self.frames.len(),
            _ => self.enters_calls && !new.iter().any(Frame::is_hardware),
        }
    }
}

impl Debugger {
    /// Runs forwards until `motion` is done or something stops it.
    pub fn go(&mut self, motion: Motion, host: &mut dyn Host) -> Result<Reason> {
        let motion = self.resolve(motion)?;
        let (start, watch) = (self.now(), self.points.watch());
        let last_input = self.machine().queued_input().last().map_or(start, |(time, _)| time);
        let patience = self.patience.filter(|_| !matches!(motion, Motion::For(_)));
        let limit = patience.map_or(Time::NEVER, |patience| last_input.max(start) + patience);
        let heeds_key_wait = patience.is_some() && !matches!(motion, Motion::Instructions(_));
        let heeds = if matches!(motion, Motion::Instructions(_)) { Heeds::Nothing } else { Heeds::Accesses };
        let mut trip =
            Trip { debugger: self, host, watch, heeds, shown: start, limit, heeds_key_wait, key_wait: None };
        let outcome = trip.travel(motion);
        trip.show()?;
        self.here.machine.set_stop_on_key_wait(false);
        let reason = outcome.err().unwrap_or(Ok(Reason::Arrived))?;
        if let Reason::Caught(catch) = &reason {
            self.points.count(catch);
            if catch.landing == Landing::Before {
                self.step_back(1, |_| true, &mut || false)?;
            }
        }
        self.settle(host, matches!(motion, Motion::Instructions(_)))?;
        Ok(reason)
    }

    /// What `motion` comes to here.
    pub(super) fn resolve(&self, motion: Motion) -> Result<Motion> {
        let has_line = self.symbols.line_at(self.machine().cpu().registers.cs_ip()).is_some();
        let is_called_from_line =
            || self.frames().iter().any(|frame| self.symbols.line_at(frame.from).is_some());
        Ok(match motion {
            Motion::Instructions(count) if count > MOST_STEPS => {
                return Err(Error::new(format!("one command takes at most {MOST_STEPS} steps; use run-for")));
            }
            Motion::Out if self.frames().len() <= self.selected => {
                return Err(Error::new("this is the outermost frame, so nothing called it"));
            }
            Motion::Line if !has_line && !is_called_from_line() => Motion::Instructions(1),
            Motion::OverLine if !has_line && !is_called_from_line() => Motion::OverInstruction,
            motion => motion,
        })
    }

    /// The goal of a move by lines.
    pub(super) fn line_goal(&self, motion: Motion) -> LineGoal {
        let (at, frames) = (self.machine().cpu().registers.cs_ip(), self.frames());
        let line = self.symbols.line_at(at);
        let function = |at| self.symbols.function_at(at).map(|function| function.start);
        // What is stepped over then runs at full speed.
        let running: BTreeSet<_> = frames.iter().map(|frame| frame.from).chain([at]).map(function).collect();
        let lines =
            self.symbols.lines().filter(|it| motion == Motion::Line || running.contains(&function(it.start)));
        // The line that holds only a function's prologue is passed over.
        let starts = lines.map(|line| self.symbols.after_prologue(line.start));
        LineGoal {
            starts: starts.map(FarPtr::linear).collect(),
            line: line.map(|line| (line.file.to_owned(), line.number)).unwrap_or_default(),
            frames,
            enters_calls: motion == Motion::Line,
        }
    }
}

/// Which points may stop a run. The instruction that a run starts on does not stop it again.
#[derive(Clone, Copy, PartialEq)]
enum Heeds {
    Nothing,
    Accesses,
    Everything,
}

/// One move.
struct Trip<'a> {
    debugger: &'a mut Debugger,
    host: &'a mut dyn Host,
    watch: Watch,
    heeds: Heeds,
    /// When the host last saw the machine.
    shown: Time,
    limit: Time,
    heeds_key_wait: bool,
    /// When the program was first found waiting.
    key_wait: Option<Time>,
}

impl Trip<'_> {
    fn travel(&mut self, motion: Motion) -> Step {
        match motion {
            Motion::Instructions(count) => (0..count).try_for_each(|_| self.step(Time::NEVER)),
            Motion::WatchedInstruction => self.step(Time::NEVER),
            Motion::OverInstruction => self.step_over(),
            Motion::Line | Motion::OverLine => self.step_line(motion),
            Motion::Out => {
                let frame = self.debugger.frames().get(self.debugger.selected).copied();
                self.step(Time::NEVER)?;
                frame.map_or(Ok(()), |frame| self.leave(frame))
            }
            Motion::For(span) => self.run_to(self.now() + span),
            Motion::Continue => self.run_to(Time::NEVER),
        }
    }

    fn now(&self) -> Time {
        self.debugger.now()
    }

    fn is_halted(&self) -> bool {
        self.debugger.machine().cpu().is_halted()
    }

    fn run_to(&mut self, until: Time) -> Step {
        if self.now() < until {
            self.step(until)?;
        }
        while self.now() < until {
            self.slice(until)?;
        }
        Ok(())
    }

    /// One instruction, repetition or interrupt entry.
    fn step(&mut self, until: Time) -> Step {
        let from = self.now();
        self.watch.waking = self.is_halted();
        let until =
            if self.watch.waking { until.min(self.debugger.pause_after(from)) } else { from + INSTANT };
        while self.now() < until && (self.is_halted() || !self.watch.waking) {
            self.slice(until)?;
        }
        self.watch.waking = false;
        if self.heeds == Heeds::Accesses {
            self.heeds = Heeds::Everything;
        }
        Ok(())
    }

    fn step_over(&mut self) -> Step {
        let frames = self.debugger.frames();
        let mut is_done = self.is_halted();
        loop {
            let is_repeating = self.debugger.machine().cpu().is_repeating();
            self.step(Time::NEVER)?;
            let entered = self.debugger.here.frames_beyond(&frames).first().copied();
            match entered {
                Some(frame) if frame.is_hardware() => {
                    self.leave(frame)?;
                    // The instruction that it returns to has been begun, or was the starting point.
                    self.heeds = if is_repeating || !is_done { Heeds::Accesses } else { self.heeds };
                }
                _ => {
                    entered.map_or(Ok(()), |frame| self.leave(frame))?;
                    is_done = !self.debugger.machine().cpu().is_repeating();
                }
            }
            if is_done && !self.is_halted() {
                return Ok(());
            }
        }
    }

    fn step_line(&mut self, motion: Motion) -> Step {
        let goal = self.debugger.line_goal(motion);
        self.watch.interest.instructions_mut().extend(&goal.starts);
        // A return to code that has no lines, as from `main`, ends it too.
        let symbols = &self.debugger.symbols;
        let has_line = |at: FarPtr| symbols.line_at(at).is_some();
        let outer = goal.frames.iter().rposition(|frame| has_line(frame.from)).map_or(0, |index| index + 1);
        self.watch.leaving = goal.frames.get(outer).map_or(Time::ZERO, |frame| frame.entered);
        self.step(Time::NEVER)?;
        loop {
            let Debugger { here, symbols, .. } = &*self.debugger;
            if goal.is_met(here, &self.watch, symbols) || here.calls.innermost() < self.watch.leaving {
                return Ok(());
            }
            self.slice(Time::NEVER)?;
        }
    }

    /// Runs until `frame` has returned, or has been jumped out of.
    fn leave(&mut self, frame: Frame) -> Step {
        self.watch.leaving = frame.entered;
        self.watch.interest.instructions_mut().insert(frame.returns_to.linear());
        while self.debugger.frames().first().is_some_and(|inner| inner.entered >= frame.entered) {
            self.slice(Time::NEVER)?;
        }
        self.watch.leaving = Time::ZERO;
        Ok(())
    }

    /// Runs a little way towards `until`.
    fn slice(&mut self, until: Time) -> Step {
        let Debugger { here, history, drives, points, symbols, slice, .. } = &mut *self.debugger;
        let due = self.shown + *slice;
        let is_in_grace = self.key_wait.is_some_and(|since| here.now() < since + GRACE);
        here.machine.set_stop_on_key_wait(self.heeds_key_wait && !is_in_grace);
        let stop = here.run(Replay { history, drives }, &mut self.watch, until.min(due));
        let hits = &self.watch.hits;
        points.log(hits, here, symbols).iter().for_each(|line| self.host.print(line));
        let heeds = |landing| match self.heeds {
            Heeds::Nothing => false,
            Heeds::Accesses => matches!(landing, Landing::Past | Landing::Handler),
            Heeds::Everything => true,
        };
        if let Some(catch) = points.catches(hits, here, symbols).into_iter().find(|it| heeds(it.landing)) {
            return Err(Ok(Reason::Caught(catch)));
        }
        match stop {
            Stop::Exited(code) => return Err(Ok(Reason::Exited(code))),
            Stop::Fault(fault) => return Err(Ok(Reason::Fault(fault))),
            Stop::WaitingForKey => self.wait_for_key()?,
            Stop::Deadline | Stop::Observer => {}
        }
        if self.now() >= due {
            self.show().map_err(Err)?;
            if self.host.is_interrupted() {
                return Err(Ok(Reason::Interrupted));
            }
            if self.now() >= self.limit {
                return Err(Ok(Reason::OutOfPatience));
            }
        }
        Ok(())
    }

    fn wait_for_key(&mut self) -> Step {
        match self.key_wait.replace(self.now()) {
            _ if self.debugger.points.all.is_empty() => {}
            // It is still waiting, so the time since was of no use.
            Some(since) if self.now() < since + GRACE + Time::from_secs(1) => {
                self.show().map_err(Err)?;
                self.debugger.here = self.debugger.position_at(since).map_err(Err)?;
            }
            _ => return Ok(()),
        }
        Err(Ok(Reason::WaitingForKey))
    }

    /// Lets the history and the host see the machine.
    fn show(&mut self) -> Result<()> {
        self.shown = self.now();
        let Debugger { here, history, .. } = &mut *self.debugger;
        let inputs = self.host.ran(&mut here.machine);
        if history.is_due(&here.machine) {
            history.keep(&mut here.machine, Some(&here.calls))?;
        }
        inputs.into_iter().try_for_each(|input| self.debugger.edit(Edit::Input(self.shown, input)))
    }
}
