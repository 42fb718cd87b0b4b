//! Functions 06h to 0Ah, 0Eh and 13h: characters and scrolling, in any mode.

use emu_core::FarPtr;

use super::Video;
use super::cursor::Position;
use super::data::{ACTIVE_PAGE, PAGE_START};
use super::draw::{Page, Storage};
use super::ports::{GRAPHICS_MODE, MAP_MASK, WRITE_MODE_1};

const BELL: u8 = 0x07;
const BACKSPACE: u8 = 0x08;

// Bits of function 13h's AL.
const MOVE_CURSOR: u8 = 1 << 0;
const HAS_ATTRIBUTES: u8 = 1 << 1;

/// Both corners are inside it.
#[derive(Clone, Copy)]
pub struct Window {
    pub top_left: Position,
    pub bottom_right: Position,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Up,
    Down,
}

impl Video<'_> {
    /// In mode 13h, which has one page, BH is the background colour instead.
    fn page_and_background(&mut self, bh: u8) -> (u8, u8) {
        if self.page(0).storage == Storage::Packed { (0, bh) } else { (bh, 0) }
    }

    pub(super) fn read_character(&mut self, bh: u8) -> u16 {
        let (number, _) = self.page_and_background(bh);
        let (page, position) = (self.page(number), self.cursor(number));
        self.spend(20);
        match page.storage {
            Storage::Text => {
                self.hardware.read_u16(page.address(position.column.into(), position.row.into()))
            }
            _ => self.recognise_glyph(number, position).into(),
        }
    }

    /// Writes at the cursor and leaves it there. Text keeps its attributes unless `recolour` is set.
    pub(super) fn write_characters(&mut self, bh: u8, character: u8, colour: u8, recolour: bool, count: u16) {
        let (number, background) = self.page_and_background(bh);
        let (page, position) = (self.page(number), self.cursor(number));
        let columns = u32::from(page.columns.max(1));
        self.spend(25);
        for cell in (u32::from(position.column)..).take(count.into()) {
            let (column, row) = ((cell % columns) as u16, u32::from(position.row) + cell / columns);
            if page.storage == Storage::Text {
                self.spend(2);
                let written = if recolour { &[character, colour][..] } else { &[character] };
                self.hardware.write_bytes(page.address(column, row as u16), written);
            } else if let Ok(row) = u8::try_from(row) {
                let top = page.top(Position { row, ..position });
                self.draw_glyph(&page, column, top, character, [background, colour]);
            }
        }
    }

    pub(super) fn teletype(&mut self, number: u8, character: u8, colour: u8, recolour: bool) {
        let (number, _) = self.page_and_background(number);
        let page = self.page(number);
        let mut position = self.cursor(number);
        let mut new_line = false;
        self.spend(20);
        match character {
            BELL => self.outcome.bell = true,
            BACKSPACE => position.column = position.column.saturating_sub(1),
            b'\r' => position.column = 0,
            b'\n' => new_line = true,
            _ => {
                self.write_characters(number, character, colour, recolour, 1);
                new_line = u16::from(position.column) + 1 >= page.columns;
                position.column = if new_line { 0 } else { position.column.wrapping_add(1) };
            }
        }
        let scroll = new_line && position.row == self.last_row();
        position.row = position.row.wrapping_add(u8::from(new_line && !scroll));
        self.set_cursor(number, position);
        if scroll {
            let fill =
                if page.storage == Storage::Text { (self.read_character(number) >> 8) as u8 } else { 0 };
            let screen = Window { top_left: Position::default(), bottom_right: u16::MAX.into() };
            self.scroll_page(&page, screen, Direction::Up, 1, fill);
        }
    }

    pub(super) fn write_string(
        &mut self,
        page: u8,
        flags: u8,
        colour: u8,
        from: Position,
        mut at: FarPtr,
        count: u16,
    ) {
        let (page, _) = self.page_and_background(page);
        let before = self.cursor(page);
        self.set_cursor(page, from);
        for _ in 0..count {
            let character = self.hardware.read_u8(at);
            // The four control characters have no attribute after them.
            let has_attribute =
                flags & HAS_ATTRIBUTES != 0 && !matches!(character, BELL | BACKSPACE | b'\r' | b'\n');
            let colour = if has_attribute { self.hardware.read_u8(at.plus(1)) } else { colour };
            at = at.plus(1 + u16::from(has_attribute));
            self.teletype(page, character, colour, true);
        }
        if flags & MOVE_CURSOR == 0 {
            self.set_cursor(page, before);
        }
    }

    /// Scrolls part of the page shown. Zero rows, or too many, clear it.
    pub(super) fn scroll(&mut self, window: Window, direction: Direction, rows: u8, fill: u8) {
        let number = self.byte(ACTIVE_PAGE);
        let mut page = self.page(number);
        if page.storage == Storage::Text {
            page.start.offset = self.word(PAGE_START);
        }
        self.scroll_page(&page, window, direction, rows, fill);
    }

    fn scroll_page(&mut self, page: &Page, window: Window, direction: Direction, rows: u8, fill: u8) {
        let Window { top_left, bottom_right } = window;
        let left = u16::from(top_left.column);
        let columns = (u16::from(bottom_right.column) + 1).min(page.columns).saturating_sub(left);
        let bottom = (u16::from(bottom_right.row.min(self.last_row())) + 1) * page.row_lines;
        let mut lines: Vec<FarPtr> =
            (page.top(top_left)..bottom).map(|line| page.address(left, line)).collect();
        if direction == Direction::Down {
            lines.reverse();
        }
        let distance = if rows == 0 {
            lines.len()
        } else {
            lines.len().min(usize::from(rows) * usize::from(page.row_lines))
        };
        let width = columns * page.cell_bytes();
        self.spend(lines.len() as u32 * (8 + u32::from(width) / 2));

        let (moves, cleared) = (lines.iter().zip(&lines[distance..]), &lines[lines.len() - distance..]);
        let blank = match page.storage {
            Storage::Text => [b' ', fill].repeat(columns.into()),
            _ => vec![fill; width.into()],
        };
        let clear =
            |video: &mut Self| cleared.iter().for_each(|&line| video.hardware.write_bytes(line, &blank));
        if page.storage == Storage::Planar {
            self.set_registers([(MAP_MASK, 0x0F), (GRAPHICS_MODE, WRITE_MODE_1)]);
            // Each byte must be written while the latches still hold it.
            moves.for_each(|(&to, &from)| {
                (0..width).for_each(|x| self.copy(from.plus(x), to.plus(x), &mut [0]))
            });
            self.set_register(GRAPHICS_MODE, 0);
            self.painting(fill & 0x0F, clear);
        } else {
            let mut buffer = vec![0; width.into()];
            moves.for_each(|(&to, &from)| self.copy(from, to, &mut buffer));
            clear(self);
        }
    }

    /// Copies as many bytes as `buffer` holds.
    pub(super) fn copy(&mut self, from: FarPtr, to: FarPtr, buffer: &mut [u8]) {
        self.hardware.read_bytes(from, buffer);
        self.hardware.write_bytes(to, buffer);
    }
}
