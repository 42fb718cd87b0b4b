//! The machine as lines of text, for commands and for the panes of a screen.

use std::ops::Range;

use emu_core::{FarPtr, Memory, Reg, Seg};

use super::expression::Scope;
use super::expression::register::{Register, SEGMENTS, WORDS};
use super::{Debugger, Reason};
use crate::calls::backtrace_with;
use crate::code::{Code, Peek, in_rom, label, locate};
use crate::symbols::Symbol;

const ROW: usize = 16;
/// How much of an argument's value a backtrace shows.
const LONGEST_ARGUMENT: usize = 60;

impl Debugger {
    /// `AX=0000` pairs, or `EAX=` where the upper half is in use.
    pub fn registers(&self) -> Vec<String> {
        let r = &self.machine().cpu().registers;
        let general = [Reg::Ax, Reg::Bx, Reg::Cx, Reg::Dx, Reg::Si, Reg::Di, Reg::Bp, Reg::Sp].map(|reg| {
            match r.dword(reg) {
                value @ ..=0xFFFF => format!("{}={value:04X}", WORDS[reg as usize]),
                value => format!("E{}={value:08X}", WORDS[reg as usize]),
            }
        });
        let segments = [Seg::Ds, Seg::Es, Seg::Fs, Seg::Gs, Seg::Ss, Seg::Cs].into_iter();
        let segments = segments.filter(|&seg| !matches!(seg, Seg::Fs | Seg::Gs) || r.segment(seg) != 0);
        let mut rest: Vec<_> =
            segments.map(|seg| format!("{}={:04X}", SEGMENTS[seg as usize], r.segment(seg))).collect();
        let set: Vec<&str> =
            Register::FLAGS.iter().filter(|&&(_, mask)| r.flags.get(mask)).map(|&(name, _)| name).collect();
        rest.push(format!("IP={:04X} FLAGS={:04X} [{}]", r.ip, r.flags.bits() & 0xFFFF, set.join(" ")));
        vec![general.join(" ").to_uppercase(), rest.join(" ").to_uppercase()]
    }

    /// A line for each frame, with its arguments where the symbols know them.
    pub fn backtrace(&self) -> Vec<String> {
        let (inner, frames) = (self.machine().cpu().registers, self.frames());
        backtrace_with(inner.cs_ip(), &frames, |number, at| {
            let registers =
                number.checked_sub(1).map_or(inner, |index| frames[index].caller_registers(inner));
            let arguments = self.with_registers(&registers, |scope| {
                let shown = |parameter: &Symbol| {
                    let text = variable(scope, parameter);
                    let cut = text.char_indices().nth(LONGEST_ARGUMENT);
                    cut.map_or(text.clone(), |(end, _)| format!("{}...", &text[..end]))
                };
                self.parameters(at).into_iter().map(shown).collect::<Vec<_>>().join(", ")
            });
            let place = locate(Some(&self.symbols), at);
            if arguments.is_empty() { place } else { format!("{place} ({arguments})") }
        })
    }

    /// The parameters of frame `number`, or its other variables, in the order declared.
    pub(super) fn variables(&self, number: usize, parameters: bool) -> Vec<String> {
        self.with_registers(&self.frame_registers(number), |scope| {
            let at = scope.registers.cs_ip();
            let all = if parameters {
                self.parameters(at)
            } else {
                self.symbols.locals_at(at).into_iter().rev().collect()
            };
            all.into_iter()
                .filter(|it| it.is_parameter == parameters)
                .map(|symbol| variable(scope, symbol))
                .collect()
        })
    }

    /// Those of the function at `at`, once it has a frame to find them by.
    pub(super) fn parameters(&self, at: FarPtr) -> Vec<&Symbol> {
        let body = self.symbols.function_at(at).map(|function| self.symbols.after_prologue(function.start));
        if body.is_some_and(|body| at.linear() < body.linear()) {
            Vec::new()
        } else {
            self.symbols.parameters_at(at)
        }
    }

    /// `count` instructions from `at`, with the names and source lines that start among them. The current one is
    /// marked `=>`, and a breakpoint `*`.
    pub fn disassembly(&self, at: FarPtr, count: usize) -> Vec<String> {
        let mut lines = Vec::new();
        for code in self.instructions(at).take(count) {
            let symbol = self.symbols.symbol_at(code.at).filter(|&(_, offset)| offset == 0 || code.at == at);
            lines.extend(symbol.and(self.symbols.describe(code.at)).map(|name| format!("{name}:")));
            let line = self.symbols.line_at(code.at).filter(|line| line.start.linear() == code.at.linear());
            lines.extend(line.map(|line| {
                let text = self.source(line.file, line.number..line.number + 1);
                text.concat()
                    + &if text.is_empty() { format!("{}:{}", line.file, line.number) } else { String::new() }
            }));
            lines.push(self.instruction(&code));
        }
        lines
    }

    pub fn instructions(&self, at: FarPtr) -> impl Iterator<Item = Code> {
        let read = |at| Code::read(self.machine(), at);
        std::iter::successors(Some(read(at)), move |code| Some(read(code.next())))
    }

    fn instruction(&self, code: &Code) -> String {
        let is_here = |at: &FarPtr| at.linear() == code.at.linear();
        let is_break = |point: &super::Point| matches!(&point.trigger, super::Trigger::Code(places) if places.iter().any(is_here));
        let mark = match is_here(&self.machine().cpu().registers.cs_ip()) {
            true => "=>",
            false if self.points().values().any(is_break) => " *",
            false => "",
        };
        let bytes: String = code.bytes().iter().map(|byte| format!("{byte:02X}")).collect();
        format!("{mark:2} {}  {bytes:<14} {}", code.at, code.text(Some(&self.symbols)))
    }

    /// Those of these lines that the file has, each after its number. None if it cannot be found.
    pub fn source(&self, file: &str, numbers: Range<u32>) -> Vec<String> {
        let lines = self.sources.lines(file).unwrap_or_default();
        let numbered = (1..).zip(lines.iter()).filter(|(number, _)| numbers.contains(number));
        numbered.map(|(number, text)| format!("{number:<7} {text}").trim_end().to_owned()).collect()
    }

    /// Rows of bytes in hex and as text.
    pub fn dump(&self, at: FarPtr, count: usize) -> Vec<String> {
        let mut bytes = vec![0; count];
        Peek(self.machine()).read_bytes(at, &mut bytes);
        let row = |(index, bytes): (usize, &[u8])| {
            let hex: Vec<String> = bytes.iter().map(|byte| format!("{byte:02X}")).collect();
            let shown =
                |&byte: &u8| if byte.is_ascii_graphic() || byte == b' ' { char::from(byte) } else { '.' };
            let text: String = bytes.iter().map(shown).collect();
            format!("{}  {:<47}  {text}", at.plus((index * ROW) as u16), hex.join(" "))
        };
        bytes.chunks(ROW).enumerate().map(row).collect()
    }

    /// Why the machine has stopped, and where.
    pub fn describe_stop(&self, reason: &Reason) -> Vec<String> {
        let why = match reason {
            Reason::Arrived => None,
            Reason::Caught(catch) => Some(catch.text.clone()),
            Reason::Exited(code) => Some(format!("The program exited with code {code}.")),
            Reason::Fault(fault) => Some(format!("The machine cannot go on: {fault}.")),
            Reason::WaitingForKey => Some("The program waits for a key that can never come; give it keys with --input.".into()),
            Reason::OutOfPatience => self.patience.map(|patience| {
                format!("Nothing stopped the run in {patience:.0} with no input; use run-for, or allow more with patience.")
            }),
            Reason::Interrupted => Some("Interrupted.".into()),
            Reason::StartOfHistory => Some("This is the start of the history.".into()),
        };
        let (machine, symbols) = (self.machine(), Some(&self.symbols));
        let at = machine.cpu().registers.cs_ip();
        let mut place = locate(symbols, at);
        if in_rom(machine, at) {
            let outside: Vec<_> =
                self.frames().into_iter().filter(|frame| !in_rom(machine, frame.from)).collect();
            // `int86` makes its call from the stack.
            let caller = outside
                .iter()
                .take(2)
                .find(|frame| self.symbols.symbol_at(frame.from).is_some())
                .or(outside.first());
            place += &caller.map_or(String::new(), |frame| {
                format!(" in ROM, entered from {}", label(symbols, frame.from))
            });
        }
        let halted = if machine.cpu().is_halted() { ", halted" } else { "" };
        let mut lines: Vec<String> =
            why.into_iter().chain([format!("{place}{halted} [{}]", self.now())]).collect();
        lines.extend(self.source_at(at));
        let service = self.foresee_service().map_or(String::new(), |text| format!("  ; {text}"));
        lines.push(self.instruction(&Code::read(machine, at)) + &service);
        lines
    }

    pub(super) fn source_at(&self, at: FarPtr) -> Option<String> {
        let line = self.symbols.line_at(at)?;
        self.source(line.file, line.number..line.number + 1).pop()
    }
}

/// `name = value`
fn variable(scope: Scope<'_>, symbol: &Symbol) -> String {
    let value = scope.variable(symbol).map_or("<optimised away>".into(), |term| scope.format(term));
    format!("{} = {value}", symbol.name)
}
