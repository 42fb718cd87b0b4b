//! Directory searches. Each is held in the caller's own memory, so any number can be under way.

use std::sync::Arc;

use emu_core::FarPtr;

use crate::call::Call;
use crate::cost;
use crate::error::DosError;
use crate::fs::{Attributes, DosPath, Info, Name};
use crate::guest::GuestMemory;
use crate::paths::is_separator;

/// Entries that a search finds only if it asks for them.
const CONCEALED: Attributes = Attributes::HIDDEN.union(Attributes::SYSTEM).union(Attributes::DIRECTORY);
/// `.` and `..` come before the first slot.
const DOTS: u32 = 2;
const FINISHED: u32 = u32::MAX;
/// Bounds the numbered directories, for a guest that makes, searches and removes them for ever.
const MAX_DIRECTORIES: usize = 16_384;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Search {
    pub directory: u16,
    pub pattern: Name,
    pub attributes: Attributes,
    pub cursor: u32,
}

impl Call<'_> {
    /// A number for `directory` that fits in a DTA or FCB.
    pub fn number_directory(&mut self, directory: &DosPath) -> u16 {
        let numbered = &mut self.dos.numbered_directories;
        let number = numbered.iter().rposition(|known| known == directory).unwrap_or_else(|| {
            let numbered = Arc::make_mut(numbered);
            numbered.truncate(MAX_DIRECTORIES - 1);
            numbered.push(directory.clone());
            numbered.len() - 1
        });
        number as u16 + 1
    }

    pub fn numbered_directory(&self, number: u16) -> Option<DosPath> {
        self.dos.numbered_directories.get(usize::from(number.checked_sub(1)?)).cloned()
    }

    /// Everything that matches `pattern`, without `.` and `..`.
    pub fn matching(&mut self, pattern: &DosPath, attributes: Attributes) -> Vec<(DosPath, Info)> {
        let Some((directory, pattern)) = pattern.split() else { return Vec::new() };
        let disk = self.disk();
        let found = disk.entries_from(&directory, 0).filter(|info| is_wanted(info, pattern, attributes));
        found.map(|info| (directory.join(info.name), info)).collect()
    }

    pub fn begin_search(&mut self, path: &DosPath, attributes: Attributes) -> Result<Search, DosError> {
        let (directory, pattern) = path.split().ok_or(DosError::NoMoreFiles)?;
        Ok(Search { directory: self.number_directory(&directory), pattern, attributes, cursor: 0 })
    }

    pub fn continue_search(&mut self, search: &mut Search) -> Result<Info, DosError> {
        self.outcome.clocks += cost::TRANSFER;
        let Search { pattern, attributes, .. } = *search;
        let cursor = std::mem::replace(&mut search.cursor, FINISHED);
        let directory = self.numbered_directory(search.directory).ok_or(DosError::NoMoreFiles)?;
        if cursor == 0 && self.device_named(pattern).is_some() {
            return Ok(Info { modified: self.timestamp(), ..Info::bare(pattern, Attributes::DEVICE) });
        }
        // The drives have no labels.
        if cursor == FINISHED || attributes == Attributes::VOLUME {
            return Err(DosError::NoMoreFiles);
        }
        let disk = self.disk();
        if !pattern.is_pattern() {
            let info =
                disk.info(&directory.join(pattern)).filter(|info| is_wanted(info, pattern, attributes));
            return info.ok_or(DosError::NoMoreFiles);
        }
        let itself = disk.info(&directory).filter(|_| !directory.names.is_empty());
        let dots = (0..).zip([Name::DOT, Name::DOT_DOT]).skip(cursor as usize);
        let dots = dots.filter_map(|(slot, name)| Some(Info { name, slot, ..itself? }));
        let entries = disk.entries_from(&directory, cursor.saturating_sub(DOTS));
        let entries = entries.map(|info| Info { slot: info.slot.saturating_add(DOTS), ..info });
        let info = dots
            .chain(entries)
            .find(|info| is_wanted(info, pattern, attributes))
            .ok_or(DosError::NoMoreFiles)?;
        search.cursor = info.slot.saturating_add(1);
        Ok(info)
    }

    /// Function 4Eh.
    pub fn find_first(&mut self, pattern: FarPtr, attributes: Attributes) -> Result<(), DosError> {
        let text = self.memory.asciiz(pattern);
        let path = self.pattern(&text)?;
        let mut search = self.begin_search(&path, attributes)?;
        if text.last().is_some_and(is_separator) {
            search.cursor = FINISHED;
        }
        let dta = self.dta();
        self.memory.write_u8(dta, path.drive + 1);
        self.find(search)
    }

    /// Function 4Fh.
    pub fn find_next(&mut self) -> Result<(), DosError> {
        let dta = self.dta();
        let search = Search {
            pattern: Name(self.memory.array(dta.plus(0x01))),
            attributes: Attributes::from_bits_retain(self.memory.read_u8(dta.plus(0x0C))),
            cursor: self.memory.read_u32(dta.plus(0x0D)),
            directory: self.memory.read_u16(dta.plus(0x11)),
        };
        self.find(search)
    }

    fn find(&mut self, mut search: Search) -> Result<(), DosError> {
        let (dta, found) = (self.dta(), self.continue_search(&mut search));
        self.memory.write_bytes(dta.plus(0x01), &search.pattern.0);
        self.memory.write_u8(dta.plus(0x0C), search.attributes.bits());
        self.memory.write_u32(dta.plus(0x0D), search.cursor);
        self.memory.write_u16(dta.plus(0x11), search.directory);
        let info = found?;
        self.memory.write_u8(dta.plus(0x15), info.attributes.bits());
        self.memory.write_u16(dta.plus(0x16), info.modified.time);
        self.memory.write_u16(dta.plus(0x18), info.modified.date);
        self.memory.write_u32(dta.plus(0x1A), info.size);
        self.memory.write_asciiz(dta.plus(0x1E), &info.name.to_bytes());
        Ok(())
    }
}

fn is_wanted(info: &Info, pattern: Name, attributes: Attributes) -> bool {
    info.name.matches(pattern) && attributes.contains(info.attributes & CONCEALED)
}
