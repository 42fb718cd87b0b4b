//! Ctrl-C and requests to terminate, which end a run in good order.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// Shells report death by a signal as this plus the signal's number.
const EXIT_BASE: i32 = 128;

pub struct Signals(Arc<AtomicUsize>);

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let exit_code = Arc::default();
        let signals = [
            SIGINT,
            SIGTERM,
            #[cfg(unix)]
            signal_hook::consts::SIGHUP,
        ];
        for signal in signals {
            flag::register_usize(signal, Arc::clone(&exit_code), (EXIT_BASE + signal) as usize)?;
        }
        // A second Ctrl-C ends a process that is stuck on its output.
        let interrupted = Arc::new(AtomicBool::new(false));
        flag::register_conditional_shutdown(SIGINT, EXIT_BASE + SIGINT, Arc::clone(&interrupted))?;
        flag::register(SIGINT, interrupted)?;
        // Once caught, a limit on file size fails the write, and that is reported like a full disk.
        #[cfg(unix)]
        flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
        Ok(Self(exit_code))
    }

    /// The code to exit with, once a signal has come.
    pub fn exit_code(&self) -> Option<u8> {
        Some(self.0.load(Ordering::Relaxed) as u8).filter(|&code| code != 0)
    }
}
