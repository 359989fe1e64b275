//! Hardware counters by kernel.

use std::collections::{BTreeMap, HashMap};

use roctape_collector::format::Row;
use roctape_collector::format::tables::Counter;

use crate::model::{Result, Trace, Window};
use crate::table::{Field, Report, Shown, Unit};
use crate::units::counted;

#[derive(Clone, Copy)]
struct Values {
    count: u64,
    total: f64,
    min: f64,
    max: f64,
}

impl Values {
    fn of(value: f64) -> Self {
        Self { count: 1, total: value, min: value, max: value }
    }

    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.total += other.total;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }
}

/// A kernel's name, a counter's, and its values.
type Group = ((String, Option<String>), Values);

pub fn counters(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let (mut groups, mut untimed) = (BTreeMap::<_, Values>::new(), 0);
    // On one thread, as sums of real numbers depend on their order.
    trace.scan(Counter::TABLE).columns(&["symbol", "kernel_start_ns", "name", "value"]).named().for_each(
        |batch| {
            let mut by_ids = HashMap::<_, Values>::new();
            for row in batch.rows::<Counter>() {
                let is_inside =
                    row.kernel_start_ns.map(|start_ns| window.contains(batch.process.trace_ns(start_ns)));
                if window == Window::ALL || is_inside == Some(true) {
                    let values = Values::of(row.value);
                    by_ids
                        .entry((row.symbol, row.name))
                        .and_modify(|all| all.merge(values))
                        .or_insert(values);
                } else if is_inside.is_none() {
                    untimed += 1;
                }
            }
            for ((symbol, name), values) in BTreeMap::from_iter(by_ids) {
                let names =
                    (batch.process.kernel_name(symbol).into_owned(), batch.texts.get(name).map(String::from));
                groups.entry(names).and_modify(|all| all.merge(values)).or_insert(values);
            }
        },
    )?;
    let mut report = Report::new(trace, fields(), groups.into_iter().collect());
    let place =
        if window == Window::ALL || trace.row_count(Counter::TABLE) == 0 { "trace" } else { "window" };
    report.if_empty = format!("No counters in this {place}.");
    report.own_warnings.extend(trace.window_warning(window));
    if untimed > 0 {
        let values = counted(untimed, "counter value was", "counter values were");
        report.own_warnings.push(format!("{values} recorded without times: left out of any window"));
    }
    Ok(report)
}

fn fields() -> Vec<Field<Group>> {
    let number = |key, title, value| Field::<Group>::new(key, title, Unit::Number, value);
    vec![
        Field::new("kernel", "Kernel", Unit::Name, |((kernel, _), _)| kernel.as_str().into()),
        Field::new("counter", "Counter", Unit::Text, |((_, counter), _)| counter.as_deref().into()),
        Field::new("dispatches", "Dispatches", Unit::Count, |(_, values)| values.count.into()),
        number("total", "Total", |(_, values)| values.total.into()),
        number("mean", "Mean", |(_, values)| (values.total / values.count as f64).into()),
        number("min", "Min", |(_, values)| values.min.into()).shown(Shown::IfRoom),
        number("max", "Max", |(_, values)| values.max.into()).shown(Shown::IfRoom),
    ]
}
