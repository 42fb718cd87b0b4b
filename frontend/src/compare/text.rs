//! The findings, for a terminal.

use emu_debug::compare::{SIDES, counted};

use super::findings::{Findings, Side};
use crate::diagnostics::printable;

/// The report has the rest of each list.
const MOST_NAMES: usize = 8;
const MOST_FRAMES: usize = 6;

pub fn describe(findings: &Findings) -> String {
    let mut lines = vec![findings.headline()];
    if let Some(first) = findings.difference() {
        lines.push(format!("  {}", first.what));
        lines.extend(SIDES.iter().zip([&first.a, &first.b]).map(|(name, it)| format!("    {name}: {it}")));
    }
    for (name, side) in findings.sides() {
        for cause in &side.causes {
            lines.push(format!("  {name} {} in step {}: {}", cause.deed, cause.step, cause.instruction));
            lines.extend(cause.stack.iter().take(MOST_FRAMES).map(|frame| format!("    {frame}")));
        }
    }
    for file in &findings.differing_files {
        lines.push(format!("Both read {file}, which is not the same in their folders."));
    }
    if let Some(explored) = &findings.explored {
        let keys =
            if explored.keys.is_empty() { "no key".into() } else { some(explored.keys.keys().copied()) };
        lines.push(format!("Explored with {}; new code followed {keys}.", counted(explored.trials, "trial")));
    }
    if findings.first.is_none() {
        lines.extend(findings.sides().map(|(name, side)| coverage(name, side)));
    }
    lines.push(format!("Drift: {}.", findings.drift()));
    lines.extend(findings.report.iter().map(|page| format!("Report: {page}")));
    lines.extend(findings.repro.iter().map(|script| format!("Script: {script}")));
    if !findings.commands.is_empty() {
        lines.push("To open each side at the start of that step:".into());
        lines.extend(findings.commands.iter().map(|command| format!("  {command}")));
    }
    lines.iter().map(|line| printable(line) + "\n").collect()
}

fn coverage(name: &str, side: &Side) -> String {
    let unrun = side.functions.iter().flatten().filter(|function| function.bytes_run == 0);
    let unrun = some(unrun.map(|function| function.name.as_str()));
    let rest = if unrun.is_empty() { unrun } else { format!(" Not reached: {unrun}.") };
    format!("{name} ran {}.{rest}", side.coverage())
}

fn some<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    let first = names.by_ref().take(MOST_NAMES).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
