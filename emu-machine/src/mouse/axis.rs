//! One of the driver's two coordinates.

use serde::{Deserialize, Serialize};

/// The screen's extent along an axis.
#[derive(Clone, Copy)]
pub struct Scale {
    pub pixels: u16,
    pub units: u16,
}

impl Scale {
    pub fn units(self, pixels: impl Into<i64>) -> i32 {
        (pixels.into() * i64::from(self.units) / i64::from(self.pixels.max(1))) as i32
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Axis {
    exact: i16,
    minimum: i16,
    maximum: i16,
    /// Programs see positions rounded down to a multiple of this power of two.
    step: u16,
    /// The motion counter, what it is owed in eighths, and its counts for each eight units.
    pub mickeys: i16,
    eighths: u8,
    pub ratio: u16,
}

impl Axis {
    pub fn position(self) -> i16 {
        self.exact & self.step.wrapping_neg() as i16
    }

    pub fn maximum(self) -> i16 {
        self.maximum
    }

    pub fn place(&mut self, position: i32) {
        self.exact = position.min(self.maximum.into()).max(self.minimum.into()) as i16;
    }

    /// The limits may come in either order.
    pub fn set_range(&mut self, one: i16, other: i16) {
        (self.minimum, self.maximum) = (one.min(other), one.max(other));
        self.place(self.exact.into());
    }

    pub fn fit(&mut self, size: u16, step: u16) {
        self.step = step;
        self.set_range(0, size as i16 - 1);
    }

    pub fn centre(&mut self) {
        self.place((i32::from(self.maximum) + 1) / 2);
    }

    pub fn move_by(&mut self, units: i32) {
        let eighths = i64::from(units) * i64::from(self.ratio) + i64::from(self.eighths);
        self.mickeys = self.mickeys.wrapping_add((eighths >> 3) as i16);
        self.eighths = eighths as u8 & 7;
        self.place(i32::from(self.exact) + units);
    }

    /// A program that draws its `own_pointer` may use any units, and only its range tells which.
    pub fn point_at(&mut self, pixel: u16, scale: Scale, own_pointer: bool) {
        let (minimum, maximum) = (i32::from(self.minimum), i32::from(self.maximum));
        let (pixels, units) = (i32::from(scale.pixels), i32::from(scale.units));
        self.place(if own_pointer && (pixels * 3 / 4..=pixels).contains(&maximum) {
            pixel.into()
        } else if maximum > units + units / 8 || minimum < -units / 8 {
            // The range is larger than the screen, and all of it must be within reach.
            minimum
                + (i64::from(pixel) * i64::from(maximum - minimum) / i64::from((pixels - 1).max(1))) as i32
        } else {
            scale.units(pixel)
        });
    }
}
