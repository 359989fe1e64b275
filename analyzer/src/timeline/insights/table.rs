//! The rows of `report kernels` and `report ranges`, each with the histogram of its durations.

use std::collections::HashMap;

use serde_json::{Value as Json, json};

use super::naming::{MAX_NAME_BYTES, MAX_NAMES_BYTES, Naming, cut};
use super::{MAX_ITEMS, Remarks};
use crate::model::{Error, Result, Trace, Window};
use crate::names::unnumbered;
use crate::reports::quantiles::{Distribution, Quantiles};
use crate::reports::{kernel_distributions, range_durations};
use crate::table::{self, Column, Report, Row, Unit, Value};

/// The reports' columns that the panel shows, in its order: a narrow one has room for the first few.
const KERNEL_COLUMNS: &str =
    "total_ns percent calls mean_ns median_ns p90_ns p99_ns min_ns max_ns stddev_ns origin operation";
const RANGE_COLUMNS: &str = "total_ns kernel_ns calls mean_ns kernels min_ns max_ns stddev_ns";

pub(super) struct Table {
    columns: Vec<Column>,
    /// The first of the report's rows, which are by total time.
    entries: Vec<Entry>,
    /// Of the whole report.
    row_count: usize,
    /// By a name with `N` for its numbers: the durations of the ranges that each had such a name to themselves.
    families: HashMap<String, Distribution>,
    remarks: Remarks,
}

struct Entry {
    name: String,
    naming: Naming,
    cells: Vec<Value>,
    distribution: Option<Distribution>,
    family: Option<String>,
}

pub(super) fn kernels(trace: &Trace, window: Window) -> Result<Table> {
    let (report, distributions) = kernel_distributions(trace, window)?;
    let mut distributions = distributions.into_iter();
    let mut table = Table::of(trace, report, KERNEL_COLUMNS, |_| (distributions.next().flatten(), None))?;
    let names: Vec<_> = table.entries.iter().map(|entry| entry.name.as_str()).collect();
    let namings = Naming::shortened(&names);
    table.entries.iter_mut().zip(namings).for_each(|(entry, naming)| entry.naming = naming);
    Ok(table)
}

pub(super) fn ranges(trace: &Trace, window: Window) -> Result<Table> {
    let (report, durations) = range_durations(trace, window)?;
    let positions = ["calls", "min_ns", "max_ns"].map(|key| position(&report, key));
    let (name_at, mut durations) = (position(&report, "name"), durations.into_iter());
    let mut families = HashMap::<String, Family>::new();
    let mut table = Table::of(trace, report, RANGE_COLUMNS, |row| {
        let [calls, min_ns, max_ns] = positions.map(|at| match row[at] {
            Value::Integer(number) => number as u64,
            _ => 0,
        });
        let name = row[name_at].as_text().unwrap_or_default();
        let family = Some(unnumbered(name)).filter(|pattern| calls == 1 && pattern != name).map(String::from);
        if let Some(pattern) = &family {
            families.entry(pattern.clone()).or_default().add(min_ns);
        }
        (durations.next().and_then(|durations| durations.distribution(min_ns, max_ns)), family)
    })?;
    for entry in &mut table.entries {
        if let Some((pattern, family)) = entry.family.as_ref().and_then(|it| families.remove_entry(it)) {
            table.families.extend(family.distribution().map(|distribution| (pattern, distribution)));
        }
    }
    Ok(table)
}

#[derive(Default)]
struct Family {
    durations: Quantiles<1024>,
    members: u64,
    min_ns: u64,
    max_ns: u64,
}

impl Family {
    fn add(&mut self, duration_ns: u64) {
        self.durations.add(duration_ns as i64);
        self.min_ns = if self.members == 0 { duration_ns } else { self.min_ns.min(duration_ns) };
        self.max_ns = self.max_ns.max(duration_ns);
        self.members += 1;
    }

    fn distribution(self) -> Option<Distribution> {
        self.durations.distribution(self.min_ns, self.max_ns).filter(|_| self.members > 1)
    }
}

/// A JSON value has no room for the sums of absurd durations as integers.
fn cell(value: Value) -> Value {
    match value {
        Value::Integer(sum) if sum > u64::MAX.into() => Value::Real(sum as f64),
        other => other,
    }
}

fn position(report: &Report, key: &str) -> usize {
    report.index_of(key).unwrap_or_else(|| panic!("the report has no {key}"))
}

impl Table {
    /// `describe` sees every row in order, and gives its durations and its family.
    fn of(
        trace: &Trace,
        mut report: Report,
        keys: &str,
        mut describe: impl FnMut(&Row) -> (Option<Distribution>, Option<String>),
    ) -> Result<Self> {
        let positions: Vec<_> = keys.split(' ').map(|key| position(&report, key)).collect();
        let name_at = position(&report, "name");
        let (mut entries, mut row_count, mut names_bytes) = (Vec::new(), 0, 0);
        for row in report.by_ref() {
            let mut row = row.map_err(|error| match error {
                table::Error::Trace(error) => error,
                other => Error::Unmet(other.to_string()),
            })?;
            let (distribution, family) = describe(&row);
            let name = row[name_at].as_text().unwrap_or_default();
            row_count += 1;
            names_bytes += name.len().min(MAX_NAME_BYTES);
            if row_count <= MAX_ITEMS && names_bytes <= MAX_NAMES_BYTES {
                let (name, naming) = (name.to_owned(), Naming::plain(name));
                let cells = positions.iter().map(|&at| cell(std::mem::take(&mut row[at]))).collect();
                entries.push(Entry { name, naming, cells, distribution, family });
            }
        }
        let columns = positions.iter().map(|&at| report.columns()[at]).collect();
        Ok(Self {
            columns,
            entries,
            row_count,
            families: HashMap::new(),
            remarks: Remarks::of(trace, &report),
        })
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn to_json(&self, max_rows: usize) -> Json {
        let column = |column: &Column| {
            let unit = match column.unit {
                Unit::Duration => "duration",
                Unit::Percent => "percent",
                Unit::Count => "count",
                _ => "text",
            };
            json!({"key": column.key, "title": column.title, "unit": unit})
        };
        let mut families = indexmap::IndexMap::new();
        let row = |entry: &'_ Entry| {
            let mut row = json!(entry.naming);
            row["cells"] = json!(entry.cells);
            // A histogram of one duration says nothing.
            if let Some(own) = entry
                .distribution
                .as_ref()
                .filter(|own| own.bins.iter().map(|bin| bin.count).sum::<u64>() > 1)
            {
                row["histogram"] = histogram(own);
            }
            if let Some((pattern, family)) =
                entry.family.as_ref().and_then(|it| self.families.get_key_value(it))
            {
                row["family"] = families.insert_full(pattern, family).0.into();
            }
            row
        };
        let rows: Vec<_> = self.entries.iter().take(max_rows).map(row).collect();
        let family =
            |(pattern, family): (&String, _)| json!({"name": cut(pattern), "histogram": histogram(family)});
        let mut table = json!({
            "columns": self.columns.iter().map(column).collect::<Vec<_>>(),
            "families": families.into_iter().map(family).collect::<Vec<_>>(),
            "rowCount": self.row_count,
            "remarks": self.remarks,
        });
        table["rows"] = rows.into();
        table
    }
}

fn histogram(Distribution { percentiles, bins }: &Distribution) -> Json {
    json!({
        "bins": bins.iter().map(|bin| [bin.from_ns, bin.to_ns, bin.count]).collect::<Vec<_>>(),
        "percentilesNs": [percentiles.median_ns, percentiles.p90_ns, percentiles.p99_ns],
        "approximate": percentiles.is_approximate,
    })
}
