//! The symbols for a debugging session.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use emu_core::Time;
use emu_debug::symbols::Symbols;
use emu_dos::{Executable, MAX_FILE_SIZE, Program};
use emu_machine::{Machine, Stop};

use crate::files::read_limited;
use crate::game::Game;

/// How far ahead, and in what steps, a batch file is run to see which program it starts.
const LOOK_AHEAD: Time = Time::from_secs(10);
const STEP: Time = Time::from_millis(1);

/// Those in `file`, or else those that come with the program, moved to where it is loaded. A damaged table costs
/// only a warning.
pub fn load(game: &Game, file: Option<&Path>, machine: &Machine) -> Result<Option<Symbols>> {
    let named = file.map(|path| {
        let bytes = File::open(path).and_then(|file| read_limited(file, MAX_FILE_SIZE));
        let bytes = bytes.with_context(|| format!("cannot read {}", path.display()))?;
        anyhow::Ok((path.display().to_string(), Symbols::parse(&bytes)))
    });
    let named = named.transpose()?;
    let Some((program, executable)) = program(game, machine) else { return Ok(None) };
    let found = named.into_iter().chain(game.symbols_of(&program.path)).find_map(|(name, symbols)| {
        let symbols = symbols.inspect_err(|error| tracing::warn!("no symbols from {name}: {error}")).ok()?;
        Some((name, symbols))
    });
    Ok(found.map(|(name, mut symbols)| {
        match executable {
            Executable::Com => symbols.relocate(program.psp),
            Executable::Exe(exe) => {
                if symbols.entry().is_some_and(|entry| entry.linear() != exe.entry.linear()) {
                    tracing::warn!(
                        "{name} has another entry point than the program, so it may be from another build"
                    );
                }
                symbols.relocate(program.load_segment);
            }
        }
        symbols
    }))
}

/// The program that runs now or, under a batch file, the first that will with symbols, or else the first at all.
fn program(game: &Game, machine: &Machine) -> Option<(Program, Executable)> {
    let running = |machine: &Machine| {
        let programs = machine.dos().programs();
        let program = programs.iter().find(|program| program.path == game.program).or(programs.last())?;
        let executable = Executable::parse(game.drives.entry(&program.path)?.data()?).ok()?;
        Some((program.clone(), executable))
    };
    let mut first = running(machine);
    if first.is_some() {
        return first;
    }
    let (mut ahead, mut last) = (machine.clone(), None);
    while ahead.now() < machine.now() + LOOK_AHEAD
        && ahead.run_until(ahead.now() + STEP, &game.drives, None) == Stop::Deadline
    {
        let Some(found) = running(&ahead).filter(|(program, _)| last.as_ref() != Some(program)) else {
            continue;
        };
        if game.symbols_of(&found.0.path).next().is_some() {
            return Some(found);
        }
        last = Some(found.0.clone());
        first = first.or(Some(found));
    }
    first
}
