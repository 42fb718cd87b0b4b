//! The type, member and class records of a Turbo Debugger table.

use emu_core::Seg;

use super::tables::{Fields, Result, Tables};
use crate::symbols::demangle::demangle;
use crate::symbols::types::UNKNOWN;
use crate::symbols::{Kind, Member, Reach, Shape, Symbol, Type, TypeId, printable};

// Borland's names for the kinds of type, without their TID_.
const VOID: u8 = 0x00;
const PSTR: u8 = 0x03;
const SCHAR: u8 = 0x04;
const SQUAD: u8 = 0x07;
const PCHAR: u8 = 0x0C;
const FLOAT: u8 = 0x0D;
const LDOUBLE: u8 = 0x10;
const NEAR: u8 = 0x15;
const FAR: u8 = 0x16;
const SEG: u8 = 0x17;
const CARRAY: u8 = 0x1A;
const VLARRAY: u8 = 0x1B;
const PARRAY: u8 = 0x1C;
const STRUCT: u8 = 0x1E;
const UNION: u8 = 0x1F;
const VLSTRUCT: u8 = 0x20;
const VLUNION: u8 = 0x21;
const ENUM: u8 = 0x22;
const FUNCTION: u8 = 0x23;
const LABEL: u8 = 0x24;
const BOOL: u8 = 0x28;
const PENUM: u8 = 0x29;
const FUNCPROTOTYPE: u8 = 0x2C;
const SPECIALFUNC: u8 = 0x2D;
const CLASS: u8 = 0x2E;
const NREF: u8 = 0x34;
const FREF: u8 = 0x35;
const WORDBOOL: u8 = 0x36;
const LONGBOOL: u8 = 0x37;

/// All that real mode can address.
const MAX_OBJECT_SIZE: u32 = 1 << 20;
const FAR_FUNCTION: u8 = 0x04;
const VIRTUAL_BASE: u16 = 0x8000;

// A member's flags.
const LAST: u8 = 0x80;
/// Alone, a new offset for the members that follow; with low bits, a method, static or nested type.
const SPECIAL: u8 = 0x40;
const WIDTH: u8 = 0x3F;
/// A bit field stays within the word that starts at its first byte.
const FIELD_BITS: u32 = 16;

struct Reader<'a> {
    tables: &'a Tables<'a>,
    /// A type that stands for each class.
    class_types: Vec<TypeId>,
    wanted: Vec<TypeId>,
}

/// Reads the types that `symbols` lead to. Some records take two slots, so the others may not be records at all.
pub(super) fn read(tables: &Tables, symbols: &[Symbol]) -> Result<Vec<Type>> {
    let mut class_types = vec![TypeId::UNKNOWN; tables.classes.count + 1];
    for symbol in symbols.iter().filter(|symbol| symbol.kind == Kind::Type && symbol.ty.is_known()) {
        let record = Record::from(tables.types.get(symbol.ty.0 as usize)?);
        if let (CLASS, Some(slot)) = (record.kind, class_types.get_mut(record.link)) {
            *slot = symbol.ty;
        }
    }
    let mut reader = Reader { tables, class_types, wanted: symbols.iter().map(|symbol| symbol.ty).collect() };
    let mut types = vec![None; tables.types.count + 1];
    while let Some(TypeId(index)) = reader.wanted.pop() {
        let index = index as usize;
        if index != 0 && !matches!(types.get(index), Some(Some(_))) {
            let ty = reader.read_type(index)?;
            types[index] = Some(ty);
        }
    }
    // A struct with no tag goes by its typedef.
    for symbol in symbols.iter().filter(|symbol| symbol.kind == Kind::Type) {
        if let Some(Type { name, shape: Shape::Record { .. } | Shape::Enum(_), .. }) =
            &mut types[symbol.ty.0 as usize]
            && name.is_empty()
        {
            name.clone_from(&symbol.name);
        }
    }
    Ok(types.into_iter().map(|ty| ty.unwrap_or_else(|| UNKNOWN.clone())).collect())
}

struct Record {
    kind: u8,
    name: usize,
    size: u32,
    variant: u8,
    /// The index of another type, of a first member or of a class.
    link: usize,
}

impl From<Fields<'_>> for Record {
    fn from(mut fields: Fields) -> Self {
        let (kind, name, size) = (fields.byte(), fields.index(), u32::from(fields.word()));
        if matches!(kind, VLARRAY | VLSTRUCT | VLUNION) {
            let size = (u32::from(fields.word()) << 16 | size).min(MAX_OBJECT_SIZE);
            return Self { kind, name, size, variant: 0, link: fields.index() };
        }
        Self { kind, name, size, variant: fields.byte(), link: fields.index() }
    }
}

impl Reader<'_> {
    fn want(&mut self, index: usize) -> TypeId {
        self.wanted.push(TypeId(index as u32));
        TypeId(index as u32)
    }

    fn size(&self, TypeId(index): TypeId) -> Result<u32> {
        if index == 0 { Ok(0) } else { Ok(Record::from(self.tables.types.get(index as usize)?).size) }
    }

    fn read_type(&mut self, index: usize) -> Result<Type> {
        let Record { kind, name, size, variant, link } = self.tables.types.get(index)?.into();
        let mut pointer = |reach| Shape::Pointer {
            target: self.want(link),
            reach,
            is_reference: matches!(kind, NREF | FREF),
        };
        let shape = match kind {
            VOID => Shape::Void,
            PSTR => Shape::PascalString,
            SCHAR..=PCHAR => Shape::Integer { signed: (SCHAR..=SQUAD).contains(&kind) },
            FLOAT..=LDOUBLE => Shape::Float,
            BOOL | WORDBOOL | LONGBOOL => Shape::Boolean,
            NEAR => {
                pointer(Reach::Near(*Seg::ALL.get(usize::from(variant).wrapping_sub(1)).unwrap_or(&Seg::Ds)))
            }
            NREF => pointer(Reach::Near(Seg::Ds)),
            FAR if variant != 0 => pointer(Reach::Huge),
            FAR | FREF => pointer(Reach::Far),
            SEG => pointer(Reach::Segment),
            CARRAY | VLARRAY | PARRAY => Shape::Array { element: self.want(link) },
            STRUCT | UNION | VLSTRUCT | VLUNION => {
                self.record(Vec::new(), link, matches!(kind, UNION | VLUNION))?
            }
            CLASS if link != 0 && self.tables.classes.count > 0 => self.class(link, size)?,
            // The second slot has the bounds and then the first member.
            ENUM | PENUM => self.enumeration(self.tables.types.get(index + 1)?.skip(4).index())?,
            FUNCTION | FUNCPROTOTYPE | SPECIALFUNC => {
                Shape::Function { returns: self.want(link), is_far: variant & FAR_FUNCTION != 0 }
            }
            LABEL => Shape::Label,
            _ => Shape::Opaque,
        };
        Ok(Type { name: printable(&self.tables.name(name)?), size, shape })
    }

    /// The flags, name and type of each member from index `first` to the end of its list.
    fn members(&self, first: usize) -> Result<Vec<(u8, usize, usize)>> {
        let mut members: Vec<(u8, usize, usize)> = Vec::new();
        while first != 0 && members.last().is_none_or(|(flags, ..)| flags & LAST == 0) {
            let position = self.tables.visit(&self.tables.members, first + members.len(), 1)?.start;
            let mut record = self.tables.members.at(position);
            members.push((record.byte(), record.index(), record.index()));
        }
        Ok(members)
    }

    fn enumeration(&self, first: usize) -> Result<Shape> {
        let values = self.members(first)?.into_iter();
        let values = values.map(|(_, name, value)| Ok((demangle(&self.tables.name(name)?).0, value as i16)));
        Ok(Shape::Enum(values.collect::<Result<_>>()?))
    }

    /// Adds the fields that follow a class's `members` so far. Offsets are stored only where there is a gap.
    fn record(&mut self, mut members: Vec<Member>, first: usize, is_union: bool) -> Result<Shape> {
        let mut next_bit = match members.last() {
            Some(base) => 8 * (base.offset + self.size(base.ty)?),
            None => 0,
        };
        for (flags, name, ty) in self.members(first)? {
            let width = flags & WIDTH;
            if flags & SPECIAL != 0 {
                next_bit = if width == 0 { 8 * u32::from(name as u16) } else { next_bit };
                continue;
            }
            let fits = width != 0 && next_bit % 8 + u32::from(width) <= FIELD_BITS;
            let bit = match is_union {
                true => 0,
                false if fits => next_bit,
                false => next_bit.next_multiple_of(8),
            };
            let (name, ty) = (printable(&self.tables.name(name)?), self.want(ty));
            let bits = (width != 0).then_some((bit as u8 % 8, width));
            members.push(Member { name, ty, offset: bit / 8, bits, is_base: false });
            next_bit =
                (bit + if width == 0 { 8 * self.size(ty)? } else { width.into() }).min(8 * MAX_OBJECT_SIZE);
        }
        Ok(Shape::Record { members, is_union })
    }

    fn class(&mut self, index: usize, size: u32) -> Result<Shape> {
        let mut class = self.tables.classes.get(index)?;
        let (mut bases, mut offset) = (Vec::new(), 0);
        for position in self.tables.visit(&self.tables.parents, class.word().into(), class.word().into())? {
            let parent = self.tables.parents.at(position).word();
            if parent & VIRTUAL_BASE != 0 {
                continue;
            }
            let name = printable(&self.tables.name(self.tables.classes.get(parent.into())?.skip(6).index())?);
            let ty = self.want(self.class_types[usize::from(parent)].0 as usize);
            // A size includes virtual bases, which lie elsewhere; the offsets after such a base are not known.
            if !ty.is_known() || offset + self.size(ty)? > size {
                break;
            }
            bases.push(Member { name, ty, offset, bits: None, is_base: true });
            offset += self.size(ty)?;
        }
        self.record(bases, class.index(), false)
    }
}
