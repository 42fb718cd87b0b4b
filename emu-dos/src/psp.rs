//! The program segment prefix.

use emu_core::{FarPtr, Memory};

use crate::guest::GuestMemory;
use crate::rom::{CALL_FAR, far_transfer};

pub(crate) const PARAGRAPHS: u16 = 0x10;
pub(crate) const SIZE: u16 = 0x100;
pub(crate) const HANDLES: u16 = 20;
pub(crate) const UNUSED_HANDLE: u8 = 0xFF;
pub(crate) const MAX_TAIL: usize = 126;
/// Major version in the low byte.
pub(crate) const DOS_VERSION: u16 = 0x0005;
const INT_20H: [u8; 2] = [0xCD, 0x20];
/// INT 22h, 23h and 24h, which a PSP keeps for its parent.
const EXIT_VECTORS: FarPtr = FarPtr::vector(0x22);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Psp(pub u16);

/// Declares each field's address.
macro_rules! fields {
    ($($name:ident $offset:expr),*) => {$(
        pub fn $name(self) -> FarPtr {
            FarPtr::new(self.0, $offset)
        }
    )*};
}

impl Psp {
    fields!(start 0x00, memory_top 0x02, exit_address 0x0A, parent 0x16, own_handles 0x18, environment 0x2C,
        saved_stack 0x2E, handle_count 0x32, handle_table 0x34, version 0x40, first_fcb 0x5C,
        tail 0x80);

    /// Writes a PSP that has no open handles and no arguments.
    pub fn create(self, memory: &mut dyn Memory, parent: u16, environment: u16, memory_top: u16) {
        const INT_21H_RETF: [u8; 3] = [0xCD, 0x21, 0xCB];
        /// Wraps round to the jump at 0000:00C0, and its offset doubles as CP/M's size of memory.
        const CPM_ENTRY: FarPtr = FarPtr::new(0xF01D, 0xFEF0);
        memory.write_bytes(self.start(), &[0; SIZE as usize]);
        memory.write_bytes(self.start(), &INT_20H);
        memory.write_u16(self.memory_top(), memory_top);
        memory.write_bytes(self.start().plus(0x05), &far_transfer(CALL_FAR, CPM_ENTRY));
        self.save_exit_vectors(memory);
        memory.write_u16(self.parent(), parent);
        memory.write_bytes(self.own_handles(), &[UNUSED_HANDLE; HANDLES as usize]);
        memory.write_u16(self.environment(), environment);
        self.set_handle_table(memory, self.own_handles(), HANDLES);
        memory.write_u32(self.start().plus(0x38), u32::MAX); // previous PSP
        memory.write_u16(self.version(), DOS_VERSION);
        memory.write_bytes(self.start().plus(0x50), &INT_21H_RETF);
        memory.write_bytes(self.tail(), &command_tail(b""));
    }

    /// Whether the segment starts as a PSP does.
    pub fn is_one(self, memory: &mut dyn Memory) -> bool {
        memory.array(self.start()) == INT_20H
    }

    pub fn save_exit_vectors(self, memory: &mut dyn Memory) {
        let vectors: [u8; 12] = memory.array(EXIT_VECTORS);
        memory.write_bytes(self.exit_address(), &vectors);
    }

    pub fn restore_exit_vectors(self, memory: &mut dyn Memory) {
        let vectors: [u8; 12] = memory.array(self.exit_address());
        memory.write_bytes(EXIT_VECTORS, &vectors);
    }

    pub fn set_handle_table(self, memory: &mut dyn Memory, table: FarPtr, count: u16) {
        memory.write_u16(self.handle_count(), count);
        memory.write_far(self.handle_table(), table);
    }

    /// Where the job file table keeps `handle`, if it is that long.
    pub fn handle_slot(self, memory: &mut dyn Memory, handle: u16) -> Option<FarPtr> {
        (handle < memory.read_u16(self.handle_count()))
            .then(|| memory.read_far(self.handle_table()).plus(handle))
    }
}

/// Arguments as a PSP holds them: counted, and ended by a carriage return.
pub(crate) fn command_tail(arguments: &[u8]) -> Vec<u8> {
    let arguments = &arguments[..arguments.len().min(MAX_TAIL)];
    [&[arguments.len() as u8], arguments, b"\r"].concat()
}

/// The text of a command tail in memory.
pub(crate) fn read_tail(memory: &mut dyn Memory, at: FarPtr) -> Vec<u8> {
    let length = memory.read_u8(at).min(MAX_TAIL as u8);
    memory.string(at.plus(1), b'\r', length.into())
}
