//! Playing in real time: pace, keys and sound, on any display.

mod controls;
mod keyboard;
mod layouts;
mod pacer;
mod player;
#[cfg(feature = "audio")]
mod sound;
mod timeline;

use anyhow::{Result, bail};
use emu_core::Time;
use emu_machine::{Frame, Key, Machine};

use crate::capture::save_numbered_screenshot;
use crate::session::Session;
use crate::{debug, terminal};
pub use controls::{INK, MENU_KEY, PANEL, Request, Role, Status};
pub use layouts::us_character;
pub use player::{POLL_INTERVAL, Player, STEP_BACK};
use timeline::Timeline;

/// What the player did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// It may come again, with no `KeyUp` between, while the key is held.
    KeyDown(Key),
    KeyUp(Key),
    /// A character whose key is not known, and whose release will not be reported.
    Typed(char),
    /// As in [`emu_machine::Input::Mouse`].
    Mouse {
        x: u16,
        y: u16,
        buttons: u8,
    },
    /// As in [`emu_machine::Input::MouseMotion`].
    MouseMotion {
        dx: i16,
        dy: i16,
        buttons: u8,
    },
    FocusLost,
    /// Ctrl-C in a terminal, under the debugger.
    Interrupt,
    Close,
}

/// Somewhere to show the screen and to read the player's keys.
pub trait Display {
    /// What has happened since the last call. It must not block.
    fn poll(&mut self) -> Vec<Event>;

    /// Called after every slice of emulated time, also when nothing has changed.
    fn show(&mut self, machine: &mut Machine, status: Status) -> Result<()>;

    fn toggle_full_screen(&mut self) -> Result<()> {
        bail!("only a window can fill the screen; use the terminal's own key for that")
    }

    /// Shows a picture that is not the monitor's, if it is a window. The mouse is then in that picture's pixels.
    fn show_frame(&mut self, _frame: &Frame, _status: Status) -> Result<()> {
        Ok(())
    }

    /// Gives the terminal back, if it has it, until the next [`Self::show`].
    fn uncover_console(&mut self) {}

    /// Whether it draws where standard output goes.
    fn covers_console(&self) -> bool {
        false
    }

    /// Called at the end, with the machine as it was left.
    fn close(&mut self, _machine: &Machine) {}
}

/// Runs `session` at the pace of the host's clock until it ends, and gives the exit code.
pub fn play(session: &mut Session, display: &mut dyn Display) -> Result<u8> {
    let (player, timeline) = (Player::new(display, session.machine.now()), Timeline::new(&session.machine)?);
    let mut play = Play { session, player, timeline };
    let outcome = play.run();
    play.timeline.settle(play.session);
    outcome
}

struct Play<'a> {
    session: &'a mut Session,
    player: Player<'a>,
    timeline: Timeline,
}

impl Play<'_> {
    fn run(&mut self) -> Result<u8> {
        self.player.join(&mut self.session.machine);
        // Only a loaded state starts later, and it may have keys down.
        if self.session.machine.now() > Time::ZERO {
            self.rejoin()?;
        }
        loop {
            for request in self.player.poll(self.session.machine.now()) {
                if let Some(code) = self.obey(request)? {
                    return Ok(code);
                }
            }
            if let Some(span) = self.player.rewound() {
                self.rewind(span)?;
            }
            let Self { session, player, timeline } = self;
            if let Some(code) = session.advance(player.due(session.machine.now()))? {
                return Ok(code);
            }
            player.controls.set_recording(session.videos.is_recording());
            timeline.history.record(&mut session.machine)?;
            player.hear(&session.sound);
            player.show(&mut session.machine)?;
            player.rest(player.next_frame(&session.machine).min(session.limit));
        }
    }

    /// Gives the exit code if the run is to end.
    fn obey(&mut self, request: Request) -> Result<Option<u8>> {
        match request {
            Request::Input(input) => self.timeline.input(&mut self.session.machine, input)?,
            Request::Screenshot => screenshot(&self.session.machine, &self.session.game.title()),
            Request::Video => self.toggle_video(),
            Request::FullScreen => self.player.toggle_full_screen(),
            Request::QuickSave => {
                let saved = self.timeline.quick_save(self.session);
                self.report(saved, ["saved", "not saved"]);
            }
            Request::QuickLoad => {
                let loaded = self.timeline.quick_load(self.session);
                if self.report(loaded, ["loaded", "not loaded"]) {
                    self.rejoin()?;
                }
            }
            Request::StepBack => self.rewind(STEP_BACK)?,
            Request::Debug => return self.debug(),
            Request::Struck(_) | Request::Inspect(..) => {}
            Request::Quit => return Ok(Some(0)),
        }
        Ok(None)
    }

    fn toggle_video(&mut self) {
        let Session { videos, machine, game, .. } = &mut *self.session;
        if videos.is_recording() {
            videos.stop(machine);
        } else if let Err(error) = videos.start_numbered(&game.title(), machine) {
            self.report(Err(error), ["", "not recording"]);
        }
    }

    /// Lends the game and its past to the debugger, and goes on from wherever that leaves it.
    fn debug(&mut self) -> Result<Option<u8>> {
        if let Err(error) = terminal::check_available() {
            self.report(Err(error.context("the debugger needs a terminal")), ["", "no terminal to debug in"]);
            return Ok(None);
        }
        let Self { session, player, timeline } = self;
        let code = timeline
            .lend(session, |debugger, session| debug::view::break_in(debugger, player, session))??;
        self.rejoin()?;
        Ok(code)
    }

    /// Says whether a hotkey worked. One that fails is no reason to end a game.
    fn report(&mut self, result: Result<()>, [success, failure]: [&'static str; 2]) -> bool {
        let worked = result.inspect_err(|error| tracing::warn!("{error:#}")).is_ok();
        self.player.note(if worked { success } else { failure });
        worked
    }

    fn rewind(&mut self, span: Time) -> Result<()> {
        if self.timeline.rewind(self.session, span)? { self.rejoin() } else { Ok(()) }
    }

    /// Gives a machine from another time the keys and buttons that are held now, unless a script holds its own.
    fn rejoin(&mut self) -> Result<()> {
        let machine = &mut self.session.machine;
        self.player.join(machine);
        if machine.queued_input().next().is_some() {
            return Ok(());
        }
        self.player.controls.held().try_for_each(|input| self.timeline.input(machine, input))
    }
}

pub fn screenshot(machine: &Machine, title: &str) {
    match save_numbered_screenshot(machine.video(), title) {
        Ok(path) => tracing::info!("saved {}", path.display()),
        Err(error) => tracing::warn!("{error:#}"),
    }
}
