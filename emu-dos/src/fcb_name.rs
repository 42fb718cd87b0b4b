//! Parsing a file name into a file control block.

use bitflags::bitflags;

use crate::fs::{BASE, DosPath, Name};

bitflags! {
    /// AL of function 29h.
    #[derive(Clone, Copy)]
    pub(crate) struct ParseOptions: u8 {
        const SKIP_SEPARATOR = 1;
        const KEEP_DRIVE = 2;
        const KEEP_BASE = 4;
        const KEEP_EXTENSION = 8;
    }
}

/// Fills in the drive and name, zeroes the next four bytes, and returns how much of `text` it used.
pub(crate) fn parse_fcb_name(text: &[u8], options: ParseOptions, fcb: &mut [u8; 16]) -> usize {
    fn take<'a>(text: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, *text) = text.split_at(text.iter().take_while(|&&byte| wanted(byte)).count());
        taken
    }
    let blank = |byte: u8| byte == b' ' || byte == b'\t';
    let in_name = |byte: u8| Name::allows(byte) || byte == b'*' || byte == b'?';

    let mut rest = text;
    take(&mut rest, blank);
    if let (true, [b':' | b';' | b',' | b'=' | b'+', after @ ..]) =
        (options.contains(ParseOptions::SKIP_SEPARATOR), rest)
    {
        rest = after;
        take(&mut rest, blank);
    }
    if !options.contains(ParseOptions::KEEP_DRIVE) {
        fcb[0] = 0;
    }
    if let [letter, b':', after @ ..] = rest
        && let Some(drive) = DosPath::drive_number(*letter)
    {
        (fcb[0], rest) = (drive + 1, after);
    }
    let base = take(&mut rest, in_name);
    if !base.is_empty() || !options.contains(ParseOptions::KEEP_BASE) {
        Name::fill(&mut fcb[1..=BASE], base);
    }
    if let [b'.', after @ ..] = rest {
        rest = after;
        Name::fill(&mut fcb[1 + BASE..12], take(&mut rest, in_name));
    } else if !options.contains(ParseOptions::KEEP_EXTENSION) {
        Name::fill(&mut fcb[1 + BASE..12], b"");
    }
    fcb[12..].fill(0);
    text.len() - rest.len()
}
