//! The file system: read-only host folders, with the guest's writes laid over them.

mod change;
mod contents;
mod directory;
mod drives;
mod memory_volume;
mod name;
mod overlay;
mod path;
mod timestamp;
mod view;

pub use change::Change;
pub(crate) use contents::Contents;
pub(crate) use directory::{Attributes, Info};
pub use drives::{Drives, Entry, HostEntry, MAX_FILE_SIZE, Volume};
pub use memory_volume::MemoryVolume;
pub(crate) use name::BASE;
pub use name::Name;
pub(crate) use overlay::{Disk, Overlay, SYSTEM_DRIVE};
pub use overlay::{MAX_WRITTEN_BYTES, MAX_WRITTEN_FILES};
pub use path::DosPath;
pub use timestamp::Timestamp;
pub use view::View;
