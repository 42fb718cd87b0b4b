use emu_pit::SAMPLE_PERIOD;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const SECOND: Time = Time::from_secs(1);
/// A held sine of 440 Hz on channel 0, which dies at once when it is let go.
const A_440: [(u8, u8); 6] =
    [(0x23, 0x21), (0x63, 0xF0), (0x83, 0x0F), (0xC0, 0x10), (0xA0, 0x44), (0xB0, 0x32)];

fn write(adlib: &mut Adlib, writes: &[(u8, u8)], now: Time) {
    for &(index, value) in writes {
        adlib.write_address(index);
        adlib.write_data(value, now);
    }
}

fn playing(writes: &[(u8, u8)]) -> Adlib {
    let mut adlib = Adlib::default();
    adlib.listen(true, Time::ZERO);
    write(&mut adlib, writes, Time::ZERO);
    adlib
}

fn samples(adlib: &mut Adlib, from: Time, to: Time) -> Vec<i16> {
    let mut samples = vec![0; (to / SAMPLE_PERIOD - from / SAMPLE_PERIOD) as usize];
    adlib.mix_into(&mut samples, to);
    samples
}

fn cycles(samples: &[i16]) -> usize {
    samples.windows(2).filter(|pair| pair[0] < 1000 && pair[1] >= 1000).count()
}

#[test]
fn the_programming_guides_detection_finds_an_opl2() {
    for start in (0..200).map(|micros| SECOND + Time::from_micros(micros)) {
        let mut adlib = Adlib::default();
        write(&mut adlib, &[(4, 0x60), (4, 0x80)], start);
        write(&mut adlib, &[(2, 0xFF), (4, 0x21)], start);
        assert_eq!(adlib.status(start), 0x06);
        let later = start + Time::from_micros(81);
        assert_eq!(adlib.status(later), 0xC6);
        write(&mut adlib, &[(4, 0x60), (4, 0x80)], later);
        assert_eq!(adlib.status(SECOND * 2), 0x06);
    }
}

#[test]
fn timer_2_overflows_again_and_again_unless_masked() {
    let period = TIMER_STEP * 4 * 16;
    let mut adlib = playing(&[(3, 0xF0), (4, 0x02)]);
    assert_eq!((adlib.status(period - Time::CRYSTAL), adlib.status(period)), (0x06, 0xA6));
    write(&mut adlib, &[(4, 0x80)], period * 5 + TIMER_STEP);
    assert_eq!((adlib.status(period * 6 - Time::CRYSTAL), adlib.status(period * 6)), (0x06, 0xA6));
    write(&mut adlib, &[(4, 0x22)], period * 7);
    assert_eq!(adlib.status(SECOND), 0x06);
}

#[test]
fn a_note_has_its_pitch_and_ends_in_silence() {
    let mut adlib = playing(&A_440);
    let notes: Vec<_> = adlib.notes().map(|note| note.to_string()).collect();
    assert_eq!(notes, ["channel 0 at 440.0 Hz, instrument 00000000002100F00F0000"]);
    assert_eq!(cycles(&samples(&mut adlib, Time::ZERO, SECOND)), 440);
    write(&mut adlib, &[(0xB0, 0x12)], SECOND);
    assert_eq!(adlib.notes().count(), 0);
    assert!(samples(&mut adlib, SECOND, SECOND * 2)[4800..].iter().all(|&sample| sample == 0));
}

#[test]
fn writing_a_held_key_again_does_not_strike_it_again() {
    let mut adlib = playing(&A_440);
    write(&mut adlib, &[(0xB0, 0x32)], Time::from_millis(333));
    assert!(samples(&mut adlib, Time::ZERO, SECOND) == samples(&mut playing(&A_440), Time::ZERO, SECOND));
}

#[test]
fn waveforms_wait_for_their_enable_bit() {
    let mut adlib = playing(&A_440);
    write(&mut adlib, &[(0xE3, 2)], Time::ZERO);
    assert_eq!(cycles(&samples(&mut adlib, Time::ZERO, SECOND)), 440);
    write(&mut adlib, &[(1, 0x20)], SECOND);
    assert_eq!(cycles(&samples(&mut adlib, SECOND, SECOND * 2)), 880);
}

#[test]
fn a_drum_sounds_until_rhythm_mode_ends() {
    let mut adlib =
        playing(&[(0x32, 0x21), (0x72, 0xF0), (0x92, 0x0F), (0xA8, 0x44), (0xB8, 0x12), (0xBD, 0x24)]);
    assert!(adlib.notes().next().unwrap().to_string().starts_with("tom-tom at 440.0 Hz"));
    assert!(cycles(&samples(&mut adlib, Time::ZERO, SECOND)).abs_diff(440) <= 1);
    write(&mut adlib, &[(0xC8, 1), (0xBD, 0x04)], SECOND);
    assert_eq!((adlib.notes().count(), cycles(&samples(&mut adlib, SECOND, SECOND * 2)[4800..])), (0, 0));
}

#[test]
fn a_held_note_goes_on_after_a_load_and_in_a_copy() {
    let mut adlib = playing(&A_440);
    samples(&mut adlib, Time::ZERO, SECOND);
    let mut loaded: Adlib = postcard::from_bytes(&postcard::to_stdvec(&adlib).unwrap()).unwrap();
    assert!(loaded.synthesis.is_none());
    loaded.listen(true, SECOND);
    for mut adlib in [loaded, adlib.clone()] {
        assert_eq!(cycles(&samples(&mut adlib, SECOND, SECOND * 2)), 440);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: RngSeed::Fixed(3812), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn any_writes_sound_the_same_however_they_are_sliced(
        writes in prop::collection::vec((any::<(u8, u8)>(), 0..150u64), 1000..2000),
    ) {
        let (mut whole, mut sliced, mut heard, mut now) = (playing(&[]), playing(&[]), Vec::new(), Time::ZERO);
        for (pair, wait) in writes {
            write(&mut whole, &[pair], now);
            write(&mut sliced, &[pair], now);
            for _ in 0..2 {
                heard.extend(samples(&mut sliced, now, now + Time::from_micros(wait)));
                now += Time::from_micros(wait);
            }
        }
        assert!(heard.iter().any(|&sample| sample != 0));
        assert!(heard == samples(&mut whole, Time::ZERO, now));
    }
}
