//! The maps that Borland's TLINK, Microsoft's LINK and Watcom's linker write.

use std::collections::{HashMap, HashSet};

use emu_core::FarPtr;

use super::addresses::LineRecord;
use super::{
    Extent, Kind, MAX_NAME_LENGTH, MAX_RECORDS, MAX_SYMBOLS_SIZE, Place, Section, Symbol, SymbolError,
    Symbols, printable,
};

/// Nothing in a real-mode program lies beyond this.
const ADDRESS_SPACE: u32 = 0x11_0000;
/// What may stand between a public's address and its name.
const REMARKS: [&str; 6] = ["abs", "idle", "imp", "ovl", "res", "unr"];

#[derive(Clone, Copy, Default)]
enum Part {
    #[default]
    Other,
    Publics,
    /// Of this source file.
    Lines(usize),
}

#[derive(Default)]
struct Parser {
    symbols: Symbols,
    part: Part,
    /// Each public is listed twice, by name and by value.
    seen: HashSet<(FarPtr, String)>,
    files: HashMap<String, usize>,
    modules: HashMap<String, usize>,
    /// Where each segment starts, and whether it holds code.
    segments: Vec<(u32, bool)>,
}

pub(super) fn parse(file: &[u8]) -> Result<Symbols, SymbolError> {
    if file.len() > MAX_SYMBOLS_SIZE {
        return Err(SymbolError::TooLarge);
    }
    let mut parser = Parser::default();
    let text = String::from_utf8_lossy(file);
    for (index, line) in text.lines().flat_map(|line| line.split('\r')).enumerate() {
        // DOS editors end a file with Ctrl-Z, and Windows editors begin it with a byte-order mark.
        let words: Vec<&str> = line.trim_matches(['\u{1A}', '\u{FEFF}']).split_whitespace().collect();
        parser.line(&words).ok_or(SymbolError::MapLine(index + 1))?;
        if parser.symbols.symbols.len().max(parser.symbols.lines.len()) > MAX_RECORDS {
            return Err(SymbolError::TooLarge);
        }
    }
    parser.finish()
}

fn hexadecimal(text: &str) -> Option<u32> {
    u32::from_str_radix(text.trim_end_matches(['H', 'h']), 16).ok().filter(|&value| value < ADDRESS_SPACE)
}

/// `SEG:OFF`. Eight digits of offset mean a protected-mode program.
fn address(text: &str) -> Option<FarPtr> {
    let (segment, offset) =
        text.split_once(':').filter(|(segment, offset)| segment.len() == 4 && offset.len() <= 4)?;
    Some(FarPtr::new(u16::from_str_radix(segment, 16).ok()?, u16::from_str_radix(offset, 16).ok()?))
}

impl Parser {
    /// `None` if the line is damaged. Lines of no known form are titles, warnings and statistics.
    fn line(&mut self, words: &[&str]) -> Option<()> {
        let text = words.join(" ").to_ascii_lowercase();
        let begins_with_digit = text.starts_with(|c: char| c.is_ascii_digit());
        let is_row =
            begins_with_digit || text.get(..5).is_some_and(|start| address(&format!("{start}0")).is_some());
        match (self.part, words) {
            _ if text.starts_with("address publics by") || text == "address symbol" => {
                self.part = Part::Publics
            }
            _ if text.starts_with("line numbers for") => {
                let name = words.join(" ");
                let name = name.split_once('(')?.1.rsplit_once(')')?.0;
                self.part = Part::Lines(self.symbols.add_file(name, &mut self.files));
            }
            (_, [.., entry])
                if text.starts_with("program entry point") || text.starts_with("entry point address") =>
            {
                self.symbols.entry = address(entry);
            }
            _ if text.starts_with("+--") => self.part = Part::Other,
            (Part::Publics, [_, name, ..]) if text.starts_with("module:") => {
                self.module(name.rsplit('(').next()?.trim_end_matches(')'));
            }
            (Part::Publics, [at, rest @ ..]) if is_row => self.public(at, rest)?,
            (Part::Lines(file), _) if begins_with_digit => {
                for pair in words.chunks(2) {
                    let (number, at) = (pair[0].parse().ok()?, address(pair.get(1)?)?);
                    self.symbols.lines.push(LineRecord::new(file, number, at));
                }
            }
            // A row of some other table need not be one that is of use.
            _ => _ = self.layout(words),
        }
        Some(())
    }

    fn public(&mut self, at: &str, words: &[&str]) -> Option<()> {
        // Watcom marks unreferenced, module-local and static symbols.
        let at = address(at.trim_end_matches(['*', '+', 's']))?;
        let is_remark = |word: &&&str| REMARKS.iter().any(|remark| remark.eq_ignore_ascii_case(word));
        let (remarks, name) = words.split_at(words.split_last()?.1.iter().take_while(is_remark).count());
        let name = Some(name.join(" ")).filter(|name| name.len() <= MAX_NAME_LENGTH)?;
        let (kind, place) = match remarks.iter().any(|remark| remark.eq_ignore_ascii_case("abs")) {
            true if at.segment == 0 => (Kind::Constant, Place::Constant(at.offset.into())),
            true => (Kind::Variable, Place::Absolute(at)),
            false => (Kind::Function, Place::Static(at)),
        };
        if self.seen.insert((at, name.clone())) {
            self.symbols.symbols.push(Symbol::new(&name, kind, place));
        }
        Some(())
    }

    /// A row of the tables of segments, modules and groups.
    fn layout(&mut self, words: &[&str]) -> Option<()> {
        let is_dgroup = |word: &str| word.eq_ignore_ascii_case("DGROUP");
        match *words {
            [at, group] | [group, at, _] if is_dgroup(group) => {
                self.symbols.data_segment = Some(address(at)?.segment)
            }
            [start, _, length, _, ref class @ ..]
                if start.ends_with(['H', 'h']) && hexadecimal(start).is_some() =>
            {
                let start = hexadecimal(start)?;
                let start = FarPtr::new(u16::try_from(start >> 4).ok()?, start as u16 & 0xF);
                self.segment(start, hexadecimal(length)?, class.first().unwrap_or(&""));
            }
            [_, class, _, start, length] => self.segment(address(start)?, hexadecimal(length)?, class),
            [start, length, ..] => {
                let extent = Extent { start: address(start)?, length: hexadecimal(length)? };
                let module = Some(self.module(words.iter().find_map(|word| word.strip_prefix("M="))?));
                self.symbols.sections.extend((extent.length > 0).then_some(Section { extent, module }));
            }
            _ => {}
        }
        Some(())
    }

    fn segment(&mut self, start: FarPtr, length: u32, class: &str) {
        if length > 0 {
            self.segments
                .push((start.linear(), class.is_empty() || class.to_ascii_uppercase().ends_with("CODE")));
            self.symbols.sections.push(Section { extent: Extent { start, length }, module: None });
        }
    }

    fn module(&mut self, name: &str) -> usize {
        *self.modules.entry(name.to_owned()).or_insert_with(|| {
            self.symbols.modules.push(printable(name));
            self.symbols.modules.len() - 1
        })
    }

    fn finish(mut self) -> Result<Symbols, SymbolError> {
        if self.symbols.symbols.is_empty() && self.symbols.lines.is_empty() {
            return Err(if self.segments.is_empty() { SymbolError::NotAMap } else { SymbolError::NoPublics });
        }
        self.segments.sort_unstable();
        for symbol in &mut self.symbols.symbols {
            let Place::Static(at) = symbol.place else { continue };
            let before = &self.segments[..self.segments.partition_point(|&(start, _)| start <= at.linear())];
            if let Some((_, false)) = before.last() {
                symbol.kind = Kind::Variable;
            }
        }
        self.symbols.data_segment =
            self.symbols.data_segment.or(self.symbols.dgroup_marker().map(|at| at.segment));
        Ok(self.symbols)
    }
}
