//! The commands that look at the stopped machine, and `set`.

use emu_core::{FarPtr, Memory};

use super::commands::{Call, split_word, unquote};
use super::expression::{Expr, Integer, Scope, Term};
use super::{Debugger, Error, Result};
use crate::code::{Code, Peek, label};

const MOST_UNITS: u64 = 0x1_0000;
const INSTRUCTIONS: u64 = 10;
const LONGEST_STRING: u16 = 200;
const LISTED: u32 = 10;

/// GDB's `/NFU`.
#[derive(Default)]
struct Style {
    count: Option<u64>,
    format: Option<char>,
    unit: Option<u32>,
}

impl Style {
    /// The style that `text` begins with, and the rest.
    fn parse(text: &str) -> Result<(Self, &str)> {
        let Some(text) = text.strip_prefix('/') else { return Ok((Self::default(), text)) };
        let (word, rest) = split_word(text);
        let letters = word.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &word[..word.len() - letters.len()];
        let mut style = Self {
            count: (!digits.is_empty()).then(|| digits.parse().unwrap_or(u64::MAX)),
            ..Self::default()
        };
        for letter in letters.to_ascii_lowercase().chars() {
            match letter {
                'b' => style.unit = Some(1),
                'h' => style.unit = Some(2),
                'w' => style.unit = Some(4),
                'x' | 'd' | 'u' | 't' | 'c' | 's' | 'i' => style.format = Some(letter),
                _ => {
                    return Err(Error::new(format!(
                        "{letter} is neither a format (x, d, u, t, c, s, i) nor a unit (b, h, w)"
                    )));
                }
            }
        }
        Ok((style, rest))
    }
}

fn formatted(number: i64, size: u32, format: char) -> String {
    let (unsigned, digits) = (Integer::unsigned(size).wrap(number), 2 * size as usize);
    match format {
        'd' => Integer { size, signed: true }.wrap(number).to_string(),
        'u' => unsigned.to_string(),
        't' => format!("{unsigned:0width$b}", width = 4 * digits),
        'c' => format!("{:?}", emu_dos::text::decode(&[number as u8]).chars().next().unwrap_or_default()),
        _ => format!("{unsigned:0digits$X}"),
    }
}

/// `PLACE [N]`
fn place_and_count(call: &Call<'_>, text: &str, style: &Style) -> Result<(FarPtr, Option<u64>)> {
    let (place, count) = match Expr::parse_start(text) {
        Ok((_, rest)) if !rest.starts_with(':') => (text[..text.len() - rest.len()].trim(), rest),
        _ => split_word(text),
    };
    let count = count.trim_start_matches(',').trim();
    let count = if count.is_empty() { style.count } else { Some(call.count(count, 0)?) };
    if count.is_some_and(|count| count > MOST_UNITS) {
        return Err(Error::new(format!("at most {MOST_UNITS} can be shown at once")));
    }
    Ok((call.debugger.place(place.trim_end_matches(','))?, count))
}

pub fn examine(call: &mut Call<'_>) -> Result<()> {
    let (style, text) = Style::parse(call.text)?;
    let (mut at, count) = place_and_count(call, text, &style)?;
    let (debugger, is_plain) = (&*call.debugger, style.format.is_none() && style.unit.is_none());
    let count = count.unwrap_or(if is_plain { 64 } else { 1 }) as usize;
    let mut memory = Peek(debugger.machine());
    let lines = match (style.format.unwrap_or('x'), style.unit) {
        ('i', _) => debugger.disassembly(at, count),
        ('x', None | Some(1)) => debugger.dump(at, count),
        ('s', _) => {
            let string = |_| {
                let bytes = (0..LONGEST_STRING).map(|index| memory.read_u8(at.plus(index)));
                let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
                let is_cut = bytes.len() == LONGEST_STRING.into();
                let start = at;
                at = at.plus(bytes.len() as u16 + u16::from(!is_cut));
                let (text, more) = (emu_dos::text::decode(&bytes), if is_cut { "..." } else { "" });
                format!("{}  {text:?}{more}", label(Some(debugger.symbols()), start))
            };
            (0..count).map(string).collect()
        }
        (format, unit) => {
            let size = unit.unwrap_or(if format == 'c' { 1 } else { 2 });
            let cells: Vec<FarPtr> = (0..count as u32).map(|index| at.plus((index * size) as u16)).collect();
            let row = |cells: &[FarPtr]| {
                let shown = cells.iter().map(|&at| formatted(memory.read_u32(at).into(), size, format));
                format!("{}  {}", cells[0], shown.collect::<Vec<_>>().join(" "))
            };
            cells.chunks(if size == 4 || format == 't' { 4 } else { 8 }).map(row).collect()
        }
    };
    call.print(lines)
}

pub fn print(call: &mut Call<'_>) -> Result<()> {
    let (style, text) = Style::parse(call.text)?;
    let expr = Expr::parse(text)?;
    let lines = call.debugger.with_scope(|scope| {
        let line = |name: &str, term| Ok(format!("{name} = {}", styled(scope, term, style.format)?));
        let hidden = scope.hidden_variable(&expr).map(|it| line(&it.name, scope.variable(it)?));
        [line(text, scope.evaluate(&expr)?)].into_iter().chain(hidden).collect::<Result<Vec<_>>>()
    })?;
    call.print(lines)
}

fn styled(scope: Scope<'_>, term: Term, format: Option<char>) -> Result<String> {
    let Some(format) = format.filter(|&format| format != 's') else { return Ok(scope.format(term)) };
    let write = |number: i64, size: u32| match format {
        'x' => format!("{:#X}", Integer::unsigned(size).wrap(number)),
        _ => formatted(number, size.clamp(1, 8), format),
    };
    match (term, scope.number(term)) {
        _ if format == 'i' => Err(Error::new("use x/i for that")),
        (Term::Variable(value, _), Err(_)) => Ok(scope.inspector().format_numbers(value, &write)),
        (Term::Number(number), _) if format == 'd' => Ok(number.to_string()),
        (Term::Register(register), number) => Ok(write(number?, register.bits().div_ceil(8))),
        (_, number) => {
            let number = number?;
            let least = if (-0x8000..=0xFFFF).contains(&number) { 2 } else { 4 };
            Ok(write(number, scope.storage(term).map_or(least, |(_, size)| size)))
        }
    }
}

pub fn ptype(call: &mut Call<'_>) -> Result<()> {
    let (expr, symbols) = (Expr::parse(call.text)?, call.debugger.symbols());
    let ty = call.debugger.with_scope(|scope| scope.type_of(&expr))?;
    let ty = ty.ok_or_else(|| Error::new(format!("the symbols give no type for {}", call.text)))?;
    let lines = symbols.layout(ty);
    call.print(lines)
}

pub fn set(call: &mut Call<'_>) -> Result<()> {
    let text = match split_word(call.text) {
        ("var" | "variable", rest) if !rest.starts_with('=') => rest,
        _ => call.text,
    };
    let (target, rest) = Expr::parse_start(text)?;
    let source = Expr::parse(rest.strip_prefix('=').ok_or_else(|| call.misuse())?)?;
    let edit = call.debugger.with_scope(|scope| {
        let term = match scope.evaluate(&target)? {
            // SEG:OFF by itself is the byte there.
            Term::Pointer(at, _) if matches!(target, Expr::Far(..)) => Term::Cell(at, Integer::BYTE),
            Term::Register(_) | Term::Variable(_, Some(_)) if call.debugger.selected > 0 => {
                return Err(Error::new("registers can be set only in frame 0"));
            }
            term => term,
        };
        if scope.storage(term).is_some_and(|(at, _)| crate::code::in_rom(call.debugger.machine(), at)) {
            return Err(Error::new("that is ROM, which cannot be changed"));
        }
        scope.assign(term, scope.evaluate(&source)?)
    })?;
    call.debugger.edit(edit)
}

pub fn disassemble(call: &mut Call<'_>) -> Result<()> {
    let debugger = &*call.debugger;
    let (at, count) = match call.text {
        "" => (debugger.frame_registers(debugger.selected).cs_ip(), Some(INSTRUCTIONS)),
        // GDB's range of bytes.
        text if let Some((start, end)) = text.split_once(',').filter(|_| !text.ends_with(')')) => {
            let (start, end) = (debugger.place(start.trim())?, end.trim());
            let length = match end.strip_prefix('+') {
                Some(length) => call.count(length, 0)?,
                None => debugger.place(end)?.linear().saturating_sub(start.linear()).into(),
            };
            (start, Some(count_within(debugger, start, length)))
        }
        text => place_and_count(call, text, &Style::default())?,
    };
    let function = debugger.symbols.function_at(at).filter(|function| function.start.linear() == at.linear());
    let whole = || function.map(|function| count_within(debugger, at, function.length.into()));
    call.print(debugger.disassembly(at, count.or_else(whole).unwrap_or(INSTRUCTIONS) as usize))
}

/// How many instructions begin in so many bytes.
fn count_within(debugger: &Debugger, at: FarPtr, bytes: u64) -> u64 {
    let is_inside = |code: &Code| u64::from(code.at.linear().wrapping_sub(at.linear())) < bytes;
    debugger.instructions(at).take(MOST_UNITS as usize).take_while(is_inside).count() as u64
}

pub fn backtrace(call: &mut Call<'_>) -> Result<()> {
    let (is_full, count) = match split_word(call.text) {
        ("full", count) => (true, count),
        _ => (false, call.text),
    };
    let frames = call.debugger.backtrace().into_iter().take(call.count(count, u32::MAX.into())? as usize);
    for (number, line) in frames.enumerate() {
        let locals = if is_full { call.debugger.variables(number, false) } else { Vec::new() };
        call.print([line].into_iter().chain(locals.iter().map(|local| format!("      {local}"))))?;
    }
    Ok(())
}

/// `frame` with a direction of 0, else `up` or `down`.
pub fn frame(call: &mut Call<'_>, direction: i64) -> Result<()> {
    let selected = call.debugger.selected as u64;
    let number = match direction {
        0 => Some(call.count(call.text, selected)?),
        _ => selected.checked_add_signed(direction * call.count(call.text, 1)? as i64),
    };
    let mut lines = call.debugger.backtrace();
    let number = number.map(|number| number as usize).filter(|&number| number < lines.len());
    let number = number.ok_or_else(|| Error::new(format!("the frames are 0 to {}", lines.len() - 1)))?;
    (call.debugger.selected, call.debugger.listed) = (number, None);
    let source = call.debugger.source_at(call.debugger.frame_registers(number).cs_ip());
    call.print([lines.swap_remove(number)].into_iter().chain(source))
}

pub fn list(call: &mut Call<'_>) -> Result<()> {
    let debugger = &*call.debugger;
    let before = if call.text.contains(',') { 0 } else { LISTED / 2 };
    let around = |(file, number): (&str, u32)| (file.to_owned(), number.saturating_sub(before).max(1));
    let at_address = |at: FarPtr| {
        let line = debugger.symbols.line_at(at).map(|line| around((line.file, line.number)));
        line.ok_or_else(|| {
            Error::new(format!("no source line is known for {}", label(Some(&debugger.symbols), at)))
        })
    };
    let (text, last) =
        match call.text.rsplit_once(',').map(|(text, last)| (text.trim(), last.trim().parse::<u32>())) {
            Some((text, Ok(last))) => (text, Some(last)),
            _ => (call.text, None),
        };
    let (file, first) = match (text, &debugger.listed, debugger.source_place(text)) {
        ("", Some(listed), _) => listed.clone(),
        ("", None, _) => at_address(debugger.frame_registers(debugger.selected).cs_ip())
            .or_else(|error| debugger.place("main").and_then(at_address).or(Err(error)))?,
        (.., Some(place)) => around(place?),
        (text, ..) => at_address(debugger.place(text)?)?,
    };
    let length = debugger.sources.lines(&file).map(|lines| lines.len()).ok_or_else(|| {
        Error::new(format!("cannot find {file}; put it in or below the program's folder, or use --source"))
    })?;
    let next = last.map_or(first.saturating_add(LISTED), |last| last.max(first).saturating_add(1));
    let lines = debugger.source(&file, first..next);
    if lines.is_empty() {
        return Err(Error::new(format!("{file} has only {length} lines")));
    }
    call.debugger.listed = Some((file, next));
    call.print(lines)
}

pub fn screenshot(call: &mut Call<'_>) -> Result<()> {
    call.host.screenshot(call.debugger.machine(), unquote(call.text))
}
