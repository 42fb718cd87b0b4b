//! One visit to DOS, and how it is suspended while guest code runs.
//!
//! A service that needs the BIOS returns a [`Need`] before it has changed anything. Its registers go into
//! a frame on the guest's stack, a ROM stub makes the call through the guest's vector, and the service
//! then runs again from the top with the [`Answer`]. Output is queued, and printed on the way out.

use emu_core::{FarPtr, Flags, Memory, Reg, Registers, Seg, Time};

use crate::console::Console;
use crate::error::DosError;
use crate::fs::{Disk, Drives};
use crate::rom::Stub;
use crate::tables::IN_DOS;
use crate::{Dos, Event, Outcome, cost};

/// What a BIOS call may destroy.
const SAVED: [Reg; 3] = [Reg::Ax, Reg::Cx, Reg::Dx];
/// The BIOS's keyboard status byte 3, and its bit for a 101-key keyboard.
const KEYBOARD_TYPE: FarPtr = FarPtr::new(0x40, 0x96);
const ENHANCED_KEYBOARD: u8 = 0x10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    /// A look at the keyboard buffer, after INT 28h if `idle`.
    Peek {
        idle: bool,
    },
    /// The key that a peek found.
    ReadKey,
    WaitForKey,
    Ticks,
    SetTicks(u32),
    /// INT 10h with this AX.
    Video(u16),
    /// Ctrl-C has been typed.
    Break,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Peeked(Option<u16>),
    Ticks(u32),
    Done,
}

/// Why a service did not finish.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Error(DosError),
    Need(Need),
}

impl From<DosError> for Stop {
    fn from(error: DosError) -> Self {
        Self::Error(error)
    }
}

impl From<Need> for Stop {
    fn from(need: Need) -> Self {
        Self::Need(need)
    }
}

pub(crate) type Reply<T = ()> = Result<T, Stop>;

pub(crate) struct Call<'a> {
    pub dos: &'a mut Dos,
    pub r: &'a mut Registers,
    pub memory: &'a mut dyn Memory,
    pub drives: &'a Drives,
    pub outcome: Outcome,
    pub answer: Option<Answer>,
    /// Where to go when the service is done; `None` if it has set CS:IP itself.
    pub next: Option<Stub>,
    /// The stub at which the service starts again once its need is met.
    pub retry: Stub,
    pub has_printed: bool,
    /// The service vouches that it has left `dos` as it was.
    pub is_pure: bool,
}

impl<'a> Call<'a> {
    pub fn new(
        dos: &'a mut Dos,
        r: &'a mut Registers,
        memory: &'a mut dyn Memory,
        drives: &'a Drives,
    ) -> Self {
        let (next, retry, outcome) = (None, Stub::Iret, Outcome::default());
        Self {
            dos,
            r,
            memory,
            drives,
            outcome,
            answer: None,
            next,
            retry,
            has_printed: false,
            is_pure: false,
        }
    }

    pub fn disk(&mut self) -> Disk<'_> {
        Disk { overlay: &mut self.dos.overlay, drives: self.drives }
    }

    pub fn ds_dx(&self) -> FarPtr {
        self.r.far(Seg::Ds, Reg::Dx)
    }

    /// Sets a flag for the caller to find after IRET.
    pub fn return_flag(&mut self, mask: u32, value: bool) {
        self.r.set_stacked_flag(self.memory, mask, value);
    }

    /// Where the interrupt will return to.
    pub fn caller(&mut self) -> FarPtr {
        self.memory.read_far(self.r.ss_sp())
    }

    pub fn report_unsupported(&mut self, call: String) {
        self.outcome.event = Event::Unsupported { call, caller: self.caller() };
    }

    pub fn warn(&mut self, message: String) {
        self.outcome.event = Event::Warning(message);
    }

    /// Reports the subfunction in AX, and fails it.
    pub fn unsupported_subfunction(&mut self) -> Reply {
        self.report_unsupported(format!("INT 21h AX={:04X}h", self.r.ax()));
        Err(DosError::InvalidFunction.into())
    }

    /// Handles the trap at the end of `stub`.
    pub fn enter(&mut self, stub: Stub) {
        let peeked = (!self.r.flags.get(Flags::ZF)).then_some(self.r.ax());
        match stub {
            Stub::Peek | Stub::IdleThenPeek => self.resume(stub, Some(Answer::Peeked(peeked))),
            Stub::WaitForKey if self.dos.console.break_is_pending => self.resume(stub, None),
            Stub::WaitForKey if peeked.is_some() => self.call_keyboard(Stub::ReadKey),
            Stub::WaitForKey => {
                self.outcome =
                    Outcome { clocks: cost::KEY_POLL, disk: Time::ZERO, event: Event::WaitingForKey };
                self.is_pure = true;
                self.call_keyboard(stub);
            }
            Stub::ReadKey => {
                self.dos.console.accept_key(self.r.ax());
                self.resume(stub, None);
            }
            Stub::ReadTicks => {
                let (midnights, ticks) = (self.r.al(), u32::from(self.r.cx()) << 16 | u32::from(self.r.dx()));
                self.dos.calendar.advance(midnights);
                self.resume(stub, Some(Answer::Ticks(ticks)));
                self.is_pure &= midnights == 0;
            }
            Stub::SetTicks | Stub::Video => self.resume(stub, Some(Answer::Done)),
            Stub::Print | Stub::Draw => self.print_next(),
            _ => self.run(stub),
        }
    }

    /// Runs the service at `entry` until it is done or needs guest code.
    fn run(&mut self, entry: Stub) {
        (self.next, self.retry) = (Some(Stub::Iret), entry);
        let need = match self.dispatch(entry) {
            Err(Stop::Need(Need::Break)) => {
                self.begin_break();
                None
            }
            Err(Stop::Need(need)) => {
                self.next = Some(self.retry);
                Some(need)
            }
            Ok(()) | Err(Stop::Error(_)) => None,
        };
        let Some(next) = self.next else { return };
        if self.has_printed {
            self.is_pure = false;
            self.suspend(Stub::Print, next);
            self.print_next();
        } else if let Some(need) = need {
            self.meet(need, next);
        } else {
            self.r.set_cs_ip(next.address());
        }
    }

    fn meet(&mut self, need: Need, next: Stub) {
        let idle_is_hooked = self.memory.read_far(FarPtr::vector(0x28)) != Stub::Iret.address();
        let stub = match need {
            Need::Peek { idle: true } if idle_is_hooked => Stub::IdleThenPeek,
            Need::Peek { .. } => Stub::Peek,
            Need::ReadKey => Stub::ReadKey,
            Need::WaitForKey | Need::Break => Stub::WaitForKey,
            Need::Ticks => Stub::ReadTicks,
            Need::SetTicks(_) => Stub::SetTicks,
            Need::Video(_) => Stub::Video,
        };
        self.suspend(stub, next);
        match need {
            Need::Ticks => self.r.set_ah(0),
            Need::SetTicks(ticks) => {
                self.r.set_ah(1);
                self.r.set_cx((ticks >> 16) as u16);
                self.r.set_dx(ticks as u16);
            }
            Need::Video(ax) => self.r.set_ax(ax),
            _ => self.call_keyboard(stub),
        }
    }

    fn call_keyboard(&mut self, stub: Stub) {
        let enhanced = self.memory.read_u8(KEYBOARD_TYPE) & ENHANCED_KEYBOARD;
        self.r.set_ah(enhanced | u8::from(stub != Stub::ReadKey));
        self.r.set_cs_ip(stub.address());
    }

    fn print_next(&mut self) {
        loop {
            let Console { ansi, unprinted, typed, .. } = &mut self.dos.console;
            if let Some(words) = ansi.calls.pop_front() {
                self.r.push(self.memory, self.r.bx());
                for (reg, word) in [Reg::Ax, Reg::Bx, Reg::Cx, Reg::Dx].into_iter().zip(words) {
                    self.r.set_word(reg, word);
                }
                return self.r.set_cs_ip(Stub::Draw.address());
            }
            let Some(byte) = unprinted.pop_front() else { return self.resume(Stub::Print, None) };
            self.outcome.clocks += cost::CHARACTER;
            if !ansi.take(byte, self.memory, typed) {
                self.r.set_al(byte);
                return self.r.set_cs_ip(Stub::Print.address());
            }
        }
    }

    fn suspend(&mut self, stub: Stub, next: Stub) {
        for value in SAVED.map(|reg| self.r.word(reg)).into_iter().chain([next as u16]) {
            self.r.push(self.memory, value);
        }
        self.count_in_dos(stub, 1);
        self.r.set_cs_ip(stub.address());
    }

    fn resume(&mut self, stub: Stub, answer: Option<Answer>) {
        self.count_in_dos(stub, -1);
        let next = Stub::from_index(self.r.pop(self.memory)).unwrap_or(Stub::Iret);
        for reg in SAVED.into_iter().rev() {
            let value = self.r.pop(self.memory);
            self.r.set_word(reg, value);
        }
        self.answer = answer;
        match answer {
            Some(_) => self.run(next),
            None => self.r.set_cs_ip(next.address()),
        }
    }

    /// Polls are left out, so that a loop of them stores nothing. This DOS can be re-entered anyway.
    fn count_in_dos(&mut self, stub: Stub, step: i8) {
        if matches!(stub, Stub::WaitForKey | Stub::ReadKey | Stub::Print | Stub::IdleThenPeek) {
            let count = self.memory.read_u8(IN_DOS);
            self.memory.write_u8(IN_DOS, count.saturating_add_signed(step));
        }
    }
}
