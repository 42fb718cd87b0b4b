//! Drives, current directories, and the guest's spelling of paths.

use emu_core::{FarPtr, Reg, Seg};

use crate::call::Call;
use crate::cost;
use crate::error::DosError;
use crate::fs::{Attributes, DosPath, Name};
use crate::guest::GuestMemory;
use crate::tables::{
    CLUSTER_SIZE, CLUSTERS, CURRENT_DRIVE, DPB_MEDIA, DRIVE_COUNT, SECTOR_SIZE, SECTORS_PER_CLUSTER,
    drive_parameter_block,
};

/// The longest directory, without its drive and first backslash.
const MAX_DIRECTORY: usize = 63;
const ROOT_PREFIX: usize = r"C:\".len();

pub(crate) fn is_separator(byte: &u8) -> bool {
    matches!(byte, b'\\' | b'/')
}

impl Call<'_> {
    pub fn drive_exists(&mut self, drive: u8) -> bool {
        drive < DRIVE_COUNT && self.disk().is_directory(&DosPath::root(drive))
    }

    pub fn current_drive(&mut self) -> u8 {
        self.memory.read_u8(CURRENT_DRIVE)
    }

    /// Function 0Eh. Returns whether the drive exists.
    pub fn select_drive(&mut self, drive: u8) -> bool {
        let exists = self.drive_exists(drive);
        if exists {
            self.memory.write_u8(CURRENT_DRIVE, drive);
        }
        exists
    }

    /// The drive that `number` stands for: 0 is the current one, and 1 is A:.
    pub fn numbered_drive(&mut self, number: u8) -> Result<u8, DosError> {
        let drive = number.checked_sub(1).unwrap_or_else(|| self.current_drive());
        self.drive_exists(drive).then_some(drive).ok_or(DosError::InvalidDrive)
    }

    pub fn current_directory(&self, drive: u8) -> DosPath {
        self.dos.current_directories.get(&drive).cloned().unwrap_or(DosPath::root(drive))
    }

    /// Makes a path absolute without looking at the disk. Its last name may be a pattern.
    pub fn canonical(&mut self, text: &[u8]) -> Result<DosPath, DosError> {
        self.outcome.clocks = self.outcome.clocks.saturating_add(cost::PATH);
        let (number, rest) = match text.trim_ascii() {
            [] => return Err(DosError::PathNotFound),
            [letter, b':', rest @ ..] => {
                (DosPath::drive_number(*letter).ok_or(DosError::PathNotFound)? + 1, rest)
            }
            rest => (0, rest),
        };
        let drive = self.numbered_drive(number).or(Err(DosError::PathNotFound))?;
        let mut path = if rest.first().is_some_and(is_separator) {
            DosPath::root(drive)
        } else {
            self.current_directory(drive)
        };
        // Doubled separators are forgiven: programs that never expected to be in a root make them.
        let mut parts = rest.split(is_separator).filter(|part| !part.is_empty()).peekable();
        while let Some(part) = parts.next() {
            let is_last = parts.peek().is_none();
            match (part, Name::parse(part)) {
                (b".", _) => {}
                (b"..", _) => drop(path.names.pop().ok_or(DosError::PathNotFound)?),
                (_, Some(name)) if is_last || !name.is_pattern() => path.names.push(name),
                _ => return Err(if is_last { DosError::FileNotFound } else { DosError::PathNotFound }),
            }
        }
        Ok(path)
    }

    /// A path or pattern in a directory that exists.
    pub fn pattern(&mut self, text: &[u8]) -> Result<DosPath, DosError> {
        let path = self.canonical(text)?;
        match path.split() {
            Some((directory, name)) if !self.disk().is_directory(&directory) => {
                let is_device_directory = directory.names == [Name(*b"DEV        ")];
                (is_device_directory && self.device_named(name).is_some())
                    .then_some(path)
                    .ok_or(DosError::PathNotFound)
            }
            _ => Ok(path),
        }
    }

    /// One name in a directory that exists.
    pub fn path(&mut self, text: &[u8]) -> Result<DosPath, DosError> {
        let path = self.pattern(text)?;
        if path.names.last().is_some_and(Name::is_pattern) { Err(DosError::FileNotFound) } else { Ok(path) }
    }

    pub fn path_at(&mut self, at: FarPtr) -> Result<DosPath, DosError> {
        let text = self.memory.asciiz(at);
        self.path(&text)
    }

    pub fn change_directory(&mut self, text: &[u8]) -> Result<(), DosError> {
        let path = self
            .path(text)
            .ok()
            .filter(|path| self.disk().is_directory(path))
            .ok_or(DosError::PathNotFound)?;
        if path.to_bytes().len() > ROOT_PREFIX + MAX_DIRECTORY {
            return Err(DosError::PathNotFound);
        }
        let drive = path.drive;
        self.dos.current_directories.insert(drive, path);
        self.mirror_current_directory(drive);
        Ok(())
    }

    pub fn make_directory(&mut self, text: &[u8]) -> Result<(), DosError> {
        let path = self.path(text).or(Err(DosError::PathNotFound))?;
        if path.to_bytes().len() > ROOT_PREFIX + MAX_DIRECTORY {
            return Err(DosError::PathNotFound);
        }
        self.require_unused(&path)?;
        let now = self.timestamp();
        self.disk().create(&path, Attributes::DIRECTORY, now)?;
        self.disk().commit(&path);
        Ok(())
    }

    pub fn remove_directory(&mut self, text: &[u8]) -> Result<(), DosError> {
        let path = self
            .path(text)
            .ok()
            .filter(|path| self.disk().is_directory(path))
            .ok_or(DosError::PathNotFound)?;
        if path == self.current_directory(path.drive) {
            return Err(DosError::CurrentDirectory);
        }
        if path.names.is_empty() || self.disk().entries_from(&path, 0).next().is_some() {
            return Err(DosError::AccessDenied);
        }
        self.disk().remove(&path);
        Ok(())
    }

    /// Function 47h.
    pub fn get_current_directory(&mut self, number: u8, buffer: FarPtr) -> Result<(), DosError> {
        let drive = self.numbered_drive(number)?;
        let path = self.current_directory(drive).to_bytes();
        self.memory.write_asciiz(buffer, &path[ROOT_PREFIX..path.len().min(ROOT_PREFIX + MAX_DIRECTORY)]);
        Ok(())
    }

    /// Function 60h.
    pub fn true_name(&mut self, from: FarPtr, to: FarPtr) -> Result<(), DosError> {
        let text = self.memory.asciiz(from);
        let mut name = self.canonical(&text)?.to_bytes();
        name.truncate(127);
        self.memory.write_asciiz(to, &name);
        Ok(())
    }

    /// Function 36h.
    pub fn free_space(&mut self, number: u8) {
        if self.numbered_drive(number).is_err() {
            return self.r.set_ax(0xFFFF);
        }
        self.r.set_ax(SECTORS_PER_CLUSTER);
        self.r.set_bx((self.dos.overlay.free_bytes() / CLUSTER_SIZE) as u16);
        self.r.set_cx(SECTOR_SIZE);
        self.r.set_dx(CLUSTERS);
    }

    /// Functions 1Bh and 1Ch.
    pub fn allocation_information(&mut self, number: u8) -> Result<u8, DosError> {
        let drive = self.numbered_drive(number)?;
        self.r.set_far(Seg::Ds, Reg::Bx, drive_parameter_block(drive).plus(DPB_MEDIA));
        self.r.set_cx(SECTOR_SIZE);
        self.r.set_dx(CLUSTERS);
        Ok(SECTORS_PER_CLUSTER as u8)
    }

    /// Functions 1Fh and 32h.
    pub fn drive_parameters(&mut self, number: u8) -> Result<u8, DosError> {
        let drive = self.numbered_drive(number)?;
        self.r.set_far(Seg::Ds, Reg::Bx, drive_parameter_block(drive));
        Ok(0)
    }
}
