//! What the CPU is wired to, apart from RAM.

use crate::Time;

/// The width of one access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Byte = 1,
    Word = 2,
    Dword = 4,
}

impl Size {
    #[inline]
    pub const fn bytes(self) -> u32 {
        self as u32
    }
}

/// The board's answer to one access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    /// What was read. Writes leave it 0.
    pub value: u32,
    /// How much longer than an access to RAM the CPU is held.
    pub wait: Time,
    /// The access may have changed [`Bus::next_interrupt`] or [`Bus::a20`], so the CPU asks again.
    pub resync: bool,
}

/// Ports, device memory and the interrupt line.
///
/// Devices are lazy: every call carries the time, which never goes back, and a device works out its state
/// from that. No answer may depend on how often [`Bus::next_interrupt`] was called.
pub trait Bus {
    /// Reads a page that `Ram` maps to a device.
    fn read_memory(&mut self, address: u32, size: Size, now: Time) -> Reply;

    fn write_memory(&mut self, address: u32, size: Size, value: u32, now: Time) -> Reply;

    /// Reads device memory with no side effect, for instruction fetches and debuggers.
    fn peek_memory(&self, address: u32) -> u8;

    fn read_port(&mut self, port: u16, size: Size, now: Time) -> Reply;

    fn write_port(&mut self, port: u16, size: Size, value: u32, now: Time) -> Reply;

    /// `now` or earlier if INTR is asserted; else the soonest that it can be if the CPU touches no port.
    fn next_interrupt(&mut self, now: Time) -> Time;

    /// The interrupt acknowledge cycle. Returns the vector.
    fn acknowledge_interrupt(&mut self, now: Time) -> u8;

    /// Whether address line 20 reaches memory.
    fn a20(&self) -> bool;
}
