//! `ibidem debug`.

mod feed;
mod gdb;
mod options;
mod plain;
pub mod symbols;
pub mod view;

use std::io::{self, BufRead, Read};
use std::path::Path;

use anyhow::{Context, Result};
use emu_debug::debugger::{Debugger, Flow, Host, Reason};
use emu_debug::history::History;
use emu_dos::Drives;

use self::feed::Feed;
pub use self::options::DebugOptions;
use self::options::Order;
use self::plain::Plain;
use crate::files::{Folder, read_text};
use crate::game::Game;
use crate::{diagnostics, session, states, terminal};

/// The exit code after a command has failed.
const COMMAND_FAILED: u8 = 1;
/// Standard input is read in lines of at most this many bytes.
const LONGEST_LINE: u64 = 1 << 16;

/// A command, after the file and line that it came from.
type Line = (String, String);

pub fn debug(options: &DebugOptions) -> Result<u8> {
    let batch: Vec<Vec<Line>> = options.batch.0.iter().map(read_commands).collect::<Result<_>>()?;
    let is_typed = batch.is_empty() && options.gdb.is_none();
    let has_view = is_typed && !options.display.headless && terminal::check_available().is_ok();
    if has_view {
        // The view would cover warnings about the symbols, so it shows them itself.
        diagnostics::hold();
    }
    let (mut debugger, game) = open(options)?;
    let mut host = Plain::new()?;
    let listener = options.gdb.map(gdb::listen).transpose()?;
    let mut batch = batch.into_iter().flatten().map(Ok);
    let code = if let Some(listener) = listener {
        run_lines(&mut debugger, &mut host, |_| batch.next()).and_then(|code| {
            gdb::serve(listener, &mut debugger, &mut host)?;
            Ok(host.ending()?.unwrap_or(code))
        })
    } else if has_view {
        view::debug(&mut debugger, &game, &options.display)
    } else if is_typed {
        debugger.describe_stop(&Reason::Arrived).iter().for_each(|line| host.print(line));
        let mut typed = Feed::new(std::iter::from_fn(|| read_line().transpose()));
        run_lines(&mut debugger, &mut host, |host| {
            host.prompt();
            typed.next(host)
        })
    } else {
        run_lines(&mut debugger, &mut host, |_| batch.next())
    };
    options.save_state.iter().try_for_each(|path| states::save(path, &game, debugger.machine(), None))?;
    code
}

/// The program, stopped at its start.
fn open(options: &DebugOptions) -> Result<(Debugger, Game)> {
    let mut game = Game::new(options.program.as_deref(), &options.machine.mount)?;
    let script = options.input.as_deref().map(session::read_keys).transpose()?.unwrap_or_default();
    let setup = session::setup(&game, &options.machine, &script)?;
    let machine =
        states::Start::new(&mut game, &options.machine, &setup, &script, options.load_state.as_deref())?
            .machine;
    let symbols = symbols::load(&game, options.symbols.as_deref(), &machine)?;
    let history = History::new(&machine)?;
    let mut debugger = Debugger::new(machine, history, game.drives.clone(), symbols)?;
    let beside_symbols = options.symbols.as_deref().and_then(|file| file.canonicalize().ok());
    if let Some(folder) =
        beside_symbols.as_deref().and_then(Path::parent).and_then(|it| Folder::open(it).ok())
    {
        debugger.add_sources(Drives::new(folder));
    }
    for path in options.source.iter().rev() {
        let folder =
            Folder::open(path).with_context(|| format!("cannot read the folder {}", path.display()))?;
        debugger.add_sources(Drives::new(folder));
    }
    for file in debugger.changed_sources() {
        tracing::warn!("{file} seems to have changed since the program was built, so its lines may not fit");
    }
    Ok((debugger, game))
}

fn read_commands(order: &Order) -> Result<Vec<Line>> {
    let path = match order {
        Order::Command(command) => return Ok(vec![(String::new(), command.clone())]),
        Order::File(path) => path,
    };
    let text = read_text(path)?.replace("\r\n", "\n");
    let line = |(number, line): (usize, &str)| (format!("{}:{number}: ", path.display()), line.to_owned());
    Ok((1..).zip(text.split(['\n', '\r'])).map(line).collect())
}

/// The next line of standard input, if there is one.
fn read_line() -> Result<Option<Line>> {
    let mut bytes = Vec::new();
    io::stdin().lock().take(LONGEST_LINE).read_until(b'\n', &mut bytes).context("cannot read a command")?;
    Ok((!bytes.is_empty()).then(|| (String::new(), encoding_rs::UTF_8.decode(&bytes).0.into_owned())))
}

/// Carries out every line, whether or not an earlier one failed, and gives the exit code.
fn run_lines(
    debugger: &mut Debugger,
    host: &mut Plain,
    mut next: impl FnMut(&mut Plain) -> Option<Result<Line>>,
) -> Result<u8> {
    let mut code = 0;
    while let Some(line) = next(host) {
        let (origin, command) = line?;
        let flow = debugger.execute(&command, host).unwrap_or_else(|error| {
            tracing::error!("{origin}{error}");
            code = COMMAND_FAILED;
            Flow::Continue
        });
        if flow == Flow::Quit || host.is_interrupted() {
            break;
        }
    }
    Ok(host.ending()?.unwrap_or(code))
}
