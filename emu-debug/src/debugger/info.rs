//! The `info` command.

use std::collections::BTreeSet;

use super::commands::{Call, split_word};
use super::{Debugger, Error, Result, nearest};
use crate::code::{Peek, locate};
use crate::history::MEMORY_CAP;
use crate::symbols::{Format, Kind, Symbol};

pub const SUBJECTS: [&str; 16] = [
    "vga",
    "pit",
    "dos",
    "fpu",
    "symbols",
    "functions",
    "variables",
    "types",
    "sources",
    "line",
    "stack",
    "breakpoints",
    "registers",
    "locals",
    "args",
    "history",
];

pub fn info(call: &mut Call<'_>) -> Result<()> {
    let (debugger, (subject, rest)) = (&*call.debugger, split_word(call.text));
    let machine = debugger.machine();
    let text = |text: String| text.lines().map(String::from).collect();
    let lines: Vec<String> = match &*subject.to_ascii_lowercase() {
        "symbols" => [summary(debugger)]
            .into_iter()
            .chain(symbols(debugger, rest, &[Kind::Function, Kind::Variable]))
            .collect(),
        "functions" => symbols(debugger, rest, &[Kind::Function]),
        "variables" => symbols(debugger, rest, &[Kind::Variable]),
        "types" => types(debugger, rest),
        "sources" => debugger.symbols().source_files().to_vec(),
        "line" | "symbol" | "address" => vec![locate(
            Some(debugger.symbols()),
            debugger.place(if rest.is_empty() { "$pc" } else { rest })?,
        )],
        "stack" | "frame" => debugger.backtrace(),
        "vga" => text(machine.video().describe(machine.now())),
        "pit" => text(machine.pit().describe(machine.now())),
        "dos" => dos(debugger),
        "fpu" | "float" => fpu(debugger),
        "breakpoints" | "break" | "b" | "watchpoints" => points(debugger),
        "registers" | "reg" | "regs" | "r" => debugger.registers(),
        "locals" => debugger.variables(debugger.selected, false),
        "args" => debugger.variables(debugger.selected, true),
        "history" => history(debugger),
        _ => {
            let nearest = Some(nearest(subject, SUBJECTS.into_iter())).filter(|nearest| !nearest.is_empty());
            return Err(Error::unknown("subject", subject, &nearest.unwrap_or(SUBJECTS.to_vec())));
        }
    };
    call.print(if lines.is_empty() { vec!["There are none.".to_owned()] } else { lines })
}

fn summary(debugger: &Debugger) -> String {
    let counts = debugger.symbols().counts();
    if counts.count == 0 {
        return "There are no symbols. Link with TLINK /v or /m, or give a map with --symbols.".into();
    }
    format!(
        "{} symbols from {}: {} functions, {} globals, {} locals, {} types, {} source lines",
        counts.count,
        if counts.format == Format::Map { "a map" } else { "a Turbo Debugger table" },
        counts.functions,
        counts.globals,
        counts.locals,
        counts.types,
        counts.lines
    )
}

/// The symbols of these kinds that have `part` in their names.
fn matching<'a>(
    debugger: &'a Debugger,
    part: &str,
    kinds: &'a [Kind],
) -> impl Iterator<Item = &'a Symbol> + use<'a> {
    let part = part.to_lowercase();
    debugger
        .symbols()
        .all()
        .iter()
        .filter(move |it| kinds.contains(&it.kind) && it.name.to_lowercase().contains(&part))
}

fn types(debugger: &Debugger, part: &str) -> Vec<String> {
    let line = |symbol: &Symbol| format!("{}  {}", symbol.name, debugger.symbols().type_name(symbol.ty));
    matching(debugger, part, &[Kind::Type]).map(line).collect::<BTreeSet<_>>().into_iter().collect()
}

fn symbols(debugger: &Debugger, part: &str, kinds: &[Kind]) -> Vec<String> {
    let symbols = debugger.symbols();
    let mut placed: Vec<_> =
        matching(debugger, part, kinds).filter_map(|symbol| Some((symbol.address()?, symbol))).collect();
    placed.sort_by_key(|(at, _)| at.linear());
    let line = |(at, symbol): (_, &Symbol)| {
        let ty =
            if symbol.ty.is_known() { format!("  {}", symbols.type_name(symbol.ty)) } else { String::new() };
        format!("{at}  {}{}{ty}", symbol.name, symbol.parameters)
    };
    placed.into_iter().map(line).collect()
}

fn dos(debugger: &Debugger) -> Vec<String> {
    let (dos, memory) = (debugger.machine().dos(), &mut Peek(debugger.machine()));
    let mut lines = vec![format!("Date: {}", dos.date())];
    for program in dos.programs() {
        lines.push(format!(
            "Program: {}, PSP {:04X}, loaded at {:04X}",
            program.path, program.psp, program.load_segment
        ));
    }
    for block in dos.memory_blocks(memory) {
        let owner = if block.owner == 0 {
            "free".into()
        } else {
            format!("owner {:04X} {}", block.owner, block.name.escape_debug())
        };
        let line =
            format!("Memory: {:04X}, {} bytes, {owner}", block.segment, 16 * u32::from(block.paragraphs));
        lines.push(line.trim_end().to_owned());
    }
    let handles = dos.open_handles(memory).into_iter();
    lines.extend(
        handles.map(|open| format!("Handle {}: {}, at byte {}", open.handle, open.name, open.position)),
    );
    lines
}

fn fpu(debugger: &Debugger) -> Vec<String> {
    let fpu = &debugger.machine().cpu().fpu;
    let words =
        format!("CW={:04X} SW={:04X} TW={:04X}", fpu.control_word(), fpu.status_word(), fpu.tag_word());
    let stack = fpu
        .stack()
        .into_iter()
        .enumerate()
        .filter_map(|(index, value)| Some(format!("ST{index} = {}", value?)));
    [words].into_iter().chain(stack).collect()
}

fn points(debugger: &Debugger) -> Vec<String> {
    let line = |(number, point): (&u32, &super::Point)| {
        let state = if point.is_enabled { "" } else { ", disabled" };
        format!("{} {number} on {point} (hits: {}{state})", point.kind(), point.hits)
    };
    debugger.points().iter().map(line).collect()
}

fn history(debugger: &Debugger) -> Vec<String> {
    let history = debugger.history();
    vec![
        format!("Now: {}, after {} instructions", debugger.now(), debugger.machine().cpu().instructions),
        format!(
            "History: from {}, in {} snapshots and {} edits; {:.1} MB of at most {} MB",
            history.start(),
            history.snapshots(),
            history.edits().len(),
            history.size() as f64 / f64::from(1 << 20),
            MEMORY_CAP >> 20
        ),
    ]
}
