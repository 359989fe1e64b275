//! Gathers rows as columns.

use super::column;
use super::schema::{Cell, MAX_COLUMNS, Shape, Table};

/// The rows of one table that are not in a segment yet. Most columns of most segments never change,
/// so a row costs one comparison with the first row, and a store for each column that varies.
#[derive(Debug)]
pub(super) struct Pending {
    pub table: &'static Table,
    pub rows: usize,
    pub first: [u64; MAX_COLUMNS],
    /// All ones for a column that has equalled `first` so far, else zero.
    is_constant: [u64; MAX_COLUMNS],
    /// The other columns, by position.
    varying: Vec<(usize, Vec<u64>)>,
    spare: Vec<Vec<u64>>,
}

impl Pending {
    pub fn new(table: &'static Table) -> Self {
        let (first, is_constant) = ([0; MAX_COLUMNS], [u64::MAX; MAX_COLUMNS]);
        Self { table, rows: 0, first, is_constant, varying: Vec::new(), spare: Vec::new() }
    }

    #[inline(always)]
    pub fn push(&mut self, words: &[u64]) {
        let expected = self.first.iter().zip(&self.is_constant);
        let changes =
            words.iter().zip(expected).fold(0, |all, (word, (first, mask))| all | (word ^ first) & mask);
        if changes != 0 {
            self.begin_or_vary(words);
        }
        for (position, column) in &mut self.varying {
            column.push(words[*position]);
        }
        self.rows += 1;
    }

    #[cold]
    fn begin_or_vary(&mut self, words: &[u64]) {
        if self.rows == 0 {
            return self.first[..words.len()].copy_from_slice(words);
        }
        for (position, &word) in words.iter().enumerate() {
            if (word ^ self.first[position]) & self.is_constant[position] != 0 {
                let mut column = self.spare.pop().unwrap_or_default();
                column.resize(self.rows, self.first[position]);
                self.varying.push((position, column));
                self.is_constant[position] = 0;
            }
        }
    }

    /// A column's words; none if it is constant.
    pub fn words(&self, position: usize) -> &[u64] {
        self.varying.iter().find(|(at, _)| *at == position).map_or(&[], |(_, words)| words)
    }

    pub fn column(&self, position: usize) -> impl Iterator<Item = u64> {
        let (words, first) = (self.words(position), self.first[position]);
        (0..self.rows).map(move |row| words.get(row).copied().unwrap_or(first))
    }

    /// Takes a column's words for good, and keeps their memory for the next segment.
    pub fn consume<T>(&mut self, position: usize, use_words: impl FnOnce(&mut [u64]) -> T) -> T {
        let Some(index) = self.varying.iter().position(|(at, _)| *at == position) else {
            return use_words(&mut []);
        };
        let (_, mut words) = self.varying.swap_remove(index);
        let result = use_words(&mut words);
        words.clear();
        self.spare.push(words);
        self.is_constant[position] = u64::MAX;
        result
    }

    pub fn time_range(&self) -> (u64, u64) {
        if !self.table.shape.has_time() {
            return (0, 0);
        }
        let end =
            |(start, duration): (u64, u64)| start.saturating_add(i64::from_word(duration).max(0) as u64);
        let widen = |(min, max): (u64, u64), row: (u64, u64)| (min.min(row.0), max.max(end(row)));
        match (self.table.shape, self.words(0), self.words(1)) {
            (Shape::Span, starts @ [_, ..], durations @ [_, ..]) => column::vectorised(
                #[inline(always)]
                || starts.iter().copied().zip(durations.iter().copied()).fold((u64::MAX, 0), widen),
            ),
            (Shape::Span, ..) => self.column(0).zip(self.column(1)).fold((u64::MAX, 0), widen),
            _ => self.column(0).map(|time| (time, 0)).fold((u64::MAX, 0), widen),
        }
    }
}
