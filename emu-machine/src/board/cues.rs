//! What lets one board be kept in step with another: input that is held back, and clocks that can be set.

use emu_core::Time;
use emu_pit::{CLOCK, Phase};
use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

use super::{Board, KEYBOARD_IRQ, TIMER_IRQ};
use crate::mouse::Movement;

/// Repeats are dropped while this much input is held, which is more than the BIOS has room for.
const MOST_REPEATS: usize = 64;

/// What the keyboard or the mouse sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Signal {
    /// A byte of a scan code.
    Scan(u8),
    Mouse {
        x: u16,
        y: u16,
        buttons: u8,
    },
    MouseMotion {
        dx: i16,
        dy: i16,
        buttons: u8,
    },
}

/// All that a program could tell the time by, at one instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clocks {
    /// On the machine that they were read from.
    pub time: Time,
    timer: Phase,
    timer_is_requested: bool,
    beam: Time,
    calendar: Option<(DateTime, Time)>,
    /// The BIOS's count, and its midnight flag.
    pub(crate) ticks: (u32, u8),
}

impl Clocks {
    /// The timer's clocks from one IRQ 0 to the next.
    pub fn divisor(&self) -> u32 {
        self.timer.divisor()
    }

    /// As they would stand at a later time, had the machine done nothing but count its ticks.
    pub fn at(mut self, time: Time) -> Self {
        let elapsed = time - self.time;
        let ticks = self.timer.advance((time / CLOCK).saturating_sub(self.time / CLOCK));
        self.ticks.0 = self.ticks.0.wrapping_add(ticks as u32);
        self.calendar = self.calendar.map(|(shown, age)| (shown, age + elapsed));
        Self { time: self.time + elapsed, beam: self.beam + elapsed, ..self }
    }
}

impl Board {
    pub fn clocks(&self, ticks: (u32, u8), at: Time) -> Clocks {
        Clocks {
            time: at,
            timer: self.pit.phase(at),
            timer_is_requested: self.timer_rise <= at || self.pics.is_requested(TIMER_IRQ),
            beam: self.video.beam_phase(at),
            calendar: self.cmos.reading(at),
            ticks,
        }
    }

    /// Makes the devices read at `at` as `clocks` do.
    pub fn set_clocks(&mut self, clocks: &Clocks, at: Time) {
        self.pit.set_phase(clocks.timer, at);
        self.timer_rise = self.pit.next_irq(at);
        self.pics.set_line(TIMER_IRQ, false);
        self.pics.set_line(TIMER_IRQ, clocks.timer_is_requested);
        self.video.set_beam_phase(clocks.beam, at);
        if let Some(reading) = clocks.calendar {
            self.cmos.set_reading(reading, at);
        }
        self.rewire();
    }

    /// Takes a signal at once, and gives the IRQ that it raises.
    pub fn receive(&mut self, signal: Signal) -> Option<u8> {
        match signal {
            Signal::Scan(byte) => {
                self.keyboard_controller.put(byte);
                self.rewire();
                Some(KEYBOARD_IRQ)
            }
            Signal::Mouse { x, y, buttons } => self.move_mouse(Movement::To([x, y]), buttons),
            Signal::MouseMotion { dx, dy, buttons } => self.move_mouse(Movement::By([dx, dy]), buttons),
        }
    }

    fn move_mouse(&mut self, movement: Movement, buttons: u8) -> Option<u8> {
        let irq = self.profile.mouse_irq();
        self.mouse.report(movement, buttons, self.video.mode()).then(|| self.pics.pulse(irq)).map(|()| irq)
    }

    pub(super) fn send(&mut self, signal: Signal) {
        match &mut self.withheld {
            Some(withheld) => withheld.push(signal),
            None => _ = self.receive(signal),
        }
    }

    /// When the keyboard or the mouse will next send something.
    pub fn next_signal(&self) -> Time {
        self.inputs.next_time().min(self.keyboard_controller.keyboard().next_repeat())
    }

    pub(super) fn withhold_scan_codes(&mut self, now: Time) {
        if let Some(withheld) = &mut self.withheld {
            self.keyboard_controller.with_keyboard(now, |keyboard| {
                withheld.extend(std::iter::from_fn(|| keyboard.take_byte()).map(Signal::Scan));
            });
        }
    }

    pub(super) fn withhold_repeat(&mut self, now: Time) {
        let before = self.withheld.as_ref().map_or(0, Vec::len);
        self.withhold_scan_codes(now);
        if let Some(withheld) = self.withheld.as_mut().filter(|_| before >= MOST_REPEATS) {
            withheld.truncate(before);
        }
    }
}
