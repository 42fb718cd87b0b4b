//! The DOS of the ibidem PC emulator.

mod executable;
mod fs;
pub mod text;

pub use executable::{Exe, Executable, LoadError, MAX_PROGRAM_SIZE};
pub use fs::{
    Change, DosPath, Drives, Entry, HostEntry, MAX_FILE_SIZE, MemoryVolume, Name, Timestamp, Volume,
};
