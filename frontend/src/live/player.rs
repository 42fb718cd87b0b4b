//! The person at a display: their keys in, and picture and sound out at the host clock's pace.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use emu_core::Time;
use emu_machine::Machine;

use super::controls::{Controls, Request};
use super::pacer::Pacer;
use super::{Display, Status};

/// The longest wait between looks at the keys: a little over half of a VGA frame, so two to a frame.
pub const POLL_INTERVAL: Duration = Duration::from_millis(8);
const NOTE_TIME: Duration = Duration::from_secs(2);

pub struct Player<'a> {
    pub controls: Controls,
    display: &'a mut dyn Display,
    pacer: Pacer,
    note: Option<(&'static str, Instant)>,
    #[cfg(feature = "audio")]
    sound: super::sound::Sound,
}

impl<'a> Player<'a> {
    pub fn new(display: &'a mut dyn Display, now: Time) -> Self {
        Self {
            controls: Controls::default(),
            display,
            pacer: Pacer::new(Instant::now(), now),
            note: None,
            #[cfg(feature = "audio")]
            sound: super::sound::Sound::open(),
        }
    }

    /// Takes up a machine that is new, or has moved in time.
    pub fn join(&mut self, machine: &mut Machine) {
        #[cfg(feature = "audio")]
        machine.set_audio(true);
        self.controls.change_time();
        self.pacer = Pacer::new(Instant::now(), machine.now());
    }

    pub fn poll(&mut self, now: Time) -> Vec<Request> {
        self.controls.handle(self.display.poll(), now)
    }

    pub fn toggle_full_screen(&mut self) {
        self.display.toggle_full_screen().unwrap_or_else(|error| tracing::warn!("{error:#}"));
    }

    /// Tells the player, for a moment, what a hotkey has done.
    pub fn note(&mut self, text: &'static str) {
        self.note = Some((text, Instant::now()));
    }

    /// The time that a machine now at `now` should have reached.
    pub fn due(&mut self, now: Time) -> Time {
        self.pacer.set_speed(self.controls.status().speed(), Instant::now(), now);
        self.pacer.due(Instant::now(), now)
    }

    pub fn present(&mut self, machine: &mut Machine, samples: &[i16]) -> Result<()> {
        let note = self.note.filter(|(_, since)| since.elapsed() < NOTE_TIME).map(|(text, _)| text);
        let status = Status { note, ..self.controls.status() };
        if status.speed() == 1 && !status.muted && !samples.is_empty() {
            #[cfg(feature = "audio")]
            self.sound.play(samples);
        }
        self.display.show(machine, status)
    }

    /// Sleeps until `time` is due, or until it is time to look at the keys.
    pub fn rest(&self, time: Time) {
        thread::sleep(self.pacer.time_until(Instant::now(), time).min(POLL_INTERVAL));
    }
}
