//! `report findings`.

use super::{Finding, Findings};
use crate::model::{Result, Trace};
use crate::reports::{Request, steps};
use crate::table::{Field, Report, Shown, Unit};
use crate::units::{duration, percent};

pub fn findings<'t>(trace: &'t Trace, asked: &Request) -> Result<Report<'t>> {
    let steps = steps::find(trace, asked.window, asked.step.as_ref())?;
    let found = Findings::of(trace, asked.window, &steps)?;
    trace.judge(asked.window);
    let mut report = records(trace, &found);
    report.own_warnings.extend(trace.window_warning(asked.window));
    report.notes.extend(found.caveats());
    Ok(report)
}

pub(in crate::reports) fn records<'t>(trace: &'t Trace, found: &Findings) -> Report<'t> {
    /// With where it was looked for.
    type Row = (Finding, String);
    let prose = |title, value| Field::<Row>::new(title, title, Unit::Text, value).shown(Shown::ToPeople);
    let fields: Vec<Field<Row>> = vec![
        Field::new("name", "Finding", Unit::Text, |(row, _)| row.title.into()),
        Field::new("id", "Id", Unit::Text, |(row, _)| row.id.into()),
        Field::data("stake_ns", Unit::Duration, |(row, _)| row.stake_ns.into()),
        Field::data("percent", Unit::Percent, |(row, _)| row.percent.into()),
        Field::data("count", Unit::Count, |(row, _)| row.count.into()),
        Field::data("bytes", Unit::Bytes, |(row, _)| row.bytes.into()),
        Field::data("subject", Unit::Name, |(row, _)| row.subject.as_deref().into()),
        Field::data("range", Unit::Text, |(row, _)| row.range.as_deref().into()),
        Field::data("example_ns", Unit::Moment, |(row, _)| row.example_ns.into()),
        Field::data("evidence", Unit::Text, |(row, _)| row.evidence.as_str().into()),
        prose("At stake", |(row, extent)| match row.stake_ns.zip(row.percent) {
            Some((ns, share)) => format!("{} ({}){extent}", duration(ns), percent(share)).into(),
            None => "unknown".into(),
        }),
        prose("Evidence", |(row, _)| row.story().into()),
        Field::new("advice", "Try", Unit::Text, |(row, _)| row.advice.into()),
    ];
    let rows = found.all.iter().map(|finding| (finding.clone(), found.extent())).collect();
    let mut report = Report::new(trace, fields, rows);
    (report.as_cards, report.wraps_cards, report.if_empty) = (true, true, found.all_clear());
    report
}

/// A row for each check that could not be made.
pub(in crate::reports) fn unchecked<'t>(trace: &'t Trace, found: &Findings) -> Report<'t> {
    let fields: Vec<Field<(&str, &str)>> = vec![
        Field::data("id", Unit::Text, |row| row.0.into()),
        Field::data("reason", Unit::Text, |row| row.1.into()),
    ];
    let rows = found.unchecked.iter().flat_map(|lack| lack.ids.iter().map(|&id| (id, lack.why)));
    Report::new(trace, fields, rows.collect())
}
