//! Whole rows of any timed table, in order of time.

use roctape_collector::format::Row;
use serde::{Deserialize, Serialize};

use crate::export::range_index::path_key;
use crate::model::{Batch, Timed};

/// The widest table that is exported fits.
const WORDS: usize = 24;

/// A row that has left its segment, with the texts that will be needed.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Event {
    trace_ns: u64,
    table: u16,
    words: [u64; WORDS],
    texts: Vec<String>,
    /// The key of a path of ranges, if that was asked for.
    pub path: Option<i64>,
}

impl Timed for Event {
    fn start_ns(&self) -> u64 {
        self.trace_ns
    }

    fn heap_bytes(&self) -> usize {
        self.texts.iter().map(|text| size_of::<String>() + text.len()).sum()
    }
}

impl Event {
    /// Converts batches of `R`, keeping the named text columns.
    pub fn of<R: Row>(text_columns: &'static [&'static str]) -> impl FnMut(&Batch, &mut Vec<Self>) {
        Self::with_path::<R>(text_columns, None)
    }

    /// The same, with the key of the path in one column.
    pub fn with_path<R: Row>(
        text_columns: &'static [&'static str],
        path_column: Option<&'static str>,
    ) -> impl FnMut(&Batch, &mut Vec<Self>) {
        move |batch, events| {
            let mut paths = path_column.map(|name| batch.column(name));
            let mut columns: Vec<_> = text_columns.iter().map(|name| batch.column(name)).collect();
            events.extend(batch.rows::<R>().map(|row| {
                let mut words = [0; WORDS];
                words.iter_mut().zip(row.to_words().as_ref()).for_each(|(word, value)| *word = *value);
                let texts = columns.iter_mut().map(|ids| batch.texts.get(ids.next().flatten()));
                let texts = texts.map(|text| text.unwrap_or_default().into()).collect();
                let path = paths.as_mut().and_then(|paths| path_key(batch, paths.next()?));
                Self { trace_ns: batch.process.trace_ns(words[0]), table: R::TABLE.id, words, texts, path }
            }));
        }
    }

    pub fn is<R: Row>(&self) -> bool {
        self.table == R::TABLE.id
    }

    pub fn row<R: Row>(&self) -> R {
        R::from_words(|position| self.words.get(position).copied().unwrap_or(0))
    }

    /// By its place among the columns that were kept; empty if it is unknown.
    pub fn text(&self, index: usize) -> &str {
        &self.texts[index]
    }
}
