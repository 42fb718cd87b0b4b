//! INT 15h, the system services.

use emu_core::{FarPtr, Flags, Memory, Reg, Registers, Seg};

use super::{clock, data, rom};
use crate::memory::extended;
use crate::{Fault, Space};

/// Statuses in AH, which come with CF set.
const BUSY: u8 = 0x83;
const NOT_SUPPORTED: u8 = 0x86;

/// INT 15h, by AH.
pub fn int15(r: &mut Registers, space: &mut Space) -> Result<(), Fault> {
    space.work(15);
    // The keyboard intercept: CF set tells INT 09h to use the scan code.
    if r.ah() == 0x4F {
        r.set_stacked_flag(space, Flags::CF, true);
        return Ok(());
    }
    if r.ah() == 0x89 && space.board.profile.is_at() {
        return Err(Fault::ProtectedMode { at: super::caller(r, space) });
    }
    let result = function(r, space);
    if let Err(status) = result {
        r.set_ah(status);
    }
    r.set_stacked_flag(space, Flags::CF, result.is_err());
    Ok(())
}

fn function(r: &mut Registers, space: &mut Space) -> Result<(), u8> {
    match r.ah() {
        // Hooks for multitaskers: device open and close, program end, SysRq, device busy and done
        0x80..=0x82 | 0x85 | 0x90 | 0x91 => r.set_ah(0),
        // The joystick's buttons, and its axes, with nothing plugged in
        0x84 if r.dx() == 0 => r.set_ax(0x00F0),
        0x84 if r.dx() == 1 => {
            [Reg::Ax, Reg::Bx, Reg::Cx, Reg::Dx].into_iter().for_each(|reg| r.set_word(reg, 0))
        }
        // The configuration table
        0xC0 => {
            r.set_far(Seg::Es, Reg::Bx, FarPtr::new(rom::SEGMENT, rom::CONFIGURATION));
            r.set_ah(0);
        }
        _ if !space.board.profile.is_at() => return Err(NOT_SUPPORTED),
        0x24 => return a20_gate(r, space),
        // Cancel or start an event wait
        0x83 if r.al() == 1 => clock::cancel_wait(space),
        0x83 if clock::start_wait(r, space, r.far(Seg::Es, Reg::Bx)) => {}
        // Wait
        0x86 if r.cx() | r.dx() == 0 => {}
        0x86 if clock::start_wait(r, space, data::WAIT_ACTIVE) => r.ip = rom::TIMED_WAIT,
        0x83 | 0x86 => return Err(BUSY),
        0x87 => move_block(r, space),
        // The size of extended memory, of which none is left once XMS has been used
        0x88 => r.set_ax(if space.board.xms.is_in_use() { 0 } else { space.board.profile.extended_kib }),
        // Probes for what is not fitted: a cassette, an Amstrad, TopView, power management, a PS/2's extended data area,
        // mouse and Micro Channel, an extender, EISA and later memory maps
        0x00..=0x06 | 0x10 | 0x11 | 0x53 | 0xBF | 0xC1..=0xC9 | 0xD8 | 0xE8 => return Err(NOT_SUPPORTED),
        ah => {
            space.unsupported(format!("INT 15h AH={ah:02X}h"));
            return Err(NOT_SUPPORTED);
        }
    }
    Ok(())
}

fn a20_gate(r: &mut Registers, space: &mut Space) -> Result<(), u8> {
    match r.al() {
        0 | 1 => space.set_a20(r.al() == 1),
        2 => r.set_al(space.a20().into()),
        // Both the 8042 and port 92h work it.
        3 => r.set_bx(0b11),
        _ => return Err(NOT_SUPPORTED),
    }
    r.set_ah(0);
    Ok(())
}

/// Copies CX words between the bases of two descriptors in the table at ES:SI.
fn move_block(r: &mut Registers, space: &mut Space) {
    let [source, destination] = [0x10, 0x18].map(|offset| {
        let descriptor = r.far(Seg::Es, Reg::Si).plus(offset);
        space.read_u32(descriptor.plus(2)) & 0xFF_FFFF | u32::from(space.read_u8(descriptor.plus(7))) << 24
    });
    extended::copy(space, source, destination, u32::from(r.cx()) * 2);
    r.set_ah(0);
    r.set_stacked_flag(space, Flags::ZF, true);
}
