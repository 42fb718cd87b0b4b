//! The lines of a script that have no time: how the run began.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use emu_dos::{Change, DosPath, Timestamp};
use emu_vga::AdapterKind;
use jiff::civil::DateTime;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::{Cause, excerpt, split_word};
use crate::{Profile, Setup};

/// The newest layout of a recording.
pub(super) const VERSION: u32 = 1;
pub const ADAPTERS: [(&str, AdapterKind); 2] = [("vga", AdapterKind::Vga), ("cga", AdapterKind::Cga)];
const ESCAPED: &AsciiSet = &CONTROLS.add(b'"').add(b'#').add(b'%');

/// Whatever is said about the start of a run. A recording says all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub profile: Option<Profile>,
    pub adapter: Option<AdapterKind>,
    pub clock: Option<DateTime>,
    pub arguments: Option<String>,
    pub stdin: Option<Vec<u8>>,
    /// The saves that lay over the folder. A recording that began with none has an empty list.
    pub saved: Option<Vec<Change>>,
}

impl From<&Setup> for Origin {
    fn from(setup: &Setup) -> Self {
        Self {
            profile: Some(setup.profile),
            adapter: Some(setup.adapter),
            clock: Some(setup.start),
            arguments: Some(setup.arguments.clone()),
            stdin: setup.stdin.clone(),
            saved: Some(setup.saved.clone()),
        }
    }
}

impl Origin {
    /// With `other` wherever this says nothing.
    pub fn or(self, other: &Self) -> Self {
        Self {
            profile: self.profile.or(other.profile),
            adapter: self.adapter.or(other.adapter),
            clock: self.clock.or(other.clock),
            arguments: self.arguments.or_else(|| other.arguments.clone()),
            stdin: self.stdin.or_else(|| other.stdin.clone()),
            saved: self.saved.or_else(|| other.saved.clone()),
        }
    }

    /// With the defaults wherever this says nothing.
    pub fn setup(self, program: DosPath) -> Setup {
        let profile = self.profile.unwrap_or(Profile::DEFAULT);
        Setup {
            profile,
            adapter: self.adapter.unwrap_or(profile.adapter),
            start: self.clock.unwrap_or(Setup::FIXED_START),
            program,
            arguments: self.arguments.unwrap_or_default(),
            stdin: self.stdin,
            saved: self.saved.unwrap_or_default(),
        }
    }

    /// Takes in a line, and says whether `word` was one of those that begin a line with no time.
    pub(super) fn read(&mut self, word: &str, value: &str) -> Result<bool, Cause> {
        let bad = |form| Cause::Setting { value: excerpt(value), form };
        let path = |change: fn(DosPath) -> Change| {
            let path = parse_path(value).filter(|(_, rest)| rest.is_empty());
            path.map(|(path, _)| change(path)).ok_or_else(|| bad(r#"a path such as "C:\BEST.DAT""#))
        };
        match word.to_ascii_lowercase().as_str() {
            "recording" => match value.parse().map_err(|_| bad("a version number"))? {
                ..=VERSION => drop(self.saved.get_or_insert_default()),
                version => return Err(Cause::Later(version)),
            },
            "machine" => {
                self.profile = Some(Profile::named(value).ok_or_else(|| bad("a name that --machine takes"))?)
            }
            "adapter" => self.adapter = Some(parse_adapter(value).ok_or_else(|| bad("vga or cga"))?),
            "clock" => self.clock = Some(parse_clock(value).map_err(bad)?),
            "arguments" => {
                let text = unquote(value).filter(|(_, rest)| rest.is_empty());
                self.arguments = Some(text.ok_or_else(|| bad("text in double quotes"))?.0);
            }
            "stdin" => self.stdin = Some(BASE64_STANDARD.decode(value).map_err(|_| bad("Base64"))?),
            "file" => self.add(parse_file(value).ok_or_else(|| bad("a path, a date in hex and Base64"))?),
            "delete" => self.add(path(Change::Delete)?),
            "mkdir" => self.add(path(Change::MakeDirectory)?),
            "rmdir" => self.add(path(Change::RemoveDirectory)?),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn add(&mut self, change: Change) {
        self.saved.get_or_insert_default().push(change);
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let adapter = ADAPTERS.iter().find(|&&(_, kind)| Some(kind) == self.adapter);
        let settings = [
            ("recording", self.saved.as_ref().map(|_| VERSION.to_string())),
            ("machine", self.profile.map(|profile| profile.name.to_owned())),
            ("adapter", adapter.map(|&(name, _)| name.to_owned())),
            ("clock", self.clock.map(|clock| clock.to_string())),
            ("arguments", self.arguments.as_ref().map(quote)),
            ("stdin", self.stdin.as_ref().map(|bytes| BASE64_STANDARD.encode(bytes))),
        ];
        for (word, value) in settings {
            value.map_or(Ok(()), |value| writeln!(f, "{word} {value}"))?;
        }
        self.saved.iter().flatten().try_for_each(|change| match change {
            Change::Write { path, data, modified: Timestamp { date, time } } => {
                writeln!(f, "file {} {date:04X}{time:04X} {}", quote(path), BASE64_STANDARD.encode(data))
            }
            Change::Delete(path) => writeln!(f, "delete {}", quote(path)),
            Change::MakeDirectory(path) => writeln!(f, "mkdir {}", quote(path)),
            Change::RemoveDirectory(path) => writeln!(f, "rmdir {}", quote(path)),
        })
    }
}

/// In any letter case.
pub fn parse_adapter(text: &str) -> Option<AdapterKind> {
    ADAPTERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|&(_, kind)| kind)
}

/// The error says what would have been right.
pub fn parse_clock(text: &str) -> Result<DateTime, &'static str> {
    let clock = text.trim_end_matches('Z').parse::<DateTime>().ok();
    let clock = clock.filter(|clock| (1980..=2099).contains(&clock.year()));
    clock.ok_or("a date from 1980 to 2099, such as 1994-06-01 or 1994-06-01T12:00:00")
}

fn quote(text: impl ToString) -> String {
    format!("\"{}\"", utf8_percent_encode(&text.to_string(), ESCAPED))
}

/// The text in quotes, and what follows it.
fn unquote(text: &str) -> Option<(String, &str)> {
    let (inside, rest) = text.strip_prefix('"')?.split_once('"')?;
    Some((percent_decode_str(inside).decode_utf8().ok()?.into_owned(), rest.trim_start()))
}

fn parse_path(text: &str) -> Option<(DosPath, &str)> {
    /// DOS's paths are shorter.
    const MOST_LEVELS: usize = 40;
    let (path, rest) = unquote(text)?;
    Some((DosPath::new(&path).filter(|path| (1..=MOST_LEVELS).contains(&path.names.len()))?, rest))
}

fn parse_file(text: &str) -> Option<Change> {
    let (path, rest) = parse_path(text)?;
    let (stamp, data) = split_word(rest);
    let stamp = u32::from_str_radix(stamp, 16).ok()?;
    let modified = Timestamp { date: (stamp >> 16) as u16, time: stamp as u16 };
    Some(Change::Write { path, data: BASE64_STANDARD.decode(data).ok()?, modified })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::{Script, ScriptError};

    #[test]
    fn a_recording_gives_back_all_that_its_run_began_with() {
        let path = |text| DosPath::new(text).unwrap();
        let write = |name, data: &[u8]| Change::Write {
            path: path(name),
            data: data.into(),
            modified: Timestamp { date: 0xFFFF, time: 7 },
        };
        let saved = vec![
            Change::Delete(path("OLD #1%.DAT")),
            Change::RemoveDirectory(path("D:/GONE")),
            Change::MakeDirectory(path("NEW")),
            write("NEW/Ä.SAV", b"\0\r\n\x1A\xFF"),
            write("EMPTY", b""),
        ];
        let setup = Setup {
            profile: Profile::named("xt").unwrap(),
            start: jiff::civil::datetime(2031, 2, 3, 4, 5, 6, 789),
            arguments: " \"a\" #b 100%\t".into(),
            stdin: Some(Vec::new()),
            saved,
            ..Setup::new(path("GAME.EXE"))
        };
        let mut script: Script = "1s press A\n2s end".parse().unwrap();
        script.origin = Origin::from(&setup);
        let text = script.to_string();
        assert_eq!(text.parse(), Ok(script.clone()));
        assert_eq!(
            text.replace('\n', " # note\r\n").replace("machine xt", "MACHINE\tXT").parse(),
            Ok(script)
        );
    }

    #[test]
    fn only_a_recording_says_which_saves_there_were() {
        let saved = |text: &str| text.parse::<Script>().unwrap().origin.saved;
        assert_eq!((saved("machine xt"), saved("recording 1")), (None, Some(Vec::new())));
    }

    #[test]
    fn a_bad_setting_is_named() {
        assert_eq!("recording 2".parse::<Script>(), Err(ScriptError { line: 1, cause: Cause::Later(2) }));
        for line in ["machine 586", "clock 1900-01-01", "delete \"..\\X\"", "file \"A\" 0 Q", "arguments a"] {
            let error = line.parse::<Script>().unwrap_err();
            assert!(matches!(error.cause, Cause::Setting { .. }), "{line}: {error}");
        }
    }
}
