//! The frames of a program that was not watched, from the return addresses on its stack.
//!
//! Stale addresses lie among the live ones, so one counts only if the call before it can lead to the code that
//! runs in the next frame inwards.

use std::collections::BTreeSet;

use emu_core::{FarPtr, Memory, Source, Time};
use emu_machine::Machine;
use iced_x86::FlowControl;

use super::{CallStack, Entry, Frame, HEADROOM, height};
use crate::code::{Code, Peek, in_rom};

/// The search ends after this many bytes with no frame.
const LARGEST_FRAME: u32 = 0x2000;
/// The most instructions that are decoded to follow one function, and for the whole stack.
const LARGEST_FUNCTION: usize = 10_000;
const BUDGET: usize = 200_000;
/// How far a `switch` is taken to jump.
const SWITCH_REACH: u16 = 0x2000;
const IRQ_VECTORS: [std::ops::Range<u8>; 2] = [0x08..0x10, 0x70..0x78];
/// The bits of FLAGS that are known in a hardware interrupt's frame: IF, and three that never change.
const KNOWN_FLAGS: u16 = 0x022A;
const INTERRUPTED_FLAGS: u16 = 0x0202;

impl CallStack {
    /// The best guess at the stack of a machine whose calls were not observed.
    pub fn recover(machine: &Machine) -> Self {
        let r = &machine.cpu().registers;
        let mut search = Search { machine, budget: BUDGET };
        let (mut frames, mut inner, mut last) = (Vec::new(), r.cs_ip(), height(r.ss_sp()));
        for offset in (last..0xFFFF).step_by(2) {
            if offset - last > LARGEST_FRAME {
                break;
            }
            let slot = FarPtr::new(r.ss(), offset as u16);
            if let Some((entry, from, target, returns_to)) = search.frame(slot, inner) {
                // A function that has a frame pointer begins by pushing its caller's.
                let saved = [Peek(machine).read_u16(slot.plus(2u16.wrapping_neg())), r.si(), r.di()];
                // The deeper the later, and all before any real call.
                let entered = Time::from_ticks(u64::from(0x1_0000 - offset));
                frames.push(Frame { entry, from, target, returns_to, entered, slot, ceiling: 0, saved });
                (inner, last) = (from, offset);
            }
        }
        let frames = frames.into_iter().rev().map(|frame| Frame { ceiling: last + HEADROOM, ..frame });
        // Nothing has been called when a program starts.
        let frames = if machine.now() == Time::ZERO { Vec::new() } else { frames.collect() };
        Self { frames, ..Self::default() }
    }
}

struct Search<'a> {
    machine: &'a Machine,
    budget: usize,
}

impl Search<'_> {
    /// How the code at `inner` was entered, from where, at what address and to return where, if `slot` tells.
    fn frame(&mut self, slot: FarPtr, inner: FarPtr) -> Option<(Entry, FarPtr, FarPtr, FarPtr)> {
        let mut memory = Peek(self.machine);
        let far = memory.read_far(slot);
        let near = FarPtr::new(inner.segment, far.offset);
        for (returns_to, is_far) in [(far, true), (near, false)] {
            for length in [3u16, 5, 2, 4] {
                let code = Code::read(self.machine, returns_to.plus(length.wrapping_neg()));
                if code.next() == returns_to
                    && let Some((entry, target)) = self.call(&code, is_far, inner)
                {
                    return Some((entry, code.at, target, returns_to));
                }
            }
        }
        if memory.read_u16(slot.plus(4)) & KNOWN_FLAGS != INTERRUPTED_FLAGS || far.segment == 0 {
            return None;
        }
        IRQ_VECTORS.into_iter().flatten().find_map(|vector| {
            let target = memory.read_far(FarPtr::vector(vector));
            self.leads(target, inner).then_some((
                Entry::Interrupt(vector, Source::Hardware),
                far,
                target,
                far,
            ))
        })
    }

    fn call(&mut self, code: &Code, is_far: bool, inner: FarPtr) -> Option<(Entry, FarPtr)> {
        let instruction = &code.instruction;
        if let Some(vector) = code.interrupt().filter(|_| is_far) {
            let target = Peek(self.machine).read_far(FarPtr::vector(vector));
            // A service may send the CPU anywhere in ROM.
            let leads = in_rom(self.machine, inner) || self.leads(target, inner);
            return leads.then_some((Entry::Interrupt(vector, Source::Software), target));
        }
        let is_near = instruction.is_call_near() || instruction.is_call_near_indirect();
        let fits = if is_near { !is_far } else { is_far };
        match (instruction.flow_control(), code.target()) {
            (FlowControl::Call, Some(target)) if fits => {
                self.leads(target, inner).then_some((Entry::Call, target))
            }
            (FlowControl::IndirectCall, _) if fits => Some((Entry::Call, inner)),
            _ => None,
        }
    }

    /// Whether code that starts at `start` can reach `goal` without calling it.
    fn leads(&mut self, start: FarPtr, goal: FarPtr) -> bool {
        let (mut open, mut seen) = (vec![start], BTreeSet::new());
        while let Some(at) = open.pop().filter(|_| seen.len() < LARGEST_FUNCTION && self.budget > 0) {
            if at.linear() == goal.linear() {
                return true;
            }
            if !seen.insert(at.linear()) {
                continue;
            }
            self.budget -= 1;
            let code = Code::read(self.machine, at);
            match code.instruction.flow_control() {
                FlowControl::Return => {}
                FlowControl::Exception if !in_rom(self.machine, at) => {}
                FlowControl::UnconditionalBranch => open.extend(code.target()),
                FlowControl::ConditionalBranch => open.extend(code.target().into_iter().chain([code.next()])),
                FlowControl::IndirectBranch => {
                    if goal.segment == at.segment && goal.offset.wrapping_sub(at.offset) < SWITCH_REACH {
                        return true;
                    }
                }
                _ => open.push(code.next()),
            }
        }
        false
    }
}
