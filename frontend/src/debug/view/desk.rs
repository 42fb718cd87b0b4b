//! All that is around the debugger: the terminal, the game's window and the person at them.

use std::collections::VecDeque;
use std::mem;
use std::sync::mpsc::TryRecvError;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind};
use emu_core::Time;
use emu_debug::debugger::{self, Debugger, Host};
use emu_machine::{Input, Machine};
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::Canvas;
use super::hands::Hands;
use super::keys::{self, Function};
use super::page::Page;
use super::style;
use crate::debug::plain::Plain;
use crate::diagnostics;
use crate::live::{self, POLL_INTERVAL, Player, Request, STEP_BACK};
use crate::session::Session;
use crate::terminal;

/// How often the terminal is drawn during a run. A shorter run does not dim the panes.
const DRAW_INTERVAL: Duration = Duration::from_millis(100);
/// How often the keys and the window are seen to when nobody is playing.
const BUSY_INTERVAL: Duration = Duration::from_millis(40);

/// Something to do once the debugger is free.
pub enum Order {
    Key(KeyEvent),
    Command(String),
    Rewind(Time),
    Refresh,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Real,
    /// Flat out, unless someone is watching the game.
    Watched,
    FlatOut,
}

/// A command that is being carried out.
struct Run {
    pace: Pace,
    /// When the machine was last seen.
    now: Time,
    /// Live input waits until then, so that a step is not broken into by a key that was let go.
    settled: Time,
    is_paced: bool,
    is_interrupted: bool,
    inputs: Vec<Input>,
}

pub struct Desk<'a, 'p> {
    /// `None` while the game has the terminal.
    canvas: Option<Canvas>,
    pub area: Rect,
    pub page: Page,
    pub player: &'a mut Player<'p>,
    pub orders: VecDeque<Order>,
    /// The exit code, once the program is to end.
    pub ending: Option<Result<u8>>,
    /// The play that was broken into, which goes on getting the guest's files.
    session: Option<&'a mut Session>,
    /// What that play would have said on standard error.
    messages: Vec<String>,
    title: String,
    is_fast: bool,
    plain: Plain,
    hands: Hands,
    run: Option<Run>,
    polled: Instant,
    drawn: Instant,
}

impl<'a, 'p> Desk<'a, 'p> {
    pub fn open(title: String, player: &'a mut Player<'p>, session: Option<&'a mut Session>) -> Result<Self> {
        player.display.uncover_console();
        let (plain, canvas) = (Plain::new()?, Canvas::open()?);
        let reached = session.as_ref().map_or(Time::ZERO, |session| session.machine.now());
        Ok(Self {
            canvas: Some(canvas),
            area: measure(),
            page: Page::default(),
            player,
            orders: VecDeque::new(),
            ending: None,
            session,
            messages: Vec::new(),
            title,
            is_fast: false,
            plain,
            hands: Hands::new(reached),
            run: None,
            polled: Instant::now(),
            drawn: Instant::now(),
        })
    }

    /// Gives the terminal back, and the exit code if there is one. Messages may name saved files, so they stay.
    pub fn close(mut self) -> Result<Option<u8>> {
        self.canvas = None;
        self.messages.iter().for_each(|message| tracing::info!("{message}"));
        self.ending.transpose()
    }

    /// Lends the debugger to `action`, with the game live meanwhile.
    pub fn attend<T>(
        &mut self,
        debugger: &mut Debugger,
        pace: Pace,
        action: impl FnOnce(&mut Debugger, &mut Self) -> T,
    ) -> T {
        let last_edit = |debugger: &Debugger| debugger.history().edits().last().cloned();
        let (now, edit) = (debugger.machine().now(), last_edit(debugger));
        self.hands.begin(debugger.history().edits());
        self.player.controls.set_stopped(false);
        self.player.restart(now);
        let settled = now + debugger.slice;
        self.run =
            Some(Run { pace, now, settled, is_paced: true, is_interrupted: false, inputs: Vec::new() });
        self.drawn = Instant::now();
        let result = action(debugger, self);
        self.run = None;
        self.player.controls.set_stopped(true);
        if last_edit(debugger) != edit {
            self.turn_to(debugger.machine());
        }
        result
    }

    /// Makes `machine` the latest of its course of play.
    fn turn_to(&mut self, machine: &Machine) {
        if mem::replace(&mut self.hands.reached, machine.now()) > machine.now() {
            self.session.iter_mut().for_each(|session| session.diverge(machine));
        }
    }

    fn has_window(&self) -> bool {
        !self.player.display.covers_console()
    }

    pub fn shows_game(&self) -> bool {
        self.canvas.is_none()
    }

    /// Hands the terminal to the game, which takes it when it is next shown.
    pub fn show_game(&mut self) {
        if self.has_window() {
            self.page.log.add("The game is in its window.", style::MESSAGE);
        } else {
            self.canvas = None;
        }
    }

    pub fn show_view(&mut self) {
        if self.shows_game() {
            self.player.display.uncover_console();
            self.player.controls.handle(vec![live::Event::FocusLost], Time::ZERO);
            let opened = Canvas::open().map(|canvas| self.canvas = Some(canvas));
            self.check(opened);
            self.start_afresh();
        }
    }

    pub fn start_afresh(&mut self) {
        self.area = measure();
        self.canvas.iter_mut().for_each(|canvas| canvas.shown = None);
        self.orders.push_back(Order::Refresh);
    }

    pub fn toggle_speed(&mut self) {
        self.is_fast ^= true;
    }

    /// Takes in what has happened at the window and at the terminal.
    pub fn poll(&mut self, machine: Option<&Machine>) {
        self.polled = Instant::now();
        let now = machine.map(Machine::now).or(self.run.as_ref().map(|run| run.now)).unwrap_or_default();
        self.read_terminal();
        self.heed_keys();
        for request in self.player.poll(now) {
            match (request, &mut self.run) {
                (Request::Input(input), Some(run)) => run.inputs.push(input),
                (Request::Debug, Some(run)) => run.is_interrupted = true,
                (Request::StepBack, run) => {
                    run.iter_mut().for_each(|run| run.is_interrupted = true);
                    self.orders.push_back(Order::Rewind(STEP_BACK));
                }
                (Request::Struck(key), _) if let Some(key) = keys::from_game(key) => {
                    self.orders.push_back(Order::Key(key))
                }
                (Request::Debug | Request::Struck(_), _) => self.show_view(),
                (Request::Inspect(x, y), _) => {
                    self.orders.push_back(Order::Command(format!("who-drew {x} {y}")))
                }
                (Request::Screenshot, _) => {
                    machine.iter().for_each(|machine| live::screenshot(machine, &self.title))
                }
                (Request::FullScreen, _) => self.player.toggle_full_screen(),
                (Request::Quit, _) => self.end(Ok(0)),
                _ => {}
            }
        }
        for message in diagnostics::take_held() {
            self.page.log.add(&message, style::MESSAGE);
            self.messages.extend(self.session.is_some().then_some(message));
            self.orders.extend(self.run.is_none().then_some(Order::Refresh));
        }
        if let Some(ending) = self.plain.ending().transpose() {
            self.end(ending);
        }
    }

    fn read_terminal(&mut self) {
        while let Some(canvas) = &self.canvas {
            match canvas.reader.next() {
                Ok((Event::Key(key), _)) if key.kind != KeyEventKind::Release => {
                    self.orders.push_back(Order::Key(key))
                }
                Ok((Event::Resize(..), _)) => self.start_afresh(),
                Ok(_) => {}
                Err(TryRecvError::Empty) => return,
                Err(TryRecvError::Disconnected) => return self.end(Ok(0)),
            }
        }
    }

    /// Takes the keys that mean something during a run. The rest are typed ahead, unless it is interrupted.
    fn heed_keys(&mut self) {
        let is_interrupt = |key: KeyEvent| keys::is_control(key, 'c') || key.code == KeyCode::Esc;
        let Some(run) = self.run.as_mut().filter(|run| !run.is_interrupted) else { return };
        if let Some(last) =
            self.orders.iter().position(|order| matches!(order, &Order::Key(key) if is_interrupt(key)))
        {
            run.is_interrupted = true;
            return drop(self.orders.drain(..=last));
        }
        for order in mem::take(&mut self.orders) {
            match order {
                Order::Key(key) if matches!(keys::function(key), Some((Function::Screen, _))) => {
                    self.show_game()
                }
                Order::Key(key) if matches!(keys::function(key), Some((Function::Speed, _))) => {
                    self.toggle_speed()
                }
                order => self.orders.push_back(order),
            }
        }
    }

    fn is_stopping(&self) -> bool {
        let is_interrupted = self.run.as_ref().is_some_and(|run| run.is_interrupted);
        is_interrupted || self.ending.is_some()
    }

    fn end(&mut self, ending: Result<u8>) {
        self.ending.get_or_insert(ending);
    }

    pub fn check(&mut self, result: Result<()>) {
        result.unwrap_or_else(|error| self.end(Err(error)));
    }

    pub fn draw(&mut self, now: Time) {
        let doing = if self.run.is_some() { "running" } else { "stopped" };
        let fast = if self.is_fast { " [fast]" } else { "" };
        let busy = match &self.run {
            Some(_) if now < self.hands.reached => Some("Replaying the past. Ctrl-C or Esc interrupts."),
            Some(_) if self.has_window() => {
                Some("Running; the window takes the game's keys. Ctrl-C or Esc interrupts.")
            }
            Some(_) => Some("Running. Ctrl-C or Esc interrupts; F5 shows the game and gives it the keys."),
            None => None,
        };
        let (buffer, cursor) =
            self.page.draw(self.area, &format!("{} {doing} at {now:.3}{fast}", self.title), busy);
        let drawn = self.canvas.as_mut().map_or(Ok(()), |canvas| canvas.draw(buffer, cursor));
        self.check(drawn.context("cannot draw on the terminal"));
        self.drawn = Instant::now();
    }

    /// Passes on what the guest has put out, and gives its sound.
    fn take_output(&mut self, machine: &mut Machine) -> Vec<i16> {
        self.page.log.add_console(&machine.take_console());
        self.page.log.add_console(&machine.dos_mut().take_error_output());
        // As after a rewind, the host keeps the later files that it has.
        match self.session.as_mut().filter(|_| machine.now() > self.hands.reached) {
            Some(session) => {
                let (delivered, sound) = (session.deliver_from(machine), mem::take(&mut session.sound));
                self.check(delivered);
                sound
            }
            None => {
                machine.take_notices().iter().for_each(|notice| tracing::warn!("{notice}"));
                machine.dos_mut().take_changes();
                machine.take_audio()
            }
        }
    }

    fn is_watched(&self) -> bool {
        self.has_window() || self.shows_game()
    }

    fn is_paced(&self, machine: &Machine) -> bool {
        let is_watched = self.is_watched();
        let is_led = || machine.queued_input().next().is_some() || machine.now() < self.hands.reached;
        match self.run.as_ref().map(|run| run.pace).filter(|_| !self.is_fast) {
            Some(Pace::Real) => is_watched || !is_led(),
            Some(Pace::Watched) => is_watched,
            _ => false,
        }
    }

    /// Keeps the window and the terminal alive during a run.
    fn tend(&mut self, machine: &mut Machine) {
        self.poll(Some(machine));
        if self.is_watched() {
            let shown = self.player.show(machine);
            self.check(shown);
        }
        if self.drawn.elapsed() >= DRAW_INTERVAL {
            self.draw(machine.now());
        }
        // A slow display must leave time for the machine.
        self.polled = Instant::now();
    }
}

fn measure() -> Rect {
    let (columns, rows) = terminal::size();
    Rect::new(0, 0, columns as u16, rows as u16)
}

impl Host for Desk<'_, '_> {
    fn print(&mut self, line: &str) {
        self.page.log.add(line, Style::new());
    }

    fn write_file(&mut self, path: &str, text: &str, append: bool) -> debugger::Result<()> {
        self.plain.write_file(path, text, append)
    }

    fn screenshot(&mut self, machine: &Machine, path: &str) -> debugger::Result<()> {
        self.plain.screenshot(machine, path)
    }

    fn ran(&mut self, machine: &mut Machine) -> Vec<Input> {
        let (now, sound, is_paced) = (machine.now(), self.take_output(machine), self.is_paced(machine));
        machine.set_audio(is_paced || self.session.is_some());
        let Some(run) = &mut self.run else { return Vec::new() };
        run.now = now;
        if mem::replace(&mut run.is_paced, is_paced) != is_paced {
            self.player.restart(now);
        }
        if is_paced {
            self.player.hear(&sound);
        }
        loop {
            let is_standing = self.player.controls.status().speed() == 0;
            let is_early = self.player.due(now) < now && is_paced || is_standing;
            if is_early || self.polled.elapsed() >= if is_paced { POLL_INTERVAL } else { BUSY_INTERVAL } {
                self.tend(machine);
            }
            if self.player.controls.status().rewinding {
                self.run.iter_mut().for_each(|run| run.is_interrupted = true);
            }
            if !is_early || self.is_stopping() {
                break;
            }
            self.player.rest(if is_standing { Time::NEVER } else { now });
        }
        let fresh = self.run.as_mut().filter(|run| now >= run.settled).map(|run| mem::take(&mut run.inputs));
        let inputs = fresh.and_then(|fresh| self.hands.give(now, fresh, self.player.controls.held()));
        if inputs.is_some() || now > self.hands.reached {
            self.turn_to(machine);
        }
        inputs.unwrap_or_default()
    }

    fn is_interrupted(&mut self) -> bool {
        if self.polled.elapsed() >= BUSY_INTERVAL {
            self.poll(None);
            if let Some(run) = self.run.as_ref().filter(|_| self.drawn.elapsed() >= 2 * DRAW_INTERVAL) {
                self.draw(run.now);
            }
        }
        self.is_stopping()
    }
}
