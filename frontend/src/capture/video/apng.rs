//! Animated PNG.

use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom};
use std::path::Path;

use anyhow::Result;
use emu_core::Time;
use png::{AnimationControl, BlendOp, ColorType, DeflateCompression, Filter, Writer};

use super::patch::{Patch, UNCHANGED};
use super::reel::{CANVAS, Encoder, Pace};
use crate::raster::rgb;

const TICKS_PER_SECOND: u16 = 1000;
/// The count of frames comes before them, so it is first given as the most that there can be.
const MOST_FRAMES: u32 = i32::MAX as u32;
/// After the signature and the IHDR chunk.
const ANIMATION_CONTROL: SeekFrom = SeekFrom::Start(8 + 25);

pub struct Apng {
    writer: Writer<BufWriter<File>>,
    file: File,
    frames: u32,
}

impl Apng {
    pub fn create(path: &Path) -> Result<Self> {
        let file = File::create(path)?;
        let mut encoder =
            png::Encoder::new(BufWriter::new(file.try_clone()?), CANVAS.0 as u32, CANVAS.1 as u32);
        encoder.set_color(ColorType::Rgba);
        encoder.set_deflate_compression(DeflateCompression::Level(4));
        // Every other row is the same as the one above.
        encoder.set_filter(Filter::Up);
        encoder.set_animated(MOST_FRAMES, 0)?;
        encoder.set_blend_op(BlendOp::Over)?;
        Ok(Self { writer: encoder.write_header()?, file, frames: 0 })
    }
}

impl Encoder for Apng {
    fn pace(&self) -> Pace {
        Pace { tick: Time::from_millis(1), shortest: 11, longest: u16::MAX }
    }

    fn write(&mut self, old: &[u32], new: &[u32], ticks: u16) -> Result<()> {
        let (Patch { area, changes, .. }, writer) = (Patch::between(old, new), &mut self.writer);
        writer.reset_frame_position()?;
        writer.set_frame_dimension(area.width as u32, area.height as u32)?;
        writer.set_frame_position(area.left as u32, area.top as u32)?;
        writer.set_frame_delay(ticks, TICKS_PER_SECOND)?;
        let rgba = |pixel| match (pixel, rgb(pixel)) {
            (UNCHANGED, _) => [0; 4],
            (_, [red, green, blue]) => [red, green, blue, u8::MAX],
        };
        self.frames += 1;
        Ok(writer.write_image_data(Vec::from_iter(changes.into_iter().map(rgba)).as_flattened())?)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.writer.finish()?;
        self.file.seek(ANIMATION_CONTROL)?;
        Ok(AnimationControl { num_frames: self.frames, num_plays: 0 }.encode(&mut self.file)?)
    }
}
