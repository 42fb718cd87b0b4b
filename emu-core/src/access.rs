//! The two ways in which an instruction reaches memory.

use crate::cache::{Cache, mark};
use crate::exec::Exec;
use crate::op::Fault;
use crate::prefetch::Prefetched;
use crate::ram::PAGE_SIZE;
use crate::width::Width;
use crate::{Access, Chip, Event, FarPtr, Flags, Page, Seg, Size, Time};

#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub segment: Seg,
    pub offset: u32,
}

impl Address {
    #[inline(always)]
    pub fn new(segment: Seg, offset: impl Into<u32>) -> Self {
        Self { segment, offset: offset.into() }
    }

    /// The linear address, if it is aligned: such an access cannot leave its segment, its page or its bus word.
    #[inline(always)]
    fn aligned<W: Width>(self, x: &Exec<'_>) -> Option<u32> {
        let linear = FarPtr::new(x.r.segment(self.segment), self.offset as u16).linear();
        (self.offset & !(0x1_0000 - W::BYTES) == 0).then_some(linear)
    }
}

#[inline(always)]
fn every_byte<W: Width>(marks: u8) -> u32 {
    (u32::from(marks) * 0x0101_0101) & W::MASK
}

pub(crate) trait Path {
    fn read<W: Width>(x: &mut Exec<'_>, at: Address) -> Result<W, Fault>;

    fn write<W: Width>(x: &mut Exec<'_>, at: Address, value: W) -> Result<(), Fault>;

    /// Reads, modifies and writes. `change` runs only if both accesses will succeed.
    fn update<W: Width>(
        x: &mut Exec<'_>,
        at: Address,
        change: impl FnOnce(&mut Flags, W) -> W,
    ) -> Result<(), Fault>;

    /// Fails on the fast path. Call it before changing anything.
    fn require_full() -> Result<(), Fault>;

    /// Fails if a write to `at` would.
    fn probe_write<W: Width>(x: &Exec<'_>, at: Address) -> Result<(), Fault>;

    /// Tells an observer that wants them of a call or return.
    fn report_transfer(x: &mut Exec<'_>, event: impl FnOnce() -> Event);
}

/// Aligned accesses to plain memory that holds no code and that nobody watches.
pub(crate) struct Fast;

impl Fast {
    #[inline(always)]
    fn index<W: Width>(x: &Exec<'_>, at: Address, forbidden: u8) -> Result<usize, Fault> {
        match at.aligned::<W>(x) {
            Some(linear) if !x.marked::<W>(linear, forbidden) => Ok(linear as usize),
            _ => {
                std::hint::cold_path();
                Err(Fault::NOT_FAST)
            }
        }
    }
}

impl Path for Fast {
    #[inline(always)]
    fn read<W: Width>(x: &mut Exec<'_>, at: Address) -> Result<W, Fault> {
        Ok(W::load(&x.bytes[..], Self::index::<W>(x, at, mark::SLOW_READ)?))
    }

    #[inline(always)]
    fn write<W: Width>(x: &mut Exec<'_>, at: Address, value: W) -> Result<(), Fault> {
        let index = Self::index::<W>(x, at, mark::SLOW_WRITE)?;
        value.store(&mut x.bytes[..], index);
        Ok(())
    }

    #[inline(always)]
    fn update<W: Width>(
        x: &mut Exec<'_>,
        at: Address,
        change: impl FnOnce(&mut Flags, W) -> W,
    ) -> Result<(), Fault> {
        let index = Self::index::<W>(x, at, mark::SLOW_READ | mark::SLOW_WRITE)?;
        change(&mut x.r.flags, W::load(&x.bytes[..], index)).store(&mut x.bytes[..], index);
        Ok(())
    }

    #[inline(always)]
    fn require_full() -> Result<(), Fault> {
        Err(Fault::NOT_FAST)
    }

    #[inline(always)]
    fn probe_write<W: Width>(x: &Exec<'_>, at: Address) -> Result<(), Fault> {
        Self::index::<W>(x, at, mark::SLOW_WRITE).map(drop)
    }

    #[inline(always)]
    fn report_transfer(_: &mut Exec<'_>, _: impl FnOnce() -> Event) {}
}

/// Any access, with its faults, waits and side effects.
pub(crate) struct Full;

impl Full {
    /// Faults if `bytes` bytes at `at` run past the end of the segment. The 808x wraps instead.
    #[inline(always)]
    pub fn check_limit(x: &Exec<'_>, at: Address, bytes: u32) -> Result<(), Fault> {
        if at.offset <= 0x1_0000 - bytes || x.chip.is_808x() {
            Ok(())
        } else if at.segment == Seg::Ss && x.chip != Chip::I80286 {
            Err(Fault::STACK)
        } else {
            Err(Fault::GENERAL_PROTECTION)
        }
    }

    /// The time of the extra bus cycle that an access at `at` needs, if any.
    #[inline(always)]
    pub fn misalignment<W: Width>(x: &Exec<'_>, at: Address) -> Time {
        let lanes = x.chip.bus().bytes() - 1;
        let spills = (at.offset & lanes) + ((W::BYTES - 1) & lanes) > lanes;
        if spills { x.world.penalties.misaligned } else { Time::ZERO }
    }

    /// The linear address of `at` if it is aligned, and so in one piece, in device memory that nobody watches.
    #[inline(always)]
    fn plain_device<W: Width>(x: &Exec<'_>, at: Address) -> Option<u32> {
        let linear = at.aligned::<W>(x)?;
        let marks = W::load(&x.marks[..], linear as usize).unsigned();
        (marks == every_byte::<W>(mark::DEVICE) && !x.everything).then_some(linear)
    }

    /// The index of an access that would be fast if it were aligned, with that difference charged.
    #[inline(always)]
    fn plain_ram<W: Width>(x: &mut Exec<'_>, at: Address, forbidden: u8) -> Option<usize> {
        let linear = FarPtr::new(x.r.segment(at.segment), at.offset as u16).linear();
        // A single step may be running code that the marks do not know of.
        let plain = at.offset <= 0x1_0000 - W::BYTES && !x.marked::<W>(linear, forbidden) && !x.attention;
        plain.then(|| {
            x.charge(Self::misalignment::<W>(x, at));
            linear as usize
        })
    }

    /// The physical address of an access that an intercepting observer has asked to hear of.
    #[inline(always)]
    fn watched<W: Width>(x: &Exec<'_>, at: Address, watch: u8) -> Option<u32> {
        let linear = || FarPtr::new(x.r.segment(at.segment), at.offset as u16).linear();
        x.interceptable.then(|| x.map.physical(linear())).filter(|&address| x.marked::<W>(address, watch))
    }

    #[inline(always)]
    fn announce_write<W: Width>(x: &mut Exec<'_>, at: Address) -> Result<(), Fault> {
        let watched = Self::watched::<W>(x, at, mark::WATCH_WRITE);
        watched.map_or(Ok(()), |address| x.announce(Access::Write { address, size: W::SIZE }))
    }

    /// Checks the limit and charges for misalignment. Returns the linear address of each piece, and whether the
    /// access crosses the end of a segment or page, so that the pieces are its bytes.
    #[inline(always)]
    fn pieces<W: Width>(
        x: &mut Exec<'_>,
        at: Address,
    ) -> Result<(impl Fn(u32) -> u32 + use<W>, bool), Fault> {
        Self::check_limit(x, at, W::BYTES)?;
        x.charge(Self::misalignment::<W>(x, at));
        let base = u32::from(x.r.segment(at.segment)) * 16;
        let linear = move |byte: u32| base + (at.offset.wrapping_add(byte) & 0xFFFF);
        let (first, last) = (linear(0), linear(W::BYTES - 1));
        Ok((linear, last < first || last / PAGE_SIZE != first / PAGE_SIZE))
    }

    #[inline(never)]
    fn read_likely_ram<W: Width>(x: &mut Exec<'_>, at: Address) -> Result<W, Fault> {
        match Self::plain_ram::<W>(x, at, mark::SLOW_READ) {
            Some(index) => Ok(W::load(&x.bytes[..], index)),
            None => Self::read_any(x, at),
        }
    }

    #[inline(never)]
    fn write_likely_ram<W: Width>(x: &mut Exec<'_>, at: Address, value: W) -> Result<(), Fault> {
        let Some(index) = Self::plain_ram::<W>(x, at, mark::SLOW_WRITE) else {
            return Self::write_any(x, at, value);
        };
        value.store(&mut x.bytes[..], index);
        Ok(())
    }

    #[inline(never)]
    fn read_any<W: Width>(x: &mut Exec<'_>, at: Address) -> Result<W, Fault> {
        if let Some(address) = Self::watched::<W>(x, at, mark::WATCH_READ) {
            x.announce(Access::Read { address, size: W::SIZE })?;
        }
        let (linear, split) = Self::pieces::<W>(x, at)?;
        if !split {
            return Ok(x.read_linear(linear(0)));
        }
        Ok(W::truncate(
            (0..W::BYTES).map(|byte| x.read_linear::<u8>(linear(byte)).unsigned() << (8 * byte)).sum(),
        ))
    }

    #[inline(never)]
    fn write_any<W: Width>(x: &mut Exec<'_>, at: Address, value: W) -> Result<(), Fault> {
        Self::announce_write::<W>(x, at)?;
        let (linear, split) = Self::pieces::<W>(x, at)?;
        if split {
            (0..W::BYTES)
                .for_each(|byte| x.write_linear(linear(byte), (value.unsigned() >> (8 * byte)) as u8));
        } else {
            x.write_linear(linear(0), value);
        }
        Ok(())
    }
}

impl Path for Full {
    #[inline(always)]
    fn read<W: Width>(x: &mut Exec<'_>, at: Address) -> Result<W, Fault> {
        match Self::plain_device::<W>(x, at) {
            Some(address) => Ok(x.read_device(address)),
            None => Self::read_likely_ram(x, at),
        }
    }

    #[inline(always)]
    fn write<W: Width>(x: &mut Exec<'_>, at: Address, value: W) -> Result<(), Fault> {
        match Self::plain_device::<W>(x, at) {
            Some(address) => x.write_device(address, value),
            None => Self::write_likely_ram(x, at, value)?,
        }
        Ok(())
    }

    #[inline(always)]
    fn update<W: Width>(
        x: &mut Exec<'_>,
        at: Address,
        change: impl FnOnce(&mut Flags, W) -> W,
    ) -> Result<(), Fault> {
        if Self::watched::<W>(x, at, mark::WATCH_READ).is_none() {
            Self::announce_write::<W>(x, at)?;
        }
        let value = Self::read(x, at)?;
        x.interceptable = false;
        let value = change(&mut x.r.flags, value);
        Self::write(x, at, value)
    }

    #[inline(always)]
    fn require_full() -> Result<(), Fault> {
        Ok(())
    }

    #[inline(always)]
    fn probe_write<W: Width>(x: &Exec<'_>, at: Address) -> Result<(), Fault> {
        Self::check_limit(x, at, W::BYTES)
    }

    #[inline(always)]
    fn report_transfer(x: &mut Exec<'_>, event: impl FnOnce() -> Event) {
        if x.interest.calls {
            x.report(event);
        }
    }
}

impl Exec<'_> {
    /// A byte of any page, with no side effect.
    pub fn peek(&self, linear: u32) -> u8 {
        let physical = self.map.physical(linear);
        match (self.map.page(physical), self.bytes.get(physical as usize)) {
            (Page::Ram | Page::Rom, Some(&byte)) => byte,
            _ => self.world.bus.peek_memory(physical),
        }
    }

    #[inline(always)]
    fn marked<W: Width>(&self, physical: u32, marks: u8) -> bool {
        W::load(&self.marks[..], physical as usize).unsigned() & every_byte::<W>(marks) != 0
    }

    #[inline(always)]
    fn read_device<W: Width>(&mut self, address: u32) -> W {
        let now = self.now();
        let reply = self.world.bus.read_memory(address, W::SIZE, now);
        self.charge(reply.wait);
        W::truncate(reply.value())
    }

    #[inline(always)]
    fn write_device<W: Width>(&mut self, address: u32, value: W) {
        let now = self.now();
        let reply = self.world.bus.write_memory(address, W::SIZE, value.unsigned(), now);
        self.charge(reply.wait);
    }

    #[inline(always)]
    fn read_linear<W: Width>(&mut self, linear: u32) -> W {
        let address = self.map.physical(linear);
        let value = if self.marked::<u8>(address, mark::DEVICE) {
            self.read_device(address)
        } else {
            W::load(&self.bytes[..], address as usize)
        };
        if self.everything || self.marked::<W>(address, mark::WATCH_READ) {
            self.report(move || Event::Read { address, size: W::SIZE, value: value.unsigned() });
        }
        value
    }

    #[inline(always)]
    fn write_linear<W: Width>(&mut self, linear: u32, value: W) {
        let address = self.map.physical(linear);
        if self.everything || self.marked::<W>(address, mark::WATCH_WRITE) {
            self.report_write(address, W::SIZE, value.unsigned());
        }
        if self.marked::<u8>(address, mark::DEVICE) {
            self.write_device(address, value);
        } else if !self.marked::<u8>(address, mark::ROM) {
            self.write_ram(address, value);
        }
    }

    #[inline(never)]
    fn write_ram<W: Width>(&mut self, address: u32, value: W) {
        for (address, byte) in (address..address + W::BYTES).zip(value.unsigned().to_le_bytes()) {
            if self.bytes[address as usize] != byte {
                Prefetched::before_store(self, address);
                self.attention |= Cache::note_store(self.marks, self.stale, address);
                self.bytes[address as usize] = byte;
            }
        }
    }

    #[cold]
    fn report_write(&mut self, address: u32, size: Size, value: u32) {
        let old = (0..size.bytes()).map(|byte| u32::from(self.peek(address + byte)) << (8 * byte)).sum();
        self.report(move || Event::Write { address, size, old, value });
    }
}
