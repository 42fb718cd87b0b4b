//! The 101-key keyboard at the far end of the cable. Its codes are given in set 1, as programs see them.

use std::collections::{BTreeSet, VecDeque};

use bit_field::BitField;
use emu_core::Time;
use serde::{Deserialize, Serialize};

use crate::Key;

pub const BREAK: u8 = 0x80;
pub const EXTENDED: u8 = 0xE0;
pub const PAUSE_PREFIX: u8 = 0xE1;
pub const SYSRQ: u8 = 0x54;
pub const ACK: u8 = 0xFA;
pub const RESEND: u8 = 0xFE;
const SELF_TEST_PASSED: u8 = 0xAA;

const SET_LEDS: u8 = 0xED;
const ECHO: u8 = 0xEE;
const SCAN_CODE_SET: u8 = 0xF0;
const IDENTIFY: u8 = 0xF2;
const SET_TYPEMATIC: u8 = 0xF3;
const ENABLE: u8 = 0xF4;
const DEFAULT_DISABLE: u8 = 0xF5;
const SET_DEFAULT: u8 = 0xF6;
const RESET: u8 = 0xFF;

/// 500 ms, then 10.9 a second.
const DEFAULT_TYPEMATIC: u8 = 0x2B;
/// More than the real 16 bytes, because a script can press keys faster than fingers can.
const BUFFER_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Keyboard {
    held: BTreeSet<Key>,
    /// The last key pressed, while it is down, and when it next repeats.
    repeat: Option<(Key, Time)>,
    buffer: VecDeque<u8>,
    last_sent: u8,
    /// A command that waits for its second byte.
    command: Option<u8>,
    scanning: bool,
    /// Bits 5-6 are the delay and bits 0-4 the rate.
    pub typematic: u8,
    /// Scroll Lock, Num Lock and Caps Lock, from bit 0.
    pub leds: u8,
}

impl Default for Keyboard {
    fn default() -> Self {
        Self {
            held: BTreeSet::new(),
            repeat: None,
            buffer: VecDeque::new(),
            last_sent: SELF_TEST_PASSED,
            command: None,
            scanning: true,
            typematic: DEFAULT_TYPEMATIC,
            leds: 0,
        }
    }
}

impl Keyboard {
    pub fn press(&mut self, key: Key, now: Time) {
        if self.held.insert(key) {
            let delay = Time::from_millis(250) * (u64::from(self.typematic.get_bits(5..7)) + 1);
            self.repeat = (key != Key::Pause).then_some((key, now + delay));
            self.send(&[self.shift_disguise(key, false), self.code(key, false)].concat());
        }
    }

    pub fn release(&mut self, key: Key) {
        if self.held.remove(&key) {
            self.repeat.take_if(|(repeating, _)| *repeating == key);
            self.send(&[self.code(key, true), self.shift_disguise(key, true)].concat());
        }
    }

    pub fn release_all(&mut self) {
        while let Some(&key) = self.held.last() {
            self.release(key);
        }
    }

    pub fn next_repeat(&self) -> Time {
        self.repeat.map_or(Time::NEVER, |(_, at)| at)
    }

    /// Carries out the repeat that is due. Repeats are not stored up while the computer is not listening.
    pub fn repeat(&mut self) {
        let Some((key, at)) = self.repeat else { return };
        let units = (8 + u64::from(self.typematic.get_bits(0..3))) << self.typematic.get_bits(3..5);
        self.repeat = Some((key, at + Time::from_cycles(units, 240)));
        if self.buffer.is_empty() {
            self.send(&self.code(key, false));
        }
    }

    /// Whether a key that is more than a shift or a lock is repeating.
    pub fn is_typing(&self) -> bool {
        use Key::*;
        let silent =
            [LeftShift, RightShift, LeftCtrl, RightCtrl, LeftAlt, RightAlt, CapsLock, NumLock, ScrollLock];
        self.scanning && self.repeat.is_some_and(|(key, _)| !silent.contains(&key))
    }

    pub fn has_byte(&self) -> bool {
        !self.buffer.is_empty()
    }

    pub fn take_byte(&mut self) -> Option<u8> {
        self.last_sent = self.buffer.pop_front()?;
        Some(self.last_sent)
    }

    /// A byte from the computer.
    pub fn receive(&mut self, byte: u8) {
        let reply: &[u8] = match (self.command.take().filter(|_| byte < SET_LEDS), byte) {
            (Some(SET_LEDS), _) => {
                self.leds = byte.get_bits(0..3);
                &[ACK]
            }
            (Some(SET_TYPEMATIC), _) => {
                self.typematic = byte.get_bits(0..7);
                &[ACK]
            }
            // Set 2, and below the identity AB 83, as the 8042 translates them.
            (Some(SCAN_CODE_SET), 0) => &[ACK, 0x41],
            (Some(_), _) => &[ACK],
            (None, IDENTIFY) => &[ACK, 0xAB, 0x41],
            (None, SET_LEDS | SET_TYPEMATIC | SCAN_CODE_SET) => {
                self.command = Some(byte);
                &[ACK]
            }
            (None, ECHO) => &[ECHO],
            (None, ENABLE | DEFAULT_DISABLE | SET_DEFAULT) => {
                self.buffer.clear();
                self.scanning = byte != DEFAULT_DISABLE;
                if byte != ENABLE {
                    self.typematic = DEFAULT_TYPEMATIC;
                }
                &[ACK]
            }
            // Key types, which matter only in set 3.
            (None, 0xF7..RESEND) => &[ACK],
            (None, RESEND) => &[self.last_sent],
            (None, RESET) => {
                *self = Self { held: std::mem::take(&mut self.held), ..Self::default() };
                &[ACK, SELF_TEST_PASSED]
            }
            (None, _) => &[RESEND],
        };
        reply.iter().rev().for_each(|&byte| self.buffer.push_front(byte));
        self.buffer.truncate(BUFFER_BYTES);
    }

    fn send(&mut self, bytes: &[u8]) {
        if self.scanning && self.buffer.len() + bytes.len() <= BUFFER_BYTES {
            self.buffer.extend(bytes);
        }
    }

    fn holds(&self, keys: &[Key]) -> bool {
        keys.iter().any(|key| self.held.contains(key))
    }

    /// The make or break code.
    fn code(&self, key: Key, up: bool) -> Vec<u8> {
        let state = if up { BREAK } else { 0 };
        match (key, key.scan_code()) {
            (Key::Pause, _) if up => vec![],
            (Key::Pause, _) if self.holds(&[Key::LeftCtrl, Key::RightCtrl]) => {
                vec![EXTENDED, 0x46, EXTENDED, 0xC6]
            }
            (Key::Pause, _) => vec![PAUSE_PREFIX, 0x1D, 0x45, PAUSE_PREFIX, 0x9D, 0xC5],
            (Key::PrintScreen, _) if self.holds(&[Key::LeftAlt, Key::RightAlt]) => vec![SYSRQ | state],
            (_, [0, code]) => vec![code | state],
            (_, [prefix, code]) => vec![prefix, code | state],
        }
    }

    /// The pretended Shift presses and releases around a grey key, which make software that ignores the
    /// E0h prefix take it for the right one of its twin's two meanings.
    fn shift_disguise(&self, key: Key, up: bool) -> Vec<u8> {
        use Key::*;
        let cursor =
            matches!(key, Home | Up | PageUp | Left | Right | End | Down | PageDown | Insert | Delete);
        let num_lock = self.leds.get_bit(1);
        let wants_shift = match key {
            PrintScreen if !self.holds(&[LeftCtrl, RightCtrl, LeftAlt, RightAlt]) => true,
            KeypadDivide => false,
            _ if cursor => num_lock,
            _ => return vec![],
        };
        let shifts = [LeftShift, RightShift];
        let pretend = |shift: Key, down: bool| [EXTENDED, shift as u8 | if down { 0 } else { BREAK }];
        match (wants_shift, self.holds(&shifts)) {
            (true, false) => pretend(LeftShift, !up).to_vec(),
            (false, true) => shifts
                .into_iter()
                .filter(|&key| self.holds(&[key]))
                .flat_map(|key| pretend(key, up))
                .collect(),
            _ => vec![],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(keyboard: &mut Keyboard) -> Vec<u8> {
        std::iter::from_fn(|| keyboard.take_byte()).collect()
    }

    fn chord(keyboard: &mut Keyboard, keys: &[Key]) -> Vec<u8> {
        keys.iter().for_each(|&key| keyboard.press(key, Time::ZERO));
        keys.iter().rev().for_each(|&key| keyboard.release(key));
        sent(keyboard)
    }

    #[test]
    fn grey_keys_carry_their_prefix_and_disguise() {
        let keyboard = &mut Keyboard::default();
        assert_eq!(chord(keyboard, &[Key::Up]), [0xE0, 0x48, 0xE0, 0xC8]);
        assert_eq!(
            chord(keyboard, &[Key::RightShift, Key::Up]),
            [0x36, 0xE0, 0xB6, 0xE0, 0x48, 0xE0, 0xC8, 0xE0, 0x36, 0xB6]
        );
        assert_eq!(chord(keyboard, &[Key::LeftCtrl, Key::Pause]), [0x1D, 0xE0, 0x46, 0xE0, 0xC6, 0x9D]);
        keyboard.receive(SET_LEDS);
        keyboard.receive(0b010);
        assert_eq!(sent(keyboard), [ACK, ACK]);
        assert_eq!(chord(keyboard, &[Key::Up]), [0xE0, 0x2A, 0xE0, 0x48, 0xE0, 0xC8, 0xE0, 0xAA]);
    }

    #[test]
    fn only_the_last_key_repeats_at_the_rate_that_was_set() {
        let keyboard = &mut Keyboard::default();
        keyboard.receive(SET_TYPEMATIC);
        keyboard.receive(0);
        keyboard.press(Key::A, Time::ZERO);
        keyboard.press(Key::B, Time::ZERO);
        keyboard.release(Key::A);
        sent(keyboard);
        assert_eq!(keyboard.next_repeat(), Time::from_millis(250));
        keyboard.repeat();
        assert_eq!(sent(keyboard), [Key::B as u8]);
        assert_eq!(keyboard.next_repeat(), Time::from_millis(250) + Time::from_cycles(1, 30));
    }

    #[test]
    fn commands_are_answered() {
        let keyboard = &mut Keyboard::default();
        let replies = [IDENTIFY, ECHO, RESEND, RESET, 0x12, DEFAULT_DISABLE].map(|command| {
            keyboard.receive(command);
            sent(keyboard)
        });
        assert_eq!(replies, [&[ACK, 0xAB, 0x41][..], &[ECHO], &[ECHO], &[ACK, 0xAA], &[RESEND], &[ACK]]);
        assert_eq!(chord(keyboard, &[Key::A]), []);
    }
}
