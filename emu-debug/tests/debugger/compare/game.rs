//! A small game that can be built in many ways, and with many faults.

use emu_debug::compare::Kind;
use iced_x86::code_asm::*;

use crate::guest::{Assembled, Piece, end_interrupt, hook_timer};

const READ_KEY: u16 = 0x300;
const USE_KEY: u16 = 0x380;
const PACE: u16 = 0x400;
const ON_TICK: u16 = 0x480;
const ON_KEY: u16 = 0x4C0;
const NAME: u16 = 0x500;
pub const MOVES: u32 = 12;
/// The move in which a fault strikes, from 0.
pub const FAULTY_MOVE: u32 = 7;
/// The instruction that draws.
pub const DRAW: u16 = 0x280;

const SEED: u32 = 0x600;
const COUNT: u32 = 0x602;
const TICKS: u32 = 0x604;
const LAST_KEY: u32 = 0x606;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    Delay,
    Retrace,
    TickCount,
    TickService,
    Halt,
    BiosWait,
    OwnTimer,
    OwnTimerAndHalt,
    Keystroke,
    /// Polls until there is a keystroke.
    KeyLoop,
    /// A counted loop, so that the key poll is the only beat.
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keys {
    Dos,
    Bios,
    Port,
    OwnHandler,
    Mouse,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Of(Kind),
    Crash,
    /// Prints without end.
    Flood,
    /// Takes no notice of the key with this character.
    Misses(u8),
}

/// Each move reads a key, draws a pixel that depends on the clock at the start and on every key so far, and waits.
#[derive(Clone, Copy, Debug)]
pub struct Game {
    pub pace: Pace,
    pub keys: Keys,
    /// Rounds of idle computing in each move. There are fifty times as many before the first.
    pub effort: u32,
    pub fault: Option<Fault>,
    pub moves: u32,
    /// Draws with the timer's count, which it reads in a loop for as long as it takes.
    pub depends_on_speed: bool,
}

impl Game {
    pub fn new(pace: Pace, keys: Keys) -> Self {
        Self { pace, keys, effort: 1, fault: None, moves: MOVES, depends_on_speed: false }
    }

    pub fn rebuilt(self) -> Self {
        Self { effort: 20_000, ..self }
    }

    pub fn with(self, fault: Fault) -> Self {
        Self { fault: Some(fault), ..self }
    }

    pub fn load(&self) -> (emu_machine::Machine, emu_dos::Drives) {
        let pieces: [Piece<'_>; 9] = [
            (0x100, &|a| self.start(a)),
            (0x200, &|a| self.begin_move(a)),
            (DRAW, &|a| self.end_move(a)),
            (READ_KEY, &|a| self.read_key(a)),
            (USE_KEY, &|a| self.use_key(a)),
            (PACE, &|a| self.wait(a)),
            (ON_TICK, &|a| a.inc(word_ptr(TICKS).cs()).and_then(|()| end_interrupt(a))),
            (ON_KEY, &on_key),
            (NAME, &|a| a.db(b"SCORE.DAT\0")),
        ];
        crate::guest::load(&pieces)
    }

    fn start(&self, a: &mut CodeAssembler) -> Assembled {
        compute(a, 50 * self.effort)?;
        service(a, 0x10, 0x13)?;
        for (register, segment) in [(es, 0xA000), (fs, 0x40)] {
            a.mov(ax, segment)?;
            a.mov(register, ax)?;
        }
        service(a, 0x21, 0x2C00)?;
        a.mov(word_ptr(SEED), dx)?;
        if matches!(self.pace, Pace::OwnTimer | Pace::OwnTimerAndHalt) {
            hook_timer(a, ON_TICK.into(), 12_000)?;
        }
        match self.keys {
            Keys::OwnHandler => {
                a.mov(dx, u32::from(ON_KEY))?;
                service(a, 0x21, 0x2509)?;
            }
            Keys::Mouse => service(a, 0x33, 0)?,
            _ => {}
        }
        a.jmp(0x200)
    }

    fn begin_move(&self, a: &mut CodeAssembler) -> Assembled {
        let mut sound = a.create_label();
        a.call(u64::from(READ_KEY))?;
        compute(a, self.effort)?;
        a.mov(ax, word_ptr(SEED))?;
        a.or(al, 1)?;
        a.mov(di, word_ptr(COUNT))?;
        a.cmp(di, FAULTY_MOVE)?;
        a.jne(sound)?;
        a.pusha()?;
        self.go_wrong(a)?;
        a.popa()?;
        if self.fault == Some(Fault::Of(Kind::Pixels)) {
            a.xor(al, 2)?;
        }
        a.set_label(&mut sound)?;
        a.jmp(u64::from(DRAW))
    }

    fn go_wrong(&self, a: &mut CodeAssembler) -> Assembled {
        let mut again = a.create_label();
        a.set_label(&mut again)?;
        a.nop()?;
        match self.fault {
            Some(Fault::Of(Kind::Stall)) => a.jmp(again),
            Some(Fault::Of(Kind::Mode)) => service(a, 0x10, 0x12),
            Some(Fault::Of(Kind::Console)) => a.mov(dl, 0x21).and_then(|()| service(a, 0x21, 0x0200)),
            Some(Fault::Of(Kind::File)) => {
                a.mov(dx, u32::from(NAME))?;
                a.xor(cx, cx)?;
                service(a, 0x21, 0x3C00)?;
                a.xchg(ax, bx)?;
                service(a, 0x21, 0x3E00)
            }
            Some(Fault::Of(Kind::Sound)) => out(a, &[(0x43, 0xB6), (0x42, 0), (0x42, 8), (0x61, 3)]),
            Some(Fault::Of(Kind::Palette)) => out(a, &[(0x3C8, 200), (0x3C9, 1), (0x3C9, 2), (0x3C9, 3)]),
            Some(Fault::Of(Kind::Exit)) => {
                a.stosb()?;
                service(a, 0x21, 0x4C00)
            }
            Some(Fault::Of(Kind::Timing)) => a.call(u64::from(PACE)),
            Some(Fault::Crash) => a.cli().and_then(|()| a.hlt()),
            Some(Fault::Flood) => {
                // A carriage return, which is quick to show
                a.mov(dl, 0x0D)?;
                service(a, 0x21, 0x0600)?;
                a.jmp(again)
            }
            _ => Ok(()),
        }
    }

    fn end_move(&self, a: &mut CodeAssembler) -> Assembled {
        a.stosb()?;
        a.call(u64::from(PACE))?;
        a.inc(word_ptr(COUNT))?;
        a.cmp(word_ptr(COUNT), self.moves)?;
        a.jb(0x200)?;
        service(a, 0x21, 0x4C00)
    }

    fn read_key(&self, a: &mut CodeAssembler) -> Assembled {
        let mut none = a.create_label();
        match self.keys {
            Keys::Dos => {
                service(a, 0x21, 0x0B00)?;
                a.test(al, al)?;
                a.jz(none)?;
                service(a, 0x21, 0x0700)?;
            }
            Keys::Bios => {
                service(a, 0x16, 0x0100)?;
                a.jz(none)?;
                service(a, 0x16, 0)?;
            }
            Keys::Port => a.in_(al, 0x60)?,
            Keys::OwnHandler => a.mov(al, byte_ptr(LAST_KEY))?,
            Keys::Mouse => service(a, 0x33, 3).and_then(|()| a.mov(al, cl))?,
        }
        a.call(u64::from(USE_KEY))?;
        a.set_label(&mut none)?;
        a.ret()
    }

    fn use_key(&self, a: &mut CodeAssembler) -> Assembled {
        let mut done = a.create_label();
        if let Some(Fault::Misses(character)) = self.fault {
            a.cmp(al, u32::from(character))?;
            a.je(done)?;
        }
        a.add(al, al)?;
        a.add(byte_ptr(SEED), al)?;
        a.set_label(&mut done)?;
        a.ret()
    }

    fn wait(&self, a: &mut CodeAssembler) -> Assembled {
        let mut again = a.create_label();
        let mut until_it_changes = |a: &mut CodeAssembler, read: &dyn Fn(&mut CodeAssembler) -> Assembled| {
            read(a)?;
            a.mov(bx, dx)?;
            a.set_label(&mut again)?;
            if self.depends_on_speed {
                a.add(byte_ptr(SEED), 2)?;
            }
            read(a)?;
            a.cmp(dx, bx)?;
            a.je(again)
        };
        match self.pace {
            Pace::Delay => delay(a, 30 * 2386)?,
            Pace::Retrace => retrace(a)?,
            Pace::TickCount => until_it_changes(a, &|a| a.mov(dx, word_ptr(0x6C).fs()))?,
            Pace::TickService => until_it_changes(a, &|a| service(a, 0x1A, 0))?,
            Pace::OwnTimer => until_it_changes(a, &|a| a.mov(dx, word_ptr(TICKS)))?,
            Pace::Halt | Pace::OwnTimerAndHalt => a.hlt()?,
            Pace::BiosWait => {
                a.xor(cx, cx)?;
                a.mov(dx, 30_000)?;
                service(a, 0x15, 0x8600)?;
            }
            Pace::Keystroke => service(a, 0x16, 0).and_then(|()| a.call(u64::from(USE_KEY)))?,
            Pace::KeyLoop => {
                a.set_label(&mut again)?;
                service(a, 0x16, 0x0100)?;
                a.jz(again)?;
            }
            Pace::Never => compute(a, 200_000)?,
        }
        a.ret()
    }
}

/// Looks at its own handler's last key until that is A going down, waits for longer than the key is held, and exits
/// with its count of retraces.
/// With `looks` it waits for a retrace, and then reads the key so many times, in each round.
pub fn menu(looks: Option<usize>) -> (emu_machine::Machine, emu_dos::Drives) {
    let start = |a: &mut CodeAssembler| {
        let mut again = a.create_label();
        a.mov(dx, u32::from(ON_KEY))?;
        service(a, 0x21, 0x2509)?;
        a.set_label(&mut again)?;
        looks.map_or(Ok(()), |_| a.inc(bp).and_then(|()| retrace(a)))?;
        (0..looks.unwrap_or(1)).try_for_each(|_| a.cmp(byte_ptr(LAST_KEY), 0x1E))?;
        a.jne(again)?;
        delay(a, 80 * 2386)?;
        a.xchg(ax, bp)?;
        a.mov(ah, 0x4C)?;
        a.int(0x21)
    };
    crate::guest::load(&[(0x100, &start), (ON_KEY, &on_key)])
}

fn service(a: &mut CodeAssembler, vector: u32, function: u32) -> Assembled {
    a.mov(ax, function)?;
    a.int(vector)
}

fn out(a: &mut CodeAssembler, writes: &[(u32, u32)]) -> Assembled {
    writes.iter().try_for_each(|&(port, value)| {
        a.mov(dx, port)?;
        a.mov(al, value)?;
        a.out(dx, al)
    })
}

fn compute(a: &mut CodeAssembler, rounds: u32) -> Assembled {
    let mut again = a.create_label();
    a.mov(ecx, rounds)?;
    a.set_label(&mut again)?;
    a.dec(ecx)?;
    a.jnz(again)
}

fn retrace(a: &mut CodeAssembler) -> Assembled {
    a.mov(dx, 0x3DA)?;
    [true, false].into_iter().try_for_each(|leaves_retrace| {
        let mut poll = a.create_label();
        a.set_label(&mut poll)?;
        a.in_(al, dx)?;
        a.test(al, 8)?;
        if leaves_retrace { a.jnz(poll) } else { a.jz(poll) }
    })
}

/// As Borland's does it. SI counts the wraps that are left, and CX is the count to reach after them.
fn delay(a: &mut CodeAssembler, counts: u32) -> Assembled {
    let read = |a: &mut CodeAssembler| {
        out(a, &[(0x43, 0)])?;
        a.in_(al, 0x40)?;
        a.mov(ah, al)?;
        a.in_(al, 0x40)?;
        a.xchg(al, ah)?;
        a.not(ax)
    };
    let [mut again, mut same_turn, mut done] = [(); 3].map(|()| a.create_label());
    read(a)?;
    a.mov(si, counts >> 16)?;
    a.mov(cx, counts & 0xFFFF)?;
    a.add(cx, ax)?;
    a.adc(si, 0)?;
    a.set_label(&mut again)?;
    a.mov(bx, ax)?;
    read(a)?;
    a.cmp(ax, bx)?;
    a.jae(same_turn)?;
    a.dec(si)?;
    a.set_label(&mut same_turn)?;
    a.cmp(si, 0)?;
    a.jl(done)?;
    a.jnz(again)?;
    a.cmp(ax, cx)?;
    a.jb(again)?;
    a.set_label(&mut done)?;
    a.nop()
}

fn on_key(a: &mut CodeAssembler) -> Assembled {
    a.push(ax)?;
    a.in_(al, 0x60)?;
    a.mov(byte_ptr(LAST_KEY).cs(), al)?;
    a.pop(ax)?;
    end_interrupt(a)
}
