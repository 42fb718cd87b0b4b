//! The report's page, which needs no other file and no script.

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use emu_debug::compare::{Evidence, Exhibit, Ignore, SIDES, counted, difference_picture};
use emu_vga::Picture;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::findings::{Findings, First, Side};
use crate::capture::encode_png;
use crate::diagnostics::printable;

const STYLE: &str = include_str!("page.css");
/// The size of a close-up, in pixels.
const CLOSE_UP: (usize, usize) = (48, 24);

pub fn render(findings: &Findings, evidence: Option<&Evidence>, ignore: &Ignore) -> Result<String> {
    let difference = findings.difference().zip(evidence);
    let difference = difference
        .map(|(first, evidence)| difference_section(findings, first, evidence, ignore))
        .transpose()?;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "ibidem compare: " (findings.verdict) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 class=(findings.verdict) { (findings.headline()) }
                dl {
                    @for (name, side) in findings.sides() {
                        dt { (name) } dd { code { (printable(&side.program)) } " on the " (side.machine) }
                    }
                    dt { "Drift" } dd { (findings.drift()) }
                    @if let Some(explored) = &findings.explored {
                        dt { "Explored" } dd { (counted(explored.trials, "trial")) }
                    }
                }
                @for file in &findings.differing_files {
                    p .note { "Both read " code { (printable(file)) } ", which is not the same in their folders." }
                }
                @for notice in &findings.notices { p .note { (printable(notice)) } }
                @if let Some(difference) = difference { (difference) }
                h2 { "What ran" }
                div .columns { @for (name, side) in findings.sides() { (coverage(name, side)) } }
            }
        }
    };
    Ok(page.into_string())
}

fn difference_section(
    findings: &Findings,
    first: &First,
    evidence: &Evidence,
    ignore: &Ignore,
) -> Result<Markup> {
    let [a, b] = evidence.sides.each_ref().map(|exhibit| &exhibit.picture);
    let changes = difference_picture(a, b, ignore);
    let pictures = [(SIDES[0], a), (SIDES[1], b), ("Their difference", &changes)];
    let place = first.x.zip(first.y);
    Ok(html! {
        h2 { "The difference: " (printable(&first.what)) }
        dl { dt { (SIDES[0]) } dd { (printable(&first.a)) } dt { (SIDES[1]) } dd { (printable(&first.b)) } }
        div .columns {
            @for (caption, picture) in pictures {
                figure {
                    figcaption { (caption) }
                    (screen(picture, caption, place)?)
                    @if let Some(place) = place { (close_up(picture, caption, place)?) }
                }
            }
        }
        h2 { "The code" }
        div .columns {
            @for ((name, side), exhibit) in findings.sides().into_iter().zip(&evidence.sides) {
                (causes(name, side, exhibit))
            }
        }
        p { "To open each side at the start of step " (first.step) ":" }
        pre { (lines(&findings.commands)) }
        @if !evidence.steps_before.is_empty() {
            h2 { "The steps before, the same on both sides" }
            div .columns.small {
                @for step in &evidence.steps_before {
                    figure {
                        figcaption { "Step " (step.number) ", to " (format!("{:.3}", step.time)) }
                        (screen(&step.picture, &format!("Step {}", step.number), None)?)
                        p { "A " (step.waiting) }
                    }
                }
            }
        }
    })
}

fn lines<S: AsRef<str>>(lines: impl IntoIterator<Item = S>) -> String {
    lines.into_iter().map(|line| printable(line.as_ref())).collect::<Vec<_>>().join("\n")
}

fn causes(name: &str, side: &Side, exhibit: &Exhibit) -> Markup {
    html! {
        section {
            @for cause in &side.causes {
                h3 { (name) " " (cause.deed) " in step " (cause.step) }
                pre { strong { (printable(&cause.instruction)) } "\n" (lines(&cause.stack)) }
            }
            @if let Some(text) = &exhibit.text {
                details { summary { (name) "'s screen as text" } pre { (lines(text.trim_end().lines())) } }
            }
        }
    }
}

fn coverage(name: &str, side: &Side) -> Markup {
    html! {
        section {
            h3 { (name) " ran " (side.coverage()) }
            @if let Some(functions) = &side.functions {
                details {
                    summary { "By function" }
                    table {
                        tr { th { "Function" } th { "Bytes run" } th {} }
                        @for function in functions {
                            tr {
                                td { code { (printable(&function.name)) } }
                                td { (function.bytes_run) " of " (function.bytes) }
                                td { meter value=(function.bytes_run) max=(function.bytes) {} }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// A picture, with a ring around the middle of one pixel.
fn marked(
    picture: &Picture,
    class: &str,
    description: &str,
    place: Option<(usize, usize)>,
) -> Result<Markup> {
    let percent = |at: usize, size: usize| (at as f64 + 0.5) * 100.0 / size as f64;
    Ok(html! {
        div class=(class) {
            img alt=(description) src={ "data:image/png;base64," (BASE64_STANDARD.encode(encode_png(picture)?)) };
            @if let Some((x, y)) = place {
                span style=(format!("left:{:.2}%;top:{:.2}%", percent(x, picture.width), percent(y, picture.height))) {}
            }
        }
    })
}

fn screen(picture: &Picture, description: &str, place: Option<(usize, usize)>) -> Result<Markup> {
    marked(picture, "screen", description, place)
}

fn close_up(picture: &Picture, description: &str, (x, y): (usize, usize)) -> Result<Markup> {
    let (width, height) = (CLOSE_UP.0.min(picture.width), CLOSE_UP.1.min(picture.height));
    let left = x.saturating_sub(width / 2).min(picture.width - width);
    let top = y.saturating_sub(height / 2).min(picture.height - height);
    let rows = picture.pixels.chunks(picture.width).skip(top).take(height);
    let pixels = rows.flat_map(|row| &row[left..left + width]).copied().collect();
    let part = Picture { width, height, pixels, palette: picture.palette };
    marked(&part, "screen close", &format!("{description}, close up"), Some((x - left, y - top)))
}
