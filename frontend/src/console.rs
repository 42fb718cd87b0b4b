//! The guest's standard output and error, on the host's.

use std::io::{self, Write};

use emu_vga::Cell;

/// Bell, backspace, tab, line feed and carriage return: the only codes that DOS's console obeys.
const CONTROLS: &[u8] = b"\x07\x08\t\n\r";

/// Writes guest text as UTF-8.
pub fn print(mut out: impl Write, bytes: &[u8]) -> io::Result<()> {
    if bytes.is_empty() {
        return Ok(());
    }
    out.write_all(decode(bytes).as_bytes())?;
    out.flush()
}

/// Control codes other than [`CONTROLS`] become the signs that the PC drew for them, so that no program can send
/// the host's terminal a command.
pub fn decode(bytes: &[u8]) -> String {
    let shown = |&character: &u8| match character {
        b' '..=b'~' => char::from(character),
        _ if CONTROLS.contains(&character) => char::from(character),
        _ => Cell { character, attribute: 0, foreground: 0, background: 0 }.glyph(),
    };
    bytes.iter().map(shown).collect()
}
