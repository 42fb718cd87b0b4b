//! How much longer than RAM the expansion bus holds the CPU. docs/accuracy.md gives the source of each figure.

use emu_core::{Burst, Size, Time};
use serde::{Deserialize, Serialize};

/// Text and CGA modes are mapped from here, and the VGA's own graphics modes below.
const TEXT_WINDOW: u32 = 0xB_0000;

/// The time of one transfer to or from video memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Window {
    read: Time,
    write: Time,
}

/// Takes nanoseconds.
const fn window(read: u64, write: u64) -> Window {
    Window { read: Time::from_nanos(read), write: Time::from_nanos(write) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waits {
    /// For each byte.
    port: Time,
    text: Window,
    /// In graphics the display leaves the CPU fewer of the memory's cycles.
    graphics: Window,
    /// Whether a transfer can carry a word.
    wide: bool,
    /// How many writes the CPU can leave on their way.
    buffers: u8,
}

impl Waits {
    /// An AT's 8-bit port cycle is 6 clocks at 8.33 MHz.
    pub const I386DX_33: Self = Self {
        port: Time::from_nanos(720),
        text: window(720, 480),
        graphics: window(1000, 480),
        wide: true,
        buffers: 0,
    };
    pub const I486DX2_50: Self =
        Self { text: window(600, 300), graphics: window(1000, 500), buffers: 4, ..Self::I386DX_33 };
    pub const I386SX_20: Self = Self { graphics: window(1680, 1680), ..Self::I386DX_33 };
    pub const I286_12: Self = Self {
        port: Time::from_nanos(500),
        text: window(1500, 1250),
        graphics: window(1500, 1250),
        ..Self::I386DX_33
    };
    /// One wait state for a port, and on average five and a half for the CGA.
    pub const XT: Self = Self {
        port: Time::from_nanos(210),
        text: window(1150, 1150),
        graphics: window(1150, 1150),
        wide: false,
        buffers: 0,
    };

    pub fn longest(&self) -> Time {
        [self.text, self.graphics]
            .iter()
            .fold(self.port, |time, window| time.max(window.read).max(window.write))
    }

    #[inline]
    fn window(&self, address: u32) -> &Window {
        if address < TEXT_WINDOW { &self.graphics } else { &self.text }
    }

    #[inline]
    fn transfers(&self, address: u32, size: Size) -> u64 {
        if self.wide { (address % 2 + size.bytes()).div_ceil(2) } else { size.bytes() }.into()
    }
}

/// The writes to video memory that the CPU has left on their way. Any other access waits behind them.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct WriteBuffer {
    empty_at: Time,
}

impl WriteBuffer {
    #[inline]
    pub fn port(&self, waits: &Waits, size: Size, now: Time) -> Time {
        self.empty_at - now + waits.port * size.bytes().into()
    }

    #[inline]
    pub fn read(&self, waits: &Waits, address: u32, size: Size, now: Time) -> Time {
        self.empty_at - now + waits.window(address).read * waits.transfers(address, size)
    }

    #[inline]
    pub fn write(&mut self, waits: &Waits, address: u32, size: Size, now: Time) -> Time {
        let cost = waits.window(address).write * waits.transfers(address, size);
        self.empty_at = self.empty_at.max(now) + cost;
        self.empty_at - now - cost * waits.buffers.into()
    }

    /// Moves `now` past as many of a burst's writes as start in time, and says how many.
    #[inline]
    pub fn write_burst(&mut self, waits: &Waits, burst: &Burst<'_>, now: &mut Time) -> u32 {
        let (mut done, mut last_pair) = (0, None);
        while done < burst.count && *now < burst.deadline {
            if done % 2 == 0 && done > 0 {
                // Once two writes leave the backlog as they found it, so will every further two.
                let backlog = self.empty_at - *now;
                if let Some((start, _)) = last_pair.filter(|&(_, before)| before == backlog) {
                    let period = (*now - start).max(Time::from_ticks(1));
                    let pairs = ((burst.deadline - *now) / period).min(((burst.count - done) / 2).into());
                    (*now, self.empty_at) = (*now + period * pairs, self.empty_at + period * pairs);
                    (done, last_pair) = (done + 2 * pairs as u32, None);
                    continue;
                }
                last_pair = Some((*now, backlog));
            }
            *now += burst.pace.of(done);
            *now += self.write(waits, burst.address, burst.size, *now);
            done += 1;
        }
        done
    }

    /// Empties the buffer, for a service, whose accesses all happen at one instant. Returns how long that takes.
    #[inline]
    pub fn drain(&mut self, now: Time) -> Time {
        std::mem::take(&mut self.empty_at) - now
    }
}

#[cfg(test)]
mod tests {
    use emu_core::{Feed, Pace};

    use super::*;

    #[test]
    fn a_burst_takes_as_long_as_its_writes_one_by_one() {
        let nanos = Time::from_nanos;
        for waits in [Waits::I486DX2_50, Waits::I386SX_20, Waits::XT] {
            for pace in [[60, 60], [60, 120], [499, 499], [480, 530], [2000, 2060]] {
                for (count, deadline) in [(1, 9), (7, 9_000), (255, 20_001), (256, 999_999)] {
                    let (pace, deadline) = (Pace(pace.map(nanos)), nanos(deadline));
                    let (address, size) = (0xA_0000, Size::Word);
                    let burst = Burst { address, size, count, feed: Feed::Value(0), pace, deadline };
                    let mut plain = WriteBuffer { empty_at: nanos(1700) };
                    let (mut bulk, mut end) = (plain, Time::ZERO);
                    let (mut done, mut now) = (0, Time::ZERO);
                    while done < count && now < deadline {
                        now += pace.of(done);
                        now += plain.write(&waits, address, size, now);
                        done += 1;
                    }
                    assert_eq!(bulk.write_burst(&waits, &burst, &mut end), done);
                    assert_eq!((end, bulk.empty_at), (now, plain.empty_at));
                }
            }
        }
    }
}
