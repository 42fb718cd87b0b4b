use emu_core::{FarPtr, Memory, Registers};
use emu_machine::{Input, Key, Machine};
use iced_x86::code_asm::*;

use crate::pc::{DATA, Pc, assemble, ms};

const LOG: FarPtr = DATA.plus(0x100);

/// In mode 4, with the pointer shown and a handler that logs AX, CX, DX and its calls, and spoils registers.
fn with_handler(profile: &str) -> Pc {
    let mut pc = Pc::named(profile);
    let handler = assemble(0, |a| {
        for (offset, register) in [(0, ax), (2, cx), (4, dx)] {
            a.mov(word_ptr(u32::from(LOG.offset) + offset).cs(), register)?;
        }
        a.inc(word_ptr(u32::from(LOG.offset) + 6).cs())?;
        a.mov(ds, cx)?;
        a.mov(bp, cx)?;
        a.retf()
    });
    pc.memory().write_bytes(DATA, &handler);
    assert_eq!(pc.int(0x33, &[0]).ax(), 0xFFFF);
    pc.int(0x10, &[4]);
    pc.int(0x33, &[0x0C, 0, 0x7F, DATA.offset]);
    pc.int(0x33, &[1]);
    pc
}

fn log(pc: &mut Pc) -> [u16; 4] {
    [0, 2, 4, 6].map(|offset| pc.memory().read_u16(LOG.plus(offset)))
}

#[test]
fn events_reach_the_handler_by_interrupt_and_leave_the_program_as_it_was() {
    for profile in ["xt", "486dx2-50"] {
        let mut pc = with_handler(profile);
        let before: Registers = pc.finish();
        pc.machine.queue_input(ms(0), Input::Mouse { x: 100, y: 50, buttons: 1 });
        pc.send(Input::Mouse { x: 100, y: 50, buttons: 0 });
        assert_eq!((pc.finish(), log(&mut pc)), (before, [4, 200, 50, 2]));
        pc.send(Input::Mouse { x: 7, y: 9, buttons: 0 });
        assert_eq!(log(&mut pc), [1, 14, 9, 3]);
        assert_eq!(pc.machine.screenshot().pixels[10 * 320 + 8], 3);
    }
}

#[test]
fn a_saved_machine_keeps_the_handler_and_what_the_pointer_covers() {
    let mut pc = with_handler("386sx-20");
    let mut loaded = pc.clone();
    loaded.machine = postcard::from_bytes::<Machine>(&pc.state()).unwrap();
    for pc in [&mut pc, &mut loaded] {
        pc.send(Input::Mouse { x: 3, y: 4, buttons: 2 });
    }
    assert_eq!(log(&mut loaded), [9, 6, 4, 1]);
    assert!(pc.state() == loaded.state());
}

#[test]
fn a_handler_for_held_keys_is_called_only_while_they_are_held() {
    let mut pc = with_handler("386sx-20");
    pc.int(0x33, &[0x0C, 0, 0, 0]);
    // The left button pressed: with no key, then with Shift, Ctrl, Alt, and Ctrl and Alt
    let accepted =
        [0x02, 0x22, 0x42, 0x82, 0xC2].map(|mask| pc.int(0x33, &[0x18, 0, mask, DATA.offset]).ax());
    assert_eq!(accepted, [0xFFFF, 0x18, 0x18, 0x18, 0xFFFF]);
    let found = pc.int(0x33, &[0x19, 0, 0x20, 1]);
    assert_eq!((found.cx(), FarPtr::new(found.bx(), found.dx())), (0x22, DATA));
    assert_eq!(pc.int(0x33, &[0x19, 0, 0xC0]).cx(), 0);
    for (key, calls) in [(Key::A, 0), (Key::RightShift, 1), (Key::LeftCtrl, 2)] {
        pc.send(Input::KeyDown(key));
        [1, 0].into_iter().for_each(|buttons| pc.send(Input::Mouse { x: 5, y: 5, buttons }));
        pc.send(Input::KeyUp(key));
        assert_eq!(log(&mut pc)[3], calls);
    }
}
