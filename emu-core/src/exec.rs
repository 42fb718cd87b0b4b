//! What an instruction works on, and the account of its time.

use crate::access::{Address, Full, Path};
use crate::cache::{Entries, Marks};
use crate::ledger::Ledger;
use crate::op::{Fault, Op};
use crate::ram::{Map, SIZE};
use crate::timing::{Lines, Penalties, Pipeline};
use crate::{
    Access, Bus, Chip, Cpu, Event, Exit, FarPtr, Flags, Interest, Moment, Observer, Registers, Reply, Seg,
    Source, Time,
};

/// The surroundings of a run, which only the full path needs.
pub(crate) struct World<'a> {
    pub bus: &'a mut dyn Bus,
    pub observer: Option<&'a mut dyn Observer>,
    pub exit: Option<Exit>,
    /// A port access asked for the interrupt line and A20 to be read again.
    pub resync: bool,
    pub penalties: &'a Penalties,
}

/// One stretch of execution between two visits to the run loop.
///
/// A block's fixed cost is taken from `budget` on entry, and the unused part is given back on leaving. So no
/// instruction needs to look at the clock unless it charges something more.
pub(crate) struct Exec<'a> {
    /// A copy of the CPU's registers, one pointer nearer. IP is only up to date on the full path.
    pub r: Registers,
    /// Ticks from the end of the current block to `horizon`, and the instructions paid for.
    pub budget: Ledger,
    pub bytes: &'a mut [u8; SIZE],
    pub marks: &'a Marks,
    pub ops: &'a [Op],
    pub entries: &'a Entries,
    pub chip: Chip,
    /// INTR is asserted, so setting IF needs the run loop.
    pub interrupt_waiting: bool,
    /// The observer wants every access.
    pub everything: bool,
    /// Return to the run loop after this instruction.
    pub attention: bool,
    /// An interrupt or exception was entered, which takes the place of a single-step trap.
    pub interrupted: bool,
    /// The observer intercepts, and the current instruction has changed nothing yet.
    pub interceptable: bool,
    /// The price of what follows the current instruction in its block.
    pub pending: Ledger,
    /// `budget` as the current instruction found it.
    pub opening_budget: Ledger,
    pub next_ip: u16,
    /// The op at which execution stopped, as a guess for the run loop.
    pub resume: usize,
    /// The op whose branch stopped for want of a link.
    pub unlinked: Option<usize>,
    pub horizon: Time,
    /// No instruction or repetition may start at or after this time.
    pub deadline: Time,
    pub cpu: &'a mut Cpu,
    pub map: &'a Map,
    pub stale: &'a mut Vec<u32>,
    pub interest: &'a Interest,
    pub world: World<'a>,
}

impl Exec<'_> {
    #[inline(always)]
    pub fn stop_at(&mut self, ip: u16, pipeline: Pipeline) {
        self.r.ip = ip;
        self.cpu.pipeline = pipeline;
    }

    /// Brings up to date what the fast path leaves stale.
    #[inline(always)]
    pub fn begin(&mut self, op: &Op, next: &Op) {
        self.r.ip = op.at.offset;
        self.next_ip = op.next_ip;
        self.pending = next.remaining;
        self.opening_budget = self.budget;
        self.interceptable = self.interest.intercepts;
    }

    /// The end of the current instruction, as charged so far. Only valid on the full path.
    #[inline(always)]
    pub fn now(&self) -> Time {
        let ahead = (self.budget + self.pending).ticks();
        Time::from_ticks(self.horizon.ticks().wrapping_sub(ahead as u64))
    }

    #[inline(always)]
    pub fn charge(&mut self, time: Time) {
        self.budget -= Ledger::time(time);
    }

    /// Charges the op's rate for so many bits or repetitions.
    #[inline(always)]
    pub fn charge_units(&mut self, op: &Op, units: u32) {
        self.charge(Time::from_ticks(u64::from(op.extra) * u64::from(units)));
    }

    /// Charges for those of `lines` that the CPU's cache misses.
    #[inline(always)]
    pub fn fetch(&mut self, lines: Lines) {
        if !self.cpu.resident.holds(lines) {
            self.fill(lines);
        }
    }

    #[cold]
    fn fill(&mut self, lines: Lines) {
        let misses = self.cpu.resident.fill(lines, self.cpu.model.cache_lines);
        self.charge(self.world.penalties.line_fill * misses.into());
    }

    /// Takes the wait and the news from a bus access, and returns its value.
    #[inline(always)]
    pub fn accept(&mut self, reply: Reply) -> u32 {
        self.charge(reply.wait);
        if reply.resync() {
            self.world.resync = true;
            self.attention = true;
        }
        reply.value()
    }

    pub fn exit(&mut self, exit: Exit) {
        self.world.exit = Some(exit);
        self.attention = true;
    }

    /// The event is made out of line, since on a handler's stack it would rule out a tail call.
    #[inline(always)]
    pub fn report(&mut self, event: impl FnOnce() -> Event) {
        if self.world.observer.is_some() {
            self.tell_observer(event);
        }
    }

    #[cold]
    #[inline(never)]
    fn tell_observer(&mut self, event: impl FnOnce() -> Event) {
        let (event, repeating) = (event(), self.cpu.is_repeating());
        let moment = Moment { now: self.now(), registers: &self.r, ram: &self.bytes[..], repeating };
        if self.world.observer.as_mut().is_some_and(|observer| observer.observe(event, &moment).is_break()) {
            self.exit(self.world.exit.unwrap_or(Exit::Observer));
        }
    }

    /// Fails if the observer wants the run to stop before this instruction.
    #[inline(always)]
    pub fn announce(&mut self, access: Access) -> Result<(), Fault> {
        if self.interceptable { self.ask_observer(access) } else { Ok(()) }
    }

    #[cold]
    fn ask_observer(&mut self, access: Access) -> Result<(), Fault> {
        let repeating = self.cpu.is_repeating();
        let moment = Moment { now: self.now(), registers: &self.r, ram: &self.bytes[..], repeating };
        let revision = self.world.bus.revision();
        if self.world.observer.as_mut().is_some_and(|it| it.intercept(access, &moment, revision).is_break()) {
            self.exit(Exit::Intercepted);
            return Err(Fault::INTERCEPTED);
        }
        Ok(())
    }

    /// Pushes an interrupt frame, loads CS and returns the handler's offset.
    pub fn interrupt(&mut self, vector: u8, source: Source, return_ip: u16) -> Result<u16, Fault> {
        self.interceptable = false;
        self.charge(self.world.penalties.interrupt);
        let returns_to = FarPtr::new(self.r.cs(), return_ip);
        // The 808x reads the vector first, which shows when the stack lies in the table.
        let early = self.chip.is_808x().then(|| self.vector(vector));
        let mut sp = self.r.sp();
        for word in [self.r.flags.as_pushed(self.chip) as u16, returns_to.segment, returns_to.offset] {
            sp = sp.wrapping_sub(2);
            Full::write(self, Address::new(Seg::Ss, sp), word)?;
        }
        let target = early.unwrap_or_else(|| self.vector(vector));
        self.r.set_sp(sp);
        self.report(move || Event::Interrupt { vector, source, target, returns_to });
        self.r.flags.set(Flags::IF | Flags::TF | Flags::AC, false);
        self.r.set_cs(target.segment);
        self.interrupted = true;
        Ok(target.offset)
    }

    fn vector(&self, vector: u8) -> FarPtr {
        let entry = self.cpu.system.idt.base.wrapping_add(u32::from(vector) * 4);
        let word = |at: u32| u16::from_le_bytes([0, 1].map(|byte| self.peek(entry.wrapping_add(at + byte))));
        FarPtr { offset: word(0), segment: word(2) }
    }

    /// Enters the handler of an exception. If that faults too, the CPU shuts down.
    #[cold]
    pub fn raise(&mut self, fault: Fault, op: &Op) {
        let return_ip = if self.chip.is_808x() { op.next_ip } else { op.at.offset };
        let ip = self.interrupt(fault.0, Source::Exception, return_ip).unwrap_or_else(|_| {
            self.exit(Exit::Shutdown);
            op.at.offset
        });
        self.cpu.prefetched = None;
        self.stop_at(ip, Pipeline::EMPTY);
    }
}
