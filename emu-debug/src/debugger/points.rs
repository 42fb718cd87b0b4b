//! Breakpoints, watchpoints and log points.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use emu_core::{Event, FarPtr, Source, Time};

use super::Debugger;
use super::expression::{Expr, Scope, Term};
use super::position::{Hit, Position, Watch};
use crate::calls::Frame;
use crate::code::{Code, Peek, label, locate};
use crate::services::Service;
use crate::symbols::Symbols;

/// The bytes that an interrupt pushes.
const INTERRUPT_FRAME: u16 = 6;

/// What a point is after. Ranges are of physical addresses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trigger {
    Code(Vec<FarPtr>),
    Write(Range<u32>),
    Read(Range<u32>),
    Access(Range<u32>),
    Interrupt(u8),
    Port(u16),
}

impl Trigger {
    fn matches(&self, hit: &Hit) -> bool {
        match (self, hit.event) {
            (Self::Code(places), Event::Instruction { .. }) => {
                places.iter().any(|at| at.linear() == hit.registers.cs_ip().linear())
            }
            (Self::Write(range) | Self::Access(range), Event::Write { address, size, .. })
            | (Self::Read(range) | Self::Access(range), Event::Read { address, size, .. }) => {
                address < range.end && range.start < address + size.bytes()
            }
            (&Self::Interrupt(wanted), Event::Interrupt { vector, .. }) => vector == wanted,
            (
                Self::Port(wanted),
                Event::PortRead { port, size, .. } | Event::PortWrite { port, size, .. },
            ) => u32::from(wanted.wrapping_sub(port)) < size.bytes(),
            _ => false,
        }
    }

    /// The names that a condition may use besides the program's.
    pub(super) fn extras(&self) -> &'static [&'static str] {
        match self {
            Self::Code(_) | Self::Interrupt(_) => &[],
            Self::Port(_) => &["$value"],
            _ => &["$value", "$old"],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Point {
    pub trigger: Trigger,
    pub is_enabled: bool,
    /// How often it has stopped a run or printed.
    pub hits: u64,
    /// How it reads in a list.
    pub(super) place: String,
    pub(super) condition: Option<(String, Expr)>,
    /// What it prints in place of stopping: plain text, and expressions.
    pub(super) log: Option<Vec<(String, Option<Expr>)>>,
    /// The variable that is watched.
    pub(super) term: Option<Term>,
    /// The call that it is local to. At other times its bytes are something else.
    pub(super) frame: Option<Frame>,
    pub(super) is_temporary: bool,
}

impl Point {
    pub(super) fn new(trigger: Trigger, symbols: &Symbols) -> Self {
        let place = match &trigger {
            Trigger::Code(places) => {
                places.iter().map(|&at| locate(Some(symbols), at)).collect::<Vec<_>>().join(" and ")
            }
            Trigger::Write(range) | Trigger::Read(range) | Trigger::Access(range) => {
                format!("{:05X}h", range.start)
            }
            Trigger::Interrupt(vector) => format!("INT {vector:02X}h"),
            Trigger::Port(port) => format!("port {port:X}h"),
        };
        Self {
            trigger,
            is_enabled: true,
            hits: 0,
            place,
            condition: None,
            log: None,
            term: None,
            frame: None,
            is_temporary: false,
        }
    }

    pub(super) fn kind(&self) -> &'static str {
        match self.trigger {
            _ if self.log.is_some() => "Log point",
            Trigger::Write(_) => "Watchpoint",
            Trigger::Read(_) => "Read watchpoint",
            Trigger::Access(_) => "Access watchpoint",
            _ if self.is_temporary => "Temporary breakpoint",
            _ => "Breakpoint",
        }
    }

    /// The name of the part of the watched memory that `event` touches, and the variable there.
    fn touched(&self, event: Event, scope: Scope<'_>) -> (String, Option<Term>) {
        let offset = match (&self.trigger, event) {
            (
                Trigger::Write(range) | Trigger::Read(range) | Trigger::Access(range),
                Event::Read { address, .. } | Event::Write { address, .. },
            ) => address.saturating_sub(range.start),
            _ => 0,
        };
        let place =
            if self.place.starts_with('*') { format!("({})", self.place) } else { self.place.clone() };
        match self.term {
            Some(Term::Variable(value, _))
                if let (path, part) = scope.inspector().part_at(value, offset)
                    && !path.is_empty() =>
            {
                (place + &path, Some(Term::Variable(part, None)))
            }
            None if offset > 0 => (format!("{place}+{offset:#x}"), None),
            term => (self.place.clone(), term),
        }
    }

    /// What happened, if this point is after one of `hits` and its condition holds.
    fn fire(&self, hits: &[Hit], position: &Position, symbols: &Symbols) -> Option<(Hit, String)> {
        let hit = *hits.iter().find(|hit| self.trigger.matches(hit)).filter(|_| self.is_enabled)?;
        let is_live = |own: Frame| {
            position.frames().iter().any(|it| (it.slot, it.returns_to) == (own.slot, own.returns_to))
        };
        if !self.frame.is_none_or(is_live) {
            return None;
        }
        let (machine, mut registers) = (&position.machine, hit.registers);
        match hit.event {
            Event::Interrupt { .. } => registers.set_sp(registers.sp().wrapping_add(INTERRUPT_FRAME)),
            _ => {
                registers = machine.cpu().registers;
                registers.set_cs_ip(hit.registers.cs_ip());
            }
        }
        let peek = |linear| machine.peek(linear);
        let peek_before = |linear| byte_before(hits, machine.ram().physical(linear)).unwrap_or(peek(linear));
        let now = Scope { symbols, registers: &registers, peek: &peek, extras: &[] };
        let before = Scope { peek: &peek_before, ..now };
        let (place, term) = self.touched(hit.event, now);
        let watched = |scope: Scope<'_>| term.and_then(|term| scope.number(term).ok());
        let (old, value) = match hit.event {
            Event::Write { old, value, .. } => (old, value),
            Event::Read { value, .. } | Event::PortRead { value, .. } | Event::PortWrite { value, .. } => {
                (value, value)
            }
            _ => (0, 0),
        };
        let extras = [
            ("$old", watched(before).unwrap_or(old.into())),
            ("$value", watched(now).unwrap_or(value.into())),
        ];
        let now = Scope { extras: &extras, ..now };
        match self.condition.as_ref().map(|(_, condition)| now.holds(condition)) {
            Some(Ok(false)) => return None,
            Some(Err(error)) => return Some((hit, format!("its condition failed: {error}"))),
            _ => {}
        }
        let shown = |scope: Scope<'_>, raw: u32| scope.format(term.unwrap_or(Term::Number(raw.into())));
        let by = || format!("by {}", label(Some(symbols), hit.registers.cs_ip()));
        let event = match hit.event {
            Event::Write { .. } => {
                format!("{place} = {}, was {}, written {}", shown(now, value), shown(before, old), by())
            }
            Event::Read { .. } => format!("{place} = {}, read {}", shown(now, value), by()),
            Event::PortRead { port, value, .. } => format!("{value:02X}h from port {port:X}h"),
            Event::PortWrite { port, value, .. } => format!("{value:02X}h to port {port:X}h"),
            Event::Interrupt { vector, source: Source::Software, .. } => {
                let service = Service::new(vector, &registers, &mut Peek(machine));
                service.map_or(self.place.clone(), |service| format!("{} {}", self.place, service.text))
            }
            Event::Interrupt { .. } => self.place.clone(),
            _ => String::new(),
        };
        let logged = self.log.iter().flatten().map(|(text, expr)| {
            let Some(expr) = expr else { return text.clone() };
            format!(
                "{text} = {}",
                now.evaluate(expr).map_or_else(|error| format!("<{error}>"), |term| now.format(term))
            )
        });
        let parts: Vec<String> = [event].into_iter().chain(logged).filter(|part| !part.is_empty()).collect();
        Some((hit, parts.join(", ")))
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.place)?;
        self.log.iter().flatten().try_for_each(|(text, _)| write!(f, ", {text}"))?;
        self.condition.iter().try_for_each(|(text, _)| write!(f, " if {text}"))
    }
}

/// What was at `physical` before the first of `hits` that wrote it.
fn byte_before(hits: &[Hit], physical: u32) -> Option<u8> {
    hits.iter().find_map(|hit| match hit.event {
        Event::Write { address, size, old, .. } => {
            old.to_le_bytes()[..size.bytes() as usize].get(physical.checked_sub(address)? as usize).copied()
        }
        _ => None,
    })
}

/// A point that has stopped a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Catch {
    pub number: u32,
    pub trigger: Trigger,
    /// Such as `Watchpoint 2: score = 10, was 0`.
    pub text: String,
    pub(super) landing: Landing,
}

/// Where a stop belongs, given where the observer ended the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Landing {
    /// There, before an instruction.
    Ahead,
    /// There, at the start of an interrupt's handler.
    Handler,
    /// One step back, before the INT, IN or OUT.
    Before,
    /// Just past the access, in the direction of the run.
    Past,
}

#[derive(Default)]
pub(super) struct Points {
    pub all: BTreeMap<u32, Point>,
    last_number: u32,
    /// The last stop of the observer that has been logged. A stop before an INT makes the run pass it twice.
    pub logged: Option<(Time, bool)>,
}

impl Points {
    pub fn add(&mut self, point: Point) -> u32 {
        self.last_number += 1;
        self.all.insert(self.last_number, point);
        self.last_number
    }

    /// Removes the last point that was added, and frees its number.
    pub fn withdraw(&mut self, number: u32) {
        self.all.remove(&number);
        self.last_number = number - 1;
    }

    pub fn watch(&self) -> Watch {
        let mut watch = Watch::default();
        for point in self.all.values().filter(|point| point.is_enabled) {
            let interest = &mut watch.interest;
            match &point.trigger {
                Trigger::Code(places) => {
                    interest.instructions_mut().extend(places.iter().map(|at| at.linear()))
                }
                Trigger::Write(range) => interest.writes.push(range.clone()),
                Trigger::Read(range) => interest.reads.push(range.clone()),
                Trigger::Access(range) => {
                    interest.writes.push(range.clone());
                    interest.reads.push(range.clone());
                }
                &Trigger::Interrupt(vector) => watch.vectors.push(vector),
                &Trigger::Port(port) => watch.ports.push(port),
            }
        }
        watch.interest.every_round = !watch.vectors.is_empty() || !watch.ports.is_empty();
        watch
    }

    /// The points that `hits` make stop, in order.
    pub fn catches(&self, hits: &[Hit], position: &Position, symbols: &Symbols) -> Vec<Catch> {
        let catch = |(&number, point): (&u32, &Point)| {
            let (hit, event) = point.fire(hits, position, symbols)?;
            let landing = match hit.event {
                Event::Instruction { .. } => Landing::Ahead,
                Event::Read { .. } | Event::Write { .. } => Landing::Past,
                Event::Interrupt { source: Source::Hardware | Source::Exception, .. } => Landing::Handler,
                _ => Landing::Before,
            };
            let text =
                format!("{} {number}{}{event}", point.kind(), if event.is_empty() { "" } else { ": " });
            Some(Catch { number, trigger: point.trigger.clone(), text, landing })
        };
        self.all
            .iter()
            .filter(|(_, point)| !hits.is_empty() && point.log.is_none())
            .filter_map(catch)
            .collect()
    }

    /// The lines that `hits` make the log points print.
    pub fn log(&mut self, hits: &[Hit], position: &Position, symbols: &Symbols) -> Vec<String> {
        let stop = hits.first().map(|hit| (position.now(), hit.is_ahead()));
        if stop <= self.logged {
            return Vec::new();
        }
        self.logged = stop;
        let line = |point: &mut Point| {
            let (hit, text) = point.fire(hits, position, symbols)?;
            point.hits += 1;
            let place = label(Some(symbols), hit.registers.cs_ip());
            Some(format!("[{}] {place}{}{text}", position.now(), if text.is_empty() { "" } else { ": " }))
        };
        self.all.values_mut().filter(|point| point.log.is_some()).filter_map(line).collect()
    }

    pub fn count(&mut self, catch: &Catch) {
        self.all.entry(catch.number).and_modify(|point| point.hits += 1);
        self.all.retain(|&number, point| number != catch.number || !point.is_temporary);
    }
}

impl Debugger {
    /// Gives its number.
    pub fn add_point(&mut self, trigger: Trigger) -> u32 {
        self.points.add(Point::new(trigger, &self.symbols))
    }

    pub fn remove_point(&mut self, number: u32) -> Option<Point> {
        self.points.all.remove(&number)
    }

    /// By number.
    pub fn points(&self) -> &BTreeMap<u32, Point> {
        &self.points.all
    }

    /// The call that the next instruction makes, with its result if that comes soon.
    pub(super) fn foresee_service(&self) -> Option<String> {
        const SOON: Time = Time::from_secs(1);
        let (machine, r) = (self.machine(), &self.machine().cpu().registers);
        let code = Code::read(machine, r.cs_ip());
        let service = Service::new(code.interrupt()?, r, &mut Peek(machine))?;
        let mut ahead = self.here.clone();
        let mut watch = Watch::default();
        watch.interest.instructions_mut().insert(code.next().linear());
        while ahead.run(self.replay(), &mut watch, self.now() + SOON) == emu_machine::Stop::Observer {
            let after = &ahead.machine.cpu().registers;
            if after.ss_sp() == r.ss_sp() {
                return Some(service.answered(after));
            }
        }
        Some(service.text)
    }
}
