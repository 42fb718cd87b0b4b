//! Starting DOS and its first program.

use emu_core::{FarPtr, Memory, Registers};
use jiff::civil::Date;

use crate::arena::{Arena, FIRST_FIT};
use crate::call::Call;
use crate::environment::Environment;
use crate::error::DosError;
use crate::fs::{Change, DosPath, Drives, Timestamp};
use crate::loader::{Arguments, SYSTEM, Start, paragraphs_wanted};
use crate::psp::{MAX_TAIL, Psp};
use crate::rom::{JMP_FAR, Stub, far_transfer};
use crate::tables::{CURRENT_DRIVE, CURRENT_PSP, DTA};
use crate::{Dos, Executable, LoadError, shell, text};

/// The BIOS's count of kilobytes.
const MEMORY_SIZE: FarPtr = FarPtr::new(0x40, 0x13);

/// What to run, and what it starts with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// A COM, EXE or BAT file. Its directory becomes the current one.
    pub program: DosPath,
    pub arguments: String,
    /// Redirects standard input.
    pub stdin: Option<Vec<u8>>,
    /// The time of day is the BIOS's tick count.
    pub date: Date,
    /// What earlier runs wrote, to lay over the folders.
    pub saved: Vec<Change>,
}

impl Launch {
    pub fn new(program: DosPath) -> Self {
        Self {
            program,
            arguments: String::new(),
            stdin: None,
            date: Date::constant(1994, 1, 1),
            saved: Vec::new(),
        }
    }
}

impl Dos {
    /// Installs DOS over a BIOS that has started, and leaves the registers at the program's entry point.
    pub fn boot(
        launch: &Launch,
        registers: &mut Registers,
        memory: &mut dyn Memory,
        drives: &Drives,
    ) -> Result<Self, LoadError> {
        let mut dos = Self::default();
        dos.set_date(launch.date);
        Call::new(&mut dos, registers, memory, drives).boot(launch)?;
        Ok(dos)
    }
}

impl Call<'_> {
    fn boot(&mut self, launch: &Launch) -> Result<(), LoadError> {
        let mut tail = text::encode(&launch.arguments).into_owned();
        if tail.first().is_some_and(|&first| first != b' ') {
            tail.insert(0, b' ');
        }
        if tail.len() > MAX_TAIL {
            return Err(LoadError::ArgumentsTooLong);
        }
        let interpreter =
            Change::Write { path: shell::path(), data: shell::program(), modified: Timestamp::default() };
        for change in [&interpreter].into_iter().chain(&launch.saved) {
            match self.disk().restore(change) {
                // A drive that an earlier run had need not be mounted in this one.
                Ok(()) | Err(DosError::InvalidDrive) => {}
                Err(_) => return Err(LoadError::SavesTooLarge),
            }
        }
        let file = self.read_whole(&launch.program).or(Err(LoadError::NotFound))?;
        let (directory, name) = launch.program.split().ok_or(LoadError::NotFound)?;
        self.memory.write_u8(CURRENT_DRIVE, directory.drive);
        self.dos.current_directories.insert(directory.drive, directory);

        self.install_vectors();
        self.build_tables();
        let environment = shell::default_environment();
        let root =
            self.create_root_process(&environment).or(Err(LoadError::TooLarge { needed: file.len() }))?;
        self.open_standard_handles(launch.stdin.as_deref());
        if name.extension() == shell::BATCH_EXTENSION {
            self.start(&root);
            self.start_root_shell(&launch.program, &tail);
            return Ok(());
        }
        let (needed, _) = paragraphs_wanted(&Executable::parse(&file)?, &file);
        let start = self.load(&launch.program, &file, &environment, &Arguments::from_text(&tail));
        self.start(&start.or(Err(LoadError::TooLarge { needed: needed as usize * 16 }))?);
        Ok(())
    }

    fn install_vectors(&mut self) {
        for number in [0x00, 0x1B].into_iter().chain(0x20..=0x2F) {
            let stub = match number {
                0x00 => Stub::DivideOverflow,
                0x1B => Stub::CtrlBreak,
                0x20 => Stub::Int20,
                0x21 => Stub::Int21,
                0x22 => Stub::Finished,
                0x23 => Stub::DefaultBreak,
                0x24 => Stub::CriticalError,
                0x25 | 0x26 => Stub::AbsoluteDisk,
                0x27 => Stub::Int27,
                0x29 => Stub::FastOutput,
                0x2E => Stub::Int2E,
                0x2F => Stub::Multiplex,
                _ => Stub::Iret,
            };
            self.memory.write_far(FarPtr::vector(number), stub.address());
        }
        self.memory.write_bytes(FarPtr::vector(0x30), &far_transfer(JMP_FAR, Stub::CpmEntry.address()));
    }

    /// The resident command interpreter: its own parent, and the owner of the master environment.
    fn create_root_process(&mut self, environment: &Environment) -> Result<Start, DosError> {
        let top = self.memory.read_u16(MEMORY_SIZE).min(640) * 64;
        let mut arena = Arena(self.memory);
        arena.reset(top);
        let psp = Psp(arena.allocate(shell::PARAGRAPHS, SYSTEM, FIRST_FIT)?);
        arena.set_owner(psp.0, psp.0)?;
        arena.set_name(psp.0, b"COMMAND");
        let master = arena.allocate(shell::ENVIRONMENT_PARAGRAPHS, psp.0, FIRST_FIT)?;
        self.memory.write_bytes(FarPtr::new(master, 0), &environment.to_bytes());
        psp.create(self.memory, psp.0, master, psp.0 + shell::PARAGRAPHS);
        let stack = FarPtr::new(psp.0, shell::STACK_TOP);
        self.memory.write_far(psp.saved_stack(), FarPtr::new(psp.0, shell::STACK_TOP / 2));
        self.memory.write_u16(CURRENT_PSP, psp.0);
        self.memory.write_far(DTA, psp.tail());
        Ok(Start { psp: psp.0, entry: Stub::Shell.address(), stack, ax: 0 })
    }
}
