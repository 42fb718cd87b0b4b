//! The DOS of the ibidem PC emulator: MS-DOS 5 as a program sees it, behind real vectors.

mod ansi;
mod arena;
mod boot;
mod call;
mod clock;
mod console;
mod cost;
mod country;
mod describe;
mod devices;
mod dos;
mod environment;
mod error;
mod executable;
mod fcb;
mod fcb_name;
mod files;
mod fs;
mod guest;
mod handles;
mod int21;
mod interrupts;
mod ioctl;
mod line_editor;
mod loader;
mod paths;
mod process;
mod psp;
mod report;
mod rom;
mod search;
mod shell;
mod tables;
pub mod text;
mod unsaved;

pub use arena::MemoryBlock;
pub use boot::Launch;
pub use clock::TICKS_PER_DAY;
pub use describe::{describe_call, describe_result};
pub use dos::{Dos, Event, Outcome};
pub use executable::{Exe, Executable, LoadError, MAX_PROGRAM_SIZE};
pub use fs::{
    Change, DosPath, Drives, Entry, HostEntry, MAX_FILE_SIZE, MAX_WRITTEN_BYTES, MAX_WRITTEN_FILES,
    MemoryVolume, Name, Timestamp, View, Volume,
};
pub use handles::{MAX_OPEN_FILES, OpenHandle};
pub use process::Program;
pub use report::Report;
pub use rom::{ROM_START, TRAPS, is_key_wait, rom};
