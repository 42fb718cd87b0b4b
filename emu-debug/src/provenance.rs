//! Who last wrote a byte or drew a pixel, found by running again with a watch on it.

use std::ops::{ControlFlow, Range};

use emu_core::{Event, FarPtr, Interest, Moment, Observer, Registers, Seg, Time};
use emu_machine::{Machine, Stop};
use emu_vga::{Adapter, PlaneBytes};
use iced_x86::{Mnemonic, OpKind};

use crate::calls::{CallStack, Frame, backtrace};
use crate::code::{Code, in_rom};
use crate::symbols::Symbols;

/// The smallest window in which an adapter repeats its memory.
const MIRROR: u32 = 0x4000;
/// Chaining spends up to two address bits on the choice of a plane.
const CHAINED: u32 = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// By physical address.
    Memory(Range<u32>),
    Video(PlaneBytes),
}

impl Target {
    /// The video memory that `machine` now shows at a pixel of its screenshot.
    pub fn pixel(machine: &Machine, x: usize, y: usize) -> Option<Self> {
        machine.video().pixel_source(x, y).map(Self::Video)
    }

    /// Every address at which a write can reach it, in any video mode.
    fn addresses(&self) -> Vec<Range<u32>> {
        match self {
            Self::Memory(range) => vec![range.clone()],
            Self::Video(bytes) => (Adapter::MEMORY.step_by(MIRROR as usize))
                .map(|window| window + u32::from(bytes.offset) % MIRROR)
                .map(|first| first..first + CHAINED)
                .collect(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Write {
    /// An instant within the instruction.
    pub time: Time,
    /// The instruction, which for a BIOS or DOS service is its trap.
    pub code: Code,
    /// Innermost first.
    pub frames: Vec<Frame>,
    /// Where MOVS took the byte from.
    pub copied_from: Option<FarPtr>,
}

impl Write {
    /// A line for the instruction and for each of its callers.
    pub fn backtrace(&self, symbols: Option<&Symbols>) -> Vec<String> {
        backtrace(symbols, self.code.at, &self.frames)
    }
}

/// The last write to `target` while `run` drives `machine`. `run` is called again for as long as it returns
/// [`Stop::Observer`], and `calls` is the machine's stack at the start.
pub fn last_write(
    machine: &mut Machine,
    calls: CallStack,
    target: &Target,
    mut run: impl FnMut(&mut Machine, &mut dyn Observer) -> Stop,
) -> Option<Write> {
    let interest = Interest { calls: true, writes: target.addresses(), ..Interest::default() };
    let mut watch = Watch { interest, calls, seen: None };
    machine.video_mut().mark_writes(matches!(target, Target::Video(_)));
    let mut last = None;
    loop {
        let stop = run(machine, &mut watch);
        last = watch.seen.take().and_then(|seen| seen.confirm(machine, target)).or(last);
        if stop != Stop::Observer {
            return last;
        }
    }
}

/// A write to one of the target's addresses.
struct Seen {
    time: Time,
    registers: Registers,
    frames: Vec<Frame>,
    bytes: Range<u32>,
    /// As it was before the write, which may change it.
    code: Code,
}

impl Seen {
    fn confirm(self, machine: &mut Machine, target: &Target) -> Option<Write> {
        let index = match *target {
            Target::Memory(ref range) => range.start.saturating_sub(self.bytes.start),
            Target::Video(bytes) => {
                machine.video_mut().take_mark(bytes).then_some(())?;
                let reaches =
                    |address| machine.video().write_target(address).is_some_and(|it| it.overlaps(bytes));
                self.bytes.clone().position(reaches).unwrap_or(0) as u32
            }
        };
        let code = if in_rom(machine, self.code.at) { Code::read(machine, self.code.at) } else { self.code };
        let instruction = &code.instruction;
        let copies = matches!(instruction.mnemonic(), Mnemonic::Movsb | Mnemonic::Movsw | Mnemonic::Movsd)
            && instruction.op1_kind() == OpKind::MemorySegSI;
        let segment = Seg::ALL.get(instruction.memory_segment().number()).filter(|_| copies);
        let copied_from = segment.map(|&seg| self.registers.far(seg, emu_core::Reg::Si).plus(index as u16));
        Some(Write { time: self.time, code, frames: self.frames, copied_from })
    }
}

struct Watch {
    interest: Interest,
    calls: CallStack,
    seen: Option<Seen>,
}

impl Observer for Watch {
    fn interest(&self) -> &Interest {
        &self.interest
    }

    fn observe(&mut self, event: Event, moment: &Moment<'_>) -> ControlFlow<()> {
        self.calls.observe(event, moment);
        let Event::Write { address, size, .. } = event else { return ControlFlow::Continue(()) };
        self.seen.get_or_insert_with(|| Seen {
            time: moment.now,
            registers: *moment.registers,
            frames: self.calls.frames_at(moment),
            bytes: address..address + size.bytes(),
            code: Code::in_ram(moment.ram, moment.registers.cs_ip(), false),
        });
        ControlFlow::Break(())
    }
}
