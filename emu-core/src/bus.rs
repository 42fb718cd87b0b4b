//! What the CPU is wired to, apart from RAM.

use std::ops::Add;

use crate::Time;

/// The width of one access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Byte = 1,
    Word = 2,
    Dword = 4,
}

impl Size {
    /// The widest that fits in so many bytes.
    #[inline]
    pub const fn of(bytes: u32) -> Self {
        match bytes {
            ..2 => Self::Byte,
            2..4 => Self::Word,
            4.. => Self::Dword,
        }
    }

    #[inline]
    pub const fn bytes(self) -> u32 {
        self as u32
    }
}

/// The board's answer to one access. It has two fields so that it is returned in the host's registers, without
/// which the handlers of device accesses could not end in tail calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    /// How much longer than an access to RAM the CPU is held.
    pub wait: Time,
    value_and_resync: u64,
}

impl Reply {
    /// `value` is what was read, or 0 for a write.
    #[inline]
    pub fn new(value: u32, wait: Time) -> Self {
        Self { wait, value_and_resync: value.into() }
    }

    /// Says whether a port access may have changed [`Bus::next_interrupt`] or [`Bus::a20`].
    #[inline]
    pub fn with_resync(self, resync: bool) -> Self {
        Self { value_and_resync: self.value_and_resync | u64::from(resync) << 32, ..self }
    }

    #[inline]
    pub fn value(self) -> u32 {
        self.value_and_resync as u32
    }

    #[inline]
    pub(crate) fn resync(self) -> bool {
        self.value_and_resync >> 32 != 0
    }
}

/// The time of each repetition of a string instruction. Even and odd ones differ where every other word
/// straddles a 32-bit bus.
#[derive(Clone, Copy)]
pub struct Pace(pub [Time; 2]);

impl Pace {
    #[inline]
    pub fn of(self, repetition: u32) -> Time {
        self.0[repetition as usize % 2]
    }

    /// The time of the first `count` repetitions.
    #[inline]
    pub fn total(self, count: u32) -> Time {
        self.0[0] * count.div_ceil(2).into() + self.0[1] * (count / 2).into()
    }

    /// How many of `count` repetitions start in less than `time`.
    #[inline]
    pub fn starts_within(self, time: Time, count: u32) -> u32 {
        if self.total(count) <= time {
            return count;
        }
        let pair = self.0[0] + self.0[1];
        let rest = time % pair;
        2 * (time / pair) as u32 + u32::from(rest > Time::ZERO) + u32::from(rest > self.0[0])
    }
}

impl Add for Pace {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self([self.0[0] + other.0[0], self.0[1] + other.0[1]])
    }
}

/// Where the values of a [`Burst`] come from.
#[derive(Clone, Copy)]
pub enum Feed<'a> {
    /// REP STOS.
    Value(u32),
    /// REP MOVS from RAM.
    Bytes(&'a [u8]),
    /// REP MOVS from device memory. Each read comes `lead` into its repetition.
    Device { address: u32, lead: Pace },
}

/// A repeated string instruction's writes to rising addresses in one page of device memory.
#[derive(Clone, Copy)]
pub struct Burst<'a> {
    pub address: u32,
    pub size: Size,
    pub count: u32,
    pub feed: Feed<'a>,
    /// The time of one repetition, waits apart. Its write comes at the end.
    pub pace: Pace,
    /// No repetition may start at or after this time.
    pub deadline: Time,
}

impl Burst<'_> {
    /// Makes the accesses one by one. Returns how many repetitions were done, and when the last one ended.
    #[inline(always)]
    pub fn one_by_one(&self, bus: &mut (impl Bus + ?Sized), mut now: Time) -> (u32, Time) {
        let (bytes, mut done) = (self.size.bytes(), 0);
        while done < self.count && now < self.deadline {
            let offset = done * bytes;
            let value = match self.feed {
                Feed::Value(value) => value,
                Feed::Bytes(data) => data[offset as usize..][..bytes as usize]
                    .iter()
                    .rfold(0, |value, &byte| value << 8 | u32::from(byte)),
                Feed::Device { address, lead } => {
                    let reply = bus.read_memory(address + offset, self.size, now + lead.of(done));
                    now += reply.wait;
                    reply.value()
                }
            };
            now += self.pace.of(done);
            now += bus.write_memory(self.address + offset, self.size, value, now).wait;
            done += 1;
        }
        (done, now)
    }
}

/// Ports, device memory and the interrupt line.
///
/// Devices are lazy: every call carries the time, which never goes back, and a device works out its state
/// from that. No answer may depend on how often [`Bus::next_interrupt`] was called.
pub trait Bus {
    /// Reads a page that `Ram` maps to a device.
    fn read_memory(&mut self, address: u32, size: Size, now: Time) -> Reply;

    fn write_memory(&mut self, address: u32, size: Size, value: u32, now: Time) -> Reply;

    /// Must have the effect and the result of [`Burst::one_by_one`].
    fn write_burst(&mut self, burst: &Burst<'_>, now: Time) -> (u32, Time) {
        burst.one_by_one(self, now)
    }

    /// Reads device memory with no side effect, for instruction fetches and debuggers.
    fn peek_memory(&self, address: u32) -> u8;

    fn read_port(&mut self, port: u16, size: Size, now: Time) -> Reply;

    fn write_port(&mut self, port: u16, size: Size, value: u32, now: Time) -> Reply;

    /// `now` or earlier if INTR is asserted; else the soonest that it can be if the CPU touches no port.
    fn next_interrupt(&mut self, now: Time) -> Time;

    /// The interrupt acknowledge cycle. Returns the vector.
    fn acknowledge_interrupt(&mut self, now: Time) -> u8;

    /// The FPU has asserted FERR#, which an AT wires to IRQ 13.
    fn coprocessor_error(&mut self, _now: Time) -> Reply {
        Reply::default()
    }

    /// Moves whenever a device has news for an observer that intercepts.
    fn revision(&self) -> u64 {
        0
    }

    /// Whether address line 20 reaches memory.
    fn a20(&self) -> bool;
}
