//! Which processor is fitted, and how fast its memory is.

use serde::{Deserialize, Serialize};

use crate::{Size, Time};

/// In order of age, so that `chip >= Chip::I80286` asks for a feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Chip {
    I8088,
    I8086,
    I80286,
    I80386Sx,
    I80386Dx,
    I80486,
}

impl Chip {
    /// The 8086 and 8088 have no exceptions but the divide error, and wrap where later chips fault.
    #[inline]
    pub fn is_808x(self) -> bool {
        self < Self::I80286
    }

    #[inline]
    pub fn is_32_bit(self) -> bool {
        self >= Self::I80386Sx
    }

    /// The width of the data bus.
    pub fn bus(self) -> Size {
        match self {
            Self::I8088 => Size::Byte,
            Self::I8086 | Self::I80286 | Self::I80386Sx => Size::Word,
            Self::I80386Dx | Self::I80486 => Size::Dword,
        }
    }

    /// Clocks in a bus cycle with no wait state.
    pub(crate) fn bus_cycle(self) -> u32 {
        if self.is_808x() { 4 } else { 2 }
    }

    /// Bytes in the prefetch queue.
    pub(crate) fn queue(self) -> u32 {
        match self {
            Self::I8088 => 4,
            Self::I8086 | Self::I80286 => 6,
            Self::I80386Sx | Self::I80386Dx => 16,
            Self::I80486 => 32,
        }
    }
}

/// A processor on its board.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Model {
    pub chip: Chip,
    /// The period of the CPU's clock.
    pub clock: Time,
    pub fpu: bool,
    /// CPU clocks that an access to RAM takes beyond the shortest bus cycle.
    pub read_waits: u8,
    pub write_waits: u8,
    /// A repeated store stays within one open page of DRAM.
    pub string_write_waits: u8,
    /// How long DRAM refresh holds the bus, once every 15 µs.
    pub refresh: Time,
    /// The 16-byte lines in the cache, if there is one, and the CPU clocks that a miss takes.
    pub cache_lines: u16,
    pub line_fill: u8,
}

/// An AT's refresh cycle, with the hand-over of the bus, is about eight clocks of its 8 MHz bus.
const AT_REFRESH: Time = Time::from_micros(1);

/// docs/accuracy.md gives the source of each figure.
impl Model {
    /// A 25 MHz bus with no second-level cache. In bus clocks, a line fills in 3-2-2-2, and a write takes 3 in
    /// an open page and 6 otherwise.
    pub const I486DX2_50: Self = Self {
        chip: Chip::I80486,
        clock: Time::from_nanos(20),
        fpu: true,
        read_waits: 0,
        write_waits: 10,
        string_write_waits: 4,
        refresh: AT_REFRESH,
        cache_lines: 512,
        line_fill: 18,
    };

    /// A 64 KiB write-through cache, with no wait state on a hit, in front of DRAM with three.
    pub const I386DX_33: Self = Self {
        chip: Chip::I80386Dx,
        clock: Time::from_nanos(30),
        fpu: false,
        read_waits: 0,
        write_waits: 3,
        string_write_waits: 0,
        refresh: AT_REFRESH,
        cache_lines: 4096,
        line_fill: 12,
    };

    /// Page-mode DRAM, where code and data keep closing each other's page.
    pub const I386SX_20: Self = Self {
        chip: Chip::I80386Sx,
        clock: Time::from_nanos(50),
        fpu: false,
        read_waits: 1,
        write_waits: 2,
        string_write_waits: 0,
        refresh: AT_REFRESH,
        cache_lines: 0,
        line_fill: 0,
    };

    /// One wait state throughout, like IBM's AT.
    pub const I286_12: Self = Self {
        chip: Chip::I80286,
        clock: Time::from_cycles(1, 12_000_000),
        read_waits: 1,
        write_waits: 1,
        string_write_waits: 1,
        ..Self::I386SX_20
    };

    /// No wait state. Refresh takes 4 to 6 clocks in every 72.
    pub const XT: Self = Self {
        chip: Chip::I8088,
        clock: Time::CRYSTAL.times(3),
        read_waits: 0,
        write_waits: 0,
        string_write_waits: 0,
        refresh: Time::CRYSTAL.times(3 * 5),
        ..Self::I386SX_20
    };
}
