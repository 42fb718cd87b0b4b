//! The debugger as GDB's target.

use std::ops::Range;

use emu_debug::code::{ADDRESSES, far_from, in_rom};
use emu_debug::debugger::{self, Debugger, Error, Host, Motion, Reason, Trigger};
use emu_debug::history::Edit;
use emu_machine::{Input, Machine};
use gdbstub::common::Signal;
use gdbstub::stub::SingleThreadStopReason;
use gdbstub::target::ext::base::BaseOps;
use gdbstub::target::ext::base::reverse_exec::*;
use gdbstub::target::ext::base::singlethread::*;
use gdbstub::target::ext::breakpoints::*;
use gdbstub::target::ext::exec_file::ExecFileOps;
use gdbstub::target::ext::host_io::HostIoOps;
use gdbstub::target::ext::monitor_cmd::{ConsoleOutput, MonitorCmd, MonitorCmdOps};
use gdbstub::target::{Target, TargetError, TargetResult};

use super::registers::{Packet, RealMode};
use super::symbol_file;
use crate::debug::feed::Feed;
use crate::diagnostics::printable;

type Stop = SingleThreadStopReason<u32>;
type Direction = fn(&mut Debugger, Motion, &mut dyn Host) -> debugger::Result<Reason>;

/// The breakpoints that GDB can ask for.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Software,
    Hardware,
    Watch(WatchKind, u32),
}

pub struct Remote<'a> {
    debugger: &'a mut Debugger,
    host: &'a mut dyn Host,
    incoming: Feed<u8>,
    pub symbol_file: Vec<u8>,
    /// What GDB last asked for.
    order: (Direction, Motion),
    /// GDB's own points by kind and address, with the debugger's number for each.
    points: Vec<(Kind, u32, u32)>,
}

impl<'a> Remote<'a> {
    pub fn new(debugger: &'a mut Debugger, host: &'a mut dyn Host, incoming: Feed<u8>) -> Self {
        let symbol_file = symbol_file::write(debugger.symbols());
        Self {
            debugger,
            host,
            incoming,
            symbol_file,
            order: (Debugger::go, Motion::Continue),
            points: Vec::new(),
        }
    }

    pub fn receive(&mut self) -> Option<u8> {
        self.incoming.next(self.host)
    }

    /// Carries out the order until it ends, or until GDB has more to say.
    pub fn run(&mut self) -> debugger::Result<Option<Stop>> {
        let (go, motion) = self.order;
        let relay = &mut Relay { host: self.host, incoming: &mut self.incoming, console: None };
        let reason = go(self.debugger, motion, relay)?;
        let own = match &reason {
            Reason::Caught(catch) => self.points.iter().find(|&&(.., number)| number == catch.number),
            _ => None,
        };
        let pc = self.debugger.machine().cpu().registers.cs_ip().linear();
        Ok(Some(match (&reason, own) {
            (_, Some(&(Kind::Watch(kind, _), addr, _))) => Stop::Watch { tid: (), kind, addr },
            (_, Some(&(Kind::Software, address, _))) if address == pc => Stop::SwBreak(()),
            (_, Some(&(Kind::Hardware, address, _))) if address == pc => Stop::HwBreak(()),
            (Reason::Arrived, _) => Stop::DoneStep,
            (Reason::Interrupted, _) => return Ok(None),
            (Reason::StartOfHistory, _) => Stop::ReplayLog { tid: None, pos: ReplayLogPosition::Begin },
            (&Reason::Exited(code), _) => Stop::Exited(code),
            // GDB has no way to say why.
            _ => {
                self.debugger.describe_stop(&reason).iter().for_each(|line| self.host.print(line));
                Stop::Signal(if matches!(reason, Reason::Fault(_)) {
                    Signal::SIGILL
                } else {
                    Signal::SIGTRAP
                })
            }
        }))
    }

    fn order(&mut self, go: Direction, motion: Motion) -> debugger::Result<()> {
        self.order = (go, motion);
        Ok(())
    }

    fn edit(&mut self, edit: Option<Edit>) -> TargetResult<(), Self> {
        self.debugger.edit(edit.ok_or(())?).map_err(TargetError::Fatal)
    }

    fn add(&mut self, kind: Kind, address: u32) -> TargetResult<bool, Self> {
        let trigger = match kind {
            Kind::Software | Kind::Hardware => {
                Trigger::Code(vec![self.debugger.boundary_from(far_from(address, 0).ok_or(())?)])
            }
            Kind::Watch(kind, length) => {
                let start = self.debugger.machine().ram().physical(span(address, length as usize)?.start);
                match kind {
                    WatchKind::Write => Trigger::Write(start..start + length),
                    WatchKind::Read => Trigger::Read(start..start + length),
                    WatchKind::ReadWrite => Trigger::Access(start..start + length),
                }
            }
        };
        self.remove(kind, address)?;
        self.points.push((kind, address, self.debugger.add_point(trigger)));
        Ok(true)
    }

    fn remove(&mut self, kind: Kind, address: u32) -> TargetResult<bool, Self> {
        for (.., number) in self.points.extract_if(.., |it| (it.0, it.1) == (kind, address)) {
            self.debugger.remove_point(number);
        }
        Ok(true)
    }
}

impl Drop for Remote<'_> {
    /// A GDB that has lost its connection could not remove them.
    fn drop(&mut self) {
        for &(.., number) in &self.points {
            self.debugger.remove_point(number);
        }
    }
}

/// These addresses, if they all exist.
fn span(start: u32, length: usize) -> Result<Range<u32>, ()> {
    let end = u32::try_from(length).ok().and_then(|length| start.checked_add(length));
    Ok(start..end.filter(|&end| end <= ADDRESSES).ok_or(())?)
}

/// The host, as far as GDB may use it. Any local user can connect, so GDB cannot name a file to be written.
struct Relay<'a, 'b> {
    host: &'a mut dyn Host,
    incoming: &'a mut Feed<u8>,
    /// During a `monitor` command.
    console: Option<ConsoleOutput<'b>>,
}

fn no_files() -> debugger::Result<()> {
    Err(Error::new("GDB may not write files; give that command to ibidem with -e"))
}

impl Host for Relay<'_, '_> {
    fn print(&mut self, line: &str) {
        match &mut self.console {
            Some(console) => {
                gdbstub::outputln!(console, "{}", printable(line));
                console.flush();
            }
            None => self.host.print(line),
        }
    }

    fn write_file(&mut self, path: &str, text: &str, append: bool) -> debugger::Result<()> {
        // Only a trace that has been begun appends.
        if append { self.host.write_file(path, text, true) } else { no_files() }
    }

    fn screenshot(&mut self, _: &Machine, _: &str) -> debugger::Result<()> {
        no_files()
    }

    fn ran(&mut self, machine: &mut Machine) -> Vec<Input> {
        self.host.ran(machine)
    }

    fn is_interrupted(&mut self) -> bool {
        self.incoming.is_ready() || self.host.is_interrupted()
    }
}

/// Says that the target has each of these extensions.
macro_rules! support {
    ($($method:ident: $operations:ty),*) => {
        $(fn $method(&mut self) -> Option<$operations> {
            Some(self)
        })*
    };
}

impl Target for Remote<'_> {
    type Arch = RealMode;
    type Error = Error;

    fn base_ops(&mut self) -> BaseOps<'_, RealMode, Error> {
        BaseOps::SingleThread(self)
    }

    support!(
        support_breakpoints: BreakpointsOps<'_, Self>,
        support_monitor_cmd: MonitorCmdOps<'_, Self>,
        support_exec_file: ExecFileOps<'_, Self>,
        support_host_io: HostIoOps<'_, Self>
    );
}

impl SingleThreadBase for Remote<'_> {
    fn read_registers(&mut self, packet: &mut Packet) -> TargetResult<(), Self> {
        *packet = Packet::of(&self.debugger.machine().cpu().registers);
        Ok(())
    }

    fn write_registers(&mut self, packet: &Packet) -> TargetResult<(), Self> {
        self.edit(packet.apply(self.debugger.machine().cpu().registers).map(|it| Edit::Registers(it.into())))
    }

    fn read_addrs(&mut self, start: u32, bytes: &mut [u8]) -> TargetResult<usize, Self> {
        let addresses = span(start, 1)?.start..ADDRESSES;
        let length = addresses.len().min(bytes.len());
        bytes
            .iter_mut()
            .zip(addresses)
            .for_each(|(byte, linear)| *byte = self.debugger.machine().peek(linear));
        Ok(length)
    }

    fn write_addrs(&mut self, start: u32, bytes: &[u8]) -> TargetResult<(), Self> {
        // GDB tries the command out with no bytes, and an edit would forget the future.
        if bytes.is_empty() {
            return Ok(());
        }
        let is_writable = |linear| far_from(linear, 0).is_some_and(|at| !in_rom(self.debugger.machine(), at));
        let edit = span(start, bytes.len())?.all(is_writable).then(|| Edit::Memory(start, bytes.to_vec()));
        self.edit(edit)
    }

    support!(support_resume: SingleThreadResumeOps<'_, Self>);
}

impl SingleThreadResume for Remote<'_> {
    fn resume(&mut self, _: Option<Signal>) -> debugger::Result<()> {
        self.order(Debugger::go, Motion::Continue)
    }

    support!(
        support_single_step: SingleThreadSingleStepOps<'_, Self>,
        support_reverse_step: ReverseStepOps<'_, (), Self>,
        support_reverse_cont: ReverseContOps<'_, (), Self>
    );
}

impl SingleThreadSingleStep for Remote<'_> {
    fn step(&mut self, _: Option<Signal>) -> debugger::Result<()> {
        self.order(Debugger::go, Motion::WatchedInstruction)
    }
}

impl ReverseStep<()> for Remote<'_> {
    fn reverse_step(&mut self, (): ()) -> debugger::Result<()> {
        self.order(Debugger::go_back, Motion::WatchedInstruction)
    }
}

impl ReverseCont<()> for Remote<'_> {
    fn reverse_cont(&mut self) -> debugger::Result<()> {
        self.order(Debugger::go_back, Motion::Continue)
    }
}

impl Breakpoints for Remote<'_> {
    support!(
        support_sw_breakpoint: SwBreakpointOps<'_, Self>,
        support_hw_breakpoint: HwBreakpointOps<'_, Self>,
        support_hw_watchpoint: HwWatchpointOps<'_, Self>
    );
}

impl SwBreakpoint for Remote<'_> {
    fn add_sw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        self.add(Kind::Software, address)
    }

    fn remove_sw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        self.remove(Kind::Software, address)
    }
}

impl HwBreakpoint for Remote<'_> {
    fn add_hw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        self.add(Kind::Hardware, address)
    }

    fn remove_hw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        self.remove(Kind::Hardware, address)
    }
}

impl HwWatchpoint for Remote<'_> {
    fn add_hw_watchpoint(&mut self, address: u32, length: u32, kind: WatchKind) -> TargetResult<bool, Self> {
        self.add(Kind::Watch(kind, length), address)
    }

    fn remove_hw_watchpoint(
        &mut self,
        address: u32,
        length: u32,
        kind: WatchKind,
    ) -> TargetResult<bool, Self> {
        self.remove(Kind::Watch(kind, length), address)
    }
}

impl MonitorCmd for Remote<'_> {
    fn handle_monitor_cmd(&mut self, line: &[u8], console: ConsoleOutput<'_>) -> debugger::Result<()> {
        let relay = &mut Relay { host: self.host, incoming: &mut self.incoming, console: Some(console) };
        let place = |debugger: &Debugger| (debugger.machine().now(), debugger.machine().cpu().registers);
        let before = place(self.debugger);
        // GDB cannot interrupt this, so it has to end by itself.
        self.debugger.patience = Some(debugger::PATIENCE);
        if let Err(error) = self.debugger.execute(&String::from_utf8_lossy(line), relay) {
            relay.print(&error.to_string());
        }
        self.debugger.patience = None;
        if place(self.debugger) != before {
            relay.print("GDB still has the old registers; enter: maintenance flush register-cache");
        }
        Ok(())
    }
}
