//! What programs rely on when they read the timer.

use emu_core::Time;
use emu_pit::{CLOCK, Pit};

fn program(control: u8, bytes: &[u8]) -> Pit {
    let mut pit = Pit::default();
    pit.write(0x43, control, Time::ZERO);
    for &byte in bytes {
        pit.write(0x40, byte, Time::ZERO);
    }
    pit
}

fn read_word(pit: &mut Pit, now: Time) -> u16 {
    u16::from_le_bytes([pit.read(0x40, now), pit.read(0x40, now)])
}

fn latch_and_read(pit: &mut Pit, now: Time) -> u16 {
    pit.write(0x43, 0, now);
    read_word(pit, now)
}

/// How long Borland C++ 3.1's `delay(millis)` takes, calibration aside, at a reading each 4 µs.
fn borland_delay(mut pit: Pit, millis: u32) -> Time {
    let mut now = Time::from_millis(3);
    let mut read = |now: &mut Time| {
        *now += Time::from_micros(4);
        u32::from(!latch_and_read(&mut pit, *now))
    };
    let units = if (0..100).any(|_| read(&mut now) % 2 == 0) { 1193 } else { 2386 };
    let start = now;
    let mut previous = read(&mut now);
    let mut stop = previous + millis * units;
    loop {
        let reading = read(&mut now);
        if reading < previous {
            stop = stop.saturating_sub(0x1_0000);
        }
        if reading >= stop {
            return now - start;
        }
        previous = reading;
    }
}

#[test]
fn borlands_delay_of_a_second_takes_a_second_in_modes_3_and_2() {
    for pit in [Pit::default(), program(0x34, &[0, 0])] {
        let seconds = borland_delay(pit, 1000).as_secs_f64();
        assert!((seconds - 1.0).abs() < 0.0005, "{seconds}");
    }
}

#[test]
fn counter_0_starts_falling_by_two_and_wraps_twice_a_tick() {
    let mut pit = Pit::default();
    for clock in 0..0x2_0000 {
        assert_eq!(latch_and_read(&mut pit, CLOCK * clock), (clock as u16).wrapping_mul(2).wrapping_neg());
    }
    assert_eq!(pit.next_irq(Time::ZERO), CLOCK * 0x1_0000);
    assert_eq!(pit.next_irq(CLOCK * 0x1_0000), CLOCK * 0x2_0000);
}

#[test]
fn a_count_of_zero_is_65536_clocks() {
    let mut pit = program(0x34, &[0, 0]);
    assert_eq!(latch_and_read(&mut pit, CLOCK), 0);
    assert_eq!(latch_and_read(&mut pit, CLOCK * 2), 0xFFFF);
    assert_eq!(pit.next_irq(CLOCK * 2), CLOCK * 65_537);
}

#[test]
fn a_latch_holds_until_both_bytes_are_read() {
    let mut pit = program(0x34, &[0x00, 0x10]);
    pit.write(0x43, 0, CLOCK * 2);
    pit.write(0x43, 0, CLOCK * 50);
    assert_eq!(pit.read(0x40, CLOCK * 60), 0xFF);
    assert_eq!(pit.read(0x40, CLOCK * 900), 0x0F);
    assert_eq!(read_word(&mut pit, CLOCK * 0x801), 0x0800);
}

#[test]
fn one_byte_access_leaves_the_other_byte_zero() {
    assert_eq!(read_word(&mut program(0x14, &[200]), CLOCK * 11), u16::from_le_bytes([190, 190]));
    assert_eq!(read_word(&mut program(0x24, &[3]), CLOCK * 2), 0x0202);
    assert_eq!(program(0x24, &[3]).next_irq(Time::ZERO), CLOCK * 0x301);
}

#[test]
fn half_a_count_stops_mode_0() {
    let mut pit = program(0x30, &[100, 0]);
    pit.write(0x40, 5, CLOCK * 11);
    assert_eq!(pit.next_irq(CLOCK * 11), Time::NEVER);
    assert_eq!(latch_and_read(&mut pit, CLOCK * 500), 90);
}

#[test]
fn port_61h_starts_clear_and_reads_back_with_the_refresh_toggle() {
    let mut pit = Pit::default();
    assert_eq!(pit.read_port_b(Time::ZERO) & 0x1F, 0);
    pit.write_port_b(0xCE, Time::ZERO);
    assert_eq!(pit.port_b(), 0xCE);
    assert_eq!([17, 18, 35, 36].map(|clock| pit.read_port_b(CLOCK * clock)), [0x2E, 0x3E, 0x3E, 0x2E]);
}

#[test]
fn polling_and_listening_leave_the_saved_state_alone() {
    let mut pit = Pit::default();
    pit.listen(true, Time::ZERO);
    latch_and_read(&mut pit, Time::from_secs(1));
    pit.take_samples(Time::from_secs(1), &mut Vec::new());
    assert_eq!(postcard::to_stdvec(&pit).unwrap(), postcard::to_stdvec(&Pit::default()).unwrap());
}

#[test]
fn the_summary_gives_modes_and_rates() {
    let summary = Pit::default().describe(CLOCK);
    let timer = "counter 0 (IRQ 0): mode 3 (square wave), divisor 65536 (18.207 Hz), count FFFEh, gate high, out high";
    assert_eq!(summary.lines().next(), Some(timer));
    assert_eq!(summary.lines().last(), Some("speaker: no tone, data low"));
}
