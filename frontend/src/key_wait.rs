//! Notices a program that waits for a key by asking for one in a loop.

use std::ops::{ControlFlow, Range};

use emu_core::{Access, Event, Interest, Moment, Observer, Time};
use emu_dos::Drives;
use emu_machine::Machine;
use emu_machine::polls::{POLLED, Poll};
use emu_vga::Revision;

/// Longer than programs give "press a key" before they go on by themselves.
const PATIENCE: Time = Time::from_secs(60);
/// A loop that waits for a key asks at least once a second.
const LEAST_POLLS: u64 = 60;
/// Every timer tick changes it.
const BIOS_DATA_AREA: Range<usize> = 0x400..0x500;
/// How far below and above the stack pointer calls and interrupts leave their traces.
const STACK_TRACES: (usize, usize) = (128, 16);

struct Sample {
    at: Time,
    key_polls: u64,
    waited: Time,
    video: Revision,
    stack: usize,
    ram: Vec<u8>,
}

impl Sample {
    fn of(machine: &Machine) -> Self {
        Self {
            at: machine.now(),
            key_polls: machine.statistics().key_polls,
            waited: machine.statistics().waited,
            video: machine.video().revision(),
            stack: machine.cpu().registers.ss_sp().linear() as usize,
            ram: machine.ram().bytes().to_vec(),
        }
    }

    fn is_unchanged_since(&self, earlier: &Self) -> bool {
        let (low, high) = (self.stack.min(earlier.stack), self.stack.max(earlier.stack));
        let stack = low.saturating_sub(STACK_TRACES.0)..high + STACK_TRACES.1;
        let mut changes = self.ram.iter().zip(&earlier.ram).enumerate().filter(|(_, (new, old))| new != old);
        self.video == earlier.video
            && changes.all(|(address, _)| BIOS_DATA_AREA.contains(&address) || stack.contains(&address))
    }
}

/// What a loop looks at without calling the BIOS.
struct Looks {
    interest: Interest,
    at_keys: bool,
    at_clocks: bool,
}

impl Observer for Looks {
    fn interest(&self) -> &Interest {
        &self.interest
    }

    fn observe(&mut self, _: Event, _: &Moment<'_>) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    fn intercept(&mut self, access: Access, moment: &Moment<'_>, _: u64) -> ControlFlow<()> {
        match Poll::of(access, moment) {
            Some(Poll::Input | Poll::Blocked) => self.at_keys = true,
            Some(_) => self.at_clocks |= access != Access::Halt,
            None => {}
        }
        ControlFlow::Continue(())
    }
}

/// Whether a loop that only waits reads the BIOS's keyboard data, or can be ended by nothing but its own handler.
fn waits_on_memory(machine: &Machine, drives: &Drives) -> bool {
    let reads = POLLED.iter().map(|at| at.linear()..at.linear() + 1).collect();
    let interest = Interest { reads, intercepts: true, ..Interest::default() };
    let mut looks = Looks { interest, at_keys: false, at_clocks: false };
    machine.clone().run_until(machine.now() + Time::from_millis(120), drives, Some(&mut looks));
    looks.at_keys || machine.hooks().input() && !looks.at_clocks
}

/// Watches a machine that has no input left to come.
#[derive(Default)]
pub struct KeyWait(Option<Sample>);

impl KeyWait {
    /// Whether the program has long done nothing but poll the keyboard. One that also computes or draws
    /// may yet end by itself, and is left to run.
    pub fn is_endless(&mut self, machine: &Machine, drives: &Drives) -> bool {
        // Most programs end within the first second, and are spared the copy.
        let due = self.0.as_ref().map_or(Time::from_secs(1), |earlier| earlier.at + PATIENCE);
        if machine.now() < due || machine.queued_input().next().is_some() {
            return false;
        }
        let sample = Sample::of(machine);
        let endless =
            self.0.as_ref().filter(|earlier| sample.is_unchanged_since(earlier)).is_some_and(|earlier| {
                let is_idle = (sample.waited - earlier.waited) * 2 > PATIENCE;
                sample.key_polls >= earlier.key_polls + LEAST_POLLS
                    || is_idle && waits_on_memory(machine, drives)
            });
        self.0 = Some(sample);
        endless
    }
}
