//! The character functions, line editing and Ctrl-C.

use emu_core::{Flags, Memory};
use emu_machine::{Setup, Stop};
use iced_x86::code_asm::{ax, bx, word_ptr};

use super::{BUFFER, with_files};
use crate::pc::{DATA, Pc, ms, setup};

impl Pc {
    /// Function 0Ah, with room for eight characters.
    fn edit(&mut self, keys: &str) -> String {
        self.put(BUFFER, &[9]);
        self.start(|r| (r.set_ah(0x0A), r.set_dx(BUFFER)).1, |a| a.int(0x21));
        if !keys.is_empty() {
            self.press(keys);
        }
        self.finish();
        let length = self.get(BUFFER + 1, 1)[0];
        String::from_utf8(self.get(BUFFER + 2, length.into())).unwrap()
    }
}

#[test]
fn an_arrow_key_is_a_zero_and_then_its_scan_code() {
    let mut pc = with_files(&[]);
    pc.press("Up");
    assert_eq!(
        [0x0B00, 0x0700, 0x0B00, 0x0700, 0x0B00].map(|function| pc.dos(&[function]).al()),
        [0xFF, 0, 0xFF, 0x48, 0]
    );
}

#[test]
fn an_empty_poll_or_a_blocked_read_leaves_dos_alone() {
    let mut pc = with_files(&[]);
    let before = (pc.machine.dos().clone(), pc.machine.dos().generation());
    let r = pc.dos(&[0x0B00, 1, 2, 3]);
    assert_eq!((r.ax(), r.bx(), r.cx(), r.dx()), (0x0B00, 1, 2, 3));
    assert!(pc.dos(&[0x0600, 0, 0, 0xFF]).flags.get(Flags::ZF));
    pc.dos(&[0x2C00]);
    assert_eq!((pc.machine.dos().clone(), pc.machine.dos().generation()), before);

    pc.count_calls(0x28);
    let in_dos = pc.dos(&[0x3400]).far(emu_core::Seg::Es, emu_core::Reg::Bx);
    pc.start(|r| r.set_ah(0x08), |a| a.int(0x21));
    pc.run_for(ms(5));
    let generation = pc.machine.dos().generation();
    pc.run_for(ms(20));
    assert_eq!((pc.machine.dos().generation(), pc.memory().read_u8(in_dos)), (generation, 1));
    assert!(pc.calls(0x28) > 10);
    pc.press("Q");
    assert_eq!((pc.finish().al(), pc.memory().read_u8(in_dos)), (b'q', 0));
}

#[test]
fn output_goes_through_int_29h_to_the_teletype_in_colour_7() {
    let mut pc = with_files(&[]);
    pc.count_calls(0x29);
    pc.hook(0x10, |a, old| {
        a.mov(word_ptr(0x400), bx)?;
        a.jmp_far(old.segment, old.offset.into())
    });
    assert_eq!(pc.write(1, b"a\tb\r\n"), Ok(5));
    pc.write(2, b"oops").unwrap();
    assert_eq!((pc.calls(0x29), pc.get(0x400, 2)), (15, vec![7, 0]));
    assert!(pc.machine.text_screen().unwrap().starts_with("a       b\noops"));
    assert_eq!(
        (pc.output_text(), pc.machine.dos_mut().take_error_output()),
        ("a\tb\n".into(), b"oops".into())
    );
}

#[test]
fn escape_sequences_place_colour_and_erase_even_when_they_are_split() {
    for machine in ["286-12", "xt"] {
        let mut pc = crate::pc::Pc::named(machine);
        let pieces = [
            "old\x1B[44m\x1B[2Jgone\x1B[3D\x1B[K\x1B[s\x1B[3;",
            "5H\x1B[1;31mR\x1B",
            "[0m\x1B[2Cn\x1B[0;59;\"d;H\";13p\x1B[A^\x1B[u!\x1B[999;999f\x1B[6n",
        ];
        for piece in pieces {
            pc.put(BUFFER, piece.as_bytes());
            let r = pc.dos(&[0x4000, 1, piece.len() as u16, BUFFER]);
            assert_eq!([r.ax(), r.bx(), r.dx()], [piece.len() as u16, 1, BUFFER]);
        }
        assert_eq!(pc.machine.text_screen().unwrap().trim_end(), "g!\n        ^\n    R  n");
        let attributes = [0, 1, 2, 164, 167, 1999].map(|cell| pc.machine.peek(0xB_8001 + 2 * cell));
        assert_eq!(attributes, [0x17, 0x07, 0x17, 0x1C, 0x07, 0x17]);
        assert_eq!([(); 9].map(|()| pc.dos(&[0x0700]).al()), *b"\x1B[25;80R\r");
    }
}

#[test]
fn printing_needs_little_stack() {
    let mut pc = with_files(&[]);
    pc.put(0x1000, &[0xAA; 128]);
    pc.put(BUFFER, b"hello$");
    let prepare = |r: &mut emu_core::Registers| {
        r.set_far(emu_core::Seg::Ss, emu_core::Reg::Sp, DATA.plus(0x1080));
        r.set_dx(BUFFER);
        r.set_ah(9);
    };
    pc.start(prepare, |a| a.int(0x21));
    pc.finish();
    assert_eq!((pc.output_text(), pc.get(0x1000, 64)), ("hello".into(), vec![0xAA; 64]));
}

#[test]
fn a_line_is_edited_against_the_one_before() {
    let mut pc = with_files(&[]);
    assert_eq!(pc.edit("A B X Backspace C D Enter"), "abcd");
    assert_eq!(pc.output_text(), "abx\x08 \x08cd\r");
    assert_eq!(pc.edit("F1 Insert Z Insert Delete F3 Enter"), "azcd");
    assert_eq!(pc.edit("F2 D Q Enter"), "azcq");
    assert_eq!(pc.edit("F4 C F3 Enter"), "cq");
    assert_eq!(pc.edit("X Esc 1 2 3 4 5 6 7 8 9 Enter"), "12345678");
}

#[test]
fn reading_con_gives_a_line_in_pieces_and_raw_mode_gives_keys() {
    let mut pc = with_files(&[]);
    pc.press("H I Enter Ctrl+Z Enter X Enter");
    assert_eq!([1, 9, 9].map(|count| pc.read(0, count)), [&b"h"[..], b"i\r\n", b""]);
    pc.dos(&[0x4401, 0, 0, 0xE3]);
    assert_eq!(pc.read(0, 2), b"x\r");
}

#[test]
fn flushing_drops_what_was_typed_ahead() {
    let mut pc = with_files(&[]);
    pc.press("A Up B");
    pc.start(|r| r.set_ax(0x0C07), |a| a.int(0x21));
    pc.run_for(ms(10));
    pc.press("C");
    assert_eq!(pc.finish().ax(), 0x0C63);
}

#[test]
fn redirected_lines_may_end_in_any_way_and_then_the_keyboard_takes_over() {
    let mut pc = Pc::idle(&Setup { stdin: Some(b"one\r\ntwo\n\nthree".into()), ..setup("286-12") });
    assert_eq!((pc.dos(&[0x4400, 0]).dx() & 0x80, pc.dos(&[0x0B00]).al()), (0, 0xFF));
    assert_eq!(["", "", "", "", "K Enter"].map(|keys| pc.edit(keys)), ["one", "two", "", "three", "k"]);
}

#[test]
fn ctrl_c_calls_int_23h_except_in_function_07h() {
    let mut pc = with_files(&[]);
    pc.hook(0x23, |a, _| {
        a.mov(word_ptr(0x400), ax)?;
        a.iret()
    });
    pc.press("Ctrl+C Ctrl+C X");
    assert_eq!((pc.dos(&[0x0700]).al(), pc.output_text()), (3, "".into()));
    assert_eq!((pc.dos(&[0x0B00]).al(), pc.output_text()), (0xFF, "^C\n".into()));
    assert_eq!(pc.get(0x400, 2), [0, 0x0B]);
}

#[test]
fn ctrl_c_ends_a_program_that_prints_or_reads() {
    for function in [0x0200, 0x0100, 0x0A00] {
        let mut pc = Pc::load(&setup("286-12"), |a| {
            a.mov(word_ptr(0x200), 9)?;
            a.mov(iced_x86::code_asm::dx, 0x200)?;
            a.mov(ax, function)?;
            a.int(0x21)?;
            a.jmp(0x100)
        });
        pc.press("Ctrl+C");
        assert_eq!(pc.run_for(ms(100)), Stop::Exited(0));
        assert!(pc.output_text().ends_with("^C\n"));
    }
}
