//! A debugger that runs both ways.
//!
//! [`Debugger::execute`] takes a line of the command language. Beneath it, [`Debugger::go`],
//! [`Debugger::go_back`] and their kin serve other front ends. All that is outside the machine is behind [`Host`].

mod backward;
mod breaks;
mod commands;
mod examine;
mod expression;
mod forward;
mod info;
mod measure;
mod moves;
mod places;
mod points;
mod position;
mod show;
mod sources;
mod trace;
mod writers;

use std::collections::BTreeSet;

use emu_core::{FarPtr, Registers, Time};
use emu_dos::Drives;
use emu_machine::{Fault, Input, Machine};

pub use self::commands::{COMMANDS, Command, Flow};
pub use self::expression::Register;
use self::expression::Scope;
use self::points::Points;
pub use self::points::{Catch, Point, Trigger};
use self::position::Position;
use self::sources::Sources;
use self::trace::Trace;
use crate::calls::{CallStack, Frame};
use crate::history::{Edit, History, SnapshotError};
use crate::symbols::{Symbols, ValueError};

/// How long a run with nobody at the keys goes on after the last input before it gives up.
pub const PATIENCE: Time = Time::from_secs(120);
/// The most steps that one command may take.
pub const MOST_STEPS: u64 = 10_000_000;

/// Why a command failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    fn unknown(what: &str, name: &str, nearest: &[&str]) -> Self {
        match nearest {
            [] => Self(format!("there is no {what} {name}")),
            _ => Self(format!("there is no {what} {name}; did you mean {}?", nearest.join(", "))),
        }
    }
}

impl From<SnapshotError> for Error {
    fn from(error: SnapshotError) -> Self {
        Self(error.to_string())
    }
}

impl From<ValueError> for Error {
    fn from(error: ValueError) -> Self {
        Self(error.to_string())
    }
}

/// The world outside the machine.
pub trait Host {
    /// One line.
    fn print(&mut self, line: &str);

    /// Writes a file afresh, or adds to it.
    fn write_file(&mut self, path: &str, text: &str, append: bool) -> Result<()>;

    fn screenshot(&mut self, machine: &Machine, path: &str) -> Result<()>;

    /// Called after each slice of a run forwards, to take the machine's output and pace it. Gives any live
    /// input. A move backwards replaces the machine with one whose sound is off.
    fn ran(&mut self, machine: &mut Machine) -> Vec<Input>;

    /// Asked often during any long command, which ends early if the answer is yes.
    fn is_interrupted(&mut self) -> bool;
}

/// A move, in either direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// Exactly so many instructions, repetitions and interrupt entries, whatever breakpoints they pass.
    Instructions(u64),
    /// One of those, which says so if it touches what is watched.
    WatchedInstruction,
    /// One instruction with all that it calls or repeats, and any interrupts.
    OverInstruction,
    /// To the start of another source line, or one instruction where there are none.
    Line,
    /// The same, but not into calls.
    OverLine,
    /// Out of the selected frame.
    Out,
    For(Time),
    Continue,
}

/// Why a move ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Arrived,
    Caught(Catch),
    Exited(u8),
    Fault(Fault),
    /// No key is coming, and nobody is at the keys.
    WaitingForKey,
    OutOfPatience,
    Interrupted,
    StartOfHistory,
}

pub struct Debugger {
    /// `None` when someone can press a key or interrupt a run.
    pub patience: Option<Time>,
    /// How much time passes between calls of [`Host::ran`].
    pub slice: Time,
    here: Position,
    history: History,
    drives: Drives,
    /// Empty if there are none.
    symbols: Symbols,
    sources: Sources,
    points: Points,
    /// Where runs have stopped in the middle of a halt. Steps stop there too, so that they can be undone.
    pauses: BTreeSet<Time>,
    /// The frame whose variables are shown; 0 is the innermost.
    selected: usize,
    /// Where a plain `list` goes on.
    listed: Option<(String, u32)>,
    trace: Option<Trace>,
}

impl Debugger {
    /// Stops `machine` where it is. `history` is its own, and `symbols` have been relocated.
    pub fn new(
        mut machine: Machine,
        mut history: History,
        drives: Drives,
        symbols: Option<Symbols>,
    ) -> Result<Self> {
        let calls = CallStack::recover(&machine);
        history.keep(&mut machine, Some(&calls))?;
        Ok(Self {
            patience: Some(PATIENCE),
            slice: Time::from_millis(20),
            here: Position::new(machine, calls),
            history,
            sources: Sources::new(drives.clone()),
            drives,
            symbols: symbols.unwrap_or_default(),
            points: Points::default(),
            pauses: BTreeSet::new(),
            selected: 0,
            listed: None,
            trace: None,
        })
    }

    /// Hands the machine back, for normal play.
    pub fn into_parts(mut self) -> (Machine, History) {
        self.here.machine.video_mut().mark_writes(false);
        (self.here.machine, self.history)
    }

    pub fn machine(&self) -> &Machine {
        &self.here.machine
    }

    /// The last frame that the monitor drew.
    pub fn frame(&mut self) -> &emu_machine::Frame {
        self.here.machine.frame()
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn symbols(&self) -> &Symbols {
        &self.symbols
    }

    /// Looks for source files on drive C: of `folder` too, before the program's own.
    pub fn add_sources(&mut self, folder: Drives) {
        self.sources.add(folder);
    }

    /// Innermost first.
    pub fn frames(&self) -> Vec<Frame> {
        self.here.frames()
    }

    /// The number of the frame whose variables are shown, and where it is.
    pub fn selected_frame(&self) -> (usize, FarPtr) {
        (self.selected, self.frame_registers(self.selected).cs_ip())
    }

    /// Changes the machine. The change is part of the past from now on, and any future is forgotten.
    pub fn edit(&mut self, edit: Edit) -> Result<()> {
        self.pauses.split_off(&(self.now() + position::INSTANT));
        Ok(self.history.edit_with(&mut self.here.machine, Some(&self.here.calls), Some(edit))?)
    }

    fn now(&self) -> Time {
        self.here.machine.now()
    }

    /// The registers of frame `number`, as far as they are known.
    fn frame_registers(&self, number: usize) -> Registers {
        let inner = self.machine().cpu().registers;
        let frame = number.checked_sub(1).and_then(|index| self.frames().get(index).copied());
        frame.map_or(inner, |frame| frame.caller_registers(inner))
    }

    fn with_registers<T>(&self, registers: &Registers, action: impl FnOnce(Scope<'_>) -> T) -> T {
        let peek = |linear| self.machine().peek(linear);
        action(Scope { symbols: &self.symbols, registers, peek: &peek, extras: &[] })
    }

    /// In the selected frame.
    fn with_scope<T>(&self, action: impl FnOnce(Scope<'_>) -> T) -> T {
        self.with_registers(&self.frame_registers(self.selected), action)
    }

    /// Tidies up after any move.
    fn settle(&mut self, host: &mut dyn Host, by_instruction: bool) -> Result<()> {
        (self.selected, self.listed) = (0, None);
        if self.machine().cpu().is_halted() {
            self.pauses.insert(self.now());
        }
        self.extend_trace(host, by_instruction)
    }
}

/// The few of `names` that are most like a mistyped one, best first.
fn nearest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    const SIMILAR: f64 = 0.75;
    let typed = typed.to_lowercase();
    let mut scored: Vec<_> =
        names.map(|name| (strsim::jaro_winkler(&name.to_lowercase(), &typed), name)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().filter(|&(score, _)| score >= SIMILAR).map(|(_, name)| name).take(3).collect()
}
