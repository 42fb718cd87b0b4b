//! The guest's writes, kept inside the machine.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::change::{Journal, Kind};
use super::directory::{Directory, Edits, Node};
use super::{Attributes, Change, Contents, DosPath, Drives, Entry, Info, Name, Timestamp};
use crate::error::DosError;
use crate::unsaved::Unsaved;

/// The disk is full once the files that the guest has made or changed reach this size.
pub const MAX_WRITTEN_BYTES: usize = 128 << 20;
/// The most files and directories that the guest can make or change.
pub const MAX_WRITTEN_FILES: usize = 20_000;
/// Z:, which holds the command interpreter and its pipes. It exists even when nothing is mounted there.
pub(crate) const SYSTEM_DRIVE: u8 = 25;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Overlay {
    directories: Arc<BTreeMap<DosPath, Arc<Edits>>>,
    bytes: usize,
    nodes: usize,
    /// Files written since they were last closed.
    dirty: BTreeSet<DosPath>,
    #[serde(skip)]
    journal: Unsaved<Journal>,
}

impl Overlay {
    pub fn take_changes(&mut self) -> Vec<Change> {
        self.journal.take()
    }

    pub fn dirty_files(&self) -> Vec<DosPath> {
        self.dirty.iter().cloned().collect()
    }

    pub fn free_bytes(&self) -> usize {
        MAX_WRITTEN_BYTES.saturating_sub(self.bytes)
    }

    fn directory<'a>(&'a self, drives: &'a Drives, path: &DosPath) -> Directory<'a> {
        Directory { folder: drives.entry(path), edits: self.directories.get(path).map(|edits| &**edits) }
    }

    pub fn info(&self, drives: &Drives, path: &DosPath) -> Option<Info> {
        let Some((parent, name)) = path.split() else {
            let exists = path.drive == SYSTEM_DRIVE || drives.entry(path).is_some();
            return exists.then(|| Info::bare(Name::DOT, Attributes::DIRECTORY));
        };
        self.directory(drives, &parent).find(name)
    }

    fn node<'a>(&'a self, drives: &'a Drives, path: &DosPath) -> Option<&'a Node> {
        self.directory(drives, &path.split()?.0).node(self.info(drives, path)?.slot)
    }

    pub fn is_original(&self, drives: &Drives, path: &DosPath) -> bool {
        self.info(drives, path).is_some() && self.node(drives, path).is_none()
    }

    /// Up to `count` bytes of a file.
    pub fn read(&self, drives: &Drives, path: &DosPath, offset: u32, count: usize) -> Option<Vec<u8>> {
        self.info(drives, path).filter(|info| !info.is_directory())?;
        if let Some(node) = self.node(drives, path) {
            return Some(node.contents.read(offset as usize, count));
        }
        let rest = drives.entry(path)?.data()?.get(offset as usize..).unwrap_or_default();
        Some(rest[..rest.len().min(count)].to_vec())
    }
}

/// The overlay together with the folders under it.
pub(crate) struct Disk<'a> {
    pub overlay: &'a mut Overlay,
    pub drives: &'a Drives,
}

impl Disk<'_> {
    pub fn info(&self, path: &DosPath) -> Option<Info> {
        self.overlay.info(self.drives, path)
    }

    pub fn is_directory(&self, path: &DosPath) -> bool {
        self.info(path).is_some_and(|info| info.is_directory())
    }

    pub fn entries_from(&self, directory: &DosPath, slot: u32) -> impl Iterator<Item = Info> {
        self.overlay.directory(self.drives, directory).entries_from(slot)
    }

    pub fn contents(&self, path: &DosPath) -> Result<Contents, DosError> {
        match self.overlay.node(self.drives, path) {
            Some(node) => Ok(node.contents.clone()),
            None if self.is_directory(path) => Ok(Contents::default()),
            None => {
                self.drives.entry(path).and_then(Entry::data).map(Contents::new).ok_or(DosError::AccessDenied)
            }
        }
    }

    /// Makes an empty file or directory, or empties the file that is there.
    pub fn create(&mut self, path: &DosPath, attributes: Attributes, now: Timestamp) -> Result<(), DosError> {
        let (_, name) = path.split().ok_or(DosError::AccessDenied)?;
        let old = self.info(path);
        self.make_room(0, usize::from(self.overlay.node(self.drives, path).is_none()))?;
        let node = Node { name, attributes, modified: now, contents: Contents::default() };
        if old.is_none() {
            self.overlay.journal.created(path, kind(attributes));
        }
        self.put(path, old.map(|old| old.slot), Some(node));
        self.overlay.dirty.insert(path.clone());
        Ok(())
    }

    /// Returns how many bytes the disk had room for. With no bytes, sets the file's size.
    pub fn write(
        &mut self,
        path: &DosPath,
        offset: u32,
        bytes: &[u8],
        now: Timestamp,
    ) -> Result<usize, DosError> {
        let offset = offset as usize;
        self.adopt(path)?;
        let free = self.overlay.free_bytes();
        let node = self.node_mut(path)?;
        let old_size = node.contents.size();
        let fitting = &bytes[..bytes.len().min((old_size + free).saturating_sub(offset))];
        if !fitting.is_empty() {
            node.contents.write(offset, fitting);
        } else if bytes.is_empty() && offset <= old_size + free {
            node.contents.resize(offset);
        }
        node.attributes |= Attributes::ARCHIVE;
        let new_size = node.contents.size();
        self.overlay.bytes = (self.overlay.bytes + new_size).saturating_sub(old_size);
        self.set_modified(path, now)?;
        Ok(fitting.len())
    }

    pub fn set_modified(&mut self, path: &DosPath, modified: Timestamp) -> Result<(), DosError> {
        self.adopt(path)?;
        self.node_mut(path)?.modified = modified;
        self.overlay.dirty.insert(path.clone());
        Ok(())
    }

    pub fn set_attributes(&mut self, path: &DosPath, attributes: Attributes) -> Result<(), DosError> {
        self.adopt(path)?;
        self.node_mut(path)?.attributes = attributes;
        Ok(())
    }

    /// Offers a written file to the host.
    pub fn commit(&mut self, path: &DosPath) {
        if self.overlay.dirty.remove(path) {
            self.publish(path);
        }
    }

    /// Offers a file to the host as it now is, and changes nothing that is saved.
    pub fn publish(&mut self, path: &DosPath) {
        if let Some(node) = self.overlay.node(self.drives, path).filter(|_| self.is_mounted(path)).cloned() {
            self.overlay.journal.committed(path, kind(node.attributes), node.contents, node.modified);
        }
    }

    pub fn is_mounted(&self, path: &DosPath) -> bool {
        self.drives.entry(&DosPath::root(path.drive)).is_some()
    }

    /// Removes a file or an empty directory.
    pub fn remove(&mut self, path: &DosPath) {
        let Some(info) = self.info(path) else { return };
        self.put(path, Some(info.slot), None);
        self.overlay.dirty.remove(path);
        if self.is_mounted(path) {
            self.overlay.journal.removed(path, kind(info.attributes));
        }
    }

    /// Moves a file, or a directory with all that it holds.
    pub fn rename(&mut self, from: &DosPath, to: &DosPath) -> Result<(), DosError> {
        let tree = self.tree(from)?;
        for path in &tree {
            self.adopt(path)?;
        }
        for old in &tree {
            let new = old.moved(from, to).ok_or(DosError::PathNotFound)?;
            let (Some((parent, name)), Some(info)) = (new.split(), self.info(old)) else { continue };
            let node = Node { name, ..self.node_mut(old)?.clone() };
            let stays_in_directory = old.split().is_some_and(|(old_parent, _)| old_parent == parent);
            self.remove(old);
            self.overlay.journal.created(&new, kind(node.attributes));
            self.put(&new, stays_in_directory.then_some(info.slot), Some(node));
            self.publish(&new);
        }
        Ok(())
    }

    /// Lays an earlier run's change over the folder.
    pub fn restore(&mut self, change: &Change) -> Result<(), DosError> {
        match change {
            Change::Write { path, data, modified } => {
                self.restore(&Change::MakeDirectory(path.split().ok_or(DosError::PathNotFound)?.0))?;
                if self.is_directory(path) {
                    self.restore(&Change::RemoveDirectory(path.clone()))?;
                }
                self.create(path, Attributes::ARCHIVE, *modified)?;
                self.make_room(data.len(), 0)?;
                self.write(path, 0, data, *modified)?;
            }
            Change::MakeDirectory(path) if self.is_directory(path) => {}
            Change::MakeDirectory(path) => {
                self.restore(&Change::MakeDirectory(path.split().ok_or(DosError::InvalidDrive)?.0))?;
                self.create(path, Attributes::DIRECTORY, Timestamp::default())?;
            }
            Change::Delete(path) | Change::RemoveDirectory(path) => {
                self.tree(path)?.iter().rev().for_each(|path| self.remove(path));
            }
        }
        // The host has it already.
        self.overlay.dirty.clear();
        self.overlay.journal = Unsaved::default();
        Ok(())
    }

    /// `top` and everything below it, each directory before what it holds.
    fn tree(&self, top: &DosPath) -> Result<Vec<DosPath>, DosError> {
        /// Deeper than a DOS path can reach, so it can only be a loop of links on the host.
        const MAX_DEPTH: usize = 40;
        let mut tree = vec![top.clone()];
        let mut visited = 0;
        while let Some(path) = tree.get(visited).cloned() {
            if tree.len() > MAX_WRITTEN_FILES || path.names.len() > MAX_DEPTH {
                return Err(DosError::AccessDenied);
            }
            tree.extend(self.entries_from(&path, 0).map(|info| path.join(info.name)));
            visited += 1;
        }
        Ok(tree)
    }

    fn make_room(&self, bytes: usize, nodes: usize) -> Result<(), DosError> {
        let fits = bytes <= self.overlay.free_bytes() && self.overlay.nodes + nodes <= MAX_WRITTEN_FILES;
        fits.then_some(()).ok_or(DosError::AccessDenied)
    }

    /// Copies an entry of the untouched folder into the overlay.
    fn adopt(&mut self, path: &DosPath) -> Result<(), DosError> {
        let Info { name, attributes, modified, size, slot } =
            self.info(path).ok_or(DosError::FileNotFound)?;
        if self.overlay.node(self.drives, path).is_none() {
            self.make_room(size as usize, 1)?;
            let contents = self.contents(path)?;
            self.put(path, Some(slot), Some(Node { name, attributes, modified, contents }));
        }
        Ok(())
    }

    fn edits_mut(&mut self, directory: DosPath) -> &mut Edits {
        Arc::make_mut(Arc::make_mut(&mut self.overlay.directories).entry(directory).or_default())
    }

    fn node_mut(&mut self, path: &DosPath) -> Result<&mut Node, DosError> {
        let (parent, name) = path.split().ok_or(DosError::AccessDenied)?;
        let edits = self.edits_mut(parent);
        edits
            .by_name
            .get(&name)
            .and_then(|slot| edits.slots.get_mut(slot)?.as_mut())
            .ok_or(DosError::FileNotFound)
    }

    /// Fills or empties `slot` of `path`'s directory, or fills a new slot.
    fn put(&mut self, path: &DosPath, slot: Option<u32>, node: Option<Node>) {
        let Some((parent, name)) = path.split() else { return };
        // Read the original before the host can overwrite it, since an earlier snapshot may want it.
        self.drives.entry(path).and_then(Entry::data);
        let directory = self.overlay.directory(self.drives, &parent);
        let slot = slot.unwrap_or_else(|| directory.next_free_slot());
        let hides_an_original = slot < directory.folder_slots();
        let weight = |node: Option<&Node>| node.map_or((0, 0), |node| (node.contents.size(), 1));
        let (old, new) = (weight(directory.node(slot)), weight(node.as_ref()));
        self.overlay.bytes = (self.overlay.bytes + new.0).saturating_sub(old.0);
        self.overlay.nodes = (self.overlay.nodes + new.1).saturating_sub(old.1);

        let edits = self.edits_mut(parent.clone());
        match node {
            Some(_) => edits.by_name.insert(name, slot),
            None => edits.by_name.remove(&name),
        };
        match node.is_some() || hides_an_original {
            true => edits.slots.insert(slot, node),
            false => edits.slots.remove(&slot),
        };
        if edits.slots.is_empty() {
            Arc::make_mut(&mut self.overlay.directories).remove(&parent);
        }
    }
}

fn kind(attributes: Attributes) -> Kind {
    if attributes.contains(Attributes::DIRECTORY) { Kind::Directory } else { Kind::File }
}
