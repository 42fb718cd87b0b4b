//! Carries samples from the emulator's clock over to the sound card's, which runs slightly apart.

use rtrb::Consumer;

/// The sound kept in hand against late wake-ups, in seconds. It is most of the latency.
const CUSHION: f32 = 0.020;
/// A backlog of this many cushions is dropped, not played late.
const MOST_CUSHIONS: f32 = 5.0;
/// The largest change of speed, too small to hear as pitch.
const MOST_CORRECTION: f32 = 0.003;
/// The time over which the backlog is averaged, in seconds.
const SMOOTHING: f32 = 0.5;
/// When samples run out, the level dies away by this much a sample, which avoids a click.
const DECAY: f32 = 0.995;

pub struct Resampler {
    queue: Consumer<i16>,
    input_rate: f32,
    output_rate: f32,
    /// The average number of samples left over after a buffer is filled.
    backlog: f32,
    starved: bool,
    /// The two input samples that the output lies between, and how far it is from the first.
    between: (f32, f32),
    phase: f32,
}

impl Resampler {
    pub fn new(queue: Consumer<i16>, input_rate: u32, output_rate: u32) -> Self {
        let (input_rate, output_rate) = (input_rate as f32, output_rate as f32);
        Self { queue, input_rate, output_rate, backlog: 0.0, starved: true, between: (0.0, 0.0), phase: 0.0 }
    }

    /// The next `count` output samples, from -1 to 1.
    pub fn take(&mut self, count: usize) -> impl Iterator<Item = f32> {
        let step = self.steer(count as f32 / self.output_rate);
        (0..count).map(move |_| {
            self.phase += step;
            while self.phase >= 1.0 {
                self.phase -= 1.0;
                self.between = (self.between.1, self.next_input());
            }
            self.between.0 + (self.between.1 - self.between.0) * self.phase
        })
    }

    /// Chooses the input samples per output sample for the next `seconds`, so as to keep the cushion.
    fn steer(&mut self, seconds: f32) -> f32 {
        let cushion = CUSHION * self.input_rate;
        let spare = self.queue.slots() as f32 - seconds * self.input_rate;
        if spare > cushion * MOST_CUSHIONS || (self.starved && spare >= cushion) {
            if let Ok(late) = self.queue.read_chunk((spare - cushion) as usize) {
                late.commit_all();
            }
            (self.starved, self.backlog) = (false, cushion);
        } else {
            self.backlog += (spare - self.backlog) * (seconds / SMOOTHING).min(1.0);
        }
        let error = (2.0 * (self.backlog / cushion - 1.0)).clamp(-1.0, 1.0);
        self.input_rate / self.output_rate * (1.0 + error * MOST_CORRECTION)
    }

    fn next_input(&mut self) -> f32 {
        let sample = if self.starved { None } else { self.queue.pop().ok() };
        self.starved = sample.is_none();
        sample.map_or(self.between.1 * DECAY, |sample| f32::from(sample) / -f32::from(i16::MIN))
    }
}

#[cfg(test)]
mod tests {
    use rtrb::RingBuffer;

    use super::*;

    #[test]
    fn a_card_that_runs_fast_or_slow_neither_starves_nor_lags() {
        // Each turn is 10 ms: the card takes 441 samples, and the emulator makes 480 give or take 0.2%.
        for made in [479, 480, 481] {
            let (mut producer, consumer) = RingBuffer::new(48_000);
            let mut resampler = Resampler::new(consumer, 48_000, 44_100);
            for turn in 0..6000 {
                (0..made).for_each(|_| producer.push(i16::MIN).unwrap());
                let level = resampler.take(441).fold(-1.0, f32::max);
                assert!(turn < 10 || level == -1.0, "a gap at turn {turn}");
                assert!(resampler.queue.slots() < 48 * 35, "late at turn {turn}");
            }
        }
    }

    #[test]
    fn a_burst_is_dropped_and_silence_follows_the_last_sample() {
        let (mut producer, consumer) = RingBuffer::new(48_000);
        let mut resampler = Resampler::new(consumer, 48_000, 48_000);
        (0..40_000).for_each(|_| producer.push(i16::MAX).unwrap());
        assert!(resampler.take(480).last().unwrap() > 0.99);
        assert!(resampler.take(4800).last().unwrap() < 1e-4);
    }
}
