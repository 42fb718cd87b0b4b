//! Live play's moves in time: rewinding, and the quick save.

use std::{fs, mem};

use anyhow::{Context, Result, ensure};
use emu_core::Time;
use emu_debug::debugger::Debugger;
use emu_debug::history::{Edit, History};
use emu_machine::script::Script;
use emu_machine::{Input, Machine};

use crate::debug::symbols;
use crate::files::folder_of;
use crate::session::Session;
use crate::states::{self, Start};

/// Leaves room for the window and the machine within 64 MB.
const MEMORY_CAP: usize = 20 << 20;

/// The course of play since the session began, or since it last loaded a state. The session's own `past` has
/// only what came before, until [`Self::settle`].
pub struct Timeline {
    pub history: History,
}

impl Timeline {
    pub fn new(machine: &Machine) -> Result<Self> {
        Ok(Self { history: History::with_cap(machine, MEMORY_CAP)? })
    }

    pub fn input(&mut self, machine: &mut Machine, input: Input) -> Result<()> {
        Ok(self.history.edit(machine, Edit::Input(machine.now(), input))?)
    }

    /// Says whether there was anywhere to go.
    pub fn rewind(&mut self, session: &mut Session, span: Time) -> Result<bool> {
        let now = session.machine.now();
        let can_move = now > self.history.start();
        if can_move {
            session.jump(self.history.seek(now - span, &session.game.drives)?);
            self.history.truncate(&mut session.machine)?;
        }
        Ok(can_move)
    }

    /// Gives `action` a debugger with the whole past. The session then has the machine as `action` left it.
    pub fn lend<T>(
        &mut self,
        session: &mut Session,
        action: impl FnOnce(&mut Debugger, &mut Session) -> T,
    ) -> Result<T> {
        let (machine, game) = (session.machine.clone(), &session.game);
        let symbols = symbols::load(game, None, &machine)?;
        let history = mem::replace(self, Self::new(&machine)?).history;
        let mut debugger = Debugger::new(machine, history, game.drives.clone(), symbols)?;
        let outcome = action(&mut debugger, session);
        let (machine, history) = debugger.into_parts();
        self.history = history;
        session.jump(machine);
        self.history.truncate(&mut session.machine)?;
        Ok(outcome)
    }

    pub fn quick_save(&self, session: &Session) -> Result<()> {
        let path = session.game.quick_state()?;
        fs::create_dir_all(folder_of(&path)).with_context(|| format!("cannot save {}", path.display()))?;
        states::save(
            &path,
            &session.game,
            &session.machine,
            self.past(session).filter(|_| !self.is_altered(session)).as_ref(),
        )?;
        tracing::info!("saved {}", path.display());
        Ok(())
    }

    pub fn quick_load(&mut self, session: &mut Session) -> Result<()> {
        let path = session.game.quick_state()?;
        ensure!(path.exists(), "there is no quick save of {} yet", session.game.title());
        let (start, drives) = Start::load(&path, &session.game)?;
        ensure!(
            start.past.is_some() || !session.is_recording(),
            "no input leads to the quick save from power-on, so it cannot be loaded while recording"
        );
        *self = Self::new(&start.machine)?;
        (session.past, session.game.drives) = (start.past, drives);
        session.jump(start.machine);
        Ok(())
    }

    /// Hands the player's input over to the session.
    pub fn settle(self, session: &mut Session) {
        if session.is_recording() && self.is_altered(session) {
            tracing::warn!("the recording lacks what was set in the debugger, so its replay may differ");
        }
        session.past = self.past(session);
    }

    /// Whether registers or memory were set in the debugger.
    fn is_altered(&self, session: &Session) -> bool {
        self.edits(session).any(|edit| !matches!(edit, Edit::Input(..)))
    }

    fn past(&self, session: &Session) -> Option<Script> {
        let mut past = session.past.clone()?;
        past.extend(self.inputs(session));
        Some(past)
    }

    fn edits(&self, session: &Session) -> impl Iterator<Item = &Edit> {
        let now = session.machine.now();
        self.history.edits().iter().take_while(move |&&(time, _)| time <= now).map(|(_, edit)| edit)
    }

    fn inputs(&self, session: &Session) -> impl Iterator<Item = (Time, Input)> {
        self.edits(session).filter_map(|edit| match *edit {
            Edit::Input(at, input) => Some((at, input)),
            _ => None,
        })
    }
}
