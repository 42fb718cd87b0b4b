//! Whether two steps are the same, and if not, what differs first.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use emu_dos::{DosPath, Drives, text};
use emu_vga::Format;

use super::follower::{PATIENCE, SLOWER};
use super::leader::GRACE;
use super::output::{BLINKS, Contents, File, Output, Pulses, Sound, Text};
use super::record::{End, Ending};
use super::timeline::Timing;
use super::{Difference, Ignore, Kind, SIDES, Verdict};

/// How much is quoted of a text or a file, before and after the first byte that differs.
const CONTEXT: (usize, usize) = (24, 40);
const QUOTED_BYTES: usize = 8;
const LONGER: &str = "a longer --for may reach the end of the step";

#[derive(Clone)]
pub struct Judge {
    drives: [Drives; 2],
    ignore: Arc<Ignore>,
    /// Every file that each side has written.
    files: [BTreeMap<DosPath, File>; 2],
}

/// What differs, and what each side did.
struct Finding(String, [String; 2]);

impl Judge {
    pub fn new(drives: [Drives; 2], ignore: Arc<Ignore>) -> Self {
        Self { drives, ignore, files: Default::default() }
    }

    /// The verdict, if this step settles it.
    pub fn judge(&mut self, step: u64, a: &End, b: &End, has_kept_pace: bool) -> Option<Verdict> {
        let ends = [a, b];
        let outputs = ends.map(|end| &end.output);
        for (files, output) in self.files.iter_mut().zip(outputs) {
            files.extend(output.files.clone());
        }
        let finished = ends.map(|end| end.ending.finishes_step());
        let faulted = ends.map(|end| matches!(end.ending, Ending::Fault(_)));
        let are_busy = ends.iter().all(|end| end.ending == Ending::Unfinished { is_still: false });
        let is_whole = finished == [true; 2] || faulted == [true; 2];
        let undecided = |reason: String| Some(Verdict::Undecided(reason));
        if finished == [false, true] && !faulted[0] && may_yet_finish(&a.timing, &b.timing) {
            return undecided(format!(
                "A was still computing in step {step} when the time was up, and B had finished it; {LONGER}"
            ));
        }
        let (mut pixel, mut entry) = (None, None);
        let mut find = |kind| match kind {
            Kind::Stall => (finished[0] != finished[1] || faulted[0] != faulted[1]).then(|| stall(ends)),
            Kind::Console => console(outputs.map(|it| &it.console), are_busy),
            _ if are_busy => None,
            Kind::Mode => (a.output.screen.mode != b.output.screen.mode)
                .then(|| Finding("the video mode".into(), outputs.map(|it| it.screen.mode.to_string()))),
            Kind::File if ends.iter().all(|end| matches!(end.ending, Ending::Exit(_))) => self.any_file(),
            Kind::File => self.file(outputs.map(|output| &output.files), true),
            Kind::Sound => pulses(outputs.map(|it| &it.pulses))
                .or_else(|| sound(outputs.map(|it| &it.sounds[..]), is_whole)),
            Kind::Palette => {
                entry = mismatch(&a.output.screen.palette[..], &b.output.screen.palette[..]);
                entry.map(|entry| palette(outputs, entry))
            }
            Kind::Pixels => pixels(outputs).map(|(place, finding)| {
                pixel = Some(place);
                finding
            }),
            Kind::Exit => (is_whole && finished[0] && a.ending != b.ending).then(|| exit(ends)),
            Kind::Timing => (is_whole && finished[0] && !has_kept_pace && a.timing.differs(&b.timing))
                .then(|| Finding("the step's waiting".into(), ends.map(|end| waiting(&end.timing)))),
        };
        let mut kinds = Kind::ALL.into_iter().filter(|&kind| self.ignore.heeds(kind));
        if let Some((kind, Finding(mut what, sides))) = kinds.find_map(|kind| Some((kind, find(kind)?))) {
            if kind == Kind::Stall
                && let Some(Finding(other, _)) = kinds.find_map(find)
            {
                (what, pixel, entry) = (format!("{what}, and by then they differ in {other}"), None, None);
            }
            let times = ends.map(|end| end.timing.start..end.timing.start + end.timing.length);
            return Some(Verdict::Different(Difference { kind, step, pixel, entry, what, sides, times }));
        }
        match (&a.ending, &b.ending) {
            (Ending::Fault(a), Ending::Fault(b)) => {
                undecided(format!("both programs crashed in step {step}. A: {a}. B: {b}"))
            }
            _ if are_busy => undecided(format!(
                "in step {step} both programs go on changing their output and never wait, so there is no point \
                 at which to compare them; {LONGER}"
            )),
            _ if step == 1 && !finished[0] => undecided(String::from(
                "no steps were found: neither program ended, or waited after changing its output; give them keys \
                 with --input, or more time with --for",
            )),
            (Ending::Wait, Ending::Wait) if !a.is_last => None,
            _ => match self.any_file() {
                Some(Finding(what, _)) => undecided(format!(
                    "one side has yet to write {what}, and still has it open; compare up to where it is closed"
                )),
                None => Some(Verdict::Same),
            },
        }
    }

    fn any_file(&self) -> Option<Finding> {
        self.file(self.files.each_ref(), false)
    }

    /// With `may_lag`, a file that is still open may be behind the other side's, as buffering would make it.
    fn file(&self, written: [&BTreeMap<DosPath, File>; 2], may_lag: bool) -> Option<Finding> {
        let paths: BTreeSet<_> = written.into_iter().flat_map(BTreeMap::keys).collect();
        paths.into_iter().find_map(|path| {
            let [a, b] = [0, 1].map(|side| {
                let original =
                    || File { contents: Contents::original(path, &self.drives[side]), is_open: false };
                self.files[side].get(path).cloned().unwrap_or_else(original)
            });
            let lags = |file: &File, other: &File| match (&file.contents, &other.contents) {
                (Contents::File(short), Contents::File(long)) => file.is_open && long.starts_with(short),
                (Contents::Absent, _) => other.is_open,
                _ => false,
            };
            let is_excused = may_lag && (lags(&a, &b) || lags(&b, &a));
            (a.contents != b.contents && !is_excused).then(|| contents(path, [&a.contents, &b.contents]))
        })
    }
}

/// Where two lists part, if they do.
fn mismatch<T: PartialEq>(a: &[T], b: &[T]) -> Option<usize> {
    (a != b).then(|| a.iter().zip(b).take_while(|(a, b)| a == b).count())
}

/// Whether A, which was given up on, has had less patience than B would be shown.
fn may_yet_finish(a: &Timing, b: &Timing) -> bool {
    a.computing * 2 > GRACE && a.computing < b.computing * SLOWER
}

fn stall(ends: [&End; 2]) -> Finding {
    let stuck = usize::from(ends[0].ending.finishes_step() || matches!(ends[1].ending, Ending::Fault(_)));
    let fates = [0, 1].map(|side| match &ends[side].ending {
        Ending::Wait | Ending::Exit(_) => format!("finished it in {:.3}", ends[side].timing.length),
        Ending::Fault(fault) => format!("crashed: {fault}"),
        _ if side == 0 => format!("had not finished it {GRACE:.0} after the end of the run"),
        _ => format!(
            "had not finished it after {:.1}, over {PATIENCE:.0} longer than A",
            ends[side].timing.length
        ),
    });
    Finding(format!("{} never finishes the step", SIDES[stuck]), fates)
}

fn console(texts: [&Text; 2], may_lag: bool) -> Option<Finding> {
    let [a, b] = texts;
    let shortest = a.start.len().min(b.start.len());
    match mismatch(&a.start, &b.start) {
        Some(at) if at < shortest || !may_lag => {
            let quote = |it: &Text| match &it.start
                [at.saturating_sub(CONTEXT.0)..it.start.len().min(at + CONTEXT.1)]
            {
                [] => "nothing".into(),
                bytes => format!("{:?}", text::decode(bytes)),
            };
            Some(Finding(format!("the text printed, from character {} on", at + 1), texts.map(quote)))
        }
        None if !may_lag => {
            let sums = texts.map(|it| (it.length, it.rest.clone().finalize()));
            let describe = |(length, sum)| format!("{length} characters, checksum {sum:08X}");
            let what = || format!("the text printed, after its first {shortest} characters");
            (sums[0] != sums[1]).then(|| Finding(what(), sums.map(describe)))
        }
        _ => None,
    }
}

fn contents(path: &DosPath, contents: [&Contents; 2]) -> Finding {
    let at = match contents {
        [Contents::File(a), Contents::File(b)] => mismatch(a, b),
        _ => None,
    };
    let describe = |contents: &Contents| match (contents, at) {
        (Contents::Absent, _) => "does not exist".into(),
        (Contents::Directory, _) => "a directory".into(),
        (Contents::File(data), Some(at)) if at < data.len() => {
            let bytes: Vec<_> =
                data[at..].iter().take(QUOTED_BYTES).map(|byte| format!("{byte:02X}")).collect();
            format!("{} there, and {} bytes in all", bytes.join(" "), data.len())
        }
        (Contents::File(data), _) => format!("{} bytes", data.len()),
    };
    Finding(at.map_or(path.to_string(), |at| format!("{path}, from offset {at} on")), contents.map(describe))
}

/// Each sound that lasted on one side must be, in order, among those of the other, however short they were there.
/// The last sounds must be the same, unless the step was cut off.
fn sound(lists: [&[(Sound, bool)]; 2], is_whole: bool) -> Option<Finding> {
    let lasts = lists.map(|list| list.last().map(|(sound, _)| sound));
    if is_whole && lasts[0] != lasts[1] {
        return Some(Finding("the sound at the end of the step".into(), lasts.map(describe_sound)));
    }
    [0, 1].into_iter().find_map(|side| {
        let (mine, theirs) = (lists[side], lists[1 - side]);
        let mut next = 0;
        for (sound, _) in mine.iter().filter(|(_, lasted)| *lasted) {
            match theirs[next..].iter().position(|(other, _)| other == sound) {
                Some(skipped) => next += skipped + 1,
                None => {
                    let other =
                        theirs[next..].iter().find(|(other, lasted)| *lasted && *other != Sound::default());
                    let mut sides = [describe_sound(Some(sound)), describe_sound(other.map(|it| &it.0))];
                    sides.rotate_left(side);
                    return (is_whole || other.is_some())
                        .then(|| Finding("a sound within the step".into(), sides));
                }
            }
        }
        None
    })
}

fn pulses(pulses: [&Pulses; 2]) -> Option<Finding> {
    let sums = pulses.map(|it| (it.count, it.widths.clone().finalize()));
    let describe = |(count, sum)| format!("{}, checksum {sum:08X}", super::counted(count, "pulse"));
    (pulses.iter().any(|it| it.are_audible()) && sums[0] != sums[1])
        .then(|| Finding("the speaker's pulses".into(), sums.map(describe)))
}

fn describe_sound(sound: Option<&Sound>) -> String {
    let hertz = |divisor: u32| 1.0 / (emu_pit::CLOCK * divisor.into()).as_secs_f64();
    let tone = sound.and_then(|sound| sound.divisor).map(|it| format!("divisor {it} ({:.1} Hz)", hertz(it)));
    let notes = sound.into_iter().flat_map(|sound| &sound.notes).map(|note| format!("AdLib {note}"));
    let parts: Vec<_> = tone.into_iter().chain(notes).collect();
    if parts.is_empty() { "silence".into() } else { parts.join("; ") }
}

fn palette(outputs: [&Output; 2], index: usize) -> Finding {
    let colour = |output: &Output| {
        let [red, green, blue] = output.screen.palette[index].0;
        format!("red {red}, green {green}, blue {blue}")
    };
    Finding(format!("palette entry {index}"), outputs.map(colour))
}

fn pixels(outputs: [&Output; 2]) -> Option<((usize, usize), Finding)> {
    let [a, b] = outputs;
    let index = mismatch(&a.screen.pixels, &b.screen.pixels)?;
    let (x, y) = (index % a.screen.mode.width, index / a.screen.mode.width);
    let what = match a.screen.pixels.iter().zip(b.screen.pixels.iter()).filter(|(a, b)| a != b).count() {
        1 => format!("the pixel at x={x}, y={y}"),
        count => format!("{count} pixels, the first at x={x}, y={y}"),
    };
    let colour = |output: &Output| match output.screen.pixels.get(index) {
        Some(it) if output.screen.mode.format == Format::Text && it & BLINKS != 0 => {
            format!("colour {}, blinking", it & !BLINKS)
        }
        it => it.map_or("off the screen".into(), |it| format!("colour {it}")),
    };
    Some(((x, y), Finding(what, outputs.map(colour))))
}

fn exit(ends: [&End; 2]) -> Finding {
    let describe = |end: &End| match end.ending {
        Ending::Exit(code) => format!("exits with code {code}"),
        _ => "runs on".into(),
    };
    Finding("the exit".into(), ends.map(describe))
}

pub fn waiting(timing: &Timing) -> String {
    let milliseconds = |time: emu_core::Time| format!("{:.1} ms", time.as_secs_f64() * 1000.0);
    let count = |count: u64, noun: &str| (count > 0).then(|| super::counted(count, noun));
    let waiting = &timing.waiting;
    let timer = (waiting.timer >= emu_core::Time::from_micros(50))
        .then(|| format!("{} on the timer", milliseconds(waiting.timer)));
    let parts: Vec<_> = [timer, count(waiting.retraces, "retrace"), count(waiting.ticks, "tick")]
        .into_iter()
        .flatten()
        .collect();
    let waits = if parts.is_empty() { "no clock".into() } else { parts.join(" and ") };
    format!("waits for {waits}, in a step of {}", milliseconds(timing.length))
}
