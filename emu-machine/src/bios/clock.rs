//! The tick count (INT 08h), the time of day (INT 1Ah) and the waits that the CMOS clock times (INT 70h).

use emu_core::{FarPtr, Flags, Memory, Registers, Time};
use emu_dos::TICKS_PER_DAY;
use jiff::civil;

use super::{data, rom};
use crate::Space;
use crate::board::{CLOCK_IRQ, cmos};

const PERIOD_MICROSECONDS: u32 = 976;
const WAIT_POSTED: u8 = 0x80;

pub fn power_on(space: &mut Space, start: civil::Time) {
    let since_midnight = Time::from(start.duration_since(civil::Time::midnight()).unsigned_abs());
    // Rounded up, so that DOS does not report the second before.
    let ticks = since_midnight.ticks().div_ceil(emu_pit::CLOCK.times(0x1_0000).ticks());
    space.write_u32(data::TICKS, (ticks as u32).min(TICKS_PER_DAY - 1));
}

/// INT 08h, up to where it calls INT 1Ch. Some handlers rely on DS being the data area there.
pub fn int08(r: &mut Registers, space: &mut Space) {
    space.work(12);
    let ticks = space.read_u32(data::TICKS).wrapping_add(1);
    if ticks >= TICKS_PER_DAY {
        space.write_u8(data::MIDNIGHT, 1);
    }
    space.write_u32(data::TICKS, if ticks >= TICKS_PER_DAY { 0 } else { ticks });
    let motor_count = space.read_u8(data::MOTOR_COUNT).wrapping_sub(1);
    space.write_u8(data::MOTOR_COUNT, motor_count);
    if motor_count == 0 {
        let status = space.read_u8(data::MOTOR_STATUS);
        space.write_u8(data::MOTOR_STATUS, status & 0xF0);
    }
    r.set_ds(data::SEGMENT);
}

fn read_cmos(space: &mut Space, register: u8) -> u8 {
    space.write_port(0x70, register);
    space.read_port(0x71)
}

/// Writes each register with its value.
fn write_cmos(space: &mut Space, writes: &[(u8, u8)]) {
    for &(register, value) in writes {
        space.write_port(0x70, register);
        space.write_port(0x71, value);
    }
}

/// Turns one of the clock's interrupts on or off.
fn enable(space: &mut Space, interrupt: u8, on: bool) {
    let others = read_cmos(space, cmos::REGISTER_B) & !interrupt & !cmos::SET;
    write_cmos(space, &[(cmos::REGISTER_B, if on { others | interrupt } else { others })]);
    if on {
        space.board.pics.unmask(CLOCK_IRQ);
    }
}

/// INT 1Ah, by AH.
pub fn int1a(r: &mut Registers, space: &mut Space) {
    space.work(15);
    let pair =
        |space: &mut Space, high, low| u16::from_be_bytes([read_cmos(space, high), read_cmos(space, low)]);
    let mut failed = false;
    match r.ah() {
        // Read the tick count, and whether midnight has passed
        0x00 => {
            r.set_dx(space.read_u16(data::TICKS));
            r.set_cx(space.read_u16(data::TICKS.plus(2)));
            r.set_al(space.read_u8(data::MIDNIGHT));
            if r.al() != 0 {
                space.write_u8(data::MIDNIGHT, 0);
            }
        }
        // Set the tick count
        0x01 => {
            space.write_u32(data::TICKS, u32::from(r.cx()) << 16 | u32::from(r.dx()));
            space.write_u8(data::MIDNIGHT, 0);
        }
        _ if !space.board.profile.is_at() => failed = true,
        // Read and set the time
        0x02 => {
            r.set_cx(pair(space, cmos::HOURS, cmos::MINUTES));
            r.set_dx(pair(space, cmos::SECONDS, cmos::REGISTER_B) & 0xFF01);
        }
        0x03 => write_cmos(space, &[(cmos::HOURS, r.ch()), (cmos::MINUTES, r.cl()), (cmos::SECONDS, r.dh())]),
        // Read and set the date
        0x04 => {
            r.set_cx(pair(space, cmos::CENTURY, cmos::YEAR));
            r.set_dx(pair(space, cmos::MONTH, cmos::DAY));
        }
        0x05 => write_cmos(
            space,
            &[(cmos::CENTURY, r.ch()), (cmos::YEAR, r.cl()), (cmos::MONTH, r.dh()), (cmos::DAY, r.dl())],
        ),
        // Set and cancel the alarm
        0x06 if read_cmos(space, cmos::REGISTER_B) & cmos::ALARM != 0 => failed = true,
        0x06 => {
            write_cmos(
                space,
                &[(cmos::HOURS_ALARM, r.ch()), (cmos::MINUTES_ALARM, r.cl()), (cmos::SECONDS_ALARM, r.dh())],
            );
            enable(space, cmos::ALARM, true);
        }
        0x07 => enable(space, cmos::ALARM, false),
        // Probes for a Tandy's sound and for PCI, which are not fitted
        0x80..=0x85 | 0xB1 => failed = true,
        ah => {
            space.unsupported(format!("INT 1Ah AH={ah:02X}h"));
            failed = true;
        }
    }
    r.set_stacked_flag(space, Flags::CF, failed);
}

/// Has bit 7 of `flag` set once CX:DX microseconds have passed. Returns false if a wait is under way.
pub fn start_wait(r: &Registers, space: &mut Space, flag: FarPtr) -> bool {
    let idle = space.read_u8(data::WAIT_ACTIVE) & 1 == 0;
    if idle {
        space.write_far(data::WAIT_POINTER, flag);
        space.write_u32(data::WAIT_MICROSECONDS, u32::from(r.cx()) << 16 | u32::from(r.dx()));
        space.write_u8(data::WAIT_ACTIVE, 1);
        read_cmos(space, cmos::REGISTER_C);
        enable(space, cmos::PERIODIC, true);
    }
    idle
}

pub fn cancel_wait(space: &mut Space) {
    space.write_u8(data::WAIT_ACTIVE, 0);
    enable(space, cmos::PERIODIC, false);
}

/// One round of INT 15h 86h.
pub fn check_wait(r: &mut Registers, space: &mut Space) {
    if space.read_u8(data::WAIT_ACTIVE) & 1 == 0 {
        space.write_u8(data::WAIT_ACTIVE, 0);
        r.ip = rom::IRET;
    }
}

/// INT 70h.
pub fn int70(r: &mut Registers, space: &mut Space) {
    space.work(20);
    let causes = read_cmos(space, cmos::REGISTER_C) & read_cmos(space, cmos::REGISTER_B);
    if causes & cmos::PERIODIC != 0 && space.read_u8(data::WAIT_ACTIVE) & 1 != 0 {
        if let Some(left) = space.read_u32(data::WAIT_MICROSECONDS).checked_sub(PERIOD_MICROSECONDS) {
            space.write_u32(data::WAIT_MICROSECONDS, left);
        } else {
            cancel_wait(space);
            let flag = space.read_far(data::WAIT_POINTER);
            let byte = space.read_u8(flag);
            space.write_u8(flag, byte | WAIT_POSTED);
        }
    }
    if causes & cmos::ALARM != 0 {
        r.ip = rom::ALARM;
    }
}
