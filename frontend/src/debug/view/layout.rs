//! Where each pane goes on a terminal of some size.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::widgets::{Block, Borders};

use super::style;

/// A row of the memory pane.
const DUMP_WIDTH: u16 = 76;

/// In the order that the focus takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pane {
    Source,
    Code,
    Calls,
    Memory,
    Registers,
    Stack,
    Variables,
    Breakpoints,
}

/// A frame with a title above, and a line at the left unless the terminal ends there.
pub fn block(area: Rect) -> Block<'static> {
    let borders = if area.x > 0 { Borders::TOP | Borders::LEFT } else { Borders::TOP };
    Block::new().borders(borders).border_style(style::BORDER)
}

/// The width and height of what goes inside [`block`].
pub fn room(area: Rect) -> (usize, usize) {
    let inner = block(area).inner(area);
    (inner.width.into(), inner.height.into())
}

/// The rows from top to bottom: the panes, the output, the command line and the keys.
pub fn rows(screen: Rect) -> [Rect; 4] {
    Layout::vertical([Fill(1), Length((screen.height / 4).min(14)), Length(1), Length(1)]).areas(screen)
}

/// The places of those panes that are `wanted`, with `registers` rows for the registers.
pub fn panes(
    area: Rect,
    registers: impl Fn(usize) -> usize,
    wanted: impl Fn(Pane) -> bool,
) -> Vec<(Pane, Rect)> {
    let side = (area.width / 3).clamp(32, 60).min(area.width / 2);
    let memory = Length((area.height / 5).max(3));
    let is_wide = area.width - side >= DUMP_WIDTH;
    let [above, below] = Layout::vertical([Fill(1), if is_wide { Length(0) } else { memory }]).areas(area);
    let [left, right] = Layout::horizontal([Fill(1), Length(side)]).areas(above);
    let column = |area: Rect, panes: &[(Pane, Constraint)]| {
        let (panes, heights): (Vec<_>, Vec<_>) =
            panes.iter().copied().filter(|&(pane, _)| wanted(pane)).unzip();
        panes.into_iter().zip(Layout::vertical(heights).split(area).to_vec())
    };
    let calls = Length((area.height / 5).max(3));
    let main = [(Pane::Source, Fill(1)), (Pane::Code, Fill(1)), (Pane::Calls, calls), (Pane::Memory, memory)];
    let registers = Length(registers(room(right).0) as u16 + 1);
    let state = [
        (Pane::Registers, registers),
        (Pane::Stack, Fill(3)),
        (Pane::Variables, Fill(3)),
        (Pane::Breakpoints, Fill(2)),
    ];
    let main = column(left, &main[..if is_wide { 4 } else { 3 }]);
    main.chain((!is_wide).then_some((Pane::Memory, below))).chain(column(right, &state)).collect()
}
