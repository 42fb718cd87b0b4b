//! The CPU, RAM, clock and bus of the ibidem PC emulator.

mod bus;
mod flags;
mod fpu;
mod memory;
mod registers;
mod time;

pub use bus::{Bus, Reply, Size};
pub use flags::Flags;
pub use fpu::{Escape, Fpu, Operand};
pub use memory::{FarPtr, Memory, service_trap};
pub use registers::{Reg, Registers, Seg};
pub use time::Time;
