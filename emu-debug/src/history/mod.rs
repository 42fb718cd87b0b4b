//! The past of a run: snapshots, and a log of all that was done to the machine from outside.
//!
//! The machine is a pure function of its inputs, so any earlier state is an earlier snapshot run forwards.
//! A state includes the edits made at its time. An edit made in the past starts a new future.

mod store;

use emu_core::{Memory, Observer, Registers, Time};
use emu_dos::Drives;
use emu_machine::{Input, Machine, Stop};
use emu_vga::PlaneBytes;

use self::store::{Blob, Store};
use crate::calls::CallStack;

/// The memory that a history may take, unless its first and last snapshots alone need more.
pub const MEMORY_CAP: usize = 192 << 20;
const MOST_SNAPSHOTS: usize = 4096;
/// A snapshot is due after this much running, or this long with skipped waits included.
const BUSY_SPACING: Time = Time::from_millis(100);
const IDLE_SPACING: Time = Time::from_secs(1);

#[derive(Debug, thiserror::Error)]
#[error("a snapshot of the machine failed: {0}")]
pub struct SnapshotError(#[from] postcard::Error);

type Result<T> = std::result::Result<T, SnapshotError>;

/// Something done to the machine from outside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    /// Queues input for this time, or for now if that has passed.
    Input(Time, Input),
    Registers(Box<Registers>),
    /// Stores bytes from a linear address.
    Memory(u32, Vec<u8>),
}

impl Edit {
    fn apply(&self, machine: &mut Machine) {
        match self {
            &Self::Input(at, input) => machine.queue_input(at, input),
            Self::Registers(registers) => machine.cpu_mut().registers = **registers,
            Self::Memory(start, bytes) => {
                let mut memory = machine.memory();
                (*start..=u32::MAX).zip(bytes).for_each(|(linear, &byte)| memory.store(linear, byte));
            }
        }
    }
}

struct Snapshot {
    time: Time,
    state: Blob,
    calls: Option<CallStack>,
    /// At least the bits of video memory that were written since the snapshot before, if that is known.
    written: Option<Blob>,
}

pub struct History {
    first: Snapshot,
    /// In order of time.
    later: Vec<Snapshot>,
    edits: Vec<(Time, Edit)>,
    store: Store,
    /// What the call stacks take.
    notes_size: usize,
    cap: usize,
    /// The machine's count of skipped time at the last snapshot.
    waited: Time,
}

impl History {
    /// A history that begins with `machine` as it is.
    pub fn new(machine: &Machine) -> Result<Self> {
        Self::with_cap(machine, MEMORY_CAP)
    }

    pub fn with_cap(machine: &Machine, cap: usize) -> Result<Self> {
        let mut store = Store::default();
        let state = store.serialize(machine, &Blob::default())?;
        let first = Snapshot { time: machine.now(), state, calls: None, written: None };
        let waited = machine.statistics().waited;
        Ok(Self { first, later: Vec::new(), edits: Vec::new(), store, notes_size: 0, cap, waited })
    }

    /// The earliest time that can be reached.
    pub fn start(&self) -> Time {
        self.first.time
    }

    /// The bytes of memory in use.
    pub fn size(&self) -> usize {
        self.store.size() + self.notes_size + size_of_val(&self.later[..]) + size_of_val(&self.edits[..])
    }

    pub fn snapshots(&self) -> usize {
        1 + self.later.len()
    }

    /// Each with the time at which it was made.
    pub fn edits(&self) -> &[(Time, Edit)] {
        &self.edits
    }

    /// Takes a snapshot if one is due. Call it after each slice of a run.
    pub fn record(&mut self, machine: &mut Machine) -> Result<()> {
        if self.is_due(machine) { self.keep(machine, None) } else { Ok(()) }
    }

    /// Makes an edit and logs it. Whatever lay in the machine's future is forgotten.
    pub fn edit(&mut self, machine: &mut Machine, edit: Edit) -> Result<()> {
        self.edit_with(machine, None, Some(edit))
    }

    /// Forgets the machine's future, as after a rewind from which play goes on afresh.
    pub fn truncate(&mut self, machine: &mut Machine) -> Result<()> {
        self.edit_with(machine, None, None)
    }

    /// The machine at the first instruction boundary at or after `time`. Like a loaded state, it has its sound
    /// off and nothing waiting to be taken.
    pub fn seek(&self, time: Time, drives: &Drives) -> Result<Machine> {
        let mut machine = self.at(self.index_at(time)).restore()?;
        self.run(&mut machine, time, drives, None);
        discard_output(&mut machine);
        Ok(machine)
    }

    /// [`Machine::run_until`], with each logged edit made again as its time is reached.
    pub fn run(
        &self,
        machine: &mut Machine,
        until: Time,
        drives: &Drives,
        mut observer: Option<&mut dyn Observer>,
    ) -> Stop {
        loop {
            let coming = &self.edits[self.edits.partition_point(|&(time, _)| time <= machine.now())..];
            let next = coming.first().map_or(Time::NEVER, |&(time, _)| time);
            let lent = observer.as_mut().map(|observer| &mut **observer as &mut dyn Observer);
            let stop = machine.run_until(until.min(next), drives, lent);
            let now = machine.now();
            coming.iter().take_while(|&&(time, _)| time <= now).for_each(|(_, edit)| edit.apply(machine));
            if stop != Stop::Deadline || now >= until {
                return stop;
            }
        }
    }

    pub(crate) fn is_due(&self, machine: &Machine) -> bool {
        let elapsed = machine.now() - self.at(self.index_at(machine.now())).time;
        elapsed >= IDLE_SPACING || elapsed - (machine.statistics().waited - self.waited) >= BUSY_SPACING
    }

    /// Takes a snapshot now, in place of any other of this time.
    pub(crate) fn keep(&mut self, machine: &mut Machine, calls: Option<&CallStack>) -> Result<()> {
        let (time, index) = (machine.now(), self.index_at(machine.now()));
        let before = index.checked_sub(1).map_or(&self.first, |index| &self.later[index]);
        let state = self.store.serialize(machine, &before.state)?;
        let written = match self.later.get(index) {
            _ if before.time == time => before.written.as_ref().map(|marks| self.store.copy(marks)),
            Some(after) => after.written.as_ref().map(|marks| self.store.copy(marks)),
            None => machine
                .video()
                .written()
                .map(|marks| self.store.bytes(marks, before.written.as_ref().unwrap_or(&Blob::default()))),
        };
        let replaces = before.time == time;
        if index == self.later.len() {
            machine.video_mut().mark_writes(true);
        }
        self.waited = machine.statistics().waited;
        self.notes_size += calls.map_or(0, CallStack::size);
        let snapshot = Snapshot { time, state, calls: calls.cloned(), written };
        if replaces {
            let slot = index.checked_sub(1).map_or(&mut self.first, |index| &mut self.later[index]);
            let old = std::mem::replace(slot, snapshot);
            self.release(old);
        } else {
            self.later.insert(index, snapshot);
        }
        while self.later.len() > 1 && (self.size() > self.cap || self.later.len() >= MOST_SNAPSHOTS) {
            self.thin(time);
        }
        Ok(())
    }

    pub(crate) fn edit_with(
        &mut self,
        machine: &mut Machine,
        calls: Option<&CallStack>,
        edit: Option<Edit>,
    ) -> Result<()> {
        let now = machine.now();
        self.edits.truncate(self.edits.partition_point(|&(time, _)| time <= now));
        if let Some(edit) = edit {
            edit.apply(machine);
            self.edits.push((now, edit));
        }
        if self.at(self.later.len()).time >= now {
            self.keep(machine, calls)?;
            for snapshot in self.later.split_off(self.index_at(now)) {
                self.release(snapshot);
            }
        }
        Ok(())
    }

    /// The time of the last snapshot at or before `time`, or else of the first.
    pub(crate) fn snapshot_time(&self, time: Time) -> Time {
        self.at(self.index_at(time)).time
    }

    /// That snapshot.
    pub(crate) fn restore(&self, time: Time) -> Result<(Machine, CallStack)> {
        let snapshot = self.at(self.index_at(time));
        let machine = snapshot.restore()?;
        let calls = snapshot.calls.clone().unwrap_or_else(|| CallStack::recover(&machine));
        Ok((machine, calls))
    }

    /// Whether `bytes` may have been written between that snapshot and the next.
    pub(crate) fn may_write(&self, time: Time, bytes: PlaneBytes) -> bool {
        let marks = self.later.get(self.index_at(time)).and_then(|next| next.written.as_ref());
        marks.is_none_or(|marks| bytes.is_marked(|index| marks.byte(index)))
    }

    /// Counts the first snapshot as 0.
    fn index_at(&self, time: Time) -> usize {
        self.later.partition_point(|snapshot| snapshot.time <= time)
    }

    fn at(&self, index: usize) -> &Snapshot {
        index.checked_sub(1).map_or(&self.first, |index| &self.later[index])
    }

    /// Drops the snapshot whose loss leaves the smallest gap for its distance from `focus`. The gaps then grow
    /// as the square root of their age, so that even the oldest stay short.
    fn thin(&mut self, focus: Time) {
        let harm = |&index: &usize| {
            let [before, this, after] = [0, 1, 2].map(|step| self.at(index + step).time.ticks());
            let distance = this.abs_diff(focus.ticks()).saturating_add(IDLE_SPACING.ticks());
            if this == focus.ticks() { u64::MAX } else { (after - before) / distance.isqrt() }
        };
        let Some(index) = (0..self.later.len() - 1).min_by_key(harm) else { return };
        let dropped = self.later.remove(index);
        let next = &mut self.later[index].written;
        let both = dropped.written.as_ref().zip(next.as_ref());
        let merged = both.map(|(first, second)| self.store.union(first, second));
        if let Some(old) = std::mem::replace(next, merged) {
            self.store.release(old);
        }
        self.release(dropped);
    }

    fn release(&mut self, snapshot: Snapshot) {
        self.notes_size -= snapshot.calls.as_ref().map_or(0, CallStack::size);
        [snapshot.state].into_iter().chain(snapshot.written).for_each(|blob| self.store.release(blob));
    }
}

impl Snapshot {
    fn restore(&self) -> Result<Machine> {
        Ok(postcard::from_bytes(&self.state.to_vec())?)
    }
}

/// Drops what a re-execution put out, since the first execution has passed it on.
pub(crate) fn discard_output(machine: &mut Machine) {
    machine.take_console();
    machine.take_notices();
    machine.dos_mut().take_error_output();
    machine.dos_mut().take_changes();
}
