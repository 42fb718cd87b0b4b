//! Guest memory as the BIOS and DOS see it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A segment and an offset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FarPtr {
    pub segment: u16,
    pub offset: u16,
}

impl FarPtr {
    pub const fn new(segment: u16, offset: u16) -> Self {
        Self { segment, offset }
    }

    /// Where interrupt `number`'s vector is kept.
    pub const fn vector(number: u8) -> Self {
        Self::new(0, number as u16 * 4)
    }

    #[inline]
    pub const fn linear(self) -> u32 {
        self.segment as u32 * 16 + self.offset as u32
    }

    /// `bytes` further on, wrapping within the segment.
    #[inline]
    pub const fn plus(self, bytes: u16) -> Self {
        Self::new(self.segment, self.offset.wrapping_add(bytes))
    }
}

impl fmt::Display for FarPtr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04X}:{:04X}", self.segment, self.offset)
    }
}

/// The first two bytes of a service trap: an encoding that no x86 defines.
pub(crate) const TRAP_OPCODE: [u8; 2] = [0xFE, 0x38];

/// An instruction that stops the CPU so that Rust code can carry out service `id`. It works only in ROM.
pub const fn service_trap(id: u16) -> [u8; 4] {
    [TRAP_OPCODE[0], TRAP_OPCODE[1], id as u8, (id >> 8) as u8]
}

/// The address space. Reading takes `&mut self` because a read of video memory loads the VGA's latches.
pub trait Memory {
    fn load(&mut self, linear: u32) -> u8;

    fn store(&mut self, linear: u32, value: u8);

    /// Fills `buffer`, wrapping within the segment.
    fn read_bytes(&mut self, at: FarPtr, buffer: &mut [u8]) {
        for (index, byte) in buffer.iter_mut().enumerate() {
            *byte = self.read_u8(at.plus(index as u16));
        }
    }

    /// Stores `bytes`, wrapping within the segment.
    fn write_bytes(&mut self, at: FarPtr, bytes: &[u8]) {
        for (index, &byte) in bytes.iter().enumerate() {
            self.write_u8(at.plus(index as u16), byte);
        }
    }

    fn read_u8(&mut self, at: FarPtr) -> u8 {
        self.load(at.linear())
    }

    fn write_u8(&mut self, at: FarPtr, value: u8) {
        self.store(at.linear(), value);
    }

    fn read_u16(&mut self, at: FarPtr) -> u16 {
        u16::from_le_bytes([self.read_u8(at), self.read_u8(at.plus(1))])
    }

    fn write_u16(&mut self, at: FarPtr, value: u16) {
        self.write_bytes(at, &value.to_le_bytes());
    }

    fn read_u32(&mut self, at: FarPtr) -> u32 {
        u32::from(self.read_u16(at)) | u32::from(self.read_u16(at.plus(2))) << 16
    }

    fn write_u32(&mut self, at: FarPtr, value: u32) {
        self.write_bytes(at, &value.to_le_bytes());
    }

    fn read_far(&mut self, at: FarPtr) -> FarPtr {
        FarPtr { offset: self.read_u16(at), segment: self.read_u16(at.plus(2)) }
    }

    fn write_far(&mut self, at: FarPtr, value: FarPtr) {
        self.write_u16(at, value.offset);
        self.write_u16(at.plus(2), value.segment);
    }
}
