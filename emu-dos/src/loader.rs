//! Putting a program into memory.

use emu_core::{FarPtr, Memory};

use crate::arena::{Arena, FIRST_FIT};
use crate::call::Call;
use crate::environment::Environment;
use crate::error::DosError;
use crate::fcb_name::{ParseOptions, parse_fcb_name};
use crate::fs::DosPath;
use crate::guest::GuestMemory;
use crate::psp::{self, Psp};
use crate::shell::words;
use crate::tables::{CURRENT_PSP, DTA};
use crate::{Exe, Executable, Program, Report};

/// The owner of DOS's own blocks.
pub(crate) const SYSTEM: u16 = 8;
const SEGMENT_PARAGRAPHS: u16 = 0x1000;

/// What a parent hands to its child.
pub(crate) struct Arguments {
    pub tail: Vec<u8>,
    pub fcbs: [[u8; 16]; 2],
}

impl Arguments {
    /// As the command interpreter makes them, with the first two words parsed as file names.
    pub fn from_text(text: &[u8]) -> Self {
        let mut words = words(text);
        let fcbs = [(); 2].map(|()| {
            let mut fcb = [0; 16];
            parse_fcb_name(words.next().unwrap_or_default(), ParseOptions::empty(), &mut fcb);
            fcb
        });
        Self { tail: psp::command_tail(text), fcbs }
    }
}

/// A program that is ready to run.
pub(crate) struct Start {
    pub psp: u16,
    pub entry: FarPtr,
    pub stack: FarPtr,
    /// FFh in AL or AH if the first or second argument names a drive that does not exist.
    pub ax: u16,
}

/// The least and the most paragraphs that a program wants, PSP included.
pub(crate) fn paragraphs_wanted(executable: &Executable, file: &[u8]) -> (u32, u32) {
    let with_psp =
        |paragraphs: u16, extra: u16| [psp::PARAGRAPHS, paragraphs, extra].map(u32::from).iter().sum::<u32>();
    match executable {
        Executable::Com => {
            (with_psp(file.len().div_ceil(16) as u16, 1).min(SEGMENT_PARAGRAPHS.into()), u32::MAX)
        }
        Executable::Exe(exe) => {
            let least = with_psp(exe.image_paragraphs, exe.min_extra_paragraphs);
            match exe.max_extra_paragraphs {
                0 => (least, u32::MAX),
                extra => (least, least.max(with_psp(exe.image_paragraphs, extra))),
            }
        }
    }
}

impl Call<'_> {
    /// Loads a child of the current process, and makes it current. It will return to vector 22h.
    pub fn load(
        &mut self,
        path: &DosPath,
        file: &[u8],
        environment: &Environment,
        arguments: &Arguments,
    ) -> Result<Start, DosError> {
        let executable = Executable::parse_dos_half(file).or(Err(DosError::BadFormat))?;
        let strings = environment.for_program(&path.to_bytes());
        let paragraphs = strings.len().div_ceil(16) as u16;
        let environment = Arena(self.memory).allocate(paragraphs, SYSTEM, self.dos.allocation_strategy)?;
        let (psp, paragraphs) = self.allocate_program(&executable, file).inspect_err(|_| {
            Arena(self.memory).free(environment).ok();
        })?;
        let mut arena = Arena(self.memory);
        arena.set_owner(environment, psp)?;
        arena.set_owner(psp, psp)?;
        arena.set_name(psp, path.names.last().map_or(&[], |name| name.base()));
        self.memory.write_bytes(FarPtr::new(environment, 0), &strings);

        let (child, top) = (Psp(psp), psp + paragraphs);
        self.create_child_psp(child, environment, top);
        self.memory.write_bytes(child.first_fcb(), arguments.fcbs.as_flattened());
        self.memory.write_bytes(child.tail(), &arguments.tail);

        let load_segment = match &executable {
            Executable::Exe(exe) if exe.min_extra_paragraphs | exe.max_extra_paragraphs == 0 => {
                top - exe.image_paragraphs
            }
            _ => psp + psp::PARAGRAPHS,
        };
        place(self.memory, &executable, file, load_segment, load_segment);
        let (entry, stack) = match &executable {
            Executable::Exe(exe) => (relocated(exe.entry, load_segment), relocated(exe.stack, load_segment)),
            Executable::Com => {
                let stack =
                    FarPtr::new(psp, paragraphs.min(SEGMENT_PARAGRAPHS).wrapping_mul(16).wrapping_sub(2));
                self.memory.write_u16(stack, 0);
                (FarPtr::new(psp, psp::SIZE), stack)
            }
        };

        let program = Program { path: path.clone(), psp, load_segment, parent_dta: self.dta() };
        self.dos.outbox.report(|| Report::Loaded(program.clone()));
        self.dos.programs.retain(|other| other.psp != psp);
        self.dos.programs.push(program);
        self.memory.write_u16(CURRENT_PSP, psp);
        self.memory.write_far(DTA, child.tail());
        let ax = arguments.fcbs.map(|[drive, ..]| if self.numbered_drive(drive).is_ok() { 0 } else { 0xFF });
        Ok(Start { psp, entry, stack, ax: u16::from_le_bytes(ax) })
    }

    /// Returns the block's segment and size.
    fn allocate_program(&mut self, executable: &Executable, file: &[u8]) -> Result<(u16, u16), DosError> {
        let needs_wrap = matches!(executable, Executable::Exe(exe) if is_exepacked(exe, file));
        let must_skip_first_segment = needs_wrap && !wraps_at_one_megabyte(self.memory);
        let mut arena = Arena(self.memory);
        let mut filler = None;
        if must_skip_first_segment {
            let lowest = arena.allocate(0, SYSTEM, FIRST_FIT)?;
            arena.resize(lowest, SEGMENT_PARAGRAPHS.saturating_sub(lowest)).ok();
            filler = Some(lowest);
        }
        let (least, most) = paragraphs_wanted(executable, file);
        let paragraphs = u32::from(arena.largest()?).min(most).max(least).try_into().unwrap_or(u16::MAX);
        let block = arena.allocate(paragraphs, SYSTEM, self.dos.allocation_strategy);
        filler.map(|filler| arena.free(filler)).transpose()?;
        Ok((block?, paragraphs))
    }
}

/// Copies the load image to `segment`, and fixes it up to run at `relocation`.
pub(crate) fn place(
    memory: &mut dyn Memory,
    executable: &Executable,
    file: &[u8],
    segment: u16,
    relocation: u16,
) {
    let Executable::Exe(exe) = executable else { return memory.write_linear(FarPtr::new(segment, 0), file) };
    memory.write_linear(FarPtr::new(segment, 0), &file[exe.image.clone()]);
    for &item in &exe.relocations {
        let at = relocated(item, segment);
        let value = memory.read_u16(at);
        memory.write_u16(at, value.wrapping_add(relocation));
    }
}

fn relocated(address: FarPtr, load_segment: u16) -> FarPtr {
    FarPtr::new(address.segment.wrapping_add(load_segment), address.offset)
}

/// EXEPACK's unpacker, whose header ends in `RB`, forms addresses that wrap below the first 64 KB.
fn is_exepacked(exe: &Exe, file: &[u8]) -> bool {
    file.get(..exe.image.start + exe.entry.linear() as usize).is_some_and(|before| before.ends_with(b"RB"))
}

/// Whether A20 is off, judged by whether the vectors show at 1 MB.
fn wraps_at_one_megabyte(memory: &mut dyn Memory) -> bool {
    memory.array::<256>(FarPtr::new(0, 0)) == memory.array(FarPtr::new(0xFFFF, 0x10))
}
