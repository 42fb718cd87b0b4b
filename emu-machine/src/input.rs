//! What a person does to the machine, and when.

use std::collections::VecDeque;

use emu_core::Time;
use serde::{Deserialize, Serialize};

use crate::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Input {
    /// The keyboard repeats the key by itself until it comes up. A key that is already down is left alone.
    KeyDown(Key),
    KeyUp(Key),
    /// Lets go of every key, as when the window loses focus.
    ReleaseAll,
    /// The pointer's place in the mode's own pixels, and the buttons held: 1 left, 2 right, 4 middle.
    Mouse {
        x: u16,
        y: u16,
        buttons: u8,
    },
    /// The mouse moves by so many of the mode's pixels, which no edge of the screen limits.
    MouseMotion {
        dx: i16,
        dy: i16,
        buttons: u8,
    },
}

/// Input that has yet to happen, in order of time and then of arrival.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputQueue(VecDeque<(Time, Input)>);

impl InputQueue {
    pub fn push(&mut self, at: Time, input: Input) {
        let index = self.0.partition_point(|&(time, _)| time <= at);
        self.0.insert(index, (at, input));
    }

    pub fn next_time(&self) -> Time {
        self.0.front().map_or(Time::NEVER, |&(time, _)| time)
    }

    pub fn pop_due(&mut self, now: Time) -> Option<(Time, Input)> {
        self.0.pop_front_if(|&mut (time, _)| time <= now)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Time, Input)> {
        self.0.iter().copied()
    }
}
