//! The file system: read-only host folders, with the guest's writes laid over them.

mod change;
mod drives;
mod memory_volume;
mod name;
mod path;
mod timestamp;

pub use change::Change;
pub use drives::{Drives, Entry, HostEntry, MAX_FILE_SIZE, Volume};
pub use memory_volume::MemoryVolume;
pub use name::Name;
pub use path::DosPath;
pub use timestamp::Timestamp;
