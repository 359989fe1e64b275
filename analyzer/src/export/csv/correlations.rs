//! The correlation ids that tie GPU work to its call, or to its range where the files lack the call.

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Allocation, Call, Domain, Kernel, Mark, Range, Transfer};
use rusqlite::Connection;

use super::ordered::Event;
use super::{Part, Result};
use crate::export::range_index;
use crate::model::{Batch, Ordered};

/// The SDK's correlation id for what has none.
pub(super) const NO_CORRELATION: u64 = 0;

pub(super) struct Correlations {
    has_launches: bool,
    /// Scripts tell kernels apart by the id, so in another tool's trace the dispatch id stands in.
    uses_dispatch: bool,
    /// The greatest id of calls and work. Those of ranges and marks follow, in order of time.
    last_id: u64,
    /// Only if some work needs it.
    ranges: Option<Connection>,
}

/// Ranges and marks, in the order of their rows and ids.
pub(super) fn markers<'t>(part: &Part<'t>, with_paths: bool) -> Ordered<'t, Event> {
    let ranges =
        part.scan::<Range>().ordered(Event::with_path::<Range>(&["name"], with_paths.then_some("name")));
    ranges.and(part.scan::<Mark>(), Event::of::<Mark>(&["name"]))
}

impl Correlations {
    pub fn of(part: &Part) -> Result<Self> {
        let process = part.process;
        let has_calls = process.row_count(Call::TABLE) > 0;
        let has_launches =
            has_calls && (process.is_imported() || process.why_untraced(Domain::Hip).is_none());
        let uses_dispatch = process.is_imported() && !has_calls;
        let mut this = Self { has_launches, uses_dispatch, last_id: 0, ranges: None };
        if process.row_count(Range::TABLE) + process.row_count(Mark::TABLE) == 0 {
            return Ok(this);
        }
        let scan = |table, columns| part.trace.scan(table).columns(columns).of_process(process);
        scan(Call::TABLE, &["id"]).for_each(|batch| {
            this.last_id = batch.column::<Option<u64>>("id").flatten().fold(this.last_id, u64::max);
        })?;
        let mut needs_ranges = false;
        for table in [Kernel::TABLE, Transfer::TABLE, Allocation::TABLE] {
            scan(table, &["id", "call", "range"]).for_each(|batch| {
                let ids = batch.column::<Option<u64>>("call").zip(batch.column::<Option<u64>>("id"));
                for ((call, id), &range) in ids.zip(batch.words(table.position("range"))) {
                    this.last_id = this.last_id.max(call.or(id.filter(|_| uses_dispatch)).unwrap_or(0));
                    needs_ranges |= range != 0 && !(has_launches && call.is_some());
                }
            })?;
        }
        if needs_ranges {
            this.ranges = Some(this.index_ranges(part)?);
        }
        Ok(this)
    }

    fn index_ranges(&self, part: &Part) -> Result<Connection> {
        let index = Connection::open("")?;
        range_index::create(&index)?;
        index.execute_batch("BEGIN")?;
        for (position, event) in (0..).zip(markers(part, true)) {
            let event = event?;
            if event.is::<Range>() {
                range_index::add(&index, &event.row(), event.path, self.of_marker(position).cast_signed())?;
            }
        }
        Ok(index)
    }

    /// The column whose path [`Self::of_work`] needs, if it needs any.
    pub fn path_column(&self) -> Option<&'static str> {
        self.ranges.is_some().then_some("range")
    }

    /// By its place in [`markers`].
    pub fn of_marker(&self, position: u64) -> u64 {
        self.last_id.checked_add(position + 1).unwrap_or(NO_CORRELATION)
    }

    pub fn of_work<R: Row>(&self, row: &R, path: Option<i64>) -> Result<u64> {
        let work = range_index::shared(row);
        let index = self.ranges.as_ref().filter(|_| !(self.has_launches && work.call.is_some()));
        let range = index.map(|index| range_index::find(index, &work, path)).transpose()?.flatten();
        let dispatch = work.id.filter(|_| R::TABLE.id == Kernel::TABLE.id);
        Ok(range.map(i64::cast_unsigned).or(work.call).unwrap_or(self.of_dispatch(dispatch)))
    }

    pub fn of_kernel(&self, batch: &Batch, kernel: &Kernel) -> Result<u64> {
        self.of_work(kernel, range_index::path_key(batch, kernel.range.filter(|_| self.ranges.is_some())))
    }

    /// For a kernel of which nothing else is known.
    pub fn of_dispatch(&self, dispatch: Option<u64>) -> u64 {
        dispatch.filter(|_| self.uses_dispatch).unwrap_or(NO_CORRELATION)
    }
}
