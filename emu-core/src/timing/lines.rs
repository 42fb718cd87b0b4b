//! Which lines of code are in the 486's cache, or in the one on a 386DX board.
//!
//! Misses are charged for a whole straight run of code at the jump that ends it, so that nothing but a jump has
//! to look. The cache is taken as fully associative and first in, first out, so a hit changes nothing. Data is
//! assumed to hit, and takes no room.

use std::collections::VecDeque;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ram::{self, SIZE};

pub(super) const LINE: u32 = 16;
/// A run that reaches this many lines is charged without waiting for a jump.
pub(super) const LONGEST_RUN: u32 = 16;

/// Up to 25 neighbouring lines, as bits of the [`Resident`] map.
#[derive(Clone, Copy, Default)]
pub(crate) struct Lines {
    byte: u16,
    bits: u32,
}

impl Lines {
    pub(super) fn new(first: u32, last: u32) -> Self {
        Self { byte: (first / 8) as u16, bits: !(u32::MAX << (last - first + 1)) << (first % 8) }
    }
}

/// Bytes in the map, which has a bit for each line: a power of two, so that indexing needs no check.
const MAP: usize = (SIZE / LINE as usize / 8).next_power_of_two();

#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "VecDeque<u32>", into = "VecDeque<u32>")]
pub(crate) struct Resident {
    /// Oldest first.
    order: VecDeque<u32>,
    map: Box<[u8; MAP + 3]>,
}

impl Resident {
    #[inline(always)]
    fn missing(&self, lines: Lines) -> u32 {
        let at = usize::from(lines.byte) % MAP;
        lines.bits & !u32::from_le_bytes([self.map[at], self.map[at + 1], self.map[at + 2], self.map[at + 3]])
    }

    #[inline(always)]
    pub fn holds(&self, lines: Lines) -> bool {
        self.missing(lines) == 0
    }

    /// Brings in those of `lines` that are missing, and says how many were.
    pub fn fill(&mut self, lines: Lines, capacity: u16) -> u32 {
        let missing = self.missing(lines);
        for bit in (0..32).filter(|bit| missing >> bit & 1 != 0) {
            self.insert(u32::from(lines.byte) * 8 + bit);
            if self.order.len() > capacity.into()
                && let Some(oldest) = self.order.pop_front()
            {
                self.map[oldest as usize / 8] &= !(1 << (oldest % 8));
            }
        }
        missing.count_ones()
    }

    pub fn newest(&self) -> Option<u32> {
        self.order.back().copied()
    }

    fn insert(&mut self, line: u32) {
        if let Some(byte) = self.map.get_mut(line as usize / 8) {
            *byte |= 1 << (line % 8);
            self.order.push_back(line);
        }
    }
}

impl From<VecDeque<u32>> for Resident {
    fn from(order: VecDeque<u32>) -> Self {
        let mut resident = Self { order: VecDeque::new(), map: ram::zeroed() };
        order.into_iter().for_each(|line| resident.insert(line));
        resident
    }
}

impl From<Resident> for VecDeque<u32> {
    fn from(resident: Resident) -> Self {
        resident.order
    }
}

impl PartialEq for Resident {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl fmt::Debug for Resident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} lines", self.order.len())
    }
}
