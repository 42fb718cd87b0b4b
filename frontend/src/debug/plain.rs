//! The debugger's host when there is only standard output.

use std::fs::OpenOptions;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::Context;
use emu_debug::debugger::{Error, Host, Result};
use emu_machine::{Input, Machine};

use crate::capture::save_screenshot;
use crate::console;
use crate::diagnostics::printable;
use crate::signals::Signals;

pub struct Plain {
    signals: Signals,
    /// Whether the guest has left a line unfinished.
    is_in_line: bool,
    failure: Option<io::Error>,
}

impl Plain {
    pub fn new() -> io::Result<Self> {
        Ok(Self { signals: Signals::catch()?, is_in_line: false, failure: None })
    }

    /// The exit code, once a signal has come; or the error, once output has failed.
    pub fn ending(&mut self) -> anyhow::Result<Option<u8>> {
        self.failure.take().map_or(Ok(self.signals.exit_code()), Err).context("cannot write the output")
    }

    /// Asks for a command, if a person is typing them.
    pub fn prompt(&mut self) {
        if io::stdin().is_terminal() {
            self.check(io::stdout().write_all(b"(ibidem) ").and_then(|()| io::stdout().flush()));
        }
    }

    fn check(&mut self, result: io::Result<()>) {
        self.failure = self.failure.take().or(result.err());
    }
}

impl Host for Plain {
    fn print(&mut self, line: &str) {
        let start = if std::mem::take(&mut self.is_in_line) { "\n" } else { "" };
        self.check(writeln!(io::stdout(), "{start}{}", printable(line)));
    }

    fn write_file(&mut self, path: &str, text: &str, append: bool) -> Result<()> {
        let file = OpenOptions::new().create(true).write(true).append(append).truncate(!append).open(path);
        file.and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(|error| Error::new(format!("cannot write {path}: {error}")))
    }

    fn screenshot(&mut self, machine: &Machine, path: &str) -> Result<()> {
        save_screenshot(machine.video(), Path::new(path)).map_err(|error| Error::new(format!("{error:#}")))
    }

    fn ran(&mut self, machine: &mut Machine) -> Vec<Input> {
        let output = machine.take_console();
        self.is_in_line = output.last().map_or(self.is_in_line, |&last| last != b'\n');
        self.check(console::print(io::stdout(), &output));
        self.check(console::print(io::stderr(), &machine.dos_mut().take_error_output()));
        machine.take_notices().iter().for_each(|notice| tracing::warn!("{notice}"));
        // The guest's files stay in memory.
        machine.dos_mut().take_changes();
        Vec::new()
    }

    fn is_interrupted(&mut self) -> bool {
        self.signals.exit_code().is_some() || self.failure.is_some()
    }
}
