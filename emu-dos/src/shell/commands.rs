//! Choosing a command, and the internal commands that touch no file.

use emu_core::FarPtr;

use super::syntax::{Command, capitals, first_word, skip_delimiters, split_once};
use super::{Done, Failure, SYNTAX_ERROR, Task, Turn};
use crate::arena::Arena;
use crate::console::NEW_LINE;
use crate::error::DosError;
use crate::fs::DosPath;
use crate::tables::BREAK_FLAG;

const VERSION: &[u8] = b"MS-DOS Version 5.00";
/// What may follow an internal command with no space between, as in `CD..` and `ECHO.`.
const PUNCTUATION: &[u8] = br#"./\+[]:"("#;

fn on_or_off(text: &[u8]) -> Option<bool> {
    match &capitals(skip_delimiters(text).trim_ascii_end())[..] {
        b"ON" => Some(true),
        b"OFF" => Some(false),
        _ => None,
    }
}

impl Turn<'_, '_> {
    pub fn execute(&mut self, command: &Command) -> Done {
        let (mut text, mut is_called) = (&command.text[..], false);
        loop {
            let (name, rest) = first_word(text, PUNCTUATION);
            let (word, arguments) = first_word(text, b"/");
            // `SET.EXE` and `DIR\GAME` are programs, if they exist.
            let is_program = word.len() > name.len() + 1 && self.find_program(word).is_some();
            text = match &capitals(name)[..] {
                _ if is_program => return self.run_program(word, arguments, is_called),
                b"IF" => self.condition(rest)?.unwrap_or_default(),
                b"CALL" => {
                    is_called = true;
                    rest
                }
                // There is no upper memory to load into, and packed programs need no help. DOSBox's
                // LOADFIX has switches that begin with a hyphen.
                b"LH" | b"LOADHIGH" | b"LOADFIX" => {
                    let mut rest = skip_delimiters(rest);
                    while matches!(rest, [b'/' | b'-', ..]) {
                        rest = split_once(rest, b" ").map_or(&[], |(_, after)| skip_delimiters(after));
                    }
                    rest
                }
                b"FOR" => return self.for_each(rest, command.output.as_ref()),
                name => {
                    return self.internal(name, rest).unwrap_or_else(|| match word {
                        [] | [b':', ..] => Ok(()),
                        &[letter, b':'] | &[letter, b':', b'\\'] => self.change_drive(letter),
                        _ => self.run_program(word, arguments, is_called),
                    });
                }
            };
        }
    }

    /// `None` if there is no such command.
    fn internal(&mut self, name: &[u8], rest: &[u8]) -> Option<Done> {
        match name {
            b"CD" | b"CHDIR" => return Some(self.change_directory(rest)),
            b"COPY" => return Some(self.copy(rest)),
            b"DEL" | b"ERASE" => return Some(self.delete(rest)),
            b"DIR" => return Some(self.list_directory(rest)),
            b"GOTO" => return Some(self.go_to(rest)),
            b"MD" | b"MKDIR" => return Some(self.make_directory(rest)),
            b"PATH" => return Some(self.path(rest)),
            b"PROMPT" => return Some(self.set_variable(b"PROMPT", skip_delimiters(rest))),
            b"RD" | b"RMDIR" => return Some(self.remove_directory(rest)),
            b"REN" | b"RENAME" => return Some(self.rename(rest)),
            b"SET" => return Some(self.set(rest)),
            b"TYPE" => return Some(self.type_file(rest)),
            b"BREAK" => {
                let old = self.call.memory.read_u8(BREAK_FLAG) != 0;
                let new = self.setting(name, rest, old);
                self.call.memory.write_u8(BREAK_FLAG, new.into());
            }
            b"CLS" => self.shell.task = Task::ClearScreen,
            b"ECHO" if rest.trim_ascii().is_empty() || on_or_off(rest).is_some() => {
                self.shell.is_quiet = !self.setting(name, rest, !self.shell.is_quiet);
            }
            b"ECHO" => self.say_line(&rest[1..]),
            b"EXIT" => self.shell.task = Task::Exit,
            b"PAUSE" => {
                self.say(b"Press any key to continue . . .");
                self.shell.task = Task::Pause;
            }
            b"REM" => {}
            b"SHIFT" => self.shift(),
            b"VER" => self.say_line(&[NEW_LINE, VERSION].concat()),
            b"VERIFY" => self.call.dos.verify = self.setting(name, rest, self.call.dos.verify),
            _ => return None,
        }
        Some(Ok(()))
    }

    /// The new value of something that is ON or OFF. With neither word, shows the old one.
    fn setting(&mut self, name: &[u8], rest: &[u8], old: bool) -> bool {
        on_or_off(rest).unwrap_or_else(|| {
            self.say_line(&[name, if old { b" is on" } else { b" is off" }].concat());
            old
        })
    }

    fn change_drive(&mut self, letter: u8) -> Done {
        let exists = DosPath::drive_number(letter).is_some_and(|drive| self.call.select_drive(drive));
        exists.then_some(()).ok_or(DosError::InvalidDrive.into())
    }

    fn set(&mut self, rest: &[u8]) -> Done {
        if rest.trim_ascii().is_empty() {
            self.variables().0.iter().for_each(|string| self.say_line(string));
            return Ok(());
        }
        let (name, value) = split_once(rest.trim_ascii_start(), b"=")
            .filter(|(name, _)| !name.is_empty())
            .ok_or(SYNTAX_ERROR)?;
        self.set_variable(&capitals(name), value)
    }

    fn path(&mut self, rest: &[u8]) -> Done {
        if !rest.trim_ascii().is_empty() {
            return self.set_variable(b"PATH", &capitals(skip_delimiters(rest).trim_ascii_end()));
        }
        let shown = self.variables().get(b"PATH").map_or(b"No Path".into(), |path| [b"PATH=", path].concat());
        self.say_line(&shown);
        Ok(())
    }

    fn set_variable(&mut self, name: &[u8], value: &[u8]) -> Done {
        let mut variables = self.variables();
        variables.set(name, value);
        let (bytes, segment) = (variables.to_bytes(), self.shell.environment);
        if bytes.len() > usize::from(Arena(self.call.memory).size(segment)?) * 16 {
            return Err(Failure::Message("Out of environment space"));
        }
        self.call.memory.write_bytes(FarPtr::new(segment, 0), &bytes);
        Ok(())
    }

    pub fn show_prompt(&mut self) {
        let (variables, drive) = (self.variables(), self.call.current_drive());
        let directory = self.call.current_directory(drive);
        let (mut prompt, mut format) = (NEW_LINE.to_vec(), variables.get(b"PROMPT").unwrap_or(b"$N$G"));
        while let Some((before, [code, after @ ..])) = split_once(format, b"$") {
            prompt.extend(before);
            match code.to_ascii_uppercase() {
                b'P' => prompt.extend(directory.to_bytes()),
                b'N' => prompt.push(directory.drive_letter()),
                b'V' => prompt.extend(VERSION),
                b'_' => prompt.extend(NEW_LINE),
                code => {
                    prompt.extend(b"GLBQ$".iter().position(|&known| known == code).map(|at| b"><|=$"[at]))
                }
            }
            format = after;
        }
        self.say(&[&prompt, format].concat());
    }

    /// `CHOICE [/C:keys] [/N] [text]`, which came with DOS 6 and which launchers take for granted.
    pub fn choice(&mut self, mut text: &[u8]) {
        let (mut keys, mut shows_keys) = (b"YN".to_vec(), true);
        while let Some(rest) = text.trim_ascii_start().strip_prefix(b"/") {
            let length = rest.iter().take_while(|byte| !b" \t/".contains(byte)).count();
            match &capitals(&rest[..length])[..] {
                [b'C', b':', given @ ..] | [b'C', given @ ..] if !given.is_empty() => keys = given.into(),
                b"N" => shows_keys = false,
                _ => {}
            }
            text = &rest[length..];
        }
        let mut prompt: Vec<u8> =
            text.trim_ascii_start().iter().copied().filter(|&byte| byte != b'"').collect();
        if shows_keys {
            prompt.extend([b"[", &keys.chunks(1).collect::<Vec<_>>().join(&b',')[..], b"]?"].concat());
        }
        self.say(&prompt);
        keys.truncate(u8::MAX.into());
        self.shell.task = Task::Choice(keys);
    }
}
