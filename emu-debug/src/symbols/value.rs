//! Reading a variable, and printing it by its type.

use std::cell::Cell;

use emu_core::{FarPtr, Fpu, Reg, Registers, Seg};
use thiserror::Error;

use super::types::MAX_DEPTH;
use super::{Kind, Member, Place, Reach, Shape, Symbol, Symbols, Type, TypeId};

/// How many elements or characters of one value are printed.
const MAX_PRINTED: u32 = 200;
/// A longer run of equal elements is printed once.
const MAX_REPEATS: u32 = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Memory(FarPtr),
    /// The contents of a register, or a constant.
    Immediate(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub ty: TypeId,
    pub location: Location,
    /// A bit field's first bit and its width.
    pub bits: Option<(u8, u8)>,
}

impl Value {
    pub fn at(ty: TypeId, address: FarPtr) -> Self {
        Self { ty, location: Location::Memory(address), bits: None }
    }

    /// The value of type `ty` that lies `bytes` further on.
    fn part(self, ty: TypeId, bytes: u32) -> Self {
        let location = match self.location {
            Location::Memory(at) => {
                Location::Memory(match u16::try_from(u32::from(at.offset).wrapping_add(bytes)) {
                    Ok(offset) => FarPtr { offset, ..at },
                    Err(_) => {
                        let linear = at.linear().wrapping_add(bytes);
                        FarPtr::new((linear >> 4) as u16, linear as u16 & 0xF)
                    }
                })
            }
            Location::Immediate(bits) => Location::Immediate(bits.unbounded_shr(bytes.saturating_mul(8))),
        };
        Self { ty, location, bits: None }
    }

    fn field(self, member: &Member) -> Self {
        Self { bits: member.bits, ..self.part(member.ty, member.offset) }
    }
}

#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum ValueError {
    #[error("{0} is optimised away here")]
    Unavailable(String),
    #[error("a value of type {0} is not a pointer or an array")]
    NotIndexable(String),
    #[error("a value of type {0} is not a number")]
    NotANumber(String),
    #[error("{ty} has no member {name}; its members are: {}", members.join(", "))]
    NoMember { ty: String, name: String, members: Vec<String> },
}

struct Style<'a> {
    /// How many more items may be printed, at any depth.
    budget: Cell<u32>,
    numbers: Option<&'a dyn Fn(i64, u32) -> String>,
}

/// A view of a stopped program's variables.
pub struct Inspector<'a> {
    pub symbols: &'a Symbols,
    /// Those of the frame being looked at.
    pub registers: &'a Registers,
    /// Reads the byte at a linear address, with no effect on the machine.
    pub peek: &'a dyn Fn(u32) -> u8,
}

impl Inspector<'_> {
    pub fn value(&self, symbol: &Symbol) -> Result<Value, ValueError> {
        let frame = |offset: i16| self.registers.far(Seg::Ss, Reg::Bp).plus(offset as u16);
        let location = match symbol.place_at(self.registers.ip) {
            Place::Static(address) | Place::Absolute(address) => Location::Memory(address),
            Place::Frame(offset) => Location::Memory(frame(offset)),
            Place::FrameIndirect(offset) => {
                Location::Memory(self.far_pointer(Value::at(symbol.ty, frame(offset))))
            }
            Place::Register(reg) => Location::Immediate(self.registers.dword(reg)),
            Place::HighByte(reg) => Location::Immediate(self.registers.dword(reg) >> 8),
            Place::Constant(value) => Location::Immediate(value),
            Place::Nowhere => return Err(ValueError::Unavailable(symbol.name.clone())),
        };
        Ok(Value { ty: symbol.ty, location, bits: None })
    }

    /// `value.name`, or `value->name` if it is a pointer.
    pub fn member(&self, value: Value, name: &str) -> Result<Value, ValueError> {
        let is_pointer = matches!(self.type_of(value).shape, Shape::Pointer { .. });
        let record = if is_pointer { self.element(value, 0)? } else { value };
        let (mut records, mut members) = (vec![record], Vec::new());
        for next in 0..MAX_PRINTED as usize {
            let Some(&record) = records.get(next) else { break };
            for member in self.members(record) {
                if member.is_base || member.name.is_empty() {
                    records.push(record.field(member));
                } else if member.name == name {
                    return Ok(record.field(member));
                } else if members.len() < MAX_PRINTED as usize {
                    members.push(member.name.clone());
                }
            }
        }
        Err(ValueError::NoMember { ty: self.symbols.type_name(record.ty), name: name.to_owned(), members })
    }

    /// `value[index]`, and so also `*value`.
    pub fn element(&self, value: Value, index: i32) -> Result<Value, ValueError> {
        let (first, ty) = match self.type_of(value).shape {
            Shape::Array { element } => (value, element),
            Shape::Pointer { target, reach, .. } => {
                (Value::at(target, self.pointee(value, target, reach)), target)
            }
            _ => return Err(ValueError::NotIndexable(self.symbols.type_name(value.ty))),
        };
        Ok(first.part(ty, self.symbols.type_of(ty).size.wrapping_mul(index as u32)))
    }

    /// The innermost element or member that lies `offset` bytes into `value`, and the way there, such as `[2].x`.
    pub fn part_at(&self, mut value: Value, mut offset: u32) -> (String, Value) {
        let mut path = String::new();
        for _ in 0..MAX_DEPTH {
            let size = |ty| self.symbols.type_of(ty).size;
            // Bit fields share their bytes.
            let holds =
                |it: &&Member| it.bits.is_none() && (it.offset..it.offset + size(it.ty)).contains(&offset);
            match self.type_of(value).shape {
                Shape::Array { element } if size(element) > 0 => {
                    path += &format!("[{}]", offset / size(element));
                    value = value.part(element, offset - offset % size(element));
                    offset %= size(element);
                }
                _ if let Some(member) = self.members(value).iter().find(holds) => {
                    if !member.is_base && !member.name.is_empty() {
                        path += &format!(".{}", member.name);
                    }
                    (value, offset) = (value.field(member), offset - member.offset);
                }
                _ => break,
            }
        }
        (path, value)
    }

    /// An integer, enum or pointer as a number. A value of unknown type counts as an unsigned word.
    pub fn integer(&self, value: Value) -> Result<i64, ValueError> {
        let ty = self.type_of(value);
        let (size, signed) = match ty.shape {
            Shape::Integer { signed } => (ty.size, signed),
            Shape::Enum(_) => (ty.size, ty.size > 1),
            Shape::Boolean | Shape::Pointer { .. } => (ty.size, false),
            Shape::Opaque if ty.size == 0 => (2, false),
            _ => return Err(ValueError::NotANumber(self.symbols.type_name(value.ty))),
        };
        let (first, width) = value.bits.unwrap_or((0, 8 * size.clamp(1, 8) as u8));
        let unused = 64 - u32::from(width.clamp(1, 64));
        let top = u64::from_le_bytes(self.bytes(value)).unbounded_shr(first.into()) << unused;
        Ok(if signed { top as i64 >> unused } else { (top >> unused) as i64 })
    }

    /// The value much as GDB would print it. Long arrays and strings end in `...`.
    pub fn format(&self, value: Value) -> String {
        self.format_within(value, &Style { budget: Cell::new(MAX_PRINTED), numbers: None }, MAX_DEPTH)
    }

    /// The same, with each integer written by `numbers`, which is also told its size.
    pub fn format_numbers(&self, value: Value, numbers: &dyn Fn(i64, u32) -> String) -> String {
        self.format_within(
            value,
            &Style { budget: Cell::new(MAX_PRINTED), numbers: Some(numbers) },
            MAX_DEPTH,
        )
    }

    fn format_within(&self, value: Value, style: &Style<'_>, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else { return "...".to_owned() };
        let (ty, number) = (self.type_of(value), self.integer(value).unwrap_or(0));
        match &ty.shape {
            Shape::Integer { .. } | Shape::Enum(_) if let Some(numbers) = style.numbers => {
                numbers(number, ty.size)
            }
            Shape::Integer { .. } if ty.size == 1 && value.bits.is_none() => match number as u8 {
                byte @ b' '..=b'~' => format!("{number} {:?}", char::from(byte)),
                _ => number.to_string(),
            },
            Shape::Integer { signed: false } => (number as u64).to_string(),
            Shape::Integer { .. } => number.to_string(),
            Shape::Boolean => (number != 0).to_string(),
            Shape::Float => self.float(value, ty.size),
            Shape::Enum(values) => {
                let named = values.iter().find(|&&(_, known)| i64::from(known) == number);
                named.map_or(number.to_string(), |(name, _)| name.clone())
            }
            &Shape::Pointer { target, reach, is_reference } => {
                let (at, shape) = (self.pointee(value, target, reach), self.symbols.type_of(target));
                let symbol = self.symbols.describe(at).map_or(String::new(), |name| format!(" <{name}>"));
                match shape {
                    _ if number == 0 => "NULL".to_owned(),
                    _ if is_reference => {
                        format!("@{at} {}", self.format_within(Value::at(target, at), style, depth))
                    }
                    Type { shape: Shape::Integer { .. }, size: 1, .. } => {
                        let text = self.text(Value::at(target, at), u32::MAX);
                        format!("{at}{symbol}{}", text.map_or(String::new(), |text| format!(" {text}")))
                    }
                    _ => format!("{at}{symbol}"),
                }
            }
            &Shape::Array { element } => self.array(value, element, style, depth),
            Shape::PascalString => {
                let [length, ..] = self.bytes::<1>(value);
                quoted(&self.run(value.part(value.ty, 1), length.into()).collect::<Vec<u8>>())
            }
            Shape::Record { members, .. } => {
                list(members.iter().filter(|m| m.ty.is_known()), style, |member| {
                    let text = self.format_within(value.field(member), style, depth);
                    if member.name.is_empty() { text } else { format!("{} = {text}", member.name) }
                })
            }
            Shape::Opaque if ty.size > 0 => {
                list(self.run(value, ty.size), style, |byte| format!("{byte:#04x}"))
            }
            Shape::Opaque if !self.is_code(value) => format!("{number} (a word: its type is not known)"),
            _ => match value.location {
                Location::Memory(at) if ty.size == 0 => at.to_string(),
                _ => "void".to_owned(),
            },
        }
    }

    fn array(&self, array: Value, element: TypeId, style: &Style<'_>, depth: usize) -> String {
        let (length, ty) = (self.symbols.length(self.type_of(array), element), self.symbols.type_of(element));
        if matches!(ty, Type { shape: Shape::Integer { .. }, size: 1, .. })
            && style.numbers.is_none()
            && let Some(text) = self.text(array, length)
            && (text != "\"\"" || self.run(array, length).all(|byte| byte == 0))
        {
            return text;
        }
        let item = |index: u32| array.part(element, index * ty.size);
        let mut next = 0;
        let runs = std::iter::from_fn(|| {
            let first = Some(next).filter(|&first| first < length)?;
            let same = |&index: &u32| self.run(item(first), ty.size).eq(self.run(item(index), ty.size));
            let count = 1 + (first + 1..length).take_while(same).count() as u32;
            next += if count > MAX_REPEATS { count } else { 1 };
            Some((first, next - first))
        });
        list(runs, style, |(index, count)| {
            let text = self.format_within(item(index), style, depth);
            if count > 1 { format!("{text} <repeats {count} times>") } else { text }
        })
    }

    /// The C string of at most `limit` characters at `value`, unless it looks like other data.
    fn text(&self, value: Value, limit: u32) -> Option<String> {
        let bytes: Vec<u8> = self.run(value, limit.min(MAX_PRINTED)).take_while(|&byte| byte != 0).collect();
        let is_text =
            bytes.iter().all(|byte| (b' '..0xFF).contains(byte) || b"\t\n\r\x07\x1B".contains(byte));
        let is_cut = bytes.len() as u32 == MAX_PRINTED && limit > MAX_PRINTED;
        is_text.then(|| quoted(&bytes) + if is_cut { "..." } else { "" })
    }

    fn float(&self, value: Value, size: u32) -> String {
        match size {
            4 => format!("{:?}", f32::from_le_bytes(self.bytes(value))),
            6 => {
                // An exponent byte biased by 129, 39 bits of fraction and the sign.
                let bits = u64::from_le_bytes(self.bytes(value));
                let (sign, exponent, fraction) = (bits >> 47 & 1, bits & 0xFF, bits << 17 >> 25);
                let double = sign << 63 | (exponent + 1023 - 129) << 52 | fraction << 13;
                format!("{:?}", if exponent == 0 { 0.0 } else { f64::from_bits(double) })
            }
            8 => format!("{:?}", f64::from_le_bytes(self.bytes(value))),
            _ => Fpu::describe(self.bytes(value)),
        }
    }

    fn is_code(&self, value: Value) -> bool {
        let Location::Memory(at) = value.location else { return false };
        matches!(self.symbols.symbol_at(at), Some((Symbol { kind: Kind::Function, .. }, 0)))
    }

    fn pointee(&self, pointer: Value, target: TypeId, reach: Reach) -> FarPtr {
        let word = u16::from_le_bytes(self.bytes(pointer));
        let is_function = matches!(self.symbols.type_of(target).shape, Shape::Function { .. });
        match (reach, self.symbols.data_segment) {
            (Reach::Far | Reach::Huge, _) => self.far_pointer(pointer),
            (Reach::Segment, _) => FarPtr::new(word, 0),
            // The program may be stopped where CS and DS are not its own, as in an interrupt handler.
            _ if is_function && self.symbols.function_at(self.registers.cs_ip()).is_none() => {
                FarPtr::new(self.symbols.load_segment, word)
            }
            _ if is_function => FarPtr::new(self.registers.segment(Seg::Cs), word),
            (Reach::Near(Seg::Ds), Some(segment)) => FarPtr::new(segment, word),
            (Reach::Near(seg), _) => FarPtr::new(self.registers.segment(seg), word),
        }
    }

    fn far_pointer(&self, pointer: Value) -> FarPtr {
        let bits = u32::from_le_bytes(self.bytes(pointer));
        FarPtr::new((bits >> 16) as u16, bits as u16)
    }

    fn type_of(&self, value: Value) -> &Type {
        self.symbols.type_of(value.ty)
    }

    fn members(&self, record: Value) -> &[Member] {
        match &self.type_of(record).shape {
            Shape::Record { members, .. } => members,
            _ => &[],
        }
    }

    fn bytes<const N: usize>(&self, value: Value) -> [u8; N] {
        std::array::from_fn(|index| self.byte(value, index as u32))
    }

    fn run(&self, value: Value, length: u32) -> impl Iterator<Item = u8> {
        (0..length).map(move |index| self.byte(value, index))
    }

    fn byte(&self, value: Value, index: u32) -> u8 {
        match value.part(value.ty, index).location {
            Location::Memory(at) => (self.peek)(at.linear()),
            Location::Immediate(bits) => bits as u8,
        }
    }
}

fn quoted(bytes: &[u8]) -> String {
    format!("{:?}", emu_dos::text::decode(bytes))
}

/// `{a, b, c}`, which ends in `...` once the budget is spent.
fn list<T>(items: impl Iterator<Item = T>, style: &Style<'_>, format: impl Fn(T) -> String) -> String {
    let mut texts = Vec::new();
    for item in items {
        let Some(left) = style.budget.get().checked_sub(1) else {
            texts.push("...".to_owned());
            break;
        };
        style.budget.set(left);
        texts.push(format(item));
    }
    format!("{{{}}}", texts.join(", "))
}
