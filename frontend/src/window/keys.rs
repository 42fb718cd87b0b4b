//! The host's keys as the PC's.
//!
//! On X11 and Wayland minifb names a key by what the layout puts on it, and has no name for one that a
//! US keyboard lacks. The character that a key types makes up for that.

use std::sync::mpsc::{self, Receiver, Sender};

use emu_machine::Key;
use minifb::{InputCallback, Key as HostKey};

use crate::live::{Event, us_character};

/// Keys that minifb names otherwise. [`Key::named`] knows the rest.
const RENAMED: &[(HostKey, Key)] = &[
    (HostKey::NumPadDot, Key::KeypadPeriod),
    (HostKey::NumPadSlash, Key::KeypadDivide),
    (HostKey::NumPadAsterisk, Key::KeypadMultiply),
];

#[derive(Clone, Copy)]
enum Report {
    Key(HostKey, bool),
    Character(u32),
}

/// Unlike polling, the callback sees a press and release within one frame, and in order.
struct Callback(Sender<Report>);

impl InputCallback for Callback {
    fn add_char(&mut self, code: u32) {
        self.0.send(Report::Character(code)).unwrap_or_default();
    }

    fn set_key_state(&mut self, key: HostKey, down: bool) {
        self.0.send(Report::Key(key, down)).unwrap_or_default();
    }
}

pub struct Keys {
    reports: Receiver<Report>,
    shift: bool,
}

impl Keys {
    pub fn new() -> (Self, Box<dyn InputCallback>) {
        let (sender, reports) = mpsc::channel();
        (Self { reports, shift: false }, Box::new(Callback(sender)))
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        // The key that the last report pressed. A character that follows is that key's.
        let mut pressed = None;
        for report in self.reports.try_iter() {
            match (report, pressed.take()) {
                (Report::Key(host_key, down), _) => {
                    let Some(key) = pc_key(host_key) else { continue };
                    if matches!(key, Key::LeftShift | Key::RightShift) {
                        self.shift = down;
                    }
                    pressed = (down && !is_modifier(key)).then_some(key);
                    events.push(if down { Event::KeyDown(key) } else { Event::KeyUp(key) });
                }
                (Report::Character(code), None) => {
                    events.extend(char::from_u32(code).and_then(us_character).map(Event::Typed))
                }
                (Report::Character(code), Some(key)) => {
                    if let Some(character) = char::from_u32(code).filter(|&c| self.lies_elsewhere(c, key)) {
                        events.pop();
                        events.push(Event::Typed(character));
                    }
                }
            }
        }
        events
    }

    /// Whether `key`, as it is shifted now, would type some other sign or digit on a US keyboard.
    fn lies_elsewhere(&self, character: char, key: Key) -> bool {
        (character.is_ascii_punctuation() || character.is_ascii_digit())
            && !key.name().starts_with("Keypad")
            && Key::typing(character) != Some((key, self.shift))
    }
}

fn is_modifier(key: Key) -> bool {
    ["Shift", "Ctrl", "Alt", "Lock"].iter().any(|kind| key.name().ends_with(kind))
}

fn pc_key(host_key: HostKey) -> Option<Key> {
    let renamed = RENAMED.iter().find(|entry| entry.0 == host_key).map(|entry| entry.1);
    renamed.or_else(|| {
        Key::named(&format!("{host_key:?}").trim_start_matches("Key").replace("NumPad", "Keypad"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each stroke is a key pressed, the character that it types, or both.
    fn events(strokes: &[(Option<HostKey>, Option<char>)]) -> Vec<Event> {
        let (mut keys, mut callback) = Keys::new();
        for &(key, character) in strokes {
            key.into_iter().for_each(|key| callback.set_key_state(key, true));
            character.into_iter().for_each(|character| callback.add_char(character.into()));
        }
        keys.take_events()
    }

    #[test]
    fn every_kind_of_key_is_known() {
        for (host_key, key) in [
            (HostKey::Key7, Key::Digit7),
            (HostKey::K, Key::K),
            (HostKey::Escape, Key::Esc),
            (HostKey::Equal, Key::Equals),
            (HostKey::Backquote, Key::Backquote),
            (HostKey::NumPad4, Key::Keypad4),
            (HostKey::NumPadEnter, Key::KeypadEnter),
            (HostKey::NumPadPlus, Key::KeypadPlus),
            (HostKey::NumPadDot, Key::KeypadPeriod),
            (HostKey::RightCtrl, Key::RightCtrl),
        ] {
            assert_eq!(pc_key(host_key), Some(key));
        }
        assert_eq!(pc_key(HostKey::LeftSuper), None);
    }

    #[test]
    fn a_us_layout_gives_keys_and_no_characters() {
        let strokes = [
            (Some(HostKey::NumPad1), Some('1')),
            (Some(HostKey::Enter), Some('\r')),
            (Some(HostKey::LeftShift), None),
            (Some(HostKey::Key1), Some('!')),
        ];
        assert_eq!(
            events(&strokes),
            [Key::Keypad1, Key::Enter, Key::LeftShift, Key::Digit1].map(Event::KeyDown)
        );
    }

    #[test]
    fn french_digits_and_russian_letters_arrive_as_characters() {
        let french = [(Some(HostKey::LeftShift), None), (None, Some('1')), (Some(HostKey::Minus), Some('6'))];
        assert_eq!(events(&french), [Event::KeyDown(Key::LeftShift), Event::Typed('1'), Event::Typed('6')]);
        assert_eq!(events(&[(None, Some('ц')), (None, Some('Ф'))]), [Event::Typed('w'), Event::Typed('A')]);
    }
}
