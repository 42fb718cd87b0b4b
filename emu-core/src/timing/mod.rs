//! The cycle model: what an instruction costs, worked out once when it is decoded.
//!
//! A cost depends on the instruction and on a small [`Pipeline`] state, and so does the next state. Jumps reset
//! it. What depends on operands (misalignment, multiplier bits, counts, devices) is charged as the op runs.

mod clocks;
mod lines;
mod usage;

use iced_x86::{InstructionInfoFactory, Mnemonic, OpKind, Register};
use serde::{Deserialize, Serialize};

use self::clocks::Row;
use self::lines::{LINE, LONGEST_RUN};
pub(crate) use self::lines::{Lines, Resident};
use self::usage::{Transfers, Usage};
use crate::decode::Decoded;
use crate::{Chip, Model, Time};

/// Times here are in sixteenths of a clock, fine enough to spread DRAM refresh over every bus cycle.
const CLOCK: u32 = 16;
/// Timer 1 asks for a refresh every 18 of its clocks.
const REFRESH_PERIOD: Time = Time::CRYSTAL.times(12 * 18);
/// The depth of the 486's write buffer.
const WRITE_BUFFERS: u32 = 4;

/// What the last instruction holds off until the next one has run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Shadow {
    None,
    /// After STI.
    Interrupts,
    /// After a load of SS.
    InterruptsAndTrap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Phase {
    Jumped,
    Running(Shadow),
    /// Between two repetitions of a string instruction.
    Repeating,
}

/// What earlier instructions leave behind that changes the cost of the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Pipeline {
    /// Bus time banked in the prefetch queue; on the 486, bus time owed by the write buffer.
    bus: u16,
    /// On the 486, the registers written in the last clock and in the one before, and those written as bytes.
    written: u8,
    written_earlier: u8,
    bytes_written: u8,
    /// Cache lines that this run of code has left behind without being charged for them.
    lines: u8,
    phase: Phase,
}

impl Pipeline {
    pub const EMPTY: Self =
        Self { bus: 0, written: 0, written_earlier: 0, bytes_written: 0, lines: 0, phase: Phase::Jumped };
    pub const REPEATING: Self = Self { phase: Phase::Repeating, ..Self::EMPTY };

    /// With the prefetch queue full.
    pub fn full(model: &Model) -> Self {
        let bus = if model.chip == Chip::I80486 { 0 } else { Cycles::of(model).queue };
        Self { bus: bus as u16, phase: Phase::Running(Shadow::None), ..Self::EMPTY }
    }

    pub fn shadow(self) -> Shadow {
        if let Phase::Running(shadow) = self.phase { shadow } else { Shadow::None }
    }
}

pub(crate) struct Cost {
    /// In ticks, like `extra`.
    pub fixed: u32,
    pub extra: u32,
    pub after: Pipeline,
    /// The cache lines to look up if it jumps or `settles`.
    pub lines: Lines,
    pub settles: bool,
}

/// Costs that belong to no one instruction.
#[derive(Clone, Copy)]
pub(crate) struct Penalties {
    pub interrupt: Time,
    pub acknowledge: Time,
    /// An access that takes one more bus cycle than its size needs.
    pub misaligned: Time,
    pub line_fill: Time,
}

/// How long the bus takes.
#[derive(Clone, Copy)]
struct Cycles {
    /// What the manuals assume.
    ideal: u32,
    read: u32,
    write: u32,
    string_write: u32,
    /// Fetching one byte of code, and a whole queue of them.
    byte: u32,
    queue: u32,
}

impl Cycles {
    fn of(model: &Model) -> Self {
        let ideal = model.chip.bus_cycle() * CLOCK;
        let free = (REFRESH_PERIOD - model.refresh).ticks().max(1);
        let with_refresh = |waits: u8| {
            ((u64::from(ideal + u32::from(waits) * CLOCK) * REFRESH_PERIOD.ticks() + free / 2) / free) as u32
        };
        let (read, write) = (with_refresh(model.read_waits), with_refresh(model.write_waits));
        let byte = read.div_ceil(model.chip.bus().bytes());
        Self {
            ideal,
            read,
            write,
            string_write: with_refresh(model.string_write_waits),
            byte,
            queue: byte * model.chip.queue(),
        }
    }

    /// How long the transfers hold the bus, and how much of that the manual's clocks leave out.
    fn data(&self, reads: Transfers, writes: Transfers) -> (u32, u32) {
        let busy = reads.cycles * self.read + writes.cycles * self.write;
        (busy, busy - (reads.documented + writes.documented) * self.ideal)
    }
}

pub(crate) struct Timer {
    pub model: Model,
    cycles: Cycles,
    factory: InstructionInfoFactory,
}

impl Timer {
    pub fn new(model: Model) -> Self {
        Self { model, cycles: Cycles::of(&model), factory: InstructionInfoFactory::new() }
    }

    fn pick(&self, row: Row) -> u32 {
        let column = match self.model.chip {
            Chip::I8088 | Chip::I8086 => 0,
            Chip::I80286 => 1,
            Chip::I80386Sx | Chip::I80386Dx => 2,
            Chip::I80486 => 3,
        };
        u32::from(row[column]) * CLOCK
    }

    fn ticks(&self, time: u32) -> u32 {
        (u64::from(time) * self.model.clock.ticks() / u64::from(CLOCK)) as u32
    }

    pub fn penalties(&self) -> Penalties {
        let (chip, time) = (self.model.chip, |time: u32| Time::from_ticks(self.ticks(time).into()));
        let (mut vector, mut frame) = (Transfers::default(), Transfers::default());
        vector.add(chip, 4);
        (0..3).for_each(|_| frame.add(chip, 2));
        let (waits, misaligned) = match chip {
            Chip::I80486 => (0, 3 * CLOCK),
            _ => (self.cycles.data(vector, frame).1, self.cycles.read),
        };
        Penalties {
            interrupt: time(self.pick(clocks::INTERRUPT) + waits),
            acknowledge: time(self.pick(clocks::ACKNOWLEDGE)),
            misaligned: time(misaligned),
            line_fill: self.model.clock * self.model.line_fill.into(),
        }
    }

    pub fn cost(&mut self, d: &Decoded, before: Pipeline) -> Cost {
        let form = clocks::form(d);
        let mut usage = usage::usage(&mut self.factory, self.model.chip, d);
        let (clocks, mut extra) =
            (self.pick(form.clocks) + self.pick(clocks::effective_address(d)), self.pick(form.extra));
        if d.is_repeated() {
            extra = self.repetition(extra, &usage);
            (usage.reads, usage.writes) = Default::default();
        }
        let (mut fixed, mut after) = match self.model.chip {
            Chip::I80486 => self.pipelined(d, clocks, &usage, before),
            _ => self.queued(d, clocks, &usage, before),
        };
        if d.is_repeated() {
            // So that it ends in the same state whether or not it was stopped on the way.
            after = Pipeline::full(&self.model);
            fixed = if before.phase == Phase::Repeating { 0 } else { fixed };
        }
        after.phase = Phase::Running(self.shadow(d));
        let mut cost = Cost {
            fixed: self.ticks(fixed),
            extra: self.ticks(extra),
            after,
            lines: Lines::default(),
            settles: false,
        };
        if self.model.cache_lines != 0 && before.phase != Phase::Repeating {
            let (start, end) = (d.at.linear(), d.at.linear() + u32::from(d.length).min(LINE));
            let first = (start / LINE).saturating_sub(u32::from(before.lines).min(LONGEST_RUN));
            let crossed = end / LINE - first;
            cost.lines = Lines::new(first, (end - 1) / LINE);
            cost.settles = crossed >= LONGEST_RUN || d.is_repeated();
            cost.after.lines = if cost.settles { 0 } else { crossed as u8 };
        }
        cost
    }

    fn shadow(&self, d: &Decoded) -> Shadow {
        // The 808x does not look at which segment register it is.
        let any_segment = self.model.chip.is_808x() && d.loads(Register::ES + d.operands.sreg as u32);
        match d.special {
            None if d.loads(Register::SS) || any_segment => Shadow::InterruptsAndTrap,
            None if d.instruction.mnemonic() == Mnemonic::Sti => Shadow::Interrupts,
            _ => Shadow::None,
        }
    }

    fn repetition(&self, clocks: u32, usage: &Usage) -> u32 {
        let cycles = Cycles { write: self.cycles.string_write, ..self.cycles };
        match self.model.chip {
            Chip::I80486 => clocks.max(usage.writes.cycles * cycles.write),
            _ => clocks + cycles.data(usage.reads, usage.writes).1,
        }
    }

    /// The 808x, 286 and 386 fetch code into a queue whenever data leaves the bus free.
    fn queued(&self, d: &Decoded, clocks: u32, usage: &Usage, before: Pipeline) -> (u32, Pipeline) {
        let chip = self.model.chip;
        let (busy, waits) = self.cycles.data(usage.reads, usage.writes);
        let prefixes = u32::from(d.prefixes.count) - u32::from(d.is_repeated());
        let running = clocks + waits + if chip.is_808x() { 2 * CLOCK * prefixes } else { 0 };
        // A jump's own clocks include one fetch, as long as it has no wait state.
        let jumped = before.phase == Phase::Jumped;
        let banked = if jumped { self.cycles.ideal } else { before.bus.into() };
        // The first fetch after a jump also brings whatever lies before the target in its bus word.
        let skipped = if jumped { d.at.linear() % chip.bus().bytes() } else { 0 };
        let needed = (skipped + u32::from(d.length)) * self.cycles.byte;
        let decoding = match chip {
            Chip::I80286 if jumped => u32::from(d.length) * CLOCK,
            Chip::I80386Sx | Chip::I80386Dx if jumped => components(d) * CLOCK,
            _ => 0,
        };
        let stall = needed.saturating_sub(banked).max(decoding);
        let bus = (banked + stall - needed + running.saturating_sub(busy)).min(self.cycles.queue);
        (stall + running, Pipeline { bus: bus as u16, ..Pipeline::EMPTY })
    }

    /// The 486 runs from its cache, and stalls for prefixes, fresh address registers and a full write buffer.
    fn pipelined(&self, d: &Decoded, clocks: u32, usage: &Usage, before: Pipeline) -> (u32, Pipeline) {
        let prefixes = u32::from(d.prefixes.count) - u32::from(d.is_repeated()) + u32::from(d.opcode == 0x0F);
        let interlock = match usage.addressing {
            registers if registers & before.written != 0 => 2,
            registers if registers & before.written_earlier != 0 => 1,
            _ => 0,
        };
        let partial = u32::from(usage.read_whole & before.bytes_written != 0);
        let running = clocks + prefixes.max(interlock).max(partial) * CLOCK;
        let owed = (u32::from(before.bus) + usage.writes.cycles * self.cycles.write).saturating_sub(running);
        let stall = owed.saturating_sub(WRITE_BUFFERS * self.cycles.write);
        let after = Pipeline {
            bus: (owed - stall) as u16,
            written: usage.written,
            written_earlier: if running + stall == CLOCK { before.written } else { 0 },
            bytes_written: usage.bytes_written,
            ..Pipeline::EMPTY
        };
        (running + stall, after)
    }
}

/// The 386 decodes one of these a clock: each prefix and opcode byte, a whole displacement, a whole immediate.
fn components(d: &Decoded) -> u32 {
    let instruction = &d.instruction;
    let memory = instruction.op_kinds().any(|kind| kind == OpKind::Memory);
    let constants = u32::from(memory && instruction.memory_displ_size() != 0)
        + u32::from(
            d.operands.kinds[..(instruction.op_count() as usize).min(2)]
                .contains(&crate::op::Kind::Immediate),
        );
    (u32::from(d.prefixes.count) + 2 + constants).min(d.length.into())
}
