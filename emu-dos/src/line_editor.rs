//! DOS's editing keys, which copy from the previous line, the template.

use serde::{Deserialize, Serialize};

use crate::console::{BACKSPACE, CTRL_C, END_OF_FILE, NEW_LINE, column_after};

const BELL: u8 = 0x07;
const ESCAPE: u8 = 0x1B;
const RUB_OUT: u8 = 0x7F;
const F1: u8 = 0x3B;
const F2: u8 = 0x3C;
const F3: u8 = 0x3D;
const F4: u8 = 0x3E;
const F5: u8 = 0x3F;
const F6: u8 = 0x40;
const F7: u8 = 0x41;
const LEFT: u8 = 0x4B;
const RIGHT: u8 = 0x4D;
const INSERT: u8 = 0x52;
const DELETE: u8 = 0x53;

pub(crate) enum Edit {
    Going,
    Entered(Vec<u8>),
    Break,
}

/// What the next byte means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Expecting {
    Character,
    ScanCode,
    /// After F2.
    CopyUpTo,
    /// After F4.
    SkipUpTo,
    /// The scan code of a key that cannot follow F2 or F4.
    Nothing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LineEditor {
    line: Vec<u8>,
    capacity: usize,
    template: Vec<u8>,
    /// How much of the template has been passed.
    cursor: usize,
    is_inserting: bool,
    first_column: u8,
    expecting: Expecting,
}

/// Control characters show as `^A`.
fn shown(character: u8) -> Vec<u8> {
    match character {
        b'\t' | b' '.. => vec![character],
        _ => vec![b'^', character + b'@'],
    }
}

impl LineEditor {
    pub fn new(capacity: usize, template: Vec<u8>, first_column: u8) -> Self {
        let expecting = Expecting::Character;
        Self { line: Vec::new(), capacity, template, cursor: 0, is_inserting: false, first_column, expecting }
    }

    /// Takes one byte from the keyboard, and adds to `echo` what it shows.
    pub fn press(&mut self, key: u8, echo: &mut Vec<u8>) -> Edit {
        match (std::mem::replace(&mut self.expecting, Expecting::Character), key) {
            (Expecting::Nothing, _) => {}
            (Expecting::ScanCode, _) => self.press_extended(key, echo),
            (_, CTRL_C) => return Edit::Break,
            (Expecting::Character, 0) => self.expecting = Expecting::ScanCode,
            (_, 0) => self.expecting = Expecting::Nothing,
            (Expecting::CopyUpTo, _) => self.copy(self.distance_to(key), echo),
            (Expecting::SkipUpTo, _) => self.cursor += self.distance_to(key),
            (_, b'\r') => {
                echo.push(b'\r');
                return Edit::Entered(std::mem::take(&mut self.line));
            }
            (_, b'\n') => echo.extend(NEW_LINE),
            (_, BACKSPACE | RUB_OUT) => self.erase(echo),
            (_, ESCAPE) => self.start_again(b'\\', echo),
            _ => self.add(key, echo),
        }
        Edit::Going
    }

    fn press_extended(&mut self, scan_code: u8, echo: &mut Vec<u8>) {
        match scan_code {
            F1 | RIGHT => self.copy(1, echo),
            F2 => self.expecting = Expecting::CopyUpTo,
            F3 => self.copy(usize::MAX, echo),
            F4 => self.expecting = Expecting::SkipUpTo,
            F5 => {
                self.template = self.line.clone();
                self.start_again(b'@', echo);
            }
            F6 => self.add(END_OF_FILE, echo),
            F7 => self.add(0, echo),
            LEFT => self.erase(echo),
            INSERT => self.is_inserting ^= true,
            DELETE => self.cursor = self.template.len().min(self.cursor + 1),
            _ => {}
        }
    }

    fn add(&mut self, character: u8, echo: &mut Vec<u8>) {
        if self.line.len() >= self.capacity {
            return echo.push(BELL);
        }
        self.line.push(character);
        self.cursor += usize::from(!self.is_inserting);
        echo.extend(shown(character));
    }

    fn copy(&mut self, count: usize, echo: &mut Vec<u8>) {
        self.is_inserting = false;
        let count = count.min(self.capacity.saturating_sub(self.line.len()));
        let copied: Vec<u8> = self.template.iter().copied().skip(self.cursor).take(count).collect();
        copied.into_iter().for_each(|character| self.add(character, echo));
    }

    /// How far on the template next has `character`; 0 if it does not.
    fn distance_to(&self, character: u8) -> usize {
        self.template.iter().skip(self.cursor + 1).position(|&next| next == character).map_or(0, |at| at + 1)
    }

    fn column(&self) -> u8 {
        self.line.iter().flat_map(|&character| shown(character)).fold(self.first_column, column_after)
    }

    fn erase(&mut self, echo: &mut Vec<u8>) {
        let before = self.column();
        if self.line.pop().is_some() {
            self.cursor = self.cursor.saturating_sub(usize::from(!self.is_inserting));
        }
        echo.extend([BACKSPACE, b' ', BACKSPACE].repeat(before.wrapping_sub(self.column()).into()));
    }

    fn start_again(&mut self, mark: u8, echo: &mut Vec<u8>) {
        echo.extend([&[mark], NEW_LINE, &b" ".repeat(self.first_column.into())].concat());
        *self = Self::new(self.capacity, std::mem::take(&mut self.template), self.first_column);
    }
}
