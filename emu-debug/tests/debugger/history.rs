//! History by itself, as normal play uses it.

use emu_core::Time;
use emu_debug::history::{Edit, History};
use emu_dos::{DosPath, Drives, MemoryVolume};
use emu_machine::{Input, Key, Machine, Setup};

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

#[test]
fn eight_hours_take_no_more_memory_than_one_and_pass_midnight() {
    const CAP: usize = 1 << 20;
    // Takes keys for ever: mov ah, 0; int 16h; jmp back
    let drives = Drives::new(MemoryVolume::from_iter([("KEYS.COM", b"\xB4\x00\xCD\x16\xEB\xFA")]));
    let start = emu_machine::script::parse_clock("1994-12-31T20:00").unwrap();
    let mut machine =
        Machine::new(&Setup { start, ..Setup::new(DosPath::new("KEYS.COM").unwrap()) }, &drives).unwrap();
    let mut history = History::with_cap(&machine, CAP).unwrap();
    let mut sizes = Vec::new();
    for minute in 1..=8 * 60 {
        for input in [Input::KeyDown(Key::A), Input::KeyUp(Key::A)] {
            history.edit(&mut machine, Edit::Input(Time::ZERO, input)).unwrap();
        }
        machine.run_until(Time::from_secs(minute * 60), &drives, None);
        history.record(&mut machine).unwrap();
        assert!(history.size() <= CAP, "{} bytes", history.size());
        sizes.extend((minute % 60 == 0).then(|| state(&machine).len()));
    }
    // Larger times take a few more bytes.
    assert!(sizes[7] < sizes[0] + 100, "{sizes:?}");
    let [ticks, midnight] =
        [0x46C, 0x470].map(|at| u32::from_le_bytes([0, 1, 2, 3].map(|byte| machine.peek(at + byte))));
    // 28 hours at 1,193,182 / 65,536 Hz, less the BIOS's day of 1800B0h ticks.
    assert!(ticks.abs_diff(1_835_216 - 0x18_00B0) <= 1 && midnight as u8 == 1, "{ticks} {midnight}");
}
