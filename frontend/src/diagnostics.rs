//! Messages on standard error.

use std::{env, fmt, io};

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

/// Sends `tracing`'s events to standard error. `IBIDEM_LOG` names the least level that shows.
pub fn install() {
    let level = env::var("IBIDEM_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(Level::INFO);
    let builder = tracing_subscriber::fmt().with_max_level(level).with_writer(io::stderr);
    builder.log_internal_errors(false).event_format(OneLine).init();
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
        writeln!(out, "ibidem: {kind}{}", printable(&message))
    }
}
