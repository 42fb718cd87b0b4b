//! The frames of a program that was not watched, from the return addresses on its stack.
//!
//! Stale addresses lie among the live ones. Each is a link from the code that it may have called, worth more if
//! the call is seen to lead there, and the chain of links that is worth most wins.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use emu_core::{FarPtr, Memory, Source, Time};
use emu_machine::Machine;
use iced_x86::FlowControl;

use super::{CallStack, Entry, Frame, HEADROOM, height};
use crate::code::{Code, Peek, in_rom};

/// The search ends after this many bytes with no better chain.
const LARGEST_FRAME: u32 = 0x2000;
/// How many chains are followed at once.
const MOST_CHAINS: usize = 24;
/// The most instructions that are decoded to follow one function, and for the whole stack.
const LARGEST_FUNCTION: usize = 10_000;
const BUDGET: usize = 200_000;
/// How far a `switch` is taken to jump.
const SWITCH_REACH: u16 = 0x2000;
const IRQ_VECTORS: [std::ops::Range<u8>; 2] = [0x08..0x10, 0x70..0x78];
/// The bits of FLAGS that are known in a hardware interrupt's frame: IF, and three that never change.
const KNOWN_FLAGS: u16 = 0x022A;
const INTERRUPTED_FLAGS: u16 = 0x0202;
/// What a call or INT can begin with, segment prefixes included.
const FIRST_BYTES: [u8; 8] = [0xE8, 0x9A, 0xFF, 0xCD, 0x26, 0x2E, 0x36, 0x3E];

// What a link is worth: a call that leads to the code, one through a pointer, and an interrupt whose handler does.
const SEEN: i32 = 3;
const UNSEEN: i32 = -1;
const INTERRUPTED: i32 = 1;

/// A way in which a slot's address may have been pushed.
#[derive(Clone, Copy)]
struct Link {
    entry: Entry,
    from: FarPtr,
    /// `None` through a pointer.
    target: Option<FarPtr>,
    returns_to: FarPtr,
    is_far: bool,
}

/// The outer end of a chain that begins at the running code.
#[derive(Clone, Copy)]
struct Chain {
    at: FarPtr,
    worth: i32,
    /// Its outermost frame, and the index of the chain without that.
    last: Option<(Frame, usize)>,
}

impl CallStack {
    /// The best guess at the stack of a machine whose calls were not observed.
    pub fn recover(machine: &Machine) -> Self {
        // Nothing has been called when a program starts.
        if machine.now() == Time::ZERO {
            return Self::default();
        }
        let r = &machine.cpu().registers;
        let mut search = Search { machine, budget: BUDGET, bodies: BTreeMap::new() };
        let (mut chains, mut open) = (vec![Chain { at: r.cs_ip(), worth: 0, last: None }], vec![0]);
        let (mut best, mut top) = (0, height(r.ss_sp()));
        for offset in (top..0xFFFF).step_by(2) {
            let known = chains.len();
            let longer = search.extend(FarPtr::new(r.ss(), offset as u16), &chains, &open);
            chains.extend(longer);
            open.extend(known..chains.len());
            open.sort_by_key(|&index| (Reverse(chains[index].worth), Reverse(index)));
            open.truncate(MOST_CHAINS);
            if let Some(whole) = (known..chains.len()).find(|&index| {
                search.is_start_up(chains[index].at) && chains[index].worth >= chains[best].worth + UNSEEN
            }) {
                (best, top) = (whole, offset);
                break;
            }
            if chains[open[0]].worth > chains[best].worth {
                (best, top) = (open[0], offset);
            } else if offset - top > LARGEST_FRAME {
                break;
            }
        }
        let links = std::iter::successors(chains[best].last, |&(_, inner)| chains[inner].last);
        Self {
            frames: links.map(|(frame, _)| Frame { ceiling: top + HEADROOM, ..frame }).collect(),
            ..Self::default()
        }
    }
}

/// The code that can be reached from one address without a call.
#[derive(Default)]
struct Body {
    instructions: BTreeSet<u32>,
    switches: Vec<FarPtr>,
}

struct Search<'a> {
    machine: &'a Machine,
    budget: usize,
    bodies: BTreeMap<FarPtr, Body>,
}

impl Search<'_> {
    /// For each link that `slot` may hold, the best chain that it makes of one of the `open` ones.
    fn extend(&mut self, slot: FarPtr, chains: &[Chain], open: &[usize]) -> Vec<Chain> {
        let r = &self.machine.cpu().registers;
        // A function that has a frame pointer begins by pushing its caller's.
        let saved = [Peek(self.machine).read_u16(slot.plus(2u16.wrapping_neg())), r.si(), r.di()];
        // The deeper the later, and all before any real call.
        let entered = Time::from_ticks(0x1_0000 - u64::from(slot.offset));
        let links = self.links(slot, open.iter().map(|&index| chains[index].at.segment).collect());
        let best = |link: Link| {
            let worths = open.iter().filter_map(|&index| {
                Some((chains[index].worth + self.worth(link, chains[index].at)?, index))
            });
            // Of equals, the nearer: the other lies among the variables of the frame that it claims to be.
            let (worth, inner) = worths.max_by_key(|&(worth, index)| (worth, Reverse(index)))?;
            let (Link { entry, from, returns_to, .. }, target) =
                (link, link.target.unwrap_or(chains[inner].at));
            let frame = Frame { entry, from, target, returns_to, entered, slot, ceiling: 0, saved };
            Some(Chain { at: from, worth, last: Some((frame, inner)) })
        };
        links.into_iter().filter_map(best).collect()
    }

    /// A near address may be in any of `segments`.
    fn links(&self, slot: FarPtr, segments: BTreeSet<u16>) -> Vec<Link> {
        let mut memory = Peek(self.machine);
        let far = memory.read_far(slot);
        let near = segments.into_iter().map(|segment| (FarPtr::new(segment, far.offset), false));
        let calls = near.chain([(far, true)]).flat_map(|(returns_to, is_far)| {
            (2..=5).filter_map(move |length| self.call(returns_to, length, is_far))
        });
        let is_interrupt =
            memory.read_u16(slot.plus(4)) & KNOWN_FLAGS == INTERRUPTED_FLAGS && far.segment != 0;
        let interrupts = IRQ_VECTORS.into_iter().flatten().filter(|_| is_interrupt).map(|vector| Link {
            entry: Entry::Interrupt(vector, Source::Hardware),
            from: far,
            target: Some(memory.read_far(FarPtr::vector(vector))),
            returns_to: far,
            is_far: true,
        });
        calls.chain(interrupts).collect()
    }

    /// The call or INT of this length that ends at `returns_to`.
    fn call(&self, returns_to: FarPtr, length: u16, is_far: bool) -> Option<Link> {
        let from = returns_to.plus(length.wrapping_neg());
        FIRST_BYTES.contains(&self.machine.peek(from.linear())).then_some(())?;
        let code = Some(Code::read(self.machine, from)).filter(|code| code.next() == returns_to)?;
        let is_near = code.instruction.is_call_near() || code.instruction.is_call_near_indirect();
        let (entry, target) = match (code.interrupt(), code.instruction.flow_control()) {
            (Some(vector), _) => (
                Entry::Interrupt(vector, Source::Software),
                Some(Peek(self.machine).read_far(FarPtr::vector(vector))),
            ),
            (_, FlowControl::Call | FlowControl::IndirectCall) => (Entry::Call, code.target()),
            _ => return None,
        };
        (is_near != is_far).then_some(Link { entry, from, target, returns_to, is_far })
    }

    /// `None` if the link cannot have led to the code at `inner`.
    fn worth(&mut self, link: Link, inner: FarPtr) -> Option<i32> {
        match (link.entry, link.target) {
            _ if !link.is_far && link.from.segment != inner.segment => None,
            (_, None) => Some(UNSEEN),
            (Entry::Interrupt(_, Source::Hardware), Some(target)) => {
                self.leads(target, inner).then_some(INTERRUPTED)
            }
            (_, Some(target)) if self.leads(target, inner) => Some(SEEN),
            // A service may send the CPU anywhere in ROM.
            (Entry::Interrupt(..), _) if in_rom(self.machine, inner) => Some(INTERRUPTED),
            _ => None,
        }
    }

    /// Whether `at` is in the code that a C program begins with. Nothing has called it, and any address
    /// beyond is not on the stack.
    fn is_start_up(&mut self, at: FarPtr) -> bool {
        self.machine.dos().programs().last().is_some_and(|program| program.load_segment == at.segment)
            && self.body(FarPtr::new(at.segment, 0)).instructions.contains(&at.linear())
    }

    fn leads(&mut self, start: FarPtr, goal: FarPtr) -> bool {
        let body = self.body(start);
        let is_case =
            |at: &FarPtr| goal.segment == at.segment && goal.offset.wrapping_sub(at.offset) < SWITCH_REACH;
        body.instructions.contains(&goal.linear()) || body.switches.iter().any(is_case)
    }

    fn body(&mut self, start: FarPtr) -> &Body {
        self.bodies.entry(start).or_insert_with(|| {
            let (mut open, mut body) = (vec![start], Body::default());
            while let Some(at) =
                open.pop().filter(|_| body.instructions.len() < LARGEST_FUNCTION && self.budget > 0)
            {
                if !body.instructions.insert(at.linear()) {
                    continue;
                }
                self.budget -= 1;
                let code = Code::read(self.machine, at);
                match code.instruction.flow_control() {
                    FlowControl::Return => {}
                    FlowControl::Exception if !in_rom(self.machine, at) => {}
                    FlowControl::UnconditionalBranch => open.extend(code.target()),
                    FlowControl::ConditionalBranch => {
                        open.extend(code.target().into_iter().chain([code.next()]))
                    }
                    FlowControl::IndirectBranch => body.switches.push(at),
                    _ => open.push(code.next()),
                }
            }
            body
        })
    }
}
