//! Guest memory and code as people read them, with no effect on the machine.

use std::fmt;

use emu_core::{FarPtr, Memory, Page, service_trap};
use emu_machine::Machine;
use iced_x86::{Decoder, DecoderOptions, Formatter, Instruction, MemorySizeOptions, NasmFormatter, OpKind};

use crate::symbols::Symbols;

/// How many linear addresses a segment and an offset can reach.
pub const ADDRESSES: u32 = 0x10_FFF0;
const LONGEST: usize = 15;

/// Memory that can only be read.
pub struct Peek<'a>(pub &'a Machine);

impl Memory for Peek<'_> {
    fn load(&mut self, linear: u32) -> u8 {
        self.0.peek(linear)
    }

    fn store(&mut self, _: u32, _: u8) {}
}

/// Whether `at` is in the BIOS or DOS.
pub fn in_rom(machine: &Machine, at: FarPtr) -> bool {
    machine.ram().page(at.linear()) == Page::Rom
}

/// A linear address as an offset in `segment` or, if that does not reach it, in one that does.
pub fn far_from(linear: u32, segment: u16) -> Option<FarPtr> {
    let within = |segment| {
        let offset = linear.checked_sub(FarPtr::new(segment, 0).linear())?;
        Some(FarPtr::new(segment, offset.try_into().ok()?))
    };
    [segment, (linear >> 4) as u16 & 0xF000, 0xFFFF].into_iter().find_map(within)
}

/// `1234:0010 <_main+0x10>`
pub fn label(symbols: Option<&Symbols>, at: FarPtr) -> String {
    let name = symbols.and_then(|symbols| symbols.describe(at));
    name.map_or(at.to_string(), |name| format!("{at} <{name}>"))
}

/// `1234:0010 <_main+0x10> at MAIN.C:7`
pub fn locate(symbols: Option<&Symbols>, at: FarPtr) -> String {
    let line = symbols.and_then(|symbols| symbols.line_at(at));
    label(symbols, at) + &line.map_or(String::new(), |line| format!(" at {}:{}", line.file, line.number))
}

fn decode(bytes: &[u8], ip: u16) -> Instruction {
    let options = DecoderOptions::NO_INVALID_CHECK | DecoderOptions::NO_PAUSE | DecoderOptions::OLD_FPU;
    Decoder::with_ip(16, bytes, ip.into(), options).decode()
}

/// Borland and Microsoft compile floating point to INT 34h-3Eh, with the operand after the INT.
fn emulated_escape(mut bytes: [u8; LONGEST]) -> Option<Instruction> {
    const ESCAPE: u8 = 0xD8;
    const FWAIT: u8 = 0x9B;
    const SEGMENT_PREFIXES: [u8; 4] = [0x3E, 0x36, 0x2E, 0x26];
    let [0xCD, vector, next, ..] = bytes else { return None };
    match vector {
        0x34..=0x3B => bytes[1] = ESCAPE + (vector - 0x34),
        0x3C => bytes[1..3].copy_from_slice(&[SEGMENT_PREFIXES[usize::from(next >> 6)], ESCAPE | next & 7]),
        0x3D => bytes[1] = FWAIT,
        // A whole function, such as a sine, by number.
        0x3E => {
            let mut instruction = decode(&bytes, 0);
            instruction.set_len(4);
            return Some(instruction);
        }
        _ => return None,
    }
    let mut instruction = Some(decode(&bytes[1..], 0)).filter(|it| !it.is_invalid())?;
    instruction.set_len(instruction.len() + 1);
    Some(instruction)
}

/// One instruction.
#[derive(Clone, Debug)]
pub struct Code {
    pub at: FarPtr,
    pub(crate) instruction: Instruction,
    window: [u8; LONGEST],
    /// The number of the service, if it is a trap in ROM.
    service: Option<u16>,
}

impl Code {
    pub fn read(machine: &Machine, at: FarPtr) -> Self {
        let mut window = [0; LONGEST];
        Peek(machine).read_bytes(at, &mut window);
        Self::decode(at, window, in_rom(machine, at))
    }

    /// From RAM by physical address, as an observer has it.
    pub(crate) fn in_ram(ram: &[u8], at: FarPtr, in_rom: bool) -> Self {
        let byte = |index: usize| ram.get(at.plus(index as u16).linear() as usize).copied().unwrap_or(0);
        Self::decode(at, std::array::from_fn(byte), in_rom)
    }

    fn decode(at: FarPtr, window: [u8; LONGEST], in_rom: bool) -> Self {
        let instruction = emulated_escape(window).unwrap_or_else(|| decode(&window, at.offset));
        let id = u16::from_le_bytes([window[2], window[3]]);
        let service = (in_rom && window.starts_with(&service_trap(id))).then_some(id);
        Self { at, instruction, window, service }
    }

    pub fn bytes(&self) -> &[u8] {
        let length = match self.service {
            Some(id) => service_trap(id).len(),
            None if self.instruction.is_invalid() => 1,
            None => self.instruction.len(),
        };
        &self.window[..length]
    }

    /// Where the instruction after it starts.
    pub fn next(&self) -> FarPtr {
        self.at.plus(self.bytes().len() as u16)
    }

    /// Where it jumps or calls, if that is written in it.
    pub fn target(&self) -> Option<FarPtr> {
        let instruction = &self.instruction;
        match instruction.op0_kind() {
            OpKind::NearBranch16 => Some(FarPtr::new(self.at.segment, instruction.near_branch16())),
            OpKind::FarBranch16 => {
                Some(FarPtr::new(instruction.far_branch_selector(), instruction.far_branch16()))
            }
            _ => None,
        }
    }

    /// The vector of an INT instruction.
    pub fn interrupt(&self) -> Option<u8> {
        (self.instruction.code() == iced_x86::Code::Int_imm8).then(|| self.instruction.immediate8())
    }

    /// The instruction in NASM's syntax, and the symbol that it refers to.
    pub fn text(&self, symbols: Option<&Symbols>) -> String {
        let name = symbols.and_then(|symbols| symbols.describe(self.target().or(self.datum(symbols))?));
        name.map_or(self.to_string(), |name| format!("{self}  ; {name}"))
    }

    /// The address that a memory operand spells out.
    fn datum(&self, symbols: &Symbols) -> Option<FarPtr> {
        /// A smaller displacement from a register is more likely a member's offset than an array's.
        const LEAST_ARRAY: u16 = 0x80;
        let instruction = &self.instruction;
        instruction.op_kinds().find(|&kind| kind == OpKind::Memory)?;
        let segment = match instruction.memory_segment() {
            iced_x86::Register::CS => self.at.segment,
            iced_x86::Register::DS => symbols.data_segment()?,
            _ => return None,
        };
        let offset = instruction.memory_displacement32() as u16;
        let is_direct = instruction.memory_base() == iced_x86::Register::None;
        (is_direct || (LEAST_ARRAY..LEAST_ARRAY.wrapping_neg()).contains(&offset))
            .then_some(FarPtr::new(segment, offset))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.service {
            Some(id) if emu_dos::TRAPS.contains(&id) => return f.write_str("(a DOS service)"),
            Some(_) => return f.write_str("(a BIOS service)"),
            None if self.instruction.is_invalid() => return write!(f, "db {:#04x}", self.window[0]),
            None => {}
        }
        let (mut formatter, mut text) = (NasmFormatter::new(), String::new());
        let options = formatter.options_mut();
        options.set_hex_prefix("0x");
        options.set_hex_suffix("");
        options.set_show_branch_size(false);
        options.set_space_after_operand_separator(true);
        options.set_memory_size_options(MemorySizeOptions::Minimal);
        formatter.format(&self.instruction, &mut text);
        f.write_str(&text)
    }
}
