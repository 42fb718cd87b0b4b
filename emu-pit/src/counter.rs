//! One counter as its port shows it: byte order, latches and status.

use bit_field::BitField;
use emu_core::Time;
use serde::{Deserialize, Serialize};

use crate::CLOCK;
use crate::control::{Access, Control};
use crate::element::Element;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counter {
    /// As the last write left it. Reading works on a copy, so polling leaves no trace in the state.
    element: Element,
    /// The clock pulse after which `element` stood so.
    since: u64,
    /// Flips at each rise of OUT up to `since`. Counter 1's is the refresh toggle.
    toggle: bool,
    low_byte_written: Option<u8>,
    low_byte_read: bool,
    latched_count: Option<u16>,
    latched_status: Option<u8>,
}

impl Counter {
    /// A counter that was given `control` and `count` just before power-on.
    pub fn new(control: u8, count: u16, gate: bool) -> Self {
        let mut element = Element::new(Control::new(control), gate);
        element.write_count(count);
        element.advance(1);
        Self {
            element,
            since: 0,
            toggle: false,
            low_byte_written: None,
            low_byte_read: false,
            latched_count: None,
            latched_status: None,
        }
    }

    /// The element and the toggle at `now`.
    #[inline(always)]
    fn project(&self, now: Time) -> (Element, bool) {
        let mut element = self.element;
        let rises = element.advance((now / CLOCK).saturating_sub(self.since));
        (element, self.toggle ^ (rises % 2 == 1))
    }

    #[inline(always)]
    pub fn at(&self, now: Time) -> Element {
        self.project(now).0
    }

    #[inline(never)]
    fn count(&self, now: Time) -> u16 {
        self.at(now).count()
    }

    pub fn toggle(&self, now: Time) -> bool {
        self.project(now).1
    }

    /// The divisor last written, if the counter is set to make a wave.
    pub fn wave_divisor(&self) -> Option<u32> {
        self.element.divisor().filter(|_| self.element.control.mode().is_periodic())
    }

    /// Changes the element at `now`, and returns whether that raised OUT.
    fn change(&mut self, now: Time, change: impl FnOnce(&mut Element)) -> bool {
        (self.element, self.toggle) = self.project(now);
        self.since = self.since.max(now / CLOCK);
        let was_high = self.element.out;
        change(&mut self.element);
        let rose = self.element.out && !was_high;
        self.toggle ^= rose;
        rose
    }

    /// Returns whether the control word raised OUT.
    pub fn program(&mut self, control: Control, now: Time) -> bool {
        (self.low_byte_written, self.low_byte_read) = (None, false);
        (self.latched_count, self.latched_status) = (None, None);
        self.change(now, |element| element.program(control))
    }

    /// Takes the count of an element that has the same mode and divisor.
    pub fn follow(&mut self, other: Element, now: Time) {
        if (other.control, other.divisor()) == (self.element.control, self.element.divisor()) {
            (self.element, self.since) = (other, now / CLOCK);
        }
    }

    pub fn set_gate(&mut self, gate: bool, now: Time) {
        if gate != self.element.gate {
            self.change(now, |element| element.set_gate(gate));
        }
    }

    pub fn write(&mut self, byte: u8, now: Time) {
        let bytes = match (self.element.control.access(), self.low_byte_written.take()) {
            (Access::Low, _) => [byte, 0],
            (Access::High, _) => [0, byte],
            (Access::LowThenHigh, Some(low)) => [low, byte],
            (Access::LowThenHigh, None) => {
                self.low_byte_written = Some(byte);
                self.change(now, Element::begin_count);
                return;
            }
        };
        self.change(now, |element| element.write_count(u16::from_le_bytes(bytes)));
    }

    /// A second latch before the first has been read is ignored.
    #[inline]
    pub fn latch_count(&mut self, now: Time) {
        if self.latched_count.is_none() {
            self.latched_count = Some(self.count(now));
        }
    }

    pub fn unread_latch(&self) -> Option<usize> {
        match (self.latched_count, self.low_byte_read) {
            _ if self.latched_status.is_some() || self.element.control.access() != Access::LowThenHigh => {
                None
            }
            (Some(_), low_byte_read) => Some(2 - usize::from(low_byte_read)),
            (None, low_byte_read) => (!low_byte_read).then_some(0),
        }
    }

    pub fn latch_status(&mut self, now: Time) {
        let element = self.at(now);
        let status = *element.control.bits().set_bit(6, element.null_count).set_bit(7, element.out);
        self.latched_status.get_or_insert(status);
    }

    #[inline]
    pub fn read(&mut self, now: Time) -> u8 {
        if let Some(status) = self.latched_status.take() {
            return status;
        }
        let [low, high] = self.latched_count.unwrap_or_else(|| self.count(now)).to_le_bytes();
        let access = self.element.control.access();
        self.low_byte_read = access == Access::LowThenHigh && !self.low_byte_read;
        if !self.low_byte_read {
            self.latched_count = None;
        }
        if self.low_byte_read || access == Access::Low { low } else { high }
    }

    /// The first rise of OUT later than `after`.
    pub fn next_rise(&self, after: Time) -> Time {
        let mut element = self.at(after);
        let mut clock = self.since.max(after / CLOCK);
        while let Some(clocks) = element.clocks_to_event() {
            clock = clock.saturating_add(clocks);
            if element.advance(clocks) > 0 {
                return CLOCK * clock;
            }
        }
        Time::NEVER
    }
}
