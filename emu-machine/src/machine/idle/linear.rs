//! Values that are sums of timer readings, and the ranges that they keep to while the count falls.

use std::ops::Range;

pub(super) const MOST_READINGS: usize = 16;

/// A constant plus a multiple of each reading, the oldest first.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Linear {
    pub constant: i64,
    multiples: [i8; MOST_READINGS],
}

impl Linear {
    pub fn constant(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }

    pub fn reading(index: usize) -> Option<Self> {
        let mut reading = Self::default();
        *reading.multiples.get_mut(index)? = 1;
        Some(reading)
    }

    pub fn plus(mut self, times: i8, other: Self) -> Option<Self> {
        self.constant += i64::from(times) * other.constant;
        for (mine, theirs) in self.multiples.iter_mut().zip(other.multiples) {
            *mine = mine.checked_add(theirs.checked_mul(times)?)?;
        }
        Some(self)
    }

    pub fn oldest_reading(&self) -> Option<usize> {
        self.multiples.iter().position(|&multiple| multiple != 0)
    }

    /// With the readings numbered backwards from the last of so many.
    pub fn aged(mut self, readings: usize) -> Self {
        self.multiples[..readings.min(MOST_READINGS)].reverse();
        self
    }

    /// Whether it is in `range` for any readings that fall, one after another, from `counts` to `floor`.
    pub fn stays_in(&self, range: &Range<i64>, counts: &[u16], floor: u16) -> bool {
        let top = self.oldest_reading().and_then(|oldest| counts.get(oldest)).map_or(0, |&it| it.into());
        let multiples = || self.multiples.iter().filter(|&&it| it != 0).map(|&it| i64::from(it));
        let terms = multiples().count() as i64;
        // Its extremes are where the first few readings are as high as can be, and the rest as low.
        (0..=terms).all(|high| {
            let count = |index| if index < high { top - index } else { i64::from(floor) + terms - 1 - index };
            let sum: i64 = (0..).zip(multiples()).map(|(index, multiple)| multiple * count(index)).sum();
            range.contains(&(self.constant + sum))
        })
    }
}
