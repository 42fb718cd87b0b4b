//! From an address to its symbol, function, line and local variables, and from a line to its addresses.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use emu_core::FarPtr;

use super::{Extent, Kind, Scope, Symbol, Symbols, Visibility};

const SEGMENT_SIZE: u32 = 0x1_0000;

/// The bytes that belong to a symbol.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    extent: Extent,
    symbol: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct LineRecord {
    pub extent: Extent,
    file: usize,
    number: u32,
}

impl LineRecord {
    /// Its length is worked out once all are known.
    pub fn new(file: usize, number: u32, start: FarPtr) -> Self {
        Self { extent: Extent { start, length: 0 }, file, number }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function<'a> {
    pub symbol: &'a Symbol,
    pub start: FarPtr,
    /// Exact if it was compiled for debugging, else as far as the next function or the end of its segment.
    pub length: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    pub file: &'a str,
    pub number: u32,
    pub start: FarPtr,
    pub length: u32,
}

/// The items that start at or before `linear`.
fn up_to<T>(items: &[T], linear: u32, extent: impl Fn(&T) -> Extent) -> &[T] {
    &items[..items.partition_point(|item| extent(item).start.linear() <= linear)]
}

fn containing<T>(items: &[T], at: FarPtr, extent: impl Fn(&T) -> Extent + Copy) -> Option<&T> {
    up_to(items, at.linear(), extent).last().filter(|item| extent(item).contains(at.linear()))
}

/// The first of the sorted `limits` that lies beyond `linear`.
fn next_limit(limits: &[u32], linear: u32) -> Option<u32> {
    limits.get(limits.partition_point(|&limit| limit <= linear)).copied()
}

/// The last component of a path.
pub fn base_name(path: &str) -> &str {
    path.rsplit(['\\', '/', ':']).next().unwrap_or(path)
}

impl Symbols {
    /// The symbol that `at` lies in, and how far into it.
    pub fn symbol_at(&self, at: FarPtr) -> Option<(&Symbol, u32)> {
        let span =
            [&self.spans, &self.functions].iter().find_map(|spans| containing(spans, at, |s| s.extent))?;
        Some((&self.symbols[span.symbol], at.linear() - span.extent.start.linear()))
    }

    /// `_main` or `_main+0x1a`.
    pub fn describe(&self, at: FarPtr) -> Option<String> {
        let named = self.symbol_at(at).map(|(symbol, offset)| (symbol.name.as_str(), offset));
        named.or_else(|| Some(("start-up", self.past_entry(at)?))).map(|(name, offset)| match offset {
            0 => name.to_owned(),
            _ => format!("{name}+{offset:#x}"),
        })
    }

    /// How far `at` is into the nameless code between the entry point and the first function after it.
    fn past_entry(&self, at: FarPtr) -> Option<u32> {
        let entry = self.entry.filter(|entry| entry.segment == at.segment)?.linear();
        let next = self.functions.get(up_to(&self.functions, entry, |span| span.extent).len())?;
        (entry..next.extent.start.linear()).contains(&at.linear()).then(|| at.linear() - entry)
    }

    pub fn function_at(&self, at: FarPtr) -> Option<Function<'_>> {
        containing(&self.functions, at, |span| span.extent).map(|span| self.function(span))
    }

    /// In order of address.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        self.functions.iter().map(|span| self.function(span))
    }

    /// Where the function that starts at `start` has set up its frame, or `start` if that is not known.
    pub fn after_prologue(&self, start: FarPtr) -> FarPtr {
        let from = self.scopes.partition_point(|scope| scope.extent.start.linear() < start.linear());
        match &self.scopes[from..] {
            [outer, body, ..] if outer.extent.start.linear() == start.linear() && outer.is_outermost => {
                if body.is_outermost {
                    start
                } else {
                    body.extent.start
                }
            }
            _ => start,
        }
    }

    pub fn line_at(&self, at: FarPtr) -> Option<Line<'_>> {
        containing(&self.lines, at, |line| line.extent).map(|record| self.line(record))
    }

    /// In order of address.
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.lines.iter().map(|record| self.line(record))
    }

    /// The code of line `number`, or of the next line that has any, in order of address. A file is matched by
    /// its last component, in any case.
    pub fn find_line(&self, file: &str, number: u32) -> Vec<Line<'_>> {
        let named: Vec<bool> =
            self.files.iter().map(|name| base_name(name).eq_ignore_ascii_case(base_name(file))).collect();
        let later = || self.lines.iter().filter(|line| named[line.file] && line.number >= number);
        let nearest = later().map(|line| line.number).min();
        later().filter(|line| Some(line.number) == nearest).map(|record| self.line(record)).collect()
    }

    /// The variables and parameters in scope at `at`, innermost first, without those that are hidden.
    pub fn locals_at(&self, at: FarPtr) -> Vec<&Symbol> {
        let mut seen = HashSet::new();
        let variables = self.in_scope(at).filter(|symbol| symbol.kind == Kind::Variable);
        variables.filter(|symbol| seen.insert(&symbol.name)).collect()
    }

    /// The parameters of the function at `at`, in the order declared, each where it is kept by then.
    pub fn parameters_at(&self, at: FarPtr) -> Vec<&Symbol> {
        let mut parameters: Vec<&Symbol> = self.in_scope(at).filter(|symbol| symbol.is_parameter).collect();
        // The outermost scope has them all, last first; the body's scope has those that moved to registers.
        let declared =
            self.scopes_at(at).last().map_or(&[][..], |scope| &self.symbols[scope.symbols.clone()]);
        parameters.reverse();
        let current: HashMap<&str, &Symbol> = parameters.iter().map(|&p| (p.name.as_str(), p)).collect();
        declared.iter().rev().filter_map(|symbol| current.get(symbol.name.as_str()).copied()).collect()
    }

    /// Innermost first.
    pub(super) fn in_scope(&self, at: FarPtr) -> impl Iterator<Item = &Symbol> {
        self.scopes_at(at).flat_map(|scope| &self.symbols[scope.symbols.clone()])
    }

    pub(super) fn module_at(&self, at: FarPtr) -> Option<usize> {
        containing(&self.sections, at, |section| section.extent)?.module
    }

    fn scopes_at(&self, at: FarPtr) -> impl Iterator<Item = &Scope> {
        let before = up_to(&self.scopes, at.linear(), |scope| scope.extent);
        let function = before.iter().rposition(|scope| scope.is_outermost).unwrap_or(0);
        before[function..].iter().rev().filter(move |scope| scope.extent.contains(at.linear()))
    }

    fn function(&self, span: &Span) -> Function<'_> {
        Function { symbol: &self.symbols[span.symbol], start: span.extent.start, length: span.extent.length }
    }

    fn line(&self, record: &LineRecord) -> Line<'_> {
        let Extent { start, length } = record.extent;
        Line { file: &self.files[record.file], number: record.number, start, length }
    }

    pub(super) fn index_addresses(&mut self) {
        self.sections.sort_by_key(|section| (section.extent.start.linear(), section.module));
        self.scopes
            .sort_by_key(|scope| (scope.extent.start.linear(), !scope.is_outermost, !scope.extent.length));
        self.lines.sort_by_key(|line| line.extent.start.linear());
        let edges =
            self.sections.iter().flat_map(|section| [section.extent.start.linear(), section.extent.end()]);
        let edges: Vec<u32> = edges.collect();
        // Labels and variables in the code segment do not end a function.
        self.functions = self.measure(&edges, |symbol| symbol.kind == Kind::Function);
        self.spans = self.measure(&edges, |_| true);

        let mut limits = edges;
        limits.extend(self.lines.iter().map(|line| line.extent.start.linear()));
        limits.extend(self.functions.iter().map(|function| function.extent.start.linear()));
        limits.sort_unstable();
        for LineRecord { extent, .. } in &mut self.lines {
            let start = extent.start.linear();
            extent.length = next_limit(&limits, start).map_or(1, |end| end - start);
        }
    }

    /// Gives each address that has a `wanted` symbol to one of them, with the bytes that follow.
    fn measure(&self, edges: &[u32], wanted: impl Fn(&Symbol) -> bool) -> Vec<Span> {
        let outermost = self.scopes.iter().filter(|scope| scope.is_outermost);
        let bodies: HashMap<u32, u32> =
            outermost.map(|s| (s.extent.start.linear(), s.extent.length)).collect();
        let mut placed: Vec<(usize, &Symbol, FarPtr)> = (self.symbols.iter().enumerate())
            .filter_map(|(index, symbol)| Some((index, symbol, symbol.address().filter(|_| wanted(symbol))?)))
            .collect();
        // Of several names for one address, prefer the program's own to the run-time library's.
        placed.sort_by_key(|&(_, symbol, start)| {
            let is_internal = symbol.name.starts_with("__") || symbol.name.contains('@');
            let is_local = symbol.visibility == Visibility::Local;
            (start.linear(), symbol.kind == Kind::Label, Reverse(symbol.ty.is_known()), is_internal, is_local)
        });
        placed.dedup_by_key(|(.., start)| start.linear());

        let mut limits: Vec<u32> = placed.iter().map(|(.., start)| start.linear()).collect();
        limits.extend(edges);
        limits.extend(self.data_segment.map(|segment| FarPtr::new(segment, 0).linear()));
        limits.sort_unstable();
        let span = |&(index, symbol, start): &(usize, &Symbol, FarPtr)| {
            let known = match symbol.kind {
                Kind::Function => bodies.get(&start.linear()).copied(),
                // A label's bytes are reported as its function's.
                Kind::Label => Some(1),
                _ => Some(self.type_of(symbol.ty).size).filter(|&size| size > 0),
            };
            let room = next_limit(&limits, start.linear()).map_or(1, |end| end - start.linear());
            let length = known.unwrap_or(room.min(SEGMENT_SIZE - u32::from(start.offset)));
            Span { extent: Extent { start, length }, symbol: index }
        };
        placed.iter().map(span).collect()
    }
}
