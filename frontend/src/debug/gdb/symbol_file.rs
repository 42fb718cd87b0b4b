//! The program's names as an ELF file that holds nothing else. GDB fetches it as the executable, and can fetch no
//! other file.

use emu_debug::code::ADDRESSES;
use emu_debug::symbols::{Kind, Symbols};
use gdbstub::common::Pid;
use gdbstub::target::TargetResult;
use gdbstub::target::ext::exec_file::ExecFile;
use gdbstub::target::ext::host_io::*;

use super::target::Remote;

const PATH: &[u8] = b"/symbols";
const HANDLE: u32 = 1;

const HEADER_SIZE: u32 = 52;
const SECTION_SIZE: u32 = 40;
const SYMBOL_SIZE: u32 = 16;
const SECTIONS: u32 = 5;
const SECTION_NAMES: &[u8] = b"\0.text\0.data\0.symtab\0.strtab\0";
/// A symbol's binding, type and section.
const GLOBAL_FUNCTION: u32 = 0x1_0012;
const GLOBAL_OBJECT: u32 = 0x2_0011;

/// It names no machine: as an i386 file it would make GDB disassemble 32-bit code.
pub fn write(symbols: &Symbols) -> Vec<u8> {
    let (mut names, mut table) = (SECTION_NAMES.to_vec(), vec![[0; 4]]);
    for symbol in symbols.all() {
        let Some(at) = symbol.address() else { continue };
        let (size, info) = match symbol.kind {
            Kind::Function => (symbols.function_at(at).map_or(0, |it| it.length), GLOBAL_FUNCTION),
            Kind::Variable => (symbols.type_of(symbol.ty).size, GLOBAL_OBJECT),
            _ => continue,
        };
        for name in [symbol.name.as_str()].into_iter().chain(symbol.name.strip_prefix('_')) {
            table.push([names.len() as u32, at.linear(), size, info]);
            names.extend(name.bytes().chain([0]));
        }
    }
    let (table_at, table_size) = (HEADER_SIZE + SECTIONS * SECTION_SIZE, table.len() as u32 * SYMBOL_SIZE);
    let pair = |low: u32, high: u32| low | high << 16;
    // 32 bits, little-endian, version 1; an executable.
    let identity = [u32::from_le_bytes(*b"\x7FELF"), 0x01_0101, 0, 0, 2, 1];
    let layout = [0, 0, HEADER_SIZE, 0, HEADER_SIZE, pair(0, SECTION_SIZE), pair(SECTIONS, SECTIONS - 1)];
    // Name, type, flags, address, offset, size, link, info, alignment and entry size. Code and data may lie anywhere.
    let sections = [
        [0; 10],
        [1, 8, 6, 0, table_at, ADDRESSES, 0, 0, 1, 0],
        [7, 8, 3, 0, table_at, 0, 0, 0, 1, 0],
        [13, 2, 0, 0, table_at, table_size, SECTIONS - 1, 1, 4, SYMBOL_SIZE],
        [21, 3, 0, 0, table_at + table_size, names.len() as u32, 0, 0, 1, 0],
    ];
    let words = [&identity, &layout[..], sections.as_flattened(), table.as_flattened()].concat();
    words.into_iter().flat_map(u32::to_le_bytes).chain(names).collect()
}

fn read_at(file: &[u8], offset: u64, length: usize, buffer: &mut [u8]) -> usize {
    let rest = usize::try_from(offset).ok().and_then(|offset| file.get(offset..)).unwrap_or_default();
    let length = length.min(rest.len()).min(buffer.len());
    buffer[..length].copy_from_slice(&rest[..length]);
    length
}

impl ExecFile for Remote<'_> {
    fn get_exec_file(
        &self,
        _: Option<Pid>,
        at: u64,
        length: usize,
        buffer: &mut [u8],
    ) -> TargetResult<usize, Self> {
        Ok(read_at(PATH, at, length, buffer))
    }
}

impl HostIo for Remote<'_> {
    fn support_open(&mut self) -> Option<HostIoOpenOps<'_, Self>> {
        Some(self)
    }

    fn support_close(&mut self) -> Option<HostIoCloseOps<'_, Self>> {
        Some(self)
    }

    fn support_pread(&mut self) -> Option<HostIoPreadOps<'_, Self>> {
        Some(self)
    }
}

impl HostIoOpen for Remote<'_> {
    fn open(&mut self, path: &[u8], _: HostIoOpenFlags, _: HostIoOpenMode) -> HostIoResult<u32, Self> {
        if path == PATH { Ok(HANDLE) } else { Err(HostIoError::Errno(HostIoErrno::ENOENT)) }
    }
}

impl HostIoClose for Remote<'_> {
    fn close(&mut self, _: u32) -> HostIoResult<(), Self> {
        Ok(())
    }
}

impl HostIoPread for Remote<'_> {
    fn pread(&mut self, _: u32, length: usize, at: u64, buffer: &mut [u8]) -> HostIoResult<usize, Self> {
        Ok(read_at(&self.symbol_file, at, length, buffer))
    }
}
