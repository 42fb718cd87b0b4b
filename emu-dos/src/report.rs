//! What DOS has to tell the frontend, the comparer and the debugger.

use crate::{DosPath, Program};

/// Bounds on what piles up when nobody collects it.
const MAX_OUTPUT: usize = 16 << 20;
const MAX_REPORTS: usize = 1 << 20;

/// Something that the guest did. See [`crate::Dos::set_reporting`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report {
    FileRead(DosPath),
    /// Created, written, cut short, renamed (under both names) or deleted.
    FileWritten(DosPath),
    DateRead,
    TimeRead,
    Loaded(Program),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Outbox {
    pub output: Vec<u8>,
    pub error_output: Vec<u8>,
    pub is_reporting: bool,
    pub reports: Vec<Report>,
}

impl Outbox {
    pub fn print(&mut self, bytes: &[u8], is_error: bool) {
        let stream = if is_error { &mut self.error_output } else { &mut self.output };
        if stream.len() < MAX_OUTPUT {
            stream.extend_from_slice(bytes);
        }
    }

    pub fn report(&mut self, report: impl FnOnce() -> Report) {
        if self.is_reporting && self.reports.len() < MAX_REPORTS {
            self.reports.push(report());
        }
    }
}
