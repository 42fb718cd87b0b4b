//! From what a person types to a place in code or memory.

use std::ops::Range;

use emu_core::FarPtr;

use super::expression::{Expr, Register, Term, hex};
use super::{Debugger, Error, Result, nearest};
use crate::calls::Frame;
use crate::symbols::{Kind, Line, Shape, base_name};

/// The most bytes that one watch may cover.
const LARGEST_WATCH: u32 = 0x10_0000;
/// How far into a function its frame may still be being set up.
const PROLOGUE: u32 = 16;

/// Memory that a command names.
pub struct Region {
    pub name: String,
    pub physical: Range<u32>,
    /// The variable there, if it is one.
    pub term: Option<Term>,
    /// The call that a local variable belongs to.
    pub frame: Option<Frame>,
}

impl Debugger {
    /// The file and line that `FILE.C:42`, or `42` where there is a current file, names.
    pub(super) fn source_place<'a>(&'a self, text: &'a str) -> Option<Result<(&'a str, u32)>> {
        let Some((file, number)) = text.rsplit_once(':') else {
            let line = self.symbols.line_at(self.frame_registers(self.selected).cs_ip())?;
            return Some(Ok((line.file, text.parse().ok()?)));
        };
        let number = number.trim().parse().ok()?;
        let found = self.source_file(file);
        // With no extension it may be a segment.
        let is_file =
            file.contains('.') || found.is_ok() && hex(file).is_none() && Register::named(file).is_none();
        is_file.then(|| found.map(|file| (file, number)))
    }

    /// By its last component, in any case, with or without its extension.
    fn source_file(&self, typed: &str) -> Result<&str> {
        let (files, name) = (self.symbols.source_files(), base_name(typed.trim()));
        let is_named = |known: &&String| base_name(known).eq_ignore_ascii_case(name);
        let has_stem = |known: &&String| {
            base_name(known).split_once('.').is_some_and(|it| it.0.eq_ignore_ascii_case(name))
        };
        let known = files.iter().find(is_named).or_else(|| files.iter().find(has_stem));
        known.map(String::as_str).ok_or_else(|| match files {
            [] => Error::new("the symbols have no source lines; compile and link with /v"),
            _ => {
                Error::unknown("source file", typed, &nearest(name, files.iter().map(|file| base_name(file))))
            }
        })
    }

    /// The address that a symbol, `FILE.C:42`, SEG:OFF or any other expression names.
    pub fn place(&self, text: &str) -> Result<FarPtr> {
        match self.source_place(text).filter(|_| text.contains(':')) {
            Some(place) => Ok(self.line_code(place?)?[0].start),
            None if text.contains(['(', ':'])
                && let [first, ..] = self.functions_named(text)?[..] =>
            {
                Ok(first)
            }
            None => self.with_scope(|scope| scope.address(&Expr::parse(text)?)),
        }
    }

    /// Where a breakpoint goes: past a named function's prologue, unless a `*` asks for the very address.
    pub(super) fn code_places(&self, text: &str) -> Result<Vec<FarPtr>> {
        if let Some(place) = self.source_place(text) {
            let mut lines = self.line_code(place?)?;
            lines.dedup_by_key(|line| self.symbols.function_at(line.start).map(|function| function.start));
            return Ok(lines.iter().map(|line| self.symbols.after_prologue(line.start)).collect());
        }
        let functions = self.functions_named(text)?;
        if !functions.is_empty() {
            return Ok(functions.into_iter().map(|at| self.symbols.after_prologue(at)).collect());
        }
        let exact = text.strip_prefix('*');
        let at = self.place(exact.unwrap_or(text))?;
        match Expr::parse(exact.unwrap_or(text))? {
            Expr::Name(name) if exact.is_none() && self.is_data(&name) => {
                Err(Error::new(format!("{name} is a variable; use watch to stop when it is written")))
            }
            Expr::Name(_) if exact.is_none() => Ok(vec![self.symbols.after_prologue(at)]),
            Expr::Number(_) if exact.is_none() => Err(Error::new(format!(
                "{text} is not a place; write SEG:OFF, or *{text} for a linear address"
            ))),
            _ => Ok(vec![at]),
        }
    }

    /// The functions that `move`, `Worm::move(int)` or `GAME.C:move` names.
    fn functions_named(&self, text: &str) -> Result<Vec<FarPtr>> {
        let (file, name) = match text.split_once(':').filter(|(file, _)| file.contains('.')) {
            Some((file, name)) => (Some(self.source_file(file)?), name),
            None => (None, text),
        };
        let is_in_file = |&at: &FarPtr| {
            file.is_none_or(|file| {
                self.symbols.line_at(at).is_some_and(|line| base_name(line.file) == base_name(file))
            })
        };
        let found: Vec<_> = self
            .symbols
            .find_functions(name)
            .iter()
            .filter_map(|it| it.address())
            .filter(is_in_file)
            .collect();
        match file {
            Some(file) if found.is_empty() => Err(Error::new(format!("{file} has no function {name}"))),
            _ => Ok(found),
        }
    }

    /// Whether it is a variable that cannot point at code.
    fn is_data(&self, name: &str) -> bool {
        self.symbols.find(name, Some(self.frame_registers(self.selected).cs_ip())).is_some_and(|symbol| {
            symbol.kind == Kind::Variable
                && !matches!(self.symbols.type_of(symbol.ty).shape, Shape::Pointer { .. } | Shape::Opaque)
        })
    }

    /// `at`, or the end of the instruction that it is in the middle of, early in a function. GDB looks for the
    /// end of a prologue as if it were 32-bit code.
    pub fn boundary_from(&self, at: FarPtr) -> FarPtr {
        let function = self.symbols.function_at(at).filter(|it| at.linear() - it.start.linear() < PROLOGUE);
        let next = function.and_then(|it| {
            self.instructions(it.start).take(PROLOGUE as usize).find(|code| code.at.linear() >= at.linear())
        });
        next.map_or(at, |code| code.at)
    }

    /// `PLACE [BYTES]`. A variable is as long as its type, and a bare address one byte.
    pub(super) fn region(&self, text: &str) -> Result<Region> {
        let (expr, rest) = Expr::parse_start(text)?;
        let name = text.trim().strip_suffix(rest).unwrap_or(text).trim().to_owned();
        self.with_scope(|scope| {
            let term = scope
                .hidden_variable(&expr)
                .map_or_else(|| scope.evaluate(&expr), |it| scope.variable(it))?;
            if matches!(term, Term::Register(_) | Term::Variable(_, Some(_))) {
                return Err(Error::new(format!("{name} is in a register; only memory can be watched")));
            }
            let (at, size) =
                scope.storage(term).map_or_else(|| scope.address(&expr).map(|at| (at, 1)), Ok)?;
            let term = scope.storage(term).map_or(Term::Cell(at, super::expression::Integer::BYTE), |_| term);
            let bytes = match rest.trim_start_matches(',') {
                "" => size,
                count => (scope.integer(&Expr::parse(count)?)?.try_into().ok())
                    .filter(|count| (1..=LARGEST_WATCH).contains(count))
                    .ok_or_else(|| {
                        Error::new(format!("the length must be from 1 to {LARGEST_WATCH} bytes"))
                    })?,
            };
            let start = self.machine().ram().physical(at.linear());
            let physical = start..start + bytes.min(LARGEST_WATCH);
            let is_local = |name: &&str| {
                scope
                    .symbols
                    .locals_at(scope.registers.cs_ip())
                    .iter()
                    .any(|it| it.name == *name && it.address().is_none())
            };
            let is_stacked = at.segment == scope.registers.ss() && at.offset >= scope.registers.sp();
            let frame = self
                .frames()
                .get(self.selected)
                .copied()
                .filter(|_| is_stacked && expr.names().iter().any(is_local));
            Ok(Region { name, physical, term: Some(term).filter(|_| bytes == size), frame })
        })
    }

    /// Never empty.
    fn line_code(&self, (file, number): (&str, u32)) -> Result<Vec<Line<'_>>> {
        Some(self.symbols.find_line(file, number))
            .filter(|lines| !lines.is_empty())
            .ok_or_else(|| Error::new(format!("{file} has no code at or after line {number}")))
    }
}
