//! How one op hands over to the next: by a tail call, within a block and from block to block.

use crate::access::{Fast, Full};
use crate::exec::Exec;
use crate::ledger::Ledger;
use crate::op::{Fault, Flow, Instruction, Op, Role, Step};
use crate::timing::Pipeline;
use crate::{Exit, FarPtr};

pub(crate) fn fast<I: Instruction>(x: &mut Exec<'_>, ops: &[Op]) {
    let [op, next, ..] = ops else { return };
    match I::execute::<Fast>(x, op) {
        Ok(Flow::Timed) if x.budget.is_overdrawn() => leave(x, &ops[1..]),
        Ok(Flow::Next | Flow::Timed) => (next.handlers.fast)(x, &ops[1..]),
        Ok(Flow::Branch(ip)) => match x.ops.get(op.link as usize..) {
            Some(target @ [first, ..]) if can_chain(x, op, first) => enter(x, op, target),
            _ => jump(x, ops, ip),
        },
        Ok(Flow::Jump(ip)) => match guess(x, ip) {
            Some(target @ [first, ..]) if can_chain(x, op, first) => enter(x, op, target),
            _ => jump(x, ops, ip),
        },
        Ok(Flow::Repeat) | Err(_) => full::<I>(x, ops),
    }
}

#[inline(never)]
pub(crate) fn full<I: Instruction>(x: &mut Exec<'_>, ops: &[Op]) {
    run_full(x, ops, I::execute::<Full>);
}

/// Runs `ops[0]` on the full path, having first looked for its code in the CPU's cache if that is due.
#[inline(never)]
pub(crate) fn slow(x: &mut Exec<'_>, ops: &[Op]) {
    let [op, ..] = ops else { return };
    if op.settles && !x.cpu.resident.holds(op.lines) {
        return miss(x, ops);
    }
    (op.handlers.full)(x, ops);
}

#[cold]
fn miss(x: &mut Exec<'_>, ops: &[Op]) {
    let [op, ..] = ops else { return };
    // An instruction that is intercepted must leave the CPU's cache and the time as they were.
    let (resident, budget) = (x.interest.intercepts.then(|| x.cpu.resident.clone()), x.budget);
    x.fetch(op.lines);
    let charged = budget - x.budget;
    x.attention |= resident.is_some();
    (op.handlers.full)(x, ops);
    if let Some(resident) = resident.filter(|_| x.world.exit == Some(Exit::Intercepted)) {
        x.cpu.resident = resident;
        x.budget += charged;
    }
}

/// Runs `ops[0]` by `execute`, and goes on unless that left something for the run loop to see to.
#[inline(always)]
pub(crate) fn run_full(x: &mut Exec<'_>, ops: &[Op], execute: impl FnOnce(&mut Exec<'_>, &Op) -> Step) {
    let [op, next, ..] = ops else { return };
    x.begin(op, next);
    match execute(x, op) {
        Ok(Flow::Next | Flow::Timed) if x.attention || x.budget.is_overdrawn() => leave(x, &ops[1..]),
        Ok(Flow::Next | Flow::Timed) => (next.handlers.fast)(x, &ops[1..]),
        Ok(Flow::Jump(ip) | Flow::Branch(ip)) => flush_and_jump(x, ops, ip),
        Ok(Flow::Repeat) => {
            x.budget += next.remaining + Ledger::instruction(0);
            x.stop_at(op.at.offset, Pipeline::REPEATING);
        }
        Err(fault) => fail(x, ops, fault),
    }
}

#[inline(never)]
fn flush_and_jump(x: &mut Exec<'_>, ops: &[Op], ip: u16) {
    x.cpu.prefetched = None;
    jump(x, ops, ip);
}

#[cold]
fn fail(x: &mut Exec<'_>, ops: &[Op], fault: Fault) {
    let [op, next, ..] = ops else { return };
    if fault == Fault::INTERCEPTED {
        x.budget = x.opening_budget;
        return leave(x, ops);
    }
    x.raise(fault, op);
    x.budget += next.remaining;
}

/// Returns to the run loop with `ops[0]` yet to run.
#[inline(never)]
pub(crate) fn leave(x: &mut Exec<'_>, ops: &[Op]) {
    let [op, ..] = ops else { return };
    x.budget += op.remaining;
    x.stop_at(op.at.offset, op.pipeline);
    x.resume = x.ops.len().wrapping_sub(ops.len());
}

/// Goes from the end marker `ops[0]` into the block that follows, once that is known.
pub(crate) fn fall_through(x: &mut Exec<'_>, ops: &[Op]) {
    let [end, ..] = ops else { return };
    match x.ops.get(end.link as usize..) {
        Some(target @ [first, ..]) if !(x.budget - first.remaining).is_overdrawn() => enter(x, end, target),
        _ => leave(x, ops),
    }
}

/// The block at CS:`ip`, if it is the last one found at such an address.
#[inline(always)]
fn guess<'a>(x: &Exec<'a>, ip: u16) -> Option<&'a [Op]> {
    let at = FarPtr::new(x.r.cs(), ip);
    let ops = x.ops.get(x.entries[usize::from(at.linear() as u16)] as usize..)?;
    (ops.first()?.at == at).then_some(ops)
}

/// Whether a jump from `op` misses no cache line, and leaves time for the whole block that starts with `first`.
#[inline(always)]
fn can_chain(x: &Exec<'_>, op: &Op, first: &Op) -> bool {
    !(x.budget + op.refund - first.remaining).is_overdrawn() && x.cpu.resident.holds(op.lines)
}

#[inline(always)]
fn enter(x: &mut Exec<'_>, op: &Op, target: &[Op]) {
    x.budget += op.refund - target[0].remaining;
    (target[0].handlers.fast)(x, target);
}

/// Finishes a jump from `ops[0]` in every case.
#[inline(never)]
fn jump(x: &mut Exec<'_>, ops: &[Op], ip: u16) {
    let [op, ..] = ops else { return };
    x.fetch(op.lines);
    x.budget += op.refund;
    let unlinked = op.branches && x.ops.get(op.link as usize).is_none_or(|first| first.role == Role::End);
    match guess(x, ip) {
        Some(target @ [first, ..])
            if !x.attention && !unlinked && !(x.budget - first.remaining).is_overdrawn() =>
        {
            x.budget -= first.remaining;
            (first.handlers.fast)(x, target);
        }
        _ => {
            x.stop_at(ip, Pipeline::EMPTY);
            x.unlinked = (unlinked && !x.attention).then(|| x.ops.len() - ops.len());
        }
    }
}
