//! Tells what made a program from the marks left in it.

use std::collections::BTreeSet;

use emu_dos::{Exe, Name};
use memchr::memmem;

/// Text from each run-time library. The first that matches wins.
const COMPILERS: &[(&str, &str)] = &[
    ("Borland C++ - Copyright 1991", "Borland C++ 2.0 to 3.1, or Turbo C++ 3.0"),
    ("Borland C++ - Copyright 1993", "Borland C++ 4.0"),
    ("Borland C++ - Copyright 1994", "Borland C++ 4.5"),
    ("Borland C++ - Copyright", "Borland C++"),
    ("Turbo C++ - Copyright", "Borland Turbo C++ 1.0"),
    ("Turbo-C - Copyright (c) 1988", "Borland Turbo C 2.0"),
    ("Turbo-C - Copyright", "Borland Turbo C"),
    ("Portions Copyright (c) 1983,92 Borland", "Borland Turbo Pascal 7.0"),
    ("Portions Copyright (c) 1983,90 Borland", "Borland Turbo Pascal 6.0"),
    ("Runtime error \0 at \0", "Borland Turbo Pascal 4.0 to 5.5"),
    ("Copyright (C) 1985 BORLAND", "Borland Turbo Pascal 3.0"),
    ("BRUN45.EXE", "Microsoft QuickBASIC 4.5"),
    ("Hit any key to return to system", "Microsoft QuickBASIC"),
    ("RETURN without GOSUB", "a BASIC compiler"),
    ("MS Run-Time Library - Copyright (c) 1987", "Microsoft C 5.0"),
    ("MS Run-Time Library - Copyright (c) 1988", "Microsoft C 5.1"),
    ("MS Run-Time Library - Copyright (c) 1990", "Microsoft C 6.0"),
    ("MS Run-Time Library", "Microsoft C"),
    ("C Library - (C)Copyright Microsoft", "Microsoft C 3.0 or 4.0"),
    ("WATCOM C", "Watcom C"),
    ("Open Watcom", "Open Watcom C"),
];

/// Packers sign the start of the file.
const PACKERS: &[(&str, &str)] = &[
    ("LZ09", "LZEXE 0.90"),
    ("LZ91", "LZEXE 0.91"),
    ("PKLITE", "PKLITE"),
    ("PKlite", "PKLITE"),
    ("UPX!", "UPX"),
    ("diet", "DIET"),
    ("WWP ", "WWPACK"),
];
const SIGNED_BYTES: usize = 0x80;

/// Extensions that tell a file's name from other text with a dot in it.
const DATA_EXTENSIONS: &str = "ART BGI BIN BMP CFG CHR CLP CMF DAT FLI FNT FON GFX GIF HLP ICO IMG INI LBM \
    LEV LVL MID MOD MUS OVL OVR PAK PAL PCX PIC RAW RES SCR SND SPR TXT VOC WAD WAV";

fn first_mark(marks: &[(&str, &'static str)], bytes: &[u8]) -> Option<&'static str> {
    marks.iter().find(|(mark, _)| memmem::find(bytes, mark.as_bytes()).is_some()).map(|&(_, name)| name)
}

pub fn compiler(image: &[u8]) -> Option<&'static str> {
    first_mark(COMPILERS, image)
}

pub fn packer(file: &[u8], exe: Option<&Exe>) -> Option<&'static str> {
    // EXEPACK's own header ends in `RB`, just before the entry point.
    let before_entry = exe.filter(|exe| (16..=20).contains(&exe.entry.offset)).and_then(|exe| {
        file.get(..exe.image.start + usize::from(exe.entry.segment) * 16 + usize::from(exe.entry.offset))
    });
    let signed = &file[..file.len().min(SIGNED_BYTES)];
    first_mark(PACKERS, signed).or(before_entry.filter(|bytes| bytes.ends_with(b"RB")).map(|_| "EXEPACK"))
}

/// The zero-terminated strings in a program that are the names of data files.
pub fn file_names(image: &[u8]) -> BTreeSet<Name> {
    let name = |string: &[u8]| {
        let plain = string.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte));
        Name::new(str::from_utf8(string).ok().filter(|_| plain)?)
    };
    let is_data = |name: &Name| DATA_EXTENSIONS.split(' ').any(|known| known.as_bytes() == name.extension());
    image.split(|&byte| byte == 0).filter_map(name).filter(is_data).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_strings_with_data_extensions_are_file_names() {
        let names = file_names(b"\x01\0title.scr\0level%d.dat\0cannot open a.dat\0e.g\0*.PCX\0LEVELS.DAT\0");
        assert_eq!(names.iter().map(Name::to_string).collect::<Vec<_>>(), ["LEVELS.DAT", "TITLE.SCR"]);
    }

    #[test]
    fn a_packer_signs_only_the_start() {
        let mut file = vec![0; 0x200];
        file[0x100..0x104].copy_from_slice(b"LZ91");
        assert_eq!(packer(&file, None), None);
        file[0x1C..0x20].copy_from_slice(b"LZ91");
        assert_eq!(packer(&file, None), Some("LZEXE 0.91"));
    }
}
