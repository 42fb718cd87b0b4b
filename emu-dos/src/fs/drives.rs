//! The untouched folders behind the drive letters.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use serde::{Deserialize, Serialize};

use super::{DosPath, Name, Timestamp};

/// The largest file that the guest can open.
pub const MAX_FILE_SIZE: u32 = 256 << 20;

/// A read-only folder. A path is a list of names that [`Volume::list`] gave, and is empty for the root.
///
/// [`Drives`] asks for each listing and file once, and keeps the answer.
pub trait Volume: Send + Sync {
    /// In any order.
    fn list(&self, directory: &[String]) -> io::Result<Vec<HostEntry>>;

    fn read(&self, file: &[String]) -> io::Result<Vec<u8>>;
}

/// A file or directory under the host's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostEntry {
    pub name: String,
    pub is_directory: bool,
    pub size: u64,
    pub modified: Timestamp,
}

/// A file or directory of a [`Volume`], with the contents that have been fetched so far.
pub struct Entry {
    pub host: HostEntry,
    pub(super) volume: Arc<dyn Volume>,
    host_path: Vec<String>,
    pub(super) children: OnceLock<BTreeMap<Name, Entry>>,
    names: OnceLock<Vec<Name>>,
    pub(super) data: OnceLock<Option<Vec<u8>>>,
}

impl Entry {
    pub(super) fn new(host: HostEntry, volume: Arc<dyn Volume>, host_path: Vec<String>) -> Self {
        Self {
            host,
            volume,
            host_path,
            children: OnceLock::new(),
            names: OnceLock::new(),
            data: OnceLock::new(),
        }
    }

    pub(super) fn child(&self, host: HostEntry) -> Self {
        let host_path = [&self.host_path[..], std::slice::from_ref(&host.name)].concat();
        Self::new(host, self.volume.clone(), host_path)
    }

    /// What a directory holds, under DOS names. A file holds nothing.
    pub fn children(&self) -> &BTreeMap<Name, Entry> {
        self.children.get_or_init(|| {
            let listing = self.host.is_directory.then(|| self.or_warn(self.volume.list(&self.host_path)));
            let child = |(name, host)| (name, self.child(host));
            assign_names(listing.flatten().unwrap_or_default()).into_iter().map(child).collect()
        })
    }

    /// The children's names, in order.
    pub(crate) fn names(&self) -> &[Name] {
        self.names.get_or_init(|| self.children().keys().copied().collect())
    }

    /// A file's bytes; `None` if it cannot be read or is too large.
    pub fn data(&self) -> Option<&[u8]> {
        let read = || match self.host.size <= u64::from(MAX_FILE_SIZE) {
            true => self.volume.read(&self.host_path),
            false => Err(io::Error::other(format!("it is over the limit of {} MB", MAX_FILE_SIZE >> 20))),
        };
        self.data.get_or_init(|| (!self.host.is_directory).then(|| self.or_warn(read()))?).as_deref()
    }

    fn or_warn<T>(&self, result: io::Result<T>) -> Option<T> {
        result.inspect_err(|error| tracing::warn!("cannot read {:?}: {error}", self.host_path.join("/"))).ok()
    }
}

/// Gives each entry a DOS name that does not depend on the order of `entries`. Names that fit come first.
fn assign_names(mut entries: Vec<HostEntry>) -> BTreeMap<Name, HostEntry> {
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    let mut named = BTreeMap::new();
    let mut misfits = Vec::new();
    for entry in entries {
        match Name::new(&entry.name).filter(|name| !named.contains_key(name)) {
            Some(name) => drop(named.insert(name, entry)),
            None => misfits.push(entry),
        }
    }
    // Where each family of aliases has got to, so that thousands of like names are not each tried from 1.
    let mut numbers = BTreeMap::new();
    for entry in misfits {
        let number = numbers.entry(Name::alias(&entry.name, 1)).or_insert(1);
        while named.contains_key(&Name::alias(&entry.name, *number)) {
            *number += 1;
        }
        named.insert(Name::alias(&entry.name, *number), entry);
    }
    named
}

/// The mounted volumes. Clones share them and what has been read from them.
#[derive(Clone, Default)]
pub struct Drives(pub(super) BTreeMap<u8, Arc<Entry>>);

impl Drives {
    /// With `volume` as drive C:.
    pub fn new(volume: impl Volume + 'static) -> Self {
        let mut drives = Self::default();
        drives.mount(DosPath::C, volume);
        drives
    }

    /// `drive` is 0 for A:.
    pub fn mount(&mut self, drive: u8, volume: impl Volume + 'static) {
        let root =
            HostEntry { name: String::new(), is_directory: true, size: 0, modified: Timestamp::default() };
        self.0.insert(drive, Arc::new(Entry::new(root, Arc::new(volume), Vec::new())));
    }

    pub fn mounted(&self) -> impl Iterator<Item = u8> {
        self.0.keys().copied()
    }

    pub fn entry(&self, path: &DosPath) -> Option<&Entry> {
        path.names.iter().try_fold(&**self.0.get(&path.drive)?, |entry, name| entry.children().get(name))
    }

    /// What the guest calls the host's `host_path`.
    pub fn dos_path(&self, drive: u8, host_path: &[String]) -> Option<DosPath> {
        host_path.iter().try_fold(DosPath::root(drive), |path, wanted| {
            let (&name, _) =
                self.entry(&path)?.children().iter().find(|(_, child)| child.host.name == *wanted)?;
            Some(path.join(name))
        })
    }

    /// The host's names for as much of `path` as the untouched folder has, then DOS's for the rest.
    pub fn host_path(&self, path: &DosPath) -> Vec<String> {
        let mut entry = self.entry(&DosPath::root(path.drive));
        let host_name = |name: &Name| {
            entry = entry.and_then(|directory| directory.children().get(name));
            entry.map_or_else(|| name.to_string(), |entry| entry.host.name.clone())
        };
        path.names.iter().map(host_name).collect()
    }
}

impl fmt::Debug for Drives {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.mounted().map(DosPath::root)).finish()
    }
}
