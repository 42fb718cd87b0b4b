//! The CPU, RAM, clock and bus of the ibidem PC emulator.

mod access;
mod bus;
mod cache;
mod cpu;
mod decode;
mod exec;
mod flags;
mod fpu;
mod instructions;
mod ledger;
mod memory;
mod model;
mod observer;
mod op;
mod operand;
mod prefetch;
mod ram;
mod registers;
mod run;
mod thread;
mod time;
mod timing;
mod width;

pub use bus::{Burst, Bus, Feed, Pace, Reply, Size};
pub use cpu::{Cpu, Exit, Phase};
pub use decode::instruction_at;
pub use flags::Flags;
pub use fpu::{Escape, Fpu, Operand};
pub use memory::{FarPtr, Memory, service_trap};
pub use model::{Chip, Model};
pub use observer::{Access, Event, Interest, Moment, Observer, Source};
pub use ram::{Page, Ram};
pub use registers::{Reg, Registers, Seg};
pub use time::Time;
