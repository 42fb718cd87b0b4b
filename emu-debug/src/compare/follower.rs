//! Side B, step by step, and the verdict on each step.

use std::sync::Arc;

use emu_core::Time;
use emu_dos::Drives;
use emu_machine::Machine;

use super::judge::Judge;
use super::output::Screen;
use super::record::{Ending, Leg, Trail};
use super::replay::{EARLY, Replay};
use super::side::{Halt, Side};
use super::timeline::Timing;
use super::watch::{Held, Look};
use super::{Ignore, Outcome, Verdict};

/// B may take this much longer over a step than A did, besides being slower to compute by `SLOWER`.
pub const PATIENCE: Time = Time::from_secs(10);
pub const SLOWER: u64 = 16;
/// How much slower than A it may poll the keyboard before input goes by time and not by count.
const SLOWER_POLLS: u64 = 3;
/// The most of one step that is kept for a second try.
const MOST_KEPT: usize = 1 << 16;

pub enum Progress {
    /// One more step was the same.
    Step,
    /// There is no more of the leader's yet.
    Starved,
    Done(Verdict),
}

#[derive(Clone)]
pub struct Follower {
    pub(super) replay: Replay,
    /// As it stood at this step's first look at the keyboard, in case it never makes the poll that input is due at.
    retry: Option<Box<Replay>>,
    judge: Judge,
    /// How many times slower its machine is than the leader's, at least one.
    slowness: u64,
    /// The leader's time when this step began.
    start: Time,
    /// Its own unfinished step, while the rest of the leader's is being read.
    ended: Option<(Ending, Option<Held>)>,
    /// What the leader had touched by its last step, and the time in both sides' steps that was computing.
    trail: Arc<Trail>,
    computing: [Time; 2],
    pub(super) steps: u64,
    /// The leader's, in the last step.
    pub(super) last_timing: Timing,
    /// Both sides', at the end of the last step.
    pub(super) screens: [Screen; 2],
}

impl Follower {
    pub(super) fn new(side: Side, leader: &Machine, drives: [Drives; 2], ignore: Arc<Ignore>) -> Self {
        let pace = |machine: &Machine| machine.profile().work(1).ticks().max(1);
        Self {
            slowness: pace(&side.machine).div_ceil(pace(leader)),
            start: leader.now(),
            screens: [leader, &side.machine].map(|machine| Screen::of(machine, &ignore)),
            replay: Replay::new(side),
            retry: None,
            judge: Judge::new(drives, ignore),
            ended: None,
            trail: Arc::default(),
            computing: [Time::ZERO; 2],
            steps: 0,
            last_timing: Timing::default(),
        }
    }

    pub fn machine(&self) -> &Machine {
        &self.replay.side.machine
    }

    /// How far the comparison has got, in the leader's time.
    pub fn time(&self) -> Time {
        self.start
    }

    pub fn steps(&self) -> u64 {
        self.steps
    }

    pub(super) fn trails(&self) -> [Arc<Trail>; 2] {
        [self.trail.clone(), self.replay.side.watch.trail.clone()]
    }

    pub fn outcome(&self, verdict: Verdict) -> Outcome {
        Outcome {
            verdict,
            steps: self.steps,
            time: self.start,
            computing: self.computing,
            trails: self.trails(),
        }
    }

    /// Runs to the end of a step, and holds it against the leader's.
    pub fn step(&mut self, legs: &mut impl Iterator<Item = Leg>) -> Progress {
        while self.ended.is_none() {
            while self.replay.wants_more() {
                let Some(leg) = legs.next() else { return Progress::Starved };
                self.retry.take_if(|retry| retry.len() > MOST_KEPT);
                self.retry.iter_mut().for_each(|retry| retry.add(leg.clone()));
                self.replay.add(leg);
            }
            if let Some((ending, held)) = self.advance() {
                let missed = ending != Ending::Limit && self.replay.has_missed_input();
                match self.retry.take().filter(|_| missed) {
                    Some(retry) => {
                        let last_poll = self.replay.side.timeline().key_polls.saturating_sub(1);
                        self.replay = *retry;
                        self.replay.hurry = Some(last_poll);
                    }
                    None => self.ended = Some((ending, held)),
                }
            }
        }
        self.finish(legs)
    }

    fn limit(&self) -> Option<Time> {
        self.replay.end.as_ref().filter(|end| end.ending == Ending::Limit).map(|end| end.clocks.time)
    }

    /// When this step is given up on.
    fn deadline(&self) -> Time {
        let replay = &self.replay;
        let length = replay.until - self.start;
        let computing = replay.end.as_ref().map_or(length, |end| match end.ending {
            Ending::Unfinished { .. } => Time::ZERO,
            _ => end.timing.computing,
        });
        let polling = if self.retry.is_some() { length * SLOWER_POLLS } else { Time::ZERO };
        let start = replay.side.timeline().timing(replay.side.now()).start;
        start + PATIENCE + length + (computing * SLOWER + polling) * self.slowness
    }

    /// Runs to the next poll that matters, and sees it through unless the step ends there.
    fn advance(&mut self) -> Option<(Ending, Option<Held>)> {
        let wants_retry = self.retry.is_none() && self.replay.side.timeline().key_looks == 0;
        let wants_retry = wants_retry && self.replay.counts_polls();
        let limit = self.limit().filter(|_| !self.replay.has_input());
        let (deadline, rest) = (self.deadline(), self.start + PATIENCE);
        let replay = &mut self.replay;
        let held = match replay.held.take() {
            Some(held) => held,
            None => {
                let more = replay.end.is_none().then_some(replay.until);
                let may_rest = replay.side.position() + EARLY < rest;
                let alarm = limit.map(|limit| if may_rest { limit.min(rest) } else { limit });
                replay.arm(wants_retry, alarm.or(more).unwrap_or(Time::NEVER));
                match replay.side.run(deadline) {
                    Halt::Poll(held) => held,
                    Halt::Ended(ending) => return Some((ending, None)),
                    Halt::Deadline => return Some((replay.side.unfinished(), None)),
                }
            }
        };
        let has_changed = |replay: &mut Replay| held.look.is_wait() && replay.side.has_changed();
        if !has_changed(replay) {
            if wants_retry && held.look.is_at_keys() {
                self.retry.insert(Box::new(replay.clone())).held = Some(held);
            }
            replay.keep_up(held);
        }
        if has_changed(replay) {
            return Some((Ending::Wait, Some(held)));
        }
        // A program with no handlers of its own that waits for a key which will not come has no more to show.
        let is_at_rest = held.look == Look::Blocked && !replay.side.watch.defers;
        let limit = limit.map(|limit| if is_at_rest { limit.min(rest) } else { limit });
        if held.look.is_wait() && limit.is_some_and(|limit| replay.side.position() + EARLY >= limit) {
            return Some((Ending::Limit, Some(held)));
        }
        replay.side.release(held);
        None
    }

    /// Reads the leader's step to its end, gives the program what it has not yet had, and judges the step.
    fn finish(&mut self, legs: &mut impl Iterator<Item = Leg>) -> Progress {
        let Some((mut ending, held)) = self.ended.clone() else { return Progress::Starved };
        let has_limit = self.limit().is_some();
        let replay = &mut self.replay;
        // A program that has gone quiet for good differs in nothing from one that waits.
        if has_limit && matches!(ending, Ending::Unfinished { .. }) && !replay.side.has_changed() {
            ending = Ending::Limit;
        }
        let theirs = loop {
            replay.use_up(held);
            match replay.end.take() {
                Some(end) if end.ending != Ending::Limit || ending == Ending::Limit => break end,
                _ => match legs.next() {
                    Some(leg) => replay.add(leg),
                    None => return Progress::Starved,
                },
            }
        };
        self.ended = None;
        let held = held.unwrap_or(Held::idle(Look::Nothing));
        let has_kept_pace = replay.has_kept_pace();
        let ours = replay.side.end(ending, held.lead);
        replay.next_step(theirs.clocks, held);
        let number = self.steps + 1;
        let verdict = self.judge.judge(number, &theirs, &ours, has_kept_pace);
        if theirs.ending.finishes_step() && ours.ending.finishes_step() {
            self.computing =
                [self.computing[0] + theirs.timing.computing, self.computing[1] + ours.timing.computing];
            self.steps = number;
        } else if matches!(verdict, Some(Verdict::Different(_))) {
            self.steps = number;
        }
        (self.start, self.trail) = (theirs.clocks.time, theirs.trail.clone());
        (self.last_timing, self.screens) = (theirs.timing, [theirs.output.screen, ours.output.screen]);
        verdict.map_or(Progress::Step, Progress::Done)
    }
}
