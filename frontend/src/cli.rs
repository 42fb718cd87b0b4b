//! The command line.

use std::path::PathBuf;

use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use emu_core::Time;
use emu_dos::DosPath;
use emu_machine::Profile;
use emu_machine::script::{self, ADAPTERS, Origin, parse_time};
use emu_vga::AdapterKind;
use jiff::civil::DateTime;

use crate::capture::{ScreenshotFormat, VideoFormat};
use crate::compare::CompareOptions;
use crate::terminal::Graphics;

/// Plays, compares and debugs DOS programs on an emulated PC that runs at the real one's speed.
#[derive(Parser)]
#[command(name = "ibidem", version, args_conflicts_with_subcommands = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub run: RunOptions,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a program (the default command)
    Run(Box<RunOptions>),
    /// Step through a program, forwards and backwards
    Debug(Box<crate::debug::DebugOptions>),
    /// Say whether two programs behave alike, and if not, where they first differ
    Compare(Box<CompareOptions>),
    /// Show a program's format, compiler, packer and symbols, and any missing or damaged files
    Info(InfoOptions),
    /// Print the script that makes a shell complete ibidem's commands and options
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, or write one for each command into a folder
    Manual { folder: Option<PathBuf> },
}

#[derive(Args)]
pub struct RunOptions {
    /// An EXE, COM or BAT file, or a folder or ZIP with one obvious program [default: the bundled demo]
    pub program: Option<PathBuf>,
    /// Stop after this much emulated time, such as 10s, 1.5s, 200ms or 2m
    #[arg(long = "for", value_name = "TIME", value_parser = parse_time)]
    pub duration: Option<Time>,
    /// Play the keys and mouse from an input script
    #[arg(long, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// Write the run's input, machine, clock and saved files as a script that plays it again exactly
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Start from a save state; times still count from power-on
    #[arg(long, value_name = "FILE")]
    pub load_state: Option<PathBuf>,
    /// Save the whole machine at the end
    #[arg(long, value_name = "FILE")]
    pub save_state: Option<PathBuf>,
    /// Save the last screen: its pixels as .png, or its text as .txt
    #[arg(long, value_name = "FILE", value_parser = screenshot_file())]
    pub screenshot: Option<PathBuf>,
    /// Save the sound of the whole run
    #[arg(long, value_name = "FILE.wav")]
    pub audio: Option<PathBuf>,
    /// Save the whole run as an animated .gif or .png, or as .mp4 with sound if ffmpeg is installed
    #[arg(long, value_name = "FILE", value_parser = video_file())]
    pub video: Option<PathBuf>,
    /// Keep the files that the program writes in this folder, and start from those already there
    #[arg(long, value_name = "DIR")]
    pub saves: Option<PathBuf>,
    /// Let the program change its own folder
    #[arg(long, conflicts_with = "saves", requires = "program")]
    pub in_place: bool,
    /// Print instructions, emulated and host time, and the share skipped as waiting
    #[arg(long)]
    pub stats: bool,
    #[command(flatten)]
    pub display: DisplayOptions,
    #[command(flatten)]
    pub machine: MachineOptions,
}

#[derive(Args)]
#[command(next_help_heading = "The display [default: a window, else the terminal, else headless]")]
pub struct DisplayOptions {
    /// Show nothing, and run as fast as the host can
    #[arg(long, group = "place")]
    pub headless: bool,
    /// Play in the terminal, which is the default over SSH
    #[arg(long, group = "place")]
    pub terminal: bool,
    /// Play in a window, even over SSH
    #[arg(long, group = "place")]
    pub window: bool,
    /// Play in a window that fills the screen
    #[arg(long, alias = "fullscreen", conflicts_with_all = ["headless", "terminal"])]
    pub full_screen: bool,
    /// How the terminal draws pictures [default: the best that it offers]
    #[arg(long, value_name = "KIND")]
    pub graphics: Option<Graphics>,
    /// How long a key stays down while its first repeat is awaited, on a terminal that reports no releases
    #[arg(long, value_name = "TIME", value_parser = parse_time, default_value = "550ms")]
    pub key_hold: Time,
}

/// What every command that starts a machine takes.
#[derive(Args)]
#[command(next_help_heading = "The machine")]
pub struct MachineOptions {
    /// The PC to emulate [default: 486dx2-50]
    #[arg(long = "machine", value_name = "NAME", value_parser = profile_name(), ignore_case = true)]
    pub profile: Option<Profile>,
    /// The display adapter [default: cga on the xt, vga on the rest]
    #[arg(long, value_name = "NAME", value_parser = adapter_name(), ignore_case = true)]
    pub adapter: Option<AdapterKind>,
    /// The date and time at power-on, such as 1994-06-01T12:00 [default: now in live play, else fixed]
    #[arg(long, value_name = "DATETIME", value_parser = parse_clock)]
    pub clock: Option<DateTime>,
    /// Add a drive, such as D=compiler or D=tools.zip; may be repeated
    #[arg(long, value_name = "LETTER=FOLDER", value_parser = parse_mount)]
    pub mount: Vec<(u8, PathBuf)>,
    /// Redirect the program's standard input from a file, or from the host's with -
    #[arg(long, value_name = "FILE")]
    pub stdin: Option<PathBuf>,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARGS", help_heading = None)]
    pub arguments: Vec<String>,
}

impl MachineOptions {
    /// What the options say about the start, apart from standard input, which has to be read.
    pub fn origin(&self) -> Origin {
        Origin {
            profile: self.profile,
            adapter: self.adapter,
            clock: self.clock,
            arguments: (!self.arguments.is_empty()).then(|| self.arguments.join(" ")),
            ..Origin::default()
        }
    }
}

#[derive(Args)]
pub struct InfoOptions {
    /// An EXE, COM or BAT file, or a folder or ZIP with one obvious program [default: the bundled demo]
    pub program: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub fn profile_name() -> impl TypedValueParser<Value = Profile> {
    PossibleValuesParser::new(Profile::ALL.iter().map(|profile| profile.name))
        .try_map(|name| Profile::named(&name.to_lowercase()).ok_or("there is no such machine"))
}

fn adapter_name() -> impl TypedValueParser<Value = AdapterKind> {
    PossibleValuesParser::new(ADAPTERS.map(|(name, _)| name))
        .try_map(|name| script::parse_adapter(&name).ok_or("there is no such adapter"))
}

fn screenshot_file() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| ScreenshotFormat::of(&path).map(|_| path))
}

fn video_file() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| VideoFormat::of(&path).map(|_| path))
}

fn parse_clock(text: &str) -> Result<DateTime, String> {
    script::parse_clock(text).map_err(|form| format!("write {form}"))
}

fn parse_mount(text: &str) -> Result<(u8, PathBuf), &'static str> {
    let mount = text.split_once('=').and_then(|(letter, folder)| match letter.as_bytes() {
        [letter] | [letter, b':'] => Some((DosPath::drive_number(*letter)?, folder.into())),
        _ => None,
    });
    mount.ok_or("write a drive letter and a folder, such as D=compiler")
}
