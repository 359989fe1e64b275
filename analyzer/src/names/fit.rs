//! Text as a terminal shows it.

use std::borrow::Cow;

use unicode_width::UnicodeWidthChar;

/// Whether a character could move a terminal's cursor or reorder a line.
pub(crate) fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with every character that a terminal would act on written as an escape.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if is_active(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    escaped.into()
}

/// The terminal columns that printable text takes.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().map(char_width).sum() }
}

fn char_width(c: char) -> usize {
    c.width().unwrap_or(0)
}

/// Prose as printable lines, broken at spaces where it can be.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    let options =
        textwrap::Options::new(columns.max(20)).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).into_iter().map(String::from).collect()
}

/// The text, or as much of its beginning as fits and an ellipsis.
pub fn clip(text: &str, columns: usize) -> Cow<'_, str> {
    if width(text) <= columns {
        text.into()
    } else {
        format!("{}…", head(text, columns.saturating_sub(1))).into()
    }
}

/// The longest beginning that fits.
pub(super) fn head(text: &str, columns: usize) -> &str {
    &text[..fitting_bytes(text.chars(), columns)]
}

/// The longest end that fits.
pub(super) fn tail(text: &str, columns: usize) -> &str {
    &text[text.len() - fitting_bytes(text.chars().rev(), columns)..]
}

fn fitting_bytes(chars: impl Iterator<Item = char>, columns: usize) -> usize {
    let mut used = 0;
    let fits = |&c: &char| {
        used += char_width(c);
        used <= columns
    };
    chars.take_while(fits).map(char::len_utf8).sum()
}
