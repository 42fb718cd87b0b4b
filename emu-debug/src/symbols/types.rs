//! The types of a program's variables, and their names as C writes them.

use emu_core::Seg;

use super::Symbols;

/// A damaged table can make a type contain itself.
pub(super) const MAX_DEPTH: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeId(pub(super) u32);

impl TypeId {
    /// The type of library symbols and of everything in a map.
    pub const UNKNOWN: Self = Self(0);

    pub fn is_known(self) -> bool {
        self != Self::UNKNOWN
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Type {
    /// A tag or typedef name, or nothing.
    pub name: String,
    pub size: u32,
    pub shape: Shape,
}

pub(super) static UNKNOWN: Type = Type { name: String::new(), size: 0, shape: Shape::Opaque };

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Only its size is known, if that.
    Opaque,
    Void,
    /// A `char` if it has one byte.
    Integer {
        signed: bool,
    },
    Boolean,
    /// IEEE, or Turbo Pascal's if it has six bytes.
    Float,
    Pointer {
        target: TypeId,
        reach: Reach,
        is_reference: bool,
    },
    Array {
        element: TypeId,
    },
    /// A length byte and its characters.
    PascalString,
    /// A struct, class or union.
    Record {
        members: Vec<Member>,
        is_union: bool,
    },
    Enum(Vec<(String, i16)>),
    Function {
        returns: TypeId,
        is_far: bool,
    },
    Label,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Near(Seg),
    Far,
    Huge,
    /// A `_seg` pointer.
    Segment,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub name: String,
    pub ty: TypeId,
    pub offset: u32,
    /// A bit field's first bit, counted from `offset`, and its width.
    pub bits: Option<(u8, u8)>,
    /// A base class, whose members are this one's too.
    pub is_base: bool,
}

impl Symbols {
    pub fn type_of(&self, id: TypeId) -> &Type {
        self.types.get(id.0 as usize).unwrap_or(&UNKNOWN)
    }

    /// Such as `unsigned char far *[4]`.
    pub fn type_name(&self, id: TypeId) -> String {
        let (mut ty, mut declarator) = (self.type_of(id), String::new());
        for _ in 0..MAX_DEPTH {
            let bracketed = if declarator.contains(['*', '&']) && !declarator.starts_with(['[', '(']) {
                format!("({declarator})")
            } else {
                declarator.clone()
            };
            let inner;
            (inner, declarator) = match ty.shape {
                Shape::Pointer { target, reach, is_reference } => {
                    let reach = match reach {
                        Reach::Near(_) => "",
                        Reach::Far => "far ",
                        Reach::Huge => "huge ",
                        Reach::Segment => "_seg ",
                    };
                    (target, format!("{reach}{}{declarator}", if is_reference { '&' } else { '*' }))
                }
                Shape::Array { element } => (element, format!("{bracketed}[{}]", self.length(ty, element))),
                Shape::Function { returns, .. } => (returns, format!("{bracketed}()")),
                _ => break,
            };
            ty = self.type_of(inner);
        }
        format!("{} {declarator}", ty.base_name()).trim_end().to_owned()
    }

    /// A type's name and size, and then the members of what it is, holds or points at, by offset.
    pub fn layout(&self, id: TypeId) -> Vec<String> {
        let chain = std::iter::successors(Some(self.type_of(id)), |ty| match ty.shape {
            Shape::Pointer { target: inner, .. } | Shape::Array { element: inner } => {
                Some(self.type_of(inner))
            }
            _ => None,
        });
        let member = |member: &Member| {
            let bits = member
                .bits
                .map_or(String::new(), |(first, width)| format!(", {width} bits from bit {first}"));
            format!("  +{:<5} {}: {}{bits}", member.offset, member.name, self.type_name(member.ty))
        };
        let parts = match chain.take(MAX_DEPTH).last().map(|ty| &ty.shape) {
            Some(Shape::Record { members, .. }) => {
                members.iter().filter(|it| it.ty.is_known()).map(member).collect()
            }
            Some(Shape::Enum(values)) => {
                values.iter().map(|(name, value)| format!("  {name} = {value}")).collect()
            }
            _ => Vec::new(),
        };
        let size = Some(self.type_of(id).size).filter(|&size| size > 0);
        let heading = self.type_name(id) + &size.map_or(String::new(), |size| format!(", of size {size}"));
        [heading].into_iter().chain(parts).collect()
    }

    /// How many elements an array has.
    pub(super) fn length(&self, array: &Type, element: TypeId) -> u32 {
        array.size.checked_div(self.type_of(element).size).unwrap_or(0)
    }
}

impl Type {
    fn base_name(&self) -> String {
        let tagged =
            |keyword: &str| format!("{keyword} {}", if self.name.is_empty() { "{...}" } else { &self.name });
        let by_size = |names: &[(u32, &'static str)]| {
            names.iter().find(|&&(size, _)| size == self.size).map_or("?", |&(_, name)| name)
        };
        match self.shape {
            Shape::Record { is_union, .. } => tagged(if is_union { "union" } else { "struct" }),
            Shape::Enum(_) => tagged("enum"),
            _ if !self.name.is_empty() => self.name.clone(),
            Shape::Integer { signed } => {
                let name = by_size(&[(1, "char"), (2, "int"), (4, "long"), (8, "long long")]);
                format!("{}{name}", if signed { "" } else { "unsigned " })
            }
            Shape::Float => {
                by_size(&[(4, "float"), (6, "real"), (8, "double"), (10, "long double")]).to_owned()
            }
            Shape::Void => "void".to_owned(),
            Shape::Boolean => "boolean".to_owned(),
            Shape::PascalString => "string".to_owned(),
            Shape::Label => "label".to_owned(),
            _ => "?".to_owned(),
        }
    }
}
