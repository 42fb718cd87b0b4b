//! Keeps a save from being replaced by a program that has not seen it: another run has written it since, or
//! this one has gone back in time.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{fs, io};

use emu_dos::{Change, Dos, DosPath, Drives, Entry, Volume};

use super::Folder;
use super::saves::{fresh_folder, path_of};

#[derive(Default)]
pub struct Guard {
    /// The CRC-32 of each file as this run last read or wrote it.
    seen: BTreeMap<DosPath, u32>,
    /// Where another run's file is kept. Its later saves replace that copy, as they would have each other.
    copies: BTreeMap<DosPath, PathBuf>,
    divergence: Option<Divergence>,
}

/// A machine from another time than the host's files.
struct Divergence {
    dos: Dos,
    drives: Drives,
    /// The files on which the two agree again.
    settled: BTreeSet<DosPath>,
}

impl Guard {
    pub fn diverge(&mut self, dos: &Dos, drives: &Drives) {
        self.divergence =
            Some(Divergence { dos: dos.clone(), drives: drives.clone(), settled: BTreeSet::new() });
        self.copies.clear();
    }

    /// Takes note of a change that the host now has.
    pub fn note(&mut self, change: &Change) {
        match change {
            Change::Write { path, data, .. } => self.seen.insert(path.clone(), crc32fast::hash(data)),
            _ => self.seen.remove(path_of(change)),
        };
    }

    /// Copies the host's `file` aside if `change` would lose it.
    pub fn preserve(
        &mut self,
        change: &Change,
        originals: &Drives,
        folder: &Folder,
        file: &[String],
    ) -> io::Result<()> {
        let path = path_of(change);
        if let Ok(data) = folder.read(file) {
            let is_kept = matches!(change, Change::Write { data: new, .. } if *new == data);
            if !is_kept && !self.has_seen(path, &data, originals) {
                self.copy(path, &data, file.last().ok_or(io::ErrorKind::InvalidFilename)?)?;
            }
            self.seen.insert(path.clone(), crc32fast::hash(&data));
        }
        if self.divergence.as_mut().is_some_and(|divergence| divergence.settled.insert(path.clone())) {
            self.copies.remove(path);
        }
        Ok(())
    }

    fn has_seen(&self, path: &DosPath, data: &[u8], originals: &Drives) -> bool {
        match (&self.divergence, self.seen.get(path)) {
            (Some(Divergence { dos, drives, settled }), _) if !settled.contains(path) => {
                dos.read_file(path, drives).as_deref() == Some(data)
            }
            (_, Some(&checksum)) => checksum == crc32fast::hash(data),
            (_, None) => originals.entry(path).and_then(Entry::data) == Some(data),
        }
    }

    fn copy(&mut self, path: &DosPath, data: &[u8], name: &str) -> io::Result<()> {
        if let Some(copy) = self.copies.get(path) {
            return super::replace_file(copy, data);
        }
        let copy = fresh_folder("replaced")?.join(name);
        fs::write(&copy, data)?;
        tracing::info!(
            "the program replaces a {path} that it has not seen, which is kept as {}",
            copy.display()
        );
        self.copies.insert(path.clone(), copy);
        Ok(())
    }
}
