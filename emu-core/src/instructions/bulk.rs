//! Repeated string instructions, many elements at a time, with the result and the time of doing them one by one.

use std::ops::Range;

use super::arithmetic::subtract;
use crate::access::{Address, Full};
use crate::cache::mark;
use crate::exec::Exec;
use crate::op::Op;
use crate::ram::PAGE_SIZE;
use crate::width::{ACCUMULATOR, Width};
use crate::{Burst, FarPtr, Feed, Flags, Pace, Time};

/// A comparison may end at any element, so it looks no further ahead than this.
const MOST_COMPARED: u32 = 64;

/// Elements that all lie in one kind of memory, in the direction that DF gives.
#[derive(Clone, Copy)]
struct Span {
    first: u32,
    count: u32,
    device: bool,
    /// The price of each access beyond an aligned one.
    penalty: Pace,
}

#[inline(always)]
fn is_descending(x: &Exec<'_>) -> bool {
    x.r.flags.control & Flags::DF != 0
}

#[inline(always)]
fn linear(x: &Exec<'_>, at: Address) -> u32 {
    FarPtr::new(x.r.segment(at.segment), at.offset as u16).linear()
}

/// The bytes of `count` elements, starting with the one at `first`.
#[inline(always)]
fn extent<W: Width>(x: &Exec<'_>, first: u32, count: u32) -> Range<usize> {
    let start = if is_descending(x) { first + W::BYTES - count * W::BYTES } else { first };
    start as usize..(start + count * W::BYTES) as usize
}

/// As many as `most` elements from `at`, as far as the first that bears a `forbidden` mark. Only RAM descends.
#[inline(always)]
fn span<W: Width>(x: &Exec<'_>, at: Address, most: u32, forbidden: u8) -> Option<Span> {
    let first = linear(x, at);
    let above = 0x1_0000u32.checked_sub(at.offset)?.min(PAGE_SIZE - first % PAGE_SIZE);
    let (room, forbidden) = match is_descending(x) {
        true if above < W::BYTES => return None,
        true => (at.offset.min(first % PAGE_SIZE) + W::BYTES, forbidden),
        false => (above, forbidden & !mark::DEVICE),
    };
    if x.marks[first as usize] & forbidden != 0 {
        return None;
    }
    let mut count = most.min(room / W::BYTES);
    let bytes = &x.marks[extent::<W>(x, first, count)];
    let marks = bytes.iter().fold(0, |all, marks| all | marks);
    if marks & forbidden != 0 {
        let is_free = |&&marks: &&u8| marks & forbidden == 0;
        let free = match is_descending(x) {
            true => bytes.iter().rev().take_while(is_free).count(),
            false => bytes.iter().take_while(is_free).count(),
        };
        count = free as u32 / W::BYTES;
    }
    let penalty = Pace(
        [0, W::BYTES].map(|skip| Full::misalignment::<W>(x, Address::new(at.segment, at.offset + skip))),
    );
    (count > 0).then_some(Span { first, count, device: marks & mark::DEVICE != 0, penalty })
}

/// How many of `count` repetitions can start before the deadline at this pace.
#[inline(always)]
fn in_time(x: &Exec<'_>, pace: Pace, count: u32) -> u32 {
    pace.starts_within(x.deadline - x.now(), count)
}

#[inline(always)]
fn rate(op: &Op) -> Pace {
    Pace([Time::from_ticks(op.extra.into()); 2])
}

/// Hands the writes to the bus, which knows how long each one holds the CPU.
#[inline(always)]
fn burst<W: Width>(x: &mut Exec<'_>, op: &Op, to: Span, from: Option<Span>, value: u32) -> u32 {
    let now = x.now();
    let feed = match from {
        None => Feed::Value(value),
        Some(from) if from.device => Feed::Device { address: from.first, lead: rate(op) + from.penalty },
        Some(from) => Feed::Bytes(&x.bytes[extent::<W>(x, from.first, to.count)]),
    };
    let pace = from.map_or(rate(op), |from| rate(op) + from.penalty) + to.penalty;
    let burst = Burst { address: to.first, size: W::SIZE, count: to.count, feed, pace, deadline: x.deadline };
    let (done, end) = x.world.bus.write_burst(&burst, now);
    x.charge(end - now);
    done
}

#[inline(always)]
pub fn copy<W: Width>(x: &mut Exec<'_>, op: &Op, from: Address, to: Address, most: u32) -> u32 {
    let is_device = |at: Address| x.marks[linear(x, at) as usize] & mark::DEVICE != 0;
    if is_device(from) && !is_device(to) {
        return 0;
    }
    // A copy that overtakes its source must see its own writes.
    let (ahead, behind) = if is_descending(x) { (from, to) } else { (to, from) };
    let clear = linear(x, ahead).checked_sub(linear(x, behind)).map_or(most, |gap| gap / W::BYTES);
    let most = in_time(x, rate(op), most.min(clear));
    let Some(from) = span::<W>(x, from, most, mark::SLOW_READ) else { return 0 };
    let Some(to) = span::<W>(x, to, from.count, mark::SLOW_WRITE) else { return 0 };
    if to.device {
        return burst::<W>(x, op, to, Some(from), 0);
    }
    let pace = rate(op) + from.penalty + to.penalty;
    let count = in_time(x, pace, to.count);
    let (from, to) = (extent::<W>(x, from.first, count), extent::<W>(x, to.first, count));
    x.bytes.copy_within(from, to.start);
    x.charge(pace.total(count));
    count
}

#[inline(always)]
pub fn fill<W: Width>(x: &mut Exec<'_>, op: &Op, value: W, to: Address, most: u32) -> u32 {
    let Some(to) = span::<W>(x, to, in_time(x, rate(op), most), mark::SLOW_WRITE) else { return 0 };
    if to.device {
        return burst::<W>(x, op, to, None, value.unsigned());
    }
    let pace = rate(op) + to.penalty;
    let count = in_time(x, pace, to.count);
    let bytes = extent::<W>(x, to.first, count);
    x.bytes[bytes].chunks_exact_mut(W::BYTES as usize).for_each(|element| value.store(element, 0));
    x.charge(pace.total(count));
    count
}

/// CMPS with the elements at `from`, or else SCAS. Stops after the first whose ZF is `until_zf`.
#[inline(always)]
pub fn compare<W: Width>(
    x: &mut Exec<'_>,
    op: &Op,
    from: Option<Address>,
    to: Address,
    most: u32,
    until_zf: bool,
) -> u32 {
    let ram = |at: Address, most: u32| span::<W>(x, at, most, mark::SLOW_READ).filter(|span| !span.device);
    let Some(to) = ram(to, most.min(MOST_COMPARED)) else { return 0 };
    let from = match from.map(|from| ram(from, to.count)) {
        Some(None) => return 0,
        from => from.flatten(),
    };
    let pace = from.map_or(rate(op), |from| rate(op) + from.penalty) + to.penalty;
    let count = in_time(x, pace, from.unwrap_or(to).count);
    let step = if is_descending(x) { W::BYTES.wrapping_neg() } else { W::BYTES };
    let pair = |index: u32| {
        let element =
            |span: Span| W::load(&x.bytes[..], span.first.wrapping_add(index.wrapping_mul(step)) as usize);
        (from.map_or(W::get(&x.r, ACCUMULATOR), element), element(to))
    };
    let Some(last) = count.checked_sub(1) else { return 0 };
    let last = (0..last).find(|&index| matches!(pair(index), (a, b) if (a == b) == until_zf)).unwrap_or(last);
    let (a, b) = pair(last);
    subtract(&mut x.r.flags, a, b, false);
    x.charge(pace.total(last + 1));
    last + 1
}
