//! Shell completions and manual pages, made from the command line's own description.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::Cli;

pub fn completions(shell: Shell) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "ibidem", &mut script);
    io::stdout().write_all(&script).context("cannot print")?;
    Ok(0)
}

/// Writes a page for each command into `folder`, or else prints the main one.
pub fn manual(folder: Option<&Path>) -> Result<u8> {
    match folder {
        Some(folder) => fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
            .with_context(|| format!("cannot write the manual in {}", folder.display()))?,
        None => clap_mangen::Man::new(Cli::command()).render(&mut io::stdout()).context("cannot print")?,
    }
    Ok(0)
}
