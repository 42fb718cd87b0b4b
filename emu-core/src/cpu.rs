//! The processor's state.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::instructions::system::System;
use crate::prefetch::Prefetched;
use crate::timing::{Pipeline, Resident};
use crate::{FarPtr, Flags, Fpu, Model, Registers, Time};

/// Why [`Cpu::run`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Deadline,
    /// A service trap ran. IP is past it.
    Service(u16),
    /// The observer asked to stop.
    Observer,
    /// The observer asked to stop before the instruction at CS:IP.
    Intercepted,
    /// The instruction at CS:IP would enter protected mode.
    ProtectedMode,
    /// An exception could not be entered because the stack is at the very end of its segment.
    Shutdown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cpu {
    pub registers: Registers,
    /// Every instruction, repetition and interrupt entry moves this on, so it names a point in a run.
    pub now: Time,
    /// Instructions completed and interrupts entered.
    pub instructions: u64,
    /// Time passed over while halted or waiting. It is a statistic, not part of the state.
    #[serde(skip)]
    pub waited: Time,
    pub fpu: Fpu,
    pub(crate) model: Model,
    pub(crate) halted: bool,
    pub(crate) pipeline: Pipeline,
    pub(crate) resident: Resident,
    pub(crate) prefetched: Option<Prefetched>,
    pub(crate) system: System,
}

/// All of a CPU's state but its clock and its count, for telling that it has come full circle.
#[derive(PartialEq)]
pub struct Phase {
    registers: Registers,
    fpu: Fpu,
    halted: bool,
    pipeline: Pipeline,
    newest_line: Option<u32>,
    prefetched: Option<Prefetched>,
    system: System,
}

impl Cpu {
    pub fn new(model: Model) -> Self {
        let mut registers = Registers::default();
        registers.flags = Flags::from(Flags::always_set(model.chip));
        Self {
            registers,
            now: Time::ZERO,
            instructions: 0,
            waited: Time::ZERO,
            fpu: Fpu::default(),
            model,
            halted: false,
            pipeline: Pipeline::EMPTY,
            resident: Resident::from(VecDeque::new()),
            prefetched: None,
            system: System::new(model),
        }
    }

    pub fn model(&self) -> Model {
        self.model
    }

    /// Changes its speed and nothing else.
    pub fn set_clock(&mut self, clock: Time) {
        self.model.clock = clock;
    }

    /// Carries on at `target`, as after a jump.
    pub fn redirect(&mut self, target: FarPtr) {
        self.registers.set_cs_ip(target);
        (self.halted, self.pipeline, self.prefetched) = (false, Pipeline::EMPTY, None);
    }

    /// Whether it waits in HLT for an interrupt.
    pub fn is_halted(&self) -> bool {
        self.halted
    }

    /// Whether it stands between two repetitions of a string instruction.
    pub fn is_repeating(&self) -> bool {
        self.pipeline == Pipeline::REPEATING
    }

    /// With these `registers` in place of its own.
    /// Only good for comparing moments too close together for the whole cache to be replaced.
    pub fn phase(&self, registers: Registers) -> Phase {
        Phase {
            registers,
            fpu: self.fpu.clone(),
            halted: self.halted,
            pipeline: self.pipeline,
            newest_line: self.resident.newest(),
            prefetched: self.prefetched.clone(),
            system: self.system.clone(),
        }
    }

    /// Passes over instructions that are known to leave everything as it is.
    pub fn skip(&mut self, time: Time, instructions: u64) {
        self.now += time;
        self.waited += time;
        self.instructions = self.instructions.wrapping_add(instructions);
    }

    /// Runs on as if the prefetch queue had had time to fill, as it has when an instruction is timed alone.
    pub fn fill_queue(&mut self) {
        self.pipeline = Pipeline::full(&self.model);
    }
}
