//! Breakpoints, watchpoints, steps over, and the questions that are answered from the past.

use iced_x86::code_asm::*;

use crate::guest::{Assembled, busy, end_interrupt, hook_timer, load};
use crate::session::Session;

/// Under a timer of 100 microseconds: `rep movsw` at 0200, and at 0202 a call that lasts many ticks.
fn long_instructions() -> Session {
    let start = |a: &mut CodeAssembler| {
        hook_timer(a, 0x400, 100)?;
        a.mov(cx, 1000)?;
        a.mov(si, 0x4001)?;
        a.mov(di, 0x6001)?;
        a.jmp(0x200)
    };
    let long = |a: &mut CodeAssembler| {
        a.rep().movsw()?;
        a.call(0x300)?;
        a.db(&[0x90, 0x90, 0x90, 0xEB, 0xFE])
    };
    let wait = |a: &mut CodeAssembler| {
        a.db(&[0xF4; 5])?;
        a.ret()
    };
    let tick = |a: &mut CodeAssembler| {
        a.inc(bp)?;
        end_interrupt(a)
    };
    Session::new(load(&[(0x100, &start), (0x200, &long), (0x300, &wait), (0x400, &tick)]))
}

fn program(code: impl Fn(&mut CodeAssembler) -> Assembled) -> Session {
    Session::new(load(&[(0x100, &code), (0x200, &|a| a.db(b"TEST.COM\0"))]))
}

#[test]
fn a_step_over_a_repetition_or_a_long_call_stops_at_the_next_instruction() {
    let mut session = long_instructions();
    assert_eq!(session.ip("break cs:200; continue; set bp = 0; nexti"), 0x202);
    session.says("p cx == 0 && bp > 0", "= 1");
    assert_eq!(session.ip("nexti"), 0x205);
    session.says("p bp > 5", "= 1");
    assert_eq!([session.ip("reverse-nexti"), session.ip("reverse-nexti")], [0x202, 0x200]);
    session.says("p cx", "= 1000");
}

#[test]
fn breakpoints_in_a_row_each_stop_once_and_do_not_show() {
    let mut session = long_instructions();
    session.run("break cs:200; break cs:205; break cs:206; break cs:207; patience 50ms");
    assert_eq!([(); 4].map(|()| session.ip("continue")), [0x200, 0x205, 0x206, 0x207]);
    session.says("x/3xb cs:205", "90 90 90");
    assert_eq!(session.run("disassemble cs:205 3").matches("90             nop").count(), 3);
    session.says("continue", "Nothing stopped the run");
    assert_eq!([(); 5].map(|()| session.ip("reverse-continue")), [0x207, 0x206, 0x205, 0x200, 0x100]);
}

#[test]
fn conditions_and_log_points_see_each_pass() {
    let mut session = Session::new(busy());
    let output = session.run("log cs:300 [0x2002] if [0x2002] > 2; break cs:300 if [0x2002] == 5; continue");
    let rounds: Vec<&str> = output.lines().filter_map(|line| line.split("] = ").nth(1)).collect();
    assert_eq!(rounds, ["3", "4", "5"]);
    session.says("delete; watch word [0x2002] if $old == 9; continue", "= 10 (0xA), was 9");
    assert_eq!(session.ip("reverse-continue"), 0x200);
    session.says("p [0x2002]", "= 9");
    assert_eq!(session.ip("delete; break int 8; continue"), 0x400);
    session.says("delete; break port 20; continue", "20h to port 20h");
    session.says("continue; x/i ip", "out 0x20, al");
}

#[test]
fn services_read_as_what_they_mean_and_their_writes_are_seen() {
    let mut session = program(|a| {
        a.mov(ax, 0x3D00)?;
        a.mov(dx, 0x200)?;
        a.int(0x21)?;
        a.xchg(bx, ax)?;
        a.mov(ah, 0x3F)?;
        a.mov(cx, 2)?;
        a.mov(dx, 0x800)?;
        a.int(0x21)?;
        a.mov(ax, 0x4C07)?;
        a.int(0x21)
    });
    session.says("break int 21 if ah==0x3d; continue", "open \"TEST.COM\" -> 5");
    session.says("registers", "AX=3D00");
    session.says("trace calls; watch [0x800]; continue", "= 184 (0xB8), was 0");
    session.says("finish; who-wrote ds:801", ", in INT 21h\n#1  CS:0111");
    session.says("advance 0:0", "exited with code 7");
    let calls: Vec<&str> =
        session.host.files["calls"].lines().filter_map(|line| line.split("  ").nth(2)).collect();
    assert_eq!(calls[0], "open \"TEST.COM\" -> 5");
    assert!(
        calls.last() == Some(&"exit with code 7") && calls[calls.len() - 2].ends_with("-> 2"),
        "{calls:?}"
    );
    assert_eq!(session.ip("delete 2; reverse-continue"), 0x106);
}

#[test]
fn a_planar_pixel_is_told_from_its_neighbours_long_after_the_bios_drew_it() {
    let mut session = program(|a| {
        a.mov(ax, 0x12)?;
        a.int(0x10)?;
        a.xor(bx, bx)?;
        a.mov(dx, 50)?;
        for column in [8, 9] {
            a.mov(ax, 0x0C05)?;
            a.mov(cx, column)?;
            a.int(0x10)?;
        }
        a.db(&[0xF4, 0xEB, 0xFD])
    });
    session.run("run-for 20s");
    for (x, caller) in [(8, ":0110"), (9, ":0118"), (10, ":0103")] {
        session.says(&format!("who-drew {x} 50"), caller);
    }
    session.refuses("who-drew 640 0", "640x480");
}

#[test]
fn a_copied_pixel_is_followed_to_the_buffer() {
    let mut session = program(|a| {
        let mut again = a.create_label();
        a.mov(ax, 0x13)?;
        a.int(0x10)?;
        a.mov(byte_ptr(0x805), 9)?;
        a.push(0xA000)?;
        a.pop(es)?;
        a.set_label(&mut again)?;
        a.mov(si, 0x800)?;
        a.xor(di, di)?;
        a.mov(cx, 100)?;
        a.rep().movsw()?;
        a.hlt()?;
        a.jmp(again)
    });
    for time in ["200ms", "30s"] {
        let output = session.run(&format!("goto {time}; who-drew 5 0"));
        assert!(
            ["rep movsw", "copy of CS:0805", "mov byte [0x805], 9"].iter().all(|it| output.contains(it)),
            "{output}"
        );
    }
}

#[test]
fn a_wait_for_a_key_that_cannot_come_ends_the_run_where_it_began() {
    for points in ["echo", "break cs:200"] {
        let mut session = program(|a| {
            a.mov(ah, 8)?;
            a.int(0x21)
        });
        session.says(&format!("{points}; continue"), "waits for a key");
        assert!(session.debugger.machine().now() < crate::guest::ms(10));
    }
}

#[test]
fn time_and_coverage_go_to_called_addresses_when_there_are_no_symbols() {
    let mut session = long_instructions();
    let profile = session.run("break cs:205; continue; profile");
    assert!(profile.lines().nth(2).unwrap().ends_with("CS:0300"), "{profile}");
    let wait = session.debugger.place("cs:300").unwrap().linear();
    session.says("coverage", &format!("{wait:05X}-{:05X}  6 bytes", wait + 5));
}

#[test]
fn mistakes_are_named_with_the_nearest_matches() {
    let mut session = Session::new(busy());
    let before = session.state();
    for (command, message) in [
        ("contineu", "did you mean continue"),
        ("info vag", "vga"),
        ("break", "usage: break POINT"),
        ("break int 100", "up to FF"),
        ("break cs:100 if axe == 1", "no register axe"),
        ("break cs:100 if ax = 1", "write =="),
        ("set al = 256", "does not fit in 8 bits"),
        ("set f000:fff0 = 1", "ROM"),
        ("print 1 / (ax - ax)", "division by zero"),
        ("stepi 99999999", "at most"),
        ("run-for soon", "soon"),
        ("watch ax", "register"),
        ("delete 3", "no point number 3"),
        ("finish", "outermost"),
    ] {
        session.refuses(command, message);
    }
    assert!(session.state() == before && session.debugger.points().is_empty());
    assert_eq!(session.debugger.complete("reverse-s"), ["reverse-step", "reverse-stepi"]);
}

#[test]
fn emulated_floating_point_reads_as_the_instructions_that_it_stands_for() {
    let mut session = program(|a| a.db(b"\xCD\x35\x46\xFC\xCD\x3C\xD9\x1F\xCD\x3D\xCD\x3E\xEC\x90\xC3"));
    let text = session.run("disass cs:100,+15");
    let instructions: Vec<&str> = text.lines().map(|line| &line[27..]).collect();
    assert_eq!(instructions, ["fld dword [bp-4]", "fstp dword [es:bx]", "wait", "int 0x3E", "ret"]);
}
