//! The picture that video memory and the registers describe at one instant, wherever the beam is.

use std::fmt;

use crate::layout::{Blink, Format, Layout};
use crate::planes::Planes;

/// Red, green and blue as the DAC holds them, from 0 to 63.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Colour(pub [u8; 3]);

impl Colour {
    /// One of the sixteen colours of IBM's RGBI monitor, which turns dark yellow into brown.
    pub fn from_irgb(irgb: u8) -> Self {
        let level = |bit: u8| (irgb >> bit & 1) * 42 + (irgb >> 3 & 1) * 21;
        Self([level(2), if irgb == 6 { 21 } else { level(1) }, level(0)])
    }

    /// With components from 0 to 255.
    pub fn rgb(self) -> [u8; 3] {
        self.0.map(|value| value << 2 | value >> 4)
    }

    /// As 00RRGGBBh.
    pub fn packed(self) -> u32 {
        let [red, green, blue] = self.rgb();
        u32::from_be_bytes([0, red, green, blue])
    }
}

/// The colour shown for each pixel value, after the Attribute Controller, the PEL mask and the DAC.
/// Values that the mode cannot produce are black, as all are while the screen is off.
pub type Palette = [Colour; 256];

/// The video mode as the registers make it, in its own pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mode {
    pub format: Format,
    pub width: usize,
    pub height: usize,
}

impl Mode {
    pub(crate) fn of(layout: &Layout) -> Self {
        Self { format: layout.format, width: layout.width(), height: layout.height() }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format = match self.format {
            Format::Text => "text",
            Format::Planar => "planar graphics",
            Format::Interleaved => "4-colour graphics",
            Format::Monochrome => "2-colour graphics",
            Format::Packed => "256-colour graphics",
        };
        write!(f, "{}x{} {format}", self.width, self.height)
    }
}

/// The screen in the mode's own pixels, without a border or cursor, and with blinking text lit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Picture {
    pub width: usize,
    pub height: usize,
    /// Indices into `palette`, in reading order.
    pub pixels: Vec<u8>,
    pub palette: Palette,
}

impl Picture {
    pub(crate) fn draw(layout: &Layout, planes: &Planes, palette: Palette) -> Self {
        let (width, height) = (layout.width(), layout.height());
        let mut pixels = Vec::with_capacity(width * height);
        let mut buffer = Vec::new();
        for scan in layout.rows() {
            pixels.extend_from_slice(layout.draw(planes, scan, Blink::default(), &mut buffer));
        }
        Self { width, height, pixels, palette }
    }

    /// Every pixel's colour, in reading order.
    pub fn colours(&self) -> impl Iterator<Item = Colour> {
        self.pixels.iter().map(|&pixel| self.palette[usize::from(pixel)])
    }

    /// Three bytes for each pixel, as an image file holds them.
    pub fn rgb(&self) -> Vec<u8> {
        self.colours().flat_map(Colour::rgb).collect()
    }
}
