//! What the program wanted and did not get.

use std::collections::BTreeSet;
use std::fmt;

use emu_core::FarPtr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// A service that is not provided. `caller` is the address that it returns to.
    Call { call: String, caller: FarPtr },
    /// A limit of DOS that was reached, or a program that it cannot run.
    Dos(String),
    /// A write to the usual port of a card that is not fitted.
    Device { name: &'static str, port: u16 },
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call { call, caller } => write!(f, "unsupported call {call}, from {caller}"),
            Self::Dos(message) => f.write_str(message),
            Self::Device { name, port } => {
                write!(f, "the program tried a {name} at port {port:X}h, and this machine has none")
            }
        }
    }
}

/// Names each call and device once.
#[derive(Clone, Debug, Default)]
pub struct Notices {
    seen: BTreeSet<String>,
    fresh: Vec<Notice>,
}

impl Notices {
    /// A program that has run wild could otherwise name calls without end.
    const LIMIT: usize = 100;

    pub fn add(&mut self, notice: Notice) {
        let subject = match &notice {
            Notice::Call { call, .. } | Notice::Dos(call) => call.as_str(),
            Notice::Device { name, .. } => name,
        };
        if self.seen.len() < Self::LIMIT && !self.seen.contains(subject) {
            self.seen.insert(subject.to_owned());
            self.fresh.push(notice);
        }
    }

    pub fn take(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.fresh)
    }
}
