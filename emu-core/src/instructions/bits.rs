//! The 386's bit tests and scans.

use crate::Flags;
use crate::access::{Full, Path};
use crate::exec::Exec;
use crate::op::{Flow, Kind, Op, Step};
use crate::operand::{Any, Source, address};
use crate::width::Width;

/// What BT, BTS, BTR and BTC do to the bit.
pub trait Change {
    fn apply(value: u32, mask: u32) -> Option<u32>;
}

pub struct Keep;
pub struct Set;
pub struct Reset;
pub struct Complement;

impl Change for Keep {
    fn apply(_: u32, _: u32) -> Option<u32> {
        None
    }
}

impl Change for Set {
    fn apply(value: u32, mask: u32) -> Option<u32> {
        Some(value | mask)
    }
}

impl Change for Reset {
    fn apply(value: u32, mask: u32) -> Option<u32> {
        Some(value & !mask)
    }
}

impl Change for Complement {
    fn apply(value: u32, mask: u32) -> Option<u32> {
        Some(value ^ mask)
    }
}

/// Copies a bit to CF. A bit number in a register is signed, and reaches outside a memory operand.
pub fn test<W: Width, C: Change>(x: &mut Exec<'_>, op: &Op) -> Step {
    let number = Any::<1>::read::<W, Full>(x, op)?.signed();
    let mask = 1 << (number as u32 % W::BITS);
    let skip =
        if op.operands.kinds[1] == Kind::Register { (number >> 3) as u32 & !(W::BYTES - 1) } else { 0 };
    let place = (op.operands.kinds[0] == Kind::Memory).then(|| address(x, op, skip));
    let value: W = match place {
        Some(at) => Full::read(x, at)?,
        None => W::get(&x.r, op.operands.slots[0]),
    };
    match (C::apply(value.unsigned(), mask).map(W::truncate), place) {
        (Some(changed), Some(at)) => Full::write(x, at, changed)?,
        (Some(changed), None) => changed.set(&mut x.r, op.operands.slots[0]),
        (None, _) => {}
    }
    x.r.flags.cf = value.unsigned() & mask != 0;
    Ok(Flow::Next)
}

/// BSF and BSR. A source of 0 sets ZF and leaves the destination alone.
pub fn scan<W: Width, const FORWARD: bool>(x: &mut Exec<'_>, op: &Op) -> Step {
    let source = Any::<1>::read::<W, Full>(x, op)?.unsigned();
    x.r.flags.set(Flags::ZF, source == 0);
    if source != 0 {
        let index = if FORWARD { source.trailing_zeros() } else { source.ilog2() };
        W::truncate(index).set(&mut x.r, op.operands.slots[0]);
        x.charge_units(op, if FORWARD { index } else { W::BITS - 1 - index });
    }
    Ok(Flow::Timed)
}
