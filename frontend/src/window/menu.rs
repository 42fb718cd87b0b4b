//! The menu and captions, drawn over the game.

use emu_vga::Frame;
use emu_vga::fonts::FONT_8X16;

use crate::live::{INK, PANEL, Status};
use crate::raster::Size;

pub const SIZE: Size = (640, 400);
const GLYPH: Size = (8, 16);
const LINE_HEIGHT: usize = 24;
const MARGIN: usize = 24;

/// `frame` at a quarter of its brightness, under the menu.
pub fn draw(frame: &Frame, status: Status) -> Vec<u32> {
    let dimmed = |index: usize| {
        let (x, y) = (index % SIZE.0 * frame.width / SIZE.0, index / SIZE.0 * frame.height / SIZE.1);
        frame.pixels.get(y * frame.width + x).map_or(0, |pixel| pixel >> 2 & 0x3F_3F3F)
    };
    let mut pixels: Vec<u32> = (0..SIZE.0 * SIZE.1).map(dimmed).collect();
    let lines = status.menu();
    let width = lines.iter().map(String::len).max().unwrap_or(0) * GLYPH.0 + 2 * MARGIN;
    let height = lines.len() * LINE_HEIGHT - (LINE_HEIGHT - GLYPH.1) + 2 * MARGIN;
    let (left, top) = (SIZE.0.saturating_sub(width) / 2, SIZE.1.saturating_sub(height) / 2);
    for (y, row) in pixels.chunks_exact_mut(SIZE.0).skip(top).take(height).enumerate() {
        for (x, pixel) in row.iter_mut().skip(left).take(width).enumerate() {
            *pixel = colour(&lines, x.wrapping_sub(MARGIN), y.wrapping_sub(MARGIN));
        }
    }
    pixels
}

/// `frame` with a line of `text` in its corner.
pub fn caption(frame: &Frame, text: &str) -> Vec<u32> {
    let (mut pixels, lines) = (frame.pixels.clone(), [text.to_owned()]);
    for (y, row) in pixels.chunks_exact_mut(frame.width.max(1)).take(GLYPH.1).enumerate() {
        for (x, pixel) in row.iter_mut().take(text.len() * GLYPH.0).enumerate() {
            *pixel = colour(&lines, x, y);
        }
    }
    pixels
}

fn colour(lines: &[String], x: usize, y: usize) -> u32 {
    if is_ink(lines, x, y) == Some(true) { INK } else { PANEL }
}

fn is_ink(lines: &[String], x: usize, y: usize) -> Option<bool> {
    let character = *lines.get(y / LINE_HEIGHT)?.as_bytes().get(x / GLYPH.0)?;
    let dots = FONT_8X16.chunks(GLYPH.1).nth(character.into())?.get(y % LINE_HEIGHT)?;
    Some(dots & (0x80 >> (x % GLYPH.0)) != 0)
}
