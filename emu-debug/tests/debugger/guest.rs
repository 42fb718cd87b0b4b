//! Guest programs.

use emu_core::Time;
use emu_dos::{DosPath, Drives, MemoryVolume};
use emu_machine::{Machine, Setup};
use iced_x86::IcedError;
use iced_x86::code_asm::*;

pub type Assembled = Result<(), IcedError>;

/// Offsets in [`busy`].
pub const TICKS: u32 = 0x2000;
pub const ROUNDS: u32 = 0x2002;
pub const LAST_KEY: u32 = 0x2004;

pub fn ms(millis: u64) -> Time {
    Time::from_millis(millis)
}

pub fn state(machine: &Machine) -> Vec<u8> {
    postcard::to_allocvec(machine).unwrap()
}

pub fn assemble(origin: u64, code: impl FnOnce(&mut CodeAssembler) -> Assembled) -> Vec<u8> {
    let mut assembler = CodeAssembler::new(16).unwrap();
    code(&mut assembler).unwrap();
    assembler.assemble(origin).unwrap()
}

pub type Piece<'a> = (u16, &'a dyn Fn(&mut CodeAssembler) -> Assembled);

/// A COM program made of pieces at the given offsets, with NOPs between them.
pub fn load(pieces: &[Piece<'_>]) -> (Machine, Drives) {
    let mut file = Vec::new();
    for &(origin, code) in pieces {
        file.resize(usize::from(origin) - 0x100, 0x90);
        file.extend(assemble(origin.into(), code));
    }
    let drives = Drives::new(MemoryVolume::from_iter([("TEST.COM", file)]));
    let setup = Setup::new(DosPath::new("C:\\TEST.COM").unwrap());
    (Machine::new(&setup, &drives).unwrap(), drives)
}

/// Points IRQ 0 at `handler`, and makes it come about every `divisor` microseconds.
pub fn hook_timer(a: &mut CodeAssembler, handler: u32, divisor: u32) -> Assembled {
    a.mov(ax, 0x2508)?;
    a.mov(dx, handler)?;
    a.int(0x21)?;
    a.mov(al, 0x34)?;
    a.out(0x43, al)?;
    a.mov(ax, divisor)?;
    a.out(0x40, al)?;
    a.mov(al, ah)?;
    a.out(0x40, al)
}

pub fn end_interrupt(a: &mut CodeAssembler) -> Assembled {
    a.push(ax)?;
    a.mov(al, 0x20)?;
    a.out(0x20, al)?;
    a.pop(ax)?;
    a.iret()
}

/// Under a fast timer, goes round for ever: draws with REP, reads any key, writes to a file and halts.
pub fn busy() -> (Machine, Drives) {
    let start = |a: &mut CodeAssembler| {
        a.mov(ax, 0x13)?;
        a.int(0x10)?;
        a.mov(ah, 0x3C)?;
        a.xor(cx, cx)?;
        a.mov(dx, 0x500)?;
        a.int(0x21)?;
        a.mov(bx, ax)?;
        a.push(0xA000)?;
        a.pop(es)?;
        hook_timer(a, 0x400, 300)?;
        a.jmp(0x200)
    };
    let round = |a: &mut CodeAssembler| {
        let mut no_key = a.create_label();
        a.inc(word_ptr(ROUNDS))?;
        a.call(0x300)?;
        a.mov(ah, 1)?;
        a.int(0x16)?;
        a.jz(no_key)?;
        a.mov(ah, 0)?;
        a.int(0x16)?;
        a.mov(word_ptr(LAST_KEY), ax)?;
        a.set_label(&mut no_key)?;
        a.mov(ah, 0x40)?;
        a.mov(cx, 6)?;
        a.mov(dx, TICKS)?;
        a.int(0x21)?;
        a.hlt()?;
        a.jmp(0x200)
    };
    let draw = |a: &mut CodeAssembler| {
        a.mov(ax, word_ptr(ROUNDS))?;
        a.mov(cx, 40)?;
        a.rep().stosw()?;
        a.ret()
    };
    let tick = |a: &mut CodeAssembler| {
        a.inc(word_ptr(TICKS).cs())?;
        end_interrupt(a)
    };
    load(&[
        (0x100, &start),
        (0x200, &round),
        (0x300, &draw),
        (0x400, &tick),
        (0x500, &|a| a.db(b"LOG.DAT\0")),
    ])
}
