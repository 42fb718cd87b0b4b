//! A state of the demo with any of its values changed and its checksum made good, and any bytes as a state.
#![no_main]

use std::io::{Read, Write};
use std::sync::LazyLock;

use arbitrary::Arbitrary;
use emu_core::Time;
use emu_machine::state::State;
use emu_machine::{AdapterKind, Machine, Setup};
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use ibidem_fuzz::{DEMO_PROGRAM, demo, path, play, setup};
use rmpv::Value;

/// The mark and the format's number.
const HEADER: usize = 16;

static SAVED: LazyLock<(Vec<u8>, Value)> = LazyLock::new(|| {
    let (drives, setup) = (demo(), Setup { adapter: AdapterKind::Vga, ..setup(DEMO_PROGRAM, 4) });
    let mut machine = Machine::new(&setup, &drives).expect("the demo");
    machine.run_until(Time::from_secs(1), &drives, None);
    let file = State::capture(&machine, &drives, &setup.program, None).to_bytes().expect("a state");
    let mut body = Vec::new();
    DeflateDecoder::new(&file[HEADER..]).read_to_end(&mut body).expect("Deflate");
    (file[..HEADER].to_vec(), rmpv::decode::read_value(&mut &body[..]).expect("MessagePack"))
});

#[derive(Arbitrary, Debug)]
enum Damage<'a> {
    /// Each change has a way down from the top, which takes a branch for each byte.
    Values(Vec<([u8; 8], Change)>),
    Body(&'a [u8]),
    File(&'a [u8]),
}

#[derive(Arbitrary, Debug)]
enum Change {
    Small(u8),
    Large(u64),
    Shorten(u8),
    Remove,
}

fn apply(value: &mut Value, way: &[u8], change: &Change) {
    let branch = |count: usize| way.first().and_then(|&byte| usize::from(byte).checked_rem(count));
    match (value, change) {
        (Value::Array(items), Change::Shorten(count)) => items.truncate(usize::from(*count)),
        (Value::Binary(bytes), Change::Shorten(count)) => bytes.truncate(usize::from(*count)),
        (Value::Array(items), _) => {
            branch(items.len()).into_iter().for_each(|index| apply(&mut items[index], &way[1..], change));
        }
        (Value::Map(fields), _) => {
            branch(fields.len()).into_iter().for_each(|index| apply(&mut fields[index].1, &way[1..], change));
        }
        (Value::Boolean(flag), _) => *flag = !*flag,
        (value, Change::Small(number)) => *value = Value::from(*number),
        (value, Change::Large(number)) => *value = Value::from(number >> (number % 8 * 8)),
        (value, _) => *value = Value::Nil,
    }
}

fn seal(body: &[u8]) -> Vec<u8> {
    let mut encoder = DeflateEncoder::new(SAVED.0.clone(), Compression::none());
    let mut file = encoder.write_all(body).and_then(|()| encoder.finish()).expect("room in memory");
    file.extend(crc32fast::hash(&file).to_le_bytes());
    file
}

libfuzzer_sys::fuzz_target!(|damage: Damage| {
    let file = match damage {
        Damage::Values(changes) => {
            let (mut value, mut body) = (SAVED.1.clone(), Vec::new());
            changes.iter().for_each(|(way, change)| apply(&mut value, way, change));
            rmpv::encode::write_value(&mut body, &value).expect("room in memory");
            seal(&body)
        }
        Damage::Body(body) => seal(body),
        Damage::File(rest) => [&SAVED.0, rest].concat(),
    };
    let resumed = State::read(&file[..]).and_then(|state| state.resume(&demo(), &path(DEMO_PROGRAM)));
    let Ok(mut resumed) = resumed else { return };
    play(&mut resumed.machine, &resumed.drives, Time::from_millis(20));
});
