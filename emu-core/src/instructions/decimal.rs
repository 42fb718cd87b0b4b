//! Adjustments for decimal arithmetic.

use super::arithmetic::{add, logical, subtract};
use crate::Flags;
use crate::exec::Exec;
use crate::op::{Fault, Flow, Op, Step};

fn low_digit_carries(x: &Exec<'_>) -> bool {
    x.r.al() & 0x0F > 9 || x.r.flags.af()
}

fn correct<const SUBTRACT: bool>(x: &mut Exec<'_>, correction: u8) -> u8 {
    let al = x.r.al();
    if SUBTRACT {
        subtract(&mut x.r.flags, al, correction, false)
    } else {
        add(&mut x.r.flags, al, correction, false)
    }
}

/// DAA and DAS. Affect SF, ZF, AF, PF and CF.
pub fn adjust_packed<const SUBTRACT: bool>(x: &mut Exec<'_>, _: &Op) -> Step {
    let (al, low) = (x.r.al(), low_digit_carries(x));
    let limit = if x.chip.is_808x() && x.r.flags.af() { 0x9F } else { 0x99 };
    let high = al > limit || x.r.flags.cf;
    let result = correct::<SUBTRACT>(x, u8::from(low) * 0x06 + u8::from(high) * 0x60);
    x.r.set_al(result);
    x.r.flags.set(Flags::AF, low);
    x.r.flags.cf = high || SUBTRACT && low && al < 6 && !x.chip.is_808x();
    Ok(Flow::Next)
}

/// AAA and AAS. Affect AF and CF.
pub fn adjust_unpacked<const SUBTRACT: bool>(x: &mut Exec<'_>, _: &Op) -> Step {
    let adjust = low_digit_carries(x);
    let al = correct::<SUBTRACT>(x, u8::from(adjust) * 6);
    // From the 286 on, a carry out of AL reaches AH as well.
    let carries = u8::from(adjust) + u8::from(x.r.flags.cf && !x.chip.is_808x());
    x.r.set_ah(if SUBTRACT { x.r.ah().wrapping_sub(carries) } else { x.r.ah().wrapping_add(carries) });
    x.r.set_al(al & 0x0F);
    x.r.flags.set(Flags::AF | Flags::CF, adjust);
    Ok(Flow::Next)
}

/// Affects SF, ZF and PF.
pub fn aam(x: &mut Exec<'_>, op: &Op) -> Step {
    let (al, base) = (x.r.al(), op.operands.immediate as u8);
    if base == 0 {
        // The flags are those of the trial subtraction that found the overflow.
        logical::<u8>(&mut x.r.flags, if x.chip.is_808x() { 0 } else { u32::from(al >> 1) });
        return Err(Fault::DIVIDE_ERROR);
    }
    let digit = logical(&mut x.r.flags, (al % base).into());
    x.r.set_ax(u16::from_le_bytes([digit, al / base]));
    Ok(Flow::Next)
}

/// Affects SF, ZF and PF.
pub fn aad(x: &mut Exec<'_>, op: &Op) -> Step {
    let sum = correct::<false>(x, x.r.ah().wrapping_mul(op.operands.immediate as u8));
    x.r.set_ax(sum.into());
    Ok(Flow::Next)
}
