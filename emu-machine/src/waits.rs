//! How much longer than RAM the expansion bus holds the CPU.
//!
//! An AT's 8-bit cycle is 6 clocks at about 8 MHz, which with the instruction makes the usual microsecond
//! for a port. Abrash's Graphics Programming Black Book gives about 1 µs for a read of an ISA VGA and 15 to 20
//! clocks of a 486/33 for a write (chapter 45). An XT adds one wait state to a port, and its CGA three to eight.

use emu_core::{Size, Time};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waits {
    /// For each byte.
    port: Time,
    /// For each transfer of `width` bytes.
    video_read: Time,
    video_write: Time,
    width: u32,
}

impl Waits {
    pub const I486DX2_50: Self = Self::at(720, 900, 450);
    pub const I386DX_33: Self = Self::at(720, 900, 550);
    pub const I386SX_20: Self = Self::at(650, 1000, 700);
    pub const I286_12: Self = Self::at(580, 1000, 850);
    pub const XT: Self = Self { width: 1, ..Self::at(210, 1150, 1150) };

    /// Takes nanoseconds.
    const fn at(port: u64, video_read: u64, video_write: u64) -> Self {
        Self {
            port: Time::from_nanos(port),
            video_read: Time::from_nanos(video_read),
            video_write: Time::from_nanos(video_write),
            width: 2,
        }
    }

    #[inline]
    pub fn port(&self, size: Size) -> Time {
        self.port * size.bytes().into()
    }

    #[inline]
    pub fn video_read(&self, address: u32, size: Size) -> Time {
        self.video_read * self.transfers(address, size)
    }

    #[inline]
    pub fn video_write(&self, address: u32, size: Size) -> Time {
        self.video_write * self.transfers(address, size)
    }

    #[inline]
    fn transfers(&self, address: u32, size: Size) -> u64 {
        if self.width == 1 { size.bytes().into() } else { (address % 2 + size.bytes()).div_ceil(2).into() }
    }
}
