//! The kinds of difference, and those that are meant.

use std::str::FromStr;

/// In the order in which they are named, when several things differ in one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Stall,
    Mode,
    Console,
    File,
    Sound,
    Palette,
    Pixels,
    Exit,
    Timing,
}

impl Kind {
    pub const ALL: [Self; 9] = [
        Self::Stall,
        Self::Mode,
        Self::Console,
        Self::File,
        Self::Sound,
        Self::Palette,
        Self::Pixels,
        Self::Exit,
        Self::Timing,
    ];

    pub fn name(self) -> &'static str {
        ["stall", "mode", "console", "file", "sound", "palette", "pixels", "exit", "timing"][self as usize]
    }
}

/// One thing to leave out of the comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ignored {
    Kind(Kind),
    Area { x: usize, y: usize, width: usize, height: usize },
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum IgnoredError {
    #[error("a stall cannot be ignored, since nothing follows it; end the run sooner with --for")]
    Stall,
    #[error(
        "write an area as X,Y,WIDTH,HEIGHT in pixels, or one of mode, console, file, sound, palette, pixels, exit \
         and timing"
    )]
    Unknown,
}

impl FromStr for Ignored {
    type Err = IgnoredError;

    fn from_str(text: &str) -> Result<Self, IgnoredError> {
        let numbers: Option<Vec<u16>> = text.split(',').map(|number| number.trim().parse().ok()).collect();
        match (Kind::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text)), numbers.as_deref())
        {
            (Some(Kind::Stall), _) => Err(IgnoredError::Stall),
            (Some(kind), _) => Ok(Self::Kind(kind)),
            (_, Some(&[x, y, width @ 1..=u16::MAX, height @ 1..=u16::MAX])) => {
                Ok(Self::Area { x: x.into(), y: y.into(), width: width.into(), height: height.into() })
            }
            _ => Err(IgnoredError::Unknown),
        }
    }
}

/// What is ignored is not output at all, so it does not end a step either.
#[derive(Clone, Debug, Default)]
pub struct Ignore(pub Vec<Ignored>);

impl Ignore {
    pub fn heeds(&self, kind: Kind) -> bool {
        !self.0.contains(&Ignored::Kind(kind))
    }

    /// Clears the ignored areas of a picture.
    pub fn blank(&self, pixels: &mut [u8], picture_width: usize) {
        for &ignored in &self.0 {
            if let Ignored::Area { x, y, width, height } = ignored {
                for row in pixels.chunks_mut(picture_width).skip(y).take(height) {
                    row.iter_mut().skip(x).take(width).for_each(|pixel| *pixel = 0);
                }
            }
        }
    }
}
