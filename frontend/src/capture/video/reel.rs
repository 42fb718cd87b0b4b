//! Turns frames of any mode into pictures of one size, each with how long it lasts.

use std::mem;

use anyhow::Result;
use emu_core::Time;
use emu_vga::Frame;

use super::patch::UNCHANGED;
use crate::raster::Size;

/// It is 4:3, and has a row for every row of any standard mode. Text loses only its ninth dot.
pub const CANVAS: Size = (640, 480);

/// How a format counts time.
#[derive(Clone, Copy)]
pub struct Pace {
    pub tick: Time,
    /// Browsers slow down a picture that lasts fewer ticks than this.
    pub shortest: u16,
    /// A picture that has lasted this long is written without waiting for the next.
    pub longest: u16,
}

pub trait Encoder: Send {
    fn pace(&self) -> Pace;
    /// Follows the picture `old` with `new`.
    fn write(&mut self, old: &[u32], new: &[u32], ticks: u16) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<()>;
}

pub struct Reel {
    encoder: Box<dyn Encoder>,
    /// The canvas as it has been written. At first every pixel differs from any colour.
    written: Vec<u32>,
    /// The picture that is written next, once it is known how long it lasts.
    pending: Vec<u32>,
    /// The tick at which it begins, and the latest that has been reached.
    ticks: (u64, u64),
}

impl Reel {
    pub fn new(encoder: Box<dyn Encoder>) -> Self {
        Self { encoder, written: vec![UNCHANGED; CANVAS.0 * CANVAS.1], pending: Vec::new(), ticks: (0, 0) }
    }

    pub fn add(&mut self, at: Time, frame: &Frame) -> Result<()> {
        let (pace, picture) = (self.encoder.pace(), stretch(frame));
        self.ticks.1 = at / pace.tick;
        let enough = if picture == self.pending { pace.longest } else { pace.shortest };
        if self.ticks.1 - self.ticks.0 >= enough.into() {
            self.flush()?;
        }
        self.pending = picture;
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        if self.ticks.1 > self.ticks.0 || self.pending != self.written {
            self.ticks.1 = self.ticks.1.max(self.ticks.0 + u64::from(self.encoder.pace().shortest));
            self.flush()?;
        }
        self.encoder.finish()
    }

    /// A long wait takes several pictures, since the formats count ticks in 16 bits.
    fn flush(&mut self) -> Result<()> {
        let mut left = self.ticks.1 - mem::replace(&mut self.ticks.0, self.ticks.1);
        while left > 0 {
            let ticks = u16::try_from(left).unwrap_or(u16::MAX / 2);
            self.encoder.write(&self.written, &self.pending, ticks)?;
            self.written.clone_from(&self.pending);
            left -= u64::from(ticks);
        }
        Ok(())
    }
}

/// By the nearest pixel, so that no colour is made up.
fn stretch(frame: &Frame) -> Vec<u32> {
    let columns: Vec<_> = (0..CANVAS.0).map(|x| x * frame.width / CANVAS.0).collect();
    let mut picture = Vec::with_capacity(CANVAS.0 * CANVAS.1);
    for y in 0..CANVAS.1 {
        let row = &frame.pixels[y * frame.height / CANVAS.1 * frame.width..][..frame.width];
        picture.extend(columns.iter().map(|&x| row.get(x).copied().unwrap_or(0)));
    }
    picture
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{self, Sender};

    use super::super::patch::Patch;
    use super::*;
    use crate::raster::Rect;

    impl Encoder for Sender<(Rect, u16)> {
        fn pace(&self) -> Pace {
            Pace { tick: Time::from_millis(10), shortest: 2, longest: u16::MAX }
        }

        fn write(&mut self, old: &[u32], new: &[u32], ticks: u16) -> Result<()> {
            Ok(self.send((Patch::between(old, new).area, ticks))?)
        }

        fn finish(self: Box<Self>) -> Result<()> {
            Ok(())
        }
    }

    /// Each frame is given by its millisecond and by the colour of the last of its four pixels.
    fn written(frames: impl IntoIterator<Item = (u64, u32)>) -> Vec<(Rect, u16)> {
        let (encoder, patches) = mpsc::channel();
        let mut reel = Reel::new(Box::new(encoder));
        for (at, colour) in frames {
            let frame = Frame { width: 2, height: 2, pixels: vec![0, 0, 0, colour], changed: true };
            reel.add(Time::from_millis(at), &frame).unwrap();
        }
        reel.finish().unwrap();
        patches.iter().collect()
    }

    #[test]
    fn only_what_changed_is_written() {
        let corner = Rect { left: 320, top: 240, width: 320, height: 240 };
        assert_eq!(written([(0, 1), (500, 1), (700, 2), (1000, 2)]), [(Rect::fit(CANVAS), 70), (corner, 30)]);
    }

    #[test]
    fn no_time_is_lost_and_no_picture_is_too_short() {
        for (frames, total) in [
            ((0..=70).map(|frame| (frame * 100 / 7, frame as u32)).collect(), 100),
            (vec![(0, 1), (655_370, 1)], 65_537),
        ] {
            let ticks: Vec<_> = written(frames).iter().map(|&(_, ticks)| u64::from(ticks)).collect();
            assert!(ticks.iter().all(|&ticks| ticks >= 2));
            assert!((total..=total + 2).contains(&ticks.iter().sum::<u64>()), "{ticks:?}");
        }
    }
}
