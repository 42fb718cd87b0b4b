//! What the program wanted and did not get.

use std::collections::BTreeSet;
use std::fmt;

use emu_core::FarPtr;
use emu_vga::AdapterKind;

use crate::Profile;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// A service that is not provided. `caller` is the address that it returns to.
    Call { call: String, caller: FarPtr },
    /// A limit of DOS that was reached, or a program that it cannot run.
    Dos(String),
    /// A write to the usual port of a card that is not fitted.
    Device { name: &'static str, port: u16 },
    /// A call for a card or driver that is not there.
    Absent(&'static str),
    /// Signs that the program was written for the other display adapter, which is this one.
    OtherAdapter(AdapterKind),
    /// An instruction that the CPU, or its missing coprocessor, cannot carry out.
    LaterCpu(FarPtr),
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call { call, caller } => write!(f, "unsupported call {call}, from {caller}"),
            Self::Dos(message) => f.write_str(message),
            Self::Device { name, port } => {
                write!(f, "the program tried a {name} at port {port:X}h, and this machine has none")
            }
            Self::Absent(name) => write!(f, "the program asked for {name}, which this machine lacks"),
            Self::OtherAdapter(AdapterKind::Cga) => f.write_str(
                "the program sets up a CGA's registers; if the picture is wrong, try --adapter cga",
            ),
            Self::OtherAdapter(AdapterKind::Vga) => {
                f.write_str("the program asked for an EGA or VGA mode, which a CGA lacks; try --adapter vga")
            }
            Self::LaterCpu(at) => write!(
                f,
                "the code at {at} may be meant for a later CPU or a coprocessor; try --machine {}",
                Profile::DEFAULT.name
            ),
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
            Notice::Device { name, .. } | Notice::Absent(name) => name,
            Notice::OtherAdapter(_) => "adapter",
            Notice::LaterCpu(_) => "CPU",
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
