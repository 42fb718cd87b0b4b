//! Pays for a long service with interrupts on, as the real one runs, so that music plays on and no key or
//! tick is lost while a file loads. The debt is kept on the guest's stack, so services may nest.

use emu_core::{FarPtr, Flags, Memory, Registers, Time};

use super::rom;
use crate::Space;

/// The longest that a debt holds an interrupt up.
const STEP: Time = Time::from_micros(100);
/// A service shorter than this is paid for at once.
const SHORT: Time = STEP.times(10);
/// The instructions in one round of the ROM's loop.
const ROUND: u64 = 3;

/// Sends the CPU to the ROM's loop for most of a large `space.cost`, and leaves the rest there.
pub fn defer(r: &mut Registers, space: &mut Space) {
    if space.cost < SHORT {
        return;
    }
    let steps = u16::try_from(space.cost / STEP).unwrap_or(u16::MAX);
    let rest = space.cost - STEP * steps.into();
    for word in [r.flags.bits() as u16, r.cs(), r.ip, steps] {
        r.push(space, word);
    }
    r.flags.set(Flags::TF, false);
    r.set_cs_ip(FarPtr::new(rom::SEGMENT, rom::BUSY));
    space.cost = rest;
}

/// One round of the loop.
pub fn step(r: &mut Registers, space: &mut Space) {
    let left = space.read_u16(r.ss_sp()).saturating_sub(1);
    space.write_u16(r.ss_sp(), left);
    space.cost += STEP - space.board.profile.work(ROUND);
    if left == 0 {
        r.pop(space);
        super::leave(r, space);
    }
}
