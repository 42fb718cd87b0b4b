//! The desktop window.

mod keys;
mod menu;
mod scale;

use std::mem;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use emu_machine::Machine;
use minifb::{MouseButton, MouseMode, ScaleMode, WindowOptions};

use crate::live::{Display, Event, MENU_KEY, Status};
use crate::raster::Size;
use keys::Keys;
use scale::Scaler;

const FIRST_SIZE: Size = (960, 720);
/// minifb does not say when a window is uncovered, so even a still picture is sent this often.
const REPAINT_INTERVAL: Duration = Duration::from_secs(1);
const BUTTONS: [MouseButton; 3] = [MouseButton::Left, MouseButton::Right, MouseButton::Middle];

pub struct Window {
    window: minifb::Window,
    name: String,
    keys: Keys,
    scaler: Scaler,
    /// The size of the video mode, in whose pixels the mouse is reported.
    mode_size: Size,
    status: Status,
    focused: bool,
    mouse: Option<Event>,
    painted: Instant,
}

impl Window {
    pub fn open(name: &str) -> Result<Self> {
        let named = |variable| std::env::var_os(variable).is_some_and(|value| !value.is_empty());
        if cfg!(all(unix, not(target_os = "macos"))) && !named("DISPLAY") && !named("WAYLAND_DISPLAY") {
            bail!("there is no display, since neither DISPLAY nor WAYLAND_DISPLAY is set");
        }
        let options = WindowOptions { resize: true, scale_mode: ScaleMode::UpperLeft, ..Default::default() };
        let status = Status::default();
        let mut window = minifb::Window::new(&title(name, status), FIRST_SIZE.0, FIRST_SIZE.1, options)
            .context("no window can be opened")?;
        // The live loop keeps time; minifb would sleep as well.
        window.set_target_fps(0);
        window.set_cursor_visibility(false);
        let (keys, callback) = Keys::new();
        window.set_input_callback(callback);
        Ok(Self {
            window,
            name: name.to_owned(),
            keys,
            scaler: Scaler::default(),
            mode_size: (0, 0),
            status,
            focused: false,
            mouse: None,
            painted: Instant::now(),
        })
    }

    /// The mouse, if it has moved within the window or its buttons have changed.
    fn poll_mouse(&mut self) -> Option<Event> {
        let held = BUTTONS.iter().enumerate().filter(|&(_, &button)| self.window.get_mouse_down(button));
        let buttons = held.map(|(bit, _)| 1 << bit).sum();
        // A drag may go on, and end, outside the window.
        let dragging = matches!(self.mouse, Some(Event::Mouse { buttons: 1.., .. }));
        let bounds = if dragging { MouseMode::Clamp } else { MouseMode::Discard };
        let (x, y) = self.window.get_mouse_pos(bounds)?;
        let (x, y) = self.scaler.position((x as usize, y as usize), self.mode_size)?;
        let event = Event::Mouse { x: x as u16, y: y as u16, buttons };
        // Where the pointer happened to lie when the window opened is no movement.
        let previous = self.mouse.replace(event);
        (previous.is_some_and(|previous| previous != event) || previous.is_none() && buttons != 0)
            .then_some(event)
    }
}

impl Display for Window {
    fn poll(&mut self) -> Vec<Event> {
        self.window.update();
        let mut events = self.keys.take_events();
        events.extend(self.poll_mouse());
        // The release of a key that is held now would go to another window.
        if mem::replace(&mut self.focused, self.window.is_active()) && !self.focused {
            events.push(Event::FocusLost);
        }
        events.extend((!self.window.is_open()).then_some(Event::Close));
        events
    }

    fn show(&mut self, machine: &mut Machine, status: Status) -> Result<()> {
        let new_status = mem::replace(&mut self.status, status) != status;
        if new_status {
            self.window.set_title(&title(&self.name, status));
            self.window.set_cursor_visibility(status.speed() == 0);
        }
        let size = self.window.get_size();
        let mode = machine.video().mode();
        self.mode_size = (mode.width, mode.height);
        let frame = machine.frame();
        let stale = frame.changed || new_status || size != self.scaler.window_size();
        let changed = stale
            && match status.menu_open {
                true => self.scaler.update(&menu::draw(frame), menu::SIZE, size),
                false => self.scaler.update(&frame.pixels, (frame.width, frame.height), size),
            };
        if (changed || self.painted.elapsed() >= REPAINT_INTERVAL) && !self.scaler.pixels().is_empty() {
            self.painted = Instant::now();
            self.window.update_with_buffer(self.scaler.pixels(), size.0, size.1).context("cannot draw")?;
        }
        Ok(())
    }
}

fn title(name: &str, status: Status) -> String {
    format!("{name}{} - ibidem - {} for help", status.tags(), MENU_KEY.name())
}
