//! The keys of the US 101-key keyboard.

use serde::{Deserialize, Serialize};

macro_rules! keys {
    ($($key:ident = $code:literal,)*) => {
        /// A key by its place. Its value is its make code in scan code set 1, after any prefix byte.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[repr(u16)]
        pub enum Key {
            $($key = $code,)*
        }

        impl Key {
            pub const ALL: &[Self] = &[$(Self::$key,)*];

            /// The name that input scripts use.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$key => stringify!($key),)*
                }
                .trim_start_matches("Digit")
            }
        }
    };
}

keys! {
    Esc = 0x01, Digit1 = 0x02, Digit2 = 0x03, Digit3 = 0x04, Digit4 = 0x05, Digit5 = 0x06, Digit6 = 0x07,
    Digit7 = 0x08, Digit8 = 0x09, Digit9 = 0x0A, Digit0 = 0x0B, Minus = 0x0C, Equals = 0x0D,
    Backspace = 0x0E, Tab = 0x0F, Q = 0x10, W = 0x11, E = 0x12, R = 0x13, T = 0x14, Y = 0x15, U = 0x16,
    I = 0x17, O = 0x18, P = 0x19, LeftBracket = 0x1A, RightBracket = 0x1B, Enter = 0x1C, LeftCtrl = 0x1D,
    A = 0x1E, S = 0x1F, D = 0x20, F = 0x21, G = 0x22, H = 0x23, J = 0x24, K = 0x25, L = 0x26,
    Semicolon = 0x27, Apostrophe = 0x28, Backquote = 0x29, LeftShift = 0x2A, Backslash = 0x2B, Z = 0x2C,
    X = 0x2D, C = 0x2E, V = 0x2F, B = 0x30, N = 0x31, M = 0x32, Comma = 0x33, Period = 0x34, Slash = 0x35,
    RightShift = 0x36, KeypadMultiply = 0x37, LeftAlt = 0x38, Space = 0x39, CapsLock = 0x3A, F1 = 0x3B,
    F2 = 0x3C, F3 = 0x3D, F4 = 0x3E, F5 = 0x3F, F6 = 0x40, F7 = 0x41, F8 = 0x42, F9 = 0x43, F10 = 0x44,
    NumLock = 0x45, ScrollLock = 0x46, Keypad7 = 0x47, Keypad8 = 0x48, Keypad9 = 0x49, KeypadMinus = 0x4A,
    Keypad4 = 0x4B, Keypad5 = 0x4C, Keypad6 = 0x4D, KeypadPlus = 0x4E, Keypad1 = 0x4F, Keypad2 = 0x50,
    Keypad3 = 0x51, Keypad0 = 0x52, KeypadPeriod = 0x53, F11 = 0x57, F12 = 0x58, KeypadEnter = 0xE01C,
    RightCtrl = 0xE01D, KeypadDivide = 0xE035, PrintScreen = 0xE037, RightAlt = 0xE038, Home = 0xE047,
    Up = 0xE048, PageUp = 0xE049, Left = 0xE04B, Right = 0xE04D, End = 0xE04F, Down = 0xE050,
    PageDown = 0xE051, Insert = 0xE052, Delete = 0xE053, Pause = 0xE145,
}

/// What each make code up to Space types, without and with Shift. Zero is nothing.
pub(crate) const LEGENDS: [&[u8; 0x3A]; 2] = [
    b"\0\x1B1234567890-=\x08\tqwertyuiop[]\r\0asdfghjkl;'`\0\\zxcvbnm,./\0*\0 ",
    b"\0\x1B!@#$%^&*()_+\x08\0QWERTYUIOP{}\r\0ASDFGHJKL:\"~\0|ZXCVBNM<>?\0*\0 ",
];

const ALIASES: &[(&str, Key)] = &[
    ("Escape", Key::Esc),
    ("Return", Key::Enter),
    ("Shift", Key::LeftShift),
    ("Ctrl", Key::LeftCtrl),
    ("Control", Key::LeftCtrl),
    ("Alt", Key::LeftAlt),
    ("PgUp", Key::PageUp),
    ("PgDn", Key::PageDown),
    ("Ins", Key::Insert),
    ("Del", Key::Delete),
    ("Equal", Key::Equals),
    ("Quote", Key::Apostrophe),
    ("Grave", Key::Backquote),
    ("Break", Key::Pause),
    ("SysRq", Key::PrintScreen),
];

impl Key {
    /// Finds a key by its name in any letter case, a common other name, or the character on its cap.
    pub fn named(name: &str) -> Option<Self> {
        let names = Self::ALL.iter().map(|&key| (key.name(), key));
        let mut names = names.chain(ALIASES.iter().copied());
        names.find_map(|(known, key)| known.eq_ignore_ascii_case(name).then_some(key)).or_else(|| {
            let (key, shift) = Self::typing(name.parse().ok()?)?;
            (!shift).then_some(key)
        })
    }

    /// The key that types `character`, and whether Shift must be held.
    pub fn typing(character: char) -> Option<(Self, bool)> {
        let byte = if character == '\n' { b'\r' } else { u8::try_from(character).ok()? };
        let typed = |key: Self, shift: bool| LEGENDS[usize::from(shift)].get(key as usize).copied();
        let mut chords = Self::ALL.iter().flat_map(|&key| [(key, false), (key, true)]);
        chords.find(|&(key, shift)| byte != 0 && typed(key, shift) == Some(byte))
    }

    /// The prefix byte (0 for none) and the make code.
    pub fn scan_code(self) -> [u8; 2] {
        (self as u16).to_be_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_is_found_by_its_name_in_any_case() {
        assert_eq!(Key::ALL.len(), 101);
        for &key in Key::ALL {
            assert_eq!(Key::named(&key.name().to_lowercase()), Some(key));
        }
        assert_eq!(["7", "/", "escape"].map(Key::named), [Key::Digit7, Key::Slash, Key::Esc].map(Some));
        assert_eq!(["", "?", "Digit7"].map(Key::named), [None; 3]);
    }

    #[test]
    fn all_of_printable_ascii_can_be_typed() {
        assert!((' '..='~').all(|character| Key::typing(character).is_some()));
        assert_eq!(Key::typing('H'), Some((Key::H, true)));
        assert_eq!(Key::typing(' '), Some((Key::Space, false)));
        assert_eq!(Key::typing('*'), Some((Key::Digit8, true)));
        assert_eq!(['\0', 'é'].map(Key::typing), [None; 2]);
    }
}
