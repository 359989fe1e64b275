//! The formats for programs: exact numbers and full names, a row at a time.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Formatter;

use super::value::spelled;
use super::{Report, Result, Screen, Value, formula};
use crate::names::{is_active, printable};

/// `{"rows": […], "warnings": […]}`, with a row on each line.
pub(super) fn write_json(report: &mut Report, out: &mut dyn Write) -> Result<()> {
    let positions = report.data_positions();
    let mut keys = vec![Vec::new(); report.columns.len()];
    report.columns.iter().zip(&mut keys).try_for_each(|(column, key)| write_json_value(&column.key, key))?;
    out.write_all(b"{\"rows\": [")?;
    let mut is_first = true;
    while let Some(row) = report.next().transpose()? {
        out.write_all(if std::mem::take(&mut is_first) { b"\n  {" } else { b",\n  {" })?;
        for (index, &position) in positions.iter().enumerate() {
            let separator: &[u8] = if index == 0 { b"" } else { b", " };
            [separator, &keys[position], b": "].iter().try_for_each(|part| out.write_all(part))?;
            write_json_value(&row[position], out)?;
        }
        out.write_all(b"}")?;
    }
    out.write_all(if is_first { b"], \"warnings\": " } else { b"\n], \"warnings\": " })?;
    write_json_value(&report.warnings(), out)?;
    if !report.notes.is_empty() {
        out.write_all(b", \"notes\": ")?;
        write_json_value(&report.notes, out)?;
    }
    Ok(out.write_all(b"}\n")?)
}

fn write_json_value(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(out, Inert))?)
}

/// JSON needs only the C0 controls escaped, and terminals act on more than those.
struct Inert;

impl Formatter for Inert {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, mut text: &str) -> io::Result<()> {
        while let Some((at, active)) = text.char_indices().find(|&(_, c)| is_active(c)) {
            write!(out, "{}\\u{:04x}", &text[..at], u32::from(active))?;
            text = &text[at + active.len_utf8()..];
        }
        out.write_all(text.as_bytes())
    }
}

/// A header of keys, then the rows. An unknown value is an empty field.
pub(super) fn write_csv(report: &mut Report, screen: Screen, out: &mut dyn Write) -> Result<()> {
    let positions = report.data_positions();
    let keys: Vec<_> = report.columns.iter().map(|column| column.key.into()).collect();
    for row in [Ok(keys)].into_iter().chain(report) {
        let row = row?;
        for (index, &position) in positions.iter().enumerate() {
            if index > 0 {
                out.write_all(b",")?;
            }
            match &row[position] {
                Value::Unknown => {}
                Value::Flag(flag) => write!(out, "{flag}")?,
                Value::Integer(integer) => write!(out, "{integer}")?,
                Value::Real(real) => write!(out, "{real}")?,
                Value::Text(text) => write_csv_text(text, screen, out)?,
                Value::List(texts) => write_csv_text(&texts.join(", "), screen, out)?,
                Value::Pairs(pairs) => write_csv_text(&spelled(pairs), screen, out)?,
                Value::Counts(counts) => write_csv_text(&spelled(counts), screen, out)?,
            }
        }
        out.write_all(b"\n")?;
    }
    Ok(())
}

fn write_csv_text(text: &str, screen: Screen, out: &mut dyn Write) -> io::Result<()> {
    let text = if screen.is_terminal { printable(text) } else { Cow::from(text) };
    let guard = if formula::needs_guard(&text) { "'" } else { "" };
    // Spreadsheets in many locales split at semicolons or tabs. Quoted emptiness is not unknown.
    if text.is_empty() || text.contains([',', ';', '\t', '"', '\n', '\r']) {
        write!(out, "\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        write!(out, "{guard}{text}")
    }
}
