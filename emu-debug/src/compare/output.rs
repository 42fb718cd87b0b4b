//! What a program puts out, gathered step by step.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use emu_core::Time;
use emu_dos::{Change, DosPath, Drives, Entry, Report};
use emu_machine::Machine;
use emu_machine::adlib::Note;
use emu_vga::{Cell, Colour, Format, Mode, Palette, Picture, Revision, TextScreen};

use super::record::Trail;
use super::{Ignore, Kind};

/// A sound that is over before the next wait must last this long to count, unless it is a tone that was set on
/// purpose. Shorter ones come and go while the chips are being set up.
const AUDIBLE: Time = Time::from_millis(2);
/// Fewer pulses than this in a step are only how one build turns its tones on and off.
const LEAST_PULSES: u64 = 16;
/// Bits of port 61h.
const GATE: u8 = 1;
const SPEAKER_DATA: u8 = 2;
/// Added to the pixels of blinking text, which otherwise has only sixteen values.
pub const BLINKS: u8 = 0x80;
const MOST_SOUNDS: usize = 1 << 16;
/// Of one step's text. The rest is compared by its checksum.
const MOST_TEXT: usize = 1 << 16;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sound {
    pub divisor: Option<u32>,
    pub notes: Vec<Note>,
}

/// Sound that is no tone: the speaker switched by hand, and samples played as one-shots of the timer.
#[derive(Clone, Default)]
pub struct Pulses {
    pub count: u64,
    pub widths: crc32fast::Hasher,
}

impl Pulses {
    pub fn are_audible(&self) -> bool {
        self.count >= LEAST_PULSES
    }
}

#[derive(Clone, Default)]
pub struct Text {
    pub start: Vec<u8>,
    pub length: u64,
    pub rest: crc32fast::Hasher,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    Absent,
    Directory,
    File(Arc<[u8]>),
}

impl Contents {
    /// As the folder has it.
    pub fn original(path: &DosPath, drives: &Drives) -> Self {
        match drives.entry(path) {
            Some(entry) if entry.host.is_directory => Self::Directory,
            entry => entry.and_then(Entry::data).map_or(Self::Absent, |data| Self::File(data.into())),
        }
    }
}

#[derive(Clone)]
pub struct File {
    pub contents: Contents,
    /// More may yet be written.
    pub is_open: bool,
}

#[derive(Clone)]
pub struct Screen {
    pub mode: Mode,
    pub pixels: Arc<Vec<u8>>,
    pub palette: Arc<Palette>,
}

impl Screen {
    pub fn of(machine: &Machine, ignore: &Ignore) -> Self {
        let (pixels, palette) = (Arc::new(pixels(machine, ignore)), Arc::new(palette(machine, ignore)));
        Self { mode: machine.video().mode(), pixels, palette }
    }

    pub fn picture(&self) -> Picture {
        let (Mode { width, height, .. }, mut pixels) = (self.mode, self.pixels.to_vec());
        pixels.resize(width * height, 0);
        if self.mode.format == Format::Text {
            pixels.iter_mut().for_each(|pixel| *pixel &= !BLINKS);
        }
        Picture { width, height, pixels, palette: *self.palette }
    }
}

/// The screen and sound at the end of a step, and what was printed, played and written during it.
#[derive(Clone)]
pub struct Output {
    pub screen: Screen,
    /// Each in turn, from the one that the step began with, and whether it lasted.
    pub sounds: Vec<(Sound, bool)>,
    pub pulses: Pulses,
    pub console: Text,
    pub files: BTreeMap<DosPath, File>,
}

/// Follows one machine's output.
#[derive(Clone)]
pub struct Recorder {
    ignore: Arc<Ignore>,
    revision: Revision,
    now: Output,
    /// The screen when the step began.
    before: Screen,
    pixels_differ: bool,
    sound_since: Time,
    port_b: u8,
    /// Counter 2 was last set to a mode that gives one pulse for each count.
    is_one_shot: bool,
    /// What has been written since the last look, and whether it is a new directory.
    written: BTreeMap<DosPath, bool>,
    /// The files that are written and still open, and what each other written file was closed with.
    open: BTreeSet<DosPath>,
    closed: BTreeMap<DosPath, Contents>,
    files_differ: bool,
}

impl Recorder {
    pub fn new(machine: &Machine, ignore: Arc<Ignore>) -> Self {
        let before = Screen::of(machine, &ignore);
        let sounds = vec![(sound(machine, &ignore), false)];
        Self {
            ignore,
            revision: machine.video().revision(),
            now: Output {
                screen: before.clone(),
                sounds,
                pulses: Pulses::default(),
                console: Text::default(),
                files: BTreeMap::new(),
            },
            before,
            pixels_differ: false,
            sound_since: machine.now(),
            port_b: machine.pit().port_b(),
            is_one_shot: false,
            written: BTreeMap::new(),
            open: BTreeSet::new(),
            closed: BTreeMap::new(),
            files_differ: false,
        }
    }

    /// Follows a write to the speaker or the AdLib.
    pub fn listen(&mut self, machine: &Machine, port: u16, value: u8) {
        if !self.ignore.heeds(Kind::Sound) {
            return;
        }
        let (port_b, pulses) = (machine.pit().port_b(), &mut self.now.pulses);
        let switched = std::mem::replace(&mut self.port_b, port_b) ^ port_b;
        let is_on = port_b & SPEAKER_DATA != 0;
        match port {
            0x43 => self.is_one_shot = value & 0b1100 == 0,
            0x42 if self.is_one_shot && is_on => {
                pulses.count += 1;
                pulses.widths.update(&[value]);
            }
            _ => pulses.count += u64::from(switched & (GATE | SPEAKER_DATA) == SPEAKER_DATA && !is_on),
        }
        let (sound, sounds) = (sound(machine, &self.ignore), &mut self.now.sounds);
        if let Some((_, lasted)) = sounds.last_mut().filter(|(last, _)| *last != sound) {
            *lasted |= machine.now() - std::mem::replace(&mut self.sound_since, machine.now()) >= AUDIBLE;
            sounds.truncate(MOST_SOUNDS);
            let is_meant = port == 0x42 && sound.divisor.is_some();
            sounds.push((sound, is_meant));
        }
    }

    /// Counts the present sound however soon it ends, as is right for one that a handler leaves on.
    pub fn keep_sound(&mut self) {
        if let Some((_, lasted)) = self.now.sounds.last_mut() {
            *lasted = true;
        }
    }

    pub fn look_at_screen(&mut self, machine: &Machine) {
        let revision = machine.video().revision();
        let seen = std::mem::replace(&mut self.revision, revision);
        if seen.pixels != revision.pixels {
            self.now.screen.mode = machine.video().mode();
            let pixels = pixels(machine, &self.ignore);
            self.pixels_differ = pixels != *self.before.pixels;
            self.now.screen.pixels =
                if self.pixels_differ { Arc::new(pixels) } else { self.before.pixels.clone() };
        }
        if seen.palette != revision.palette {
            self.now.screen.palette = Arc::new(palette(machine, &self.ignore));
        }
    }

    /// Takes what DOS has kept for it, which would otherwise pile up in a step that never ends.
    pub fn listen_to_dos(&mut self, machine: &mut Machine, trail: &mut Arc<Trail>) {
        let dos = machine.dos_mut();
        for text in [dos.take_output(), dos.take_error_output()] {
            if self.ignore.heeds(Kind::Console) {
                self.now.console.push(&text);
            }
        }
        for report in dos.take_reports() {
            match report {
                Report::FileWritten(path) => _ = self.written.insert(path, false),
                Report::FileRead(path) if !trail.files_read.contains(&path) => {
                    Arc::make_mut(trail).files_read.insert(path);
                }
                Report::Loaded(program) => _ = Arc::make_mut(trail).programs.insert(program.path),
                _ => {}
            }
        }
        self.written.extend(dos.take_changes().into_iter().map(|change| match change {
            Change::MakeDirectory(path) => (path, true),
            Change::RemoveDirectory(path) | Change::Delete(path) | Change::Write { path, .. } => {
                (path, false)
            }
        }));
    }

    pub fn look_at_files(&mut self, machine: &Machine, drives: &Drives) {
        let (dos, mut written) = (machine.dos(), std::mem::take(&mut self.written));
        for path in self.open.extract_if(.., |path| !dos.is_open(path)) {
            written.entry(path).or_default();
        }
        for (path, is_directory) in written.into_iter().filter(|_| self.ignore.heeds(Kind::File)) {
            let contents = match dos.read_file(&path, drives) {
                _ if is_directory => Contents::Directory,
                data => data.map_or(Contents::Absent, |data| Contents::File(data.into())),
            };
            let is_open = dos.is_open(&path);
            if is_open {
                self.open.insert(path.clone());
            } else {
                let before = self.closed.insert(path.clone(), contents.clone());
                self.files_differ |= before.unwrap_or_else(|| Contents::original(&path, drives)) != contents;
            }
            self.now.files.insert(path, File { contents, is_open });
        }
    }

    /// Whether what has been looked at differs from how the step began. A file counts once it is closed, so
    /// that buffering cannot move the end of a step.
    pub fn has_changed(&self) -> bool {
        let (now, Screen { mode, palette, .. }) = (&self.now, &self.before);
        self.pixels_differ
            || self.files_differ
            || now.console.length > 0
            || now.pulses.are_audible()
            || now.screen.mode != *mode && self.ignore.heeds(Kind::Mode)
            || now.sounds.first().map(|it| &it.0) != now.sounds.last().map(|it| &it.0)
            || now.screen.palette != *palette
    }

    pub fn output(&self) -> &Output {
        &self.now
    }

    pub fn next_step(&mut self) {
        let now = &mut self.now;
        self.before = now.screen.clone();
        now.sounds.drain(..now.sounds.len().saturating_sub(1));
        (now.pulses, now.console, now.files) = Default::default();
        (self.pixels_differ, self.files_differ) = (false, false);
    }
}

impl Text {
    fn push(&mut self, text: &[u8]) {
        let (start, rest) = text.split_at(text.len().min(MOST_TEXT - self.start.len()));
        self.start.extend_from_slice(start);
        self.rest.update(rest);
        self.length += text.len() as u64;
    }
}

fn pixels(machine: &Machine, ignore: &Ignore) -> Vec<u8> {
    if !ignore.heeds(Kind::Pixels) {
        return Vec::new();
    }
    let mut picture = machine.screenshot();
    if let Some(text) = machine.video().text_screen() {
        mark_blinking(&mut picture, &text);
    }
    ignore.blank(&mut picture.pixels, picture.width);
    picture.pixels
}

fn mark_blinking(picture: &mut Picture, text: &TextScreen) {
    let (width, height) = (picture.width / text.columns, picture.height / text.rows.max(1));
    // Where bit 7 does not blink, it brightens the background.
    let blinks = |cell: &Cell| cell.attribute >> 4 != cell.background && cell.foreground != cell.background;
    for (index, cell) in text.cells.iter().enumerate().filter(|(_, cell)| blinks(cell)) {
        let rows = picture.pixels.chunks_mut(picture.width).skip(index / text.columns * height).take(height);
        let dots = rows.flat_map(|row| row.iter_mut().skip(index % text.columns * width).take(width));
        dots.filter(|dot| **dot == cell.foreground).for_each(|dot| *dot |= BLINKS);
    }
}

fn palette(machine: &Machine, ignore: &Ignore) -> Palette {
    if ignore.heeds(Kind::Palette) { machine.video().palette() } else { [Colour::default(); 256] }
}

fn sound(machine: &Machine, ignore: &Ignore) -> Sound {
    if !ignore.heeds(Kind::Sound) {
        return Sound::default();
    }
    Sound { divisor: machine.pit().tone(), notes: machine.adlib().notes().collect() }
}
