//! Ties emulated time to the host's clock.

use std::time::{Duration, Instant};

use emu_core::Time;

/// A host that falls further behind than this gives the time up, since a game that rushed to make
/// good a long stall could not be played.
const MOST_LAG: Time = Time::from_millis(250);

/// Counts from one fixed moment, so that the errors of sleeping never add up.
pub struct Pacer {
    host_origin: Instant,
    guest_origin: Time,
    /// Emulated seconds to one of the host's.
    speed: u32,
}

impl Pacer {
    pub fn new(host: Instant, guest: Time) -> Self {
        Self { host_origin: host, guest_origin: guest, speed: 1 }
    }

    /// Goes on from here at `speed`, which is 0 to stand still.
    pub fn set_speed(&mut self, speed: u32, host: Instant, guest: Time) {
        if speed != self.speed {
            *self = Self { host_origin: host, guest_origin: guest, speed };
        }
    }

    /// The time that a machine now at `guest` should have reached.
    pub fn due(&mut self, host: Instant, guest: Time) -> Time {
        let due = self.guest_origin + Time::from(host - self.host_origin) * self.speed.into();
        if due - guest > MOST_LAG {
            (self.host_origin, self.guest_origin) = (host, guest + MOST_LAG);
            return self.guest_origin;
        }
        due
    }

    /// How long until `guest` is due.
    pub fn time_until(&self, host: Instant, guest: Time) -> Duration {
        let from_origin = Duration::from(guest - self.guest_origin).checked_div(self.speed);
        from_origin.unwrap_or(Duration::MAX).saturating_sub(host - self.host_origin)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uneven_wake_ups_lose_no_time() {
        let start = Instant::now();
        let mut pacer = Pacer::new(start, Time::from_secs(5));
        let (mut host, mut guest) = (start, Time::from_secs(5));
        for turn in 0..3000 {
            host += Duration::from_millis(turn % 21);
            guest = pacer.due(host, guest);
        }
        assert_eq!(guest, Time::from_secs(5) + Time::from(host - start));
        assert_eq!(pacer.time_until(host, guest + Time::from_millis(7)), Duration::from_millis(7));
        assert_eq!(pacer.time_until(host, Time::ZERO), Duration::ZERO);
    }

    #[test]
    fn a_pause_takes_no_emulated_time_and_fast_forward_takes_more() {
        let start = Instant::now();
        let mut pacer = Pacer::new(start, Time::ZERO);
        pacer.set_speed(0, start, Time::ZERO);
        let resumed = start + Duration::from_secs(9);
        assert_eq!(pacer.due(resumed, Time::ZERO), Time::ZERO);
        pacer.set_speed(8, resumed, Time::ZERO);
        assert_eq!(pacer.due(resumed + Duration::from_millis(10), Time::ZERO), Time::from_millis(80));
    }

    #[test]
    fn a_long_stall_is_not_made_good() {
        let start = Instant::now();
        let mut pacer = Pacer::new(start, Time::ZERO);
        assert_eq!(pacer.due(start + Duration::from_secs(60), Time::ZERO), MOST_LAG);
        let later = start + Duration::from_millis(60_010);
        assert_eq!(pacer.due(later, MOST_LAG), MOST_LAG + Time::from_millis(10));
    }
}
