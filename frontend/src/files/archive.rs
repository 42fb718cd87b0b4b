//! A ZIP file as a read-only folder. Nothing in it is ever written to the host.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, anyhow, ensure};
use emu_dos::{HostEntry, Timestamp, Volume};
use zip::ZipArchive;
use zip::result::ZipError;
use zip::unstable::read::ZipIterable;

/// The limit on the file, and on all that it holds when unpacked.
const MOST_BYTES: u64 = 512 << 20;
const MOST_ENTRIES: usize = 50_000;
/// DOS's paths hold no more.
const MOST_LEVELS: usize = 32;
/// Where macOS puts what other systems have no use for.
const MAC_EXTRAS: &str = "__MACOSX";
const UNPACK: &str = "unpack the archive, and run its folder";

type Zip = ZipArchive<BufReader<File>>;

/// One folder of a ZIP file.
#[derive(Clone)]
pub struct Archive {
    zip: Arc<Mutex<Zip>>,
    root: Arc<Member>,
    folder: Vec<String>,
}

struct Member {
    host: HostEntry,
    /// A file's number in the archive.
    index: usize,
    /// By their names in capitals, since DOS would unpack `Data` and `DATA` into one directory.
    children: BTreeMap<String, Member>,
}

impl Member {
    fn directory(name: &str, modified: Timestamp) -> Self {
        let host = HostEntry { name: name.to_owned(), is_directory: true, size: 0, modified };
        Self { host, index: 0, children: BTreeMap::new() }
    }
}

impl Archive {
    pub fn is_one(path: &Path) -> bool {
        let is_named_so = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip"));
        let mut mark = [0; 4];
        let mut is_marked = || File::open(path)?.read_exact(&mut mark).map(|()| mark == *b"PK\x03\x04");
        path.is_file() && (is_named_so || is_marked().unwrap_or(false))
    }

    /// Tests every file, so that damage shows now and not in the middle of a game.
    pub fn open(path: &Path) -> Result<Self> {
        let mut zip = read_directory(path)?;
        let mut root = Member::directory("", Timestamp::default());
        let mut count = 0;
        for index in 0..zip.len() {
            let entry = zip.by_index_data(index).map_err(explain)?;
            let name = entry.name().map_err(explain)?.into_owned();
            let Some(names) = names_in(&name).filter(|_| !entry.is_symlink()) else {
                tracing::warn!("DOS will not see {name:?}: it is a link, or leads out of the archive");
                continue;
            };
            if names.is_empty() || names[0] == MAC_EXTRAS {
                continue;
            }
            ensure!(
                names.len() <= MOST_LEVELS,
                "its folders are nested over the limit of {MOST_LEVELS} deep"
            );
            ensure!(!entry.encrypted(), "{name} needs a password; {UNPACK}");
            let stamp = |at: zip::DateTime| Timestamp { date: at.datepart(), time: at.timepart() };
            let modified = entry.last_modified().map_or(Timestamp::default(), stamp);
            let member = names.iter().fold(&mut root, |parent, name| {
                (parent.host.is_directory, parent.host.size) = (true, 0);
                parent.children.entry(name.to_uppercase()).or_insert_with(|| {
                    count += 1;
                    Member::directory(name, modified)
                })
            });
            check_count(count)?;
            if !entry.is_dir() && member.children.is_empty() {
                (member.host.is_directory, member.host.size) = (false, entry.size());
                (member.host.modified, member.index) = (modified, index);
                unpack(&mut zip, index, io::sink()).map_err(explain).context(name)?;
            }
        }
        Ok(Self { zip: Arc::new(zip.into()), root: root.into(), folder: Vec::new() })
    }

    /// The folder of that name, in any letter case, with the name as the archive spells it.
    pub fn folder(&self, name: &str) -> Option<(Self, String)> {
        let found = self.member(&[name.to_owned()]).ok().filter(|member| member.host.is_directory)?;
        let name = found.host.name.clone();
        Some((
            Self { folder: [&self.folder[..], std::slice::from_ref(&name)].concat(), ..self.clone() },
            name,
        ))
    }

    fn member(&self, path: &[String]) -> io::Result<&Member> {
        let mut names = self.folder.iter().chain(path);
        let found = names.try_fold(&*self.root, |parent, name| parent.children.get(&name.to_uppercase()));
        found.ok_or(ErrorKind::NotFound.into())
    }
}

impl Volume for Archive {
    fn list(&self, directory: &[String]) -> io::Result<Vec<HostEntry>> {
        Ok(self.member(directory)?.children.values().map(|member| member.host.clone()).collect())
    }

    fn read(&self, file: &[String]) -> io::Result<Vec<u8>> {
        let member = Some(self.member(file)?).filter(|member| !member.host.is_directory);
        let member = member.ok_or(ErrorKind::IsADirectory)?;
        let mut bytes = Vec::with_capacity(member.host.size as usize);
        unpack(&mut self.zip.lock().unwrap_or_else(PoisonError::into_inner), member.index, &mut bytes)?;
        Ok(bytes)
    }
}

/// Holds the archive to the limits before anything is unpacked.
fn read_directory(path: &Path) -> Result<Zip> {
    let file = File::open(path).context("cannot read it")?;
    let limit = MOST_BYTES >> 20;
    ensure!(file.metadata()?.len() <= MOST_BYTES, "it is over the limit of {limit} MB; {UNPACK}");
    let mut file = BufReader::new(file);
    check_count(ZipIterable::try_new(&mut file, Default::default()).map_err(explain)?.len())?;
    let zip = ZipArchive::new(file).map_err(explain)?;
    let sizes = (0..zip.len()).filter_map(|index| Some(zip.by_index_data(index).ok()?.size()));
    let total = sizes.fold(0, u64::saturating_add);
    ensure!(total <= MOST_BYTES, "unpacked, it is over the limit of {limit} MB; {UNPACK}");
    Ok(zip)
}

fn check_count(count: usize) -> Result<()> {
    ensure!(count <= MOST_ENTRIES, "it is over the limit of {MOST_ENTRIES} files and folders; {UNPACK}");
    Ok(())
}

/// The parts of an entry's path, less any drive or root. `None` if it climbs with `..`.
fn names_in(path: &str) -> Option<Vec<&str>> {
    let path = path.split_once(':').filter(|(drive, _)| drive.len() == 1).map_or(path, |(_, rest)| rest);
    let names = path.split(['/', '\\']).filter(|name| !matches!(*name, "" | "."));
    names.map(|name| (name != "..").then_some(name)).collect()
}

/// Never gives more than the size that the directory states, whatever the packed data say.
fn unpack(zip: &mut Zip, index: usize, mut out: impl Write) -> Result<(), ZipError> {
    let file = zip.by_index(index)?;
    let size = file.size();
    let is_whole = io::copy(&mut file.take(size + 1), &mut out)? == size;
    is_whole.then_some(()).ok_or(ZipError::InvalidArchive("it has the wrong size".into()))
}

fn explain(error: ZipError) -> anyhow::Error {
    let error = io::Error::from(error);
    match error.kind() {
        ErrorKind::Unsupported => anyhow!("ibidem cannot read it ({error}); {UNPACK}"),
        _ => anyhow!("it is damaged, cut short or not a ZIP file ({error}); get another copy"),
    }
}
