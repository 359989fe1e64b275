//! Notices times that a spreadsheet has rounded to 15 digits and padded with zeroes.
//!
//! A GPU's clock ticks in multiples of 10 ns, so all the times of a short run can truly end in 0.
//! Over longer runs its drift against the host's clock moves the last digit.

use super::columns::Column;
use super::layout::Layout;
use super::rows::Row;
use crate::import::{Input, Run};
use crate::model::Result;

const KEPT_DIGITS: u32 = 15;
/// In a file that otherwise looks untouched: fewer rows are chance, and a shorter time is in doubt.
const MIN_ROWS: u64 = 8;
const MIN_SPAN_NS: u64 = 10_000_000;

#[derive(Default)]
pub(super) struct Rounding {
    has_exact_time: bool,
    /// The rows with long times; several counters of one dispatch are one.
    rows: u64,
    first_ns: u64,
    last_ns: u64,
}

impl Rounding {
    #[inline]
    pub fn see(&mut self, row: Row) {
        if self.has_exact_time {
            return;
        }
        let is_long = |time_ns: &u64| *time_ns >= 10u64.pow(KEPT_DIGITS);
        let is_padded = |time_ns: u64| time_ns.is_multiple_of(10u64.pow(time_ns.ilog10() + 1 - KEPT_DIGITS));
        let Some(time_ns) = row.time_ns().filter(is_long) else { return };
        self.has_exact_time =
            !is_padded(time_ns) || !row.integer(Column::End).filter(is_long).is_none_or(is_padded);
        if self.rows == 0 {
            self.first_ns = time_ns;
        }
        self.rows += u64::from(time_ns != self.last_ns);
        self.last_ns = time_ns;
    }

    pub fn judge(&self, input: &Input, layout: &Layout, run: &mut Run) -> Result<()> {
        if self.has_exact_time || self.rows == 0 {
            return Ok(());
        }
        let sign =
            format!("every time has only zeroes after {KEPT_DIGITS} digits, such as {}", self.first_ns);
        let are_many = self.rows >= MIN_ROWS;
        if layout.looks_saved_again() || are_many && self.first_ns.abs_diff(self.last_ns) >= MIN_SPAN_NS {
            let advice = "use the file that the profiler wrote";
            return Err(input.refuse(format!("{sign}, so a spreadsheet has rounded them: {advice}")));
        }
        if are_many {
            run.warn(format!("in {} {sign}: a spreadsheet may have rounded them", input.path().display()));
        }
        Ok(())
    }
}
