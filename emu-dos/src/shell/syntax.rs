//! The text of a command line: words, parameters, redirection and pipes.

use serde::{Deserialize, Serialize};

use crate::environment::Environment;
use crate::text;

/// Far more than DOS's own 127, and enough to bound what parameters can expand to.
pub(super) const MAX_COMMAND: usize = 1024;

pub(super) fn is_delimiter(byte: &u8) -> bool {
    b" \t,;=".contains(byte)
}

pub(crate) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(is_delimiter).filter(|word| !word.is_empty())
}

pub(super) fn capitals(text: &[u8]) -> Vec<u8> {
    text.iter().copied().map(text::upper).collect()
}

pub(super) fn skip_delimiters(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| is_delimiter(byte)).count()..]
}

/// What comes before the first delimiter or byte of `also`, and the rest, which starts with that.
pub(super) fn first_word<'a>(text: &'a [u8], also: &[u8]) -> (&'a [u8], &'a [u8]) {
    let text = skip_delimiters(text);
    text.split_at(text.iter().take_while(|byte| !is_delimiter(byte) && !also.contains(byte)).count())
}

/// What is on each side of the first `separator`.
pub(super) fn split_once<'a>(text: &'a [u8], separator: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = text.windows(separator.len()).position(|window| window == separator)?;
    Some((&text[..at], &text[at + separator.len()..]))
}

/// A command's operands, and its switches in capitals without their slashes.
pub(super) fn operands_and_switches(text: &[u8]) -> (Vec<&[u8]>, Vec<Vec<u8>>) {
    let (mut operands, mut switches) = (Vec::new(), Vec::new());
    for word in words(text) {
        let mut parts = word.split(|&byte| byte == b'/');
        operands.extend(parts.next().filter(|operand| !operand.is_empty()));
        switches.extend(parts.map(capitals));
    }
    (operands, switches)
}

/// Replaces `%0` to `%9`, `%NAME%` and `%%` in a line of a batch file.
pub(super) fn expand(mut line: &[u8], parameters: &[Vec<u8>], environment: &Environment) -> Vec<u8> {
    let mut expanded = Vec::new();
    while let Some((before, after)) = split_once(line, b"%").filter(|_| expanded.len() < MAX_COMMAND) {
        let (value, rest): (Option<&[u8]>, _) = match (after, split_once(after, b"%")) {
            ([b'%', rest @ ..], _) => (Some(b"%"), rest),
            ([digit @ b'0'..=b'9', rest @ ..], _) => {
                (parameters.get(usize::from(digit - b'0')).map(Vec::as_slice), rest)
            }
            (_, Some((name, rest))) => (environment.get(&capitals(name)), rest),
            _ => (None, after),
        };
        expanded.extend([before, value.unwrap_or_default()].concat());
        line = rest;
    }
    expanded.extend(line);
    expanded.truncate(MAX_COMMAND);
    expanded
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Redirection {
    Read(Vec<u8>),
    Write(Vec<u8>),
    Append(Vec<u8>),
    /// From the command before, and to the one after.
    FromPipe(u8),
    ToPipe(u8),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Command {
    pub text: Vec<u8>,
    pub input: Option<Redirection>,
    pub output: Option<Redirection>,
}

/// Splits a line at its pipes, and takes out its redirections. Quotes protect both.
pub(super) fn parse_line(mut line: &[u8]) -> Vec<Command> {
    let (mut commands, mut command, mut is_quoted) = (Vec::new(), Command::default(), false);
    while let [byte, rest @ ..] = line {
        line = rest;
        match byte {
            b'<' | b'>' if !is_quoted => {
                let appended = rest.strip_prefix(b">");
                let name;
                (name, line) = first_word(appended.unwrap_or(rest), b"<>|");
                match (byte, appended) {
                    (b'<', _) => command.input = Some(Redirection::Read(name.into())),
                    (_, None) => command.output = Some(Redirection::Write(name.into())),
                    _ => command.output = Some(Redirection::Append(name.into())),
                }
            }
            b'|' if !is_quoted => {
                let pipe = commands.len() as u8;
                command.output = Some(Redirection::ToPipe(pipe));
                let next = Command { input: Some(Redirection::FromPipe(pipe)), ..Command::default() };
                commands.push(std::mem::replace(&mut command, next));
            }
            _ => {
                is_quoted ^= *byte == b'"';
                command.text.push(*byte);
            }
        }
    }
    commands.push(command);
    commands
}
