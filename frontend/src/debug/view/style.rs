//! The view's colours: the terminal's own, so that they suit a light or a dark background.

use ratatui::style::Style;

pub const BORDER: Style = Style::new().blue();
pub const TITLE: Style = Style::new().blue().bold();
pub const FOCUS: Style = Style::new().reversed().bold();
pub const FAINT: Style = Style::new().dim();
pub const SYMBOL: Style = Style::new().cyan();
pub const SOURCE: Style = Style::new().green();
/// The next instruction, its source line, and the selected frame.
pub const HERE: Style = Style::new().reversed();
pub const CURSOR: Style = Style::new().underlined().bold();
pub const BREAKPOINT: Style = Style::new().red().bold();
/// Underlined too, for a terminal with no colours.
pub const CHANGED: Style = Style::new().red().bold().underlined();
pub const COMMAND: Style = Style::new().bold();
pub const GUEST: Style = Style::new().green();
pub const MESSAGE: Style = Style::new().magenta();
pub const ERROR: Style = Style::new().red();
