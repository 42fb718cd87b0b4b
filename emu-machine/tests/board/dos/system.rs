//! The clock, the version, the country and DOS's own tables.

use emu_core::{FarPtr, Memory, Reg, Seg, Time};
use emu_dos::{describe_call, describe_result};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{BUFFER, PATH, result, with_files};
use crate::pc::{DATA, ms};

#[test]
fn the_date_moves_on_at_midnight() {
    let mut pc = with_files(&[]);
    assert_eq!(
        [[0x2B00, 0, 1995, 0x021D], [0x2D00, 0, 0x1800, 0]].map(|words| pc.dos(&words).al()),
        [0xFF; 2]
    );
    pc.dos(&[0x2B00, 0, 1999, 0x0C1F]);
    pc.dos(&[0x2D00, 0, 0x173B, 0x3B00]);
    let r = pc.dos(&[0x2C00]);
    assert_eq!((r.ch(), r.cl(), r.dh()), (23, 59, 59));
    pc.run_for(Time::from_millis(2500));
    let (date, time) = (pc.dos(&[0x2A00]), pc.dos(&[0x2C00]));
    assert_eq!((date.cx(), date.dx(), date.al()), (2000, 0x0101, 6));
    assert_eq!((time.cx(), time.dh()), (0, 1));
}

#[test]
fn the_version_and_vectors_leave_other_registers_alone() {
    let mut pc = with_files(&[]);
    let r = pc.dos(&[0x3000, 0, 0, 0x1234]);
    assert_eq!((r.ax(), r.dx(), r.bp()), (5, 0x1234, 0x091C));
    pc.dos(&[0x2560, 0, 0, 0x4321]);
    let r = pc.dos(&[0x3560]);
    assert_eq!((r.far(Seg::Es, Reg::Bx), r.bp()), (DATA.plus(0x4321), 0x091C));
}

#[test]
fn an_unknown_call_clears_al_and_is_named_once() {
    let mut pc = with_files(&[]);
    assert_eq!([(); 2].map(|()| pc.dos(&[0x7160]).ax()), [0x7100; 2]);
    let notices = pc.machine.take_notices();
    assert_eq!(notices.len(), 1);
    assert!(notices[0].to_string().contains("INT 21h AH=71h"));
}

#[test]
fn the_list_of_lists_leads_to_memory_drivers_files_and_directories() {
    let mut pc = with_files(&[("SUB/A.B", b"123")]);
    pc.on_path(0x3B00, 0, "SUB").unwrap();
    pc.on_path(0x3D00, 0, "A.B").unwrap();
    let list = pc.dos(&[0x5200]).far(Seg::Es, Reg::Bx);
    let first_block = FarPtr::new(pc.memory().read_u16(list.plus(0xFFFE)), 0);
    assert_eq!(
        (pc.bytes_at(first_block, 1), pc.bytes_at(first_block.plus(8), 7)),
        (b"M".into(), b"COMMAND".into())
    );
    let [second_driver, files, directories] =
        [0x22, 0x04, 0x16].map(|field| pc.memory().read_far(list.plus(field)));
    assert_eq!(pc.bytes_at(second_driver.plus(10), 8), b"CON     ");
    assert_eq!(pc.bytes_at(files.plus(6 + 3 * 0x3B + 0x20), 11), b"A       B  ");
    assert_eq!(pc.bytes_at(directories.plus(2 * 0x58), 7), b"C:\\SUB\0");
}

#[test]
fn the_country_is_the_united_states() {
    let mut pc = with_files(&[]);
    assert_eq!(pc.dos(&[0x3800, 0, 0, BUFFER]).bx(), 1);
    assert_eq!(pc.get(BUFFER + 2, 1), b"$");
    let case_map = pc.memory().read_far(DATA.plus(BUFFER + 0x12));
    assert_eq!(pc.call(&[0x81], |a| a.call_far(case_map.segment, case_map.offset.into())).al(), 0x9A);
    assert_eq!(result(&pc.dos(&[0x3831, 0, 0, BUFFER])), Err(2));
    assert_eq!(pc.dos_with([0x6501, 0xFFFF, 99, 0xFFFF], DATA).cx(), 41);
    assert_eq!(pc.get(5, 2), 437u16.to_le_bytes());
}

#[test]
fn calls_read_as_what_they_mean() {
    let mut pc = with_files(&[("D/LEVELS.DAT", b"")]);
    let cases = [
        (r"D\LEVELS.DAT", r#"open "D\LEVELS.DAT" -> 5"#),
        ("\x1B[", r#"open "\u{1b}[" -> error 2 (file not found)"#),
    ];
    for (path, expected) in cases {
        pc.put(PATH, format!("{path}\0").as_bytes());
        pc.start(|r| (r.set_ax(0x3D00), r.set_dx(PATH)).1, |a| a.int(0x21));
        let before = pc.machine.cpu().registers;
        let call = describe_call(&before, &mut pc.memory());
        assert_eq!(format!("{call} {}", describe_result(&before, &pc.finish())), expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// Whatever the calls do to the guest, the host survives and the state can be saved and loaded.
    #[test]
    fn random_calls_do_no_harm(calls in prop::collection::vec((0..0x6Eu8, any::<[u16; 5]>(), 0..4u8, "[AD*.\\\\]{0,5}"), 150)) {
        let mut pc = with_files(&[("A", b"\xC3"), ("D/A.A", b"\xC3")]);
        pc.shrink();
        let (sane, idle) = (pc.clone(), pc.machine.cpu().registers);
        for (function, words, shape, path) in calls {
            let [al, bx, cx, dx, es] = words.map(|word| [word, word % 7, word % 3, word | 0xFFF8][usize::from(shape)]);
            pc.put(dx, format!("{path}\0").as_bytes());
            pc.machine.cpu_mut().registers = idle;
            let prepare = |r: &mut emu_core::Registers| {
                r.set_ax(u16::from_le_bytes([al as u8, function]));
                r.set_far(Seg::Es, Reg::Bx, FarPtr::new(es, bx));
                r.set_cx(cx);
                r.set_dx(dx);
            };
            pc.start(prepare, |a| a.int(0x21));
            if pc.run_for(ms(3)) != emu_machine::Stop::Deadline {
                pc = sane.clone();
            }
        }
        let dos = pc.machine.dos();
        prop_assert_eq!(&postcard::from_bytes::<emu_dos::Dos>(&postcard::to_stdvec(dos).unwrap()).unwrap(), dos);
    }
}
