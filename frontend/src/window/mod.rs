//! The desktop window.

mod keys;
mod menu;
mod scale;
mod steering;
mod x11;

use std::mem;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use emu_machine::{Frame, Machine};
use minifb::{MouseButton, MouseMode, ScaleMode, WindowOptions};

use crate::live::{Display, Event, MENU_KEY, Status};
use crate::raster::{Rect, Size};
use keys::Keys;
use scale::Scaler;
use steering::Steering;
use x11::Server;

const ON_X11: bool = cfg!(all(unix, not(target_os = "macos")));
const FIRST_SIZE: Size = (960, 720);
/// minifb does not say when a window is uncovered, so even a still picture is sent this often.
const REPAINT_INTERVAL: Duration = Duration::from_secs(1);
/// Without a title bar, what it would say shows for this long after it changes.
const CAPTION_TIME: Duration = Duration::from_secs(2);
const BUTTONS: [MouseButton; 3] = [MouseButton::Left, MouseButton::Right, MouseButton::Middle];

pub struct Window {
    window: minifb::Window,
    server: Option<Server>,
    name: String,
    keys: Keys,
    scaler: Scaler,
    /// The size of the video mode, in whose pixels the mouse is reported.
    mode_size: Size,
    status: Status,
    focused: bool,
    mouse: Option<Event>,
    /// Whether a click would capture the pointer, and the capture.
    game_steers: bool,
    steering: Option<Steering>,
    painted: Instant,
    is_full_screen: bool,
    caption_since: Option<Instant>,
}

impl Window {
    pub fn open(name: &str) -> Result<Self> {
        if ON_X11 && std::env::var_os("DISPLAY").is_none_or(|name| name.is_empty()) {
            bail!("there is no display, since DISPLAY is not set");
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
        let server = ON_X11.then(|| Server::connect(&window)).transpose();
        Ok(Self {
            window,
            server: server
                .inspect_err(|error| tracing::debug!("drawing whole pictures: {error:#}"))
                .unwrap_or_default(),
            name: name.to_owned(),
            keys,
            scaler: Scaler::default(),
            mode_size: (0, 0),
            status,
            focused: false,
            mouse: None,
            game_steers: false,
            steering: None,
            painted: Instant::now(),
            is_full_screen: false,
            caption_since: None,
        })
    }

    fn draw(&mut self, frame: &Frame, status: Status) -> Result<()> {
        let new_status = mem::replace(&mut self.status, status) != status;
        if new_status {
            self.window.set_title(&title(&self.name, status));
            self.window.set_cursor_visibility(status.speed() == 0);
            self.caption_since = self.is_full_screen.then(Instant::now);
        }
        let had_caption = self.caption_since.is_some();
        self.caption_since.take_if(|since| since.elapsed() >= CAPTION_TIME);
        let (size, frame_size) = (self.window.get_size(), (frame.width, frame.height));
        let stale =
            status.may_show_anew(frame) || new_status || had_caption || size != self.scaler.window_size();
        let areas = match self.caption_since {
            _ if !stale => Vec::new(),
            _ if status.menu_open => self.scaler.update(&menu::draw(frame, status), menu::SIZE, size),
            Some(_) => self.scaler.update(&menu::caption(frame, &hint(status)), frame_size, size),
            None => self.scaler.update(&frame.pixels, frame_size, size),
        };
        self.send(&areas).context("cannot draw")
    }

    fn send(&mut self, areas: &[Rect]) -> Result<()> {
        let (pixels, size) = (self.scaler.pixels(), self.scaler.window_size());
        match &self.server {
            _ if pixels.is_empty() => {}
            Some(server) if server.was_exposed()? => server.draw(pixels, size.0, &[Rect::whole(size)])?,
            Some(server) => server.draw(pixels, size.0, areas)?,
            None if areas.is_empty() && self.painted.elapsed() < REPAINT_INTERVAL => {}
            None => {
                self.painted = Instant::now();
                self.window.update_with_buffer(pixels, size.0, size.1)?;
            }
        }
        Ok(())
    }

    /// The mouse, if it has moved within the window or its buttons have changed.
    fn poll_mouse(&mut self) -> Option<Event> {
        let held = BUTTONS.iter().enumerate().filter(|&(_, &button)| self.window.get_mouse_down(button));
        let buttons = held.map(|(bit, _)| 1 << bit).sum();
        let (size, is_playing) = (self.window.get_size(), self.focused && self.status.speed() > 0);
        match (&self.server, &mut self.steering) {
            _ if !is_playing => self.steering = None,
            (Some(server), Some(steering)) => {
                return steering.poll(server, size, self.mode_size, buttons).ok()?;
            }
            (Some(server), None) if self.game_steers && buttons != 0 => {
                self.steering = Steering::begin(server, size, buttons).ok();
                return Some(Event::MouseMotion { dx: 0, dy: 0, buttons });
            }
            _ => {}
        }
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
        self.game_steers = machine.steers_by_mouse();
        let mode = machine.video().mode();
        self.mode_size = (mode.width, mode.height);
        self.draw(machine.frame(), status)
    }

    fn show_frame(&mut self, frame: &Frame, status: Status) -> Result<()> {
        self.mode_size = (frame.width, frame.height);
        self.draw(frame, status)
    }

    fn toggle_full_screen(&mut self) -> Result<()> {
        let server = self.server.as_mut().context("full screen needs X11; maximise the window instead")?;
        server.toggle_full_screen()?;
        self.is_full_screen ^= true;
        self.caption_since = self.is_full_screen.then(Instant::now);
        Ok(())
    }
}

fn title(name: &str, status: Status) -> String {
    format!("{name}{} - ibidem - {} for help", status.tags(), MENU_KEY.name())
}

fn hint(status: Status) -> String {
    format!(" {} for help{} ", MENU_KEY.name(), status.tags())
}
