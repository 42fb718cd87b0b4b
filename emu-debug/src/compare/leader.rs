//! Side A, which runs by the script and notes down all that B must be given to keep in step.

use emu_core::Time;
use emu_machine::Machine;

use super::record::{Beat, Delivery, Due, Ending, Leg, Mark};
use super::side::{Halt, Side};
use super::timeline::{Clock, Tail};
use super::watch::{Alarms, Held, Look};

/// How long past the limit a step is given to finish.
pub const GRACE: Time = Time::from_secs(10);
/// A longer step is sent in parts.
const LEG_LENGTH: usize = 4096;
/// A program with handlers of its own is given ticks and keys at a clock, at the start of a step, or once it
/// has looked at nothing but the keyboard this many times. Builds differ in how often they read one variable.
const KEY_LOOP: u64 = 64;
/// Or once its input has been held for this long.
const LONGEST_HOLD: Time = Time::from_millis(100);

#[derive(Clone)]
pub struct Leader {
    pub(super) side: Side,
    pub(super) limit: Time,
    leg: Leg,
    /// Where in `leg` each clock's present wait is.
    open: [Option<usize>; Clock::ALL.len()],
    /// The poll that ended the last step, and begins this one.
    held: Option<Held>,
    /// When input could last have been given.
    last_chance: Time,
    is_past_limit: bool,
    is_done: bool,
}

impl Leader {
    pub(super) fn new(side: Side, limit: Time) -> Self {
        let (leg, open, last_chance) = Default::default();
        Self { side, limit, leg, open, held: None, last_chance, is_past_limit: false, is_done: false }
    }

    pub fn machine(&self) -> &Machine {
        &self.side.machine
    }

    /// Whether it has given its last leg.
    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// Ends the comparison at the next wait.
    pub fn stop(&mut self) {
        self.limit = self.limit.min(self.side.now());
    }

    /// The next leg, unless `until` comes first or there are no more.
    pub fn leg(&mut self, until: Time) -> Option<Leg> {
        while !self.is_done {
            self.arm();
            let halt = match self.held.take() {
                Some(held) => Halt::Poll(held),
                None => self.side.run(until.min(self.limit + GRACE)),
            };
            self.leg.defers |= self.side.watch.defers;
            let (ending, lead) = match halt {
                Halt::Poll(held) => match self.poll(held) {
                    Some(ending) => (ending, held.lead),
                    None if self.leg.len() >= LEG_LENGTH => return Some(self.cut()),
                    None => continue,
                },
                Halt::Ended(ending) => (ending, Time::ZERO),
                Halt::Deadline if self.side.now() < self.limit + GRACE => return None,
                Halt::Deadline => (self.side.unfinished(), Time::ZERO),
            };
            Clock::ALL.into_iter().for_each(|clock| self.close(clock));
            let mut end = self.side.end(ending, lead);
            end.is_last |= self.is_past_limit;
            self.is_past_limit = end.ending == Ending::Limit;
            self.is_done = end.is_last;
            return Some(Leg { end: Some(Box::new(end)), ..self.cut() });
        }
        None
    }

    fn cut(&mut self) -> Leg {
        self.open = Default::default();
        Leg { until: self.side.now(), ..std::mem::take(&mut self.leg) }
    }

    fn arm(&mut self) {
        let has_input = self.side.machine.has_withheld();
        let position = match () {
            _ if has_input && self.side.hooks_input() => Time::ZERO,
            _ if self.is_past_limit => Time::NEVER,
            _ => self.limit,
        };
        let key_polls = if has_input { 0 } else { u64::MAX };
        self.side.watch.alarms = Alarms { position, key_polls, blocked: false, owed: [Time::ZERO; 2] };
    }

    /// Sees a poll through, unless it ends the step.
    fn poll(&mut self, held: Held) -> Option<Ending> {
        let look = held.look;
        let has_changed = |side: &mut Side| look.is_wait() && side.has_changed();
        if has_changed(&mut self.side) {
            self.give_ticks(held, Due::default());
        } else {
            self.give(held);
        }
        if has_changed(&mut self.side) {
            self.held = Some(held);
            return Some(Ending::Wait);
        }
        self.side.release(held);
        (look.is_wait() && !self.is_past_limit && self.side.now() >= self.limit).then_some(Ending::Limit)
    }

    /// Gives the program the ticks and input that it may have at this poll, and notes the start of a wait.
    fn give(&mut self, held: Held) {
        let (look, now, timeline) = (held.look, self.side.now(), self.side.timeline());
        let fresh = match look {
            Look::Clock(clock) if timeline.is_fresh(clock) => Some(clock),
            _ => None,
        };
        let is_first = timeline.key_looks == 0 && timeline.timing(now).length == Time::ZERO;
        let is_steady =
            !matches!(look, Look::Input | Look::Keystroke) || timeline.key_looks_in_a_row >= KEY_LOOP;
        let when_idle = look == Look::Nothing;
        let time = (fresh.is_none() && !when_idle).then_some(now);
        let (key_polls, key_turns) = (timeline.key_polls, timeline.key_turns);
        if is_steady {
            self.give_ticks(held, Due { time, when_idle, ..Due::default() });
        }
        let takes_input = match self.side.hooks_input() {
            true => is_steady || is_first || now - self.last_chance >= LONGEST_HOLD,
            false => look.is_at_keys(),
        };
        if takes_input && look != Look::Clock(Clock::Shared) {
            self.last_chance = now;
            let time = time.filter(|_| !matches!(look, Look::Input | Look::Keystroke));
            // Builds differ in how often they read a handler's variable, so what comes at a clock goes by that alone.
            let key_polls = if matches!(look, Look::Clock(_)) { 0 } else { key_polls };
            let (at_look, was_seen) = (!matches!(look, Look::Blocked | Look::Clock(_)), look.is_at_keys());
            let at_keystroke = look == Look::Keystroke;
            self.give_input(
                held,
                Due { time, key_polls, key_turns, at_look, when_idle, was_seen, at_keystroke },
            );
        }
        if let Some(clock) = fresh {
            self.close(clock);
            self.side.watch.timeline.begin(clock, None);
            self.open[clock as usize] = Some(self.leg.waits.len());
            let clocks = self.side.machine.clocks(held.lead);
            self.leg.waits.push((clock, Mark { clocks, end: Time::NEVER, tail: Tail::default() }));
        }
    }

    fn give_ticks(&mut self, held: Held, due: Due) {
        if self.side.watch.owed > 0 {
            let length = self.side.pay_ticks();
            self.leg.beats.push(Beat { length, due, clocks: self.side.machine.clocks(held.lead) });
        }
    }

    fn give_input(&mut self, held: Held, due: Due) {
        let mut signals = Vec::new();
        // A slow handler must not be kept busy by repeats for ever.
        while let Some(signal) =
            (signals.len() < LEG_LENGTH).then(|| self.side.machine.take_withheld()).flatten()
        {
            self.side.signal(signal, held);
            signals.push(signal);
        }
        if !signals.is_empty() {
            self.leg.inputs.push(Delivery { signals, due, clocks: self.side.machine.clocks(held.lead) });
        }
    }

    /// Notes how the wait on a clock ended.
    fn close(&mut self, clock: Clock) {
        let wait = self.side.timeline().wait(clock);
        if let Some((_, mark)) =
            self.open[clock as usize].take().and_then(|index| self.leg.waits.get_mut(index))
        {
            (mark.end, mark.tail) = (wait.end.max(mark.clocks.time), wait.tail);
        }
    }
}

impl Iterator for Leader {
    type Item = Leg;

    fn next(&mut self) -> Option<Leg> {
        self.leg(Time::NEVER)
    }
}
