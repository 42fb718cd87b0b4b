//! What the panes say about the stopped machine. It is kept, so that it can be drawn during a run.

use std::collections::BTreeMap;
use std::mem;

use emu_core::{FarPtr, Memory, Reg, Registers, Seg, Time};
use emu_debug::code::Peek;
use emu_debug::debugger::{self, Debugger, Error, Host, Trigger};
use emu_machine::{Input, Machine};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::layout::{self, Pane};
use super::listing::{CodePane, SourcePane, Target};
use super::style;

const DUMP_ROW: usize = 16;
/// Room for the flags, so that the pane keeps its height as they change.
const FLAGS_WIDTH: usize = 26;

pub struct Shown {
    pub pane: Pane,
    pub area: Rect,
    pub title: String,
    pub rows: Vec<Line<'static>>,
}

/// The values whose changes are marked.
#[derive(Default)]
struct Readings {
    registers: Vec<String>,
    memory: Vec<String>,
    variables: Vec<String>,
}

pub struct Panes {
    pub shown: Vec<Shown>,
    /// `None` while the keys go to the command line.
    pub focus: Option<Pane>,
    /// The expressions in the variables pane.
    displays: Vec<String>,
    /// The memory pane's place, which is worked out afresh at each stop.
    memory: String,
    code: CodePane,
    source: Option<SourcePane>,
    /// In rows, for the panes with no cursor.
    scrolls: BTreeMap<Pane, isize>,
    readings: Readings,
    /// Those of the stop before.
    before: Readings,
    moment: Option<(Time, Registers)>,
    frame: usize,
}

impl Default for Panes {
    fn default() -> Self {
        let (shown, focus, displays, code, source, scrolls, readings, before, moment, frame) =
            Default::default();
        Self {
            shown,
            focus,
            displays,
            memory: "ds:0".into(),
            code,
            source,
            scrolls,
            readings,
            before,
            moment,
            frame,
        }
    }
}

impl Panes {
    pub fn show_code(&mut self, debugger: &Debugger, at: FarPtr) {
        self.code.go_to(at);
        SourcePane::go_to(&mut self.source, debugger, at);
    }

    pub fn show_memory(&mut self, place: &str) {
        place.clone_into(&mut self.memory);
        self.scrolls.remove(&Pane::Memory);
    }

    pub fn display(&mut self, debugger: &mut Debugger, text: &str) -> debugger::Result<()> {
        ask(debugger, &format!("print {text}"))?;
        self.displays.retain(|old| old != text);
        self.displays.push(text.to_owned());
        Ok(())
    }

    /// All of them, if `text` is empty.
    pub fn undisplay(&mut self, text: &str) -> debugger::Result<()> {
        match self.displays.extract_if(.., |old| text.is_empty() || old == text).count() {
            0 if !text.is_empty() => Err(Error::new(format!("{text} is not displayed"))),
            _ => Ok(()),
        }
    }

    pub fn move_focus(&mut self) {
        let panes = self.shown.iter().map(|shown| shown.pane).filter(|&pane| pane != Pane::Registers);
        self.focus = panes.filter(|&pane| Some(pane) > self.focus).min();
    }

    /// Whether steps go by lines, and the cursor is the source's.
    pub fn is_in_source(&self, debugger: &Debugger) -> bool {
        let has_line = || debugger.symbols().line_at(debugger.selected_frame().1).is_some();
        self.focus == Some(Pane::Source)
            || self.focus != Some(Pane::Code) && self.source.is_some() && has_line()
    }

    pub fn target(&self, debugger: &Debugger) -> Target {
        match &self.source {
            Some(source) if self.is_in_source(debugger) => source.target(debugger),
            _ => self.code.target(debugger),
        }
    }

    /// Moves the focused pane by rows, or by pages.
    pub fn scroll(&mut self, debugger: &Debugger, down: isize, by_page: bool) {
        let Some(shown) = self.shown.iter().find(|shown| Some(shown.pane) == self.focus) else { return };
        let down = down * if by_page { layout::room(shown.area).1.max(2) as isize - 1 } else { 1 };
        match (shown.pane, &mut self.source) {
            (Pane::Source, Some(source)) => source.scroll(debugger, down),
            (Pane::Code, _) => self.code.scroll(debugger, down),
            (pane, _) => *self.scrolls.entry(pane).or_default() += down,
        }
    }

    pub fn refresh(&mut self, debugger: &mut Debugger, area: Rect) {
        let moment = Some((debugger.machine().now(), debugger.machine().cpu().registers));
        let (frame, at) = debugger.selected_frame();
        let has_moved = mem::replace(&mut self.moment, moment) != moment;
        if has_moved {
            self.before = mem::take(&mut self.readings);
            self.scrolls.retain(|&pane, _| pane == Pane::Memory);
        }
        if mem::replace(&mut self.frame, frame) != frame || has_moved {
            self.show_code(debugger, at);
        }
        self.readings.registers = debugger.registers();
        self.readings.variables = self.variables(debugger);
        let has_variables = !self.displays.is_empty() || debugger.symbols().counts().locals > 0;
        let wanted = |pane| match pane {
            Pane::Source => self.source.is_some(),
            Pane::Variables => has_variables,
            _ => true,
        };
        let places = layout::panes(area, |width| self.registers(width).len(), wanted);
        self.focus = self.focus.filter(|&pane| wanted(pane));
        self.shown = places.into_iter().map(|(pane, area)| self.fill(debugger, pane, area)).collect();
    }

    fn fill(&mut self, debugger: &Debugger, pane: Pane, area: Rect) -> Shown {
        let ((width, height), focused) = (layout::room(area), self.focus == Some(pane));
        let scroll = self.scrolls.entry(pane).or_default();
        let mut list = |rows: Vec<Line<'static>>| {
            *scroll = (*scroll).clamp(0, rows.len().saturating_sub(height) as isize);
            let title =
                if rows.len() > height { format!("{pane:?} ({})", rows.len()) } else { format!("{pane:?}") };
            (title, rows.into_iter().skip(*scroll as usize).take(height).collect())
        };
        let (title, rows) = match pane {
            Pane::Source => self
                .source
                .as_mut()
                .map(|it| (it.title(), it.rows(debugger, height, focused)))
                .unwrap_or_default(),
            Pane::Code => (self.code.title(debugger), self.code.rows(debugger, (width, height), focused)),
            Pane::Calls => list(calls(debugger)),
            Pane::Breakpoints => list(points(debugger)),
            Pane::Variables => list(marked(&self.readings.variables, &self.before.variables, " = ")),
            Pane::Stack => ("Stack".into(), stack(debugger, *scroll, height)),
            Pane::Memory => {
                let start =
                    debugger.place(&self.memory).map(|at| at.plus((*scroll * DUMP_ROW as isize) as u16));
                self.readings.memory = start
                    .map_or_else(|error| vec![error.to_string()], |at| debugger.dump(at, height * DUMP_ROW));
                (format!("Memory: {}", self.memory), marked(&self.readings.memory, &self.before.memory, " "))
            }
            Pane::Registers => ("Registers".into(), self.registers(width)),
        };
        Shown { pane, area, title, rows }
    }

    /// As many to a row as fit, in groups of four.
    fn registers(&self, width: usize) -> Vec<Line<'static>> {
        let words = |lines: &[String]| lines.join(" ").replace(['[', ']'], "");
        let (now, before) = (words(&self.readings.registers), words(&self.before.registers));
        let (values, flags): (Vec<_>, Vec<_>) = now.split_whitespace().partition(|word| word.contains('='));
        let span = |word: &&str| {
            let is_new = !before.is_empty() && !before.split(' ').any(|old| old == *word);
            [
                Span::styled(word.to_string(), if is_new { style::CHANGED } else { Style::new() }),
                Span::raw(" "),
            ]
        };
        let fits = |count: &usize| values.chunks(*count).all(|row| row.join(" ").len() <= width);
        let rows = values.chunks([4, 2].into_iter().find(fits).unwrap_or(1));
        let mut rows: Vec<Line<'_>> = rows.map(|row| row.iter().flat_map(span).collect()).collect();
        match rows.last_mut().filter(|last| last.width() + FLAGS_WIDTH <= width) {
            Some(last) => last.extend(flags.iter().flat_map(span)),
            None => rows.push(flags.iter().flat_map(span).collect()),
        }
        rows
    }

    fn variables(&self, debugger: &mut Debugger) -> Vec<String> {
        let mut lines = Vec::new();
        for text in &self.displays {
            lines.extend(
                ask(debugger, &format!("print {text}"))
                    .unwrap_or_else(|error| vec![format!("{text}: {error}")]),
            );
        }
        let locals = ["info args", "info locals"]
            .into_iter()
            .flat_map(|command| ask(debugger, command).unwrap_or_default());
        lines.extend(locals.filter(|line| line.contains(" = ")));
        lines
    }
}

/// `lines`, with each part marked that differs in the line of `before` that has the same first part.
fn marked(lines: &[String], before: &[String], separator: &'static str) -> Vec<Line<'static>> {
    let mark = |line: &String| {
        let old = before.iter().find(|old| old.split(separator).next() == line.split(separator).next());
        let mut old = old.unwrap_or(line).split(separator);
        let span = |part: &str| {
            let style = if old.next() == Some(part) { Style::new() } else { style::CHANGED };
            [Span::raw(separator), Span::styled(part.to_owned(), style)]
        };
        line.split(separator).flat_map(span).skip(1).collect()
    };
    lines.iter().map(mark).collect()
}

fn calls(debugger: &Debugger) -> Vec<Line<'static>> {
    let selected = format!("#{} ", debugger.selected_frame().0);
    let line = |text: String| {
        let style = if text.starts_with(&selected) { style::COMMAND } else { Style::new() };
        Line::styled(text, style)
    };
    debugger.backtrace().into_iter().map(line).collect()
}

fn points(debugger: &Debugger) -> Vec<Line<'static>> {
    let line = |(number, point): (&u32, &debugger::Point)| {
        let verb = match point.trigger {
            Trigger::Write(_) => "watch ",
            Trigger::Read(_) => "rwatch ",
            Trigger::Access(_) => "awatch ",
            _ => "",
        };
        let (state, style) = if point.is_enabled { ("", Style::new()) } else { ("off ", style::FAINT) };
        Line::styled(format!("{number} {state}{verb}{point}, hits: {}", point.hits), style)
    };
    debugger.points().iter().map(line).collect()
}

/// The words from SP upwards, with what is known of each.
fn stack(debugger: &Debugger, scroll: isize, height: usize) -> Vec<Line<'static>> {
    let (registers, frames) = (debugger.machine().cpu().registers, debugger.frames());
    let row = |index: isize| {
        let at = registers.ss_sp().plus((2 * index) as u16);
        let caller = frames.iter().find(|frame| frame.slot == at).map(|frame| {
            format!(
                "to {}",
                debugger.symbols().describe(frame.returns_to).unwrap_or(frame.returns_to.to_string())
            )
        });
        let pointers = [(Reg::Sp, "SP "), (Reg::Bp, "BP ")].into_iter();
        let pointers = pointers.filter(|&(reg, _)| registers.far(Seg::Ss, reg) == at).map(|(_, name)| name);
        Line::from(vec![
            Span::styled(format!("{:04X} ", at.offset), style::FAINT),
            Span::raw(format!("{:04X} ", Peek(debugger.machine()).read_u16(at))),
            Span::styled(pointers.chain(caller.as_deref()).collect::<String>(), style::SYMBOL),
        ])
    };
    (scroll..).take(height).map(row).collect()
}

/// The answer to a command that only looks.
fn ask(debugger: &mut Debugger, command: &str) -> debugger::Result<Vec<String>> {
    let mut answer = Answer::default();
    debugger.execute(command, &mut answer).map(|_| answer.0)
}

#[derive(Default)]
struct Answer(Vec<String>);

impl Host for Answer {
    fn print(&mut self, line: &str) {
        self.0.push(line.to_owned());
    }

    fn write_file(&mut self, path: &str, _: &str, _: bool) -> debugger::Result<()> {
        Err(Error::new(format!("a pane cannot write {path}")))
    }

    fn screenshot(&mut self, _: &Machine, path: &str) -> debugger::Result<()> {
        self.write_file(path, "", false)
    }

    fn ran(&mut self, _: &mut Machine) -> Vec<Input> {
        Vec::new()
    }

    fn is_interrupted(&mut self) -> bool {
        false
    }
}
