//! The run loop: interrupts, deadlines, and the choice between a block and a single step.

use crate::cache::Cache;
use crate::exec::{Exec, World};
use crate::instructions::interrupt;
use crate::ledger::Ledger;
use crate::op::{Fault, Handlers, Op, Role, full};
use crate::thread;
use crate::timing::Shadow;
use crate::{Bus, Cpu, Event, Exit, Flags, Interest, Moment, Observer, Page, Ram, Time};

/// The most clocks that blocks may chain for. Handlers pass control by tail calls, which the compiler does not
/// promise to turn into jumps, so this also bounds the host's stack.
const STRETCH: u64 = if cfg!(debug_assertions) { 512 } else { 4096 };

/// The ops that a stretch starts with.
#[derive(Clone, Copy)]
enum Start<'a> {
    Cached(usize),
    /// One op and an end marker.
    Loose(&'a [Op; 2]),
}

struct Run<'a> {
    cpu: &'a mut Cpu,
    ram: &'a mut Ram,
    bus: &'a mut dyn Bus,
    observer: Option<&'a mut dyn Observer>,
    /// When INTR is or next can be asserted, as last asked.
    interrupt_at: Time,
}

impl Cpu {
    /// Runs to the first instruction boundary at or after `until`, unless something else stops it sooner.
    ///
    /// The result does not depend on how a run is cut into calls, so `now` plus one tick makes a single step.
    pub fn run(
        &mut self,
        ram: &mut Ram,
        bus: &mut dyn Bus,
        until: Time,
        observer: Option<&mut dyn Observer>,
    ) -> Exit {
        ram.set_a20(bus.a20());
        let none = Interest::default();
        let mut cache = ram.cache.take(self.model, &ram.map);
        cache.set_interest(observer.as_deref().map_or(&none, Observer::interest));
        let observer = observer.map(|observer| observer as &mut dyn Observer);
        let mut run = Run { cpu: self, ram, bus, observer, interrupt_at: Time::ZERO };
        let exit = loop {
            if let Some(exit) = run.advance(&mut cache, until) {
                break exit;
            }
        };
        ram.cache.0 = Some(cache);
        exit
    }
}

impl Run<'_> {
    fn advance(&mut self, cache: &mut Cache, until: Time) -> Option<Exit> {
        let now = self.cpu.now;
        if now >= until {
            return Some(Exit::Deadline);
        }
        if self.interrupt_at <= now {
            self.interrupt_at = self.bus.next_interrupt(now);
        }
        let asserted = self.interrupt_at <= now;
        let flags = self.cpu.registers.flags.control;
        let wanted = asserted && flags & Flags::IF != 0;
        if wanted && self.cpu.pipeline.shadow() == Shadow::None {
            let vector = self.bus.acknowledge_interrupt(now);
            return self.enter(cache, full!(interrupt::hardware), vector);
        }
        let deadline = if asserted { until } else { until.min(self.interrupt_at) };
        if self.cpu.halted {
            self.cpu.waited += deadline - now;
            self.cpu.now = deadline;
            return None;
        }

        cache.refresh(&self.ram.bytes);
        let loose;
        let (start, op) = match self.find(cache) {
            Some(index) => (Start::Cached(index), &cache.ops[index]),
            None => {
                loose = self.decode_alone(cache);
                (Start::Loose(&loose), &loose[0])
            }
        };
        let (role, remaining, length) = (op.role, op.remaining, op.length());
        let observed = role == Role::Observed || cache.interest.everything;
        if observed {
            let repeating = self.cpu.is_repeating();
            let moment = Moment { registers: &self.cpu.registers, now, ram: self.ram.bytes(), repeating };
            if self
                .observer
                .as_mut()
                .is_some_and(|it| it.observe(Event::Instruction { length }, &moment).is_break())
            {
                return Some(Exit::Observer);
            }
            if let Start::Cached(index) = start {
                cache.visited(index);
            }
        }
        let trap = flags & Flags::TF != 0;
        let fits = now + remaining.duration() <= deadline;
        let single = observed || wanted || trap || !fits || matches!(start, Start::Loose(_));
        let (exit, interrupted) = self.execute(cache, start, (!single).then_some(deadline));
        // The 808x traps even into a handler that the instruction entered; later chips do not.
        let trapped = trap
            && (!interrupted || self.cpu.model.chip.is_808x())
            && self.cpu.pipeline.shadow() != Shadow::InterruptsAndTrap;
        if trapped && matches!(exit, None | Some(Exit::Observer)) {
            return self.enter(cache, full!(interrupt::trap), Fault::SINGLE_STEP.0).or(exit);
        }
        exit
    }

    /// The cached op for CS:IP, decoding a block if need be. Stale prefetched bytes are never cached.
    fn find(&mut self, cache: &mut Cache) -> Option<usize> {
        let at = self.cpu.registers.cs_ip();
        self.cpu.prefetched.take_if(|kept| kept.get(at).is_none());
        match self.cpu.prefetched {
            Some(_) => None,
            None => cache.find(at, self.cpu.pipeline, &self.ram.bytes),
        }
    }

    fn decode_alone(&mut self, cache: &mut Cache) -> [Op; 2] {
        let at = self.cpu.registers.cs_ip();
        cache.decode_alone(at, self.cpu.pipeline, self.ram.page(at.linear()) == Page::Rom, |at| {
            let physical = self.ram.physical(at.linear());
            self.cpu.prefetched.as_ref().and_then(|kept| kept.get(at)).unwrap_or_else(|| {
                match self.ram.page(physical) {
                    Page::Device => self.bus.peek_memory(physical),
                    Page::Ram | Page::Rom => self.ram.bytes[physical as usize],
                }
            })
        })
    }

    /// Enters an interrupt between two instructions.
    fn enter(&mut self, cache: &mut Cache, handlers: Handlers, vector: u8) -> Option<Exit> {
        let end = Op::end(self.cpu.registers.cs_ip(), self.cpu.pipeline);
        let mut op = Op { handlers, remaining: Ledger::instruction(0), ..end };
        op.operands.immediate = vector.into();
        self.cpu.halted = false;
        self.execute(cache, Start::Loose(&[op, end]), None).0
    }

    /// Runs blocks towards a deadline or, with none, one op on the full path.
    #[inline(always)]
    fn execute(
        &mut self,
        cache: &mut Cache,
        start: Start<'_>,
        deadline: Option<Time>,
    ) -> (Option<Exit>, bool) {
        let now = self.cpu.now;
        let ops = match start {
            Start::Cached(index) => &cache.ops[index..],
            Start::Loose(ops) => ops,
        };
        let first = &ops[0];
        let stretch = self.cpu.model.clock * STRETCH + first.remaining.duration();
        let horizon = deadline.unwrap_or(now).min(now + stretch);
        let mut x = Exec {
            r: self.cpu.registers,
            budget: Ledger::time(horizon - now) - first.remaining,
            bytes: &mut self.ram.bytes,
            marks: &cache.marks,
            ops: &cache.ops,
            entries: &cache.entries,
            chip: self.cpu.model.chip,
            interrupt_waiting: self.interrupt_at <= now,
            attention: deadline.is_none(),
            everything: cache.interest.everything,
            interrupted: false,
            interceptable: false,
            pending: Ledger::default(),
            opening_budget: Ledger::default(),
            unlinked: None,
            next_ip: 0,
            resume: 0,
            horizon,
            deadline: deadline.unwrap_or(now),
            cpu: self.cpu,
            map: &self.ram.map,
            stale: &mut cache.stale,
            interest: &cache.interest,
            world: World {
                bus: self.bus,
                observer: self.observer.as_mut().map(|observer| &mut **observer as &mut dyn Observer),
                exit: None,
                resync: false,
                penalties: &cache.penalties,
            },
        };
        match deadline {
            Some(_) => (first.handlers.fast)(&mut x, ops),
            None => thread::slow(&mut x, ops),
        }
        x.pending = Ledger::default();
        (x.cpu.now, x.cpu.registers) = (x.now(), x.r);
        x.cpu.instructions = x.cpu.instructions.wrapping_add(x.budget.instructions());
        let outcome = (x.world.exit, x.interrupted);
        let resync = x.world.resync;
        cache.resume = x.resume;
        if let Some(branch) = x.unlinked {
            cache.link(branch, self.cpu.registers.cs_ip());
        }
        if resync {
            self.interrupt_at = Time::ZERO;
            if self.ram.map.a20 != self.bus.a20() {
                self.ram.map.a20 = self.bus.a20();
                cache.a20_changed(&self.ram.map);
            }
        }
        outcome
    }
}
