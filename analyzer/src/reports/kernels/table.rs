//! The columns of the reports on kernels.

use roctape_collector::format::Row as _;
use roctape_collector::format::tables::UntimedKernel;

use super::{KernelsBy, Shape};
use crate::classify::Class;
use crate::model::{Trace, Window};
use crate::reports::KERNELS;
use crate::reports::quantiles::{Bin, Percentiles};
use crate::reports::stats::{self, Group};
use crate::table::{Field, Report, Shown, Unit, Value};
use crate::units::counted;

type Row = Group<Details>;

#[derive(Default)]
pub(super) struct Details {
    pub untimed: u64,
    pub shape: Shape,
    pub percentiles: Option<Percentiles>,
    /// Empty unless they were asked for.
    pub bins: Vec<Bin>,
    /// The kernel names in the row.
    pub variants: u64,
    /// As far as they all share it.
    pub class: Class,
}

impl Details {
    pub fn include(&mut self, class: Class) {
        self.variants += 1;
        if self.variants == 1 {
            self.class = class;
        } else {
            self.class.origin.take_if(|own| Some(&*own) != class.origin.as_ref());
            self.class.operation.take_if(|own| Some(&*own) != class.operation.as_ref());
        }
    }
}

pub(super) fn report(trace: &Trace, window: Window, fields: Vec<Field<Row>>, rows: Vec<Row>) -> Report<'_> {
    let mut report = KERNELS.report(trace, window, fields, rows);
    let untimed = trace.row_count(UntimedKernel::TABLE);
    if untimed > 0 {
        let kernels = counted(untimed, "kernel was", "kernels were");
        let effect = if window == Window::ALL { "counted in calls only" } else { "left out of any window" };
        report.own_warnings.push(format!("{kernels} recorded without times: {effect}"));
    }
    report
}

pub(super) fn sums(title: &'static str) -> Vec<Field<Row>> {
    let share =
        Field::<Row>::new("percent", "Share", Unit::Percent, |row| row.stats.if_any(row.percent()).into());
    let mut fields = stats::fields(title, vec![share]);
    fields[1] = Field::new("calls", "Calls", Unit::Count, |row| (row.stats.count + row.extra.untimed).into());
    fields[2] =
        Field::new("total_ns", "Total", Unit::Duration, |row| row.stats.if_any(row.stats.total_ns).into());
    fields
}

/// The sums come first, in their order, so that CSV's columns stay where they are.
pub(super) fn fields(by: KernelsBy, rows: &[Row]) -> Vec<Field<Row>> {
    let title = match by {
        KernelsBy::Name | KernelsBy::Shape | KernelsBy::Base => "Kernel",
        KernelsBy::Family => "Family",
        KernelsBy::Origin => "Origin",
        KernelsBy::Operation => "Operation",
    };
    // Percentiles take the room of the extremes and the deviation.
    let hide = |(at, field): (_, Field<_>)| {
        if (4..7).contains(&at) { field.shown(Shown::ToPrograms) } else { field }
    };
    let mut fields: Vec<_> = sums(title).into_iter().enumerate().map(hide).collect();
    fields.extend(percentiles(rows.iter().any(|row| is_approximate(row) == Some(true))));
    let class = |key, title, value: fn(&Row) -> Value| {
        let tells = KernelsBy::named(key) != by && rows.iter().any(|row| value(row) != Value::Unknown);
        Field::new(key, title, Unit::Text, value).shown(if tells { Shown::IfRoom } else { Shown::ToPrograms })
    };
    fields.push(class("origin", "Origin", |row| row.extra.class.origin.as_deref().into()));
    fields.push(class("operation", "Operation", |row| row.extra.class.operation.as_deref().into()));
    match by {
        KernelsBy::Name => {}
        KernelsBy::Shape => {
            let grid =
                Field::<Row>::new("grid", "Grid", Unit::Text, |row| Shape::text(row.extra.shape.grid).into());
            let workgroup = Field::<Row>::new("workgroup", "Workgroup", Unit::Text, |row| {
                Shape::text(row.extra.shape.workgroup).into()
            });
            fields.splice(1..1, [grid, workgroup]);
        }
        _ => {
            fields.insert(1, Field::new("variants", "Variants", Unit::Count, |row| row.extra.variants.into()))
        }
    }
    fields
}

fn is_approximate(row: &Row) -> Option<bool> {
    row.extra.percentiles.map(|found| found.is_approximate)
}

fn percentiles(any_is_approximate: bool) -> [Field<Row>; 4] {
    let titles = if any_is_approximate { ["~Median", "~p90", "~p99"] } else { ["Median", "p90", "p99"] };
    let time = |key, title, value| Field::<Row>::new(key, title, Unit::Duration, value);
    [
        time("median_ns", titles[0], |row| row.extra.percentiles.map(|it| it.median_ns).into()),
        time("p90_ns", titles[1], |row| row.extra.percentiles.map(|it| it.p90_ns).into())
            .shown(Shown::IfRoom),
        time("p99_ns", titles[2], |row| row.extra.percentiles.map(|it| it.p99_ns).into())
            .shown(Shown::IfRoom),
        Field::data("approximate", Unit::Text, |row| is_approximate(row).into()),
    ]
}
