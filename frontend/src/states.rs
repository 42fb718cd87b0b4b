//! Save states and recordings as the host's files, and the start of a run from either.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use emu_core::Time;
use emu_dos::Drives;
use emu_machine::script::{Origin, Script};
use emu_machine::state::{Resumed, State};
use emu_machine::{Machine, Setup};

use crate::cli::MachineOptions;
use crate::files::{MAX_TEXT_SIZE, replace_file};
use crate::game::Game;
use crate::session;

/// A run stops at the end of an instruction or a service, which may be this much later than was asked.
const OVERSHOOT: Time = Time::from_millis(2);

/// A machine, and how it came to be as it is.
pub struct Start {
    pub machine: Machine,
    /// A recording of its run, with the input that is still queued. A state from a debugger or a comparison
    /// has none.
    pub past: Option<Script>,
}

impl Start {
    /// At power-on, or else at `state`, with the script's input queued.
    pub fn new(
        game: &mut Game,
        options: &MachineOptions,
        setup: &Setup,
        script: &Script,
        state: Option<&Path>,
    ) -> Result<Self> {
        let Some(path) = state else {
            let mut past = Script::default();
            past.origin = Origin::from(setup);
            past.extend(script.inputs());
            return Ok(Self { machine: session::power_on(game, setup, script)?, past: Some(past) });
        };
        let (mut start, drives) = Self::load(path, game)?;
        game.drives = drives;
        start.check_options(options).with_context(|| format!("cannot load {}", path.display()))?;
        start.follow(script);
        start.past.iter_mut().for_each(|past| past.turn_to(&start.machine));
        Ok(start)
    }

    /// With the drives to run it on, which are listed as they were when it was saved.
    pub fn load(path: &Path, game: &Game) -> Result<(Self, Drives)> {
        let load = || anyhow::Ok(State::read(File::open(path)?)?.resume(&game.drives, &game.program)?);
        let Resumed { machine, drives, past, changed_files } =
            load().with_context(|| format!("cannot load {}", path.display()))?;
        for file in changed_files {
            tracing::warn!("{file} has changed or gone since {} was saved", path.display());
        }
        Ok((Self { machine, past }, drives))
    }

    fn check_options(&self, options: &MachineOptions) -> Result<()> {
        let name = self.machine.profile().name;
        let same = options.profile.is_none_or(|profile| profile.name == name);
        ensure!(same, "it was saved on the {name}; leave out --machine");
        if let Some(past) = &self.past
            && options.origin().or(&past.origin) != past.origin
        {
            tracing::warn!("a state keeps the adapter, clock and arguments that it was saved with");
        }
        Ok(())
    }

    /// Queues what is still to come of `script`, if it has any input, in place of what the state had queued.
    fn follow(&mut self, script: &Script) {
        let now = self.machine.now();
        if script.inputs().next().is_none() {
            return;
        }
        let had: Option<BTreeSet<_>> =
            self.past.as_ref().map(|past| past.inputs().map(|(at, _)| at).collect());
        self.machine.clear_queued_input();
        let mut missed = 0;
        for (at, input) in script.inputs() {
            let is_new = had.as_ref().is_some_and(|had| !had.contains(&at));
            if at > now {
                self.machine.queue_input(at, input);
            } else if is_new && at + OVERSHOOT > now {
                self.machine.queue_input(now, input);
                self.past.iter_mut().for_each(|past| past.extend([(now, input)]));
            } else {
                missed += usize::from(is_new);
            }
        }
        if missed > 0 {
            tracing::warn!(
                "the state is at {now:.3}, too late for {missed} of the script's events; times count from power-on"
            );
        }
    }
}

pub fn save(path: &Path, game: &Game, machine: &Machine, past: Option<&Script>) -> Result<()> {
    let state = State::capture(machine, &game.drives, &game.program, past);
    let save = || anyhow::Ok(replace_file(path, &state.to_bytes()?)?);
    save().with_context(|| format!("cannot save the state {}", path.display()))
}

pub fn save_recording(path: &Path, game: &Game, recording: &Script) -> Result<()> {
    let text = format!("# {} in ibidem; --input plays this again\n{recording}", game.title());
    let save = || {
        let limit = MAX_TEXT_SIZE >> 20;
        ensure!(
            text.len() <= MAX_TEXT_SIZE as usize,
            "with its saved files it is over the limit of {limit} MB"
        );
        Ok(replace_file(path, text.as_bytes())?)
    };
    save().with_context(|| format!("cannot save the recording {}", path.display()))
}
