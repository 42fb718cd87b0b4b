//! History by itself, as normal play uses it.

use emu_core::Time;
use emu_debug::history::{Edit, History};
use emu_dos::Drives;
use emu_machine::{Input, Key, Machine};

use crate::guest::{LAST_KEY, busy, ms, state};

/// Plays on in frames, with a key now and then, and gives some of the states on the way.
fn play(machine: &mut Machine, history: &mut History, drives: &Drives, frames: u64) -> Vec<(Time, Vec<u8>)> {
    let mut states = Vec::new();
    for frame in 0..frames {
        machine.run_until(machine.now() + ms(50), drives, None);
        history.record(machine).unwrap();
        let key = Key::ALL[frame as usize / 6 % 20];
        let input = [Input::KeyDown(key), Input::KeyUp(key)].get(frame as usize % 6).copied();
        input.inspect(|&input| history.edit(machine, Edit::Input(Time::ZERO, input)).unwrap());
        states.extend((frame % 7 == 0).then(|| (machine.now(), state(machine))));
    }
    states
}

#[test]
fn every_past_state_comes_back_with_live_input_and_within_the_cap() {
    const CAP: usize = 1 << 20;
    let (mut machine, drives) = busy();
    let mut history = History::with_cap(&machine, CAP).unwrap();
    let states = play(&mut machine, &mut history, &drives, 120);
    assert!(history.size() <= CAP && history.snapshots() > 2, "{} bytes", history.size());
    for (time, expected) in states {
        assert!(state(&history.seek(time, &drives).unwrap()) == expected, "at {time}");
    }
}

#[test]
fn input_after_a_rewind_starts_a_new_future() {
    let (mut machine, drives) = busy();
    let mut history = History::new(&machine).unwrap();
    let old = play(&mut machine, &mut history, &drives, 40);
    machine = history.seek(old[2].0, &drives).unwrap();
    history.edit(&mut machine, Edit::Input(Time::ZERO, Input::KeyDown(Key::Z))).unwrap();
    machine.run_until(ms(1900), &drives, None);
    let key = machine.cpu().registers.ds() as u32 * 16 + LAST_KEY;
    assert_eq!(machine.peek(key), b'z');
    assert!(state(&history.seek(machine.now(), &drives).unwrap()) == state(&machine));
    assert!(state(&history.seek(old[1].0, &drives).unwrap()) == old[1].1);
}
