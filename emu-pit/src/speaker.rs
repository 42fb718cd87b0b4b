//! The speaker: OUT 2 and the data bit, turned into samples by band-limited steps.

use std::array;
use std::f64::consts::PI;
use std::sync::Arc;

use emu_core::Time;

use crate::element::Element;
use crate::{CLOCK, SAMPLE_PERIOD};

/// The cone's whole travel, in sample units. It leaves room for overshoot and for a sound card.
const FULL_LEVEL: i64 = 10_000;
/// Samples over which a step is spread. The sound is late by half of them.
const TAPS: usize = 32;
/// Positions between two samples that have a row of taps. Those between are interpolated.
const PHASES: usize = 64;
/// The middle of the filter's slope, as a share of the sample rate. It is shut by 24 kHz.
const CUTOFF: f64 = 0.41;
/// Each row of taps adds up to one in this many binary places.
const FRACTION_BITS: u32 = 20;
/// The cone returns to rest by 1/256 each sample: a high-pass filter at 30 Hz.
const RETURN_SHIFT: u32 = 8;
/// A wave with a period this short is far above hearing, so its mean does in place of its edges.
const ULTRASONIC_CLOCKS: u32 = 24;

type Kernel = [[i32; TAPS]; PHASES + 1];

/// A sinc under a Blackman window. `libm` gives the same table on every host.
fn kernel() -> Kernel {
    array::from_fn(|phase| {
        let impulse: [f64; TAPS] = array::from_fn(|tap| {
            let x = (tap + 1) as f64 - (TAPS / 2) as f64 - phase as f64 / PHASES as f64;
            let (angle, turn) = (2.0 * PI * CUTOFF * x, 2.0 * PI * x / TAPS as f64);
            let sinc = if x == 0.0 { 1.0 } else { libm::sin(angle) / angle };
            sinc * (0.42 + 0.5 * libm::cos(turn) + 0.08 * libm::cos(2.0 * turn))
        });
        let scale = f64::from(1 << FRACTION_BITS) / impulse.iter().sum::<f64>();
        let mut row = impulse.map(|tap| libm::round(tap * scale) as i32);
        // Every step must have exactly its height, wherever it falls.
        row[TAPS / 2] += (1 << FRACTION_BITS) - row.iter().sum::<i32>();
        row
    })
}

#[derive(Clone, Debug)]
pub struct Speaker {
    kernel: Arc<Kernel>,
    /// A copy of counter 2, stepped from edge to edge, and the clock pulse that it has reached.
    element: Element,
    clock: u64,
    data: bool,
    level: i64,
    /// The number of the next sample to be taken.
    next_sample: u64,
    /// How far the cone moves in that sample and in each one after it.
    slopes: Vec<i64>,
    cone: i64,
}

impl Speaker {
    pub fn new(element: Element, data: bool, now: Time) -> Self {
        let mut speaker = Self {
            kernel: Arc::new(kernel()),
            element,
            clock: now / CLOCK,
            data,
            level: 0,
            next_sample: now / SAMPLE_PERIOD,
            slopes: Vec::new(),
            cone: 0,
        };
        speaker.level = speaker.driven_level();
        speaker
    }

    /// The program has changed counter 2 or the data bit.
    pub fn drive(&mut self, element: Element, data: bool, now: Time) {
        self.follow(now);
        (self.element, self.data, self.clock) = (element, data, now / CLOCK);
        self.step(now);
    }

    pub fn take_samples(&mut self, now: Time, samples: &mut Vec<i16>) {
        self.follow(now);
        let count = (now / SAMPLE_PERIOD).saturating_sub(self.next_sample) as usize;
        self.next_sample += count as u64;
        self.slopes.resize(self.slopes.len().max(count), 0);
        samples.extend(self.slopes.drain(..count).map(|slope| {
            self.cone += slope - (self.cone >> RETURN_SHIFT);
            (self.cone / (1 << FRACTION_BITS)) as i16
        }));
    }

    fn ultrasonic_duty(&self) -> Option<(u32, u32)> {
        self.element.duty().filter(|&(_, period)| period <= ULTRASONIC_CLOCKS)
    }

    fn driven_level(&self) -> i64 {
        let (high, period) = self.ultrasonic_duty().unwrap_or((self.element.out.into(), 1));
        FULL_LEVEL * i64::from(self.data) * i64::from(high) / i64::from(period)
    }

    /// Makes a step for each edge of OUT 2 up to `now`.
    fn follow(&mut self, now: Time) {
        while self.data
            && self.ultrasonic_duty().is_none()
            && let Some(clocks) = self.element.clocks_to_event()
            && self.clock + clocks <= now / CLOCK
        {
            self.element.advance(clocks);
            self.clock += clocks;
            self.step(CLOCK * self.clock);
        }
    }

    /// Moves to the driven level at `time`, which touches only samples that have not been taken.
    fn step(&mut self, time: Time) {
        let height = self.driven_level() - self.level;
        if height == 0 {
            return;
        }
        self.level += height;
        let first = (time / SAMPLE_PERIOD).saturating_sub(self.next_sample) as usize;
        let position = (time % SAMPLE_PERIOD) * PHASES as u64;
        let phase = (position / SAMPLE_PERIOD) as usize;
        let late = height * (position % SAMPLE_PERIOD).ticks() as i64 / SAMPLE_PERIOD.ticks() as i64;
        self.slopes.resize(self.slopes.len().max(first + TAPS), 0);
        let taps = self.kernel[phase].iter().zip(&self.kernel[phase + 1]);
        for (slope, (&early_tap, &late_tap)) in self.slopes[first..].iter_mut().zip(taps) {
            *slope += (height - late) * i64::from(early_tap) + late * i64::from(late_tap);
        }
    }
}
