//! Borland C++'s names: `@snake@move$qi` is `snake::move(int)`.

use super::names::split_parameters;
use super::{MAX_NAME_LENGTH, printable};

#[rustfmt::skip]
const OPERATORS: [(&str, &str); 42] = [
    ("add", "+"), ("adr", "&"), ("and", "&"), ("arow", "->"), ("arwm", "->*"), ("asg", "="), ("call", "()"),
    ("cmp", "~"), ("coma", ","), ("dec", "--"), ("dele", " delete"), ("div", "/"), ("eql", "=="), ("geq", ">="),
    ("gtr", ">"), ("inc", "++"), ("ind", "*"), ("land", "&&"), ("lor", "||"), ("leq", "<="), ("lsh", "<<"),
    ("lss", "<"), ("mod", "%"), ("mul", "*"), ("neq", "!="), ("new", " new"), ("not", "!"), ("or", "|"),
    ("rand", "&="), ("rdiv", "/="), ("rlsh", "<<="), ("rmin", "-="), ("rmod", "%="), ("rmul", "*="), ("ror", "|="),
    ("rplu", "+="), ("rrsh", ">>="), ("rsh", ">>"), ("rxor", "^="), ("sub", "-"), ("subs", "[]"), ("xor", "^"),
];

/// A readable name, and its parameter list if it has one. Any other name is kept as it is.
pub(super) fn demangle(link_name: &str) -> (String, String) {
    let name = printable(link_name);
    name.strip_prefix('@').and_then(mangled).unwrap_or_else(|| {
        // Later versions of TLINK demangle the names in a map themselves.
        let (name, parameters) = split_parameters(&name);
        (name.to_owned(), parameters.to_owned())
    })
}

fn mangled(text: &str) -> Option<(String, String)> {
    let (path, rest) = text.split_once('$').unwrap_or((text, ""));
    let mut parts: Vec<String> = path
        .split('@')
        .map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit()).to_owned())
        .collect();
    let member = parts.pop()?;
    // Assemblers' local labels, such as @@1 and @loop, also begin so.
    if parts.iter().any(String::is_empty) || (parts.is_empty() && rest.is_empty()) {
        return None;
    }
    let (member, signature) = match (member.is_empty(), rest.is_empty()) {
        (true, true) => ("vtable".to_owned(), None),
        (true, false) => {
            let (special, signature) = rest.split_once('$')?;
            (special_member(special, parts.last())?, Some(signature))
        }
        (false, is_data) => (member, (!is_data).then_some(rest)),
    };
    parts.push(member);
    let parameters = signature.map(|signature| {
        let list = signature.trim_start_matches(['x', 'w']).strip_prefix('q');
        list.and_then(|mut list| parameter_list(&mut list)).unwrap_or_else(|| "(...)".to_owned())
    });
    Some((parts.join("::"), parameters.unwrap_or_default()))
}

fn special_member(code: &str, class: Option<&String>) -> Option<String> {
    Some(match code.split_at_checked(1)? {
        ("b", "ctr") => class?.clone(),
        ("b", "dtr") => format!("~{}", class?),
        ("b", code) => format!("operator{}", OPERATORS.iter().find(|(name, _)| *name == code)?.1),
        ("o", mut target) => format!("operator {}", type_name(&mut target)?),
        _ => return None,
    })
}

fn take(text: &mut &str) -> Option<char> {
    let mut characters = text.chars();
    let first = characters.next();
    *text = characters.as_str();
    first
}

fn number(text: &mut &str) -> Option<usize> {
    let digits;
    (digits, *text) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    digits.parse().ok()
}

/// Reads types up to the end of the text or a `$`, which a return type follows.
fn parameter_list(text: &mut &str) -> Option<String> {
    let mut types: Vec<String> = Vec::new();
    while !text.is_empty() && !text.starts_with('$') {
        types.push(match text.strip_prefix('t') {
            Some(rest) => {
                *text = rest;
                types.get((take(text)?.to_digit(36)? as usize).checked_sub(1)?)?.clone()
            }
            None => type_name(text)?,
        });
    }
    let list = if types == ["void"] { String::new() } else { types.join(", ") };
    // Repeats inside function pointers could otherwise double the text at each level.
    (list.len() <= 4 * MAX_NAME_LENGTH).then(|| format!("({list})"))
}

fn type_name(text: &mut &str) -> Option<String> {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        let length = number(text)?;
        let (name, rest) = text.split_at_checked(length)?;
        *text = rest;
        return Some(name.replace('@', "::"));
    }
    Some(match take(text)? {
        'v' => "void".to_owned(),
        'c' => "char".to_owned(),
        's' => "short".to_owned(),
        'i' => "int".to_owned(),
        'l' => "long".to_owned(),
        'f' => "float".to_owned(),
        'd' => "double".to_owned(),
        'g' => "long double".to_owned(),
        'e' => "...".to_owned(),
        'z' => type_name(text)?,
        'u' if text.starts_with('p') => format!("{} huge *", take(text).and_then(|_| type_name(text))?),
        'u' => format!("unsigned {}", type_name(text)?),
        'x' => format!("const {}", type_name(text)?),
        'w' => format!("volatile {}", type_name(text)?),
        'p' | 'n' if text.starts_with('q') => {
            let parameters = take(text).and_then(|_| parameter_list(text))?;
            format!("{} (*){parameters}", take(text).and_then(|_| type_name(text))?)
        }
        'p' => format!("{} *", type_name(text)?),
        'n' => format!("{} far *", type_name(text)?),
        'r' | 'm' => format!("{} &", type_name(text)?),
        'a' => {
            let length = number(text)?;
            format!("{}[{length}]", take(text).and_then(|_| type_name(text))?)
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn names_read_as_in_the_source() {
        for (mangled, name, parameters) in [
            ("_main", "_main", ""),
            ("N_LXMUL@", "N_LXMUL@", ""),
            ("@@1", "@@1", ""),
            ("@loop", "@loop", ""),
            ("@beep$qiul", "beep", "(int, unsigned long)"),
            ("@Ball@count", "Ball::count", ""),
            ("@Ball@", "Ball::vtable", ""),
            ("@Ball@$bctr$qv", "Ball::Ball", "()"),
            ("@Ball@0$bdtr$qv", "Ball::~Ball", "()"),
            ("@Ball@size$xqv", "Ball::size", "()"),
            ("@Ball@$opv$qv", "Ball::operator void *", "()"),
            ("@$beql$qr4Ballt1", "operator==", "(Ball &, Ball &)"),
            ("@each$qnxzcpqi$v", "each", "(const char far *, void (*)(int))"),
            ("@odd$q?", "odd", "(...)"),
            ("Ball::operator()(int)", "Ball::operator()", "(int)"),
        ] {
            assert_eq!(demangle(mangled), (name.to_owned(), parameters.to_owned()));
        }
    }
}
