//! The command line of `ibidem compare`.

use std::path::PathBuf;

use clap::Args;
use emu_core::Time;
use emu_debug::compare::Ignored;
use emu_machine::Profile;
use emu_machine::script::parse_time;

use crate::cli::{MachineOptions, profile_name};

#[derive(Args)]
#[command(
    after_help = "The exit code is 0 if they are the same, 1 if they differ, and 2 if undecided or on an error."
)]
pub struct CompareOptions {
    /// The original: a program, a folder or ZIP with one obvious program, or demo:original
    pub a: PathBuf,
    /// The program that should behave like it, such as demo:rebuilt or demo:faulty
    pub b: PathBuf,
    /// Play the keys and mouse from an input script or a recording
    #[arg(long, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// Stop after this much of A's emulated time [default: 10s after the last input]
    #[arg(long = "for", value_name = "TIME", value_parser = parse_time)]
    pub duration: Option<Time>,
    /// If they are the same, try other keys for this much host time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub explore: Option<Time>,
    /// Fix another order for the trials of --explore
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Leave out a kind of difference, or an area of the screen as X,Y,WIDTH,HEIGHT; may be repeated
    #[arg(long, value_name = "KIND|AREA")]
    pub ignore: Vec<Ignored>,
    /// Write index.html, save states and repro.input here [default: a fresh folder, unless --json is given]
    #[arg(long, value_name = "DIR")]
    pub report: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Play A in a window, beside B and their difference, until they differ; the report keeps the recording
    #[arg(long, conflicts_with = "explore")]
    pub live: bool,
    /// Run B on another PC than A
    #[arg(long, value_name = "NAME", value_parser = profile_name(), ignore_case = true)]
    pub machine_b: Option<Profile>,
    /// A's symbols, as a map, a TDS file or an EXE [default: those in or beside the program]
    #[arg(long, value_name = "FILE")]
    pub symbols_a: Option<PathBuf>,
    /// B's symbols
    #[arg(long, value_name = "FILE")]
    pub symbols_b: Option<PathBuf>,
    /// Start from save states: one for both sides, or given twice, A's and then B's
    #[arg(long, value_name = "FILE")]
    pub load_state: Vec<PathBuf>,
    #[command(flatten)]
    pub machine: MachineOptions,
}
