//! One machine under watch, which runs from one poll that matters to the next.

use std::collections::BTreeMap;
use std::sync::Arc;

use emu_core::{Flags, Observer, Time};
use emu_dos::Drives;
use emu_machine::{Clocks, Cue, Hooks, Key, Machine, Signal, Stop, polls};

use super::Ignore;
use super::handlers::{Handler, Spin, Trace, Variables};
use super::output::Recorder;
use super::record::{End, Ending};
use super::timeline::{Clock, Timeline};
use super::watch::{Blind, Held, Look, Watch};

const INSTANT: Time = Time::from_ticks(1);
/// The run is looked at this often even if it never polls. The instants are fixed, so slicing cannot move them.
const ROUND: Time = Time::from_millis(100);
/// A handler that takes longer than this is taken never to return.
const HANDLER_LIMIT: Time = Time::from_millis(200);
/// A program that has not polled for this long gets its ticks and keys all the same.
const STARVED: Time = Time::from_secs(1);
/// Output that has not changed for this long is still.
const STILL: Time = Time::from_secs(5);
const SPIN_TEST_PERIOD: Time = Time::from_micros(800);
/// The timer's handler is traced for its first ticks, and then for one in so many.
const TRACED_TICKS: (u32, u32) = (256, 17);
/// How many ticks new handlers are tried with, and how many instructions they have to be switched on.
const TRIAL_TICKS: u32 = 40;
const TRIAL_LEAD: u32 = 2000;
const MOST_HOOKS: usize = 64;
const BREAK: u8 = 0x80;

pub enum Halt {
    Poll(Held),
    Deadline,
    Ended(Ending),
}

#[derive(Clone)]
pub struct Side {
    pub machine: Machine,
    pub drives: Drives,
    pub watch: Watch,
    pub recorder: Recorder,
    /// Every cue since this was set, for a copy of the machine as it then was.
    pub cues: Option<Vec<(Time, Cue)>>,
    hooks: Hooks,
    /// The variables of handlers that were in place before.
    known: BTreeMap<Hooks, Variables>,
    /// A service is under way that may change the hooks.
    is_hooking: bool,
    ticks: u32,
    next_spin_test: Time,
    is_spinning: bool,
    /// The revision and the count of DOS's changes, and the last round in which either moved.
    activity: ((u64, u64), Time),
}

impl Side {
    pub fn new(mut machine: Machine, drives: Drives, ignore: Arc<Ignore>, follows: bool) -> Self {
        // A state from a report is cued to repeat the comparison that it came from.
        machine.clear_cues();
        machine.cue(Cue::Withhold(true));
        machine.dos_mut().set_reporting(true);
        let mut watch = Watch::new(Timeline::new(machine.cpu().model().clock, follows, machine.now()));
        let programs = machine.dos().programs().iter().map(|program| program.path.clone());
        Arc::make_mut(&mut watch.trail).programs.extend(programs);
        let mut side = Self {
            recorder: Recorder::new(&machine, ignore),
            activity: ((0, 0), machine.now()),
            machine,
            drives,
            watch,
            cues: None,
            hooks: Hooks::default(),
            known: BTreeMap::new(),
            is_hooking: false,
            ticks: 0,
            next_spin_test: Time::ZERO,
            is_spinning: false,
        };
        side.follow_hooks();
        side
    }

    pub fn now(&self) -> Time {
        self.machine.now()
    }

    pub fn timeline(&self) -> &Timeline {
        &self.watch.timeline
    }

    pub fn position(&self) -> Time {
        self.timeline().position(self.now())
    }

    pub fn hooks_input(&self) -> bool {
        self.hooks.input()
    }

    pub fn run(&mut self, until: Time) -> Halt {
        loop {
            let cpu = self.machine.cpu();
            if self.is_hooking && (cpu.is_halted() || !polls::is_in_service(&cpu.registers)) {
                self.follow_hooks();
            }
            let now = self.now();
            if now >= until {
                return Halt::Deadline;
            }
            let round = (ROUND * (now / ROUND + 1)).min(self.machine.next_signal().max(now + INSTANT));
            let deadline = if self.is_hooking { now + INSTANT } else { round.min(until) };
            let held = match self.advance(deadline) {
                Stop::Exited(code) => return Halt::Ended(Ending::Exit(code)),
                Stop::Fault(fault) => return Halt::Ended(Ending::Fault(fault.to_string())),
                _ => self.take_poll(),
            };
            if let Some(held) = held.or_else(|| (self.now() >= round).then(|| self.look_round())?) {
                return Halt::Poll(held);
            }
        }
    }

    /// Runs, and sees to whatever needs no decision.
    fn advance(&mut self, until: Time) -> Stop {
        let stop = self.machine.run_until(until, &self.drives, Some(&mut self.watch));
        let reasons = &mut self.watch.reasons;
        self.is_hooking |= std::mem::take(&mut reasons.hook);
        if let Some((port, value)) = reasons.sound.take() {
            self.recorder.listen(&self.machine, port, value);
            self.watch.is_touched = true;
        }
        if self.watch.reasons.tick.is_some() {
            self.cue(Cue::DismissTick);
            self.watch.owed = self.watch.owed.saturating_add(1);
        }
        stop
    }

    fn take_poll(&mut self) -> Option<Held> {
        let reasons = std::mem::take(&mut self.watch.reasons);
        let (now, last_poll) = (self.now(), self.timeline().last_poll);
        if self.watch.spin.take_if(|_| reasons.spin.is_some() || reasons.poll.is_some()).is_some() {
            self.watch.follow_traces();
        }
        if let Some(mut held) = reasons.poll {
            self.is_spinning = false;
            if matches!(held.look, Look::Clock(Clock::Timer | Clock::Retrace)) {
                held.lead = held.reads_at.map_or(Time::ZERO, |at| at - now);
            }
            return Some(held);
        }
        let spins = reasons.spin == Some(true);
        if reasons.spin.is_some() && std::mem::replace(&mut self.is_spinning, spins) && spins {
            self.watch.timeline.excuse(now - last_poll);
        }
        if spins || reasons.tick == Some(true) {
            self.watch.timeline.arrive(now);
            return Some(Held::idle(Look::Clock(Clock::Ticks)));
        }
        let is_quiet = now - last_poll >= SPIN_TEST_PERIOD && now >= self.next_spin_test;
        if reasons.tick.is_some() && is_quiet && !polls::is_in_service(&self.machine.cpu().registers) {
            self.next_spin_test = now + SPIN_TEST_PERIOD;
            self.watch.spin = Some(Spin::new(&self.machine.cpu().registers));
            self.watch.follow_traces();
            return None;
        }
        (reasons.spin.is_some() && now - last_poll >= STARVED).then(|| Held::idle(Look::Nothing))
    }

    /// A halt that only input can end is a blocked read.
    fn look_round(&mut self) -> Option<Held> {
        let now = self.now();
        let activity = (self.machine.revision(), self.machine.dos().generation());
        if self.activity.0 != activity {
            self.activity = (activity, now);
            self.recorder.listen_to_dos(&mut self.machine, &mut self.watch.trail);
        }
        let [timer_is_open, _] = self.machine.open_lines();
        if self.machine.cpu().is_halted() && (self.watch.last_look == Look::Blocked || !timer_is_open) {
            self.watch.timeline.wake(now);
            self.watch.timeline.halt(now);
            self.watch.timeline.arrive(now);
            return Some(Held::idle(Look::Blocked));
        }
        let is_starved = self.watch.defers && !timer_is_open && now - self.timeline().last_poll >= STARVED;
        is_starved.then(|| Held::idle(Look::Nothing))
    }

    /// Lets the poll be made.
    pub fn release(&mut self, held: Held) {
        self.watch.revision = self.machine.revision();
        let r = &self.machine.cpu().registers;
        match held.reads_at {
            Some(_) => self.watch.pass = Some((r.cs_ip(), r.ss_sp())),
            None => self.watch.count(held.look, self.now()),
        }
    }

    /// Whether the output differs from how the step began.
    pub fn has_changed(&mut self) -> bool {
        self.recorder.look_at_screen(&self.machine);
        self.recorder.listen_to_dos(&mut self.machine, &mut self.watch.trail);
        self.recorder.look_at_files(&self.machine, &self.drives);
        self.watch.is_touched = false;
        self.recorder.has_changed()
    }

    pub fn unfinished(&mut self) -> Ending {
        Ending::Unfinished { is_still: !self.has_changed() || self.now() - self.activity.1 >= STILL }
    }

    /// The step so far. Unless it ends at the limit, a new one begins.
    pub fn end(&mut self, ending: Ending, lead: Time) -> End {
        self.has_changed();
        for notice in self.machine.take_notices() {
            Arc::make_mut(&mut self.watch.trail).notices.push(notice.to_string());
        }
        let end = End {
            output: self.recorder.output().clone(),
            timing: self.timeline().timing(self.now()),
            clocks: self.machine.clocks(lead),
            trail: self.watch.trail.clone(),
            is_last: !matches!(ending, Ending::Wait | Ending::Limit),
            ending,
        };
        if end.ending != Ending::Limit {
            self.recorder.next_step();
            self.watch.timeline.next_step(self.machine.now());
        }
        end
    }

    fn cue(&mut self, cue: Cue) -> bool {
        if let Some(cues) = &mut self.cues {
            cues.push((self.machine.now(), cue));
        }
        self.machine.cue(cue)
    }

    pub fn set_clocks(&mut self, clocks: Clocks, lead: Time) {
        self.cue(Cue::Clocks { clocks, lead });
        self.watch.timeline.set_position(clocks.time, self.machine.now() + lead);
    }

    pub fn divisor(&self) -> u32 {
        self.machine.pit().phase(self.now()).divisor()
    }

    /// Runs the timer's handler once, and gives the length of the tick in clocks of the timer.
    pub fn tick(&mut self) -> u32 {
        let divisor = self.divisor();
        self.ticks = self.ticks.wrapping_add(1);
        let is_traced = self.ticks < TRACED_TICKS.0 || self.ticks.is_multiple_of(TRACED_TICKS.1);
        self.watch.timeline.tick(divisor);
        self.handle(Cue::Tick, (is_traced && self.hooks.timer()).then_some(Handler::Timer), false);
        divisor
    }

    /// Runs the handler for every tick that is owed, and gives their length.
    pub fn pay_ticks(&mut self) -> u64 {
        (0..std::mem::take(&mut self.watch.owed)).map(|_| u64::from(self.tick())).sum()
    }

    pub fn signal(&mut self, signal: Signal, held: Held) {
        let traced = self.hooks.input().then_some(Handler::Input);
        self.watch.timeline.receive_input();
        self.handle(Cue::Signal { signal, forced: !held.is_raw }, traced, false);
    }

    /// Gives a cue, and runs any handler that it enters. Says whether the program then stands where it stood.
    fn handle(&mut self, cue: Cue, traced: Option<Handler>, with_reads: bool) -> bool {
        let (start, trace) = (self.now(), Trace::new(&self.machine.cpu().registers, with_reads));
        if !self.cue(cue) {
            return true;
        }
        self.watch.wake(start);
        (self.watch.is_in_handler, self.watch.trace) = (true, traced.map(|_| trace));
        self.watch.follow_traces();
        let mut has_returned = false;
        while !has_returned && self.advance(start + HANDLER_LIMIT) == Stop::Observer {
            has_returned = std::mem::take(&mut self.watch.reasons).resumed;
        }
        let trace = self.watch.trace.take();
        self.watch.is_in_handler = false;
        self.watch.follow_traces();
        if has_returned {
            // The trap and the IRET
            for _ in 0..2 {
                self.machine.run_until(
                    self.now() + INSTANT,
                    &self.drives,
                    Some(&mut Blind(self.watch.interest())),
                );
            }
            if traced.zip(trace).is_some_and(|(handler, trace)| self.watch.variables.learn(handler, trace)) {
                self.watch.follow_variables();
            }
        }
        self.recorder.keep_sound();
        self.watch.timeline.excuse(self.machine.now() - start);
        has_returned
    }

    /// Takes up the variables of the handlers that are now in place.
    fn follow_hooks(&mut self) {
        self.is_hooking = false;
        let hooks = self.machine.hooks();
        if hooks == self.hooks {
            return;
        }
        if self.known.len() >= MOST_HOOKS {
            self.known.clear();
        }
        self.known
            .insert(std::mem::replace(&mut self.hooks, hooks), std::mem::take(&mut self.watch.variables));
        self.watch.defers = hooks.timer() || hooks.input();
        if self.watch.defers {
            self.watch.variables = self.known.remove(&hooks).unwrap_or_else(|| self.clone().try_handlers());
        }
        self.watch.follow_variables();
    }

    /// Gives a copy of the machine ticks and every key, to see what its handlers write. The program's first
    /// look at a variable is thus a poll, and not only those after the first key.
    fn try_handlers(mut self) -> Variables {
        self.cues = None;
        for _ in 0..TRIAL_LEAD {
            let r = &self.machine.cpu().registers;
            if r.flags.get(Flags::IF) && !polls::is_in_service(r) && self.machine.open_lines() == [true; 2] {
                break;
            }
            self.machine.run_until(self.now() + INSTANT, &self.drives, None);
        }
        let keys = Key::ALL.iter().filter(|&&key| key != Key::Pause).flat_map(|&key| {
            let [prefix, code] = (key as u16).to_be_bytes();
            [prefix, code, prefix, code | BREAK].into_iter().filter(|&byte| byte != 0).map(Signal::Scan)
        });
        let mice = [(1, 0), (9, 1), (9, 2), (1, 0)].map(|(x, buttons)| Signal::Mouse { x, y: x, buttons });
        let signals = keys.chain(mice).filter(|_| self.hooks.input()).collect::<Vec<_>>();
        let ticks = (0..TRIAL_TICKS).filter(|_| self.hooks.timer()).collect::<Vec<_>>();
        let mut timer = self.clone();
        for signal in signals {
            if !self.handle(Cue::Signal { signal, forced: true }, Some(Handler::Input), false) {
                break;
            }
        }
        timer.watch.variables = self.watch.variables;
        for _ in ticks {
            if !timer.handle(Cue::Tick, Some(Handler::Timer), true) {
                break;
            }
        }
        timer.watch.variables
    }
}
