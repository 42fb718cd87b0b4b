//! The date and time of a directory entry.

use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

/// Packed as on disk: years since 1980, month and day; hours, minutes and pairs of seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Timestamp {
    pub date: u16,
    pub time: u16,
}

impl Timestamp {
    /// `None` if the guest stored an impossible date.
    pub fn to_datetime(self) -> Option<DateTime> {
        let field = |word: u16, shift: u8, mask: u16| (word >> shift & mask) as i8;
        let (year, month, day) = (field(self.date, 9, 127), field(self.date, 5, 15), field(self.date, 0, 31));
        let (hour, minute) = (field(self.time, 11, 31), field(self.time, 5, 63));
        DateTime::new(1980 + i16::from(year), month, day, hour, minute, field(self.time, 0, 31) * 2, 0).ok()
    }
}

impl Default for Timestamp {
    /// The start of 1980.
    fn default() -> Self {
        Self { date: 1 << 5 | 1, time: 0 }
    }
}

impl From<DateTime> for Timestamp {
    fn from(at: DateTime) -> Self {
        let Ok(years) = u16::try_from(at.year() - 1980) else { return Self::default() };
        Self {
            date: years.min(127) << 9 | (at.month() as u16) << 5 | at.day() as u16,
            time: (at.hour() as u16) << 11 | (at.minute() as u16) << 5 | (at.second() as u16 / 2),
        }
    }
}
