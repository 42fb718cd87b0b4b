//! Starting and ending programs.

use emu_core::{FarPtr, Flags, Reg, Seg};
use serde::{Deserialize, Serialize};

use crate::arena::Arena;
use crate::call::{Call, Reply};
use crate::environment::Environment;
use crate::error::DosError;
use crate::fs::DosPath;
use crate::guest::GuestMemory;
use crate::loader::{Arguments, Start, place};
use crate::psp::{self, Psp};
use crate::rom::Stub;
use crate::tables::{BREAK_SP, CURRENT_PSP, DTA, IN_DOS, RETURN_CODE};
use crate::{Event, Executable, LoadError, shell};

/// A parent's registers, in the order in which DOS pushes them after ES and DS.
const FRAME: [Reg; 7] = [Reg::Bp, Reg::Di, Reg::Si, Reg::Dx, Reg::Cx, Reg::Bx, Reg::Ax];
const FRAME_SIZE: u16 = 2 * (2 + FRAME.len() as u16);
const TERMINATE_VECTOR: FarPtr = FarPtr::vector(0x22);
const MIN_RESIDENT_PARAGRAPHS: u16 = 6;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    pub path: DosPath,
    pub psp: u16,
    /// Where the load image starts. A COM program runs with CS at its PSP, 10h lower.
    pub load_segment: u16,
    pub(crate) parent_dta: FarPtr,
}

/// How a program ended, as function 4Dh tells in AH.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Normal = 0,
    CtrlC = 1,
    Resident = 3,
}

impl Call<'_> {
    /// Function 4Bh.
    pub fn exec(&mut self) -> Reply {
        const RUN: u8 = 0;
        const LOAD: u8 = 1;
        const OVERLAY: u8 = 3;
        const SET_EXECUTION_STATE: u8 = 5;
        let block = self.r.far(Seg::Es, Reg::Bx);
        match self.r.al() {
            RUN => {
                let start = self.load_named(block)?;
                self.prepare(&start);
                // The loading is paid for on the parent's stack, below its saved registers, since the
                // child's may be unfit for interrupts until the child has run.
                self.r.set_sp(self.r.sp().wrapping_sub(FRAME_SIZE));
                self.next = Some(Stub::Enter);
            }
            LOAD => {
                let start = self.load_named(block)?;
                let stack = start.stack.plus(2u16.wrapping_neg());
                self.memory.write_u16(stack, start.ax);
                self.memory.write_far(block.plus(0x0E), stack);
                self.memory.write_far(block.plus(0x12), start.entry);
            }
            OVERLAY => {
                let (_, file) = self.read_program()?;
                let executable = match Executable::parse_dos_half(&file) {
                    Err(LoadError::ComTooLarge) if file.len() <= crate::MAX_PROGRAM_SIZE => Executable::Com,
                    parsed => parsed.or(Err(DosError::BadFormat))?,
                };
                let (segment, relocation) =
                    (self.memory.read_u16(block), self.memory.read_u16(block.plus(2)));
                place(self.memory, &executable, &file, segment, relocation);
                self.r.set_ax(0);
            }
            SET_EXECUTION_STATE => self.r.set_ax(0),
            _ => return self.unsupported_subfunction(),
        }
        Ok(())
    }

    /// The program at DS:DX. Wherever a program expects COMMAND.COM, there is one.
    fn read_program(&mut self) -> Result<(DosPath, Vec<u8>), DosError> {
        let mut path = self.path_at(self.ds_dx())?;
        if self.disk().info(&path).is_none() && path.names.last() == shell::path().names.last() {
            path = shell::path();
        }
        let file = self.read_whole(&path)?;
        Ok((path, file))
    }

    fn load_named(&mut self, block: FarPtr) -> Result<Start, DosError> {
        let (path, file) = self.read_program()?;
        if let Err(error @ LoadError::Foreign(_)) = Executable::parse(&file) {
            self.warn(format!("{path}: {error}"));
        }
        let environment = match self.memory.read_u16(block) {
            0 => self.environment()?,
            segment => Environment::read(self.memory, segment)?,
        };
        let [tail, first, second] = [2, 6, 10].map(|offset| self.memory.read_far(block.plus(offset)));
        let tail = self.memory.array::<128>(tail).to_vec();
        let arguments = Arguments { tail, fcbs: [first, second].map(|fcb| self.memory.array(fcb)) };
        self.load_child(&path, &file, &environment, &arguments)
    }

    /// Loads a program that will return to the caller of this interrupt.
    pub fn load_child(
        &mut self,
        path: &DosPath,
        file: &[u8],
        environment: &Environment,
        arguments: &Arguments,
    ) -> Result<Start, DosError> {
        self.save_parent();
        let start = self.load(path, file, environment, arguments)?;
        let caller = self.caller();
        self.memory.write_far(TERMINATE_VECTOR, caller);
        Psp(start.psp).save_exit_vectors(self.memory);
        Ok(start)
    }

    /// The current process's environment.
    pub fn environment(&mut self) -> Result<Environment, DosError> {
        let psp = Psp(self.psp());
        let segment = self.memory.read_u16(psp.environment());
        Environment::read(self.memory, segment)
    }

    pub fn start(&mut self, start: &Start) {
        self.prepare(start);
        self.enter_program();
    }

    /// Puts a program's entry point in CX:SI and its stack in BP:DI.
    fn prepare(&mut self, start: &Start) {
        let r = &mut *self.r;
        r.set_far(Seg::Ds, Reg::Si, FarPtr::new(start.psp, start.entry.offset));
        r.set_far(Seg::Es, Reg::Di, FarPtr::new(start.psp, start.stack.offset));
        r.set_ax(start.ax);
        r.set_bx(start.ax);
        r.set_cx(start.entry.segment);
        r.set_dx(start.psp);
        r.set_bp(start.stack.segment);
    }

    /// Enters a prepared program with the registers that MS-DOS leaves, which small programs count on.
    pub fn enter_program(&mut self) {
        let r = &mut *self.r;
        r.set_cs_ip(FarPtr::new(r.cx(), r.si()));
        r.set_far(Seg::Ss, Reg::Sp, FarPtr::new(r.bp(), r.di()));
        r.set_cx(0x00FF);
        r.set_bp(0x091C);
        r.flags.set(Flags::ARITHMETIC | Flags::DF | Flags::TF, false);
        r.flags.set(Flags::IF, true);
        self.next = None;
    }

    /// Leaves the registers below the interrupt frame, where the end of a child will look for them.
    fn save_parent(&mut self) {
        let mut r = *self.r;
        for value in [r.es(), r.ds()].into_iter().chain(FRAME.map(|reg| r.word(reg))) {
            r.push(self.memory, value);
        }
        let psp = Psp(self.psp());
        self.memory.write_far(psp.saved_stack(), r.ss_sp());
    }

    pub fn create_child_psp(&mut self, child: Psp, environment: u16, memory_top: u16) {
        let parent = self.psp();
        let handles = self.inherit_handles();
        child.create(self.memory, parent, environment, memory_top);
        self.memory.write_bytes(child.own_handles(), &handles);
    }

    /// Function 26h.
    pub fn copy_psp(&mut self, copy: Psp) {
        let current = Psp(self.psp());
        let bytes: [u8; psp::SIZE as usize] = self.memory.array(current.start());
        self.save_parent();
        self.memory.write_bytes(copy.start(), &bytes);
        copy.set_handle_table(self.memory, copy.own_handles(), psp::HANDLES);
        copy.save_exit_vectors(self.memory);
    }

    /// Function 55h, for programs that load others themselves.
    pub fn begin_child(&mut self, child: Psp, memory_top: u16) {
        let current = Psp(self.psp());
        let environment = self.memory.read_u16(current.environment());
        let arguments: [u8; 0xA4] = self.memory.array(current.first_fcb());
        self.save_parent();
        self.create_child_psp(child, environment, memory_top);
        self.memory.write_bytes(child.first_fcb(), &arguments);
        self.memory.write_u16(CURRENT_PSP, child.0);
    }

    /// Function 31h and INT 27h.
    pub fn stay_resident(&mut self, code: u8, paragraphs: u16) {
        let psp = Psp(self.psp());
        let paragraphs = paragraphs.max(MIN_RESIDENT_PARAGRAPHS);
        if Arena(self.memory).resize(psp.0, paragraphs).is_ok() {
            self.memory.write_u16(psp.memory_top(), psp.0 + paragraphs);
        }
        self.terminate(code, Ending::Resident);
    }

    /// Function 00h and INT 20h end the PSP in the caller's CS, which a debugger may have made itself.
    pub fn abort(&mut self) {
        let named = Psp(self.caller().segment);
        let psp = if named.is_one(self.memory) { named } else { Psp(self.psp()) };
        self.end_process(psp, 0, Ending::Normal);
    }

    pub fn terminate(&mut self, code: u8, ending: Ending) {
        let psp = Psp(self.psp());
        self.end_process(psp, code, ending);
    }

    fn end_process(&mut self, psp: Psp, code: u8, ending: Ending) {
        let current = Psp(self.psp());
        let parent = if psp == current { Psp(self.memory.read_u16(psp.parent())) } else { current };
        self.memory.write_bytes(RETURN_CODE, &[code, ending as u8]);
        self.memory.write_u8(IN_DOS, 0);
        psp.restore_exit_vectors(self.memory);
        // A shell or debugger makes itself its own parent, and so survives.
        if parent != current {
            if let Some(program) = self.dos.programs.iter().find(|program| program.psp == psp.0) {
                self.memory.write_far(DTA, program.parent_dta);
            }
            if ending != Ending::Resident {
                self.close_all();
                Arena(self.memory).free_all(psp.0);
                self.dos.programs.retain(|program| program.psp != psp.0);
                self.dos.shells.remove(&psp.0);
            }
        }
        self.memory.write_u16(CURRENT_PSP, parent.0);

        self.r.set_far(Seg::Ss, Reg::Sp, self.memory.read_far(parent.saved_stack()));
        for reg in FRAME.into_iter().rev() {
            let value = self.r.pop(self.memory);
            self.r.set_word(reg, value);
        }
        for seg in [Seg::Ds, Seg::Es] {
            let value = self.r.pop(self.memory);
            self.r.set_segment(seg, value);
        }
        // The interrupt frame gives way to vector 22h.
        self.r.set_sp(self.r.sp().wrapping_add(6));
        self.r.flags.set(Flags::ARITHMETIC | Flags::DF | Flags::TF, false);
        self.r.flags.set(Flags::IF, true);
        self.r.set_cs_ip(self.memory.read_far(TERMINATE_VECTOR));
        self.next = None;
    }

    /// Ends the run.
    pub fn finish(&mut self) {
        self.outcome.event = Event::Exited(self.memory.read_u8(RETURN_CODE));
        self.next = Some(Stub::Finished);
    }

    /// Gives up the call in hand, and calls INT 23h with the caller's registers.
    pub fn begin_break(&mut self) {
        self.echo_break();
        self.memory.write_u16(BREAK_SP, self.r.sp());
        self.next = Some(Stub::Break);
    }

    /// A handler that returns with RETF and carry set ends the program. Otherwise the call starts again.
    pub fn end_break(&mut self) {
        self.next = Some(Stub::Int21);
        if self.r.sp() != self.memory.read_u16(BREAK_SP) {
            self.r.pop(self.memory);
            if self.r.flags.get(Flags::CF) {
                self.terminate(0, Ending::CtrlC);
            }
        }
    }
}
