//! The system ROM: a stub for each service, at IBM's address where IBM fixed one.
//!
//! A stub is real code around a trap, so that programs can hook it, chain to it and step through it. Rust does
//! the work at the trap, and may send the CPU on to another of the routines here.

use emu_core::{FarPtr, Ram, service_trap};

use super::trap;
use crate::Profile;
use crate::memory::ems::DEVICE_NAME;

pub const SEGMENT: u16 = 0xF000;

// IBM's addresses
const COPYRIGHT: u16 = 0xE000;
pub const POST: u16 = 0xE05B;
const INT_02: u16 = 0xE2C3;
const FIXED_DISK_PARAMETERS: u16 = 0xE401;
const INT_19: u16 = 0xE6F2;
pub const CONFIGURATION: u16 = 0xE6F5;
const INT_14: u16 = 0xE739;
pub const INT_16: u16 = 0xE82E;
const INT_09: u16 = 0xE987;
const INT_13: u16 = 0xEC59;
const INT_0E: u16 = 0xEF57;
pub const DISKETTE_PARAMETERS: u16 = 0xEFC7;
const INT_17: u16 = 0xEFD2;
const INT_10: u16 = 0xF065;
const INT_12: u16 = 0xF841;
const INT_11: u16 = 0xF84D;
const INT_15: u16 = 0xF859;
const INT_1A: u16 = 0xFE6E;
const INT_08: u16 = 0xFEA5;
pub const IRET: u16 = 0xFF53;
const INT_05: u16 = 0xFF54;
const RESET: u16 = 0xFFF0;
const DATE: u16 = 0xFFF5;
const MODEL: u16 = 0xFFFE;

// Our own
const EMS_DRIVER: FarPtr = FarPtr::new(0xF300, 0);
const INT_67: FarPtr = EMS_DRIVER.plus(0x12);
pub const XMS_ENTRY: u16 = 0xE100;
const INT_2F: u16 = 0xE110;
pub const KEY_WAIT: u16 = 0xE130;
pub const TIMED_WAIT: u16 = 0xE140;
pub const BUSY: u16 = 0xE150;
pub const PAUSE: u16 = 0xE160;
pub const CTRL_BREAK: u16 = 0xE180;
pub const SYSRQ: u16 = 0xE190;
pub const PRINT_SCREEN_KEY: u16 = 0xE1A0;
pub const POP_AX_IRET: u16 = 0xE1B0;
pub const BELL: u16 = 0xE1C0;
pub const RESUME: u16 = 0xE1E8;
const INT_70: u16 = 0xE1F0;
pub const ALARM: u16 = 0xE200;
const SLAVE_IRQ: u16 = 0xE210;
const MASTER_IRQ: u16 = 0xE220;
const INT_06: u16 = 0xE230;
const INT_0C: u16 = 0xE240;
const INT_0D: u16 = 0xE250;
const INT_75: u16 = 0xE260;
const INT_71: u16 = 0xE270;
const INT_33: u16 = 0xE280;
const MOUSE_IRQ: u16 = 0xE290;

/// The few instructions that the stubs are made of.
mod op {
    pub const STI: &[u8] = &[0xFB];
    pub const CLI: &[u8] = &[0xFA];
    pub const IRET: &[u8] = &[0xCF];
    pub const RETF: &[u8] = &[0xCB];
    pub const PUSH_AX: &[u8] = &[0x50];
    pub const POP_AX: &[u8] = &[0x58];
    /// STI, NOP, CLI: lets waiting interrupts in.
    pub const WINDOW: &[u8] = &[0xFB, 0x90, 0xFA];
    /// STI, HLT, CLI. No interrupt can slip in between a test made before it and the halt.
    pub const SLEEP: &[u8] = &[0xFB, 0xF4, 0xFA];
    /// MOV AL,20h and OUT 20h,AL.
    pub const EOI: &[u8] = &[0xB0, 0x20, 0xE6, 0x20];

    pub const fn int(number: u8) -> [u8; 2] {
        [0xCD, number]
    }

    pub fn jump_far(target: emu_core::FarPtr) -> Vec<u8> {
        [&[0xEA][..], &target.offset.to_le_bytes(), &target.segment.to_le_bytes()].concat()
    }
}

const fn at(offset: u16) -> FarPtr {
    FarPtr::new(SEGMENT, offset)
}

struct Writer<'a>(&'a mut Ram);

impl Writer<'_> {
    fn put(&mut self, offset: u16, parts: &[&[u8]]) {
        self.0.burn(at(offset).linear(), &parts.concat());
    }

    /// Code that ends in a near jump.
    fn put_then(&mut self, offset: u16, parts: &[&[u8]], target: u16) {
        let code = parts.concat();
        let displacement = target.wrapping_sub(offset + code.len() as u16 + 3);
        self.put(offset, &[&code, &[0xE9], &displacement.to_le_bytes()]);
    }
}

/// Where an interrupt points after the self-test. Those left for programs to claim stay null.
pub fn vector(number: u8, profile: &Profile) -> FarPtr {
    at(match number {
        0x02 => INT_02,
        0x05 => INT_05,
        0x06 if profile.is_at() => INT_06,
        0x08 => INT_08,
        0x09 => INT_09,
        0x0A if !profile.is_at() => MOUSE_IRQ,
        0x0C if profile.is_at() => INT_0C,
        0x0D if profile.is_at() => INT_0D,
        0x0E => INT_0E,
        0x0A..=0x0F => MASTER_IRQ,
        0x10 | 0x42 | 0x6D => INT_10,
        0x11 => INT_11,
        0x12 => INT_12,
        0x13 | 0x40 => INT_13,
        0x14 => INT_14,
        0x15 => INT_15,
        0x16 => INT_16,
        0x17 => INT_17,
        0x18 | 0x19 => INT_19,
        0x1A => INT_1A,
        0x1E => DISKETTE_PARAMETERS,
        0x33 => INT_33,
        0x41 => FIXED_DISK_PARAMETERS,
        0x67 => return INT_67,
        0x70 if profile.is_at() => INT_70,
        0x71 if profile.is_at() => INT_71,
        0x74 if profile.is_at() => MOUSE_IRQ,
        0x75 if profile.is_at() => INT_75,
        0x72..=0x77 if profile.is_at() => SLAVE_IRQ,
        0x60..=0x66 | 0x80.. => return FarPtr::default(),
        _ => IRET,
    })
}

pub fn burn(ram: &mut Ram, profile: &Profile) {
    ram.burn(EMS_DRIVER.linear(), &ems_driver());
    let rom = &mut Writer(ram);
    services(rom);
    keyboard(rom, profile);
    mouse(rom, profile);
    interrupts(rom);
    tables(rom, profile);
}

/// Programs find the driver by the name in the device header at the start of INT 67h's segment.
fn ems_driver() -> Vec<u8> {
    let header = [0xFF, 0xFF, 0xFF, 0xFF, 0x00, 0xC0, 0, 0, 0, 0];
    [&header[..], DEVICE_NAME.as_bytes(), &service_trap(trap::EMS), op::IRET].concat()
}

/// Puts the XMS driver's part of INT 2Fh in front of `next`, and returns its address.
pub fn burn_multiplex(ram: &mut Ram, next: FarPtr) -> FarPtr {
    // CMP AH,43h; JE past the jump
    let test = [0x80, 0xFC, 0x43, 0x74, 0x05];
    Writer(ram).put(INT_2F, &[&test, &op::jump_far(next), &service_trap(trap::XMS_MULTIPLEX), op::IRET]);
    at(INT_2F)
}

fn services(rom: &mut Writer) {
    for (offset, id) in [
        (INT_05, trap::PRINT_SCREEN),
        (INT_10, trap::VIDEO),
        (INT_11, trap::EQUIPMENT),
        (INT_12, trap::MEMORY_SIZE),
        (INT_13, trap::DISK),
        (INT_14, trap::SERIAL),
        (INT_15, trap::SYSTEM),
        (INT_17, trap::PRINTER),
        (INT_1A, trap::TIME_OF_DAY),
        (INT_33, trap::MOUSE),
    ] {
        rom.put(offset, &[op::WINDOW, &service_trap(id), op::IRET]);
    }
    rom.put(IRET, &[op::IRET]);
    rom.put(RESUME, &[&service_trap(trap::RESUME), op::IRET]);
    rom.put(POST, &[&service_trap(trap::RESTART)]);
    rom.put_then(INT_19, &[], POST);
    rom.put(RESET, &[&op::jump_far(at(POST))]);
    // The short jump over three NOPs with which an XMS driver must begin
    rom.put(XMS_ENTRY, &[&[0xEB, 0x03, 0x90, 0x90, 0x90], &service_trap(trap::XMS), op::RETF]);
    rom.put_then(TIMED_WAIT, &[op::SLEEP, &service_trap(trap::TIMED_WAIT)], TIMED_WAIT);
    rom.put_then(BUSY, &[op::WINDOW, &service_trap(trap::BUSY)], BUSY);
    // Timer 2 to a square wave of 1331 clocks, 896 Hz
    let pitch = [0xB0, 0xB6, 0xE6, 0x43, 0xB0, 0x33, 0xE6, 0x42, 0xB0, 0x05, 0xE6, 0x42];
    // IN AL,61h; PUSH AX; OR AL,3; OUT 61h,AL; and afterwards POP AX; OUT 61h,AL
    let (on, off) = ([0xE4, 0x61, 0x50, 0x0C, 0x03, 0xE6, 0x61], [0x58, 0xE6, 0x61]);
    rom.put(BELL, &[op::PUSH_AX, &pitch, &on, &service_trap(trap::BELL), &off, op::POP_AX, op::IRET]);
}

fn keyboard(rom: &mut Writer, profile: &Profile) {
    rom.put(INT_16, &[op::WINDOW, &service_trap(trap::KEYBOARD), op::IRET]);
    rom.put_then(KEY_WAIT, &[op::SLEEP], INT_16);

    // IN AL,60h
    let read = [0xE4, 0x60];
    // The XT's keyboard is cleared by a pulse on bit 7 of port 61h.
    let clear: &[u8] = match profile.is_at() {
        true => &[],
        false => &[0x50, 0xE4, 0x61, 0x0C, 0x80, 0xE6, 0x61, 0x24, 0x7F, 0xE6, 0x61, 0x58],
    };
    // MOV AH,4Fh; STC; INT 15h; JNC past the trap
    let intercept = [0xB4, 0x4F, 0xF9, 0xCD, 0x15, 0x73, 0x04];
    let translate = service_trap(trap::KEYBOARD_IRQ);
    rom.put_then(
        INT_09,
        &[op::PUSH_AX, &read, clear, op::STI, &intercept, &translate, op::CLI, op::EOI],
        POP_AX_IRET,
    );
    rom.put(POP_AX_IRET, &[op::POP_AX, op::IRET]);

    // These carry on from INT 09h's trap.
    rom.put_then(CTRL_BREAK, &[op::CLI, op::EOI, &op::int(0x1B)], POP_AX_IRET);
    rom.put_then(PRINT_SCREEN_KEY, &[op::CLI, op::EOI, &op::int(0x05)], POP_AX_IRET);
    rom.put_then(SYSRQ, &[op::CLI, op::PUSH_AX, op::EOI, op::POP_AX, &op::int(0x15)], POP_AX_IRET);
    let pause_loop = PAUSE + (op::CLI.len() + op::EOI.len()) as u16;
    rom.put_then(PAUSE, &[op::CLI, op::EOI, &service_trap(trap::PAUSE), op::SLEEP], pause_loop);
}

/// The trap calls the program's event handler, which may change any register.
fn mouse(rom: &mut Writer, profile: &Profile) {
    // PUSH AX, CX, DX, BX, BP, SI, DI, DS and ES, and pop them
    let save = [0x50, 0x51, 0x52, 0x53, 0x55, 0x56, 0x57, 0x1E, 0x06];
    let restore = [0x07, 0x1F, 0x5F, 0x5E, 0x5D, 0x5B, 0x5A, 0x59, 0x58];
    let (clear_direction, end) = ([0xFC], if profile.is_at() { SLAVE_IRQ } else { MASTER_IRQ });
    let events = service_trap(trap::MOUSE_IRQ);
    rom.put_then(MOUSE_IRQ, &[&save, &clear_direction, op::STI, &events, op::CLI, &restore], end);
}

fn interrupts(rom: &mut Writer) {
    // PUSH DS, AX and DX as IBM does, which INT 1Ch handlers rely on, and pop them
    let (save, restore) = ([0x1E, 0x50, 0x52], [0x5A, 0x58, 0x1F]);
    let tick = service_trap(trap::TIMER_IRQ);
    rom.put(INT_08, &[op::STI, &save, &tick, &op::int(0x1C), op::CLI, op::EOI, &restore, op::IRET]);
    rom.put(INT_02, &[op::IRET]);
    rom.put_then(INT_0E, &[], MASTER_IRQ);
    rom.put(MASTER_IRQ, &[op::PUSH_AX, op::EOI, op::POP_AX, op::IRET]);
    // OUT A0h,AL after the EOI
    let end_slave = [op::PUSH_AX, op::EOI, &[0xE6, 0xA0], op::POP_AX].concat();
    rom.put(SLAVE_IRQ, &[&end_slave, op::IRET]);
    // OUT F0h,AL clears the FPU's request, which then goes to INT 02h as it would on an XT.
    rom.put(INT_75, &[&[0xE6, 0xF0], &end_slave, &op::int(0x02), op::IRET]);
    // IRQ 9 goes on to IRQ 2's handler, which ends only the master's part. MOV AL,20h; OUT A0h,AL
    rom.put(INT_71, &[op::PUSH_AX, &[0xB0, 0x20, 0xE6, 0xA0], op::POP_AX, &op::int(0x0A), op::IRET]);
    rom.put_then(INT_70, &[&service_trap(trap::CLOCK_IRQ)], SLAVE_IRQ);
    rom.put_then(ALARM, &[&op::int(0x4A), op::CLI], SLAVE_IRQ);
    rom.put(INT_06, &[&service_trap(trap::INVALID_OPCODE), op::IRET]);
    rom.put_then(INT_0C, &[&service_trap(trap::STACK_FAULT)], MASTER_IRQ);
    rom.put_then(INT_0D, &[&service_trap(trap::GENERAL_PROTECTION)], MASTER_IRQ);
}

fn tables(rom: &mut Writer, profile: &Profile) {
    // Some programs look for the three letters at F000:E00Eh.
    rom.put(COPYRIGHT, &[b"ibidem BIOS,  IBM PC compatible"]);
    // The features: INT 09h calls INT 15h 4Fh; an AT has a clock and a second PIC.
    let (date, [model, submodel, features]) =
        if profile.is_at() { (b"07/07/91", [0xFC, 1, 0x70]) } else { (b"05/09/86", [0xFB, 0, 0x10]) };
    rom.put(CONFIGURATION, &[&[8, 0, model, submodel, 0, features, 0x40, 0, 0, 0]]);
    rom.put(DATE, &[date]);
    rom.put(MODEL, &[&[model]]);
    // A 1.44 MB diskette, and a disk of 1024 cylinders, 16 heads and 63 sectors
    rom.put(DISKETTE_PARAMETERS, &[&[0xDF, 2, 0x25, 2, 18, 0x1B, 0xFF, 0x6C, 0xF6, 0x0F, 8]]);
    rom.put(FIXED_DISK_PARAMETERS, &[&[0, 4, 16, 0, 0, 0xFF, 0xFF, 0, 8, 0, 0, 0, 0, 4, 63, 0]]);
}
