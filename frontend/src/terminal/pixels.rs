//! Pictures in the kitty and sixel protocols.

use std::io::{self, Write};
use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use emu_vga::Frame;
use flate2::Compression;
use flate2::write::ZlibEncoder;

use super::cells::move_to;
use crate::raster::{Rect, Size, changed_span, index_colours, rgb};

pub const KITTY_REMOVE: &[u8] = b"\x1B_Ga=d,d=I,i=1,q=2\x1B\\";
const KITTY_CHUNK: usize = 4096;
/// The terminal blurs what it enlarges, so a narrow picture's pixels are doubled first.
const KITTY_LEAST_WIDTH: usize = 640;

/// xterm crops a sixel picture at 1000 pixels, and a larger one would only cost frames.
const SIXEL_LARGEST: Size = (960, 720);
const SIXEL_REGISTERS: usize = 256;
/// Three bits of red and of green, and two of blue.
const EIGHT_BIT_COLOUR: u32 = 0xE0_E0C0;
const SIXEL_HEIGHT: usize = 6;

/// Replaces the one picture. The terminal fits it to `area`.
pub fn write_kitty(frame: &Frame, area: Rect, out: &mut Vec<u8>) -> io::Result<()> {
    let repeat = if 2 * frame.width <= KITTY_LEAST_WIDTH { 2 } else { 1 };
    let bytes: Vec<_> =
        frame.pixels.iter().flat_map(|&pixel| std::iter::repeat_n(rgb(pixel), repeat)).collect();
    let mut packed = ZlibEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(bytes.as_flattened())?;
    let text = BASE64_STANDARD.encode(packed.finish()?);
    let (width, height) = (frame.width * repeat, frame.height);
    let mut keys =
        format!("a=T,i=1,p=1,C=1,f=24,o=z,s={width},v={height},c={},r={},", area.width, area.height);
    move_to((area.left, area.top), out)?;
    let mut chunks = text.as_bytes().chunks(KITTY_CHUNK).peekable();
    while let Some(chunk) = chunks.next() {
        write!(out, "\x1B_G{}q=2,m={};", std::mem::take(&mut keys), u8::from(chunks.peek().is_some()))?;
        out.extend([chunk, b"\x1B\\"].concat());
    }
    Ok(())
}

/// Draws the rows of characters in which `frame` differs from the one `shown`.
pub fn write_sixel(
    frame: &Frame,
    shown: Option<&Frame>,
    area: Rect,
    cell: Size,
    out: &mut Vec<u8>,
) -> io::Result<()> {
    let cells = (area.width.min(SIXEL_LARGEST.0 / cell.0), area.height.min(SIXEL_LARGEST.1 / cell.1));
    let inner = Rect::centred(cells, (area.width, area.height));
    let (width, height) = (cells.0 * cell.0, cells.1 * cell.1);
    let line = |y: usize| y * frame.height / height * frame.width;
    let pixels = |y: usize| line(y)..line(y) + frame.width;
    let differs = |y| shown.is_none_or(|shown| shown.pixels.get(pixels(y)) != frame.pixels.get(pixels(y)));
    let Some(changed) = changed_span(height, differs) else { return Ok(()) };
    let rows = changed.start / cell.1 * cell.1..changed.end.next_multiple_of(cell.1);

    let (colours, indices) = index_colours(&frame.pixels, u32::MAX)
        .or_else(|| index_colours(&frame.pixels, EIGHT_BIT_COLOUR))
        .unwrap_or_default();
    move_to((area.left + inner.left, area.top + inner.top + rows.start / cell.1), out)?;
    write!(out, "\x1BP0;1q\"1;1;{width};{}", rows.len())?;
    for (index, &colour) in colours.iter().enumerate() {
        let [red, green, blue] = rgb(colour).map(|level| (u32::from(level) * 100 + 127) / 255);
        write!(out, "#{index};2;{red};{green};{blue}")?;
    }
    let columns: Vec<_> = (0..width).map(|x| x * frame.width / width).collect();
    for top in rows.clone().step_by(SIXEL_HEIGHT) {
        if top > rows.start {
            out.push(b'-');
        }
        let band = top..rows.end.min(top + SIXEL_HEIGHT);
        write_band(band, &columns, |y| &indices[pixels(y)], out)?;
    }
    out.write_all(b"\x1B\\")
}

/// Up to six rows, in one pass for each colour.
fn write_band<'a>(
    rows: Range<usize>,
    columns: &[usize],
    row: impl Fn(usize) -> &'a [u8],
    out: &mut Vec<u8>,
) -> io::Result<()> {
    let mut passes = vec![Vec::new(); SIXEL_REGISTERS];
    for (bit, row) in rows.map(row).enumerate() {
        for (x, &column) in columns.iter().enumerate() {
            let pass = &mut passes[usize::from(row[column])];
            pass.resize(pass.len().max(x + 1), 0_u8);
            pass[x] |= 1 << bit;
        }
    }
    for (colour, pass) in passes.iter().enumerate().filter(|(_, pass)| !pass.is_empty()) {
        write!(out, "#{colour}")?;
        for run in pass.chunk_by(|a, b| a == b) {
            match run.len() {
                ..=3 => out.extend(run.iter().map(|dots| b'?' + dots)),
                length => write!(out, "!{length}{}", char::from(b'?' + run[0]))?,
            }
        }
        out.push(b'$');
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    const AREA: Rect = Rect { left: 3, top: 1, width: 1, height: 2 };

    fn frame(width: usize, pixels: Vec<u32>) -> Frame {
        Frame { width, height: pixels.len() / width, pixels, changed: false }
    }

    #[test]
    fn sixels_are_sent_for_the_changed_rows_only() {
        let (old, new) = (frame(2, vec![0; 4]), frame(2, vec![0, 0, 0, 0xFF_8000]));
        let mut out = Vec::new();
        write_sixel(&new, Some(&old), AREA, (8, 8), &mut out).unwrap();
        let expected =
            "\x1B[3;4H\x1BP0;1q\"1;1;8;8#0;2;0;0;0#1;2;100;50;0#0!4~$#1!4?!4~$-#0!4B$#1!4?!4B$\x1B\\";
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }

    #[test]
    fn a_kitty_picture_comes_in_chunks_that_unpack_to_its_pixels() {
        let noise = frame(640, (0..6400_u32).map(|index| index.wrapping_mul(0x9E37_79B1) >> 8).collect());
        let mut out = Vec::new();
        write_kitty(&noise, AREA, &mut out).unwrap();
        let text = String::from_utf8(out).unwrap();
        let chunks: Vec<_> =
            text.split("\x1B_G").skip(1).map(|chunk| chunk.split_once(';').unwrap()).collect();
        assert!(chunks[0].0.ends_with("s=640,v=10,c=1,r=2,q=2,m=1") && chunks.last().unwrap().0 == "q=2,m=0");
        let packed = BASE64_STANDARD
            .decode(String::from_iter(chunks.iter().map(|chunk| chunk.1.trim_end_matches("\x1B\\"))));
        let mut bytes = Vec::new();
        flate2::read::ZlibDecoder::new(&packed.unwrap()[..]).read_to_end(&mut bytes).unwrap();
        assert_eq!(bytes, Vec::from_iter(noise.pixels.into_iter().flat_map(rgb)));
    }
}
