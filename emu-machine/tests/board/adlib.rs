//! The AdLib card at its ports, and in the machine's sound.

use emu_machine::Profile;
use iced_x86::code_asm::{al, dx};

use crate::pc::{Pc, ms};

#[test]
fn a_hundred_status_reads_outlast_timer_1_on_every_machine() {
    for profile in Profile::ALL {
        let mut pc = Pc::named(profile.name);
        pc.output(&[(0x388, 2), (0x389, 0xFF), (0x388, 4)]);
        assert_eq!(pc.input(0x388), 0x06);
        let registers = pc.call(&[0x21, 0, 0, 0x389], |a| {
            a.out(dx, al)?;
            a.dec(dx)?;
            (0..100).try_for_each(|_| a.in_(al, dx))
        });
        assert_eq!(registers.al(), 0xC6, "{}", profile.name);
    }
}

#[test]
fn a_note_is_heard_over_the_speaker_and_after_a_load() {
    let mut pc = Pc::new();
    for (index, value) in [(0x23, 0x21), (0x63, 0xF0), (0xA0, 0x44), (0xB0, 0x32)] {
        pc.output(&[(0x388, index), (0x389, value)]);
    }
    pc.machine = postcard::from_bytes(&pc.state()).unwrap();
    assert_eq!(pc.machine.adlib().notes().map(|note| note.f_number).collect::<Vec<_>>(), [0x244]);
    pc.machine.set_audio(true);
    let loudest = |pc: &mut Pc| {
        pc.run_for(ms(100));
        pc.machine.take_audio()[2400..].iter().copied().max().unwrap()
    };
    assert!((4000..4200).contains(&loudest(&mut pc)));
    pc.output(&[(0x61, 3)]);
    assert!((9000..11_000).contains(&loudest(&mut pc)));
}
