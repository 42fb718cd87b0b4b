//! DOS, over the real BIOS.

mod batch;
mod console;
mod fcb;
mod files;
mod processes;
mod system;

use emu_core::{FarPtr, Memory, Reg, Registers, Seg};
use emu_dos::Change;

use crate::pc::{DATA, Pc, carry, setup};

/// Where a call's path goes, and its buffer or second path.
const PATH: u16 = 0;
const BUFFER: u16 = 0x100;

fn with_files(files: &[(&str, &[u8])]) -> Pc {
    Pc::idle_with(&setup("286-12"), files)
}

fn result(r: &Registers) -> Result<u16, u16> {
    if carry(r) { Err(r.ax()) } else { Ok(r.ax()) }
}

impl Pc {
    fn dos(&mut self, words: &[u16]) -> Registers {
        self.int(0x21, words)
    }

    fn put(&mut self, offset: u16, bytes: &[u8]) {
        self.memory().write_bytes(DATA.plus(offset), bytes);
    }

    fn bytes_at(&mut self, at: FarPtr, count: usize) -> Vec<u8> {
        let mut bytes = vec![0; count];
        self.memory().read_bytes(at, &mut bytes);
        bytes
    }

    fn get(&mut self, offset: u16, count: usize) -> Vec<u8> {
        self.bytes_at(DATA.plus(offset), count)
    }

    fn string(&mut self, offset: u16) -> String {
        self.get(offset, 128).into_iter().take_while(|&byte| byte != 0).map(char::from).collect()
    }

    /// INT 21h with AX, CX and a path.
    fn on_path(&mut self, ax: u16, cx: u16, path: &str) -> Result<u16, u16> {
        self.put(PATH, format!("{path}\0").as_bytes());
        result(&self.dos(&[ax, BUFFER, cx, PATH]))
    }

    /// INT 21h with AX, BX, CX and DX, and a pointer in ES:DI.
    fn dos_with(&mut self, [ax, bx, cx, dx]: [u16; 4], es_di: FarPtr) -> Registers {
        let prepare = |r: &mut Registers| {
            [Reg::Ax, Reg::Bx, Reg::Cx, Reg::Dx]
                .into_iter()
                .zip([ax, bx, cx, dx])
                .for_each(|(reg, word)| r.set_word(reg, word));
            r.set_si(PATH);
            r.set_far(Seg::Es, Reg::Di, es_di);
        };
        self.start(prepare, |a| a.int(0x21));
        self.finish()
    }

    fn read(&mut self, handle: u16, count: u16) -> Vec<u8> {
        let count = result(&self.dos(&[0x3F00, handle, count, BUFFER])).unwrap();
        self.get(BUFFER, count.into())
    }

    fn write(&mut self, handle: u16, bytes: &[u8]) -> Result<u16, u16> {
        self.put(BUFFER, bytes);
        result(&self.dos(&[0x4000, handle, bytes.len() as u16, BUFFER]))
    }

    fn close(&mut self, handle: u16) {
        result(&self.dos(&[0x3E00, handle])).unwrap();
    }

    fn output_text(&mut self) -> String {
        emu_dos::text::decode(&self.machine.take_console()).replace("\r\n", "\n")
    }

    fn changes(&mut self) -> Vec<String> {
        let describe = |change: Change| match change {
            Change::Write { path, data, .. } => format!("{path}={}", emu_dos::text::decode(&data)),
            Change::Delete(path) => format!("del {path}"),
            Change::MakeDirectory(path) => format!("md {path}"),
            Change::RemoveDirectory(path) => format!("rd {path}"),
        };
        self.machine.dos_mut().take_changes().into_iter().map(describe).collect()
    }
}
