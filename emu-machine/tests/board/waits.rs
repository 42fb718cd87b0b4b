//! The cost of ports, video memory and files, against measurements of real PCs.

use emu_core::Time;
use iced_x86::code_asm::*;

use crate::pc::{Assembled, Pc};

/// The time of `code`, in microseconds, with interrupts off and ES at A000h, run `times` times in a row.
fn micros(pc: &mut Pc, times: u32, code: impl Fn(&mut CodeAssembler) -> Assembled) -> f64 {
    let mut run = |times: u32| {
        pc.start(
            |r| {
                r.set_es(0xA000);
                r.set_dx(0x3CE);
                r.set_ax(0x0008);
                r.set_si(0);
                r.set_di(0);
            },
            |a| a.cli().and_then(|()| (0..times).try_for_each(|_| code(a))).and_then(|()| a.sti()),
        );
        let (start, end) = (pc.machine.now(), crate::pc::CODE.offset);
        while pc.machine.cpu().registers.ip >= end {
            pc.run_for(Time::from_ticks(1));
        }
        (pc.machine.now() - start).as_secs_f64() * 1e6
    };
    // The first run brings the code into the cache.
    run(times);
    (run(times) - run(0)) / f64::from(times)
}

fn graphics(profile: &str) -> Pc {
    let mut pc = Pc::named(profile);
    pc.int(0x10, &[0x13]);
    pc
}

fn assert_within(what: &str, value: f64, low: f64, high: f64) {
    println!("{what}: {value:.3}");
    assert!((low..=high).contains(&value), "{what}: {value:.3} is outside {low}..{high}");
}

/// Holman and Barth, on porting SHENZHEN SOLITAIRE to MS-DOS.
#[test]
fn a_386sx_20_draws_a_mode_x_screen_in_150_ms() {
    let mut pc = graphics("386sx-20");
    pc.output(&[(0x3C4, 4), (0x3C5, 6)]);
    let row = |a: &mut CodeAssembler| a.mov(cx, 80).and_then(|()| a.rep().movsb());
    let millis = micros(&mut pc, 240, row) * (240.0 * 4.0) / 1000.0;
    assert_within("ms for 76,800 pixels", millis, 150.0 * 0.85, 150.0 * 1.15);
}

/// Abrash's Graphics Programming Black Book, chapters 28 and 45, for 486s with an ISA VGA.
#[test]
fn the_486s_ports_and_video_memory_are_as_slow_as_measured() {
    let pc = &mut graphics("486dx2-50");
    assert_within("µs for OUT of a byte", micros(pc, 100, |a| a.out(dx, al)), 0.81, 2.55);
    assert_within("µs for OUT of a word", micros(pc, 100, |a| a.out(dx, ax)), 1.05, 3.78);
    assert_within("µs for IN", micros(pc, 100, |a| a.in_(al, 0x40)), 0.9, 1.1);
    assert_within("µs for a read", micros(pc, 100, |a| a.mov(al, byte_ptr(di).es())), 0.9, 1.2);
    let stream = micros(pc, 1, |a| a.mov(cx, 10_000).and_then(|()| a.rep().stosw()));
    assert_within("MB/s of sustained writes", 20_000.0 / stream, 3.3, 4.4);

    let pause = |a: &mut CodeAssembler| (0..4).try_for_each(|_| a.aam(10));
    let isolated =
        micros(pc, 50, |a| a.mov(byte_ptr(di).es(), al).and_then(|()| pause(a))) - micros(pc, 50, pause);
    assert_within("clocks for an isolated write with a prefix", isolated * 50.0, 1.0, 2.5);
}

/// Black Book, chapter 34: at least 2 ms on an 8 MHz AT.
#[test]
fn loading_the_whole_dac_in_a_loop_takes_a_286_milliseconds() {
    let load = |a: &mut CodeAssembler| {
        let mut next = a.create_label();
        a.mov(dx, 0x3C9)?;
        a.mov(cx, 768)?;
        a.set_label(&mut next)?;
        a.lodsb()?;
        a.out(dx, al)?;
        a.loop_(next)
    };
    assert_within("ms at 12 MHz", micros(&mut graphics("286-12"), 1, load) / 1000.0, 2.0 * 8.0 / 12.0, 2.5);
}

/// Black Book, chapter 4: REP MOVSW on an 8088, for each of a word's four accesses.
#[test]
fn an_xt_moves_words_at_the_measured_rate() {
    let moves = |segment: u32| {
        move |a: &mut CodeAssembler| {
            a.mov(ax, segment)?;
            a.mov(ds, ax)?;
            a.mov(es, ax)?;
            a.mov(cx, 2048)?;
            a.rep().movsw()
        }
    };
    let pc = &mut Pc::named("xt");
    assert_within("µs in RAM", micros(pc, 1, moves(0x3000)) / 8192.0, 1.39 * 0.95, 1.39 * 1.05);
    // Measured on an EGA at 3.18. A CGA holds each access for three to eight clocks.
    assert_within("µs in video memory", micros(pc, 1, moves(0xB800)) / 8192.0, 1.39 + 0.63, 3.18);
}
