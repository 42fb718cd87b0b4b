//! What the fuzz targets share.

use emu_core::{FarPtr, Registers, Time};
use emu_debug::symbols::{Inspector, Symbols};
use emu_dos::{DosPath, Drives, MemoryVolume};
use emu_machine::{Machine, Profile, Setup};

pub const DEMO_PROGRAM: &str = "GLIMMER.EXE";

pub fn path(name: &str) -> DosPath {
    DosPath::new(name).expect("a DOS path")
}

/// A few files and directories, with `program` among them as `name`.
pub fn folder(name: &str, program: &[u8]) -> Drives {
    let files: [(&str, &[u8]); 5] = [
        (name, program),
        ("A.TXT", b"one\r\ntwo\r\n"),
        ("EXIT3.COM", b"\xB8\x03\x4C\xCD\x21"),
        ("SUB/B.BAT", b"echo %1\r\n"),
        ("SUB/a long name.dat", b""),
    ];
    Drives::new(MemoryVolume::from_iter(files))
}

pub fn demo() -> Drives {
    Drives::new(ibidem_roms::DEMO.iter().copied().collect::<MemoryVolume>())
}

/// `choice` picks the machine.
pub fn setup(program: &str, choice: u8) -> Setup {
    let profile = Profile::ALL[usize::from(choice) % Profile::ALL.len()];
    Setup { profile, adapter: profile.adapter, arguments: "one two".into(), ..Setup::new(path(program)) }
}

/// Runs for `span`, and takes all that a front end would.
pub fn play(machine: &mut Machine, drives: &Drives, span: Time) {
    machine.set_audio(true);
    machine.run_until(machine.now() + span, drives, None);
    machine.dos_mut().flush_files(drives);
    machine.dos_mut().take_changes();
    machine.take_audio();
    machine.take_console();
    machine.take_notices().iter().for_each(|notice| drop(notice.to_string()));
    machine.screenshot();
    machine.text_screen();
    machine.frame();
}

/// Asks of a symbol table all that the debugger does.
pub fn consult(mut symbols: Symbols) {
    symbols.relocate(0xF234);
    symbols.counts();
    let starts = symbols.all().iter().filter_map(|symbol| symbol.address());
    let places: Vec<FarPtr> = starts.chain(symbols.lines().map(|line| line.start)).take(60).collect();
    for &at in &places {
        symbols.describe(at.plus(1));
        symbols.function_at(at);
        symbols.after_prologue(at);
        symbols.parameters_at(at);
        symbols.line_at(at).map(|line| symbols.find_line(line.file, line.number));
    }
    symbols.nearest("mian", places.first().copied());
    let registers = Registers::default();
    let inspector = Inspector { symbols: &symbols, registers: &registers, peek: &|linear| linear as u8 };
    for symbol in symbols.all().iter().take(60) {
        symbols.find(&symbol.name, places.last().copied());
        symbols.type_name(symbol.ty);
        let Ok(value) = inspector.value(symbol) else { continue };
        let parts = [inspector.member(value, "x"), inspector.element(value, i32::MAX), Ok(value)];
        for part in parts.into_iter().flatten() {
            inspector.format(part);
            inspector.integer(part).ok();
        }
    }
}
