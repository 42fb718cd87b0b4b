//! Both sides on one thread, for input that is not known beforehand.

use std::iter;

use emu_core::Time;
use emu_machine::{Input, Machine, Picture};

use super::output::Screen;
use super::{Comparison, Follower, Leader, Progress, Verdict};
use crate::coverage::Coverage;

#[derive(Clone)]
pub struct Pair {
    leader: Leader,
    follower: Follower,
    /// How far it has been asked to run.
    time: Time,
    /// All that it has been given.
    pub(super) inputs: Vec<(Time, Input)>,
}

impl Comparison {
    /// Both sides at their start, with the script's input queued and no limit but [`Self::limit`].
    pub fn live(&self) -> Pair {
        let (leader, follower) = Self { limit: self.limit.or(Some(Time::NEVER)), ..self.clone() }.start();
        Pair { time: leader.machine().now(), leader, follower, inputs: self.script.inputs().collect() }
    }
}

impl Pair {
    /// Runs A to `time`, and B through every step that A has finished. A verdict is final.
    pub fn advance(&mut self, time: Time) -> Option<Verdict> {
        self.time = time;
        loop {
            match self.follower.step(&mut iter::from_fn(|| self.leader.leg(time))) {
                Progress::Step => {}
                Progress::Starved => return None,
                Progress::Done(verdict) => return Some(verdict),
            }
        }
    }

    /// Gives A input as soon as it can have it.
    pub fn give(&mut self, input: Input) {
        self.give_at(self.next_free(), input);
    }

    /// Only a time that has yet to come gives the same run as a script would.
    pub(super) fn give_at(&mut self, at: Time, input: Input) {
        self.leader.side.machine.queue_input(at, input);
        self.inputs.push((at, input));
    }

    /// The next whole millisecond that A has yet to reach.
    pub(super) fn next_free(&self) -> Time {
        let millisecond = Time::from_millis(1);
        millisecond * (self.time.max(self.leader.machine().now()) / millisecond + 1)
    }

    /// Ends the comparison at A's next wait.
    pub(super) fn finish(&mut self) -> Option<Verdict> {
        self.leader.stop();
        self.advance(Time::NEVER)
    }

    /// B is behind by what A has run of its present step.
    pub fn machines(&self) -> [&Machine; 2] {
        [self.leader.machine(), self.follower.machine()]
    }

    /// For A's sound and frames. Anything else would change the run.
    pub fn leader_mut(&mut self) -> &mut Machine {
        &mut self.leader.side.machine
    }

    /// Both screens at the end of the last step that was compared, less whatever is ignored.
    pub fn pictures(&self) -> [Picture; 2] {
        self.follower.screens.each_ref().map(Screen::picture)
    }

    pub fn steps(&self) -> u64 {
        self.follower.steps()
    }

    /// The comparison that it was made from, with all its input as the script and ending where A now is.
    pub fn recorded(&self, comparison: &Comparison) -> Comparison {
        comparison.with_script(self.inputs.clone(), Some(self.leader.machine().now()))
    }

    /// Adds what both sides have run, and says whether any of it is new.
    pub(super) fn add_coverage(&self, coverage: &mut [Coverage; 2]) -> bool {
        let sides = [&self.leader.side, &self.follower.replay.side];
        coverage.iter_mut().zip(sides).map(|(all, side)| all.merge(&side.watch.trail.coverage)).sum::<u32>()
            > 0
    }
}
