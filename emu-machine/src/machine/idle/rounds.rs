//! Decides from a loop's rounds whether it only waits, and until when.

use emu_core::{Phase, Time};
use emu_vga::{Adapter, DISPLAY_DISABLED};

use super::probe::Status;
use super::taint::Shape;
use crate::Statistics;

/// Enough to cover two scan lines on the fastest machine.
const MOST_ROUNDS: usize = 64;
/// Enough for readings of the timer to reach every place where a wait keeps them.
const MOST_TIMED_ROUNDS: usize = 6;

pub(super) struct Round {
    pub start: Statistics,
    pub end: Statistics,
    pub status: Status,
    pub state: State,
}

/// At the end of a round. What holds readings of the timer is in `readings` alone.
#[derive(PartialEq)]
pub(super) struct State {
    pub cpu: Phase,
    /// The bytes that differ from what they were before the first round.
    pub memory: Vec<(u32, u8)>,
    pub readings: Shape,
}

impl Round {
    fn cost(&self) -> (Time, u64, u32) {
        (
            self.end.elapsed - self.start.elapsed,
            self.end.instructions - self.start.instructions,
            self.status.count,
        )
    }

    fn blanking(&self) -> usize {
        (self.status.last & DISPLAY_DISABLED).into()
    }
}

pub(super) enum Verdict {
    Undecided,
    Works,
    WaitsUntil(Time),
}

#[derive(Default)]
pub(super) struct Rounds {
    count: usize,
    /// The last round that saw the display enabled, and the last that saw it disabled.
    latest: [Option<Round>; 2],
    /// Which of the two came last.
    previous: usize,
    /// Which of the two has been seen to follow which.
    followed: [[bool; 2]; 2],
    since: Time,
}

impl Rounds {
    /// For a loop that reads the timer. If this round repeats the last, so will others `until` then.
    pub fn add_timed(&mut self, round: Round, until: Option<Time>) -> Verdict {
        self.count += 1;
        let repeats = self.latest[0].as_ref().is_some_and(|last| last.state == round.state);
        let works = round.status.count > 0 || self.count > MOST_TIMED_ROUNDS;
        self.latest[0] = Some(round);
        match until {
            _ if works => Verdict::Works,
            Some(until) if repeats => Verdict::WaitsUntil(until),
            _ => Verdict::Undecided,
        }
    }

    pub fn add(&mut self, round: Round, video: &Adapter) -> Verdict {
        self.count += 1;
        let (blanking, (period, _, reads), now) = (round.blanking(), round.cost(), round.end.elapsed);
        let contradicts = self.latest.iter().flatten().any(|earlier| {
            earlier.cost() != round.cost() || earlier.blanking() == blanking && earlier.state != round.state
        });
        if self.count > MOST_ROUNDS || contradicts && self.count > 2 {
            return Verdict::Works;
        }
        if contradicts || self.count == 1 {
            // The first round may have begun with leftovers from before the loop, or missed the CPU's cache.
            (self.latest, self.since) = ([None, None], round.start.elapsed);
        } else {
            self.followed[self.previous][blanking] = true;
        }
        let repeated = self.latest[blanking].is_some() && self.previous == blanking;
        let steady_until =
            if reads == 0 { Time::NEVER } else { video.status_holds_until(u8::MAX, round.start.elapsed) };
        (self.previous, self.latest[blanking]) = (blanking, Some(round));

        // Within a scan line there is too little to skip.
        if repeated && steady_until > now + (period * 8).max(Time::from_micros(40)) {
            Verdict::WaitsUntil(steady_until)
        } else if reads == 1 && self.followed == [[true; 2]; 2] {
            // Whatever one round reads, the next takes as long and ends in a state that depends on its own
            // reading alone. So the loop does not care about the scan lines, and waits for the retrace.
            Verdict::WaitsUntil(video.status_holds_until(!DISPLAY_DISABLED, self.since))
        } else if reads > 1 && self.count > 2 {
            Verdict::Works
        } else {
            Verdict::Undecided
        }
    }
}
