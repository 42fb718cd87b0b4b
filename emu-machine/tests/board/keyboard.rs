use emu_core::{FarPtr, Flags, Memory, Time};
use emu_machine::{Input, Key, Stop};
use iced_x86::code_asm::*;

use crate::pc::{Pc, bios_data, ms, setup};

#[test]
fn keystrokes_follow_ibms_table() {
    // The chord, what the 101-key call returns, and what the 84-key call does.
    let table = [
        ("a", Some(0x1E61), Some(0x1E61)),
        ("Shift+a", Some(0x1E41), Some(0x1E41)),
        ("Ctrl+a", Some(0x1E01), Some(0x1E01)),
        ("RightAlt+a", Some(0x1E00), Some(0x1E00)),
        ("RightShift+2", Some(0x0340), Some(0x0340)),
        ("Ctrl+1", None, None),
        ("Ctrl+2", Some(0x0300), Some(0x0300)),
        ("Ctrl+6", Some(0x071E), Some(0x071E)),
        ("Ctrl+-", Some(0x0C1F), Some(0x0C1F)),
        ("Alt+1", Some(0x7800), Some(0x7800)),
        ("Alt+=", Some(0x8300), Some(0x8300)),
        ("Alt+Esc", Some(0x0100), None),
        ("Ctrl+Enter", Some(0x1C0A), Some(0x1C0A)),
        ("Ctrl+Backspace", Some(0x0E7F), Some(0x0E7F)),
        ("Shift+Tab", Some(0x0F00), Some(0x0F00)),
        ("Ctrl+Tab", Some(0x9400), None),
        ("Alt+Space", Some(0x3920), Some(0x3920)),
        ("F1", Some(0x3B00), Some(0x3B00)),
        ("Shift+F10", Some(0x5D00), Some(0x5D00)),
        ("Alt+F4", Some(0x6B00), Some(0x6B00)),
        ("F11", Some(0x8500), None),
        ("Ctrl+F12", Some(0x8A00), None),
        ("Up", Some(0x48E0), Some(0x4800)),
        ("Shift+Left", Some(0x4BE0), Some(0x4B00)),
        ("Ctrl+Right", Some(0x74E0), Some(0x7400)),
        ("Ctrl+Up", Some(0x8DE0), None),
        ("Alt+Home", Some(0x9700), None),
        ("Insert", Some(0x52E0), Some(0x5200)),
        ("Keypad8", Some(0x4800), Some(0x4800)),
        ("Shift+Keypad8", Some(0x4838), Some(0x4838)),
        ("Keypad5", Some(0x4C00), None),
        ("KeypadPlus", Some(0x4E2B), Some(0x4E2B)),
        ("KeypadMultiply", Some(0x372A), Some(0x372A)),
        ("KeypadEnter", Some(0xE00D), Some(0x1C0D)),
        ("KeypadDivide", Some(0xE02F), Some(0x352F)),
        ("Ctrl+PrintScreen", Some(0x7200), Some(0x7200)),
        ("PrintScreen", None, None),
    ];
    for mut pc in [Pc::new(), Pc::named("xt")] {
        for (chord, enhanced, standard) in table {
            for (read, expected) in [(0x10, enhanced), (0x00, standard)] {
                pc.press(chord);
                assert_eq!(pc.keystrokes(read), expected.as_slice(), "{chord} by AH={read:02X}h");
            }
        }
    }
}

#[test]
fn every_printable_character_comes_out_as_it_was_typed() {
    let mut pc = Pc::new();
    for character in ' '..='~' {
        let (key, shift) = Key::typing(character).unwrap();
        pc.press(&format!("{}{}", if shift { "Shift+" } else { "" }, key.name()));
        assert_eq!(pc.keystrokes(0), [(key as u16) << 8 | character as u16]);
    }
}

#[test]
fn locks_change_letters_and_the_keypad_only() {
    let mut pc = Pc::new();
    pc.press("CapsLock NumLock a Shift+a 1 Keypad8 Shift+Keypad8 Up");
    assert_eq!(pc.keystrokes(0), [0x1E41, 0x1E61, 0x0231, 0x4838, 0x4800, 0x4800]);
    pc.send(Input::KeyDown(Key::RightCtrl));
    assert_eq!(pc.int(0x16, &[0x1200]).ax(), 0x0464);
    assert_eq!(pc.memory().read_u8(bios_data(0x97)), 0b110);
}

#[test]
fn alt_with_the_keypad_types_a_number() {
    let mut pc = Pc::new();
    pc.send(Input::KeyDown(Key::LeftAlt));
    pc.press("Keypad2 Keypad2 Keypad4");
    pc.send(Input::KeyUp(Key::LeftAlt));
    assert_eq!(pc.keystrokes(0), [224]);
}

#[test]
fn a_key_held_for_400_ms_gives_one_character_and_repeats_begin_at_500() {
    let characters = |held: u64| {
        let mut pc = Pc::new();
        let now = pc.machine.now();
        pc.machine.queue_input(now, Input::KeyDown(Key::A));
        pc.machine.queue_input(now + ms(held), Input::KeyUp(Key::A));
        pc.run_for(ms(held + 200));
        pc.keystrokes(0).len()
    };
    // Ten periods at 10.9 a second last 917 ms.
    assert_eq!([400, 499, 501, 1415, 1418].map(characters), [1, 1, 2, 11, 12]);
}

#[test]
fn losing_focus_releases_every_key() {
    let mut pc = Pc::new();
    for key in [Key::LeftAlt, Key::RightShift, Key::Left] {
        pc.send(Input::KeyDown(key));
    }
    assert_eq!(pc.memory().read_u8(bios_data(0x17)), 0x09);
    assert_eq!(pc.keystrokes(0x10).len(), 1);
    pc.send(Input::ReleaseAll);
    pc.run_for(ms(1000));
    assert_eq!(pc.memory().read_u16(bios_data(0x17)), 0);
    assert_eq!(pc.keystrokes(0x10), []);
}

#[test]
fn the_buffer_holds_fifteen_keystrokes() {
    let mut pc = Pc::new();
    let refused: Vec<u8> = (1..=16).map(|keystroke| pc.int(0x16, &[0x0500, 0, keystroke]).al()).collect();
    assert_eq!(refused[14..], [0, 1]);
    assert_eq!(pc.keystrokes(0), Vec::from_iter(1..=15));
}

#[test]
fn a_handler_and_the_bios_behind_it_read_the_same_bytes() {
    for profile in ["486dx2-50", "xt"] {
        let mut pc = Pc::named(profile);
        pc.hook(0x09, |a, old| {
            a.push(ax)?;
            a.push(bx)?;
            a.in_(al, 0x60)?;
            a.mov(bx, word_ptr(0x80).cs())?;
            a.mov(byte_ptr(bx + 0x82).cs(), al)?;
            a.inc(word_ptr(0x80).cs())?;
            a.pop(bx)?;
            a.pop(ax)?;
            a.jmp_far(old.segment, old.offset.into())
        });
        for input in [Input::KeyDown(Key::Up), Input::KeyUp(Key::Up)] {
            pc.machine.queue_input(Time::ZERO, input);
        }
        pc.press("a");
        let mut log = [0; 8];
        let handler = pc.memory().read_far(FarPtr::vector(9));
        pc.memory().read_bytes(handler.plus(0x80), &mut log);
        assert_eq!(log, [6, 0, 0xE0, 0x48, 0xE0, 0xC8, 0x1E, 0x9E]);
        assert_eq!(pc.keystrokes(0), [0x4800, 0x1E61]);
    }
}

#[test]
fn keys_wait_in_the_keyboard_while_irq_1_is_masked() {
    let mut pc = Pc::new();
    pc.output(&[(0x21, 0x02)]);
    pc.press("a b");
    assert_eq!((pc.input(0x64) & 1, pc.keystrokes(0)), (1, vec![]));
    pc.output(&[(0x21, 0x00)]);
    pc.run_for(ms(10));
    assert_eq!((pc.input(0x64) & 1, pc.input(0x60), pc.keystrokes(0)), (0, 0xB0, vec![0x1E61, 0x3062]));
}

#[test]
fn the_8042_and_the_keyboard_answer_commands() {
    let mut pc = Pc::new();
    pc.output(&[(0x21, 0x02), (0x64, 0xAA)]);
    assert_eq!(pc.input(0x60), 0x55);
    pc.output(&[(0x64, 0x60), (0x60, 0x45), (0x64, 0x20)]);
    assert_eq!(pc.input(0x60), 0x45);
    pc.output(&[(0x60, 0xEE)]);
    pc.run_for(ms(2));
    assert_eq!([0x64, 0x60, 0x64].map(|port| pc.input(port)), [0x15, 0xEE, 0x14]);
}

#[test]
fn int_15h_can_swallow_a_scan_code() {
    let mut pc = Pc::new();
    pc.hook(0x15, |a, _| {
        // Sets CF, which lets the code through, only below B's.
        a.cmp(al, Key::B as i32)?;
        a.retf_1(2)
    });
    pc.press("a b");
    assert_eq!(pc.keystrokes(0), [0x1E61]);
}

#[test]
fn ctrl_break_empties_the_buffer_and_calls_int_1bh() {
    let mut pc = Pc::new();
    pc.count_calls(0x1B);
    pc.press("a Ctrl+Pause");
    assert_eq!((pc.calls(0x1B), pc.memory().read_u8(bios_data(0x71))), (1, 0x80));
    assert_eq!(pc.keystrokes(0), [0]);
}

#[test]
fn pause_holds_the_program_until_a_key_which_is_not_typed() {
    let mut pc = Pc::new();
    pc.press("Pause");
    pc.run_for(ms(300));
    assert_eq!(pc.machine.cpu().registers.cs(), 0xF000);
    pc.press("a b");
    assert_eq!(pc.keystrokes(0), [0x3062]);
}

#[test]
fn a_blocked_read_stops_the_run_only_when_no_key_can_come() {
    for (number, function) in [(0x16, 0x00), (0x16, 0x10), (0x21, 0x07), (0x21, 0x08), (0x21, 0x01)] {
        let mut pc = Pc::load(&setup("486dx2-50"), |a| {
            for _ in 0..2 {
                a.mov(ah, function)?;
                a.int(number)?;
            }
            a.mov(ah, 0x4C)?;
            a.int(0x21)
        });
        pc.machine.set_stop_on_key_wait(true);
        pc.machine.queue_input(ms(300), Input::KeyDown(Key::A));
        pc.machine.queue_input(ms(350), Input::KeyUp(Key::A));
        pc.machine.queue_input(ms(400), Input::KeyDown(Key::LeftShift));
        assert_eq!(pc.run_until(ms(5000)), Stop::WaitingForKey);
        assert!((ms(400)..ms(460)).contains(&pc.machine.now()), "{}", pc.machine.now());
        let pressed = pc.machine.now();
        pc.machine.queue_input(pressed, Input::KeyDown(Key::B));
        assert_eq!(pc.run_until(ms(5000)), Stop::Exited(b'B'));
        assert!(pc.machine.now() - pressed < ms(3));
    }
}

#[test]
fn a_poll_that_finds_nothing_changes_nothing() {
    let mut pc = Pc::new();
    let mut poll = || (pc.int(0x16, &[0x0100]), pc.machine.ram().bytes().to_vec());
    let first = poll();
    assert!(first.0.flags.get(Flags::ZF));
    assert!(first == poll());
    assert_eq!(pc.machine.statistics().key_polls, 2);
}
