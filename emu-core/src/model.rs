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
    /// CPU clocks that a read of RAM takes beyond the shortest bus cycle.
    pub read_waits: u8,
    pub write_waits: u8,
    /// How long DRAM refresh holds the bus, once every 15 µs.
    pub refresh: Time,
}

impl Model {
    pub const I486DX2_50: Self = Self {
        chip: Chip::I80486,
        clock: Time::from_cycles(1, 50_000_000),
        fpu: true,
        read_waits: 0,
        write_waits: 4,
        refresh: Time::ZERO,
    };

    pub const I386DX_33: Self = Self {
        chip: Chip::I80386Dx,
        clock: Time::from_nanos(30),
        fpu: false,
        read_waits: 0,
        write_waits: 1,
        refresh: Time::ZERO,
    };

    pub const I386SX_20: Self = Self {
        chip: Chip::I80386Sx,
        clock: Time::from_nanos(50),
        fpu: false,
        read_waits: 0,
        write_waits: 1,
        refresh: Time::from_nanos(625),
    };

    pub const I286_12: Self = Self {
        chip: Chip::I80286,
        clock: Time::from_cycles(1, 12_000_000),
        fpu: false,
        read_waits: 1,
        write_waits: 1,
        refresh: Time::from_nanos(625),
    };

    pub const XT: Self = Self {
        chip: Chip::I8088,
        clock: Time::CRYSTAL.times(3),
        fpu: false,
        read_waits: 0,
        write_waits: 0,
        refresh: Time::CRYSTAL.times(3 * 5),
    };
}
