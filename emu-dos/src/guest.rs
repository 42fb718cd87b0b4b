//! Strings and buffers in guest memory.

use emu_core::{FarPtr, Memory};

/// The longest path that DOS reads.
const MAX_PATH: u16 = 128;

pub(crate) trait GuestMemory: Memory {
    fn array<const N: usize>(&mut self, at: FarPtr) -> [u8; N] {
        let mut bytes = [0; N];
        self.read_bytes(at, &mut bytes);
        bytes
    }

    /// The bytes before `terminator`, at most `limit` of them.
    fn string(&mut self, at: FarPtr, terminator: u8, limit: u16) -> Vec<u8> {
        (0..limit).map(|index| self.read_u8(at.plus(index))).take_while(|&byte| byte != terminator).collect()
    }

    fn asciiz(&mut self, at: FarPtr) -> Vec<u8> {
        self.string(at, 0, MAX_PATH)
    }

    fn write_asciiz(&mut self, at: FarPtr, text: &[u8]) {
        self.write_bytes(at, &[text, &[0]].concat());
    }

    /// Reads a buffer that may run past the end of its segment, as DOS's transfers do.
    fn read_linear(&mut self, at: FarPtr, count: usize) -> Vec<u8> {
        (at.linear()..).take(count).map(|address| self.load(address)).collect()
    }

    fn write_linear(&mut self, at: FarPtr, bytes: &[u8]) {
        (at.linear()..).zip(bytes).for_each(|(address, &byte)| self.store(address, byte));
    }
}

impl<M: Memory + ?Sized> GuestMemory for M {}
