//! Input scripts: lines of a time since power-on, a verb and its argument.

mod origin;

use std::fmt;
use std::str::FromStr;

use emu_core::Time;

pub use self::origin::{ADAPTERS, Origin, parse_adapter, parse_clock};
use crate::{Input, Key, Machine};

/// How long `press` and `type` hold a key.
const HOLD: Time = Time::from_millis(50);
const TYPING_INTERVAL: Time = Time::from_millis(100);
const MOST_EVENTS: usize = 2_000_000;
const BUTTONS: [(&str, u8); 3] = [("left", 1), ("right", 2), ("middle", 4)];
const UNITS: [(&str, Time); 5] = [
    ("us", Time::from_micros(1)),
    ("ms", Time::from_millis(1)),
    ("s", Time::from_secs(1)),
    ("m", Time::from_secs(60)),
    ("h", Time::from_secs(3600)),
];
/// This many decimals of a second tell every tick from the next.
const EXACT_DECIMALS: u32 = 11;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Input(Input),
    /// Saves the screen to the named `.png` or `.txt` file.
    Screenshot(String),
}

/// Actions in order of time. Parse one from text, and display it to get text that parses to the same.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Script {
    pub origin: Origin,
    /// When a headless run stops, unless it is given another time.
    pub stop: Option<Time>,
    events: Vec<(Time, Action)>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct ScriptError {
    pub line: usize,
    pub cause: Cause,
}

/// What is wrong with a line.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("{0:?} is not a time; write a number and its unit, such as 10s, 1.5s, 200ms or 2m")]
    Time(String),
    #[error(
        "{0:?} is not a verb; after the time write press, down, up, type, mouse, move, screenshot or end"
    )]
    Verb(String),
    #[error("the verb has nothing after it; write, for example, `1s press Space` or `2s type Hello`")]
    NoArgument,
    #[error("{name:?} is not a key; the nearest name is {nearest}, and + joins a chord")]
    Key { name: String, nearest: &'static str },
    #[error("{0:?} is not on a US keyboard, so it cannot be typed")]
    Character(char),
    #[error("{0:?} is not a place; write X and Y in screen pixels, such as `mouse 160 100 left`")]
    Place(String),
    #[error("{0:?} is not a mouse button; write left, right or middle")]
    Button(String),
    #[error("the screenshot's name {0:?} must end in .png or .txt")]
    Screenshot(String),
    #[error("{value:?} is not {form}")]
    Setting { value: String, form: &'static str },
    #[error("the recording has format {0}, and this ibidem reads formats up to {known}; use a later ibidem", known = origin::VERSION)]
    Later(u32),
    #[error("the script has more than {MOST_EVENTS} events; split it into several runs")]
    TooLong,
}

/// As much of a faulty word as fits in a message.
fn excerpt(text: &str) -> String {
    text.chars().take(40).collect()
}

impl Script {
    /// Adds an action after any others of the same time.
    pub fn push(&mut self, at: Time, action: Action) {
        let index = self.events.partition_point(|&(time, _)| time <= at);
        self.events.insert(index, (at, action));
    }

    /// Makes a recording that of `machine`, which has gone back in time or been given other input to come.
    pub fn turn_to(&mut self, machine: &Machine) {
        self.events.truncate(self.events.partition_point(|&(time, _)| time <= machine.now()));
        self.extend(machine.queued_input());
    }

    pub fn inputs(&self) -> impl Iterator<Item = (Time, Input)> {
        self.events.iter().filter_map(|(at, action)| match action {
            Action::Input(input) => Some((*at, *input)),
            Action::Screenshot(_) => None,
        })
    }

    pub fn screenshots(&self) -> impl Iterator<Item = (Time, &str)> {
        self.events.iter().filter_map(|(at, action)| match action {
            Action::Input(_) => None,
            Action::Screenshot(file) => Some((*at, file.as_str())),
        })
    }

    /// The time of the last action.
    pub fn end(&self) -> Time {
        self.events.last().map_or(Time::ZERO, |&(at, _)| at)
    }

    fn read_line(&mut self, line: &str) -> Result<(), Cause> {
        let (time, rest) = split_word(line);
        if self.origin.read(time, rest)? {
            return Ok(());
        }
        let (verb, argument) = split_word(rest);
        let at = parse_time(time)?;
        let argument = || if argument.is_empty() { Err(Cause::NoArgument) } else { Ok(argument) };
        match verb.to_ascii_lowercase().as_str() {
            "press" => self.press(at, &parse_chord(argument()?)?),
            "down" => self.down(at, &parse_chord(argument()?)?),
            "up" if argument()?.eq_ignore_ascii_case("all") => self.add(at, Action::Input(Input::ReleaseAll)),
            "up" => self.up(at, &parse_chord(argument()?)?),
            "type" => self.type_text(at, argument()?),
            "mouse" => {
                let (x, y, buttons) = parse_mouse(argument()?)?;
                self.add(at, Action::Input(Input::Mouse { x, y, buttons }))
            }
            "move" => {
                let (dx, dy, buttons) = parse_mouse(argument()?)?;
                self.add(at, Action::Input(Input::MouseMotion { dx, dy, buttons }))
            }
            "screenshot" => self.add(at, parse_screenshot(argument()?)?),
            "end" => {
                self.stop = Some(at);
                Ok(())
            }
            _ => Err(Cause::Verb(excerpt(verb))),
        }
    }

    fn add(&mut self, at: Time, action: Action) -> Result<(), Cause> {
        self.events.push((at, action));
        if self.events.len() > MOST_EVENTS { Err(Cause::TooLong) } else { Ok(()) }
    }

    fn down(&mut self, at: Time, chord: &[Key]) -> Result<(), Cause> {
        chord.iter().try_for_each(|&key| self.add(at, Action::Input(Input::KeyDown(key))))
    }

    fn up(&mut self, at: Time, chord: &[Key]) -> Result<(), Cause> {
        chord.iter().rev().try_for_each(|&key| self.add(at, Action::Input(Input::KeyUp(key))))
    }

    fn press(&mut self, at: Time, chord: &[Key]) -> Result<(), Cause> {
        self.down(at, chord)?;
        self.up(at + HOLD, chord)
    }

    fn type_text(&mut self, start: Time, text: &str) -> Result<(), Cause> {
        text.chars().zip(0..).try_for_each(|(character, index)| {
            let (key, shift) = Key::typing(character).ok_or(Cause::Character(character))?;
            self.press(start + TYPING_INTERVAL * index, &[Key::LeftShift, key][usize::from(!shift)..])
        })
    }
}

impl Extend<(Time, Input)> for Script {
    fn extend<I: IntoIterator<Item = (Time, Input)>>(&mut self, inputs: I) {
        inputs.into_iter().for_each(|(at, input)| self.push(at, Action::Input(input)));
    }
}

impl FromStr for Script {
    type Err = ScriptError;

    fn from_str(text: &str) -> Result<Self, ScriptError> {
        let mut script = Self::default();
        let lines = text.trim_start_matches('\u{FEFF}').trim_end_matches('\x1A').lines();
        for (line, number) in lines.flat_map(|line| line.split('\r')).zip(1..) {
            let line = without_comment(line).trim();
            if !line.is_empty() {
                script.read_line(line).map_err(|cause| ScriptError { line: number, cause })?;
            }
        }
        script.events.sort_by_key(|&(at, _)| at);
        Ok(script)
    }
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.origin)?;
        self.events.iter().try_for_each(|(at, action)| writeln!(f, "{} {action}", format_time(*at)))?;
        self.stop.map_or(Ok(()), |at| writeln!(f, "{} end", format_time(at)))
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(Input::KeyDown(key)) => write!(f, "down {}", key.name()),
            Self::Input(Input::KeyUp(key)) => write!(f, "up {}", key.name()),
            Self::Input(Input::ReleaseAll) => write!(f, "up all"),
            Self::Input(Input::Mouse { x, y, buttons }) => write!(f, "mouse {x} {y}{}", held(*buttons)),
            Self::Input(Input::MouseMotion { dx, dy, buttons }) => {
                write!(f, "move {dx} {dy}{}", held(*buttons))
            }
            Self::Screenshot(file) => write!(f, "screenshot {file}"),
        }
    }
}

fn held(buttons: u8) -> String {
    BUTTONS.iter().filter(|(_, bit)| buttons & bit != 0).flat_map(|(name, _)| [" ", name]).collect()
}

/// A comment begins with a `#` that begins a word, so that `type C#` types it.
fn without_comment(line: &str) -> &str {
    let mut before = line.match_indices('#').map(|(index, _)| &line[..index]);
    before.find(|code| code.chars().next_back().is_none_or(char::is_whitespace)).unwrap_or(line)
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

fn parse_chord(text: &str) -> Result<Vec<Key>, Cause> {
    let key = |name: &str| {
        Key::named(name).ok_or_else(|| {
            let name = excerpt(name);
            let distance = |known: &&str| strsim::osa_distance(&known.to_lowercase(), &name.to_lowercase());
            let nearest = Key::ALL.iter().map(|key| key.name()).min_by_key(distance).unwrap_or_default();
            Cause::Key { name, nearest }
        })
    };
    text.split('+').map(str::trim).map(key).collect()
}

fn parse_mouse<T: FromStr>(text: &str) -> Result<(T, T, u8), Cause> {
    let separates = |character: char| character.is_whitespace() || character == '+';
    let mut words = text.split(separates).filter(|word| !word.is_empty());
    let mut coordinate = || words.next()?.parse().ok();
    let (x, y) = coordinate().zip(coordinate()).ok_or_else(|| Cause::Place(excerpt(text)))?;
    let buttons = words.try_fold(0, |buttons, word| {
        let button = BUTTONS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
        button.map(|(_, bit)| buttons | bit).ok_or_else(|| Cause::Button(excerpt(word)))
    })?;
    Ok((x, y, buttons))
}

fn parse_screenshot(file: &str) -> Result<Action, Cause> {
    let known = [".png", ".txt"].iter().any(|extension| file.to_ascii_lowercase().ends_with(extension));
    if known { Ok(Action::Screenshot(file.to_owned())) } else { Err(Cause::Screenshot(excerpt(file))) }
}

/// Reads `10s`, `1.5s`, `200ms` or `2m` to the nearest tick, with no floating point.
pub fn parse_time(text: &str) -> Result<Time, Cause> {
    let ticks = || {
        let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let (_, unit) = UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit))?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: u128 = [whole, fraction].concat().parse().ok()?;
        let scale = 10_u128.checked_pow(fraction.len().try_into().ok()?)?;
        u64::try_from(digits.checked_mul(unit.ticks().into())?.checked_add(scale / 2)? / scale).ok()
    };
    ticks().or((text == "0").then_some(0)).map(Time::from_ticks).ok_or_else(|| Cause::Time(excerpt(text)))
}

/// Seconds that [`parse_time`] reads back exactly.
pub fn format_time(time: Time) -> String {
    let (scale, second) = (10_u128.pow(EXACT_DECIMALS), u128::from(Time::TICKS_PER_SECOND));
    let digits = (u128::from(time.ticks()) * scale + second / 2) / second;
    let text = format!("{}.{:02$}", digits / scale, digits % scale, EXACT_DECIMALS as usize);
    format!("{}s", text.trim_end_matches('0').trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const EVERY_VERB: &str = "# time, verb, argument
0.5s   press Ctrl+C   # a chord
1s     down Left
1.4s   up Left
2s     type H #1
3s     mouse 160 100 left right
3.5s   move -400 +3 middle
4s     screenshot level 1.png
200ms  up all
";

    #[test]
    fn every_verb_expands_to_timed_events() {
        let expected = "0.2s up all\n0.5s down LeftCtrl\n0.5s down C\n0.55s up C\n0.55s up LeftCtrl\n\
            1s down Left\n1.4s up Left\n2s down LeftShift\n2s down H\n2.05s up H\n2.05s up LeftShift\n\
            3s mouse 160 100 left right\n3.5s move -400 3 middle\n4s screenshot level 1.png\n";
        let script: Script = EVERY_VERB.parse().unwrap();
        assert_eq!(script.to_string(), expected);
        assert_eq!(script.end(), Time::from_secs(4));
        assert_eq!(expected.parse(), Ok(script));
    }

    #[test]
    fn typing_takes_100_ms_a_key_and_keeps_inner_spaces_and_hashes() {
        let script: Script = "1s type a c#".parse().unwrap();
        let presses = script.inputs().filter(|(_, input)| matches!(input, Input::KeyDown(_)));
        let expected =
            [(1000, Key::A), (1100, Key::Space), (1200, Key::C), (1300, Key::LeftShift), (1300, Key::Digit3)];
        assert!(presses.eq(expected.map(|(at, key)| (Time::from_millis(at), Input::KeyDown(key)))));
    }

    #[test]
    fn files_as_people_save_them_read_alike() {
        for text in [
            EVERY_VERB.replace('\n', "\r\n"),
            EVERY_VERB.replace('\n', "\r"),
            EVERY_VERB.replace('\n', " \n\n\t").replace("  ", "\t"),
            EVERY_VERB.replace("s   press Ctrl+C", "S PRESS ctrl + c"),
            format!("\u{FEFF}{}\x1A", EVERY_VERB.trim_end()),
        ] {
            assert_eq!(text.parse::<Script>(), EVERY_VERB.parse(), "{text:?}");
        }
    }

    #[test]
    fn a_fault_names_its_line_and_cause() {
        for (line, cause) in [
            ("1 press A", Cause::Time("1".into())),
            ("1,5s press A", Cause::Time("1,5s".into())),
            ("1s hit A", Cause::Verb("hit".into())),
            ("1s press # A", Cause::NoArgument),
            ("1s down Spcae", Cause::Key { name: "Spcae".into(), nearest: "Space" }),
            ("1s type café", Cause::Character('é')),
            ("1s mouse 10 -4", Cause::Place("10 -4".into())),
            ("1s mouse 1 2 top", Cause::Button("top".into())),
            ("1s screenshot a.bmp", Cause::Screenshot("a.bmp".into())),
        ] {
            assert_eq!(
                format!("# first\r\n\r\n{line}").parse::<Script>(),
                Err(ScriptError { line: 3, cause })
            );
        }
    }

    #[test]
    fn times_have_units() {
        let times = ["10s", "1.5s", ".5s", "200ms", "2m", "1h", "0"].map(|text| parse_time(text).unwrap());
        assert_eq!(times, [10_000, 1500, 500, 200, 120_000, 3_600_000, 0].map(Time::from_millis));
        for text in ["", "s", ".s", "-1s", "1.2.3s", "1e3s", "99999999999h", "NaNs"] {
            assert_eq!(parse_time(text), Err(Cause::Time(text.into())));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_time_is_written_exactly(ticks: u64) {
            let time = Time::from_ticks(ticks);
            prop_assert_eq!(parse_time(&format_time(time)), Ok(time));
        }
    }
}
