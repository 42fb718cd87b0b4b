//! Animated GIF.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use emu_core::Time;
use gif::{DisposalMethod, Frame, Repeat};

use super::patch::{Patch, UNCHANGED};
use super::reel::{CANVAS, Encoder, Pace};
use crate::raster::{index_colours, rgb};

/// From 1, the best, to 30.
const QUANTISER_SPEED: i32 = 20;

pub struct Gif(gif::Encoder<BufWriter<File>>);

impl Gif {
    pub fn create(path: &Path) -> Result<Self> {
        let file = BufWriter::new(File::create(path)?);
        let mut encoder = gif::Encoder::new(file, CANVAS.0 as u16, CANVAS.1 as u16, &[])?;
        encoder.set_repeat(Repeat::Infinite)?;
        Ok(Self(encoder))
    }
}

impl Encoder for Gif {
    fn pace(&self) -> Pace {
        Pace { tick: Time::from_millis(10), shortest: 2, longest: u16::MAX }
    }

    fn write(&mut self, old: &[u32], new: &[u32], ticks: u16) -> Result<()> {
        let Patch { area, pixels, changes } = &Patch::between(old, new);
        let (width, height) = (area.width as u16, area.height as u16);
        let indexed = |pixels: &[u32]| {
            let (colours, indices) = index_colours(pixels, u32::MAX)?;
            let transparent = colours.iter().position(|&colour| colour == UNCHANGED).map(|index| index as u8);
            let palette: Vec<_> = colours.into_iter().flat_map(rgb).collect();
            Some(Frame::from_palette_pixels(width, height, indices, palette, transparent))
        };
        // All 256 colours leave no number for a gap. More come of changing the palette in mid-frame.
        let frame = indexed(changes).or_else(|| indexed(pixels)).unwrap_or_else(|| {
            let bytes: Vec<_> = pixels.iter().copied().flat_map(rgb).collect();
            Frame::from_rgb_speed(width, height, &bytes, QUANTISER_SPEED)
        });
        let (left, top) = (area.left as u16, area.top as u16);
        Ok(self.0.write_frame(&Frame { left, top, delay: ticks, dispose: DisposalMethod::Keep, ..frame })?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(self.0.into_inner()?.flush()?)
    }
}
