//! All that is said of a comparison, in the shape of its JSON.

use std::collections::BTreeMap;

use emu_debug::calls::backtrace;
use emu_debug::compare::{Comparison, Difference, Exhibit, Exploration, Outcome, SIDES, Verdict, counted};
use emu_debug::coverage::Coverage;
use emu_debug::symbols::Symbols;
use emu_dos::Executable;
use emu_vga::Adapter;
use serde::Serialize;

use super::{Program, UNDECIDED};

#[derive(Serialize)]
pub struct Findings {
    pub verdict: &'static str,
    pub steps: u64,
    pub first: Option<First>,
    /// The first difference, if A's own speed could account for it.
    pub doubtful: Option<First>,
    /// Why it is undecided.
    pub reason: Option<String>,
    /// Of A's emulated time.
    pub seconds: f64,
    pub a: Side,
    pub b: Side,
    pub differing_files: Vec<String>,
    pub explored: Option<Explored>,
    pub notices: Vec<String>,
    /// The report's page and script, and the commands that open its states.
    pub report: Option<String>,
    pub repro: Option<String>,
    pub commands: Vec<String>,
}

#[derive(Serialize)]
pub struct First {
    pub kind: &'static str,
    pub step: u64,
    pub x: Option<usize>,
    pub y: Option<usize>,
    pub what: String,
    pub a: String,
    pub b: String,
}

#[derive(Serialize)]
pub struct Side {
    pub program: String,
    pub machine: &'static str,
    /// Between its waits.
    pub computing_seconds: f64,
    pub code_bytes_run: u32,
    /// Code and data. A batch file has none.
    pub image_bytes: Option<usize>,
    pub functions: Option<Vec<Function>>,
    /// Found only for a report.
    pub causes: Vec<Cause>,
}

#[derive(Serialize)]
pub struct Function {
    pub name: String,
    pub bytes_run: u32,
    pub bytes: u32,
}

#[derive(Serialize)]
pub struct Cause {
    pub deed: &'static str,
    pub step: u64,
    /// On the side's own clock, as the debugger shows it.
    pub seconds: f64,
    pub instruction: String,
    pub stack: Vec<String>,
}

#[derive(Serialize)]
pub struct Explored {
    pub trials: u64,
    /// Those that led to new code, with how often.
    pub keys: BTreeMap<&'static str, u32>,
}

impl Findings {
    pub fn new(
        programs: &[Program; 2],
        comparison: &Comparison,
        outcome: &Outcome,
        doubt: Option<String>,
        explored: Option<&Exploration>,
    ) -> Self {
        let (verdict, reason) = match (&outcome.verdict, doubt) {
            (Verdict::Same, _) => ("same", None),
            (Verdict::Different(_), None) => ("different", None),
            (Verdict::Different(_), doubt) => ("undecided", doubt),
            (Verdict::Undecided(reason), _) => ("undecided", Some(reason.clone())),
        };
        let seen = outcome.difference().map(First::new);
        let (first, doubtful) = if reason.is_none() { (seen, None) } else { (None, seen) };
        let [a, b] = [0, 1].map(|side| {
            let (Program { game, symbols }, mut coverage) =
                (&programs[side], outcome.trails[side].coverage.clone());
            explored.map(|explored| coverage.merge(&explored.coverage[side]));
            Side {
                program: game.label.clone(),
                machine: comparison.machines[side].profile().name,
                computing_seconds: outcome.computing[side].as_secs_f64(),
                code_bytes_run: coverage.bytes(0..Adapter::MEMORY.start),
                image_bytes: game.executable().ok().flatten().and_then(|executable| match executable {
                    Executable::Exe(exe) => Some(exe.image.len()),
                    Executable::Com => game.file().ok().map(<[u8]>::len),
                }),
                functions: symbols
                    .as_ref()
                    .map(|symbols| functions(&coverage, symbols))
                    .filter(|it| !it.is_empty()),
                causes: Vec::new(),
            }
        });
        let notices = SIDES.iter().zip(&outcome.trails);
        Self {
            verdict,
            steps: outcome.steps,
            first,
            doubtful,
            reason,
            seconds: outcome.time.as_secs_f64(),
            a,
            b,
            differing_files: comparison.differing_files(outcome).iter().map(ToString::to_string).collect(),
            explored: explored.map(|explored| Explored {
                trials: explored.trials,
                keys: explored.keys.iter().map(|(key, &count)| (key.name(), count)).collect(),
            }),
            notices: notices
                .flat_map(|(name, it)| it.notices.iter().map(move |notice| format!("{name}: {notice}")))
                .collect(),
            report: None,
            repro: None,
            commands: Vec::new(),
        }
    }

    pub fn exit_code(&self) -> u8 {
        if self.reason.is_some() { UNDECIDED } else { self.first.is_some().into() }
    }

    pub fn difference(&self) -> Option<&First> {
        self.first.as_ref().or(self.doubtful.as_ref())
    }

    pub fn sides(&self) -> [(&'static str, &Side); 2] {
        [(SIDES[0], &self.a), (SIDES[1], &self.b)]
    }

    pub fn headline(&self) -> String {
        match (&self.first, &self.reason) {
            (Some(first), _) => {
                format!("different at step {} ({:.3}s): {}", first.step, self.seconds, first.kind)
            }
            (_, Some(reason)) => format!("undecided: {reason}"),
            _ => format!("same for {} ({:.3}s)", counted(self.steps, "step"), self.seconds),
        }
    }

    pub fn drift(&self) -> String {
        let (a, b) = (self.a.computing_seconds, self.b.computing_seconds);
        let ratio = if a > 0.0 { format!(" ({:.2} times as long)", b / a) } else { String::new() };
        format!("between their waits A computed for {a:.3}s and B for {b:.3}s{ratio}")
    }
}

impl First {
    fn new(difference: &Difference) -> Self {
        let ([a, b], (x, y)) = (difference.sides.clone(), difference.pixel.unzip());
        Self {
            kind: difference.kind.name(),
            step: difference.step,
            x,
            y,
            what: difference.what.clone(),
            a,
            b,
        }
    }
}

impl Side {
    pub fn add_causes(&mut self, exhibit: &Exhibit, symbols: Option<&Symbols>) {
        self.causes.extend(exhibit.causes.iter().map(|cause| Cause {
            deed: cause.deed,
            step: cause.step,
            seconds: cause.time.as_secs_f64(),
            instruction: cause.code.text(symbols),
            stack: backtrace(symbols, cause.code.at, &cause.frames),
        }));
    }

    pub fn coverage(&self) -> String {
        let bytes = format!("{} of code", counted(self.code_bytes_run.into(), "byte"));
        match (&self.functions, self.image_bytes) {
            (Some(functions), _) => {
                let entered = functions.iter().filter(|function| function.bytes_run > 0).count();
                let total: u64 = functions.iter().map(|function| u64::from(function.bytes)).sum();
                let run: u64 = functions.iter().map(|function| u64::from(function.bytes_run)).sum();
                let functions = counted(functions.len() as u64, "function");
                format!("{entered} of {functions}, and {}% of their {total} bytes", 100 * run / total.max(1))
            }
            (None, Some(image)) => format!("{bytes}, in an image of {image} bytes with its data"),
            (None, None) => bytes,
        }
    }
}

fn functions(coverage: &Coverage, symbols: &Symbols) -> Vec<Function> {
    let functions = coverage.by_function(symbols).into_iter();
    functions
        .map(|(it, bytes_run)| Function { name: it.symbol.name.clone(), bytes_run, bytes: it.length })
        .collect()
}
