//! What differs between two pictures of the canvas.

use super::reel::CANVAS;
use crate::raster::{Rect, changed_span};

/// No colour.
pub const UNCHANGED: u32 = u32::MAX;

pub struct Patch {
    pub area: Rect,
    pub pixels: Vec<u32>,
    /// The same pixels, with [`UNCHANGED`] for those that were so before.
    pub changes: Vec<u32>,
}

impl Patch {
    /// The smallest rectangle, of at least a pixel, that turns `old` into `new`.
    pub fn between(old: &[u32], new: &[u32]) -> Self {
        let row = |y: usize| y * CANVAS.0..(y + 1) * CANVAS.0;
        let rows = changed_span(CANVAS.1, |y| old[row(y)] != new[row(y)]).unwrap_or(0..1);
        let differs = |x: usize| rows.clone().any(|y| old[y * CANVAS.0 + x] != new[y * CANVAS.0 + x]);
        let columns = changed_span(CANVAS.0, differs).unwrap_or(0..1);
        let area = Rect { left: columns.start, top: rows.start, width: columns.len(), height: rows.len() };
        let (mut pixels, mut changes) = (Vec::new(), Vec::new());
        for y in rows {
            let [old, new] = [old, new].map(|picture| &picture[row(y)][columns.clone()]);
            pixels.extend(new);
            changes.extend(old.iter().zip(new).map(|(&old, &new)| if old == new { UNCHANGED } else { new }));
        }
        Self { area, pixels, changes }
    }
}
