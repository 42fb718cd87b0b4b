//! Time and instructions, counted together so that a jump settles both with one addition.

use std::ops::{Add, AddAssign, Sub, SubAssign};

use crate::Time;

/// Ticks in the upper bits, and instructions in the lower.
///
/// A price takes time and gives instructions, so subtracting one from a balance brings its ticks towards zero and
/// its count up. The count never goes below zero or outgrows its bits, so the sign is that of the ticks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ledger(i64);

const COUNT_BITS: u32 = 20;

impl Ledger {
    /// A price that no balance covers.
    pub const UNAFFORDABLE: Self = Self(1 << 61);

    #[inline(always)]
    pub fn time(time: Time) -> Self {
        Self((time.ticks() as i64) << COUNT_BITS)
    }

    /// The price of one instruction that takes `ticks`.
    #[inline(always)]
    pub fn instruction(ticks: u32) -> Self {
        Self((i64::from(ticks) << COUNT_BITS) - 1)
    }

    /// Of a balance.
    #[inline(always)]
    pub fn ticks(self) -> i64 {
        self.0 >> COUNT_BITS
    }

    /// Of a balance.
    #[inline(always)]
    pub fn instructions(self) -> u64 {
        self.0 as u64 % (1 << COUNT_BITS)
    }

    /// Of a price.
    #[inline(always)]
    pub fn duration(self) -> Time {
        Time::from_ticks((self.0 as u64).wrapping_add((1 << COUNT_BITS) - 1) >> COUNT_BITS)
    }

    #[inline(always)]
    pub fn is_overdrawn(self) -> bool {
        self.0 < 0
    }
}

impl Add for Ledger {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl Sub for Ledger {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}

impl AddAssign for Ledger {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Ledger {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}
