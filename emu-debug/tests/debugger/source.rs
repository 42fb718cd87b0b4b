//! Source lines and typed variables, in a program that fits the symbol tests' table.

use emu_debug::symbols::Symbols;
use emu_dos::{Drives, MemoryVolume};
use iced_x86::code_asm::*;

use crate::guest::load;
use crate::session::Session;
use crate::table::table;

/// `main` calls `Worm::move` on line 14, twice.
fn session() -> Session {
    let prologue = |a: &mut CodeAssembler| {
        a.push(bp)?;
        a.mov(bp, sp)?;
        a.sub(sp, 6)
    };
    let start = |a: &mut CodeAssembler| {
        a.mov(si, 1)?;
        a.call(0x150)?;
        a.int(0x20)
    };
    let score = |a: &mut CodeAssembler| {
        a.inc(word_ptr(0x204))?;
        a.ret()
    };
    let again = |a: &mut CodeAssembler| {
        a.dec(word_ptr(bp - 2))?;
        a.jnz(0x170)
    };
    let (machine, drives) = load(&[
        (0x100, &start),
        (0x130, &score),
        (0x150, &prologue),
        (0x156, &|a| a.mov(word_ptr(bp - 2), 2)),
        (0x170, &|a| a.call(0x130)),
        (0x180, &again),
        (0x18C, &|a| a.db(&[0xC9, 0xC3])),
        (0x200, &|a| a.db(&[0; 0x10])),
        (0x210, &|a| a.db(b"\x03\x00\xFC\xFF\xF5\x01\xFF\xFFIbid\0\0\x10\x00")),
        (0x230, &|a| a.db(&[0; 0x58])),
    ]);
    let mut symbols = Symbols::parse(&table(0x310)).unwrap();
    symbols.relocate(machine.dos().programs()[0].load_segment);
    let mut session = Session::with_symbols((machine, drives), Some(symbols));
    let text: String = (1..=16).map(|number| format!("\tline {number}\r\n")).collect();
    session.debugger.add_sources(Drives::new(MemoryVolume::from_iter([("src/game.c", text.into_bytes())])));
    session
}

fn lines(session: &mut Session, command: &str, times: usize) -> Vec<u32> {
    let line = |_| {
        session.run(command);
        let at = session.debugger.machine().cpu().registers.cs_ip();
        session.debugger.symbols().line_at(at).map_or(0, |line| line.number)
    };
    (0..times).map(line).collect()
}

#[test]
fn steps_go_by_source_lines_in_both_directions() {
    let mut session = session();
    session.says("break main; continue", "<_main+0x6> at C:\\SRC\\GAME.C:12");
    assert_eq!(lines(&mut session, "step", 7), [14, 5, 12, 14, 5, 12, 16]);
    assert_eq!(lines(&mut session, "reverse-step", 4), [12, 5, 14, 12]);
    assert_eq!(lines(&mut session, "reverse-next", 2), [14, 12]);
    assert_eq!(lines(&mut session, "next", 6), [14, 12, 14, 12, 16, 0]);
    session.says("list game.c:14", "14              line 14\n");
    session.says("break Game.C:13; reverse-continue", "line 14");
    session.refuses("break GAMES.C:3", "did you mean GAME.C");
    session.says("coverage", "2 of 4 functions ran");
}

#[test]
fn variables_are_printed_and_set_by_their_types() {
    let mut session = session();
    session.says("break move; continue; backtrace", "GAME.C:14 (argc = 1");
    session
        .run("up; set i = 1; set worm.b = -7; set speed = 2.5; set board[3] = 'A'; set var worm.way = RIGHT");
    for (expression, value) in [
        ("i + argc * 2", "3"),
        ("worm.next->name", "\"Ibid\""),
        ("worm.a * 100 + worm.b", "493 (0x1ED)"),
        ("worm.way", "RIGHT"),
        ("speed / 2", "1.25"),
        ("*(board + 3)", "65"),
        ("&board[3] - board", "3"),
        ("worm.next == &worm", "1"),
        ("*(char *)ds:218", "73 (0x49)"),
        ("(unsigned char)-1 >> 4 | 1h", "15 (0xF)"),
    ] {
        assert_eq!(session.run(&format!("print {expression}")), format!("{expression} = {value}\n"));
    }
    session.says("p/x worm", "a = 0x5, b = 0xFFF9");
    session.says("ptype worm.next", "+8     name: char [6]");
    session.says("p sizeof(board) + sizeof(struct point)", "= 84");
    session.says("bt full", "      i = 1\n");
    session.says("list game:3,4", "line 3\n4               line 4\n");
    session.refuses("break score", "use watch");
    session.says("delete; watch score; continue", "score = 1, was 0, written by CS:0130 <Worm::move>");
    session.says("continue 2", "exited");
    session.refuses("print scroe", "did you mean score");
    session.refuses("print worm.z", "no member z");
    assert_eq!(session.debugger.complete("print 1 + boa"), ["print 1 + board"]);
}

#[test]
fn a_watch_names_the_member_and_a_local_one_ends_with_its_function() {
    let mut session = session();
    session.says(
        "advance GAME.C:main; set *(long *)(cs:130) = 0x021206FF; watch worm; continue",
        "worm.y = -3, was -4",
    );
    session.says("delete; finish; next; watch i; continue", "i = 1, was 2");
    // DOS then uses the same bytes.
    session.says("continue; continue", "exited");
}
