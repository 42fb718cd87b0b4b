//! Functions 01h to 05h: the cursor and the page shown.

use super::Video;
use super::data::{
    ACTIVE_PAGE, COLUMNS, CURSOR_SHAPE, EGA_INFO, NO_CURSOR_EMULATION, PAGE_SIZE, PAGE_START, PAGES,
    cursor_position,
};
use super::draw::Storage;
use super::ports::{CURSOR_LOCATION, CURSOR_START, START_ADDRESS};

#[derive(Clone, Copy, Default)]
pub struct Position {
    pub column: u8,
    pub row: u8,
}

impl From<u16> for Position {
    fn from(word: u16) -> Self {
        let [column, row] = word.to_le_bytes();
        Self { column, row }
    }
}

impl From<Position> for u16 {
    fn from(position: Position) -> Self {
        Self::from_le_bytes([position.column, position.row])
    }
}

/// Fits a shape meant for the CGA's eight lines to a cell of `height` lines.
fn emulate_cursor(first: u8, last: u8, height: u8) -> [u8; 2] {
    let bottom = height - 1;
    if height <= 8 || first > 7 || !(1..=7).contains(&last) {
        [first, last]
    } else if last < first {
        [last, bottom]
    } else if last <= 3 {
        [first, last]
    } else if last - first > 2 {
        [if first > 2 { height / 2 } else { first }, bottom]
    } else {
        // In a tall cell an underscore keeps one line clear below it.
        let end = bottom - u8::from(height >= 14);
        [end - (last - first), end]
    }
}

impl Video<'_> {
    pub(super) fn set_cursor_shape(&mut self, shape: u16) {
        self.set_word(CURSOR_SHAPE, shape);
        let [first, last] = shape.to_be_bytes();
        let emulated = self.is_vga() && !self.flag(EGA_INFO, NO_CURSOR_EMULATION);
        let lines =
            if emulated { emulate_cursor(first, last, self.character_height()) } else { [first, last] };
        self.set_crtc_pair(CURSOR_START, u16::from_be_bytes(lines));
    }

    pub(super) fn cursor(&mut self, page: u8) -> Position {
        self.word(cursor_position(page)).into()
    }

    pub(super) fn set_cursor(&mut self, page: u8, position: Position) {
        self.spend(20);
        self.set_word(cursor_position(page), position.into());
        if page == self.byte(ACTIVE_PAGE) {
            let cell =
                self.word(COLUMNS).wrapping_mul(position.row.into()).wrapping_add(position.column.into());
            let location = (self.word(PAGE_START) / 2).wrapping_add(cell);
            self.set_crtc_pair(CURSOR_LOCATION, location);
        }
    }

    pub(super) fn select_page(&mut self, page: u8) {
        if page >= PAGES {
            return;
        }
        let start = self.word(PAGE_SIZE).wrapping_mul(page.into());
        self.set_byte(ACTIVE_PAGE, page);
        self.set_word(PAGE_START, start);
        let counts_bytes = matches!(self.page(page).storage, Storage::Planar | Storage::Packed);
        self.set_crtc_pair(START_ADDRESS, if counts_bytes { start } else { start / 2 });
        let position = self.cursor(page);
        self.set_cursor(page, position);
    }
}
