//! INT 13h. There is an empty diskette drive, and a fixed disk whose files only DOS can reach.

use emu_core::{FarPtr, Flags, Memory, Reg, Registers, Seg};

use super::{data, rom};
use crate::Space;

const BAD_COMMAND: u8 = 0x01;
const MEDIA_CHANGED: u8 = 0x06;
const NOT_READY: u8 = 0x80;

const DISKETTE: u8 = 0x00;
const FIXED_DISK: u8 = 0x80;

pub fn int13(r: &mut Registers, space: &mut Space) {
    space.work(60);
    let last_status = if r.dl() < FIXED_DISK { data::DISKETTE_STATUS } else { data::FIXED_DISK_STATUS };
    // The type of drive comes back where the status would: none, a diskette with a change line, fixed.
    let mut drive_type = 0;
    let status = match (r.ah(), r.dl()) {
        // Reset
        (0x00, _) | (0x0D | 0x10 | 0x11, FIXED_DISK) => 0,
        (0x01, _) => space.read_u8(last_status),
        // Read, write, verify, format
        (0x02..=0x05, ..FIXED_DISK) => {
            r.set_al(0);
            NOT_READY
        }
        // Parameters: 80 tracks, 2 heads and 18 sectors; or 1024, 16 and 63
        (0x08, DISKETTE) => {
            r.set_bx(4);
            r.set_cx(0x4F12);
            r.set_dx(0x0101);
            r.set_far(Seg::Es, Reg::Di, FarPtr::new(rom::SEGMENT, rom::DISKETTE_PARAMETERS));
            0
        }
        (0x08, FIXED_DISK) => {
            r.set_cx(0xFFFF);
            r.set_dx(0x0F01);
            0
        }
        (0x15, DISKETTE) => {
            drive_type = 2;
            0
        }
        (0x15, FIXED_DISK) => {
            let sectors: u32 = 1024 * 16 * 63;
            r.set_cx((sectors >> 16) as u16);
            r.set_dx(sectors as u16);
            drive_type = 3;
            0
        }
        (0x15, _) => 0,
        (0x16, DISKETTE) => MEDIA_CHANGED,
        (ah @ ..=0x18, DISKETTE | FIXED_DISK) => {
            space.unsupported(format!("INT 13h AH={ah:02X}h"));
            BAD_COMMAND
        }
        _ => BAD_COMMAND,
    };
    space.write_u8(last_status, status);
    r.set_ah(status | drive_type);
    r.set_stacked_flag(space, Flags::CF, status != 0);
}
