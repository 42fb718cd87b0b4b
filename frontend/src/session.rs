//! One run of a machine, with the host's side of it: script, console, saves and captures.

use std::collections::VecDeque;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::{io, mem};

use anyhow::{Context, Result, anyhow, bail, ensure};
use emu_core::Time;
use emu_dos::MAX_FILE_SIZE;
use emu_machine::script::{Origin, Script};
use emu_machine::{Exception, Fault, Machine, Profile, Setup, Stop};
use emu_vga::AdapterKind;

use crate::capture::{Videos, Wav, save_screenshot};
use crate::cli::MachineOptions;
use crate::console;
use crate::files::{Saves, read_limited, read_text};
use crate::game::Game;
use crate::key_wait::KeyWait;
use crate::signals::Signals;
use crate::states::{self, Start};

/// How much of the guest's output is passed on. It stops a program that floods the console filling a disk.
const MOST_PRINTED: usize = 4 << 20;

pub fn read_script(path: &Path) -> Result<Script> {
    read_text(path)?.parse().with_context(|| path.display().to_string())
}

/// The script of a command that takes no screenshots.
pub fn read_keys(path: &Path) -> Result<Script> {
    let script = read_script(path)?;
    if script.screenshots().next().is_some() {
        tracing::warn!("{}: only `ibidem run` takes a script's screenshots", path.display());
    }
    Ok(script)
}

/// How `game` starts: as the options say, or else as the script does.
pub fn setup(game: &Game, options: &MachineOptions, script: &Script) -> Result<Setup> {
    let stdin = options.stdin.as_deref().map(read_stdin).transpose()?;
    // The demo is a VGA game, whatever the machine came with.
    let demo = Origin { adapter: game.is_demo().then_some(AdapterKind::Vga), ..Origin::default() };
    Ok(Origin { stdin, ..options.origin() }.or(&script.origin).or(&demo).setup(game.program.clone()))
}

fn read_stdin(path: &Path) -> Result<Vec<u8>> {
    let bytes = if path == Path::new("-") {
        read_limited(io::stdin(), MAX_FILE_SIZE)
    } else {
        File::open(path).and_then(|file| read_limited(file, MAX_FILE_SIZE))
    };
    bytes.with_context(|| format!("cannot read the standard input from {}", path.display()))
}

/// A machine at the program's first instruction, with the script's input queued.
pub fn power_on(game: &Game, setup: &Setup, script: &Script) -> Result<Machine> {
    let mut machine = Machine::new(setup, &game.drives).with_context(|| game.label.clone())?;
    script.inputs().for_each(|(at, input)| machine.queue_input(at, input));
    Ok(machine)
}

pub struct Session {
    pub machine: Machine,
    pub game: Game,
    /// As in [`Start`].
    pub past: Option<Script>,
    /// Where `past` is to be written.
    recording: Option<PathBuf>,
    /// When the run ends, if the program has not.
    pub limit: Time,
    /// Whether the guest's standard output and error go to the host's.
    pub prints: bool,
    printed: usize,
    /// The samples that the last [`Self::advance`] made.
    pub sound: Vec<i16>,
    pub videos: Videos,
    /// The script's screenshots that are still to be taken.
    screenshots: VecDeque<(Time, PathBuf)>,
    saves: Saves,
    wav: Option<Wav>,
    signals: Signals,
}

impl Session {
    pub fn new(start: Start, game: Game, script: &Script, saves: Saves) -> Result<Self> {
        let Start { machine, past } = start;
        let screenshots = script.screenshots().filter(|&(at, _)| at >= machine.now());
        let screenshots = screenshots.map(|(at, file)| (at, file.into())).collect();
        Ok(Self {
            machine,
            game,
            past,
            recording: None,
            limit: Time::NEVER,
            prints: true,
            printed: 0,
            screenshots,
            saves,
            wav: None,
            videos: Videos::default(),
            signals: Signals::catch().context("cannot catch Ctrl-C")?,
            sound: Vec::new(),
        })
    }

    /// Writes the recording now, so that a bad path costs no game, and again at the end.
    pub fn record_input(&mut self, path: &Path) -> Result<()> {
        ensure!(
            self.past.is_some(),
            "cannot record: the state is from a debugger or a comparison, so no input leads to it from power-on"
        );
        self.recording = Some(path.to_owned());
        self.save_recording()
    }

    fn save_recording(&self) -> Result<()> {
        let (Some(path), Some(past)) = (&self.recording, &self.past) else { return Ok(()) };
        let mut recording = past.clone();
        recording.stop = Some(self.machine.now());
        recording.origin.saved.get_or_insert_default().splice(..0, self.saves.originals());
        states::save_recording(path, &self.game, &recording)
    }

    pub fn is_recording(&self) -> bool {
        self.recording.is_some()
    }

    /// Goes on with a machine from another time.
    pub fn jump(&mut self, machine: Machine) {
        self.machine = machine;
        self.machine.set_audio(self.wav.is_some() || self.videos.is_recording());
        self.saves.diverge(self.machine.dos(), &self.game.drives);
    }

    /// Says that `machine`, which stands in for the session's own, goes on from an earlier time.
    pub fn diverge(&mut self, machine: &Machine) {
        self.saves.diverge(machine.dos(), &self.game.drives);
    }

    /// Passes on what such a machine has put out.
    pub fn deliver_from(&mut self, machine: &mut Machine) -> Result<()> {
        mem::swap(&mut self.machine, machine);
        let delivered = self.deliver();
        mem::swap(&mut self.machine, machine);
        delivered
    }

    pub fn save_state(&self, path: &Path) -> Result<()> {
        states::save(path, &self.game, &self.machine, self.past.as_ref())
    }

    pub fn record_audio(&mut self, path: &Path) -> Result<()> {
        self.wav = Some(Wav::create(path)?);
        self.machine.set_audio(true);
        Ok(())
    }

    /// Runs flat out to the end, and gives the exit code.
    pub fn run_headless(&mut self) -> Result<u8> {
        /// Short enough that output, saves and Ctrl-C are prompt.
        const SLICE: Time = Time::from_millis(100);
        let mut key_wait = KeyWait::default();
        loop {
            let needs_an_end = self.limit == Time::NEVER && self.screenshots.is_empty();
            self.machine.set_stop_on_key_wait(needs_an_end);
            if let Some(code) = self.advance(self.machine.now() + SLICE)? {
                return Ok(code);
            }
            ensure!(
                self.printed <= MOST_PRINTED,
                "{}: stopped at {:.3}; if so much output is meant, send it to a file with > in a batch file",
                self.game.label,
                self.machine.now()
            );
            if needs_an_end && key_wait.is_endless(&self.machine, &self.game.drives) {
                return Err(self.no_key_can_come());
            }
        }
    }

    /// Runs towards `until` and passes on what the guest put out. Gives the exit code once the run is over.
    pub fn advance(&mut self, until: Time) -> Result<Option<u8>> {
        let next_screenshot = self.screenshots.front().map_or(Time::NEVER, |&(at, _)| at);
        let since = self.machine.now();
        let until = until.min(self.limit).min(next_screenshot).min(self.videos.due(since));
        let stop = self.machine.run_until(until, &self.game.drives, None);
        self.deliver()?;
        self.videos.follow(&mut self.machine, since, &self.sound)?;
        // A program that has ended leaves its last screen up for the rest of the script.
        let reached = if matches!(stop, Stop::Exited(_)) { self.limit } else { self.machine.now() };
        while let Some((_, path)) = self.screenshots.pop_front_if(|(at, _)| *at <= reached) {
            save_screenshot(self.machine.video(), &path)?;
        }
        let (label, now) = (&self.game.label, self.machine.now());
        match stop {
            Stop::Exited(code) => Ok(Some(code)),
            Stop::Fault(fault @ Fault::Exception { exception: Exception::InvalidOpcode, .. })
                if self.machine.profile() != Profile::DEFAULT =>
            {
                bail!(
                    "{label}: stopped at {now:.3}: {fault}; it may need a later CPU, so try without --machine"
                )
            }
            Stop::Fault(fault) => bail!("{label}: stopped at {now:.3}: {fault}"),
            Stop::WaitingForKey => Err(self.no_key_can_come()),
            Stop::Deadline | Stop::Observer => {
                Ok(self.signals.exit_code().or((now >= self.limit).then_some(0)))
            }
        }
    }

    fn no_key_can_come(&self) -> anyhow::Error {
        anyhow!(
            "{}: at {:.3} it waits for a key that can never come; give it keys with --input or --stdin, or \
             a time limit with --for",
            self.game.label,
            self.machine.now()
        )
    }

    fn deliver(&mut self) -> Result<()> {
        self.saves.store(self.machine.dos_mut().take_changes());
        let (output, errors) = (self.machine.take_console(), self.machine.dos_mut().take_error_output());
        if self.prints {
            console::print(io::stdout(), &output)
                .and_then(|()| console::print(io::stderr(), &errors))
                .context("cannot pass on the program's output")?;
            self.printed += output.len() + errors.len();
            if self.printed > MOST_PRINTED {
                tracing::warn!(
                    "the program has printed over the limit of {} MB; no more is passed on",
                    MOST_PRINTED >> 20
                );
                self.prints = false;
            }
        }
        self.machine.take_notices().iter().for_each(|notice| tracing::warn!("{notice}"));
        self.sound = self.machine.take_audio();
        self.wav.as_mut().map_or(Ok(()), |wav| wav.write(&self.sound))
    }

    /// Saves the files that the guest still has open, and closes the captures. It is called however
    /// the run ended, and gives everything that failed.
    pub fn finish(&mut self) -> Vec<anyhow::Error> {
        self.machine.dos_mut().flush_files(&self.game.drives);
        self.saves.store(self.machine.dos_mut().take_changes());
        if let Some((at, path)) = self.screenshots.front() {
            tracing::warn!("the run ended before {at:.3}, when the script takes {}", path.display());
        }
        let results =
            [self.saves.finish(), self.save_recording(), self.wav.take().map_or(Ok(()), Wav::finish)];
        results.into_iter().filter_map(Result::err).chain(self.videos.finish(&self.machine)).collect()
    }
}
