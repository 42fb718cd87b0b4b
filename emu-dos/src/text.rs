//! Code page 437, the character set of DOS's names and output.

use std::borrow::Cow;

use yore::code_pages::CP437;

/// Guest bytes as Unicode. Control characters stay control characters.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    CP437.decode(bytes)
}

/// Unicode as guest bytes, with `_` for what the code page lacks.
pub fn encode(text: &str) -> Cow<'_, [u8]> {
    CP437.encode_lossy(text, b'_')
}

/// The capitals of characters 80h-A5h in the country table of the United States.
const ACCENTED_CAPITALS: &[u8; 38] = b"\x80\x9AEA\x8EA\x8F\x80EEEIII\x8E\x8F\x90\x92\x92O\x99OUUY\x99\x9A\
    \x9B\x9C\x9D\x9E\x9FAIOU\xA5\xA5";

pub(crate) fn upper(byte: u8) -> u8 {
    let accented = byte.checked_sub(0x80).and_then(|index| ACCENTED_CAPITALS.get(usize::from(index)));
    accented.copied().unwrap_or(byte.to_ascii_uppercase())
}
