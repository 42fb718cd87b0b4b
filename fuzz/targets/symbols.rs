//! The tests' Turbo Debugger tables, with any bytes changed and any end cut off.
#![no_main]

#[path = "../../emu-debug/tests/symbols/table.rs"]
mod table;

use arbitrary::Arbitrary;
use emu_debug::symbols::Symbols;

const VERSIONS: [u16; 3] = [0x208, 0x310, 0x403];

#[derive(Arbitrary, Debug)]
struct Damage {
    version: u8,
    is_in_exe: bool,
    length: Option<u16>,
    bytes: Vec<(u16, u8)>,
}

libfuzzer_sys::fuzz_target!(|damage: Damage| {
    let mut table = table::table(VERSIONS[usize::from(damage.version) % VERSIONS.len()]);
    let size = table.len();
    damage.bytes.iter().for_each(|&(at, byte)| table[usize::from(at) % size] = byte);
    table.truncate(damage.length.map_or(size, usize::from));
    let file = if damage.is_in_exe { table::exe(&table) } else { table };
    Symbols::parse(&file).map(ibidem_fuzz::consult).ok();
});
