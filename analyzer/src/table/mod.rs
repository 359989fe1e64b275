//! Typed rows and columns: what every report produces, and every output format renders.

mod data;
pub(crate) mod formula;
pub(crate) mod markdown;
mod sort;
pub(crate) mod terminal;
mod tree;
mod value;

use std::io::{self, Write};

pub use sort::{MAX_SORTED_ROWS, Sort};
pub(crate) use tree::indented;
pub use value::{Unit, Value};

use crate::model::{self, Trace};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Trace(#[from] model::Error),
    #[error("cannot write the report")]
    Write(#[from] io::Error),
    #[error("there is no column `{key}` to sort by: choose from {}", .known.join(", "))]
    UnknownColumn { key: String, known: Vec<&'static str> },
    #[error(
        "sorting keeps at most {} rows: pass a --limit within that, or narrow the window",
        crate::units::count(sort::MAX_SORTED_ROWS as u64)
    )]
    TooManyToSort,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Table,
    Json,
    Csv,
    Markdown,
}

/// Where output goes.
#[derive(Clone, Copy, Debug)]
pub struct Screen {
    /// The columns that a table should fit.
    pub width: usize,
    pub is_terminal: bool,
    pub styled: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// Its name in JSON and CSV, and for sorting.
    pub key: &'static str,
    /// Its heading for people.
    pub title: &'static str,
    pub unit: Unit,
    pub shown: Shown,
}

/// Which formats have a column. JSON and CSV have all but [`Shown::ToPeople`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    Always,
    /// A narrow terminal gives its room to the name.
    IfRoom,
    /// People see it only where each row is a card.
    OnCards,
    /// A terminal's cards have the [`Shown::ToPeople`] columns in its place, and tables do not have those.
    OffCards,
    /// It retells other columns in a form that reads better.
    ToPeople,
    ToPrograms,
}

/// A value for each of a report's columns.
pub type Row = Vec<Value>;

/// A column, and how a record of type `R` gives its value.
pub struct Field<R> {
    column: Column,
    value: fn(&R) -> Value,
}

impl<R> Field<R> {
    pub fn new(key: &'static str, title: &'static str, unit: Unit, value: fn(&R) -> Value) -> Self {
        Self { column: Column { key, title, unit, shown: Shown::Always }, value }
    }

    /// A field of JSON and CSV only.
    pub fn data(key: &'static str, unit: Unit, value: fn(&R) -> Value) -> Self {
        Self::new(key, key, unit, value).shown(Shown::ToPrograms)
    }

    pub fn shown(mut self, shown: Shown) -> Self {
        self.column.shown = shown;
        self
    }
}

/// An iterator of rows that may still be reading its trace.
pub struct Report<'t> {
    trace: &'t Trace,
    columns: Vec<Column>,
    rows: Box<dyn Iterator<Item = Result<Row>> + 't>,
    /// Whether the rows are too many to hold.
    pub(crate) is_stream: bool,
    tree: Option<tree::Tree>,
    /// Whether people get a block of lines per row.
    pub as_cards: bool,
    /// Whether the cards hold prose, whose lines are broken to fit.
    pub wraps_cards: bool,
    /// Whether the [`Shown::ToPeople`] texts are cut to fit a terminal.
    pub(crate) clips_texts: bool,
    /// The rows that a limit removed, where that is known without reading them.
    pub(crate) omitted: usize,
    /// What people read when there is no row.
    pub(crate) if_empty: String,
    /// Sentences that follow the rows: what they come to, and what was assumed.
    pub notes: Vec<String>,
    pub own_warnings: Vec<String>,
    /// The rows as an SVG file, if the report draws one.
    pub picture: Option<String>,
}

/// Rows that are all in memory, with only the columns that people see.
pub(crate) struct Grid {
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
    pub omitted: usize,
}

impl<'t> Report<'t> {
    pub fn new<R: 't>(trace: &'t Trace, fields: Vec<Field<R>>, records: Vec<R>) -> Self {
        Self { is_stream: false, ..Self::stream(trace, fields, records.into_iter().map(Ok)) }
    }

    pub(crate) fn stream<R: 't>(
        trace: &'t Trace,
        fields: Vec<Field<R>>,
        records: impl Iterator<Item = model::Result<R>> + 't,
    ) -> Self {
        let columns = fields.iter().map(|field| field.column).collect();
        let row = move |record: model::Result<R>| {
            let record = record?;
            Ok(fields.iter().map(|field| (field.value)(&record)).collect())
        };
        Self { is_stream: true, ..Self::from_rows(trace, columns, records.map(row)) }
    }

    pub fn from_rows(
        trace: &'t Trace,
        columns: Vec<Column>,
        rows: impl Iterator<Item = Result<Row>> + 't,
    ) -> Self {
        Self {
            trace,
            columns,
            rows: Box::new(rows),
            is_stream: false,
            tree: None,
            as_cards: false,
            wraps_cards: false,
            clips_texts: false,
            omitted: 0,
            if_empty: "Nothing to show.".into(),
            notes: Vec::new(),
            own_warnings: Vec::new(),
            picture: None,
        }
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The position in a row of the column with this key.
    pub fn index_of(&self, key: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.key == key)
    }

    /// The positions of the columns that JSON and CSV have.
    pub fn data_positions(&self) -> Vec<usize> {
        self.positions(|column| column.shown != Shown::ToPeople)
    }

    /// Sentences that follow the rows: what they come to, and what was assumed.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// What it means that there is no row.
    pub fn if_empty(&self) -> &str {
        &self.if_empty
    }

    /// Complete once the rows have been read.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = if self.trace.processes().is_empty() { vec![] } else { self.trace.warnings() };
        warnings.extend(self.own_warnings.iter().cloned());
        warnings
    }

    /// Writes the rows, and the warnings unless the format is CSV, which has no place for them.
    pub fn write(&mut self, format: Format, screen: Screen, out: &mut dyn Write) -> Result<()> {
        match format {
            Format::Table => terminal::write(self, screen, out),
            Format::Json => data::write_json(self, out),
            Format::Csv => data::write_csv(self, screen, out),
            Format::Markdown => {
                self.as_cards &= !self.cards_retell();
                markdown::write(self, out)
            }
        }
    }

    fn cards_retell(&self) -> bool {
        self.columns.iter().any(|column| column.shown == Shown::OffCards)
    }

    fn positions(&self, wanted: impl Fn(&Column) -> bool) -> Vec<usize> {
        (0..self.columns.len()).filter(|&position| wanted(&self.columns[position])).collect()
    }

    /// The next rows for people: all that are left, or of a stream a page.
    fn next_page(&mut self) -> Result<Grid> {
        const PAGE_ROWS: usize = 4096;
        let positions = self.positions(|column| match column.shown {
            Shown::Always | Shown::IfRoom => true,
            Shown::ToPeople => self.as_cards || !self.cards_retell(),
            Shown::OffCards => !self.as_cards,
            Shown::OnCards => self.as_cards,
            Shown::ToPrograms => false,
        });
        self.take_grid(&positions, if self.is_stream { PAGE_ROWS } else { usize::MAX })
    }

    pub(crate) fn take_grid(&mut self, positions: &[usize], max_rows: usize) -> Result<Grid> {
        let pick = |mut row: Row| positions.iter().map(|&at| std::mem::take(&mut row[at])).collect();
        let rows = self.rows.by_ref().take(max_rows).map(|row| row.map(pick)).collect::<Result<_>>()?;
        Ok(Grid {
            columns: positions.iter().map(|&at| self.columns[at]).collect(),
            rows,
            omitted: self.omitted,
        })
    }
}

impl Iterator for Report<'_> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        self.rows.next()
    }
}

impl Grid {
    /// Every cell as people read it, with names shortened to `name_width` and kept distinct.
    fn texts(&self, name_width: usize) -> Vec<Vec<String>> {
        let show = |(value, column): (&Value, &Column)| match column.unit {
            Unit::Name if value.as_text().is_some() => String::new(),
            unit => value.for_people(unit),
        };
        let mut texts: Vec<Vec<_>> =
            self.rows.iter().map(|row| row.iter().zip(&self.columns).map(show).collect()).collect();
        for position in (0..self.columns.len()).filter(|&at| self.columns[at].unit == Unit::Name) {
            let names: Vec<_> =
                self.rows.iter().map(|row| row[position].as_text().unwrap_or(value::UNKNOWN)).collect();
            for (row, label) in texts.iter_mut().zip(crate::names::shorten_all(&names, name_width)) {
                if row[position].is_empty() {
                    row[position] = label;
                }
            }
        }
        texts
    }

    fn omitted_note(&self) -> Option<String> {
        (self.omitted > 0).then(|| format!("… and {} more", crate::units::count(self.omitted as u64)))
    }
}
