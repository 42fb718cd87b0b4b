//! Fits a picture into a window as a 4:3 monitor showed it.
//!
//! Each window pixel takes the colours of the picture's pixels in the proportion that they cover
//! it. Edges stay sharp, and no row or column looks thicker than its neighbours.

use std::ops::Range;

use crate::raster::{Rect, Size, changed_span};

/// The weight of a pixel that covers the whole of another.
const WHOLE: usize = 256;

/// The one or two neighbouring source pixels under a window pixel, along one axis.
#[derive(Clone, Copy)]
struct Tap {
    first: usize,
    second: usize,
    second_weight: u32,
}

fn taps(source: usize, target: usize) -> Vec<Tap> {
    let tap = |index: usize| {
        // In these units a source pixel is `target` long, and a window pixel `source` long.
        let start = index * source;
        let first = start / target;
        let spill = (start + source).saturating_sub((first + 1) * target);
        let second = if spill == 0 { first } else { first + 1 };
        Tap { first, second, second_weight: (spill * WHOLE / source) as u32 }
    };
    (0..target).map(tap).collect()
}

/// Mixes two `0x00RRGGBB` colours.
fn mix(first: u32, second: u32, second_weight: u32) -> u32 {
    let channels = |mask: u32| {
        let sum = (first & mask) * (WHOLE as u32 - second_weight) + (second & mask) * second_weight;
        (sum / WHOLE as u32) & mask
    };
    channels(0xFF_00FF) | channels(0x00_FF00)
}

/// A window's pixels, of which only those that change are worked out again.
#[derive(Default)]
pub struct Scaler {
    source_size: Size,
    window_size: Size,
    viewport: Rect,
    columns: Vec<Tap>,
    rows: Vec<Tap>,
    source: Vec<u32>,
    /// The source's rows at the viewport's width.
    widened: Vec<u32>,
    window: Vec<u32>,
}

impl Scaler {
    fn new(source_size: Size, window_size: Size) -> Self {
        let viewport = Rect::fit(window_size);
        Self {
            source_size,
            window_size,
            viewport,
            columns: taps(source_size.0, viewport.width),
            rows: taps(source_size.1, viewport.height),
            source: vec![0; source_size.0 * source_size.1],
            widened: vec![0; viewport.width * source_size.1],
            window: vec![0; window_size.0 * window_size.1],
        }
    }

    /// Takes in a picture, and gives the parts of the window that changed.
    pub fn update(&mut self, pixels: &[u32], size: Size, window_size: Size) -> Vec<Rect> {
        let resized = (size, window_size) != (self.source_size, self.window_size);
        if resized {
            *self = Self::new(size, window_size);
        }
        let mut areas = Vec::new();
        if self.viewport.width > 0 && !pixels.is_empty() {
            let changed = self.widen(pixels);
            areas = self.heighten(&changed);
        }
        if resized { vec![Rect::whole(window_size)] } else { areas }
    }

    /// Gives the viewport's columns that changed in each of the source's rows.
    fn widen(&mut self, pixels: &[u32]) -> Vec<Option<Range<usize>>> {
        let (width, wide_width) = (self.source_size.0, self.viewport.width);
        let mut changed = vec![None; self.source_size.1];
        for (y, (row, old)) in pixels.chunks_exact(width).zip(self.source.chunks_exact_mut(width)).enumerate()
        {
            let Some(span) = (row != old).then(|| changed_span(width, |x| row[x] != old[x])).flatten() else {
                continue;
            };
            old.copy_from_slice(row);
            let first = self.columns.partition_point(|tap| tap.second < span.start);
            let columns = first..self.columns.partition_point(|tap| tap.first < span.end).max(first);
            let (earlier, wide) = self.widened.split_at_mut(y * wide_width);
            let wide = &mut wide[columns.clone()];
            // Most modes show every row twice.
            if y > 0 && *row == pixels[(y - 1) * width..][..width] {
                wide.copy_from_slice(&earlier[(y - 1) * wide_width..][columns.clone()]);
            } else {
                for (pixel, tap) in wide.iter_mut().zip(&self.columns[first..]) {
                    *pixel = match tap.second_weight {
                        0 => row[tap.first],
                        weight => mix(row[tap.first], row[tap.second], weight),
                    };
                }
            }
            changed[y] = Some(columns);
        }
        changed
    }

    fn heighten(&mut self, changed: &[Option<Range<usize>>]) -> Vec<Rect> {
        let Rect { left, top, width, .. } = self.viewport;
        let mut areas: Vec<Rect> = Vec::new();
        for (y, tap) in (top..).zip(&self.rows) {
            let spans = [tap.first, tap.second].into_iter().filter_map(|row| changed[row].clone());
            let Some(columns) = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)) else { continue };
            let wide = |row: usize| &self.widened[row * width..][columns.clone()];
            let line = &mut self.window[y * self.window_size.0 + left..][columns.clone()];
            if tap.first == tap.second || wide(tap.first) == wide(tap.second) {
                line.copy_from_slice(wide(tap.first));
            } else {
                for (pixel, (&above, &below)) in
                    line.iter_mut().zip(wide(tap.first).iter().zip(wide(tap.second)))
                {
                    *pixel = mix(above, below, tap.second_weight);
                }
            }
            let (start, end) = (left + columns.start, left + columns.end);
            match areas.last_mut().filter(|area| area.top + area.height == y) {
                Some(area) => {
                    let (start, end) = (start.min(area.left), end.max(area.left + area.width));
                    *area = Rect { left: start, width: end - start, height: area.height + 1, ..*area };
                }
                None => areas.push(Rect { left: start, top: y, width: end - start, height: 1 }),
            }
        }
        areas
    }

    pub fn pixels(&self) -> &[u32] {
        &self.window
    }

    pub fn window_size(&self) -> Size {
        self.window_size
    }

    /// The pixel of a picture of `size` that lies at a place in the window, or nearest to it.
    pub fn position(&self, (x, y): (usize, usize), size: Size) -> Option<(usize, usize)> {
        let Rect { left, top, width, height } = self.viewport;
        let along = |offset: usize, shown: usize, pixels: usize| {
            Some(offset.min(shown.checked_sub(1)?) * pixels / shown)
        };
        along(x.saturating_sub(left), width, size.0).zip(along(y.saturating_sub(top), height, size.1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODE_13H: Size = (320, 200);
    const WHITE: u32 = 0xFF_FFFF;

    fn scaled(pixels: &[u32], window_size: Size) -> Scaler {
        let mut scaler = Scaler::default();
        assert_eq!(scaler.update(pixels, MODE_13H, window_size), [Rect::whole(window_size)]);
        scaler
    }

    #[test]
    fn mode_13h_on_a_wide_screen_is_four_to_three_with_bars_at_the_sides() {
        let scaler = scaled(&[WHITE; 64_000], (1920, 1080));
        for (index, &pixel) in scaler.pixels().iter().enumerate() {
            assert_eq!(pixel, if (240..1680).contains(&(index % 1920)) { WHITE } else { 0 });
        }
        assert_eq!(Rect::fit((640, 1000)), Rect { left: 0, top: 260, width: 640, height: 480 });
    }

    #[test]
    fn every_row_gives_the_same_light_and_keeps_a_sharp_core() {
        for row in 100..105 {
            let mut pixels = vec![0; 64_000];
            pixels[row * 320..][..320].fill(WHITE);
            let scaler = scaled(&pixels, (960, 720));
            let column: Vec<u32> = scaler.pixels().iter().step_by(960).map(|pixel| pixel & 0xFF).collect();
            assert!(column.iter().sum::<u32>().abs_diff(255 * 720 / 200) <= 3);
            assert!(column.iter().filter(|&&light| light == 255).count() >= 2);
        }
    }

    #[test]
    fn a_partial_update_equals_a_whole_one_and_an_unchanged_picture_is_not_redrawn() {
        let mut pixels: Vec<u32> = (0..64_000).map(|index| index * 251).collect();
        let mut scaler = scaled(&pixels, (801, 599));
        assert_eq!(scaler.update(&pixels, MODE_13H, (801, 599)), []);
        pixels[12_345] = WHITE;
        assert_eq!(
            scaler.update(&pixels, MODE_13H, (801, 599)),
            [Rect { left: 462, top: 113, width: 3, height: 4 }]
        );
        assert!(scaler.pixels() == scaled(&pixels, (801, 599)).pixels());
    }

    #[test]
    fn any_window_size_works() {
        for size in [(0, 0), (1, 1), (2, 1), (1, 500), (100, 75), (319, 199)] {
            assert_eq!(scaled(&[WHITE; 64_000], size).pixels().len(), size.0 * size.1);
        }
    }

    #[test]
    fn the_pointer_maps_to_the_picture() {
        let scaler = scaled(&[0; 64_000], (1920, 1080));
        assert_eq!(scaler.position((960, 540), MODE_13H), Some((160, 100)));
        assert_eq!(scaler.position((5, 0), MODE_13H), Some((0, 0)));
        assert_eq!(scaler.position((1919, 1079), MODE_13H), Some((319, 199)));
    }
}
