//! Which bytes of memory have run as code.

use std::ops::Range;

use emu_core::{Event, Moment};

use crate::symbols::{Function, Symbols};

/// All that a segment and an offset can reach.
const ADDRESSES: usize = 0x11_0000;
const WORD: usize = u64::BITS as usize;

/// A bit for each linear address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage(Vec<u64>);

impl Default for Coverage {
    fn default() -> Self {
        Self(vec![0; ADDRESSES / WORD])
    }
}

impl Coverage {
    /// Follows one event, from an observer whose interest has `coverage`. Says whether it reached new code.
    pub fn observe(&mut self, event: Event, moment: &Moment<'_>) -> bool {
        let Event::Instruction { length } = event else { return false };
        let start = moment.registers.cs_ip();
        let is_new = !self.contains(start.linear());
        for linear in (0..length).map(|index| start.plus(index).linear() as usize) {
            self.0[linear / WORD] |= 1 << (linear % WORD);
        }
        is_new
    }

    /// Adds what ran in `other`, and says how many bytes of that are new.
    pub fn merge(&mut self, other: &Self) -> u32 {
        let add = |(mine, &theirs): (&mut u64, &u64)| {
            (theirs & !std::mem::replace(mine, *mine | theirs)).count_ones()
        };
        self.0.iter_mut().zip(&other.0).map(add).sum()
    }

    pub fn contains(&self, linear: u32) -> bool {
        self.0.get(linear as usize / WORD).is_some_and(|word| word >> (linear as usize % WORD) & 1 != 0)
    }

    /// How many of these bytes ran.
    pub fn bytes(&self, linear: Range<u32>) -> u32 {
        linear.take(ADDRESSES).filter(|&linear| self.contains(linear)).count() as u32
    }

    /// Each function in order of address, with how many of its bytes ran.
    pub fn by_function<'a>(&self, symbols: &'a Symbols) -> Vec<(Function<'a>, u32)> {
        let ran = |function: Function<'a>| {
            (function, self.bytes(function.start.linear()..function.start.linear() + function.length))
        };
        symbols.functions().map(ran).collect()
    }
}
