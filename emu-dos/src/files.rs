//! Opening, creating, deleting and renaming files by name.

use emu_core::FarPtr;

use crate::call::Call;
use crate::error::DosError;
use crate::fs::{Attributes, DosPath, Info, MAX_FILE_SIZE, Name, Timestamp};
use crate::guest::GuestMemory;
use crate::handles::{Mode, Target};
use crate::paths::is_separator;
use crate::{Report, cost};

/// What a program may set.
const SETTABLE: Attributes =
    Attributes::READ_ONLY.union(Attributes::HIDDEN).union(Attributes::SYSTEM).union(Attributes::ARCHIVE);

impl Call<'_> {
    pub fn device_at(&self, path: &DosPath) -> Option<Target> {
        let &name = path.names.last()?;
        Some(Target::Device(self.device_named(name)?, name))
    }

    /// A file that may be opened in `mode`.
    pub fn existing_file(&mut self, path: &DosPath, mode: Mode) -> Result<Info, DosError> {
        let info = self.disk().info(path).ok_or(DosError::FileNotFound)?;
        let is_protected = info.attributes.contains(Attributes::READ_ONLY) || !self.disk().is_mounted(path);
        if info.size > MAX_FILE_SIZE {
            self.warn(format!("{path} is larger than the limit of {} MB", MAX_FILE_SIZE >> 20));
        } else if !(info.is_directory() || mode.can_write() && is_protected) {
            return Ok(info);
        }
        Err(DosError::AccessDenied)
    }

    /// Fails unless a new file or directory may be put at `path`.
    pub fn require_unused(&mut self, path: &DosPath) -> Result<(), DosError> {
        let is_legal = path.names.last().is_some_and(Name::is_legal) && self.device_at(path).is_none();
        let is_free = self.disk().info(path).is_none() && self.disk().is_mounted(path);
        (is_legal && is_free).then_some(()).ok_or(DosError::AccessDenied)
    }

    pub fn read_file(&mut self, path: &DosPath, offset: u32, count: usize) -> Result<Vec<u8>, DosError> {
        let bytes = self.dos.overlay.read(self.drives, path, offset, count).ok_or(DosError::AccessDenied)?;
        self.outcome.disk += cost::DISK_BYTE * bytes.len() as u64;
        self.dos.outbox.report(|| Report::FileRead(path.clone()));
        Ok(bytes)
    }

    /// Reads a program. No more of it takes time than DOS could load.
    pub fn read_whole(&mut self, path: &DosPath) -> Result<Vec<u8>, DosError> {
        self.existing_file(path, Mode::READ)?;
        let file = self.dos.read_file(path, self.drives).ok_or(DosError::AccessDenied)?;
        self.outcome.disk += cost::DISK_BYTE * file.len().min(crate::MAX_PROGRAM_SIZE) as u64;
        Ok(file)
    }

    pub fn write_file(
        &mut self,
        path: &DosPath,
        offset: u32,
        bytes: &[u8],
        now: Timestamp,
    ) -> Result<usize, DosError> {
        let written = self.disk().write(path, offset, bytes, now)?;
        if written < bytes.len() {
            let limit = crate::MAX_WRITTEN_BYTES >> 20;
            self.warn(format!("the emulated disk is full: a program may write {limit} MB of files"));
        }
        self.outcome.disk += cost::DISK_BYTE * written as u64;
        self.report_written(path);
        Ok(written)
    }

    fn report_written(&mut self, path: &DosPath) {
        self.dos.outbox.report(|| Report::FileWritten(path.clone()));
    }

    /// Makes an empty file, in place of any that is there.
    pub fn create_file(&mut self, path: &DosPath, attributes: Attributes) -> Result<(), DosError> {
        match self.existing_file(path, Mode::READ_WRITE) {
            _ if !SETTABLE.contains(attributes) => return Err(DosError::AccessDenied),
            Err(DosError::FileNotFound) => self.require_unused(path)?,
            other => drop(other?),
        }
        let now = self.timestamp();
        self.disk().create(path, attributes | Attributes::ARCHIVE, now)?;
        self.report_written(path);
        Ok(())
    }

    pub fn open(&mut self, path: DosPath, mode: Mode) -> Result<u16, DosError> {
        if !mode.is_valid() {
            return Err(DosError::InvalidAccess);
        }
        self.open_with(mode, |call| match call.device_at(&path) {
            Some(device) => Ok(device),
            None => call.existing_file(&path, mode).map(|_| Target::File(path)),
        })
    }

    pub fn create(&mut self, path: DosPath, attributes: Attributes, mode: Mode) -> Result<u16, DosError> {
        let handle = self.open_with(mode, |call| match call.device_at(&path) {
            Some(device) => Ok(device),
            None => call.create_file(&path, attributes).map(|()| Target::File(path)),
        })?;
        self.file(handle)?.is_new = true;
        Ok(handle)
    }

    /// Function 5Bh.
    pub fn create_new(&mut self, path: DosPath, attributes: Attributes) -> Result<u16, DosError> {
        if self.disk().info(&path).is_some() {
            return Err(DosError::FileExists);
        }
        self.create(path, attributes, Mode::READ_WRITE)
    }

    /// Function 5Ah: adds a name that is not in use to the directory at `buffer`.
    pub fn create_temporary(&mut self, buffer: FarPtr, attributes: Attributes) -> Result<u16, DosError> {
        let mut text = self.memory.asciiz(buffer);
        if text.last().is_some_and(|last| !is_separator(last) && *last != b':') {
            text.push(b'\\');
        }
        let directory = self.path(&[&text[..], b"."].concat())?;
        let disk = self.disk();
        let mut names = (0..=u32::MAX).filter_map(|number| Name::new(&format!("{number:08X}")));
        let name =
            names.find(|&name| disk.info(&directory.join(name)).is_none()).ok_or(DosError::AccessDenied)?;
        text.extend(name.to_bytes());
        let path = self.path(&text)?;
        let handle = self.create_new(path, attributes)?;
        self.memory.write_asciiz(buffer, &text);
        Ok(handle)
    }

    /// Function 6Ch. Returns the handle, and 1, 2 or 3 for opened, created or replaced.
    pub fn open_or_create(
        &mut self,
        path: DosPath,
        mode: Mode,
        attributes: Attributes,
        action: u8,
    ) -> Result<(u16, u16), DosError> {
        let exists = self.device_at(&path).is_some() || self.disk().info(&path).is_some();
        let (if_present, if_absent) = (action & 0x0F, action >> 4);
        match (exists, if_present, if_absent) {
            (_, 3.., _) | (_, _, 2..) | (_, 0, 0) => Err(DosError::InvalidFunction),
            (true, 0, _) => Err(DosError::FileExists),
            (false, _, 0) => Err(DosError::FileNotFound),
            (true, 1, _) => Ok((self.open(path, mode)?, 1)),
            _ => Ok((self.create(path, attributes, mode)?, 2 + u16::from(exists))),
        }
    }

    /// Opens or creates a file, at its end.
    pub fn open_to_append(&mut self, path: DosPath) -> Result<u16, DosError> {
        const OPEN_OR_CREATE: u8 = 0x11;
        const FROM_END: u8 = 2;
        let (handle, _) = self.open_or_create(path, Mode::READ_WRITE, Attributes::empty(), OPEN_OR_CREATE)?;
        self.seek(handle, FROM_END, 0).map(|_| handle)
    }

    /// Handles that are open on the file keep its contents.
    pub fn delete(&mut self, path: &DosPath) -> Result<(), DosError> {
        self.existing_file(path, Mode::READ_WRITE)?;
        let target = Target::File(path.clone());
        if self.dos.files.values().any(|file| file.target == target) {
            let contents = self.disk().contents(path)?;
            // Such files are off the disk, so they need a limit of their own.
            let kept = self.dos.files.values().map(|file| match &file.target {
                Target::Nameless(contents) => contents.size(),
                _ => 0,
            });
            if kept.sum::<usize>() + contents.size() > crate::MAX_WRITTEN_BYTES {
                return Err(DosError::AccessDenied);
            }
            for file in self.dos.files.values_mut().filter(|file| file.target == target) {
                file.target = Target::Nameless(contents.clone());
            }
        }
        self.disk().remove(path);
        self.report_written(path);
        Ok(())
    }

    pub fn rename(&mut self, from: &DosPath, to: &DosPath) -> Result<(), DosError> {
        let info = self.disk().info(from).ok_or(DosError::FileNotFound)?;
        if from.drive != to.drive {
            return Err(DosError::NotSameDevice);
        }
        self.require_unused(to)?;
        let parent = |path: &DosPath| path.split().map(|(parent, _)| parent);
        let holds_current = self.current_directory(from.drive).moved(from, to).is_some();
        if info.is_directory() && (parent(from) != parent(to) || holds_current) {
            return Err(DosError::AccessDenied);
        }
        self.disk().rename(from, to)?;
        for file in self.dos.files.values_mut() {
            if let Target::File(path) = &file.target
                && let Some(moved) = path.moved(from, to)
            {
                file.target = Target::File(moved);
            }
        }
        self.report_written(from);
        self.report_written(to);
        Ok(())
    }

    /// Renames all that match, each in its own directory. `?` in `new_name` keeps the old character.
    pub fn rename_matching(
        &mut self,
        pattern: &DosPath,
        attributes: Attributes,
        new_name: Name,
    ) -> Result<(), DosError> {
        let found = self.matching(pattern, attributes);
        let (directory, _) = pattern.split().filter(|_| !found.is_empty()).ok_or(DosError::FileNotFound)?;
        found
            .iter()
            .try_for_each(|(path, info)| self.rename(path, &directory.join(info.name.through(new_name))))
    }

    /// Function 4300h.
    pub fn attributes(&mut self, path: &DosPath) -> Result<Attributes, DosError> {
        Ok(self.disk().info(path).ok_or(DosError::FileNotFound)?.attributes)
    }

    /// Function 4301h.
    pub fn set_attributes(&mut self, path: &DosPath, attributes: Attributes) -> Result<(), DosError> {
        let old = self.attributes(path)?;
        let new = old.difference(SETTABLE) | attributes;
        match SETTABLE.contains(attributes) {
            false => Err(DosError::AccessDenied),
            true if new == old => Ok(()),
            true => self.disk().set_attributes(path, new),
        }
    }
}
