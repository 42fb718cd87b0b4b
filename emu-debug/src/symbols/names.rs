//! From a name, as a person types it, to its symbol.

use emu_core::FarPtr;

use super::{Kind, Place, Shape, Symbol, Symbols, TypeId, Visibility};

const MAX_SUGGESTIONS: usize = 5;
/// The Jaro-Winkler similarity above which a name is worth suggesting.
const SIMILAR: f64 = 0.8;

/// The ways to write a symbol's name, best first: as linked, as in the source (Borland and Microsoft put an
/// underscore before it, Watcom after), and without its class.
fn spellings(symbol: &Symbol) -> impl Iterator<Item = &str> {
    let name = symbol.name.as_str();
    let member = name.rsplit_once("::").map(|(_, member)| member);
    [Some(name), name.strip_suffix('_'), name.strip_prefix('_'), member].into_iter().flatten()
}

/// How well `typed` names `symbol`: lower is better. Assemblers and some linkers fold case, so it may differ.
fn fit(symbol: &Symbol, typed: &str) -> Option<(bool, usize)> {
    let (name, parameters) = split_parameters(typed);
    let letters = |text: &str| text.replace(' ', "");
    if !parameters.is_empty() && letters(parameters) != letters(&symbol.parameters) {
        return None;
    }
    let matches = spellings(symbol).enumerate().filter(|(_, spelling)| spelling.eq_ignore_ascii_case(name));
    matches.map(|(rank, spelling)| (spelling != name, rank)).min()
}

/// Cuts `f(int)` before its bracket.
pub(super) fn split_parameters(text: &str) -> (&str, &str) {
    const CALL: &str = "operator()";
    let from = text.find(CALL).map_or(0, |at| at + CALL.len());
    text.split_at(text[from..].find('(').map_or(text.len(), |at| from + at))
}

impl Symbols {
    /// The function, variable or constant that `name` means in code at `at`: a local, then a static of that
    /// module, then a global, then any other static. `main` finds `_main`, and `move(int)` one overload.
    pub fn find(&self, name: &str, at: Option<FarPtr>) -> Option<&Symbol> {
        let locals = at.into_iter().flat_map(|at| self.in_scope(at)).map(|symbol| (symbol, None));
        let module = at.and_then(|at| self.module_at(at)).map(Visibility::Module);
        // A function's statics and labels exist even while it is not running.
        let others = self.named(name).filter(|s| s.visibility != Visibility::Local || s.address().is_some());
        let others = others.map(|s| (s, Some((Some(s.visibility) != module, s.visibility))));
        let candidates = locals.chain(others).filter(|(symbol, _)| symbol.kind != Kind::Type);
        let ranked = candidates.filter_map(|(symbol, distance)| {
            let (other_case, spelling) = fit(symbol, name)?;
            Some(((other_case, distance, spelling), symbol))
        });
        ranked.min_by_key(|&(rank, _)| rank).map(|(_, symbol)| symbol)
    }

    /// Every function that `name` fits best: overloads, and statics or methods that share the name.
    pub fn find_functions(&self, name: &str) -> Vec<&Symbol> {
        let functions = self.named(name).filter(|symbol| symbol.kind == Kind::Function);
        let mut ranked: Vec<_> = functions.filter_map(|symbol| Some((fit(symbol, name)?, symbol))).collect();
        let best = ranked.iter().map(|&(rank, _)| rank).min();
        ranked.retain(|&(rank, _)| Some(rank) == best);
        ranked.sort_by_key(|(_, symbol)| symbol.address());
        ranked.dedup_by_key(|(_, symbol)| symbol.address());
        ranked.into_iter().map(|(_, symbol)| symbol).collect()
    }

    /// A typedef or tag.
    pub fn find_type(&self, name: &str) -> Option<TypeId> {
        self.named(name)
            .find(|symbol| symbol.kind == Kind::Type && symbol.name == name)
            .map(|symbol| symbol.ty)
    }

    /// The few names most like a mistyped one, best first.
    pub fn nearest(&self, typed: &str, at: Option<FarPtr>) -> Vec<&str> {
        let typed = typed.to_ascii_lowercase();
        let similarity = |spelling: &str| {
            let spelling = spelling.to_ascii_lowercase();
            let floor = if typed.len() > 2 && spelling.contains(&typed) { SIMILAR } else { 0.0 };
            strsim::jaro_winkler(&spelling, &typed).max(floor)
        };
        let everywhere =
            self.symbols.iter().chain(&self.enumerators).filter(|s| s.visibility != Visibility::Local);
        let mut scored: Vec<(f64, &str)> =
            (at.into_iter().flat_map(|at| self.in_scope(at)).chain(everywhere))
                .filter(|symbol| symbol.kind != Kind::Type)
                .map(|symbol| (spellings(symbol).map(similarity).fold(0.0, f64::max), symbol.name.as_str()))
                .filter(|&(score, _)| score >= SIMILAR)
                .collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
        scored.dedup();
        scored.into_iter().take(MAX_SUGGESTIONS).map(|(_, name)| name).collect()
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Symbol> {
        let indexes = self.by_name.get(&split_parameters(name).0.to_ascii_lowercase()).into_iter().flatten();
        indexes.map(|&index| {
            self.symbols.get(index).unwrap_or_else(|| &self.enumerators[index - self.symbols.len()])
        })
    }

    pub(super) fn index_names(&mut self) {
        for (index, ty) in self.types.iter().enumerate() {
            if let Shape::Enum(values) = &ty.shape {
                self.enumerators.extend(values.iter().map(|(name, value)| Symbol {
                    ty: TypeId(index as u32),
                    ..Symbol::new(name, Kind::Constant, Place::Constant(*value as u32))
                }));
            }
        }
        for (index, symbol) in self.symbols.iter().chain(&self.enumerators).enumerate() {
            for spelling in spellings(symbol) {
                self.by_name.entry(spelling.to_ascii_lowercase()).or_default().push(index);
            }
        }
    }
}
