//! A state of the demo with any of its values changed, and any bytes as a state.
#![no_main]

use std::io::{Read, Write};
use std::sync::LazyLock;

use arbitrary::Arbitrary;
use emu_core::Time;
use emu_machine::Machine;
use emu_machine::state::State;
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use ibidem_fuzz::{DEMO_PROGRAM, demo, path, play, setup};
use rmpv::Value;

/// The mark and the format's number.
const HEADER: usize = 16;
/// More than a state has values.
const NUMBERS: u16 = 1024;

static SAVED: LazyLock<(Vec<u8>, Value)> = LazyLock::new(|| {
    let (drives, setup) = (demo(), setup(DEMO_PROGRAM, 3));
    let mut machine = Machine::new(&setup, &drives).expect("the demo");
    machine.run_until(Time::from_secs(1), &drives, None);
    let file = State::capture(&machine, &drives, &setup.program, None).to_bytes().expect("a state");
    let mut body = Vec::new();
    DeflateDecoder::new(&file[HEADER..]).read_to_end(&mut body).expect("Deflate");
    (file[..HEADER].to_vec(), rmpv::decode::read_value(&mut &body[..]).expect("MessagePack"))
});

#[derive(Arbitrary, Debug)]
enum Damage<'a> {
    /// Each change is to the value of that number, as `change` counts them.
    Values(Vec<(u16, Change)>),
    Body(&'a [u8]),
    File(&'a [u8]),
}

#[derive(Arbitrary, Debug)]
enum Change {
    Byte(u8),
    Word(u16),
    Large(u64),
    /// Cuts a list or a block of bytes to this length.
    Cut(u8),
}

/// Counts `value` and all within it, and changes those whose number is among `changes`.
fn change(value: &mut Value, count: &mut u16, changes: &[(u16, Change)]) {
    *count = (*count + 1) % NUMBERS;
    for (_, wanted) in changes.iter().filter(|(number, _)| number % NUMBERS == *count) {
        match (&mut *value, wanted) {
            (Value::Array(items), &Change::Cut(length)) => items.truncate(length.into()),
            (Value::Binary(bytes), &Change::Cut(length)) => bytes.truncate(length.into()),
            (Value::Boolean(flag), _) => *flag = !*flag,
            (Value::Integer(number), &Change::Byte(byte)) => *number = byte.into(),
            (Value::Integer(number), &Change::Word(word)) => *number = word.into(),
            (Value::Integer(number), &Change::Large(large)) => *number = large.into(),
            _ => {}
        }
    }
    match value {
        // A list's items are all alike.
        Value::Array(items) => items.iter_mut().take(3).for_each(|item| change(item, count, changes)),
        Value::Map(fields) => fields.iter_mut().for_each(|(_, field)| change(field, count, changes)),
        _ => {}
    }
}

fn seal(body: &[u8]) -> Vec<u8> {
    let mut encoder = DeflateEncoder::new(SAVED.0.clone(), Compression::none());
    let mut file = encoder.write_all(body).and_then(|()| encoder.finish()).expect("room in memory");
    file.extend(crc32fast::hash(&file).to_le_bytes());
    file
}

libfuzzer_sys::fuzz_target!(|damage: Damage| {
    let state = match damage {
        Damage::Values(changes) => {
            let (mut value, mut body) = (SAVED.1.clone(), Vec::new());
            change(&mut value, &mut 0, &changes);
            rmpv::encode::write_value(&mut body, &value).expect("room in memory");
            // Sealing and unsealing a megabyte would take most of the time.
            rmp_serde::from_slice::<State>(&body).ok()
        }
        Damage::Body(body) => State::read(&seal(body)[..]).ok(),
        Damage::File(rest) => State::read(SAVED.0.chain(rest)).ok(),
    };
    if let Some(Ok(mut resumed)) = state.map(|state| state.resume(&demo(), &path(DEMO_PROGRAM))) {
        play(&mut resumed.machine, &resumed.drives, Time::from_millis(20));
    }
});
