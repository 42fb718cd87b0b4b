//! HLT, service traps, and the system registers that real mode can reach.

use serde::{Deserialize, Serialize};

use crate::access::{Full, Path};
use crate::exec::Exec;
use crate::op::{Fault, Flow, Op, Step};
use crate::operand::{Any, Destination, Source, address};
use crate::width::Width;
use crate::{Access, Chip, Exit, Model};

/// The bits of CR0, whose low half is the machine status word.
pub mod cr0 {
    pub const PE: u32 = 1 << 0;
    pub const MP: u32 = 1 << 1;
    pub const EM: u32 = 1 << 2;
    pub const TS: u32 = 1 << 3;
    pub const ET: u32 = 1 << 4;
    pub const PG: u32 = 1 << 31;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub base: u32,
    limit: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct System {
    pub control: [u32; 4],
    /// The debug and test registers hold what is written, and do nothing.
    debug: [u32; 8],
    gdt: Table,
    pub idt: Table,
}

impl System {
    pub fn new(model: Model) -> Self {
        Self {
            control: [Self::fixed_bits(model.chip), 0, 0, 0],
            debug: [0; 8],
            gdt: Table { base: 0, limit: 0xFFFF },
            idt: Table { base: 0, limit: 0x03FF },
        }
    }

    /// The bits of CR0 that always read as set. Only the 386DX lets ET change, which tells it from the SX.
    fn fixed_bits(chip: Chip) -> u32 {
        match chip {
            Chip::I80286 => 0xFFF0,
            Chip::I80386Sx => 0x7FFF_FFF0,
            Chip::I80386Dx => 0x7FFF_FFE0,
            _ => cr0::ET,
        }
    }
}

pub fn hlt(x: &mut Exec<'_>, op: &Op) -> Step {
    x.announce(Access::Halt)?;
    (x.cpu.halted, x.attention) = (true, true);
    Ok(Flow::Jump(op.next_ip))
}

pub fn service(x: &mut Exec<'_>, op: &Op) -> Step {
    let id = op.operands.immediate as u16;
    x.announce(Access::Service(id))?;
    x.exit(Exit::Service(id));
    Ok(Flow::Jump(op.next_ip))
}

fn load_cr0(x: &mut Exec<'_>, op: &Op, value: u32) -> Step {
    if value & cr0::PE != 0 {
        x.exit(Exit::ProtectedMode);
        return Ok(Flow::Jump(op.at.offset));
    }
    if value & cr0::PG != 0 {
        return Err(Fault::GENERAL_PROTECTION);
    }
    x.cpu.system.control[0] = value | System::fixed_bits(x.chip);
    Ok(Flow::Next)
}

pub fn smsw<W: Width>(x: &mut Exec<'_>, op: &Op) -> Step {
    Any::<0>::write::<W, Full>(x, op, W::truncate(x.cpu.system.control[0]))?;
    Ok(Flow::Next)
}

pub fn lmsw(x: &mut Exec<'_>, op: &Op) -> Step {
    const LOADED: u32 = cr0::PE | cr0::MP | cr0::EM | cr0::TS;
    let value = u32::from(Any::<0>::read::<u16, Full>(x, op)?);
    load_cr0(x, op, x.cpu.system.control[0] & !LOADED | value & LOADED)
}

pub fn clts(x: &mut Exec<'_>, _: &Op) -> Step {
    x.cpu.system.control[0] &= !cr0::TS;
    Ok(Flow::Next)
}

/// The number of the control register that the instruction names, if the chip has it.
fn control_register(op: &Op) -> Result<usize, Fault> {
    match op.operands.immediate {
        number @ (0 | 2 | 3) => Ok(number as usize),
        _ => Err(Fault::INVALID_OPCODE),
    }
}

pub fn mov_to_control(x: &mut Exec<'_>, op: &Op) -> Step {
    let value = u32::get(&x.r, op.operands.slots[1]);
    match control_register(op)? {
        0 => return load_cr0(x, op, value),
        number => x.cpu.system.control[number] = value,
    }
    Ok(Flow::Next)
}

pub fn mov_from_control(x: &mut Exec<'_>, op: &Op) -> Step {
    x.cpu.system.control[control_register(op)?].set(&mut x.r, op.operands.slots[0]);
    Ok(Flow::Next)
}

pub fn mov_to_debug(x: &mut Exec<'_>, op: &Op) -> Step {
    x.cpu.system.debug[op.operands.immediate as usize % 8] = u32::get(&x.r, op.operands.slots[1]);
    Ok(Flow::Next)
}

pub fn mov_from_debug(x: &mut Exec<'_>, op: &Op) -> Step {
    x.cpu.system.debug[op.operands.immediate as usize % 8].set(&mut x.r, op.operands.slots[0]);
    Ok(Flow::Next)
}

/// With a 16-bit operand, a table's base has 24 bits.
fn base_mask<W: Width>() -> u32 {
    W::MASK | 0x00FF_FFFF
}

/// SGDT and SIDT. The 286 fills the top byte with ones, by which programs tell it from the 386.
pub fn store_table<W: Width, const IDT: bool>(x: &mut Exec<'_>, op: &Op) -> Step {
    let table = if IDT { x.cpu.system.idt } else { x.cpu.system.gdt };
    let fill = if x.chip == Chip::I80286 { 0xFF00_0000 } else { 0 };
    Full::write(x, address(x, op, 0), table.limit)?;
    Full::write(x, address(x, op, 2), table.base & base_mask::<W>() | fill)?;
    Ok(Flow::Next)
}

/// LGDT and LIDT.
pub fn load_table<W: Width, const IDT: bool>(x: &mut Exec<'_>, op: &Op) -> Step {
    let limit = Full::read(x, address(x, op, 0))?;
    let base = Full::read::<u32>(x, address(x, op, 2))? & base_mask::<W>();
    *(if IDT { &mut x.cpu.system.idt } else { &mut x.cpu.system.gdt }) = Table { base, limit };
    Ok(Flow::Next)
}
