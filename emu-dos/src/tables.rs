//! DOS's data segment: the internal tables that run-time libraries and resident programs read.

use emu_core::{FarPtr, Memory};

use crate::call::Call;
use crate::devices::DEVICES;
use crate::error::DosError;
use crate::fs::{DosPath, MAX_WRITTEN_BYTES};
use crate::handles::MAX_OPEN_FILES;
use crate::rom::Stub;

const fn data(offset: u16) -> FarPtr {
    FarPtr::new(0x0080, offset)
}

pub(crate) const LIST_OF_LISTS: FarPtr = data(0x26);
const FIRST_MCB_POINTER: FarPtr = data(0x24);
/// The NUL driver's header lies inside the list of lists, and starts the chain.
const NUL_HEADER: FarPtr = LIST_OF_LISTS.plus(0x22);
const DEVICE_HEADERS: FarPtr = data(0x100);
const DEVICE_HEADER_SIZE: u16 = 18;

pub(crate) const SWAPPABLE_AREA: FarPtr = data(0x320);
pub(crate) const SWAPPABLE_AREA_SIZE: u16 = 0x1A;
pub(crate) const IN_DOS: FarPtr = SWAPPABLE_AREA.plus(0x01);
pub(crate) const ERROR_LOCUS: FarPtr = SWAPPABLE_AREA.plus(0x03);
pub(crate) const ERROR_CODE: FarPtr = SWAPPABLE_AREA.plus(0x04);
pub(crate) const ERROR_ACTION: FarPtr = SWAPPABLE_AREA.plus(0x06);
pub(crate) const ERROR_CLASS: FarPtr = SWAPPABLE_AREA.plus(0x07);
pub(crate) const DTA: FarPtr = SWAPPABLE_AREA.plus(0x0C);
pub(crate) const CURRENT_PSP: FarPtr = SWAPPABLE_AREA.plus(0x10);
/// SP as it was before INT 23h.
pub(crate) const BREAK_SP: FarPtr = SWAPPABLE_AREA.plus(0x12);
pub(crate) const RETURN_CODE: FarPtr = SWAPPABLE_AREA.plus(0x14);
pub(crate) const CURRENT_DRIVE: FarPtr = SWAPPABLE_AREA.plus(0x16);
pub(crate) const BREAK_FLAG: FarPtr = SWAPPABLE_AREA.plus(0x17);

pub(crate) const COUNTRY_TABLES: FarPtr = data(0x340);
const DRIVE_PARAMETER_BLOCKS: FarPtr = data(0x510);
const DPB_SIZE: u16 = 0x21;
pub(crate) const DPB_MEDIA: u16 = 0x17;
const CURRENT_DIRECTORY_STRUCTURES: FarPtr = data(0x870);
const CDS_SIZE: u16 = 0x58;
const FILE_TABLE: FarPtr = data(0x1160);
const FILE_ENTRY_SIZE: u16 = 0x3B;
pub(crate) const FIRST_MCB: u16 = file_entry(MAX_OPEN_FILES).linear().div_ceil(16) as u16;

pub(crate) const DRIVE_COUNT: u8 = 26;
pub(crate) const SECTOR_SIZE: u16 = 512;
pub(crate) const SECTORS_PER_CLUSTER: u16 = 16;
pub(crate) const CLUSTER_SIZE: usize = (SECTOR_SIZE * SECTORS_PER_CLUSTER) as usize;
/// Every drive looks like a fixed disk that starts half full.
pub(crate) const CLUSTERS: u16 = (2 * MAX_WRITTEN_BYTES / CLUSTER_SIZE) as u16;
const FIXED_DISK: u8 = 0xF8;
const END_OF_CHAIN: FarPtr = FarPtr::new(0xFFFF, 0xFFFF);

pub(crate) const fn file_entry(index: u8) -> FarPtr {
    FILE_TABLE.plus(6 + index as u16 * FILE_ENTRY_SIZE)
}

pub(crate) fn drive_parameter_block(drive: u8) -> FarPtr {
    DRIVE_PARAMETER_BLOCKS.plus(u16::from(drive) * DPB_SIZE)
}

/// The header of `DEVICES[index]`.
fn device_header(index: usize) -> FarPtr {
    match index {
        0 => NUL_HEADER,
        _ if index < DEVICES.len() => DEVICE_HEADERS.plus(index as u16 * DEVICE_HEADER_SIZE),
        _ => END_OF_CHAIN,
    }
}

pub(crate) fn current_psp(memory: &mut dyn Memory) -> u16 {
    memory.read_u16(CURRENT_PSP)
}

impl Call<'_> {
    pub fn build_tables(&mut self) {
        let drives: Vec<u8> = (0..DRIVE_COUNT).filter(|&drive| self.drive_exists(drive)).collect();
        let block =
            |index: usize| drives.get(index).map_or(END_OF_CHAIN, |&drive| drive_parameter_block(drive));
        for (index, &drive) in drives.iter().enumerate() {
            write_drive_parameters(self.memory, drive, block(index + 1));
        }
        (0..DRIVE_COUNT).for_each(|drive| self.mirror_current_directory(drive));

        let memory = &mut *self.memory;
        memory.write_u16(FIRST_MCB_POINTER, FIRST_MCB);
        memory.write_far(LIST_OF_LISTS, block(0));
        memory.write_far(LIST_OF_LISTS.plus(0x04), FILE_TABLE);
        memory.write_u16(LIST_OF_LISTS.plus(0x10), SECTOR_SIZE);
        memory.write_far(LIST_OF_LISTS.plus(0x12), END_OF_CHAIN); // disk buffers
        memory.write_far(LIST_OF_LISTS.plus(0x16), CURRENT_DIRECTORY_STRUCTURES);
        memory.write_far(LIST_OF_LISTS.plus(0x1A), END_OF_CHAIN); // FCB table
        memory.write_bytes(LIST_OF_LISTS.plus(0x20), &[drives.len() as u8, DRIVE_COUNT]);
        memory.write_u8(LIST_OF_LISTS.plus(0x43), DosPath::C + 1); // boot drive
        memory.write_u16(LIST_OF_LISTS.plus(0x66), 0xFFFF); // no upper memory
        memory.write_far(FILE_TABLE, END_OF_CHAIN);
        memory.write_u16(FILE_TABLE.plus(4), MAX_OPEN_FILES.into());

        for (index, (name, device)) in DEVICES.into_iter().enumerate() {
            let header = device_header(index);
            memory.write_far(header, device_header(index + 1));
            memory.write_u16(header.plus(4), device.driver_attributes());
            memory.write_bytes(header.plus(10), format!("{name:8}").as_bytes());
            match name {
                "CLOCK$" => memory.write_far(LIST_OF_LISTS.plus(0x08), header),
                "CON" => memory.write_far(LIST_OF_LISTS.plus(0x0C), header),
                _ => {}
            }
        }
        crate::country::write_tables(memory, Stub::CaseMap.address());
    }

    /// Copies a drive's current directory to its CDS.
    pub fn mirror_current_directory(&mut self, drive: u8) {
        const PATH_SIZE: usize = 0x43;
        const PHYSICAL: u16 = 0x4000;
        let at = CURRENT_DIRECTORY_STRUCTURES.plus(u16::from(drive) * CDS_SIZE);
        let mut path = self.current_directory(drive).to_bytes();
        path.resize(PATH_SIZE - 1, 0);
        self.memory.write_bytes(at, &path);
        let flags = if self.drive_exists(drive) { PHYSICAL } else { 0 };
        self.memory.write_u16(at.plus(0x43), flags);
        self.memory.write_far(at.plus(0x45), drive_parameter_block(drive));
        self.memory.write_u16(at.plus(0x4F), 2); // where the root's backslash is
    }

    /// Copies an entry of the system file table to where programs look for it.
    pub fn mirror_file(&mut self, index: u8) {
        let at = file_entry(index);
        let Some(file) = self.dos.files.get(&index) else { return self.memory.write_u16(at, 0) };
        let info = file.info(&self.dos.overlay, self.drives);
        self.memory.write_u16(at, file.references);
        self.memory.write_u16(at.plus(0x02), file.mode.0.into());
        self.memory.write_u8(at.plus(0x04), info.attributes.bits());
        self.memory.write_u16(at.plus(0x05), file.device_information());
        self.memory.write_u16(at.plus(0x0D), info.modified.time);
        self.memory.write_u16(at.plus(0x0F), info.modified.date);
        self.memory.write_u32(at.plus(0x11), info.size);
        self.memory.write_u32(at.plus(0x15), file.position);
        self.memory.write_bytes(at.plus(0x20), &info.name.0);
        self.memory.write_u16(at.plus(0x31), file.owner);
    }

    /// Keeps `error` for function 59h.
    pub fn record_error(&mut self, error: DosError) {
        self.memory.write_u16(ERROR_CODE, error as u16);
        for (at, value) in
            [ERROR_CLASS, ERROR_ACTION, ERROR_LOCUS].into_iter().zip(error.class_action_locus())
        {
            self.memory.write_u8(at, value);
        }
    }

    pub fn psp(&mut self) -> u16 {
        current_psp(self.memory)
    }

    pub fn dta(&mut self) -> FarPtr {
        self.memory.read_far(DTA)
    }
}

fn write_drive_parameters(memory: &mut dyn Memory, drive: u8, next: FarPtr) {
    const ROOT_ENTRIES: u16 = 512;
    const FAT_SECTORS: u16 = CLUSTERS / (SECTOR_SIZE / 2) + 1;
    const ROOT_SECTOR: u16 = 1 + 2 * FAT_SECTORS;
    let at = drive_parameter_block(drive);
    memory.write_bytes(at, &[drive, drive]);
    memory.write_u16(at.plus(0x02), SECTOR_SIZE);
    memory.write_bytes(at.plus(0x04), &[SECTORS_PER_CLUSTER as u8 - 1, SECTORS_PER_CLUSTER.ilog2() as u8]);
    memory.write_u16(at.plus(0x06), 1); // reserved sectors
    memory.write_u8(at.plus(0x08), 2); // FATs
    memory.write_u16(at.plus(0x09), ROOT_ENTRIES);
    memory.write_u16(at.plus(0x0B), ROOT_SECTOR + ROOT_ENTRIES * 32 / SECTOR_SIZE);
    memory.write_u16(at.plus(0x0D), CLUSTERS + 1);
    memory.write_u16(at.plus(0x0F), FAT_SECTORS);
    memory.write_u16(at.plus(0x11), ROOT_SECTOR);
    memory.write_u8(at.plus(DPB_MEDIA), FIXED_DISK);
    memory.write_far(at.plus(0x19), next);
    memory.write_u16(at.plus(0x1F), 0xFFFF); // free clusters unknown
}
