//! A screen of characters, and the bytes that turn one such screen into the next.

use std::io::{self, Write};

use crate::raster::{Size, rgb};

/// The levels of red, green and blue in the cube of the 256 colours, which starts at 16.
const CUBE: [u8; 6] = [0, 95, 135, 175, 215, 255];
const FIRST_OF_CUBE: u8 = 16;
/// The last 24 of the 256 colours are greys, from 8 in steps of 10.
const FIRST_GREY: u8 = 232;

/// Its colours are 00RRGGBBh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    glyph: char,
    ink: u32,
    paper: u32,
}

impl Cell {
    pub const BLANK: Self = Self { glyph: ' ', ink: 0, paper: 0 };

    /// Cells that look alike are equal.
    pub fn new(glyph: char, ink: u32, paper: u32) -> Self {
        if glyph == ' ' || ink == paper { Self { paper, ..Self::BLANK } } else { Self { glyph, ink, paper } }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grid {
    pub size: Size,
    cells: Vec<Cell>,
}

impl Grid {
    pub fn new(size: Size) -> Self {
        Self { size, cells: vec![Cell::BLANK; size.0 * size.1] }
    }

    /// Puts `cells` in a row from a column and row on. What does not fit is left out.
    pub fn put(&mut self, (left, top): (usize, usize), cells: impl IntoIterator<Item = Cell>) {
        let row = self.cells.iter_mut().skip(top * self.size.0).take(self.size.0).skip(left);
        row.zip(cells).for_each(|(place, cell)| *place = cell);
    }

    pub fn is_blank(&self, row: usize) -> bool {
        self.cells.iter().skip(row * self.size.0).take(self.size.0).all(|cell| *cell == Cell::BLANK)
    }

    /// Writes the cells that differ from those `shown`.
    pub fn write_changes(&self, shown: &Self, true_colour: bool, out: &mut Vec<u8>) -> io::Result<()> {
        let (mut next, mut ink, mut paper) = (None, None, None);
        for (index, (cell, old)) in self.cells.iter().zip(&shown.cells).enumerate() {
            if cell == old {
                continue;
            }
            let place = (index % self.size.0, index / self.size.0);
            if next.replace((place.0 + 1, place.1)) != Some(place) {
                move_to(place, out)?;
            }
            if cell.glyph != ' ' && ink.replace(cell.ink) != Some(cell.ink) {
                set_colour("38", cell.ink, true_colour, out)?;
            }
            if paper.replace(cell.paper) != Some(cell.paper) {
                set_colour("48", cell.paper, true_colour, out)?;
            }
            out.extend(cell.glyph.encode_utf8(&mut [0; 4]).bytes());
        }
        Ok(())
    }

    /// Makes the terminal show a new grid. Not every terminal erases in the colour that is set.
    pub fn clear(size: Size, out: &mut Vec<u8>) -> Self {
        out.extend(b"\x1B[0m\x1B[2J");
        Self { size, cells: vec![Cell { glyph: '\0', ..Cell::BLANK }; size.0 * size.1] }
    }
}

pub fn move_to((column, row): (usize, usize), out: &mut Vec<u8>) -> io::Result<()> {
    write!(out, "\x1B[{};{}H", row + 1, column + 1)
}

fn set_colour(layer: &str, colour: u32, true_colour: bool, out: &mut Vec<u8>) -> io::Result<()> {
    let [red, green, blue] = rgb(colour);
    match true_colour {
        true => write!(out, "\x1B[{layer};2;{red};{green};{blue}m"),
        false => write!(out, "\x1B[{layer};5;{}m", nearest_of_256([red, green, blue])),
    }
}

/// The first 16 are left out, since every theme changes them.
fn nearest_of_256(colour: [u8; 3]) -> u8 {
    let error = |shown: [u8; 3]| (0..3).map(|i| u32::from(colour[i].abs_diff(shown[i])).pow(2)).sum::<u32>();
    let steps = colour.map(|level| CUBE.windows(2).filter(|pair| level > pair[0].midpoint(pair[1])).count());
    let mean = colour.iter().map(|&level| u16::from(level)).sum::<u16>() / 3;
    let grey = (mean.saturating_sub(3) / 10).min(23) as u8;
    match error([8 + 10 * grey; 3]) < error(steps.map(|step| CUBE[step])) {
        true => FIRST_GREY + grey,
        false => FIRST_OF_CUBE + steps.iter().fold(0, |index, &step| index * 6 + step as u8),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_changed_cells_and_changed_colours_are_sent() {
        let shown = Grid::new((4, 2));
        let mut grid = shown.clone();
        grid.put((2, 1), "abcdef".chars().map(|glyph| Cell::new(glyph, 0xFF_8000, 0)));
        let mut out = Vec::new();
        grid.write_changes(&shown, true, &mut out).unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), "\x1B[2;3H\x1B[38;2;255;128;0m\x1B[48;2;0;0;0mab");
    }

    #[test]
    fn the_nearest_of_256_colours_may_be_a_grey() {
        let colours = [[0; 3], [255; 3], [170, 0, 0], [85, 85, 255], [128; 3]];
        assert_eq!(colours.map(nearest_of_256), [16, 231, 124, 63, 244]);
    }
}
