//! Works out how long a loop that latches and reads counter 0 will keep going the same way round.

use emu_core::{Chip, Event, FarPtr, Moment, Registers, Time};
use emu_pit::{CLOCK, Pit};
use iced_x86::{Instruction, InstructionInfoFactory};

use super::linear::Linear;
use super::taint::{Shape, Step, Taint, Taints};

/// Below this a count is about to be reloaded.
const LOWEST_COUNT: u16 = 2;

struct Reading {
    latched_at: Time,
    /// The low byte and then the high, as far as they have been read.
    bytes: Vec<u8>,
}

impl Reading {
    fn count(&self) -> Option<u16> {
        self.bytes[..].try_into().ok().map(u16::from_le_bytes)
    }
}

pub(super) struct Countdown {
    chip: Chip,
    factory: InstructionInfoFactory,
    decoded: Vec<(FarPtr, Option<Instruction>)>,
    readings: Vec<Reading>,
    taints: Taints,
    step: Option<Step>,
    /// How many readings came before this round, if all of it has been followed.
    followed_from: Option<usize>,
}

impl Countdown {
    pub fn new(chip: Chip) -> Self {
        let (decoded, readings, taints) = Default::default();
        let factory = InstructionInfoFactory::new();
        Self { chip, factory, decoded, readings, taints, step: None, followed_from: None }
    }

    /// To take a reading for a constant is always safe, since it then keeps the rounds from matching.
    pub fn lose_track(&mut self) {
        (self.taints, self.step, self.followed_from) = (Taints::default(), None, None);
    }

    pub fn latch(&mut self, now: Time) {
        if self.readings.last().is_some_and(|last| last.count().is_none() || now < last.latched_at + CLOCK) {
            self.lose_track();
        }
        self.readings.push(Reading { latched_at: now, bytes: Vec::new() });
    }

    pub fn read(&mut self, byte: u8) {
        let value = Linear::reading(self.readings.len().saturating_sub(1));
        match (self.readings.last_mut().filter(|last| last.count().is_none()), &mut self.step, value) {
            (Some(last), Some(step), Some(value)) => {
                step.input = Some(Taint::Part { value, bytes: 2, index: last.bytes.len() });
                last.bytes.push(byte);
            }
            _ => self.lose_track(),
        }
    }

    pub fn observe(&mut self, event: Event, moment: &Moment<'_>) {
        match (event, &mut self.step) {
            (Event::Instruction { .. }, _) => self.begin_step(moment),
            (Event::Read { address, size, value }, Some(step)) => {
                step.read.extend((address..address + size.bytes()).zip(value.to_le_bytes()));
            }
            (Event::Write { address, size, .. }, Some(step)) => {
                step.written.extend(address..address + size.bytes());
            }
            _ => {}
        }
    }

    fn begin_step(&mut self, moment: &Moment<'_>) {
        self.finish_step();
        let (before, at) = (*moment.registers, moment.registers.cs_ip());
        let known = self.decoded.iter().find(|&&(place, _)| place == at).map(|&(_, known)| known);
        let instruction = known.unwrap_or_else(|| {
            let instruction = emu_core::instruction_at(self.chip, at, moment.ram);
            self.decoded.push((at, instruction));
            instruction
        });
        match instruction.filter(|it| !it.is_string_instruction()) {
            Some(instruction) => {
                self.step =
                    Some(Step { instruction, before, read: Vec::new(), written: Vec::new(), input: None });
            }
            None => self.lose_track(),
        }
    }

    fn finish_step(&mut self) {
        if self.step.take().is_some_and(|step| self.taints.follow(&step, &mut self.factory).is_none()) {
            self.lose_track();
        }
    }

    /// Takes the readings out of `registers`, and says where they lie. If the round began with the same shape,
    /// further ones will go the same way until the time returned.
    pub fn end_round(
        &mut self,
        registers: &mut Registers,
        ram: &[u8],
        pit: &Pit,
        now: Time,
    ) -> (Shape, Option<Time>) {
        self.finish_step();
        let until = self.steady_until(pit, now);
        let unread = self.readings.last().map(|last| 2 - last.bytes.len());
        if unread.is_some() && pit.unread_latch() == unread {
            self.followed_from = Some(self.readings.len());
            self.taints.bounds.clear();
        } else {
            self.lose_track();
        }
        (self.taints.shape(self.readings.len(), registers, ram), until)
    }

    fn steady_until(&self, pit: &Pit, now: Time) -> Option<Time> {
        self.followed_from.filter(|&before| self.readings.len() > before)?;
        let counts: Vec<u16> = self.readings.iter().map_while(Reading::count).collect();
        if counts.len() + 1 < self.readings.len() || !counts.is_sorted_by(|a, b| a > b) {
            return None;
        }
        let (last, count) = self.readings.iter().zip(counts.iter().copied()).next_back()?;
        let mut fall = count.checked_sub(LOWEST_COUNT)?;
        for (value, range) in &self.taints.bounds {
            let most = fall;
            let allowed = |&fall: &u16| fall <= most && value.stays_in(range, &counts, count - fall);
            if !allowed(&most) {
                fall =
                    (0..16).rev().fold(0, |fall, bit| Some(fall | 1 << bit).filter(allowed).unwrap_or(fall));
            }
        }
        let clocks = fall / pit.count_step(now)?;
        Some(last.latched_at + CLOCK * clocks.saturating_sub(1).into())
    }
}
