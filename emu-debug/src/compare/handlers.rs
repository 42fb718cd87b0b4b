//! What a program's own interrupt handlers share with the rest of it. A read of a variable that a handler
//! writes is a poll, just as a read of the BIOS's tick count is.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use emu_core::{Event, Registers, Size};
use emu_machine::polls;
use emu_vga::Adapter;

use super::timeline::Clock;
use super::watch::Look;

/// A handler that writes more bytes than this is drawing or mixing, and the rest are not followed.
const MOST_BYTES: usize = 1024;
/// Below this lie the vectors and the BIOS's data, which are known.
const FIRST_FREE: u32 = 0x500;
/// The most that one instruction pushes, and the deepest that a handler or a loop is taken to use its stack.
const PUSH: u32 = 32;
const STACK: u32 = 2048;
/// The longest loop that is tested for spinning, in instructions.
const SPIN_LENGTH: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handler {
    Timer,
    Input,
}

#[derive(Clone, Default)]
pub struct Variables {
    written: BTreeMap<u32, Handler>,
    /// Whatever the timer's handler reads or writes.
    shared: BTreeSet<u32>,
}

impl Variables {
    /// Says whether there was anything new.
    pub fn learn(&mut self, handler: Handler, trace: Trace) -> bool {
        let before = (self.written.len(), self.shared.len());
        for &address in trace.writes.iter().take(MOST_BYTES.saturating_sub(before.0)) {
            self.written.entry(address).or_insert(handler);
        }
        if handler == Handler::Timer {
            let is_clock = |address: &&u32| self.written.get(address) != Some(&Handler::Input);
            let used = trace.writes.iter().chain(trace.reads.iter().flatten()).filter(is_clock);
            self.shared.extend(used.take(MOST_BYTES.saturating_sub(before.1)));
        }
        before != (self.written.len(), self.shared.len())
    }

    #[inline]
    pub fn read(&self, address: u32, size: Size) -> Option<Look> {
        self.written.range(address..address + size.bytes()).next().map(|(_, handler)| match handler {
            Handler::Timer => Look::Clock(Clock::Ticks),
            Handler::Input => Look::Input,
        })
    }

    pub fn written(&self, address: u32, size: Size) -> Option<Look> {
        self.shared.range(address..address + size.bytes()).next().map(|_| Look::Clock(Clock::Shared))
    }

    pub fn polled(&self) -> Vec<Range<u32>> {
        ranges(self.written.keys())
    }

    pub fn shared(&self) -> Vec<Range<u32>> {
        ranges(self.shared.iter())
    }
}

fn ranges<'a>(addresses: impl Iterator<Item = &'a u32>) -> Vec<Range<u32>> {
    let mut ranges: Vec<Range<u32>> = Vec::new();
    for &address in addresses {
        match ranges.last_mut().filter(|last| last.end == address) {
            Some(last) => last.end += 1,
            None => ranges.push(address..address + 1),
        }
    }
    ranges
}

/// Whether `address` is in stack that has come into use since the stack pointer was at `base`.
fn is_scratch(address: u32, base: u32, r: &Registers) -> bool {
    let top = r.ss_sp().linear();
    let end = if base.wrapping_sub(top) < STACK { base.max(top + 4) } else { top + PUSH };
    (top.saturating_sub(PUSH)..end).contains(&address)
}

/// The bytes that one run of a handler changes, and perhaps those that it reads.
#[derive(Clone)]
pub struct Trace {
    base: u32,
    writes: BTreeSet<u32>,
    reads: Option<BTreeSet<u32>>,
}

impl Trace {
    /// Starts before the handler is entered.
    pub fn new(r: &Registers, with_reads: bool) -> Self {
        Self { base: r.ss_sp().linear(), writes: BTreeSet::new(), reads: with_reads.then(BTreeSet::new) }
    }

    pub fn observe(&mut self, event: Event, r: &Registers) {
        let (set, address, size, changed) = match (event, &mut self.reads) {
            (Event::Write { address, size, old, value }, _) => {
                (&mut self.writes, address, size, old != value)
            }
            (Event::Read { address, size, .. }, Some(reads)) => (reads, address, size, true),
            _ => return,
        };
        let is_variable = (FIRST_FREE..Adapter::MEMORY.start).contains(&address);
        if changed && is_variable && !polls::is_in_service(r) && !is_scratch(address, self.base, r) {
            set.extend((address..address + size.bytes()).take(MOST_BYTES.saturating_sub(set.len())));
        }
    }
}

/// The test for a loop that changes nothing, and so can only be waiting for a handler.
#[derive(Clone)]
pub struct Spin {
    start: Registers,
    instructions: u32,
    is_busy: bool,
}

impl Spin {
    pub fn new(r: &Registers) -> Self {
        Self { start: *r, instructions: 0, is_busy: false }
    }

    pub fn rule_out(&mut self) {
        self.is_busy = true;
    }

    /// Gives the verdict, between two instructions, once there is one.
    pub fn observe(&mut self, event: Event, r: &Registers) -> Option<bool> {
        match event {
            Event::Instruction { .. } => {
                self.instructions += 1;
                if self.is_busy || self.instructions > SPIN_LENGTH {
                    return Some(false);
                }
                return (self.instructions > 1 && *r == self.start).then_some(true);
            }
            Event::Write { address, old, value, .. } => {
                self.is_busy |= old != value && !is_scratch(address, self.start.ss_sp().linear(), r);
            }
            Event::PortRead { .. } | Event::PortWrite { .. } | Event::Interrupt { .. } => self.is_busy = true,
            _ => {}
        }
        self.is_busy |= polls::is_in_service(r);
        None
    }
}
