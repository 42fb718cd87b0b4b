//! One of the OPL2's two timers, which programs use to find the card.

use emu_core::Time;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timer {
    /// The period of the free-running clock that it counts.
    step: Time,
    preset: u8,
    /// The first overflow that `flag` does not yet show. Never, while it is stopped.
    overflow: Time,
    masked: bool,
    flag: bool,
}

impl Timer {
    pub fn new(step: Time) -> Self {
        Self { step, preset: 0, overflow: Time::NEVER, masked: false, flag: false }
    }

    fn period(&self) -> Time {
        self.step * (0x100 - u64::from(self.preset))
    }

    pub fn flag(&self, now: Time) -> bool {
        self.flag || !self.masked && now >= self.overflow
    }

    fn catch_up(&mut self, now: Time) {
        self.flag = self.flag(now);
        if now >= self.overflow {
            self.overflow += self.period() * (1 + (now - self.overflow) / self.period());
        }
    }

    /// The count starts from `preset` at the next start or overflow.
    pub fn set_preset(&mut self, preset: u8, now: Time) {
        self.catch_up(now);
        self.preset = preset;
    }

    pub fn reset_flag(&mut self, now: Time) {
        self.catch_up(now);
        self.flag = false;
    }

    pub fn control(&mut self, start: bool, masked: bool, now: Time) {
        self.catch_up(now);
        self.masked = masked;
        self.flag &= !masked;
        if !start {
            self.overflow = Time::NEVER;
        } else if self.overflow == Time::NEVER {
            self.overflow = now - now % self.step + self.period();
        }
    }
}
