//! What is shown of a difference, gathered by running the comparison again up to it.

use std::array;
use std::ops::ControlFlow;

use emu_core::{Event, Interest, Moment, Observer, Time};
use emu_dos::Drives;
use emu_machine::{Cue, Machine, Picture};
use emu_vga::Colour;

use super::judge::waiting;
use super::side::Side;
use super::{Comparison, Difference, Ignore, Kind, Progress};
use crate::calls::{CallStack, Frame};
use crate::code::Code;
use crate::provenance::{Target, Write, last_write};

/// How many of the steps before the difference are shown.
const STEPS_BEFORE: u64 = 4;
/// Who drew a pixel is sought no further back than this many cues and steps.
const MOST_CUES: usize = 1 << 19;

pub struct Evidence {
    pub sides: [Exhibit; 2],
    /// Oldest first.
    pub steps_before: Vec<Step>,
}

pub struct Exhibit {
    /// At the start of the step that differs, cued to run it as it ran.
    pub state: Machine,
    /// At the end of that step.
    pub picture: Picture,
    pub text: Option<String>,
    pub causes: Vec<Cause>,
}

/// An instruction that had a part in the difference.
pub struct Cause {
    /// Such as "drew the pixel".
    pub deed: &'static str,
    pub step: u64,
    /// On the side's own clock.
    pub time: Time,
    pub code: Code,
    pub frames: Vec<Frame>,
}

pub struct Step {
    pub number: u64,
    pub time: Time,
    pub picture: Picture,
    pub waiting: String,
}

/// A machine as it was, and how many cues its side had been given by then.
struct Past(Machine, usize);

impl Past {
    fn of(side: &mut Side) -> Self {
        Self(side.machine.clone(), side.cues.get_or_insert_default().len())
    }

    /// The machine, cued to repeat what `side` has done since.
    fn cued(&self, side: &Side) -> Machine {
        let mut machine = self.0.clone();
        machine.queue_cues(side.cues.iter().flatten().skip(self.1).copied());
        machine
    }
}

/// A point from which a side can be run again, and when each step since then ended.
struct Origin {
    past: Past,
    step_ends: Vec<Time>,
}

impl Origin {
    fn of(side: &mut Side) -> Self {
        side.cues = None;
        Self { past: Past::of(side), step_ends: Vec::new() }
    }

    fn end_step(&mut self, side: &mut Side) {
        self.step_ends.push(side.now());
        if self.step_ends.len() + side.cues.as_ref().map_or(0, Vec::len) > MOST_CUES {
            *self = Self::of(side);
        }
    }
}

impl Comparison {
    /// `difference` is this comparison's own.
    pub fn evidence(&self, difference: &Difference, mut on_step: impl FnMut(Time)) -> Evidence {
        let (mut leader, mut follower) = self.start();
        let mut origins = [&mut leader.side, &mut follower.replay.side].map(Origin::of);
        let mut steps_before = Vec::new();
        while follower.steps + 1 < difference.step && matches!(follower.step(&mut leader), Progress::Step) {
            let (number, time) = (follower.steps, follower.time());
            on_step(time);
            if number + STEPS_BEFORE >= difference.step {
                let (picture, waiting) = (leader.machine().screenshot(), waiting(&follower.last_timing));
                steps_before.push(Step { number, time, picture, waiting });
            }
            origins[0].end_step(&mut leader.side);
            origins[1].end_step(&mut follower.replay.side);
        }
        let starts = [&mut leader.side, &mut follower.replay.side].map(Past::of);
        follower.step(&mut leader);
        let sides = [&leader.side, &follower.replay.side];
        let mut exhibits =
            [0, 1].map(|index| exhibit(sides[index], &starts[index], &origins[index], difference));
        // A has the rest of the script already.
        for (at, input) in sides[0].machine.queued_input() {
            exhibits[1].state.queue_input(sides[1].now() + (at - sides[0].now()), input);
        }
        Evidence { sides: exhibits, steps_before }
    }
}

fn exhibit(side: &Side, start: &Past, origin: &Origin, difference: &Difference) -> Exhibit {
    let (machine, mut state) = (&side.machine, start.cued(side));
    let last_write = |target: &Target, until| {
        [start, &origin.past].into_iter().find_map(|past| {
            let mut machine = past.cued(side);
            let calls = CallStack::recover(&machine);
            last_write(&mut machine, calls, target, |it, watch| {
                it.run_until(until, &side.drives, Some(watch))
            })
        })
    };
    let cause = |deed, write: Write| {
        let steps_since = origin.step_ends.iter().rev().take_while(|&&end| end > write.time).count();
        let step = difference.step - steps_since as u64;
        Cause { deed, step, time: write.time, code: write.code, frames: write.frames }
    };
    let mut causes = Vec::new();
    if let Some(pixel) = difference.pixel.and_then(|(x, y)| Target::pixel(machine, x, y)) {
        let drawn = last_write(&pixel, side.now());
        let source = drawn.as_ref().and_then(|write| {
            let address = machine.ram().physical(write.copied_from?.linear());
            last_write(&Target::Memory(address..address + 1), write.time)
        });
        causes.extend(drawn.map(|write| cause("drew the pixel", write)));
        causes.extend(source.map(|write| cause("wrote the byte that was copied there", write)));
    } else {
        causes.extend(last_deed(state.clone(), &side.drives, side.now(), difference));
    }
    // A side that failed to draw has its fault in this step, wherever its pixel came from.
    if causes.iter().all(|cause| cause.step < difference.step) {
        let code = Code::read(machine, machine.cpu().registers.cs_ip());
        let frames = CallStack::recover(machine).frames(machine);
        causes.push(Cause { deed: "ended up here", step: difference.step, time: side.now(), code, frames });
    }
    state.queue_cues([(side.now(), Cue::Withhold(false))]);
    Exhibit { state, picture: machine.screenshot(), text: machine.text_screen(), causes }
}

/// The last instruction in the step that made output of the kind that differs.
fn last_deed(mut machine: Machine, drives: &Drives, until: Time, difference: &Difference) -> Option<Cause> {
    let interest = Interest { calls: true, ..Interest::default() };
    let calls = CallStack::recover(&machine);
    let mut watch = Deeds { interest, calls, difference, dac_writes: 0, last: None };
    machine.run_until(until, drives, Some(&mut watch));
    watch.last
}

struct Deeds<'a> {
    interest: Interest,
    calls: CallStack,
    difference: &'a Difference,
    /// Three for each entry from the first, as the DAC counts them.
    dac_writes: usize,
    last: Option<Cause>,
}

impl Deeds<'_> {
    fn deed(&mut self, event: Event, moment: &Moment<'_>) -> Option<&'static str> {
        const LAST_STANDARD_HANDLE: u16 = 4;
        let r = moment.registers;
        let is_file = r.bx() > LAST_STANDARD_HANDLE;
        Some(match (self.difference.kind, event) {
            (Kind::Palette, Event::PortWrite { port: 0x3C8, value, .. }) => {
                self.dac_writes = 3 * usize::from(value as u8);
                return None;
            }
            (Kind::Palette, Event::PortWrite { port: 0x3C9, .. }) => {
                self.dac_writes += 1;
                (self.difference.entry == Some((self.dac_writes - 1) / 3 % 256)).then_some("set the entry")?
            }
            (Kind::Sound, Event::PortWrite { port: 0x42 | 0x61 | 0x389, .. }) => "last set the sound",
            (Kind::Mode, Event::PortWrite { port: 0x3C2 | 0x3D4 | 0x3D5, .. }) => "last set the display up",
            (kind, Event::Interrupt { vector, .. }) => match (kind, vector, r.ah()) {
                (Kind::Mode, 0x10, 0x00) => "set the mode",
                (Kind::Palette, 0x10, 0x10) => "last set the palette",
                (Kind::Console, 0x21, 0x02 | 0x06 | 0x09) => "last printed",
                (Kind::Console, 0x21, 0x40) if !is_file => "last printed",
                (Kind::File, 0x21, 0x40) if is_file => "last wrote to a file",
                (Kind::Exit, 0x21, 0x00 | 0x4C) | (Kind::Exit, 0x20, _) => "exited",
                _ => return None,
            },
            _ => return None,
        })
    }
}

impl Observer for Deeds<'_> {
    fn interest(&self) -> &Interest {
        &self.interest
    }

    fn observe(&mut self, event: Event, moment: &Moment<'_>) -> ControlFlow<()> {
        if let Some(deed) = self.deed(event, moment) {
            let code = Code::in_ram(moment.ram, moment.registers.cs_ip(), false);
            self.last = Some(Cause {
                deed,
                step: self.difference.step,
                time: moment.now,
                code,
                frames: self.calls.frames_at(moment),
            });
        }
        self.calls.observe(event, moment);
        ControlFlow::Continue(())
    }
}

/// A's picture in dim greys, and in magenta wherever B's has another pixel value or colour.
pub fn difference_picture(a: &Picture, b: &Picture, ignore: &Ignore) -> Picture {
    const MARKED: u8 = u8::MAX;
    let mut differs: Vec<_> = (0..a.pixels.len())
        .map(|index| {
            let (x, y, mine) = (index % a.width, index / a.width, a.pixels[index]);
            let theirs = b.pixels.get(y * b.width + x).filter(|_| x < b.width);
            let entry = usize::from(mine);
            let is_recoloured = ignore.heeds(Kind::Palette) && a.palette[entry] != b.palette[entry];
            u8::from(theirs != Some(&mine) && ignore.heeds(Kind::Pixels) || is_recoloured)
        })
        .collect();
    ignore.blank(&mut differs, a.width);
    let grey = |Colour([red, green, blue])| (red + 2 * green + blue) / 10;
    let pixels =
        a.colours().zip(differs).map(|(colour, differs)| if differs == 0 { grey(colour) } else { MARKED });
    let palette = array::from_fn(|index| {
        Colour(if index as u8 == MARKED { [63, 0, 63] } else { [index.min(63) as u8; 3] })
    });
    Picture { pixels: pixels.collect(), palette, ..*a }
}
