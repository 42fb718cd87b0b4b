//! The debugger's full-screen view, beside the game's window if there is one.
//!
//! [`View`] turns keys into lines of the command language. While one is carried out, [`desk::Desk`] is the
//! debugger's host, and keeps the game and the terminal alive.

mod canvas;
mod desk;
mod hands;
mod keys;
mod layout;
mod listing;
mod log;
mod page;
mod panes;
mod prompt;
mod style;

use std::thread;

use anyhow::{Context, Result};
use crossterm::event::{KeyCode, KeyEvent};
use emu_core::Time;
use emu_debug::debugger::{self, Debugger, Error, Flow, Host, Motion, Reason};
use emu_vga::Frame;

use self::desk::{Desk, Order, Pace};
use self::keys::Function;
use crate::cli::DisplayOptions;
use crate::game::Game;
use crate::live::{POLL_INTERVAL, Player, Role};
use crate::run::open_display;
use crate::session::Session;

/// Short enough that frames come evenly and keys promptly.
const SLICE: Time = Time::from_millis(4);

/// Debugs until the user quits, and gives the exit code.
pub fn debug(debugger: &mut Debugger, game: &Game, options: &DisplayOptions) -> Result<u8> {
    let mut display = open_display(game, options)?.context("the view needs a terminal")?;
    let mut player = Player::new(display.as_mut(), debugger.machine().now());
    let desk = Desk::open(game.title(), &mut player, None)?;
    Ok(View::run(debugger, desk, "F1 shows the keys and commands.")?.unwrap_or(0))
}

/// Debugs a game that is being played. Gives the exit code if play is not to go on.
pub fn break_in(
    debugger: &mut Debugger,
    player: &mut Player<'_>,
    session: &mut Session,
) -> Result<Option<u8>> {
    let desk = Desk::open(session.game.title(), player, Some(session))?;
    View::run(debugger, desk, "quit goes back to the game, and F1 shows the keys and commands.")
}

struct View<'a, 'p> {
    debugger: &'a mut Debugger,
    desk: Desk<'a, 'p>,
    /// What an empty line does.
    last_move: Option<String>,
}

impl<'a, 'p> View<'a, 'p> {
    fn run(debugger: &'a mut Debugger, mut desk: Desk<'a, 'p>, greeting: &str) -> Result<Option<u8>> {
        (debugger.patience, debugger.slice) = (None, SLICE);
        desk.page.log.add(greeting, style::MESSAGE);
        debugger.describe_stop(&Reason::Arrived).iter().for_each(|line| desk.print(line));
        desk.orders.push_back(Order::Refresh);
        desk.player.controls.set_role(Role::Debug);
        desk.player.controls.set_stopped(true);
        let mut view = Self { debugger, desk, last_move: None };
        view.serve();
        view.desk.player.controls.set_role(Role::Play);
        view.desk.player.controls.set_stopped(false);
        view.desk.close()
    }

    fn serve(&mut self) {
        let (mut frame, mut still) = (Frame::default(), None);
        while self.desk.ending.is_none() {
            let Self { debugger, desk, .. } = self;
            desk.poll(Some(debugger.machine()));
            match desk.orders.pop_front().or_else(|| desk.player.rewound().map(Order::Rewind)) {
                Some(order) => {
                    if self.obey(order) == Flow::Quit {
                        return;
                    }
                    self.desk.page.panes.refresh(self.debugger, layout::rows(self.desk.area)[0]);
                    self.desk.draw(self.debugger.machine().now());
                    // Video memory as it is now, so that each step shows what it drew.
                    (frame, still) = (Frame::from(&self.debugger.machine().screenshot()), None);
                }
                None => thread::sleep(POLL_INTERVAL),
            }
            let shown = match self.desk.shows_game() {
                true => self.desk.player.show(still.get_or_insert_with(|| self.debugger.machine().clone())),
                false => self.desk.player.show_frame(&frame),
            };
            self.desk.check(shown);
            frame.changed = false;
        }
    }

    fn report<T>(&mut self, result: debugger::Result<T>) -> Option<T> {
        result.inspect_err(|error| self.desk.page.log.add(&error.to_string(), style::ERROR)).ok()
    }

    fn obey(&mut self, order: Order) -> Flow {
        let line = match order {
            Order::Key(key) => self.press(key),
            Order::Command(line) => Some(line),
            Order::Rewind(span) => {
                let moved = self.debugger.go_back(Motion::For(span), &mut self.desk);
                self.report(moved);
                None
            }
            Order::Refresh => None,
        };
        line.map_or(Flow::Continue, |line| self.execute(&line))
    }

    /// Gives the command that the key stands for, if any.
    fn press(&mut self, key: KeyEvent) -> Option<String> {
        if let Some((function, backwards)) = keys::function(key) {
            return self.call(function, backwards);
        }
        let Self { debugger, desk, .. } = self;
        let (page, screen) = (&mut desk.page, desk.area);
        let down = if matches!(key.code, KeyCode::Up | KeyCode::PageUp) { -1 } else { 1 };
        match (key.code, page.panes.focus) {
            _ if keys::is_control(key, 'l') => desk.start_afresh(),
            _ if keys::is_control(key, 'c') => page.prompt.clear(),
            _ if keys::is_control(key, 'd') && page.prompt.is_empty() => return Some("quit".into()),
            (KeyCode::Esc, _) => {
                page.show_panes();
                page.panes.focus = None;
            }
            (KeyCode::BackTab, _) | (KeyCode::Tab, Some(_)) => {
                page.show_panes();
                page.panes.move_focus();
            }
            (KeyCode::Up | KeyCode::Down, Some(_)) => page.panes.scroll(debugger, down, false),
            (KeyCode::PageUp | KeyCode::PageDown, Some(_)) => page.panes.scroll(debugger, down, true),
            (KeyCode::Up | KeyCode::Down, None) => page.prompt.recall(down < 0),
            (KeyCode::PageUp | KeyCode::PageDown, None) => page.turn_output(down, screen),
            (KeyCode::Tab, None) => {
                let choices = page.prompt.complete(|line| completions(debugger, line));
                if !choices.is_empty() {
                    page.log.begin(page.prompt.shown(0).0);
                    page.log.add(&choices.join(", "), style::SYMBOL);
                    page.show_answer(screen);
                }
            }
            (KeyCode::Enter, _) => {
                page.show_panes();
                return Some(page.prompt.submit()).filter(|line| !line.is_empty()).or(self.last_move.clone());
            }
            _ => {
                page.panes.focus = None;
                page.prompt.edit(key);
            }
        }
        None
    }

    fn call(&mut self, function: Function, backwards: bool) -> Option<String> {
        let (panes, way) = (&self.desk.page.panes, if backwards { "reverse-" } else { "" });
        let (target, unit) =
            (panes.target(self.debugger), if panes.is_in_source(self.debugger) { "" } else { "i" });
        match function {
            Function::Help => return Some("help".into()),
            Function::Break if target.points.is_empty() => return Some(format!("break {}", target.place)),
            Function::Break => {
                return Some(
                    target.points.iter().fold("delete".into(), |line, number| format!("{line} {number}")),
                );
            }
            Function::Finish => return Some(format!("{way}finish")),
            Function::Step => return Some(format!("{way}step{unit}")),
            Function::Next => return Some(format!("{way}next{unit}")),
            Function::Continue => return Some(format!("{way}continue")),
            Function::ToCursor => self.run_to(&target.place, way),
            Function::Screen if self.desk.shows_game() => self.desk.show_view(),
            Function::Screen => self.desk.show_game(),
            Function::Speed => self.desk.toggle_speed(),
        }
        None
    }

    /// Leaves no breakpoint behind, even if something else stops the run.
    fn run_to(&mut self, place: &str, way: &str) {
        let last = |debugger: &Debugger| debugger.points().keys().next_back().copied();
        let before = last(self.debugger);
        let added = self.debugger.execute(&format!("tbreak {place}"), &mut self.desk);
        self.report(added);
        if let Some(number) = last(self.debugger).filter(|&number| Some(number) != before) {
            self.execute(&format!("{way}continue"));
            self.debugger.remove_point(number);
        }
    }

    fn execute(&mut self, line: &str) -> Flow {
        let (name, text) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let (name, text, start) = (name.to_lowercase(), text.trim(), self.debugger.machine().now());
        self.desk.page.show_panes();
        self.desk.page.log.begin(line);
        let result =
            self.execute_own(&name, text).map(|done| done.map(|()| Flow::Continue)).unwrap_or_else(|| {
                let pace = match &*name {
                    "goto" => Pace::FlatOut,
                    "run-for" | "frame-step" => Pace::Watched,
                    _ => Pace::Real,
                };
                self.desk.attend(self.debugger, pace, |debugger, desk| debugger.execute(line, desk))
            });
        let flow = self.report(result);
        self.desk.show_view();
        let has_moved = self.debugger.machine().now() != start;
        self.last_move = has_moved.then(|| line.to_owned());
        if !has_moved {
            self.desk.page.show_answer(self.desk.area);
        }
        flow.unwrap_or(Flow::Continue)
    }

    /// `None` if the command is the debugger's to carry out.
    fn execute_own(&mut self, name: &str, text: &str) -> Option<debugger::Result<()>> {
        let (debugger, page) = (&mut *self.debugger, &mut self.desk.page);
        let usage = |name: &str| {
            let (name, arguments, help) = keys::COMMANDS.iter().find(|command| command.0 == name)?;
            Some((format!("{name} {arguments}"), help))
        };
        Some(match (name, text) {
            ("help" | "h", "") => {
                keys::help().for_each(|line| page.log.add(&line, style::SYMBOL));
                return None;
            }
            ("help" | "h", name) => {
                let (usage, help) = usage(name)?;
                [&usage, *help].into_iter().for_each(|line| self.desk.print(line));
                Ok(())
            }
            ("code", _) => {
                let at = if text.is_empty() { Ok(debugger.selected_frame().1) } else { debugger.place(text) };
                at.map(|at| page.panes.show_code(debugger, at))
            }
            ("memory" | "display", "") => Err(Error::new(format!("usage: {}", usage(name)?.0))),
            ("memory", _) => debugger.place(text).map(|_| page.panes.show_memory(text)),
            ("display", _) => page.panes.display(debugger, text),
            ("undisplay", _) => page.panes.undisplay(text),
            _ => return None,
        })
    }
}

/// The debugger's, and the view's own commands.
fn completions(debugger: &Debugger, line: &str) -> Vec<String> {
    let own = keys::COMMANDS.iter().map(|command| command.0).filter(|name| name.starts_with(line));
    let mut lines = debugger.complete(line);
    lines.extend(own.map(String::from));
    lines.sort();
    lines
}
