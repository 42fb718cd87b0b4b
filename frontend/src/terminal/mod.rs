//! Play in a terminal.

mod cells;
mod hold;
mod input;
mod keys;
mod painter;
mod pixels;
mod probe;
mod reader;
mod scene;
mod screen;

use std::io::{self, Write};
use std::mem;
use std::sync::Arc;
use std::sync::mpsc::TryRecvError;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossterm::event::{self as host, EnableBracketedPaste, EnableFocusChange, EnableMouseCapture};
use crossterm::execute;
use emu_machine::Machine;
use emu_vga::Format;

use crate::cli::DisplayOptions;
use crate::diagnostics;
use crate::live::{Display, Event, MENU_KEY, Role, Status};
use crate::raster::Size;
use input::Input;
use painter::{Job, Painter};
use probe::Abilities;
pub use probe::Graphics;
pub use reader::Reader;
use scene::Scene;
pub use screen::{Screen, check_available, check_output, send};
#[cfg(unix)]
pub use screen::{restore, restore_input};

/// Forty frames a second at most.
const FRAME_INTERVAL: Duration = Duration::from_millis(25);
/// For a terminal that does not tell.
const USUAL_SIZE: Size = (80, 24);
const USUAL_CELL: Size = (8, 16);
const LARGEST_SIZE: Size = (1000, 500);
const LARGEST_CELL: usize = 200;

/// The terminal's columns and rows.
pub fn size() -> Size {
    let size = crossterm::terminal::size().ok().filter(|&(columns, rows)| columns > 0 && rows > 0);
    size.map_or(USUAL_SIZE, |(columns, rows)| {
        (LARGEST_SIZE.0.min(columns.into()), LARGEST_SIZE.1.min(rows.into()))
    })
}

/// It takes the screen when it first has something to show.
pub struct Terminal {
    name: String,
    graphics: Option<Graphics>,
    input: Input,
    canvas: Option<Canvas>,
}

impl Terminal {
    pub fn new(name: &str, options: &DisplayOptions) -> Self {
        let input = Input::new(options.key_hold.into());
        Self { name: name.to_owned(), graphics: options.graphics, input, canvas: None }
    }
}

impl Display for Terminal {
    /// Gives one key or click at a time, so that a burst does not overrun the PC's keyboard.
    fn poll(&mut self) -> Vec<Event> {
        let Self { input, canvas: Some(canvas), .. } = self else { return Vec::new() };
        let now = Instant::now();
        input.holder.excuse(canvas.painter.take_blocked_time(now));
        let mut events = Vec::new();
        let buttons = input.buttons;
        while input.buttons == buttons {
            match canvas.reader.next() {
                Ok((host::Event::Key(key), at)) => {
                    events.extend(input.key(key, at));
                    break;
                }
                Ok((host::Event::Mouse(mouse), _)) => {
                    input.click(mouse.kind);
                    let place =
                        canvas.scene.as_ref().and_then(|scene| scene.pixel_at(mouse.column, mouse.row));
                    events.extend(place.map(|(x, y)| Event::Mouse { x, y, buttons: input.buttons }));
                }
                Ok((host::Event::Paste(text), _)) => input.paste(&text),
                Ok((host::Event::FocusLost, _)) => events.push(Event::FocusLost),
                Ok((host::Event::FocusGained, _)) => {}
                Ok((host::Event::Resize(..), _)) => canvas.measure(),
                Err(error) => {
                    input.holder.wait_until(now);
                    events.extend(input.next_pasted());
                    events.extend((error == TryRecvError::Disconnected).then_some(Event::Close));
                    break;
                }
            }
        }
        [input.holder.take_events(), events].concat()
    }

    fn show(&mut self, machine: &mut Machine, status: Status) -> Result<()> {
        let canvas = match &mut self.canvas {
            Some(canvas) => canvas,
            None => self.canvas.insert(Canvas::open(self.graphics)?),
        };
        self.input.key_releases = canvas.abilities.key_releases;
        self.input.watch(machine, status);
        canvas.draw(machine, status, &self.name).context("cannot draw on the terminal")
    }

    fn uncover_console(&mut self) {
        self.canvas = None;
    }

    fn covers_console(&self) -> bool {
        true
    }

    /// As under DOS, the last text screen stays in view.
    fn close(&mut self, machine: &Machine) {
        self.canvas = None;
        if let Some(text) = machine.text_screen().filter(|text| !text.trim().is_empty()) {
            writeln!(io::stdout(), "{}", text.trim_matches('\n')).unwrap_or_default();
        }
    }
}

/// The terminal while it is taken, and what it shows.
struct Canvas {
    // These three are dropped in this order: nothing is drawn or read once the screen is given back.
    painter: Painter,
    reader: Reader,
    _screen: Screen,
    abilities: Abilities,
    size: Size,
    /// A character's size in pixels.
    cell: Size,
    /// None once what the terminal showed is lost.
    scene: Option<Arc<Scene>>,
    /// What the scene tells, besides the guest's screen.
    notes: (Status, Option<String>),
    next_frame: Instant,
}

impl Canvas {
    fn open(graphics: Option<Graphics>) -> Result<Self> {
        let screen = Screen::enter()?;
        let mut abilities = Abilities::probe()?;
        abilities.graphics = graphics.unwrap_or(abilities.graphics);
        execute!(io::stdout(), EnableMouseCapture, EnableFocusChange, EnableBracketedPaste)?;
        let mut canvas = Self {
            painter: Painter::start(abilities),
            reader: Reader::start(),
            _screen: screen,
            abilities,
            size: USUAL_SIZE,
            cell: USUAL_CELL,
            scene: None,
            notes: Default::default(),
            next_frame: Instant::now(),
        };
        canvas.measure();
        Ok(canvas)
    }

    fn measure(&mut self) {
        let size = size();
        let pixels = crossterm::terminal::window_size().ok();
        let cell =
            pixels.map(|pixels| (usize::from(pixels.width) / size.0, usize::from(pixels.height) / size.1));
        let is_likely = |cell: &Size| [cell.0, cell.1].iter().all(|side| (1..=LARGEST_CELL).contains(side));
        self.cell = [cell, self.abilities.cell].into_iter().flatten().find(is_likely).unwrap_or(USUAL_CELL);
        self.size = size;
        self.scene = None;
    }

    /// Sends a frame if one is due, the last has gone out, and anything has changed.
    fn draw(&mut self, machine: &mut Machine, status: Status, name: &str) -> io::Result<()> {
        let now = Instant::now();
        if now < self.next_frame || !self.painter.is_ready()? {
            return Ok(());
        }
        self.next_frame = now.max(self.next_frame + FRAME_INTERVAL);
        let notes = (status, diagnostics::last_held());
        let new_notes = mem::replace(&mut self.notes, notes) != self.notes;
        let may_have_moved =
            machine.video().mode().format == Format::Text || status.may_show_anew(machine.frame());
        if may_have_moved || new_notes || self.scene.is_none() {
            let scene = Arc::new(self.compose(machine, name));
            if self.scene.as_ref() != Some(&scene) {
                self.painter.paint(Job {
                    scene: Arc::clone(&scene),
                    cell: self.cell,
                    afresh: self.scene.is_none(),
                });
                self.scene = Some(scene);
            }
        }
        Ok(())
    }

    fn compose(&self, machine: &mut Machine, name: &str) -> Scene {
        let (status, message) = &self.notes;
        let as_pixels = self.abilities.graphics != Graphics::Blocks && !status.menu_open;
        let mut scene = Scene::new(machine, self.size, self.cell, as_pixels);
        if scene.has_free_row() {
            let message = message.as_ref().map(|message| format!(" - {message}")).unwrap_or_default();
            scene.draw_status(&format!(
                "{name}{} - {} for help, Ctrl-C {}{message}",
                status.tags(),
                MENU_KEY.name(),
                if status.role == Role::Debug { "for the debugger" } else { "quits" }
            ));
        } else {
            scene.draw_status(status.tags().trim_start());
        }
        if status.menu_open {
            scene.draw_menu(&status.menu());
        }
        scene
    }
}
