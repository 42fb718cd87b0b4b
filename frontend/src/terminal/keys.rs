//! The terminal's keys as the PC's.

use crossterm::event::{KeyCode, KeyEvent, KeyEventKind, KeyEventState, KeyModifiers, ModifierKeyCode};
use emu_machine::Key;

use crate::live::{Event, us_character};

const MODIFIERS: [(KeyModifiers, Key); 3] = [
    (KeyModifiers::SHIFT, Key::LeftShift),
    (KeyModifiers::CONTROL, Key::LeftCtrl),
    (KeyModifiers::ALT, Key::LeftAlt),
];

/// What the keypad's keys are called when they are not known to be on it.
const KEYPAD: &[(Key, &[KeyCode])] = &[
    (Key::Keypad0, &[KeyCode::Char('0'), KeyCode::Insert]),
    (Key::Keypad1, &[KeyCode::Char('1'), KeyCode::End]),
    (Key::Keypad2, &[KeyCode::Char('2'), KeyCode::Down]),
    (Key::Keypad3, &[KeyCode::Char('3'), KeyCode::PageDown]),
    (Key::Keypad4, &[KeyCode::Char('4'), KeyCode::Left]),
    (Key::Keypad5, &[KeyCode::Char('5'), KeyCode::KeypadBegin]),
    (Key::Keypad6, &[KeyCode::Char('6'), KeyCode::Right]),
    (Key::Keypad7, &[KeyCode::Char('7'), KeyCode::Home]),
    (Key::Keypad8, &[KeyCode::Char('8'), KeyCode::Up]),
    (Key::Keypad9, &[KeyCode::Char('9'), KeyCode::PageUp]),
    (Key::KeypadPeriod, &[KeyCode::Char('.'), KeyCode::Delete]),
    (Key::KeypadPlus, &[KeyCode::Char('+')]),
    (Key::KeypadMinus, &[KeyCode::Char('-')]),
    (Key::KeypadMultiply, &[KeyCode::Char('*')]),
    (Key::KeypadDivide, &[KeyCode::Char('/')]),
    (Key::KeypadEnter, &[KeyCode::Enter]),
];

/// The key, and whether a US keyboard needs Shift to type the event's character with it.
fn pc_key(event: &KeyEvent) -> Option<(Key, bool)> {
    let on_keypad = KEYPAD.iter().find(|(_, names)| names.contains(&event.code));
    if let Some(&(key, _)) = on_keypad.filter(|_| event.state.contains(KeyEventState::KEYPAD)) {
        return Some((key, false));
    }
    let name = match event.code {
        KeyCode::Char(character) => return Key::typing(us_character(character).unwrap_or(character)),
        KeyCode::BackTab => return Some((Key::Tab, true)),
        KeyCode::F(number) => format!("F{number}"),
        KeyCode::Modifier(ModifierKeyCode::IsoLevel3Shift) => return None,
        KeyCode::Modifier(modifier) => format!("{modifier:?}").replace("Control", "Ctrl"),
        code => format!("{code:?}"),
    };
    Some((Key::named(&name)?, false))
}

/// What happened, on a terminal that reports every press and release, those of the modifiers too.
pub fn event(event: &KeyEvent) -> Option<Event> {
    let (key, _) = pc_key(event)?;
    Some(if event.kind == KeyEventKind::Release { Event::KeyUp(key) } else { Event::KeyDown(key) })
}

/// The keys to press for `event`, modifiers first, where the terminal tells of no modifier by itself.
pub fn chord(event: &KeyEvent) -> Option<Vec<Key>> {
    let (key, shift) = pc_key(event)?;
    let held = if shift { event.modifiers | KeyModifiers::SHIFT } else { event.modifiers };
    let modifiers = MODIFIERS.iter().filter(|(flag, _)| held.contains(*flag)).map(|&(_, key)| key);
    Some(modifiers.chain([key]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_key_is_known() {
        let plain = |code| KeyEvent::new(code, KeyModifiers::NONE);
        let keypad = KeyEvent { state: KeyEventState::KEYPAD, ..plain(KeyCode::Left) };
        for (event, keys) in [
            (plain(KeyCode::Char('?')), &[Key::LeftShift, Key::Slash][..]),
            (plain(KeyCode::Char(' ')), &[Key::Space]),
            (plain(KeyCode::Char('ц')), &[Key::W]),
            (plain(KeyCode::PageDown), &[Key::PageDown]),
            (plain(KeyCode::F(10)), &[Key::F10]),
            (plain(KeyCode::Modifier(ModifierKeyCode::RightControl)), &[Key::RightCtrl]),
            (KeyEvent::new(KeyCode::Char('x'), KeyModifiers::ALT), &[Key::LeftAlt, Key::X]),
            (keypad, &[Key::Keypad4]),
        ] {
            assert_eq!(chord(&event).unwrap(), keys);
        }
        assert_eq!(chord(&plain(KeyCode::F(20))), None);
    }
}
