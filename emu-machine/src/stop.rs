//! Why a run stops.

use emu_core::FarPtr;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stop {
    Deadline,
    /// The program ended with this code. Final: later runs return it again.
    Exited(u8),
    /// The program is in a blocking read, and no key is queued or on its way. Running on is harmless.
    WaitingForKey,
    Observer,
    /// Final.
    Fault(Fault),
}

/// A state from which the real machine would only be reset.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Fault {
    #[error("{exception} at {at} (bytes {}), and the program has no handler for it", hex(bytes))]
    Exception { exception: Exception, at: FarPtr, bytes: [u8; 6] },
    #[error("the program needs protected mode (entered at {at}), and only real mode is emulated")]
    ProtectedMode { at: FarPtr },
    #[error("the program has hung at {at} with interrupts off")]
    Hung { at: FarPtr },
    #[error("the CPU shut down at {at}: the stack has no room for an interrupt")]
    Shutdown { at: FarPtr },
    #[error("the machine was told to restart")]
    Restart,
    #[error("DOS halted: {0}")]
    Dos(String),
}

/// By vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Exception {
    #[error("invalid opcode")]
    InvalidOpcode = 0x06,
    #[error("stack fault")]
    Stack = 0x0C,
    #[error("general protection fault")]
    GeneralProtection = 0x0D,
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect::<Vec<_>>().join(" ")
}
