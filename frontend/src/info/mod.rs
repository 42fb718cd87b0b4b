//! `ibidem info`.

mod ibid;
mod identify;

use std::fmt;
use std::io::{self, Write};

use anyhow::{Context, Result};
use emu_debug::symbols::Counts;
use emu_dos::{Executable, Name};
use serde::Serialize;

use crate::cli::InfoOptions;
use crate::diagnostics::printable;
use crate::game::Game;

#[derive(Serialize)]
struct Report {
    program: String,
    size: usize,
    /// `EXE`, `COM` or `BAT`.
    format: &'static str,
    exe: Option<Layout>,
    compiler: Option<&'static str>,
    packer: Option<&'static str>,
    symbols: Option<SymbolFile>,
    /// Files that the program names and its folder lacks. It may make them, or keep them elsewhere.
    missing: Vec<String>,
    damaged: Vec<Damage>,
}

#[derive(Serialize)]
struct Layout {
    image_size: usize,
    /// Debug information, overlays or data, which DOS does not load.
    appended_size: usize,
    relocations: usize,
    entry: String,
}

#[derive(Serialize)]
struct SymbolFile {
    file: String,
    #[serde(flatten)]
    counts: Counts,
}

#[derive(Serialize)]
struct Damage {
    file: String,
    problem: String,
}

pub fn info(options: &InfoOptions) -> Result<u8> {
    let report = examine(&Game::new(options.program.as_deref(), &[])?)?;
    let text = if options.json { serde_json::to_string_pretty(&report)? + "\n" } else { report.to_string() };
    io::stdout().write_all(text.as_bytes()).context("cannot print")?;
    Ok(0)
}

fn examine(game: &Game) -> Result<Report> {
    let (file, folder, executable) = (game.file()?, game.root()?, game.executable()?);
    let (format, exe, image) = match &executable {
        Some(Executable::Exe(exe)) => ("EXE", Some(exe), &file[exe.image.clone()]),
        Some(Executable::Com) => ("COM", None, file),
        None => ("BAT", None, &[][..]),
    };
    let mut wanted = identify::file_names(image);
    wanted.extend(ibid::needed_files(folder));
    let mut damaged: Vec<_> = ibid::damage(folder).into_iter().collect();
    let symbols = game.symbols().find_map(|(file, symbols)| match symbols {
        Ok(symbols) => Some(SymbolFile { file, counts: symbols.counts() }),
        Err(error) => {
            damaged.push(Damage { file, problem: error.to_string() });
            None
        }
    });
    Ok(Report {
        program: game.label.clone(),
        size: file.len(),
        format,
        exe: exe.map(|exe| Layout {
            image_size: exe.image.len(),
            appended_size: file.len() - exe.image.end,
            relocations: exe.relocations.len(),
            entry: exe.entry.to_string(),
        }),
        compiler: identify::compiler(image),
        packer: executable.as_ref().and_then(|_| identify::packer(file, exe)),
        missing: wanted
            .iter()
            .filter(|name| !folder.children().contains_key(name))
            .map(Name::to_string)
            .collect(),
        symbols,
        damaged,
    })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |label: &str, value: &str| writeln!(f, "{label:10}{}", printable(value));
        line("program", &self.program)?;
        line("format", &format!("{}, {} bytes", self.format, self.size))?;
        if let Some(Layout { image_size, appended_size, relocations, entry }) = &self.exe {
            let sizes = format!("{image_size} bytes loaded and {appended_size} appended");
            line("image", &format!("{sizes}, {relocations} relocations, entry at {entry}"))?;
        }
        line("compiler", self.compiler.unwrap_or("not recognised"))?;
        line("packer", self.packer.unwrap_or("none found"))?;
        line("symbols", &self.symbols.as_ref().map_or("none".to_owned(), SymbolFile::to_string))?;
        if !self.missing.is_empty() {
            line(
                "missing",
                &format!(
                    "{} (named in the program, which may make them or keep them elsewhere)",
                    self.missing.join(", ")
                ),
            )?;
        }
        self.damaged
            .iter()
            .try_for_each(|Damage { file, problem }| line("damaged", &format!("{file}: {problem}")))
    }
}

impl fmt::Display for SymbolFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Counts { count, functions, globals, locals, lines, .. } = self.counts;
        let kinds = format!("{functions} functions, {globals} globals, {locals} locals");
        write!(f, "{count} in {} ({kinds}), {lines} source lines", self.file)
    }
}
