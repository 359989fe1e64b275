//! SQLite's errors, with the place of the mistake and what could stand there.

use rusqlite::ErrorCode;

use super::{Scope, functions, guard};
use crate::model::Error;
use crate::names::{printable, width};

/// Of a long line, this much is shown on each side of the mistake.
const CONTEXT_CHARS: usize = 45;
const LINE_WIDTH: usize = 100;

/// For an error of ours on its way through SQLite, which keeps only the text.
pub(super) fn through_sqlite(error: Error) -> rusqlite::Error {
    rusqlite::Error::ModuleError(error.to_string())
}

pub(super) fn explain(scope: &Scope, error: rusqlite::Error) -> Error {
    if scope.trace.progress().is_cancelled() {
        return Error::Cancelled;
    }
    let (code, message, place) = match &error {
        rusqlite::Error::MultipleStatement => {
            return Error::Unmet(
                "the query holds several statements: give one, with WITH for its steps".into(),
            );
        }
        rusqlite::Error::SqlInputError { error, msg, sql, offset } => {
            (Some(error.code), msg.clone(), usize::try_from(*offset).ok().and_then(|at| point_at(sql, at)))
        }
        other => (other.sqlite_error_code(), other.to_string(), None),
    };
    let is_forbidden = code == Some(ErrorCode::AuthorizationForStatementDenied)
        || message.starts_with("not authorized")
        || message.ends_with("may not be modified");
    Error::Unmet(match code {
        _ if is_forbidden => guard::ONLY_READS.into(),
        Some(ErrorCode::DiskFull | ErrorCode::CannotOpen | ErrorCode::SystemIoFailure) => {
            return Error::Spill(std::io::Error::other(message));
        }
        Some(ErrorCode::TooBig) => {
            let limit = crate::units::bytes(guard::MAX_VALUE_BYTES.unsigned_abs());
            format!("the query makes a value of more than {limit}, the limit for one")
        }
        _ => {
            let lines = [printable(&message).into()].into_iter().chain(place).chain(advice(scope, &message));
            lines.collect::<Vec<String>>().join("\n")
        }
    })
}

fn advice(scope: &Scope, message: &str) -> Vec<String> {
    let columns = |table: &crate::flat::Table| {
        listed(&format!("The columns of {} are", table.name), table.columns.iter().map(|it| &*it.name))
    };
    match message.split(':').next().unwrap_or_default() {
        "no such table" => vec![table_names(scope)],
        "no such column" => scope.named_tables().into_iter().map(columns).collect(),
        "no such function" => vec![listed("Beside SQLite's own, there are", functions::NAMES)],
        "ambiguous column name" => vec!["Put its table before it, as in `kernels.name`.".into()],
        "integer overflow" => vec!["Integers have 64 bits; total() adds as real numbers.".into()],
        _ => Vec::new(),
    }
}

pub(super) fn table_names(scope: &Scope) -> String {
    listed("The tables are", scope.tables.iter().map(|table| table.name))
}

/// A sentence, on as many lines as it needs.
fn listed<'a>(opening: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let (mut text, mut used) = (opening.to_owned(), opening.len());
    for name in names {
        if used + name.len() + 2 > LINE_WIDTH {
            text += "\n ";
            used = 1;
        }
        text += &format!(" {name},");
        used += name.len() + 2;
    }
    format!("{}.", text.trim_end_matches(','))
}

/// The line that holds a byte, over a caret.
fn point_at(query: &str, offset: usize) -> Option<String> {
    let (before, after) = query.split_at_checked(offset)?;
    let number = match query.trim_end().contains('\n') {
        true => format!("line {}: ", before.matches('\n').count() + 1),
        false => String::new(),
    };
    let before = before.rsplit('\n').next()?;
    let cut = before.char_indices().rev().nth(CONTEXT_CHARS).map_or(0, |(at, _)| at);
    let shown = |text: &str| printable(&text.replace('\t', " ")).into_owned();
    let before = format!("  {number}{}{}", if cut > 0 { "…" } else { "" }, shown(&before[cut..]));
    let after: String = after.lines().next().unwrap_or_default().chars().take(CONTEXT_CHARS).collect();
    Some(format!("{before}{}\n{}^", shown(&after), " ".repeat(width(&before))))
}
