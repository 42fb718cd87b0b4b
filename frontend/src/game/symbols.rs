//! Finds the symbols that come with a program.

use emu_debug::symbols::{SymbolError, Symbols};
use emu_dos::{DosPath, Name};

use super::Game;

/// Files of symbols that lie beside a program, under its name.
const EXTENSIONS: [&str; 2] = ["TDS", "MAP"];

impl Game {
    /// Each file that holds the program's symbols, or should, with the best first. They are read on demand.
    pub fn symbols(&self) -> impl Iterator<Item = (String, Result<Symbols, SymbolError>)> {
        self.symbols_of(&self.program)
    }

    /// The same for any program on the drives.
    pub fn symbols_of(
        &self,
        program: &DosPath,
    ) -> impl Iterator<Item = (String, Result<Symbols, SymbolError>)> {
        let title = program.names.last().map(Name::to_string).unwrap_or_default();
        let stem = title.split('.').next().unwrap_or_default().to_owned();
        let inside = self.drives.entry(program).and_then(|file| Symbols::from_exe(file.data()?).transpose());
        let beside = EXTENSIONS.into_iter().filter_map(move |extension| {
            let name = Name::new(&format!("{stem}.{extension}"))?;
            Some((
                name.to_string(),
                Symbols::parse(self.drives.entry(&program.split()?.0.join(name))?.data()?),
            ))
        });
        // A game's own maps may have the same name as its linker's.
        let is_symbols = |found: &(_, _)| {
            !matches!(found.1, Err(SymbolError::NotAMap | SymbolError::NoPublics | SymbolError::Program(_)))
        };
        inside.map(|symbols| (title, symbols)).into_iter().chain(beside).filter(is_symbols)
    }
}
