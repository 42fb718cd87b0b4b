//! What the leader tells the follower.

use std::collections::BTreeSet;
use std::sync::Arc;

use emu_core::Time;
use emu_dos::DosPath;
use emu_machine::{Clocks, Signal};

use super::output::Output;
use super::timeline::{Clock, Tail, Timing};
use crate::coverage::Coverage;

/// A step of the leader's, or a part of a long one.
#[derive(Clone, Default)]
pub struct Leg {
    pub(super) waits: Vec<(Clock, Mark)>,
    pub(super) beats: Vec<Beat>,
    pub(super) inputs: Vec<Delivery>,
    /// The leader's ticks were put off until it waited, at some time in the leg.
    pub(super) defers: bool,
    /// The leader's time at its end.
    pub(super) until: Time,
    pub(super) end: Option<Box<End>>,
}

impl Leg {
    pub(super) fn len(&self) -> usize {
        self.waits.len() + self.beats.len() + self.inputs.len()
    }
}

/// One wait or lone reading.
#[derive(Clone, Copy)]
pub struct Mark {
    /// What its first poll saw.
    pub clocks: Clocks,
    /// Its last poll, which is never if the leg was cut short first.
    pub end: Time,
    pub tail: Tail,
}

/// At which of its own polls the follower takes a beat or a delivery, if no later mark brings it along.
#[derive(Clone, Copy, Debug, Default)]
pub struct Due {
    /// The first from this position on that has this many polls of the keyboard before it.
    pub time: Option<Time>,
    pub key_polls: u64,
    /// It is not given early until there have been this many turns to the keyboard.
    pub key_turns: u64,
    /// A look at the keyboard with that many before it, at whatever position.
    pub at_look: bool,
    /// Whenever it has gone long without polling.
    pub when_idle: bool,
    /// The leader got it as it looked at the keyboard, and so cannot have missed it.
    pub was_seen: bool,
    /// That look found a keystroke. Such looks are not counted, so no other input may come at one.
    pub at_keystroke: bool,
}

impl Due {
    pub fn is_at_clock(&self) -> bool {
        !self.was_seen && !self.when_idle
    }
}

/// Ticks that the leader's handler was given at one poll.
#[derive(Clone, Copy)]
pub struct Beat {
    /// In clocks of the timer.
    pub length: u64,
    pub due: Due,
    /// Once the handler had returned.
    pub clocks: Clocks,
}

/// Input that the leader was given at one poll.
#[derive(Clone)]
pub struct Delivery {
    pub signals: Vec<Signal>,
    pub due: Due,
    pub clocks: Clocks,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// A wait began after the output had changed.
    Wait,
    Exit(u8),
    /// The time is up, in a wait. If asked, the leader goes on to the end of the step.
    Limit,
    Fault(String),
    /// It was given up on. `is_still` if its output has stopped changing.
    Unfinished {
        is_still: bool,
    },
}

impl Ending {
    pub fn finishes_step(&self) -> bool {
        matches!(self, Self::Wait | Self::Exit(_))
    }
}

#[derive(Clone)]
pub struct End {
    pub ending: Ending,
    pub output: Output,
    pub timing: Timing,
    pub clocks: Clocks,
    pub trail: Arc<Trail>,
    /// No step follows.
    pub is_last: bool,
}

/// What a side has touched since it started.
#[derive(Clone, Default)]
pub struct Trail {
    pub coverage: Coverage,
    pub files_read: BTreeSet<DosPath>,
    pub programs: BTreeSet<DosPath>,
    /// The services and devices that it asked for in vain.
    pub notices: Vec<String>,
}
