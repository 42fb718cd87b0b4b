//! The driver of the Extended Memory Specification 3.0. It has no upper memory blocks to give.

use std::collections::BTreeMap;
use std::ops::Range;

use emu_core::{FarPtr, Memory, Reg, Registers, Seg};
use serde::{Deserialize, Serialize};

use super::extended::{self, HMA_END};
use crate::Space;
use crate::bios::rom;

const HANDLES: u16 = 128;
pub const HMA_KIB: u16 = 64;

/// What BL holds when AX is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Error {
    NotImplemented = 0x80,
    HmaInUse = 0x91,
    HmaNotAllocated = 0x93,
    OutOfMemory = 0xA0,
    OutOfHandles = 0xA1,
    BadHandle = 0xA2,
    BadSourceHandle = 0xA3,
    BadSourceOffset = 0xA4,
    BadDestinationHandle = 0xA5,
    BadDestinationOffset = 0xA6,
    BadLength = 0xA7,
    NotLocked = 0xAA,
    Locked = 0xAB,
    LockCountOverflow = 0xAC,
    NoUpperMemory = 0xB1,
    BadUpperBlock = 0xB2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Block {
    /// Counted from the end of the HMA.
    start_kib: u16,
    kib: u16,
    locks: u8,
}

impl Block {
    fn address(self) -> u32 {
        HMA_END + u32::from(self.start_kib) * 1024
    }

    fn bytes(self) -> u32 {
        u32::from(self.kib) * 1024
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Xms {
    pool_kib: u16,
    blocks: BTreeMap<u16, Block>,
    in_use: bool,
    hma_allocated: bool,
    a20_enabled_globally: bool,
    a20_enabled_locally: u16,
}

impl Xms {
    pub fn new(extended_kib: u16) -> Self {
        Self { pool_kib: extended_kib.saturating_sub(HMA_KIB), ..Self::default() }
    }

    /// The driver leaves extended memory to INT 15h's callers until it is asked for more than its version.
    pub fn is_in_use(&self) -> bool {
        self.in_use
    }

    /// The free runs in KiB, taking handle `except`'s block as free.
    fn gaps(&self, except: u16) -> Vec<Range<u32>> {
        let blocks = self.blocks.iter().filter(|&(&handle, block)| handle != except && block.kib > 0);
        let mut used: Vec<_> =
            blocks.map(|(_, block)| (u32::from(block.start_kib), u32::from(block.kib))).collect();
        used.push((self.pool_kib.into(), 0));
        used.sort_unstable();
        let mut free_from = 0;
        used.into_iter().map(|(start, kib)| std::mem::replace(&mut free_from, start + kib)..start).collect()
    }

    /// Gives `handle` the first place that fits.
    fn place(&mut self, handle: u16, kib: u32) -> Result<Block, Error> {
        let gap = self.gaps(handle).into_iter().find(|gap| gap.len() >= kib as usize);
        let block =
            Block { start_kib: gap.ok_or(Error::OutOfMemory)?.start as u16, kib: kib as u16, locks: 0 };
        self.blocks.insert(handle, block);
        Ok(block)
    }

    fn block(&mut self, handle: u16) -> Result<&mut Block, Error> {
        self.blocks.get_mut(&handle).ok_or(Error::BadHandle)
    }

    fn unlocked(&mut self, handle: u16) -> Result<Block, Error> {
        Some(*self.block(handle)?).filter(|block| block.locks == 0).ok_or(Error::Locked)
    }

    fn free_handles(&self) -> u16 {
        HANDLES.saturating_sub(self.blocks.len() as u16)
    }
}

/// INT 2Fh with AH=43h.
pub fn multiplex(r: &mut Registers) {
    match r.al() {
        0x00 => r.set_al(0x80),
        0x10 => r.set_far(Seg::Es, Reg::Bx, FarPtr::new(rom::SEGMENT, rom::XMS_ENTRY)),
        _ => {}
    }
}

/// The driver's entry point.
pub fn call(r: &mut Registers, space: &mut Space) {
    space.work(80);
    match function(r, space) {
        Ok(ax) => r.set_ax(ax),
        Err(error) => {
            r.set_ax(0);
            r.set_bl(error as u8);
        }
    }
}

/// By AH. Returns AX, which is 1 for plain success.
fn function(r: &mut Registers, space: &mut Space) -> Result<u16, Error> {
    let xms = &mut space.board.xms;
    xms.in_use |= r.ah() != 0;
    // With bit 7 set, a function takes its size in 32 bits.
    let size = |reg: Reg| if r.ah() < 0x80 { r.word(reg).into() } else { r.dword(reg) };
    match r.ah() {
        // Version, the driver's revision, and that there is an HMA
        0x00 => {
            r.set_bx(0x0310);
            r.set_dx(1);
            return Ok(0x0300);
        }
        // Request and release the HMA
        0x01 if xms.hma_allocated => return Err(Error::HmaInUse),
        0x02 if !xms.hma_allocated => return Err(Error::HmaNotAllocated),
        0x01 | 0x02 => xms.hma_allocated = r.ah() == 0x01,
        // Enable and disable A20, globally and locally
        ah @ 0x03..=0x06 => {
            match ah {
                0x05 => xms.a20_enabled_locally = xms.a20_enabled_locally.saturating_add(1),
                0x06 => xms.a20_enabled_locally = xms.a20_enabled_locally.saturating_sub(1),
                _ => xms.a20_enabled_globally = ah == 0x03,
            }
            let enabled = xms.a20_enabled_globally || xms.a20_enabled_locally > 0;
            space.set_a20(enabled);
            r.set_bl(0);
        }
        // Query A20
        0x07 => {
            r.set_bl(0);
            return Ok(space.a20().into());
        }
        // The largest free block, and the total
        0x08 | 0x88 => {
            let gaps = xms.gaps(0);
            let sizes = gaps.iter().map(|gap| gap.len() as u16);
            if r.ah() == 0x88 {
                r.set_dword(Reg::Ax, 0);
                r.set_dword(Reg::Dx, 0);
                r.set_dword(Reg::Cx, HMA_END + u32::from(xms.pool_kib) * 1024 - 1);
            }
            r.set_dx(sizes.clone().sum());
            r.set_bl(0);
            return sizes.max().filter(|&largest| largest > 0).ok_or(Error::OutOfMemory);
        }
        // Allocate
        0x09 | 0x89 => {
            let kib = size(Reg::Dx);
            r.set_dx(0);
            let handle = (1..=HANDLES).find(|handle| !xms.blocks.contains_key(handle));
            let handle = handle.ok_or(Error::OutOfHandles)?;
            xms.place(handle, kib)?;
            r.set_dx(handle);
            r.set_bl(0);
        }
        // Free
        0x0A => {
            xms.unlocked(r.dx())?;
            xms.blocks.remove(&r.dx());
            r.set_bl(0);
        }
        0x0B => move_block(r.far(Seg::Ds, Reg::Si), space)?,
        // Lock, which gives the physical address, and unlock
        0x0C => {
            let block = xms.block(r.dx())?;
            block.locks = block.locks.checked_add(1).ok_or(Error::LockCountOverflow)?;
            r.set_dx((block.address() >> 16) as u16);
            r.set_bx(block.address() as u16);
        }
        0x0D => {
            let block = xms.block(r.dx())?;
            block.locks = block.locks.checked_sub(1).ok_or(Error::NotLocked)?;
        }
        // Handle information
        0x0E => {
            let block = *xms.block(r.dx())?;
            r.set_bx(u16::from_be_bytes([block.locks, xms.free_handles() as u8]));
            r.set_dx(block.kib);
        }
        0x8E => {
            let block = *xms.block(r.dx())?;
            r.set_bh(block.locks);
            r.set_cx(xms.free_handles());
            r.set_dword(Reg::Dx, block.kib.into());
        }
        // Reallocate
        0x0F | 0x8F => {
            let old = xms.unlocked(r.dx())?;
            let new = xms.place(r.dx(), size(Reg::Bx))?;
            if new.address() != old.address() {
                extended::copy(space, old.address(), new.address(), old.bytes().min(new.bytes()));
            }
        }
        // Request, release and reallocate an upper memory block
        0x10 => {
            r.set_dx(0);
            return Err(Error::NoUpperMemory);
        }
        0x11 | 0x12 => return Err(Error::BadUpperBlock),
        ah => {
            space.unsupported(format!("XMS AH={ah:02X}h"));
            return Err(Error::NotImplemented);
        }
    }
    Ok(1)
}

/// `request` holds the length, then a handle and an offset for each end. Handle 0 takes a far pointer.
fn move_block(request: FarPtr, space: &mut Space) -> Result<(), Error> {
    let length = space.read_u32(request);
    let mut address = |end: FarPtr, bad_handle: Error, bad_offset: Error| {
        let (base, size, offset) = match space.read_u16(end) {
            0 => (0, HMA_END, space.read_far(end.plus(2)).linear()),
            handle => {
                let block = *space.board.xms.block(handle).or(Err(bad_handle))?;
                (block.address(), block.bytes(), space.read_u32(end.plus(2)))
            }
        };
        let room = size.checked_sub(offset).ok_or(bad_offset)?;
        if length <= room && length.is_multiple_of(2) { Ok(base + offset) } else { Err(Error::BadLength) }
    };
    let source = address(request.plus(4), Error::BadSourceHandle, Error::BadSourceOffset)?;
    let destination = address(request.plus(10), Error::BadDestinationHandle, Error::BadDestinationOffset)?;
    extended::copy(space, source, destination, length);
    Ok(())
}
