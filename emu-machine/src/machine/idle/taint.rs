//! Follows readings of the timer through registers and memory.
//!
//! A reading may be copied, added, subtracted and compared. CF, ZF, SF and OF then come out the same way for as
//! long as no value changes sign, wraps or reaches zero. Any other use of a reading is refused.

use std::collections::BTreeMap;
use std::ops::Range;

use emu_core::{Flags, Reg, Registers};
use iced_x86::{
    FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register, RflagsBits,
};

use super::linear::Linear;

/// Bytes are known by physical address, and those of the general registers are numbered from here.
const REGISTERS: u32 = 1 << 24;
/// The flags that depend on a result's low bits.
const UNSTEADY: u32 = Flags::PF | Flags::AF;

/// A byte that depends on readings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Taint {
    /// Byte `index` of a value of `bytes` bytes.
    Part { value: Linear, bytes: usize, index: usize },
    /// The low byte of FLAGS, which depends on nothing older than this reading.
    Flags(usize),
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

impl Step {
    fn cells_read(&self) -> Vec<u32> {
        self.read.iter().map(|&(address, _)| address).collect()
    }

    fn source(&self, index: u32) -> Vec<u32> {
        match self.instruction.op_kind(index) {
            OpKind::Register => cells(self.instruction.op_register(index)).collect(),
            OpKind::Memory => self.cells_read(),
            _ => Vec::new(),
        }
    }

    fn target(&self) -> Vec<u32> {
        if self.instruction.op0_kind() == OpKind::Memory { self.written.clone() } else { self.source(0) }
    }

    /// An operand as the instruction found it. An immediate may have been sign-extended.
    fn value(&self, index: u32) -> i64 {
        let join = |value: i64, byte: u8| value << 8 | i64::from(byte);
        match self.instruction.op_kind(index) {
            OpKind::Register => {
                let bytes = cells(self.instruction.op_register(index)).map(register_byte);
                bytes.map(|(reg, shift)| (self.before.dword(reg) >> shift) as u8).rfold(0, join)
            }
            OpKind::Memory => self.read.iter().map(|&(_, byte)| byte).rfold(0, join),
            _ => self.instruction.try_immediate(index).unwrap_or_default() as i64,
        }
    }
}

/// Where readings lie and how old they are, with the bits beside them that are steady.
#[derive(Default, PartialEq)]
pub(super) struct Shape {
    bytes: Vec<(u32, Taint, u8)>,
    flags: Option<usize>,
    /// How many more readings it takes to replace them all.
    pub depth: usize,
}

impl Shape {
    pub fn covers(&self, address: u32) -> bool {
        self.bytes.iter().any(|&(byte, ..)| byte == address)
    }
}

#[derive(Default)]
pub(super) struct Taints {
    bytes: BTreeMap<u32, Taint>,
    /// The oldest reading on which the unsteady flags depend.
    flags: Option<usize>,
    /// The ranges within which these values give the flags that they gave.
    pub bounds: Vec<(Linear, Range<i64>)>,
}

impl Taints {
    /// `None` if the instruction does something with a reading that cannot be followed.
    pub fn follow(&mut self, step: &Step, factory: &mut InstructionInfoFactory) -> Option<()> {
        use Mnemonic as M;
        let instruction = &step.instruction;
        for register in [instruction.memory_base(), instruction.memory_index(), Register::SP] {
            self.require_clean(cells(register))?;
        }
        match instruction.mnemonic() {
            M::Mov | M::Movzx => self.copy(&step.source(1), &step.target()),
            M::Push => self.copy(&step.source(0), &step.written),
            M::Pop => self.copy(&step.cells_read(), &step.target()),
            M::Xchg if step.read.is_empty() => {
                let (a, b) = (step.source(0), step.source(1));
                self.copy(&[&a[..], &b].concat(), &[b, a].concat())
            }
            M::Add | M::Adc | M::Sub | M::Sbb | M::Cmp | M::Neg | M::Not => self.arithmetic(step),
            M::Pushf => {
                let [low, high] = step.written[..] else { return None };
                self.set(low, self.flags.map(Taint::Flags));
                self.set(high, None);
                Some(())
            }
            M::Popf => {
                let [(low, _), (high, _)] = step.read[..] else { return None };
                self.flags = match self.bytes.get(&low) {
                    None => None,
                    Some(&Taint::Flags(reading)) => Some(reading),
                    Some(Taint::Part { .. }) => return None,
                };
                self.require_clean([high])
            }
            _ => self.other(step, factory),
        }
    }

    /// An instruction that must not touch a reading, except to overwrite it.
    fn other(&mut self, step: &Step, factory: &mut InstructionInfoFactory) -> Option<()> {
        let instruction = &step.instruction;
        let reads_flags = instruction.rflags_read() & (RflagsBits::PF | RflagsBits::AF) != 0;
        if instruction.flow_control() == FlowControl::Interrupt || reads_flags && self.flags.is_some() {
            return None;
        }
        self.require_clean(step.cells_read())?;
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

    fn arithmetic(&mut self, step: &Step) -> Option<()> {
        use Mnemonic as M;
        let (mnemonic, bytes) = (step.instruction.mnemonic(), step.source(0).len());
        let modulus = 1i64 << (8 * bytes);
        let mut operand = |index: u32| {
            let found = step.value(index).rem_euclid(modulus);
            let value = self.operand(&step.source(index), found)?;
            self.bound(value, half_around(found, modulus));
            Some((value, found))
        };
        let constant = |value: i64| (Linear::constant(value), value);
        let (a, b) = match mnemonic {
            M::Neg => (constant(0), operand(0)?),
            M::Not => (constant(modulus - 1), operand(0)?),
            _ => (operand(0)?, operand(1)?),
        };
        let sign = if matches!(mnemonic, M::Add | M::Adc) { 1 } else { -1 };
        let carry = i64::from(matches!(mnemonic, M::Adc | M::Sbb) && step.before.flags.get(Flags::CF));
        let whole = a.1 + i64::from(sign) * (b.1 + carry);
        let found = whole.rem_euclid(modulus);
        let mut result = a.0.plus(sign, b.0)?;
        result.constant += i64::from(sign) * carry + found - whole;

        let half = half_around(found, modulus);
        self.bound(result, if found == 0 { 0..1 } else { half.start.max(1)..half.end });
        let oldest = [a.0, b.0].iter().filter_map(Linear::oldest_reading).min();
        if oldest.is_some() && mnemonic != M::Not {
            self.flags = oldest;
        }
        if mnemonic != M::Cmp {
            for (index, cell) in step.target().into_iter().enumerate() {
                self.set(cell, result.oldest_reading().map(|_| Taint::Part { value: result, bytes, index }));
            }
        }
        Some(())
    }

    /// What an operand that was `found` holds: nothing of a reading, or a whole value below steady bytes.
    fn operand(&self, cells: &[u32], found: i64) -> Option<Linear> {
        let Some(&Taint::Part { value, bytes, .. }) = cells.first().and_then(|low| self.bytes.get(low))
        else {
            return self.require_clean(cells.iter().copied()).map(|()| Linear::constant(found));
        };
        let (whole, above) = cells.split_at_checked(bytes)?;
        let is_part = |(index, cell)| self.bytes.get(cell) == Some(&Taint::Part { value, bytes, index });
        self.require_clean(above.iter().copied()).filter(|()| whole.iter().enumerate().all(is_part))?;
        value.plus(1, Linear::constant(found >> (8 * bytes) << (8 * bytes)))
    }

    fn bound(&mut self, value: Linear, range: Range<i64>) {
        if value.oldest_reading().is_some() {
            self.bounds.push((value, range));
        }
    }

    /// Bytes of the target beyond the source's become steady. A segment register has none to take a reading.
    fn copy(&mut self, from: &[u32], to: &[u32]) -> Option<()> {
        let taints: Vec<Option<Taint>> = from.iter().map(|cell| self.bytes.get(cell).copied()).collect();
        self.require_clean(from.iter().skip(to.len()).copied())?;
        for (index, &cell) in to.iter().enumerate() {
            self.set(cell, taints.get(index).copied().flatten());
        }
        Some(())
    }

    fn require_clean(&self, cells: impl IntoIterator<Item = u32>) -> Option<()> {
        cells.into_iter().all(|cell| !self.bytes.contains_key(&cell)).then_some(())
    }

    fn set(&mut self, cell: u32, taint: Option<Taint>) {
        match taint {
            Some(taint) => self.bytes.insert(cell, taint),
            None => self.bytes.remove(&cell),
        };
    }

    /// Clears whatever depends on a reading out of `registers`. So many `readings` have been made.
    pub fn shape(&self, readings: usize, registers: &mut Registers, ram: &[u8]) -> Shape {
        let flags = self.flags.map(|reading| readings - reading);
        let mut shape = Shape { bytes: Vec::new(), flags, depth: flags.unwrap_or(0) };
        if flags.is_some() {
            registers.flags.set(UNSTEADY, false);
        }
        for (&cell, &taint) in &self.bytes {
            let byte = ram.get(cell as usize).copied().unwrap_or_else(|| {
                let (reg, shift) = register_byte(cell);
                let dword = registers.dword(reg);
                registers.set_dword(reg, dword & !(0xFF << shift));
                (dword >> shift) as u8
            });
            let (oldest, aged, steady) = match taint {
                Taint::Part { value, bytes, index } => {
                    (value.oldest_reading(), Taint::Part { value: value.aged(readings), bytes, index }, 0)
                }
                Taint::Flags(reading) => (Some(reading), Taint::Flags(readings - reading), !UNSTEADY as u8),
            };
            shape.depth = shape.depth.max(oldest.map_or(0, |oldest| readings - oldest));
            shape.bytes.push((cell, aged, byte & steady));
        }
        shape
    }
}

/// The values that have the same sign as `value`.
fn half_around(value: i64, modulus: i64) -> Range<i64> {
    if value < modulus / 2 { 0..modulus / 2 } else { modulus / 2..modulus }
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

/// The register that has this byte, and how far the byte is shifted.
fn register_byte(cell: u32) -> (Reg, u32) {
    (Reg::ALL[cell as usize / 4 % Reg::ALL.len()], cell % 4 * 8)
}
