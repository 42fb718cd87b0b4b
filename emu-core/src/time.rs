//! Emulated time, as an integer.

use std::fmt;
use std::ops::{Add, AddAssign, Div, Mul, Rem, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// An instant since power-on, or a span.
///
/// The unit is 1/31.5 GHz, in which the PC's 14.31818 MHz crystal, every profile's CPU clock and a
/// 48 kHz sample all have whole periods. It lasts 18 years; sums and differences saturate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time(u64);

impl Time {
    pub const TICKS_PER_SECOND: u64 = 31_500_000_000;
    pub const ZERO: Self = Self(0);
    /// Later than every instant: the deadline of something that will not happen.
    pub const NEVER: Self = Self(u64::MAX);
    /// One period of the 14.31818 MHz crystal. The timer divides it by 12 and the XT's CPU by 3.
    pub const CRYSTAL: Self = Self(2200);

    pub const fn from_ticks(ticks: u64) -> Self {
        Self(ticks)
    }

    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos.saturating_mul(31).saturating_add(nanos / 2))
    }

    pub const fn from_micros(micros: u64) -> Self {
        Self(Self::TICKS_PER_SECOND / 1_000_000).times(micros)
    }

    pub const fn from_millis(millis: u64) -> Self {
        Self(Self::TICKS_PER_SECOND / 1000).times(millis)
    }

    pub const fn from_secs(secs: u64) -> Self {
        Self(Self::TICKS_PER_SECOND).times(secs)
    }

    /// How long `cycles` periods of a `hertz` clock last, to the nearest tick.
    pub const fn from_cycles(cycles: u64, hertz: u64) -> Self {
        Self(((cycles as u128 * Self::TICKS_PER_SECOND as u128 + hertz as u128 / 2) / hertz as u128) as u64)
    }

    pub const fn ticks(self) -> u64 {
        self.0
    }

    /// Multiplication for constants.
    pub const fn times(self, count: u64) -> Self {
        Self(self.0.saturating_mul(count))
    }

    /// For people to read. Nothing emulated may depend on it.
    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / Self::TICKS_PER_SECOND as f64
    }
}

impl From<Duration> for Time {
    fn from(duration: Duration) -> Self {
        Self::from_nanos(u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX))
    }
}

impl From<Time> for Duration {
    fn from(time: Time) -> Self {
        Self::from_nanos((u128::from(time.0) * 2 / 63) as u64)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.*}s", f.precision().unwrap_or(6), self.as_secs_f64())
    }
}

impl Add for Time {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Time {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Time {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Mul<u64> for Time {
    type Output = Self;
    #[inline]
    fn mul(self, count: u64) -> Self {
        self.times(count)
    }
}

/// How many whole periods fit.
impl Div for Time {
    type Output = u64;
    #[inline]
    fn div(self, period: Self) -> u64 {
        self.0 / period.0
    }
}

/// How far into a period.
impl Rem for Time {
    type Output = Self;
    #[inline]
    fn rem(self, period: Self) -> Self {
        Self(self.0 % period.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_crystal_runs_at_315_over_22_megahertz() {
        assert_eq!(Time::CRYSTAL * 315, Time::from_micros(22));
    }

    #[test]
    fn units_agree() {
        assert_eq!(Time::from_nanos(1_000_000_000), Time::from_secs(1));
        assert_eq!(Time::from_cycles(48, 48_000), Time::from_millis(1));
        assert_eq!(Duration::from(Time::from_millis(1500)), Duration::from_millis(1500));
        assert_eq!(Time::from(Duration::MAX), Time::NEVER);
    }
}
