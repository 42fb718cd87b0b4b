//! From bytes to an instruction, through iced-x86, as each chip reads them.

mod i808x;
mod select;

use iced_x86::{CpuidFeature, Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};
pub(crate) use select::select;

use crate::memory::TRAP_OPCODE;
use crate::op::{Fault, Kind, Operands};
use crate::width::Slot;
use crate::{Chip, Escape, FarPtr, Model, Reg, Seg};

const OPTIONS: u32 = DecoderOptions::NO_PAUSE
    | DecoderOptions::NO_MPFX_0FBC
    | DecoderOptions::NO_MPFX_0FBD
    | DecoderOptions::NO_WBNOINVD
    | DecoderOptions::MOV_TR;
/// The 808x has no limit. A longer run of prefixes passes as an instruction that does nothing.
const MOST_PREFIXES: u16 = 200;
/// MOV r16, r/m16: what iced is shown in place of an escape, to decode its address.
const MOV_FROM_RM: u8 = 0x8B;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Repeat {
    WhileEqual = 1,
    WhileNotEqual = 2,
}

/// An encoding that iced's instruction does not describe.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Special {
    Fault(Fault),
    Service,
    Escape(Escape),
    /// Undefined on the 808x, which has no exception for it.
    Ignored,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Prefixes {
    pub count: u16,
    pub segment: Option<u8>,
    pub repeat: Option<Repeat>,
    pub lock: bool,
    pub operand32: bool,
    pub address32: bool,
}

pub(crate) struct Decoded {
    pub at: FarPtr,
    pub length: u16,
    pub prefixes: Prefixes,
    /// The first byte after the prefixes.
    pub opcode: u8,
    pub special: Option<Special>,
    pub instruction: Instruction,
    pub operands: Operands,
}

impl Decoded {
    /// Whether control never falls through to the next instruction with the queue intact.
    pub fn ends_block(&self) -> bool {
        match self.special {
            Some(special) => matches!(special, Special::Fault(_) | Special::Service),
            None => match self.instruction.mnemonic() {
                Mnemonic::Hlt => true,
                Mnemonic::Into => false,
                _ => {
                    self.loads(Register::CS)
                        || !matches!(
                            self.instruction.flow_control(),
                            FlowControl::Next | FlowControl::ConditionalBranch
                        )
                }
            },
        }
    }

    /// Whether it holds the near target of a jump or call.
    pub fn is_branch(&self) -> bool {
        self.special.is_none()
            && matches!(self.instruction.op0_kind(), OpKind::NearBranch16 | OpKind::NearBranch32)
    }

    /// The size of an immediate that ends the instruction and is nothing but a value.
    pub fn free_bytes(&self) -> u8 {
        use Mnemonic::{Adc, Add, And, Cmp, Mov, Or, Sbb, Sub, Test, Xor};
        let plain =
            matches!(self.instruction.mnemonic(), Adc | Add | And | Cmp | Mov | Or | Sbb | Sub | Test | Xor);
        match self.instruction.op1_kind() {
            _ if !plain || self.special.is_some() => 0,
            OpKind::Immediate8 | OpKind::Immediate8to16 | OpKind::Immediate8to32 => 1,
            OpKind::Immediate16 => 2,
            OpKind::Immediate32 => 4,
            _ => 0,
        }
    }

    pub fn is_call_or_return(&self) -> bool {
        self.special.is_none()
            && matches!(
                self.instruction.flow_control(),
                FlowControl::Call | FlowControl::IndirectCall | FlowControl::Return
            )
    }

    /// Whether it is a MOV or POP into `segment`.
    pub fn loads(&self, segment: Register) -> bool {
        matches!(self.instruction.mnemonic(), Mnemonic::Mov | Mnemonic::Pop)
            && self.instruction.op0_kind() == OpKind::Register
            && self.instruction.op0_register() == segment
    }

    /// Whether it is a later chip's instruction or the FPU's arithmetic, which `model` mistakes in silence.
    pub fn is_foreign(&self, model: Model) -> bool {
        match self.opcode {
            i808x::POP_CS | 0x60..=0x6F | 0xC0 | 0xC1 | 0xC8 | 0xC9 => model.chip.is_808x(),
            0xD8 | 0xDA | 0xDC | 0xDE => !model.fpu,
            _ => false,
        }
    }

    pub fn is_repeated(&self) -> bool {
        self.prefixes.repeat.is_some() && self.special.is_none() && self.instruction.is_string_instruction()
    }

    /// The size in bytes of operand `index`, a general register or memory.
    pub fn size(&self, index: u32) -> usize {
        match self.instruction.op_kind(index) {
            OpKind::Register => self.instruction.op_register(index).size(),
            _ => self.instruction.memory_size().size(),
        }
    }
}

/// The instruction at `at` in RAM, as `chip` reads it, if iced can describe it.
pub fn instruction_at(chip: Chip, at: FarPtr, ram: &[u8]) -> Option<Instruction> {
    let decoded = decode(chip, at, false, |at| ram.get(at.linear() as usize).copied().unwrap_or_default());
    decoded.special.is_none().then_some(decoded.instruction)
}

/// Decodes the instruction at `at`. Service traps are only known `in_rom`.
pub(crate) fn decode(chip: Chip, at: FarPtr, in_rom: bool, fetch: impl Fn(FarPtr) -> u8) -> Decoded {
    let prefixes = scan_prefixes(chip, at, &fetch);
    let mut body: [u8; 11] = std::array::from_fn(|index| fetch(at.plus(prefixes.count + index as u16)));
    let [opcode, modrm, ..] = body;
    let mut decoded = Decoded {
        at,
        length: prefixes.count,
        prefixes,
        opcode,
        special: None,
        instruction: Instruction::default(),
        operands: Operands::default(),
    };
    if in_rom && body[..2] == TRAP_OPCODE {
        decoded.operands.immediate = u16::from_le_bytes([body[2], body[3]]).into();
        return Decoded { length: prefixes.count + 4, special: Some(Special::Service), ..decoded };
    }
    if prefixes.count == MOST_PREFIXES {
        let special =
            if chip.is_808x() { Special::Ignored } else { Special::Fault(Fault::GENERAL_PROTECTION) };
        return Decoded { special: Some(special), ..decoded };
    }
    if let 0xD8..=0xDF = opcode {
        decoded.special = Some(Special::Escape(Escape::new(opcode, modrm, prefixes.operand32)));
        body[0] = MOV_FROM_RM;
    } else if chip.is_808x() {
        i808x::to_documented_form(&mut body);
    }

    (decoded.instruction, decoded.length) = through_iced(chip, at, prefixes, body);
    if chip.is_808x() && opcode == i808x::POP_CS {
        decoded.instruction.set_op0_register(Register::CS);
    }
    decoded.operands = operands(&decoded);
    if decoded.special.is_some() {
        decoded.operands.immediate = u32::from_le_bytes([opcode, modrm, prefixes.operand32.into(), 0]);
    }
    let exists = exists(chip, &decoded);
    if !exists && matches!(opcode, 0xC6 | 0xC7) {
        // A MOV with a bad reg field is still fetched whole, and may prove too long first.
        i808x::to_documented_form(&mut body);
        decoded.length = through_iced(chip, at, Prefixes { lock: false, ..prefixes }, body).1;
    }
    let longest = if chip == Chip::I80286 { 10 } else { 15 };
    if !chip.is_808x() && (decoded.length > longest || at.offset.checked_add(decoded.length - 1).is_none()) {
        decoded.special = Some(Special::Fault(Fault::GENERAL_PROTECTION));
    } else if !exists {
        decoded.special =
            Some(if chip.is_808x() { Special::Ignored } else { Special::Fault(Fault::INVALID_OPCODE) });
    }
    decoded
}

fn scan_prefixes(chip: Chip, at: FarPtr, fetch: impl Fn(FarPtr) -> u8) -> Prefixes {
    let mut prefixes = Prefixes::default();
    while prefixes.count < MOST_PREFIXES {
        match fetch(at.plus(prefixes.count)) {
            byte @ (0x26 | 0x2E | 0x36 | 0x3E) => prefixes.segment = Some(byte),
            byte @ (0x64 | 0x65) if chip.is_32_bit() => prefixes.segment = Some(byte),
            0x66 if chip.is_32_bit() => prefixes.operand32 = true,
            0x67 if chip.is_32_bit() => prefixes.address32 = true,
            0xF0 => prefixes.lock = true,
            0xF1 if !chip.is_32_bit() => prefixes.lock = true,
            0xF2 => prefixes.repeat = Some(Repeat::WhileNotEqual),
            0xF3 => prefixes.repeat = Some(Repeat::WhileEqual),
            _ => break,
        }
        prefixes.count += 1;
    }
    prefixes
}

/// Shows iced only the prefixes that change its reading, since the older chips accept more than it does.
fn through_iced(chip: Chip, at: FarPtr, prefixes: Prefixes, body: [u8; 11]) -> (Instruction, u16) {
    let shown = [
        prefixes.segment,
        prefixes.operand32.then_some(0x66),
        prefixes.address32.then_some(0x67),
        (prefixes.lock && chip.is_32_bit()).then_some(0xF0),
    ];
    let hidden = prefixes.count - shown.iter().flatten().count() as u16;
    let mut bytes = [0; 15];
    bytes.iter_mut().zip(shown.into_iter().flatten().chain(body)).for_each(|(slot, byte)| *slot = byte);
    let options = if chip.is_808x() { OPTIONS | DecoderOptions::NO_INVALID_CHECK } else { OPTIONS };
    let instruction =
        Decoder::with_ip(16, &bytes, u64::from(at.offset) + u64::from(hidden), options).decode();
    (instruction, hidden + instruction.len().max(1) as u16)
}

fn exists(chip: Chip, decoded: &Decoded) -> bool {
    let since = |feature: &CpuidFeature| match feature {
        CpuidFeature::INTEL8086 | CpuidFeature::INTEL8086_ONLY => Some(Chip::I8088),
        CpuidFeature::INTEL186 | CpuidFeature::INTEL286 => Some(Chip::I80286),
        CpuidFeature::INTEL386 | CpuidFeature::MOV_TR => Some(Chip::I80386Sx),
        CpuidFeature::INTEL486 => Some(Chip::I80486),
        _ => None,
    };
    let instruction = &decoded.instruction;
    let needs_386 = matches!(decoded.opcode, 0x64..=0x67) && chip == Chip::I80286
        || decoded.operands.sreg as u8 >= Seg::Fs as u8;
    !instruction.is_invalid()
        && (chip.is_32_bit() || !needs_386)
        && instruction
            .cpuid_features()
            .iter()
            .all(|feature| since(feature).is_some_and(|first| chip >= first))
}

fn slot(register: Register) -> Slot {
    match register.number() {
        number @ 4..8 if register.is_gpr8() => (Reg::ALL[number - 4], 8),
        number if register.is_gpr() => (Reg::ALL[number % 8], 0),
        _ => (Reg::Zero, 0),
    }
}

fn segment(register: Register) -> Seg {
    Seg::ALL.get(register.number()).copied().unwrap_or_default()
}

fn operands(decoded: &Decoded) -> Operands {
    let instruction = &decoded.instruction;
    let mut operands = Operands {
        displacement: instruction.memory_displacement32(),
        base: slot(instruction.memory_base()).0,
        index: slot(instruction.memory_index()).0,
        scale: instruction.memory_index_scale().trailing_zeros() as u8,
        segment: segment(instruction.memory_segment()),
        address32: decoded.prefixes.address32,
        ..Operands::default()
    };
    if instruction.is_string_instruction() || instruction.mnemonic() == Mnemonic::Idiv {
        operands.immediate = decoded.prefixes.repeat.map_or(0, |repeat| repeat as u32);
    }
    for index in 0..instruction.op_count() {
        let (mut kind, register) = (Kind::Immediate, instruction.op_register(index));
        match instruction.op_kind(index) {
            OpKind::Register => {
                kind = Kind::Register;
                if register.is_segment_register() {
                    operands.sreg = segment(register);
                } else if !register.is_gpr() {
                    operands.immediate = register.number() as u32;
                }
            }
            OpKind::NearBranch16 | OpKind::NearBranch32 => {
                operands.immediate = instruction.near_branch_target() as u32
            }
            OpKind::FarBranch16 | OpKind::FarBranch32 => {
                (operands.immediate, operands.displacement) =
                    (instruction.far_branch32(), instruction.far_branch_selector().into());
            }
            OpKind::Immediate8_2nd => operands.displacement = instruction.immediate8_2nd().into(),
            _ => match instruction.try_immediate(index) {
                Ok(immediate) => operands.immediate = immediate as u32,
                Err(_) => kind = Kind::Memory,
            },
        }
        if let Some(place) = operands.kinds.get_mut(index as usize) {
            *place = kind;
            operands.slots[index as usize] = slot(register);
        }
    }
    operands
}
