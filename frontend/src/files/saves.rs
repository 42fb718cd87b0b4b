//! Keeps the guest's writes on the host.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, fs, io};

use anyhow::{Context, Result, anyhow, bail};
use emu_dos::{Change, Dos, DosPath, Drives};

use super::guard::Guard;
use super::{Folder, overlay};

/// Each close saves a whole file, so adding lines to a large one would take quadratic time. Writes wait once
/// they are this far ahead of this pace, which is well above the emulated disk's.
const BYTES_PER_SECOND: f64 = 16e6;
const MOST_BACKLOG: Duration = Duration::from_secs(4);

/// Where the guest's writes go.
pub enum Destination {
    /// A saves folder, which is laid over the drives. It is made at the first write.
    Folder(PathBuf),
    /// A new saves folder whose name starts with this. It is made at the first write and named at the end.
    Fresh(String),
    /// The folders behind the drives themselves.
    InPlace(BTreeMap<u8, PathBuf>),
}

/// `ibidem` in the user's data folder.
pub fn data_folder() -> Option<PathBuf> {
    Some(dirs::data_dir()?.join("ibidem"))
}

pub struct Saves {
    destination: Destination,
    drives: Drives,
    /// The folder that [`Destination::Fresh`] has made.
    fresh: Option<PathBuf>,
    /// The first change that failed or was put off, and all after it. They wait their turn, because the
    /// `Delete` that ends a rename must not overtake its `Write`.
    waiting: VecDeque<Change>,
    has_failed: bool,
    /// When what has been written would be done at [`BYTES_PER_SECOND`].
    busy_until: Instant,
    guard: Guard,
    /// What has been changed in place.
    touched: BTreeSet<DosPath>,
}

impl Saves {
    pub fn new(destination: Destination, drives: &Drives) -> Self {
        Self {
            destination,
            drives: drives.clone(),
            fresh: None,
            waiting: VecDeque::new(),
            has_failed: false,
            busy_until: Instant::now(),
            guard: Guard::default(),
            touched: BTreeSet::new(),
        }
    }

    /// Says that the machine has been rewound or loaded. No file that the host has is then lost to it.
    pub fn diverge(&mut self, dos: &Dos, drives: &Drives) {
        self.try_writing();
        self.guard.diverge(dos, drives);
    }

    /// The changes that bring back the folders of power-on, after writing in place.
    pub fn originals(&self) -> Vec<Change> {
        let original = |path: &DosPath| match self.drives.entry(path).map(|entry| (entry.data(), &entry.host))
        {
            Some((Some(data), host)) => {
                Change::Write { path: path.clone(), data: data.into(), modified: host.modified }
            }
            Some((None, _)) => Change::MakeDirectory(path.clone()),
            None => Change::Delete(path.clone()),
        };
        self.touched.iter().map(original).collect()
    }

    /// What earlier runs left at the destination.
    pub fn load(&mut self) -> Result<Vec<Change>> {
        let Destination::Folder(path) = &self.destination else { return Ok(Vec::new()) };
        match Folder::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            opened => opened.and_then(|folder| overlay::load(&folder, &self.drives)),
        }
        .inspect(|changes| changes.iter().for_each(|change| self.guard.note(change)))
        .with_context(|| {
            format!("cannot read the saves in {}; --saves chooses another folder", path.display())
        })
    }

    /// Writes `changes` to the host, and any that are waiting. A failure is reported, and tried again with the
    /// next changes.
    pub fn store(&mut self, changes: Vec<Change>) {
        if changes.is_empty() && (self.has_failed || self.waiting.is_empty()) {
            return;
        }
        if self.waiting.is_empty() {
            self.waiting = changes.into();
        } else {
            changes.into_iter().for_each(|change| self.postpone(change));
        }
        if self.busy_until < Instant::now() + MOST_BACKLOG {
            self.try_writing();
        }
    }

    fn try_writing(&mut self) {
        let written = self.write_waiting();
        if let Err(error) = &written
            && !self.has_failed
        {
            tracing::warn!("{error:#}; earlier saves are intact, and this one will be tried again");
        }
        self.has_failed = written.is_err();
    }

    /// Ends the run's saving. What the destination still refuses goes to a new folder, and is an error.
    pub fn finish(&mut self) -> Result<()> {
        let written = self.write_waiting();
        if let Some(folder) = &self.fresh {
            tracing::info!("the files that the program wrote are in {}", folder.display());
        }
        let Err(error) = written else { return Ok(()) };
        let folder = fresh_folder("rescued").map_err(|_| anyhow!("{error:#}; no other folder takes it"))?;
        self.destination = Destination::Folder(folder.clone());
        match self.write_waiting() {
            Ok(()) => bail!("{error:#}; what could not be saved there is in {}", folder.display()),
            Err(second) => bail!("{error:#}; {second:#}"),
        }
    }

    /// Queues a change, but keeps only the newest contents of a file that is saved again and again.
    fn postpone(&mut self, change: Change) {
        let earlier = self.waiting.iter_mut().rfind(|earlier| path_of(earlier) == path_of(&change));
        match (earlier, &change) {
            (Some(earlier @ Change::Write { .. }), Change::Write { .. }) => *earlier = change,
            _ => self.waiting.push_back(change),
        }
    }

    fn write_waiting(&mut self) -> Result<()> {
        let is_fresh = matches!(self.destination, Destination::Fresh(_));
        let may_rename = self.waiting.iter().any(|change| matches!(change, Change::Delete(_)));
        while let Some(change) = self.waiting.front() {
            let path = path_of(change);
            let folder = match (&self.destination, &mut self.fresh) {
                (Destination::Folder(folder), _) => folder,
                (Destination::Fresh(_), Some(folder)) => &*folder,
                (Destination::Fresh(name), fresh) => fresh
                    .insert(fresh_folder(name).context("cannot make a saves folder; give one with --saves")?),
                (Destination::InPlace(folders), _) => {
                    folders.get(&path.drive).with_context(|| format!("no folder is behind {path}"))?
                }
            };
            let in_place = matches!(self.destination, Destination::InPlace(_));
            let mut write = || {
                fs::create_dir_all(folder)?;
                let mut folder = Folder::open(folder)?;
                let file =
                    if in_place { self.drives.host_path(path) } else { overlay::locate(&folder, path) };
                // Only an earlier save is worth the wait.
                folder.syncs = !is_fresh && (may_rename || folder.holds(&file));
                self.guard.preserve(change, &self.drives, &folder, &file)?;
                self.touched.extend(in_place.then(|| path.clone()));
                let apply = if in_place { apply_in_place } else { overlay::apply };
                match apply(&folder, &self.drives, change) {
                    // It holds files that the machine has not seen.
                    Err(error)
                        if error.kind() == io::ErrorKind::DirectoryNotEmpty
                            && matches!(change, Change::RemoveDirectory(_)) =>
                    {
                        Ok(())
                    }
                    applied => applied,
                }
            };
            write().with_context(|| format!("cannot save {path} in {}", folder.display()))?;
            self.guard.note(change);
            if let Change::Write { data, .. } = change {
                let share = Duration::from_secs_f64(data.len() as f64 / BYTES_PER_SECOND);
                self.busy_until = self.busy_until.max(Instant::now()) + share;
            }
            self.waiting.pop_front();
        }
        Ok(())
    }
}

pub(super) fn path_of(change: &Change) -> &DosPath {
    match change {
        Change::Write { path, .. }
        | Change::Delete(path)
        | Change::MakeDirectory(path)
        | Change::RemoveDirectory(path) => path,
    }
}

/// Makes a folder among the user's data, or failing that among the temporary files.
pub(super) fn fresh_folder(name: &str) -> io::Result<PathBuf> {
    let make = |parent: PathBuf| {
        fs::create_dir_all(&parent)?;
        Ok(tempfile::Builder::new().prefix(&format!("{name}-")).tempdir_in(parent)?.keep())
    };
    let lasting = data_folder().and_then(|data| make(data.join("runs")).ok());
    lasting.map_or_else(|| make(env::temp_dir()), Ok)
}

fn apply_in_place(folder: &Folder, drives: &Drives, change: &Change) -> io::Result<()> {
    // `drives` keeps whatever it has read, so reading now preserves the folder as it was at power-on.
    if let Some(original) = drives.entry(path_of(change)) {
        original.children();
        original.data();
    }
    let names = drives.host_path(path_of(change));
    match change {
        Change::Write { data, modified, .. } => folder.write(&names, data, *modified),
        Change::Delete(_) => folder.remove_file(&names),
        Change::MakeDirectory(_) => folder.make_directory(&names),
        Change::RemoveDirectory(_) => folder.remove_directory(&names),
    }
}

#[cfg(test)]
mod tests {
    use emu_dos::{MemoryVolume, Timestamp};

    use super::*;

    fn path(text: &str) -> DosPath {
        DosPath::new(text).unwrap()
    }

    fn write(name: &str, data: &str) -> Change {
        Change::Write { path: path(name), data: data.into(), modified: Timestamp::default() }
    }

    #[test]
    fn writing_in_place_keeps_host_names_and_the_view_from_power_on() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("Data")).unwrap();
        fs::write(folder.path().join("Data/best.dat"), "old").unwrap();
        let drives = Drives::new(Folder::open(folder.path()).unwrap());
        let mut saves =
            Saves::new(Destination::InPlace([(DosPath::C, folder.path().into())].into()), &drives);
        saves.store(vec![write("DATA/NEW.DAT", "made"), write("DATA/BEST.DAT", "new")]);
        saves.finish().unwrap();
        assert_eq!(fs::read(folder.path().join("Data/best.dat")).unwrap(), b"new");
        assert_eq!(fs::read(folder.path().join("Data/NEW.DAT")).unwrap(), b"made");
        assert_eq!(drives.entry(&path("DATA/BEST.DAT")).unwrap().data().unwrap(), b"old");
        assert!(drives.entry(&path("DATA/NEW.DAT")).is_none());
    }

    #[test]
    fn saves_that_come_too_fast_are_merged_and_written_later() {
        let folder = tempfile::tempdir().unwrap();
        let mut saves =
            Saves::new(Destination::Folder(folder.path().into()), &Drives::new(MemoryVolume::default()));
        saves.busy_until += MOST_BACKLOG * 1000;
        ["1", "12"].into_iter().for_each(|lines| saves.store(vec![write("LOG", lines)]));
        assert_eq!((saves.load().unwrap().len(), saves.waiting.len()), (0, 1));
        saves.busy_until = Instant::now();
        saves.store(Vec::new());
        assert_eq!(saves.load().unwrap(), [write("LOG", "12")]);
    }

    #[test]
    fn a_rename_that_cannot_be_written_keeps_the_old_file_until_it_can() {
        let folder = tempfile::tempdir().unwrap();
        let drives = Drives::new(MemoryVolume::default());
        let mut saves = Saves::new(Destination::Folder(folder.path().into()), &drives);
        saves.store(vec![write("OLD.SAV", "1")]);
        fs::create_dir(folder.path().join("NEW.SAV")).unwrap();
        saves.store(vec![write("NEW.SAV", "1"), Change::Delete(path("OLD.SAV"))]);
        saves.store(vec![write("NEW.SAV", "2")]);
        assert_eq!(fs::read(folder.path().join("OLD.SAV")).unwrap(), b"1");
        fs::remove_dir(folder.path().join("NEW.SAV")).unwrap();
        saves.finish().unwrap();
        assert_eq!(saves.load().unwrap(), [write("NEW.SAV", "2")]);
    }
}
