//! Side B within one step: it is given the leader's clocks, ticks and input at the matching polls.

use std::collections::VecDeque;

use emu_core::Time;
use emu_machine::Clocks;

use super::record::{Beat, Delivery, Due, End, Leg, Mark};
use super::side::Side;
use super::timeline::{Clock, LONE};
use super::watch::{Alarms, Held, Look};

/// What came in the middle of a wait is given this much sooner, lest the wait end a poll early and miss it.
/// Two waits that end this close together are the same.
pub const EARLY: Time = Time::from_micros(300);
/// The clocks then jump ahead, which must not pass over a retrace.
const EARLY_FOR_BEAM: Time = Time::from_micros(20);
/// A wait that outlasts the leader's by this much is a longer wait.
const LATE: Time = Time::from_millis(1);
/// Input that the leader got at a clock comes this much later to a program that only looks at the keyboard.
const OVERDUE: Time = Time::from_millis(20);
/// No more of a long step is read while this much is in hand.
const WINDOW: usize = 8192;
/// When the window is full, waits this far behind are taken to have no match.
const STALE: Time = Time::from_secs(1);

#[derive(Clone)]
pub struct Replay {
    pub side: Side,
    pub held: Option<Held>,
    waits: [VecDeque<Mark>; Clock::ALL.len()],
    beats: VecDeque<Beat>,
    inputs: VecDeque<Delivery>,
    /// The leader's wait that each clock's present wait is matched with.
    matched: [Option<Mark>; Clock::ALL.len()],
    /// The clocks that were last set.
    clocks: Clocks,
    /// The part of the leader's ticks, in clocks of the timer, that did not make up one of ours.
    credit: u64,
    leader_defers: bool,
    /// How far the leader has been heard from, and how its step ended.
    pub until: Time,
    pub end: Option<Box<End>>,
    /// Counting polls has failed, so input goes by position, and at the latest after this many polls.
    pub hurry: Option<u64>,
    /// The count of looks at the keyboard when input that the leader got at one was last given at none.
    unseen: Option<u64>,
    /// Some wait of this step did not end where the leader's did.
    has_strayed: bool,
}

impl Replay {
    pub fn new(side: Side) -> Self {
        Self {
            clocks: side.machine.clocks(Time::ZERO),
            until: side.now(),
            side,
            held: None,
            waits: Default::default(),
            beats: VecDeque::new(),
            inputs: VecDeque::new(),
            matched: Default::default(),
            credit: 0,
            leader_defers: false,
            end: None,
            hurry: None,
            unseen: None,
            has_strayed: false,
        }
    }

    pub fn len(&self) -> usize {
        self.waits.iter().map(VecDeque::len).sum::<usize>() + self.beats.len() + self.inputs.len()
    }

    /// Whether it has room for more of a step that has not been heard to the end.
    pub fn wants_more(&mut self) -> bool {
        if self.end.is_none() && self.len() >= WINDOW {
            self.forget_waits(self.side.position() - STALE);
        }
        self.end.is_none() && (self.len() < WINDOW || self.side.position() >= self.until)
    }

    fn forget_waits(&mut self, before: Time) {
        for (clock, waits) in Clock::ALL.into_iter().zip(&mut self.waits) {
            while let Some(mark) = waits.pop_front_if(|mark| mark.clocks.time < before) {
                self.has_strayed |= mark.end > self.side.timeline().wait(clock).end + EARLY;
            }
        }
    }

    /// Whether the wait on this clock has ended where the leader's is known to have.
    fn ends_alike(&self, clock: Clock) -> bool {
        let wait = self.side.timeline().wait(clock);
        match self.matched[clock as usize] {
            _ if clock == Clock::Shared => true,
            Some(mark) => wait.end.max(mark.end) <= wait.end.min(mark.end) + EARLY,
            None => wait.polls == 0,
        }
    }

    /// Whether every wait of a step that is over ended where the leader's did. The sides may then still count
    /// their waiting differently, since a short pause can be waiting to one and computing to the other.
    pub fn has_kept_pace(&self) -> bool {
        !self.has_strayed && Clock::ALL.into_iter().all(|clock| self.ends_alike(clock))
    }

    pub fn add(&mut self, leg: Leg) {
        leg.waits.into_iter().for_each(|(clock, mark)| self.waits[clock as usize].push_back(mark));
        self.beats.extend(leg.beats);
        self.inputs.extend(leg.inputs);
        self.leader_defers |= leg.defers;
        (self.until, self.end) = (leg.until, leg.end);
    }

    pub fn has_input(&self) -> bool {
        !self.inputs.is_empty()
    }

    /// Whether some input is due at a poll of the keyboard other than the first, which may never be made.
    pub fn counts_polls(&self) -> bool {
        self.hurry.is_none() && self.inputs.iter().any(|input| input.due.key_polls > 0)
    }

    /// Whether input that the leader found by looking has had no look of ours to find it.
    pub fn has_missed_input(&self) -> bool {
        self.unseen == Some(self.side.timeline().key_looks)
            || self.inputs.iter().any(|it| was_looked_for(it.due))
    }

    /// The position and count of polls at which the next input is due.
    fn input_due(&self) -> Option<Due> {
        let input = self.inputs.front()?;
        let at_look = input.due.at_look && input.due.was_seen;
        Some(self.hurry.map_or(input.due, |last| Due {
            at_look,
            time: Some(input.due.time.unwrap_or(input.clocks.time)),
            key_polls: if at_look { input.due.key_polls.min(last) } else { 0 },
            ..input.due
        }))
    }

    fn timed_beat(&self) -> Option<(Time, Time)> {
        self.beats.iter().find_map(|beat| Some((beat.due.time?, beat.clocks.time)))
    }

    /// The position from which a wait on the tick count has outlasted the leader's, and needs ticks of its own.
    fn outlasts_at(&self) -> Time {
        self.matched[Clock::Ticks as usize].map_or(self.clocks.time, |mark| mark.end) + LATE
    }

    pub fn arm(&mut self, wants_first_look: bool, limit: Time) {
        let input = self.input_due();
        let key_polls = self.side.timeline().key_polls;
        let input_time =
            input.and_then(|due| due.time.filter(|_| self.hurry.is_some() || key_polls >= due.key_polls));
        let at_clock = self.inputs.front().filter(|it| it.due.is_at_clock()).map(|it| it.clocks.time);
        let times = [input_time, at_clock, self.timed_beat().map(|(time, _)| time), Some(limit)];
        let counted =
            input.filter(|due| due.at_look || due.key_polls > key_polls).map(|due| match due.at_look {
                true => due.key_polls,
                false => due.key_polls - 1,
            });
        // The poll that makes the count is yet to pass, so the next one of any kind must be looked at.
        let is_close = input.is_some_and(|due| due.time.is_some() && due.key_polls == key_polls + 1);
        let position =
            times.into_iter().flatten().chain(input.and_then(|due| due.time.filter(|_| is_close))).min();
        self.side.watch.alarms = Alarms {
            position: position.map_or(Time::NEVER, |time| time - early(self.side.watch.last_look)),
            key_polls: if wants_first_look { 0 } else { counted.unwrap_or(u64::MAX) },
            blocked: input.is_some(),
            owed: if self.leader_defers { [self.outlasts_at(), Time::NEVER] } else { [Time::ZERO; 2] },
        };
    }

    /// Gives the program what the leader had by its matching poll.
    pub fn keep_up(&mut self, held: Held) {
        if !self.leader_defers {
            self.side.pay_ticks();
        }
        if let Look::Clock(clock) = held.look
            && self.begin_wait(clock, held)
        {
            return;
        }
        let timeline = self.side.timeline();
        let (position, key_polls, key_turns) =
            (timeline.position(self.side.now()), timeline.key_polls, timeline.key_turns);
        let is_turning = timeline.key_looks_in_a_row == 0;
        // What came in the leader's next wait on this clock is not yet due, unless ours goes on regardless.
        let next_wait = match held.look {
            Look::Clock(clock) => self.waits[clock as usize].front().map(|mark| mark.clocks.time),
            _ => None,
        };
        let early = if held.look == Look::Clock(Clock::Ticks) && held.reads_at.is_some() {
            Time::ZERO
        } else {
            early(held.look)
        };
        let has_come = |time: Time| match next_wait {
            Some(next) if time >= next => position >= time + LATE,
            _ => position + early >= time,
        };
        let is_idle = held.look == Look::Nothing;
        let input = self.input_due().zip(self.inputs.front()).filter(|(due, input)| {
            if due.is_at_clock() && matches!(held.look, Look::Input | Look::Keystroke) {
                let is_next_turn =
                    is_turning && key_turns >= due.key_turns && position + EARLY >= input.clocks.time;
                return is_next_turn || position >= input.clocks.time + OVERDUE;
            } else if due.is_at_clock()
                && held.look != Look::Blocked
                && key_turns < due.key_turns
                && position < input.clocks.time + EARLY
            {
                return false;
            }
            let is_counted = key_polls >= due.key_polls;
            let is_too_soon = held.look == Look::Keystroke && !due.at_keystroke && self.hurry.is_none();
            held.look == Look::Blocked
                || is_idle && due.when_idle
                || is_counted && due.at_look && held.look.is_at_keys() && !is_too_soon
                || (is_counted || self.hurry.is_some()) && !is_idle && due.time.is_some_and(has_come)
        });
        let beat = match self.beats.front() {
            Some(beat) if is_idle => beat.due.when_idle.then_some(beat.clocks.time),
            _ => self.timed_beat().filter(|&(time, _)| has_come(time)).map(|(_, time)| time),
        };
        let needs_tick = held.look == Look::Clock(Clock::Ticks) && self.side.watch.owed > 0;
        if let Some((_, input)) = input {
            let time = input.clocks.time;
            self.forget_waits(time);
            self.catch_up(time, held);
            // More may be due at this same poll.
            if held.look.is_at_keys() && held.look != Look::Blocked && self.hurry.is_some() {
                while self.input_due().is_some_and(|due| due.at_look && key_polls >= due.key_polls) {
                    self.catch_up(self.inputs.front().map_or(time, |input| input.clocks.time), held);
                }
            }
        } else if let Some(time) = beat {
            self.catch_up(time, held);
        } else if needs_tick && position >= self.outlasts_at() {
            self.side.pay_ticks();
        }
    }

    /// Matches a poll that may begin a wait with the leader's next on that clock, and says whether it did.
    fn begin_wait(&mut self, clock: Clock, held: Held) -> bool {
        let timeline = self.side.timeline();
        let (wait, is_fresh, is_near) =
            (*timeline.wait(clock), timeline.is_fresh(clock), timeline.is_near(clock));
        if !is_fresh && !wait.has_run_out() {
            return false;
        }
        self.pass_marks(clock);
        let (position, next) = (self.side.position(), self.waits[clock as usize].front().copied());
        let matched = self.matched[clock as usize];
        // The leader may have had no pause here, or have left its loop a poll sooner for another clock.
        let goes_on = matched.is_some_and(|mark| {
            let is_short = is_near && wait.expected.is_some() && mark.tail.ticks == wait.tail.ticks;
            let is_overtaken =
                next.is_some_and(|next| next.clocks.time <= position) && mark.end == Time::NEVER;
            is_near && next.is_some_and(|next| self.waits_between(mark.end, next.clocks.time))
                || !wait.has_run_out() && !is_overtaken && (wait.end + EARLY < mark.end || is_short)
        });
        if let Some(mark) = next.filter(|_| !goes_on) {
            self.has_strayed |= !self.ends_alike(clock);
            self.waits[clock as usize].pop_front();
            self.matched[clock as usize] = Some(mark);
            self.catch_up(mark.clocks.time, held);
            self.set_clocks(mark.clocks, held);
            let is_exact = clock != Clock::Retrace && (1..=LONE).contains(&mark.tail.polls);
            self.side.watch.timeline.begin(clock, is_exact.then_some(mark.tail));
            return true;
        }
        if self.side.timeline().has_slipped {
            let end = matched.filter(|_| !goes_on).map_or(position, |mark| mark.end.min(position + EARLY));
            self.side.set_clocks(self.clocks.at(position.max(end)), held.lead);
        }
        if !is_fresh {
            self.side.watch.timeline.expect_nothing(clock);
        } else if !goes_on {
            self.side.watch.timeline.begin(clock, None);
        }
        false
    }

    /// Whether a wait that has yet to be matched began between two of the leader's times.
    fn waits_between(&self, from: Time, to: Time) -> bool {
        let waits = Clock::ALL.into_iter().zip(&self.waits).filter(|&(clock, _)| clock != Clock::Shared);
        waits.filter_map(|(_, waits)| waits.front()).any(|mark| (from..to).contains(&mark.clocks.time))
    }

    /// Where the leader paused and we did not, one wait of ours has stood for several. The rest must not be
    /// matched with our later ones.
    fn pass_marks(&mut self, clock: Clock) {
        let timeline = self.side.timeline();
        let wait = timeline.wait(clock);
        let last_poll = Clock::ALL.map(|clock| timeline.wait(clock).end).into_iter().max();
        let last_match = self.matched.iter().flatten().map(|mark| mark.clocks.time).max();
        let is_past = |mark: &mut Mark| {
            let is_run_through = mark.clocks.time + LATE < wait.end && mark.end <= wait.end + EARLY;
            let is_left_behind = Some(mark.end) < last_match && Some(mark.end + LATE) < last_poll;
            wait.polls > 0 && (is_run_through || is_left_behind)
        };
        while let Some(mark) = self.waits[clock as usize].pop_front_if(is_past) {
            self.matched[clock as usize] = Some(mark);
        }
    }

    fn set_clocks(&mut self, clocks: Clocks, held: Held) {
        self.clocks = clocks;
        self.side.set_clocks(clocks, held.lead);
        if self.leader_defers {
            self.side.watch.owed = 0;
        }
    }

    /// Gives the program, in order, all the ticks and input that the leader had by `time`.
    fn catch_up(&mut self, time: Time, held: Held) {
        let (position, follows_beam) =
            (self.side.position(), self.side.timeline().wait(Clock::Retrace).polls > 0);
        loop {
            let input_time = self.inputs.front().map_or(Time::NEVER, |input| input.clocks.time);
            let clocks =
                if let Some(beat) = self.beats.pop_front_if(|it| it.clocks.time <= time.min(input_time)) {
                    self.beat(beat.length);
                    beat.clocks
                } else if let Some(input) = self.inputs.pop_front_if(|_| input_time <= time) {
                    input.signals.iter().for_each(|&signal| self.side.signal(signal, held));
                    if input.due.was_seen && was_looked_for(input.due) && !held.look.is_at_keys() {
                        self.unseen = Some(self.side.timeline().key_looks);
                    }
                    input.clocks
                } else {
                    return;
                };
            // A beam that was set back could show one retrace twice.
            let is_late = follows_beam && (clocks.time..clocks.time + OVERDUE).contains(&position);
            self.set_clocks(if is_late { clocks.at(position) } else { clocks }, held);
        }
    }

    /// Passes so many clocks of the timer. At the leader's rate, that makes as many ticks as it had.
    fn beat(&mut self, length: u64) {
        self.credit = if self.side.watch.defers { self.credit + length } else { 0 };
        while self.credit >= self.side.divisor().into() {
            self.credit = self.credit.saturating_sub(self.side.tick().into());
        }
    }

    /// Gives the program all that it has not yet had, if it stands at a poll.
    pub fn use_up(&mut self, held: Option<Held>) {
        if let Some(held) = held {
            self.catch_up(Time::NEVER, held);
        }
        for (waits, matched) in self.waits.iter_mut().zip(&mut self.matched) {
            *matched = waits.drain(..).next_back().or(*matched);
        }
        self.beats.clear();
        self.inputs.clear();
    }

    /// Begins the next step where the leader began it.
    pub fn next_step(&mut self, clocks: Clocks, held: Held) {
        self.set_clocks(clocks, held);
        (self.matched, self.leader_defers, self.hurry, self.unseen, self.has_strayed) = Default::default();
        self.held = Some(held);
    }
}

fn early(look: Look) -> Time {
    if look == Look::Clock(Clock::Retrace) { EARLY_FOR_BEAM } else { EARLY }
}

fn was_looked_for(due: Due) -> bool {
    due.key_polls > 0
}
