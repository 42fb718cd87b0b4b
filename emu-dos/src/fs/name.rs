//! 8.3 file names.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text;

pub(crate) const BASE: usize = 8;

/// A name as a directory holds it: eight and three capitals, padded with spaces. `?` makes it a pattern.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Name(pub(crate) [u8; 11]);

impl Name {
    pub(crate) const ANY: Self = Self([b'?'; 11]);
    pub(crate) const DOT: Self = Self(*b".          ");
    pub(crate) const DOT_DOT: Self = Self(*b"..         ");

    /// Accepts only a name that DOS can hold as it is, in any letter case.
    pub fn new(name: &str) -> Option<Self> {
        let parsed = Self::parse(&text::encode(name)).filter(|parsed| !parsed.is_pattern())?;
        let shown = parsed.to_string();
        (shown.eq_ignore_ascii_case(name) || shown == name.to_uppercase()).then_some(parsed)
    }

    /// Reads a name as DOS does: long parts are cut short, and `*` fills its part with `?`.
    pub(crate) fn parse(name: &[u8]) -> Option<Self> {
        let mut parts = name.splitn(2, |&byte| byte == b'.');
        let mut padded = [b' '; 11];
        let (base, extension) = padded.split_at_mut(BASE);
        for (field, part) in [base, extension].into_iter().zip(&mut parts) {
            if !part.iter().all(|&byte| Self::allows(byte) || b" *?".contains(&byte)) {
                return None;
            }
            Self::fill(field, part);
        }
        (padded[0] != b' ').then_some(Self(padded))
    }

    /// Writes `part` over the base or the extension of a name.
    pub(crate) fn fill(field: &mut [u8], part: &[u8]) {
        let mut starred = false;
        for (index, slot) in field.iter_mut().enumerate() {
            let byte = part.get(index).copied().unwrap_or(b' ');
            starred |= byte == b'*';
            *slot = if starred { b'?' } else { text::upper(byte) };
        }
    }

    pub(crate) fn allows(byte: u8) -> bool {
        byte > b' ' && !br#"."/\[]:|<>+=;,*?"#.contains(&byte)
    }

    /// The stand-in for a host name that DOS cannot hold, as Windows would make it: `LONGFI~1.TXT`.
    pub(crate) fn alias(host_name: &str, number: u32) -> Self {
        let name = host_name.trim_start_matches('.');
        let (base, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        let clean = |part: &str| -> Vec<u8> {
            let legal = |c: char| if c.is_ascii() && Self::allows(c as u8) { c as u8 } else { b'_' };
            part.chars().filter(|c| !matches!(c, ' ' | '.')).map(legal).collect()
        };
        let suffix = format!("~{number}");
        let mut base = clean(base);
        base.truncate(BASE.saturating_sub(suffix.len()));
        base.extend(suffix.bytes());
        let mut padded = [b' '; 11];
        Self::fill(&mut padded[..BASE], &base);
        Self::fill(&mut padded[BASE..], &clean(extension));
        Self(padded)
    }

    pub fn base(&self) -> &[u8] {
        self.0[..BASE].trim_ascii_end()
    }

    pub fn extension(&self) -> &[u8] {
        self.0[BASE..].trim_ascii_end()
    }

    /// `NAME.EXT` in the guest's characters.
    pub fn to_bytes(&self) -> Vec<u8> {
        match self.extension() {
            [] => self.base().to_vec(),
            extension => [self.base(), b".", extension].concat(),
        }
    }

    pub(crate) fn is_pattern(&self) -> bool {
        self.0.contains(&b'?')
    }

    pub(crate) fn matches(&self, pattern: Self) -> bool {
        self.through(pattern) == *self
    }

    /// `pattern`, with this name's characters in place of each `?`: the new name in a rename.
    pub(crate) fn through(&self, pattern: Self) -> Self {
        Self(std::array::from_fn(|at| if pattern.0[at] == b'?' { self.0[at] } else { pattern.0[at] }))
    }

    /// Whether a file may bear this name, which may have come from the guest's memory.
    pub(crate) fn is_legal(&self) -> bool {
        !self.is_pattern() && Self::parse(&self.to_bytes()) == Some(*self)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&text::decode(&self.to_bytes()))
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
