//! What `describe`, `top`, `why`, `report` and `size` print.

pub mod amount;
pub mod describe;
pub mod gauge;
pub mod history;
pub mod kubectl;
pub mod page;
pub mod size;
pub mod top;
pub mod why;

use std::io::{self, Write};

use quotum_plan::survey::QuotaView;
use serde::Serialize;

use crate::live::Unread;
use crate::stderr;
use crate::table::Format;

/// Prints `items` as data, or with `as_text`. Data holds what could not be read; text leaves that to standard error.
pub fn print<T: Serialize>(
    out: &mut dyn Write,
    format: Format,
    items: &[T],
    unread: &[Unread],
    as_text: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Answer<'a, T> {
        items: &'a [T],
        unread: &'a [Unread],
    }
    if format.is_data() {
        return Ok(crate::unless_closed(format.write_data(out, &Answer { items, unread }))?);
    }
    crate::unless_closed(as_text(out).and_then(|()| out.flush()))?;
    warn(unread);
    Ok(())
}

pub fn warn(unread: &[Unread]) {
    for gap in unread {
        stderr::warn(gap);
    }
}

/// A sentence for each of a quota's notices.
pub fn notices_of(quota: &QuotaView) -> impl Iterator<Item = String> {
    let place = quota.namespace.map(|namespace| format!(" in {namespace}")).unwrap_or_default();
    quota.notices.iter().map(move |notice| format!("{} {}{place} {notice}", quota.kind, quota.name))
}

/// As kubectl says it, on standard error, so that a pipe gets nothing.
pub fn say_none_found(what: &str, scope: &crate::live::Scope) {
    stderr::line(format_args!("No {what} found{}.", scope.phrase()));
}
