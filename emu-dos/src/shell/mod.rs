//! The command interpreter. It is a process with a PSP and an environment, whose code is one trap in a
//! loop: each turn does one command or a part of one, so that interrupts and the frontend get their turn.

mod batch;
mod commands;
mod file_commands;
mod programs;
mod syntax;
mod transfer;

use std::collections::VecDeque;

use emu_core::{FarPtr, Flags, Reg, Seg};
use serde::{Deserialize, Serialize};

use self::batch::Batch;
pub(crate) use self::syntax::words;
use self::syntax::{Command, Redirection, capitals, parse_line, split_once};
use self::transfer::Transfer;
use crate::arena::Arena;
use crate::call::{Answer, Call, Need, Reply, Stop};
use crate::console::{MAX_LINE, NEW_LINE};
use crate::environment::Environment;
use crate::error::DosError;
use crate::fs::{Attributes, DosPath, Name, SYSTEM_DRIVE};
use crate::handles::{Mode, STANDARD_ERROR, STANDARD_INPUT, STANDARD_OUTPUT, Target};
use crate::loader::Arguments;
use crate::process::Ending;
use crate::psp::{Psp, read_tail};
use crate::rom::{JMP_FAR, Stub, far_transfer};
use crate::tables::{FIRST_MCB, RETURN_CODE};
use crate::{Event, cost, text};

pub(crate) const BATCH_EXTENSION: &[u8] = b"BAT";
/// A PSP, the arguments for a child, and a stack.
pub(crate) const PARAGRAPHS: u16 = 0x50;
pub(crate) const STACK_TOP: u16 = PARAGRAPHS * 16;
/// The room for variables, beyond those that are inherited.
pub(crate) const ENVIRONMENT_PARAGRAPHS: u16 = 0x80;
/// The first block of memory is the first interpreter's.
const ROOT: Psp = Psp(FIRST_MCB + 1);
const VIDEO_MODE: FarPtr = FarPtr::new(0x40, 0x49);

pub(crate) fn path() -> DosPath {
    DosPath::root(SYSTEM_DRIVE).join(Name(*b"COMMAND COM"))
}

/// The whole of COMMAND.COM.
pub(crate) fn program() -> Vec<u8> {
    far_transfer(JMP_FAR, Stub::ShellStart.address())
}

pub(crate) fn default_environment() -> Environment {
    Environment(vec![
        [b"COMSPEC=", &path().to_bytes()[..]].concat(),
        br"PATH=Z:\".into(),
        b"PROMPT=$P$G".into(),
    ])
}

/// Where commands come from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Source {
    Batch(Batch),
    /// The rest of a pipeline or a FOR.
    Commands(VecDeque<Command>),
}

/// What the next turn does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
enum Task {
    #[default]
    NextCommand,
    ReadCommand,
    Pause,
    /// Sets the error level by which of these keys is pressed.
    Choice(Vec<u8>),
    ConfirmBreak,
    ClearScreen,
    Transfer(Transfer),
    Exit,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shell {
    /// Innermost last.
    sources: Vec<Source>,
    task: Task,
    /// It prompts when it has no commands left, rather than ending.
    is_interactive: bool,
    is_quiet: bool,
    error_level: u8,
    environment: u16,
    /// Each standard handle that the command in hand has redirected, and what it was before.
    displaced: Vec<(u16, u8)>,
    /// The pipe that it reads.
    pipe: Option<DosPath>,
    last_line: Vec<u8>,
}

/// Why a command failed.
enum Failure {
    Message(&'static str),
    Dos(DosError),
}

impl From<DosError> for Failure {
    fn from(error: DosError) -> Self {
        Self::Dos(error)
    }
}

type Done<T = ()> = Result<T, Failure>;

const SYNTAX_ERROR: Failure = Failure::Message("Syntax error");
const MISSING_PARAMETER: Failure = Failure::Message("Required parameter missing");

/// One turn of one interpreter.
struct Turn<'a, 'b> {
    call: &'a mut Call<'b>,
    shell: &'a mut Shell,
    psp: Psp,
}

impl Call<'_> {
    pub fn start_root_shell(&mut self, batch: &DosPath, arguments: &[u8]) {
        let sources = vec![Source::Batch(Batch::new(batch.clone(), &batch.to_bytes(), arguments))];
        let environment = self.memory.read_u16(ROOT.environment());
        self.dos.shells.insert(ROOT.0, Shell { sources, environment, ..Shell::default() });
    }

    /// COMMAND.COM's entry point.
    pub fn start_shell(&mut self) {
        if let Err(error) = self.copy_environment().and_then(|environment| self.become_shell(environment)) {
            self.terminate(error as u8, Ending::Normal);
        }
    }

    /// Gives the current process an environment with room to grow, as much as `/E:n` asks for.
    fn copy_environment(&mut self) -> Result<u16, DosError> {
        let (psp, strings) = (Psp(self.psp()), self.environment()?.to_bytes());
        let tail = capitals(&read_tail(self.memory, psp.tail()));
        let asked = split_once(&tail, b"/E:")
            .and_then(|(_, rest)| text::decode(syntax::first_word(rest, b"/").0).parse().ok());
        let paragraphs =
            (strings.len() as u16 / 16 + ENVIRONMENT_PARAGRAPHS).max(asked.unwrap_or(0u16).min(0x8000) / 16);
        let mut arena = Arena(self.memory);
        arena.resize(psp.0, PARAGRAPHS)?;
        let segment = arena.allocate(paragraphs, psp.0, self.dos.allocation_strategy)?;
        self.memory.write_bytes(FarPtr::new(segment, 0), &strings);
        self.memory.write_u16(psp.environment(), segment);
        Ok(segment)
    }

    fn become_shell(&mut self, environment: u16) -> Result<(), DosError> {
        let psp = Psp(self.psp());
        Arena(self.memory).resize(psp.0, PARAGRAPHS)?;
        self.r.set_far(Seg::Ss, Reg::Sp, FarPtr::new(psp.0, STACK_TOP));
        let tail = read_tail(self.memory, psp.tail());
        let mut shell = Shell { environment, is_interactive: true, ..Shell::default() };
        if let Some(at) = capitals(&tail).windows(2).position(|switch| switch == b"/C" || switch == b"/K") {
            shell.is_interactive = tail[at + 1].eq_ignore_ascii_case(&b'K');
            shell.sources.push(Source::Commands(parse_line(&tail[at + 2..]).into()));
        }
        self.dos.programs.retain(|program| program.psp != psp.0);
        self.dos.shells.insert(psp.0, shell);
        self.next = Some(Stub::Shell);
        Ok(())
    }

    /// INT 2Eh: runs the command at DS:SI with the master environment.
    pub fn pass_to_shell(&mut self) {
        let command = read_tail(self.memory, self.r.far(Seg::Ds, Reg::Si));
        let arguments = Arguments::from_text(&[b"/C", &command[..]].concat());
        match self.load_child(&path(), &program(), &Environment::default(), &arguments) {
            Ok(_) => {
                let master = self.memory.read_u16(ROOT.environment());
                self.become_shell(master).unwrap_or_else(|error| self.terminate(error as u8, Ending::Normal));
            }
            Err(error) => self.r.set_ax(error as u16),
        }
    }

    pub fn step_shell(&mut self) -> Reply {
        self.take_turn(|turn| turn.step())
    }

    pub fn after_shell_exec(&mut self) -> Reply {
        self.take_turn(|turn| turn.after_exec())
    }

    fn take_turn(&mut self, act: impl FnOnce(&mut Turn) -> Reply) -> Reply {
        let psp = Psp(self.psp());
        self.next = Some(Stub::Shell);
        let Some(mut shell) = self.dos.shells.remove(&psp.0) else {
            self.halt("a program returned to the command interpreter with another's PSP still current");
            return Ok(());
        };
        let mut turn = Turn { call: self, shell: &mut shell, psp };
        let reply = match act(&mut turn) {
            Err(Stop::Need(Need::Break)) => {
                turn.call.echo_break();
                turn.interrupt();
                Ok(())
            }
            Err(Stop::Error(error)) => {
                turn.abandon_task();
                turn.complain(error.into());
                Ok(())
            }
            reply => reply,
        };
        // Only a shell that has ended leaves CS:IP with another process.
        if self.next.is_some() {
            self.dos.shells.insert(psp.0, shell);
        }
        reply
    }

    fn halt(&mut self, reason: &str) {
        self.outcome.event = Event::Fault(reason.into());
    }
}

impl Turn<'_, '_> {
    fn step(&mut self) -> Reply {
        match &self.shell.task {
            Task::NextCommand => return self.next_command(),
            Task::Transfer(_) => return self.transfer(),
            Task::ReadCommand => {
                self.shell.last_line = self.call.read_line(MAX_LINE, self.shell.last_line.clone())?;
                self.say(b"\n");
                self.shell.sources.push(Source::Commands(parse_line(&self.shell.last_line).into()));
            }
            Task::Pause => {
                if self.call.read_character_or_break()? == 0 {
                    self.call.read_character()?;
                }
                self.say(NEW_LINE);
            }
            Task::Choice(keys) => {
                let Some(index) = self.choose(&keys.clone())? else { return Ok(()) };
                self.shell.error_level = index as u8 + 1;
            }
            Task::ConfirmBreak => match self.choose(b"YN")? {
                None => return Ok(()),
                Some(0) => self.shell.sources.clear(),
                Some(_) => {}
            },
            Task::ClearScreen if self.call.answer == Some(Answer::Done) => {}
            Task::ClearScreen => return Err(Need::Video(self.call.memory.read_u8(VIDEO_MODE).into()).into()),
            Task::Exit => self.exit(),
        }
        self.shell.task = Task::NextCommand;
        Ok(())
    }

    /// Reads one key, and tells which of `keys` it is.
    fn choose(&mut self, keys: &[u8]) -> Reply<Option<usize>> {
        let key = text::upper(self.call.read_character_or_break()?);
        Ok(keys.iter().position(|&wanted| wanted == key).inspect(|_| self.say_line(&[key])))
    }

    fn next_command(&mut self) -> Reply {
        self.call.outcome.clocks += cost::COMMAND;
        self.end_redirection();
        self.call.check_break()?;
        let result = match self.shell.sources.last_mut() {
            Some(Source::Batch(_)) => self.read_batch_line(),
            Some(Source::Commands(commands)) => {
                let command = commands.pop_front().unwrap_or_default();
                if commands.is_empty() {
                    self.shell.sources.pop();
                }
                self.redirect(&command).and_then(|()| self.execute(&command))
            }
            None if self.shell.is_interactive => {
                self.show_prompt();
                self.shell.task = Task::ReadCommand;
                Ok(())
            }
            None => {
                self.shell.task = Task::Exit;
                Ok(())
            }
        };
        result.unwrap_or_else(|failure| self.complain(failure));
        Ok(())
    }

    /// The first interpreter ends the run with the last error level. As in DOS 5, another returns 0.
    fn exit(&mut self) {
        self.end_redirection();
        if self.psp == ROOT {
            self.call.close_all();
            self.call.memory.write_u8(RETURN_CODE, self.shell.error_level);
            self.call.finish();
        } else {
            self.call.terminate(0, Ending::Normal);
        }
    }

    fn after_exec(&mut self) -> Reply {
        if self.call.r.flags.get(Flags::CF) {
            match DosError::from_code(self.call.r.ax()).unwrap_or(DosError::AccessDenied) {
                DosError::ArenaTrashed => {
                    self.call.halt("a program has overwritten the memory control blocks")
                }
                DosError::InsufficientMemory => {
                    self.complain(Failure::Message("Program too big to fit in memory"))
                }
                DosError::BadFormat => self.complain(Failure::Message("Error in EXE file")),
                error => self.complain(error.into()),
            }
            return Ok(());
        }
        let [code, ending] = self.call.take_return_code().to_le_bytes();
        self.shell.error_level = code;
        if ending == Ending::CtrlC as u8 {
            self.interrupt();
        }
        Ok(())
    }

    /// After Ctrl-C.
    fn interrupt(&mut self) {
        self.abandon_task();
        self.end_redirection();
        if self.batch().is_some() {
            self.say(b"\r\nTerminate batch job (Y/N)?");
            self.shell.task = Task::ConfirmBreak;
        } else {
            self.shell.sources.clear();
        }
    }

    fn abandon_task(&mut self) {
        if let Task::Transfer(mut transfer) = std::mem::take(&mut self.shell.task) {
            transfer.close(self.call);
        }
    }

    fn redirect(&mut self, command: &Command) -> Done {
        for (standard, redirection) in [(STANDARD_INPUT, &command.input), (STANDARD_OUTPUT, &command.output)]
        {
            if let Some(redirection) = redirection {
                let handle = self.open_redirection(redirection)?;
                self.shell.displaced.push((standard, self.call.displace(standard, handle)?));
            }
        }
        Ok(())
    }

    fn open_redirection(&mut self, redirection: &Redirection) -> Result<u16, DosError> {
        let psp = self.psp.0;
        let pipe = |number: &u8| {
            DosPath::new(&format!(r"Z:\{psp:04X}{number:02X}.$$$")).ok_or(DosError::PathNotFound)
        };
        let call = &mut *self.call;
        match redirection {
            Redirection::Read(name) => call.path(name).and_then(|path| call.open(path, Mode::READ)),
            Redirection::Write(name) => {
                call.path(name).and_then(|path| call.create(path, Attributes::empty(), Mode::READ_WRITE))
            }
            Redirection::Append(name) => call.path(name).and_then(|path| call.open_to_append(path)),
            Redirection::FromPipe(number) => {
                call.open(self.shell.pipe.insert(pipe(number)?).clone(), Mode::READ)
            }
            // Programs cannot write to Z:, so the usual checks are passed by.
            Redirection::ToPipe(number) => call.open_with(Mode::READ_WRITE, |call| {
                let (path, now) = (pipe(number)?, call.timestamp());
                call.disk().create(&path, Attributes::HIDDEN, now).map(|()| Target::File(path))
            }),
        }
    }

    fn end_redirection(&mut self) {
        for (standard, displaced) in self.shell.displaced.drain(..) {
            self.call.put_back(standard, displaced);
        }
        if let Some(pipe) = self.shell.pipe.take() {
            self.call.disk().remove(&pipe);
        }
    }

    fn variables(&mut self) -> Environment {
        Environment::read(self.call.memory, self.shell.environment).unwrap_or_default()
    }

    fn say(&mut self, text: &[u8]) {
        self.call.print(text, true);
    }

    fn say_line(&mut self, text: &[u8]) {
        self.say(&[text, NEW_LINE].concat());
    }

    fn complain(&mut self, failure: Failure) {
        let message = match failure {
            Failure::Message(message) => message.into(),
            Failure::Dos(error) => error.to_string(),
        };
        self.call.write_handle(STANDARD_ERROR, &[message.as_bytes(), NEW_LINE].concat()).ok();
    }
}
