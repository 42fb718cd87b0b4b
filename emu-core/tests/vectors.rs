//! Single instructions against captures of real chips, in the layout of the SingleStepTests extracts.
//!
//! `CPU_VECTORS` names the folder. Every vector runs twice: stepped on the full path, and through the cache.

#![allow(clippy::unwrap_used)]

mod support;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use emu_core::{Chip, Cpu, Flags, Model, Ram, Reg, Registers, Seg, Time};
use flate2::read::GzDecoder;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use support::{Board, step};

#[derive(Deserialize)]
struct Vector {
    name: String,
    bytes: Vec<u8>,
    initial: State,
    #[serde(rename = "final")]
    expected: State,
    cycles: u64,
    exception: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct State {
    regs: BTreeMap<String, u32>,
    ram: Vec<(u32, u8)>,
}

const GENERAL: [&str; 8] = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];
const SEGMENTS: [&str; 6] = ["es", "cs", "ss", "ds", "fs", "gs"];

fn load(registers: &mut Registers, state: &State, chip: Chip) {
    for (name, &value) in &state.regs {
        let short = name.strip_prefix('e').filter(|_| name.len() > 2).unwrap_or(name);
        if let Some(index) = GENERAL.iter().position(|&it| it == short) {
            registers.set_dword(Reg::ALL[index], value);
        } else if let Some(index) = SEGMENTS.iter().position(|&it| it == short) {
            registers.set_segment(Seg::ALL[index], value as u16);
        } else if short == "ip" {
            registers.ip = value as u16;
        } else if short == "flags" {
            registers.flags = Flags::from(value & if chip == Chip::I80286 { 0x0FFF } else { 0x3_FFFF });
        }
    }
}

/// Runs one vector and returns its clocks, or what is wrong.
fn run(vector: &Vector, model: Model, mask: u32, cached: bool, ram: &mut Ram) -> Result<u64, String> {
    let mut board = Board { a20: !model.chip.is_808x(), ..Board::default() };
    let mut cpu = Cpu::new(model);
    load(&mut cpu.registers, &vector.initial, model.chip);
    let mut expected = cpu.registers;
    load(&mut expected, &vector.expected, model.chip);
    let mut memory: BTreeMap<u32, u8> = vector.initial.ram.iter().copied().collect();
    memory.iter().for_each(|(&address, &byte)| ram.burn(address, &[byte]));
    memory.extend(vector.expected.ram.iter().copied());

    if model.chip.is_808x() {
        cpu.fill_queue();
        step(&mut cpu, ram, &mut board);
        while cpu.is_repeating() {
            step(&mut cpu, ram, &mut board);
        }
    } else if cached {
        cpu.run(ram, &mut board, Time::from_secs(1), None);
    } else {
        while !cpu.is_halted() && cpu.now < Time::from_secs(1) {
            step(&mut cpu, ram, &mut board);
        }
    }

    let mut faults = Vec::new();
    let mut actual = cpu.registers;
    for registers in [&mut actual, &mut expected] {
        registers.flags = Flags::from(registers.flags.bits() & mask);
    }
    if actual != expected {
        faults.push(format!("\n  got    {actual:04X?}\n  wanted {expected:04X?}"));
    }
    // The 80286's `flag_address` is rounded down to a word, so it is one too low when SP is odd.
    let pushed_flags = [4, 5].map(|offset| ram.physical(expected.ss_sp().plus(offset).linear()));
    for (&address, &byte) in &memory {
        let half = pushed_flags.iter().position(|&it| it == address).filter(|_| vector.exception.is_some());
        let mask = half.map_or(0xFF, |half| (mask >> (8 * half)) as u8);
        let got = ram.bytes()[address as usize];
        if (got ^ byte) & mask != 0 {
            faults.push(format!("\n  [{address:05X}] is {got:02X}, not {byte:02X}"));
        }
        ram.burn(address, &[0]);
    }
    match faults.is_empty() {
        true => Ok(cpu.now / model.clock),
        false => Err(format!("{} {:02X?}{}", vector.name, vector.bytes, faults.concat())),
    }
}

fn flags_mask(metadata: &Value, opcode: &str) -> u32 {
    let entry = match opcode.split_once('.') {
        Some((opcode, reg)) => &metadata["opcodes"][opcode]["reg"][reg],
        None => &metadata["opcodes"][opcode],
    };
    entry["flags-mask"].as_u64().map_or(u32::MAX, |mask| mask as u32 | 0xFFFF_0000)
}

/// Checks one chip's folder, and returns each vector's clocks beside the chip's.
fn check(folder: &str, chip: Chip) -> Vec<(u64, u64)> {
    let shared = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/cpu-vectors");
    let root = std::env::var_os("CPU_VECTORS").map_or_else(shared, PathBuf::from);
    // Cargo runs tests in the crate's folder, but people name paths from the workspace's.
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(root);
    assert!(root.is_dir(), "{} is not a folder; set CPU_VECTORS", root.display());
    let folder = root.join(folder);
    let metadata = fs::read(folder.join("metadata.json"))
        .map_or(Value::Null, |bytes| serde_json::from_slice(&bytes).unwrap());
    let mut files: Vec<PathBuf> =
        fs::read_dir(&folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    files.sort();

    let model = Model { chip, refresh: Time::ZERO, ..Model::XT };
    let (mut clocks, mut failures, mut ram) = (Vec::new(), Vec::new(), Ram::new());
    for file in &files {
        let Some(opcode) = file.file_name().unwrap().to_str().unwrap().strip_suffix(".jsonl.gz") else {
            continue;
        };
        let mask = flags_mask(&metadata, opcode);
        let mut faults = Vec::new();
        for line in BufReader::new(GzDecoder::new(File::open(file).unwrap())).lines() {
            let vector: Vector = serde_json::from_str(&line.unwrap()).unwrap();
            match run(&vector, model, mask, true, &mut ram)
                .and_then(|_| run(&vector, model, mask, false, &mut ram))
            {
                Ok(ours) => clocks.push((ours, vector.cycles)),
                Err(fault) => faults.push(fault),
            }
        }
        if ram.bytes().iter().any(|&byte| byte != 0) {
            faults.push("a byte that no vector lists was written".into());
            ram = Ram::new();
        }
        if !faults.is_empty() {
            failures.push(format!(
                "{opcode}: {} wrong, such as {}",
                faults.len(),
                faults[..faults.len().min(3)].join("\n")
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(!clocks.is_empty() || !folder.exists(), "no vectors in {}", folder.display());
    println!("{}: {} vectors pass", folder.display(), clocks.len());
    clocks
}

#[test]
#[ignore = "needs the CPU vectors"]
fn the_8086_agrees_in_results_and_nearly_in_clocks() {
    let clocks = check("8086", Chip::I8086);
    let errors = clocks.iter().map(|&(ours, real)| ours.abs_diff(real) as f64 / real as f64);
    let mean = errors.sum::<f64>() / clocks.len().max(1) as f64;
    println!("8086: mean error in clocks {:.2}%", mean * 100.0);
    assert!(mean < 0.08);
}

#[test]
#[ignore = "needs the CPU vectors"]
fn the_80286_agrees() {
    check("80286", Chip::I80286);
}

#[test]
#[ignore = "needs the CPU vectors"]
fn the_80386_agrees() {
    check("80386", Chip::I80386Sx);
}
