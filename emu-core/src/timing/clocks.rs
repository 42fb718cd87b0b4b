//! Clocks by instruction form, for operands in memory with no wait state and code already fetched.
//!
//! The figures are those of the instruction tables in Intel's programmer's manuals for the 8086, 80286, 80386
//! and i486, in real mode. The 8086's are corrected where captures of the chip disagree, and where its manual
//! gives a range they are the captures' median.

use iced_x86::{Mnemonic, OpKind, Register};

use crate::decode::{Decoded, Special};
use crate::op::Kind;

/// For the 808x, 286, 386 and 486. A chip that lacks the form has 0.
pub(super) type Row = [u16; 4];

pub(super) struct Form {
    pub clocks: Row,
    /// More for a jump that is taken; or for each repetition, bit or level.
    pub extra: Row,
}

/// From the start of INT, or of an exception, to the handler.
pub(super) const INTERRUPT: Row = [50, 22, 36, 29];
/// What the two acknowledge cycles of an IRQ add.
pub(super) const ACKNOWLEDGE: Row = [11, 10, 16, 24];

const NONE: Row = [0; 4];

fn fixed(clocks: Row) -> Form {
    Form { clocks, extra: NONE }
}

fn plus(a: Row, b: Row) -> Row {
    std::array::from_fn(|chip| a[chip] + b[chip])
}

pub(super) fn form(d: &Decoded) -> Form {
    use Mnemonic as M;
    let instruction = &d.instruction;
    let memory = d.operands.kinds[..(instruction.op_count() as usize).min(2)].contains(&Kind::Memory);
    let by_place = |register: Row, in_memory: Row| fixed(if memory { in_memory } else { register });
    match d.special {
        Some(Special::Escape(escape)) => {
            return by_place([2, 9, 9, escape.clocks() as u16], [8, 9, 9, escape.clocks() as u16]);
        }
        Some(_) => return fixed([2, 2, 2, 1]),
        None => {}
    }
    if instruction.is_string_instruction() {
        return string(d);
    }
    if let Some(form) = branch(d, memory).or_else(|| arithmetic(d, memory)) {
        return form;
    }
    let register = |index: u32| {
        Some(instruction.op_register(index)).filter(|_| instruction.op_kind(index) == OpKind::Register)
    };
    let segment = |index: u32| register(index).is_some_and(Register::is_segment_register);
    let system = |index: u32| register(index).is_some_and(|it| !it.is_gpr());
    let immediate = |index: usize| d.operands.kinds[index] == Kind::Immediate;
    fixed(match instruction.mnemonic() {
        M::Mov if segment(0) => return by_place([2, 2, 2, 3], [8, 5, 5, 3]),
        M::Mov if segment(1) => return by_place([2, 2, 2, 3], [8, 3, 2, 3]),
        M::Mov if system(0) || system(1) => [0, 0, 10, 10],
        M::Mov => match (d.opcode, d.operands.kinds) {
            (0xA0 | 0xA1, _) => [10, 5, 4, 1],
            (0xA2 | 0xA3, _) => [11, 3, 2, 1],
            (_, [Kind::Register, Kind::Register]) => [2, 2, 2, 1],
            (_, [Kind::Register, Kind::Immediate]) => [4, 2, 2, 1],
            (_, [Kind::Register, _]) => [8, 5, 4, 1],
            (_, [_, Kind::Register]) => [9, 3, 2, 1],
            _ => [10, 3, 2, 1],
        },
        M::Movzx | M::Movsx => return by_place([0, 0, 3, 3], [0, 0, 6, 3]),
        M::Nop => [3, 3, 3, 1],
        M::Xchg if d.opcode & 0xF8 == 0x90 => [3, 3, 3, 3],
        M::Xchg => return by_place([4, 3, 3, 3], [17, 5, 5, 5]),
        M::Xadd => return by_place([0, 0, 0, 3], [0, 0, 0, 4]),
        M::Cmpxchg => return by_place([0, 0, 0, 6], [0, 0, 0, 7]),
        M::Bswap => [0, 0, 0, 1],
        M::Lea => [2, 3, 2, 1],
        M::Lds | M::Les | M::Lfs | M::Lgs | M::Lss => [16, 7, 7, 6],
        M::Xlatb => [11, 5, 5, 4],
        M::Cbw | M::Cwde => [2, 2, 3, 3],
        M::Cwd | M::Cdq => [5, 2, 2, 3],
        M::Push if segment(0) => [10, 3, 2, 3],
        M::Push => return by_place([10, 3, 2, 1], [16, 5, 5, 4]),
        M::Pop if segment(0) => [8, 5, 7, 3],
        M::Pop => return by_place([8, 5, 4, 1], [17, 5, 5, 6]),
        M::Pusha | M::Pushad => [0, 17, 18, 11],
        M::Popa | M::Popad => [0, 19, 24, 9],
        M::Enter => return Form { clocks: [0, 11, 10, 14], extra: [0, 4, 4, 3] },
        M::Leave => [0, 5, 4, 5],
        M::Pushf | M::Pushfd => [10, 3, 4, 4],
        M::Popf | M::Popfd => [8, 5, 5, 9],
        M::Lahf => [2, 2, 2, 3],
        M::Sahf => [4, 2, 3, 2],
        M::Salc => [4, 3, 3, 3],
        M::Clc | M::Stc | M::Cmc | M::Cld | M::Std => [2, 2, 2, 2],
        M::Cli => [2, 3, 3, 5],
        M::Sti => [2, 2, 3, 5],
        M::In if immediate(1) => [10, 5, 12, 14],
        M::In => [8, 5, 13, 14],
        M::Out if immediate(0) => [11, 3, 10, 16],
        M::Out => [8, 3, 11, 16],
        M::Int | M::Int1 | M::Int3 => [1, 1, 1, 1],
        M::Into => [4, 3, 3, 3],
        M::Iret | M::Iretd => [32, 17, 22, 15],
        M::Bound => [0, 13, 10, 7],
        M::Hlt => [2, 2, 5, 4],
        M::Wait => [3, 3, 6, 1],
        M::Smsw | M::Clts => [0, 2, 5, 4],
        M::Lmsw | M::Sgdt | M::Sidt | M::Lgdt | M::Lidt => [0, 11, 10, 11],
        // SETcc, and the 486's cache controls.
        _ => return by_place([2, 2, 4, 4], [2, 2, 5, 3]),
    })
}

fn arithmetic(d: &Decoded, memory: bool) -> Option<Form> {
    use Kind::{Immediate, Register};
    use Mnemonic as M;
    let by_place = |register: Row, in_memory: Row| if memory { in_memory } else { register };
    let by_size = |byte: Row, word: Row, dword: Row| match d.size(0) {
        1 => byte,
        2 => word,
        _ => dword,
    };
    let operand_read = by_place(NONE, [6, 3, 3, 0]);
    let early_out = |clocks: Row| Some(Form { clocks: plus(clocks, operand_read), extra: [0, 0, 1, 1] });
    let mnemonic = d.instruction.mnemonic();
    Some(fixed(match mnemonic {
        M::Add | M::Adc | M::Sub | M::Sbb | M::And | M::Or | M::Xor | M::Cmp | M::Test => {
            match (d.operands.kinds, matches!(mnemonic, M::Cmp | M::Test)) {
                ([Register, Register], _) => [3, 2, 2, 1],
                ([Register, Immediate], _) if d.opcode >= 0xF6 => [5, 3, 2, 1],
                ([Register, Immediate], _) => [4, 3, 2, 1],
                ([Register, _], true) => [9, 6, 6, 2],
                ([Register, _], false) => [9, 7, 6, 2],
                ([_, Register], true) => [9, 7, 5, 2],
                ([_, Register], false) => [16, 7, 7, 3],
                (_, true) => [11, 6, 5, 2],
                (_, false) => [17, 7, 7, 3],
            }
        }
        M::Inc | M::Dec if d.opcode < 0x50 => [2, 2, 2, 1],
        M::Inc | M::Dec | M::Neg | M::Not => by_place([3, 2, 2, 1], [15, 7, 6, 3]),
        M::Mul => return early_out(by_size([73, 13, 9, 13], [125, 21, 9, 13], [0, 0, 9, 13])),
        M::Imul => return early_out(by_size([88, 13, 9, 13], [141, 21, 9, 13], [0, 0, 9, 13])),
        M::Div => plus(operand_read, by_size([84, 14, 14, 16], [153, 22, 22, 24], [0, 0, 38, 40])),
        M::Idiv => plus(operand_read, by_size([106, 17, 19, 19], [174, 25, 27, 27], [0, 0, 43, 43])),
        M::Daa | M::Das => [4, 3, 4, 2],
        M::Aaa | M::Aas => [8, 3, 4, 3],
        M::Aam => [77, 16, 17, 15],
        M::Aad => [63, 14, 19, 14],
        M::Rol | M::Ror | M::Rcl | M::Rcr | M::Shl | M::Sal | M::Shr | M::Sar => {
            return Some(shift(d, memory));
        }
        M::Shld | M::Shrd => by_place([0, 0, 3, 2], [0, 0, 7, 3]),
        M::Bt if d.operands.kinds[1] == Register => by_place([0, 0, 3, 3], [0, 0, 12, 8]),
        M::Bt => by_place([0, 0, 3, 3], [0, 0, 6, 3]),
        M::Bts | M::Btr | M::Btc if d.operands.kinds[1] == Register => by_place([0, 0, 6, 6], [0, 0, 13, 13]),
        M::Bts | M::Btr | M::Btc => by_place([0, 0, 6, 6], [0, 0, 8, 8]),
        M::Bsf => return Some(Form { clocks: [0, 0, 10, 6], extra: [0, 0, 3, 1] }),
        M::Bsr => return Some(Form { clocks: [0, 0, 10, 6], extra: [0, 0, 3, 3] }),
        _ => return None,
    }))
}

fn shift(d: &Decoded, memory: bool) -> Form {
    let through_carry = matches!(d.instruction.mnemonic(), Mnemonic::Rcl | Mnemonic::Rcr);
    let once = matches!(d.opcode, 0xD0 | 0xD1);
    let by_cl = d.operands.kinds[1] == Kind::Register;
    let clocks = match (once, through_carry, memory) {
        (true, false, false) => [2, 2, 3, 3],
        (true, false, true) => [15, 7, 7, 4],
        (true, true, false) => [2, 2, 9, 3],
        (true, true, true) => [15, 7, 10, 4],
        (false, false, false) => [8, 5, 3, if by_cl { 3 } else { 2 }],
        (false, false, true) => [20, 8, 7, 4],
        (false, true, false) => [8, 5, 9, 8],
        (false, true, true) => [20, 8, 10, 9],
    };
    let per_bit = if once { NONE } else { [4, 1, 0, through_carry.into()] };
    // The handler for a register and an immediate leaves the count to be charged here.
    if by_cl || memory {
        Form { clocks, extra: per_bit }
    } else {
        fixed(plus(clocks, per_bit.map(|each| each * (d.operands.immediate as u16 & 0x1F))))
    }
}

/// The 286's and 386's figures leave out the decoding of the instruction that is jumped to.
fn branch(d: &Decoded, memory: bool) -> Option<Form> {
    use Mnemonic as M;
    let instruction = &d.instruction;
    let either = |clocks: Row, taken: Row| {
        Some(Form { clocks, extra: std::array::from_fn(|chip| taken[chip] - clocks[chip]) })
    };
    let by_target = |direct: Row, register: Row, in_memory: Row| match d.operands.kinds[0] {
        Kind::Immediate => direct,
        _ if memory => in_memory,
        _ => register,
    };
    Some(fixed(match instruction.mnemonic() {
        _ if instruction.is_jcc_short_or_near() => return either([4, 3, 3, 1], [17, 7, 7, 3]),
        M::Loop => return either([5, 4, 11, 6], [17, 8, 11, 7]),
        M::Loope | M::Loopne => return either([6, 4, 11, 6], [18, 8, 11, 9]),
        M::Jcxz | M::Jecxz => return either([6, 4, 5, 5], [18, 8, 9, 8]),
        _ if instruction.is_jmp_far() => [15, 11, 12, 17],
        _ if instruction.is_jmp_far_indirect() => [24, 15, 17, 13],
        _ if instruction.is_call_far() => [29, 13, 17, 18],
        _ if instruction.is_call_far_indirect() => [37, 16, 22, 17],
        M::Jmp => by_target([15, 7, 7, 3], [11, 7, 7, 5], [16, 11, 10, 5]),
        M::Call => by_target([19, 7, 7, 3], [16, 7, 7, 5], [21, 11, 10, 5]),
        M::Ret if instruction.op_count() == 0 => [16, 11, 10, 5],
        M::Ret => [21, 11, 10, 5],
        M::Retf if instruction.op_count() == 0 => [26, 15, 18, 13],
        M::Retf => [28, 15, 18, 14],
        _ => return None,
    }))
}

fn string(d: &Decoded) -> Form {
    let (once, start, each) = match d.opcode & !1 {
        0x6C => ([0, 5, 15, 17], [0, 5, 13, 16], [0, 4, 6, 8]),
        0x6E => ([0, 5, 14, 17], [0, 5, 12, 17], [0, 4, 5, 5]),
        0xA4 => ([18, 5, 7, 7], [9, 5, 7, 12], [17, 4, 4, 3]),
        0xA6 => ([22, 8, 10, 8], [9, 5, 5, 7], [22, 9, 9, 7]),
        0xAA => ([11, 3, 4, 5], [9, 4, 5, 7], [10, 3, 5, 4]),
        0xAC => ([12, 5, 5, 5], [9, 5, 5, 7], [13, 4, 6, 4]),
        _ => ([15, 7, 7, 6], [9, 5, 5, 7], [15, 8, 8, 5]),
    };
    if d.is_repeated() { Form { clocks: start, extra: each } } else { fixed(once) }
}

/// What working out the memory operand's address adds.
pub(super) fn effective_address(d: &Decoded) -> Row {
    let instruction = &d.instruction;
    let has_modrm = !matches!(d.opcode, 0xA0..=0xA3 | 0xD7);
    if !has_modrm || !instruction.op_kinds().any(|kind| kind == OpKind::Memory) {
        return NONE;
    }
    let displaced = u16::from(instruction.memory_displ_size() != 0);
    let with_immediate =
        displaced * u16::from(d.operands.kinds[1] == Kind::Immediate && !matches!(d.opcode, 0xD0 | 0xD1));
    match (instruction.memory_base(), instruction.memory_index()) {
        (Register::None, Register::None) => [6, 0, 0, with_immediate],
        (_, Register::None) => [5 + 4 * displaced, 0, 0, with_immediate],
        (Register::BX, Register::SI) | (Register::BP, Register::DI) => {
            [7 + 4 * displaced, displaced, 1, 1 + with_immediate]
        }
        _ => [8 + 4 * displaced, displaced, 1, 1 + with_immediate],
    }
}
