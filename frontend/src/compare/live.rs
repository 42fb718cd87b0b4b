//! `compare --live`: A is played in a window that also shows B, their difference and how things stand.

use std::thread;

use anyhow::{Context, Result};
use emu_core::Time;
use emu_debug::compare::{Comparison, Pair, Verdict, counted, difference_picture};
use emu_machine::{Frame, Input, Key};
use emu_vga::fonts::FONT_8X8;

use super::Program;
use crate::live::{self, INK, MENU_KEY, PANEL, POLL_INTERVAL, Player, Request, Role};
use crate::raster::Size;
use crate::signals::Signals;
use crate::window::Window;

/// The quarter with the text has 40 columns and 25 rows, before it is stretched like a picture.
const TEXT: Size = (320, 200);
const GLYPH: usize = 8;
const COLUMNS: usize = TEXT.0 / GLYPH - 2;
/// The pixels between two quarters.
const GUTTER: usize = 2;
const ALARM: u32 = 0x80_1018;

pub struct Live {
    window: Window,
    signals: Signals,
    title: String,
    labels: [String; 2],
    /// A, B and their difference.
    pictures: [Frame; 3],
    /// Whether play was stopped by a verdict that the player will want to look at.
    is_cut_short: bool,
}

impl Live {
    pub fn open(programs: &[Program; 2]) -> Result<Self> {
        let title = programs[0].game.title();
        let window =
            Window::open(&title).context("--live needs a window; --input takes a recording instead")?;
        let labels = programs.each_ref().map(|program| end_of(&program.game.label));
        let signals = Signals::catch().context("cannot catch Ctrl-C")?;
        Ok(Self { window, signals, title, labels, pictures: Default::default(), is_cut_short: false })
    }

    /// Plays until there is a verdict or the player quits, and gives `comparison` with their input as its script.
    pub fn play(&mut self, comparison: &Comparison) -> Comparison {
        let mut pair = comparison.live();
        let mut player = Player::new(&mut self.window, pair.machines()[0].now());
        player.controls.set_role(Role::Compare);
        player.join(pair.leader_mut());
        let (mut sheet, mut steps) = (Frame::default(), None);
        'playing: while self.signals.exit_code().is_none() {
            let now = pair.machines()[0].now();
            for request in player.poll(now) {
                match request {
                    Request::Input(input) => pair.give(onto_a(input, &pair, &sheet)),
                    Request::Screenshot => live::screenshot(pair.machines()[0], &self.title),
                    Request::FullScreen => player.toggle_full_screen(),
                    Request::Quit => break 'playing,
                    _ => {}
                }
            }
            let verdict = pair.advance(player.due(now));
            player.hear(&pair.leader_mut().take_audio());
            let [a, b, difference] = &mut self.pictures;
            sheet.changed = steps.replace(pair.steps()) != Some(pair.steps()) || verdict.is_some();
            if sheet.changed {
                let [first, second] = pair.pictures();
                *difference = Frame::from(&difference_picture(&first, &second, &comparison.ignore));
                *b = Frame::from(&pair.machines()[1].screenshot());
            }
            if let Some(verdict) = verdict {
                *a = Frame::from(&pair.machines()[0].screenshot());
                self.is_cut_short = verdict != Verdict::Same;
                break;
            }
            a.clone_from(pair.leader_mut().frame());
            if sheet.changed || a.changed {
                let news = [format!("The same for {}.", counted(pair.steps(), "step")), String::new()];
                let keys = format!("{}, Q ends the comparison.", MENU_KEY.name());
                sheet = compose(&self.pictures, &self.labels, &[&news[..], &[keys]].concat(), PANEL);
            }
            // A window that fails must not cost the recording.
            if let Err(error) = player.show_frame(&sheet) {
                tracing::warn!("{error:#}");
                break;
            }
            player.rest(player.next_frame(pair.machines()[0]));
        }
        if self.is_cut_short {
            let news = ["Stopped. Checking the recording...".to_owned()];
            player.controls.set_stopped(true);
            player.show_frame(&compose(&self.pictures, &self.labels, &news, ALARM)).unwrap_or_default();
        }
        pair.recorded(comparison)
    }

    /// Leaves a difference in view, until the player has seen enough.
    pub fn linger(mut self, verdict: &Verdict) -> Result<()> {
        let mut news = match verdict {
            Verdict::Different(it) if self.is_cut_short => vec![
                format!("Different at step {} ({}):", it.step, it.kind.name()),
                it.what.clone(),
                format!("A: {}", it.sides[0]),
                format!("B: {}", it.sides[1]),
            ],
            Verdict::Undecided(reason) if self.is_cut_short => vec![format!("Undecided: {reason}")],
            _ => return Ok(()),
        };
        news.splice(..0, ["See the terminal. Esc closes this.".into(), String::new()]);
        let mut sheet = compose(&self.pictures, &self.labels, &news, ALARM);
        let mut player = Player::new(&mut self.window, Time::ZERO);
        player.controls.set_role(Role::Compare);
        player.controls.set_stopped(true);
        let ends = |request: &Request| matches!(request, Request::Quit | Request::Struck(Key::Esc));
        while self.signals.exit_code().is_none() && !player.poll(Time::ZERO).iter().any(ends) {
            player.show_frame(&sheet)?;
            sheet.changed = false;
            thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }
}

/// As much of a path as fits on a line beside its heading.
fn end_of(path: &str) -> String {
    const LONGEST: usize = COLUMNS - "Top right: B, ...".len();
    match path.char_indices().nth_back(LONGEST - 1) {
        Some((start @ 4.., _)) => format!("...{}", &path[start..]),
        _ => path.to_owned(),
    }
}

/// Takes the mouse from the pixels of `sheet` to those of A's video mode.
fn onto_a(input: Input, pair: &Pair, sheet: &Frame) -> Input {
    let Input::Mouse { x, y, buttons } = input else { return input };
    let mode = pair.machines()[0].video().mode();
    let along = |place: u16, whole: usize, pixels: usize| {
        let quarter = (whole.saturating_sub(GUTTER) / 2).max(1);
        (usize::from(place).min(quarter - 1) * pixels / quarter) as u16
    };
    Input::Mouse { x: along(x, sheet.width, mode.width), y: along(y, sheet.height, mode.height), buttons }
}

/// Four quarters, each of which has a monitor's shape, so that the whole has it too.
fn compose([a, b, difference]: &[Frame; 3], labels: &[String; 2], news: &[String], paper: u32) -> Frame {
    let key = [format!("Top left: A, {}", labels[0]), format!("Top right: B, {}", labels[1])];
    let key = [&key[..], &["Left: where they differ, in magenta".into(), String::new()]].concat();
    let text = lettered(&[&key, news].concat(), paper);
    let quarter = (a.width.max(TEXT.0), a.height.max(TEXT.1));
    let (width, height) = (2 * quarter.0 + GUTTER, 2 * quarter.1 + GUTTER);
    let mut pixels = vec![paper; width * height];
    for (index, frame) in
        [a, b, difference, &text].into_iter().enumerate().filter(|(_, it)| !it.pixels.is_empty())
    {
        let (left, top) = (index % 2 * (quarter.0 + GUTTER), index / 2 * (quarter.1 + GUTTER));
        let columns: Vec<_> = (0..quarter.0).map(|x| x * frame.width / quarter.0).collect();
        for (y, row) in pixels.chunks_exact_mut(width).skip(top).take(quarter.1).enumerate() {
            let source = &frame.pixels[y * frame.height / quarter.1 * frame.width..];
            row[left..].iter_mut().zip(&columns).for_each(|(pixel, &x)| *pixel = source[x]);
        }
    }
    Frame { width, height, pixels, changed: true }
}

/// As much of `paragraphs` as fits in a quarter.
fn lettered(paragraphs: &[String], paper: u32) -> Frame {
    const LINE_HEIGHT: usize = GLYPH + 2;
    let mut pixels = vec![paper; TEXT.0 * TEXT.1];
    let lines = paragraphs.iter().flat_map(|paragraph| textwrap::wrap(paragraph, COLUMNS));
    for (line, band) in lines.zip(pixels[GLYPH * TEXT.0..].chunks_exact_mut(LINE_HEIGHT * TEXT.0)) {
        for (left, character) in (GLYPH..).step_by(GLYPH).zip(line.chars().take(COLUMNS)) {
            let code = if character.is_ascii() { character } else { '?' } as usize;
            for (dots, row) in FONT_8X8[code * GLYPH..][..GLYPH].iter().zip(band.chunks_exact_mut(TEXT.0)) {
                (0..GLYPH).filter(|x| dots & (0x80 >> x) != 0).for_each(|x| row[left + x] = INK);
            }
        }
    }
    Frame { width: TEXT.0, height: TEXT.1, pixels, changed: true }
}
