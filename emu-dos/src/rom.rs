//! DOS's code in ROM: the handlers that its vectors point at, and the stubs through which it calls the
//! guest's own vectors.

use std::ops::RangeInclusive;

use emu_core::{FarPtr, service_trap};

pub const ROM_START: FarPtr = FarPtr::new(0xF000, 0x1000);
/// The service traps that belong to [`crate::Dos::service`].
pub const TRAPS: RangeInclusive<u16> = 0x100..=0x1FF;
const STUB_SIZE: u16 = 16;

const STI: u8 = 0xFB;
const CLC: u8 = 0xF8;
const STC: u8 = 0xF9;
const INT: u8 = 0xCD;
const IRET: u8 = 0xCF;
const RETF: u8 = 0xCB;
const PUSH_AX: u8 = 0x50;
const PUSH_BX: u8 = 0x53;
const POP_AX: u8 = 0x58;
const POP_BX: u8 = 0x5B;
const MOV_AL: u8 = 0xB0;
const MOV_AH: u8 = 0xB4;
const MOV_BX: u8 = 0xBB;
pub(crate) const CALL_FAR: u8 = 0x9A;
pub(crate) const JMP_FAR: u8 = 0xEA;

/// Declares each stub with the instructions that come before its trap.
macro_rules! stubs {
    ($($(#[$doc:meta])* $name:ident [$($byte:expr),*],)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Stub { $($(#[$doc])* $name,)* }

        const STUBS: &[(Stub, &[u8])] = &[$((Stub::$name, &[$($byte),*]),)*];
    };
}

stubs! {
    Iret [IRET],
    Retf [RETF],
    /// INT 23h, until a program hooks it: ends the program.
    DefaultBreak [STC, RETF],
    /// INT 24h: fails the call.
    CriticalError [MOV_AL, 3, IRET],
    /// INT 29h.
    FastOutput [PUSH_AX, PUSH_BX, MOV_AH, 0x0E, MOV_BX, 7, 0, INT, 0x10, POP_BX, POP_AX, IRET],

    DivideOverflow [],
    CtrlBreak [],
    Int20 [],
    Int21 [],
    /// Function 0Ch, once the keyboard is empty.
    Int21Flushed [],
    AbsoluteDisk [],
    Int27 [],
    Int2E [],
    Multiplex [],
    /// The far call at PSP:05h.
    CpmEntry [],
    /// The routine that the country information points at.
    CaseMap [],
    /// Switches to a child that has been loaded.
    Enter [],
    Abort [],
    Break [CLC, INT, 0x23],
    ShellStart [],
    Shell [STI],
    ShellExec [INT, 0x21],
    /// Where the first program returns to.
    Finished [],

    // The rest run with a suspended call's frame on the stack.
    Peek [STI, INT, 0x16],
    IdleThenPeek [STI, INT, 0x28, INT, 0x16],
    WaitForKey [STI, INT, 0x28, INT, 0x16],
    ReadKey [STI, INT, 0x16],
    ReadTicks [STI, INT, 0x1A],
    SetTicks [STI, INT, 0x1A],
    Video [STI, INT, 0x10],
    Print [STI, INT, 0x29],
    /// For an escape sequence or a coloured character. BX is on the stack.
    Draw [STI, INT, 0x10, POP_BX],
}

impl Stub {
    pub fn from_index(index: u16) -> Option<Self> {
        STUBS.get(usize::from(index)).map(|&(stub, _)| stub)
    }

    pub const fn address(self) -> FarPtr {
        ROM_START.plus(self as u16 * STUB_SIZE)
    }
}

/// Whether `caller` is the loop in which a blocked read polls the keyboard.
pub fn is_key_wait(caller: FarPtr) -> bool {
    let stub = Stub::WaitForKey.address();
    (stub..stub.plus(STUB_SIZE)).contains(&caller)
}

/// The bytes that belong at [`ROM_START`].
pub fn rom() -> Vec<u8> {
    let stub = |&(stub, code): &(Stub, &[u8])| {
        let mut bytes = [code, &service_trap(TRAPS.start() + stub as u16)].concat();
        bytes.resize(STUB_SIZE.into(), IRET);
        bytes
    };
    STUBS.iter().flat_map(stub).collect()
}

/// The five bytes of a far jump or call.
pub(crate) fn far_transfer(opcode: u8, target: FarPtr) -> Vec<u8> {
    [&[opcode][..], &target.offset.to_le_bytes(), &target.segment.to_le_bytes()].concat()
}
