//! The output pane: commands, their answers, and the guest's console.

use std::collections::VecDeque;

use ratatui::style::Style;
use ratatui::text::Line;

use super::style;
use crate::console;
use crate::diagnostics::printable;

const MOST_LINES: usize = 10_000;
/// A guest that never ends a line has it ended here.
const LONGEST_CONSOLE_LINE: usize = 1000;
const TAB: usize = 8;

#[derive(Default)]
pub struct Log {
    lines: VecDeque<(String, Style)>,
    /// The guest's unfinished line, and where it writes next.
    console: Vec<char>,
    column: usize,
    /// How many of the last lines belong to the last command.
    fresh: usize,
    /// How many rows lie below the pane.
    scroll: usize,
}

impl Log {
    pub fn begin(&mut self, command: &str) {
        self.end_console_line();
        (self.fresh, self.scroll) = (0, 0);
        self.add(&format!("{}{command}", super::prompt::PROMPT), style::COMMAND);
    }

    pub fn add(&mut self, line: &str, style: Style) {
        self.end_console_line();
        self.push(printable(line), style);
    }

    /// Takes what the guest wrote to DOS's console.
    pub fn add_console(&mut self, bytes: &[u8]) {
        for character in console::decode(bytes).chars() {
            match character {
                '\x07' => {}
                '\x08' => self.column = self.column.saturating_sub(1),
                '\t' => self.column = (self.column / TAB + 1) * TAB,
                '\r' => self.column = 0,
                '\n' => self.break_console_line(),
                _ => {
                    self.console.resize(self.console.len().max(self.column + 1), ' ');
                    self.console[self.column] = character;
                    self.column += 1;
                }
            }
            if self.column >= LONGEST_CONSOLE_LINE {
                self.break_console_line();
            }
        }
    }

    fn end_console_line(&mut self) {
        if !self.console.is_empty() {
            self.break_console_line();
        }
    }

    fn break_console_line(&mut self) {
        let line = self.console.drain(..).collect();
        self.column = 0;
        self.push(line, style::GUEST);
    }

    fn push(&mut self, line: String, style: Style) {
        if self.lines.len() == MOST_LINES {
            self.lines.pop_front();
        }
        self.lines.push_back((line, style));
        self.fresh += 1;
    }

    /// How many rows the last command and its answer take.
    pub fn fresh_rows(&self, width: usize) -> usize {
        self.lines.iter().rev().take(self.fresh).map(|(line, _)| wrap(line, width).len()).sum()
    }

    /// Puts the start of the last command's answer in a pane of this size.
    pub fn show_fresh(&mut self, width: usize, height: usize) {
        self.scroll = self.fresh_rows(width).saturating_sub(height);
    }

    pub fn scroll(&mut self, down: isize, width: usize, height: usize) {
        let wanted = self.scroll.saturating_add_signed(-down);
        self.scroll = self.rows_upwards(width).skip(height).take(wanted).count();
    }

    pub fn show_end(&mut self) {
        self.scroll = 0;
    }

    pub fn rows_below(&self) -> usize {
        self.scroll
    }

    pub fn rows(&self, width: usize, height: usize) -> Vec<Line<'static>> {
        let mut rows: Vec<_> = self.rows_upwards(width).skip(self.scroll).take(height).collect();
        rows.reverse();
        rows
    }

    fn rows_upwards(&self, width: usize) -> impl Iterator<Item = Line<'static>> {
        let open = (!self.console.is_empty()).then(|| (String::from_iter(&self.console), style::GUEST));
        open.into_iter().chain(self.lines.iter().rev().cloned()).flat_map(move |(line, style)| {
            wrap(&line, width).into_iter().rev().map(move |row| Line::styled(row, style))
        })
    }
}

/// At least one row. A table's last column goes on below itself.
fn wrap(line: &str, width: usize) -> Vec<String> {
    let column = line.trim_end().rfind("  ").map(|gap| gap + 2).filter(|&column| column <= width / 2);
    let indent = " ".repeat(column.unwrap_or(0));
    let options = textwrap::Options::new(width.max(1)).subsequent_indent(&indent);
    textwrap::wrap(line, options).into_iter().map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(log: &Log, width: usize, height: usize) -> Vec<String> {
        log.rows(width, height).iter().map(Line::to_string).collect()
    }

    #[test]
    fn the_guests_text_stays_text() {
        let mut log = Log::default();
        log.add_console(b"\x1b[2J\x07\x9b\r\n10%\r20%\tab\x08c");
        log.add("name\x1b]0;x", Style::new());
        assert_eq!(shown(&log, 40, 9), ["←[2J¢", "20%     ac", "name\\u{1b}]0;x"]);
    }

    #[test]
    fn a_long_answer_is_read_from_its_start_and_a_flood_is_bounded() {
        let mut log = Log::default();
        log.add_console(&vec![b'\t'; 200 * MOST_LINES]);
        assert_eq!(log.lines.len(), MOST_LINES);
        log.begin("x");
        ["0123456789ABCDEF", "last"].iter().for_each(|line| log.add(line, Style::new()));
        log.show_fresh(10, 2);
        assert_eq!(shown(&log, 10, 2), ["(ibidem) x", "0123456789"]);
        log.scroll(99, 10, 2);
        assert_eq!(shown(&log, 10, 2), ["ABCDEF", "last"]);
    }
}
