//! A host folder that no path or symbolic link leads out of.

use std::fs::Permissions;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cap_std::ambient_authority;
use cap_std::fs::{Dir, DirEntry};
use cap_tempfile::TempFile;
use emu_dos::{HostEntry, MAX_FILE_SIZE, Timestamp, Volume};
use jiff::tz::Offset;

use super::read_limited;

/// File dates are read and written in one zone, so that a run is the same on every host.
const ZONE: Offset = Offset::UTC;

pub struct Folder {
    directory: Dir,
    /// Whether a write waits for the disk, which takes milliseconds, so that a power cut leaves old or new.
    pub syncs: bool,
}

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        let folder = Dir::open_ambient_dir(path, ambient_authority())?;
        // Opening succeeds without the right to list.
        folder.entries()?;
        Ok(Self { directory: folder, syncs: true })
    }

    /// What a directory holds, without the cost of describing it.
    pub fn names(&self, directory: &[String]) -> io::Result<Vec<String>> {
        let entries = self.directory.read_dir(relative(directory))?;
        Ok(entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect())
    }

    pub fn holds(&self, path: &[String]) -> bool {
        self.directory.exists(relative(path))
    }

    pub fn is_directory(&self, path: &[String]) -> bool {
        self.directory.is_dir(relative(path))
    }

    /// Replaces a file in one step, so that it is never seen half written.
    pub fn write(&self, file: &[String], data: &[u8], modified: Timestamp) -> io::Result<()> {
        let (name, directory) = file.split_last().ok_or(ErrorKind::InvalidFilename)?;
        self.make_directory(directory)?;
        let directory = self.directory.open_dir(relative(directory))?;
        let mut new = TempFile::new(&directory)?;
        new.write_all(data)?;
        let written = new.as_file().try_clone()?.into_std();
        if let Some(permissions) = permissions(&directory, name) {
            written.set_permissions(permissions)?;
        }
        if let Some(time) = host_time(modified) {
            written.set_modified(time)?;
        }
        if self.syncs {
            written.sync_all()?;
        }
        new.replace(name)
    }

    pub fn make_directory(&self, directory: &[String]) -> io::Result<()> {
        if directory.is_empty() { Ok(()) } else { self.directory.create_dir_all(relative(directory)) }
    }

    pub fn remove_file(&self, file: &[String]) -> io::Result<()> {
        gone(self.directory.remove_file(relative(file)))
    }

    pub fn remove_directory(&self, directory: &[String]) -> io::Result<()> {
        gone(self.directory.remove_dir(relative(directory)))
    }

    /// `None` for a device, pipe or socket, which could block a read for ever.
    fn describe(&self, directory: &Path, entry: &DirEntry) -> io::Result<Option<HostEntry>> {
        let name = entry.file_name().into_string().map_err(|_| io::Error::other("its name is not UTF-8"))?;
        let mut metadata = entry.metadata()?;
        if metadata.is_symlink() {
            metadata = self.directory.metadata(directory.join(&name))?;
        }
        let modified = metadata.modified().map_or(Timestamp::default(), |time| dos_time(time.into_std()));
        let size = if metadata.is_file() { metadata.len() } else { 0 };
        let entry = HostEntry { name, is_directory: metadata.is_dir(), size, modified };
        Ok((metadata.is_file() || metadata.is_dir()).then_some(entry))
    }
}

impl Volume for Folder {
    fn list(&self, directory: &[String]) -> io::Result<Vec<HostEntry>> {
        let directory = relative(directory);
        let mut entries = Vec::new();
        for entry in self.directory.read_dir(&directory)? {
            let entry = entry?;
            match self.describe(&directory, &entry) {
                Ok(described) => entries.extend(described),
                Err(error) => tracing::warn!("DOS will not see {:?}: {error}", entry.file_name()),
            }
        }
        Ok(entries)
    }

    fn read(&self, file: &[String]) -> io::Result<Vec<u8>> {
        read_limited(self.directory.open(relative(file))?, MAX_FILE_SIZE)
    }
}

fn relative(names: &[String]) -> PathBuf {
    names.iter().fold(PathBuf::from("."), |path, name| path.join(name))
}

fn permissions(directory: &Dir, name: &str) -> Option<Permissions> {
    directory.symlink_metadata(name).ok().filter(|metadata| metadata.is_file())?;
    Some(directory.open(name).ok()?.into_std().metadata().ok()?.permissions())
}

/// Removing what is already gone has succeeded.
fn gone(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn host_time(time: Timestamp) -> Option<SystemTime> {
    ZONE.to_timestamp(time.to_datetime()?).ok()?.try_into().ok()
}

fn dos_time(time: SystemTime) -> Timestamp {
    jiff::Timestamp::try_from(time).map_or(Timestamp::default(), |time| ZONE.to_datetime(time).into())
}
