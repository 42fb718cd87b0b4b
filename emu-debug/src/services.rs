//! What a call of the BIOS or DOS means.

use emu_core::{Flags, Memory, Reg, Registers, Seg};

const DOS: u8 = 0x21;

/// A call, as its INT instruction is about to make it.
#[derive(Clone, Debug)]
pub struct Service {
    vector: u8,
    before: Registers,
    pub text: String,
}

impl Service {
    /// `None` for an interrupt that is not a service.
    pub fn new(vector: u8, r: &Registers, memory: &mut dyn Memory) -> Option<Self> {
        let text = match vector {
            0x10 => video(r),
            0x11 => Some("get equipment".into()),
            0x12 => Some("get memory size".into()),
            0x13 => Some(format!("disk function {:02X}h on drive {:02X}h", r.ah(), r.dl())),
            0x14 => Some(format!("serial port function {:02X}h", r.ah())),
            0x15 => system(r),
            0x16 => keyboard(r).map(String::from),
            0x17 => Some(format!("printer function {:02X}h", r.ah())),
            0x1A => clock(r).map(String::from),
            0x20 => Some("exit".into()),
            DOS => Some(emu_dos::describe_call(r, memory)),
            0x25 | 0x26 => Some("absolute disk access".into()),
            0x27 => Some("stay resident".into()),
            0x29 => Some(format!("print {}", character(r.al()))),
            0x2F => multiplex(r).map(String::from),
            0x33 => mouse(r),
            0x67 => expanded_memory(r),
            _ => return None,
        };
        Some(Self {
            vector,
            before: *r,
            text: text.unwrap_or_else(|| format!("function AX={:04X}h", r.ax())),
        })
    }

    /// Whether programs make it over and over while they wait.
    pub fn is_poll(&self) -> bool {
        let r = &self.before;
        matches!(
            (self.vector, r.ah(), r.al(), r.dl()),
            (0x16, 0x01 | 0x02 | 0x11 | 0x12, ..)
                | (0x1A, 0x00 | 0x02, ..)
                | (0x33, 0, 0x03 | 0x05 | 0x06 | 0x0B, _)
                | (DOS, 0x0B | 0x2A | 0x2C, ..)
                | (DOS, 0x06, _, 0xFF)
        )
    }

    /// The call with what it has returned in `r`, such as `open "LEVELS.DAT" -> 5`.
    pub fn answered(&self, r: &Registers) -> String {
        let result = match (self.vector, self.before.ah(), self.before.al()) {
            (DOS, ..) => emu_dos::describe_result(&self.before, r),
            (0x10, 0x03, _) => format!("-> row {}, column {}", r.dh(), r.dl()),
            (0x10, 0x08, _) => format!("-> {}", character(r.al())),
            (0x10, 0x0D, _) => format!("-> {}", r.al()),
            (0x10, 0x0F, _) | (0x16, 0x02 | 0x12, _) => format!("-> {:02X}h", r.al()),
            (0x10, 0x1A, 0) => format!("-> {:02X}h", r.bl()),
            (0x11, ..) | (0x33, 0, 0) => format!("-> {:04X}h", r.ax()),
            (0x12, ..) | (0x15, 0x88, _) => format!("-> {} KB", r.ax()),
            (0x16, 0x01 | 0x11, _) if r.flags.get(Flags::ZF) => "-> none".into(),
            (0x16, 0x00 | 0x01 | 0x10 | 0x11, _) => {
                format!("-> {}, scan code {:02X}h", character(r.al()), r.ah())
            }
            (0x1A, 0x00, _) => format!("-> {}", pair(r)),
            (0x1A, 0x02, _) => format!("-> {:02X}:{:02X}:{:02X}", r.ch(), r.cl(), r.dh()),
            (0x1A, 0x04, _) => format!("-> {:04X}-{:02X}-{:02X}", r.cx(), r.dh(), r.dl()),
            (0x33, 0, 0x03) => format!("-> {}, {}, buttons {}", r.cx(), r.dx(), r.bx()),
            (0x33, 0, 0x05 | 0x06) => format!("-> {}", r.bx()),
            (0x33, 0, 0x0B) => format!("-> {}, {}", r.cx() as i16, r.dx() as i16),
            (0x67, ..) => format!("-> status {:02X}h", r.ah()),
            _ => String::new(),
        };
        format!("{} {result}", self.text).trim_end().to_owned()
    }
}

fn character(byte: u8) -> String {
    format!("{:?}", emu_dos::text::decode(&[byte]))
}

/// CX:DX.
fn pair(r: &Registers) -> u32 {
    u32::from(r.cx()) << 16 | u32::from(r.dx())
}

fn video(r: &Registers) -> Option<String> {
    Some(match (r.ah(), r.al()) {
        (0x00, mode) => format!("set video mode {mode:02X}h"),
        (0x01, _) => format!("set cursor shape {:04X}h", r.cx()),
        (0x02, _) => format!("move cursor to row {}, column {}", r.dh(), r.dl()),
        (0x03, _) => "get cursor".into(),
        (0x05, page) => format!("show page {page}"),
        (0x06 | 0x07, 0) => "clear window".into(),
        (0x06, lines) => format!("scroll up {lines}"),
        (0x07, lines) => format!("scroll down {lines}"),
        (0x08, _) => "read character".into(),
        (0x09 | 0x0A, byte) => format!("write {} of {}", r.cx(), character(byte)),
        (0x0B, _) => "set CGA colours".into(),
        (0x0C, colour) => format!("set pixel {}, {} to {colour}", r.cx(), r.dx()),
        (0x0D, _) => format!("get pixel {}, {}", r.cx(), r.dx()),
        (0x0E, byte) => format!("print {}", character(byte)),
        (0x0F, _) => "get video mode".into(),
        (0x10, 0x00) => format!("set palette register {} to {}", r.bl(), r.bh()),
        (0x10, 0x02) => "set all palette registers".into(),
        (0x10, 0x10) => format!("set colour {} to {}, {}, {}", r.bx(), r.dh(), r.ch(), r.cl()),
        (0x10, 0x12) => format!("set {} colours from {}", r.cx(), r.bx()),
        (0x10, 0x15) => format!("get colour {}", r.bx()),
        (0x10, 0x17) => format!("get {} colours from {}", r.cx(), r.bx()),
        (0x11, 0x30) => "get font".into(),
        (0x11, _) => "load font".into(),
        (0x12, _) if r.bl() == 0x10 => "get EGA information".into(),
        (0x13, _) => format!("write {} characters from {}", r.cx(), r.far(Seg::Es, Reg::Bp)),
        (0x1A, 0) => "get display type".into(),
        (0x1B, _) => "get video state".into(),
        (0x4F, function) => format!("VESA function {function:02X}h"),
        _ => return None,
    })
}

fn system(r: &Registers) -> Option<String> {
    Some(match r.ah() {
        0x84 => "read joystick".into(),
        0x86 => format!("wait {} microseconds", pair(r)),
        0x87 => format!("move {} words of extended memory", r.cx()),
        0x88 => "get extended memory size".into(),
        0xC0 => "get configuration".into(),
        _ => return None,
    })
}

fn keyboard(r: &Registers) -> Option<&'static str> {
    Some(match r.ah() {
        0x00 | 0x10 => "read key",
        0x01 | 0x11 => "check for key",
        0x02 | 0x12 => "get shift state",
        0x03 => "set key repeat",
        0x05 => "store key",
        _ => return None,
    })
}

fn clock(r: &Registers) -> Option<&'static str> {
    let names = ["get ticks", "set ticks", "get time", "set time", "get date", "set date", "set alarm"];
    names.get(usize::from(r.ah())).copied()
}

fn multiplex(r: &Registers) -> Option<&'static str> {
    Some(match r.ax() {
        0x1600 => "check for Windows",
        0x1687 => "check for DPMI",
        0x4300 => "check for XMS",
        0x4310 => "get XMS entry",
        _ => return None,
    })
}

fn mouse(r: &Registers) -> Option<String> {
    Some(match r.ax() {
        0x00 | 0x21 => "reset mouse".into(),
        0x01 => "show pointer".into(),
        0x02 => "hide pointer".into(),
        0x03 => "get mouse".into(),
        0x04 => format!("move pointer to {}, {}", r.cx(), r.dx()),
        0x05 => format!("count presses of button {}", r.bx()),
        0x06 => format!("count releases of button {}", r.bx()),
        0x07 => format!("limit pointer to columns {} to {}", r.cx(), r.dx()),
        0x08 => format!("limit pointer to rows {} to {}", r.cx(), r.dx()),
        0x09 | 0x0A => "set pointer shape".into(),
        0x0B => "get mouse motion".into(),
        0x0C | 0x14 => format!("set mouse handler to {}", r.far(Seg::Es, Reg::Dx)),
        _ => return None,
    })
}

fn expanded_memory(r: &Registers) -> Option<String> {
    Some(match r.ah() {
        0x40 => "get EMS status".into(),
        0x41 => "get EMS page frame".into(),
        0x42 => "count EMS pages".into(),
        0x43 => format!("allocate {} EMS pages", r.bx()),
        0x44 => format!("map page {} of EMS handle {} at {}", r.bx(), r.dx(), r.al()),
        0x45 => format!("free EMS handle {}", r.dx()),
        0x46 => "get EMS version".into(),
        _ => return None,
    })
}
