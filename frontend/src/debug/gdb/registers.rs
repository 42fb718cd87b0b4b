//! The CPU as GDB's i386 support expects it.

use std::sync::LazyLock;

use emu_core::{Reg, Registers, Seg};
use emu_debug::code::far_from;
use emu_debug::debugger::Register;
use gdbstub::arch::{self, Arch};

/// The name, type and meaning of each register that GDB can read, in the order of its packets.
const KNOWN: [(&str, &str, Option<Register>); 17] = [
    ("eax", "int32", Some(Register::Dword(Reg::Ax))),
    ("ecx", "int32", Some(Register::Dword(Reg::Cx))),
    ("edx", "int32", Some(Register::Dword(Reg::Dx))),
    ("ebx", "int32", Some(Register::Dword(Reg::Bx))),
    ("esp", "int32", Some(Register::Dword(Reg::Sp))),
    ("ebp", "int32", Some(Register::Dword(Reg::Bp))),
    ("esi", "int32", Some(Register::Dword(Reg::Si))),
    ("edi", "int32", Some(Register::Dword(Reg::Di))),
    ("eip", "code_ptr", None),
    ("eflags", "flag_names", Some(Register::Flags)),
    ("cs", "int32", Some(Register::Segment(Seg::Cs))),
    ("ss", "int32", Some(Register::Segment(Seg::Ss))),
    ("ds", "int32", Some(Register::Segment(Seg::Ds))),
    ("es", "int32", Some(Register::Segment(Seg::Es))),
    ("fs", "int32", Some(Register::Segment(Seg::Fs))),
    ("gs", "int32", Some(Register::Segment(Seg::Gs))),
    ("ip", "int32", Some(Register::Ip)),
];
const EIP: usize = 8;
/// GDB insists on the FPU's registers. A packet that ends before them leaves them unavailable.
const FPU_CONTROL: [&str; 8] = ["fctrl", "fstat", "ftag", "fiseg", "fioff", "foseg", "fooff", "fop"];

static DESCRIPTION: LazyLock<String> = LazyLock::new(|| {
    let register =
        |name: &str, bits: u8, kind: &str| format!(r#"<reg name="{name}" bitsize="{bits}" type="{kind}"/>"#);
    let known = KNOWN.iter().map(|(name, kind, _)| register(name, 32, kind));
    let stack = (0..8).map(|index| register(&format!("st{index}"), 80, "i387_ext"));
    let registers: String =
        known.chain(stack).chain(FPU_CONTROL.map(|name| register(name, 32, "int"))).collect();
    let flags = Register::FLAGS.map(|(name, mask)| {
        format!(r#"<field name="{}" start="{1}" end="{1}"/>"#, name.to_uppercase(), mask.trailing_zeros())
    });
    format!(
        r#"<target version="1.0"><architecture>i8086</architecture><osabi>none</osabi>
<feature name="org.gnu.gdb.i386.core"><flags id="flag_names" size="4">{}</flags>{registers}</feature></target>"#,
        flags.concat()
    )
});

pub enum RealMode {}

impl Arch for RealMode {
    type Usize = u32;
    type Registers = Packet;
    type BreakpointKind = usize;
    type RegId = ();

    fn target_description_xml() -> Option<&'static str> {
        Some(&DESCRIPTION)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Packet([u32; KNOWN.len()]);

impl Packet {
    pub fn of(r: &Registers) -> Self {
        Self(KNOWN.map(|(.., register)| register.map_or(r.cs_ip().linear(), |register| register.get(r))))
    }

    /// `r` with what GDB has changed, unless that is out of reach.
    pub fn apply(&self, mut r: Registers) -> Option<Registers> {
        let old = Self::of(&r);
        for (index, &value) in self.0.iter().enumerate().filter(|&(index, &value)| value != old.0[index]) {
            match KNOWN[index].2 {
                Some(register) => register.set(&mut r, value),
                None => r.set_cs_ip(far_from(value, r.segment(Seg::Cs))?),
            }
        }
        Some(r)
    }
}

impl arch::Registers for Packet {
    type ProgramCounter = u32;

    fn pc(&self) -> u32 {
        self.0[EIP]
    }

    fn gdb_serialize(&self, write_byte: impl FnMut(Option<u8>)) {
        self.0.iter().flat_map(|value| value.to_le_bytes()).map(Some).for_each(write_byte);
    }

    fn gdb_deserialize(&mut self, bytes: &[u8]) -> Result<(), ()> {
        self.0 = bytes.as_chunks().0.first_chunk().ok_or(())?.map(u32::from_le_bytes);
        Ok(())
    }
}
