//! Handles, and the system file table that they refer to.

use emu_core::{FarPtr, Memory};
use serde::{Deserialize, Serialize};

use crate::arena::Arena;
use crate::call::{Call, Reply};
use crate::console::Stream;
use crate::devices::Device;
use crate::error::DosError;
use crate::fs::{Attributes, Contents, DosPath, Drives, Info, Name, Overlay, Timestamp};
use crate::guest::GuestMemory;
use crate::psp::{HANDLES, Psp, UNUSED_HANDLE};
use crate::tables::current_psp;
use crate::{Dos, cost};

/// The size of the system file table, as `FILES=` would set it.
pub const MAX_OPEN_FILES: u8 = 128;
pub(crate) const STANDARD_INPUT: u16 = 0;
pub(crate) const STANDARD_OUTPUT: u16 = 1;
pub(crate) const STANDARD_ERROR: u16 = 2;
pub(crate) const STANDARD_AUXILIARY: u16 = 3;
pub(crate) const STANDARD_PRINTER: u16 = 4;
/// The bit of the device information word that turns off editing, tabs and Ctrl-C.
pub(crate) const RAW: u16 = 0x20;

/// AL of function 3Dh. The sharing bits count for nothing, as when SHARE is not loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Mode(pub u8);

impl Mode {
    pub const READ: Self = Self(0);
    const WRITE: Self = Self(1);
    pub const READ_WRITE: Self = Self(2);

    fn access(self) -> Self {
        Self(self.0 & 7)
    }

    pub fn is_valid(self) -> bool {
        self.access().0 <= Self::READ_WRITE.0
    }

    pub fn can_write(self) -> bool {
        self.access() != Self::READ
    }

    fn is_inherited(self) -> bool {
        self.0 & 0x80 == 0
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Target {
    File(DosPath),
    /// A file that is in no directory: the host's standard input, or one that was deleted while open.
    Nameless(Contents),
    Device(Device, Name),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OpenFile {
    pub target: Target,
    pub mode: Mode,
    pub position: u32,
    pub references: u16,
    pub owner: u16,
    pub is_new: bool,
    pub is_written: bool,
    pub is_raw: bool,
    /// A date that the program has set, which later writes leave alone.
    pub stamp: Option<Timestamp>,
}

impl OpenFile {
    pub fn info(&self, overlay: &Overlay, drives: &Drives) -> Info {
        let nameless = Info::bare(Name([b' '; 11]), Attributes::empty());
        match &self.target {
            Target::File(path) => overlay.info(drives, path).unwrap_or(nameless),
            Target::Nameless(contents) => Info { size: contents.size() as u32, ..nameless },
            Target::Device(_, name) => Info { name: *name, ..nameless },
        }
    }

    /// The word that function 4400h gives.
    pub fn device_information(&self) -> u16 {
        const DEVICE: u16 = 0x80;
        /// For a device, that it has not ended; for a file, that it has not been written.
        const FRESH: u16 = 0x40;
        let flag = |mask: u16, set: bool| if set { mask } else { 0 };
        match &self.target {
            Target::File(path) => u16::from(path.drive) | flag(FRESH, !self.is_written),
            Target::Nameless(_) => u16::from(DosPath::C) | flag(FRESH, !self.is_written),
            Target::Device(device, _) => {
                device.driver_attributes()
                    | DEVICE
                    | flag(FRESH, *device != Device::Null)
                    | flag(RAW, self.is_raw)
            }
        }
    }
}

/// A handle of the current process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpenHandle {
    pub handle: u16,
    /// A path or a device.
    pub name: String,
    pub position: u32,
}

impl Dos {
    pub fn open_handles(&self, memory: &mut dyn Memory) -> Vec<OpenHandle> {
        let describe = |(handle, index): (u16, u8)| {
            let file = self.files.get(&index)?;
            let name = match &file.target {
                Target::File(path) => path.to_string(),
                Target::Nameless(_) => "(no name)".into(),
                Target::Device(_, name) => name.to_string(),
            };
            Some(OpenHandle { handle, name, position: file.position })
        };
        (0..=u16::MAX).zip(job_file_table(memory)).filter_map(describe).collect()
    }
}

/// The current process's index into the system file table for each handle.
fn job_file_table(memory: &mut dyn Memory) -> Vec<u8> {
    let psp = Psp(current_psp(memory));
    let mut table = vec![0; memory.read_u16(psp.handle_count()).into()];
    let at = memory.read_far(psp.handle_table());
    memory.read_bytes(at, &mut table);
    table
}

impl Call<'_> {
    /// As in MS-DOS, the table starts with AUX, CON and PRN, and handles 0 to 2 share CON.
    pub fn open_standard_handles(&mut self, input: Option<&[u8]>) {
        let psp = Psp(self.psp());
        let device = |device: Device, name: &[u8; 11]| Target::Device(device, Name(*name));
        let mut entries = vec![
            (device(Device::Serial, b"AUX        "), vec![STANDARD_AUXILIARY]),
            (device(Device::Console, b"CON        "), vec![STANDARD_OUTPUT, STANDARD_ERROR]),
            (device(Device::Printer, b"PRN        "), vec![STANDARD_PRINTER]),
        ];
        match input {
            Some(bytes) => entries.push((Target::Nameless(Contents::new(bytes)), vec![STANDARD_INPUT])),
            None => entries[1].1.push(STANDARD_INPUT),
        }
        for (index, (target, handles)) in (0..).zip(entries) {
            self.add_file(index, target, Mode::READ_WRITE);
            handles.into_iter().for_each(|handle| self.attach(psp.own_handles().plus(handle), index));
        }
    }

    pub fn slot(&mut self, handle: u16) -> Result<FarPtr, DosError> {
        Psp(self.psp()).handle_slot(self.memory, handle).ok_or(DosError::InvalidHandle)
    }

    fn index(&mut self, handle: u16) -> Result<u8, DosError> {
        let slot = self.slot(handle)?;
        Some(self.memory.read_u8(slot))
            .filter(|index| self.dos.files.contains_key(index))
            .ok_or(DosError::InvalidHandle)
    }

    pub fn file(&mut self, handle: u16) -> Result<&mut OpenFile, DosError> {
        let index = self.index(handle)?;
        self.dos.files.get_mut(&index).ok_or(DosError::InvalidHandle)
    }

    pub fn file_info(&mut self, handle: u16) -> Result<Info, DosError> {
        let index = self.index(handle)?;
        Ok(self.dos.files[&index].info(&self.dos.overlay, self.drives))
    }

    /// Changes an open file, and the copy of it in guest memory.
    pub fn update(&mut self, handle: u16, change: impl FnOnce(&mut OpenFile)) -> Result<(), DosError> {
        change(self.file(handle)?);
        let index = self.index(handle)?;
        self.mirror_file(index);
        Ok(())
    }

    fn free_handle(&mut self) -> Result<u16, DosError> {
        let unused = job_file_table(self.memory).into_iter().position(|index| index == UNUSED_HANDLE);
        unused.map(|handle| handle as u16).ok_or(DosError::TooManyOpenFiles)
    }

    fn add_file(&mut self, index: u8, target: Target, mode: Mode) {
        let owner = self.psp();
        let file = OpenFile {
            target,
            mode,
            position: 0,
            references: 0,
            owner,
            is_new: false,
            is_written: false,
            is_raw: false,
            stamp: None,
        };
        self.dos.files.insert(index, file);
    }

    fn add_reference(&mut self, index: u8) {
        if let Some(file) = self.dos.files.get_mut(&index) {
            file.references = file.references.saturating_add(1);
            self.mirror_file(index);
        }
    }

    fn attach(&mut self, slot: FarPtr, index: u8) {
        self.memory.write_u8(slot, index);
        self.add_reference(index);
    }

    /// Gives a handle to what `prepare` finds or makes, which it calls only once there is a handle to give.
    pub fn open_with(
        &mut self,
        mode: Mode,
        prepare: impl FnOnce(&mut Self) -> Result<Target, DosError>,
    ) -> Result<u16, DosError> {
        let handle = self.free_handle()?;
        let slot = self.slot(handle)?;
        let index = (0..MAX_OPEN_FILES).find(|index| !self.dos.files.contains_key(index));
        let index = index.ok_or(DosError::TooManyOpenFiles)?;
        let target = prepare(self)?;
        self.add_file(index, target, mode);
        self.attach(slot, index);
        Ok(handle)
    }

    /// Function 68h.
    pub fn commit(&mut self, handle: u16) -> Result<(), DosError> {
        let file = self.file(handle)?;
        if let Target::File(path) = &file.target
            && (file.is_new || file.is_written)
        {
            let path = path.clone();
            self.disk().commit(&path);
        }
        Ok(())
    }

    pub fn close(&mut self, handle: u16) -> Result<(), DosError> {
        let (slot, index) = (self.slot(handle)?, self.index(handle)?);
        self.commit(handle)?;
        let file = self.file(handle)?;
        file.references = file.references.saturating_sub(1);
        if file.references == 0 {
            self.dos.files.remove(&index);
        }
        self.memory.write_u8(slot, UNUSED_HANDLE);
        self.mirror_file(index);
        Ok(())
    }

    /// Closes the current process's handles, and with them what it wrote through FCBs.
    pub fn close_all(&mut self) {
        for handle in 0..job_file_table(self.memory).len() as u16 {
            self.close(handle).ok();
        }
        self.commit_unopened();
    }

    /// Commits the written files that no handle is open on.
    pub fn commit_unopened(&mut self) {
        for path in self.dos.overlay.dirty_files() {
            if !self.dos.is_open(&path) {
                self.disk().commit(&path);
            }
        }
    }

    /// Function 45h.
    pub fn duplicate(&mut self, handle: u16) -> Result<u16, DosError> {
        self.index(handle)?;
        let copy = self.free_handle()?;
        self.redirect(handle, copy)?;
        Ok(copy)
    }

    /// Function 46h: makes `copy` refer to what `handle` does.
    pub fn redirect(&mut self, handle: u16, copy: u16) -> Result<(), DosError> {
        let (index, slot) = (self.index(handle)?, self.slot(copy)?);
        if copy != handle {
            self.add_reference(index);
            self.close(copy).ok();
            self.memory.write_u8(slot, index);
        }
        Ok(())
    }

    /// Moves `handle` into the place of `standard`, and returns what was there for [`Self::put_back`].
    pub fn displace(&mut self, standard: u16, handle: u16) -> Result<u8, DosError> {
        if handle == standard {
            return Ok(UNUSED_HANDLE);
        }
        let displaced = self.index(standard).unwrap_or(UNUSED_HANDLE);
        self.add_reference(displaced);
        self.redirect(handle, standard)?;
        self.close(handle).map(|()| displaced)
    }

    pub fn put_back(&mut self, standard: u16, displaced: u8) {
        self.close(standard).ok();
        self.slot(standard).map(|slot| self.memory.write_u8(slot, displaced)).ok();
    }

    /// The job file table for a child of the current process.
    pub fn inherit_handles(&mut self) -> [u8; HANDLES as usize] {
        std::array::from_fn(|handle| {
            let index =
                self.index(handle as u16).ok().filter(|index| self.dos.files[index].mode.is_inherited());
            index.inspect(|&index| self.add_reference(index)).unwrap_or(UNUSED_HANDLE)
        })
    }

    /// Function 67h.
    pub fn set_handle_count(&mut self, count: u16) -> Result<(), DosError> {
        let (psp, count) = (Psp(self.psp()), count.max(HANDLES));
        let old = self.memory.read_far(psp.handle_table());
        let mut table = job_file_table(self.memory);
        if table.len() == count.into() {
            return Ok(());
        }
        if table.iter().skip(count.into()).any(|&index| index != UNUSED_HANDLE) {
            return Err(DosError::TooManyOpenFiles);
        }
        table.resize(count.into(), UNUSED_HANDLE);
        let mut arena = Arena(self.memory);
        let new = match count {
            HANDLES => psp.own_handles(),
            _ => FarPtr::new(arena.allocate(count.div_ceil(16), psp.0, self.dos.allocation_strategy)?, 0),
        };
        if old.offset == 0 {
            arena.free(old.segment).ok();
        }
        self.memory.write_bytes(new, &table);
        psp.set_handle_table(self.memory, new, count);
        Ok(())
    }

    /// The byte that a read would give next, if `handle` is a file that has not ended.
    pub fn peek_file(&mut self, handle: u16) -> Option<u8> {
        let index = self.index(handle).ok()?;
        let file = &self.dos.files[&index];
        match &file.target {
            Target::File(path) => self.dos.overlay.read(self.drives, path, file.position, 1)?.pop(),
            Target::Nameless(contents) => contents.read(file.position as usize, 1).pop(),
            Target::Device(..) => None,
        }
    }

    pub fn read_handle(&mut self, handle: u16, count: usize) -> Reply<Vec<u8>> {
        let &mut OpenFile { ref target, mode, position, is_raw, .. } = self.file(handle)?;
        let bytes = match target {
            _ if mode.access() == Mode::WRITE => return Err(DosError::AccessDenied.into()),
            &Target::Device(device, _) => return self.read_device(device, is_raw, count),
            Target::Nameless(contents) => contents.read(position as usize, count),
            Target::File(path) => {
                let path = path.clone();
                self.read_file(&path, position, count)?
            }
        };
        self.update(handle, |file| file.position = position.wrapping_add(bytes.len() as u32))?;
        Ok(bytes)
    }

    /// Returns how many bytes were written. Writing none sets a file's size.
    pub fn write_handle(&mut self, handle: u16, bytes: &[u8]) -> Reply<usize> {
        /// What a file that is in no directory may grow to, since the disk's limit does not count it.
        const MAX_NAMELESS: usize = 1 << 20;
        let &mut OpenFile { ref mut target, mode, position, is_raw, stamp, .. } = self.file(handle)?;
        let written = match target {
            _ if !mode.can_write() => return Err(DosError::AccessDenied.into()),
            &mut Target::Device(device, _) => {
                let stream = if handle == STANDARD_ERROR { Stream::Error } else { Stream::Output };
                return self.write_device(device, is_raw, bytes, stream);
            }
            Target::Nameless(contents)
                if position as usize + bytes.len() > MAX_NAMELESS.max(contents.size()) =>
            {
                0
            }
            Target::Nameless(contents) => {
                contents.write(position as usize, bytes);
                bytes.len()
            }
            Target::File(path) => {
                let path = path.clone();
                let modified = stamp.unwrap_or_else(|| self.timestamp());
                self.write_file(&path, position, bytes, modified)?
            }
        };
        self.update(handle, |file| {
            (file.position, file.is_written) = (position.wrapping_add(written as u32), true)
        })?;
        Ok(written)
    }

    /// Function 3Fh.
    pub fn read(&mut self, handle: u16, buffer: FarPtr, count: u16) -> Reply<u16> {
        let bytes = self.read_handle(handle, count.into())?;
        self.outcome.clocks += cost::TRANSFER;
        self.memory.write_linear(buffer, &bytes);
        Ok(bytes.len() as u16)
    }

    /// Function 40h.
    pub fn write(&mut self, handle: u16, buffer: FarPtr, count: u16) -> Reply<u16> {
        if let OpenFile { target: Target::Device(Device::Console, _), is_raw: false, .. } =
            self.file(handle)?
        {
            self.check_break()?;
        }
        self.outcome.clocks += cost::TRANSFER;
        let bytes = self.memory.read_linear(buffer, count.into());
        Ok(self.write_handle(handle, &bytes)? as u16)
    }

    /// Function 42h. A position before the start is allowed, and wraps.
    pub fn seek(&mut self, handle: u16, origin: u8, distance: u32) -> Result<u32, DosError> {
        let size = self.file_info(handle)?.size;
        let file = self.file(handle)?;
        let from = *[0, file.position, size].get(usize::from(origin)).ok_or(DosError::InvalidFunction)?;
        let position =
            if matches!(file.target, Target::Device(..)) { 0 } else { from.wrapping_add(distance) };
        self.update(handle, |file| file.position = position)?;
        Ok(position)
    }

    /// Function 5700h.
    pub fn file_time(&mut self, handle: u16) -> Result<Timestamp, DosError> {
        let is_file = matches!(self.file(handle)?.target, Target::File(_));
        Ok(if is_file { self.file_info(handle)?.modified } else { self.timestamp() })
    }

    /// Function 5701h.
    pub fn set_file_time(&mut self, handle: u16, stamp: Timestamp) -> Result<(), DosError> {
        if let Target::File(path) = self.file(handle)?.target.clone() {
            self.disk().set_modified(&path, stamp)?;
        }
        self.update(handle, |file| (file.stamp, file.is_written) = (Some(stamp), true))
    }
}
