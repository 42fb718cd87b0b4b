//! Batch files, and the commands that steer them.

use serde::{Deserialize, Serialize};

use super::syntax::{
    Command, MAX_COMMAND, Redirection, capitals, expand, first_word, parse_line, skip_delimiters, split_once,
    words,
};
use super::{Done, Failure, SYNTAX_ERROR, Source, Turn};
use crate::console::END_OF_FILE;
use crate::fs::{Attributes, DosPath};
use crate::text;

/// The largest batch file.
const MAX_SIZE: usize = 1 << 20;
/// How deep CALL and FOR can nest.
const MAX_DEPTH: usize = 64;
const LABEL_LENGTH: usize = 8;
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// As in DOS, the file is read afresh for each line, so it may change while it runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Batch {
    path: DosPath,
    offset: u32,
    /// From `%0`.
    parameters: Vec<Vec<u8>>,
}

impl Batch {
    pub fn new(path: DosPath, name: &[u8], arguments: &[u8]) -> Self {
        Self {
            path,
            offset: 0,
            parameters: [name].into_iter().chain(words(arguments)).map(Vec::from).collect(),
        }
    }
}

/// Each line up to any Ctrl-Z, without its ending, and the offset of the next.
fn lines(text: &[u8]) -> impl Iterator<Item = (&[u8], usize)> {
    let text = split_once(text, &[END_OF_FILE]).map_or(text, |(before, _)| before);
    text.split_inclusive(|&byte| byte == b'\n').scan(0, |end, line| {
        *end += line.len();
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        Some((line.split(|byte| b"\r\n\0".contains(byte)).next()?, *end))
    })
}

fn label(text: &[u8]) -> Vec<u8> {
    let (name, _) = first_word(text, b"");
    capitals(&name[..name.len().min(LABEL_LENGTH)])
}

impl Turn<'_, '_> {
    /// The innermost batch file.
    pub fn batch(&mut self) -> Option<&mut Batch> {
        self.shell.sources.iter_mut().rev().find_map(|source| match source {
            Source::Batch(batch) => Some(batch),
            Source::Commands(_) => None,
        })
    }

    pub fn push(&mut self, source: Source) -> Done {
        let queued = self.shell.sources.iter().map(|source| match source {
            Source::Batch(_) => 0,
            Source::Commands(commands) => commands.len(),
        });
        if self.shell.sources.len() >= MAX_DEPTH || queued.sum::<usize>() > crate::MAX_WRITTEN_FILES {
            self.shell.sources.clear();
            return Err(Failure::Message("Batch files are nested too deeply"));
        }
        self.shell.sources.push(source);
        Ok(())
    }

    pub fn leave_batch(&mut self) {
        if let Some(at) = self.shell.sources.iter().rposition(|source| matches!(source, Source::Batch(_))) {
            self.shell.sources.truncate(at);
        }
    }

    fn read_batch(&mut self, path: &DosPath, offset: u32, count: usize) -> Done<Vec<u8>> {
        let text = match self.call.disk().info(path) {
            Some(info) if info.size as usize > MAX_SIZE => {
                Err(Failure::Message("Batch file is larger than 1 MB"))
            }
            _ => self
                .call
                .dos
                .overlay
                .read(self.call.drives, path, offset, count)
                .ok_or(Failure::Message("Batch file missing")),
        };
        text.inspect_err(|_| self.leave_batch())
    }

    pub fn read_batch_line(&mut self) -> Done {
        let Some(Batch { path, offset, parameters }) = self.batch().cloned() else { return Ok(()) };
        let mut text = self.read_batch(&path, offset, MAX_COMMAND)?;
        if !text.contains(&b'\n') {
            text = self.read_batch(&path, offset, MAX_SIZE)?;
        }
        let Some((line, length)) = lines(&text).next() else {
            self.leave_batch();
            self.shell.is_quiet &= self.batch().is_some();
            return Ok(());
        };
        self.batch().into_iter().for_each(|batch| batch.offset += length as u32);
        let line = expand(skip_delimiters(line), &parameters, &self.variables());
        match &line[..] {
            [] | [b':', ..] => return Ok(()),
            [b'@', ..] => {}
            _ if self.shell.is_quiet => {}
            _ => {
                self.show_prompt();
                self.say_line(&line);
            }
        }
        let line = line.strip_prefix(b"@").unwrap_or(&line);
        // DOS would obey a `>` or `|` in a remark, which no author means.
        if first_word(line, b"").0.eq_ignore_ascii_case(b"REM")
            && !first_word(line, b"").1.trim_ascii().starts_with(b">")
        {
            return Ok(());
        }
        self.push(Source::Commands(parse_line(line).into()))
    }

    pub fn go_to(&mut self, target: &[u8]) -> Done {
        let Some(path) = self.batch().map(|batch| batch.path.clone()) else { return Ok(()) };
        let target = skip_delimiters(target);
        let (wanted, text) =
            (label(target.strip_prefix(b":").unwrap_or(target)), self.read_batch(&path, 0, MAX_SIZE)?);
        self.call.outcome.disk += crate::cost::DISK_BYTE * text.len() as u64;
        let is_wanted =
            |line: &[u8]| skip_delimiters(line).strip_prefix(b":").is_some_and(|name| label(name) == wanted);
        let Some((_, next)) = lines(&text).find(|(line, _)| is_wanted(line)) else {
            self.leave_batch();
            return Err(Failure::Message("Label not found"));
        };
        self.batch().into_iter().for_each(|batch| batch.offset = next as u32);
        Ok(())
    }

    pub fn shift(&mut self) {
        if let Some(batch) = self.batch().filter(|batch| !batch.parameters.is_empty()) {
            batch.parameters.remove(0);
        }
    }

    /// Tests the condition of an IF, and returns the command if it holds.
    pub fn condition<'t>(&mut self, text: &'t [u8]) -> Done<Option<&'t [u8]>> {
        let (first, rest) = first_word(text, b"");
        let is_negated = first.eq_ignore_ascii_case(b"NOT");
        let (keyword, rest) = if is_negated { first_word(rest, b"") } else { (first, rest) };
        let (operand, command) = first_word(rest, b"");
        let holds = match &capitals(keyword)[..] {
            b"EXIST" => self.call.pattern(operand).is_ok_and(|pattern| {
                let attributes = Attributes::HIDDEN | Attributes::SYSTEM;
                self.call.device_at(&pattern).is_some()
                    || !self.call.matching(&pattern, attributes).is_empty()
            }),
            b"ERRORLEVEL" => {
                u32::from(self.shell.error_level) >= text::decode(operand).parse().or(Err(SYNTAX_ERROR))?
            }
            _ if rest.trim_ascii_start().starts_with(b"==") => keyword == operand,
            _ => return Err(SYNTAX_ERROR),
        };
        if skip_delimiters(command).is_empty() {
            Err(SYNTAX_ERROR)
        } else {
            Ok((holds != is_negated).then_some(command))
        }
    }

    /// `FOR %V IN (SET) DO COMMAND`. Every turn adds to the same redirected output.
    pub fn for_each(&mut self, text: &[u8], output: Option<&Redirection>) -> Done {
        let (head, rest) = split_once(text, b"(").ok_or(SYNTAX_ERROR)?;
        let (set, rest) = split_once(rest, b")").ok_or(SYNTAX_ERROR)?;
        let ((variable, keyword), (verb, body)) = (first_word(head, b""), first_word(rest, b""));
        if !matches!(variable, [b'%', _]) || capitals(&[keyword.trim_ascii(), verb].concat()) != b"INDO" {
            return Err(SYNTAX_ERROR);
        }
        if first_word(body, b"").0.eq_ignore_ascii_case(b"FOR") {
            return Err(Failure::Message("FOR cannot be nested"));
        }
        let output = output.cloned().map(|output| match output {
            Redirection::Write(name) => Redirection::Append(name),
            other => other,
        });
        let items: Vec<_> =
            words(set).flat_map(|item| self.spread(item)).take(crate::MAX_WRITTEN_FILES).collect();
        let command = |item: Vec<u8>| {
            let (mut text, mut rest) = (Vec::new(), body);
            while let Some((before, after)) = split_once(rest, variable) {
                text.extend([before, &item].concat());
                rest = after;
            }
            text.extend(rest);
            text.truncate(MAX_COMMAND);
            Command { text, input: None, output: output.clone() }
        };
        self.push(Source::Commands(items.into_iter().map(command).collect()))
    }

    /// The files that a wildcard stands for, under the directory as it was written; else the word itself.
    fn spread(&mut self, item: &[u8]) -> Vec<Vec<u8>> {
        if !item.iter().any(|byte| b"*?".contains(byte)) {
            return vec![item.into()];
        }
        let directory = &item[..item.iter().rposition(|byte| br":\/".contains(byte)).map_or(0, |at| at + 1)];
        let found = self.call.pattern(item).map(|pattern| self.call.matching(&pattern, Attributes::empty()));
        found
            .unwrap_or_default()
            .iter()
            .map(|(_, info)| [directory, &info.name.to_bytes()].concat())
            .collect()
    }
}
