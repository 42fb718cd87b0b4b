//! The CPU's half of the coprocessor's instructions.

use super::system::cr0;
use crate::FarPtr;
use crate::access::{Full, Path};
use crate::exec::Exec;
use crate::fpu::{Escape, Operand};
use crate::op::{Fault, Flow, Kind, Op, Step};
use crate::operand::address;

/// FSAVE's image with 32-bit operands.
const LARGEST_OPERAND: usize = 108;

pub fn escape(x: &mut Exec<'_>, op: &Op) -> Step {
    if x.cpu.system.control[0] & (cr0::EM | cr0::TS) != 0 {
        return Err(Fault::NO_COPROCESSOR);
    }
    let start = address(x, op, 0);
    if !x.cpu.model.fpu {
        // With nothing to answer, the operand is addressed and nothing is stored.
        if op.operands.kinds[1] == Kind::Memory {
            Full::check_limit(x, start, 2)?;
        }
        return Ok(Flow::Next);
    }
    let [opcode, modrm, operand32, _] = op.operands.immediate.to_le_bytes();
    let escape = Escape::new(opcode, modrm, operand32 != 0);
    if !escape.is_valid() {
        return Err(Fault::INVALID_OPCODE);
    }
    let mut buffer = [0; LARGEST_OPERAND];
    let operand = escape.operand();
    let bytes = match operand {
        Operand::None => &mut buffer[..0],
        Operand::Ax => &mut buffer[..2],
        Operand::Read(length) | Operand::Write(length) => {
            Full::check_limit(x, start, length.into())?;
            &mut buffer[..usize::from(length)]
        }
    };
    let data = FarPtr::new(x.r.segment(start.segment), start.offset as u16);
    for (offset, word) in (0..).step_by(2).zip(bytes.as_chunks_mut().0) {
        *word = match operand {
            Operand::Read(_) => Full::read::<u16>(x, address(x, op, offset))?.to_le_bytes(),
            _ => [0, 1].map(|byte| x.peek(data.plus(offset as u16 + byte).linear())),
        };
    }
    let pending = x.cpu.fpu.error_pending();
    x.cpu.fpu.execute(escape, bytes, op.at, data);
    for (offset, &word) in (0..).step_by(2).zip(bytes.as_chunks().0) {
        match operand {
            Operand::Ax => x.r.set_ax(u16::from_le_bytes(word)),
            Operand::Write(_) => Full::write(x, address(x, op, offset), u16::from_le_bytes(word))?,
            Operand::None | Operand::Read(_) => {}
        }
    }
    if x.cpu.fpu.error_pending() && !pending {
        let now = x.now();
        let reply = x.world.bus.coprocessor_error(now);
        x.accept(reply);
    }
    Ok(Flow::Next)
}

/// The FPU finishes each instruction at once, so there is nothing to wait for.
pub fn wait(x: &mut Exec<'_>, _: &Op) -> Step {
    const BOTH: u32 = cr0::MP | cr0::TS;
    if x.cpu.system.control[0] & BOTH == BOTH { Err(Fault::NO_COPROCESSOR) } else { Ok(Flow::Next) }
}
