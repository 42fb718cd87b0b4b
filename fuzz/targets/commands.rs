//! Any lines as the debugger's commands, on the demo.
#![no_main]

use emu_core::Time;
use emu_debug::debugger::{Debugger, Host, Result};
use emu_debug::history::History;
use emu_debug::symbols::Symbols;
use emu_machine::{Input, Machine};
use ibidem_fuzz::{DEMO_PROGRAM, demo, path, setup};

/// Someone who presses Ctrl-C soon. A command that never asks for it shows as a timeout.
struct Impatient {
    checks: u32,
}

impl Host for Impatient {
    fn print(&mut self, _: &str) {}

    fn write_file(&mut self, _: &str, _: &str, _: bool) -> Result<()> {
        Ok(())
    }

    fn screenshot(&mut self, machine: &Machine, _: &str) -> Result<()> {
        machine.screenshot();
        Ok(())
    }

    fn ran(&mut self, _: &mut Machine) -> Vec<Input> {
        Vec::new()
    }

    fn is_interrupted(&mut self) -> bool {
        self.checks += 1;
        self.checks > 4
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let drives = demo();
    let machine = Machine::new(&setup(DEMO_PROGRAM, 3), &drives).expect("the demo");
    let map = drives.entry(&path("GLIMMER.MAP")).and_then(|map| map.data()).expect("the demo's map");
    let mut symbols = Symbols::parse(map).expect("the demo's symbols");
    symbols.relocate(machine.dos().programs()[0].load_segment);
    let history = History::new(&machine).expect("a first snapshot");
    let mut debugger = Debugger::new(machine, history, drives, Some(symbols)).expect("a debugger");
    debugger.slice = Time::from_millis(1);
    for line in text.lines().take(20) {
        debugger.complete(line);
        debugger.execute(line, &mut Impatient { checks: 0 }).ok();
    }
});
