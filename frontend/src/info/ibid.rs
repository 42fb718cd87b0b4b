//! What a whole copy of Ibid holds, from its author's account of it.

use std::collections::BTreeMap;

use emu_dos::{Entry, Name};

use super::Damage;

const LEVELS_FILE: &str = "LEVELS.DAT";
const FILES: [&str; 9] = [
    "BALL1.CLP",
    "BALL2.CLP",
    "BINTRO.SCR",
    "GROUND.SCR",
    "IBID.SCR",
    LEVELS_FILE,
    "MESS1.CLP",
    "MESS2.CLP",
    "OBJECTS.SCR",
];
const LEVELS: usize = 50;
const TILES: usize = 32 * 20;
const TILE_KINDS: usize = 14;
/// Where these lie in a level's record is not known, so no check depends on it.
const OTHER_BYTES: usize = 9;
const RECORD: usize = TILES + OTHER_BYTES;

fn file<'a>(folder: &'a Entry, name: &str) -> Option<&'a Entry> {
    folder.children().get(&Name::new(name)?)
}

fn is_ibid(folder: &Entry) -> bool {
    ["IBID.EXE", "IBID.SCR"].iter().any(|name| file(folder, name).is_some())
}

/// The files that the game needs, if `folder` is its folder.
pub fn needed_files(folder: &Entry) -> impl Iterator<Item = Name> {
    FILES.into_iter().filter(|_| is_ibid(folder)).filter_map(Name::new)
}

/// What is wrong with the levels in `folder`, if they are Ibid's.
pub fn damage(folder: &Entry) -> Option<Damage> {
    let levels = file(folder, LEVELS_FILE)?.data()?;
    let faults: Vec<_> = if levels.len() == LEVELS * RECORD {
        let fault = |(record, number)| Some(format!("level {number} is {}", level_fault(record)?));
        levels.chunks(RECORD).zip(1..).filter_map(fault).collect()
    } else {
        vec![is_ibid(folder).then(|| format!("it has {} bytes, not {}", levels.len(), LEVELS * RECORD))?]
    };
    let problem = format!(
        "{}. The most widely spread copy of Ibid's levels is damaged in levels 33 and 34; the one in the \
         Total DOS Collection is whole",
        faults.join(", ")
    );
    (!faults.is_empty()).then(|| Damage { file: LEVELS_FILE.to_owned(), problem })
}

fn level_fault(record: &[u8]) -> Option<&'static str> {
    let mut counts = BTreeMap::<u8, usize>::new();
    record.iter().for_each(|&byte| *counts.entry(byte).or_default() += 1);
    if counts.values().any(|&count| count >= TILES) {
        Some("a solid wall")
    } else {
        (counts.len() > TILE_KINDS + OTHER_BYTES).then_some("corrupt")
    }
}
