//! The code and source panes, each with a cursor.

use std::collections::BTreeSet;

use emu_core::FarPtr;
use emu_debug::code::Code;
use emu_debug::debugger::{Debugger, Trigger};
use emu_debug::symbols::base_name;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::style;

/// How far back a symbol is trusted to start an instruction that leads here.
const NEAR_SYMBOL: u32 = 0x400;
/// With none, decoding from this far back has nearly always fallen into step.
const RUN_UP: u16 = 48;
/// A narrower pane leaves out the instructions' bytes.
const WIDTH_FOR_BYTES: usize = 72;
/// The rows that stay in sight below the cursor.
const MARGIN: usize = 2;

/// What a cursor is on.
pub struct Target {
    /// As a command takes it.
    pub place: String,
    /// The breakpoints there.
    pub points: Vec<u32>,
}

/// The numbers of the points at one of `places`.
fn points_at(debugger: &Debugger, places: &[FarPtr]) -> Vec<u32> {
    let is_here = |at: &FarPtr| places.iter().any(|place| place.linear() == at.linear());
    let points = debugger.points().iter();
    let here =
        points.filter(|(_, point)| matches!(&point.trigger, Trigger::Code(at) if at.iter().any(is_here)));
    here.map(|(&number, _)| number).collect()
}

/// A row with its marks in the margin.
fn row(spans: Vec<Span<'static>>, has_point: bool, is_here: bool, has_cursor: bool) -> Line<'static> {
    let margin = [
        Span::styled(if has_point { "*" } else { " " }, style::BREAKPOINT),
        Span::raw(if is_here { "=> " } else { "   " }),
    ];
    let line = Line::from_iter(margin.into_iter().chain(spans));
    let line = if has_cursor { line.patch_style(style::CURSOR) } else { line };
    if is_here { Line::styled(line.to_string(), line.style.patch(style::HERE)) } else { line }
}

/// Where the instruction before the one at `at` most likely starts.
fn previous(debugger: &Debugger, at: FarPtr) -> FarPtr {
    let back = |distance: u16| FarPtr::new(at.segment, at.offset.saturating_sub(distance));
    let symbol = debugger.symbols().symbol_at(back(1)).filter(|&(_, offset)| offset < NEAR_SYMBOL);
    let distances = symbol.map(|(_, offset)| offset as u16 + 1).into_iter().chain((1..=RUN_UP).rev());
    let last_from = |start: FarPtr| {
        let last = debugger
            .instructions(start)
            .find(|code| !(start.offset..at.offset).contains(&code.next().offset))?;
        (last.next() == at).then_some(last.at)
    };
    distances.map(back).find_map(last_from).unwrap_or(back(1))
}

#[derive(Default)]
pub struct CodePane {
    top: FarPtr,
    cursor: FarPtr,
}

impl CodePane {
    pub fn go_to(&mut self, at: FarPtr) {
        self.cursor = at;
    }

    pub fn scroll(&mut self, debugger: &Debugger, down: isize) {
        for _ in 0..down.unsigned_abs() {
            let from = self.cursor;
            self.cursor =
                if down > 0 { Code::read(debugger.machine(), from).next() } else { previous(debugger, from) };
            if down < 0 && from == self.top {
                self.top = self.cursor;
            }
        }
    }

    pub fn target(&self, debugger: &Debugger) -> Target {
        Target { place: self.cursor.to_string(), points: points_at(debugger, &[self.cursor]) }
    }

    pub fn title(&self, debugger: &Debugger) -> String {
        debugger.symbols().describe(self.cursor).map_or("Code".into(), |name| format!("Code: {name}"))
    }

    pub fn rows(
        &mut self,
        debugger: &Debugger,
        (width, height): (usize, usize),
        focused: bool,
    ) -> Vec<Line<'static>> {
        let rows_of = |code: &Code| rows_of(debugger, code, width, focused && code.at == self.cursor);
        let mut taken = 0;
        let shows_cursor = debugger.instructions(self.top).any(|code| {
            taken += rows_of(&code).len();
            code.at == self.cursor || taken > height
        }) && taken + MARGIN <= height;
        let mut top = self.top;
        if !shows_cursor {
            (top, taken) = (self.cursor, 0);
            while top.offset > 0 {
                taken += rows_of(&Code::read(debugger.machine(), top)).len();
                let before = Code::read(debugger.machine(), previous(debugger, top));
                if taken + rows_of(&before).len() > height / 2 || before.next() != top {
                    break;
                }
                top = before.at;
            }
        }
        let rows = debugger.instructions(top).flat_map(|code| rows_of(&code)).take(height).collect();
        self.top = top;
        rows
    }
}

/// An instruction, after the name and the source line that start at it.
fn rows_of(debugger: &Debugger, code: &Code, width: usize, has_cursor: bool) -> Vec<Line<'static>> {
    let (symbols, at) = (debugger.symbols(), code.at);
    let name = symbols.symbol_at(at).filter(|&(_, offset)| offset == 0).and_then(|_| symbols.describe(at));
    let source = symbols.line_at(at).filter(|line| line.start.linear() == at.linear()).map(|line| {
        let text = debugger.source(line.file, line.number..line.number + 1).concat();
        let text = text.split_once(' ').map_or("", |(_, text)| text.trim_start());
        Line::styled(format!("    {}:{}  {text}", base_name(line.file), line.number), style::SOURCE)
    });
    let text = code.text(Some(symbols));
    let (instruction, comment) = text.split_at(text.find("  ;").unwrap_or(text.len()));
    let bytes: String = code.bytes().iter().map(|byte| format!("{byte:02X}")).collect();
    let address = if width >= WIDTH_FOR_BYTES { format!("{at}  {bytes:<14} ") } else { format!("{at} ") };
    let spans = vec![
        Span::styled(address, style::FAINT),
        Span::raw(instruction.to_owned()),
        Span::styled(comment.to_owned(), style::SYMBOL),
    ];
    let is_here = debugger.selected_frame().1.linear() == at.linear();
    let instruction = row(spans, !points_at(debugger, &[at]).is_empty(), is_here, has_cursor);
    let name = name.map(|name| Line::styled(format!("{name}:"), style::SYMBOL.bold()));
    name.into_iter().chain(source).chain([instruction]).collect()
}

pub struct SourcePane {
    file: String,
    top: u32,
    cursor: u32,
}

impl SourcePane {
    /// Moves `pane` to the line of `at`, if its file can be read.
    pub fn go_to(pane: &mut Option<Self>, debugger: &Debugger, at: FarPtr) {
        let Some(line) = debugger.symbols().line_at(at) else { return };
        if !debugger.source(line.file, line.number..line.number + 1).is_empty() {
            let top = pane.as_ref().filter(|pane| pane.file == line.file).map_or(u32::MAX, |pane| pane.top);
            *pane = Some(Self { file: line.file.to_owned(), top, cursor: line.number });
        }
    }

    pub fn scroll(&mut self, debugger: &Debugger, down: isize) {
        let wanted = self.cursor.saturating_add_signed(down as i32).max(1);
        let below = debugger.source(&self.file, self.cursor + 1..wanted + 1).len() as u32;
        self.cursor = wanted.min(self.cursor + below);
        self.top = self.top.min(self.cursor);
    }

    pub fn target(&self, debugger: &Debugger) -> Target {
        let symbols = debugger.symbols();
        let starts = symbols.find_line(&self.file, self.cursor).into_iter().map(|line| line.start);
        let starts: Vec<_> = starts.flat_map(|start| [start, symbols.after_prologue(start)]).collect();
        Target {
            place: format!("{}:{}", base_name(&self.file), self.cursor),
            points: points_at(debugger, &starts),
        }
    }

    pub fn title(&self) -> String {
        format!("Source: {}", base_name(&self.file))
    }

    pub fn rows(&mut self, debugger: &Debugger, height: usize, focused: bool) -> Vec<Line<'static>> {
        let height = height as u32;
        if !(self.top..self.top.saturating_add(height.saturating_sub(MARGIN as u32))).contains(&self.cursor) {
            self.top = self.cursor.saturating_sub(height / 3).max(1);
        }
        let number_at = |at: FarPtr| {
            debugger.symbols().line_at(at).filter(|line| line.file == self.file).map(|line| line.number)
        };
        let places = debugger.points().values().flat_map(|point| match &point.trigger {
            Trigger::Code(places) => places.as_slice(),
            _ => &[],
        });
        let marked: BTreeSet<u32> = places.copied().filter_map(number_at).collect();
        let here = number_at(debugger.selected_frame().1);
        let shown = |(number, text)| {
            let spans = vec![Span::styled(text, Style::new())];
            row(spans, marked.contains(&number), here == Some(number), focused && number == self.cursor)
        };
        (self.top..).zip(debugger.source(&self.file, self.top..self.top + height)).map(shown).collect()
    }
}
