//! The host's sound card.

#[cfg_attr(target_os = "linux", path = "alsa.rs")]
#[cfg_attr(not(target_os = "linux"), path = "cpal.rs")]
mod card;
mod resampler;

use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use emu_pit::SAMPLE_RATE;
use rtrb::{Producer, RingBuffer};

/// The card is asked for a buffer this many times a second.
const BUFFERS_PER_SECOND: u32 = 100;

pub struct Sound {
    queue: Producer<i16>,
    /// Dropping the sender tells the thread that owns the stream to close it.
    player: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Sound {
    /// Opens the card on another thread, since that can take longer than the rest of starting up.
    pub fn open() -> Self {
        let (queue, samples) = RingBuffer::new(SAMPLE_RATE as usize / 4);
        let (close, closed) = mpsc::channel();
        let player = thread::spawn(move || {
            if let Err(error) = card::play(samples, &closed) {
                tracing::debug!("playing silently: {error:#}");
            }
        });
        Self { queue, player: Some((close, player)) }
    }

    /// Never waits: what the card has no room for is dropped.
    pub fn play(&mut self, samples: &[i16]) {
        if let Ok(room) = self.queue.write_chunk_uninit(samples.len()) {
            room.fill_from_iter(samples.iter().copied());
        }
    }
}

impl Drop for Sound {
    fn drop(&mut self) {
        if let Some((close, player)) = self.player.take() {
            drop(close);
            player.join().unwrap_or_default();
        }
    }
}
