//! `trace`: what ran, written to a file by running each move again.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use emu_core::{Event, FarPtr, Interest, Memory, Moment, Observer, Source, Time};

use super::commands::{Call, unquote};
use super::position::Position;
use super::{Debugger, Error, Host, Result};
use crate::calls::CallStack;
use crate::code::{Code, label};
use crate::services::Service;
use crate::symbols::Symbols;

const LARGEST_FILE: usize = 256 << 20;
/// The run is stopped to write out this much text.
const BUFFER: usize = 1 << 20;
/// Calls that never return, such as those that end a child program, are forgotten beyond this.
const MOST_OPEN: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Detail {
    Services,
    Functions,
    Instructions,
}

/// A service that has not returned.
struct Open {
    service: Service,
    from: FarPtr,
    /// The nearest caller that has source lines, if `from` has none.
    under: Option<FarPtr>,
    returns_to: FarPtr,
    time: Time,
    /// Whether its line had to be written without its result.
    is_written: bool,
}

pub struct Trace {
    path: String,
    detail: Detail,
    /// How far it has got.
    reached: Time,
    size: usize,
    open: Vec<Open>,
    /// The last line of each caller that has polled since anything else happened.
    polls: BTreeMap<FarPtr, String>,
}

struct Tracer<'a> {
    trace: &'a mut Trace,
    symbols: &'a Symbols,
    interest: Interest,
    calls: CallStack,
    text: String,
}

struct RamView<'a>(&'a [u8]);

impl Memory for RamView<'_> {
    fn load(&mut self, linear: u32) -> u8 {
        self.0.get(linear as usize).copied().unwrap_or(0)
    }

    fn store(&mut self, _: u32, _: u8) {}
}

impl Tracer<'_> {
    fn write(&mut self, time: Time, at: FarPtr, text: &str) {
        self.text += &format!("{time}  {}  {text}\n", label(Some(self.symbols), at));
    }

    fn write_call(&mut self, time: Time, call: &Open, text: &str) {
        let under = call.under.and_then(|at| self.symbols.function_at(at));
        let under = under.map_or(String::new(), |function| format!(" under {}", function.symbol.name));
        self.text += &format!("{time}  {}{under}  {text}\n", label(Some(self.symbols), call.from));
    }

    /// Writes the calls that are still waiting for their results, so that lines stay in order.
    fn write_open(&mut self) {
        let mut open = std::mem::take(&mut self.trace.open);
        for call in open.iter_mut().filter(|call| !call.is_written) {
            self.write_call(call.time, call, &call.service.text);
            call.is_written = true;
        }
        self.trace.open = open;
    }

    fn note(&mut self, moment: &Moment<'_>, text: &str) {
        self.write_open();
        self.write(moment.now, moment.registers.cs_ip(), text);
    }

    fn close(&mut self, call: Open, moment: &Moment<'_>) {
        let text = call.service.answered(moment.registers);
        if !call.service.is_poll() {
            self.trace.polls.clear();
        } else if self.trace.polls.insert(call.from, text.clone()).as_ref() == Some(&text) {
            return;
        }
        match call.is_written {
            false => self.write_call(call.time, &call, &text),
            true if text != call.service.text => self.write_call(moment.now, &call, &format!("... {text}")),
            true => {}
        }
    }

    fn flush(&mut self, host: &mut dyn Host) -> Result<()> {
        self.trace.size += self.text.len();
        if self.trace.size > LARGEST_FILE {
            let (path, limit) = (&self.trace.path, LARGEST_FILE >> 20);
            return Err(Error::new(format!(
                "{path} has reached the limit of {limit} MB, so the trace has ended"
            )));
        }
        host.write_file(&self.trace.path, &std::mem::take(&mut self.text), true)
    }
}

impl Observer for Tracer<'_> {
    fn interest(&self) -> &Interest {
        &self.interest
    }

    fn observe(&mut self, event: Event, moment: &Moment<'_>) -> ControlFlow<()> {
        self.calls.observe(event, moment);
        let from = moment.registers.cs_ip();
        let in_rom = from.segment == emu_dos::ROM_START.segment;
        match event {
            Event::Instruction { .. } if moment.repeating => return ControlFlow::Continue(()),
            Event::Instruction { .. } => {
                if self.text.len() >= BUFFER {
                    return ControlFlow::Break(());
                }
                let text = Code::in_ram(moment.ram, from, in_rom).text(Some(self.symbols));
                self.note(moment, &text);
                return ControlFlow::Continue(());
            }
            Event::Interrupt { vector, source: Source::Software, returns_to, .. } if !in_rom => {
                if let Some(service) = Service::new(vector, moment.registers, &mut RamView(moment.ram)) {
                    self.write_open();
                    self.trace.open.drain(..self.trace.open.len().saturating_sub(MOST_OPEN));
                    let callers = self.calls.frames_at(moment).into_iter().map(|frame| frame.from);
                    let under =
                        [from].into_iter().chain(callers).find(|&at| self.symbols.line_at(at).is_some());
                    self.trace.open.push(Open {
                        service,
                        from,
                        under: under.filter(|&at| at != from),
                        returns_to,
                        time: moment.now,
                        is_written: false,
                    });
                }
            }
            Event::Return { target } => {
                if let Some(index) = self.trace.open.iter().rposition(|call| call.returns_to == target) {
                    let call = self.trace.open.remove(index);
                    self.close(call, moment);
                }
            }
            Event::Call { target, .. } if self.trace.detail == Detail::Functions => {
                self.note(moment, &format!("call {}", label(Some(self.symbols), target)));
            }
            _ => {}
        }
        if self.text.len() < BUFFER { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

impl Debugger {
    /// Brings any trace up to the present. A trace that fails is ended.
    pub(super) fn extend_trace(&mut self, host: &mut dyn Host, by_instruction: bool) -> Result<()> {
        let Some(mut trace) = self.trace.take() else { return Ok(()) };
        let from = std::mem::replace(&mut trace.reached, self.now());
        let everything = by_instruction || trace.detail == Detail::Instructions;
        let every_round = trace.detail > Detail::Services;
        let interest = Interest { calls: true, everything, every_round, ..Interest::default() };
        let Position { mut machine, calls } = self.position_at(from.min(self.now()))?;
        let mut tracer =
            Tracer { trace: &mut trace, symbols: &self.symbols, interest, calls, text: String::new() };
        if self.now() < from {
            tracer.trace.open.clear();
            tracer.write(self.now(), self.machine().cpu().registers.cs_ip(), "(went back to here)");
        } else {
            self.replay_to_now(&mut machine, &mut tracer, host, Tracer::flush)?;
            tracer.write_open();
        }
        tracer.flush(host)?;
        self.trace = Some(trace);
        Ok(())
    }
}

pub fn trace(call: &mut Call<'_>) -> Result<()> {
    if call.text.eq_ignore_ascii_case("off") {
        call.debugger.trace = None;
        return Ok(());
    }
    let (path, detail) = match call.text.rsplit_once(char::is_whitespace) {
        Some((path, word)) if word.eq_ignore_ascii_case("functions") => (path, Detail::Functions),
        Some((path, word)) if word.eq_ignore_ascii_case("instructions") => (path, Detail::Instructions),
        _ => (call.text, Detail::Services),
    };
    let path = unquote(path.trim()).to_owned();
    call.host.write_file(&path, "", false)?;
    // The services so far are few enough to be worth having.
    let reached =
        if detail == Detail::Services { call.debugger.history.start() } else { call.debugger.now() };
    call.debugger.trace =
        Some(Trace { path, detail, reached, size: 0, open: Vec::new(), polls: BTreeMap::new() });
    call.debugger.extend_trace(call.host, false)
}
