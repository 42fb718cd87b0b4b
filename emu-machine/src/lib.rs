//! The board, BIOS and machine profiles of the ibidem PC emulator.

pub mod adlib;
mod input;
mod key;
pub mod script;

pub use input::{Input, InputQueue};
pub use key::Key;
