//! What a run has seen of its drives, so that it can go on where the folders are not quite the same.
//!
//! The overlay and the guest's searches refer to a directory's entries by number. One more file in the folder,
//! such as the saved state itself, would shift them all.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{DosPath, Drives, Entry, HostEntry, Name};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    /// Each directory that has been listed.
    listings: BTreeMap<DosPath, BTreeMap<Name, HostEntry>>,
    /// The CRC-32 of each file that has been read.
    checksums: BTreeMap<DosPath, u32>,
}

impl View {
    pub fn of(drives: &Drives) -> Self {
        let mut view = Self::default();
        drives.0.iter().for_each(|(&drive, root)| view.add(DosPath::root(drive), root));
        view
    }

    fn add(&mut self, path: DosPath, entry: &Entry) {
        if let Some(Some(data)) = entry.data.get() {
            self.checksums.insert(path, crc32fast::hash(data));
        } else if let Some(children) = entry.children.get().filter(|_| entry.host.is_directory) {
            children.iter().for_each(|(&name, child)| self.add(path.join(name), child));
            self.listings
                .insert(path, children.iter().map(|(&name, child)| (name, child.host.clone())).collect());
        }
    }

    /// The root of a drive that was in use and that `drives` lacks.
    pub fn missing_drive(&self, drives: &Drives) -> Option<DosPath> {
        self.listings.keys().find(|path| path.names.is_empty() && drives.entry(path).is_none()).cloned()
    }

    /// The files that were read, and that `drives` lacks or has with other contents.
    pub fn changed_files(&self, drives: &Drives) -> impl Iterator<Item = &DosPath> {
        let checksum = |path| drives.entry(path).and_then(Entry::data).map(crc32fast::hash);
        self.checksums.iter().filter(move |&(path, &then)| checksum(path) != Some(then)).map(|(path, _)| path)
    }

    /// `drives`, with the names and dates that were seen.
    pub fn impose(&self, drives: &Drives) -> Drives {
        let root = |(&drive, root): (&u8, &Arc<Entry>)| {
            let blank = Entry::new(root.host.clone(), root.volume.clone(), Vec::new());
            (drive, self.entry(&DosPath::root(drive), blank, Some(root)).into())
        };
        Drives(drives.0.iter().map(root).collect())
    }

    /// Fills in `blank`. `actual` is what now stands in its place.
    fn entry(&self, path: &DosPath, mut blank: Entry, actual: Option<&Entry>) -> Entry {
        // A run in place may since have overwritten what was read.
        blank.data = actual.map(|actual| actual.data.clone()).unwrap_or_default();
        let Some(listing) = self.listings.get(path) else { return blank };
        let child = |(&name, seen): (&Name, &HostEntry)| {
            let actual = actual.and_then(|directory| directory.children().get(&name));
            let now = actual.map_or(seen, |actual| &actual.host);
            let host = HostEntry { name: now.name.clone(), size: now.size, ..*seen };
            (name, self.entry(&path.join(name), blank.child(host), actual))
        };
        blank.children = listing.iter().map(child).collect::<BTreeMap<_, _>>().into();
        blank
    }
}
