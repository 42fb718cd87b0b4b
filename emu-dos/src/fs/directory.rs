//! One directory: the untouched folder's entries and the guest's changes to them.
//!
//! As on a FAT disk, each entry keeps a numbered slot, so that a search can go on from a number while
//! files are deleted, renamed and created. The folder's own entries fill the first slots, in name order.

use std::collections::BTreeMap;

use bitflags::bitflags;
use serde::{Deserialize, Serialize};

use super::{Contents, Entry, Name, Timestamp};

bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
    pub(crate) struct Attributes: u8 {
        const READ_ONLY = 0x01;
        const HIDDEN = 0x02;
        const SYSTEM = 0x04;
        const VOLUME = 0x08;
        const DIRECTORY = 0x10;
        const ARCHIVE = 0x20;
        const DEVICE = 0x40;
    }
}

/// What a search or a look-up tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Info {
    pub name: Name,
    pub attributes: Attributes,
    pub size: u32,
    pub modified: Timestamp,
    pub slot: u32,
}

impl Info {
    /// An entry that is in no directory's slots.
    pub fn bare(name: Name, attributes: Attributes) -> Self {
        Self { name, attributes, size: 0, modified: Timestamp::default(), slot: 0 }
    }

    pub fn is_directory(&self) -> bool {
        self.attributes.contains(Attributes::DIRECTORY)
    }
}

/// A file or directory that the guest has made or changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Node {
    pub name: Name,
    pub attributes: Attributes,
    pub modified: Timestamp,
    pub contents: Contents,
}

/// The slots that differ from the untouched folder's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Edits {
    /// `None` hides the folder's entry.
    pub slots: BTreeMap<u32, Option<Node>>,
    pub by_name: BTreeMap<Name, u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Directory<'a> {
    pub folder: Option<&'a Entry>,
    pub edits: Option<&'a Edits>,
}

impl<'a> Directory<'a> {
    fn folder_names(self) -> &'a [Name] {
        self.folder.map_or(&[], Entry::names)
    }

    /// How many slots the untouched folder fills.
    pub fn folder_slots(self) -> u32 {
        self.folder_names().len() as u32
    }

    pub fn next_free_slot(self) -> u32 {
        let last_edited = self.edits.and_then(|edits| edits.slots.keys().next_back());
        last_edited.map_or(0, |last| last.saturating_add(1)).max(self.folder_slots())
    }

    pub fn node(self, slot: u32) -> Option<&'a Node> {
        self.edits?.slots.get(&slot)?.as_ref()
    }

    pub fn at(self, slot: u32) -> Option<Info> {
        if let Some(edited) = self.edits.and_then(|edits| edits.slots.get(&slot)) {
            let &Node { name, attributes, modified, ref contents } = edited.as_ref()?;
            return Some(Info { name, attributes, size: contents.size() as u32, modified, slot });
        }
        let &name = self.folder_names().get(slot as usize)?;
        let host = &self.folder?.children().get(&name)?.host;
        let (attributes, size) = match host.is_directory {
            true => (Attributes::DIRECTORY, 0),
            false => (Attributes::ARCHIVE, u32::try_from(host.size).unwrap_or(u32::MAX)),
        };
        Some(Info { name, attributes, size, modified: host.modified, slot })
    }

    pub fn find(self, name: Name) -> Option<Info> {
        let edited = self.edits.and_then(|edits| edits.by_name.get(&name).copied());
        let slot = edited.or_else(|| Some(self.folder_names().binary_search(&name).ok()? as u32))?;
        self.at(slot).filter(|info| info.name == name)
    }

    pub fn entries_from(self, first: u32) -> impl Iterator<Item = Info> {
        let added =
            self.edits.into_iter().flat_map(move |edits| edits.slots.range(first.max(self.folder_slots())..));
        (first..self.folder_slots()).chain(added.map(|(&slot, _)| slot)).filter_map(move |slot| self.at(slot))
    }
}
