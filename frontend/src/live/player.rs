//! The person at a display: their keys in, and picture and sound out at the host clock's pace.

use std::time::{Duration, Instant};
use std::{mem, thread};

use anyhow::Result;
use emu_core::Time;
use emu_machine::{Frame, Machine};

use super::controls::{Controls, Request};
use super::pacer::Pacer;
use super::{Display, Status};

/// The longest wait between looks at the keys: a little over half of a VGA frame, so two to a frame.
pub const POLL_INTERVAL: Duration = Duration::from_millis(8);
/// The most emulated time between looks, which keeps a host that cannot keep up responsive.
const LONGEST_SLICE: Time = Time::from_millis(100);
/// Emulated seconds that are undone in one of the host's.
const REWIND_SPEED: u64 = 2;
/// What [`Request::StepBack`] undoes.
pub const STEP_BACK: Time = Time::from_secs(1);
const NOTE_TIME: Duration = Duration::from_secs(2);

pub struct Player<'a> {
    pub controls: Controls,
    pub display: &'a mut dyn Display,
    pacer: Pacer,
    last_turn: Instant,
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
            last_turn: Instant::now(),
            note: None,
            #[cfg(feature = "audio")]
            sound: super::sound::Sound::open(),
        }
    }

    /// Takes up a machine that is new, or has moved in time.
    pub fn join(&mut self, machine: &mut Machine) {
        #[cfg(feature = "audio")]
        machine.set_audio(true);
        self.restart(machine.now());
    }

    /// Counts the time afresh from `now`.
    pub fn restart(&mut self, now: Time) {
        self.controls.change_time();
        self.pacer = Pacer::new(Instant::now(), now);
    }

    /// How far to go back for the time since the last call, while the player is rewinding.
    pub fn rewound(&mut self) -> Option<Time> {
        let turn = Time::from(mem::replace(&mut self.last_turn, Instant::now()).elapsed());
        self.controls.status().rewinding.then(|| turn.min(LONGEST_SLICE) * REWIND_SPEED)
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
        self.pacer.due(Instant::now(), now).min(now + LONGEST_SLICE)
    }

    fn status(&self) -> Status {
        let note = self.note.filter(|(_, since)| since.elapsed() < NOTE_TIME).map(|(text, _)| text);
        Status { note, ..self.controls.status() }
    }

    pub fn show(&mut self, machine: &mut Machine) -> Result<()> {
        self.display.show(machine, self.status())
    }

    pub fn show_frame(&mut self, frame: &Frame) -> Result<()> {
        self.display.show_frame(frame, self.status())
    }

    pub fn hear(&mut self, samples: &[i16]) {
        let status = self.status();
        if status.speed() == 1 && !status.muted && !samples.is_empty() {
            #[cfg(feature = "audio")]
            self.sound.play(samples);
        }
    }

    /// When the next frame that can be shown ends. Waking then shows each one at an even pace.
    pub fn next_frame(&self, machine: &Machine) -> Time {
        let (video, skipped) = (machine.video(), self.status().speed().saturating_sub(1));
        video.next_frame(machine.now() + video.frame_period() * skipped.into())
    }

    /// Sleeps until `time` is due, or until it is time to look at the keys.
    pub fn rest(&self, time: Time) {
        thread::sleep(self.pacer.time_until(Instant::now(), time).min(POLL_INTERVAL));
    }
}
