//! What comes out of the speaker.

use std::f64::consts::TAU;

use emu_core::Time;
use emu_pit::{CLOCK, Pit, SAMPLE_RATE};

const SECOND: Time = Time::from_secs(1);

fn listening() -> Pit {
    let mut pit = Pit::default();
    pit.listen(true, Time::ZERO);
    pit
}

/// Borland's `sound()`.
fn sound(pit: &mut Pit, hertz: u32, now: Time) {
    let port_b = pit.read_port_b(now);
    if port_b & 3 == 0 {
        pit.write_port_b(port_b | 3, now);
        pit.write(0x43, 0xB6, now);
    }
    for byte in ((1_193_181 / hertz) as u16).to_le_bytes() {
        pit.write(0x42, byte, now);
    }
}

fn samples_until(pit: &mut Pit, end: Time) -> Vec<i16> {
    let mut samples = Vec::new();
    pit.take_samples(end, &mut samples);
    samples
}

fn tone(hertz: u32) -> Vec<i16> {
    let mut pit = listening();
    sound(&mut pit, hertz, Time::ZERO);
    samples_until(&mut pit, SECOND)
}

/// The amplitude at one frequency, under a Hann window.
fn amplitude(samples: &[i16], hertz: f64) -> f64 {
    let length = samples.len() as f64;
    let (mut real, mut imaginary) = (0.0, 0.0);
    for (index, &sample) in samples.iter().enumerate() {
        let weighted = f64::from(sample) * (1.0 - (TAU * index as f64 / length).cos());
        let (sin, cos) = (TAU * hertz * index as f64 / f64::from(SAMPLE_RATE)).sin_cos();
        (real, imaginary) = (real + weighted * cos, imaginary + weighted * sin);
    }
    real.hypot(imaginary) * 2.0 / length
}

/// The strongest of `frequencies`, and its amplitude.
fn peak(samples: &[i16], frequencies: impl Iterator<Item = f64>) -> (f64, f64) {
    let amplitudes = frequencies.map(|hertz| (hertz, amplitude(samples, hertz)));
    amplitudes.fold((0.0, 0.0), |best, next| if next.1 > best.1 { next } else { best })
}

/// The strongest tone from 40 Hz to 12 kHz in the last 50 ms.
fn audible_peak(samples: &[i16]) -> (f64, f64) {
    peak(&samples[samples.len() - 2400..], (2..600).map(|bin| f64::from(bin * 20)))
}

/// Reloads counter 2 in mode 0 at 16 kHz, with counts that are a function of the time.
fn pulse_width(count: impl Fn(f64) -> f64) -> Vec<i16> {
    let mut pit = listening();
    pit.write_port_b(3, Time::ZERO);
    pit.write(0x43, 0x90, Time::ZERO);
    for pulse in 0..4000 {
        let now = CLOCK * 75 * pulse;
        pit.write(0x42, count(now.as_secs_f64()).round() as u8, now);
    }
    samples_until(&mut pit, CLOCK * 75 * 4000)
}

#[test]
fn sound_440_gives_440_point_1_hertz() {
    let (hertz, level) = peak(&tone(440), (4390..4410).map(|tenths| f64::from(tenths) / 10.0));
    assert_eq!(hertz, 440.1);
    assert!(level > 6000.0, "{level}");
}

#[test]
fn harmonics_above_hearing_do_not_fold_back() {
    // The third harmonic is at 39 kHz, which plain sampling would bring back at 9 kHz.
    let samples = tone(13_000);
    assert!(amplitude(&samples, 1_193_182.0 / 91.0) > 6000.0);
    assert!(audible_peak(&samples).1 < 2.0, "{:?}", audible_peak(&samples));
}

#[test]
fn an_ultrasonic_tone_is_silent() {
    for hertz in [30_000, 60_000, 500_000] {
        assert!(tone(hertz)[4800..].iter().all(|sample| sample.abs() <= 2), "{hertz}");
    }
}

#[test]
fn a_click_settles_to_silence() {
    let mut pit = listening();
    pit.write_port_b(2, Time::from_millis(10));
    let samples = samples_until(&mut pit, SECOND);
    assert!(samples[..480].iter().all(|&sample| sample == 0));
    assert!(samples[480..520].iter().any(|&sample| sample > 9000));
    assert!(samples[4800..].iter().all(|&sample| sample == 0));
}

#[test]
fn a_fixed_pulse_width_is_inaudible() {
    let (_, level) = audible_peak(&pulse_width(|_| 30.0));
    assert!(level < 2.0, "{level}");
}

#[test]
fn pulse_widths_that_trace_a_sine_play_it() {
    let (hertz, level) = audible_peak(&pulse_width(|time| 36.0 + 30.0 * (TAU * 440.0 * time).sin()));
    assert_eq!(hertz, 440.0);
    assert!((level - 4000.0).abs() < 100.0, "{level}");
}

#[test]
fn a_new_count_takes_over_at_the_next_half_period() {
    let mut pit = Pit::default();
    assert_eq!(pit.tone(), None);
    sound(&mut pit, 1193, Time::ZERO);
    assert_eq!(pit.tone(), Some(1000));
    sound(&mut pit, 11_931, CLOCK * 100);
    assert_eq!(pit.tone(), Some(100));
    assert_eq!([500, 501, 550, 551].map(|clock| pit.out(2, CLOCK * clock)), [true, false, false, true]);
    pit.write_port_b(0, CLOCK * 600);
    assert_eq!(pit.tone(), None);
}

#[test]
fn samples_do_not_depend_on_the_slicing() {
    let play = |slice: Time| {
        let (mut pit, mut samples, mut taken) = (listening(), Vec::new(), Time::ZERO);
        for (note, hertz) in [440, 100_000, 19, 9000, 0, 262, 0].into_iter().enumerate() {
            let start = Time::from_micros(30_011) * note as u64;
            while taken + slice <= start {
                taken += slice;
                pit.take_samples(taken, &mut samples);
            }
            if hertz == 0 { pit.write_port_b(0, start) } else { sound(&mut pit, hertz, start) }
        }
        pit.take_samples(SECOND, &mut samples);
        samples
    };
    let whole = play(SECOND);
    assert_eq!(whole.len(), SAMPLE_RATE as usize);
    for nanos in [700, 20_833, 1_234_567] {
        assert!(play(Time::from_nanos(nanos)) == whole, "{nanos}");
    }
}

#[test]
fn nothing_is_made_while_nobody_listens() {
    let mut pit = Pit::default();
    sound(&mut pit, 440, Time::ZERO);
    assert!(samples_until(&mut pit, SECOND).is_empty());
    pit.listen(true, SECOND);
    assert!(amplitude(&samples_until(&mut pit, SECOND * 2), 440.1) > 6000.0);
}
