//! Playing in real time: pace, keys and sound, on any display.

mod controls;
mod keyboard;
mod pacer;
#[cfg(feature = "audio")]
mod resampler;
#[cfg(feature = "audio")]
mod sound;

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use emu_core::Time;
use emu_machine::{Key, Machine};

use crate::capture::save_numbered_screenshot;
use crate::session::Session;
use controls::{Controls, Request};
pub use controls::{MENU_KEY, Status, menu_text};
use pacer::Pacer;

/// The longest wait between looks at the keys: a little over half of a VGA frame, so two to a frame.
const POLL_INTERVAL: Duration = Duration::from_millis(8);
/// The most emulated time between looks, which keeps a host that cannot keep up responsive.
const LONGEST_SLICE: Time = Time::from_millis(100);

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
    FocusLost,
    Close,
}

/// Somewhere to show the screen and to read the player's keys.
pub trait Display {
    /// What has happened since the last call. It must not block.
    fn poll(&mut self) -> Vec<Event>;

    /// Called after every slice of emulated time, also when nothing has changed.
    fn show(&mut self, machine: &mut Machine, status: Status) -> Result<()>;
}

/// Runs `session` at the pace of the host's clock until it ends, and gives the exit code.
pub fn play(session: &mut Session, display: &mut dyn Display) -> Result<u8> {
    #[cfg(feature = "audio")]
    let mut sound = sound::Sound::open(&mut session.machine);
    let mut controls = Controls::default();
    let mut pacer = Pacer::new(Instant::now(), session.machine.now());
    loop {
        let now = session.machine.now();
        for request in controls.handle(display.poll(), now) {
            match request {
                Request::Input(input) => session.queue_input(input),
                Request::Screenshot => screenshot(session),
                Request::Quit => return Ok(0),
            }
        }
        let status = controls.status();
        pacer.set_speed(status.speed(), Instant::now(), now);
        if let Some(code) = session.advance(pacer.due(Instant::now(), now).min(now + LONGEST_SLICE))? {
            return Ok(code);
        }
        #[cfg(feature = "audio")]
        if status.speed() == 1 && !status.muted {
            sound.play(&session.sound);
        }
        display.show(&mut session.machine, status)?;
        // Waking as a frame ends shows each one at an even pace.
        let frames = u64::from(status.speed().saturating_sub(1));
        let video = session.machine.video();
        let next_frame = video.next_frame(session.machine.now() + video.frame_period() * frames);
        thread::sleep(pacer.time_until(Instant::now(), next_frame.min(session.limit)).min(POLL_INTERVAL));
    }
}

/// A screenshot that fails is no reason to end a game.
fn screenshot(session: &Session) {
    match save_numbered_screenshot(session.machine.video(), &session.game.title()) {
        Ok(path) => tracing::info!("saved {}", path.display()),
        Err(error) => tracing::warn!("{error:#}"),
    }
}
