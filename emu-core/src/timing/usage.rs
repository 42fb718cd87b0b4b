//! What an instruction asks of the bus and of the register file.

use iced_x86::{InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register};

use crate::Chip;
use crate::decode::{Decoded, Special};
use crate::fpu::Operand;

/// Accesses to memory in one direction.
#[derive(Clone, Copy, Default)]
pub(super) struct Transfers {
    /// Bus cycles at this chip's width, for aligned operands.
    pub cycles: u32,
    /// Those that the manual's clocks already include.
    pub documented: u32,
}

impl Transfers {
    pub fn add(&mut self, chip: Chip, bytes: u32) {
        self.cycles += bytes.div_ceil(chip.bus().bytes());
        self.documented += bytes.div_ceil(if chip.is_32_bit() { 4 } else { 2 });
    }
}

/// Sets of general registers have a bit for each.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    /// For a repeated string instruction, those of one repetition.
    pub reads: Transfers,
    pub writes: Transfers,
    pub addressing: u8,
    pub written: u8,
    pub bytes_written: u8,
    /// Read as a word or doubleword.
    pub read_whole: u8,
}

fn bit(register: Register) -> u8 {
    if register.is_gpr() { 1 << (register.full_register32().number() % 8) } else { 0 }
}

fn reads(access: OpAccess) -> bool {
    matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
}

fn writes(access: OpAccess) -> bool {
    matches!(access, OpAccess::Write | OpAccess::CondWrite | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
}

pub(super) fn usage(factory: &mut InstructionInfoFactory, chip: Chip, d: &Decoded) -> Usage {
    let mut usage = Usage::default();
    let instruction = &d.instruction;
    match d.special {
        None => {}
        Some(Special::Escape(escape)) => {
            match escape.operand() {
                Operand::Read(_) | Operand::Write(_) if chip.is_808x() => usage.reads.add(chip, 2),
                Operand::Write(bytes) if chip == Chip::I80486 => usage.writes.add(chip, bytes.into()),
                _ => {}
            }
            return usage;
        }
        Some(_) => return usage,
    }
    let info = factory.info(instruction);
    for memory in info.used_memory() {
        // iced gives no size for a repeated access.
        let bytes =
            if d.is_repeated() { instruction.memory_size() } else { memory.memory_size() }.size() as u32;
        if reads(memory.access()) {
            usage.reads.add(chip, bytes);
        }
        if writes(memory.access()) {
            usage.writes.add(chip, bytes);
        }
        usage.addressing |= bit(memory.base()) | bit(memory.index());
    }
    if instruction.op_kinds().any(|kind| kind == OpKind::Memory) {
        usage.addressing |= bit(instruction.memory_base()) | bit(instruction.memory_index());
    }
    for used in info.used_registers() {
        let (register, byte) = (bit(used.register()), used.register().is_gpr8());
        if writes(used.access()) {
            usage.written |= register;
            usage.bytes_written |= if byte { register } else { 0 };
        }
        if reads(used.access()) && !byte {
            usage.read_whole |= register;
        }
    }
    // Stack instructions keep their own copy of SP, and string instructions move their indexes early.
    if instruction.is_stack_instruction()
        && !matches!(instruction.mnemonic(), Mnemonic::Enter | Mnemonic::Leave)
    {
        usage.written &= !bit(Register::SP);
    } else if instruction.is_string_instruction() {
        usage.written &= bit(Register::AX);
    }
    usage
}
