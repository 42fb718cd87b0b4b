//! Save states. `docs/formats.md` describes the file, and how to change the machine so that old ones still open.

use std::io::{self, Read, Write};

use emu_dos::{DosPath, Drives, Entry, View};
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use serde::{Deserialize, Serialize};

use crate::Machine;
use crate::script::Script;

const MAGIC: &[u8; 12] = b"ibidem state";
const VERSION: u32 = 1;
/// The most that a state may hold, packed or unpacked: all of the machine's memory and a full disk.
const MOST_BYTES: usize = 256 << 20;
/// Far more than the machine's structures have.
const MOST_NESTING: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not a save state; --save-state makes one")]
    NotAState,
    #[error("it is damaged or cut short; use another copy of it")]
    Damaged,
    #[error("it has format {0}, and this ibidem reads formats up to {VERSION}; use a later ibidem")]
    Later(u32),
    #[error("it does not describe a machine: {0}")]
    Contents(String),
    #[error("it is over the limit of {} MB", MOST_BYTES >> 20)]
    TooLarge,
    #[error("it was saved from another program, or another build of {0}; run the one that it was saved from")]
    WrongProgram(DosPath),
    #[error("it was saved with a drive {0}; add that with --mount")]
    MissingDrive(DosPath),
}

/// A machine, and what is needed to take up its run in another process.
#[derive(Serialize, Deserialize)]
pub struct State {
    program: DosPath,
    /// The CRC-32 of the program's file.
    program_checksum: Option<u32>,
    view: View,
    /// The text of a recording that leads from power-on to here.
    past: Option<String>,
    machine: Machine,
}

/// A state that has been found to fit a program.
pub struct Resumed {
    pub machine: Machine,
    /// To run the machine with: the drives that were given, listed as it last saw them.
    pub drives: Drives,
    /// A recording that leads from power-on to this state, if there is one.
    pub past: Option<Script>,
    /// Files that the program has read and may read again, which are no longer the same.
    pub changed_files: Vec<DosPath>,
}

impl State {
    pub fn capture(machine: &Machine, drives: &Drives, program: &DosPath, past: Option<&Script>) -> Self {
        Self {
            program: program.clone(),
            program_checksum: checksum(drives, program),
            view: View::of(drives),
            past: past.map(Script::to_string),
            machine: machine.clone(),
        }
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>, StateError> {
        let body = rmp_serde::to_vec_named(self).map_err(|error| StateError::Contents(error.to_string()))?;
        if body.len() > MOST_BYTES {
            return Err(StateError::TooLarge);
        }
        seal(VERSION, &body)
    }

    pub fn read(source: impl Read) -> Result<Self, StateError> {
        let body = unseal(source)?;
        let mut deserializer = rmp_serde::Deserializer::from_read_ref(&body);
        deserializer.set_max_depth(MOST_NESTING);
        Self::deserialize(&mut deserializer).map_err(|error| StateError::Contents(error.to_string()))
    }

    /// A program is known by its bytes, whatever its name, folder and date.
    pub fn resume(self, drives: &Drives, program: &DosPath) -> Result<Resumed, StateError> {
        if !self.machine.keeps_time() {
            return Err(StateError::Contents("its timings are impossible".into()));
        }
        if checksum(drives, program) != self.program_checksum {
            return Err(StateError::WrongProgram(self.program));
        }
        if let Some(root) = self.view.missing_drive(drives) {
            return Err(StateError::MissingDrive(root));
        }
        let (drives, dos) = (self.view.impose(drives), self.machine.dos());
        let matters = |path: &&DosPath| **path != self.program && dos.reads_original(path, &drives);
        let changed_files: Vec<_> = self.view.changed_files(&drives).filter(matters).cloned().collect();
        if let Some(running) = dos.programs().iter().find(|running| changed_files.contains(&running.path)) {
            return Err(StateError::WrongProgram(running.path.clone()));
        }
        let past = self.past.and_then(|text| text.parse().ok());
        Ok(Resumed { machine: self.machine, drives, past, changed_files })
    }
}

fn checksum(drives: &Drives, file: &DosPath) -> Option<u32> {
    drives.entry(file).and_then(Entry::data).map(crc32fast::hash)
}

fn seal(version: u32, body: &[u8]) -> Result<Vec<u8>, StateError> {
    let mut encoder =
        DeflateEncoder::new([&MAGIC[..], &version.to_le_bytes()].concat(), Compression::default());
    encoder.write_all(body)?;
    let mut file = encoder.finish()?;
    file.extend(crc32fast::hash(&file).to_le_bytes());
    Ok(file)
}

/// Nothing is unpacked until the checksum holds.
fn unseal(mut source: impl Read) -> Result<Vec<u8>, StateError> {
    let mut file = Vec::new();
    source.by_ref().take(MAGIC.len() as u64).read_to_end(&mut file)?;
    if file != MAGIC {
        return Err(StateError::NotAState);
    }
    read_within_limit(source, &mut file)?;
    let (sealed, &sum) = file.split_last_chunk().ok_or(StateError::Damaged)?;
    let parts = sealed.get(MAGIC.len()..).and_then(<[u8]>::split_first_chunk);
    let parts = parts.filter(|_| crc32fast::hash(sealed) == u32::from_le_bytes(sum));
    let (&version, packed) = parts.ok_or(StateError::Damaged)?;
    let version = u32::from_le_bytes(version);
    if version > VERSION {
        return Err(StateError::Later(version));
    }
    let mut body = Vec::new();
    read_within_limit(DeflateDecoder::new(packed), &mut body).map(|()| body)
}

fn read_within_limit(source: impl Read, bytes: &mut Vec<u8>) -> Result<(), StateError> {
    let count = source.take(MOST_BYTES as u64 + 1).read_to_end(bytes)?;
    if count > MOST_BYTES { Err(StateError::TooLarge) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use emu_core::Time;
    use emu_dos::MemoryVolume;

    use super::*;
    use crate::{Profile, Setup};

    /// `jmp $`
    const PROGRAM: &[u8] = b"\xEB\xFE";

    fn path(name: &str) -> DosPath {
        DosPath::new(name).unwrap()
    }

    fn drives(files: &[(&str, &[u8])]) -> Drives {
        Drives::new(files.iter().copied().collect::<MemoryVolume>())
    }

    fn saved(profile: Profile) -> (Machine, Vec<u8>) {
        let drives = drives(&[("GAME.COM", PROGRAM), ("level.dat", b"1")]);
        let setup = Setup { profile, adapter: profile.adapter, ..Setup::new(path("GAME.COM")) };
        let mut machine = Machine::new(&setup, &drives).unwrap();
        machine.run_until(Time::from_millis(60), &drives, None);
        machine.dos().read_file(&path("LEVEL.DAT"), &drives).unwrap();
        let file = State::capture(&machine, &drives, &setup.program, None).to_bytes().unwrap();
        (machine, file)
    }

    #[test]
    fn every_machine_comes_back_whole_from_a_small_file() {
        for profile in Profile::ALL {
            let (machine, file) = saved(profile);
            let loaded = State::read(&file[..]).unwrap().machine;
            assert!(postcard::to_allocvec(&loaded) == postcard::to_allocvec(&machine), "{}", profile.name);
            assert!(file.len() < 30_000, "{}", file.len());
        }
    }

    #[test]
    fn any_changed_or_missing_byte_is_refused() {
        let (_, file) = saved(Profile::DEFAULT);
        let is_refused =
            |file: &[u8]| matches!(State::read(file), Err(StateError::NotAState | StateError::Damaged));
        for index in 0..file.len() {
            let mut changed = file.clone();
            changed[index] ^= 1 << (index % 8);
            assert!(is_refused(&changed) && is_refused(&file[..index]), "{index}");
        }
        assert!(is_refused(&[&file[..], b"\n"].concat()));
    }

    #[test]
    fn a_later_format_strange_contents_and_endless_input_are_refused() {
        let read = |version, body: &[u8]| State::read(&seal(version, body).unwrap()[..]).err().unwrap();
        assert!(matches!(read(VERSION + 1, b""), StateError::Later(_)));
        let nested = [&b"\x81\xA1x"[..], &[0x91; 100_000]].concat();
        for body in [&b""[..], b"\x80", b"\xDD\xFF\xFF\xFF\xFF", &nested] {
            assert!(matches!(read(VERSION, body), StateError::Contents(_)));
        }
        assert!(matches!(State::read(io::repeat(0)), Err(StateError::NotAState)));
        assert!(matches!(State::read(MAGIC.chain(io::repeat(0))), Err(StateError::TooLarge)));
    }

    #[test]
    fn a_state_with_impossible_values_is_refused_or_runs() {
        let (body, drives) =
            (unseal(&saved(Profile::DEFAULT).1[..]).unwrap(), drives(&[("GAME.COM", PROGRAM)]));
        // Replaces the number after each key of that name.
        let resume = |key: &str, value: u64| {
            let (key, mut rest, mut changed) = (rmp_serde::to_vec(key).unwrap(), &body[..], Vec::new());
            while let Some(at) = rest.windows(key.len()).position(|bytes| bytes == key) {
                changed.extend(rest.split_off(..at + key.len()).unwrap());
                rmp_serde::from_read::<_, u64>(&mut rest).unwrap();
                changed.extend(rmp_serde::to_vec(&value).unwrap());
            }
            let state: State = rmp_serde::from_slice(&[&changed, rest].concat()).unwrap();
            state.resume(&drives, &path("GAME.COM"))
        };
        for key in ["clocks_per_instruction", "empty_at", "now", "refresh"] {
            assert!(matches!(resume(key, u64::MAX), Err(StateError::Contents(_))), "{key}");
        }
        let mut machine = resume("first", 255).unwrap().machine;
        assert_eq!(machine.run_until(Time::from_millis(200), &drives, None), crate::Stop::Deadline);
    }

    #[test]
    fn a_program_is_known_by_its_bytes_and_its_folder_keeps_its_listing() {
        let (_, file) = saved(Profile::DEFAULT);
        let resume = |files| State::read(&file[..]).unwrap().resume(&drives(files), &path("NEW.COM"));
        assert!(matches!(resume(&[("NEW.COM", b"\xEB\xFE\0")]), Err(StateError::WrongProgram(_))));

        let same = resume(&[("A.TXT", b""), ("NEW.COM", PROGRAM), ("Level.Dat", b"1")]).unwrap();
        let names = same.drives.entry(&path("C:")).unwrap().children().keys().map(ToString::to_string);
        assert!(names.eq(["GAME.COM", "LEVEL.DAT"]));
        assert_eq!(same.changed_files, []);
        let changed = resume(&[("NEW.COM", PROGRAM), ("level.dat", b"2")]).unwrap();
        assert_eq!(changed.changed_files, [path("LEVEL.DAT")]);
    }
}
