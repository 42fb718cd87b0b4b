use emu_core::{Memory, Time};
use emu_machine::{Input, Key, Profile, SAMPLE_RATE, Stop};
use iced_x86::code_asm::*;
use jiff::civil::datetime;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::pc::{Assembled, Pc, bios_data, carry, ms, setup, wait_for_retraces};

/// Timer 0's count, complemented so that it rises, in BX.
pub fn read_timer(a: &mut CodeAssembler) -> Assembled {
    a.pushf()?;
    a.cli()?;
    a.mov(al, 0)?;
    a.out(0x43, al)?;
    for half in [bl, bh] {
        a.in_(al, 0x40)?;
        a.mov(half, al)?;
    }
    a.not(bx)?;
    a.popf()
}

/// Borland C++ 3.1's way: learn from 100 readings whether the timer counts by one or two, then poll it.
pub fn delay(a: &mut CodeAssembler, millis: u32) -> Assembled {
    let [mut probe, mut by_two, mut poll, mut no_wrap, mut done] = [(); 5].map(|()| a.create_label());
    a.mov(si, 2386)?;
    a.mov(cx, 100)?;
    a.set_label(&mut probe)?;
    read_timer(a)?;
    a.test(bl, 1)?;
    a.jnz(by_two)?;
    a.mov(si, 1193)?;
    a.set_label(&mut by_two)?;
    a.loop_(probe)?;
    // The end in DX:DI, and the last reading in SI
    a.mov(ax, millis)?;
    a.mul(si)?;
    a.mov(di, ax)?;
    read_timer(a)?;
    a.add(di, bx)?;
    a.adc(dx, 0)?;
    a.set_label(&mut poll)?;
    a.mov(si, bx)?;
    read_timer(a)?;
    a.cmp(bx, si)?;
    a.jae(no_wrap)?;
    a.sub(dx, 1)?;
    a.jc(done)?;
    a.set_label(&mut no_wrap)?;
    a.test(dx, dx)?;
    a.jnz(poll)?;
    a.cmp(bx, di)?;
    a.jb(poll)?;
    a.set_label(&mut done)?;
    a.nop()
}

/// Borland's `sound()`.
fn sound(a: &mut CodeAssembler, hertz: u32) -> Assembled {
    a.in_(al, 0x61)?;
    a.or(al, 3)?;
    a.out(0x61, al)?;
    let [low, high, ..] = (1_193_181 / hertz).to_le_bytes();
    for (port, value) in [(0x43, 0xB6), (0x42, low), (0x42, high)] {
        a.mov(al, u32::from(value))?;
        a.out(port, al)?;
    }
    Ok(())
}

fn seconds(pc: &mut Pc, code: impl FnOnce(&mut CodeAssembler) -> Assembled) -> f64 {
    let start = pc.machine.now();
    pc.execute(code);
    (pc.machine.now() - start).as_secs_f64()
}

#[test]
fn borlands_delay_of_1000_takes_a_second_on_every_machine() {
    for profile in Profile::ALL {
        let pc = &mut Pc::named(profile.name);
        let taken = seconds(pc, |a| delay(a, 1000)) - seconds(pc, |a| delay(a, 0));
        assert!((taken - 1.0).abs() < 0.002, "{taken} s on {}", profile.name);
    }
}

#[test]
fn a_count_of_zero_in_mode_2_means_65536_and_keeps_the_ticks_and_delays_right() {
    let pc = &mut Pc::new();
    pc.output(&[(0x43, 0x34), (0x40, 0), (0x40, 0)]);
    pc.count_calls(0x1C);
    let taken = seconds(pc, |a| delay(a, 1000));
    assert!((taken - 1.0).abs() < 0.002, "{taken} s");
    assert_eq!(pc.calls(0x1C), 18);
}

#[test]
fn retrace_comes_at_the_adapters_rate() {
    for (profile, mode, hertz) in [("486dx2-50", 0x13, 70.086), ("xt", 0x04, 59.923)] {
        let pc = &mut Pc::named(profile);
        pc.int(0x10, &[mode]);
        // With IRQ 0 masked, since a tick can outlast the VGA's 64 µs of retrace.
        pc.output(&[(0x21, 0xFF)]);
        pc.execute(|a| wait_for_retraces(a, 1));
        let rate = 140.0 / seconds(pc, |a| wait_for_retraces(a, 140));
        assert!((rate - hertz).abs() < 0.002, "{rate} Hz on {profile}");
    }
}

#[test]
fn sound_of_440_gives_440_1_hertz() {
    let mut pc = Pc::new();
    assert_eq!(pc.input(0x61) & 3, 0);
    pc.execute(|a| sound(a, 440));
    pc.machine.set_audio(true);
    pc.run_for(ms(2200));
    let samples = &pc.machine.take_audio()[9600..];
    let rises: Vec<usize> =
        (1..samples.len()).filter(|&at| samples[at - 1] < 0 && samples[at] >= 0).collect();
    let hertz =
        (rises.len() - 1) as f64 * f64::from(SAMPLE_RATE) / (rises[rises.len() - 1] - rises[0]) as f64;
    assert!((hertz - 440.126).abs() < 0.02, "{hertz} Hz");
}

#[test]
fn the_bell_sounds_for_a_while_and_no_tick_is_lost() {
    let mut pc = Pc::new();
    pc.count_calls(0x1C);
    pc.start(|r| r.set_ax(0x0E07), |a| a.int(0x10));
    pc.run_for(ms(200));
    assert_eq!(pc.machine.pit().tone(), Some(1331));
    assert_eq!(pc.finish().ax(), 0x0E07);
    assert_eq!((pc.machine.pit().tone(), pc.calls(0x1C)), (None, 4));
}

#[test]
fn a_fast_timer_keeps_interrupting_during_a_long_service() {
    let pc = &mut Pc::new();
    pc.output(&[(0x43, 0x34), (0x40, 0xA9), (0x40, 0x04)]);
    pc.count_calls(0x08);
    let millis = 1000.0 * seconds(pc, |a| a.mov(ax, 0x13).and_then(|()| a.int(0x10)));
    assert!(millis > 10.0 && (f64::from(pc.calls(0x08)) - millis).abs() < 1.5, "{millis} ms");
}

#[test]
fn the_tick_count_starts_at_the_time_of_day_and_wraps_at_midnight() {
    let mut setup = setup("286-12");
    setup.start = datetime(1994, 12, 31, 23, 59, 59, 0);
    let mut pc = Pc::idle(&setup);
    let r = pc.int(0x1A, &[0]);
    assert_eq!((r.al(), r.cx(), r.dx()), (0, 0x18, 0xB0 - 15));
    pc.run_for(ms(2000));
    assert_eq!(pc.memory().read_u8(bios_data(0x70)), 1);
    let r = pc.int(0x1A, &[0]);
    assert_eq!((r.al(), r.cx(), r.dx(), pc.int(0x1A, &[0]).al()), (1, 0, 21, 0));
    let (time, date) = (pc.int(0x1A, &[0x0200]), pc.int(0x1A, &[0x0400]));
    assert_eq!([date.cx(), date.dx(), time.cx(), time.dx()], [0x1995, 0x0101, 0x0000, 0x0100]);
    assert!(!carry(&time) && carry(&Pc::named("xt").int(0x1A, &[0x0200])));
}

#[test]
fn the_cmos_clock_interrupts_1024_times_a_second() {
    let mut pc = Pc::new();
    pc.count_calls(0x70);
    pc.output(&[(0x70, 0x0C)]);
    pc.input(0x71);
    pc.output(&[(0xA1, 0), (0x70, 0x0B), (0x71, 0x42)]);
    pc.run_for(ms(10));
    let before = pc.calls(0x70);
    pc.run_for(ms(1000));
    assert_eq!(pc.calls(0x70) - before, 1024);
}

#[test]
fn the_alarm_calls_int_4ah() {
    let mut pc = Pc::new();
    pc.count_calls(0x4A);
    pc.int(0x1A, &[0x0300, 0, 0x0830, 0x0000]);
    pc.int(0x1A, &[0x0600, 0, 0x0830, 0x0200]);
    assert_eq!([1900, 2100].map(|millis| (pc.run_until(ms(millis)), pc.calls(0x4A)).1), [0, 1]);
}

#[test]
fn int_15h_waits_for_microseconds() {
    let mut pc = Pc::new();
    let start = pc.machine.now();
    assert!(!carry(&pc.int(0x15, &[0x8600, 0, 0x0001, 0x86A0])));
    assert!((ms(99)..ms(102)).contains(&(pc.machine.now() - start)));
    assert!(carry(&Pc::named("xt").int(0x15, &[0x8600, 0, 0, 100])));
}

/// Draws, sounds, waits, reads keys and prints, for ever.
fn game(a: &mut CodeAssembler) -> Assembled {
    let [mut turn, mut no_key] = [(); 2].map(|()| a.create_label());
    a.mov(ax, 0x13)?;
    a.int(0x10)?;
    a.push(0xA000u32)?;
    a.pop(es)?;
    a.set_label(&mut turn)?;
    sound(a, 700)?;
    delay(a, 3)?;
    read_timer(a)?;
    a.mov(di, bx)?;
    a.mov(al, bh)?;
    a.out(0x61, al)?;
    a.mov(cx, 900)?;
    a.rep().stosb()?;
    wait_for_retraces(a, 1)?;
    a.mov(ah, 0x0B)?;
    a.int(0x21)?;
    a.test(al, al)?;
    a.jz(no_key)?;
    a.mov(ah, 0x01)?;
    a.int(0x21)?;
    a.mov(ax, 0x8600)?;
    a.mov(dx, 3000)?;
    a.int(0x15)?;
    a.set_label(&mut no_key)?;
    a.jmp(turn)
}

/// The machine, its samples and its console after running in these slices, over and over.
fn play(slices: &[Time]) -> (Vec<u8>, Vec<i16>, Vec<u8>) {
    let mut pc = Pc::load(&setup("386sx-20"), game);
    pc.machine.set_audio(true);
    pc.machine.queue_input(ms(100), Input::KeyDown(Key::X));
    pc.machine.queue_input(ms(650), Input::KeyDown(Key::Y));
    let (end, mut samples) = (ms(750), Vec::new());
    for &slice in slices.iter().cycle() {
        assert_eq!(pc.run_until(end.min(pc.machine.now() + slice)), Stop::Deadline);
        samples.extend(pc.machine.take_audio());
        if pc.machine.now() >= end {
            break;
        }
    }
    (pc.state(), samples, pc.machine.take_console())
}

proptest! {
    #![proptest_config(Config { cases: 8, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..Config::default() })]

    #[test]
    fn slicing_changes_nothing(scales in prop::collection::vec((1..1000u64, 0..20u32), 3..12)) {
        let whole = play(&[Time::NEVER]);
        prop_assert_eq!(&whole.2, b"xxy");
        let slices: Vec<Time> = scales.iter().map(|&(ticks, scale)| Time::from_ticks(ticks << scale)).collect();
        prop_assert!(play(&slices) == whole);
    }
}

#[test]
fn a_saved_machine_goes_on_as_the_unbroken_one_does() {
    let mut unbroken = Pc::load(&setup("486dx2-50"), game);
    unbroken.machine.queue_input(ms(50), Input::KeyDown(Key::X));
    for stop in [3, 51, 120] {
        unbroken.run_until(ms(stop));
        let mut loaded = unbroken.clone();
        loaded.machine = postcard::from_bytes(&unbroken.state()).unwrap();
        let mut ahead = unbroken.clone();
        for pc in [&mut loaded, &mut ahead] {
            pc.run_until(ms(700));
        }
        assert!(loaded.state() == ahead.state());
    }
}

#[test]
fn a_masked_timers_request_lasts_only_while_its_square_wave_is_high() {
    let mut pc = Pc::new();
    pc.output(&[(0x21, 0xFF)]);
    let requested = [10, 60, 75, 90, 105, 115].map(|millis| {
        pc.run_until(ms(millis));
        pc.input(0x20) & 1
    });
    assert_eq!(requested, [0, 1, 1, 0, 0, 1]);
}
