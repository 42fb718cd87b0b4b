//! What the comparer does to a machine from outside. Queued in a saved machine, the same cues repeat its run.

use emu_core::{Bus, FarPtr, Flags, Memory, Time};
use serde::{Deserialize, Serialize};

use super::Machine;
use crate::bios::{self, data, rom};
use crate::board::{KEYBOARD_IRQ, TIMER_IRQ};
use crate::{Clocks, Signal, Space, polls};

/// Each takes no time. A handler that one enters returns by way of a trap, which `polls::is_resume` knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cue {
    /// Starts or stops holding back what the keyboard and mouse send, and forgets what is held.
    Withhold(bool),
    /// `forced` enters the signal's interrupt even if the CPU has them off.
    Signal { signal: Signal, forced: bool },
    /// Enters the timer's interrupt.
    Tick,
    /// Leaves the timer's interrupt, which has only just been entered.
    DismissTick,
    /// Sets the clocks so that they read thus once `lead` has passed.
    Clocks { clocks: Clocks, lead: Time },
}

/// The handlers that the program has put in the way of the timer and of input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hooks {
    timer: [Option<FarPtr>; 2],
    input: [Option<FarPtr>; 3],
}

impl Hooks {
    pub fn timer(&self) -> bool {
        self.timer.iter().any(Option::is_some)
    }

    pub fn input(&self) -> bool {
        self.input.iter().any(Option::is_some)
    }
}

impl Machine {
    /// Carries out a cue now, and says whether that entered a handler.
    pub fn cue(&mut self, cue: Cue) -> bool {
        let now = self.cpu.now;
        self.board.advance(now);
        match cue {
            Cue::Withhold(on) => self.board.withheld = on.then(Vec::new),
            Cue::Signal { signal, forced } => {
                return self.board.receive(signal).filter(|_| forced).is_some_and(|irq| self.enter(irq));
            }
            Cue::Tick => {
                let was_requested = self.board.pics.is_requested(TIMER_IRQ);
                self.board.pics.pulse(TIMER_IRQ);
                let entered = self.enter(TIMER_IRQ);
                if was_requested {
                    self.board.pics.pulse(TIMER_IRQ);
                }
                return entered;
            }
            Cue::DismissTick => {
                bios::leave(&mut self.cpu.registers, &mut Space::new(&mut self.ram, &mut self.board, now));
                self.cpu.redirect(self.cpu.registers.cs_ip());
                self.board.pics.end_of_interrupt(TIMER_IRQ);
            }
            Cue::Clocks { clocks, lead } => {
                self.board.set_clocks(&clocks, now + lead);
                self.ram.write_u32(data::TICKS, clocks.ticks.0);
                self.ram.write_u8(data::MIDNIGHT, clocks.ticks.1);
            }
        }
        false
    }

    fn enter(&mut self, irq: u8) -> bool {
        const RESUME: FarPtr = FarPtr::new(rom::SEGMENT, rom::RESUME);
        let Some(vector) = self.board.pics.acknowledge_only(irq) else { return false };
        let r = &mut self.cpu.registers;
        for target in [RESUME, self.ram.read_far(FarPtr::vector(vector))] {
            for word in [r.flags.bits() as u16, r.cs(), r.ip] {
                r.push(&mut self.ram, word);
            }
            r.flags.set(Flags::IF | Flags::TF, false);
            r.set_cs_ip(target);
        }
        self.cpu.redirect(self.cpu.registers.cs_ip());
        true
    }

    /// Has each cue carried out, in order, when the run reaches its time.
    pub fn queue_cues(&mut self, cues: impl IntoIterator<Item = (Time, Cue)>) {
        self.cues.extend(cues);
    }

    pub fn clear_cues(&mut self) {
        self.cues.clear();
    }

    /// Carries out the cues that are due, and gives the time of the next.
    #[inline]
    pub(super) fn take_due_cues(&mut self) -> Time {
        while let Some((_, cue)) = self.cues.pop_front_if(|(at, _)| *at <= self.cpu.now) {
            self.cue(cue);
        }
        self.cues.front().map_or(Time::NEVER, |&(at, _)| at)
    }

    /// The clocks as they will read once `lead` has passed.
    pub fn clocks(&self, lead: Time) -> Clocks {
        let ram = self.ram.bytes();
        let ticks = (polls::dword(ram, data::TICKS), polls::dword(ram, data::MIDNIGHT) as u8);
        self.board.clocks(ticks, self.cpu.now + lead)
    }

    pub fn has_withheld(&self) -> bool {
        self.board.withheld.as_ref().is_some_and(|withheld| !withheld.is_empty())
    }

    /// The oldest signal that is held, unless it is a scan code and the last one has yet to be read.
    pub fn take_withheld(&mut self) -> Option<Signal> {
        let withheld = self.board.withheld.as_mut()?;
        let waits = matches!(withheld.first()?, Signal::Scan(_)) && self.board.keyboard_controller.is_full();
        (!waits).then(|| withheld.remove(0))
    }

    /// When the keyboard or the mouse will next send something.
    pub fn next_signal(&self) -> Time {
        self.board.next_signal()
    }

    /// Moves with each write to the screen or the palette, and with the count of signals held.
    pub fn revision(&self) -> u64 {
        self.board.revision()
    }

    pub fn hooks(&self) -> Hooks {
        let hook = |vector| polls::hook(self.ram.bytes(), vector);
        let mouse = Some(self.board.mouse.handler()).filter(|&handler| handler != FarPtr::default());
        let [key, intercept] = polls::INPUT_VECTORS.map(hook);
        Hooks { timer: polls::TIMER_VECTORS.map(hook), input: [key, intercept, mouse] }
    }

    /// Whether the interrupt controller would pass on a request of the timer's, and one of the keyboard's.
    pub fn open_lines(&self) -> [bool; 2] {
        [TIMER_IRQ, KEYBOARD_IRQ].map(|irq| self.board.pics.is_open(irq))
    }
}
