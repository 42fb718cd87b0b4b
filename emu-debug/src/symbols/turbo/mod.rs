//! Borland's Turbo Debugger tables, versions 2 to 4.

mod tables;
mod types;

use std::collections::HashMap;
use std::ops::Range;

use bit_field::BitField;
use emu_core::{FarPtr, Reg};

use self::tables::{Fields, Result, Tables};
use super::addresses::LineRecord;
use super::{
    Extent, Format, Kind, Place, Scope, Section, Shape, Symbol, Symbols, TypeId, Visibility, printable,
};

pub(super) const SIGNATURE: [u8; 2] = [0xFB, 0x52];
const OVERLAY_SIGNATURE: &[u8] = b"FBOV";
const OVERLAY_HEADER_SIZE: usize = 16;

// The storage classes, in a symbol's low three flag bits.
const STATIC: u8 = 0;
const ABSOLUTE: u8 = 1;
const AUTO: u8 = 2;
const PASCAL_VAR: u8 = 3;
const REGISTER: u8 = 4;
const CONSTANT: u8 = 5;
const PARAMETER_BIT: usize = 3;
/// Register numbers from here on are positions in the table of optimised variables.
const FIRST_OPTIMIZED: u16 = 0x28;

/// The table in what follows a program's image, where overlays come first.
pub(super) fn find(tail: &[u8]) -> Option<&[u8]> {
    let overlays = tail.strip_prefix(OVERLAY_SIGNATURE).and_then(|header| header.first_chunk());
    let start =
        overlays.map_or(0, |&size| OVERLAY_HEADER_SIZE.saturating_add(u32::from_le_bytes(size) as usize));
    tail.get(start..).filter(|table| table.starts_with(&SIGNATURE))
}

pub(super) fn parse(bytes: &[u8], entry: Option<FarPtr>) -> Result<Symbols> {
    let tables = Tables::read(bytes)?;
    let mut symbols = Symbols { format: Format::TurboDebugger, entry, ..Symbols::default() };
    symbols.symbols = tables.symbols.iter().map(|record| symbol(&tables, record)).collect::<Result<_>>()?;
    symbols.types = types::read(&tables, &symbols.symbols)?;
    symbols.read_modules(&tables)?;
    symbols.read_segments(&tables)?;
    symbols.read_lines(&tables)?;
    symbols.classify();
    Ok(symbols)
}

fn symbol(tables: &Tables, mut record: Fields) -> Result<Symbol> {
    let (name, ty) = (tables.name(record.index())?, TypeId(record.index() as u32));
    let (offset, segment, flags) = (record.word(), record.word(), record.byte());
    let (class, (kind, place)) = (flags.get_bits(0..3), storage(flags, segment, offset));
    let is_parameter = (AUTO..=REGISTER).contains(&class) && (flags.get_bit(PARAMETER_BIT) || name == "this");
    let mut symbol = Symbol { ty, is_parameter, ..Symbol::new(&name, kind, place) };
    let mut next =
        offset.checked_sub(FIRST_OPTIMIZED).filter(|_| class == REGISTER && tables.optimized.count > 0);
    while let Some(position) = next {
        let mut range =
            tables.optimized.at(tables.visit(&tables.optimized, usize::from(position) + 1, 1)?.start);
        next = Some(range.word()).filter(|&next| next != 0);
        let (offset, flags) = (range.word(), range.byte());
        symbol.live.push((range.word()..range.word(), storage(flags, segment, offset).1));
        symbol.is_parameter |= flags.get_bit(PARAMETER_BIT);
    }
    Ok(symbol)
}

fn storage(flags: u8, segment: u16, offset: u16) -> (Kind, Place) {
    match flags.get_bits(0..3) {
        STATIC => (Kind::Variable, Place::Static(FarPtr::new(segment, offset))),
        ABSOLUTE if segment != 0 => (Kind::Variable, Place::Absolute(FarPtr::new(segment, offset))),
        ABSOLUTE | CONSTANT => {
            (Kind::Constant, Place::Constant(u32::from(segment) << 16 | u32::from(offset)))
        }
        AUTO => (Kind::Variable, Place::Frame(offset as i16)),
        PASCAL_VAR => (Kind::Variable, Place::FrameIndirect(offset as i16)),
        REGISTER => (Kind::Variable, register(offset.into())),
        _ => (Kind::Type, Place::Nowhere),
    }
}

/// AX to DI, then AL to BL, then AH to BH.
fn register(number: usize) -> Place {
    match number {
        0..12 => Place::Register(Reg::ALL[number % 8]),
        12..16 => Place::HighByte(Reg::ALL[number % 4]),
        _ => Place::Nowhere,
    }
}

impl Symbols {
    /// Reads a first index and a count, and limits those symbols to a module or a scope.
    fn restrict(
        &mut self,
        tables: &Tables,
        record: &mut Fields,
        visibility: Visibility,
    ) -> Result<Range<usize>> {
        let range = tables.visit(&tables.symbols, record.index(), record.word().into())?;
        self.symbols[range.clone()].iter_mut().for_each(|symbol| symbol.visibility = visibility);
        Ok(range)
    }

    fn read_modules(&mut self, tables: &Tables) -> Result<()> {
        for (index, mut record) in tables.modules.iter().enumerate() {
            self.modules.push(printable(&tables.name(record.index())?));
            self.restrict(tables, record.skip(2), Visibility::Module(index))?;
        }
        Ok(())
    }

    fn read_segments(&mut self, tables: &Tables) -> Result<()> {
        for mut record in tables.segments.iter() {
            let (module, segment) = (usize::from(record.word()).checked_sub(1), record.word());
            let extent = |record: &mut Fields| Extent {
                start: FarPtr::new(segment, record.word()),
                length: record.word().into(),
            };
            self.sections.push(Section { extent: extent(&mut record), module });
            for position in tables.visit(&tables.scopes, record.word().into(), record.word().into())? {
                let mut record = tables.scopes.at(position);
                let symbols = self.restrict(tables, &mut record, Visibility::Local)?;
                let (parent, _function) = (record.word(), record.index());
                self.scopes.push(Scope { extent: extent(&mut record), symbols, is_outermost: parent == 0 });
            }
        }
        Ok(())
    }

    fn read_lines(&mut self, tables: &Tables) -> Result<()> {
        let mut known = HashMap::new();
        let files =
            tables.files.iter().map(|mut file| Ok(self.add_file(&tables.name(file.index())?, &mut known)));
        let files: Vec<usize> = files.collect::<Result<_>>()?;
        for mut record in tables.correlations.iter() {
            let segment = tables.segments.get(record.word().into())?.skip(2).word();
            let file = files[tables.files.range(record.word().into(), 1)?.start];
            for position in tables.visit(&tables.lines, record.index(), record.word().into())? {
                let mut line = tables.lines.at(position);
                self.lines.push(LineRecord::new(file, line.word().into(), FarPtr::new(segment, line.word())));
            }
        }
        Ok(())
    }

    /// Tells code from data. Library symbols have no type, but Borland links all code before any data.
    fn classify(&mut self) {
        let marker = self.dgroup_marker();
        self.data_segment = marker.map(|at| at.segment);
        // In the tiny model DGROUP begins with the code.
        let dgroup = marker.map(|at| if at.segment == 0 { at } else { FarPtr::new(at.segment, 0) });
        let is_data = |symbol: &&Symbol| self.type_of(symbol.ty).size > 0;
        let code_end = self.sections.iter().map(|section| section.extent.end()).max().unwrap_or(0);
        let data =
            self.symbols.iter().filter(is_data).filter_map(Symbol::address).chain(dgroup).map(FarPtr::linear);
        let data_start = data.filter(|&at| at >= code_end).min().unwrap_or(u32::MAX);
        // An assembly program's main line is a label, not a procedure.
        let entry = self.entry.map(FarPtr::linear);
        for symbol in &mut self.symbols {
            let Place::Static(at) = symbol.place else { continue };
            symbol.kind = match self.types.get(symbol.ty.0 as usize).map(|ty| &ty.shape) {
                Some(Shape::Function { .. }) => Kind::Function,
                Some(Shape::Label) if entry == Some(at.linear()) => Kind::Function,
                Some(Shape::Label) if at.linear() < data_start => Kind::Label,
                _ if !symbol.ty.is_known() && at.linear() < data_start => Kind::Function,
                _ => Kind::Variable,
            };
        }
    }
}
