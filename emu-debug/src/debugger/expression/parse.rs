//! The syntax of expressions: C's, with SEG:OFF and an assembler's brackets.

use super::{Integer, Register};
use crate::debugger::{Error, Result};

const MOST_NESTING: usize = 64;
/// By precedence, and so that none comes after its own prefix.
const OPERATORS: [(&str, u8); 18] = [
    ("||", 1),
    ("&&", 2),
    ("|", 3),
    ("^", 4),
    ("&", 5),
    ("==", 6),
    ("!=", 6),
    ("<<", 8),
    (">>", 8),
    ("<=", 7),
    (">=", 7),
    ("<", 7),
    (">", 7),
    ("+", 9),
    ("-", 9),
    ("*", 10),
    ("/", 10),
    ("%", 10),
];
const TYPE_WORDS: [&str; 14] = [
    "char", "short", "int", "long", "signed", "unsigned", "byte", "word", "dword", "far", "near", "struct",
    "union", "enum",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Number(i64),
    Real(f64),
    Name(String),
    Register(Register),
    Far(Box<Expr>, Box<Expr>),
    Unary(char, Box<Expr>),
    Binary(&'static str, Box<Expr>, Box<Expr>),
    Member(Box<Expr>, String),
    Index(Box<Expr>, Box<Expr>),
    SizeOf(Box<Expr>),
    /// `byte [place]`
    Load(Integer, Box<Expr>),
    /// To the type, or if `true` to a pointer to it.
    Cast(TypeName, bool, Box<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeName {
    Integer(Integer),
    Named(String),
}

impl Expr {
    pub fn parse(text: &str) -> Result<Self> {
        match Self::parse_start(text)? {
            (expr, "") => Ok(expr),
            (_, rest) if rest.starts_with('=') => {
                Err(Error::new("write == to compare, or use set to change a value"))
            }
            (_, rest) => Err(Error::new(format!("cannot understand \"{rest}\" in \"{text}\""))),
        }
    }

    /// The expression that `text` begins with, and the rest.
    pub fn parse_start(text: &str) -> Result<(Self, &str)> {
        let mut parser = Parser { rest: text.trim(), depth: 0 };
        Ok((parser.binary(0)?, parser.rest))
    }

    /// Every name in it, other than members.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Number(_) | Self::Real(_) | Self::Register(_) | Self::SizeOf(_) => Vec::new(),
            Self::Name(name) => vec![name],
            Self::Unary(_, inner) | Self::Member(inner, _) | Self::Load(_, inner) | Self::Cast(.., inner) => {
                inner.names()
            }
            Self::Far(left, right) | Self::Binary(_, left, right) | Self::Index(left, right) => {
                [left.names(), right.names()].concat()
            }
        }
    }
}

/// A number in hex, with or without `0x` or `h`.
pub fn hex(word: &str) -> Option<u32> {
    let word = word.to_ascii_lowercase();
    u32::from_str_radix(word.strip_prefix("0x").or(word.strip_suffix('h')).unwrap_or(&word), 16).ok()
}

fn number(word: &str) -> Result<Expr> {
    let is_hex = word.to_ascii_lowercase().starts_with("0x") || word.ends_with(['h', 'H']);
    let value = if is_hex { hex(word) } else { word.parse().ok() };
    value.map(|value| Expr::Number(value.into())).ok_or_else(|| {
        Error::new(format!("{word} is not a 32-bit number; write decimal, or hex as 0x1F or 1Fh"))
    })
}

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || "_$@?".contains(c)
}

fn integer_type(words: &[&str]) -> Integer {
    let has =
        |names: &[&str]| words.iter().any(|word| names.iter().any(|name| name.eq_ignore_ascii_case(word)));
    let size =
        [(1, ["char", "byte"]), (4, ["long", "dword"])].iter().find(|(_, names)| has(names)).map(|it| it.0);
    Integer { size: size.unwrap_or(2), signed: !has(&["unsigned", "byte", "word", "dword"]) }
}

struct Parser<'a> {
    /// Never starts with a space.
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.starts_with(token) && !self.take(token.len()).is_empty()
    }

    fn missing(&self, what: &str) -> Error {
        match self.rest {
            "" => Error::new(format!("{what} is missing at the end")),
            rest => Error::new(format!("expected {what} at \"{rest}\"")),
        }
    }

    /// An expression and the bracket that closes it.
    fn closed_by(&mut self, bracket: &str) -> Result<Expr> {
        let inner = self.binary(0)?;
        if self.eat(bracket) { Ok(inner) } else { Err(self.missing(bracket)) }
    }

    /// A name, which may be a class's member, or a number.
    fn word(&mut self) -> Result<&'a str> {
        let mut end = 0;
        loop {
            end += self.rest[end..].find(|c| !is_name_part(c)).unwrap_or(self.rest.len() - end);
            match ["::~", "::"].iter().find(|joint| end > 0 && self.rest[end..].starts_with(**joint)) {
                Some(joint) => end += joint.len(),
                None if end == 0 => return Err(self.missing("a name or a number")),
                None => return Ok(self.take(end)),
            }
        }
    }

    fn binary(&mut self, above: u8) -> Result<Expr> {
        let mut left = self.unary()?;
        while let Some(&(operator, precedence)) = OPERATORS.iter().find(|(it, _)| self.rest.starts_with(it))
            && precedence > above
        {
            self.eat(operator);
            left = Expr::Binary(operator, left.into(), self.binary(precedence)?.into());
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr> {
        self.depth += 1;
        if self.depth > MOST_NESTING {
            return Err(Error::new(format!("an expression may be nested at most {MOST_NESTING} deep")));
        }
        let expr = if let Some(operator) = self.rest.chars().next().filter(|&c| "-!~*&".contains(c)) {
            self.take(1);
            Expr::Unary(operator, self.unary()?.into())
        } else if let Some((name, is_pointer)) = self.cast() {
            Expr::Cast(name, is_pointer, self.unary()?.into())
        } else {
            self.postfix()?
        };
        self.depth -= 1;
        Ok(expr)
    }

    fn cast(&mut self) -> Option<(TypeName, bool)> {
        let inside = self.rest.strip_prefix('(')?.split_once(')')?.0;
        let pointee = inside.trim_end().strip_suffix('*');
        let words: Vec<&str> = pointee.unwrap_or(inside).split_whitespace().collect();
        let name = match words.iter().filter(|word| !TYPE_WORDS.contains(word)).collect::<Vec<_>>()[..] {
            [] if !words.is_empty() => TypeName::Integer(integer_type(&words)),
            [name] if pointee.is_some() && name.chars().all(is_name_part) => {
                TypeName::Named(name.to_string())
            }
            _ => return None,
        };
        self.take(inside.len() + 2);
        Some((name, pointee.is_some()))
    }

    fn postfix(&mut self) -> Result<Expr> {
        let mut expr = self.primary()?;
        loop {
            expr = if self.eat("[") {
                Expr::Index(expr.into(), self.closed_by("]")?.into())
            } else if self.eat(".") || self.eat("->") {
                Expr::Member(expr.into(), self.word()?.to_owned())
            } else {
                return Ok(expr);
            };
        }
    }

    fn primary(&mut self) -> Result<Expr> {
        if self.eat("(") {
            return self.closed_by(")");
        }
        if self.eat("[") {
            return Ok(Expr::Load(Integer::WORD, self.closed_by("]")?.into()));
        }
        if let Some((quoted, _)) = self.rest.strip_prefix('\'').and_then(|rest| rest.split_once('\'')) {
            self.take(quoted.len() + 2);
            return Ok(match emu_dos::text::encode(quoted)[..] {
                [character] => Expr::Number(character.into()),
                _ => Expr::Name(quoted.to_owned()),
            });
        }
        let decimal = self.rest.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
        if let Some(real) = decimal.parse().ok().filter(|_| decimal.contains('.')) {
            self.take(decimal.len());
            return Ok(Expr::Real(real));
        }
        let word = self.word()?;
        if self.eat(":") {
            return self.far(word);
        }
        if word == "sizeof" {
            return Ok(Expr::SizeOf(self.unary()?.into()));
        }
        if ["struct", "union", "enum", "class"].contains(&word) && self.rest.starts_with(is_name_part) {
            return Ok(Expr::Name(self.word()?.to_owned()));
        }
        let is_size = ["byte", "word", "dword"].iter().any(|size| size.eq_ignore_ascii_case(word));
        if is_size && self.rest.starts_with(|c| c == '[' || is_name_part(c)) && !self.rest.starts_with("if ")
        {
            self.eat("ptr ");
            let place = match self.unary()? {
                Expr::Load(_, place) => place,
                place => place.into(),
            };
            return Ok(Expr::Load(integer_type(&[word]), place));
        }
        match word.strip_prefix('$').and_then(Register::named) {
            Some(register) => Ok(Expr::Register(register)),
            None if word.starts_with(|c: char| c.is_ascii_digit()) => number(word),
            None => Ok(Expr::Name(word.to_owned())),
        }
    }

    /// What follows `segment:`.
    fn far(&mut self, segment: &str) -> Result<Expr> {
        let half = |word: &str| match (Register::named(word.trim_start_matches('$')), hex(word)) {
            // AF, CF and DF are numbers here.
            (Some(register), _) if register.bits() > 8 => Ok(Expr::Register(register)),
            (_, Some(number @ ..=0xFFFF)) => Ok(Expr::Number(number.into())),
            (_, Some(_)) => Err(Error::new(format!("{word} is too large for a segment or an offset"))),
            _ => Ok(Expr::Name(word.to_owned())),
        };
        let far = |offset: Expr| Ok::<_, Error>(Expr::Far(half(segment)?.into(), offset.into()));
        if self.eat("[") {
            Ok(Expr::Load(Integer::WORD, far(self.closed_by("]")?)?.into()))
        } else if self.eat("(") {
            far(self.closed_by(")")?)
        } else {
            far(half(self.word()?)?)
        }
    }
}
