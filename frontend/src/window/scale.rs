//! Fits a picture into a window as a 4:3 monitor showed it.
//!
//! Each window pixel takes the colours of the picture's pixels in the proportion that they cover
//! it. Edges stay sharp, and no row or column looks thicker than its neighbours.

use crate::raster::{Rect, Size};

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

/// A window's pixels, kept up to date row by row.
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

    /// Takes in a picture, and says whether the window's pixels changed.
    pub fn update(&mut self, pixels: &[u32], size: Size, window_size: Size) -> bool {
        let resized = (size, window_size) != (self.source_size, self.window_size);
        if resized {
            *self = Self::new(size, window_size);
        }
        let Rect { left, top, width, .. } = self.viewport;
        if width == 0 || pixels.is_empty() {
            return resized;
        }
        let mut changed = vec![false; size.1];
        let kept = self.source.chunks_exact_mut(size.0).zip(self.widened.chunks_exact_mut(width));
        for ((row, (old, wide)), changed) in pixels.chunks_exact(size.0).zip(kept).zip(&mut changed) {
            if row != old {
                *changed = true;
                old.copy_from_slice(row);
                for (pixel, tap) in wide.iter_mut().zip(&self.columns) {
                    *pixel = mix(row[tap.first], row[tap.second], tap.second_weight);
                }
            }
        }
        let wide = |row: usize| &self.widened[row * width..][..width];
        for (line, tap) in self.window.chunks_exact_mut(window_size.0).skip(top).zip(&self.rows) {
            let line = &mut line[left..][..width];
            if tap.first == tap.second && changed[tap.first] {
                line.copy_from_slice(wide(tap.first));
            } else if changed[tap.first] || changed[tap.second] {
                for (pixel, (&above, &below)) in
                    line.iter_mut().zip(wide(tap.first).iter().zip(wide(tap.second)))
                {
                    *pixel = mix(above, below, tap.second_weight);
                }
            }
        }
        resized || changed.contains(&true)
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
        assert!(scaler.update(pixels, MODE_13H, window_size));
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
        assert!(!scaler.update(&pixels, MODE_13H, (801, 599)));
        pixels[12_345] = WHITE;
        assert!(scaler.update(&pixels, MODE_13H, (801, 599)));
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
