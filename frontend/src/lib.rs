//! The `ibidem` command: everything in the emulator that touches the host.
//!
//! [`game`] turns PROGRAM into drives, [`session`] ties a machine to its script, saves and outputs, and
//! [`run`] drives a session flat out, or through [`live`] at the host clock's pace on a display.

mod capture;
mod cli;
mod compare;
mod console;
mod debug;
mod diagnostics;
mod files;
mod game;
mod info;
mod key_wait;
mod live;
mod manual;
mod raster;
mod run;
mod session;
mod signals;
mod states;
mod terminal;
mod window;

use std::process::ExitCode;

use clap::Parser;

use cli::{Cli, Command};

/// The exit code for ibidem's own failures, which few DOS programs use.
const FAILURE: u8 = 125;

pub fn main() -> ExitCode {
    let is_comparing = std::env::args_os().nth(1).is_some_and(|word| word == "compare");
    let failure = if is_comparing { compare::UNDECIDED } else { FAILURE };
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            let failed = error.print().is_err() || error.use_stderr();
            return if failed { failure.into() } else { ExitCode::SUCCESS };
        }
    };
    diagnostics::install();
    let outcome = match cli.command.unwrap_or(Command::Run(Box::new(cli.run))) {
        Command::Run(options) => run::run(&options),
        Command::Debug(options) => debug::debug(&options),
        Command::Compare(options) => compare::compare(&options),
        Command::Info(options) => info::info(&options),
        Command::Completions { shell } => manual::completions(shell),
        Command::Manual { folder } => manual::manual(folder.as_deref()),
    };
    diagnostics::release();
    outcome.inspect_err(|error| tracing::error!("{error:#}")).unwrap_or(failure).into()
}
