//! Any bytes as a batch file.
#![no_main]

use emu_core::Time;
use emu_machine::Machine;
use ibidem_fuzz::{folder, setup};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let drives = folder("GO.BAT", file);
    let Ok(mut machine) = Machine::new(&setup("GO.BAT", 3), &drives) else { return };
    machine.run_until(Time::from_secs(1), &drives, None);
    machine.dos_mut().take_changes();
});
