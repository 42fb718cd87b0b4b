//! ANSI.SYS: the escape sequences that move the cursor, erase and set colours, as calls of the video BIOS.

use std::collections::VecDeque;

use emu_core::{FarPtr, Memory};
use serde::{Deserialize, Serialize};

const ESC: u8 = 0x1B;
/// Light grey on black.
const NORMAL: u8 = 0x07;
/// The PC's number for each of ANSI's colours, which have red and blue the other way round.
const COLOURS: [u8; 8] = [0, 4, 2, 6, 1, 5, 3, 7];
const MAX_PARAMETERS: usize = 32;

// In the BIOS data area
const MODE: FarPtr = FarPtr::new(0x40, 0x49);
const COLUMNS: FarPtr = FarPtr::new(0x40, 0x4A);
const CURSORS: FarPtr = FarPtr::new(0x40, 0x50);
const ACTIVE_PAGE: FarPtr = FarPtr::new(0x40, 0x62);
const LAST_ROW: FarPtr = FarPtr::new(0x40, 0x84);

/// AX, BX, CX and DX for INT 10h.
pub(crate) type VideoCall = [u16; 4];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
enum State {
    #[default]
    Text,
    Escape,
    /// The parameters so far, and the quotation mark of a string that is open.
    Sequence(Vec<u8>, Option<u8>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Ansi {
    state: State,
    /// Until a sequence sets one, characters take the colours that are on the screen.
    attribute: Option<u8>,
    saved_cursor: [u8; 2],
    /// To be made before the next byte is taken.
    pub calls: VecDeque<VideoCall>,
}

/// Places are a column and a row.
struct Screen {
    is_text: bool,
    page: u8,
    cursor: [u8; 2],
    last: [u8; 2],
}

impl Screen {
    fn read(memory: &mut dyn Memory) -> Self {
        let page = memory.read_u8(ACTIVE_PAGE) % 8;
        Self {
            is_text: matches!(memory.read_u8(MODE), 0..=3 | 7),
            page,
            cursor: memory.read_u16(CURSORS.plus(2 * u16::from(page))).to_le_bytes(),
            // A CGA's BIOS does not count the rows.
            last: [memory.read_u8(COLUMNS).saturating_sub(1), memory.read_u8(LAST_ROW).max(24)],
        }
    }

    fn move_to(&self, [column, row]: [u8; 2]) -> VideoCall {
        [0x0200, word(self.page, 0), 0, word(row.min(self.last[1]), column.min(self.last[0]))]
    }

    fn erase(&self, from: [u8; 2], to: [u8; 2], attribute: u8) -> VideoCall {
        let fill = if self.is_text { attribute } else { 0 };
        [0x0600, word(fill, 0), u16::from_le_bytes(from), u16::from_le_bytes(to)]
    }
}

fn word(high: u8, low: u8) -> u16 {
    u16::from_be_bytes([high, low])
}

impl Ansi {
    /// Returns whether it has dealt with the byte. A report of the cursor's place is added to `typed`.
    pub fn take(&mut self, byte: u8, memory: &mut dyn Memory, typed: &mut VecDeque<u8>) -> bool {
        match (&mut self.state, byte) {
            (State::Sequence(_, quote @ Some(_)), _) => _ = quote.take_if(|quote| *quote == byte),
            (State::Sequence(_, quote), b'"' | b'\'') => *quote = Some(byte),
            (State::Sequence(..), b'=' | b'?') => {}
            (State::Sequence(numbers, _), b';') => {
                numbers.extend((numbers.len() < MAX_PARAMETERS).then_some(0))
            }
            (State::Sequence(numbers, _), b'0'..=b'9') => {
                if let Some(number) = numbers.last_mut() {
                    *number = number.saturating_mul(10).saturating_add(byte - b'0');
                }
            }
            (State::Sequence(numbers, _), _) => {
                let numbers = std::mem::take(numbers);
                self.state = State::Text;
                self.obey(byte, &numbers, &Screen::read(memory), typed);
            }
            (State::Escape, b'[') => self.state = State::Sequence(vec![0], None),
            (_, ESC) => self.state = State::Escape,
            _ => {
                self.state = State::Text;
                let Some(attribute) = self.attribute.filter(|_| !b"\x07\x08\n\r".contains(&byte)) else {
                    return false;
                };
                // The teletype moves the cursor, but sets no colour in a text mode.
                let screen = Screen::read(memory);
                let (bx, functions) = match screen.is_text {
                    true => (word(screen.page, attribute), &[0x09, 0x0E][..]),
                    false => (word(screen.page, attribute & 0x0F), &[0x0E][..]),
                };
                self.calls.extend(functions.iter().map(|&function| [word(function, byte), bx, 1, 0]));
            }
        }
        true
    }

    fn obey(&mut self, command: u8, numbers: &[u8], screen: &Screen, typed: &mut VecDeque<u8>) {
        let [first, second] = [0, 1].map(|index| numbers.get(index).copied().unwrap_or(0));
        let ([column, row], count) = (screen.cursor, first.max(1));
        let attribute = self.attribute.unwrap_or(NORMAL);
        match command {
            b'A' => self.calls.push_back(screen.move_to([column, row.saturating_sub(count)])),
            b'B' => self.calls.push_back(screen.move_to([column, row.saturating_add(count)])),
            b'C' => self.calls.push_back(screen.move_to([column.saturating_add(count), row])),
            b'D' => self.calls.push_back(screen.move_to([column.saturating_sub(count), row])),
            b'H' | b'f' => self.calls.push_back(screen.move_to([second, first].map(|n| n.saturating_sub(1)))),
            b'J' => self.calls.extend([screen.erase([0; 2], screen.last, attribute), screen.move_to([0; 2])]),
            b'K' => self.calls.push_back(screen.erase(screen.cursor, [screen.last[0], row], attribute)),
            b'm' => self.attribute = Some(numbers.iter().copied().fold(attribute, graphic_rendition)),
            b's' => self.saved_cursor = screen.cursor,
            b'u' => self.calls.push_back(screen.move_to(self.saved_cursor)),
            b'h' | b'l' if matches!(first, 0..=6 | 13..=19) => self.calls.push_back([first.into(), 0, 0, 0]),
            b'n' if typed.is_empty() => typed
                .extend(format!("\x1B[{:02};{:02}R\r", u16::from(row) + 1, u16::from(column) + 1).bytes()),
            _ => {}
        }
    }
}

fn graphic_rendition(attribute: u8, number: u8) -> u8 {
    match number {
        0 => NORMAL,
        // Bold, underlined, blinking, reversed and concealed
        1 => attribute | 0x08,
        4 => attribute & 0xF8 | 0x01,
        5 => attribute | 0x80,
        7 => attribute & 0xF8 | 0x70,
        8 => attribute & 0x88,
        30..=37 => attribute & 0xF8 | COLOURS[usize::from(number - 30)],
        40..=47 => attribute & 0x8F | COLOURS[usize::from(number - 40)] << 4,
        _ => attribute,
    }
}
