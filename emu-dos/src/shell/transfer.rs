//! COPY and TYPE, which move a piece of a file at each turn.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::file_commands::operands;
use super::syntax::operands_and_switches;
use super::{Done, Failure, MISSING_PARAMETER, Task, Turn};
use crate::call::{Call, Reply};
use crate::console::END_OF_FILE;
use crate::error::DosError;
use crate::fs::{Attributes, DosPath, Name};
use crate::handles::{Mode, STANDARD_OUTPUT};

const PIECE: usize = 8192;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Destination {
    StandardOutput,
    /// A copy, which keeps its source's date.
    Copy(DosPath),
    /// The start of a concatenation.
    New(DosPath),
    Append(DosPath),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Transfer {
    /// The first is under way.
    jobs: VecDeque<(DosPath, Destination)>,
    input: Option<u16>,
    output: Option<u16>,
    /// Ctrl-Z ends each source.
    is_text: bool,
    /// What to report at the end.
    copies: Option<usize>,
}

impl Transfer {
    pub fn close(&mut self, call: &mut Call) {
        for handle in [self.input.take(), self.output.take()].into_iter().flatten() {
            call.close(handle).ok();
        }
    }

    /// Returns whether there is more to do.
    fn advance(&mut self, call: &mut Call) -> Reply<bool> {
        let Some((source, destination)) = self.jobs.front().cloned() else { return Ok(false) };
        let Some(input) = self.input else {
            self.input = Some(call.open(source, Mode::READ)?);
            self.output = match destination {
                Destination::StandardOutput => None,
                Destination::Copy(path) | Destination::New(path) => {
                    Some(call.create(path, Attributes::empty(), Mode::READ_WRITE)?)
                }
                Destination::Append(path) => Some(call.open_to_append(path)?),
            };
            return Ok(true);
        };
        call.check_break()?;
        let (mut piece, is_device) = (call.read_handle(input, PIECE)?, call.device_at(&source).is_some());
        let mark = piece.iter().position(|&byte| byte == END_OF_FILE).filter(|_| self.is_text || is_device);
        piece.truncate(mark.unwrap_or(PIECE));
        let (output, to_device) = match &destination {
            Destination::StandardOutput => (STANDARD_OUTPUT, true),
            Destination::Copy(path) | Destination::New(path) | Destination::Append(path) => {
                (self.output.unwrap_or(STANDARD_OUTPUT), call.device_at(path).is_some())
            }
        };
        if !piece.is_empty() && call.write_handle(output, &piece)? < piece.len() && !to_device {
            return Err(DosError::AccessDenied.into());
        }
        if piece.is_empty() || mark.is_some() {
            if let Destination::Copy(_) = destination {
                let stamp = call.file_time(input)?;
                call.set_file_time(output, stamp)?;
            }
            self.close(call);
            self.jobs.pop_front();
        }
        Ok(true)
    }
}

impl Turn<'_, '_> {
    pub fn transfer(&mut self) -> Reply {
        let Task::Transfer(transfer) = &mut self.shell.task else { return Ok(()) };
        self.call.outcome.clocks += crate::cost::TRANSFER;
        if !transfer.advance(self.call)? {
            let report = transfer.copies.map(|copies| format!("{copies:9} file(s) copied"));
            report.inspect(|report| self.say_line(report.as_bytes()));
            self.shell.task = Task::NextCommand;
        }
        Ok(())
    }

    pub fn type_file(&mut self, rest: &[u8]) -> Done {
        let [name] = operands(rest)?;
        let jobs = [(self.call.path(name)?, Destination::StandardOutput)].into();
        self.shell.task = Task::Transfer(Transfer { jobs, is_text: true, ..Transfer::default() });
        Ok(())
    }

    fn sources_named(&mut self, text: &[u8]) -> Done<Vec<DosPath>> {
        let pattern = self.files_named(text)?;
        if self.call.device_at(&pattern).is_some() {
            return Ok(vec![pattern]);
        }
        Ok(self.call.matching(&pattern, Attributes::empty()).into_iter().map(|(path, _)| path).collect())
    }

    /// `COPY SOURCE[+SOURCE]... [DESTINATION]`. Several sources with one destination are joined.
    pub fn copy(&mut self, rest: &[u8]) -> Done {
        let (operands, switches) = operands_and_switches(rest);
        let (destination, sources) = match &operands[..] {
            [] => return Err(MISSING_PARAMETER),
            [sources @ .., last]
                if sources.last().is_some_and(|before| !before.ends_with(b"+"))
                    && !last.starts_with(b"+") =>
            {
                (Some(*last), sources.join(&b' '))
            }
            sources => (None, sources.join(&b' ')),
        };
        let mut files = Vec::new();
        for source in sources.split(|byte| b"+ ".contains(byte)).filter(|source| !source.is_empty()) {
            files.extend(self.sources_named(source)?);
            files.truncate(crate::MAX_WRITTEN_FILES);
        }
        let first = files.first().ok_or(DosError::FileNotFound)?;
        let (directory, pattern) =
            self.files_named(destination.unwrap_or(b"."))?.split().ok_or(DosError::PathNotFound)?;
        let target =
            |source: &DosPath| directory.join(source.names.last().unwrap_or(&Name::ANY).through(pattern));
        let joins = sources.contains(&b'+') || files.len() > 1 && !pattern.is_pattern();
        let mut jobs = VecDeque::new();
        for (index, source) in files.iter().enumerate() {
            let path = target(if joins { first } else { source });
            let destination = match (joins, index) {
                (true, _) if *source == path => continue,
                (false, _) if *source == path && self.call.device_at(source).is_none() => {
                    return Err(Failure::Message("File cannot be copied onto itself"));
                }
                (false, _) => Destination::Copy(path),
                (true, 0) => Destination::New(path),
                (true, _) => Destination::Append(path),
            };
            jobs.push_back((source.clone(), destination));
        }
        let has = |switch: &[u8]| switches.contains(&switch.into());
        let (is_text, copies) = (has(b"A") || joins && !has(b"B"), Some(if joins { 1 } else { files.len() }));
        self.shell.task = Task::Transfer(Transfer { jobs, is_text, copies, ..Transfer::default() });
        Ok(())
    }
}
