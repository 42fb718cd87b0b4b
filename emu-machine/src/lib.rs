//! The board, BIOS and machine profiles of the ibidem PC emulator.

pub mod adlib;
mod bios;
mod board;
mod input;
mod key;
mod machine;
mod memory;
mod mouse;
mod notice;
pub mod polls;
mod profile;
pub mod script;
mod space;
pub mod state;
mod stop;
mod waits;

pub use board::{Clocks, Signal};
pub use emu_pit::SAMPLE_RATE;
pub use emu_vga::{AdapterKind, Frame, Picture};
pub use input::Input;
pub use key::Key;
pub use machine::{Cue, Hooks, Machine, Setup, Statistics};
pub use notice::Notice;
pub use profile::Profile;
use space::Space;
pub use stop::{Exception, Fault, Stop};
