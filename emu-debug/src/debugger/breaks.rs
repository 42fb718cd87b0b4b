//! The commands that set and remove points.

use std::ops::Range;

use super::commands::{Call, split_word};
use super::expression::{Expr, Scope, hex};
use super::{Error, Point, Result, Trigger};

type Written = (String, Expr);

/// What comes before `if`, and the condition.
fn split_condition(text: &str) -> Result<(&str, Option<Written>)> {
    let is_keyword = |&(at, _): &(usize, &str)| {
        text[..at].ends_with(char::is_whitespace)
            && text[..at].matches('"').count().is_multiple_of(2)
            && text[at + 2..].chars().next().is_none_or(|c| c.is_whitespace() || c == '(')
    };
    let lower = text.to_ascii_lowercase();
    let Some((at, _)) = lower.match_indices("if").find(is_keyword) else { return Ok((text, None)) };
    let condition = text[at + 2..].trim();
    Ok((text[..at].trim_end(), Some((condition.to_owned(), Expr::parse(condition)?))))
}

/// `int 21` or `port 3c9` at the start of `text`, and the rest.
fn hardware(text: &str) -> Option<Result<(Trigger, &str)>> {
    let (kind, rest) = split_word(text);
    let (number, rest) = split_word(rest);
    let (trigger, most) = match &*kind.to_ascii_lowercase() {
        "int" => (hex(number).and_then(|vector| vector.try_into().ok()).map(Trigger::Interrupt), "FF"),
        "port" => (hex(number).and_then(|port| port.try_into().ok()).map(Trigger::Port), "FFFF"),
        _ => return None,
    };
    Some(
        trigger
            .map(|it| (it, rest))
            .ok_or_else(|| Error::new(format!("{kind} needs a hex number up to {most}"))),
    )
}

/// Adds a point, once all its names are known to mean something where it will fire.
fn install(call: &mut Call<'_>, point: Point) -> Result<()> {
    let debugger = &mut *call.debugger;
    let mut registers = debugger.machine().cpu().registers;
    if let Trigger::Code(places) = &point.trigger {
        places.iter().take(1).for_each(|&at| registers.set_cs_ip(at));
    }
    let extras: Vec<_> = point.trigger.extras().iter().map(|&name| (name, 0)).collect();
    let logged = point.log.iter().flatten().filter_map(|(_, expr)| expr.as_ref());
    for expr in point.condition.iter().map(|(_, expr)| expr).chain(logged) {
        debugger.with_registers(&registers, |scope| Scope { extras: &extras, ..scope }.check(expr))?;
    }
    let (kind, text) = (point.kind(), point.to_string());
    let number = debugger.points.add(point);
    call.print([format!("{kind} {number} set on {text}")])
}

pub fn add(call: &mut Call<'_>, is_temporary: bool) -> Result<()> {
    let (text, condition) = split_condition(call.text)?;
    let trigger = match hardware(text).transpose()? {
        Some((trigger, "")) => trigger,
        Some(_) => return Err(call.misuse()),
        None => Trigger::Code(call.debugger.code_places(text)?),
    };
    install(call, Point { condition, is_temporary, ..Point::new(trigger, &call.debugger.symbols) })
}

pub fn watch(call: &mut Call<'_>, trigger: fn(Range<u32>) -> Trigger) -> Result<()> {
    let (text, condition) = split_condition(call.text)?;
    let region = call.debugger.region(text)?;
    let point = Point::new(trigger(region.physical), &call.debugger.symbols);
    install(call, Point { condition, place: region.name, term: region.term, frame: region.frame, ..point })
}

pub fn log(call: &mut Call<'_>) -> Result<()> {
    let (text, condition) = split_condition(call.text)?;
    let (trigger, mut rest) = hardware(text).unwrap_or_else(|| {
        let (place, rest) = split_word(text);
        Ok((Trigger::Code(call.debugger.code_places(place.trim_end_matches(','))?), rest))
    })?;
    let mut shown = Vec::new();
    while !rest.is_empty() {
        let (text, expr, after) = match rest.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
            Some((text, after)) => (text, None, after.trim_start()),
            None => Expr::parse_start(rest)
                .map(|(expr, after)| (rest[..rest.len() - after.len()].trim(), Some(expr), after))?,
        };
        shown.push((text.to_owned(), expr));
        rest = after.trim_start_matches(',').trim_start();
    }
    install(call, Point { condition, log: Some(shown), ..Point::new(trigger, &call.debugger.symbols) })
}

/// The points that the arguments name, or all.
fn chosen(call: &Call<'_>) -> Result<Vec<u32>> {
    let points = call.debugger.points();
    let number = |word: &str| {
        let number = word.parse().ok().filter(|number| points.contains_key(number));
        number.ok_or_else(|| {
            Error::new(format!("there is no point number {word}; info breakpoints lists them"))
        })
    };
    match call.text {
        "" => Ok(points.keys().copied().collect()),
        text => text.split_whitespace().map(number).collect(),
    }
}

pub fn delete(call: &mut Call<'_>) -> Result<()> {
    for number in chosen(call)? {
        call.debugger.remove_point(number);
    }
    Ok(())
}

pub fn enable(call: &mut Call<'_>, on: bool) -> Result<()> {
    for number in chosen(call)? {
        call.debugger.points.all.entry(number).and_modify(|point| point.is_enabled = on);
    }
    Ok(())
}
