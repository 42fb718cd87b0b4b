//! Follows readings of the timer through registers and memory.
//!
//! A reading may be copied, inverted and compared as an unsigned word. Such a comparison comes out the same way
//! for as long as the count keeps falling and stays above a floor. Any other use of it is refused.

use std::collections::BTreeMap;
use std::ops::Range;

use emu_core::{Flags, Reg, Registers};
use iced_x86::{
    FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register, RflagsBits,
};

/// Bytes are known by physical address, and those of the general registers are numbered from here.
const REGISTERS: u32 = 1 << 24;
/// A comparison's CF and ZF are steady. These are not.
const UNSTEADY: u32 = Flags::SF | Flags::OF | Flags::PF | Flags::AF;
const UNSTEADY_BITS: u32 = RflagsBits::SF | RflagsBits::OF | RflagsBits::PF | RflagsBits::AF;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Word {
    Count,
    Inverted,
    /// FLAGS, pushed after a comparison.
    Flags,
}

/// A byte that depends on a reading.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Taint {
    pub reading: usize,
    pub word: Word,
    pub high: bool,
}

/// An instruction that has run.
pub(super) struct Step {
    pub instruction: Instruction,
    pub before: Registers,
    /// The bytes that it read, with their values, and those that it wrote.
    pub read: Vec<(u32, u8)>,
    pub written: Vec<u32>,
    /// What it got from a port.
    pub input: Option<Taint>,
}

/// Where readings lie and how old they are, with the bits beside them that are steady.
#[derive(Default, PartialEq)]
pub(super) struct Shape {
    bytes: Vec<(u32, Taint, u8)>,
    flags: Option<usize>,
}

impl Shape {
    /// How many more readings it takes to replace them all.
    pub fn depth(&self) -> usize {
        self.bytes.iter().map(|(_, taint, _)| taint.reading).chain(self.flags).max().unwrap_or(0)
    }

    pub fn covers(&self, address: u32) -> bool {
        self.bytes.iter().any(|&(byte, ..)| byte == address)
    }
}

#[derive(Default)]
pub(super) struct Taints {
    bytes: BTreeMap<u32, Taint>,
    /// The oldest reading on which the unsteady flags depend.
    flags: Option<usize>,
    /// The lowest count for which every comparison so far would come out as it did.
    pub floor: u16,
}

impl Taints {
    /// `None` if the instruction does something with a reading that cannot be followed.
    pub fn follow(&mut self, step: &Step, factory: &mut InstructionInfoFactory) -> Option<()> {
        let instruction = &step.instruction;
        for register in [instruction.memory_base(), instruction.memory_index(), Register::SP] {
            self.require_clean(cells(register))?;
        }
        let operand = |index: u32| match instruction.op_kind(index) {
            OpKind::Register => cells(instruction.op_register(index)).collect(),
            OpKind::Memory => step.read.iter().map(|&(address, _)| address).collect(),
            _ => Vec::new(),
        };
        let target =
            || if instruction.op0_kind() == OpKind::Memory { step.written.clone() } else { operand(0) };
        let stack = || step.read.iter().map(|&(address, _)| address).collect::<Vec<u32>>();
        match instruction.mnemonic() {
            Mnemonic::Mov => self.copy(&operand(1), &target()),
            Mnemonic::Push => self.copy(&operand(0), &step.written),
            Mnemonic::Pop => self.copy(&stack(), &target()),
            Mnemonic::Xchg if step.read.is_empty() => {
                let (a, b) = (operand(0), operand(1));
                self.copy(&[&a[..], &b].concat(), &[b, a].concat())
            }
            Mnemonic::Not => {
                let word = self.word(&operand(0))?;
                let inverse = match word {
                    None => None,
                    Some((reading, Word::Count)) => Some((reading, Word::Inverted)),
                    Some((reading, Word::Inverted)) => Some((reading, Word::Count)),
                    Some((_, Word::Flags)) => return None,
                };
                self.set_word(&target(), inverse);
                Some(())
            }
            Mnemonic::Cmp => self.compare(step, [self.word(&operand(0))?, self.word(&operand(1))?]),
            Mnemonic::Pushf => {
                self.set_word(&step.written, self.flags.map(|reading| (reading, Word::Flags)));
                Some(())
            }
            Mnemonic::Popf => {
                self.flags = match self.word(&stack())? {
                    None => None,
                    Some((reading, Word::Flags)) => Some(reading),
                    Some(_) => return None,
                };
                Some(())
            }
            _ => self.compute(step, factory),
        }
    }

    /// Any other instruction, which must not touch a reading except to overwrite it.
    fn compute(&mut self, step: &Step, factory: &mut InstructionInfoFactory) -> Option<()> {
        let instruction = &step.instruction;
        let reads_flags = instruction.rflags_read() & UNSTEADY_BITS != 0;
        if instruction.flow_control() == FlowControl::Interrupt || reads_flags && self.flags.is_some() {
            return None;
        }
        self.require_clean(step.read.iter().map(|&(address, _)| address))?;
        let used = factory.info(instruction).used_registers();
        let overwritten = used.iter().filter(|it| it.access() == OpAccess::Write);
        let others = used.iter().filter(|it| it.access() != OpAccess::Write);
        self.require_clean(others.flat_map(|it| cells(it.register())))?;
        for cell in overwritten.flat_map(|it| cells(it.register())).chain(step.written.iter().copied()) {
            self.set(cell, None);
        }
        if step.input.is_some() {
            self.set(cells(Register::AL).start, step.input);
        }
        Some(())
    }

    fn compare(&mut self, step: &Step, words: [Option<(usize, Word)>; 2]) -> Option<()> {
        let oldest = match words {
            [None, None] => return Some(()),
            [Some((_, Word::Flags)), _] | [_, Some((_, Word::Flags))] => return None,
            // Of two readings the later is the lower.
            [Some((a, word)), Some((b, other))] => (word == other).then_some(a.min(b))?,
            [Some((reading, word)), None] | [None, Some((reading, word))] => {
                let moving = u32::from(words[0].is_none());
                let [count, mark] = [moving, 1 - moving]
                    .map(|index| value(step, index).map(|it| if word == Word::Inverted { !it } else { it }));
                let (count, mark) = (count?, mark?);
                if count >= mark {
                    self.floor = self.floor.max(mark.checked_add(1)?);
                }
                reading
            }
        };
        self.flags = Some(oldest);
        Some(())
    }

    fn copy(&mut self, from: &[u32], to: &[u32]) -> Option<()> {
        let taints: Vec<Option<Taint>> = from.iter().map(|cell| self.bytes.get(cell).copied()).collect();
        if from.len() != to.len() {
            self.require_clean(from.iter().copied())?;
        }
        for (index, &cell) in to.iter().enumerate() {
            self.set(cell, taints.get(index).copied().flatten());
        }
        Some(())
    }

    fn require_clean(&self, mut cells: impl Iterator<Item = u32>) -> Option<()> {
        cells.all(|cell| !self.bytes.contains_key(&cell)).then_some(())
    }

    /// What an operand holds, if that is a whole reading or nothing of one.
    fn word(&self, cells: &[u32]) -> Option<Option<(usize, Word)>> {
        if let [low, high] = cells
            && let Some(&low @ Taint { high: false, .. }) = self.bytes.get(low)
            && self.bytes.get(high) == Some(&Taint { high: true, ..low })
        {
            return Some(Some((low.reading, low.word)));
        }
        self.require_clean(cells.iter().copied()).map(|()| None)
    }

    fn set_word(&mut self, cells: &[u32], word: Option<(usize, Word)>) {
        for (index, &cell) in cells.iter().enumerate() {
            self.set(cell, word.map(|(reading, word)| Taint { reading, word, high: index == 1 }));
        }
    }

    fn set(&mut self, cell: u32, taint: Option<Taint>) {
        match taint {
            Some(taint) => self.bytes.insert(cell, taint),
            None => self.bytes.remove(&cell),
        };
    }

    /// Clears whatever depends on a reading out of `registers`. So many `readings` have been made.
    pub fn shape(&self, readings: usize, registers: &mut Registers, ram: &[u8]) -> Shape {
        let mut shape = Shape { bytes: Vec::new(), flags: self.flags.map(|reading| readings - reading) };
        if self.flags.is_some() {
            registers.flags.set(UNSTEADY, false);
        }
        for (&cell, &taint) in &self.bytes {
            let byte = match cell.checked_sub(REGISTERS) {
                Some(index) => {
                    let reg = Reg::ALL[index as usize / 4];
                    let mut bytes = registers.dword(reg).to_le_bytes();
                    let byte = std::mem::take(&mut bytes[index as usize % 4]);
                    registers.set_dword(reg, u32::from_le_bytes(bytes));
                    byte
                }
                None => ram[cell as usize],
            };
            let steady = if taint.word == Word::Flags { !UNSTEADY >> (8 * u32::from(taint.high)) } else { 0 };
            let aged = Taint { reading: readings - taint.reading, ..taint };
            shape.bytes.push((cell, aged, byte & steady as u8));
        }
        shape
    }
}

/// The bytes of a general register. Others have none.
fn cells(register: Register) -> Range<u32> {
    if !register.is_gpr() {
        return 0..0;
    }
    let high = u32::from((Register::AH..=Register::BH).contains(&register));
    let start = REGISTERS + 4 * register.full_register32().number() as u32 + high;
    start..start + register.size() as u32
}

/// A word operand as the instruction found it.
fn value(step: &Step, index: u32) -> Option<u16> {
    match (step.instruction.op_kind(index), &step.read[..]) {
        (OpKind::Register, _) => {
            Some(step.before.word(Reg::ALL[step.instruction.op_register(index).number()]))
        }
        (OpKind::Memory, &[(_, low), (_, high)]) => Some(u16::from_le_bytes([low, high])),
        _ => step.instruction.try_immediate(index).ok().map(|value| value as u16),
    }
}
