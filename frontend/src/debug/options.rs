//! The command line of `ibidem debug`.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};

use crate::cli::{DisplayOptions, MachineOptions};

#[derive(Args)]
pub struct DebugOptions {
    /// An EXE, COM or BAT file, or a folder or ZIP with one obvious program [default: the bundled demo]
    pub program: Option<PathBuf>,
    #[command(flatten)]
    pub batch: Batch,
    /// Play the keys and mouse from an input script
    #[arg(long, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// Take symbols from this map, TDS or EXE file [default: those in or beside the program]
    #[arg(long, value_name = "FILE")]
    pub symbols: Option<PathBuf>,
    /// Look for source files in and below this folder too; may be repeated
    #[arg(long, value_name = "DIR")]
    pub source: Vec<PathBuf>,
    /// Let GDB connect to this port on 127.0.0.1, after any -e and -x commands; 0 picks a free one
    #[arg(long, value_name = "PORT")]
    pub gdb: Option<u16>,
    /// Start from a save state; times still count from power-on
    #[arg(long, value_name = "FILE")]
    pub load_state: Option<PathBuf>,
    /// Save the whole machine at the end
    #[arg(long, value_name = "FILE")]
    pub save_state: Option<PathBuf>,
    #[command(flatten)]
    pub display: DisplayOptions,
    #[command(flatten)]
    pub machine: MachineOptions,
}

pub enum Order {
    Command(String),
    File(PathBuf),
}

/// Each `-e` and `-x`, in the order given, which derived arguments would lose.
pub struct Batch(pub Vec<Order>);

impl FromArgMatches for Batch {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let commands = matches.get_many("execute").into_iter().flatten().cloned().map(Order::Command);
        let files = matches.get_many("commands").into_iter().flatten().cloned().map(Order::File);
        let indexes = ["execute", "commands"].into_iter().flat_map(|id| matches.indices_of(id)).flatten();
        let mut orders: Vec<_> = indexes.zip(commands.chain(files)).collect();
        orders.sort_by_key(|&(index, _)| index);
        Ok(Self(orders.into_iter().map(|(_, order)| order).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|batch| *self = batch)
    }
}

impl Args for Batch {
    fn augment_args(command: Command) -> Command {
        let repeated = |id, short| Arg::new(id).long(id).short(short).action(ArgAction::Append);
        let execute = repeated("execute", 'e').value_name("COMMAND");
        let commands = repeated("commands", 'x').value_name("FILE").value_parser(value_parser!(PathBuf));
        command
            .arg(execute.help("Carry out a command, such as help, and exit after the last; may be repeated"))
            .arg(commands.help("Carry out the commands in a file, in the same way"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}
