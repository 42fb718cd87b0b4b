//! What kind of program a file holds.

use std::ops::Range;

use emu_core::FarPtr;
use goblin::pe::header::{DosHeader, PE_POINTER_OFFSET};
use thiserror::Error;

/// The largest load image: all of conventional memory.
pub const MAX_PROGRAM_SIZE: usize = 640 * 1024;
/// A segment, less the PSP and the word that starts on the stack.
const MAX_COM_SIZE: usize = 0x1_0000 - 0x100 - 2;
const FIXED_HEADER_SIZE: usize = 28;
const PAGE: usize = 512;
/// A DOS half no larger than this does no more than say that the program needs another system.
const MAX_STUB_SIZE: usize = 2048;

/// Why a program cannot start. Each message follows the file's name and a colon.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum LoadError {
    #[error("the file is missing or cannot be read")]
    NotFound,
    #[error("the file is empty; get another copy")]
    Empty,
    #[error("the file is truncated: it has {actual} bytes and its header needs {needed}; get another copy")]
    Truncated { actual: usize, needed: usize },
    #[error("its EXE header is damaged; get another copy")]
    BadHeader,
    #[error("it is {0}; ibidem runs only real-mode DOS programs")]
    Foreign(&'static str),
    #[error(
        "it is not a DOS program: it has no EXE header, and a COM program has at most {MAX_COM_SIZE} bytes"
    )]
    ComTooLarge,
    #[error("it needs {needed} bytes of memory, more than conventional memory can give")]
    TooLarge { needed: usize },
    #[error("its arguments are longer than the 126 characters that DOS allows")]
    ArgumentsTooLong,
    #[error("its saved files are more than the emulated disk holds; move some out of the saves folder")]
    SavesTooLarge,
}

/// As in DOS, the contents decide and the extension does not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Executable {
    Com,
    Exe(Exe),
}

/// An MZ header. Segments count from the load segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exe {
    /// The part of the file that is loaded. Debug data or overlays may follow it.
    pub image: Range<usize>,
    /// The memory that DOS sets aside for the image, which it rounds up to the file's next page.
    pub image_paragraphs: u16,
    pub min_extra_paragraphs: u16,
    pub max_extra_paragraphs: u16,
    pub entry: FarPtr,
    pub stack: FarPtr,
    pub relocation_table_offset: u16,
    pub relocations: Vec<FarPtr>,
}

impl Executable {
    /// Reads the header of a whole file, and refuses a program that is made for another system.
    pub fn parse(file: &[u8]) -> Result<Self, LoadError> {
        let executable = Self::parse_dos_half(file);
        let image = match &executable {
            Ok(Self::Exe(exe)) => exe.image.clone(),
            _ => 0..0,
        };
        foreign_system(file, image).map_or(executable, |system| Err(LoadError::Foreign(system)))
    }

    /// Reads only what DOS itself reads.
    pub(crate) fn parse_dos_half(file: &[u8]) -> Result<Self, LoadError> {
        match file {
            [] => Err(LoadError::Empty),
            [b'M', b'Z', ..] | [b'Z', b'M', ..] => Exe::parse(file).map(Self::Exe),
            _ if file.len() > MAX_COM_SIZE => Err(LoadError::ComTooLarge),
            _ => Ok(Self::Com),
        }
    }
}

impl Exe {
    fn parse(file: &[u8]) -> Result<Self, LoadError> {
        let truncated = |needed: usize| LoadError::Truncated { actual: file.len(), needed };
        let header = fixed_header(file.get(..FIXED_HEADER_SIZE).ok_or(truncated(FIXED_HEADER_SIZE))?)?;
        let start = usize::from(header.size_of_header_in_paragraphs) * 16;
        let pages_end = usize::from(header.pages_in_file) * PAGE;
        if pages_end <= start {
            return Err(LoadError::BadHeader);
        }
        // Early linkers wrote 4 whatever the size.
        let last_page =
            Some(usize::from(header.bytes_on_last_page)).filter(|&n| n != 0 && n != 4 && n < PAGE);
        let end = pages_end - PAGE + last_page.unwrap_or(PAGE);
        // DOS forgives a short last page, and hand-made headers rely on it.
        let much_is_missing =
            last_page.is_some() && end.saturating_sub(file.len()) * 4 > end.saturating_sub(start);
        if file.len() + PAGE <= pages_end || file.len() <= start || much_is_missing {
            return Err(truncated(end));
        }
        if end <= start {
            return Err(LoadError::BadHeader);
        }
        if pages_end - start > MAX_PROGRAM_SIZE {
            return Err(LoadError::TooLarge { needed: end - start });
        }
        let table_start = usize::from(header.file_address_of_relocation_table);
        let table_end = table_start + usize::from(header.relocations) * 4;
        let table = match header.relocations {
            0 => &[],
            _ => file.get(table_start..table_end).ok_or(truncated(table_end))?,
        };
        let far =
            |&[a, b, c, d]: &[u8; 4]| FarPtr::new(u16::from_le_bytes([c, d]), u16::from_le_bytes([a, b]));
        Ok(Self {
            image: start..end.min(file.len()),
            image_paragraphs: ((pages_end - start) / 16) as u16,
            min_extra_paragraphs: header.minimum_extra_paragraphs_needed,
            max_extra_paragraphs: header.maximum_extra_paragraphs_needed,
            entry: FarPtr::new(header.initial_relative_cs, header.initial_ip),
            stack: FarPtr::new(header.initial_relative_ss, header.initial_sp),
            relocation_table_offset: header.file_address_of_relocation_table,
            relocations: table.as_chunks().0.iter().map(far).collect(),
        })
    }
}

/// goblin insists on a PE signature after the MZ header, so it is given one.
fn fixed_header(bytes: &[u8]) -> Result<DosHeader, LoadError> {
    let mut padded = [b"MZ", &bytes[2..]].concat();
    padded.resize(PE_POINTER_OFFSET as usize, 0);
    padded.extend((PE_POINTER_OFFSET + 4).to_le_bytes());
    padded.extend(b"PE\0\0");
    DosHeader::parse(&padded).map_err(|_| LoadError::BadHeader)
}

/// Names the system that `file` is made for, unless its DOS half, `image`, is a program in its own right.
fn foreign_system(file: &[u8], image: Range<usize>) -> Option<&'static str> {
    const EXTENDED: &str = "a protected-mode program that needs a DOS extender";
    const NE_TARGET_OS: usize = 0x36;
    const LE_TARGET_OS: usize = 0x0A;
    const OS2: u8 = 1;
    const WINDOWS_386: u8 = 4;

    let dos_half = &file[image.clone()];
    let mentions = |word: &[u8]| dos_half.windows(word.len()).any(|window| window.eq_ignore_ascii_case(word));
    match (file, &file[image.end..]) {
        ([0x7F, b'E', b'L', b'F', ..], _) => return Some("a Linux program (ELF)"),
        ([b'M', b'Z', ..], [b'B', b'W', ..]) if mentions(b"DOS/16M") => return Some(EXTENDED),
        ([b'M', b'Z', ..], [0x4C, 0x01, ..]) if mentions(b"go32") => return Some(EXTENDED),
        ([b'M', b'Z', ..], _) => {}
        _ => return None,
    }
    let pointer = u32::from_le_bytes(*file.get(PE_POINTER_OFFSET as usize..)?.first_chunk()?);
    let header = file.get(pointer as usize..)?;
    let is_stub = dos_half.len() <= MAX_STUB_SIZE;
    // In a plain DOS program the pointer is part of the relocation table or the code.
    let has_pointer = file[0x18..0x1A] != [0x1C, 0] && file[0x18..0x1A] != [0x1E, 0] && pointer >= 0x40;
    match header {
        [b'P', b'E', 0, 0, ..] => Some("a Windows program (PE)"),
        _ if !has_pointer => None,
        [b'N', b'E', ..] if mentions(b"DPMILOAD") || mentions(b"RTM.EXE") => Some(EXTENDED),
        [b'N', b'E', ..] if is_stub && header.get(NE_TARGET_OS) == Some(&OS2) => Some("an OS/2 program (NE)"),
        [b'N', b'E', ..] if is_stub => Some("a Windows program (NE)"),
        [b'L', b'E', ..] if header.get(LE_TARGET_OS) == Some(&WINDOWS_386) => {
            is_stub.then_some("a Windows driver (LE)")
        }
        [b'L', b'E' | b'X', 0, 0, ..] => {
            Some("a protected-mode program for OS/2 or a DOS extender (LE or LX)")
        }
        _ => None,
    }
}
