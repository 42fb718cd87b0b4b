//! Any text as an input script. One that is accepted must be written back as itself, and must play.
#![no_main]

use emu_core::Time;
use emu_machine::Machine;
use emu_machine::script::Script;
use ibidem_fuzz::{folder, path};

/// Reads keys for ever: `mov ah, 0; int 16h; jmp back`.
const READER: &[u8] = b"\xB4\x00\xCD\x16\xEB\xFA";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(script) = text.parse::<Script>() else { return };
    assert_eq!(script.to_string().parse().as_ref(), Ok(&script));
    let drives = folder("GAME.COM", READER);
    let Ok(mut machine) = Machine::new(&script.origin.clone().setup(path("GAME.COM")), &drives) else {
        return;
    };
    script.inputs().for_each(|(at, input)| machine.queue_input(at, input));
    machine.run_until(script.end().min(Time::from_secs(2)), &drives, None);
});
