//! The command language.

use super::{
    Debugger, Error, Host, Motion, Result, breaks, examine, info, measure, moves, nearest, trace, writers,
};
use crate::symbols::Kind;

const LONGEST_LINE: usize = 1000;
const MOST_COMPLETIONS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Continue,
    Quit,
}

pub struct Command {
    /// Its name, and then its short names.
    pub names: &'static [&'static str],
    pub arguments: &'static str,
    pub help: &'static str,
    run: fn(&mut Call<'_>) -> Result<()>,
}

impl Command {
    pub fn usage(&self) -> String {
        format!("{} {}", self.names[0], self.arguments).trim_end().replace(" [/", "[/")
    }

    /// As in GDB, a name may be cut short while it fits no other.
    fn named(name: &str) -> Result<&'static Self> {
        let is_named = |command: &&Self| command.names.iter().any(|known| known.eq_ignore_ascii_case(name));
        let typed = name.to_ascii_lowercase();
        let mut begun = COMMANDS.iter().filter(|command| command.names[0].starts_with(&typed));
        let only = begun.next().filter(|_| begun.next().is_none());
        COMMANDS.iter().find(is_named).or(only).ok_or_else(|| {
            match &nearest(name, COMMANDS.iter().map(|command| command.names[0]))[..] {
                [] => Error::new(format!("there is no command {name}; help lists them")),
                nearest => Error::unknown("command", name, nearest),
            }
        })
    }
}

/// One use of a command.
pub(super) struct Call<'a> {
    pub debugger: &'a mut Debugger,
    pub host: &'a mut dyn Host,
    /// What follows the name.
    pub text: &'a str,
    command: &'static Command,
    flow: Flow,
}

impl Call<'_> {
    pub fn print(&mut self, lines: impl IntoIterator<Item = String>) -> Result<()> {
        lines.into_iter().for_each(|line| self.host.print(&line));
        Ok(())
    }

    pub fn misuse(&self) -> Error {
        Error::new(format!("usage: {}", self.command.usage()))
    }

    /// A whole number, or `default` if `text` is empty.
    pub fn count(&self, text: &str, default: u64) -> Result<u64> {
        if text.is_empty() {
            return Ok(default);
        }
        let expr = super::expression::Expr::parse(text)?;
        self.debugger.with_scope(|scope| scope.integer(&expr))?.try_into().map_err(|_| self.misuse())
    }

    pub fn time(&self) -> Result<emu_core::Time> {
        emu_machine::script::parse_time(self.text).map_err(|cause| Error::new(cause.to_string()))
    }

    fn quit(&mut self) -> Result<()> {
        self.flow = Flow::Quit;
        Ok(())
    }

    fn help(&mut self) -> Result<()> {
        if self.text.is_empty() {
            let lines = COMMANDS.iter().map(|command| format!("{:<36} {}", command.usage(), command.help));
            let subjects = format!("A SUBJECT is one of: {}.", info::SUBJECTS.join(", "));
            return self.print(lines.chain(NOTES.map(String::from)).chain([subjects]));
        }
        let command = Command::named(self.text)?;
        let short = (command.names.len() > 1).then(|| format!("Also: {}", command.names[1..].join(", ")));
        self.print([command.usage(), command.help.to_owned()].into_iter().chain(short))
    }
}

const NOTES: [&str; 3] = [
    "A PLACE is a symbol, FILE.C:42, or SEG:OFF in hex, where either half may be a register.",
    "An EXPR is as in C, over registers, symbols and memory: byte [es:di], score + 1, *ship->name.",
    "A POINT is a PLACE, int 21 or port 3c9.",
];

const fn command(
    names: &'static [&'static str],
    arguments: &'static str,
    help: &'static str,
    run: fn(&mut Call<'_>) -> Result<()>,
) -> Command {
    Command { names, arguments, help, run }
}

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command(&["stepi", "si"], "[N]", "Run N instructions", moves::stepi),
    command(&["nexti", "ni"], "[N]", "Run N instructions, over calls, interrupts and REP", |call| call.repeat(Debugger::go, Motion::OverInstruction)),
    command(&["step", "s"], "[N]", "Run N source lines", |call| call.repeat(Debugger::go, Motion::Line)),
    command(&["next", "n"], "[N]", "Run N source lines, over calls", |call| call.repeat(Debugger::go, Motion::OverLine)),
    command(&["finish", "fin"], "", "Run until the selected frame returns", moves::finish),
    command(&["continue", "c", "cont", "run"], "[N]", "Run to the Nth stop", |call| call.repeat(Debugger::go, Motion::Continue)),
    command(&["advance", "until", "u"], "PLACE", "Run to a place, or to any stop before it", moves::advance),
    command(&["run-for"], "TIME", "Run for a time such as 1.5s or 200ms", |call| call.travel(Debugger::go, Motion::For(call.time()?), 1)),
    command(&["frame-step"], "[N]", "Run until the monitor has drawn N more frames", moves::frame_step),
    command(&["reverse-stepi", "rsi"], "[N]", "Go back N instructions", moves::reverse_stepi),
    command(&["reverse-nexti", "rni"], "[N]", "Go back N instructions, over calls, interrupts and REP", |call| call.repeat(Debugger::go_back, Motion::OverInstruction)),
    command(&["reverse-step", "rs"], "[N]", "Go back N source lines", |call| call.repeat(Debugger::go_back, Motion::Line)),
    command(&["reverse-next", "rn"], "[N]", "Go back N source lines, over calls", |call| call.repeat(Debugger::go_back, Motion::OverLine)),
    command(&["reverse-finish"], "", "Go back to the call of the selected frame", |call| call.travel(Debugger::go_back, Motion::Out, 1)),
    command(&["reverse-continue", "rc"], "[N]", "Go back to the Nth stop before", |call| call.repeat(Debugger::go_back, Motion::Continue)),
    command(&["goto"], "TIME", "Go to a time since power-on, past any stops", moves::goto),
    command(&["break", "b"], "POINT [if EXPR]", "Stop before an instruction, interrupt or use of a port", |call| breaks::add(call, false)),
    command(&["tbreak"], "POINT [if EXPR]", "Stop there once", |call| breaks::add(call, true)),
    command(&["watch"], "PLACE [BYTES] [if EXPR]", "Stop at a write; EXPR may use $old and $value", |call| breaks::watch(call, super::Trigger::Write)),
    command(&["rwatch"], "PLACE [BYTES] [if EXPR]", "Stop at a read", |call| breaks::watch(call, super::Trigger::Read)),
    command(&["awatch"], "PLACE [BYTES] [if EXPR]", "Stop at a read or a write", |call| breaks::watch(call, super::Trigger::Access)),
    command(&["log"], "POINT [EXPR, ...] [if EXPR]", "Print there, and go on; text in double quotes is printed as it is", breaks::log),
    command(&["delete", "d"], "[N ...]", "Remove points by number, or all of them", breaks::delete),
    command(&["disable"], "[N ...]", "Turn points off", |call| breaks::enable(call, false)),
    command(&["enable"], "[N ...]", "Turn points on", |call| breaks::enable(call, true)),
    command(&["registers", "regs", "r"], "", "Show the registers", |call| call.print(call.debugger.registers())),
    command(&["x"], "[/NFU] PLACE", "Show N units (b, h, w) of memory as x, d, u, t, c, s or i", examine::examine),
    command(&["print", "p"], "[/F] EXPR", "Show a value by its type, or as x, d, u, t or c", examine::print),
    command(&["ptype", "whatis"], "EXPR", "Show a type, with its members and their offsets", examine::ptype),
    command(&["set"], "EXPR = EXPR", "Change a register, variable or memory", examine::set),
    command(&["patience"], "TIME", "Set how long a scripted run goes on with no stop", moves::patience),
    command(&["disassemble", "disas"], "[PLACE [N]]", "Show N instructions, or a whole function", examine::disassemble),
    command(&["backtrace", "bt", "where"], "[full] [N]", "Show the calls and interrupts that led here", examine::backtrace),
    command(&["frame", "f"], "[N]", "Select the frame whose variables are shown", |call| examine::frame(call, 0)),
    command(&["up"], "[N]", "Select a caller's frame", |call| examine::frame(call, 1)),
    command(&["down"], "[N]", "Select an inner frame", |call| examine::frame(call, -1)),
    command(&["list", "l"], "[PLACE[,LAST]]", "Show source lines", examine::list),
    command(&["info", "i"], "SUBJECT", "Show vga, pit, dos, symbols [TEXT], breakpoints, locals and more", info::info),
    command(&["who-drew"], "X Y", "Find the last write to a pixel, or in text to a cell", writers::who_drew),
    command(&["who-wrote"], "PLACE [BYTES]", "Find the last write to memory", writers::who_wrote),
    command(&["profile"], "[TIME]", "Show where the time so far, or the last TIME, went", measure::profile),
    command(&["coverage"], "", "Show what has run so far", measure::coverage),
    command(&["trace"], "FILE [functions|instructions]", "Write DOS and BIOS calls, or more, to a file; trace off ends it", trace::trace),
    command(&["screenshot"], "FILE", "Save the screen as .png or .txt", examine::screenshot),
    command(&["echo"], "[TEXT]", "Print a line", |call| call.print([call.text.to_owned()])),
    command(&["help", "h"], "[COMMAND]", "Show this list, or one command", |call| call.help()),
    command(&["quit", "q", "exit"], "", "Leave the debugger", |call| call.quit()),
];

/// A comment starts with a `#` that begins a word outside double quotes.
fn without_comment(line: &str) -> &str {
    let starts_comment = |&(at, _): &(usize, &str)| {
        line[..at].chars().next_back().is_none_or(char::is_whitespace)
            && line[..at].matches('"').count().is_multiple_of(2)
    };
    line.match_indices('#').find(starts_comment).map_or(line, |(at, _)| &line[..at])
}

/// The first word, and the rest.
pub(super) fn split_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// A file's name, which may be in double quotes.
pub(super) fn unquote(text: &str) -> &str {
    text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text)
}

impl Debugger {
    /// Carries out one line. A line that cannot be understood changes nothing.
    pub fn execute(&mut self, line: &str, host: &mut dyn Host) -> Result<Flow> {
        if line.len() > LONGEST_LINE {
            return Err(Error::new(format!("a command may have at most {LONGEST_LINE} characters")));
        }
        let line = without_comment(line).trim();
        if line.is_empty() {
            return Ok(Flow::Continue);
        }
        let (name, text) =
            line.split_at(line.find(|c: char| c.is_whitespace() || c == '/').unwrap_or(line.len()));
        let command = Command::named(name)?;
        let mut call = Call { debugger: self, host, text: text.trim(), command, flow: Flow::Continue };
        let is_required = !command.usage().split(' ').nth(1).unwrap_or("[").starts_with('[');
        if if call.text.is_empty() { is_required } else { command.arguments.is_empty() } {
            return Err(call.misuse());
        }
        (command.run)(&mut call)?;
        Ok(call.flow)
    }

    /// The lines that `line` can be completed to, in order.
    pub fn complete(&self, line: &str) -> Vec<String> {
        let stem = line.trim_end_matches(|c: char| c.is_alphanumeric() || "_@$".contains(c));
        let commands = COMMANDS.iter().map(|command| command.names[0]);
        let (stem, names): (_, Vec<&str>) = match line.trim_start().split_once(' ') {
            None => ("", commands.collect()),
            Some(("help", _)) => ("help ", commands.collect()),
            Some(("info" | "i", _)) => (stem, info::SUBJECTS.to_vec()),
            Some(_) => {
                let locals = self.symbols.locals_at(self.frame_registers(self.selected).cs_ip());
                let globals =
                    self.symbols.all().iter().filter(|it| it.address().is_some() && it.kind != Kind::Label);
                let names = locals.into_iter().chain(globals).map(|symbol| symbol.name.as_str());
                // With no underscore typed, none is offered.
                let is_linked = line[stem.len()..].starts_with('_');
                (
                    stem,
                    names.map(|name| name.strip_prefix('_').filter(|_| !is_linked).unwrap_or(name)).collect(),
                )
            }
        };
        let begun = line.get(stem.len()..).unwrap_or_default().trim_start().to_lowercase();
        let fitting = names.into_iter().filter(|name| name.to_lowercase().starts_with(&begun));
        let sorted: std::collections::BTreeSet<&str> = fitting.collect();
        sorted.into_iter().take(MOST_COMPLETIONS).map(|name| format!("{stem}{name}")).collect()
    }
}
