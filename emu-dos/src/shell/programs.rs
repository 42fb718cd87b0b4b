//! Finding and starting the program or batch file that a command names.

use emu_core::{FarPtr, Reg, Seg};

use super::batch::Batch;
use super::syntax::{capitals, words};
use super::{BATCH_EXTENSION, Done, Failure, Source, Task, Turn, VIDEO_MODE};
use crate::fs::{BASE, DosPath, Name};
use crate::guest::GuestMemory;
use crate::loader::Arguments;
use crate::rom::Stub;

/// In the order in which they are tried.
const EXTENSIONS: [&[u8]; 3] = [b"COM", b"EXE", BATCH_EXTENSION];
/// Where the interpreter's own segment holds what it hands to EXEC.
const PARAMETER_BLOCK: u16 = 0x110;
const FCBS: u16 = 0x120;
const TAIL: u16 = 0x140;
const PROGRAM_PATH: u16 = 0x1C0;
const MAX_PATH: usize = 127;

/// The video mode that MODE's first argument names.
fn text_mode(arguments: &[u8]) -> Option<u8> {
    Some(match &capitals(words(arguments).next()?)[..] {
        b"BW40" => 0,
        b"CO40" | b"40" => 1,
        b"BW80" => 2,
        b"CO80" | b"80" => 3,
        _ => return None,
    })
}

impl Turn<'_, '_> {
    /// Looks in the current directory and then, for a bare name, along the PATH.
    pub fn find_program(&mut self, word: &[u8]) -> Option<DosPath> {
        let variables = self.variables();
        let is_bare = !word.iter().any(|byte| br":\".contains(byte));
        let directories =
            variables.get(b"PATH").filter(|_| is_bare).unwrap_or_default().split(|&byte| byte == b';');
        let along_path = directories
            .filter(|directory| !directory.is_empty())
            .map(|directory| [directory, br"\", word].concat());
        [word.to_vec()].into_iter().chain(along_path).find_map(|text| {
            let (directory, name) = self.call.path(&text).ok()?.split()?;
            let mut extensions =
                EXTENSIONS.into_iter().filter(|&known| [known, b""].contains(&name.extension()));
            extensions.find_map(|extension| {
                let mut name = name;
                Name::fill(&mut name.0[BASE..], extension);
                Some(directory.join(name))
                    .filter(|path| self.call.disk().info(path).is_some_and(|info| !info.is_directory()))
            })
        })
    }

    /// A batch file that is not called takes the place of the one that names it.
    pub fn run_program(&mut self, word: &[u8], arguments: &[u8], is_called: bool) -> Done {
        match self.find_program(word) {
            Some(path) if path.names.last().is_some_and(|name| name.extension() == BATCH_EXTENSION) => {
                if !is_called {
                    self.leave_batch();
                }
                return self.push(Source::Batch(Batch::new(path, word, arguments)));
            }
            Some(path) => self.exec(&path, &Arguments::from_text(arguments)),
            None => return self.stand_in(word, arguments),
        }
        Ok(())
    }

    /// For the programs that launchers expect every PC to have.
    fn stand_in(&mut self, word: &[u8], arguments: &[u8]) -> Done {
        let name = capitals(word);
        match name.strip_suffix(b".COM").unwrap_or(&name) {
            b"COMMAND" => self.exec(&super::path(), &Arguments::from_text(arguments)),
            b"CHOICE" => self.choice(arguments),
            b"MODE" if let Some(mode) = text_mode(arguments) => {
                self.call.memory.write_u8(VIDEO_MODE, mode);
                self.shell.task = Task::ClearScreen;
            }
            // The mouse driver is always there, and DOSBox's settings mean nothing here.
            b"MOUSE" | b"CONFIG" | b"MIXER" | b"RESCAN" => {}
            _ => {
                // With ECHO OFF, DOS's own message does not say which.
                self.call.warn(format!("there is no command or program {}", crate::text::decode(word)));
                return Err(Failure::Message("Bad command or file name"));
            }
        }
        Ok(())
    }

    /// Goes through INT 21h, where resident programs can see it.
    fn exec(&mut self, path: &DosPath, arguments: &Arguments) {
        let at = |offset: u16| FarPtr::new(self.psp.0, offset);
        let (memory, r) = (&mut *self.call.memory, &mut *self.call.r);
        let path = path.to_bytes();
        memory.write_asciiz(at(PROGRAM_PATH), &path[..path.len().min(MAX_PATH)]);
        memory.write_bytes(at(TAIL), &arguments.tail);
        memory.write_bytes(at(FCBS), arguments.fcbs.as_flattened());
        memory.write_u16(at(PARAMETER_BLOCK), self.shell.environment);
        for (field, target) in [(2, TAIL), (6, FCBS), (10, FCBS + 16)] {
            memory.write_far(at(PARAMETER_BLOCK + field), at(target));
        }
        r.set_ax(0x4B00);
        r.set_far(Seg::Ds, Reg::Dx, at(PROGRAM_PATH));
        r.set_far(Seg::Es, Reg::Bx, at(PARAMETER_BLOCK));
        self.call.next = Some(Stub::ShellExec);
    }
}
