//! Absolute DOS paths.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Name;
use crate::text;

/// A drive and the names below its root. It cannot hold `..`, so it never leads outside the drive.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DosPath {
    /// 0 for A:.
    pub drive: u8,
    pub names: Vec<Name>,
}

impl DosPath {
    /// The drive of the program's folder.
    pub const C: u8 = 2;

    pub const fn root(drive: u8) -> Self {
        Self { drive, names: Vec::new() }
    }

    /// Reads a path such as `C:\SAVES\BEST.DAT` or `saves/best.dat`. The drive is C: unless it is given.
    pub fn new(path: &str) -> Option<Self> {
        let (drive, rest) = match path.as_bytes() {
            [letter, b':', ..] => (Self::drive_number(*letter)?, &path[2..]),
            _ => (Self::C, path),
        };
        let names = rest.split(['\\', '/']).filter(|part| !part.is_empty()).map(Name::new);
        Some(Self { drive, names: names.collect::<Option<_>>()? })
    }

    pub fn drive_number(letter: u8) -> Option<u8> {
        letter.is_ascii_alphabetic().then(|| letter.to_ascii_uppercase() - b'A')
    }

    pub fn drive_letter(&self) -> u8 {
        b'A'.wrapping_add(self.drive)
    }

    pub fn join(&self, name: Name) -> Self {
        Self { drive: self.drive, names: [&self.names[..], &[name]].concat() }
    }

    /// The directory and the last name; `None` for a root.
    pub fn split(&self) -> Option<(Self, Name)> {
        let (&name, names) = self.names.split_last()?;
        Some((Self { drive: self.drive, names: names.to_vec() }, name))
    }

    /// Where this path is once `from` has been renamed `to`; `None` if that does not move it.
    pub(crate) fn moved(&self, from: &Self, to: &Self) -> Option<Self> {
        let rest = self.names.strip_prefix(&from.names[..]).filter(|_| self.drive == from.drive)?;
        Some(Self { drive: to.drive, names: [&to.names, rest].concat() })
    }

    /// `C:\DIR\NAME.EXT` in the guest's characters.
    pub fn to_bytes(&self) -> Vec<u8> {
        let names: Vec<_> = self.names.iter().map(Name::to_bytes).collect();
        [vec![self.drive_letter(), b':', b'\\'], names.join(&b'\\')].concat()
    }
}

impl fmt::Display for DosPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&text::decode(&self.to_bytes()))
    }
}

impl fmt::Debug for DosPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
