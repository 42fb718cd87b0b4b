//! The display adapter on the board.

use emu_core::Time;
use iced_x86::code_asm::*;

use crate::pc::{Pc, ms, setup};

#[test]
fn the_vertical_interrupt_comes_once_each_time_that_it_is_armed() {
    for (profile, mask) in [("386dx-33", (0xA1, 0x9D)), ("xt", (0x21, 0xB8))] {
        let mut setup = setup(profile);
        setup.adapter = emu_machine::AdapterKind::Vga;
        let mut pc = Pc::idle(&setup);
        pc.count_calls(0x0A);
        pc.output(&[mask, (0x3D4, 0x11)]);
        // Vertical Retrace End, then whether the request is pending and how many have come
        for (value, pending, calls) in [(0x8E, 0, 0), (0xBE, 0, 0), (0x9E, 1, 1), (0x8E, 0, 1), (0x9E, 1, 2)]
        {
            pc.output(&[(0x3D5, value)]);
            pc.run_for(ms(50));
            assert_eq!((pc.input(0x3C2) >> 7, pc.calls(0x0A)), (pending, calls), "{profile} {value:X}");
        }
        let due = pc.machine.video().next_frame(pc.machine.now());
        pc.run_until(due + ms(1));
        pc.output(&[(0x3D5, 0x8E), (0x3D5, 0x9E)]);
        pc.run_until(due + pc.machine.video().frame_period() - Time::from_micros(20));
        assert_eq!(pc.calls(0x0A), 2);
        pc.run_for(ms(1));
        assert_eq!(pc.calls(0x0A), 3);
    }
}

#[test]
fn the_bios_clears_the_screen_in_about_the_time_of_a_rep_stosw() {
    let mut pc = Pc::named("486dx2-50");
    let start = pc.machine.now();
    pc.call(&[0xB800, 0, 2000], |a| a.mov(es, ax).and_then(|()| a.rep().stosw()));
    let middle = pc.machine.now();
    pc.int(0x10, &[0x0600, 0x0700, 0, 0x184F]);
    let ratio = (pc.machine.now() - middle).as_secs_f64() / (middle - start).as_secs_f64();
    assert!((0.9..1.6).contains(&ratio), "{ratio}");
}
