//! A volume that needs no host.

use std::collections::BTreeMap;
use std::io;

use super::{HostEntry, Timestamp, Volume};

/// Files held in memory, under paths such as `data/levels.dat`.
#[derive(Clone, Debug, Default)]
pub struct MemoryVolume(BTreeMap<Vec<String>, Vec<u8>>);

impl<P: AsRef<str>, D: Into<Vec<u8>>> FromIterator<(P, D)> for MemoryVolume {
    fn from_iter<I: IntoIterator<Item = (P, D)>>(files: I) -> Self {
        let file = |(path, data): (P, D)| (path.as_ref().split('/').map(String::from).collect(), data.into());
        Self(files.into_iter().map(file).collect())
    }
}

impl Volume for MemoryVolume {
    fn list(&self, directory: &[String]) -> io::Result<Vec<HostEntry>> {
        let below = self.0.range(directory.to_vec()..).map_while(|(path, data)| {
            let (name, rest) = path.strip_prefix(directory)?.split_first()?;
            let size = if rest.is_empty() { data.len() as u64 } else { 0 };
            Some(HostEntry {
                name: name.clone(),
                is_directory: !rest.is_empty(),
                size,
                modified: Timestamp::default(),
            })
        });
        let mut entries: Vec<_> = below.collect();
        entries.dedup();
        Ok(entries)
    }

    fn read(&self, file: &[String]) -> io::Result<Vec<u8>> {
        self.0.get(file).cloned().ok_or(io::ErrorKind::NotFound.into())
    }
}
