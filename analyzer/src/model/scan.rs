//! Reads one table of all processes as batches of columns. Segments outside the window are skipped
//! by their headers, and only the columns that were asked for are decoded.

use roctape_collector::format::{Cell, Row, SegmentRef, Shape, Storage, Table, TextList};

use super::filter::Rows;
use super::parallel::{Placed, in_parallel};
use super::{CaptureWindow, Process, Progress, Result, Trace, Window};

const START: usize = 0;
const DURATION: usize = 1;

/// Which rows and columns of a table to read.
#[derive(Clone)]
pub struct Scan<'t> {
    pub(super) trace: &'t Trace,
    pub(super) table: &'static Table,
    positions: Vec<usize>,
    pub(super) window: Window,
    overlapping: bool,
    pub(super) process: Option<usize>,
    unfinished: bool,
    /// Whether the trace's filter applies, and if so whether its name does.
    filtered: Option<bool>,
    by_range: bool,
}

/// The chosen rows of one segment, in no particular order.
pub struct Batch<'a> {
    pub process: &'a Process,
    /// What the text columns refer to; empty if none was asked for.
    pub texts: TextList,
    table: &'static Table,
    len: usize,
    columns: &'a [Vec<u64>],
}

impl<'t> Scan<'t> {
    pub(super) fn new(trace: &'t Trace, table: &'static Table) -> Self {
        Self {
            trace,
            table,
            positions: Vec::new(),
            window: Window::ALL,
            overlapping: false,
            process: None,
            unfinished: false,
            filtered: Some(false),
            by_range: true,
        }
    }

    /// Adds columns by name. Panics on a name that the table does not declare.
    pub fn columns(mut self, names: &[&str]) -> Self {
        self.positions.extend(names.iter().map(|name| self.table.position(name)));
        self.positions.sort_unstable();
        self.positions.dedup();
        self
    }

    pub fn all_columns(self) -> Self {
        Self { positions: (0..self.table.columns.len()).collect(), ..self }
    }

    pub fn no_columns(self) -> Self {
        Self { positions: Vec::new(), ..self }
    }

    /// Only rows that start in the window: of adjacent windows, exactly one has each row.
    /// A window does not apply to a table without times.
    pub fn starting_in(self, window: Window) -> Self {
        Self { window, overlapping: false, ..self }
    }

    /// Only rows of which some part lies in the window. They are not clipped.
    pub fn overlapping(self, window: Window) -> Self {
        Self { window, overlapping: true, ..self }
    }

    /// The rows of the last open state, which had begun and not ended, in place of the finished ones.
    pub fn unfinished(self) -> Self {
        Self { unfinished: true, ..self }
    }

    /// Applies the filter's name too. An analysis asks this for the table that it is about.
    pub fn named(self) -> Self {
        Self { filtered: Some(true), ..self }
    }

    /// Also the rows that the filter's GPUs and range leave out, as the context of those that it keeps.
    pub fn unfiltered(self) -> Self {
        Self { filtered: None, ..self }
    }

    /// Whether the filter's range applies, as it does by default.
    pub fn by_range(self, by_range: bool) -> Self {
        Self { by_range, ..self }
    }

    pub fn of_process(self, process: &Process) -> Self {
        Self { process: Some(process.index), ..self }
    }

    /// The most rows that the scan can give, known without reading any.
    pub fn max_rows(&self) -> u64 {
        self.segments().map(|(_, at)| u64::from(at.header.rows)).sum()
    }

    /// Visits every batch on all cores, and returns each worker's state for the caller to merge.
    /// Which worker gets which batch is a matter of chance.
    pub fn fold<S: Send>(
        &self,
        new_state: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, &Batch) + Sync,
    ) -> Result<Vec<S>> {
        let workers = in_parallel(
            self.counted_segments(),
            || (new_state(), Vec::new()),
            |(state, columns), process, at| {
                if let Some(batch) = self.load(process, at, columns)? {
                    visit(state, &batch);
                }
                Ok(())
            },
        )?;
        Ok(workers.into_iter().map(|(state, _)| state).collect())
    }

    /// Visits every batch on this thread, by process and then in file order.
    pub fn for_each(&self, mut visit: impl FnMut(&Batch)) -> Result<()> {
        let mut columns = Vec::new();
        for (process, at) in self.counted_segments() {
            if let Some(batch) = self.load(process, at, &mut columns)? {
                visit(&batch);
            }
        }
        Ok(())
    }

    /// The index is read as the iterator reaches it.
    pub(super) fn segments(&self) -> impl Iterator<Item = Placed<'t>> + Send + use<'t> {
        let Self { table, unfinished, process: chosen, .. } = *self;
        let Window { since_ns, until_ns } = if table.shape.has_time() { self.window } else { Window::ALL };
        let processes = self.trace.processes().iter();
        processes
            .filter(move |process| chosen.is_none_or(|index| index == process.index))
            .flat_map(move |process| {
                let [first_ns, last_ns] = [since_ns, until_ns].map(|edge| process.clock_at_edge(edge));
                let finished = (!unfinished).then(|| process.file.segments_during(table, first_ns, last_ns));
                let open = unfinished.then(|| process.open_segments(table));
                finished.into_iter().flatten().chain(open.into_iter().flatten()).map(move |at| (process, at))
            })
            .filter(move |(process, at)| {
                !table.shape.has_time()
                    || process.trace_ns(at.header.min_ns) < until_ns
                        && process.trace_ns(at.header.max_ns) >= since_ns
            })
    }

    /// Decodes a segment into `columns`; `None` if it is damaged.
    pub(crate) fn load<'a>(
        &self,
        process: &'a Process,
        at: &SegmentRef,
        columns: &'a mut Vec<Vec<u64>>,
    ) -> Result<Option<Batch<'a>>> {
        self.trace.progress().check().and_then(|()| Progress::check_current())?;
        columns.resize(self.table.columns.len(), Vec::new());
        columns.iter_mut().for_each(Vec::clear);
        let is_inside = |clock_ns| self.window.contains(process.trace_ns(clock_ns));
        let straddles =
            self.table.shape.has_time() && !(is_inside(at.header.min_ns) && is_inside(at.header.max_ns));
        let by_overlap = self.overlapping && self.table.shape == Shape::Span;
        let crosses_cut = process.crosses_cut(at);
        let for_window: &[usize] = match (straddles || crosses_cut, by_overlap || crosses_cut) {
            (false, _) => &[],
            (true, false) => &[START],
            (true, true) => &[START, DURATION],
        };
        let sieve = &self.trace.sieve;
        let for_filter =
            self.filtered.map_or(Vec::new(), |by_name| sieve.needs(self.table, by_name, self.by_range));
        // A chosen window leaves context alone, as a chosen range does.
        let chosen = process.chosen_window().filter(|_| self.filtered.is_some() && self.by_range);
        let for_filter =
            [for_filter, chosen.map_or(Vec::new(), |_| CaptureWindow::needs(self.table))].concat();
        let positions = || self.positions.iter().chain(for_window).chain(&for_filter);
        let has_text = positions().any(|&at| self.table.columns[at].storage == Storage::Text);
        let texts = process.read(at, |segment| {
            for &position in positions() {
                if columns[position].is_empty() {
                    segment.column(position, &mut columns[position])?;
                }
            }
            process.judge.see(at, segment, columns)?;
            if has_text { segment.texts() } else { Ok(TextList::default()) }
        })?;
        let Some(texts) = texts else { return Ok(None) };
        if crosses_cut {
            process.clip_to_cut(self.table, columns);
        }
        let mut len = at.header.rows as usize;
        if straddles || !for_filter.is_empty() {
            let mut kept =
                if straddles { self.in_window(process, by_overlap, columns) } else { vec![true; len] };
            if let Some(by_name) = self.filtered {
                sieve.sift(
                    &Rows { process, table: self.table, columns, texts: &texts },
                    by_name,
                    self.by_range,
                    &mut kept,
                );
            }
            chosen.inspect(|window| window.sift(self.table, columns, &mut kept));
            for column in columns.iter_mut() {
                let mut kept = kept.iter();
                column.retain(|_| kept.next() == Some(&true));
            }
            len = kept.iter().filter(|&&kept| kept).count();
        }
        Ok(Some(Batch { process, texts, table: self.table, len, columns }))
    }

    fn in_window(&self, process: &Process, by_overlap: bool, columns: &[Vec<u64>]) -> Vec<bool> {
        let is_inside = |(row, &start): (usize, &u64)| {
            let start_ns = process.trace_ns(start);
            let elapsed_ns = if by_overlap { i64::from_word(columns[DURATION][row]).max(0) } else { 0 };
            self.window.overlaps(start_ns, start_ns.saturating_add(elapsed_ns as u64))
        };
        columns[START].iter().enumerate().map(is_inside).collect()
    }
}

impl<'a> Batch<'a> {
    /// One without rows or texts.
    pub(crate) fn empty(process: &'a Process, table: &'static Table) -> Self {
        Self { process, texts: TextList::default(), table, len: 0, columns: &[] }
    }
}

impl Batch<'_> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A column's values, as the type that its table declares. Panics if the scan did not ask for it.
    #[inline]
    pub fn column<T: Cell>(&self, name: &str) -> impl ExactSizeIterator<Item = T> + Clone + use<'_, T> {
        let position = self.table.position(name);
        assert_eq!(self.table.columns[position].storage, T::STORAGE, "the type of {name}");
        assert_eq!(self.columns[position].len(), self.len, "{name} was not asked for");
        self.columns[position].iter().map(|&word| T::from_word(word))
    }

    /// A column's words by its position; empty if the scan did not ask for it.
    pub fn words(&self, position: usize) -> &[u64] {
        &self.columns[position]
    }

    /// The rows, in which the columns that the scan did not ask for are 0 or unknown.
    #[inline]
    pub fn rows<R: Row>(&self) -> impl ExactSizeIterator<Item = R> {
        assert_eq!(self.table.id, R::TABLE.id, "not a batch of {}", R::TABLE.name);
        (0..self.len)
            .map(|row| R::from_words(|position| self.columns[position].get(row).copied().unwrap_or(0)))
    }
}
