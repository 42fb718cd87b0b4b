//! The comparer's threads, deadline and progress bar.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{iter, mem, thread};

use anyhow::{Context, Result};
use emu_core::Time;
use emu_debug::compare::{Comparison, Leader, Leg, Outcome, Progress, Workers, counted};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Legs go to the follower so many at a time, with at most so many batches on their way.
const BATCH: usize = 16;
const BATCHES: usize = 2;
/// The leader looks this often whether it is still wanted.
const SLICE: Time = Time::from_millis(250);
/// Work that takes less than this shows no bar.
const PROMPT: Duration = Duration::from_millis(500);

/// Shown on standard error, if that is a terminal.
pub struct Bar {
    bar: ProgressBar,
    started: Instant,
}

impl Bar {
    pub fn new(task: &'static str, length: Time) -> Self {
        let style = ProgressStyle::with_template(match length {
            Time::NEVER => "{prefix} {spinner} {elapsed}",
            _ => "{prefix} [{bar:30}] {percent}% {msg}",
        });
        let bar = ProgressBar::with_draw_target(Some(length.ticks()), ProgressDrawTarget::stderr());
        let bar =
            bar.with_style(style.map_or(ProgressStyle::default_bar(), |style| style.progress_chars("=> ")));
        Self { bar: bar.with_prefix(task), started: Instant::now() }
    }

    pub fn show(&self, position: Time, message: impl FnOnce() -> String) {
        if !self.bar.is_hidden() && self.started.elapsed() >= PROMPT {
            self.bar.set_message(message());
            self.bar.set_position(position.ticks());
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// Runs the two sides on a thread each.
pub fn run(comparison: &Comparison) -> Result<Outcome> {
    let (leader, mut follower) = comparison.start();
    let bar = Bar::new("comparing", comparison.end());
    let (sender, receiver) = mpsc::sync_channel(BATCHES);
    let verdict = thread::scope(|scope| {
        scope.spawn(move || lead(leader, &sender));
        let mut legs = receiver.into_iter().flatten();
        loop {
            match follower.step(&mut legs) {
                Progress::Step => bar.show(follower.time(), || counted(follower.steps(), "step")),
                Progress::Starved => return None,
                Progress::Done(verdict) => return Some(verdict),
            }
        }
    });
    verdict.map(|verdict| follower.outcome(verdict)).context("A stopped before the comparison was over")
}

fn lead(mut leader: Leader, sender: &mpsc::SyncSender<Vec<Leg>>) {
    let mut batch = Vec::new();
    while !leader.is_done() {
        let until = leader.machine().now() + SLICE;
        batch.extend(iter::from_fn(|| leader.leg(until)).take(BATCH));
        if sender.send(mem::take(&mut batch)).is_err() {
            return;
        }
    }
}

/// Every core, until a deadline.
pub struct Pool {
    length: Time,
    bar: Bar,
}

impl Pool {
    pub fn new(task: &'static str, length: Time) -> Self {
        Self { length, bar: Bar::new(task, length) }
    }
}

impl Workers for Pool {
    fn map<T: Sync, R: Send>(&self, jobs: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let next = AtomicUsize::new(0);
        let (sender, receiver) = mpsc::channel();
        thread::scope(|scope| {
            for _ in 0..thread::available_parallelism().map_or(1, usize::from).min(jobs.len()) {
                scope.spawn(|| {
                    let indexes = iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                    indexes.map_while(|index| sender.send((index, work(jobs.get(index)?))).ok()).count()
                });
            }
        });
        let mut results: Vec<_> = receiver.try_iter().collect();
        results.sort_by_key(|&(index, _)| index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    fn is_out_of_time(&self) -> bool {
        let elapsed = Time::from(self.bar.started.elapsed());
        self.bar.show(elapsed, String::new);
        elapsed >= self.length
    }
}
