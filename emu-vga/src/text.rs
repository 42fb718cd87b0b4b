//! The screen of a text mode, as characters.

use std::fmt;

use yore::code_pages::CP437G;

use crate::layout::{Layout, Scan};
use crate::planes::Planes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub character: u8,
    pub attribute: u8,
    /// Indices into the adapter's palette.
    pub foreground: u8,
    pub background: u8,
}

impl Cell {
    /// The character as the standard font draws it. Never a control character.
    pub fn glyph(self) -> char {
        if matches!(self.character, 0x00 | 0xFF) { ' ' } else { CP437G.decode_byte(self.character) }
    }
}

/// Displays as UTF-8, a line for each row, without trailing spaces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextScreen {
    pub columns: usize,
    pub rows: usize,
    /// In reading order.
    pub cells: Vec<Cell>,
    /// The column and row, unless the cursor is hidden or off the screen.
    pub cursor: Option<(usize, usize)>,
}

impl TextScreen {
    pub(crate) fn read(layout: &Layout, planes: &Planes) -> Self {
        let mut rows: Vec<Scan> = layout.rows().collect();
        rows.dedup_by(|next, first| next.address == first.address && next.row_scan != 0);
        let columns = layout.columns.max(1);
        let places = || rows.iter().flat_map(|&scan| (0..columns).map(move |column| (scan, column)));
        let cells = places().map(|(scan, column)| {
            let [character, attribute, ..] = planes.bytes(layout.offset(scan, column));
            let (foreground, background) = layout.colours(attribute);
            Cell { character, attribute, foreground, background }
        });
        let visible = layout.text.cursor_rows.trailing_zeros() < layout.row_height.into();
        let cursor = places().position(|(scan, column)| layout.counter(scan, column) == layout.text.cursor);
        let columns = usize::from(columns);
        Self {
            columns,
            rows: rows.len(),
            cells: cells.collect(),
            cursor: cursor.filter(|_| visible).map(|index| (index % columns, index / columns)),
        }
    }
}

impl fmt::Display for TextScreen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cells.chunks(self.columns).try_for_each(|row| {
            writeln!(f, "{}", row.iter().map(|cell| cell.glyph()).collect::<String>().trim_end())
        })
    }
}
