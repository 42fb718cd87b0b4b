//! Expressions over registers, memory and symbols.

mod arithmetic;
mod parse;
pub mod register;

use emu_core::{FarPtr, Registers, Seg};

use self::parse::TypeName;
pub use self::parse::{Expr, hex};
pub use self::register::Register;
use super::{Error, Result};
use crate::code::{far_from, label};
use crate::symbols::{Inspector, Kind, Location, Place, Shape, Symbol, Symbols, TypeId, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub size: u32,
    pub signed: bool,
}

impl Integer {
    pub const BYTE: Self = Self::unsigned(1);
    pub const WORD: Self = Self::unsigned(2);

    pub const fn unsigned(size: u32) -> Self {
        Self { size, signed: false }
    }

    pub fn wrap(self, number: i64) -> i64 {
        let unused = 64 - 8 * self.size.clamp(1, 8);
        if self.signed { number << unused >> unused } else { ((number as u64) << unused >> unused) as i64 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pointee {
    Unknown,
    Integer(Integer),
    Typed(TypeId),
}

/// What an expression comes to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    Number(i64),
    Real(f64),
    Register(Register),
    Pointer(FarPtr, Pointee),
    /// A number in memory.
    Cell(FarPtr, Integer),
    /// With the register that holds it, if one does.
    Variable(Value, Option<Register>),
}

/// What names mean at a point in the program.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub symbols: &'a Symbols,
    pub registers: &'a Registers,
    pub peek: &'a dyn Fn(u32) -> u8,
    /// The likes of `$old`.
    pub extras: &'a [(&'a str, i64)],
}

impl Scope<'_> {
    pub fn evaluate(&self, expr: &Expr) -> Result<Term> {
        Ok(match expr {
            &Expr::Number(number) => Term::Number(number),
            &Expr::Real(real) => Term::Real(real),
            &Expr::Register(register) => Term::Register(register),
            Expr::Name(name) => self.name(name)?,
            Expr::Far(segment, offset) => {
                let at = FarPtr::new(self.integer(segment)? as u16, self.offset(offset)? as u16);
                Term::Pointer(at, Pointee::Unknown)
            }
            Expr::Unary('*', inner) => match self.pointer(self.evaluate(inner)?) {
                Some((at, pointee)) => pointee.at(at),
                None if self.is_untyped(inner) => {
                    Term::Cell(FarPtr::new(self.data_segment(), self.integer(inner)? as u16), Integer::WORD)
                }
                None => Term::Cell(self.address(inner)?, Integer::WORD),
            },
            Expr::Unary('&', inner) => match self.evaluate(inner)? {
                Term::Cell(at, integer) => Term::Pointer(at, Pointee::Integer(integer)),
                Term::Variable(Value { location: Location::Memory(at), ty, .. }, _) => {
                    Term::Pointer(at, Pointee::Typed(ty))
                }
                pointer @ Term::Pointer(..) => pointer,
                _ => return Err(Error::new("that is not in memory, so it has no address")),
            },
            Expr::SizeOf(inner) => Term::Number(match self.type_of(inner)? {
                Some(ty) => self.symbols.type_of(ty).size.into(),
                None => {
                    return Err(Error::new("sizeof needs a variable or type from a Turbo Debugger table"));
                }
            }),
            Expr::Unary(operator, inner) => self.unary(*operator, self.evaluate(inner)?)?,
            Expr::Binary(operator, left, right) => self.binary(operator, left, right)?,
            Expr::Member(record, name) => match self.evaluate(record)? {
                Term::Variable(value, _) => Term::Variable(self.inspector().member(value, name)?, None),
                Term::Pointer(at, Pointee::Typed(ty)) => {
                    Term::Variable(self.inspector().member(Value::at(ty, at), name)?, None)
                }
                _ => {
                    return Err(Error::new(format!("what comes before {name} is not known to have members")));
                }
            },
            Expr::Index(array, index) => {
                let bytes = || self.address(array).map(|at| (at, Pointee::Integer(Integer::BYTE)));
                let (at, pointee) = match self.evaluate(array)? {
                    Term::Variable(value, _) => {
                        let element = self.inspector().element(value, self.integer(index)? as i32)?;
                        return Ok(Term::Variable(element, None));
                    }
                    Term::Pointer(at, pointee) if pointee != Pointee::Unknown => (at, pointee),
                    _ => bytes()?,
                };
                pointee.at(self.advance(at, pointee, self.integer(index)?))
            }
            Expr::Load(integer, place) => Term::Cell(self.address_in(place, Some(Seg::Ds))?, *integer),
            Expr::Cast(name, is_pointer, inner) => self.cast(name, *is_pointer, inner)?,
        })
    }

    pub fn integer(&self, expr: &Expr) -> Result<i64> {
        self.number(self.evaluate(expr)?)
    }

    /// The place that an expression names: where a pointer points, or where anything else is kept.
    pub fn address(&self, expr: &Expr) -> Result<FarPtr> {
        self.address_in(expr, None)
    }

    /// Fails if a name in `expr` means nothing here.
    pub fn check(&self, expr: &Expr) -> Result<()> {
        let is_known = |name: &str| self.symbol(name).is_some();
        expr.names().into_iter().filter(|name| !is_known(name)).try_for_each(|name| self.name(name).map(drop))
    }

    pub fn number(&self, term: Term) -> Result<i64> {
        Ok(match term {
            Term::Number(number) => number,
            Term::Real(real) => real as i64,
            Term::Register(register) => register.get(self.registers).into(),
            Term::Pointer(at, _) => i64::from(at.segment) << 16 | i64::from(at.offset),
            Term::Cell(at, integer) => {
                let bytes = std::array::from_fn(|index| (self.peek)(at.plus(index as u16).linear()));
                integer.wrap(i64::from_le_bytes(bytes))
            }
            Term::Variable(value, _) => match self.real(term) {
                Some(real) => real as i64,
                None => self.inspector().integer(value)?,
            },
        })
    }

    /// Where it is kept in memory, and in how many bytes.
    pub fn storage(&self, term: Term) -> Option<(FarPtr, u32)> {
        match term {
            Term::Cell(at, integer) => Some((at, integer.size)),
            Term::Variable(Value { location: Location::Memory(at), ty, bits }, _) => {
                let field = bits.map(|(first, width)| (u32::from(first) + u32::from(width)).div_ceil(8));
                Some((at, field.unwrap_or(self.symbols.type_of(ty).size).max(1)))
            }
            _ => None,
        }
    }

    /// By its type, or else in decimal and hex.
    pub fn format(&self, term: Term) -> String {
        match (term, self.number(term).unwrap_or_default()) {
            (Term::Variable(value, _), _) => self.inspector().format(value),
            (Term::Real(real), _) => format!("{real:?}"),
            (Term::Pointer(at, _), _) => label(Some(self.symbols), at),
            (_, number @ ..10) => number.to_string(),
            (_, number) => format!("{number} ({number:#X})"),
        }
    }

    pub fn variable(&self, symbol: &Symbol) -> Result<Term> {
        let value = self.inspector().value(symbol)?;
        Ok(match (value.location, symbol.place_at(self.registers.ip)) {
            (Location::Memory(at), _) if matches!(symbol.kind, Kind::Function | Kind::Label) => {
                Term::Pointer(at, Pointee::Unknown)
            }
            // With no type, it is a word unless another name follows sooner.
            (Location::Memory(at), _) if !symbol.ty.is_known() => {
                let is_byte = self.symbols.symbol_at(at.plus(1)).is_some_and(|(_, offset)| offset == 0);
                Term::Cell(at, if is_byte { Integer::BYTE } else { Integer::WORD })
            }
            (_, Place::Register(reg)) => {
                let register = match self.symbols.type_of(symbol.ty).size {
                    1 => Register::Byte(reg, 0),
                    4 => Register::Dword(reg),
                    _ => Register::Word(reg),
                };
                Term::Variable(value, Some(register))
            }
            (_, Place::HighByte(reg)) => Term::Variable(value, Some(Register::Byte(reg, 8))),
            _ => Term::Variable(value, None),
        })
    }

    /// The variable that `expr` would name if a register did not have its name.
    pub fn hidden_variable(&self, expr: &Expr) -> Option<&Symbol> {
        let Expr::Name(name) = expr else { return None };
        let symbol = self.symbols.find(name, Some(self.registers.cs_ip()))?;
        (symbol.kind == Kind::Variable && self.symbol(name).is_none()).then_some(symbol)
    }

    /// The type that `expr` names, or has.
    pub fn type_of(&self, expr: &Expr) -> Result<Option<TypeId>> {
        if let Expr::Name(name) = expr
            && let Some(ty) = self.symbol(name).map(|it| it.ty).or(self.symbols.find_type(name))
        {
            return Ok(Some(ty).filter(|ty| ty.is_known()));
        }
        Ok(match self.evaluate(expr)? {
            Term::Variable(value, _) if value.ty.is_known() => Some(value.ty),
            _ => None,
        })
    }

    pub fn inspector(&self) -> Inspector<'_> {
        Inspector { symbols: self.symbols, registers: self.registers, peek: self.peek }
    }

    fn data_segment(&self) -> u16 {
        self.symbols.data_segment().unwrap_or(self.registers.ds())
    }

    /// A register's name means the register, unless a local variable has it.
    fn symbol(&self, name: &str) -> Option<&Symbol> {
        let at = self.registers.cs_ip();
        match Register::named(name) {
            Some(_) => self.symbols.locals_at(at).into_iter().find(|local| local.name == name),
            None => self.symbols.find(name, Some(at)),
        }
    }

    fn name(&self, name: &str) -> Result<Term> {
        if let Some(symbol) = self.symbol(name) {
            return self.variable(symbol);
        }
        let extra =
            self.extras.iter().find(|&&(known, _)| known == name).map(|&(_, number)| Term::Number(number));
        extra.or(Register::named(name).map(Term::Register)).ok_or_else(|| match self.symbols.all() {
            [] => {
                Error::new(format!("there is no register {name}, and no symbols; give a map with --symbols"))
            }
            _ => Error::unknown("symbol", name, &self.symbols.nearest(name, Some(self.registers.cs_ip()))),
        })
    }

    fn is_untyped(&self, expr: &Expr) -> bool {
        matches!(expr, Expr::Name(name) if self.symbol(name).is_some_and(|symbol| !symbol.ty.is_known()))
    }

    /// A part of an address, in which a name with no type stands for its offset, as in an assembler.
    fn offset(&self, expr: &Expr) -> Result<i64> {
        match expr {
            Expr::Binary("+", left, right) => Ok(self.offset(left)?.wrapping_add(self.offset(right)?)),
            _ if self.is_untyped(expr) => Ok(self.address(expr)?.offset.into()),
            _ => self.integer(expr),
        }
    }

    /// A plain number is an offset in `segment`, or with none a linear address.
    fn address_in(&self, expr: &Expr, segment: Option<Seg>) -> Result<FarPtr> {
        if let Expr::Binary(operator @ ("+" | "-"), left, right) = expr
            && self.evaluate(left).map_or(true, |left| self.pointer(left).is_none())
        {
            let distance =
                if *operator == "+" { self.offset(right)? } else { self.offset(right)?.wrapping_neg() };
            return Ok(self.address_in(left, segment)?.plus(distance as u16));
        }
        let term = self.evaluate(expr)?;
        if let Some(at) = self.pointer(term).map(|it| it.0).or(self.storage(term).map(|it| it.0)) {
            return Ok(at);
        }
        let segment = if let Term::Register(register) = term { Some(register.home()) } else { segment };
        match (self.number(term)?, segment) {
            (offset @ ..=0xFFFF, Some(segment)) => {
                Ok(FarPtr::new(self.registers.segment(segment), offset as u16))
            }
            (number, _) => (number.try_into().ok().and_then(|linear| far_from(linear, 0)))
                .ok_or_else(|| Error::new(format!("{number} is not an address; write SEG:OFF in hex"))),
        }
    }

    /// What a pointer or an array points at.
    fn pointer(&self, term: Term) -> Option<(FarPtr, Pointee)> {
        match term {
            Term::Pointer(at, pointee) => Some((at, pointee)),
            Term::Variable(value, _) => match self.inspector().element(value, 0).ok()? {
                Value { location: Location::Memory(at), ty, .. } => Some((at, Pointee::Typed(ty))),
                _ => None,
            },
            _ => None,
        }
    }

    fn real(&self, term: Term) -> Option<f64> {
        match term {
            Term::Real(real) => Some(real),
            Term::Variable(value, _) if self.symbols.type_of(value.ty).shape == Shape::Float => {
                self.inspector().format(value).parse().ok()
            }
            _ => None,
        }
    }

    fn cast(&self, name: &TypeName, is_pointer: bool, inner: &Expr) -> Result<Term> {
        let pointee = match name {
            &TypeName::Integer(integer) if !is_pointer => {
                return Ok(match self.evaluate(inner)? {
                    // This is how a name from a map gets its type.
                    Term::Cell(at, _) if self.is_untyped(inner) => Term::Cell(at, integer),
                    term => Term::Number(integer.wrap(self.number(term)?)),
                });
            }
            &TypeName::Integer(integer) => Pointee::Integer(integer),
            TypeName::Named(name) => {
                Pointee::Typed(self.symbols.find_type(name).ok_or_else(|| Error::unknown("type", name, &[]))?)
            }
        };
        Ok(Term::Pointer(self.address(inner)?, pointee))
    }
}

impl Pointee {
    fn at(self, at: FarPtr) -> Term {
        match self {
            Self::Unknown => Term::Cell(at, Integer::WORD),
            Self::Integer(integer) => Term::Cell(at, integer),
            Self::Typed(ty) => Term::Variable(Value::at(ty, at), None),
        }
    }
}
