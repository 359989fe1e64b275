//! `.tables` and `.schema`, as SQLite's shell has them.

use super::{Scope, errors};
use crate::flat;
use crate::model::{Error, Result};
use crate::names::printable;
use crate::table::{Field, Report, Unit};

pub(super) fn report<'s>(scope: &'s Scope, request: &str) -> Result<Report<'s>> {
    let words: Vec<_> = request.trim().trim_end_matches(';').split_whitespace().collect();
    let all = scope.tables.iter();
    match words[..] {
        [".tables"] => {
            let fields = vec![
                Field::new("name", "Table", Unit::Text, |table: &&flat::Table| table.name.into()),
                Field::new("meaning", "A row is", Unit::Text, |table| table.doc.into()),
            ];
            Ok(Report::new(&scope.trace, fields, all.collect()))
        }
        [".schema"] => Ok(columns(scope, all)),
        [".schema", name] => match all.into_iter().find(|table| table.name.eq_ignore_ascii_case(name)) {
            Some(table) => Ok(columns(scope, [table])),
            None => Err(Error::Unmet(format!(
                "no such table: {}\n{}",
                printable(name),
                errors::table_names(scope)
            ))),
        },
        _ => Err(Error::Unmet("the only commands are `.tables`, `.schema` and `.schema TABLE`".into())),
    }
}

fn columns<'s>(scope: &'s Scope, tables: impl IntoIterator<Item = &'s flat::Table>) -> Report<'s> {
    let fields = vec![
        Field::new("table", "Table", Unit::Text, |row: &(&str, &flat::Column)| row.0.into()),
        Field::new("name", "Column", Unit::Text, |row| row.1.name.as_str().into()),
        Field::new("type", "Type", Unit::Text, |row| row.1.kind.name().into()),
        Field::new("meaning", "Meaning", Unit::Text, |row| row.1.doc.as_str().into()),
    ];
    let rows = tables.into_iter().flat_map(|table| table.columns.iter().map(|column| (table.name, column)));
    Report::new(&scope.trace, fields, rows.collect())
}
