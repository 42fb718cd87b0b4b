//! The whole of the view: panes, output, command line and keys.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Paragraph, Widget};

use super::keys::FUNCTIONS;
use super::log::Log;
use super::panes::Panes;
use super::prompt::{PROMPT, Prompt};
use super::{layout, style};
use crate::diagnostics::printable;

const BACKWARDS: &str = "Shift: back";

#[derive(Default)]
pub struct Page {
    pub panes: Panes,
    pub log: Log,
    pub prompt: Prompt,
    /// The rows that the output takes while a long answer is being read.
    tall: u16,
}

impl Page {
    fn output_area(&self, screen: Rect) -> Rect {
        let [_, output, ..] = layout::rows(screen);
        let height = self.tall.max(output.height).min(output.bottom());
        Rect { y: output.bottom() - height, height, ..output }
    }

    /// Lets the output cover as much of the panes as the last command's answer needs.
    pub fn show_answer(&mut self, screen: Rect) {
        self.tall = u16::try_from(self.log.fresh_rows(screen.width.into()) + 1).unwrap_or(u16::MAX);
        let (width, height) = layout::room(self.output_area(screen));
        self.log.show_fresh(width, height);
    }

    pub fn show_panes(&mut self) {
        self.tall = 0;
        self.log.show_end();
    }

    pub fn turn_output(&mut self, pages_down: isize, screen: Rect) {
        let (width, height) = layout::room(self.output_area(screen));
        self.log.scroll(pages_down * (height.max(2) as isize - 1), width, height);
    }

    /// With the cursor's place. During a run, `busy` stands in the place of the command line.
    pub fn draw(&self, screen: Rect, state: &str, busy: Option<&str>) -> (Buffer, Option<Position>) {
        let mut buffer = Buffer::empty(screen);
        let [panes, output, prompt, keys] = layout::rows(screen);
        for shown in &self.panes.shown {
            let look = if self.panes.focus == Some(shown.pane) { style::FOCUS } else { style::TITLE };
            draw_pane(&mut buffer, shown.area.intersection(panes), &shown.title, look, shown.rows.clone());
        }
        if busy.is_some() {
            buffer.set_style(panes, style::FAINT);
        }

        let area = self.output_area(screen);
        let hint = match self.log.rows_below() {
            0 if area == output => String::new(),
            0 => " - Esc: back to the panes".into(),
            rows => format!(" - PageDown: {rows} more, Esc: back"),
        };
        let (width, height) = layout::room(area);
        Clear.render(area, &mut buffer);
        draw_pane(&mut buffer, area, &format!("{state}{hint}"), style::TITLE, self.log.rows(width, height));
        key_bar(keys.width.into()).render(keys, &mut buffer);

        if let Some(busy) = busy {
            Line::styled(busy, style::MESSAGE).render(prompt, &mut buffer);
            return (buffer, None);
        }
        Line::styled(PROMPT, style::COMMAND).render(prompt, &mut buffer);
        let field = Rect { x: PROMPT.len() as u16, ..prompt }.intersection(prompt);
        let (text, scroll, column) = self.prompt.shown(field.width.into());
        Paragraph::new(text).scroll((0, scroll as u16)).render(field, &mut buffer);
        (buffer, self.panes.focus.is_none().then(|| Position::new(field.x + column as u16, field.y)))
    }
}

fn draw_pane(buffer: &mut Buffer, area: Rect, title: &str, look: Style, rows: Vec<Line<'_>>) {
    let title = Line::from(vec![Span::raw("─"), Span::styled(format!(" {} ", printable(title)), look)]);
    let block = layout::block(area).title(title);
    let inner = block.inner(area);
    block.render(area, buffer);
    for (mut line, row) in rows.into_iter().zip(inner.rows()) {
        line.spans.iter_mut().for_each(|span| span.content = printable(&span.content).into());
        line.render(row, buffer);
    }
}

fn key_bar(width: usize) -> Line<'static> {
    let key = |(number, (_, label, _))| {
        [Span::styled(format!("F{number}"), style::HERE), Span::raw(format!(" {label} "))]
    };
    let mut line: Line<'_> = (1..).zip(FUNCTIONS).flat_map(key).collect();
    line.extend((line.width() + BACKWARDS.len() <= width).then_some(Span::styled(BACKWARDS, style::FAINT)));
    line
}
