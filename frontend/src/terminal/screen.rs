//! Takes the terminal over, and gives it back however the program ends.

use std::io::{self, IsTerminal, Write};
use std::sync::Once;
use std::{env, panic};

use anyhow::{Context, Result, ensure};
use crossterm::event::{
    DisableBracketedPaste, DisableFocusChange, DisableMouseCapture, PopKeyboardEnhancementFlags,
};
use crossterm::style::ResetColor;
use crossterm::terminal::{
    self, DisableLineWrap, EnableLineWrap, EnterAlternateScreen, LeaveAlternateScreen,
};
use crossterm::{cursor, execute};

use crate::diagnostics;

/// Whether a person is at a terminal that can show a screen, or why not.
pub fn check_available() -> Result<()> {
    check_output()?;
    ensure!(io::stdin().is_terminal(), "standard input is not a terminal");
    ensure!(env::var_os("TERM").is_none_or(|name| name != "dumb"), "TERM is dumb");
    // A job in the background would be stopped as soon as it touched the terminal.
    #[cfg(unix)]
    ensure!(
        rustix::termios::tcgetpgrp(io::stdin()).ok().is_none_or(|job| job == rustix::process::getpgrp()),
        "this job is in the terminal's background"
    );
    Ok(())
}

pub fn check_output() -> Result<()> {
    ensure!(io::stdout().is_terminal(), "standard output is not a terminal");
    Ok(())
}

/// The alternate screen, in raw mode. Messages are held back until it is dropped. There is one at a time, and
/// [`crate::signals::Signals`] must be caught before it.
pub struct Screen(());

impl Screen {
    pub fn enter() -> Result<Self> {
        static RESTORE_ON_PANIC: Once = Once::new();
        RESTORE_ON_PANIC.call_once(|| {
            let report = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                restore();
                report(panic);
            }));
        });
        terminal::enable_raw_mode().context("cannot set up the terminal")?;
        diagnostics::hold();
        let screen = Self(());
        execute!(io::stdout(), EnterAlternateScreen, DisableLineWrap, cursor::Hide)?;
        Ok(screen)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

fn is_taken() -> bool {
    terminal::is_raw_mode_enabled().unwrap_or(false)
}

/// Draws on the screen, unless a sudden end has given it back. With no line end among the bytes, the
/// standard library makes this one write.
pub fn send(bytes: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if !is_taken() {
        return Err(io::Error::other("it has been given back"));
    }
    out.write_all(bytes).and_then(|()| out.flush())
}

/// Gives the terminal back, if it is taken. Errors are ignored, because they mean that it has gone.
pub fn restore() {
    if !is_taken() {
        return;
    }
    let mut out = io::stdout().lock();
    // Each screen has its own stack of keyboard modes, so this is harmless if nothing was pushed.
    execute!(out, PopKeyboardEnhancementFlags).unwrap_or_default();
    execute!(out, DisableFocusChange, DisableMouseCapture, DisableBracketedPaste).unwrap_or_default();
    execute!(out, ResetColor, EnableLineWrap, cursor::Show, LeaveAlternateScreen).unwrap_or_default();
    restore_input();
    drop(out);
    diagnostics::release();
}

/// The part of [`restore`] that works even on a terminal that takes no output.
pub fn restore_input() {
    if is_taken() {
        // Reports that are still unread would be typed at the shell.
        #[cfg(unix)]
        rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush).unwrap_or_default();
        terminal::disable_raw_mode().unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// Runs itself again on a terminal, and there panics without unwinding to the guard.
    #[test]
    #[ignore = "needs script and stty"]
    fn a_panic_is_reported_on_a_restored_terminal() {
        const INSIDE: &str = "IBIDEM_TEST_PANIC";
        if env::var_os(INSIDE).is_some() {
            std::mem::forget(Screen::enter().unwrap());
            panic!("planted");
        }
        let line = format!("stty -g; \"${INSIDE}\" --ignored --nocapture a_panic_is_reported_on; stty -g");
        let mut script = Command::new("script");
        script
            .args(["-qc", &line, "/dev/null"])
            .env(INSIDE, env::current_exe().unwrap())
            .env("SHELL", "/bin/sh");
        let output = String::from_utf8(script.output().unwrap().stdout).unwrap();
        assert!(output.split_once("\x1B[?1049l").unwrap().1.contains("planted\r\n"), "{output}");
        assert_eq!(output.lines().next(), output.lines().last());
    }
}
