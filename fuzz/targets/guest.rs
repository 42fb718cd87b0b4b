//! Any guest code, port accesses and service calls. How the run is sliced must make no difference to it.
#![no_main]

use arbitrary::Arbitrary;
use emu_core::Time;
use emu_machine::{AdapterKind, Input, Key, Machine};
use ibidem_fuzz::{folder, play, setup};

const SLICE: Time = Time::from_millis(5);
const SLICES: u64 = 8;
/// Each is the first of 16 ports that some device answers.
const PORTS: [u16; 14] =
    [0x00, 0x20, 0x40, 0x60, 0x70, 0x80, 0x90, 0xA0, 0xC0, 0x200, 0x380, 0x3B0, 0x3C0, 0x3D0];
const VECTORS: [u8; 15] =
    [0x10, 0x13, 0x14, 0x15, 0x16, 0x17, 0x1A, 0x21, 0x21, 0x21, 0x29, 0x2E, 0x2F, 0x33, 0x67];
/// DOS's data, the BIOS's, and video memory.
const SEGMENTS: [u16; 5] = [0x0000, 0x0040, 0x0070, 0xA000, 0xB800];
/// Where the names that services may be pointed at lie in the program.
const NAMES_AT: u16 = 0x102;
const NAMES: [&[u8; 10]; 6] = [
    b"A.TXT\0\0\0\0\0",
    b"EXIT3.COM\0",
    b"SUB\0\0\0\0\0\0\0",
    b"SUB\\*.*\0\0\0",
    b"NEW\0\0\0\0\0\0\0",
    b"CON\0\0\0\0\0\0\0",
];

#[derive(Arbitrary, Debug)]
enum Step<'a> {
    Code(&'a [u8]),
    Out {
        port: u8,
        value: u8,
    },
    OutWord {
        port: u8,
        value: u16,
    },
    In {
        port: u8,
    },
    /// The registers are AX, CX, DX and BX.
    Call {
        vector: u8,
        registers: [u16; 4],
        name: Option<u8>,
    },
    Store {
        segment: u8,
        offset: u16,
        value: u16,
    },
    Wait(u8),
}

#[derive(Arbitrary, Debug)]
struct Run<'a> {
    machine: u8,
    is_cga: bool,
    key: u8,
    steps: Vec<Step<'a>>,
}

fn pick<T: Copy>(choices: &[T], choice: u8) -> T {
    choices[usize::from(choice) % choices.len()]
}

/// `mov` to the register of that number.
fn mov(register: u8, value: u16) -> Vec<u8> {
    [&[0xB8 + register][..], &value.to_le_bytes()].concat()
}

fn assemble(step: &Step) -> Vec<u8> {
    let mov_dx = |port: u8| mov(2, pick(&PORTS, port >> 4) + u16::from(port & 15));
    match *step {
        Step::Code(bytes) => bytes.to_vec(),
        Step::Out { port, value } => [mov_dx(port), vec![0xB0, value, 0xEE]].concat(),
        Step::OutWord { port, value } => [mov_dx(port), mov(0, value), vec![0xEF]].concat(),
        Step::In { port } => [mov_dx(port), vec![0xEC]].concat(),
        Step::Call { vector, mut registers, name } => {
            let address = |name| NAMES_AT + 10 * (u16::from(name) % NAMES.len() as u16);
            registers[2] = name.map_or(registers[2], address);
            let moves = (0..).zip(registers).flat_map(|(register, value)| mov(register, value));
            moves.chain([0xCD, pick(&VECTORS, vector)]).collect()
        }
        // push es; mov es, ax; mov di, offset; stosw; pop es
        Step::Store { segment, offset, value } => {
            let es = [mov(0, pick(&SEGMENTS, segment)), vec![0x06, 0x8E, 0xC0]].concat();
            [es, mov(7, offset), mov(0, value), vec![0xAB, 0x07]].concat()
        }
        Step::Wait(count) => [mov(1, u16::from(count) * 16 + 1), vec![0xE2, 0xFE]].concat(),
    }
}

libfuzzer_sys::fuzz_target!(|run: Run| {
    let mut program = vec![0xEB, 10 * NAMES.len() as u8];
    program.extend(NAMES.into_iter().flatten());
    program.extend(run.steps.iter().flat_map(assemble));
    // sti; hlt; jmp back
    program.extend([0xFB, 0xF4, 0xEB, 0xFD]);
    let drives = folder("GAME.COM", &program);
    let mut setup = setup("GAME.COM", run.machine);
    setup.adapter = if run.is_cga { AdapterKind::Cga } else { AdapterKind::Vga };
    let Ok(mut whole) = Machine::new(&setup, &drives) else { return };
    whole.queue_input(SLICE, Input::KeyDown(pick(Key::ALL, run.key)));
    whole.queue_input(SLICE * 2, Input::Mouse { x: 300, y: 100, buttons: 1 });

    let mut sliced = whole.clone();
    sliced.set_skip_waits(false);
    (1..=SLICES).for_each(|count| drop(sliced.run_until(SLICE * count, &drives, None)));
    play(&mut whole, &drives, SLICE * SLICES);
    assert_eq!((whole.now(), whole.cpu().registers), (sliced.now(), sliced.cpu().registers));
    assert!(whole.ram().bytes() == sliced.ram().bytes());
});
