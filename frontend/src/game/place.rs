//! A folder on the host or in a ZIP file.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use emu_dos::{HostEntry, Volume};

use crate::files::{Archive, Folder};

#[derive(Clone)]
pub struct Place {
    /// As the user would write it: in a ZIP file, the file's path and then the folder's.
    pub path: PathBuf,
    /// The same in full, with no links.
    pub origin: PathBuf,
    store: Store,
}

#[derive(Clone)]
enum Store {
    Host(Arc<Folder>),
    Zip(Archive),
}

impl Place {
    pub fn open(path: &Path) -> Result<Self> {
        // Without any last slash, which the host allows only after a folder.
        let path = path.components().as_path();
        let Some(file) = path.ancestors().find(|file| Archive::is_one(file)) else {
            let store = Store::Host(Folder::open(path).context("cannot read the folder")?.into());
            return Ok(Self { path: path.to_owned(), origin: path.canonicalize()?, store });
        };
        let store = Store::Zip(Archive::open(file)?);
        let top = Self { path: file.to_owned(), origin: file.canonicalize()?, store };
        path.strip_prefix(file)?.iter().try_fold(top, |place, name| place.enter(&name.to_string_lossy()))
    }

    pub fn enter(&self, name: &str) -> Result<Self> {
        let Store::Zip(archive) = &self.store else { return Self::open(&self.path.join(name)) };
        let Some((folder, name)) = archive.folder(name) else { bail!("the archive has no folder {name}") };
        Ok(Self { path: self.path.join(&name), origin: self.origin.join(name), store: Store::Zip(folder) })
    }

    pub fn is_in_archive(&self) -> bool {
        matches!(self.store, Store::Zip(_))
    }

    pub fn host_folder(&self) -> Option<PathBuf> {
        (!self.is_in_archive()).then(|| self.origin.clone())
    }

    fn volume(&self) -> &dyn Volume {
        match &self.store {
            Store::Host(folder) => &**folder,
            Store::Zip(archive) => archive,
        }
    }
}

impl Volume for Place {
    fn list(&self, directory: &[String]) -> io::Result<Vec<HostEntry>> {
        self.volume().list(directory)
    }

    fn read(&self, file: &[String]) -> io::Result<Vec<u8>> {
        self.volume().read(file)
    }
}
