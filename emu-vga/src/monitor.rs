//! The frames that the beam paints.
//!
//! The monitor lags behind the beam. Just before anything changes it draws the lines that the beam has
//! passed, so a change in mid-frame shows where the beam was. It only watches: nothing emulated depends on it.

use emu_core::Time;

use crate::beam::Beam;
use crate::card::Card;
use crate::layout::{Blink, Format, Layout, Scan};
use crate::planes::Planes;
use crate::{Colour, Picture, Revision};

/// The cursor changes phase every 8 frames, and blinking text every 16.
const CURSOR_PHASE: u64 = 8;
const TEXT_PHASE: u64 = 16;

/// One frame, with a row for each scan line (320x400 in mode 13h). It fills a 4:3 screen whatever its size.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    pub width: usize,
    pub height: usize,
    /// 00RRGGBBh, in reading order.
    pub pixels: Vec<u32>,
    /// Whether it may differ from the frame that was last handed out.
    pub changed: bool,
}

impl From<&Picture> for Frame {
    fn from(picture: &Picture) -> Self {
        let pixels = picture.colours().map(Colour::packed).collect();
        Self { width: picture.width, height: picture.height, pixels, changed: true }
    }
}

/// What the monitor is plugged into.
pub(crate) struct Source<'a> {
    pub card: &'a Card,
    pub planes: &'a Planes,
    pub beam: &'a Beam,
    pub revision: Revision,
}

pub(crate) struct Monitor {
    /// The time before which the beam passes no further line.
    pub due: Time,
    screen: Option<Box<Screen>>,
}

impl Default for Monitor {
    fn default() -> Self {
        Self { due: Time::NEVER, screen: None }
    }
}

/// A copy is switched off, which keeps snapshots small.
impl Clone for Monitor {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Monitor {
    pub fn catch_up(&mut self, source: &Source<'_>, now: Time) {
        if let Some(screen) = &mut self.screen {
            let (shown, due) = source.beam.lines_shown(now);
            screen.scan_to(shown, source);
            self.due = due;
        }
    }

    /// Follows the beam into a new timing, under which lines are counted afresh.
    pub fn retime(&mut self, beam: &Beam, now: Time) {
        if let Some(screen) = &mut self.screen {
            (screen.next_line, self.due) = beam.lines_shown(now);
        }
    }

    /// The last whole frame. Switches the monitor on.
    pub fn frame(&mut self, source: &Source<'_>, now: Time) -> &Frame {
        let (shown, due) = source.beam.lines_shown(now);
        self.due = due;
        let screen = self.screen.get_or_insert_with(|| {
            // Paints a frame and what the beam has shown of the next, as if nothing had changed lately.
            let lines = source.beam.timing.lines;
            let mut screen = Box::new(Screen::new(source));
            screen.next_line = (shown / lines).saturating_sub(1) * lines;
            screen.scan_to(screen.next_line + lines + shown % lines, source);
            screen.next_line = shown;
            screen
        });
        screen.scan_to(shown, source);
        screen.finished.changed = std::mem::take(&mut screen.finished_is_new);
        &screen.finished
    }
}

struct Screen {
    /// Counted as `Beam::lines_shown` does.
    next_line: u64,
    /// The start address as the last vertical retrace found it.
    latched_start: u16,
    scan: Scan,
    blink: Blink,
    /// The palette, and its revision.
    colours: ([u32; 256], Option<u64>),
    painting: Frame,
    /// What each line of `painting` was drawn from, so that it is not drawn again from the same.
    drawn_from: Vec<Option<(Revision, Scan, Blink)>>,
    finished: Frame,
    finished_is_new: bool,
    buffer: Vec<u8>,
}

impl Screen {
    fn new(source: &Source<'_>) -> Self {
        Self {
            next_line: 0,
            latched_start: source.card.layout().start,
            scan: Scan::default(),
            blink: Blink::default(),
            colours: ([0; 256], None),
            painting: Frame::default(),
            drawn_from: Vec::new(),
            finished: Frame::default(),
            finished_is_new: false,
            buffer: Vec::new(),
        }
    }

    fn scan_to(&mut self, end: u64, source: &Source<'_>) {
        let layout = source.card.layout();
        let timing = &source.beam.timing;
        // Nothing has changed since `next_line`, so only the last frames matter: one to latch and one to show.
        let unseen_frames = (end.saturating_sub(self.next_line) / timing.lines).saturating_sub(3);
        self.next_line += unseen_frames * timing.lines;
        let (mut frame, mut line) = (self.next_line / timing.lines, self.next_line % timing.lines);
        while self.next_line < end {
            if line == 0 {
                self.begin_frame(&layout, frame);
            }
            if line < self.painting.height as u64 {
                self.draw_line(line as usize, &layout, source);
            }
            if line + 1 == (self.painting.height as u64).min(timing.lines) && self.painting.changed {
                self.finished.pixels.clone_from(&self.painting.pixels);
                (self.finished.width, self.finished.height) = (self.painting.width, self.painting.height);
                (self.painting.changed, self.finished_is_new) = (false, true);
            }
            // A line is drawn at its middle, so this is as near as the monitor comes to the start of retrace.
            if line + 1 == timing.retrace.start.clamp(1, timing.lines) {
                self.latched_start = layout.start;
            }
            self.next_line += 1;
            (frame, line) = if line + 1 == timing.lines { (frame + 1, 0) } else { (frame, line + 1) };
        }
    }

    fn begin_frame(&mut self, layout: &Layout, frame: u64) {
        self.scan = layout.first_scan(self.latched_start);
        let text = layout.format == Format::Text;
        self.blink = Blink {
            cursor_shown: text && frame & CURSOR_PHASE == 0,
            text_hidden: text && frame & TEXT_PHASE != 0,
        };
        let (width, height) = (layout.width(), usize::from(layout.lines.max(1)));
        if (width, height) != (self.painting.width, self.painting.height) {
            self.painting = Frame { width, height, pixels: vec![0; width * height], changed: true };
            self.drawn_from = vec![None; height];
        }
    }

    fn draw_line(&mut self, line: usize, layout: &Layout, source: &Source<'_>) {
        let scan = self.scan;
        self.scan = layout.next_scan(scan);
        let from = (source.revision, scan, self.blink);
        if self.drawn_from[line].replace(from) == Some(from) {
            return;
        }
        if self.colours.1 != Some(source.revision.palette) {
            self.colours = (source.card.palette().map(Colour::packed), Some(source.revision.palette));
        }
        let values = layout.draw(source.planes, scan, self.blink, &mut self.buffer);
        let row = &mut self.painting.pixels[line * self.painting.width..][..self.painting.width];
        let mut difference = 0;
        for (pixel, &value) in row.iter_mut().zip(values) {
            let colour = self.colours.0[usize::from(value)];
            difference |= std::mem::replace(pixel, colour) ^ colour;
        }
        self.painting.changed |= difference != 0;
    }
}
