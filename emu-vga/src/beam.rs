//! Where the beam is, worked out from the clock.

use std::ops::Range;

use emu_core::Time;
use serde::{Deserialize, Serialize};

/// Status bit 0: the beam is outside the picture.
pub const DISPLAY_DISABLED: u8 = 1 << 0;
/// Status bit 3.
pub const VERTICAL_RETRACE: u8 = 1 << 3;

/// The shape of a frame. Positions count from the first visible dot of the first visible line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Timing {
    /// Never zero once a card has filled it in, and nor is `lines`.
    pub line: Time,
    pub display: Time,
    pub lines: u64,
    pub display_lines: u64,
    pub retrace: Range<u64>,
}

impl Timing {
    pub fn frame(&self) -> Time {
        self.line * self.lines
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Beam {
    /// How far into a frame the beam would have been at power-on, had the timing always been this.
    phase: Time,
    #[serde(skip)]
    pub timing: Timing,
    /// The last status worked out, and while it holds.
    #[serde(skip)]
    status: (u8, Range<Time>),
}

impl Beam {
    /// How many lines have been scanned, and how long ago this one began.
    #[inline]
    fn scanned(&self, now: Time) -> (u64, Time) {
        let elapsed = now + self.phase;
        (elapsed / self.timing.line, elapsed % self.timing.line)
    }

    /// The line within the frame, and how long ago it began.
    #[inline]
    pub fn position(&self, now: Time) -> (u64, Time) {
        let (count, into) = self.scanned(now);
        (count % self.timing.lines, into)
    }

    /// How many lines have had the middle of their visible part scanned, and when the next will have.
    pub fn lines_shown(&self, now: Time) -> (u64, Time) {
        let (count, into) = self.scanned(now);
        let middle = Time::from_ticks(self.timing.display.ticks() / 2);
        let passed = u64::from(into >= middle);
        (count + passed, now + middle + self.timing.line * passed - into)
    }

    /// Changes the frame's shape, leaving the beam where it is if that place still exists.
    pub fn retime(&mut self, timing: Timing, now: Time) {
        if timing != self.timing {
            let (line, into) = self.position(now);
            let position =
                timing.line * line.min(timing.lines - 1) + into.min(timing.line - Time::from_ticks(1));
            self.timing = timing;
            self.set_into_frame(position, now);
        }
    }

    /// How long ago this frame began.
    pub fn time_into_frame(&self, now: Time) -> Time {
        (now + self.phase) % self.timing.frame()
    }

    pub fn set_into_frame(&mut self, position: Time, now: Time) {
        let frame = self.timing.frame();
        (self.phase, self.status) = ((position + frame - now % frame) % frame, Default::default());
    }

    #[inline]
    pub fn status(&mut self, now: Time) -> u8 {
        if !self.status.1.contains(&now) {
            self.refresh_status(now);
        }
        self.status.0
    }

    fn refresh_status(&mut self, now: Time) {
        let (line, into) = self.position(now);
        let shown = line < self.timing.display_lines && into < self.timing.display;
        let retrace = if self.timing.retrace.contains(&line) { VERTICAL_RETRACE } else { 0 };
        let until = now + if shown { self.timing.display } else { self.timing.line } - into;
        self.status = (if shown { 0 } else { DISPLAY_DISABLED } | retrace, now..until);
    }

    /// When line `line` next begins, after `now`.
    pub fn next_line(&self, line: u64, now: Time) -> Time {
        let (current, into) = self.position(now);
        let lines = self.timing.lines;
        now + self.timing.line * ((line + lines - current - 1) % lines + 1) - into
    }

    /// The first instant after `now` at which a status bit in `mask` may differ.
    pub fn status_holds_until(&self, mask: u8, now: Time) -> Time {
        let Timing { display, display_lines, ref retrace, .. } = self.timing;
        let (line, into) = self.position(now);
        let mut until = Time::NEVER;
        if mask & DISPLAY_DISABLED != 0 {
            until = if line < display_lines && into < display {
                now + display - into
            } else {
                self.next_line(if line + 1 < display_lines { line + 1 } else { 0 }, now)
            };
        }
        if mask & VERTICAL_RETRACE != 0 && !retrace.is_empty() {
            let edge = if retrace.contains(&line) { retrace.end } else { retrace.start };
            until = until.min(self.next_line(edge, now));
        }
        until
    }
}
