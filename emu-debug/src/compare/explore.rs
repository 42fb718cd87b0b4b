//! The search for input that makes two programs differ. Trials start from snapshots of both, and one that
//! reaches new code leaves a snapshot of its own.

use std::collections::BTreeMap;
use std::iter;

use emu_core::Time;
use emu_machine::{Input, Key};
use fastrand::Rng;

use super::shrink::shrink;
use super::{Comparison, Difference, Pair, Verdict};
use crate::coverage::Coverage;

/// Trials are planned this many at a time, so that their order does not depend on the number of threads.
const ROUND: usize = 8;
const MOST_SNAPSHOTS: usize = 128;
/// Snapshots taken along the given script.
const WAYPOINTS: u64 = 6;
const PRESSES: std::ops::RangeInclusive<usize> = 4..=14;
/// The milliseconds from one key to the next, of which each trial takes one and varies it.
const PACES: [u64; 6] = [70, 70, 120, 120, 250, 600];
const SHORT_HOLD: u64 = 50;
const ARROWS: [Key; 4] = [Key::Up, Key::Left, Key::Down, Key::Right];
/// The keys that most often lead on from a title or a menu.
const USUAL: [Key; 8] =
    [Key::Enter, Key::Enter, Key::Enter, Key::Space, Key::Space, Key::Y, Key::Digit1, Key::Esc];
/// These act on the BIOS and not on the program.
const UNTRIED: [Key; 5] = [Key::Pause, Key::PrintScreen, Key::CapsLock, Key::NumLock, Key::ScrollLock];

/// The host's threads and clock.
pub trait Workers: Sync {
    /// The results, in the order of the jobs.
    fn map<T: Sync, R: Send>(&self, jobs: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R>;

    fn is_out_of_time(&self) -> bool;
}

pub struct Exploration {
    pub trials: u64,
    /// The comparison with a script that shows a difference: if need be, one that A's speed could account for.
    pub found: Option<Comparison>,
    pub coverage: [Coverage; 2],
    /// The keys that led to new code, and how often.
    pub keys: BTreeMap<Key, u32>,
}

struct Start {
    snapshot: Pair,
    trials: u32,
    /// Snapshots that found nothing new are kept too, since a game's later states need no new code to reach.
    is_new: bool,
}

/// A key, for how long it is held, and when the next follows.
struct Press(Key, Time, Time);

struct Plan {
    start: usize,
    presses: Vec<Press>,
    keeps_end: bool,
}

struct Trial {
    coverage: [Coverage; 2],
    keys: Vec<Key>,
    snapshot: Option<Pair>,
    found: Option<(Vec<(Time, Input)>, Difference)>,
}

struct Search<'a, W> {
    comparison: &'a Comparison,
    workers: &'a W,
    random: Rng,
    starts: Vec<Start>,
    /// Every key, in the order in which they are tried one after another.
    sweep: iter::Cycle<std::vec::IntoIter<Key>>,
    doubted: Option<Comparison>,
    result: Exploration,
}

/// Searches until it finds a difference or time is up. `comparison` itself must show none.
pub fn explore(comparison: &Comparison, seed: u64, workers: &impl Workers) -> Exploration {
    let mut random = Rng::with_seed(seed);
    let mut keys: Vec<_> = Key::ALL.iter().copied().filter(|key| !UNTRIED.contains(key)).collect();
    random.shuffle(&mut keys);
    let result = Exploration { trials: 0, found: None, coverage: Default::default(), keys: BTreeMap::new() };
    let mut search = Search {
        comparison,
        workers,
        random,
        starts: Vec::new(),
        sweep: keys.into_iter().cycle(),
        doubted: None,
        result,
    };
    search.follow_script();
    while search.result.found.is_none() && !workers.is_out_of_time() {
        search.round();
    }
    Exploration { found: search.result.found.or(search.doubted), ..search.result }
}

impl<W: Workers> Search<'_, W> {
    fn follow_script(&mut self) {
        let script = &self.comparison.script;
        let bare =
            Comparison { script: Default::default(), limit: Some(Time::NEVER), ..self.comparison.clone() };
        let mut snapshot = bare.live();
        let first = bare.machines[0].now();
        let mut inputs = script.inputs().filter(|&(at, _)| at >= first).peekable();
        let length = script.end().min(self.comparison.end()) - first;
        self.keep(snapshot.clone(), true);
        for part in (1..=WAYPOINTS).filter(|_| length > Time::ZERO) {
            let time = first + Time::from_ticks(length.ticks() / WAYPOINTS * part) + Time::from_millis(1);
            while let Some((at, input)) = inputs.next_if(|&(at, _)| at <= time) {
                snapshot.give_at(at, input);
            }
            if self.workers.is_out_of_time() || snapshot.advance(time).is_some() {
                break;
            }
            snapshot.add_coverage(&mut self.result.coverage);
            self.keep(snapshot.clone(), true);
        }
    }

    fn keep(&mut self, snapshot: Pair, is_new: bool) {
        if self.starts.len() >= MOST_SNAPSHOTS {
            let worn = (1..self.starts.len())
                .max_by_key(|&index| (!self.starts[index].is_new, self.starts[index].trials));
            worn.map(|index| self.starts.remove(index));
        }
        self.starts.push(Start { snapshot, trials: 0, is_new });
    }

    fn round(&mut self) {
        let plans: Vec<_> = (0..ROUND).map(|_| self.plan()).collect();
        let (starts, coverage, workers) = (&self.starts, &self.result.coverage, self.workers);
        let limit = self.comparison.limit.unwrap_or(Time::NEVER);
        let trials = workers.map(&plans, |plan| {
            let snapshot = (!workers.is_out_of_time()).then(|| starts[plan.start].snapshot.clone())?;
            run(snapshot, plan, coverage.clone(), limit, workers)
        });
        for trial in trials.into_iter().map_while(|trial| trial) {
            self.result.trials += 1;
            let new: u32 =
                self.result.coverage.iter_mut().zip(&trial.coverage).map(|(all, it)| all.merge(it)).sum();
            for key in trial.keys {
                *self.result.keys.entry(key).or_default() += 1;
            }
            trial.snapshot.into_iter().for_each(|snapshot| self.keep(snapshot, new > 0));
            if let Some((inputs, difference)) = trial.found {
                self.confirm(inputs, difference);
                if self.result.found.is_some() {
                    return;
                }
            }
        }
    }

    /// Takes a difference unless A's own speed could account for it.
    fn confirm(&mut self, inputs: Vec<(Time, Input)>, difference: Difference) {
        let found = self.comparison.with_inputs(&inputs, &difference);
        match found.doubt(&difference, self.workers) {
            Some(_) => _ = self.doubted.get_or_insert(found),
            None => self.result.found = Some(shrink(found, difference, self.workers)),
        }
    }

    fn plan(&mut self) -> Plan {
        let weight = |start: &Start| (if start.is_new { 4096 } else { 512 }) / (start.trials + 2) + 1;
        let mut left = self.random.u32(..self.starts.iter().map(weight).sum::<u32>());
        let start =
            self.starts.iter().position(|it| left.checked_sub(weight(it)).map(|rest| left = rest).is_none());
        let start = start.unwrap_or(0);
        self.starts[start].trials += 1;

        let learnt: Vec<_> = self.result.keys.keys().copied().chain(ARROWS).collect();
        let few: Vec<_> = (0..3).filter_map(|_| self.random.choice(&learnt).copied()).collect();
        let everyday = [&ARROWS[..], &ARROWS, &USUAL].concat();
        let pools = [&ARROWS[..], &everyday, &everyday, &learnt, &learnt, &few, &[], &[]];
        let pool = pools[self.random.usize(..pools.len())];
        let pace = PACES[self.random.usize(..PACES.len())];
        let holds = self.random.u8(..3) == 0;
        let presses = (0..self.random.usize(PRESSES)).filter_map(|_| {
            let key = self.random.choice(pool).copied().or_else(|| self.sweep.next())?;
            let length = self.random.u64(pace..2 * pace);
            let hold = if holds { length - 10 } else { SHORT_HOLD };
            Some(Press(key, Time::from_millis(hold), Time::from_millis(length)))
        });
        Plan { start, presses: presses.collect(), keeps_end: self.random.u8(..3) == 0 }
    }
}

/// `None` if time ran out first.
fn run(
    mut snapshot: Pair,
    plan: &Plan,
    coverage: [Coverage; 2],
    limit: Time,
    workers: &impl Workers,
) -> Option<Trial> {
    let mut trial = Trial { coverage, keys: Vec::new(), snapshot: None, found: None };
    let mut verdict = None;
    let is_down = |(_, input): &(Time, Input)| matches!(input, Input::KeyDown(_));
    let downs = snapshot.inputs.iter().filter(|it| is_down(it)).count();
    if 2 * downs > snapshot.inputs.len() {
        snapshot.give(Input::ReleaseAll);
    }
    for &Press(key, hold, length) in &plan.presses {
        let at = snapshot.next_free();
        if verdict.is_some() || at + length > limit {
            break;
        } else if workers.is_out_of_time() {
            return None;
        }
        snapshot.give_at(at, Input::KeyDown(key));
        snapshot.give_at(at + hold, Input::KeyUp(key));
        verdict = snapshot.advance(at + length - Time::from_millis(1));
        if snapshot.add_coverage(&mut trial.coverage) {
            trial.keys.push(key);
            trial.snapshot = verdict.is_none().then(|| snapshot.clone()).or(trial.snapshot);
        }
    }
    if verdict.is_none() {
        if plan.keeps_end && trial.snapshot.is_none() {
            trial.snapshot = Some(snapshot.clone());
        }
        verdict = snapshot.finish();
    }
    if let Some(Verdict::Different(difference)) = verdict {
        trial.found = Some((snapshot.inputs, difference));
    }
    Some(trial)
}
