//! Rows of a trace or of a report, as JSON objects, and the questions that tests ask of them.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rows(Vec<Value>);

impl Rows {
    pub fn filter(&self, wanted: impl Fn(&Value) -> bool) -> Self {
        self.iter().filter(|row| wanted(row)).cloned().collect()
    }

    /// Those with this value in a column.
    pub fn with(&self, column: &str, value: impl Into<Value>) -> Self {
        let value = value.into();
        self.filter(|row| *cell(row, column) == value)
    }

    pub fn named(&self, name: &str) -> Self {
        self.with("name", name)
    }

    #[track_caller]
    pub fn one(&self) -> Value {
        assert_eq!(self.len(), 1, "expected one row: {:#?}", self.0);
        self[0].clone()
    }

    /// Each row as a line: its cells in the columns, which spaces separate. Unknown is `-`.
    pub fn lines(&self, columns: &str) -> Vec<String> {
        let text = |value: &Value| match value {
            Value::Null => "-".into(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let line = |row| columns.split_whitespace().map(|column| text(cell(row, column))).collect::<Vec<_>>();
        self.iter().map(|row| line(row).join(" ")).collect()
    }

    /// How often each of [`Self::lines`] occurs.
    pub fn tally(&self, columns: &str) -> BTreeMap<String, usize> {
        let mut tally = BTreeMap::new();
        self.lines(columns).into_iter().for_each(|line| *tally.entry(line).or_default() += 1);
        tally
    }

    #[track_caller]
    pub fn assert_tally(&self, columns: &str, expected: &[(&str, usize)]) {
        let expected = expected.iter().map(|&(line, count)| (line.to_owned(), count)).collect();
        assert_eq!(self.tally(columns), expected, "rows by {columns}");
    }
}

impl Deref for Rows {
    type Target = [Value];
    fn deref(&self) -> &[Value] {
        &self.0
    }
}

impl FromIterator<Value> for Rows {
    fn from_iter<I: IntoIterator<Item = Value>>(rows: I) -> Self {
        Self(rows.into_iter().collect())
    }
}

/// Unlike indexing, it does not take a misspelt column for an unknown value.
#[track_caller]
fn cell<'a>(row: &'a Value, column: &str) -> &'a Value {
    row.get(column).unwrap_or_else(|| panic!("there is no {column} in {row}"))
}

#[track_caller]
pub fn number(row: &Value, column: &str) -> u64 {
    cell(row, column).as_u64().unwrap_or_else(|| panic!("{column} is no count in {row}"))
}

#[track_caller]
pub fn end_ns(row: &Value) -> u64 {
    number(row, "start_ns") + number(row, "duration_ns")
}
