//! Running backwards, by running forwards from earlier snapshots to find where to land.

use std::collections::VecDeque;

use emu_core::Time;

use super::points::Landing;
use super::position::{INSTANT, Position, Watch, is_final};
use super::{Debugger, Host, Motion, Reason, Result};

/// The first stretch that is stepped through, and what is added to it for each step wanted.
const WINDOW: Time = Time::from_micros(20);
const STEP: Time = Time::from_nanos(40);
const LONGEST_WINDOW: Time = Time::from_millis(20);
/// A landing this far from a snapshot gets one, since the next move is likely to be near.
const FAR: Time = Time::from_millis(1);

type Interrupt<'a> = &'a mut dyn FnMut() -> bool;

impl Debugger {
    /// Runs backwards until `motion` is done or something stops it.
    pub fn go_back(&mut self, motion: Motion, host: &mut dyn Host) -> Result<Reason> {
        let interrupt = &mut || host.is_interrupted();
        let reason = match self.resolve(motion)? {
            Motion::Instructions(count) => self.step_back(count, |_| true, interrupt)?,
            Motion::WatchedInstruction => self.step_back_watched(interrupt)?,
            Motion::OverInstruction => self.step_back_over(interrupt)?,
            Motion::Out => {
                let entered = self.frames().get(self.selected).map_or(self.now(), |frame| frame.entered);
                self.go_before(entered, interrupt)?
            }
            Motion::For(span) => {
                let time = self.now() - span;
                self.here = self.position_at(time)?;
                if time < self.history.start() { Reason::StartOfHistory } else { Reason::Arrived }
            }
            motion => self.continue_back(motion, interrupt)?,
        };
        if let Reason::Caught(catch) = &reason {
            self.points.count(catch);
        }
        self.points.logged = Some((self.now(), false));
        self.settle(host, false)?;
        Ok(reason)
    }

    /// Goes back over `count` steps, counting only the states that are `wanted`.
    pub(super) fn step_back(
        &mut self,
        count: u64,
        wanted: impl Fn(&Position) -> bool,
        interrupt: Interrupt<'_>,
    ) -> Result<Reason> {
        let (origin, start) = (self.now(), self.history.start());
        let (mut end, mut left) = (origin, count as usize);
        let mut window = (WINDOW + STEP * count).min(LONGEST_WINDOW);
        while left > 0 {
            if interrupt() {
                return Ok(Reason::Interrupted);
            }
            let mut position = self.keep_position(end - window)?;
            if let Some(halt) = self.start_of_halt(&position, interrupt)? {
                position = self.keep_position(halt)?;
                window = WINDOW;
            }
            let begin = position.now();
            let times = self.steps(position, end, left, |at| at.now() < origin && wanted(at));
            if let Some(&time) = times.front().filter(|_| times.len() == left) {
                self.here = self.position_at(time)?;
                break;
            }
            left -= times.len();
            if begin <= start {
                self.here = self.position_at(start)?;
                return Ok(if left == 1 && origin > start {
                    Reason::Arrived
                } else {
                    Reason::StartOfHistory
                });
            }
            // One service can be longer than any window.
            window = if begin < end { (window * 2).min(LONGEST_WINDOW) } else { window * 2 };
            end = end.min(begin);
        }
        Ok(Reason::Arrived)
    }

    fn keep_position(&mut self, time: Time) -> Result<Position> {
        let mut position = self.position_at(time)?;
        if position.now() - self.history.snapshot_time(position.now()) > FAR && position.now() < self.now() {
            self.history.keep(&mut position.machine, Some(&position.calls))?;
        }
        Ok(position)
    }

    /// When the HLT that `position` waits in was reached, so that the search need not creep up on it.
    fn start_of_halt(&self, position: &Position, interrupt: Interrupt<'_>) -> Result<Option<Time>> {
        let cpu = position.machine.cpu();
        if !cpu.is_halted() {
            return Ok(None);
        }
        let watch = || {
            let mut watch = Watch::default();
            watch.interest.instructions_mut().insert(cpu.registers.cs_ip().plus(u16::MAX).linear());
            watch
        };
        let is_last =
            |at: &Position, _: &Watch| (at.machine.cpu().instructions + 1 == cpu.instructions).then_some(());
        Ok(self.search_back(position.now(), watch, is_last, interrupt)?.ok().map(|(time, ())| time))
    }

    /// The times of the last `most` wanted states that steps from `position` reach, up to `end`.
    fn steps(
        &self,
        mut position: Position,
        end: Time,
        most: usize,
        wanted: impl Fn(&Position) -> bool,
    ) -> VecDeque<Time> {
        let (mut times, mut watch) = (VecDeque::new(), Watch::default());
        while position.now() < end {
            watch.waking = position.machine.cpu().is_halted();
            let next = if watch.waking { self.pause_after(position.now()) } else { position.now() + INSTANT };
            if is_final(&position.run(self.replay(), &mut watch, next.min(end))) {
                break;
            }
            let is_whole_step = position.now() >= next || !position.machine.cpu().is_halted();
            if is_whole_step && wanted(&position) {
                if times.len() == most {
                    times.pop_front();
                }
                times.push_back(position.now());
            }
        }
        times
    }

    /// Goes to just before the instruction that was running at `time`.
    fn go_before(&mut self, time: Time, interrupt: Interrupt<'_>) -> Result<Reason> {
        self.here = self.position_at(time)?;
        self.step_back(1, |_| true, interrupt)
    }

    fn step_back_watched(&mut self, interrupt: Interrupt<'_>) -> Result<Reason> {
        let origin = self.now();
        let reason = self.step_back(1, |_| true, interrupt)?;
        if reason != Reason::Arrived || self.points.all.is_empty() {
            return Ok(reason);
        }
        let (mut ahead, mut watch) = (self.here.clone(), self.points.watch());
        watch.interest.instructions_mut().clear();
        ahead.run(self.replay(), &mut watch, origin);
        let mut catches = self.points.catches(&watch.hits, &ahead, &self.symbols).into_iter();
        Ok(catches.find(|catch| catch.landing == Landing::Past).map_or(reason, Reason::Caught))
    }

    fn step_back_over(&mut self, interrupt: Interrupt<'_>) -> Result<Reason> {
        let frames = self.frames();
        let is_settled = |at: &Position| {
            let cpu = at.machine.cpu();
            !at.calls.is_resuming(&cpu.registers, cpu.is_repeating()) && !cpu.is_halted()
        };
        loop {
            let mut reason = self.step_back(1, is_settled, interrupt)?;
            let entered = self.here.frames_beyond(&frames).first().copied();
            if let (Reason::Arrived, Some(frame)) = (&reason, entered) {
                reason = self.go_before(frame.entered, interrupt)?;
            }
            if reason != Reason::Arrived || !entered.is_some_and(|frame| frame.is_hardware()) {
                return Ok(reason);
            }
        }
    }

    /// Back to the last stop of a point, or the last start of another line.
    fn continue_back(&mut self, motion: Motion, interrupt: Interrupt<'_>) -> Result<Reason> {
        let origin = self.now();
        let by_lines = motion != Motion::Continue;
        let goal = by_lines.then(|| self.line_goal(motion));
        let watch = || {
            let mut watch = self.points.watch();
            watch.interest.instructions_mut().extend(goal.iter().flat_map(|goal| &goal.starts));
            watch
        };
        let found = |position: &Position, watch: &Watch| {
            let catches = self.points.catches(&watch.hits, position, &self.symbols);
            let catch = catches
                .into_iter()
                .find(|catch| catch.landing != Landing::Handler || position.now() < origin);
            let arrives = || goal.as_ref().is_some_and(|goal| goal.is_met(position, watch, &self.symbols));
            catch.map(Reason::Caught).or_else(|| arrives().then_some(Reason::Arrived))
        };
        let can_stop = by_lines || !self.points.all.is_empty();
        let end = if can_stop { origin } else { self.history.start() };
        let (time, reason) = match self.search_back(end, watch, found, interrupt)? {
            Ok(found) => found,
            Err(reached) if reached > self.history.start() => (reached, Reason::Interrupted),
            Err(start) => (start, Reason::StartOfHistory),
        };
        self.here = self.position_at(time)?;
        if matches!(&reason, Reason::Caught(catch) if matches!(catch.landing, Landing::Before | Landing::Past))
        {
            self.step_back(1, |_| true, &mut || false)?;
        }
        Ok(reason)
    }

    /// The last stop of a watch before `end` at which something is `found`, or else how far back the search got.
    fn search_back<T>(
        &self,
        mut end: Time,
        watch: impl Fn() -> Watch,
        found: impl Fn(&Position, &Watch) -> Option<T>,
        interrupt: Interrupt<'_>,
    ) -> Result<std::result::Result<(Time, T), Time>> {
        while end > self.history.start() && !interrupt() {
            let (mut position, mut watch, mut last) = (self.snapshot(end - INSTANT)?, watch(), None);
            let begin = position.now();
            while position.now() < end {
                let stop = position.run(self.replay(), &mut watch, end);
                last = found(&position, &watch).map(|it| (position.now(), it)).or(last);
                if is_final(&stop) {
                    break;
                }
            }
            if let Some(last) = last {
                return Ok(Ok(last));
            }
            end = begin;
        }
        Ok(Err(end))
    }
}
