//! `ibidem run`.

use std::env;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use emu_core::Time;
use emu_machine::Machine;
use emu_machine::script::Script;

use crate::capture::{save_numbered_screenshot, save_screenshot};
use crate::cli::{DisplayOptions, RunOptions};
use crate::files::{Destination, Saves, folder_of};
use crate::game::Game;
use crate::live::{self, Display};
use crate::session::{self, Session};
use crate::states::Start;
use crate::terminal::{self, Terminal};
use crate::window::Window;

/// How long the demo's recorded game goes on after its last key.
const TOUR_TAIL: Time = Time::from_secs(1);

pub fn run(options: &RunOptions) -> Result<u8> {
    let mut game = Game::new(options.program.as_deref(), &options.machine.mount)?;
    let script = options.input.as_deref().map(session::read_script).transpose()?;
    [&options.screenshot, &options.save_state, &options.video, &options.audio, &options.record]
        .into_iter()
        .flatten()
        .try_for_each(|file| check_folder_exists(file))?;
    let state = options.load_state.as_deref();

    let mut display = open_display(&game, &options.display)?;
    let unscripted = script.is_none();
    let by_hand = display.is_some() && unscripted;
    // With nobody at the keys, the demo would never end.
    let tour =
        game.is_demo() && display.is_none() && unscripted && options.duration.is_none() && state.is_none();
    let script: Script = if tour { ibidem_roms::TOUR.parse()? } else { script.unwrap_or_default() };
    let mut setup = session::setup(&game, &options.machine, &script)?;
    if by_hand && options.machine.clock.is_none() {
        setup.start = jiff::ZonedDateTime::now().datetime();
    }
    let mut saves = Saves::new(destination(options, &game, by_hand)?, &game.drives);
    let brings_saves = state.is_some() || script.origin.saved.is_some();
    if !brings_saves {
        setup.saved = saves.load()?;
    }

    let start = Start::new(&mut game, &options.machine, &setup, &script, state)?;
    if brings_saves {
        saves.diverge(start.machine.dos(), &game.drives);
    }
    let mut session = Session::new(start, game, &script, saves)?;
    // In a window, the player takes over where a recording ends.
    let end = if tour { Some(script.end() + TOUR_TAIL) } else { script.stop.filter(|_| display.is_none()) };
    session.limit = options.duration.or(end).unwrap_or(Time::NEVER);
    if session.limit < session.machine.now() {
        tracing::warn!(
            "the state is already at {:.3}, and --for counts from power-on",
            session.machine.now()
        );
    }
    // What is likeliest to fail comes first, so that it costs no earlier file.
    session.videos.is_live = display.is_some();
    options.video.as_deref().map_or(Ok(()), |path| session.videos.start(path, &mut session.machine))?;
    options.audio.as_deref().map_or(Ok(()), |path| session.record_audio(path))?;
    options.record.as_deref().map_or(Ok(()), |path| session.record_input(path))?;

    session.prints = display.as_ref().is_none_or(|display| !display.covers_console());

    let (started, first_time) = (Instant::now(), session.machine.now());
    let outcome = match &mut display {
        Some(display) => live::play(&mut session, display.as_mut()),
        None => session.run_headless(),
    };
    let host_seconds = started.elapsed().as_secs_f64();

    // The saves come first, since a terminal that takes no output cannot be closed.
    let mut errors = session.finish();
    errors.extend(last_screenshot(&session, options.screenshot.as_deref(), tour).err());
    errors.extend(options.save_state.as_deref().and_then(|path| session.save_state(path).err()));
    display.into_iter().for_each(|mut display| display.close(&session.machine));
    errors.iter().for_each(|error| tracing::error!("{error:#}"));
    if options.stats {
        report_statistics(&session.machine, first_time, host_seconds);
    }
    outcome.map(|code| if errors.is_empty() { code } else { crate::FAILURE })
}

/// The display that was asked for, or the best there is, or none with a line that says why.
pub fn open_display(game: &Game, options: &DisplayOptions) -> Result<Option<Box<dyn Display>>> {
    let in_terminal = || Some(Box::new(Terminal::new(&game.title(), options)) as Box<dyn Display>);
    let needs_window = options.window || options.full_screen;
    if options.headless {
        return Ok(None);
    }
    if options.terminal {
        terminal::check_output().context("--terminal needs a terminal; --headless runs without one")?;
        return Ok(in_terminal());
    }
    // A forwarded window is far slower than the terminal.
    let is_remote = ["SSH_CONNECTION", "SSH_TTY"].iter().any(|name| env::var_os(name).is_some());
    let available = terminal::check_available();
    if is_remote && available.is_ok() && !needs_window {
        return Ok(in_terminal());
    }
    match (Window::open(&game.title()), available) {
        (Ok(mut window), _) => {
            if options.full_screen {
                window.toggle_full_screen().unwrap_or_else(|error| tracing::warn!("{error:#}"));
            }
            Ok(Some(Box::new(window)))
        }
        (Err(error), _) if needs_window => Err(error),
        (Err(error), Ok(())) => {
            tracing::info!("playing in the terminal: {error:#}");
            Ok(in_terminal())
        }
        (Err(no_window), Err(no_terminal)) => {
            tracing::info!("running headless: {no_window:#}, and {no_terminal}");
            Ok(None)
        }
    }
}

fn destination(options: &RunOptions, game: &Game, by_hand: bool) -> Result<Destination> {
    Ok(match &options.saves {
        Some(folder) => {
            let is_a_drive =
                folder.canonicalize().is_ok_and(|saves| game.folders.values().any(|f| *f == saves));
            ensure!(!is_a_drive, "{} is the program's own folder; --in-place changes that", folder.display());
            Destination::Folder(folder.clone())
        }
        None if options.in_place => Destination::InPlace(game.writable_folders()?),
        None if by_hand => Destination::Folder(game.saves_folder()?),
        None => Destination::Fresh(game.slug()),
    })
}

/// Finds a mistyped path before the run, not after it.
fn check_folder_exists(file: &Path) -> Result<()> {
    let folder = folder_of(file);
    ensure!(folder.is_dir(), "cannot save {}: there is no folder {}", file.display(), folder.display());
    Ok(())
}

fn last_screenshot(session: &Session, asked: Option<&Path>, tour: bool) -> Result<()> {
    let video = session.machine.video();
    let path = match asked {
        Some(path) => save_screenshot(video, path).map(|()| path.to_owned())?,
        None if tour => save_numbered_screenshot(video, &session.game.title())?,
        None => return Ok(()),
    };
    if tour {
        let length = session.machine.now();
        tracing::info!(
            "played a recorded game of the demo ({length:.0}); its screenshot is {}",
            path.display()
        );
    }
    Ok(())
}

/// The counts are from power-on, and the speed is that of this run, which began at `first_time`.
fn report_statistics(machine: &Machine, first_time: Time, host_seconds: f64) {
    let statistics = machine.statistics();
    let emulated = statistics.elapsed.as_secs_f64();
    tracing::info!(
        "{} instructions, {emulated:.3}s emulated, {host_seconds:.3}s host ({:.2} times real time), {:.1}% \
         skipped as waiting",
        statistics.instructions,
        (statistics.elapsed - first_time).as_secs_f64() / host_seconds.max(f64::MIN_POSITIVE),
        100.0 * statistics.waited.as_secs_f64() / emulated.max(f64::MIN_POSITIVE),
    );
}
