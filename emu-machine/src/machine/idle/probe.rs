//! Follows a loop, and gives up at the first thing that a wait would not do.

use std::ops::{ControlFlow, Range};

use emu_core::{Access, Chip, Cpu, Event, FarPtr, Interest, Moment, Observer, Size, Source, Time};

use super::countdown::Countdown;

/// Longer rounds, and ones that write more bytes, are taken for work.
const MOST_STEPS: u32 = 160;
const MOST_BYTES: usize = 96;
/// Video memory, the EMS frame and ROM. Reading the first moves the latches.
const UPPER_MEMORY: Range<u32> = 0xA_0000..0x10_0000;
const ROM: u32 = 0xF_0000;
/// Ports whose answer only changes with the board's next event: the interrupt mask, the keyboard and the game port.
const STEADY_PORTS: [u16; 4] = [0x21, 0x60, 0x64, 0x201];

/// How often a round read the display's status port, and what it got the last time.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Status {
    pub count: u32,
    pub last: u8,
}

pub(super) struct Probe<'a> {
    /// The run's own observer, which hears all that it would without the probe.
    outer: Option<&'a mut dyn Observer>,
    interest: Interest,
    /// Where a round begins: CS:IP, and SP to tell calls from different depths apart.
    anchor: (FarPtr, u16),
    status_port: u16,
    chip: Chip,
    /// There is one from the first use of the timer.
    pub countdown: Option<Countdown>,
    steps: u32,
    status: Status,
    /// Each byte written, with the value that it had when the probe began.
    written: Vec<(u32, u8)>,
    round_is_over: bool,
    failed: bool,
    outer_stopped: bool,
    stopped: bool,
}

impl<'a> Probe<'a> {
    pub fn new(cpu: &Cpu, status_port: u16, outer: Option<&'a mut (dyn Observer + '_)>) -> Self {
        let interest = outer.as_ref().map(|outer| outer.interest().clone()).unwrap_or_default();
        Self {
            outer: outer.map(|outer| outer as &mut dyn Observer),
            interest: Interest { everything: true, ..interest },
            anchor: (cpu.registers.cs_ip(), cpu.registers.sp()),
            status_port,
            chip: cpu.model().chip,
            countdown: None,
            steps: 0,
            status: Status::default(),
            written: Vec::new(),
            round_is_over: false,
            failed: false,
            outer_stopped: false,
            stopped: false,
        }
    }

    /// Whether the last stop was the probe's alone.
    pub fn stopped_it(&mut self) -> bool {
        std::mem::take(&mut self.stopped) && !self.outer_stopped
    }

    pub fn has_failed(&self) -> bool {
        self.failed
    }

    /// Starts a new round, if one has just ended.
    pub fn take_round(&mut self) -> Option<Status> {
        std::mem::take(&mut self.round_is_over).then(|| {
            self.steps = 0;
            self.outer.iter_mut().for_each(|outer| outer.round_ended());
            std::mem::take(&mut self.status)
        })
    }

    /// The bytes that differ from what they were when the probe began.
    pub fn changes(&self, ram: &[u8]) -> Vec<(u32, u8)> {
        let now = self.written.iter().map(|&(address, old)| (address, old, ram[address as usize]));
        now.filter(|&(_, old, new)| old != new).map(|(address, _, new)| (address, new)).collect()
    }

    fn countdown(&mut self) -> &mut Countdown {
        self.countdown.get_or_insert_with(|| Countdown::new(self.chip))
    }

    /// Whether a wait might do this.
    fn allows(&mut self, event: Event, moment: &Moment<'_>) -> bool {
        if let Some(countdown) = &mut self.countdown {
            countdown.observe(event, moment);
        }
        match event {
            Event::Instruction { length } => {
                let at = moment.registers.cs_ip();
                let code = at.linear()..at.plus(length).linear();
                // Only code that stays as it is in RAM can be followed.
                if let Some(countdown) = &mut self.countdown
                    && (code.is_empty()
                        || code.end > UPPER_MEMORY.start
                        || self.written.iter().any(|(address, _)| code.contains(address)))
                {
                    countdown.lose_track();
                }
                self.steps += 1;
                self.steps <= MOST_STEPS
            }
            Event::Read { address, .. } => !(UPPER_MEMORY.start..ROM).contains(&address),
            Event::Write { address, size, old, .. } => {
                for (address, old) in (address..address + size.bytes()).zip(old.to_le_bytes()) {
                    if self.written.iter().all(|&(known, _)| known != address) {
                        self.written.push((address, old));
                    }
                }
                !UPPER_MEMORY.contains(&address) && self.written.len() <= MOST_BYTES
            }
            Event::PortRead { port, size: Size::Byte, value } if port == self.status_port => {
                self.status = Status { count: self.status.count + 1, last: value as u8 };
                true
            }
            Event::PortWrite { port: 0x43, size: Size::Byte, value: ..0x10 } => {
                self.countdown().latch(moment.now);
                true
            }
            Event::PortRead { port: 0x40, size: Size::Byte, value } => {
                self.countdown().read(value as u8);
                true
            }
            Event::PortRead { port, size, .. } => size == Size::Byte && STEADY_PORTS.contains(&port),
            Event::PortWrite { .. } => false,
            Event::Interrupt { source, .. } => source == Source::Software,
            Event::Call { .. } | Event::Return { .. } => true,
        }
    }

    /// Whether the outer observer watches this place.
    fn is_watched(&self, event: Event, moment: &Moment<'_>) -> bool {
        let touches = |ranges: &[Range<u32>], address: u32, size: Size| {
            ranges.iter().any(|range| address < range.end && range.start < address + size.bytes())
        };
        match event {
            Event::Instruction { .. } => {
                self.interest.instructions.contains(&moment.registers.cs_ip().linear())
            }
            Event::Read { address, size, .. } => touches(&self.interest.reads, address, size),
            Event::Write { address, size, .. } => touches(&self.interest.writes, address, size),
            _ => false,
        }
    }
}

impl Observer for Probe<'_> {
    fn interest(&self) -> &Interest {
        &self.interest
    }

    fn observe(&mut self, event: Event, moment: &Moment<'_>) -> ControlFlow<()> {
        let is_instruction = matches!(event, Event::Instruction { .. });
        if is_instruction {
            self.round_is_over =
                self.steps > 0 && (moment.registers.cs_ip(), moment.registers.sp()) == self.anchor;
            if self.round_is_over || self.failed {
                self.stopped = true;
                return ControlFlow::Break(());
            }
        }
        let watched = self.is_watched(event, moment);
        // One that intercepts says for itself which rounds it has to see.
        self.failed = self.failed || !self.allows(event, moment) || watched && !self.interest.intercepts;
        let wanted = match event {
            Event::Instruction { .. } => watched || self.interest.coverage,
            Event::Read { .. } | Event::Write { .. } => watched,
            _ => true,
        };
        match &mut self.outer {
            Some(outer) if wanted => {
                let flow = outer.observe(event, moment);
                self.outer_stopped |= flow.is_break();
                flow
            }
            _ => ControlFlow::Continue(()),
        }
    }

    fn intercept(&mut self, access: Access, moment: &Moment<'_>, revision: u64) -> ControlFlow<()> {
        self.outer.as_mut().map_or(ControlFlow::Continue(()), |it| it.intercept(access, moment, revision))
    }

    fn skip_limit(&self, now: Time, period: Time) -> Time {
        self.outer.as_ref().map_or(Time::NEVER, |outer| outer.skip_limit(now, period))
    }

    fn skipped(&mut self, rounds: u64, period: Time) {
        self.outer.iter_mut().for_each(|outer| outer.skipped(rounds, period));
    }
}
