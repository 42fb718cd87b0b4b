//! From what a person types to a place in code or memory.

use std::ops::Range;

use emu_core::FarPtr;

use super::expression::{Expr, Term};
use super::{Debugger, Error, Result, nearest};
use crate::symbols::{Line, base_name};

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
}

impl Debugger {
    /// The file and line that `FILE.C:42`, or `42` where there is a current file, names.
    pub(super) fn source_place<'a>(&'a self, text: &'a str) -> Option<Result<(&'a str, u32)>> {
        let Some((file, number)) = text.rsplit_once(':') else {
            let line = self.symbols.line_at(self.frame_registers(self.selected).cs_ip())?;
            return Some(Ok((line.file, text.parse().ok()?)));
        };
        let number = number.trim().parse().ok().filter(|_| file.contains('.'))?;
        let files = self.symbols.source_files();
        let known = files.iter().find(|known| base_name(known).eq_ignore_ascii_case(base_name(file.trim())));
        Some(known.map(|known| (known.as_str(), number)).ok_or_else(|| match files {
            [] => Error::new("the symbols have no source lines; compile and link with /v"),
            _ => {
                Error::unknown("source file", file, &nearest(file, files.iter().map(|file| base_name(file))))
            }
        }))
    }

    /// The address that a symbol, `FILE.C:42`, SEG:OFF or any other expression names.
    pub fn place(&self, text: &str) -> Result<FarPtr> {
        match self.source_place(text).filter(|_| text.contains(':')) {
            Some(place) => Ok(self.line_code(place?)?[0].start),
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
        // A C++ function may be named with its parameters.
        let function = self.symbols.find(text, None).filter(|symbol| !symbol.parameters.is_empty());
        let exact = text.strip_prefix('*');
        let (at, expr) = match function.and_then(|function| function.address()) {
            Some(at) => (at, Expr::Name(String::new())),
            None => (self.place(exact.unwrap_or(text))?, Expr::parse(exact.unwrap_or(text))?),
        };
        match expr {
            Expr::Name(_) if exact.is_none() => Ok(vec![self.symbols.after_prologue(at)]),
            Expr::Number(_) if exact.is_none() => Err(Error::new(format!(
                "{text} is not a place; write SEG:OFF, or *{text} for a linear address"
            ))),
            _ => Ok(vec![at]),
        }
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
            let term = scope.evaluate(&expr)?;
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
            Ok(Region { name, physical, term: Some(term).filter(|_| bytes == size) })
        })
    }

    /// Never empty.
    fn line_code(&self, (file, number): (&str, u32)) -> Result<Vec<Line<'_>>> {
        Some(self.symbols.find_line(file, number))
            .filter(|lines| !lines.is_empty())
            .ok_or_else(|| Error::new(format!("{file} has no code at or after line {number}")))
    }
}
