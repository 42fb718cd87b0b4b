//! `ibidem compare`.

mod findings;
mod host;
mod live;
mod options;
mod page;
mod report;
mod text;

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use emu_core::Time;
use emu_debug::compare::{Comparison, Ignore, Outcome, TAIL, Verdict, explore};
use emu_debug::symbols::Symbols;
use emu_machine::script::{Origin, Script};
use emu_machine::{Machine, Setup};

use self::findings::Findings;
use self::host::Pool;
use self::live::Live;
pub use self::options::CompareOptions;
use crate::debug::symbols;
use crate::game::Game;
use crate::session;
use crate::states::Start;

/// The exit code when there is no verdict of same or different.
pub const UNDECIDED: u8 = 2;

/// One of the two programs.
struct Program {
    game: Game,
    symbols: Option<Symbols>,
}

pub fn compare(options: &CompareOptions) -> Result<u8> {
    let (programs, mut comparison) = open(options)?;
    let folder = options.report.as_deref().map(|folder| report::prepare(folder, &programs)).transpose()?;
    let mut live = options.live.then(|| Live::open(&programs)).transpose()?;
    if let Some(live) = &mut live {
        comparison = live.play(&comparison);
    }
    let mut outcome = host::run(&comparison)?;
    let mut exploration = None;
    let is_open = |outcome: &Outcome| outcome.verdict == Verdict::Same || outcome.steps == 0;
    if let Some(length) = options.explore.filter(|_| is_open(&outcome)) {
        let mut explored = explore(&comparison, options.seed, &Pool::new("exploring", length));
        if let Some(found) = explored.found.take() {
            outcome = host::run(&found)?;
            comparison = found;
        }
        exploration = Some(explored);
    }
    let doubt = outcome.difference().and_then(|it| comparison.doubt(it, &Pool::new("checking", Time::NEVER)));

    let mut findings = Findings::new(&programs, &comparison, &outcome, doubt, exploration.as_ref());
    findings.notices.iter().for_each(|notice| tracing::warn!("{notice}"));
    let is_different = outcome.difference().is_some();
    let folder = match folder {
        None if is_different && !options.json || options.live => Some(report::fresh_folder()?),
        folder => folder,
    };
    if let Some(folder) = folder {
        report::write(&folder, options, &programs, &comparison, &outcome, &mut findings)?;
    }
    let text = if options.json {
        serde_json::to_string_pretty(&findings)? + "\n"
    } else {
        text::describe(&findings)
    };
    let printed = io::stdout().write_all(text.as_bytes());
    // With these options, it is not a person who waits for the end.
    if let Some(live) = live.filter(|_| !options.json && options.duration.is_none()) {
        live.linger(&outcome.verdict)?;
    }
    match printed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot print the verdict")
        }
        _ => Ok(findings.exit_code()),
    }
}

fn open(options: &CompareOptions) -> Result<([Program; 2], Comparison)> {
    ensure!(options.load_state.len() <= 2, "--load-state can be given once for each side, and no more");
    let script = options.input.as_deref().map(session::read_keys).transpose()?;
    let (mut a, mut b) = (
        Game::new(Some(&options.a), &options.machine.mount)?,
        Game::new(Some(&options.b), &options.machine.mount)?,
    );
    let plays_tour = script.is_none() && a.is_demo() && options.load_state.is_empty() && !options.live;
    let mut script = if plays_tour { ibidem_roms::TOUR.parse()? } else { script.unwrap_or_default() };
    let mut setup = session::setup(&a, &options.machine, &script)?;
    if options.live && options.input.is_none() && options.machine.clock.is_none() {
        setup.start = jiff::ZonedDateTime::now().datetime();
    }
    let setup_b = Setup {
        program: b.program.clone(),
        profile: options.machine_b.unwrap_or(setup.profile),
        ..setup.clone()
    };
    let states =
        [options.load_state.first(), options.load_state.last()].map(|path| path.map(|it| it.as_path()));
    ensure!(
        states[1].is_none() || options.machine_b.is_none(),
        "a state keeps its machine; leave out --machine-b"
    );
    let mut machines =
        [start(&mut a, options, &setup, states[0])?, start(&mut b, options, &setup_b, states[1])?];
    if script.inputs().next().is_none() {
        script.extend(machines[0].queued_input());
    }
    machines.iter_mut().for_each(Machine::clear_queued_input);
    if states[0].is_none() && Origin::from(&setup) != Origin::from(&Setup::new(setup.program.clone())) {
        script.origin = Origin::from(&setup);
    }
    let symbols = [
        symbols::load(&a, options.symbols_a.as_deref(), &machines[0])?,
        symbols::load(&b, options.symbols_b.as_deref(), &machines[1])?,
    ];
    let comparison = Comparison {
        machines,
        drives: [a.drives.clone(), b.drives.clone()],
        limit: options.duration.or(script.stop.filter(|&stop| !options.live && stop > script.end() + TAIL)),
        script,
        ignore: Arc::new(Ignore(options.ignore.clone())),
    };
    let [symbols_a, symbols_b] = symbols;
    Ok(([Program { game: a, symbols: symbols_a }, Program { game: b, symbols: symbols_b }], comparison))
}

fn start(game: &mut Game, options: &CompareOptions, setup: &Setup, state: Option<&Path>) -> Result<Machine> {
    Ok(Start::new(game, &options.machine, setup, &Script::default(), state)?.machine)
}
