//! Rows with only the columns that these analyses read. [`Batch::rows`] fills in every column of a wide
//! table, which took a third of their time.

use roctape_collector::format::tables::{Call, Kernel};
use roctape_collector::format::{Cell, Row};

use crate::model::Batch;

macro_rules! narrow_rows {
    ($name:ident, $row:ident { $($column:ident),+ }) => {
        /// As in [`Batch::rows`], a column that the scan did not ask for is 0 or unknown.
        #[inline]
        pub(in crate::reports) fn $name(batch: &Batch) -> impl Iterator<Item = $row> {
            $(let $column = batch.words(const { $row::TABLE.position(stringify!($column)) });)+
            (0..batch.len()).map(
                #[inline(always)]
                move |row| $row {
                    $($column: Cell::from_word($column.get(row).copied().unwrap_or(0)),)+
                    ..$row::default()
                },
            )
        }
    };
}

narrow_rows!(kernels, Kernel { start_ns, duration_ns, id, device, symbol, thread, call, launch_ns, graph });
narrow_rows!(calls, Call { start_ns, duration_ns, id, thread, operation, depth, kernels, value });
