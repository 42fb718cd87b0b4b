//! DOS's entry points.

use emu_core::{Flags, Reg, Seg};

use crate::Event;
use crate::call::{Call, Reply};
use crate::console::Stream;
use crate::handles::MAX_OPEN_FILES;
use crate::process::Ending;
use crate::rom::Stub;
use crate::tables::file_entry;
use crate::text;

impl Call<'_> {
    pub fn dispatch(&mut self, entry: Stub) -> Reply {
        match entry {
            Stub::Int21 => self.int21()?,
            Stub::Int21Flushed => self.int21_after_flush()?,
            Stub::Int20 => self.abort(),
            Stub::Int27 => self.stay_resident(0, self.r.dx().div_ceil(16)),
            Stub::AbsoluteDisk => self.absolute_disk(),
            Stub::Int2E => self.pass_to_shell(),
            Stub::Multiplex => self.multiplex(),
            Stub::CpmEntry => self.cpm_entry(),
            Stub::CaseMap => {
                self.r.set_al(if self.r.al().is_ascii() { self.r.al() } else { text::upper(self.r.al()) });
                self.next = Some(Stub::Retf);
            }
            Stub::CtrlBreak => self.dos.console.break_is_pending = true,
            Stub::Break => self.end_break(),
            Stub::DivideOverflow => {
                self.display(b"\r\nDivide overflow\r\n", Stream::Error, true);
                self.next = Some(Stub::Abort);
            }
            Stub::Enter => self.enter_program(),
            Stub::Abort => self.terminate(0, Ending::CtrlC),
            Stub::ShellStart => self.start_shell(),
            Stub::Shell => self.step_shell()?,
            Stub::ShellExec => self.after_shell_exec()?,
            Stub::Finished => self.finish(),
            _ => {}
        }
        Ok(())
    }

    /// INT 25h and 26h. The drives have no sectors. These return with the flags left on the stack.
    fn absolute_disk(&mut self) {
        /// The disk's status and the driver's code for an unknown medium.
        const UNKNOWN_MEDIUM: u16 = 0x0207;
        self.report_unsupported("INT 25h or 26h (reading or writing a disk's sectors)".into());
        self.r.set_ax(UNKNOWN_MEDIUM);
        self.r.flags.set(Flags::CF | Flags::IF, true);
        self.next = Some(Stub::Retf);
    }

    /// INT 2Fh. It is how programs ask what is installed, so silence is the answer to most calls.
    fn multiplex(&mut self) {
        self.is_pure = true;
        match self.r.ax() {
            // DOS itself, and ANSI.SYS
            0x1200 | 0x1A00 => self.r.set_al(0xFF),
            0x1216 => {
                let index = u8::try_from(self.r.bx()).ok().filter(|&index| index < MAX_OPEN_FILES);
                self.return_pointer(index.map(file_entry));
            }
            0x1220 => {
                let slot = self.slot(self.r.bx()).ok();
                self.return_pointer(slot);
            }
            0x1500 | 0x150B => self.outcome.event = Event::Absent("a CD-ROM drive"),
            0x1687 => self.outcome.event = Event::Absent("protected mode (DPMI)"),
            0x7A00 => self.outcome.event = Event::Absent("a network (IPX)"),
            // DOS is not in the high memory area, so it has none of it to give.
            0x4A01 | 0x4A02 => {
                self.r.set_bx(0);
                self.r.set_es(0xFFFF);
                self.r.set_di(0xFFFF);
            }
            _ => {}
        }
    }

    fn return_pointer(&mut self, pointer: Option<emu_core::FarPtr>) {
        pointer.inspect(|&pointer| self.r.set_far(Seg::Es, Reg::Di, pointer));
        self.return_flag(Flags::CF, pointer.is_none());
    }

    /// `CALL 5` with the function in CL. Its two return addresses become an interrupt frame.
    fn cpm_entry(&mut self) {
        const LAST_FUNCTION: u8 = 0x24;
        let [_, segment, offset] = [(); 3].map(|()| self.r.pop(self.memory));
        for word in [self.r.flags.bits() as u16, segment, offset] {
            self.r.push(self.memory, word);
        }
        if self.r.cl() > LAST_FUNCTION {
            return self.r.set_al(0);
        }
        self.r.set_ah(self.r.cl());
        self.next = Some(Stub::Int21);
    }
}
