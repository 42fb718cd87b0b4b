//! Source files, found by name in or below the program's folder.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use emu_dos::{DosPath, Drives, Entry};

use super::Debugger;
use crate::symbols::base_name;

/// How many folders are looked through.
const MOST_FOLDERS: usize = 200;
const TAB: usize = 8;
/// How many lines before its first code a function may be named.
const HEADING: usize = 6;

pub struct Sources {
    roots: Vec<Drives>,
    cache: Mutex<HashMap<String, Option<Arc<[String]>>>>,
}

impl Sources {
    pub fn new(drives: Drives) -> Self {
        Self { roots: vec![drives], cache: Mutex::default() }
    }

    pub fn add(&mut self, folder: Drives) {
        self.roots.insert(0, folder);
        self.cache = Mutex::default();
    }

    /// The lines of the file that the compiler knew as `path`.
    pub fn lines(&self, path: &str) -> Option<Arc<[String]>> {
        let read = || {
            let bytes = self.roots.iter().find_map(|drives| find(drives, base_name(path))?.data())?;
            let text = emu_dos::text::decode(bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes));
            Some(text.trim_end_matches('\x1A').lines().map(printable).collect())
        };
        self.cache.lock().ok()?.entry(path.to_owned()).or_insert_with(read).clone()
    }
}

impl Debugger {
    /// The source files in which most functions are not at the lines that the symbols give.
    pub fn changed_sources(&self) -> Vec<&str> {
        let mut balance = BTreeMap::<&str, i32>::new();
        for function in self.symbols.functions() {
            let Some(line) = self.symbols.line_at(function.start) else { continue };
            let Some(text) = self.sources.lines(line.file) else { continue };
            let name =
                function.symbol.name.rsplit(':').next().unwrap_or_default().trim_matches('_').to_lowercase();
            let mut near =
                text.iter().skip((line.number as usize).saturating_sub(HEADING + 1)).take(HEADING + 2);
            *balance.entry(line.file).or_default() +=
                if near.any(|it| it.to_lowercase().contains(&name)) { 1 } else { -1 };
        }
        // Assemblers and C++ make functions that have no heading, so one or two prove nothing.
        let is_changed =
            |&(file, balance): &(&str, i32)| balance < -2 && !file.to_ascii_lowercase().ends_with(".asm");
        balance.into_iter().filter(is_changed).map(|(file, _)| file).collect()
    }
}

/// The nearest file of this name, in any case.
fn find<'a>(drives: &'a Drives, name: &str) -> Option<&'a Entry> {
    let mut folders: VecDeque<&Entry> =
        drives.mounted().filter_map(|drive| drives.entry(&DosPath::root(drive))).collect();
    for _ in 0..MOST_FOLDERS {
        for (short, entry) in folders.pop_front()?.children() {
            if entry.host.is_directory {
                folders.push_back(entry);
            } else if [&entry.host.name, &short.to_string()]
                .iter()
                .any(|known| known.eq_ignore_ascii_case(name))
            {
                return Some(entry);
            }
        }
    }
    None
}

fn printable(line: &str) -> String {
    let mut shown = Vec::new();
    for character in line.trim_end().chars() {
        match character {
            '\t' => shown.resize((shown.len() / TAB + 1) * TAB, ' '),
            _ => shown.push(if character.is_control() { '?' } else { character }),
        }
    }
    shown.into_iter().collect()
}
