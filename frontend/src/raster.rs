//! What the window, the terminal and videos all do with pixels. A colour is 00RRGGBBh.

use std::collections::BTreeMap;
use std::ops::Range;

/// Width and height.
pub type Size = (usize, usize);

/// The shape of a PC's monitor, which every video mode fills.
const ASPECT: Size = (4, 3);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub left: usize,
    pub top: usize,
    pub width: usize,
    pub height: usize,
}

impl Rect {
    pub fn whole(size: Size) -> Self {
        Self::centred(size, size)
    }

    /// In the middle of `room`, or from its corner if it is too large.
    pub fn centred((width, height): Size, room: Size) -> Self {
        Self { left: room.0.saturating_sub(width) / 2, top: room.1.saturating_sub(height) / 2, width, height }
    }

    /// The largest monitor that `room` holds.
    pub fn fit(room: Size) -> Self {
        Self::centred(
            (room.0.min(room.1 * ASPECT.0 / ASPECT.1), room.1.min(room.0 * ASPECT.1 / ASPECT.0)),
            room,
        )
    }
}

pub fn rgb(colour: u32) -> [u8; 3] {
    let [_, channels @ ..] = colour.to_be_bytes();
    channels
}

/// From the first of `length` places that `differs` to the last.
pub fn changed_span(length: usize, differs: impl Fn(usize) -> bool) -> Option<Range<usize>> {
    let first = (0..length).find(|&place| differs(place))?;
    Some(first..(first..length).rfind(|&place| differs(place))? + 1)
}

/// The colours in use and each pixel's number among them, if there are at most 256. Colours that agree in the
/// bits of `mask` count as one.
pub fn index_colours(pixels: &[u32], mask: u32) -> Option<(Vec<u32>, Vec<u8>)> {
    let (mut numbers, mut colours, mut indices) =
        (BTreeMap::new(), Vec::new(), Vec::with_capacity(pixels.len()));
    for run in pixels.chunk_by(|a, b| a == b) {
        let number = *numbers.entry(run[0] & mask).or_insert_with(|| {
            colours.push(run[0]);
            colours.len() - 1
        });
        indices.resize(indices.len() + run.len(), u8::try_from(number).ok()?);
    }
    Some((colours, indices))
}
