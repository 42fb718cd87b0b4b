//! Code that is patched after the CPU has fetched it.

use serde::{Deserialize, Serialize};

use crate::decode;
use crate::exec::Exec;
use crate::{Chip, FarPtr};

/// The contents of the prefetch queue, kept only while they differ from memory. Any jump discards them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Prefetched {
    start: FarPtr,
    bytes: Vec<u8>,
}

impl Prefetched {
    pub fn get(&self, at: FarPtr) -> Option<u8> {
        let index = usize::from(at.offset.wrapping_sub(self.start.offset));
        self.bytes.get(index).copied().filter(|_| at.segment == self.start.segment)
    }

    /// Keeps the queue's bytes if the current instruction is about to change one of them, at `physical`.
    #[inline(always)]
    pub fn before_store(x: &mut Exec<'_>, physical: u32) {
        let ahead = match x.chip {
            // It fetches whole cache lines: the one that the instruction ends in, and the next.
            Chip::I80486 => x.chip.queue() - 1 - u32::from(x.next_ip.wrapping_sub(1) % 16),
            _ => x.chip.queue(),
        };
        let start = x.r.cs_ip();
        let fetched = x.next_ip.wrapping_sub(start.offset) + ahead as u16;
        let distance = physical.wrapping_sub(x.map.physical(start.linear()));
        if distance < u32::from(fetched) {
            Self::keep(x, start, fetched, distance as u16);
        }
    }

    #[cold]
    fn keep(x: &mut Exec<'_>, start: FarPtr, fetched: u16, distance: u16) {
        let fetch = |at: FarPtr| {
            x.cpu.prefetched.as_ref().and_then(|kept| kept.get(at)).unwrap_or_else(|| x.peek(at.linear()))
        };
        // What follows a jump will never run from the queue, and is often a variable.
        let mut length = 0;
        while length < fetched {
            let decoded = decode::decode(x.chip, start.plus(length), false, fetch);
            length += decoded.length;
            if decoded.ends_block() {
                break;
            }
        }
        let length = length.min(fetched);
        if distance < length {
            let bytes = (0..length).map(|index| fetch(start.plus(index))).collect();
            x.cpu.prefetched = Some(Self { start, bytes });
            x.attention = true;
        }
    }
}
