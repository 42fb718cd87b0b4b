//! A three-button mouse and its driver, which answers INT 33h as Microsoft's version 6.26 does.
//!
//! The user mostly points at a place on the screen, where a real mouse reports motion. The driver turns that
//! place into its own coordinates, so that the program's pointer lies under the user's.

mod axis;
mod functions;
mod pointer;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use emu_core::{FarPtr, Registers, service_trap};
use emu_vga::{Format, Mode};
use serde::{Deserialize, Serialize};

use self::axis::{Axis, Scale};
use self::pointer::{Background, Pointer};
use crate::bios::data::KEYBOARD_FLAGS;
use crate::bios::video::data::{COLUMNS, MODE};
use crate::bios::video::{Hardware, Video};

/// Reports beyond these many, which the driver has not been let in to take, replace the last.
const MAX_REPORTS: usize = 32;
/// After so many moves in a row, each undone by function 04h, the program is taken to want only motion.
const RECENTRINGS: u8 = 2;
/// The bit of an event mask for motion. Each button then has two: pressed and released.
const MOVED: u16 = 1;
/// In function 18h's masks these bits stand for Shift, Ctrl and Alt, and not for the middle button.
const KEYS: u16 = 0b1110_0000;

/// In the screen's pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Movement {
    To([u16; 2]),
    By([i16; 2]),
}

/// What the user did, on what screen, and with which buttons down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Report {
    movement: Movement,
    screen: [u16; 2],
    text: bool,
    buttons: u8,
}

/// How often a button went one way, and where it last did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Clicks {
    count: u16,
    place: [i16; 2],
}

/// What a program can set, and what function 16h saves.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Driver {
    axes: [Axis; 2],
    /// By button: presses, then releases.
    clicks: [[Clicks; 2]; 3],
    event_mask: u16,
    handler: FarPtr,
    /// Function 18h's masks and handlers, each called instead while its own keys are held.
    key_handlers: [(u16, FarPtr); 3],
    /// Horizontal, vertical and the double-speed threshold. Only read back: the pointer follows the user's.
    sensitivity: [u16; 3],
    pointer: Pointer,
}

impl Driver {
    /// The handler to call, and the events that it asked for.
    fn handler_for(&self, events: u16, keys: u16) -> Option<(u16, FarPtr)> {
        let with_keys = self.key_handlers.iter().filter(|&&(mask, _)| mask & KEYS == keys);
        let wanted = with_keys.map(|&(mask, handler)| (events & mask & !KEYS, handler));
        wanted
            .chain([(events & self.event_mask, self.handler)])
            .find(|&(events, handler)| events != 0 && handler != FarPtr::default())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mouse {
    /// Whether a program has called the driver. Until one does, moving the mouse interrupts nothing.
    active: bool,
    disabled: bool,
    reports: VecDeque<Report>,
    last: Option<Report>,
    /// Whether function 04h was called since the last move, and before how many moves in a row it was.
    placed: bool,
    recentrings: u8,
    /// Whether function 0Bh was called since the last reset. Only the frontend asks.
    #[serde(skip)]
    counters_read: bool,
    driver: Driver,
    background: Background,
}

impl Mouse {
    pub fn is_active(&self) -> bool {
        self.active
    }

    /// Whether the program goes by how the mouse moves, and not by where it is.
    pub fn is_steering(&self) -> bool {
        (self.counters_read || self.recentrings >= RECENTRINGS) && !self.driver.pointer.is_shown()
    }

    /// Returns whether to raise the mouse's interrupt.
    pub fn report(&mut self, mut movement: Movement, buttons: u8, screen: Mode) -> bool {
        let size = [screen.width as u16, screen.height as u16];
        if let Movement::To(place) = &mut movement {
            *place = [0, 1].map(|axis| place[axis].min(size[axis].saturating_sub(1)));
        }
        let report =
            Report { movement, screen: size, text: screen.format == Format::Text, buttons: buttons & 7 };
        if !self.active || self.disabled {
            self.last = Some(report);
            return false;
        }
        self.reports.truncate(MAX_REPORTS - 1);
        self.reports.push_back(report);
        true
    }

    /// The program's event handler, which is null if it has none.
    pub fn handler(&self) -> FarPtr {
        self.driver.handler
    }

    /// The interrupt handler's trap. It takes reports until the program's handler wants one, and calls that so
    /// that it returns to the trap.
    pub fn interrupt(&mut self, r: &mut Registers, hardware: &mut impl Hardware) {
        let video = &mut Video::new(hardware);
        while let Some(report) = self.reports.pop_front() {
            let events = self.take(report, video);
            if let Some((events, handler)) = self.driver.handler_for(events, held_keys(video)) {
                r.push(video.hardware, r.cs());
                r.push(video.hardware, r.ip.wrapping_sub(service_trap(0).len() as u16));
                r.set_cs_ip(handler);
                r.set_ax(events);
                self.get_status(r);
                r.set_si(self.driver.axes[0].mickeys as u16);
                return r.set_di(self.driver.axes[1].mickeys as u16);
            }
        }
    }

    /// Returns the events that the report makes.
    fn take(&mut self, report: Report, video: &mut Video<'_>) -> u16 {
        let mut events = 0;
        let changed = report.buttons ^ self.buttons();
        let last = self.last.replace(report).filter(|last| last.screen == report.screen);
        let last = last.map(|last| last.movement);
        let moved = match report.movement {
            Movement::To(_) => last != Some(report.movement),
            Movement::By(motion) => motion != [0; 2],
        };
        if moved {
            self.recentrings =
                if std::mem::take(&mut self.placed) { self.recentrings.saturating_add(1) } else { 0 };
            events |= MOVED;
        }
        let virtual_size = virtual_size(report, video);
        let own_pointer = !self.driver.pointer.is_shown();
        for (index, axis) in self.driver.axes.iter_mut().enumerate() {
            let scale = Scale { pixels: report.screen[index], units: virtual_size[index] };
            let to = match report.movement {
                Movement::To(place) => place[index],
                Movement::By(motion) => {
                    axis.move_by(scale.units(motion[index]));
                    continue;
                }
            };
            let from = match last {
                Some(Movement::To(place)) => place[index],
                Some(Movement::By(_)) => to,
                None => scale.pixels / 2,
            };
            axis.move_by(scale.units(to) - scale.units(from));
            if self.recentrings < RECENTRINGS {
                axis.point_at(to, scale, own_pointer && !report.text);
            }
        }
        let place = self.position();
        for (button, clicks) in self.driver.clicks.iter_mut().enumerate() {
            if changed >> button & 1 != 0 {
                let released = usize::from(report.buttons >> button & 1 == 0);
                clicks[released] = Clicks { count: clicks[released].count.wrapping_add(1), place };
                events |= 2 << (2 * button + released);
            }
        }
        self.redraw(video);
        events
    }

    fn buttons(&self) -> u8 {
        self.last.map_or(0, |last| last.buttons)
    }

    fn position(&self) -> [i16; 2] {
        self.driver.axes.map(Axis::position)
    }

    /// Buttons in BX, and the position in CX and DX.
    fn get_status(&self, r: &mut Registers) {
        r.set_bx(self.buttons().into());
        functions::set_pair(r, self.position());
    }

    fn redraw(&mut self, video: &mut Video<'_>) {
        self.background.restore(video);
        self.background = self.driver.pointer.draw(self.position(), video);
    }

    /// Runs the BIOS's mode set, as the driver's hook of INT 10h does: it hides the pointer and fits the
    /// ranges to the new screen.
    pub fn around_mode_set<H: Hardware, T>(
        &mut self,
        hardware: &mut H,
        set_mode: impl FnOnce(&mut H) -> T,
    ) -> T {
        self.background.restore(&mut Video::new(hardware));
        let result = set_mode(hardware);
        if self.active {
            self.fit_screen(&mut Video::new(hardware));
        }
        result
    }

    /// The driver knows only the BIOS's mode, so Mode X looks like 13h to it.
    fn fit_screen(&mut self, video: &mut Video<'_>) {
        let (width, height) = bios_screen(video);
        self.driver.axes[0].fit(width.0, width.1);
        self.driver.axes[1].fit(height.0, height.1);
        self.driver.pointer = Pointer::default();
    }
}

/// The BIOS's right Shift, left Shift, Ctrl and Alt flags, as the bits of [`KEYS`].
fn held_keys(video: &mut Video<'_>) -> u16 {
    let flags = u16::from(video.hardware.read_u8(KEYBOARD_FLAGS));
    (flags << 4 | (flags & 1) << 5) & KEYS
}

/// The width and height of the BIOS's mode in the driver's units, each with the step that positions take.
fn bios_screen(video: &mut Video<'_>) -> ((u16, u16), (u16, u16)) {
    let rows = u16::from(video.last_row()) + 1;
    match video.byte(MODE) {
        0 | 1 => ((640, 16), (rows * 8, 8)),
        4 | 5 | 0x0D | 0x13 => ((640, 2), (200, 1)),
        6 | 0x0E => ((640, 1), (200, 1)),
        0x0F | 0x10 => ((640, 1), (350, 1)),
        0x11 | 0x12 => ((640, 1), (480, 1)),
        _ => ((video.word(COLUMNS).clamp(1, 255) * 8, 8), (rows * 8, 8)),
    }
}

/// The size of the screen that is really shown, in the driver's units.
fn virtual_size(report: Report, video: &mut Video<'_>) -> [u16; 2] {
    let ((width, step), (height, _)) = bios_screen(video);
    if report.text {
        [width, height]
    } else {
        [report.screen[0].saturating_mul(step.min(2)), report.screen[1]]
    }
}
