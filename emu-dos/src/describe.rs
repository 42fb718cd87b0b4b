//! What an INT 21h call means, for a debugger's stops and traces.

use emu_core::{Flags, Memory, Reg, Registers, Seg};

use crate::error::DosError;
use crate::guest::GuestMemory;
use crate::int21::answers_in_carry;
use crate::text;

/// How much of a text is shown.
const MAX_SHOWN: u16 = 60;

fn quoted(bytes: &[u8]) -> String {
    format!("\"{}\"", text::decode(bytes).escape_debug().to_string().replace(r"\\", r"\"))
}

/// The call that `r` makes at an INT 21h, such as `open "LEVELS.DAT"`.
pub fn describe_call(r: &Registers, memory: &mut dyn Memory) -> String {
    let (ds_dx, handle, al, dl) = (r.far(Seg::Ds, Reg::Dx), r.bx(), r.al(), r.dl());
    let mut path = |seg: Seg, reg: Reg| quoted(&memory.asciiz(r.far(seg, reg)));
    let mut on_path = |verb: &str| format!("{verb} {}", path(Seg::Ds, Reg::Dx));
    match (r.ah(), al) {
        (0x02, _) => format!("print {}", quoted(&[dl])),
        (0x06, _) if dl != 0xFF => format!("print {}", quoted(&[dl])),
        (0x09, _) => format!("print {}", quoted(&memory.string(ds_dx, b'$', MAX_SHOWN))),
        (0x0E, _) => format!("select drive {}:", char::from(dl.min(25) + b'A')),
        (0x1A, _) => format!("set DTA to {ds_dx}"),
        (0x25, _) => format!("set vector {al:02X}h to {ds_dx}"),
        (0x2B, _) => format!("set date to {}", date(r)),
        (0x2D, _) => format!("set time to {}", time(r)),
        (0x31, _) => format!("stay resident in {} paragraphs with code {al}", r.dx()),
        (0x35, _) => format!("get vector {al:02X}h"),
        (0x39, _) => on_path("make directory"),
        (0x3A, _) => on_path("remove directory"),
        (0x3B, _) => on_path("change directory"),
        (0x3C | 0x5B, _) => on_path("create"),
        (0x3D, _) => on_path("open") + ["", " to write", " to update", ""][usize::from(al & 3)],
        (0x3E, _) => format!("close {handle}"),
        (0x3F, _) => format!("read {} bytes from {handle} into {ds_dx}", r.cx()),
        (0x40, _) if matches!(handle, 1 | 2) => {
            format!("write {} to {handle}", quoted(&memory.read_linear(ds_dx, r.cx().min(MAX_SHOWN).into())))
        }
        (0x40, _) => format!("write {} bytes to {handle} from {ds_dx}", r.cx()),
        (0x41, _) => on_path("delete"),
        (0x42, _) => {
            let origin = ["the start", "here", "the end"].get(usize::from(al)).unwrap_or(&"nowhere");
            format!("seek {handle} to {} from {origin}", i32::from(r.cx() as i16) << 16 | i32::from(r.dx()))
        }
        (0x43, 0) => on_path("get attributes of"),
        (0x43, _) => on_path("set attributes of"),
        (0x44, 0) => format!("get device information of {handle}"),
        (0x44, _) => format!("IOCTL {al:02X}h on {handle}"),
        (0x45, _) => format!("duplicate {handle}"),
        (0x46, _) => format!("redirect {} to {handle}", r.cx()),
        (0x48, _) => format!("allocate {} paragraphs", r.bx()),
        (0x49, _) => format!("free {:04X}", r.es()),
        (0x4A, _) => format!("resize {:04X} to {} paragraphs", r.es(), r.bx()),
        (0x4B, 0) => on_path("run"),
        (0x4B, _) => on_path("load"),
        (0x4C, _) => format!("exit with code {al}"),
        (0x4E, _) => on_path("find first"),
        (0x50, _) => format!("set PSP to {:04X}", r.bx()),
        (0x56, _) => format!("{} to {}", on_path("rename"), path(Seg::Es, Reg::Di)),
        (0x57, 0) => format!("get date of {handle}"),
        (0x57, _) => format!("set date of {handle}"),
        (0x5A, _) => on_path("create temporary file in"),
        (0x60, _) => format!("true name of {}", path(Seg::Ds, Reg::Si)),
        (0x68 | 0x6A, _) => format!("commit {handle}"),
        (0x6C, _) => format!("open or create {}", path(Seg::Ds, Reg::Si)),
        (function, _) => {
            plain_name(function).map_or_else(|| format!("function {function:02X}h"), String::from)
        }
    }
}

fn plain_name(function: u8) -> Option<&'static str> {
    Some(match function {
        0x00 => "exit",
        0x01 => "read key and echo",
        0x03 => "read AUX",
        0x04 => "write AUX",
        0x05 => "write PRN",
        0x06 => "read key if ready",
        0x07 | 0x08 => "read key",
        0x0A => "read line",
        0x0B => "check for key",
        0x0C => "flush keyboard and read",
        0x0D => "flush disks",
        0x0F => "FCB open",
        0x10 => "FCB close",
        0x11 => "FCB find first",
        0x12 => "FCB find next",
        0x13 => "FCB delete",
        0x14 | 0x21 | 0x27 => "FCB read",
        0x15 | 0x22 | 0x28 => "FCB write",
        0x16 => "FCB create",
        0x17 => "FCB rename",
        0x19 => "get drive",
        0x1B | 0x1C | 0x1F | 0x32 => "get drive parameters",
        0x23 => "FCB get size",
        0x24 => "FCB set random record",
        0x26 | 0x55 => "create PSP",
        0x29 => "parse file name",
        0x2A => "get date",
        0x2C => "get time",
        0x2E | 0x54 => "get or set verify flag",
        0x2F => "get DTA",
        0x30 => "get DOS version",
        0x33 => "get or set break flag",
        0x34 => "get InDOS address",
        0x36 => "get free space",
        0x37 => "get switch character",
        0x38 | 0x63 | 0x65 | 0x66 => "get country information",
        0x47 => "get current directory",
        0x4D => "get return code",
        0x4F => "find next",
        0x51 | 0x62 => "get PSP",
        0x52 => "get list of lists",
        0x58 => "get or set allocation strategy",
        0x59 => "get extended error",
        0x67 => "set handle count",
        _ => return None,
    })
}

fn date(r: &Registers) -> String {
    format!("{}-{:02}-{:02}", r.cx(), r.dh(), r.dl())
}

fn time(r: &Registers) -> String {
    format!("{:02}:{:02}:{:02}.{:02}", r.ch(), r.cl(), r.dh(), r.dl())
}

/// What the call in `before` has returned in `after`, such as `-> 5`; empty if it returns nothing.
pub fn describe_result(before: &Registers, after: &Registers) -> String {
    let can_fail = answers_in_carry(before.ah());
    let result = match (before.ah(), before.al()) {
        _ if can_fail && after.flags.get(Flags::CF) => {
            let meaning = DosError::from_code(after.ax())
                .map(|error| format!(" ({})", error.to_string().to_lowercase()));
            format!("error {}{}", after.ax(), meaning.unwrap_or_default())
        }
        (0x06, _) if before.dl() != 0xFF => return String::new(),
        (0x06, _) if after.flags.get(Flags::ZF) => "none".into(),
        (0x01 | 0x06..=0x08, _) => quoted(&[after.al()]),
        (0x0B, _) => if after.al() == 0 { "none" } else { "ready" }.into(),
        (0x0F..=0x17 | 0x19 | 0x21..=0x23 | 0x27..=0x29 | 0x2B | 0x2D, _) => after.al().to_string(),
        (0x2A, _) => date(after),
        (0x2C, _) => time(after),
        (0x2F | 0x34 | 0x35 | 0x52, _) => after.far(Seg::Es, Reg::Bx).to_string(),
        (0x30, _) => format!("{}.{:02}", after.al(), after.ah()),
        (0x3C | 0x3D | 0x3F | 0x40 | 0x45 | 0x5A | 0x5B | 0x6C, _) => after.ax().to_string(),
        (0x42, _) => (u32::from(after.dx()) << 16 | u32::from(after.ax())).to_string(),
        (0x43, 0) => format!("{:02X}h", after.cx()),
        (0x44, 0) => format!("{:04X}h", after.dx()),
        (0x48, _) => format!("{:04X}", after.ax()),
        (0x4D, _) => after.al().to_string(),
        (0x51 | 0x62, _) => format!("{:04X}", after.bx()),
        _ if can_fail => "ok".into(),
        _ => return String::new(),
    };
    format!("-> {result}")
}
