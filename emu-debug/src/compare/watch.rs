//! The observer of one side. It counts polls as they pass, and stops the machine before those that matter.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use emu_core::{Access, Event, FarPtr, Flags, Interest, Moment, Observer, Source, Time};
use emu_machine::polls::{self, Poll};

use super::handlers::{Spin, Trace, Variables};
use super::record::Trail;
use super::timeline::{Clock, Timeline};

const TIMER_VECTOR: u8 = polls::TIMER_VECTORS[0];
const KEYBOARD_VECTOR: u8 = polls::INPUT_VECTORS[0];
const PIC_COMMAND: u16 = 0x20;
const PORT_B: u16 = 0x61;
const VERTICAL_RETRACE: u32 = 1 << 3;
/// The divisor of a timer that no program has set.
const BIOS_DIVISOR: u32 = 0x1_0000;

/// What a side is about to look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    Clock(Clock),
    /// As [`Poll`] has them.
    Input,
    Keystroke,
    Blocked,
    /// Nothing, and that for so long that its handlers must be let run.
    Nothing,
}

impl Look {
    pub fn is_wait(self) -> bool {
        !matches!(self, Self::Clock(Clock::Shared) | Self::Nothing)
    }

    pub fn is_at_keys(self) -> bool {
        matches!(self, Self::Input | Self::Keystroke | Self::Blocked)
    }
}

impl From<Poll> for Look {
    #[inline]
    fn from(poll: Poll) -> Self {
        match poll {
            Poll::Input => Self::Input,
            Poll::Keystroke => Self::Keystroke,
            Poll::Blocked => Self::Blocked,
            Poll::Timer => Self::Clock(Clock::Timer),
            Poll::Calendar => Self::Clock(Clock::Calendar),
            Poll::Retrace => Self::Clock(Clock::Retrace),
            Poll::Ticks => Self::Clock(Clock::Ticks),
        }
    }
}

/// A poll before which the machine stands.
#[derive(Clone, Copy, Debug)]
pub struct Held {
    pub look: Look,
    /// When its instruction will read the clock. There is none if the CPU is halted or spinning.
    pub reads_at: Option<Time>,
    /// How far into the instruction that is.
    pub lead: Time,
    /// It reads the keyboard's ports with interrupts off, so no handler may take the byte first.
    pub is_raw: bool,
}

impl Held {
    pub fn idle(look: Look) -> Self {
        Self { look, reads_at: None, lead: Time::ZERO, is_raw: false }
    }
}

/// Why the watch stopped the machine. Several can arise in one instruction.
#[derive(Clone, Copy, Default)]
pub struct Reasons {
    pub poll: Option<Held>,
    /// The timer's interrupt has been entered, and whether that woke the program from a halt of its own.
    pub tick: Option<bool>,
    /// A write that bears on the sound: its port and its value.
    pub sound: Option<(u16, u8)>,
    pub hook: bool,
    pub resumed: bool,
    /// Whether the program turned out to be spinning.
    pub spin: Option<bool>,
}

/// The polls at which to stop, besides the first of each wait and any after output.
#[derive(Clone, Copy)]
pub struct Alarms {
    pub position: Time,
    /// Looks at the keyboard, once there have been so many polls of it.
    pub key_polls: u64,
    pub blocked: bool,
    /// While ticks are owed, polls of the tick count from one position on, and others from another.
    pub owed: [Time; 2],
}

impl Alarms {
    pub const NONE: Self =
        Self { position: Time::NEVER, key_polls: u64::MAX, blocked: false, owed: [Time::NEVER; 2] };
}

#[derive(Clone)]
pub struct Watch {
    interest: Interest,
    pub timeline: Timeline,
    pub alarms: Alarms,
    pub reasons: Reasons,
    pub trail: Arc<Trail>,
    pub variables: Variables,
    /// The program has handlers, so its ticks are put off until it waits.
    pub defers: bool,
    pub owed: u32,
    pub is_in_handler: bool,
    pub trace: Option<Trace>,
    pub spin: Option<Spin>,
    /// The bus's revision when the output was last looked at, and whether DOS or the speaker has been used since.
    pub revision: u64,
    pub is_touched: bool,
    pub last_look: Look,
    /// CS:IP and SS:SP of the poll that is to be let through, and when the last such went through.
    pub pass: Option<(FarPtr, FarPtr)>,
    passed_at: Time,
    is_halted: bool,
    /// The keyboard is answering a command, in an interrupt that nobody cued.
    is_in_answer: bool,
    /// Where port 61h was last read, unless it has been written since.
    port_b_read_at: Option<FarPtr>,
    /// The timeline before and after the last round of a loop that the machine may jump over.
    round: Box<[Timeline; 2]>,
}

impl Watch {
    pub fn new(timeline: Timeline) -> Self {
        let mut watch = Self {
            interest: Interest { intercepts: true, coverage: true, ..Interest::default() },
            timeline,
            alarms: Alarms::NONE,
            reasons: Reasons::default(),
            trail: Arc::default(),
            variables: Variables::default(),
            defers: false,
            owed: 0,
            is_in_handler: false,
            trace: None,
            spin: None,
            revision: 0,
            is_touched: false,
            last_look: Look::Nothing,
            pass: None,
            passed_at: Time::NEVER,
            is_halted: false,
            is_in_answer: false,
            port_b_read_at: None,
            round: Box::default(),
        };
        watch.follow_variables();
        watch
    }

    /// Brings the interest up to date with `variables`.
    pub fn follow_variables(&mut self) {
        let polled = polls::POLLED.iter().map(|at| at.linear()..at.linear() + 1);
        self.interest.reads = polled.chain(self.variables.polled()).collect();
        self.interest.writes = vectors().chain(self.variables.shared()).collect();
    }

    /// Brings the interest up to date with `trace` and `spin`.
    pub fn follow_traces(&mut self) {
        self.interest.everything = self.trace.is_some() || self.spin.is_some();
    }

    #[inline]
    fn look(&mut self, access: Access, moment: &Moment<'_>) -> Option<Look> {
        match access {
            // One read goes with a write to the speaker. A loop of them waits on the refresh or on counter 2.
            Access::In { port: PORT_B } => {
                let at = moment.registers.cs_ip();
                (self.port_b_read_at == Some(at)).then_some(Look::Clock(Clock::Timer))
            }
            Access::Read { address, size } => {
                Poll::of(access, moment).map(Look::from).or_else(|| self.variables.read(address, size))
            }
            Access::Write { address, size } => self.variables.written(address, size),
            _ => Poll::of(access, moment).map(Look::from),
        }
    }

    #[inline]
    fn must_stop(&self, look: Look, now: Time) -> bool {
        let (timeline, alarms) = (&self.timeline, &self.alarms);
        let position = timeline.position(now);
        let owed_alarm = alarms.owed[usize::from(look != Look::Clock(Clock::Ticks))];
        position >= alarms.position
            || self.owed > 0 && position >= owed_alarm
            || match look {
                Look::Clock(clock) => timeline.is_fresh(clock) || timeline.wait(clock).has_run_out(),
                _ => timeline.key_polls >= alarms.key_polls || look == Look::Blocked && alarms.blocked,
            }
    }

    /// Counts a poll that is being made.
    #[inline]
    pub fn count(&mut self, look: Look, now: Time) {
        self.last_look = look;
        match look {
            Look::Clock(clock) => self.timeline.poll(clock, now),
            Look::Nothing => {}
            _ => self.timeline.look_at_keys(look == Look::Input),
        }
    }

    fn hardware_interrupt(&mut self, vector: u8, now: Time) {
        self.timeline.wake(now);
        let woke = std::mem::take(&mut self.is_halted);
        self.is_in_answer |= vector == KEYBOARD_VECTOR;
        if vector == TIMER_VECTOR && self.defers {
            self.reasons.tick = Some(woke);
        } else if vector == TIMER_VECTOR {
            self.timeline.tick(BIOS_DIVISOR);
            if woke {
                self.timeline.arrive(now);
                self.count(Look::Clock(Clock::Ticks), now);
            }
        }
    }

    /// A cue has ended a halt.
    pub fn wake(&mut self, now: Time) {
        self.timeline.wake(now);
        self.is_halted = false;
    }

    /// Events that are not port reads. Says whether to stop.
    fn observe_rare(&mut self, event: Event, moment: &Moment<'_>) -> bool {
        let r = moment.registers;
        if let Some(trace) = &mut self.trace {
            trace.observe(event, r);
        }
        if let Some(verdict) = self.spin.as_mut().and_then(|spin| spin.observe(event, r)) {
            self.reasons.spin = Some(verdict);
        }
        match event {
            Event::Instruction { .. } if !self.trail.coverage.contains(r.cs_ip().linear()) => {
                Arc::make_mut(&mut self.trail).coverage.observe(event, moment);
            }
            Event::Write { address, size, .. } => {
                self.reasons.hook |=
                    vectors().any(|it| address < it.end && it.start < address + size.bytes());
            }
            Event::PortWrite { port: PIC_COMMAND, .. } => self.is_in_answer = false,
            Event::PortWrite { port, value, .. } if is_sound(event) => {
                self.reasons.sound = Some((port, value as u8));
                self.port_b_read_at.take_if(|_| port == PORT_B);
            }
            Event::Interrupt { vector, source: Source::Hardware, .. } => {
                self.hardware_interrupt(vector, moment.now);
            }
            Event::Interrupt { vector, .. } => {
                self.reasons.hook |= polls::may_hook(vector, r);
                // All but the keyboard's functions, and the date and time
                self.is_touched |= vector == 0x21
                    && !matches!((r.ah(), r.dl()), (0x06, 0xFF) | (0x07 | 0x08 | 0x0B | 0x2A | 0x2C, _));
            }
            _ => {}
        }
        let Reasons { tick, sound, hook, spin, .. } = self.reasons;
        tick.is_some() || sound.is_some() || hook || spin.is_some()
    }
}

/// The bytes of the vectors that a program hooks to get ticks and keys.
fn vectors() -> impl Iterator<Item = std::ops::Range<u32>> {
    let vectors = polls::TIMER_VECTORS.into_iter().chain(polls::INPUT_VECTORS);
    vectors.map(|vector| FarPtr::vector(vector).linear()).map(|start| start..start + 4)
}

/// Whether it is a write to counter 2, its control word, its gate or the AdLib's registers.
#[inline]
fn is_sound(event: Event) -> bool {
    match event {
        Event::PortWrite { port: 0x43, value, .. } => value & 0xC0 == 0x80 && value & 0x30 != 0,
        Event::PortWrite { port, size, .. } => {
            matches!(port, 0x42 | PORT_B | 0x389) || port == 0x388 && size.bytes() > 1
        }
        _ => false,
    }
}

/// Stands in for a watch and heeds nothing. A run with another interest would empty the CPU's cache of blocks.
pub struct Blind<'a>(pub &'a Interest);

impl Observer for Blind<'_> {
    fn interest(&self) -> &Interest {
        self.0
    }

    fn observe(&mut self, _: Event, _: &Moment<'_>) -> ControlFlow<()> {
        Continue(())
    }
}

impl Observer for Watch {
    fn interest(&self) -> &Interest {
        &self.interest
    }

    fn observe(&mut self, event: Event, moment: &Moment<'_>) -> ControlFlow<()> {
        match event {
            Event::PortRead { port: 0x3BA | 0x3DA, value, .. } if !self.is_in_handler => {
                self.timeline.see_retrace(value & VERTICAL_RETRACE != 0);
            }
            Event::PortRead { port: PORT_B, .. } => self.port_b_read_at = Some(moment.registers.cs_ip()),
            Event::PortRead { .. } | Event::PortWrite { port: 0x43, value: 0, .. } if self.spin.is_none() => {
            }
            _ if self.observe_rare(event, moment) => return Break(()),
            _ => {}
        }
        Continue(())
    }

    fn intercept(&mut self, access: Access, moment: &Moment<'_>, revision: u64) -> ControlFlow<()> {
        let (r, now) = (moment.registers, moment.now);
        if self.is_in_handler {
            self.reasons.resumed = polls::is_resume(access);
            return if self.reasons.resumed { Break(()) } else { Continue(()) };
        }
        let look = self.look(access, moment).filter(|_| !self.is_in_answer && now != self.passed_at);
        if let Some(look) = look {
            self.timeline.arrive(now);
            if self.pass.take().is_some_and(|pass| pass == (r.cs_ip(), r.ss_sp())) {
                self.passed_at = now;
            } else if revision != self.revision || self.is_touched || self.must_stop(look, now) {
                let is_raw =
                    matches!(access, Access::In { .. }) && look == Look::Input && !r.flags.get(Flags::IF);
                self.reasons.poll = Some(Held { look, reads_at: Some(now), lead: Time::ZERO, is_raw });
                return Break(());
            }
            self.count(look, now);
            if let Some(spin) = &mut self.spin {
                spin.rule_out();
            }
        }
        if access == Access::Halt {
            self.timeline.halt(now);
            self.is_halted = look.is_some();
        }
        Continue(())
    }

    fn round_ended(&mut self) {
        self.round.swap(0, 1);
        self.round[1].clone_from(&self.timeline);
    }

    /// The last round's polls all passed, so only the alarms of [`Self::must_stop`] can hold a later one.
    fn skip_limit(&self, now: Time, period: Time) -> Time {
        let (timeline, before, alarms) = (&self.timeline, &self.round[0], &self.alarms);
        if timeline.last_poll == before.last_poll {
            return Time::NEVER;
        } else if !timeline.is_steady(before, period) {
            return now;
        }
        let polls_ticks = timeline.wait(Clock::Ticks).polls != before.wait(Clock::Ticks).polls;
        let owed = if polls_ticks { alarms.owed[0].min(alarms.owed[1]) } else { alarms.owed[1] };
        let position = if self.owed > 0 { alarms.position.min(owed) } else { alarms.position };
        let key_polls_left = alarms.key_polls.saturating_sub(timeline.key_polls);
        let rounds = key_polls_left.checked_div(timeline.key_polls - before.key_polls).unwrap_or(u64::MAX);
        now + (position - timeline.position(now)).min(period * rounds)
    }

    fn skipped(&mut self, rounds: u64, _period: Time) {
        self.timeline.repeat(&self.round[0], rounds);
    }
}
