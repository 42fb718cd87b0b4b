//! Loading, memory, children and resident programs.

use emu_core::{FarPtr, Memory, Reg, Seg};
use emu_dos::{DosPath, Drives, LoadError, MemoryVolume};
use emu_machine::{Machine, Setup, Stop};
use iced_x86::code_asm::{ax, cl, dx};

use super::{BUFFER, result, with_files};
use crate::pc::{DATA, Pc, assemble, ms, setup};

/// An EXE whose first word is relocated, whose entry point is 0001:0000, and which debug data follows.
fn exe(code: &[u8], extra_paragraphs: [u16; 2]) -> Vec<u8> {
    let size = 0x30 + code.len() as u16;
    let [least, most] = extra_paragraphs;
    let header = [0x5A4D, size, 1, 1, 2, least, most, 0x20, 0x80, 0, 0, 1, 0x1C, 0, 0, 0];
    [&header.map(u16::to_le_bytes).concat()[..], &[2, 0], &[0; 12], b"RB", code, b"debug"].concat()
}

pub fn exits_with(code: u8) -> Vec<u8> {
    assemble(0x100, |a| a.mov(ax, 0x4C00 + u32::from(code)).and_then(|()| a.int(0x21)))
}

fn launch(arguments: &str) -> Setup {
    Setup { program: DosPath::new("GAME/A.EXE").unwrap(), arguments: arguments.into(), ..setup("286-12") }
}

fn drives(program: Vec<u8>) -> Drives {
    Drives::new(MemoryVolume::from_iter([("game/a.exe", program)]))
}

impl Pc {
    fn psp(&mut self) -> u16 {
        self.dos(&[0x6200]).bx()
    }

    fn on_block(&mut self, function: u16, segment: u16, paragraphs: u16) -> emu_core::Registers {
        self.dos_with([function, paragraphs, 0, 0], FarPtr::new(segment, 0))
    }

    /// Frees the memory from segment 5000h, which the harness does not use.
    pub fn shrink(&mut self) {
        let psp = self.psp();
        result(&self.on_block(0x4A00, psp, 0x5000 - psp)).unwrap();
    }

    fn exec(&mut self, path: &str, tail: &str) -> Result<u16, u16> {
        const TAIL: u16 = BUFFER + 0x20;
        self.put(TAIL, format!("{}{tail}\r", char::from(tail.len() as u8)).as_bytes());
        self.put(
            BUFFER,
            &[0, TAIL, DATA.segment, TAIL, DATA.segment, TAIL, DATA.segment].map(u16::to_le_bytes).concat(),
        );
        self.on_path(0x4B00, 0, path).map(|_| self.dos(&[0x4D00]).ax())
    }
}

#[test]
fn an_exe_starts_as_borlands_start_up_code_expects() {
    let mut pc = Pc::boot(&launch("one q:two.x"), drives(exe(&[0x90], [0x20, 0xFFFF])));
    let (r, program) = (pc.machine.cpu().registers, pc.machine.dos().programs()[0].clone());
    let (psp, load) = (FarPtr::new(program.psp, 0), program.load_segment);
    assert_eq!((r.ds(), r.es(), r.ax(), load), (psp.segment, psp.segment, 0xFF00, psp.segment + 0x10));
    assert_eq!((r.cs_ip(), r.ss_sp()), (FarPtr::new(load + 1, 0), FarPtr::new(load + 0x20, 0x80)));
    assert_eq!(pc.memory().read_u16(FarPtr::new(load, 0)), load + 2);
    assert_eq!(pc.bytes_at(r.cs_ip(), 2), [0x90, 0]);
    let top = pc.memory().read_u16(FarPtr::new(0x40, 0x13)) * 64;
    assert_eq!(pc.memory().read_u16(psp.plus(2)), top);
    assert!(u32::from(top - psp.segment) * 16 > 615 * 1024);
    assert_eq!(pc.bytes_at(psp.plus(0x80), 14), b"\x0C one q:two.x\r");
    assert_eq!(pc.bytes_at(psp.plus(0x6C), 12), b"\x11TWO     X  ");
    let environment = FarPtr::new(pc.memory().read_u16(psp.plus(0x2C)), 0);
    let expected = b"COMSPEC=Z:\\COMMAND.COM\0PATH=Z:\\\0PROMPT=$P$G\0\0\x01\0C:\\GAME\\A.EXE\0";
    assert_eq!(pc.bytes_at(environment, expected.len()), expected);
    assert!(environment.segment < psp.segment);
}

#[test]
fn a_program_that_cannot_start_is_refused() {
    let error = |setup: &Setup, program| Machine::new(setup, &drives(program)).err().unwrap();
    assert!(matches!(error(&launch(""), exe(&[0x90], [0xA000, 0xFFFF])), LoadError::TooLarge { .. }));
    assert_eq!(error(&launch(&"x".repeat(126)), exits_with(0)), LoadError::ArgumentsTooLong);
    assert_eq!(error(&launch(""), Vec::new()), LoadError::Empty);
    assert_eq!(error(&setup("xt"), exits_with(0)), LoadError::NotFound);
}

#[test]
fn a_com_program_may_return_call_5_or_divide_by_zero() {
    let print_and_return = assemble(0x100, |a| {
        a.mov(cl, 2)?;
        a.mov(dx, u32::from(b'!'))?;
        a.call(5)?;
        a.ret()
    });
    let mut pc = Pc::boot(&launch(""), drives(print_and_return));
    assert_eq!((pc.run_for(ms(50)), pc.output_text()), (Stop::Exited(0), "!".into()));
    let mut pc = Pc::boot(&launch(""), drives(assemble(0x100, |a| a.div(ax))));
    assert!(matches!(pc.run_for(ms(50)), Stop::Exited(_)));
    assert_eq!(pc.machine.dos_mut().take_error_output(), b"\r\nDivide overflow\r\n");
}

#[test]
fn a_packed_program_is_loaded_above_64_kb_if_a20_is_on() {
    let load_segment = |a20: u8| {
        let set_a20 = assemble(0x100, |a| {
            a.mov(iced_x86::code_asm::al, u32::from(a20))?;
            a.out(0x92, iced_x86::code_asm::al)?;
            a.ret()
        });
        let files = [
            ("GO.BAT", b"A20\nPACKED".to_vec()),
            ("A20.COM", set_a20),
            ("PACKED.EXE", exe(&[0xEB, 0xFE], [0x20, 0xFFFF])),
        ];
        let setup = Setup { program: DosPath::new("GO.BAT").unwrap(), ..setup("386dx-33") };
        let mut pc = Pc::boot(&setup, Drives::new(MemoryVolume::from_iter(files)));
        pc.run_for(ms(100));
        pc.machine.dos().programs()[0].load_segment
    };
    assert!(load_segment(0) < 0x1000 && load_segment(2) > 0x1000);
}

#[test]
fn resizing_keeps_cl_and_dx_and_tells_the_most_there_is() {
    let mut pc = with_files(&[]);
    let psp = FarPtr::new(pc.psp(), 0);
    let r = pc.dos_with([0x4A00, 0x5000, 0x1234, 0x5678], psp);
    assert_eq!((result(&r).is_ok(), r.cx(), r.dx()), (true, 0x1234, 0x5678));
    let r = pc.dos_with([0x4A00, 0xFFFF, 0, 0], psp);
    assert_eq!((result(&r), psp.segment + r.bx()), (Err(8), pc.memory().read_u16(psp.plus(2))));
}

#[test]
fn each_strategy_picks_its_block_and_a_damaged_chain_is_noticed() {
    let mut pc = with_files(&[]);
    let free = pc.dos(&[0x4800, 0xFFFF]).bx();
    pc.shrink();
    let largest = pc.dos(&[0x4800, 0xFFFF]).bx();
    let [large, _, small, _] = [0x100, 1, 0x10, 1].map(|paragraphs| pc.dos(&[0x4800, paragraphs]).ax());
    assert_eq!((free, large), (0, 0x5001));
    for block in [large, small] {
        result(&pc.on_block(0x4900, block, 0)).unwrap();
    }
    for (strategy, expected) in [(0, large), (1, small), (2, large + largest - 0x10)] {
        pc.dos(&[0x5801, strategy]);
        assert_eq!(result(&pc.dos(&[0x4800, 0x10])), Ok(expected));
        pc.on_block(0x4900, expected, 0);
    }
    assert_eq!(result(&pc.on_block(0x4900, large + 1, 0)), Err(9));
    pc.memory().write_u16(FarPtr::new(large - 1, 3), 0xFFFF);
    assert_eq!(result(&pc.dos(&[0x4800, 1])), Err(7));
}

#[test]
fn a_child_returns_its_code_its_memory_and_its_files() {
    let leaves_a_file_open = assemble(0x100, |a| {
        a.mov(ax, 0x3C00)?;
        a.mov(iced_x86::code_asm::cx, 0)?;
        a.mov(dx, 0x81)?;
        a.int(0x21)?;
        a.db(&exits_with(7))
    });
    let mut pc = with_files(&[("CHILD.COM", &leaves_a_file_open), ("BAD.EXE", b"MZ")]);
    assert_eq!(pc.exec("CHILD.COM", ""), Err(8));
    pc.shrink();
    let before = (pc.dos(&[0x4800, 0xFFFF]).bx(), pc.psp(), pc.finish().ss_sp());
    assert_eq!(pc.exec("CHILD.COM", "OUT\0"), Ok(7));
    assert_eq!((pc.exec("NONE.COM", ""), pc.exec("BAD.EXE", "")), (Err(2), Err(11)));
    assert_eq!((pc.dos(&[0x4800, 0xFFFF]).bx(), pc.psp(), pc.finish().ss_sp()), before);
    assert_eq!((pc.changes(), pc.machine.dos().programs().len()), (vec![r"C:\OUT=".into()], 1));
}

#[test]
fn a_resident_program_keeps_its_block() {
    let stays =
        assemble(0x100, |a| a.mov(ax, 0x3105).and_then(|()| a.mov(dx, 0x20)).and_then(|()| a.int(0x21)));
    let mut pc = with_files(&[("TSR.COM", &stays)]);
    pc.shrink();
    assert_eq!(pc.exec("TSR.COM", ""), Ok(0x0305));
    let dos = pc.machine.dos().clone();
    let block = dos.memory_blocks(&mut pc.memory()).into_iter().find(|block| block.name == "TSR").unwrap();
    assert_eq!((block.paragraphs, block.owner), (0x20, dos.programs()[1].psp));
}

#[test]
fn an_overlay_is_relocated_as_asked() {
    let mut pc = with_files(&[("PART.OVL", &exe(&[0xCB], [0, 0]))]);
    pc.put(BUFFER, &[0x00, 0x60, 0x00, 0x70]);
    pc.on_path(0x4B03, 0, "PART.OVL").unwrap();
    assert_eq!(
        (pc.bytes_at(FarPtr::new(0x6000, 0), 2), pc.bytes_at(FarPtr::new(0x6001, 0), 1)),
        (vec![2, 0x70], vec![0xCB])
    );
}

#[test]
fn int_20h_in_a_copied_psp_returns_to_the_program_that_copied_it() {
    let mut pc = with_files(&[]);
    let psp = pc.psp();
    pc.hook(0x22, |a, _| a.mov(ax, 0x22).and_then(|()| a.jmp_far(0x2000, 0)));
    pc.dos(&[0x2600, 0, 0, 0x6000]);
    assert_eq!(pc.execute(|a| a.jmp_far(0x6000, 0)).ax(), 0x22);
    assert_eq!(pc.psp(), psp);
}

#[test]
fn comspec_and_int_2eh_run_commands() {
    let mut pc = with_files(&[("GO.BAT", b"@echo %1 %X%")]);
    pc.shrink();
    assert_eq!(pc.exec(r"Z:\COMMAND.COM", " /c go one > out"), Ok(0));
    assert_eq!(pc.exec(r"C:\DOS\..\COMMAND.COM", "/C echo two>>out"), Ok(0));
    assert_eq!((pc.output_text(), pc.changes()), ("one \n".into(), vec!["C:\\OUT=two\r\n".into()]));
    for command in ["\x07SET X=Y\r", "\x04GO 3\r"] {
        pc.put(0, command.as_bytes());
        pc.start(|r| r.set_far(Seg::Ds, Reg::Si, DATA), |a| a.int(0x2E));
        pc.finish();
    }
    assert_eq!(pc.output_text(), "3 Y\n");
}
