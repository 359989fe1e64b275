//! Keeps a spreadsheet from running a name, by an apostrophe before it.

/// Whether a spreadsheet would take the text for a formula. One that looks guarded already counts
/// too, so that a reader can always take the guard off again.
pub(crate) fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// A cell's text without the guard, if it has one.
#[inline]
pub(crate) fn unguarded(cell: &[u8]) -> &[u8] {
    cell.strip_prefix(b"'").filter(|rest| needs_guard(&String::from_utf8_lossy(rest))).unwrap_or(cell)
}
