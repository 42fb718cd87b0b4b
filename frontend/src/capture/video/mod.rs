//! The run as a video, encoded on a thread of its own while it goes on.

mod apng;
mod gif;
mod mp4;
mod patch;
mod reel;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender, TrySendError};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow, bail};
use emu_core::Time;
use emu_machine::Machine;
use emu_vga::Frame;

use super::{Wav, numbered_path};
use reel::{Encoder, Reel};

/// How many frames may wait for the encoder.
const QUEUE: usize = 8;
/// Registers that make frames shorter than this get no more pictures for it.
const SHORTEST_FRAME: Time = Time::from_millis(10);
/// Even a still screen is sent this often, so that the encoder knows how far the run has come.
const LONGEST_SILENCE: Time = Time::from_millis(500);

#[derive(Clone, Copy)]
pub enum VideoFormat {
    Gif,
    Apng,
    Mp4,
}

impl VideoFormat {
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("gif") => Ok(Self::Gif),
            Some("png" | "apng") => Ok(Self::Apng),
            Some("mp4") => Ok(Self::Mp4),
            _ => bail!("a video's name must end in .gif, .png, .apng or .mp4"),
        }
    }
}

/// A session's videos: at most one that is being taken, and those that are still being written.
#[derive(Default)]
pub struct Videos {
    /// In live play the game waits for no encoder, and goes on if one fails.
    pub is_live: bool,
    take: Option<Take>,
    closing: Vec<JoinHandle<Result<()>>>,
    errors: Vec<anyhow::Error>,
}

impl Videos {
    pub fn start(&mut self, path: &Path, machine: &mut Machine) -> Result<()> {
        self.start_take(path, false, machine)
    }

    /// Takes the first free number, in the best format that there is an encoder for.
    pub fn start_numbered(&mut self, title: &str, machine: &mut Machine) -> Result<()> {
        let extension = if mp4::is_available() { "mp4" } else { "gif" };
        let path = numbered_path("videos", title, extension)?;
        // It keeps the number from the next video, which may begin before this one is written.
        File::create_new(&path).with_context(|| failed(&path))?;
        self.start_take(&path, true, machine)
    }

    fn start_take(&mut self, path: &Path, announce: bool, machine: &mut Machine) -> Result<()> {
        self.take = Some(Take::start(path, announce).with_context(|| failed(path))?);
        machine.set_audio(true);
        self.follow(machine, machine.now(), &[])
    }

    pub fn is_recording(&self) -> bool {
        self.take.is_some()
    }

    /// The latest time at which [`Self::follow`] must be called.
    pub fn due(&self, now: Time) -> Time {
        self.take.as_ref().map_or(Time::NEVER, |take| now + (take.next_frame - take.length))
    }

    /// Takes in what the machine did from `since` until now.
    pub fn follow(&mut self, machine: &mut Machine, since: Time, sound: &[i16]) -> Result<()> {
        let Some(take) = &mut self.take else { return Ok(()) };
        let error = match take.follow(machine, since, sound, self.is_live) {
            Ok(true) => return Ok(()),
            Ok(false) => self.take.take().and_then(|take| join(take.encoder).err()),
            Err(error) => {
                self.stop(machine);
                Some(error)
            }
        };
        if !self.is_live {
            return error.map_or(Ok(()), Err);
        }
        self.errors.extend(error.inspect(|error| tracing::warn!("{error:#}")));
        Ok(())
    }

    /// Does not wait for the file to be finished.
    pub fn stop(&mut self, machine: &Machine) {
        let Some(Take { encoder, frames, sound, length, .. }) = self.take.take() else { return };
        self.errors.extend(sound.and_then(|sound| sound.finish().err()));
        // The beam may not have shown the last screen yet. A copy of the adapter paints it at once.
        let last = machine.video().clone().frame(machine.now()).clone();
        frames.send((length, Arc::new(last))).unwrap_or_default();
        self.closing.push(encoder);
    }

    /// Waits for every file, and gives everything that failed.
    pub fn finish(&mut self, machine: &Machine) -> Vec<anyhow::Error> {
        self.stop(machine);
        let unfinished = self.closing.drain(..).filter_map(|encoder| join(encoder).err());
        self.errors.drain(..).chain(unfinished).collect()
    }
}

/// Its times count only what has run, so that a rewind or a load is a cut.
struct Take {
    encoder: JoinHandle<Result<()>>,
    frames: SyncSender<(Time, Arc<Frame>)>,
    sound: Option<Wav>,
    length: Time,
    next_frame: Time,
    last_sent: Option<(Time, Arc<Frame>)>,
}

impl Take {
    fn start(path: &Path, announce: bool) -> Result<Self> {
        let (encoder, sound): (Box<dyn Encoder>, _) = match VideoFormat::of(path)? {
            VideoFormat::Gif => (Box::new(gif::Gif::create(path)?), None),
            VideoFormat::Apng => (Box::new(apng::Apng::create(path)?), None),
            VideoFormat::Mp4 => {
                mp4::Mp4::create(path).map(|(mp4, sound)| (Box::new(mp4) as _, Some(sound)))?
            }
        };
        let (frames, queue) = mpsc::sync_channel::<(Time, Arc<Frame>)>(QUEUE);
        let path = PathBuf::from(path);
        let encoder = thread::Builder::new().spawn(move || {
            let mut reel = Reel::new(encoder);
            let written = queue.iter().try_for_each(|(at, frame)| reel.add(at, &frame));
            written.and_then(|()| reel.finish()).with_context(|| failed(&path))?;
            if announce {
                tracing::info!("saved {}", path.display());
            }
            Ok(())
        })?;
        Ok(Self { encoder, frames, sound, length: Time::ZERO, next_frame: Time::ZERO, last_sent: None })
    }

    /// Says whether the encoder is still at work.
    fn follow(&mut self, machine: &mut Machine, since: Time, sound: &[i16], may_drop: bool) -> Result<bool> {
        let now = machine.now();
        self.length += now - since;
        self.sound.as_mut().map_or(Ok(()), |wav| wav.write(sound))?;
        if self.length < self.next_frame {
            return Ok(true);
        }
        self.next_frame = self.length + (machine.video().next_frame(now + SHORTEST_FRAME) - now);
        let frame = machine.frame();
        let is_known = |(at, last): &(Time, Arc<Frame>)| {
            self.length < *at + LONGEST_SILENCE && (last.width, &last.pixels) == (frame.width, &frame.pixels)
        };
        if self.last_sent.as_ref().is_some_and(is_known) {
            return Ok(true);
        }
        let message = (self.length, Arc::new(frame.clone()));
        let sent = match self.frames.try_send(message.clone()) {
            Err(TrySendError::Full(_)) if may_drop => return Ok(true),
            Err(TrySendError::Full(message)) => self.frames.send(message).is_ok(),
            sent => sent.is_ok(),
        };
        self.last_sent = Some(message);
        Ok(sent)
    }
}

fn join(encoder: JoinHandle<Result<()>>) -> Result<()> {
    encoder.join().map_err(|_| anyhow!("a video's encoder failed"))?
}

fn failed(path: &Path) -> String {
    format!("cannot write the video {}", path.display())
}
