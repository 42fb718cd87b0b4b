//! Which of a program's accesses look at the keyboard, the mouse or a clock.

use emu_core::{Access, FarPtr, Moment, Registers};

use crate::bios::{data, rom, trap};

/// IRQ 0, and the BIOS's call from it.
pub const TIMER_VECTORS: [u8; 2] = [0x08, 0x1C];
/// IRQ 1, and the BIOS's call from it.
pub const INPUT_VECTORS: [u8; 2] = [0x09, 0x15];
/// The bytes of the BIOS's data area that programs poll. One byte stands for a whole value, so that a reading
/// counts once however it is made.
pub const POLLED: [FarPtr; 3] = [data::KEYBOARD_FLAGS, data::BUFFER_TAIL, data::TICKS];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Poll {
    /// A look at the keyboard or mouse that finds no keystroke waiting.
    Input,
    /// A look at the keyboard buffer, or a read of it, while a keystroke is there.
    Keystroke,
    /// One round of a read that lasts until a key comes.
    Blocked,
    /// The 8254's counts, or the BIOS's timed wait.
    Timer,
    /// The CMOS clock.
    Calendar,
    Retrace,
    /// The tick count, or a halt until the next tick.
    Ticks,
}

impl Poll {
    /// What an access polls, if anything.
    #[inline]
    pub fn of(access: Access, moment: &Moment<'_>) -> Option<Self> {
        let (r, ram) = (moment.registers, moment.ram);
        let buffer = |if_empty| {
            let is_empty = dword(ram, data::BUFFER_HEAD) as u16 == dword(ram, data::BUFFER_TAIL) as u16;
            if is_empty { if_empty } else { Self::Keystroke }
        };
        Some(match access {
            // A count, or a command that latches one
            Access::In { port: 0x40..=0x42 } => Self::Timer,
            Access::Out { port: 0x43, value } if value & 0x30 == 0 || value & 0xC0 == 0xC0 => Self::Timer,
            Access::In { port: 0x3BA | 0x3DA } => Self::Retrace,
            Access::In { port: 0x60 | 0x64 } => Self::Input,
            Access::In { port: 0x71 } => Self::Calendar,
            Access::Read { address, size } => {
                let reads = |at: FarPtr| at.linear().wrapping_sub(address) < size.bytes();
                match POLLED.into_iter().find(|&at| reads(at))? {
                    data::TICKS => Self::Ticks,
                    data::BUFFER_TAIL => buffer(Self::Input),
                    _ => Self::Input,
                }
            }
            Access::Halt if !is_in_service(r) => Self::Ticks,
            Access::Service(trap::TIMED_WAIT) => Self::Timer,
            Access::Service(trap::SYSTEM) if r.ah() == 0x86 => Self::Timer,
            Access::Service(trap::PAUSE) => Self::Blocked,
            Access::Service(trap::KEYBOARD) => match r.ah() {
                0x00 | 0x10 => buffer(Self::Blocked),
                0x01 | 0x11 if emu_dos::is_key_wait(far(ram, r.ss_sp())) => buffer(Self::Blocked),
                0x01 | 0x11 => buffer(Self::Input),
                0x02 | 0x12 => Self::Input,
                _ => return None,
            },
            Access::Service(trap::TIME_OF_DAY) => match r.ah() {
                0x00 => Self::Ticks,
                0x02 | 0x04 => Self::Calendar,
                _ => return None,
            },
            Access::Service(trap::MOUSE) if is_mouse_poll(r) => Self::Input,
            _ => return None,
        })
    }
}

/// Whether INT 33h is asked for the position and buttons, presses, releases or motion.
pub fn is_mouse_poll(r: &Registers) -> bool {
    matches!(r.ax(), 0x03 | 0x05 | 0x06 | 0x0B)
}

/// Whether this is the trap by which a handler that a cue entered returns.
pub fn is_resume(access: Access) -> bool {
    access == Access::Service(trap::RESUME)
}

/// Whether a software interrupt may install a handler for the timer or for input.
pub fn may_hook(vector: u8, r: &Registers) -> bool {
    match vector {
        0x21 => r.ah() == 0x25 && (TIMER_VECTORS.contains(&r.al()) || INPUT_VECTORS.contains(&r.al())),
        0x33 => matches!(r.ax(), 0x0C | 0x14),
        _ => false,
    }
}

/// Whether the CPU is in the BIOS or DOS.
pub fn is_in_service(r: &Registers) -> bool {
    r.cs() == rom::SEGMENT
}

/// Where a vector points, unless that is the ROM.
pub(crate) fn hook(ram: &[u8], vector: u8) -> Option<FarPtr> {
    Some(far(ram, FarPtr::vector(vector))).filter(|handler| handler.segment != rom::SEGMENT)
}

#[inline]
pub(crate) fn dword(ram: &[u8], at: FarPtr) -> u32 {
    let bytes = ram.get(at.linear() as usize..).and_then(<[u8]>::first_chunk);
    bytes.map_or(0, |&bytes| u32::from_le_bytes(bytes))
}

fn far(ram: &[u8], at: FarPtr) -> FarPtr {
    let pointer = dword(ram, at);
    FarPtr::new((pointer >> 16) as u16, pointer as u16)
}
