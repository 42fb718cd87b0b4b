//! The commands that look at the stopped machine, and `set`.

use emu_core::{FarPtr, Memory};

use super::commands::{Call, split_word, unquote};
use super::expression::{Expr, Integer, Term};
use super::{Error, Result};
use crate::code::{Peek, label};

const MOST_UNITS: u64 = 0x1_0000;
const INSTRUCTIONS: u64 = 10;
const LONGEST_FUNCTION: usize = 2000;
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
    let value = call.debugger.with_scope(|scope| {
        let term = scope.evaluate(&expr)?;
        let Some(format) = style.format else { return Ok(scope.format(term)) };
        let number = scope.number(term)?;
        let size = match term {
            Term::Register(register) => Some(register.bits().div_ceil(8)),
            _ => scope.storage(term).map(|(_, size)| size.min(8)),
        };
        let size = size.unwrap_or(if (-0x8000..=0xFFFF).contains(&number) { 2 } else { 4 });
        match format {
            's' | 'i' => Err(Error::new(format!("use x/{format} for that"))),
            'x' => Ok(format!("{:#X}", Integer::unsigned(size).wrap(number))),
            'd' if matches!(term, Term::Number(_)) => Ok(number.to_string()),
            _ => Ok(formatted(number, size, format)),
        }
    })?;
    call.print([format!("{text} = {value}")])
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
        text => place_and_count(call, text, &Style::default())?,
    };
    let function = debugger.symbols.function_at(at).filter(|function| function.start.linear() == at.linear());
    let whole = function.map(|function| {
        let inside = debugger.instructions(at).take(LONGEST_FUNCTION);
        inside.take_while(|code| code.at.linear().wrapping_sub(at.linear()) < function.length).count()
    });
    call.print(
        debugger
            .disassembly(at, count.map(|count| count as usize).or(whole).unwrap_or(INSTRUCTIONS as usize)),
    )
}

pub fn backtrace(call: &mut Call<'_>) -> Result<()> {
    let most = call.count(call.text, u32::MAX.into())? as usize;
    call.print(call.debugger.backtrace().into_iter().take(most))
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
    let around = |(file, number): (&str, u32)| (file.to_owned(), number.saturating_sub(LISTED / 2).max(1));
    let at_address = |at: FarPtr| {
        let line = debugger.symbols.line_at(at).map(|line| around((line.file, line.number)));
        line.ok_or_else(|| {
            Error::new(format!("no source line is known for {}", label(Some(&debugger.symbols), at)))
        })
    };
    let (file, first) = match (call.text, &debugger.listed, debugger.source_place(call.text)) {
        ("", Some(listed), _) => listed.clone(),
        ("", None, _) => at_address(debugger.frame_registers(debugger.selected).cs_ip())
            .or_else(|error| debugger.place("main").and_then(at_address).or(Err(error)))?,
        (.., Some(place)) => around(place?),
        (text, ..) => at_address(debugger.place(text)?)?,
    };
    let length = debugger.sources.lines(&file).map(|lines| lines.len()).ok_or_else(|| {
        Error::new(format!("cannot find {file}; put it in or below the program's folder, or use --source"))
    })?;
    let next = first.saturating_add(LISTED);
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
