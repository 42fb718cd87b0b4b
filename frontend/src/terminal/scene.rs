//! Lays the guest's screen, the status line and the menu out on a terminal of some size.

use std::ops::Range;

use emu_machine::Machine;
use emu_vga::{Frame, Palette, TextScreen};

use super::cells::{Cell, Grid};
use crate::live::{INK, PANEL};
use crate::raster::{Rect, Size, rgb};

/// A text mode with more rows than this is a trick for drawing pictures.
const MOST_TEXT_ROWS: usize = 60;

/// Everything that the terminal is to show.
#[derive(Clone, PartialEq, Eq)]
pub struct Scene {
    pub grid: Grid,
    pub cursor: Option<(usize, usize)>,
    /// A picture to be sent as pixels, over these cells.
    pub picture: Option<(Frame, Rect)>,
    /// For each column and each row of the terminal, the nearest pixel of the video mode.
    pointer: [Vec<u16>; 2],
}

impl Scene {
    /// `cell` is a character's size in pixels. A picture leaves the last row free.
    pub fn new(machine: &mut Machine, size: Size, cell: Size, as_pixels: bool) -> Self {
        let mut scene =
            Self { grid: Grid::new(size), cursor: None, picture: None, pointer: Default::default() };
        let mode = machine.video().mode();
        if let Some(text) = machine.video().text_screen().filter(|text| text.rows <= MOST_TEXT_ROWS) {
            scene.draw_text(&text, &machine.video().palette(), (mode.width, mode.height));
            return scene;
        }
        let free = (size.0, size.1.saturating_sub(1));
        let fitted = Rect::fit((free.0 * cell.0, free.1 * cell.1));
        let area = Rect::centred((fitted.width / cell.0, fitted.height / cell.1), free);
        scene.pointer = [
            pointer(size.0, area.left, &Vec::from_iter(0..area.width), area.width, mode.width),
            pointer(size.1, area.top, &Vec::from_iter(0..area.height), area.height, mode.height),
        ];
        match machine.frame() {
            frame if frame.pixels.is_empty() || area.width * area.height == 0 => {}
            frame if as_pixels => scene.picture = Some((Frame { changed: false, ..frame.clone() }, area)),
            frame => scene.draw_blocks(frame, area),
        }
        scene
    }

    /// The pixel of the video mode that lies at a column and row.
    pub fn pixel_at(&self, column: u16, row: u16) -> Option<(u16, u16)> {
        Some((*self.pointer[0].get(usize::from(column))?, *self.pointer[1].get(usize::from(row))?))
    }

    /// Whether the guest's screen has nothing on the last row.
    pub fn has_free_row(&self) -> bool {
        let last = self.grid.size.1.saturating_sub(1);
        self.grid.is_blank(last) && self.cursor.is_none_or(|(_, row)| row != last)
    }

    /// Writes on the last row.
    pub fn draw_status(&mut self, text: &str) {
        let cells =
            text.chars().map(|glyph| if glyph.is_ascii_graphic() || glyph == ' ' { glyph } else { '?' });
        self.grid
            .put((0, self.grid.size.1.saturating_sub(1)), cells.map(|glyph| Cell::new(glyph, INK, PANEL)));
    }

    pub fn draw_menu(&mut self, lines: &[String]) {
        let width = lines.iter().map(String::len).max().unwrap_or(0);
        let panel = Rect::centred((width + 4, lines.len() + 2), self.grid.size);
        let lines = [""].into_iter().chain(lines.iter().map(String::as_str)).chain([""]);
        for (row, line) in (panel.top..).zip(lines) {
            let line = format!("  {line:width$}  ");
            self.grid.put((panel.left, row), line.chars().map(|glyph| Cell::new(glyph, INK, PANEL)));
        }
        self.cursor = None;
    }

    fn draw_text(&mut self, text: &TextScreen, palette: &Palette, mode: Size) {
        let size = self.grid.size;
        let colour = |index: u8| palette[usize::from(index)].packed();
        let cells = text
            .cells
            .iter()
            .map(|cell| Cell::new(cell.glyph(), colour(cell.foreground), colour(cell.background)));
        let cells: Vec<_> = cells.collect();
        let lines: Vec<_> = cells.chunks(text.columns).collect();
        let rows = rows_to_show(&lines, text.cursor.map(|(_, row)| row), size.1);
        let columns = Vec::from_iter(window(text.columns, text.cursor.map(|(column, _)| column), size.0));
        let area = Rect::centred((columns.len(), rows.len()), size);
        for (top, &row) in (area.top..).zip(&rows) {
            self.grid.put((area.left, top), columns.iter().map(|&column| lines[row][column]));
        }
        self.cursor = text.cursor.and_then(|(column, row)| {
            Some((
                area.left + columns.binary_search(&column).ok()?,
                area.top + rows.binary_search(&row).ok()?,
            ))
        });
        self.pointer = [
            pointer(size.0, area.left, &columns, text.columns, mode.0),
            pointer(size.1, area.top, &rows, text.rows, mode.1),
        ];
    }

    /// Each half of a cell takes the mean colour of the pixels that it covers.
    fn draw_blocks(&mut self, frame: &Frame, area: Rect) {
        let colour = |column, half_row| {
            let (columns, rows) =
                (span(column, area.width, frame.width), span(half_row, 2 * area.height, frame.height));
            let count = (columns.len() * rows.len()) as u32;
            let pixels = rows.flat_map(|row| &frame.pixels[row * frame.width..][columns.clone()]);
            let sums =
                pixels.fold([0; 3], |sums, &pixel| [0, 1, 2].map(|i| sums[i] + u32::from(rgb(pixel)[i])));
            sums.iter().fold(0, |colour, sum| (colour << 8) | (sum / count))
        };
        for row in 0..area.height {
            let block = |column| Cell::new('▀', colour(column, 2 * row), colour(column, 2 * row + 1));
            self.grid.put((area.left, area.top + row), (0..area.width).map(block));
        }
    }
}

/// The pixels, at least one, under part `index` when `length` of them are cut into `parts`.
fn span(index: usize, parts: usize, length: usize) -> Range<usize> {
    let start = index * length / parts;
    start..((index + 1) * length / parts).max(start + 1)
}

/// For each of `places` along the terminal, the middle pixel of the nearest of the `shown` parts of the mode.
fn pointer(places: usize, first: usize, shown: &[usize], parts: usize, pixels: usize) -> Vec<u16> {
    let part = |place: usize| shown.get(place.saturating_sub(first)).or(shown.last());
    (0..places).filter_map(part).map(|part| ((2 * part + 1) * pixels / (2 * parts)) as u16).collect()
}

/// As much of `length` as there is `room` for: its start, unless that would hide the cursor.
fn window(length: usize, cursor: Option<usize>, room: usize) -> Range<usize> {
    let start = cursor.map_or(0, |cursor| (cursor + 1).saturating_sub(room));
    start..length.min(start + room)
}

/// A terminal often has 24 rows for DOS's 25. Rows that only repeat the one above are the first to go.
fn rows_to_show(lines: &[&[Cell]], cursor: Option<usize>, room: usize) -> Vec<usize> {
    let repeats = (1..lines.len()).rev().filter(|&row| lines[row] == lines[row - 1] && cursor != Some(row));
    let dropped: Vec<_> = repeats.take(lines.len().saturating_sub(room)).collect();
    let rows: Vec<_> = (0..lines.len()).filter(|row| !dropped.contains(row)).collect();
    rows[window(rows.len(), cursor.and_then(|row| rows.binary_search(&row).ok()), room)].to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(rows: &str, cursor: Option<usize>, room: usize) -> String {
        let cells: Vec<_> = rows.chars().map(|glyph| Cell::new(glyph, INK, 0)).collect();
        let lines: Vec<_> = cells.chunks(1).collect();
        rows_to_show(&lines, cursor, room).into_iter().map(|row| &rows[row..=row]).collect()
    }

    #[test]
    fn a_short_terminal_loses_empty_rows_first_and_never_the_cursor() {
        assert_eq!(shown("ab   c", None, 9), "ab   c");
        assert_eq!(shown("ab   c", None, 5), "ab  c");
        assert_eq!(shown("abcdef", None, 5), "abcde");
        assert_eq!(shown("abcdef", Some(5), 3), "def");
        assert_eq!(shown("abcdef", Some(5), 0), "");
    }
}
