//! The host's files as the guest's drives, and the guest's writes as the host's files.

mod archive;
mod folder;
mod guard;
mod overlay;
mod saves;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};

pub use archive::Archive;
pub use folder::Folder;
pub use saves::{Destination, Saves, data_folder};

pub const MAX_TEXT_SIZE: u32 = 64 << 20;

/// Reads to the end, but refuses more than `limit` bytes, so that an endless source ends too.
pub fn read_limited(source: impl Read, limit: u32) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(u64::from(limit) + 1).read_to_end(&mut bytes)? > limit as usize {
        return Err(io::Error::other(format!("it is over the limit of {} MB", limit >> 20)));
    }
    Ok(bytes)
}

/// Reads a file that a person wrote, such as an input script.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = File::open(path).and_then(|file| read_limited(file, MAX_TEXT_SIZE));
    let bytes = bytes.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// The folder that `file` is in.
pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// Writes a file in one step, so that a failure leaves the old one. A link or a device is written through.
pub fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    let mut new = tempfile::Builder::new().make_in(folder_of(path), |path| File::create_new(path))?;
    new.write_all(bytes)?;
    new.as_file().sync_all()?;
    new.persist(path).map(drop).map_err(|failure| failure.error)
}
