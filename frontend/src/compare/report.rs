//! The report's folder: its page, its save states and its script.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use emu_debug::compare::{Comparison, Outcome};

use super::findings::Findings;
use super::host::Bar;
use super::{CompareOptions, Program, page};
use crate::files::replace_file;
use crate::states;

const PAGE: &str = "index.html";
const SCRIPT: &str = "repro.input";
const STATES: [&str; 2] = ["a.state", "b.state"];

/// Finds a folder that will not do before the comparison, and not after it.
pub fn prepare(folder: &Path, programs: &[Program; 2]) -> Result<PathBuf> {
    let unusable = || format!("cannot write the report in {}", folder.display());
    fs::create_dir_all(folder).with_context(unusable)?;
    let full = folder.canonicalize().with_context(unusable)?;
    let is_a_drive =
        programs.iter().flat_map(|program| program.game.folders.values()).any(|drive| *drive == full);
    ensure!(!is_a_drive, "{} is a program's own folder; give --report another", folder.display());
    Ok(folder.to_owned())
}

pub fn fresh_folder() -> Result<PathBuf> {
    let folder = tempfile::Builder::new().prefix("ibidem-compare-").tempdir();
    Ok(folder.context("cannot make a folder for the report; name one with --report")?.keep())
}

/// Adds to `findings` what it finds out on the way, and where the report is.
pub fn write(
    folder: &Path,
    options: &CompareOptions,
    programs: &[Program; 2],
    comparison: &Comparison,
    outcome: &Outcome,
    findings: &mut Findings,
) -> Result<()> {
    let evidence = outcome.difference().map(|difference| {
        let bar = Bar::new("tracing", outcome.time);
        comparison.evidence(difference, |time| bar.show(time, String::new))
    });
    let named = [(&options.a, &options.symbols_a), (&options.b, &options.symbols_b)];
    for (index, side) in [&mut findings.a, &mut findings.b].into_iter().enumerate() {
        let (Program { game, symbols }, path) = (&programs[index], folder.join(STATES[index]));
        match &evidence {
            Some(evidence) => {
                side.add_causes(&evidence.sides[index], symbols.as_ref());
                states::save(&path, game, &evidence.sides[index].state, None)?;
                findings.commands.push(debug_command(named[index], &path, options));
            }
            // An earlier report's must not pass for this one's.
            None => match fs::remove_file(&path) {
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    return Err(error).with_context(|| format!("cannot remove {}", path.display()));
                }
                _ => {}
            },
        }
    }
    let (script, page) = (folder.join(SCRIPT), folder.join(PAGE));
    let mut repro = comparison.script.clone();
    repro.stop = comparison.limit;
    states::save_recording(&script, &programs[0].game, &repro)?;
    (findings.repro, findings.report) =
        (Some(script.display().to_string()), Some(page.display().to_string()));
    let html = page::render(findings, evidence.as_ref(), &comparison.ignore)?;
    replace_file(&page, html.as_bytes()).with_context(|| format!("cannot write {}", page.display()))
}

fn debug_command(
    (program, symbols): (&PathBuf, &Option<PathBuf>),
    state: &Path,
    options: &CompareOptions,
) -> String {
    let text = |path: &Path| path.display().to_string();
    let mut words = vec!["ibidem".into(), "debug".into(), text(program), "--load-state".into(), text(state)];
    words.extend(symbols.iter().flat_map(|file| ["--symbols".into(), text(file)]));
    for (drive, folder) in &options.machine.mount {
        words.extend(["--mount".into(), format!("{}={}", char::from(b'A' + drive), text(folder))]);
    }
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "))
}
