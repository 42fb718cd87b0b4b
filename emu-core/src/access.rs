//! The two ways in which an instruction reaches memory.

use crate::cache::{Cache, mark};
use crate::exec::Exec;
use crate::op::Fault;
use crate::prefetch::Prefetched;
use crate::ram::PAGE_SIZE;
use crate::width::Width;
use crate::{Chip, Event, FarPtr, Flags, Page, Seg, Size, Time};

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
    fn report_transfer(x: &mut Exec<'_>, event: Event);
}

/// Aligned accesses to plain memory that holds no code and that nobody watches.
pub(crate) struct Fast;

impl Fast {
    /// An aligned access cannot leave its segment, its page or its bus word.
    #[inline(always)]
    fn index<W: Width>(x: &Exec<'_>, at: Address, forbidden: u8) -> Result<usize, Fault> {
        let index = FarPtr::new(x.r.segment(at.segment), at.offset as u16).linear() as usize;
        let misplaced = at.offset & !(0x1_0000 - W::BYTES) != 0;
        if misplaced || W::load(&x.marks[..], index).unsigned() & (u32::from(forbidden) * 0x0101_0101) != 0 {
            std::hint::cold_path();
            return Err(Fault::NOT_FAST);
        }
        Ok(index)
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
    fn report_transfer(_: &mut Exec<'_>, _: Event) {}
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

    /// Checks the limit and charges for misalignment. Also says whether the access crosses the end of a segment
    /// or page, so that its bytes must go one by one.
    #[inline(always)]
    fn start<W: Width>(x: &mut Exec<'_>, at: Address) -> Result<(FarPtr, bool), Fault> {
        Self::check_limit(x, at, W::BYTES)?;
        let pointer = FarPtr::new(x.r.segment(at.segment), at.offset as u16);
        if at.offset.is_multiple_of(W::BYTES) {
            return Ok((pointer, false));
        }
        x.charge(Self::misalignment::<W>(x, at));
        let last = pointer.plus(W::BYTES as u16 - 1).linear();
        Ok((pointer, last < pointer.linear() || last / PAGE_SIZE != pointer.linear() / PAGE_SIZE))
    }
}

impl Path for Full {
    #[inline(never)]
    fn read<W: Width>(x: &mut Exec<'_>, at: Address) -> Result<W, Fault> {
        let (pointer, split) = Self::start::<W>(x, at)?;
        if !split {
            return Ok(x.read_linear(pointer.linear()));
        }
        let bytes = (0..W::BYTES)
            .map(|byte| x.read_linear::<u8>(pointer.plus(byte as u16).linear()).unsigned() << (8 * byte));
        Ok(W::truncate(bytes.sum()))
    }

    #[inline(never)]
    fn write<W: Width>(x: &mut Exec<'_>, at: Address, value: W) -> Result<(), Fault> {
        let (pointer, split) = Self::start::<W>(x, at)?;
        if !split {
            x.write_linear(pointer.linear(), value);
            return Ok(());
        }
        for byte in 0..W::BYTES {
            x.write_linear(pointer.plus(byte as u16).linear(), (value.unsigned() >> (8 * byte)) as u8);
        }
        Ok(())
    }

    #[inline(always)]
    fn update<W: Width>(
        x: &mut Exec<'_>,
        at: Address,
        change: impl FnOnce(&mut Flags, W) -> W,
    ) -> Result<(), Fault> {
        let value = Self::read(x, at)?;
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
    fn report_transfer(x: &mut Exec<'_>, event: Event) {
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
        W::load(&self.marks[..], physical as usize).unsigned() & (u32::from(marks) * 0x0101_0101) != 0
    }

    #[inline(always)]
    fn read_linear<W: Width>(&mut self, linear: u32) -> W {
        let address = self.map.physical(linear);
        let value = if self.marked::<u8>(address, mark::DEVICE) {
            let now = self.now();
            let reply = self.world.bus.read_memory(address, W::SIZE, now);
            W::truncate(self.accept(reply))
        } else {
            W::load(&self.bytes[..], address as usize)
        };
        if self.world.observer.is_some()
            && (self.interest.everything || self.marked::<W>(address, mark::WATCH_READ))
        {
            self.report(Event::Read { address, size: W::SIZE, value: value.unsigned() });
        }
        value
    }

    #[inline(always)]
    fn write_linear<W: Width>(&mut self, linear: u32, value: W) {
        let address = self.map.physical(linear);
        if self.world.observer.is_some()
            && (self.interest.everything || self.marked::<W>(address, mark::WATCH_WRITE))
        {
            self.report_write(address, W::SIZE, value.unsigned());
        }
        if self.marked::<u8>(address, mark::DEVICE) {
            let now = self.now();
            let reply = self.world.bus.write_memory(address, W::SIZE, value.unsigned(), now);
            self.accept(reply);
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
        self.report(Event::Write { address, size, old, value });
    }
}
