//! The record of the guest's writes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Contents, DosPath, Timestamp};

/// One step that brings the host's copy up to date. A rename is a `Write` and a `Delete`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    /// The whole of a new or changed file.
    Write {
        path: DosPath,
        #[serde(with = "serde_bytes")]
        data: Vec<u8>,
        modified: Timestamp,
    },
    Delete(DosPath),
    MakeDirectory(DosPath),
    RemoveDirectory(DosPath),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    File,
    Directory,
}

#[derive(Clone, Debug, Default)]
struct Pending {
    /// The host has never heard of it, so it can go without a word.
    is_new: bool,
    is_removed: bool,
    committed: Option<(Contents, Timestamp)>,
}

/// The last state of each path that the host has yet to hear of.
#[derive(Clone, Debug, Default)]
pub(super) struct Journal(BTreeMap<(DosPath, Kind), Pending>);

impl Journal {
    pub fn created(&mut self, path: &DosPath, kind: Kind) {
        self.0.entry((path.clone(), kind)).or_insert(Pending { is_new: true, ..Pending::default() });
    }

    pub fn committed(&mut self, path: &DosPath, kind: Kind, contents: Contents, modified: Timestamp) {
        let pending = self.0.entry((path.clone(), kind)).or_default();
        *pending = Pending { is_removed: false, committed: Some((contents, modified)), ..*pending };
    }

    pub fn removed(&mut self, path: &DosPath, kind: Kind) {
        let key = (path.clone(), kind);
        if !self.0.remove(&key).is_some_and(|pending| pending.is_new) {
            self.0.insert(key, Pending { is_removed: true, ..Pending::default() });
        }
    }

    /// Additions come first, so that a renamed file is never on the host under neither name, unless a
    /// file and a directory have changed places.
    pub fn take(&mut self) -> Vec<Change> {
        let swapped = self.0.keys().zip(self.0.keys().skip(1)).any(|((a, _), (b, _))| a == b);
        let (mut additions, mut removals) = (Vec::new(), Vec::new());
        let ready = self.0.extract_if(.., |_, pending| pending.is_removed || pending.committed.is_some());
        for ((path, kind), pending) in ready {
            match (kind, pending.committed) {
                (Kind::File, Some((contents, modified))) => {
                    additions.push(Change::Write { path, data: contents.read(0, usize::MAX), modified });
                }
                (Kind::Directory, Some(_)) => additions.push(Change::MakeDirectory(path)),
                (Kind::File, None) => removals.push(Change::Delete(path)),
                (Kind::Directory, None) => removals.push(Change::RemoveDirectory(path)),
            }
        }
        removals.reverse();
        let (first, second) = if swapped { (removals, additions) } else { (additions, removals) };
        first.into_iter().chain(second).collect()
    }
}
