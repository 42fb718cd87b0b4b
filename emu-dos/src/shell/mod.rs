//! The command interpreter.

use serde::{Deserialize, Serialize};

use crate::call::{Call, Need, Reply};
use crate::environment::Environment;
use crate::fs::{DosPath, Name, SYSTEM_DRIVE};
use crate::rom::{JMP_FAR, Stub, far_transfer};
use crate::{Event, cost};

pub(crate) const BATCH_EXTENSION: &[u8] = b"BAT";
pub(crate) const PARAGRAPHS: u16 = 0x50;
pub(crate) const STACK_TOP: u16 = PARAGRAPHS * 16;
pub(crate) const ENVIRONMENT_PARAGRAPHS: u16 = 0x80;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shell;

pub(crate) fn path() -> DosPath {
    DosPath::root(SYSTEM_DRIVE).join(Name(*b"COMMAND COM"))
}

pub(crate) fn program() -> Vec<u8> {
    far_transfer(JMP_FAR, Stub::ShellStart.address())
}

pub(crate) fn default_environment() -> Environment {
    Environment(vec![
        [b"COMSPEC=", &path().to_bytes()[..]].concat(),
        b"PATH=Z:\\".into(),
        b"PROMPT=$P$G".into(),
    ])
}

impl Call<'_> {
    pub fn start_root_shell(&mut self, _: &DosPath, _: &[u8]) {}

    pub fn start_shell(&mut self) {
        self.outcome.clocks += cost::COMMAND;
        self.outcome.event = Event::Fault("the command interpreter is not built yet".into());
    }

    pub fn step_shell(&mut self) -> Reply {
        self.start_shell();
        Err(Need::Video(0x0F00).into())
    }

    pub fn after_shell_exec(&mut self) {
        self.start_shell();
    }

    pub fn pass_to_shell(&mut self) {
        crate::psp::read_tail(self.memory, self.r.ss_sp());
        self.start_shell();
    }
}
