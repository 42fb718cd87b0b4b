//! INT 67h, the driver of the Lotus/Intel/Microsoft Expanded Memory Specification 4.0.
//!
//! Left out: map and call (56h), and the calls meant for operating systems (5Bh-5Dh).

use std::collections::{BTreeMap, BTreeSet};

use emu_core::{FarPtr, Memory, Reg, Registers, Seg};
use serde::{Deserialize, Serialize};

use super::expanded::{FRAME_SEGMENT, UNMAPPED, WINDOWS};
use super::pages::PAGE_BYTES;
use crate::{Notice, Space};

pub const DEVICE_NAME: &str = "EMMXXXX0";
const HANDLES: u16 = 255;
const PAGE_PARAGRAPHS: u16 = PAGE_BYTES as u16 / 16;
const MAP_BYTES: u8 = 2 * WINDOWS as u8;
const MEGABYTE: usize = 0x10_0000;

/// The status in AH, when it is not 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Error {
    BadHandle = 0x83,
    UndefinedFunction = 0x84,
    OutOfHandles = 0x85,
    MapStillSaved = 0x86,
    MoreThanTotal = 0x87,
    MoreThanFree = 0x88,
    ZeroPages = 0x89,
    BadLogicalPage = 0x8A,
    BadPhysicalPage = 0x8B,
    MapAlreadySaved = 0x8D,
    MapNotSaved = 0x8E,
    UndefinedSubfunction = 0x8F,
    NotSupported = 0x91,
    /// The move was made all the same.
    MoveOverlapped = 0x92,
    RegionPastHandle = 0x93,
    OffsetPastPage = 0x95,
    RegionOverMegabyte = 0x96,
    ExchangeOverlaps = 0x97,
    BadMemoryType = 0x98,
    NameNotFound = 0xA0,
    NameExists = 0xA1,
    RegionWraps = 0xA2,
}

type Name = [u8; 8];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Handle {
    /// The board's page behind each logical page.
    pages: Vec<u16>,
    name: Name,
    saved_map: Option<[u16; WINDOWS]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ems {
    handles: BTreeMap<u16, Handle>,
    free: BTreeSet<u16>,
    total: u16,
}

impl Ems {
    /// Handle 0 is the operating system's, and is always open.
    pub fn new(pages: usize) -> Self {
        let total = pages as u16;
        Self { handles: [(0, Handle::default())].into(), free: (0..total).collect(), total }
    }

    fn handle(&mut self, handle: u16) -> Result<&mut Handle, Error> {
        self.handles.get_mut(&handle).ok_or(Error::BadHandle)
    }

    fn resize(&mut self, handle: u16, count: u16) -> Result<(), Error> {
        let pages = &mut self.handles.get_mut(&handle).ok_or(Error::BadHandle)?.pages;
        if usize::from(count) > pages.len() + self.free.len() {
            return Err(if count > self.total { Error::MoreThanTotal } else { Error::MoreThanFree });
        }
        self.free.extend(pages.drain(pages.len().min(count.into())..));
        pages.extend((pages.len()..count.into()).map_while(|_| self.free.pop_first()));
        Ok(())
    }

    fn allocate(&mut self, count: u16) -> Result<u16, Error> {
        let handle = (1..HANDLES).find(|handle| !self.handles.contains_key(handle));
        let handle = handle.ok_or(Error::OutOfHandles)?;
        self.handles.insert(handle, Handle::default());
        self.resize(handle, count).inspect_err(|_| _ = self.handles.remove(&handle))?;
        Ok(handle)
    }

    fn deallocate(&mut self, handle: u16) -> Result<(), Error> {
        if self.handle(handle)?.saved_map.is_some() {
            return Err(Error::MapStillSaved);
        }
        self.resize(handle, 0)?;
        self.handles.remove(&handle);
        self.handles.entry(0).or_default();
        Ok(())
    }

    fn named(&self, name: Name) -> Option<u16> {
        let mut handles = self.handles.iter().filter(|_| name != Name::default());
        handles.find_map(|(&number, handle)| (handle.name == name).then_some(number))
    }
}

pub fn int67(r: &mut Registers, space: &mut Space) {
    space.work(60);
    let status = function(r, space).err().map_or(0, |error| error as u8);
    r.set_ah(status);
}

/// By AH, and from 4Eh on by AL as well.
fn function(r: &mut Registers, space: &mut Space) -> Result<(), Error> {
    let (ems, map) = (&mut space.board.ems, &mut space.board.expanded.map);
    let (source, destination) = (r.far(Seg::Ds, Reg::Si), r.far(Seg::Es, Reg::Di));
    match (r.ah(), r.al()) {
        // Status
        (0x40, _) => {}
        (0x41, _) => r.set_bx(FRAME_SEGMENT),
        // Free and total pages, standard and raw
        (0x42, _) | (0x59, 1) => {
            r.set_bx(ems.free.len() as u16);
            r.set_dx(ems.total);
        }
        (0x43, _) if r.bx() == 0 => return Err(Error::ZeroPages),
        (0x43, _) | (0x5A, 0 | 1) => r.set_dx(ems.allocate(r.bx())?),
        (0x44, window) => map_page(space, r.dx(), r.bx(), window.into())?,
        (0x45, _) => ems.deallocate(r.dx())?,
        // Version
        (0x46, _) => r.set_al(0x40),
        // Save and restore the map
        (0x47, _) if ems.handle(r.dx())?.saved_map.is_some() => return Err(Error::MapAlreadySaved),
        (0x47, _) => ems.handle(r.dx())?.saved_map = Some(*map),
        (0x48, _) => *map = ems.handle(r.dx())?.saved_map.take().ok_or(Error::MapNotSaved)?,
        // How many handles, how many pages one has, and how many each has
        (0x4B, _) => r.set_bx(ems.handles.len() as u16),
        (0x4C, _) => r.set_bx(ems.handle(r.dx())?.pages.len() as u16),
        (0x4D, _) => {
            r.set_bx(ems.handles.len() as u16);
            let rows = ems.handles.iter().flat_map(|(&number, handle)| [number, handle.pages.len() as u16]);
            let table = bytes(rows);
            space.write_bytes(destination, &table);
        }
        // Get, set, or get and set the whole map
        (0x4E, al @ 0..=2) => {
            let old = bytes(*map);
            if al != 0 {
                space.board.expanded.map = std::array::from_fn(|window| word(space, source, window as u16));
            }
            if al != 1 {
                space.write_bytes(destination, &old);
            }
        }
        (0x4E, 3) => r.set_al(MAP_BYTES),
        (0x4F, 0) => get_partial_map(space, source, destination)?,
        // Set part of the map. Windows that were not asked for are saved as one past the last page.
        (0x4F, 1) => {
            for window in 0..WINDOWS {
                let page = word(space, source, window as u16);
                if page != space.board.ems.total {
                    space.board.expanded.map[window] = page;
                }
            }
        }
        (0x4F, 2) => r.set_al(MAP_BYTES),
        (0x50, al @ (0 | 1)) => map_pages(space, r.dx(), source, r.cx(), al == 1)?,
        // Reallocate
        (0x51, _) => {
            let result = ems.resize(r.dx(), r.bx());
            r.set_bx(ems.handle(r.dx())?.pages.len() as u16);
            result?;
        }
        // Get, set and ask about attributes: every handle is volatile
        (0x52, 0) => r.set_al(ems.handle(r.dx()).map(|_| 0)?),
        (0x52, 1) if r.bl() == 0 => _ = ems.handle(r.dx())?,
        (0x52, 1) => return Err(Error::NotSupported),
        (0x52, 2) => r.set_al(0),
        // Get and set a handle's name
        (0x53, 0) => {
            let name = ems.handle(r.dx())?.name;
            space.write_bytes(destination, &name);
        }
        (0x53, 1) => {
            let name = read_name(space, source);
            if space.board.ems.named(name).is_some_and(|other| other != r.dx()) {
                return Err(Error::NameExists);
            }
            space.board.ems.handle(r.dx())?.name = name;
        }
        // List the handles' names, find one, and how many there can be
        (0x54, 0) => {
            r.set_al(ems.handles.len() as u8);
            let row = |(number, handle): (&u16, &Handle)| [&number.to_le_bytes()[..], &handle.name].concat();
            let table: Vec<u8> = ems.handles.iter().flat_map(row).collect();
            space.write_bytes(destination, &table);
        }
        (0x54, 1) => {
            let name = read_name(space, source);
            r.set_dx(space.board.ems.named(name).ok_or(Error::NameNotFound)?);
        }
        (0x54, 2) => r.set_bx(HANDLES),
        // Map and jump
        (0x55, al @ (0 | 1)) => {
            let (target, count) = (space.read_far(source), space.read_u8(source.plus(4)));
            let list = space.read_far(source.plus(5));
            map_pages(space, r.dx(), list, count.into(), al == 1)?;
            space.write_far(r.ss_sp(), target);
        }
        (0x57, al @ (0 | 1)) => move_region(space, source, al == 1)?,
        // The windows' segments and numbers, or only how many
        (0x58, al @ (0 | 1)) => {
            if al == 0 {
                let rows =
                    (0..WINDOWS as u16).flat_map(|window| [FRAME_SEGMENT + window * PAGE_PARAGRAPHS, window]);
                space.write_bytes(destination, &bytes(rows));
            }
            r.set_cx(WINDOWS as u16);
        }
        // The hardware: the size of a page and of a saved map, and no other register sets
        (0x59, 0) => space.write_bytes(destination, &bytes([PAGE_PARAGRAPHS, 0, MAP_BYTES.into(), 0, 0])),
        (0x4E..=0x50 | 0x52..=0x55 | 0x57..=0x5A, _) => return Err(Error::UndefinedSubfunction),
        (ah @ (0x56 | 0x5B..=0x5D), _) => {
            space.unsupported(format!("INT 67h AH={ah:02X}h"));
            return Err(Error::UndefinedFunction);
        }
        (0xDE, _) => {
            space.board.notices.add(Notice::Absent("protected mode (VCPI)"));
            return Err(Error::UndefinedFunction);
        }
        _ => return Err(Error::UndefinedFunction),
    }
    Ok(())
}

fn bytes(words: impl IntoIterator<Item = u16>) -> Vec<u8> {
    words.into_iter().flat_map(u16::to_le_bytes).collect()
}

fn word(space: &mut Space, array: FarPtr, index: u16) -> u16 {
    space.read_u16(array.plus(index.wrapping_mul(2)))
}

fn read_name(space: &mut Space, at: FarPtr) -> Name {
    let mut name = Name::default();
    space.read_bytes(at, &mut name);
    name
}

fn window_at(segment: u16) -> Result<usize, Error> {
    let mut windows = 0..WINDOWS;
    windows
        .find(|&window| segment == FRAME_SEGMENT + window as u16 * PAGE_PARAGRAPHS)
        .ok_or(Error::BadPhysicalPage)
}

fn map_page(space: &mut Space, handle: u16, logical: u16, window: usize) -> Result<(), Error> {
    let pages = &space.board.ems.handle(handle)?.pages;
    let window = space.board.expanded.map.get_mut(window).ok_or(Error::BadPhysicalPage)?;
    *window = match logical {
        UNMAPPED => UNMAPPED,
        _ => *pages.get(usize::from(logical)).ok_or(Error::BadLogicalPage)?,
    };
    Ok(())
}

/// `list` pairs each logical page with a window's number or its segment.
fn map_pages(
    space: &mut Space,
    handle: u16,
    list: FarPtr,
    count: u16,
    by_segment: bool,
) -> Result<(), Error> {
    for index in 0..count {
        let [logical, place] = [0, 1].map(|half| word(space, list.plus(index.wrapping_mul(4)), half));
        map_page(space, handle, logical, if by_segment { window_at(place)? } else { place.into() })?;
    }
    Ok(())
}

/// `list` is a count and then the windows' segments.
fn get_partial_map(space: &mut Space, list: FarPtr, destination: FarPtr) -> Result<(), Error> {
    let mut saved = [space.board.ems.total; WINDOWS];
    for index in 0..space.read_u16(list) {
        let window = window_at(word(space, list.plus(2), index))?;
        saved[window] = space.board.expanded.map[window];
    }
    space.write_bytes(destination, &bytes(saved));
    Ok(())
}

/// One end of a move: where it starts in conventional memory, or among a handle's pages.
struct Region {
    pages: Option<Vec<u16>>,
    start: usize,
}

impl Region {
    /// `at` holds the type of memory, a handle, an offset, and a segment or a logical page.
    fn parse(space: &mut Space, at: FarPtr, length: usize) -> Result<Self, Error> {
        let (handle, place) = (space.read_u16(at.plus(1)), space.read_far(at.plus(3)));
        match space.read_u8(at) {
            0 if place.linear() as usize + length > MEGABYTE => Err(Error::RegionWraps),
            0 => Ok(Self { pages: None, start: place.linear() as usize }),
            1 => {
                let pages = &space.board.ems.handle(handle)?.pages;
                let (page, offset) = (usize::from(place.segment), usize::from(place.offset));
                match page * PAGE_BYTES + offset {
                    _ if page >= pages.len() => Err(Error::BadLogicalPage),
                    _ if offset >= PAGE_BYTES => Err(Error::OffsetPastPage),
                    start if start + length > pages.len() * PAGE_BYTES => Err(Error::RegionPastHandle),
                    start => Ok(Self { pages: Some(pages.clone()), start }),
                }
            }
            _ => Err(Error::BadMemoryType),
        }
    }

    /// Where a byte of an expanded region lies on the board.
    fn on_board(&self, index: usize) -> Option<usize> {
        let offset = self.start + index;
        Some(usize::from(*self.pages.as_ref()?.get(offset / PAGE_BYTES)?) * PAGE_BYTES + offset % PAGE_BYTES)
    }

    fn read(&self, space: &mut Space, length: usize) -> Vec<u8> {
        let mut buffer = vec![0; length];
        for (index, byte) in buffer.iter_mut().enumerate() {
            match self.on_board(index) {
                Some(place) => space.board.expanded.pages.read(place, std::slice::from_mut(byte)),
                None => *byte = space.load((self.start + index) as u32),
            }
        }
        buffer
    }

    fn write(&self, space: &mut Space, bytes: &[u8]) {
        for (index, &byte) in bytes.iter().enumerate() {
            match self.on_board(index) {
                Some(place) => space.board.expanded.pages.write(place, &[byte]),
                None => space.store((self.start + index) as u32, byte),
            }
        }
        space.work_copying(bytes.len() as u32);
    }
}

fn move_region(space: &mut Space, request: FarPtr, exchange: bool) -> Result<(), Error> {
    let length = space.read_u32(request) as usize;
    if length > MEGABYTE {
        return Err(Error::RegionOverMegabyte);
    }
    let source = Region::parse(space, request.plus(4), length)?;
    let destination = Region::parse(space, request.plus(11), length)?;
    let overlap = source.pages == destination.pages && source.start.abs_diff(destination.start) < length;
    if exchange && overlap {
        return Err(Error::ExchangeOverlaps);
    }
    let bytes = source.read(space, length);
    if exchange {
        let other = destination.read(space, length);
        source.write(space, &other);
    }
    destination.write(space, &bytes);
    if overlap { Err(Error::MoveOverlapped) } else { Ok(()) }
}
