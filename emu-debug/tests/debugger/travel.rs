//! Going back restores the whole machine, and debugging does not change a run.

use emu_core::Time;
use emu_machine::{Input, Key};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::guest::{busy, ms, state};
use crate::session::Session;

const COMMANDS: [&str; 26] = [
    "stepi 70",
    "nexti 9",
    "continue",
    "run-for 3ms",
    "frame-step",
    "reverse-stepi 50",
    "reverse-nexti 5",
    "reverse-continue",
    "goto 21ms",
    "break cs:300",
    "break cs:400 if [0x2000] % 7 == 0",
    "break int 21",
    "break int 8",
    "break port 20",
    "watch ds:2002",
    "rwatch ds:2000 2",
    "watch a000:0 200",
    "log cs:200 ax",
    "delete",
    "x a000:0",
    "who-drew 3 0",
    "who-wrote ds:2000",
    "coverage",
    "profile 100ms",
    "trace out",
    "info dos",
];

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn steps_forwards_and_back_restore_the_whole_machine(
        micros in 0..120_000u32,
        counts in prop::collection::vec(prop_oneof![1..4u32, 1..3000u32], 1..4),
    ) {
        let mut session = Session::new(busy());
        session.run(&format!("run-for {}.{:03}ms", micros / 1000, micros % 1000));
        let mut states = vec![session.state()];
        for count in &counts {
            session.run(&format!("stepi {count}"));
            states.push(session.state());
        }
        for (count, expected) in counts.iter().zip(&states).rev() {
            session.run(&format!("reverse-stepi {count}"));
            prop_assert!(session.state() == *expected);
        }
        session.run(&format!("stepi {}", counts.iter().sum::<u32>()));
        prop_assert!(session.state() == states[counts.len()]);
    }

    #[test]
    fn debugging_does_not_change_a_run(commands in prop::collection::vec(prop::sample::select(&COMMANDS[..]), 1..16)) {
        let (mut plain, drives) = busy();
        plain.queue_input(ms(30), Input::KeyDown(Key::A));
        let mut session = Session::new((plain.clone(), drives.clone()));
        session.run(&format!("patience 20ms; run-for 25ms; {}; delete; run-for 20ms", commands.join(";")));
        plain.run_until(session.debugger.machine().now(), &drives, None);
        prop_assert!(session.state() == state(&plain));
    }

    #[test]
    fn no_line_panics_and_a_failed_one_changes_nothing(
        lines in prop::collection::vec(
            "(p|x|x/2xw|set|watch|b|log|up|disas|who-drew|list) (ax|ds|[0-9]{1,10}|[-+*/%&<>=:.,'$\\[\\]() é]|byte |if |\\(long\\*\\)){0,9}",
            60,
        ),
    ) {
        let mut session = Session::new(busy());
        for line in lines {
            let before = (session.debugger.history().edits().len(), session.debugger.points().len());
            if session.debugger.execute(&line, &mut session.host).is_err() {
                prop_assert_eq!(before, (session.debugger.history().edits().len(), session.debugger.points().len()));
            }
        }
    }
}

#[test]
fn each_single_step_is_undone_across_interrupts_repetitions_halts_and_file_writes() {
    let mut session = Session::new(busy());
    session.run("break cs:300; continue 20; delete");
    let mut stops = String::new();
    let mut places = Vec::new();
    for _ in 0..150 {
        places.push(session.debugger.machine().cpu().clone());
        stops += &session.run("stepi");
    }
    assert!(
        ["rep stosw", "halted", ":0400", "write 6 bytes"].iter().all(|seen| stops.contains(seen)),
        "{stops}"
    );
    for expected in places.iter().rev() {
        session.run("reverse-stepi");
        let cpu = session.debugger.machine().cpu();
        assert_eq!((cpu.now, cpu.registers), (expected.now, expected.registers));
    }
    session.says("reverse-continue", "start of the history");
    assert_eq!(session.debugger.machine().now(), Time::ZERO);
}

#[test]
fn a_change_belongs_to_its_moment() {
    let mut session = Session::new(busy());
    session.says(
        "run-for 50ms; set [0x3000] = 77; set si = 0x1234; run-for 100ms; goto 60ms; p [0x3000]",
        "= 77",
    );
    session.says("who-wrote ds:3000", "set in the debugger");
    session.says("goto 40ms; p [0x3000] + si", "= 256");
    session.says("goto 90ms; registers", "SI=1234");
    // An earlier change starts a future without it.
    session.says("goto 40ms; set bp = 1; run-for 200ms; goto 100ms; p [0x3000] + bp", "= 1\n");
}

#[test]
fn live_input_is_played_again() {
    let mut session = Session::new(busy());
    session.run("run-for 50ms");
    session.host.inputs.push(Input::KeyDown(Key::Q));
    session.says("watch byte [0x2004]; continue", "= 113");
    let expected = session.state();
    session.run("goto 10ms; continue");
    assert!(session.state() == expected);
}
