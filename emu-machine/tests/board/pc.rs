//! A machine that runs pieces of guest code on request, and idles with interrupts on in between.

use emu_core::{FarPtr, Flags, Memory, Registers, Time};
use emu_dos::{DosPath, Drives, MemoryVolume};
use emu_machine::{Input, Key, Machine, Profile, Setup, Stop};
use iced_x86::IcedError;
use iced_x86::code_asm::{CodeAssembler, al, cx, dx};

pub type Assembled = Result<(), IcedError>;

const IDLE: FarPtr = FarPtr::new(0x2000, 0);
pub const CODE: FarPtr = IDLE.plus(0x100);
/// DS and ES point here.
pub const DATA: FarPtr = FarPtr::new(0x3000, 0);

pub fn ms(millis: u64) -> Time {
    Time::from_millis(millis)
}

pub fn bios_data(offset: u16) -> FarPtr {
    FarPtr::new(0x40, offset)
}

pub fn carry(r: &Registers) -> bool {
    r.flags.get(Flags::CF)
}

pub fn assemble(origin: u16, code: impl FnOnce(&mut CodeAssembler) -> Assembled) -> Vec<u8> {
    let mut assembler = CodeAssembler::new(16).unwrap();
    code(&mut assembler).unwrap();
    assembler.assemble(origin.into()).unwrap()
}

pub fn wait_for_retraces(a: &mut CodeAssembler, count: u32) -> Assembled {
    let [mut inside, mut outside] = [(); 2].map(|()| a.create_label());
    a.mov(cx, count)?;
    a.mov(dx, 0x3DA)?;
    a.set_label(&mut inside)?;
    a.in_(al, dx)?;
    a.test(al, 8)?;
    a.jnz(inside)?;
    a.set_label(&mut outside)?;
    a.in_(al, dx)?;
    a.test(al, 8)?;
    a.jz(outside)?;
    a.loop_(inside)
}

pub fn setup(profile: &str) -> Setup {
    let profile = Profile::named(profile).unwrap();
    Setup { profile, adapter: profile.adapter, ..Setup::new(DosPath::new("C:\\TEST.COM").unwrap()) }
}

#[derive(Clone)]
pub struct Pc {
    pub machine: Machine,
    pub drives: Drives,
}

impl Pc {
    /// Stands at the start of a COM program.
    pub fn load(setup: &Setup, program: impl FnOnce(&mut CodeAssembler) -> Assembled) -> Self {
        Self::boot(setup, Drives::new(MemoryVolume::from_iter([("TEST.COM", assemble(0x100, program))])))
    }

    pub fn boot(setup: &Setup, drives: Drives) -> Self {
        Self { machine: Machine::new(setup, &drives).unwrap(), drives }
    }

    pub fn idle(setup: &Setup) -> Self {
        Self::idle_with(setup, &[])
    }

    /// With more files on drive C:.
    pub fn idle_with(setup: &Setup, files: &[(&str, &[u8])]) -> Self {
        let program = assemble(0x100, |a| a.jmp_far(IDLE.segment, IDLE.offset.into()));
        let files = files.iter().copied().chain([("TEST.COM", &program[..])]);
        let mut pc = Self::boot(setup, Drives::new(MemoryVolume::from_iter(files)));
        pc.memory().write_bytes(IDLE, &[0xEB, 0xFE]);
        pc.finish();
        pc
    }

    pub fn named(profile: &str) -> Self {
        Self::idle(&setup(profile))
    }

    pub fn new() -> Self {
        Self::named("286-12")
    }

    pub fn memory(&mut self) -> impl Memory {
        self.machine.memory()
    }

    pub fn run_until(&mut self, until: Time) -> Stop {
        self.machine.run_until(until, &self.drives, None)
    }

    pub fn run_for(&mut self, span: Time) -> Stop {
        self.run_until(self.machine.now() + span)
    }

    /// Runs until the CPU is back in the idle loop.
    pub fn finish(&mut self) -> Registers {
        let limit = self.machine.now() + Time::from_secs(5);
        while self.machine.cpu().registers.cs_ip() != IDLE {
            assert_eq!(self.run_for(Time::from_micros(20)), Stop::Deadline);
            assert!(self.machine.now() < limit, "still at {}", self.machine.cpu().registers.cs_ip());
        }
        self.machine.cpu().registers
    }

    pub fn start(
        &mut self,
        prepare: impl FnOnce(&mut Registers),
        code: impl FnOnce(&mut CodeAssembler) -> Assembled,
    ) {
        self.finish();
        let code = assemble(CODE.offset, |a| code(a).and_then(|()| a.jmp(u64::from(IDLE.offset))));
        self.memory().write_bytes(CODE, &code);
        let r = &mut self.machine.cpu_mut().registers;
        r.set_ds(DATA.segment);
        r.set_es(DATA.segment);
        r.set_cs_ip(CODE);
        prepare(r);
    }

    pub fn execute(&mut self, code: impl FnOnce(&mut CodeAssembler) -> Assembled) -> Registers {
        self.start(|_| {}, code);
        self.finish()
    }

    /// Runs `code` with AX, BX, CX and DX loaded from `words`, and SI and DI zero.
    pub fn call(&mut self, words: &[u16], code: impl FnOnce(&mut CodeAssembler) -> Assembled) -> Registers {
        let prepare = |r: &mut Registers| {
            let setters = [Registers::set_ax, Registers::set_bx, Registers::set_cx, Registers::set_dx];
            setters.iter().zip(words).for_each(|(set, &word)| set(r, word));
            r.set_si(0);
            r.set_di(0);
        };
        self.start(prepare, code);
        self.finish()
    }

    pub fn int(&mut self, number: u8, words: &[u16]) -> Registers {
        self.call(words, |a| a.int(u32::from(number)))
    }

    pub fn input(&mut self, port: u16) -> u8 {
        self.call(&[0, 0, 0, port], |a| a.in_(al, dx)).al()
    }

    pub fn output(&mut self, writes: &[(u16, u8)]) {
        for &(port, value) in writes {
            self.call(&[value.into(), 0, 0, port], |a| a.out(dx, al));
        }
    }

    /// Points a vector at new code, which is told where it pointed before.
    pub fn hook(&mut self, number: u8, handler: impl FnOnce(&mut CodeAssembler, FarPtr) -> Assembled) {
        let at = FarPtr::new(0x4000 + u16::from(number) * 0x10, 0);
        let old = self.memory().read_far(FarPtr::vector(number));
        self.memory().write_bytes(at, &assemble(0, |a| handler(a, old)));
        self.memory().write_far(FarPtr::vector(number), at);
    }

    pub fn send(&mut self, input: Input) {
        self.machine.queue_input(Time::ZERO, input);
        self.run_for(ms(10));
    }

    /// Presses the keys of each chord, as in `Ctrl+C Enter`, in order, and lets them go in reverse.
    pub fn press(&mut self, chords: &str) {
        for chord in chords.split(' ') {
            let keys: Vec<Key> = chord.split('+').map(|name| Key::named(name).unwrap()).collect();
            keys.iter().for_each(|&key| self.send(Input::KeyDown(key)));
            keys.iter().rev().for_each(|&key| self.send(Input::KeyUp(key)));
        }
    }

    /// Empties the BIOS's buffer through INT 16h. `read` is AH: 00h or 10h.
    pub fn keystrokes(&mut self, read: u16) -> Vec<u16> {
        let mut next = || {
            let empty = self.int(0x16, &[(read + 1) << 8]).flags.get(Flags::ZF);
            (!empty).then(|| self.int(0x16, &[read << 8]).ax())
        };
        std::iter::from_fn(&mut next).collect()
    }

    /// Counts the calls of an interrupt, which goes on to its old handler.
    pub fn count_calls(&mut self, number: u8) {
        self.hook(number, |a, old| {
            a.pushf()?;
            a.inc(iced_x86::code_asm::word_ptr(0xF0).cs())?;
            a.popf()?;
            a.jmp_far(old.segment, old.offset.into())
        });
    }

    pub fn calls(&mut self, number: u8) -> u16 {
        let handler = self.memory().read_far(FarPtr::vector(number));
        self.memory().read_u16(handler.plus(0xF0))
    }

    pub fn state(&self) -> Vec<u8> {
        postcard::to_stdvec(&self.machine).unwrap()
    }
}
