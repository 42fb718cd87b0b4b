//! Decoded blocks, and the marks that keep them true to memory.
//!
//! A block runs from its entry through any conditional branches to the first unconditional one. Its times are
//! worked out for the pipeline state in which it is entered, so that state is part of its key.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};

use crate::decode::{self, Decoded};
use crate::ledger::Ledger;
use crate::op::{Op, Role, Threaded};
use crate::ram::{self, HIGH_MEMORY, Map, PAGE_SIZE, SIZE};
use crate::thread;
use crate::timing::{Penalties, Pipeline, Timer};
use crate::width::Width;
use crate::{FarPtr, Interest, Model, Page, Time};

/// Why a byte needs the full path.
pub(crate) mod mark {
    pub const CODE: u8 = 1 << 0;
    pub const ROM: u8 = 1 << 1;
    pub const DEVICE: u8 = 1 << 2;
    /// High memory while A20 is off.
    pub const WRAPPED: u8 = 1 << 3;
    pub const WATCH_READ: u8 = 1 << 4;
    pub const WATCH_WRITE: u8 = 1 << 5;

    pub const SLOW_READ: u8 = DEVICE | WRAPPED | WATCH_READ;
    pub const SLOW_WRITE: u8 = CODE | ROM | DEVICE | WRAPPED | WATCH_WRITE;
}

pub(crate) type Marks = [u8; SIZE];
/// The block that a jump is likely to find, by the low half of its linear address.
pub(crate) type Entries = [u32; 0x1_0000];

const BLOCK_OPS: usize = 48;
/// About 12 MB. The cache starts afresh when it is full.
const MOST_OPS: usize = 200_000;
/// Blocks are listed by the 256-byte lines that they cover.
const LINE: u32 = 256;
/// Each return from an interrupt starts a block in the middle of a loop. Dropping blocks that have been patched
/// this often keeps those from piling up on code that patches itself.
const MOST_PATCHES: u16 = 4096;

struct Block {
    ops: Range<usize>,
    /// Its instructions, and what is prefetched after them if it ends by falling through.
    bytes: Range<u32>,
    patches: u16,
}

pub(crate) struct Cache {
    pub ops: Vec<Op>,
    pub entries: Box<Entries>,
    pub marks: Box<Marks>,
    /// Code bytes that have changed since the last refresh.
    pub stale: Vec<u32>,
    pub interest: Interest,
    pub penalties: Penalties,
    /// See [`Ram::foreign_code`](crate::Ram::foreign_code).
    pub foreign: Option<FarPtr>,
    /// The op at which execution last stopped. Going on from there needs no new block.
    pub resume: usize,
    timer: Timer,
    blocks: Vec<Block>,
    starts: HashMap<(FarPtr, Pipeline), usize>,
    lines: Vec<Vec<usize>>,
    /// The fast handlers of ops that wait to be reported once, for coverage.
    unvisited: HashMap<usize, Threaded>,
}

/// Holds the cache between runs. A copy starts empty.
#[derive(Default)]
pub(crate) struct CacheSlot(pub Option<Box<Cache>>);

impl Clone for CacheSlot {
    fn clone(&self) -> Self {
        Self(None)
    }
}

impl CacheSlot {
    pub fn take(&mut self, model: Model, map: &Map) -> Box<Cache> {
        self.0
            .take()
            .filter(|cache| cache.timer.model == model)
            .unwrap_or_else(|| Box::new(Cache::new(model, map)))
    }
}

impl Cache {
    fn new(model: Model, map: &Map) -> Self {
        let timer = Timer::new(model);
        let mut cache = Self {
            // Index 0 is where an empty entry leads.
            ops: vec![Op { remaining: Ledger::UNAFFORDABLE, ..Op::end(FarPtr::default(), Pipeline::EMPTY) }],
            entries: ram::zeroed(),
            marks: ram::zeroed(),
            stale: Vec::new(),
            interest: Interest::default(),
            penalties: timer.penalties(),
            foreign: None,
            resume: 0,
            timer,
            blocks: Vec::new(),
            starts: HashMap::new(),
            lines: vec![Vec::new(); SIZE / LINE as usize],
            unvisited: HashMap::new(),
        };
        for start in (0..SIZE as u32).step_by(PAGE_SIZE as usize) {
            match map.page(start) {
                Page::Ram => {}
                Page::Rom => cache.mark(start..start + PAGE_SIZE, mark::ROM, true),
                Page::Device => cache.mark(start..start + PAGE_SIZE, mark::DEVICE, true),
            }
        }
        cache.a20_changed(map);
        cache
    }

    fn mark(&mut self, bytes: Range<u32>, marks: u8, set: bool) {
        let bytes = bytes.start as usize..(bytes.end as usize).min(SIZE);
        for byte in self.marks.get_mut(bytes).unwrap_or_default() {
            *byte = if set { *byte | marks } else { *byte & !marks };
        }
    }

    /// Notes that the byte at `physical` is changing. Returns whether it is code.
    #[inline(always)]
    pub fn note_store(marks: &Marks, stale: &mut Vec<u32>, physical: u32) -> bool {
        let code = marks[physical as usize] & mark::CODE != 0;
        if code {
            stale.push(physical);
        }
        code
    }

    pub fn a20_changed(&mut self, map: &Map) {
        self.mark(HIGH_MEMORY, mark::WRAPPED, !map.a20);
        for line in HIGH_MEMORY.start / LINE..HIGH_MEMORY.end / LINE {
            while let Some(&block) = self.lines[line as usize].last() {
                self.discard(block);
            }
        }
    }

    pub fn set_interest(&mut self, wanted: &Interest) {
        if self.interest == *wanted {
            return;
        }
        let old = std::mem::replace(&mut self.interest, wanted.clone());
        for (interest, set) in [(&old, false), (wanted, true)] {
            interest.reads.iter().for_each(|bytes| self.mark(bytes.clone(), mark::WATCH_READ, set));
            interest.writes.iter().for_each(|bytes| self.mark(bytes.clone(), mark::WATCH_WRITE, set));
        }
        if (old.coverage, old.calls) != (wanted.coverage, wanted.calls) {
            self.clear();
        }
        for &address in old.instructions.symmetric_difference(&wanted.instructions) {
            for block in self.blocks_over(address) {
                self.discard(block);
            }
        }
    }

    fn clear(&mut self) {
        for block in std::mem::take(&mut self.blocks) {
            self.mark(block.bytes, mark::CODE, false);
        }
        self.ops.truncate(1);
        self.entries.fill(0);
        self.starts.clear();
        self.lines.iter_mut().for_each(Vec::clear);
        self.unvisited.clear();
    }

    /// The index of the op for `at`, or `None` where code cannot be cached.
    #[inline]
    pub fn find(&mut self, at: FarPtr, pipeline: Pipeline, bytes: &[u8; SIZE]) -> Option<usize> {
        let entry = usize::from(at.linear() as u16);
        let is_at = |index: usize| {
            self.ops
                .get(index)
                .is_some_and(|op| op.at == at && op.pipeline == pipeline && op.role != Role::End)
        };
        if let Some(index) =
            [self.entries[entry] as usize, self.resume].into_iter().find(|&index| is_at(index))
        {
            return Some(index);
        }
        let index = self.starts.get(&(at, pipeline)).copied().or_else(|| self.build(at, pipeline, bytes))?;
        if pipeline == Pipeline::EMPTY {
            self.entries[entry] = index as u32;
        }
        if let Some(end) = self.ops.get_mut(self.resume)
            && (end.role, end.at, end.pipeline) == (Role::End, at, pipeline)
        {
            end.link = index as u32;
        }
        Some(index)
    }

    /// One instruction and an end marker, outside the cache.
    pub fn decode_alone(
        &mut self,
        at: FarPtr,
        pipeline: Pipeline,
        in_rom: bool,
        fetch: impl Fn(FarPtr) -> u8,
    ) -> [Op; 2] {
        let (mut op, after) =
            self.compile(&decode::decode(self.timer.model.chip, at, in_rom, fetch), pipeline);
        if self.interest.coverage || self.interest.instructions.contains(&at.linear()) {
            op.role = Role::Observed;
        }
        [op, Op::end(at.plus(op.length()), after)]
    }

    /// An op whose `remaining` is its own cost, and the pipeline state after it.
    fn compile(&mut self, decoded: &Decoded, pipeline: Pipeline) -> (Op, Pipeline) {
        let cost = self.timer.cost(decoded, pipeline);
        let mut handlers = decode::select(decoded, self.timer.model);
        if cost.settles || self.interest.calls && decoded.is_call_or_return() {
            handlers.fast = thread::slow;
        }
        let op = Op {
            handlers,
            operands: decoded.operands,
            at: decoded.at,
            next_ip: decoded.at.offset.wrapping_add(decoded.length),
            remaining: Ledger::instruction(cost.fixed),
            refund: Ledger::default() - Ledger::time(Time::from_ticks(cost.extra.into())),
            link: 0,
            extra: cost.extra,
            pipeline,
            lines: cost.lines,
            settles: cost.settles,
            branches: decoded.is_branch(),
            free_bytes: decoded.free_bytes(),
            role: Role::Run,
        };
        (op, cost.after)
    }

    fn decode(&self, at: FarPtr, bytes: &[u8; SIZE]) -> Decoded {
        let in_rom = self.marks[at.linear() as usize] & mark::ROM != 0;
        decode::decode(self.timer.model.chip, at, in_rom, |at| bytes[at.linear() as usize])
    }

    #[cold]
    fn build(&mut self, start: FarPtr, entered: Pipeline, bytes: &[u8; SIZE]) -> Option<usize> {
        if self.ops.len() > MOST_OPS {
            self.clear();
        }
        let first = self.ops.len();
        let (mut at, mut pipeline, mut prefetched) = (start, entered, self.timer.model.chip.queue());
        // What follows a branch may never run.
        let mut certain = true;
        while self.ops.len() - first < BLOCK_OPS {
            let decoded = self.decode(at, bytes);
            let Some(end) = at.offset.checked_add(decoded.length) else { break };
            let marks = &self.marks[at.linear() as usize..][..usize::from(decoded.length)];
            if marks.iter().any(|marks| marks & (mark::DEVICE | mark::WRAPPED) != 0) {
                break;
            }
            let (op, after) = self.compile(&decoded, pipeline);
            self.push(op);
            self.foreign = self.foreign.or((certain && decoded.is_foreign(self.timer.model)).then_some(at));
            certain &= !decoded.instruction.is_jcc_short_or_near() && !decoded.instruction.is_jcx_short();
            (at.offset, pipeline) = (end, after);
            if decoded.ends_block() {
                prefetched = 0;
                break;
            }
        }
        if self.ops.len() == first {
            return None;
        }
        self.ops.push(Op::end(at, pipeline));
        for index in (first..self.ops.len() - 1).rev() {
            let rest = self.ops[index + 1].remaining;
            self.ops[index].remaining += rest;
            self.ops[index].refund += rest;
        }
        let covered = start.linear()..(at.linear() + prefetched).min(SIZE as u32);
        self.mark(covered.clone(), mark::CODE, true);
        lines(&covered).for_each(|line| self.lines[line].push(self.blocks.len()));
        self.blocks.push(Block { ops: first..self.ops.len(), bytes: covered, patches: 0 });
        self.starts.insert((start, entered), first);
        Some(first)
    }

    fn push(&mut self, mut op: Op) {
        let always = self.interest.instructions.contains(&op.at.linear());
        if always || self.interest.coverage {
            let fast = std::mem::replace(&mut op.handlers.fast, thread::leave);
            op.role = Role::Observed;
            if !always {
                self.unvisited.insert(self.ops.len(), fast);
            }
        }
        self.ops.push(op);
    }

    /// Lets the branch at index `from` go straight to `target` from now on, if that has been decoded.
    pub fn link(&mut self, from: usize, target: FarPtr) {
        if let Some(&index) = self.starts.get(&(target, Pipeline::EMPTY)) {
            self.ops[from].link = index as u32;
        }
    }

    /// Lets an op that was observed only for coverage run at full speed from now on.
    pub fn visited(&mut self, index: usize) {
        if self.ops[index].role == Role::Observed
            && let Some(fast) = self.unvisited.remove(&index)
        {
            (self.ops[index].handlers.fast, self.ops[index].role) = (fast, Role::Run);
        }
    }

    fn blocks_over(&self, address: u32) -> Vec<usize> {
        let near = self.lines.get((address / LINE) as usize).into_iter().flatten().copied();
        near.filter(|&block| self.blocks[block].bytes.contains(&address)).collect()
    }

    /// Brings the blocks up to date with the stores that hit them.
    #[inline]
    pub fn refresh(&mut self, bytes: &[u8; SIZE]) {
        while let Some(address) = self.stale.pop() {
            let line = (address / LINE) as usize;
            // Backwards, because discarding a block takes it off this list.
            for position in (0..self.lines[line].len()).rev() {
                let block = self.lines[line][position];
                if self.blocks[block].bytes.contains(&address) && !self.patch(block, address, bytes) {
                    self.discard(block);
                }
            }
        }
    }

    /// Gives the op over `address` its new operands, unless more than those has changed.
    fn patch(&mut self, block: usize, address: u32, bytes: &[u8; SIZE]) -> bool {
        self.blocks[block].patches += 1;
        if self.blocks[block].patches == MOST_PATCHES {
            return false;
        }
        let ops = self.blocks[block].ops.clone();
        let index = ops.start + self.ops[ops].partition_point(|op| op.at.linear() <= address) - 1;
        let op = &mut self.ops[index];
        if op.role == Role::End {
            return true;
        }
        let end = (op.at.linear() + u32::from(op.length())) as usize;
        let free = end - usize::from(op.free_bytes)..end;
        if !free.contains(&(address as usize)) {
            return self.decode_again(index, bytes);
        }
        op.operands.immediate = match free.len() {
            1 => u8::load(bytes, free.start).signed(),
            2 => u16::load(bytes, free.start).signed(),
            _ => u32::load(bytes, free.start).signed(),
        } as u32;
        true
    }

    #[inline(never)]
    fn decode_again(&mut self, index: usize, bytes: &[u8; SIZE]) -> bool {
        let (old, next) = (self.ops[index], self.ops[index + 1]);
        let (new, after) = self.compile(&self.decode(old.at, bytes), old.pipeline);
        let same = std::ptr::fn_addr_eq(new.handlers.full, old.handlers.full)
            && (new.next_ip, new.remaining, new.extra)
                == (old.next_ip, old.remaining - next.remaining, old.extra)
            && (new.free_bytes, after) == (old.free_bytes, next.pipeline);
        if same {
            (self.ops[index].operands, self.ops[index].link) = (new.operands, 0);
        }
        same
    }

    fn discard(&mut self, block: usize) {
        let (ops, bytes) = (self.blocks[block].ops.clone(), self.blocks[block].bytes.clone());
        let first = self.ops[ops.start];
        self.starts.remove(&(first.at, first.pipeline));
        let entry = &mut self.entries[usize::from(first.at.linear() as u16)];
        if *entry as usize == ops.start {
            *entry = 0;
        }
        // Branches that are linked to it find no time for it, and so are linked anew.
        self.ops[ops.start].remaining = Ledger::UNAFFORDABLE;
        self.ops[ops].iter_mut().for_each(|op| op.role = Role::End);
        self.mark(bytes.clone(), mark::CODE, false);
        for line in lines(&bytes) {
            self.lines[line].retain(|&other| other != block);
            for position in 0..self.lines[line].len() {
                let other = &self.blocks[self.lines[line][position]].bytes;
                self.mark(other.start.max(bytes.start)..other.end.min(bytes.end), mark::CODE, true);
            }
        }
    }
}

fn lines(bytes: &Range<u32>) -> Range<usize> {
    (bytes.start / LINE) as usize..bytes.end.div_ceil(LINE) as usize
}
