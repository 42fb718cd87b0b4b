//! Sends scenes to the terminal from a thread of its own, so that a slow one costs frames and no time.

use std::io;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::cells::{Grid, move_to};
use super::pixels::{KITTY_REMOVE, write_kitty, write_sixel};
use super::probe::{Abilities, Graphics};
use super::scene::Scene;
use super::screen::send;
use crate::raster::Size;

/// A write counts as blocked once it has taken this long. Were all of it counted, no time would pass on a
/// terminal that is always behind.
const PROMPT_WRITE: Duration = Duration::from_millis(50);
/// These bracket a frame, so that it is shown whole.
const BEGIN_FRAME: &[u8] = b"\x1B[?2026h\x1B[?25l";
const END_FRAME: &[u8] = b"\x1B[?2026l";
const SHOW_CURSOR: &[u8] = b"\x1B[?25h";

pub struct Job {
    pub scene: Arc<Scene>,
    /// A character's size in pixels.
    pub cell: Size,
    /// Whether what the terminal showed is lost.
    pub afresh: bool,
}

#[derive(Default)]
struct Progress {
    busy: bool,
    /// From when on the write that is under way is blocked, as far as that has not been told.
    blocked_from: Option<Instant>,
    error: Option<io::Error>,
}

pub struct Painter {
    progress: Arc<Mutex<Progress>>,
    thread: Option<(Sender<Job>, JoinHandle<()>)>,
}

impl Painter {
    pub fn start(abilities: Abilities) -> Self {
        let progress = Arc::new(Mutex::default());
        let (jobs, queue) = mpsc::channel::<Job>();
        let shared = Arc::clone(&progress);
        let thread = thread::spawn(move || {
            let mut shown = None;
            for job in queue {
                let result = encode(&job, shown.as_deref(), abilities).and_then(|bytes| {
                    lock(&shared).blocked_from = Some(Instant::now() + PROMPT_WRITE);
                    send(&bytes)
                });
                *lock(&shared) = Progress { error: result.err(), ..Progress::default() };
                shown = Some(job.scene);
            }
            if abilities.graphics == Graphics::Kitty {
                send(KITTY_REMOVE).unwrap_or_default();
            }
        });
        Self { progress, thread: Some((jobs, thread)) }
    }

    /// Whether the last scene has gone out.
    pub fn is_ready(&self) -> io::Result<bool> {
        let mut progress = lock(&self.progress);
        progress.error.take().map_or(Ok(!progress.busy), Err)
    }

    pub fn paint(&self, job: Job) {
        // Locked first, or the thread could be done before it is marked as busy.
        let mut progress = lock(&self.progress);
        progress.busy = self.thread.as_ref().is_some_and(|(jobs, _)| jobs.send(job).is_ok());
    }

    /// How long output has been blocked since the last call.
    pub fn take_blocked_time(&self, now: Instant) -> Duration {
        let mut progress = lock(&self.progress);
        let since = progress.blocked_from.as_mut().filter(|since| **since < now);
        since.map_or(Duration::ZERO, |since| now - std::mem::replace(since, now))
    }
}

impl Drop for Painter {
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.thread.take() {
            drop(jobs);
            thread.join().unwrap_or_default();
        }
    }
}

fn lock(progress: &Mutex<Progress>) -> MutexGuard<'_, Progress> {
    progress.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The bytes that turn the scene `shown` into the job's.
fn encode(job: &Job, shown: Option<&Scene>, abilities: Abilities) -> io::Result<Vec<u8>> {
    let scene = &*job.scene;
    let layout = |scene: &Scene| {
        (scene.grid.size, scene.picture.as_ref().map(|(frame, area)| (frame.width, frame.height, *area)))
    };
    let shown = shown.filter(|shown| !job.afresh && layout(shown) == layout(scene));
    let mut out = BEGIN_FRAME.to_vec();
    let cleared;
    let old_grid = match shown {
        Some(shown) => &shown.grid,
        None => {
            out.extend(if abilities.graphics == Graphics::Kitty { KITTY_REMOVE } else { &[] });
            cleared = Grid::clear(scene.grid.size, &mut out);
            &cleared
        }
    };
    scene.grid.write_changes(old_grid, abilities.true_colour, &mut out)?;
    let old_frame = shown.and_then(|shown| shown.picture.as_ref()).map(|(frame, _)| frame);
    if let Some((frame, area)) = scene.picture.as_ref().filter(|(frame, _)| Some(frame) != old_frame) {
        match abilities.graphics {
            Graphics::Kitty => write_kitty(frame, *area, &mut out)?,
            _ => write_sixel(frame, old_frame, *area, job.cell, &mut out)?,
        }
    }
    if let Some(place) = scene.cursor {
        move_to(place, &mut out)?;
        out.extend(SHOW_CURSOR);
    }
    out.extend(END_FRAME);
    Ok(out)
}
