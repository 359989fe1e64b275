//! Tables in GitHub's Markdown, in which a trace's text stays text.

use std::io::{self, Write};

use super::{Grid, Report, Result};
use crate::names::printable;

const NAME_WIDTH: usize = 100;

pub(super) fn write(report: &mut Report, out: &mut dyn Write) -> Result<()> {
    let mut page = report.next_page()?;
    if page.rows.is_empty() && page.omitted == 0 {
        writeln!(out, "{}", escape(&report.if_empty))?;
    } else {
        write_heading(&page, out)?;
        while !page.rows.is_empty() {
            write_rows(&page, out)?;
            page = report.next_page()?;
        }
        write_omitted(&page, out)?;
    }
    report.notes.iter().try_for_each(|note| writeln!(out, "\n{}", escape(note)))?;
    Ok(write_warnings(&report.warnings(), out)?)
}

pub(crate) fn write_grid(grid: &Grid, out: &mut dyn Write) -> io::Result<()> {
    write_heading(grid, out)?;
    write_rows(grid, out)?;
    write_omitted(grid, out)
}

fn write_heading(grid: &Grid, out: &mut dyn Write) -> io::Result<()> {
    write_line(grid.columns.iter().map(|column| escape(column.title)), out)?;
    write_line(grid.columns.iter().map(|column| if column.unit.is_number() { "--:" } else { ":--" }), out)
}

fn write_rows(grid: &Grid, out: &mut dyn Write) -> io::Result<()> {
    let cell = |text: &String| text.lines().map(escape).collect::<Vec<_>>().join("<br>");
    grid.texts(NAME_WIDTH).iter().try_for_each(|row| write_line(row.iter().map(cell), out))
}

fn write_omitted(grid: &Grid, out: &mut dyn Write) -> io::Result<()> {
    grid.omitted_note().map_or(Ok(()), |note| writeln!(out, "\n{note}"))
}

fn write_line(cells: impl Iterator<Item = impl AsRef<str>>, out: &mut dyn Write) -> io::Result<()> {
    for cell in cells {
        write!(out, "| {} ", cell.as_ref())?;
    }
    writeln!(out, "|")
}

pub(crate) fn write_warnings(warnings: &[String], out: &mut dyn Write) -> io::Result<()> {
    warnings.iter().try_for_each(|warning| writeln!(out, "\n> **Warning:** {}", escape(warning)))
}

/// Text for anywhere but the start of a line.
pub(crate) fn escape(text: &str) -> String {
    let text = printable(text);
    let rest = text.trim_start_matches(' ');
    let mut escaped = "&nbsp;".repeat(text.len() - rest.len());
    for (at, c) in rest.char_indices() {
        let is_inside_word = || {
            rest[..at].ends_with(char::is_alphanumeric) && rest[at + 1..].starts_with(char::is_alphanumeric)
        };
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // GitHub finds mentions and references after it has read escapes, so a zero-width space parts them.
            '@' if rest[at + 1..].starts_with(char::is_alphanumeric) => escaped.push_str("@&#8203;"),
            '#' if rest[at + 1..].starts_with(char::is_numeric) => escaped.push_str("#&#8203;"),
            '_' if is_inside_word() => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}
