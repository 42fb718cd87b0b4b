//! Messages on standard error.

use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fmt, io};

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

const PREFIX: &str = "ibidem: ";
/// The most messages that are held back. Later ones replace the last.
const MOST_HELD: usize = 1000;

/// The messages so far, while they are held back.
static HELD: Mutex<Option<Vec<String>>> = Mutex::new(None);

/// Sends `tracing`'s events to standard error. `IBIDEM_LOG` names the least level that shows.
pub fn install() {
    let level = env::var("IBIDEM_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(Level::INFO);
    let builder = tracing_subscriber::fmt().with_max_level(level).with_writer(io::stderr);
    builder.log_internal_errors(false).event_format(OneLine).init();
}

/// Keeps messages off a terminal that is showing a screen, until [`release`].
pub fn hold() {
    held().get_or_insert_default();
}

pub fn last_held() -> Option<String> {
    held().as_ref()?.last().cloned()
}

pub fn take_held() -> Vec<String> {
    held().as_mut().map(std::mem::take).unwrap_or_default()
}

pub fn release() {
    let messages = held().take().unwrap_or_default();
    messages.iter().try_for_each(|message| writeln!(io::stderr(), "{PREFIX}{message}")).unwrap_or_default();
}

fn held() -> MutexGuard<'static, Option<Vec<String>>> {
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Text that cannot steer a terminal, whoever wrote it.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

struct OneLine;

impl<S, N> FormatEvent<S, N> for OneLine
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, context: &FmtContext<S, N>, mut out: Writer, event: &Event) -> fmt::Result {
        let mut message = String::new();
        context.format_fields(Writer::new(&mut message), event)?;
        let kind = if *event.metadata().level() == Level::WARN { "warning: " } else { "" };
        let message = format!("{kind}{}", printable(&message));
        if let Some(held) = held().as_mut() {
            held.truncate(MOST_HELD - 1);
            held.push(message);
            return Ok(());
        }
        writeln!(out, "{PREFIX}{message}")
    }
}
