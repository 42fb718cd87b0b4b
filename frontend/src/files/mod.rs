//! The host's files as the guest's drives, and the guest's writes as the host's files.

mod folder;
mod overlay;
mod saves;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};

pub use folder::Folder;
pub use saves::{Destination, Saves, data_folder};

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
    const LIMIT: u32 = 64 << 20;
    let bytes = File::open(path).and_then(|file| read_limited(file, LIMIT));
    let bytes = bytes.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
