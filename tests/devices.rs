//! Save states, rewind, the debugger and `compare` with each device. The guest counts, and between ticks its
//! count is nowhere but in the device.
#![cfg(test)]

pub mod support;

use std::fs;

use emu_core::Time;
use emu_debug::history::History;
use emu_dos::{DosPath, Drives, MemoryVolume};
use emu_machine::{Machine, Profile, Setup, Stop};
use iced_x86::IcedError;
use iced_x86::code_asm::*;
use support::Sandbox;

type Code = fn(&mut CodeAssembler) -> Result<(), IcedError>;

/// `put` gives the device BL, and `get` reads it back. Any register but BP may change.
struct Device {
    machine: &'static str,
    set_up: Code,
    put: Code,
    get: Code,
}

const COUNTED: &str = "ABCDEFGHIJKL";
/// Where a routine is called once in each round, with the count in BL.
const ROUND: &str = "CS:102";
const SCRATCH: u32 = 0x2000;

impl Device {
    /// Prints [`COUNTED`], a letter each tick, wasting so many `idle` loops. One is `skipped` if it is given.
    fn program(&self, idle: u32, skipped: Option<char>) -> Vec<u8> {
        let write = |a: &mut CodeAssembler| {
            let [mut start, mut mark, mut round, mut waste, mut wait, mut print] =
                [(); 6].map(|()| a.create_label());
            a.jmp(start)?;
            a.set_label(&mut mark)?;
            a.ret()?;
            a.set_label(&mut start)?;
            (self.set_up)(a)?;
            a.mov(bp, COUNTED.len() as u32)?;
            a.mov(bl, u32::from(b'A') - 1)?;
            a.set_label(&mut round)?;
            (self.put)(a)?;
            a.mov(cx, idle + 1)?;
            a.set_label(&mut waste)?;
            a.loop_(waste)?;
            int(a, 0x1A, 0)?;
            a.mov(bx, dx)?;
            a.set_label(&mut wait)?;
            int(a, 0x1A, 0)?;
            a.cmp(bx, dx)?;
            a.je(wait)?;
            (self.get)(a)?;
            a.inc(bl)?;
            a.cmp(bl, skipped.map_or(0, u32::from))?;
            a.jne(print)?;
            a.inc(bl)?;
            a.set_label(&mut print)?;
            a.call(mark)?;
            a.mov(dl, bl)?;
            int(a, 0x21, 0x0200)?;
            a.dec(bp)?;
            a.jnz(round)?;
            int(a, 0x21, 0x4C00)
        };
        assemble(write)
    }

    fn check(&self) {
        let sandbox = Sandbox::default();
        sandbox.write("a/GAME.COM", self.program(0, None));
        sandbox.write("slow/GAME.COM", self.program(1000, None));
        sandbox.write("faulty/GAME.COM", self.program(0, Some('F')));
        self.resumes(&sandbox);
        self.rewinds();
        self.runs_backwards(&sandbox);
        self.compares(&sandbox);
    }

    fn resumes(&self, sandbox: &Sandbox) {
        let run = |options: &str| {
            sandbox.run(&format!("a --headless --machine {} {options}", self.machine)).exits(0)
        };
        assert_eq!(run("--save-state unbroken").stdout, COUNTED);
        let first = run("--for 450ms --save-state middle").stdout;
        assert!((2..10).contains(&first.len()), "{first}");
        assert_eq!(first + &run("--load-state middle --save-state resumed").stdout, COUNTED);
        assert!(fs::read(sandbox.path("resumed")).unwrap() == fs::read(sandbox.path("unbroken")).unwrap());
    }

    fn rewinds(&self) {
        let drives = Drives::new(MemoryVolume::from_iter([("GAME.COM", self.program(0, None))]));
        let profile = Profile::named(self.machine).unwrap();
        let setup =
            Setup { profile, adapter: profile.adapter, ..Setup::new(DosPath::new("C:\\GAME.COM").unwrap()) };
        let mut machine = Machine::new(&setup, &drives).unwrap();
        let mut history = History::new(&machine).unwrap();
        let mut printed = Vec::new();
        while machine.run_until(machine.now() + Time::from_millis(100), &drives, None) == Stop::Deadline {
            history.record(&mut machine).unwrap();
            printed.push((machine.now(), machine.take_console().len()));
        }
        let mut count = 0;
        for (time, letters) in printed {
            count += letters;
            let mut past = history.seek(time, &drives).unwrap();
            assert_eq!(past.run_until(Time::from_secs(5), &drives, None), Stop::Exited(0));
            assert_eq!((past.take_console(), past.now()), (COUNTED[count..].into(), machine.now()));
        }
    }

    fn runs_backwards(&self, sandbox: &Sandbox) {
        let go = |command: &str, times| format!("{command}\n").repeat(times) + "print bl\n";
        let moves = [go("continue", 8), go("reverse-continue", 5), go("continue", 9)].concat();
        sandbox.write("commands", format!("break {ROUND}\n{moves}"));
        let output = sandbox.run(&format!("debug a --machine {} -x commands", self.machine)).exits(0).stdout;
        let counts: Vec<&str> = output.lines().filter(|line| line.starts_with("bl = ")).collect();
        assert_eq!(counts, b"HCL".map(|count| format!("bl = {count} ({count:#X})")), "{output}");
    }

    fn compares(&self, sandbox: &Sandbox) {
        let compare = |other| sandbox.run(&format!("compare a {other} --machine {} --json", self.machine));
        compare("slow").exits(0);
        assert_eq!(kind(&compare("faulty").exits(1).stdout), "console");
    }
}

fn kind(json: &str) -> String {
    serde_json::from_str::<serde_json::Value>(json).unwrap()["first"]["kind"].as_str().unwrap().into()
}

fn assemble(code: impl FnOnce(&mut CodeAssembler) -> Result<(), IcedError>) -> Vec<u8> {
    let mut assembler = CodeAssembler::new(16).unwrap();
    code(&mut assembler).unwrap();
    assembler.assemble(0x100).unwrap()
}

fn int(a: &mut CodeAssembler, number: u32, function: u32) -> Result<(), IcedError> {
    a.mov(ax, function)?;
    a.int(number)
}

fn point_es(a: &mut CodeAssembler, segment: u32) -> Result<(), IcedError> {
    a.mov(ax, segment)?;
    a.mov(es, ax)
}

fn out(a: &mut CodeAssembler, port: u32, value: u32) -> Result<(), IcedError> {
    a.mov(dx, port)?;
    a.mov(al, value)?;
    a.out(dx, al)
}

/// Writes a register behind an index port and the data port after it.
fn set(a: &mut CodeAssembler, port: u32, index: u32, value: u32) -> Result<(), IcedError> {
    out(a, port, index)?;
    out(a, port + 1, value)
}

/// Through ES, at an offset that no screen shows.
const PUT_IN_MEMORY: Code = |a| a.mov(byte_ptr(0x3FFF).es(), bl);
const GET_FROM_MEMORY: Code = |a| a.mov(bl, byte_ptr(0x3FFF).es());

#[test]
fn the_vgas_latches() {
    Device {
        machine: "386sx-20",
        set_up: |a| int(a, 0x10, 0x0D).and_then(|()| point_es(a, 0xA000)),
        put: |a| {
            PUT_IN_MEMORY(a)?;
            GET_FROM_MEMORY(a)?;
            a.mov(byte_ptr(0x3FFF).es(), 0)?;
            set(a, 0x3CE, 5, 1)
        },
        get: |a| {
            PUT_IN_MEMORY(a)?;
            set(a, 0x3CE, 5, 0)?;
            GET_FROM_MEMORY(a)
        },
    }
    .check();
}

#[test]
fn the_cga() {
    let set_up: Code = |a| int(a, 0x10, 4).and_then(|()| point_es(a, 0xB800));
    Device { machine: "xt", set_up, put: PUT_IN_MEMORY, get: GET_FROM_MEMORY }.check();
}

#[test]
fn the_mouse() {
    Device {
        machine: "286-12",
        set_up: |a| int(a, 0x10, 0x13).and_then(|()| int(a, 0x33, 0)),
        put: |a| {
            a.mov(dl, bl)?;
            a.mov(dh, 0)?;
            int(a, 0x33, 4)
        },
        get: |a| int(a, 0x33, 3).and_then(|()| a.mov(bl, dl)),
    }
    .check();
}

#[test]
fn the_coprocessor() {
    Device {
        machine: "486dx2-50",
        set_up: |a| a.fninit(),
        put: |a| {
            a.movzx(bx, bl)?;
            a.mov(word_ptr(SCRATCH), bx)?;
            a.fild(word_ptr(SCRATCH))?;
            a.fsqrt()
        },
        get: |a| {
            a.fmul_2(st0, st0)?;
            a.fistp(word_ptr(SCRATCH))?;
            a.mov(bl, byte_ptr(SCRATCH))
        },
    }
    .check();
}

#[test]
fn the_high_memory_area_with_a20_on() {
    Device {
        machine: "386dx-33",
        set_up: |a| out(a, 0x92, 2).and_then(|()| point_es(a, 0xFFFF)),
        put: PUT_IN_MEMORY,
        get: GET_FROM_MEMORY,
    }
    .check();
}

#[test]
fn xms() {
    const ENTRY: u32 = SCRATCH + 0x10;
    const HANDLE: u32 = SCRATCH + 0x14;
    const MOVE: u32 = SCRATCH + 0x20;
    fn call(a: &mut CodeAssembler, function: u32) -> Result<(), IcedError> {
        a.mov(ah, function)?;
        // CALL FAR [ENTRY]
        a.db(&[0xFF, 0x1E, ENTRY as u8, (ENTRY >> 8) as u8])
    }
    /// Moves a word. Each end is a handle and an address, at this offset in the request.
    fn copy(a: &mut CodeAssembler, block: u32, scratch: u32) -> Result<(), IcedError> {
        a.mov(dword_ptr(MOVE), 2)?;
        a.push(word_ptr(HANDLE))?;
        a.pop(word_ptr(MOVE + block))?;
        a.mov(dword_ptr(MOVE + block + 2), 0x2_0000)?;
        a.mov(dword_ptr(MOVE + scratch), SCRATCH << 16)?;
        a.mov(word_ptr(MOVE + scratch + 4), ds)?;
        a.mov(si, MOVE)?;
        call(a, 0x0B)
    }
    Device {
        machine: "386dx-33",
        set_up: |a| {
            int(a, 0x2F, 0x4310)?;
            a.mov(word_ptr(ENTRY), bx)?;
            a.mov(word_ptr(ENTRY + 2), es)?;
            a.mov(dx, 256)?;
            call(a, 0x09)?;
            a.mov(word_ptr(HANDLE), dx)
        },
        put: |a| {
            a.mov(byte_ptr(SCRATCH), bl)?;
            copy(a, 10, 4)?;
            a.mov(byte_ptr(SCRATCH), 0)
        },
        get: |a| copy(a, 4, 10).and_then(|()| a.mov(bl, byte_ptr(SCRATCH))),
    }
    .check();
}

#[test]
fn ems() {
    fn map(a: &mut CodeAssembler, page: u32) -> Result<(), IcedError> {
        a.push(bx)?;
        a.mov(bx, page)?;
        a.mov(dx, word_ptr(SCRATCH))?;
        int(a, 0x67, 0x4400)?;
        a.pop(bx)
    }
    Device {
        machine: "xt",
        set_up: |a| {
            int(a, 0x67, 0x4100)?;
            a.mov(es, bx)?;
            a.mov(bx, 2)?;
            int(a, 0x67, 0x4300)?;
            a.mov(word_ptr(SCRATCH), dx)?;
            map(a, 1)
        },
        put: |a| PUT_IN_MEMORY(a).and_then(|()| map(a, 0)),
        get: |a| map(a, 1).and_then(|()| GET_FROM_MEMORY(a)),
    }
    .check();
}

#[test]
fn the_cmos_clock() {
    const ALARM_SECONDS: u32 = 1;
    Device {
        machine: "286-12",
        set_up: |a| out(a, 0x70, ALARM_SECONDS),
        put: |a| a.mov(al, bl).and_then(|()| a.out(0x71, al)),
        get: |a| a.in_(al, 0x71).and_then(|()| a.mov(bl, al)),
    }
    .check();
}

#[test]
fn a_file_that_is_open_by_its_fcb() {
    const FCB: u32 = 0x5C;
    const DTA: u32 = 0x80;
    fn call(a: &mut CodeAssembler, function: u32) -> Result<(), IcedError> {
        a.mov(dx, FCB)?;
        int(a, 0x21, function << 8)
    }
    Device {
        machine: "386dx-33",
        set_up: |a| {
            a.mov(byte_ptr(FCB + 1), u32::from(b'N'))?;
            a.mov(dword_ptr(FCB + 0x21), 0)?;
            call(a, 0x16)
        },
        put: |a| {
            a.mov(byte_ptr(DTA), bl)?;
            call(a, 0x22)?;
            a.mov(byte_ptr(DTA), 0)
        },
        get: |a| call(a, 0x21).and_then(|()| a.mov(bl, byte_ptr(DTA))),
    }
    .check();
}

/// No register can be read, so the count is kept in RAM and lost unless timer 1, started before the wait, has
/// run out.
#[test]
fn the_adlibs_timer() {
    Device {
        machine: "386sx-20",
        set_up: |a| set(a, 0x388, 2, 0xFF),
        put: |a| {
            a.mov(byte_ptr(SCRATCH), bl)?;
            set(a, 0x388, 4, 0x80)?;
            set(a, 0x388, 4, 0x21)
        },
        get: |a| {
            a.mov(dx, 0x388)?;
            a.in_(al, dx)?;
            a.cbw()?;
            a.mov(bl, byte_ptr(SCRATCH))?;
            a.and(bl, ah)
        },
    }
    .check();
}

#[test]
fn compare_hears_an_adlib_note_and_sees_a_cga_palette_and_a_scrolled_page() {
    let note: fn(&mut CodeAssembler, u32) -> _ = |a, pitch| {
        [(0x23, 0x21), (0x63, 0xF0), (0xA0, pitch), (0xB0, 0x32)]
            .into_iter()
            .try_for_each(|(index, value)| set(a, 0x388, index, value))
    };
    let background: fn(&mut CodeAssembler, u32) -> _ = |a, colour| out(a, 0x3D9, colour);
    let scroll: fn(&mut CodeAssembler, u32) -> _ = |a, start| set(a, 0x3D4, 0x0D, start);
    for (change, expected) in [(note, "sound"), (background, "palette"), (scroll, "pixels")] {
        let sandbox = Sandbox::default();
        for (name, value) in [("A.COM", 1), ("B.COM", 2)] {
            let program = assemble(|a| {
                int(a, 0x10, 4)?;
                a.mov(bx, 3)?;
                a.mov(cx, 20)?;
                int(a, 0x10, 0x0923)?;
                change(a, value)?;
                int(a, 0x16, 0)?;
                int(a, 0x21, 0x4C00)
            });
            sandbox.write(name, program);
        }
        let compare = |other| sandbox.run(&format!("compare A.COM {other} --machine xt --for 1s --json"));
        compare("A.COM").exits(0);
        assert_eq!(kind(&compare("B.COM").exits(1).stdout), expected);
    }
}

#[test]
fn compare_gives_both_sides_the_mouse_at_the_same_poll() {
    let sandbox = Sandbox::default();
    // Prints the row that the mouse is on after each click.
    for (name, idle) in [("A.COM", 1), ("B.COM", 20_000)] {
        let program = assemble(|a| {
            let [mut poll, mut waste] = [(); 2].map(|()| a.create_label());
            int(a, 0x10, 0x13)?;
            int(a, 0x33, 0)?;
            a.set_label(&mut poll)?;
            a.xor(bx, bx)?;
            int(a, 0x33, 5)?;
            a.test(bx, bx)?;
            a.jz(poll)?;
            a.mov(cx, idle)?;
            a.set_label(&mut waste)?;
            a.loop_(waste)?;
            int(a, 0x33, 3)?;
            int(a, 0x21, 0x0200)?;
            a.jmp(poll)
        });
        sandbox.write(name, program);
    }
    // The slow side is still wasting time when the mouse moves on.
    sandbox.write("clicks", "1s mouse 9 65 left\n1010ms mouse 9 66\n2s mouse 9 67 left\n2010ms mouse 9 68\n");
    let options = "--machine 286-12 --input clicks --for 3s";
    let printed = ["A.COM", "B.COM"].map(|name| sandbox.run(&format!("{name} --headless {options}")).stdout);
    assert_eq!(printed, ["AC", "BD"]);
    sandbox.run(&format!("compare A.COM B.COM {options}")).exits(0);
}
