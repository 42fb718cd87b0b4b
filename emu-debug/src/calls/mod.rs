//! Call stacks, kept by watching calls and returns, so that they need no frame pointer.

mod recover;

use emu_core::{Event, FarPtr, Memory, Moment, Reg, Registers, Source, Time};
use emu_machine::Machine;
use iced_x86::FlowControl;

use crate::code::{Code, Peek, locate};
use crate::symbols::Symbols;

/// No stack holds more return addresses than this.
const MOST_FRAMES: usize = 0x8000;
/// How many stacks that the program has left are kept for its return to them, and how much of each.
const MOST_PARKED: usize = 32;
const PARKED_FRAMES: usize = 256;
/// SP this far above a stack's oldest frame is on another stack.
const HEADROOM: u32 = 0x100;
/// The most bytes in an INT that stands for a floating-point instruction, with its operand.
const LONGEST_ESCAPE: u16 = 6;
/// How far after a call its caller is recognised.
const SEQUEL: u32 = 0x60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Call,
    Interrupt(u8, Source),
}

/// A call or interrupt that has not returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    pub entry: Entry,
    /// The calling instruction, or the one that was interrupted.
    pub from: FarPtr,
    pub target: FarPtr,
    pub returns_to: FarPtr,
    /// An instant within the call instruction. It tells frames apart, and is later in inner ones.
    pub entered: Time,
    /// Where the return address is.
    pub slot: FarPtr,
    /// The highest SP that counts as the same stack.
    ceiling: u32,
    /// The caller's BP, SI and DI, where compilers keep its variables.
    saved: [u16; 3],
}

impl Frame {
    const SAVED: [Reg; 3] = [Reg::Bp, Reg::Si, Reg::Di];

    /// Whether it broke in on the program and was not asked for.
    pub fn is_hardware(&self) -> bool {
        matches!(self.entry, Entry::Interrupt(_, Source::Hardware))
    }

    /// `inner` with as much as is known of the caller's registers.
    pub fn caller_registers(&self, mut inner: Registers) -> Registers {
        Self::SAVED.into_iter().zip(self.saved).for_each(|(reg, value)| inner.set_word(reg, value));
        inner.set_cs_ip(self.from);
        inner.set_far(emu_core::Seg::Ss, Reg::Sp, self.slot);
        inner
    }

    /// Whether the code at `at` follows the call directly, so that the routine is over even if its slot is not.
    /// Turbo C's start-up jumps back from a routine that leaves `argv` on the stack.
    fn is_jumped_out_of(&self, at: FarPtr, ram: &[u8]) -> bool {
        let distance = |to: FarPtr| to.linear().wrapping_sub(self.returns_to.linear());
        let is_ahead = self.target.linear() > at.linear() || self.target.segment != at.segment;
        let goes_on = |code: &Code| {
            matches!(
                code.instruction.flow_control(),
                FlowControl::Next | FlowControl::Call | FlowControl::IndirectCall | FlowControl::Interrupt
            )
        };
        let read = |at| Code::in_ram(ram, at, false);
        self.entry == Entry::Call
            && distance(at) < SEQUEL
            && is_ahead
            && std::iter::successors(Some(read(self.returns_to)), |code| {
                goes_on(code).then(|| read(code.next()))
            })
            .take_while(|code| distance(code.at) < SEQUEL)
            .any(|code| code.at == at)
    }

    fn is_on(&self, top: FarPtr) -> bool {
        self.slot.segment == top.segment && height(top) <= self.ceiling
    }

    fn is_left_by(&self, target: FarPtr, top: FarPtr) -> bool {
        self.returns_to == target && self.is_on(top) && height(self.slot) < height(top)
    }
}

/// SP, where 0 is the very top of the segment.
fn height(top: FarPtr) -> u32 {
    u32::from(top.offset.wrapping_sub(1)) + 1
}

#[derive(Clone, Debug, Default)]
pub struct CallStack {
    /// Outermost first.
    frames: Vec<Frame>,
    parked: Vec<Vec<Frame>>,
    /// CS:IP, CX, SI and DI when a repeated string instruction was last interrupted.
    repetition: Option<(FarPtr, [u16; 3])>,
}

impl CallStack {
    /// Follows one event, from an observer whose interest has `calls`.
    #[inline]
    pub fn observe(&mut self, event: Event, moment: &Moment<'_>) {
        match event {
            Event::Call { target, returns_to } if target != returns_to => {
                self.enter(Entry::Call, target, returns_to, moment);
            }
            Event::Interrupt { vector, source, target, returns_to } => {
                if source == Source::Hardware && moment.repeating {
                    self.repetition = Some(progress(moment.registers));
                }
                self.enter(Entry::Interrupt(vector, source), target, returns_to, moment);
            }
            Event::Return { target } => {
                let top = moment.registers.ss_sp();
                if self.frames.pop_if(|frame| frame.is_left_by(target, top)).is_none() {
                    self.return_elsewhere(target, top);
                }
            }
            _ => {}
        }
    }

    /// The frames that are live in `machine`, innermost first.
    pub fn frames(&self, machine: &Machine) -> Vec<Frame> {
        self.frames_by(&machine.cpu().registers, machine.ram().bytes(), |at| Peek(machine).read_u16(at))
    }

    /// The same, for an observer.
    pub fn frames_at(&self, moment: &Moment<'_>) -> Vec<Frame> {
        let byte = |at: FarPtr| moment.ram.get(at.linear() as usize).copied().unwrap_or(0);
        self.frames_by(moment.registers, moment.ram, |at| u16::from_le_bytes([byte(at), byte(at.plus(1))]))
    }

    /// When the innermost frame, as of the last event, was entered.
    pub(crate) fn innermost(&self) -> Time {
        self.frames.last().map_or(Time::ZERO, |frame| frame.entered)
    }

    /// Whether the instruction that is about to run was begun before, and only goes on repeating.
    pub(crate) fn is_resuming(&self, r: &Registers, repeating: bool) -> bool {
        repeating || self.repetition == Some(progress(r))
    }

    /// The bytes that a clone takes.
    pub(crate) fn size(&self) -> usize {
        (self.frames.len() + self.parked.iter().map(Vec::len).sum::<usize>()) * size_of::<Frame>()
    }

    fn frames_by(&self, r: &Registers, ram: &[u8], word: impl Fn(FarPtr) -> u16) -> Vec<Frame> {
        let (top, mut inner) = (r.ss_sp(), r.cs_ip());
        // A routine that popped its return address and jumped to it is known by the slot's new contents.
        // Borland's helpers move the address down a word, to make a near call far.
        let is_intact = |frame: &&Frame| {
            [0, 2u16.wrapping_neg()].iter().any(|&by| word(frame.slot.plus(by)) == frame.returns_to.offset)
 // A floating-point emulator moves it over the operand, or back to the instruction that it has patched.
 || frame.entry != Entry::Call && word(frame.slot.plus(2)) == frame.returns_to.segment
 && word(frame.slot).wrapping_sub(frame.from.offset) <= LONGEST_ESCAPE
        };
        let is_running = |frame: &&Frame| {
            let is_running = !frame.is_jumped_out_of(inner, ram);
            inner = if is_running { frame.from } else { inner };
            is_running
        };
        self.frames[..self.live(top, height(top))]
            .iter()
            .rev()
            .filter(is_intact)
            .filter(is_running)
            .copied()
            .collect()
    }

    /// How many frames are left when the stack at `top` holds nothing below `floor`.
    fn live(&self, top: FarPtr, floor: u32) -> usize {
        let Some(last) = self.frames.iter().rposition(|frame| frame.is_on(top)) else {
            return self.frames.len();
        };
        let ceiling = self.frames[last].ceiling;
        let is_dead =
            |frame: &&Frame| frame.is_on(top) && frame.ceiling == ceiling && height(frame.slot) < floor;
        last + 1 - self.frames[..=last].iter().rev().take_while(is_dead).count()
    }

    #[inline]
    fn enter(&mut self, entry: Entry, target: FarPtr, returns_to: FarPtr, moment: &Moment<'_>) {
        let r = moment.registers;
        let slot = r.ss_sp();
        let is_deeper =
            |frame: &&Frame| frame.slot.segment == slot.segment && frame.slot.offset > slot.offset;
        let ceiling = match self.frames.last().filter(is_deeper) {
            Some(caller) if self.frames.len() < MOST_FRAMES => caller.ceiling,
            _ => self.make_room(slot),
        };
        let (from, saved) = (r.cs_ip(), Frame::SAVED.map(|reg| r.word(reg)));
        self.frames.push(Frame {
            entry,
            from,
            target,
            returns_to,
            entered: moment.now,
            slot,
            ceiling,
            saved,
        });
    }

    /// Readies the frames for one at `slot`, after a `longjmp` or a change of stack, and gives its ceiling.
    fn make_room(&mut self, slot: FarPtr) -> u32 {
        self.unwind(slot, height(slot) + 1);
        if self.frames.len() >= MOST_FRAMES {
            self.frames.drain(..MOST_FRAMES / 2);
        }
        let caller = self.frames.last().filter(|frame| frame.is_on(slot));
        caller.map_or(height(slot) + HEADROOM, |frame| frame.ceiling)
    }

    /// A return that is not the innermost call's: to an outer one, to a parked stack, or just a jump.
    fn return_elsewhere(&mut self, target: FarPtr, top: FarPtr) {
        let find = |frames: &[Frame]| frames.iter().rposition(|frame| frame.is_left_by(target, top));
        // Tasks that yield from one routine return to one address, so the slot must be the nearest too.
        let stacks = self.parked.iter().chain([&self.frames]).enumerate();
        let found = stacks.filter_map(|(stack, frames)| find(frames).map(|at| (frames[at].slot, stack, at)));
        let nearest = found.filter(|&(slot, ..)| height(top) - height(slot) <= HEADROOM).max();
        match nearest {
            Some((_, stack, at)) if stack < self.parked.len() => {
                let mut resumed = self.parked.remove(stack);
                resumed.truncate(at);
                self.park_from(0);
                self.frames = resumed;
            }
            Some((.., at)) => self.park_from(at),
            None => self.unwind(top, height(top)),
        }
    }

    fn unwind(&mut self, top: FarPtr, floor: u32) {
        self.park_from(self.live(top, floor));
    }

    /// Drops the frames from `depth` inwards, but keeps a copy in case the program only switched stacks.
    fn park_from(&mut self, depth: usize) {
        let Some(last) = self.frames.get(depth..).and_then(<[_]>::last) else { return };
        self.parked.retain(|frames| frames.last().is_some_and(|frame| frame.slot != last.slot));
        if self.parked.len() == MOST_PARKED {
            self.parked.remove(0);
        }
        self.parked.push(self.frames[self.frames.len().saturating_sub(PARKED_FRAMES)..].to_vec());
        self.frames.truncate(depth);
    }
}

fn progress(r: &Registers) -> (FarPtr, [u16; 3]) {
    (r.cs_ip(), [r.cx(), r.si(), r.di()])
}

/// A line for the code at `at` and for each of its callers.
pub fn backtrace(symbols: Option<&Symbols>, at: FarPtr, frames: &[Frame]) -> Vec<String> {
    backtrace_with(at, frames, |_, at| locate(symbols, at))
}

/// The same, with each frame's place described by its number and address.
pub(crate) fn backtrace_with(
    at: FarPtr,
    frames: &[Frame],
    describe: impl Fn(usize, FarPtr) -> String,
) -> Vec<String> {
    let places = [at].into_iter().chain(frames.iter().map(|frame| frame.from));
    let line = |(number, at): (usize, FarPtr)| {
        let how = match frames.get(number).map(|frame| frame.entry) {
            Some(Entry::Interrupt(vector, Source::Software)) => format!(", in INT {vector:02X}h"),
            Some(Entry::Interrupt(vector, Source::Hardware)) => {
                format!(", in hardware interrupt {vector:02X}h")
            }
            Some(Entry::Interrupt(vector, Source::Exception)) => format!(", in exception {vector:02X}h"),
            _ => String::new(),
        };
        format!("#{number:<2} {}{how}", describe(number, at))
    };
    places.enumerate().map(line).collect()
}
