//! A debugger, driven by commands.

use std::collections::BTreeMap;

use emu_debug::debugger::{Debugger, Error, Host, Result};
use emu_debug::history::History;
use emu_debug::symbols::Symbols;
use emu_dos::Drives;
use emu_machine::{Input, Machine};

#[derive(Default)]
pub struct Recorder {
    output: String,
    pub files: BTreeMap<String, String>,
    pub inputs: Vec<Input>,
}

impl Host for Recorder {
    fn print(&mut self, line: &str) {
        self.output += &format!("{line}\n");
    }

    fn write_file(&mut self, path: &str, text: &str, append: bool) -> Result<()> {
        let old = self.files.remove(path).filter(|_| append).unwrap_or_default();
        self.files.insert(path.into(), old + text);
        Ok(())
    }

    fn screenshot(&mut self, _: &Machine, _: &str) -> Result<()> {
        Err(Error::new("there is no screen"))
    }

    fn ran(&mut self, _: &mut Machine) -> Vec<Input> {
        std::mem::take(&mut self.inputs)
    }

    fn is_interrupted(&mut self) -> bool {
        false
    }
}

pub struct Session {
    pub debugger: Debugger,
    pub host: Recorder,
    /// How the program's segment is printed.
    segment: String,
}

impl Session {
    pub fn new(loaded: (Machine, Drives)) -> Self {
        Self::with_symbols(loaded, None)
    }

    pub fn with_symbols((machine, drives): (Machine, Drives), symbols: Option<Symbols>) -> Self {
        let history = History::new(&machine).unwrap();
        Self {
            segment: format!("{:04X}:", machine.cpu().registers.cs()),
            debugger: Debugger::new(machine, history, drives, symbols).unwrap(),
            host: Recorder::default(),
        }
    }

    /// Carries out commands that are parted by `;`, and gives what the last one printed.
    #[track_caller]
    pub fn run(&mut self, commands: &str) -> String {
        for command in commands.split(';') {
            self.host.output.clear();
            assert_eq!(self.debugger.execute(command, &mut self.host).err(), None, "{command}");
        }
        self.host.output.replace(&self.segment, "CS:")
    }

    #[track_caller]
    pub fn says(&mut self, commands: &str, expected: &str) {
        let output = self.run(commands);
        assert!(output.contains(expected), "{commands} printed no {expected:?}:\n{output}");
    }

    #[track_caller]
    pub fn refuses(&mut self, command: &str, expected: &str) {
        let error = self.debugger.execute(command, &mut self.host).unwrap_err().to_string();
        assert!(error.contains(expected), "{command}: {error}");
    }

    /// IP after the commands.
    #[track_caller]
    pub fn ip(&mut self, commands: &str) -> u16 {
        self.run(commands);
        self.debugger.machine().cpu().registers.ip
    }

    /// The offset that each live call went to, innermost first.
    #[track_caller]
    pub fn callees(&mut self, commands: &str) -> Vec<u16> {
        self.run(commands);
        self.debugger.frames().iter().map(|frame| frame.target.offset).collect()
    }

    pub fn state(&self) -> Vec<u8> {
        crate::guest::state(self.debugger.machine())
    }
}
