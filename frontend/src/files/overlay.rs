//! The layout of a saves folder, which is laid over the untouched drives.
//!
//! Files and directories of C: lie at the top under their DOS names, and those of another drive in
//! `.drive-D`. An empty file `.deleted-NAME` hides the original `NAME`. No DOS name starts with a dot,
//! and there is no index for two runs to fight over.

use std::io;

use emu_dos::{Change, DosPath, Drives, Entry, Name, Timestamp, Volume};

use super::Folder;

const DELETED: &str = ".deleted-";
/// DOS's paths hold no more, and a symbolic link may lead in a circle.
const MOST_LEVELS: usize = 32;

fn drive_names(drive: u8) -> Vec<String> {
    let letter = char::from(DosPath::root(drive).drive_letter());
    if drive == DosPath::C { Vec::new() } else { vec![format!(".drive-{letter}")] }
}

fn child(directory: &[String], name: &str) -> Vec<String> {
    [directory, &[name.to_owned()]].concat()
}

/// The host's names for `path`. A save that someone has copied in may be in small letters.
pub fn locate(saves: &Folder, path: &DosPath) -> Vec<String> {
    path.names.iter().fold(drive_names(path.drive), |directory, name| {
        let spellings = [name.to_string(), name.to_string().to_lowercase()];
        let [capitals, small] = spellings.map(|spelling| child(&directory, &spelling));
        if !saves.holds(&capitals) && saves.holds(&small) { small } else { capitals }
    })
}

/// Brings `saves` up to date. Each step leaves a folder that reads as either before or after.
pub fn apply(saves: &Folder, originals: &Drives, change: &Change) -> io::Result<()> {
    let hide_original = |path: &DosPath| match path.split() {
        Some((directory, name)) if originals.entry(path).is_some() => {
            let marker = child(&locate(saves, &directory), &format!("{DELETED}{name}"));
            saves.write(&marker, &[], Timestamp::default())
        }
        _ => Ok(()),
    };
    match change {
        Change::Write { path, data, modified } => saves.write(&locate(saves, path), data, *modified),
        Change::MakeDirectory(path) => saves.make_directory(&locate(saves, path)),
        Change::Delete(path) => hide_original(path).and_then(|()| saves.remove_file(&locate(saves, path))),
        Change::RemoveDirectory(path) => {
            hide_original(path)?;
            let directory = locate(saves, path);
            for marker in saves.names(&directory).iter().flatten().filter(|name| name.starts_with(DELETED)) {
                saves.remove_file(&child(&directory, marker))?;
            }
            saves.remove_directory(&directory)
        }
    }
}

/// The changes that turn the untouched drives into what `saves` holds.
pub fn load(saves: &Folder, originals: &Drives) -> io::Result<Vec<Change>> {
    let mut loader = Loader { saves, originals, changes: Vec::new() };
    for drive in originals.mounted() {
        if saves.is_directory(&drive_names(drive)) {
            loader.directory(&DosPath::root(drive), &drive_names(drive))?;
        }
    }
    Ok(loader.changes)
}

struct Loader<'a> {
    saves: &'a Folder,
    originals: &'a Drives,
    changes: Vec<Change>,
}

impl Loader<'_> {
    fn directory(&mut self, directory: &DosPath, host: &[String]) -> io::Result<()> {
        let mut entries = self.saves.list(host)?;
        // Of two names that differ only in case, the one that `locate` finds must come last.
        entries.sort_by(|a, b| b.name.cmp(&a.name));
        for name in entries.iter().filter_map(|entry| Name::new(entry.name.strip_prefix(DELETED)?)) {
            if let Some(original) = self.originals.entry(&directory.join(name)) {
                self.remove(directory.join(name), original);
            }
        }
        for entry in entries {
            let Some(name) = Name::new(&entry.name) else { continue };
            let (path, host) = (directory.join(name), child(host, &entry.name));
            if !entry.is_directory {
                let named = |error| io::Error::other(format!("{}: {error}", host.join("/")));
                let data = self.saves.read(&host).map_err(named)?;
                self.changes.push(Change::Write { path, data, modified: entry.modified });
            } else if path.names.len() <= MOST_LEVELS {
                self.changes.push(Change::MakeDirectory(path.clone()));
                self.directory(&path, &host)?;
            }
        }
        Ok(())
    }

    fn remove(&mut self, path: DosPath, original: &Entry) {
        for (&name, entry) in original.children().iter().filter(|_| path.names.len() <= MOST_LEVELS) {
            self.remove(path.join(name), entry);
        }
        let change = if original.host.is_directory { Change::RemoveDirectory } else { Change::Delete };
        self.changes.push(change(path));
    }
}

#[cfg(test)]
mod tests {
    use emu_dos::MemoryVolume;

    use super::*;

    fn path(text: &str) -> DosPath {
        DosPath::new(text).unwrap()
    }

    fn write(name: &str, data: &str) -> Change {
        Change::Write {
            path: path(name),
            data: data.into(),
            modified: Timestamp { date: 0x3E42, time: 0x6000 },
        }
    }

    fn reloaded(folder: &std::path::Path, changes: &[Change]) -> Vec<Change> {
        let mut originals = Drives::new(MemoryVolume::from_iter([("old.dat", "old"), ("sub/a.dat", "a")]));
        originals.mount(3, MemoryVolume::default());
        let saves = Folder::open(folder).unwrap();
        changes.iter().for_each(|change| apply(&saves, &originals, change).unwrap());
        load(&saves, &originals).unwrap()
    }

    #[test]
    fn writes_deletions_and_dates_come_back_on_every_drive() {
        let folder = tempfile::tempdir().unwrap();
        let changes = [
            Change::Delete(path("OLD.DAT")),
            Change::MakeDirectory(path("NEW")),
            write("NEW/B.DAT", "b"),
            write("D:/TOOL.CFG", "c"),
        ];
        assert_eq!(reloaded(folder.path(), &changes), changes);
        assert_eq!(std::fs::read(folder.path().join("NEW/B.DAT")).unwrap(), b"b");
    }

    #[test]
    fn a_directory_that_is_removed_and_made_again_stays_empty() {
        let folder = tempfile::tempdir().unwrap();
        let changes = [
            Change::Delete(path("SUB/A.DAT")),
            Change::RemoveDirectory(path("SUB")),
            Change::MakeDirectory(path("SUB")),
        ];
        assert_eq!(reloaded(folder.path(), &changes), changes);
    }

    #[test]
    fn a_temporary_file_leaves_nothing_behind() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(reloaded(folder.path(), &[write("T.TMP", "t"), Change::Delete(path("T.TMP"))]), []);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }

    #[test]
    fn a_save_copied_in_under_a_small_name_is_the_one_replaced() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("best.dat"), "1").unwrap();
        assert_eq!(reloaded(folder.path(), &[write("BEST.DAT", "2")]), [write("BEST.DAT", "2")]);
    }
}
