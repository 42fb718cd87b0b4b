//! C's operators, on 64-bit integers, doubles and pointers, and its assignment.

use std::cmp::Ordering;

use emu_core::FarPtr;

use super::{Expr, Pointee, Scope, Term};
use crate::debugger::{Error, Result};
use crate::history::Edit;
use crate::symbols::{Location, Value};

fn compare(operator: &str, order: Option<Ordering>) -> Option<Term> {
    let holds = match operator {
        "!=" => return Some(Term::Number((order != Some(Ordering::Equal)).into())),
        "==" => Ordering::is_eq,
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        ">" => Ordering::is_gt,
        ">=" => Ordering::is_ge,
        _ => return None,
    };
    Some(Term::Number(order.is_some_and(holds).into()))
}

fn on_reals(operator: &str, a: f64, b: f64) -> Result<Term> {
    Ok(Term::Real(match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        _ => {
            return compare(operator, a.partial_cmp(&b))
                .ok_or_else(|| Error::new(format!("{operator} needs whole numbers")));
        }
    }))
}

fn on_integers(operator: &str, a: i64, b: i64) -> Result<Term> {
    let shift = u32::try_from(b).unwrap_or(u32::MAX);
    Ok(compare(operator, Some(a.cmp(&b))).unwrap_or(Term::Number(match operator {
        "/" | "%" if b == 0 => return Err(Error::new("division by zero")),
        "/" => a.wrapping_div(b),
        "%" => a.wrapping_rem(b),
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        "<<" => a.unbounded_shl(shift),
        ">>" => a.unbounded_shr(shift),
        "&" => a & b,
        "^" => a ^ b,
        _ => a | b,
    })))
}

impl Scope<'_> {
    pub fn holds(&self, expr: &Expr) -> Result<bool> {
        let term = self.evaluate(expr)?;
        Ok(self.real(term).map_or(self.number(term)? != 0, |real| real != 0.0))
    }

    /// The edit that gives `target` the value of `source`.
    pub fn assign(&self, target: Term, source: Term) -> Result<Edit> {
        let number = self.number(source)?;
        let fit = |bits: u32| {
            let fits = bits >= 63 || (-(1 << bits >> 1)..1 << bits).contains(&number);
            // A near pointer keeps the offset.
            if fits || matches!(source, Term::Pointer(..)) && bits == 16 {
                Ok(number)
            } else {
                Err(Error::new(format!("{number} does not fit in {bits} bits")))
            }
        };
        if let Term::Register(register) | Term::Variable(_, Some(register)) = target {
            let mut registers = *self.registers;
            register.set(&mut registers, fit(register.bits())? as u32);
            return Ok(Edit::Registers(registers.into()));
        }
        let (at, size) =
            self.storage(target).ok_or_else(|| Error::new("only a register or memory can be set"))?;
        // Fails for an array or a struct.
        self.number(target)?;
        let real = self.real(source).unwrap_or(number as f64);
        let bits = match target {
            _ if self.real(target).is_some() => match size {
                4 => (real as f32).to_bits().into(),
                8 => real.to_bits() as i64,
                _ => return Err(Error::new("of the real types, only float and double can be set")),
            },
            Term::Variable(Value { bits: Some((first, width)), location: Location::Memory(at), .. }, _) => {
                let old = self.number(Term::Cell(at, super::Integer::unsigned(size)))?;
                let mask = (!(-1_i64).unbounded_shl(width.into())).unbounded_shl(first.into());
                old & !mask | fit(width.into())?.unbounded_shl(first.into()) & mask
            }
            _ => fit(size.saturating_mul(8))?,
        };
        Ok(Edit::Memory(at.linear(), bits.to_le_bytes().into_iter().take(size as usize).collect()))
    }

    pub(super) fn unary(&self, operator: char, term: Term) -> Result<Term> {
        Ok(match (operator, self.real(term)) {
            ('-', Some(real)) => Term::Real(-real),
            ('-', None) => Term::Number(self.number(term)?.wrapping_neg()),
            ('~', _) => Term::Number(!self.number(term)?),
            (_, real) => Term::Number(real.map_or(self.number(term)? == 0, |real| real == 0.0).into()),
        })
    }

    pub(super) fn binary(&self, operator: &str, left: &Expr, right: &Expr) -> Result<Term> {
        match operator {
            "&&" => return Ok(Term::Number((self.holds(left)? && self.holds(right)?).into())),
            "||" => return Ok(Term::Number((self.holds(left)? || self.holds(right)?).into())),
            _ => {}
        }
        let (left, right) = (self.evaluate(left)?, self.evaluate(right)?);
        match (operator, self.pointer(left), self.pointer(right)) {
            ("-", Some((a, pointee)), Some((b, _))) => {
                Ok(Term::Number((i64::from(a.linear()) - i64::from(b.linear())) / self.stride(pointee)))
            }
            (_, Some((a, _)), Some((b, _))) => on_integers(operator, a.linear().into(), b.linear().into()),
            ("+" | "-", Some((at, pointee)), None) => {
                let count = self.number(right)?.wrapping_mul(if operator == "+" { 1 } else { -1 });
                Ok(Term::Pointer(self.advance(at, pointee, count), pointee))
            }
            _ => match (self.real(left), self.real(right), self.number(left)?, self.number(right)?) {
                (None, None, a, b) => on_integers(operator, a, b),
                (x, y, a, b) => on_reals(operator, x.unwrap_or(a as f64), y.unwrap_or(b as f64)),
            },
        }
    }

    pub(super) fn advance(&self, at: FarPtr, pointee: Pointee, count: i64) -> FarPtr {
        at.plus(count.wrapping_mul(self.stride(pointee)) as u16)
    }

    fn stride(&self, pointee: Pointee) -> i64 {
        match pointee {
            Pointee::Unknown => 1,
            Pointee::Integer(integer) => integer.size.into(),
            Pointee::Typed(ty) => self.symbols.type_of(ty).size.max(1).into(),
        }
    }
}
