//! A side's polls, gathered into waits, and its place in the leader's time.
//!
//! Polls of one clock that follow closely on each other are one wait. The time between waits is computing,
//! unless short waits come so regularly that they are plainly a loop with a long body.

use emu_core::Time;

/// The longest pause within one wait, in clocks of the CPU.
const PAUSE_CLOCKS: u64 = 2000;
/// One build is taken to need at most this many times the clocks of another between two polls of a loop.
const NEAR: u64 = 8;
/// A wait of no more polls than this is a lone reading.
pub const LONE: u32 = 8;
/// So many lone readings in a row are a loop.
const LOOP: u32 = 2;
/// The timer's waits agree within this, or within one part in `TIMER_PARTS`.
const TIMER_SLACK: Time = Time::from_millis(1);
const TIMER_PARTS: u64 = 50;
/// Waits that end on the same edge are this close.
const EDGE_SLACK: Time = Time::from_micros(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    Timer,
    Calendar,
    Retrace,
    Ticks,
    /// Not a wait, but a write to something that the timer's handler uses, which must come after the same tick
    /// on both sides.
    Shared,
}

impl Clock {
    pub const ALL: [Self; 5] = [Self::Timer, Self::Calendar, Self::Retrace, Self::Ticks, Self::Shared];
}

/// How a wait ended: after so many ticks, and so many polls since the last of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tail {
    pub ticks: u32,
    pub polls: u32,
}

/// The wait on one clock that is going on, or that came last in this step.
#[derive(Clone, Copy, Default)]
pub struct Wait {
    pub polls: u32,
    pub tail: Tail,
    /// The position of its last poll.
    pub end: Time,
    /// It is over once it has this tail, even if its clock is polled on.
    pub expected: Option<Tail>,
    /// The busy time and the tick count at its last poll.
    busy: Time,
    ticks: Ticks,
    lone_before: u32,
    /// The time since its last poll was computing.
    is_new: bool,
}

impl Wait {
    pub fn has_run_out(&self) -> bool {
        self.expected.is_some_and(|tail| self.tail.ticks == tail.ticks && self.tail.polls >= tail.polls)
    }
}

#[derive(Clone, Copy, Default)]
struct Ticks {
    count: u32,
    clocks: u64,
}

/// Waiting, measured in what it waits on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Waiting {
    pub timer: Time,
    pub retraces: u64,
    pub ticks: u64,
    /// The same ticks in clocks of the timer, since a program may set their rate.
    tick_clocks: u64,
    pub total: Time,
}

impl Waiting {
    /// Leaves out what was added between two earlier readings.
    fn without(self, from: Self, to: Self) -> Self {
        Self {
            timer: self.timer - (to.timer - from.timer),
            retraces: self.retraces - (to.retraces - from.retraces),
            ticks: self.ticks - (to.ticks - from.ticks),
            tick_clocks: self.tick_clocks - (to.tick_clocks - from.tick_clocks),
            total: self.total - (to.total - from.total),
        }
    }

    /// If the two differ, by more than how much.
    fn differs(&self, other: &Self) -> Option<Time> {
        let timer = self.timer.max(other.timer);
        let timer_slack = TIMER_SLACK.max(Time::from_ticks(timer.ticks() / TIMER_PARTS));
        let timer_differs = apart(self.timer, other.timer) > timer_slack;
        let edges_differ = (self.retraces, self.tick_clocks) != (other.retraces, other.tick_clocks);
        let slack = if timer > EDGE_SLACK { timer_slack } else { EDGE_SLACK };
        ((timer_differs || edges_differ) && apart(self.total, other.total) > slack).then_some(slack)
    }
}

fn apart(a: Time, b: Time) -> Time {
    a.max(b) - a.min(b)
}

/// Where the time of one step went.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    /// On the side's own clock.
    pub start: Time,
    pub length: Time,
    pub computing: Time,
    pub waiting: Waiting,
    /// Less whatever came between the first look at the keyboard and a key.
    apart_from_keys: Waiting,
}

impl Timing {
    pub fn differs(&self, other: &Self) -> bool {
        let theirs = [other.waiting, other.apart_from_keys];
        let differs = |mine: &Waiting, theirs| {
            mine.differs(theirs).is_some_and(|slack| apart(self.length, other.length) > slack)
        };
        [self.waiting, self.apart_from_keys].iter().all(|mine| theirs.iter().all(|it| differs(mine, it)))
    }
}

#[derive(Clone, Default)]
pub struct Timeline {
    pause: Time,
    /// Its position stands still while it computes.
    follows: bool,
    /// A position, and the side's own time at which it was there.
    origin: (Time, Time),
    /// It has computed since its position was last set, so its clocks are ahead of that.
    pub has_slipped: bool,
    /// All the time spent halted or in handlers, which does not break a wait up.
    excused: Time,
    halted_at: Option<Time>,
    /// The last poll of any kind, by the side's own time and by its busy time.
    pub last_poll: Time,
    last_busy: Time,
    polls_since_pause: u32,
    lone_before: u32,
    ticks: Ticks,
    was_in_retrace: bool,
    waits: [Wait; Clock::ALL.len()],
    timing: Timing,
    /// This step's looks at the keyboard that found no keystroke, and all of them.
    pub key_polls: u64,
    pub key_looks: u64,
    /// Those since a clock was polled.
    pub key_looks_in_a_row: u64,
    /// How often it has turned from a clock to the keyboard, which builds agree on better than on their looks.
    pub key_turns: u64,
    /// The waiting at the step's first look at the keyboard, and at the last key after that.
    key_wait: Option<(Waiting, Waiting)>,
}

impl Timeline {
    pub fn new(cpu_clock: Time, follows: bool, now: Time) -> Self {
        let timing = Timing { start: now, ..Timing::default() };
        let pause = cpu_clock * PAUSE_CLOCKS;
        Self { pause, follows, origin: (now, now), last_poll: now, last_busy: now, timing, ..Self::default() }
    }

    /// The leader's time that matches `now`.
    #[inline]
    pub fn position(&self, now: Time) -> Time {
        self.origin.0 + (now - self.origin.1)
    }

    pub fn set_position(&mut self, position: Time, now: Time) {
        (self.origin, self.has_slipped) = ((position, now), false);
    }

    pub fn wait(&self, clock: Clock) -> &Wait {
        &self.waits[clock as usize]
    }

    pub fn excuse(&mut self, time: Time) {
        self.excused += time;
    }

    pub fn halt(&mut self, now: Time) {
        self.halted_at = Some(now);
    }

    pub fn wake(&mut self, now: Time) {
        if let Some(since) = self.halted_at.take() {
            self.excuse(now - since);
        }
    }

    pub fn tick(&mut self, divisor: u32) {
        self.ticks.count = self.ticks.count.wrapping_add(1);
        self.ticks.clocks += u64::from(divisor);
    }

    /// Accounts for the time since the last poll. Comes before anything else is asked about a new one.
    #[inline]
    pub fn arrive(&mut self, now: Time) {
        let busy = now - self.excused;
        let pause = busy - self.last_busy;
        (self.last_poll, self.last_busy) = (now, busy);
        self.polls_since_pause = self.polls_since_pause.saturating_add(1);
        if pause > self.pause {
            self.resume(pause, now);
        }
    }

    fn resume(&mut self, pause: Time, now: Time) {
        let is_lone = std::mem::take(&mut self.polls_since_pause) <= 2 * LONE;
        self.lone_before = if is_lone { self.lone_before.saturating_add(1) } else { 0 };
        self.timing.computing += pause;
        if self.follows && self.lone_before <= LOOP {
            (self.origin, self.has_slipped) = ((self.position(now) - pause, now), true);
        }
    }

    /// Whether a poll that has just arrived is too far from the last of its clock to be of the same wait.
    #[inline]
    pub fn is_fresh(&self, clock: Clock) -> bool {
        let wait = self.wait(clock);
        wait.polls == 0 || self.last_busy - wait.busy > self.pause
    }

    /// Whether it is so close to the last that the other side may have made the two with no pause.
    pub fn is_near(&self, clock: Clock) -> bool {
        self.last_busy - self.wait(clock).busy <= self.pause * NEAR
    }

    /// The next poll of this clock is the first of a new wait.
    pub fn begin(&mut self, clock: Clock, expected: Option<Tail>) {
        let wait = &mut self.waits[clock as usize];
        let is_lone = (1..=LONE).contains(&wait.polls);
        wait.lone_before = if is_lone { wait.lone_before.saturating_add(1) } else { 0 };
        wait.is_new = wait.lone_before < LOOP;
        (wait.polls, wait.tail, wait.expected) = (0, Tail::default(), expected);
        self.was_in_retrace |= clock == Clock::Retrace && wait.is_new;
    }

    /// The present wait on this clock goes on for as long as it is polled.
    pub fn expect_nothing(&mut self, clock: Clock) {
        self.waits[clock as usize].expected = None;
    }

    #[inline]
    pub fn poll(&mut self, clock: Clock, now: Time) {
        let position = self.position(now);
        let wait = &mut self.waits[clock as usize];
        if !std::mem::take(&mut wait.is_new) && clock != Clock::Shared {
            let (waiting, time) = (&mut self.timing.waiting, position - wait.end);
            waiting.total += time;
            let ticks = self.ticks.count.wrapping_sub(wait.ticks.count);
            match clock {
                Clock::Timer | Clock::Calendar => waiting.timer += time,
                Clock::Ticks if ticks > 0 => {
                    waiting.ticks += u64::from(ticks);
                    waiting.tick_clocks += self.ticks.clocks - wait.ticks.clocks;
                    if wait.polls > 0 {
                        wait.tail = Tail { ticks: wait.tail.ticks.wrapping_add(ticks), polls: 0 };
                    }
                }
                _ => {}
            }
        }
        wait.polls = wait.polls.saturating_add(1);
        wait.tail.polls = wait.tail.polls.saturating_add(1);
        (wait.end, wait.busy, wait.ticks) = (position, self.last_busy, self.ticks);
        self.key_looks_in_a_row = 0;
    }

    /// What a poll of the display's status found.
    #[inline]
    pub fn see_retrace(&mut self, is_in_retrace: bool) {
        self.timing.waiting.retraces += u64::from(is_in_retrace && !self.was_in_retrace);
        self.was_in_retrace = is_in_retrace;
    }

    #[inline]
    pub fn look_at_keys(&mut self, counts: bool) {
        self.key_wait.get_or_insert((self.timing.waiting, self.timing.waiting));
        self.key_polls += u64::from(counts);
        self.key_looks += 1;
        self.key_turns += u64::from(self.key_looks_in_a_row == 0);
        self.key_looks_in_a_row += 1;
    }

    pub fn receive_input(&mut self) {
        if let Some((_, until)) = &mut self.key_wait {
            *until = self.timing.waiting;
        }
    }

    /// Whether the round of a loop since `before`, which polled something, has only moved counters along.
    pub fn is_steady(&self, before: &Self, period: Time) -> bool {
        let settled = |it: &Self| {
            (
                it.origin,
                it.excused,
                it.ticks.count,
                it.timing.computing,
                it.timing.waiting.retraces,
                it.key_wait,
            )
        };
        let goes_on = |(wait, was): (&Wait, &Wait)| {
            let ends_soon = wait.expected.is_some_and(|tail| tail.ticks == wait.tail.ticks);
            wait.polls == was.polls
                || was.polls > 0
                    && wait.end - was.end == period
                    && wait.tail.ticks == was.tail.ticks
                    && !ends_soon
        };
        settled(self) == settled(before)
            && self.last_poll - before.last_poll == period
            && self.key_looks_in_a_row >= before.key_looks_in_a_row
            && self.waits.iter().zip(&before.waits).all(goes_on)
    }

    /// Goes on as it has since `before`, so many times more.
    pub fn repeat(&mut self, before: &Self, rounds: u64) {
        let time = |it: &mut Time, was: Time| *it += (*it - was) * rounds;
        let count = |it: &mut u64, was: u64| *it += (*it - was) * rounds;
        let polls = |it: &mut u32, was: u32| {
            *it = it.saturating_add((u64::from(*it - was) * rounds).try_into().unwrap_or(u32::MAX));
        };
        time(&mut self.last_poll, before.last_poll);
        time(&mut self.last_busy, before.last_busy);
        time(&mut self.timing.waiting.timer, before.timing.waiting.timer);
        time(&mut self.timing.waiting.total, before.timing.waiting.total);
        count(&mut self.key_polls, before.key_polls);
        count(&mut self.key_looks, before.key_looks);
        count(&mut self.key_turns, before.key_turns);
        count(&mut self.key_looks_in_a_row, before.key_looks_in_a_row);
        polls(&mut self.polls_since_pause, before.polls_since_pause);
        for (wait, was) in self.waits.iter_mut().zip(&before.waits) {
            time(&mut wait.end, was.end);
            time(&mut wait.busy, was.busy);
            polls(&mut wait.polls, was.polls);
            polls(&mut wait.tail.polls, was.tail.polls);
        }
    }

    /// The step so far.
    pub fn timing(&self, now: Time) -> Timing {
        let (from, to) = self.key_wait.unwrap_or_default();
        let since_poll = now - self.excused - self.last_busy;
        Timing {
            length: now - self.timing.start,
            computing: self.timing.computing + since_poll,
            apart_from_keys: self.timing.waiting.without(from, to),
            ..self.timing
        }
    }

    pub fn next_step(&mut self, now: Time) {
        self.timing = Timing { start: now, ..Timing::default() };
        self.waits = Default::default();
        (self.key_polls, self.key_looks, self.key_looks_in_a_row, self.key_wait) = (0, 0, 0, None);
        (self.key_turns, self.lone_before, self.polls_since_pause) = (0, 0, 0);
    }
}
