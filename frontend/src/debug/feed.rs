//! Input that is awaited without going deaf to signals.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, TryRecvError};
use std::thread;
use std::time::Duration;

use emu_debug::debugger::Host;

const READ_AHEAD: usize = 1024;
const POLL: Duration = Duration::from_millis(20);

/// The items of an iterator that blocks, which a thread reads.
pub struct Feed<T> {
    receiver: Receiver<T>,
    peeked: Option<T>,
}

impl<T: Send + 'static> Feed<T> {
    pub fn new(mut items: impl Iterator<Item = T> + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::sync_channel(READ_AHEAD);
        thread::spawn(move || items.try_for_each(|item| sender.send(item)));
        Self { receiver, peeked: None }
    }

    /// `None` at the end, or once the host is interrupted.
    pub fn next(&mut self, host: &mut dyn Host) -> Option<T> {
        while self.peeked.is_none() && !host.is_interrupted() {
            match self.receiver.recv_timeout(POLL) {
                Err(RecvTimeoutError::Disconnected) => break,
                item => self.peeked = item.ok(),
            }
        }
        self.peeked.take()
    }

    /// Whether [`Self::next`] would answer at once.
    pub fn is_ready(&mut self) -> bool {
        self.peeked.is_some()
            || self.receiver.try_recv().map(|item| self.peeked = Some(item)) != Err(TryRecvError::Empty)
    }
}
