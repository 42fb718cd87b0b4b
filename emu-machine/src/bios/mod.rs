//! The BIOS: what its self-test leaves in memory, and the services behind its stubs.

pub mod busy;
mod clock;
pub mod data;
mod disk;
mod keyboard;
mod keymap;
pub mod rom;
mod system;
pub mod trap;
pub mod video;

use emu_core::{Chip, FarPtr, Memory, Page, Ram, Registers, Time};
use emu_vga::{Adapter, AdapterKind};

pub use self::keyboard::has_keystroke;
use crate::memory::expanded::FRAME;
use crate::memory::{ems, xms};
use crate::mouse::Mouse;
use crate::profile::CONVENTIONAL_KIB;
use crate::{Exception, Fault, Notice, Setup, Space};

const BELL: Time = Time::from_millis(250);
const MOUSE_INSTRUCTIONS: u32 = 60;
const MULTIPLEX: FarPtr = FarPtr::vector(0x2F);

/// The memory map, with the ROMs in it.
pub fn memory(setup: &Setup) -> Ram {
    let mut ram = Ram::new();
    let sockets = Adapter::MEMORY.end..FRAME.start;
    ram.map(Adapter::MEMORY, Page::Device);
    ram.map(sockets.start..0x10_0000, Page::Rom);
    ram.map(FRAME, Page::Device);
    ram.burn(sockets.start, &vec![0xFF; sockets.len()]);
    rom::burn(&mut ram, &setup.profile);
    for (at, bytes) in video::roms(setup.adapter) {
        ram.burn(at.linear(), &bytes);
    }
    ram
}

/// Fills in the vectors and the data area, and sets the first video mode.
pub fn power_on(space: &mut Space, setup: &Setup) {
    for number in 0..=u8::MAX {
        space.write_far(FarPtr::vector(number), rom::vector(number, &setup.profile));
    }
    space.write_u16(data::EQUIPMENT, setup.profile.equipment());
    space.write_u16(data::MEMORY_KIB, CONVENTIONAL_KIB);
    space.write_u8(data::FIXED_DISKS, 1);
    space.write_bytes(data::TIMEOUTS, &[20, 20, 20, 20, 1, 1, 1, 1]);
    if !setup.profile.is_at() {
        // The keyboard's clock line on, and the high switches selected
        space.write_port(0x61, 0x48);
    }
    keyboard::power_on(space);
    clock::power_on(space, setup.start.time());
    video::power_on(space);
}

/// Hooks INT 2Fh, once DOS has, on a machine that has extended memory.
pub fn install_xms(space: &mut Space) {
    if space.board.profile.extended_kib > 0 {
        let next = space.read_far(MULTIPLEX);
        let hook = rom::burn_multiplex(space.ram, next);
        space.write_far(MULTIPLEX, hook);
    }
}

/// Where the service that is being served returns to.
pub fn caller(r: &Registers, space: &mut Space) -> FarPtr {
    space.read_far(r.ss_sp())
}

/// Whether a call reads nothing but memory and the mouse, and changes nothing but memory when it is repeated.
pub fn is_poll(id: u16, r: &Registers) -> bool {
    match id {
        trap::KEYBOARD => matches!(r.ah(), 0x00..=0x02 | 0x10..=0x12),
        trap::TIME_OF_DAY => r.ah() == 0x00,
        trap::MOUSE => crate::polls::is_mouse_poll(r),
        _ => false,
    }
}

/// Carries out a trap, and returns whether the program is now blocked until a key is pressed.
pub fn service(id: u16, r: &mut Registers, space: &mut Space) -> Result<bool, Fault> {
    match id {
        trap::KEYBOARD => return Ok(keyboard::int16(r, space)),
        trap::PAUSE if keyboard::is_paused(space) => return Ok(true),
        trap::PAUSE => r.ip = rom::POP_AX_IRET,
        trap::KEYBOARD_IRQ => keyboard::int09(r, space),
        trap::TIMER_IRQ => clock::int08(r, space),
        trap::CLOCK_IRQ => clock::int70(r, space),
        trap::TIME_OF_DAY => clock::int1a(r, space),
        trap::TIMED_WAIT => clock::check_wait(r, space),
        trap::VIDEO => int10(r, space),
        trap::MOUSE => int33(r, space),
        trap::MOUSE_IRQ => with_mouse(space, |mouse, space| mouse.interrupt(r, space)),
        trap::BELL => space.cost += BELL,
        trap::BUSY => busy::step(r, space),
        trap::EQUIPMENT => r.set_ax(space.read_u16(data::EQUIPMENT)),
        trap::MEMORY_SIZE => r.set_ax(space.read_u16(data::MEMORY_KIB)),
        trap::DISK => disk::int13(r, space),
        trap::SYSTEM => system::int15(r, space)?,
        // There is no serial port or printer, so each call times out.
        trap::SERIAL => r.set_ax(0x8000),
        trap::PRINTER => r.set_ah(0x09),
        trap::PRINT_SCREEN => space.write_u8(data::PRINT_SCREEN_STATUS, 0xFF),
        trap::XMS_MULTIPLEX => xms::multiplex(r),
        trap::XMS => xms::call(r, space),
        trap::EMS => ems::int67(r, space),
        trap::INVALID_OPCODE => unhandled(Exception::InvalidOpcode, r, space)?,
        trap::STACK_FAULT => unhandled(Exception::Stack, r, space)?,
        trap::GENERAL_PROTECTION => unhandled(Exception::GeneralProtection, r, space)?,
        trap::RESTART => return Err(Fault::Restart),
        _ => {}
    }
    Ok(false)
}

fn int10(r: &mut Registers, space: &mut Space) {
    let ax = r.ax();
    let outcome = match r.ah() {
        0x00 => {
            with_mouse(space, |mouse, space| mouse.around_mode_set(space, |space| video::int10(r, space)))
        }
        _ => video::int10(r, space),
    };
    space.work(outcome.instructions);
    if outcome.unsupported {
        match missing_display(ax, space.board.video.kind()) {
            Some(notice) => space.board.notices.add(notice),
            None => space.unsupported(format!("INT 10h AX={ax:04X}h")),
        }
    }
    if outcome.bell {
        r.ip = rom::BELL;
    }
}

/// What a program is after when it makes a call that our video BIOS does not know.
fn missing_display(ax: u16, fitted: AdapterKind) -> Option<Notice> {
    let [function, mode] = ax.to_be_bytes();
    Some(match (function, mode & 0x7F, fitted) {
        (0x00, 0x08..=0x0A, _) => Notice::Absent("Tandy or PCjr graphics"),
        (0x00, 0x07 | 0x0D..=0x13, AdapterKind::Cga) => Notice::OtherAdapter(AdapterKind::Vga),
        (0x00, 0x14.., _) | (0x4F, ..) => Notice::Absent("Super VGA (VESA) graphics"),
        _ => return None,
    })
}

fn int33(r: &mut Registers, space: &mut Space) {
    let (ax, irq) = (r.ax(), space.board.profile.mouse_irq());
    if !space.board.mouse.is_active() || ax == 0 {
        space.board.pics.unmask(irq);
    }
    if !with_mouse(space, |mouse, space| mouse.int33(r, space, irq)) {
        space.unsupported(format!("INT 33h AX={ax:04X}h"));
    }
}

/// Lends the mouse driver the rest of the machine.
fn with_mouse<T>(space: &mut Space, service: impl FnOnce(&mut Mouse, &mut Space) -> T) -> T {
    let mut mouse = std::mem::take(&mut space.board.mouse);
    let result = service(&mut mouse, space);
    space.board.mouse = mouse;
    space.work(MOUSE_INSTRUCTIONS);
    result
}

/// A real BIOS would return to the faulting instruction for ever. This stops there instead, unless the vector
/// was reached by an INT instruction or by the IRQ that shares it.
fn unhandled(exception: Exception, r: &mut Registers, space: &mut Space) -> Result<(), Fault> {
    let (at, vector) = (caller(r, space), exception as u8);
    let by_irq = vector.checked_sub(8).is_some_and(|irq| space.board.pics.in_service() >> irq & 1 != 0);
    if by_irq || space.read_u16(at.plus(2u16.wrapping_neg())).to_le_bytes() == [0xCD, vector] {
        return Ok(());
    }
    let mut bytes = [0; 6];
    space.read_bytes(at, &mut bytes);
    leave(r, space);
    // The 386's prefixes, and the first byte of its new opcodes and the 486's
    let is_newer = bytes.iter().take(2).any(|byte| matches!(byte, 0x0F | 0x64..=0x67));
    if exception == Exception::InvalidOpcode && is_newer && space.board.profile.model.chip < Chip::I80486 {
        space.board.notices.add(Notice::LaterCpu(at));
    }
    Err(Fault::Exception { exception, at, bytes })
}

/// Does what IRET would.
pub fn leave(r: &mut Registers, space: &mut Space) {
    let [offset, segment, flags] = [(); 3].map(|()| r.pop(space));
    r.set_cs_ip(FarPtr::new(segment, offset));
    r.flags = (r.flags.bits() & !0xFFFF | u32::from(flags)).into();
}

impl video::Hardware for Space<'_> {
    fn read_port(&mut self, port: u16) -> u8 {
        Space::read_port(self, port)
    }

    fn write_port(&mut self, port: u16, value: u8) {
        Space::write_port(self, port, value);
    }

    fn adapter_kind(&self) -> AdapterKind {
        self.board.video.kind()
    }
}
