//! Ctrl-C and requests to terminate, which end a run in good order.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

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
        #[cfg(unix)]
        watch_for_sudden_ends()?;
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

/// A second Ctrl-C ends a process that is stuck on its output, and these other signals end any. The terminal
/// is given back first.
#[cfg(unix)]
fn watch_for_sudden_ends() -> io::Result<()> {
    use std::sync::atomic::AtomicBool;
    use std::sync::mpsc;
    use std::time::Duration;
    use std::{mem, thread};

    use signal_hook::consts::{SIGABRT, SIGALRM, SIGQUIT, SIGUSR1, SIGUSR2, SIGXCPU};
    use signal_hook::{iterator, low_level};

    use crate::terminal;

    /// How long a terminal that takes no output is waited for.
    const PATIENCE: Duration = Duration::from_secs(1);
    static WATCHING: AtomicBool = AtomicBool::new(false);

    if WATCHING.swap(true, Ordering::Relaxed) {
        return Ok(());
    }
    let mut signals = iterator::Signals::new([SIGINT, SIGQUIT, SIGABRT, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU])?;
    thread::Builder::new().spawn(move || {
        let mut interrupted = false;
        let mut ends =
            signals.forever().filter(|&signal| signal != SIGINT || mem::replace(&mut interrupted, true));
        let Some(signal) = ends.next() else { return };
        let (done, restored) = mpsc::channel();
        thread::spawn(move || {
            terminal::restore();
            done.send(())
        });
        restored.recv_timeout(PATIENCE).unwrap_or_else(|_| terminal::restore_input());
        low_level::exit(EXIT_BASE + signal);
    })?;
    Ok(())
}
