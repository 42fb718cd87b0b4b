//! The view's own keys and commands.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use emu_machine::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Help,
    Break,
    Finish,
    ToCursor,
    Screen,
    Speed,
    Step,
    Next,
    Continue,
}

/// From F1 on, with their labels and help. Those that Turbo Debugger had are in the same places.
pub const FUNCTIONS: [(Function, &str, &str); 9] = [
    (Function::Help, "Help", "Show this help"),
    (Function::Break, "Break", "Set or remove a breakpoint at the cursor"),
    (Function::Finish, "Out", "Run until the selected frame returns"),
    (Function::ToCursor, "Here", "Run to the cursor"),
    (Function::Screen, "Game", "With no window, show the game here"),
    (Function::Speed, "Fast", "Run flat out, or at real speed again"),
    (Function::Step, "Step", "Run a source line, or else an instruction"),
    (Function::Next, "Next", "The same, over calls"),
    (Function::Continue, "Run", "Continue"),
];

const OTHER_KEYS: [(&str, &str); 7] = [
    ("Shift or Alt + F3, F4, F7, F8, F9", "The same, backwards"),
    ("Ctrl-C, Esc", "Interrupt a run; in the game, F12 and D"),
    ("Tab, Up, Down", "Complete; go through the history of lines that start alike"),
    ("Enter on an empty line", "Make the last move again"),
    ("Shift-Tab", "Give the arrows and page keys to the next pane; Esc takes them back"),
    ("PageUp, PageDown", "Scroll the output"),
    ("Ctrl-L, Ctrl-D", "Draw the screen afresh; quit"),
];

/// Each with its arguments and help.
pub const COMMANDS: [(&str, &str, &str); 4] = [
    ("code", "[PLACE]", "Show a place in the code and source panes"),
    ("memory", "PLACE", "Show a place in the memory pane, which follows one such as es:di"),
    ("display", "EXPR", "Keep a value in the variables pane"),
    ("undisplay", "[EXPR]", "Remove one such value, or all"),
];

/// The function of a key, and whether it goes backwards.
pub fn function(key: KeyEvent) -> Option<(Function, bool)> {
    let KeyCode::F(number) = key.code else { return None };
    let (function, ..) = FUNCTIONS.get(usize::from(number).checked_sub(1)?)?;
    Some((*function, !key.modifiers.is_empty()))
}

/// The same function key, when it is struck in the game.
pub fn from_game(key: Key) -> Option<KeyEvent> {
    Some(KeyCode::F(key.name().strip_prefix('F')?.parse().ok()?).into())
}

pub fn is_control(key: KeyEvent, letter: char) -> bool {
    (key.code, key.modifiers) == (KeyCode::Char(letter), KeyModifiers::CONTROL)
}

/// In the columns of the debugger's own help.
pub fn help() -> impl Iterator<Item = String> {
    let functions = (1..).zip(FUNCTIONS).map(|(number, (.., help))| (format!("F{number}"), help));
    let others = OTHER_KEYS.map(|(keys, help)| (keys.to_owned(), help));
    let commands = COMMANDS.map(|(name, arguments, help)| (format!("{name} {arguments}"), help));
    functions.chain(others).chain(commands).map(|(what, help)| format!("{what:<36} {help}"))
}
