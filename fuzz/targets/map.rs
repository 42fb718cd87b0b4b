//! Any bytes as a linker's map.
#![no_main]

use emu_debug::symbols::Symbols;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    Symbols::parse(file).map(ibidem_fuzz::consult).ok();
});
