//! `profile` and `coverage`. Both run the past again, so they cost nothing until they are asked for.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use emu_core::{Event, FarPtr, Interest, Moment, Observer, Time};

use super::commands::Call;
use super::position::{INSTANT, Position, Watch, check_interrupt, is_final};
use super::{Debugger, Result};
use crate::calls::{Entry, Frame};
use crate::code::{Peek, in_rom};
use crate::coverage::Coverage;

const SAMPLES: u64 = 100_000;
/// 2^64 over the golden ratio. Its multiples vary the gap between samples, so that no loop keeps step with them.
const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;
/// The least of a gap in what ran that parts two ranges.
const GAP: u32 = 64;

/// What time is put down to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Function(FarPtr),
    Rom(u8),
    Top,
}

impl Debugger {
    /// `frames` are those that led to `at`.
    fn owner(&self, at: FarPtr, frames: &[Frame]) -> Owner {
        let called = frames.first().map_or(Owner::Top, |frame| Owner::Function(frame.target));
        if !in_rom(self.machine(), at) {
            return self.symbols.function_at(at).map_or(called, |function| Owner::Function(function.start));
        }
        match frames.iter().find(|frame| frame.is_hardware() || !in_rom(self.machine(), frame.from)) {
            Some(&Frame { entry: Entry::Interrupt(vector, _), .. }) => Owner::Rom(vector),
            _ => called,
        }
    }

    /// The owner of the running code, and then of each caller.
    fn owners(&self, position: &Position) -> Vec<Owner> {
        let frames = position.frames();
        let places =
            [position.machine.cpu().registers.cs_ip()].into_iter().chain(frames.iter().map(|it| it.from));
        places.enumerate().map(|(depth, at)| self.owner(at, &frames[depth..])).collect()
    }

    fn owner_name(&self, owner: Owner) -> String {
        match owner {
            Owner::Function(at) => self.symbols.describe(at).unwrap_or(at.to_string()),
            Owner::Rom(vector) => format!("(INT {vector:02X}h in ROM)"),
            Owner::Top => "(top level)".into(),
        }
    }
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:5.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

pub fn profile(call: &mut Call<'_>) -> Result<()> {
    let (debugger, end) = (&*call.debugger, call.debugger.now());
    let mut position =
        debugger.position_at(if call.text.is_empty() { Time::ZERO } else { end - call.time()? })?;
    let (whole, mut watch) = (end - position.now(), Watch::default());
    // For each: its own time, and its time with all that it calls.
    let mut times = BTreeMap::<Owner, [Time; 2]>::new();
    for sample in 1_u64.. {
        check_interrupt(call.host)?;
        let (from, mut owners) = (position.now(), debugger.owners(&position));
        let gap = Time::from_ticks((sample.wrapping_mul(GOLDEN) >> 8) % (2 * whole.ticks() / SAMPLES + 1));
        let stop = position.run(debugger.replay(), &mut watch, end.min(from + gap + INSTANT));
        let spent = position.now() - from;
        if spent == Time::ZERO {
            break;
        }
        times.entry(owners[0]).or_default()[0] += spent;
        owners.sort_unstable();
        owners.dedup();
        owners.into_iter().for_each(|owner| times.entry(owner).or_default()[1] += spent);
        if is_final(&stop) {
            break;
        }
    }
    let mut rows: Vec<_> = times.into_iter().collect();
    rows.sort_by_key(|&(_, times)| Reverse(times));
    let row = |(owner, [own, total]): (Owner, [Time; 2])| {
        let [own_share, total_share] = [own, total].map(|time| percent(time.ticks(), whole.ticks()));
        format!("{own_share} {:>12} {total_share}  {}", own.to_string(), debugger.owner_name(owner))
    };
    let heading =
        [format!("Emulated time by function, over {whole}:"), "  Self         Time  Total  Function".into()];
    let lines: Vec<String> = heading.into_iter().chain(rows.into_iter().map(row)).collect();
    call.print(lines)
}

struct Covering(Interest, Coverage);

impl Observer for Covering {
    fn interest(&self) -> &Interest {
        &self.0
    }

    fn observe(&mut self, event: Event, moment: &Moment<'_>) -> ControlFlow<()> {
        self.1.observe(event, moment);
        ControlFlow::Continue(())
    }
}

pub fn coverage(call: &mut Call<'_>) -> Result<()> {
    let debugger = &*call.debugger;
    let (mut machine, _) = debugger.history.restore(Time::ZERO)?;
    let program = machine.dos().programs().last().map_or(0, |program| program.psp);
    let top =
        machine.dos().memory_blocks(&mut Peek(&machine)).last().map_or(0, |it| it.segment + it.paragraphs);
    let mut covering = Covering(Interest { coverage: true, ..Interest::default() }, Coverage::default());
    debugger.replay_to_now(&mut machine, &mut covering, call.host, |_, _| Ok(()))?;
    let lines = match debugger.symbols.functions().next() {
        Some(_) => by_function(debugger, &covering.1),
        None => by_address(FarPtr::new(program, 0).linear()..FarPtr::new(top, 0).linear(), &covering.1),
    };
    call.print(lines)
}

fn by_function(debugger: &Debugger, coverage: &Coverage) -> Vec<String> {
    let functions = coverage.by_function(&debugger.symbols);
    let (ran, length) =
        functions.iter().fold((0, 0), |sum, it| (sum.0 + u64::from(it.1), sum.1 + u64::from(it.0.length)));
    let entered = functions.iter().filter(|&&(_, ran)| ran > 0).count();
    let share = percent(ran, length);
    let mut lines = vec![format!(
        "{entered} of {} functions ran: {ran} of {length} bytes ({})",
        functions.len(),
        share.trim()
    )];
    let source = |only_run: bool| {
        let lines =
            debugger.symbols.lines().filter(|line| !only_run || coverage.contains(line.start.linear()));
        lines.map(|line| (line.file, line.number)).collect::<BTreeSet<_>>().len()
    };
    lines.extend(
        (source(false) > 0).then(|| format!("{} of {} source lines ran", source(true), source(false))),
    );
    lines.extend(functions.iter().map(|&(function, ran)| {
        let share = percent(ran.into(), function.length.into());
        format!("{share} {ran:>5} of {:<5}  {}", function.length, function.symbol.name)
    }));
    lines
}

fn by_address(memory: std::ops::Range<u32>, coverage: &Coverage) -> Vec<String> {
    let mut ranges: Vec<std::ops::Range<u32>> = Vec::new();
    for linear in memory.clone().filter(|&linear| coverage.contains(linear)) {
        match ranges.last_mut().filter(|range| linear - range.end < GAP) {
            Some(range) => range.end = linear + 1,
            None => ranges.push(linear..linear + 1),
        }
    }
    let row = |range: std::ops::Range<u32>| {
        format!("{:05X}-{:05X}  {} bytes", range.start, range.end - 1, coverage.bytes(range.clone()))
    };
    let heading = format!("{} bytes of code ran, at these linear addresses:", coverage.bytes(memory));
    [heading].into_iter().chain(ranges.into_iter().map(row)).collect()
}
