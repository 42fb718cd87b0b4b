//! How much longer than RAM the expansion bus holds the CPU. docs/accuracy.md gives the source of each figure.

use emu_core::{Size, Time};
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

    /// Empties the buffer, for a service, whose accesses all happen at one instant. Returns how long that takes.
    #[inline]
    pub fn drain(&mut self, now: Time) -> Time {
        std::mem::take(&mut self.empty_at) - now
    }
}
