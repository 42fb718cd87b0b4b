//! REP MOVS and REP STOS, many elements at a time, with the result and the time of doing them one by one.

use crate::access::{Address, Full};
use crate::cache::mark;
use crate::exec::Exec;
use crate::op::Op;
use crate::ram::PAGE_SIZE;
use crate::width::Width;
use crate::{Burst, FarPtr, Feed, Flags, Pace, Time};

/// Elements that all lie in one kind of memory.
#[derive(Clone, Copy)]
struct Span {
    start: usize,
    count: u32,
    device: bool,
    /// The price of each access beyond an aligned one.
    penalty: Pace,
}

/// As many as `most` elements upwards from `at`, as far as the first that bears a `forbidden` mark.
#[inline(always)]
fn span<W: Width>(x: &Exec<'_>, at: Address, most: u32, forbidden: u8) -> Option<Span> {
    let start = FarPtr::new(x.r.segment(at.segment), u16::try_from(at.offset).ok()?).linear();
    let room = (0x1_0000 - at.offset).min(PAGE_SIZE - start % PAGE_SIZE);
    let mut count = most.min(room / W::BYTES);
    let bytes = &x.marks[start as usize..][..(count * W::BYTES) as usize];
    let is_barred = |marks: u8| marks & forbidden & !mark::DEVICE != 0;
    if is_barred(*bytes.first()?) || x.r.flags.control & Flags::DF != 0 {
        return None;
    }
    let marks = bytes.iter().fold(0, |all, marks| all | marks);
    if is_barred(marks) {
        count = bytes.iter().take_while(|&&marks| !is_barred(marks)).count() as u32 / W::BYTES;
    }
    let penalty = Pace(
        [0, W::BYTES].map(|skip| Full::misalignment::<W>(x, Address::new(at.segment, at.offset + skip))),
    );
    let span = Span { start: start as usize, count, device: marks & mark::DEVICE != 0, penalty };
    (count > 0).then_some(span)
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
        Some(from) if from.device => {
            Feed::Device { address: from.start as u32, lead: rate(op) + from.penalty }
        }
        Some(from) => Feed::Bytes(&x.bytes[from.start..][..(to.count * W::BYTES) as usize]),
    };
    let pace = from.map_or(rate(op), |from| rate(op) + from.penalty) + to.penalty;
    let burst =
        Burst { address: to.start as u32, size: W::SIZE, count: to.count, feed, pace, deadline: x.deadline };
    let (done, end) = x.world.bus.write_burst(&burst, now);
    x.charge(end - now);
    done
}

#[inline(always)]
pub fn copy<W: Width>(x: &mut Exec<'_>, op: &Op, from: Address, to: Address, most: u32) -> u32 {
    let most = in_time(x, rate(op), most);
    let Some(from) = span::<W>(x, from, most, mark::SLOW_READ) else { return 0 };
    let Some(to) = span::<W>(x, to, from.count, mark::SLOW_WRITE) else { return 0 };
    if to.device {
        return burst::<W>(x, op, to, Some(from), 0);
    }
    if from.device {
        return 0;
    }
    // A copy that overtakes its source must see its own writes.
    let clear = to.start.checked_sub(from.start).map_or(u32::MAX, |gap| gap as u32 / W::BYTES);
    let pace = rate(op) + from.penalty + to.penalty;
    let count = in_time(x, pace, to.count.min(clear));
    x.bytes.copy_within(from.start..from.start + (count * W::BYTES) as usize, to.start);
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
    let bytes = &mut x.bytes[to.start..][..(count * W::BYTES) as usize];
    bytes.chunks_exact_mut(W::BYTES as usize).for_each(|element| value.store(element, 0));
    x.charge(pace.total(count));
    count
}
