//! DOS's state, and what the rest of the emulator may ask of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use emu_core::{FarPtr, Memory, Registers, Time};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::call::Call;
use crate::clock::Calendar;
use crate::console::Console;
use crate::fs::{Change, Disk, DosPath, Drives, Name, Overlay};
use crate::handles::{OpenFile, Target};
use crate::process::Program;
use crate::report::{Outbox, Report};
use crate::rom::{Stub, TRAPS};
use crate::shell::Shell;
use crate::unsaved::Unsaved;

/// What DOS keeps outside guest memory. Memory blocks, PSPs, searches and the swappable data area are inside.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dos {
    pub(crate) overlay: Overlay,
    /// By drive. A drive that is absent is at its root.
    pub(crate) current_directories: BTreeMap<u8, DosPath>,
    /// The directories that searches and FCBs refer to, by number.
    pub(crate) numbered_directories: Arc<Vec<DosPath>>,
    /// The system file table.
    pub(crate) files: BTreeMap<u8, OpenFile>,
    pub(crate) added_devices: Vec<Name>,
    pub(crate) console: Console,
    pub(crate) calendar: Calendar,
    pub(crate) programs: Vec<Program>,
    /// The command interpreters that are running, by PSP.
    pub(crate) shells: BTreeMap<u16, Shell>,
    pub(crate) allocation_strategy: u8,
    pub(crate) verify: bool,
    #[serde(skip)]
    pub(crate) outbox: Unsaved<Outbox>,
    #[serde(skip)]
    generation: Unsaved<u64>,
}

/// What one service trap did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// The work, in clocks of a 386.
    pub clocks: u32,
    /// Time spent waiting for the disk.
    pub disk: Time,
    pub event: Event,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Event {
    #[default]
    None,
    /// A read is blocked, and is about to poll the keyboard again.
    WaitingForKey,
    /// The first program has ended, with this code.
    Exited(u8),
    Unsupported {
        call: String,
        caller: FarPtr,
    },
    /// Something that the user should hear of, once: a limit that was reached, or a program that cannot run.
    Warning(String),
    /// The program looked for this driver, and was left to find that it is not there.
    Absent(&'static str),
    /// DOS cannot go on.
    Fault(String),
}

impl Dos {
    /// Carries out service trap `id`. IP is already past the trap.
    pub fn service(
        &mut self,
        id: u16,
        registers: &mut Registers,
        memory: &mut dyn Memory,
        drives: &Drives,
    ) -> Outcome {
        let Some(stub) = Stub::from_index(id.wrapping_sub(*TRAPS.start())) else { return Outcome::default() };
        let mut call = Call::new(self, registers, memory, drives);
        call.enter(stub);
        let Call { outcome, is_pure, .. } = call;
        *self.generation += u64::from(!is_pure);
        outcome
    }

    /// Moves whenever a service may have changed this state. Polls of the keyboard and clock leave it.
    pub fn generation(&self) -> u64 {
        *self.generation
    }

    /// Makes a character device of this name exist, for programs that look for its driver.
    pub fn add_device(&mut self, name: &str) {
        self.added_devices.extend(Name::new(name));
    }

    /// What has been written to the console, other than through handle 2, in code page 437.
    pub fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.outbox.output)
    }

    /// What has been written to the console through handle 2.
    pub fn take_error_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.outbox.error_output)
    }

    /// What the guest has closed, committed, renamed or removed since the last call, in the order to apply it.
    pub fn take_changes(&mut self) -> Vec<Change> {
        self.overlay.take_changes()
    }

    /// Adds the files that are written but still open to the next [`Self::take_changes`].
    pub fn flush_files(&mut self, drives: &Drives) {
        let mut disk = Disk { overlay: &mut self.overlay, drives };
        disk.overlay.dirty_files().iter().for_each(|path| disk.publish(path));
    }

    /// A file as the guest would now read it.
    pub fn read_file(&self, path: &DosPath, drives: &Drives) -> Option<Vec<u8>> {
        self.overlay.read(drives, path, 0, usize::MAX)
    }

    /// Whether `path` is a file of the folder that the guest has neither changed nor removed.
    pub fn reads_original(&self, path: &DosPath, drives: &Drives) -> bool {
        self.overlay.is_original(drives, path)
    }

    pub fn is_open(&self, path: &DosPath) -> bool {
        self.files.values().any(|file| matches!(&file.target, Target::File(open) if open == path))
    }

    pub fn set_reporting(&mut self, on: bool) {
        self.outbox.is_reporting = on;
    }

    pub fn take_reports(&mut self) -> Vec<Report> {
        std::mem::take(&mut self.outbox.reports)
    }

    /// The programs that are running or resident, in the order of their loading.
    pub fn programs(&self) -> &[Program] {
        &self.programs
    }

    /// The date when DOS last looked at the tick count.
    pub fn date(&self) -> Date {
        self.calendar.date()
    }

    pub fn set_date(&mut self, date: Date) {
        self.calendar = Calendar::new(date);
        *self.generation += 1;
    }
}
