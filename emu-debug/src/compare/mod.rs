//! Whether two programs behave alike.
//!
//! Two builds never run in step, so they are aligned on what they do. A [`Leader`] runs by the script and
//! notes each wait, tick and key as a stream of [`Leg`]s. A [`Follower`] gives its own program the same at the
//! matching polls, and holds the output of each step against the leader's. The two may run on different threads.

mod evidence;
mod explore;
mod follower;
mod handlers;
mod ignore;
mod judge;
mod leader;
mod output;
mod pair;
mod record;
mod replay;
mod shrink;
mod side;
mod timeline;
mod watch;

use std::ops::Range;
use std::sync::Arc;

use emu_core::Time;
use emu_dos::{DosPath, Drives, Entry};
use emu_machine::script::Script;
use emu_machine::{Input, Machine};

pub use self::evidence::{Cause, Evidence, Exhibit, Step, difference_picture};
pub use self::explore::{Exploration, Workers, explore};
pub use self::follower::{Follower, Progress};
pub use self::ignore::{Ignore, Ignored, IgnoredError, Kind};
pub use self::leader::Leader;
pub use self::pair::Pair;
pub use self::record::{Leg, Trail};
use self::side::Side;

pub const SIDES: [&str; 2] = ["A", "B"];
/// With no limit given, a comparison goes on for this long after the last input.
pub const TAIL: Time = Time::from_secs(10);
/// A is held against itself on a CPU whose clock is longer, and on one whose clock is shorter, by one part in
/// this many.
const SPEED_CHANGE: u64 = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Same,
    Different(Difference),
    Undecided(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    pub kind: Kind,
    /// From 1.
    pub step: u64,
    /// The first that differs, in reading order.
    pub pixel: Option<(usize, usize)>,
    /// The first of the palette that differs.
    pub entry: Option<usize>,
    /// What differs, and how each side has it.
    pub what: String,
    pub sides: [String; 2],
    /// The step, on each side's own clock.
    pub times: [Range<Time>; 2],
}

#[derive(Clone)]
pub struct Outcome {
    pub verdict: Verdict,
    /// How many steps were compared, and how far into A's run they reach.
    pub steps: u64,
    pub time: Time,
    /// The time that each side spent between its waits.
    pub computing: [Time; 2],
    pub trails: [Arc<Trail>; 2],
}

impl Outcome {
    pub fn difference(&self) -> Option<&Difference> {
        match &self.verdict {
            Verdict::Different(difference) => Some(difference),
            _ => None,
        }
    }
}

/// All that decides a comparison.
#[derive(Clone)]
pub struct Comparison {
    /// As they start, with no input queued.
    pub machines: [Machine; 2],
    pub drives: [Drives; 2],
    pub script: Script,
    /// By default, [`TAIL`] after the script's end.
    pub limit: Option<Time>,
    pub ignore: Arc<Ignore>,
}

impl Comparison {
    pub fn end(&self) -> Time {
        self.limit.unwrap_or(self.script.end().max(self.machines[0].now()) + TAIL)
    }

    pub fn start(&self) -> (Leader, Follower) {
        let [mut a, b] = [0, 1].map(|side| {
            Side::new(self.machines[side].clone(), self.drives[side].clone(), self.ignore.clone(), side == 1)
        });
        let now = a.now();
        self.script
            .inputs()
            .filter(|&(at, _)| at >= now)
            .for_each(|(at, input)| a.machine.queue_input(at, input));
        let follower = Follower::new(b, &a.machine, self.drives.clone(), self.ignore.clone());
        (Leader::new(a, self.end()), follower)
    }

    /// The same programs with other input.
    fn with_script(&self, mut inputs: Vec<(Time, Input)>, limit: Option<Time>) -> Self {
        inputs.sort_by_key(|&(at, _)| at);
        let mut script = Script::default();
        script.origin = self.script.origin.clone();
        script.extend(inputs);
        Self { script, limit, ..self.clone() }
    }

    /// Runs both sides on this thread, for as long as `go_on` says after each step.
    fn run(&self, mut go_on: impl FnMut(&Follower) -> bool) -> Option<Outcome> {
        let (mut leader, mut follower) = self.start();
        loop {
            match follower.step(&mut leader) {
                Progress::Done(verdict) => return Some(follower.outcome(verdict)),
                Progress::Step if go_on(&follower) => {}
                _ => return None,
            }
        }
    }

    /// A against itself at two slightly changed speeds.
    fn controls(&self) -> [Self; 2] {
        let clock = self.machines[0].cpu().model().clock;
        let change = Time::from_ticks(clock.ticks() / SPEED_CHANGE);
        [clock + change, clock - change].map(|clock| {
            let mut changed = self.machines[0].clone();
            changed.cpu_mut().set_clock(clock);
            let (machines, drives) =
                ([self.machines[0].clone(), changed], [0, 0].map(|a| self.drives[a].clone()));
            Self {
                machines,
                drives,
                script: self.script.clone(),
                limit: self.limit,
                ignore: self.ignore.clone(),
            }
        })
    }

    /// Why `difference` proves nothing, if A is seen to differ from itself no later.
    pub fn doubt(&self, difference: &Difference, workers: &impl Workers) -> Option<String> {
        let outcomes = workers.map(&self.controls(), |it| {
            it.run(|follower| follower.steps < difference.step && !workers.is_out_of_time())
        });
        let own = outcomes.iter().flatten().find_map(Outcome::difference)?;
        Some(format!(
            "A and B differ at step {} ({}), but what A does depends on its speed: with the CPU's clock changed \
             by {}% it differs from itself at step {} ({}: {})",
            difference.step,
            difference.kind.name(),
            100 / SPEED_CHANGE,
            own.step,
            own.kind.name(),
            own.what,
        ))
    }

    /// The data files that both sides read, and whose bytes differ between their folders.
    pub fn differing_files(&self, outcome: &Outcome) -> Vec<DosPath> {
        let [a, b] = &outcome.trails;
        let differs = |path: &&DosPath| {
            let [in_a, in_b] = self.drives.each_ref().map(|drives| drives.entry(path).and_then(Entry::data));
            in_a != in_b && !a.programs.contains(path) && !b.programs.contains(path)
        };
        a.files_read.intersection(&b.files_read).filter(differs).cloned().collect()
    }
}

/// `1 step`, `2 steps`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
