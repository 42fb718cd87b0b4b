//! The file control block functions of DOS 1.
//!
//! An open FCB holds its directory's number and its slot there, and nothing in DOS refers to it. So, as
//! old programs expect, it may be copied, left open, or used after it is closed.

use emu_core::{FarPtr, Reg, Seg};

use crate::call::{Call, Reply};
use crate::console::Stream;
use crate::cost;
use crate::error::DosError;
use crate::fcb_name::{ParseOptions, parse_fcb_name};
use crate::fs::{Attributes, BASE, DosPath, Info, Name};
use crate::guest::GuestMemory;
use crate::handles::Mode;
use crate::search::Search;

const EXTENDED: u8 = 0xFF;
const EXTENSION_SIZE: u16 = 7;
const NAME: u16 = 0x01;
const BLOCK: u16 = 0x0C;
const RECORD_SIZE: u16 = 0x0E;
const FILE_SIZE: u16 = 0x10;
const NEW_NAME: u16 = 0x11;
const DATE: u16 = 0x14;
const TIME: u16 = 0x16;
const DIRECTORY: u16 = 0x18;
const SLOT: u16 = 0x1A;
const RECORD: u16 = 0x20;
const RANDOM_RECORD: u16 = 0x21;
const SEARCH_CURSOR: u16 = 0x0D;
const SEARCH_DIRECTORY: u16 = 0x11;
const RECORDS_PER_BLOCK: u32 = 128;
const DEFAULT_RECORD_SIZE: u16 = 128;

/// AL after a transfer.
const DONE: u8 = 0;
const END_OR_FULL: u8 = 1;
const SEGMENT_WRAP: u8 = 2;
const PARTIAL_RECORD: u8 = 3;

#[derive(Clone, Copy)]
struct Fcb {
    at: FarPtr,
    /// Those of an extended FCB.
    attributes: Option<Attributes>,
}

impl Fcb {
    fn attributes(self) -> Attributes {
        self.attributes.unwrap_or(Attributes::empty())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Read,
    Write,
}

impl Call<'_> {
    /// Returns AL.
    pub fn fcb_function(&mut self, function: u8) -> Reply<u8> {
        let fcb = match self.memory.array::<7>(self.ds_dx()) {
            [EXTENDED, .., attributes] => Fcb {
                at: self.ds_dx().plus(EXTENSION_SIZE),
                attributes: Some(Attributes::from_bits_retain(attributes)),
            },
            _ => Fcb { at: self.ds_dx(), attributes: None },
        };
        match function {
            0x0F => self.fcb_open(fcb)?,
            0x10 => self.fcb_close(fcb)?,
            0x11 => self.fcb_find_first(fcb)?,
            0x12 => self.fcb_find_next(fcb)?,
            0x13 => self.fcb_delete(fcb)?,
            0x14 => return self.fcb_sequential(fcb, Direction::Read),
            0x15 => return self.fcb_sequential(fcb, Direction::Write),
            0x16 => self.fcb_create(fcb)?,
            0x17 => self.fcb_rename(fcb)?,
            0x21 => return self.fcb_random(fcb, Direction::Read),
            0x22 => return self.fcb_random(fcb, Direction::Write),
            0x23 => self.fcb_file_size(fcb)?,
            0x24 => {
                let record = self.sequential_record(fcb);
                self.set_random_record(fcb, record);
            }
            0x27 => return self.fcb_random_block(fcb, Direction::Read),
            0x28 => return self.fcb_random_block(fcb, Direction::Write),
            _ => return self.parse_file_name(),
        }
        Ok(DONE)
    }

    /// Function 29h.
    fn parse_file_name(&mut self) -> Reply<u8> {
        let (source, target) = (self.r.far(Seg::Ds, Reg::Si), self.r.far(Seg::Es, Reg::Di));
        let (text, mut fcb) = (self.memory.asciiz(source), self.memory.array(target));
        let used = parse_fcb_name(&text, ParseOptions::from_bits_retain(self.r.al()), &mut fcb);
        self.memory.write_bytes(target, &fcb);
        self.r.set_si(source.plus(used as u16).offset);
        if text[..used].contains(&b':') {
            self.numbered_drive(fcb[0])?;
        }
        Ok(fcb[1..].contains(&b'?').into())
    }

    fn fcb_name(&mut self, at: FarPtr) -> Name {
        let (given, mut name) = (self.memory.array::<11>(at), [0; 11]);
        Name::fill(&mut name[..BASE], &given[..BASE]);
        Name::fill(&mut name[BASE..], &given[BASE..]);
        Name(name)
    }

    /// The name or pattern in an unopened FCB, in its drive's current directory.
    fn fcb_path(&mut self, fcb: Fcb) -> Result<DosPath, DosError> {
        self.outcome.clocks += cost::PATH;
        let number = self.memory.read_u8(fcb.at);
        let (drive, name) = (self.numbered_drive(number)?, self.fcb_name(fcb.at.plus(NAME)));
        Ok(self.current_directory(drive).join(name))
    }

    fn fcb_matches(&mut self, fcb: Fcb) -> Result<Vec<(DosPath, Info)>, DosError> {
        let pattern = self.fcb_path(fcb)?;
        Some(self.matching(&pattern, fcb.attributes()))
            .filter(|found| !found.is_empty())
            .ok_or(DosError::FileNotFound)
    }

    /// The file that an FCB was opened on.
    fn fcb_file(&mut self, fcb: Fcb) -> Result<(DosPath, Info), DosError> {
        let (number, slot) =
            (self.memory.read_u16(fcb.at.plus(DIRECTORY)), self.memory.read_u32(fcb.at.plus(SLOT)));
        let directory = self.numbered_directory(number).ok_or(DosError::InvalidHandle)?;
        let info = self.disk().entries_from(&directory, slot).next();
        let info =
            info.filter(|info| info.slot == slot && !info.is_directory()).ok_or(DosError::FileNotFound)?;
        Ok((directory.join(info.name), info))
    }

    fn fcb_open(&mut self, fcb: Fcb) -> Result<(), DosError> {
        let path = self.fcb_path(fcb)?;
        let (directory, name) = path.split().ok_or(DosError::FileNotFound)?;
        let info = match self.device_named(name) {
            Some(_) => Info::bare(name, Attributes::DEVICE),
            None if name.is_pattern() => self.fcb_matches(fcb)?[0].1,
            None => self.existing_file(&path, Mode::READ)?,
        };
        let number = self.number_directory(&directory);
        self.memory.write_u8(fcb.at, path.drive + 1);
        self.memory.write_bytes(fcb.at.plus(NAME), &info.name.0);
        self.memory.write_u16(fcb.at.plus(BLOCK), 0);
        self.memory.write_u16(fcb.at.plus(RECORD_SIZE), DEFAULT_RECORD_SIZE);
        self.memory.write_u16(fcb.at.plus(DIRECTORY), number);
        self.memory.write_u32(fcb.at.plus(SLOT), info.slot);
        self.write_size_and_date(fcb, info);
        Ok(())
    }

    fn write_size_and_date(&mut self, fcb: Fcb, info: Info) {
        self.memory.write_u32(fcb.at.plus(FILE_SIZE), info.size);
        self.memory.write_u16(fcb.at.plus(DATE), info.modified.date);
        self.memory.write_u16(fcb.at.plus(TIME), info.modified.time);
    }

    fn fcb_create(&mut self, fcb: Fcb) -> Result<(), DosError> {
        let path = self.fcb_path(fcb)?;
        if self.device_at(&path).is_none() {
            self.create_file(&path, fcb.attributes())?;
        }
        self.fcb_open(fcb)
    }

    /// A written file takes its size from the FCB, which is how DOS 1 programs trim their last record.
    fn fcb_close(&mut self, fcb: Fcb) -> Result<(), DosError> {
        let name = self.fcb_name(fcb.at.plus(NAME));
        if self.device_named(name).is_none() {
            let ((path, info), size) = (self.fcb_file(fcb)?, self.memory.read_u32(fcb.at.plus(FILE_SIZE)));
            if size < info.size && self.dos.overlay.dirty_files().contains(&path) {
                self.write_file(&path, size, &[], info.modified)?;
            }
            self.disk().commit(&path);
        }
        Ok(())
    }

    fn fcb_delete(&mut self, fcb: Fcb) -> Result<(), DosError> {
        let deleted = self.fcb_matches(fcb)?.iter().filter(|(path, _)| self.delete(path).is_ok()).count();
        if deleted > 0 { Ok(()) } else { Err(DosError::AccessDenied) }
    }

    fn fcb_rename(&mut self, fcb: Fcb) -> Result<(), DosError> {
        let (pattern, new_name) = (self.fcb_path(fcb)?, self.fcb_name(fcb.at.plus(NEW_NAME)));
        self.rename_matching(&pattern, fcb.attributes(), new_name)
    }

    fn fcb_file_size(&mut self, fcb: Fcb) -> Result<(), DosError> {
        let (size, record_size) = (self.fcb_matches(fcb)?[0].1.size, self.record_size(fcb));
        self.set_random_record(fcb, size.div_ceil(record_size));
        Ok(())
    }

    fn fcb_find_first(&mut self, fcb: Fcb) -> Result<(), DosError> {
        let pattern = self.fcb_path(fcb)?;
        let search = self.begin_search(&pattern, fcb.attributes())?;
        self.memory.write_u32(fcb.at.plus(SEARCH_CURSOR), search.cursor);
        self.memory.write_u16(fcb.at.plus(SEARCH_DIRECTORY), search.directory);
        self.fcb_find_next(fcb)
    }

    /// Leaves in the DTA an FCB of the same kind, whose name starts a directory entry.
    fn fcb_find_next(&mut self, fcb: Fcb) -> Result<(), DosError> {
        let mut search = Search {
            directory: self.memory.read_u16(fcb.at.plus(SEARCH_DIRECTORY)),
            pattern: self.fcb_name(fcb.at.plus(NAME)),
            attributes: fcb.attributes(),
            cursor: self.memory.read_u32(fcb.at.plus(SEARCH_CURSOR)),
        };
        let found = self.continue_search(&mut search);
        self.memory.write_u32(fcb.at.plus(SEARCH_CURSOR), search.cursor);
        let (info, drive) = (found?, self.fcb_path(fcb)?.drive);
        let mut entry =
            fcb.attributes.map_or(Vec::new(), |attributes| vec![EXTENDED, 0, 0, 0, 0, 0, attributes.bits()]);
        entry.push(drive + 1);
        entry.extend(info.name.0);
        entry.push(info.attributes.bits());
        entry.extend([0; 10]);
        let first_cluster = 0;
        entry.extend([info.modified.time, info.modified.date, first_cluster].map(u16::to_le_bytes).concat());
        entry.extend(info.size.to_le_bytes());
        let dta = self.dta();
        self.memory.write_bytes(dta, &entry);
        Ok(())
    }

    fn record_size(&mut self, fcb: Fcb) -> u32 {
        Some(self.memory.read_u16(fcb.at.plus(RECORD_SIZE)))
            .filter(|&size| size != 0)
            .unwrap_or(DEFAULT_RECORD_SIZE)
            .into()
    }

    fn sequential_record(&mut self, fcb: Fcb) -> u32 {
        let block = u32::from(self.memory.read_u16(fcb.at.plus(BLOCK)));
        block * RECORDS_PER_BLOCK + u32::from(self.memory.read_u8(fcb.at.plus(RECORD))) % RECORDS_PER_BLOCK
    }

    fn set_sequential_record(&mut self, fcb: Fcb, record: u32) {
        self.memory.write_u16(fcb.at.plus(BLOCK), (record / RECORDS_PER_BLOCK) as u16);
        self.memory.write_u8(fcb.at.plus(RECORD), (record % RECORDS_PER_BLOCK) as u8);
    }

    /// The field's last byte counts only for small records, since CP/M's FCB lacks it.
    fn random_record_bytes(&mut self, fcb: Fcb) -> usize {
        if self.record_size(fcb) < 64 { 4 } else { 3 }
    }

    fn random_record(&mut self, fcb: Fcb) -> u32 {
        self.memory.read_u32(fcb.at.plus(RANDOM_RECORD))
            & u32::MAX >> (32 - 8 * self.random_record_bytes(fcb))
    }

    fn set_random_record(&mut self, fcb: Fcb, record: u32) {
        let length = self.random_record_bytes(fcb);
        self.memory.write_bytes(fcb.at.plus(RANDOM_RECORD), &record.to_le_bytes()[..length]);
    }

    fn fcb_sequential(&mut self, fcb: Fcb, direction: Direction) -> Reply<u8> {
        let record = self.sequential_record(fcb);
        let (status, moved) = self.transfer(fcb, direction, record, 1)?;
        self.set_sequential_record(fcb, record + u32::from(moved));
        Ok(status)
    }

    fn fcb_random(&mut self, fcb: Fcb, direction: Direction) -> Reply<u8> {
        let record = self.random_record(fcb);
        self.set_sequential_record(fcb, record);
        Ok(self.transfer(fcb, direction, record, 1)?.0)
    }

    fn fcb_random_block(&mut self, fcb: Fcb, direction: Direction) -> Reply<u8> {
        let record = self.random_record(fcb);
        let (status, moved) = self.transfer(fcb, direction, record, self.r.cx())?;
        self.set_random_record(fcb, record.wrapping_add(moved.into()));
        self.set_sequential_record(fcb, record.wrapping_add(moved.into()));
        self.r.set_cx(moved);
        Ok(status)
    }

    /// Moves records to or from the DTA. Returns the status, and how many moved.
    fn transfer(&mut self, fcb: Fcb, direction: Direction, record: u32, count: u16) -> Reply<(u8, u16)> {
        self.outcome.clocks += cost::TRANSFER;
        let (dta, record_size) = (self.dta(), self.record_size(fcb));
        let fitting = u32::from(count).min((0x1_0000 - u32::from(dta.offset)) / record_size);
        if fitting == 0 && count > 0 {
            return Ok((SEGMENT_WRAP, 0));
        }
        let (offset, length) = (record.saturating_mul(record_size), (fitting * record_size) as usize);
        let name = self.fcb_name(fcb.at.plus(NAME));
        let moved = match (self.device_named(name), self.fcb_file(fcb), direction) {
            (None, Err(_), _) => 0,
            (device, file, Direction::Read) => {
                let mut bytes = match device {
                    Some(device) => self.read_device(device, false, length)?,
                    None => self.read_file(&file?.0, offset, length).unwrap_or_default(),
                };
                let moved = bytes.len();
                bytes.resize(moved.next_multiple_of(record_size as usize), 0);
                self.memory.write_bytes(dta, &bytes);
                moved
            }
            (device, file, Direction::Write) => {
                let bytes = self.memory.read_linear(dta, length);
                match device {
                    Some(device) => {
                        self.write_device(device, false, &bytes, Stream::Output).map(|_| length)?
                    }
                    None => self.fcb_write(fcb, &file?.0, offset, &bytes).unwrap_or(0),
                }
            }
        };
        let status = match direction {
            _ if moved == length && fitting < count.into() => SEGMENT_WRAP,
            _ if moved == length => DONE,
            Direction::Read if moved % record_size as usize != 0 => PARTIAL_RECORD,
            _ => END_OR_FULL,
        };
        Ok((status, moved.div_ceil(record_size as usize) as u16))
    }

    fn fcb_write(&mut self, fcb: Fcb, path: &DosPath, offset: u32, bytes: &[u8]) -> Result<usize, DosError> {
        self.existing_file(path, Mode::READ_WRITE)?;
        let now = self.timestamp();
        let written = self.write_file(path, offset, bytes, now)?;
        let (_, info) = self.fcb_file(fcb)?;
        self.write_size_and_date(fcb, info);
        Ok(written)
    }
}
