//! Reads the terminal from a thread of its own, which can note when each key came, and can block.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, Instant};
use std::{io, thread};

use crossterm::event::{self, Event};

/// How often the thread looks whether it is still wanted.
const LOOK: Duration = Duration::from_millis(20);

pub struct Reader {
    events: Receiver<(Event, Instant)>,
    stop: Arc<AtomicBool>,
}

impl Reader {
    pub fn start() -> Self {
        let (sender, events) = mpsc::channel();
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = Arc::clone(&stop);
        thread::spawn(move || -> io::Result<()> {
            while !stopped.load(Ordering::Relaxed) {
                if event::poll(LOOK)? {
                    sender.send((event::read()?, Instant::now())).unwrap_or_default();
                }
            }
            Ok(())
        });
        Self { events, stop }
    }

    /// `Disconnected` once the terminal cannot be read.
    pub fn next(&self) -> Result<(Event, Instant), TryRecvError> {
        self.events.try_recv()
    }
}

impl Drop for Reader {
    /// Waits for the thread to end, but not for ever: crossterm never returns once a terminal has hung up.
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        while self.events.recv_timeout(5 * LOOK).is_ok() {}
    }
}
