//! Orders and limits a report's rows.

use std::cmp::Ordering;
use std::str::FromStr;
use std::{iter, mem};

use super::tree::Tree;
use super::{Column, Error, Report, Result, Row, Shown, Unit, Value};

/// The most rows of a stream that a sort keeps.
pub const MAX_SORTED_ROWS: usize = 100_000;

/// A column and perhaps a direction: `total`, `mean_ns:asc`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sort {
    key: String,
    descending: Option<bool>,
}

impl FromStr for Sort {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_lowercase();
        let (key, descending) = match text.split_once(':') {
            None => (text.as_str(), None),
            Some((key, "asc")) => (key, Some(false)),
            Some((key, "desc")) => (key, Some(true)),
            Some(_) => return Err("write COLUMN, COLUMN:asc or COLUMN:desc".into()),
        };
        Ok(Self { key: key.replace(['-', ' '], "_"), descending })
    }
}

impl Sort {
    pub fn key(&self) -> &str {
        &self.key
    }

    /// `None` leaves the direction to the column.
    pub fn descending(&self) -> Option<bool> {
        self.descending
    }

    /// The column with this key, with or without `_ns`, or else with this heading.
    pub(crate) fn find(&self, columns: &[Column]) -> Result<usize> {
        let sortable = || columns.iter().enumerate().filter(|(_, column)| column.shown != Shown::ToPeople);
        sortable()
            .find(|(_, column)| column.key == self.key || column.key.strip_suffix("_ns") == Some(&self.key))
            .or_else(|| {
                sortable().find(|(_, column)| column.title.replace(' ', "_").eq_ignore_ascii_case(&self.key))
            })
            .map(|(position, _)| position)
            .ok_or_else(|| Error::UnknownColumn {
                key: self.key.clone(),
                known: sortable().map(|(_, column)| column.key).collect(),
            })
    }
}

impl Report<'_> {
    /// Has sorting and limiting keep the rows a tree. `depth` and `size` are keys of columns.
    pub(crate) fn into_tree(mut self, depth: &str, size: &str) -> Self {
        let default_sort = Sort { key: size.into(), descending: None };
        self.tree = self.index_of(depth).map(|depth| Tree { depth, default_sort });
        self
    }

    /// Sorts, then keeps the first rows. Amounts sort largest first and all else ascending, unknown
    /// values come last, and ties keep the report's own order.
    pub fn arrange(&mut self, sort: Option<&Sort>, limit: Option<usize>) -> Result<()> {
        let limit = limit.unwrap_or(usize::MAX);
        if let Some(tree) = self.tree.clone() {
            let order = self.order(sort.unwrap_or(&tree.default_sort))?;
            let rows = self.rows.by_ref().collect::<Result<Vec<_>>>()?;
            self.omitted += rows.len().saturating_sub(limit);
            self.rows = Box::new(tree.arrange(rows, order, limit).into_iter().map(Ok));
            return Ok(());
        }
        let order = sort.map(|sort| self.order(sort)).transpose()?;
        let source = mem::replace(&mut self.rows, Box::new(iter::empty()));
        if self.is_stream && order.is_none() {
            self.rows = Box::new(source.take(limit));
            return Ok(());
        }
        let mut rows = Vec::new();
        let mut keep_best = |rows: &mut Vec<Row>| {
            if let Some(order) = &order {
                rows.sort_by(order);
            }
            self.omitted += rows.len().saturating_sub(limit);
            rows.truncate(limit);
        };
        for row in source {
            rows.push(row?);
            if rows.len() >= limit.saturating_add(limit.max(1024)) {
                keep_best(&mut rows);
            }
            if self.is_stream && rows.len().min(limit) > MAX_SORTED_ROWS {
                return Err(Error::TooManyToSort);
            }
        }
        keep_best(&mut rows);
        self.rows = Box::new(rows.into_iter().map(Ok));
        Ok(())
    }

    /// Sorts as many rows as can be held, and returns how many more there were.
    pub fn sort_most(&mut self, sort: Option<&Sort>) -> Result<usize> {
        let omitted = self.omitted;
        self.arrange(sort, (self.is_stream && sort.is_some()).then_some(MAX_SORTED_ROWS))?;
        Ok(self.omitted - omitted)
    }

    fn order(&self, sort: &Sort) -> Result<impl Fn(&Row, &Row) -> Ordering + use<>> {
        let position = sort.find(&self.columns)?;
        let is_amount =
            !matches!(self.columns[position].unit, Unit::Text | Unit::Name | Unit::Id | Unit::Moment);
        let descending = sort.descending.unwrap_or(is_amount);
        Ok(move |a: &Row, b: &Row| {
            let (a, b) = (&a[position], &b[position]);
            let by_value = if descending { b.compare(a) } else { a.compare(b) };
            (*a == Value::Unknown).cmp(&(*b == Value::Unknown)).then(by_value)
        })
    }
}
