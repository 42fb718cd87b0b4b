//! Jumps over loops that only wait, to exactly the state that running them would give.
//!
//! Now and then a [`Probe`] follows the CPU instruction by instruction. If it comes round to the same place in
//! the same state, having only read things that stay as they are for a while, then every further round until that
//! while is over will do the same, and only the clock and the instruction count need to move. A loop that reads the
//! timer never has the same state twice, so a `Countdown` shows that its readings make no difference. When to
//! probe is a guess that is not saved, because it cannot change a result.

mod countdown;
mod linear;
mod probe;
mod rounds;
mod taint;

use emu_core::{Observer, Time};
use emu_dos::Drives;

use self::probe::Probe;
use self::rounds::{Round, Rounds, State, Verdict};
use crate::board::keyboard_controller::KeyboardController;
use crate::{Machine, Statistics, Stop};

/// A probe costs about as much as running 200 µs, so it is tried less often each time that it finds nothing.
const SOONEST: Time = Time::from_micros(25);
const LATEST: Time = Time::from_millis(12);
/// Rounds that are run after a jump, to replace what the loop last read from the display or the timer.
const SPARE_ROUNDS: u64 = 2;

#[derive(Clone, Copy, Default)]
pub(super) struct Schedule {
    pub off: bool,
    next: Time,
    interval: Time,
}

impl Schedule {
    /// When the run should stop for a probe.
    pub fn due(&self, observer: Option<&dyn Observer>) -> Time {
        let declined = observer.map(Observer::interest).is_some_and(|it| it.everything || it.every_round);
        if self.off || declined { Time::NEVER } else { self.next }
    }

    fn again(&mut self, from: Time, found: bool) {
        self.interval = if found { SOONEST } else { (self.interval * 2).clamp(SOONEST, LATEST) };
        self.next = from + self.interval;
    }
}

impl Machine {
    /// Runs a few rounds of whatever loop the CPU is in and, if it only waits, jumps over the rest.
    pub(super) fn probe(
        &mut self,
        until: Time,
        drives: &Drives,
        observer: Option<&mut dyn Observer>,
    ) -> Option<Stop> {
        self.board.advance(self.now());
        // Until then no interrupt comes, and the keyboard, the mouse and the tick count stay as they are.
        let quiet = self.board.quiet_until().min(self.next_check).min(until);
        if self.cpu.is_halted() {
            self.idle.next = quiet.max(self.now()) + SOONEST;
            return None;
        }
        let mut probe = Probe::new(&self.cpu, self.board.video.status_port(), observer);
        let mut rounds = Rounds::default();
        let (effects, mut start) = (self.effects(), self.statistics());
        let skipped_to = loop {
            let stop = self.advance(quiet, drives, Some(&mut probe));
            if stop.is_some() && !probe.stopped_it() {
                self.idle.again(self.now(), false);
                return stop;
            }
            if probe.has_failed() || self.effects() != effects || self.now() >= quiet || self.end.is_some() {
                break None;
            }
            let Some(status) = probe.take_round() else { continue };
            let (end, ram, mut registers) = (self.statistics(), self.ram.bytes(), self.cpu.registers);
            let timer = probe.countdown.as_mut();
            let timer = timer.map(|it| it.end_round(&mut registers, ram, &self.board.pit, end.elapsed));
            let (readings, until) = timer.unzip();
            let readings = readings.unwrap_or_default();
            let mut memory = probe.changes(ram);
            memory.retain(|&(address, _)| !readings.covers(address));
            let spare = readings.depth as u64 + SPARE_ROUNDS;
            let round = Round {
                start,
                end,
                status,
                state: State { cpu: self.cpu.phase(registers), memory, readings },
            };
            let verdict = match until {
                Some(until) => rounds.add_timed(round, until),
                None => rounds.add(round, &self.board.video),
            };
            match verdict {
                Verdict::Undecided => start = end,
                Verdict::Works => break None,
                Verdict::WaitsUntil(time) => break self.skip(start, time.min(quiet), spare, &mut probe),
            }
        };
        self.idle.again(skipped_to.unwrap_or(self.now()), skipped_to.is_some());
        None
    }

    /// Repeats the round since `start` as often as fits before `end`, but for `spare` times.
    fn skip(&mut self, start: Statistics, end: Time, spare: u64, probe: &mut Probe<'_>) -> Option<Time> {
        let now = self.statistics();
        let period = now.elapsed - start.elapsed;
        let end = end.min(probe.skip_limit(now.elapsed, period));
        let rounds = ((end - now.elapsed) / period).checked_sub(spare)?;
        probe.skipped(rounds, period);
        self.cpu.skip(period * rounds, (now.instructions - start.instructions) * rounds);
        self.board.key_polls += (now.key_polls - start.key_polls) * rounds;
        Some(end)
    }

    /// Changes whenever a service, or a read that takes a byte from the keyboard, does what a probe cannot see.
    fn effects(&self) -> (u64, KeyboardController) {
        (self.bios_effects + self.dos.generation(), self.board.keyboard_controller.clone())
    }
}
