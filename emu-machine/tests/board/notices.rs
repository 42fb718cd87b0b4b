//! A program that needs what the machine lacks is told so by name.

use emu_dos::{DosPath, Drives, MemoryVolume};
use emu_machine::Setup;
use iced_x86::code_asm::*;

use crate::pc::{Pc, ms};

fn told(pc: &mut Pc) -> String {
    pc.machine.take_notices().iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_call_for_something_absent_fails_and_names_it_once() {
    for (profile, number, function, answer, name) in [
        ("386dx-33", 0x2F, 0x1687, 0x1687, "protected mode (DPMI)"),
        ("386dx-33", 0x67, 0xDE00, 0x8400, "protected mode (VCPI)"),
        ("386dx-33", 0x2F, 0x1500, 0x1500, "CD-ROM"),
        ("386dx-33", 0x2F, 0x7A00, 0x7A00, "IPX"),
        ("386dx-33", 0x10, 0x4F02, 0x4F02, "Super VGA"),
        ("386dx-33", 0x10, 0x002E, 0x0030, "Super VGA"),
        ("xt", 0x10, 0x0009, 0x0030, "Tandy"),
        ("xt", 0x10, 0x0013, 0x0030, "try --adapter vga"),
    ] {
        let mut pc = Pc::named(profile);
        assert_eq!(pc.int(number, &[function]).ax(), answer, "{name}");
        let message = told(&mut pc);
        assert!(message.contains(name), "{message}");
        pc.int(number, &[function]);
        assert_eq!(told(&mut pc), "");
    }
}

#[test]
fn a_probe_for_another_makers_bios_is_no_unsupported_call() {
    let mut pc = Pc::new();
    assert_eq!((pc.int(0x10, &[0x1210, 0x0055]).ax(), told(&mut pc)), (0x1210, String::new()));
}

#[test]
fn a_program_that_waits_for_a_sound_blaster_to_take_a_command_is_told_and_goes_on() {
    let mut pc = Pc::new();
    pc.call(&[0, 0, 0, 0x22C], |a| {
        let mut busy = a.create_label();
        a.set_label(&mut busy)?;
        a.in_(al, dx)?;
        a.test(al, al)?;
        a.js(busy)?;
        a.out(dx, al)
    });
    assert!(told(&mut pc).contains("Sound Blaster"));
}

#[test]
fn another_cards_registers_are_known_when_they_are_written() {
    let written = |profile, writes: &[(u16, u8)]| {
        let mut pc = Pc::named(profile);
        pc.output(writes);
        told(&mut pc)
    };
    let cga_graphics = [(0x3D4, 4), (0x3D5, 0x7F)];
    assert!(written("286-12", &cga_graphics).ends_with("try --adapter cga"));
    assert_eq!(written("xt", &cga_graphics), "");
    assert_eq!(written("286-12", &[(0x3D4, 0x0F), (0x3D5, 0x7F), (0x3B8, 0xA0)]), "");
    assert!(written("xt", &[(0x3B8, 0x0A)]).contains("Hercules"));
}

#[test]
fn code_for_a_later_cpu_brings_advice_about_the_machine() {
    let advised = |profile, code: &[u8]| {
        let mut pc = Pc::named(profile);
        pc.start(|_| {}, |a| a.xor(ax, ax).and_then(|()| a.db(code)));
        pc.run_for(ms(1));
        told(&mut pc)
            .contains("2000:0102 may be meant for a later CPU or a coprocessor; try --machine 486dx2-50")
    };
    let (xor_eax, push_1, bswap, fadd, fninit) =
        ([0x66, 0x31, 0xC0], [0x6A, 1], [0x0F, 0xC8], [0xD8, 0xC1], [0xDB, 0xE3]);
    for (code, expected) in [
        (&xor_eax[..], [true, true, false, false]),
        (&push_1, [true, false, false, false]),
        (&bswap, [true, true, true, false]),
        (&fadd, [true, true, true, false]),
        (&fninit, [false; 4]),
    ] {
        assert_eq!(["xt", "286-12", "386sx-20", "486dx2-50"].map(|name| advised(name, code)), expected);
    }
}

#[test]
fn later_code_that_is_jumped_over_brings_no_advice() {
    let mut pc = Pc::named("xt");
    // XOR AX,AX; JZ past; PUSHA; POPA
    pc.execute(|a| a.db(&[0x31, 0xC0, 0x74, 0x02, 0x60, 0x61]));
    assert_eq!(told(&mut pc), "");
}

#[test]
fn a_command_that_a_batch_file_cannot_find_is_named() {
    let drives = Drives::new(MemoryVolume::from_iter([("GO.BAT", b"@sblaster /i5\r\n".to_vec())]));
    let mut pc = Pc::boot(&Setup::new(DosPath::new("C:\\GO.BAT").unwrap()), drives);
    pc.run_for(ms(100));
    assert_eq!(told(&mut pc), "there is no command or program sblaster");
}
