//! Waits are jumped over, and the machine ends as if they had been run.

use std::cell::Cell;

use emu_core::Time;
use emu_machine::{Input, Key, Profile, Stop};
use iced_x86::code_asm::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::pc::{Assembled, Pc, ms, setup, wait_for_retraces};
use crate::timing::{delay, read_timer};

type Code = fn(&mut CodeAssembler) -> Assembled;

/// Runs `round` until it leaves ZF clear.
fn poll(a: &mut CodeAssembler, round: Code) -> Assembled {
    let mut again = a.create_label();
    a.set_label(&mut again)?;
    round(a)?;
    a.jz(again)
}

fn call(a: &mut CodeAssembler, number: u32, function: u32) -> Assembled {
    a.mov(ax, function)?;
    a.int(number)
}

const WAITS: [(&str, Code); 13] = [
    ("delay that adds up", |a| {
        a.mov(cx, 0x9000)?;
        a.mov(dx, 2)?;
        elapsed_loop(a, |a| a.sub(cx, si).and_then(|()| a.sbb(dx, 0)).and_then(|()| a.cmc()))
    }),
    ("delay with a sign", |a| {
        // STC, and a JG over CLC
        a.mov(di, 0x7000)?;
        elapsed_loop(a, |a| a.sub(di, si).and_then(|()| a.db(&[0xF9, 0x7F, 0x01, 0xF8])))
    }),
    ("delay", |a| delay(a, 70)),
    ("delay in mode 2", |a| set_timer(a, 0x34, 0).and_then(|()| delay(a, 70))),
    ("delay with the flags saved", |a| {
        timer_loop(a, |a| {
            a.pushf()?;
            a.mov(word_ptr(0x801), bx)?;
            a.push(bx)?;
            a.pop(cx)?;
            a.xchg(cx, dx)?;
            a.popf()?;
            a.cmp(dx, 0xF000)
        })
    }),
    ("retrace", |a| wait_for_retraces(a, 3)),
    ("getch", |a| call(a, 0x21, 0x0700)),
    ("kbhit", |a| {
        poll(a, |a| call(a, 0x21, 0x0B00).and_then(|()| a.test(al, al)))?;
        call(a, 0x21, 0x0700)
    }),
    ("bioskey", |a| poll(a, |a| call(a, 0x16, 0x0100)).and_then(|()| call(a, 0x16, 0))),
    ("tick count", |a| {
        a.mov(ax, 0x40)?;
        a.mov(es, ax)?;
        a.mov(bx, word_ptr(0x6C).es())?;
        poll(a, |a| a.cmp(bx, word_ptr(0x6C).es()))
    }),
    ("INT 1Ah", |a| {
        call(a, 0x1A, 0)?;
        a.mov(bx, dx)?;
        poll(a, |a| call(a, 0x1A, 0).and_then(|()| a.cmp(bx, dx)))
    }),
    ("DOS time", |a| {
        call(a, 0x21, 0x2C00)?;
        a.mov(si, dx)?;
        poll(a, |a| call(a, 0x21, 0x2C00).and_then(|()| a.cmp(si, dx)))
    }),
    ("port 60h", |a| {
        a.in_(al, 0x60)?;
        a.mov(bl, al)?;
        poll(a, |a| a.in_(al, 0x60).and_then(|()| a.cmp(al, bl)))
    }),
];

/// Loops that look like waits, but whose rounds leave a trace.
const LOOKALIKES: [Code; 18] = [
    // Takes longer when much time has passed since the last reading, and keeps the longest such time.
    |a| elapsed_loop(a, |a| a.cmp(si, 300).and_then(|()| detour(a, 0x72))),
    |a| elapsed_loop(a, |a| a.db(&[0x39, 0xFE, 0x76, 0x02, 0x89, 0xF7, 0xF9])),
    // Adds up the time and one more for each round.
    |a| elapsed_loop(a, |a| a.stc().and_then(|()| a.adc(di, si)).and_then(|()| a.stc())),
    // Adds up its readings of the timer.
    |a| timer_loop(a, |a| a.add(si, bx).and_then(|()| a.cmp(bx, 0xF000))),
    // Takes longer for some readings: by their low byte, by their sign, by their parity, and as an address.
    |a| timer_loop(a, |a| a.cmp(bl, 0xF0).and_then(|()| detour(a, 0x72))),
    |a| timer_loop(a, |a| a.cmp(bx, 0x1234).and_then(|()| detour(a, 0x7C))),
    |a| timer_loop(a, |a| a.cmp(bx, 0x1234).and_then(|()| detour(a, 0x7A))),
    |a| timer_loop(a, |a| a.mov(cl, byte_ptr(bx).cs()).and_then(|()| a.cmp(bx, 0xF000))),
    // Looks at a reading with its bytes swapped, and at one beside its inverse.
    |a| timer_loop(a, |a| a.xchg(bl, bh).and_then(|()| a.cmp(bx, 0xF000)).and_then(|()| detour(a, 0x72))),
    |a| timer_loop(a, |a| a.db(&[0x89, 0xD9, 0xF7, 0xD1, 0x39, 0xCB]).and_then(|()| detour(a, 0x72))),
    // Keeps readings for several rounds.
    |a| timer_loop(a, |a| a.db(&[0x89, 0xFD, 0x89, 0xF7, 0x89, 0xDE]).and_then(|()| a.cmp(bp, 0xF000))),
    // Reads a fast timer with an odd divisor.
    |a| set_timer(a, 0x36, 1001).and_then(|()| delay(a, 900)).and_then(|()| set_timer(a, 0x36, 0)),
    // Counts in memory, as for a random seed.
    |a| poll(a, |a| a.inc(word_ptr(0x800)).and_then(|()| call(a, 0x16, 0x0100))),
    // Counts the rounds that fall in the blanking.
    |a| status_loop(a, |a| a.mov(bx, ax).and_then(|()| a.and(bx, 1)).and_then(|()| a.add(si, bx))),
    // Remembers the reading before this one.
    |a| status_loop(a, |a| a.mov(bh, bl).and_then(|()| a.mov(bl, al))),
    // Takes longer in the blanking.
    |a| status_loop(a, |a| a.db(&[0xA8, 0x01, 0x74, 0x03, 0x90, 0x90, 0x90])),
    // Reads the CMOS clock, which no interrupt announces.
    |a| {
        call(a, 0x1A, 0x0200)?;
        a.mov(bh, dh)?;
        poll(a, |a| call(a, 0x1A, 0x0200).and_then(|()| a.cmp(bh, dh)))
    },
    // Prints.
    |a| poll(a, |a| a.mov(dl, 13).and_then(|()| call(a, 0x21, 0x0200)).and_then(|()| call(a, 0x16, 0x0100))),
];

fn set_timer(a: &mut CodeAssembler, control: u8, divisor: u16) -> Assembled {
    let [low, high] = divisor.to_le_bytes();
    a.db(&[0xB0, control, 0xE6, 0x43, 0xB0, low, 0xE6, 0x40, 0xB0, high, 0xE6, 0x40])
}

/// Reads the timer into BX and runs `round`, until that leaves CF clear.
fn timer_loop(a: &mut CodeAssembler, round: Code) -> Assembled {
    let mut again = a.create_label();
    a.set_label(&mut again)?;
    read_timer(a)?;
    round(a)?;
    a.jb(again)
}

/// The same, with the counts since the last reading in SI.
fn elapsed_loop(a: &mut CodeAssembler, round: Code) -> Assembled {
    let mut again = a.create_label();
    read_timer(a)?;
    a.set_label(&mut again)?;
    a.mov(si, bx)?;
    read_timer(a)?;
    a.neg(si)?;
    a.add(si, bx)?;
    round(a)?;
    a.jb(again)
}

/// A conditional jump over some NOPs, and then STC.
fn detour(a: &mut CodeAssembler, jump: u8) -> Assembled {
    a.db(&[jump, 0x05, 0x90, 0x90, 0x90, 0x90, 0x90, 0xF9])
}

fn status_loop(a: &mut CodeAssembler, extra: Code) -> Assembled {
    let mut again = a.create_label();
    a.mov(dx, 0x3DA)?;
    a.set_label(&mut again)?;
    a.in_(al, dx)?;
    extra(a)?;
    a.test(al, 8)?;
    a.jz(again)
}

/// Runs the pieces in turn for ever, with a key pressed now and then.
fn run(profile: &str, pieces: &[Code], skip: bool, slice: Time) -> Pc {
    let mut pc = Pc::load(&setup(profile), |a| {
        pieces.iter().try_for_each(|piece| piece(a))?;
        a.jmp(0x100)
    });
    pc.machine.set_skip_waits(skip);
    for at in [97, 211, 340] {
        pc.machine.queue_input(ms(at), Input::KeyDown(Key::A));
        pc.machine.queue_input(ms(at + 33), Input::KeyUp(Key::A));
    }
    while pc.machine.now() < ms(400) {
        assert_eq!(pc.run_until(ms(400).min(pc.machine.now() + slice)), Stop::Deadline);
    }
    pc
}

#[test]
fn each_way_of_waiting_is_nearly_all_skipped_and_changes_nothing() {
    for (name, wait) in WAITS {
        let [mut skipped, mut plain] = [true, false].map(|skip| run("486dx2-50", &[wait], skip, ms(400)));
        assert!(skipped.state() == plain.state(), "{name}");
        assert_eq!(skipped.machine.take_console(), plain.machine.take_console());
        let [skipped, plain] = [skipped, plain].map(|pc| pc.machine.statistics());
        assert_eq!(skipped.key_polls, plain.key_polls, "{name}");
        assert!(skipped.waited > ms(370), "{name}: only {} skipped", skipped.waited);
    }
}

#[test]
fn a_loop_that_leaves_a_trace_is_not_mistaken_for_a_wait() {
    for (index, code) in LOOKALIKES.into_iter().enumerate() {
        let [mut skipped, mut plain] = [true, false].map(|skip| run("486dx2-50", &[code], skip, ms(400)));
        assert!(skipped.state() == plain.state(), "loop {index}");
        assert_eq!(skipped.machine.take_console(), plain.machine.take_console());
    }
}

#[test]
fn no_jump_passes_the_second_byte_of_a_key() {
    let run = |at: u64, skip: bool| {
        let mut pc = Pc::load(&setup("486dx2-50"), |a| {
            // With IRQ 1 masked, a slow loop takes bytes until one is that of Up.
            let mut again = a.create_label();
            a.db(&[0xB0, 0xFA, 0xE6, 0x21])?;
            a.set_label(&mut again)?;
            (0..60).try_for_each(|_| a.in_(al, 0x64))?;
            a.in_(al, 0x60)?;
            a.cmp(al, 0x48)?;
            a.jne(again)?;
            a.int(0x20)
        });
        pc.machine.set_skip_waits(skip);
        pc.machine.queue_input(Time::from_micros(at), Input::KeyDown(Key::Up));
        assert_eq!(pc.run_until(ms(100)), Stop::Exited(0));
        pc.machine.now()
    };
    for at in (5000..5064).step_by(8) {
        assert_eq!(run(at, true), run(at, false), "{at} µs");
    }
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_mix_of_loops_ends_alike_on_any_machine_in_any_slices(
        profile in prop::sample::select(&Profile::ALL[..]),
        picks in prop::collection::vec(0..WAITS.len() + LOOKALIKES.len(), 1..5),
        slice in 100..30_000u64,
    ) {
        let all: Vec<Code> = WAITS.iter().map(|&(_, code)| code).chain(LOOKALIKES).collect();
        let pieces: Vec<Code> = picks.iter().map(|&pick| all[pick]).collect();
        let skipped = run(profile.name, &pieces, true, Time::from_micros(slice));
        prop_assert!(skipped.state() == run(profile.name, &pieces, false, ms(400)).state());
    }
}

/// An instruction on BX, CX, SI, DI or a word of memory, and then perhaps a branch that costs time.
fn sum_or_branch() -> impl Strategy<Value = Vec<u8>> {
    let register = || prop::sample::select(vec![1u8, 3, 6, 7]);
    let opcode =
        prop::sample::select(vec![0x01u8, 0x11, 0x19, 0x29, 0x2B, 0x39, 0x3B, 0x87, 0x89, 0x8B, 0x88]);
    let instruction = prop_oneof![
        4 => (opcode.clone(), register(), register()).prop_map(|(op, a, b)| vec![op, 0xC0 | a << 3 | b]),
        1 => (opcode, register()).prop_map(|(op, a)| vec![op, 6 | a << 3, 0x00, 0x08]),
        3 => register().prop_map(|a| vec![0x89, 0xD8 | a]),
        1 => (2..4u8, register()).prop_map(|(op, a)| vec![0xF7, 0xC0 | op << 3 | a]),
        3 => (prop::sample::select(vec![0u8, 5, 7]), register(), any::<[u8; 2]>())
            .prop_map(|(op, a, [low, high])| vec![0x81, 0xC0 | op << 3 | a, low, high]),
    ];
    (any::<bool>(), instruction, prop::option::of(0x70..0x80u8)).prop_map(|(wide, instruction, jump)| {
        let prefix = if wide && jump.is_none() { vec![0x66] } else { vec![] };
        [prefix, instruction, jump.map_or(vec![], |jump| vec![jump, 0x01, 0x90])].concat()
    })
}

#[test]
fn any_arithmetic_on_the_timer_ends_alike() {
    let config = Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    let (cases, jumps) = (config.cases, Cell::new(0));
    let outcome = TestRunner::new(config).run(&prop::collection::vec(sum_or_branch(), 1..5), |body| {
        let start = Pc::load(&setup("486dx2-50"), |a| {
            read_timer(a)?;
            a.db(&body.concat())?;
            a.jmp(0x100)
        });
        let [skipped, plain] = [true, false].map(|skip| {
            let mut pc = start.clone();
            pc.machine.set_skip_waits(skip);
            pc.run_until(ms(30));
            pc.machine
        });
        jumps.set(jumps.get() + u32::from(skipped.statistics().waited > ms(10)));
        prop_assert_eq!((skipped.cpu().registers, skipped.now()), (plain.cpu().registers, plain.now()));
        prop_assert!(skipped.ram() == plain.ram());
        Ok(())
    });
    outcome.unwrap();
    assert!(jumps.get() > cases / 5, "only {} of {cases} loops were jumped over", jumps.get());
}
