//! GDB's remote protocol, on the loopback interface only.
//!
//! GDB knows nothing of segments, so every address that it sees is linear, the program counter included.

mod registers;
mod symbol_file;
mod target;

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};

use anyhow::{Context, Result, anyhow};
use emu_debug::debugger::{Debugger, Host};
use gdbstub::common::Signal;
use gdbstub::conn::Connection;
use gdbstub::stub::state_machine::GdbStubStateMachine as State;
use gdbstub::stub::{GdbStub, GdbStubError, SingleThreadStopReason};

use self::target::Remote;
use super::feed::Feed;

const CLOSED: &str = "the connection closed";

pub fn listen(port: u16) -> Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .with_context(|| format!("cannot listen on port {port} (--gdb 0 picks a free one)"))
}

/// Serves GDB until it detaches, the program ends or the host is interrupted. A lost connection can be made again.
pub fn serve(listener: TcpListener, debugger: &mut Debugger, host: &mut dyn Host) -> Result<()> {
    let address = listener.local_addr()?;
    debugger.patience = None;
    let mut callers = Feed::new(std::iter::repeat_with(move || listener.accept()));
    while !host.is_interrupted() {
        tracing::info!("waiting for GDB: target remote {address}");
        let Some(caller) = callers.next(host) else { break };
        let (stream, _) = caller.context("cannot accept a connection")?;
        let outcome = converse(&stream, debugger, host);
        // This ends the thread that reads it. It fails only if the other side has gone already.
        stream.shutdown(Shutdown::Both).ok();
        match outcome {
            Err(error) if !host.is_interrupted() => tracing::warn!("GDB is gone: {error}"),
            _ => break,
        }
    }
    Ok(())
}

fn converse(stream: &TcpStream, debugger: &mut Debugger, host: &mut dyn Host) -> Result<()> {
    stream.set_nodelay(true)?;
    let incoming = Feed::new(BufReader::new(stream.try_clone()?).bytes().map_while(Result::ok));
    let remote = &mut Remote::new(debugger, host, incoming);
    let failed = |error: GdbStubError<_, _>| anyhow!("{error}");
    let stub = GdbStub::new(Outgoing(BufWriter::new(stream)));
    let mut state = stub.run_state_machine(remote).map_err(failed)?;
    loop {
        state = match state {
            State::Idle(mut stub) => {
                stub.borrow_conn().flush()?;
                let byte = remote.receive().context(CLOSED)?;
                stub.incoming_data(remote, byte)
            }
            State::Running(mut stub) => {
                stub.borrow_conn().flush()?;
                match remote.run()? {
                    Some(reason) => stub.report_stop(remote, reason),
                    None => {
                        let byte = remote.receive().context(CLOSED)?;
                        stub.incoming_data(remote, byte)
                    }
                }
            }
            State::CtrlCInterrupt(stub) => {
                stub.interrupt_handled(remote, Some(SingleThreadStopReason::Signal(Signal::SIGINT)))
            }
            State::Disconnected(_) => return Ok(()),
        }
        .map_err(failed)?;
    }
}

/// The library's own connection sends each byte by itself.
struct Outgoing<'a>(BufWriter<&'a TcpStream>);

impl Connection for Outgoing<'_> {
    type Error = io::Error;

    fn write(&mut self, byte: u8) -> io::Result<()> {
        self.0.write_all(&[byte])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
