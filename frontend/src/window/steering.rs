//! The captured pointer, for games that steer by the mouse's motion. It is put back in the middle of the
//! window at each look, so it never meets an edge.

use anyhow::Result;

use super::x11::Server;
use crate::live::{Event, MENU_KEY};
use crate::raster::{Rect, Size};

pub struct Steering {
    buttons: u8,
    /// The motion that has not yet made a whole pixel of the video mode.
    owed: [f64; 2],
}

impl Steering {
    pub fn begin(server: &Server, window: Size, buttons: u8) -> Result<Self> {
        server.centre_pointer(window)?;
        tracing::info!("the game has captured the mouse; {} frees it", MENU_KEY.name());
        Ok(Self { buttons, owed: [0.0; 2] })
    }

    pub fn poll(&mut self, server: &Server, window: Size, mode: Size, buttons: u8) -> Result<Option<Event>> {
        let (moved, shown) = (server.centre_pointer(window)?, Rect::fit(window));
        let scales = [(mode.0, shown.width), (mode.1, shown.height)];
        let [dx, dy] = [0, 1].map(|axis| {
            let (pixels, across) = scales[axis];
            let exact = self.owed[axis] + f64::from(moved[axis]) * pixels as f64 / across.max(1) as f64;
            self.owed[axis] = exact.fract();
            exact as i16
        });
        let changed = (dx, dy, std::mem::replace(&mut self.buttons, buttons)) != (0, 0, buttons);
        Ok(changed.then_some(Event::MouseMotion { dx, dy, buttons }))
    }
}
