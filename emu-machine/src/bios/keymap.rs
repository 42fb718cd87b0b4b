//! The keystroke, scan code above character, that each key and shift state puts in the BIOS's buffer.

use crate::Key;
use crate::board::keyboard::EXTENDED;
use crate::key::LEGENDS;

/// The stored character of a keystroke that only the 101-key calls return, as 0.
const ENHANCED_ONLY: u8 = 0xF0;
/// The highest scan code that the 84-key calls return.
const LAST_STANDARD: u8 = 0x84;

const KEYPAD_FIRST: u8 = Key::Keypad7 as u8;
const KEYPAD_LAST: u8 = Key::KeypadPeriod as u8;
const KEYPAD_CHARACTERS: &[u8; 13] = b"789-456+1230.";
const KEYPAD_WITH_CTRL: [u8; 13] =
    [0x77, 0x8D, 0x84, 0x8E, 0x73, 0x8F, 0x74, 0x90, 0x75, 0x91, 0x76, 0x92, 0x93];

/// The strongest modifier in force. For a key that has a lock, Shift is taken after the lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modifier {
    None,
    Shift,
    Ctrl,
    Alt,
}

/// The character that a key on the keypad types under Num Lock.
pub fn keypad_character(scan: u8) -> Option<u8> {
    KEYPAD_CHARACTERS.get(usize::from(scan.checked_sub(KEYPAD_FIRST)?)).copied()
}

pub fn is_letter(scan: u8) -> bool {
    LEGENDS[0].get(usize::from(scan)).is_some_and(u8::is_ascii_lowercase)
}

/// `grey` says that the code came after an E0h prefix.
pub fn keystroke(scan: u8, grey: bool, modifier: Modifier) -> Option<u16> {
    let function = |codes: [u8; 4], index: u8| [codes[modifier as usize] + index, 0];
    let row = |keystrokes: [u16; 4]| keystrokes[modifier as usize].to_be_bytes();
    Some(u16::from_be_bytes(match (scan, grey) {
        // The keypad's Enter and slash
        (0x1C, true) => row([0xE00D, 0xE00D, 0xE00A, 0xA600]),
        (0x35, true) => row([0xE02F, 0xE02F, 0x9500, 0xA400]),
        // Print Screen
        (0x37, true) if modifier == Modifier::Ctrl => [0x72, 0],
        (KEYPAD_FIRST..=KEYPAD_LAST, _) => keypad(scan, grey, modifier)?,
        (_, true) => return None,
        // Tab, the keypad's star, Space
        (0x0F, _) => row([0x0F09, 0x0F00, 0x9400, 0xA500]),
        (0x37, _) => row([0x372A, 0x372A, 0x9600, 0x37F0]),
        (0x39, _) => [scan, b' '],
        // F1 to F10, F11 and F12
        (0x3B..=0x44, _) => function([0x3B, 0x54, 0x5E, 0x68], scan - 0x3B),
        (0x57..=0x58, _) => function([0x85, 0x87, 0x89, 0x8B], scan - 0x57),
        _ => typewriter(scan, modifier)?,
    }))
}

fn typewriter(scan: u8, modifier: Modifier) -> Option<[u8; 2]> {
    let legend = LEGENDS[usize::from(modifier == Modifier::Shift)];
    let character = *legend.get(usize::from(scan)).filter(|&&character| character != 0)?;
    Some(match (modifier, character) {
        (Modifier::None | Modifier::Shift, _) => [scan, character],
        (Modifier::Ctrl, b'a'..=b'z' | b'[' | b'\\' | b']' | 0x1B) => [scan, character & 0x1F],
        (Modifier::Ctrl, b'2' | b'6' | b'-') => [scan, LEGENDS[1][usize::from(scan)] & 0x1F],
        (Modifier::Ctrl, b'\r') => [scan, b'\n'],
        (Modifier::Ctrl, 0x08) => [scan, 0x7F],
        (Modifier::Ctrl, _) => return None,
        (Modifier::Alt, b'a'..=b'z') => [scan, 0],
        (Modifier::Alt, b'0'..=b'9' | b'-' | b'=') => [scan + 0x76, 0],
        (Modifier::Alt, _) => [scan, ENHANCED_ONLY],
    })
}

fn keypad(scan: u8, grey: bool, modifier: Modifier) -> Option<[u8; 2]> {
    let character = keypad_character(scan)?;
    let with_ctrl = KEYPAD_WITH_CTRL[usize::from(scan - KEYPAD_FIRST)];
    Some(match (modifier, character) {
        (Modifier::Alt, _) if grey => [scan + 0x50, 0],
        (Modifier::Ctrl, _) => [with_ctrl, if grey { EXTENDED } else { 0 }],
        _ if grey => [scan, EXTENDED],
        (Modifier::Alt, b'+' | b'-') | (Modifier::None, b'5') => [scan, ENHANCED_ONLY],
        (Modifier::Alt, _) => return None,
        (Modifier::Shift, _) | (_, b'+' | b'-') => [scan, character],
        (Modifier::None, _) => [scan, 0],
    })
}

/// A stored keystroke as INT 16h returns it. The 84-key calls know nothing of some, and drop them.
pub fn returned(stored: u16, enhanced: bool) -> Option<u16> {
    Some(u16::from_be_bytes(match stored.to_be_bytes() {
        // Typed as a number, with Alt
        [0, character] => [0, character],
        [scan, ENHANCED_ONLY] if enhanced => [scan, 0],
        bytes if enhanced => bytes,
        [EXTENDED, character @ (b'\r' | b'\n')] => [Key::Enter as u8, character],
        [EXTENDED, character] => [Key::Slash as u8, character],
        [scan, character] if scan > LAST_STANDARD || character == ENHANCED_ONLY => return None,
        [scan, EXTENDED] => [scan, 0],
        bytes => bytes,
    }))
}
