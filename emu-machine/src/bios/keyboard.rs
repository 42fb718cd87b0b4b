//! INT 09h, which turns scan codes into keystrokes, and INT 16h, which hands them out.

use bit_field::BitField;
use bitflags::bitflags;
use emu_core::{Flags, Memory, Registers};

use super::keymap::{self, Modifier};
use super::{data, rom};
use crate::board::keyboard::{ACK, BREAK, EXTENDED, PAUSE_PREFIX, RESEND, SYSRQ};
use crate::{Key, Space};

bitflags! {
    /// 40:17h, 40:18h and 40:96h, from the low byte up.
    #[derive(Clone, Copy)]
    struct State: u32 {
        const RIGHT_SHIFT = 1 << 0;
        const LEFT_SHIFT = 1 << 1;
        const CTRL = 1 << 2;
        const ALT = 1 << 3;
        const SCROLL_LOCK = 1 << 4;
        const NUM_LOCK = 1 << 5;
        const CAPS_LOCK = 1 << 6;
        const INSERT = 1 << 7;
        const LEFT_CTRL = 1 << 8;
        const LEFT_ALT = 1 << 9;
        const SYSRQ = 1 << 10;
        const PAUSED = 1 << 11;
        // Bits 12 to 15 say that the keys of bits 4 to 7 are down.
        const AFTER_E1 = 1 << 16;
        const AFTER_E0 = 1 << 17;
        const RIGHT_CTRL = 1 << 18;
        const RIGHT_ALT = 1 << 19;
        const ENHANCED_KEYBOARD = 1 << 20;
    }
}

const CTRL: u8 = Key::LeftCtrl as u8;
const ALT: u8 = Key::LeftAlt as u8;
const LEFT_SHIFT: u8 = Key::LeftShift as u8;
const RIGHT_SHIFT: u8 = Key::RightShift as u8;
const CAPS_LOCK: u8 = Key::CapsLock as u8;
const NUM_LOCK: u8 = Key::NumLock as u8;
const SCROLL_LOCK: u8 = Key::ScrollLock as u8;
const PRINT_SCREEN: u8 = Key::KeypadMultiply as u8;
const INSERT: u8 = Key::Keypad0 as u8;
const DELETE: u8 = Key::KeypadPeriod as u8;

impl State {
    fn load(space: &mut Space) -> Self {
        let (flags, mode) = (space.read_u16(data::KEYBOARD_FLAGS), space.read_u8(data::KEYBOARD_MODE));
        Self::from_bits_retain(u32::from(flags) | u32::from(mode) << 16)
    }

    fn store(self, space: &mut Space) {
        space.write_u16(data::KEYBOARD_FLAGS, self.bits() as u16);
        space.write_u8(data::KEYBOARD_MODE, (self.bits() >> 16) as u8);
        self.light_leds(space);
    }

    /// Programs change the locks in 40:17h, so INT 16h does this too.
    fn light_leds(self, space: &mut Space) {
        let leds = self.bits().get_bits(4..7) as u8;
        let mut status = space.read_u8(data::KEYBOARD_LEDS);
        if status.get_bits(0..3) != leds {
            space.write_u8(data::KEYBOARD_LEDS, *status.set_bits(0..3, leds));
            space.with_keyboard(|keyboard| keyboard.leds = leds);
        }
    }

    /// Follows Ctrl or Alt, which is down while either of its two keys is.
    fn follow_pair(&mut self, either: Self, keys: [Self; 2], right: bool, down: bool) {
        self.set(keys[usize::from(right)], down);
        self.set(either, self.intersects(keys[0] | keys[1]));
    }

    /// Follows a lock's key, and returns whether it has just gone down and so turned the lock over.
    fn follow_lock(&mut self, lock: Self, down: bool) -> bool {
        let key = Self::from_bits_retain(lock.bits() << 8);
        let pressed = down && !self.contains(key);
        self.set(key, down);
        if pressed {
            self.toggle(lock);
        }
        pressed
    }

    fn modifier(self, scan: u8) -> Modifier {
        let locked = keymap::is_letter(scan) && self.contains(Self::CAPS_LOCK)
            || keymap::keypad_character(scan).is_some() && self.contains(Self::NUM_LOCK);
        match self.intersects(Self::LEFT_SHIFT | Self::RIGHT_SHIFT) != locked {
            _ if self.contains(Self::ALT) => Modifier::Alt,
            _ if self.contains(Self::CTRL) => Modifier::Ctrl,
            true => Modifier::Shift,
            false => Modifier::None,
        }
    }
}

pub fn power_on(space: &mut Space) {
    for pointer in [data::BUFFER_HEAD, data::BUFFER_TAIL, data::BUFFER_START] {
        space.write_u16(pointer, data::BUFFER.offset);
    }
    space.write_u16(data::BUFFER_END, data::BUFFER.offset + data::BUFFER_BYTES);
    State::ENHANCED_KEYBOARD.store(space);
}

/// INT 09h, with the scan code in AL. What needs another interrupt goes on in the ROM.
pub fn int09(r: &mut Registers, space: &mut Space) {
    space.work(90);
    let mut state = State::load(space);
    let before = state;
    state.remove(State::AFTER_E0);
    let (scan, down, grey) = (r.al() & !BREAK, r.al() & BREAK == 0, before.contains(State::AFTER_E0));
    match scan {
        _ if matches!(r.al(), ACK | RESEND) => state = before,
        _ if r.al() == EXTENDED => state.insert(State::AFTER_E0),
        _ if r.al() == PAUSE_PREFIX => state.insert(State::AFTER_E1),
        // The Pause key sends E1h, Ctrl, Num Lock.
        CTRL if state.contains(State::AFTER_E1) => {}
        _ if state.contains(State::AFTER_E1) => {
            state.remove(State::AFTER_E1);
            if down && !state.contains(State::PAUSED) {
                state.insert(State::PAUSED);
                r.ip = rom::PAUSE;
            }
        }
        LEFT_SHIFT | RIGHT_SHIFT if grey => {}
        LEFT_SHIFT => state.set(State::LEFT_SHIFT, down),
        RIGHT_SHIFT => state.set(State::RIGHT_SHIFT, down),
        CTRL => state.follow_pair(State::CTRL, [State::LEFT_CTRL, State::RIGHT_CTRL], grey, down),
        ALT => {
            state.follow_pair(State::ALT, [State::LEFT_ALT, State::RIGHT_ALT], grey, down);
            let number = space.read_u8(data::ALT_INPUT);
            if !down && number != 0 {
                space.write_u8(data::ALT_INPUT, 0);
                push(space, number.into());
            }
        }
        SCROLL_LOCK if down && grey => {
            let head = space.read_u16(data::BUFFER_HEAD);
            space.write_u16(data::BUFFER_TAIL, head);
            space.write_u8(data::BREAK_FLAG, 0x80);
            state.remove(State::PAUSED);
            push(space, 0);
            r.ip = rom::CTRL_BREAK;
        }
        SCROLL_LOCK => _ = state.follow_lock(State::SCROLL_LOCK, down),
        NUM_LOCK => _ = state.follow_lock(State::NUM_LOCK, down),
        CAPS_LOCK => _ = state.follow_lock(State::CAPS_LOCK, down),
        SYSRQ if down != state.contains(State::SYSRQ) => {
            state.set(State::SYSRQ, down);
            r.set_ax(0x8500 + u16::from(!down));
            r.ip = rom::SYSRQ;
        }
        INSERT if !down => _ = state.follow_lock(State::INSERT, false),
        _ if !down => {}
        _ if state.contains(State::PAUSED) => state.remove(State::PAUSED),
        DELETE if state.contains(State::CTRL | State::ALT) => r.ip = rom::POST,
        PRINT_SCREEN if grey && !state.contains(State::CTRL) => r.ip = rom::PRINT_SCREEN_KEY,
        _ => type_key(&mut state, scan, grey, space),
    }
    state.store(space);
}

fn type_key(state: &mut State, scan: u8, grey: bool, space: &mut Space) {
    let modifier = state.modifier(scan);
    if modifier == Modifier::Alt {
        let digit = keymap::keypad_character(scan).filter(|character| character.is_ascii_digit() && !grey);
        let so_far = space.read_u8(data::ALT_INPUT);
        let number = digit.map_or(0, |digit| so_far.wrapping_mul(10).wrapping_add(digit - b'0'));
        space.write_u8(data::ALT_INPUT, number);
    }
    let Some(keystroke) = keymap::keystroke(scan, grey, modifier) else { return };
    let is_insert = matches!(keystroke.to_be_bytes(), [INSERT, 0 | EXTENDED]);
    if !is_insert || state.follow_lock(State::INSERT, true) {
        push(space, keystroke);
    }
}

/// Whether INT 09h is still to hold the program up for the Pause key.
pub fn is_paused(space: &mut Space) -> bool {
    State::load(space).contains(State::PAUSED)
}

fn slot_after(space: &mut Space, slot: u16) -> u16 {
    let next = slot.wrapping_add(2);
    if next >= space.read_u16(data::BUFFER_END) { space.read_u16(data::BUFFER_START) } else { next }
}

/// Returns false if the buffer is full.
fn push(space: &mut Space, keystroke: u16) -> bool {
    let tail = space.read_u16(data::BUFFER_TAIL);
    let next = slot_after(space, tail);
    let fits = next != space.read_u16(data::BUFFER_HEAD);
    if fits {
        space.write_u16(data::at(tail), keystroke);
        space.write_u16(data::BUFFER_TAIL, next);
    }
    fits
}

/// INT 16h 00h, 01h, 10h and 11h. Returns whether the caller is now blocked.
fn read(r: &mut Registers, space: &mut Space) -> bool {
    let (enhanced, blocking) = (r.ah().get_bit(4), !r.ah().get_bit(0));
    State::load(space).light_leds(space);
    let head = space.read_u16(data::BUFFER_HEAD);
    let empty = !has_keystroke(space);
    let stored = space.read_u16(data::at(head));
    let keystroke = keymap::returned(stored, enhanced);
    if !empty && (blocking || keystroke.is_none()) {
        let next = slot_after(space, head);
        space.write_u16(data::BUFFER_HEAD, next);
    }
    match keystroke {
        _ if empty && blocking => r.ip = rom::KEY_WAIT,
        None if !empty => r.ip = rom::INT_16,
        _ if blocking => r.set_ax(keystroke.unwrap_or(stored)),
        // As on IBM's, a look loads AX from the next slot even if that is stale, and leaves interrupts on.
        _ => {
            r.set_ax(keystroke.unwrap_or(stored));
            space.board.key_polls += u64::from(empty);
            r.set_stacked_flag(space, Flags::ZF, empty);
            r.set_stacked_flag(space, Flags::IF, true);
        }
    }
    empty && blocking
}

/// INT 16h, by AH. Returns whether the caller is blocked until a key comes.
pub fn int16(r: &mut Registers, space: &mut Space) -> bool {
    space.work(30);
    match r.ah() {
        0x00 | 0x01 | 0x10 | 0x11 => return read(r, space),
        // Shift status
        0x02 => r.set_al(space.read_u8(data::KEYBOARD_FLAGS)),
        // Set the typematic delay (BH) and rate (BL)
        0x03 if r.al() == 5 && r.bh() < 4 && r.bl() < 32 => {
            space.with_keyboard(|keyboard| keyboard.typematic = r.bh() << 5 | r.bl());
        }
        0x03 if r.al() == 6 => {
            let typematic = space.board.keyboard_controller.keyboard().typematic;
            r.set_bx(u16::from_be_bytes([typematic.get_bits(5..7), typematic.get_bits(0..5)]));
        }
        // The other typematic calls and the key click are the PCjr's.
        0x03 | 0x04 => {}
        // Store a keystroke
        0x05 => r.set_al((!push(space, r.cx())).into()),
        // Which calls there are: 0305h, 0306h, 0Ah and 10h-12h
        0x09 => r.set_al(0b0011_1100),
        // The keyboard's identity
        0x0A => r.set_bx(0x41AB),
        // Extended shift status
        0x12 => {
            let state = State::load(space).bits();
            let mut status = state as u16;
            r.set_ax(*status.set_bits(10..12, state.get_bits(18..20) as u16).set_bit(15, state.get_bit(10)));
        }
        // IBM's dispatcher counts AH down, which is how programs tell that it has 10h-12h.
        ah @ 0x13.. => r.set_ah(ah - 0x12),
        ah => space.unsupported(format!("INT 16h AH={ah:02X}h")),
    }
    false
}

pub fn has_keystroke(space: &mut Space) -> bool {
    space.read_u16(data::BUFFER_HEAD) != space.read_u16(data::BUFFER_TAIL)
}
