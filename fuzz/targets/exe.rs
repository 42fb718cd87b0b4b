//! Any bytes as a program: its header, its symbols and its loading.
#![no_main]

use emu_core::Time;
use emu_debug::symbols::Symbols;
use emu_dos::Executable;
use emu_machine::Machine;
use ibidem_fuzz::{consult, folder, setup};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if let Ok(Some(symbols)) = Symbols::from_exe(file) {
        consult(symbols);
    }
    let Ok(Executable::Exe(exe)) = Executable::parse(file) else { return };
    assert!(file.get(exe.image).is_some_and(|image| !image.is_empty()));
    let drives = folder("GAME.EXE", file);
    if let Ok(mut machine) = Machine::new(&setup("GAME.EXE", 4), &drives) {
        machine.run_until(Time::from_micros(100), &drives, None);
    }
});
