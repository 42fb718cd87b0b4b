//! Conventional memory, as a chain of memory control blocks that programs can read and damage.

use emu_core::{FarPtr, Memory};

use crate::error::DosError;
use crate::guest::GuestMemory;
use crate::tables::FIRST_MCB;
use crate::{Dos, text};

const MIDDLE: u8 = b'M';
const LAST: u8 = b'Z';
const FREE: u16 = 0;
const NAME: u16 = 8;
pub(crate) const FIRST_FIT: u8 = 0;
const BEST_FIT: u8 = 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryBlock {
    /// The first paragraph after the control block.
    pub segment: u16,
    pub paragraphs: u16,
    /// A PSP, or 0 if the block is free.
    pub owner: u16,
    /// The program's name, in the block that holds its PSP.
    pub name: String,
}

impl Dos {
    /// The chain, as far as it is sound.
    pub fn memory_blocks(&self, memory: &mut dyn Memory) -> Vec<MemoryBlock> {
        let mut arena = Arena(memory);
        let (mut blocks, mut next) = (Vec::new(), Some(FIRST_MCB + 1));
        while let Some(Ok(block @ Block { segment, paragraphs, owner, .. })) = next.map(|at| arena.read(at)) {
            let name =
                arena.0.string(FarPtr::new(segment - 1, NAME), 0, if owner == segment { 8 } else { 0 });
            blocks.push(MemoryBlock { segment, paragraphs, owner, name: text::decode(&name).into() });
            next = block.next();
        }
        blocks
    }
}

#[derive(Clone, Copy)]
struct Block {
    segment: u16,
    paragraphs: u16,
    owner: u16,
    is_last: bool,
}

impl Block {
    fn next(self) -> Option<u16> {
        (!self.is_last).then(|| self.segment + self.paragraphs + 1)
    }
}

/// Why a request for memory failed, and the most that could be had.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Refusal(pub DosError, pub Option<u16>);

impl From<DosError> for Refusal {
    fn from(error: DosError) -> Self {
        Self(error, None)
    }
}

impl From<Refusal> for DosError {
    fn from(refusal: Refusal) -> Self {
        refusal.0
    }
}

pub(crate) struct Arena<'a>(pub &'a mut dyn Memory);

impl Arena<'_> {
    /// Makes everything below segment `top` one free block.
    pub fn reset(&mut self, top: u16) {
        let segment = FIRST_MCB + 1;
        self.write(Block { segment, paragraphs: top.saturating_sub(segment), owner: FREE, is_last: true });
    }

    /// A block that is read ends below 1 MB, so the chain only rises and its sums cannot overflow.
    fn read(&mut self, segment: u16) -> Result<Block, DosError> {
        let at = FarPtr::new(segment.checked_sub(1).ok_or(DosError::ArenaTrashed)?, 0);
        let signature = self.0.read_u8(at);
        let (owner, paragraphs) = (self.0.read_u16(at.plus(1)), self.0.read_u16(at.plus(3)));
        let is_sound = [MIDDLE, LAST].contains(&signature) && paragraphs < u16::MAX - segment;
        is_sound
            .then_some(Block { segment, paragraphs, owner, is_last: signature == LAST })
            .ok_or(DosError::ArenaTrashed)
    }

    fn write(&mut self, block: Block) {
        let at = FarPtr::new(block.segment - 1, 0);
        self.0.write_u8(at, if block.is_last { LAST } else { MIDDLE });
        self.0.write_u16(at.plus(1), block.owner);
        self.0.write_u16(at.plus(3), block.paragraphs);
    }

    /// Joins to `block` the free blocks that follow it.
    fn coalesce(&mut self, mut block: Block) -> Result<Block, DosError> {
        while let Some(next) =
            block.next().map(|at| self.read(at)).transpose()?.filter(|next| next.owner == FREE)
        {
            block =
                Block { paragraphs: block.paragraphs + 1 + next.paragraphs, is_last: next.is_last, ..block };
            self.write(block);
        }
        Ok(block)
    }

    fn free_blocks(&mut self) -> Result<Vec<Block>, DosError> {
        let (mut free, mut next) = (Vec::new(), Some(FIRST_MCB + 1));
        while let Some(segment) = next {
            let mut block = self.read(segment)?;
            if block.owner == FREE {
                block = self.coalesce(block)?;
                free.push(block);
            }
            next = block.next();
        }
        Ok(free)
    }

    /// Cuts `block` down to `paragraphs`, and returns the free block that is left over.
    fn split(&mut self, block: Block, paragraphs: u16) -> Option<Block> {
        self.write(block);
        let spare = block.paragraphs.checked_sub(paragraphs)?.checked_sub(1)?;
        let rest = Block { segment: block.segment + paragraphs + 1, paragraphs: spare, owner: FREE, ..block };
        self.write(Block { paragraphs, is_last: false, ..block });
        self.write(rest);
        Some(rest)
    }

    pub fn largest(&mut self) -> Result<u16, DosError> {
        Ok(self.free_blocks()?.iter().map(|block| block.paragraphs).max().unwrap_or(0))
    }

    pub fn allocate(&mut self, paragraphs: u16, owner: u16, strategy: u8) -> Result<u16, Refusal> {
        // The top bits ask for upper memory, of which there is none.
        let strategy = strategy & 0x3F;
        let mut fitting = self.free_blocks()?.into_iter().filter(|block| block.paragraphs >= paragraphs);
        let chosen = match strategy {
            FIRST_FIT => fitting.next(),
            BEST_FIT => fitting.min_by_key(|block| block.paragraphs),
            _ => fitting.next_back(),
        };
        let Some(mut block) = chosen else {
            return Err(Refusal(DosError::InsufficientMemory, Some(self.largest()?)));
        };
        if strategy > BEST_FIT && block.paragraphs > paragraphs {
            block = self.split(block, block.paragraphs - paragraphs - 1).unwrap_or(block);
        }
        self.split(Block { owner, ..block }, paragraphs);
        Ok(block.segment)
    }

    /// As in MS-DOS, a block that cannot grow enough is left as large as it can be.
    pub fn resize(&mut self, segment: u16, paragraphs: u16) -> Result<(), Refusal> {
        let block = self.read(segment)?;
        let block = self.coalesce(block)?;
        if paragraphs > block.paragraphs {
            return Err(Refusal(DosError::InsufficientMemory, Some(block.paragraphs)));
        }
        self.split(block, paragraphs);
        Ok(())
    }

    pub fn size(&mut self, segment: u16) -> Result<u16, DosError> {
        Ok(self.read(segment)?.paragraphs)
    }

    pub fn set_owner(&mut self, segment: u16, owner: u16) -> Result<(), DosError> {
        let block = self.read(segment).or(Err(DosError::InvalidBlock))?;
        self.write(Block { owner, ..block });
        Ok(())
    }

    pub fn set_name(&mut self, segment: u16, name: &[u8]) {
        let mut padded = name.to_vec();
        padded.resize(8, 0);
        self.0.write_bytes(FarPtr::new(segment.wrapping_sub(1), NAME), &padded);
    }

    pub fn free(&mut self, segment: u16) -> Result<(), DosError> {
        self.set_owner(segment, FREE)
    }

    /// Frees what `owner` has in the sound part of the chain.
    pub fn free_all(&mut self, owner: u16) {
        let mut next = Some(FIRST_MCB + 1);
        while let Some(Ok(block)) = next.map(|at| self.read(at)) {
            if block.owner == owner {
                self.write(Block { owner: FREE, ..block });
            }
            next = block.next();
        }
    }
}
