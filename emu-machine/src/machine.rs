//! The whole PC, and the loop that runs it.

mod cues;
mod idle;

use std::collections::VecDeque;

use emu_core::{Cpu, Exit, Flags, Interest, Memory, Moment, Observer, Ram, Time};
use emu_dos::{Dos, DosPath, Drives, Event, Launch, LoadError};
use emu_pit::Pit;
use emu_vga::{Adapter, AdapterKind, Frame, Picture};
use jiff::civil::{self, DateTime};
use serde::{Deserialize, Serialize};

pub use self::cues::{Cue, Hooks};
use self::idle::Schedule;
use crate::adlib::Adlib;
use crate::board::Board;
use crate::memory::ems;
use crate::{Fault, Input, Notice, Profile, Space, Stop, bios};

/// How often the run looks for a hung CPU. The instants are fixed, so that slicing cannot move the verdict.
const CHECK_PERIOD: Time = Time::from_millis(100);
/// DOS counts its work in the clocks of a 386, which takes about this many for an instruction.
const DOS_CLOCKS_PER_INSTRUCTION: u32 = 5;
const JUMP_TO_ITSELF: [u8; 2] = [0xEB, 0xFE];

/// All that decides a run, besides the files and the input.
#[derive(Clone, Debug)]
pub struct Setup {
    pub profile: Profile,
    pub adapter: AdapterKind,
    pub start: DateTime,
    pub program: DosPath,
    pub arguments: String,
    /// What standard input reads in place of the keyboard.
    pub stdin: Option<Vec<u8>>,
    /// Earlier runs' writes, laid over the drives.
    pub saved: Vec<emu_dos::Change>,
}

impl Setup {
    /// The start of a run that must be repeatable.
    pub const FIXED_START: DateTime = civil::datetime(1994, 6, 1, 12, 0, 0, 0);

    pub fn new(program: DosPath) -> Self {
        Self {
            profile: Profile::DEFAULT,
            adapter: Profile::DEFAULT.adapter,
            start: Self::FIXED_START,
            program,
            arguments: String::new(),
            stdin: None,
            saved: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Statistics {
    pub instructions: u64,
    pub elapsed: Time,
    /// The part of `elapsed` that was jumped over, not run.
    pub waited: Time,
    /// Calls of INT 16h that found no key, and reads of the keyboard's ports outside IRQ 1. Not saved.
    pub key_polls: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Machine {
    cpu: Cpu,
    ram: Ram,
    board: Board,
    dos: Dos,
    next_check: Time,
    cues: VecDeque<(Time, Cue)>,
    /// An exit or a fault.
    end: Option<Stop>,
    #[serde(skip)]
    idle: Schedule,
    /// BIOS services that were more than a poll.
    #[serde(skip)]
    bios_effects: u64,
    #[serde(skip)]
    stop_on_key_wait: bool,
}

impl Machine {
    /// A machine that stands at the program's first instruction, at time zero.
    pub fn new(setup: &Setup, drives: &Drives) -> Result<Self, LoadError> {
        let mut cpu = Cpu::new(setup.profile.model);
        let mut ram = bios::memory(setup);
        ram.burn(emu_dos::ROM_START.linear(), &emu_dos::rom());
        let mut board = Board::new(setup);
        let space = &mut Space::new(&mut ram, &mut board, Time::ZERO);
        bios::power_on(space, setup);
        let launch = Launch {
            program: setup.program.clone(),
            arguments: setup.arguments.clone(),
            stdin: setup.stdin.clone(),
            date: setup.start.date(),
            saved: setup.saved.clone(),
        };
        let mut dos = Dos::boot(&launch, &mut cpu.registers, space, drives)?;
        dos.add_device(ems::DEVICE_NAME);
        bios::install_xms(space);
        Ok(Self {
            cpu,
            ram,
            board,
            dos,
            next_check: CHECK_PERIOD,
            cues: VecDeque::new(),
            end: None,
            idle: Schedule::default(),
            bios_effects: 0,
            stop_on_key_wait: false,
        })
    }

    /// Runs to the first instruction boundary at or after `until`, unless something stops it sooner. How a run
    /// is cut into calls makes no difference to it.
    pub fn run_until(
        &mut self,
        until: Time,
        drives: &Drives,
        mut observer: Option<&mut dyn Observer>,
    ) -> Stop {
        let stop = loop {
            if let Some(end) = &self.end {
                break end.clone();
            }
            if self.cpu.now >= until {
                break Stop::Deadline;
            }
            let until = until.min(self.take_due_cues());
            let due = self.idle.due(observer.as_deref());
            let lent = observer.as_mut().map(|observer| &mut **observer as &mut dyn Observer);
            let stop = match self.cpu.now >= due {
                true => self.probe(until, drives, lent),
                false => self.advance(until.min(due), drives, lent),
            };
            if let Some(stop) = stop {
                break stop;
            }
        };
        self.board.advance(self.cpu.now);
        stop
    }

    /// Runs the CPU until it next returns, and serves it. An exit or a fault is left in `self.end`.
    fn advance(
        &mut self,
        until: Time,
        drives: &Drives,
        mut observer: Option<&mut dyn Observer>,
    ) -> Option<Stop> {
        let lent = observer.as_mut().map(|observer| &mut **observer as &mut dyn Observer);
        let exit = self.cpu.run(&mut self.ram, &mut self.board, until.min(self.next_check), lent);
        let at = self.cpu.registers.cs_ip();
        let stop = match exit {
            Exit::Deadline => None,
            Exit::Service(id) => match observer {
                Some(observer) => self.serve_observed(id, drives, observer),
                None => self.serve(id, drives, None, &mut Vec::new()),
            },
            Exit::Observer | Exit::Intercepted => Some(Stop::Observer),
            Exit::ProtectedMode => Some(Stop::Fault(Fault::ProtectedMode { at })),
            Exit::Shutdown => Some(Stop::Fault(Fault::Shutdown { at })),
        };
        if let Some(Stop::Exited(_) | Stop::Fault(_)) = stop {
            self.end = stop;
            return None;
        }
        self.end = self.check().map(Stop::Fault);
        stop
    }

    /// Carries out a trap, and then tells the observer of its accesses as those of the trap instruction.
    fn serve_observed(&mut self, id: u16, drives: &Drives, observer: &mut dyn Observer) -> Option<Stop> {
        let (mut registers, now, mut events) = (self.cpu.registers, self.cpu.now, Vec::new());
        registers.ip = registers.ip.wrapping_sub(emu_core::service_trap(id).len() as u16);
        let stop = self.serve(id, drives, Some(observer.interest()), &mut events);
        let moment = Moment { registers: &registers, now, ram: self.ram.bytes(), repeating: false };
        let breaks = events.into_iter().filter(|&event| observer.observe(event, &moment).is_break()).count();
        stop.or((breaks > 0).then_some(Stop::Observer))
    }

    /// Carries out a BIOS or DOS trap.
    fn serve(
        &mut self,
        id: u16,
        drives: &Drives,
        interest: Option<&Interest>,
        events: &mut Vec<emu_core::Event>,
    ) -> Option<Stop> {
        let r = &mut self.cpu.registers;
        let space = &mut Space { interest, ..Space::new(&mut self.ram, &mut self.board, self.cpu.now) };
        let mut blocked = false;
        if emu_dos::TRAPS.contains(&id) {
            let outcome = self.dos.service(id, r, space, drives);
            space.work(outcome.clocks / DOS_CLOCKS_PER_INSTRUCTION);
            space.cost += outcome.disk;
            match outcome.event {
                Event::None => {}
                Event::WaitingForKey => blocked = !bios::has_keystroke(space),
                Event::Unsupported { call, caller } => space.board.notices.add(Notice::Call { call, caller }),
                Event::Warning(message) => space.board.notices.add(Notice::Dos(message)),
                Event::Absent(name) => space.board.notices.add(Notice::Absent(name)),
                Event::Exited(code) => return Some(Stop::Exited(code)),
                Event::Fault(message) => return Some(Stop::Fault(Fault::Dos(message))),
            }
        } else {
            self.bios_effects += u64::from(!bios::is_poll(id, r));
            match bios::service(id, r, space) {
                Ok(waits) => blocked = waits,
                Err(fault) => return Some(Stop::Fault(fault)),
            }
            if let Some(call) = space.unsupported.take() {
                let caller = bios::caller(r, space);
                space.board.notices.add(Notice::Call { call, caller });
            }
        }
        bios::busy::defer(r, space);
        self.cpu.now += space.cost;
        events.append(&mut space.events);
        (blocked && self.stop_on_key_wait && !self.board.key_can_come()).then_some(Stop::WaitingForKey)
    }

    /// Looks, when it is time, for a state that no interrupt can end.
    fn check(&mut self) -> Option<Fault> {
        if self.cpu.now < self.next_check {
            return None;
        }
        self.next_check = CHECK_PERIOD * (self.cpu.now / CHECK_PERIOD + 1);
        let at = self.cpu.registers.cs_ip();
        let stuck =
            self.cpu.is_halted() || [0, 1].map(|index| self.peek(at.plus(index).linear())) == JUMP_TO_ITSELF;
        if self.board.is_reset() {
            Some(Fault::Restart)
        } else {
            (stuck && !self.cpu.registers.flags.get(Flags::IF | Flags::TF)).then_some(Fault::Hung { at })
        }
    }

    /// Whether its timings are a PC's, and its devices at the CPU's time. A state made by hand could have them
    /// years apart, which the run would try to catch up on.
    pub(crate) fn keeps_time(&self) -> bool {
        let (profile, model, now) = (self.board.profile, self.cpu.model(), self.cpu.now);
        let steps = [model.clock * 100, profile.work(1), profile.waits.longest(), model.refresh];
        let lags = [{ self.board.write_buffer }.drain(now), now - self.board.quiet_until()];
        model.clock >= Time::from_nanos(1)
            && steps.iter().all(|&step| step < Time::from_millis(1))
            && lags.iter().all(|&lag| lag < CHECK_PERIOD)
            && now < Time::from_ticks(u64::MAX / 2)
    }

    /// A time that has passed means now.
    pub fn queue_input(&mut self, at: Time, input: Input) {
        self.board.queue_input(at.max(self.cpu.now), input);
        self.board.advance(self.cpu.now);
    }

    pub fn clear_queued_input(&mut self) {
        self.board.clear_inputs();
    }

    /// The input that has yet to happen.
    pub fn queued_input(&self) -> impl Iterator<Item = (Time, Input)> {
        self.board.inputs().iter()
    }

    /// Asks for [`Stop::WaitingForKey`], which is of use only when all the input has been queued. Not saved.
    pub fn set_stop_on_key_wait(&mut self, stop: bool) {
        self.stop_on_key_wait = stop;
    }

    /// Turns the jumping over waits off or on, which changes nothing but host time. Not saved.
    pub fn set_skip_waits(&mut self, skip: bool) {
        self.idle.off = !skip;
    }

    /// Starts or stops making samples. Not saved.
    pub fn set_audio(&mut self, on: bool) {
        self.board.pit.listen(on, self.cpu.now);
        self.board.adlib.listen(on, self.cpu.now);
    }

    /// The mono samples made since the last call, at [`SAMPLE_RATE`](crate::SAMPLE_RATE).
    pub fn take_audio(&mut self) -> Vec<i16> {
        let mut samples = Vec::new();
        self.board.pit.take_samples(self.cpu.now, &mut samples);
        self.board.adlib.mix_into(&mut samples, self.cpu.now);
        samples
    }

    /// What has been written to DOS's standard output since the last call, in code page 437.
    pub fn take_console(&mut self) -> Vec<u8> {
        self.dos.take_output()
    }

    pub fn take_notices(&mut self) -> Vec<Notice> {
        if let Some(at) = self.ram.foreign_code() {
            self.board.notices.add(Notice::LaterCpu(at));
        }
        self.board.notices.take()
    }

    /// What video memory and the registers show now, whatever the beam is doing.
    pub fn screenshot(&self) -> Picture {
        self.board.video.picture()
    }

    /// The last frame that the monitor drew.
    pub fn frame(&mut self) -> &Frame {
        self.board.video.frame(self.cpu.now)
    }

    /// `None` in a graphics mode.
    pub fn text_screen(&self) -> Option<String> {
        self.board.video.text_screen().map(|screen| screen.to_string())
    }

    /// Reads any linear address, with no side effect.
    pub fn peek(&self, linear: u32) -> u8 {
        self.board.peek(&self.ram, linear)
    }

    /// The address space as the CPU has it, for a debugger to change. Its accesses take no time.
    pub fn memory(&mut self) -> impl Memory {
        Space::new(&mut self.ram, &mut self.board, self.cpu.now)
    }

    pub fn statistics(&self) -> Statistics {
        Statistics {
            instructions: self.cpu.instructions,
            elapsed: self.cpu.now,
            waited: self.cpu.waited,
            key_polls: self.board.key_polls,
        }
    }

    pub fn now(&self) -> Time {
        self.cpu.now
    }

    pub fn profile(&self) -> Profile {
        self.board.profile
    }

    pub fn cpu(&self) -> &Cpu {
        &self.cpu
    }

    pub fn cpu_mut(&mut self) -> &mut Cpu {
        &mut self.cpu
    }

    pub fn ram(&self) -> &Ram {
        &self.ram
    }

    pub fn video(&self) -> &Adapter {
        &self.board.video
    }

    /// For [`Adapter::mark_writes`] and the like. Anything else would change the run.
    pub fn video_mut(&mut self) -> &mut Adapter {
        &mut self.board.video
    }

    /// Whether the program goes by the mouse's motion, and so is best given [`Input::MouseMotion`].
    pub fn steers_by_mouse(&self) -> bool {
        self.board.mouse.is_steering()
    }

    pub fn pit(&self) -> &Pit {
        &self.board.pit
    }

    pub fn adlib(&self) -> &Adlib {
        &self.board.adlib
    }

    pub fn dos(&self) -> &Dos {
        &self.dos
    }

    pub fn dos_mut(&mut self) -> &mut Dos {
        &mut self.dos
    }
}
