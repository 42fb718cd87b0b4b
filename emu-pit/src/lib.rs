//! The 8254 timer and the speaker of the ibidem PC emulator.
//!
//! Counter 0 drives IRQ 0, counter 1 the memory refresh and counter 2 the speaker. Nothing ticks:
//! each call says what time it is, and times never go back. Left out: the 8253's lack of read-back,
//! and the way a BCD digit above 9 reads while it counts down.

mod control;
mod counter;
mod element;
mod speaker;

use bit_field::BitField;
use emu_core::Time;
use serde::{Deserialize, Serialize};

use control::{Control, Mode};
use counter::Counter;
use speaker::Speaker;

/// One period of the timer's 1.193182 MHz clock.
pub const CLOCK: Time = Time::CRYSTAL.times(12);
pub const SAMPLE_RATE: u32 = 48_000;
pub const SAMPLE_PERIOD: Time = Time::from_cycles(1, SAMPLE_RATE as u64);

const TIMER: usize = 0;
const REFRESH: usize = 1;
const SPEAKER: usize = 2;

/// Bits of port 61h.
const GATE_2: usize = 0;
const SPEAKER_DATA: usize = 1;
const REFRESH_TOGGLE: usize = 4;
const OUT_2: usize = 5;

/// The count of counter 0 at some instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Phase(element::Element);

impl Phase {
    /// The clocks from one IRQ to the next.
    pub fn divisor(&self) -> u32 {
        self.0.divisor().unwrap_or(self.0.control.modulus())
    }

    /// Passes `clocks` clock pulses, and returns how many IRQs they made.
    pub fn advance(&mut self, clocks: u64) -> u64 {
        self.0.advance(clocks)
    }
}

/// The timer at ports 40h-43h, and port 61h.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pit {
    counters: [Counter; 3],
    port_b: u8,
    #[serde(skip)]
    speaker: Option<Box<Speaker>>,
}

impl Default for Pit {
    /// As the BIOS leaves it: 18.2 ticks a second, a refresh each 15 µs, and its beep's pitch, silent.
    fn default() -> Self {
        Self {
            counters: [
                Counter::new(0x36, 0, true),
                Counter::new(0x54, 18, true),
                Counter::new(0xB6, 1331, false),
            ],
            port_b: 0,
            speaker: None,
        }
    }
}

impl Pit {
    /// Reads a port. The chip sees only the low two address bits.
    #[inline]
    pub fn read(&mut self, port: u16, now: Time) -> u8 {
        self.counters.get_mut(usize::from(port % 4)).map_or(0xFF, |counter| counter.read(now))
    }

    /// Writes a port, and returns whether the write itself raised OUT 0, which requests IRQ 0.
    #[inline(always)]
    pub fn write(&mut self, port: u16, value: u8, now: Time) -> bool {
        let port = usize::from(port % 4);
        if let Some(counter) = self.counters.get_mut(port) {
            counter.write(value, now);
            self.counter_changed(port, now);
            return false;
        }
        let select = usize::from(value.get_bits(6..=7));
        match self.counters.get_mut(select) {
            None => self.read_back(value, now),
            Some(counter) if value.get_bits(4..=5) == 0 => counter.latch_count(now),
            Some(counter) => {
                let rose = counter.program(Control::new(value), now);
                self.counter_changed(select, now);
                return rose && select == TIMER;
            }
        }
        false
    }

    fn read_back(&mut self, command: u8, now: Time) {
        for (_, counter) in
            self.counters.iter_mut().enumerate().filter(|(index, _)| command.get_bit(index + 1))
        {
            if !command.get_bit(5) {
                counter.latch_count(now);
            }
            if !command.get_bit(4) {
                counter.latch_status(now);
            }
        }
    }

    fn counter_changed(&mut self, index: usize, now: Time) {
        if index == SPEAKER
            && let Some(speaker) = &mut self.speaker
        {
            speaker.drive(self.counters[SPEAKER].at(now), self.port_b.get_bit(SPEAKER_DATA), now);
        }
    }

    /// The first rise of OUT 0 later than `after`, or [`Time::NEVER`]. A write may move it.
    pub fn next_irq(&self, after: Time) -> Time {
        self.counters[TIMER].next_rise(after)
    }

    /// How many bytes of a latched count counter 0 has yet to give, if it gives the low and then the high.
    pub fn unread_latch(&self) -> Option<usize> {
        self.counters[TIMER].unread_latch()
    }

    /// By how much counter 0's count falls with each clock, if it does so steadily between reloads.
    pub fn count_step(&self, now: Time) -> Option<u16> {
        let element = self.counters[TIMER].at(now);
        let step = if element.control.mode() == Mode::SquareWave { 2 } else { 1 };
        element.duty().filter(|_| !element.control.bcd()).map(|_| step)
    }

    /// Where counter 0 stands.
    pub fn phase(&self, now: Time) -> Phase {
        Phase(self.counters[TIMER].at(now))
    }

    /// Makes counter 0 stand at `now` where another timer's stood, if the two are programmed alike.
    pub fn set_phase(&mut self, phase: Phase, now: Time) {
        self.counters[TIMER].follow(phase.0, now);
    }

    /// The level of a counter's OUT pin.
    pub fn out(&self, counter: usize, now: Time) -> bool {
        self.counters.get(counter).is_some_and(|counter| counter.at(now).out)
    }

    /// Port 61h as it was written, which is how an XT reads it.
    pub fn port_b(&self) -> u8 {
        self.port_b
    }

    /// Port 61h as an AT reads it.
    pub fn read_port_b(&self, now: Time) -> u8 {
        *self
            .port_b
            .get_bits(0..=3)
            .set_bit(REFRESH_TOGGLE, self.counters[REFRESH].toggle(now))
            .set_bit(OUT_2, self.out(SPEAKER, now))
    }

    pub fn write_port_b(&mut self, value: u8, now: Time) {
        self.port_b = value;
        self.counters[SPEAKER].set_gate(value.get_bit(GATE_2), now);
        self.counter_changed(SPEAKER, now);
    }

    /// The divisor of the tone that the speaker has been told to sound.
    pub fn tone(&self) -> Option<u32> {
        let connected = self.port_b.get_bit(GATE_2) && self.port_b.get_bit(SPEAKER_DATA);
        self.counters[SPEAKER].wave_divisor().filter(|_| connected)
    }

    /// Starts or stops making samples. A timer loaded from a save state is not making any.
    pub fn listen(&mut self, on: bool, now: Time) {
        if on != self.speaker.is_some() {
            let data = self.port_b.get_bit(SPEAKER_DATA);
            self.speaker = on.then(|| Box::new(Speaker::new(self.counters[SPEAKER].at(now), data, now)));
        }
    }

    /// Appends the mono samples whose periods have ended by `now`, if anyone is listening.
    pub fn take_samples(&mut self, now: Time, samples: &mut Vec<i16>) {
        if let Some(speaker) = &mut self.speaker {
            speaker.take_samples(now, samples);
        }
    }

    /// A line for each counter and one for the speaker, for people to read.
    pub fn describe(&self, now: Time) -> String {
        let level = |high: bool| if high { "high" } else { "low" };
        let rate =
            |divisor: u32| format!("{divisor} ({:.3} Hz)", 1.0 / (CLOCK * divisor.into()).as_secs_f64());
        let mut lines = Vec::new();
        for (index, (counter, job)) in self.counters.iter().zip(["IRQ 0", "refresh", "speaker"]).enumerate() {
            let element = counter.at(now);
            let mode = element.control.mode();
            lines.push(format!(
                "counter {index} ({job}): mode {} ({}), divisor {}, count {:04X}h, gate {}, out {}",
                mode as u8,
                mode.name(),
                element.divisor().map_or("not written".into(), rate),
                element.count(),
                level(element.gate),
                level(element.out),
            ));
        }
        let tone = self.tone().map_or("no tone".into(), |divisor| format!("tone, divisor {}", rate(divisor)));
        lines.push(format!("speaker: {tone}, data {}", level(self.port_b.get_bit(SPEAKER_DATA))));
        lines.join("\n")
    }
}
