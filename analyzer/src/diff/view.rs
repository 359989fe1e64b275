//! A diff in each format: for people the verdict and then short tables, for programs every row.

use std::io::Write;

use super::{Basis, Change, Diff, Section, Verdict};
use crate::names::printable;
use crate::table::{
    Field, Format, Grid, Report, Result, Screen, Shown, Sort, Unit, Value, markdown, terminal,
};
use crate::units::count;

/// The sections of each table, its heading, and its rows in the summary.
const TABLES: [(&[Section], &str, usize); 4] = [
    (&[Section::Step, Section::Total], "Overall", 2),
    (&[Section::Kernel], "Kernel", 10),
    (&[Section::Range], "Range, host time", 5),
    (&[Section::RangeGpu], "Range, GPU time", 5),
];
/// Of one table that was asked for, in a pull request.
const MARKDOWN_ROWS: usize = 25;
const STALL_MARK: &str = "*";

impl Diff {
    /// A limit applies to each table of kernels or ranges. CSV has no place for the warnings.
    pub fn write(
        &self,
        format: Format,
        (sort, limit): (Option<&Sort>, Option<usize>),
        screen: Screen,
        out: &mut dyn Write,
    ) -> Result<()> {
        match format {
            Format::Table => self.write_text(grids(self.tables(format, sort, limit)?)?, screen, out),
            Format::Markdown => self.write_markdown(&grids(self.tables(format, sort, limit)?)?, out),
            Format::Json | Format::Csv => self.report(sort, limit)?.write(format, screen, out),
        }
    }

    /// For programs: the tables as one list of rows, with the verdict as its first note.
    pub fn report(&self, sort: Option<&Sort>, limit: Option<usize>) -> Result<Report<'_>> {
        let tables = self.tables(Format::Json, sort, limit)?;
        let columns = tables[0].columns().to_vec();
        let mut all = Report::from_rows(&self.no_trace, columns, tables.into_iter().flatten());
        all.own_warnings = self.warnings.clone();
        all.notes = [vec![self.headline()], self.remarks()].concat();
        Ok(all)
    }

    fn tables(&self, format: Format, sort: Option<&Sort>, limit: Option<usize>) -> Result<Vec<Report<'_>>> {
        let mut tables = Vec::new();
        for (sections, title, top) in TABLES {
            let usual = match (format, self.options.by) {
                (Format::Table | Format::Markdown, None) => Some(top),
                (Format::Markdown, Some(_)) => Some(MARKDOWN_ROWS),
                _ => None,
            };
            let changes = self.changes.iter().filter(|change| sections.contains(&change.section));
            let rows = changes.map(|change| (change.clone(), self.basis)).collect();
            let mut table = Report::new(&self.no_trace, fields(title), rows);
            if !sections.contains(&Section::Total) {
                table.arrange(sort, limit.or(usual))?;
            }
            tables.push(table);
        }
        Ok(tables)
    }

    /// The headline has told of the obstacle.
    fn warnings_for_people(&self) -> Vec<String> {
        let is_told = |warning: &&String| self.obstacle.as_ref().is_some_and(|why| warning.ends_with(why));
        self.warnings.iter().filter(|warning| !is_told(warning)).cloned().collect()
    }

    fn write_text(&self, mut grids: Vec<Grid>, screen: Screen, out: &mut dyn Write) -> Result<()> {
        writeln!(out, "{}", screen.bold(&printable(&self.headline())))?;
        self.remarks().iter().try_for_each(|remark| writeln!(out, "{}", printable(remark)))?;
        if !grids.is_empty() {
            writeln!(out)?;
        }
        terminal::write_grids(&mut grids, screen, out)?;
        footnote(&grids).map_or(Ok(()), |note| writeln!(out, "\n{note}"))?;
        Ok(terminal::write_warnings(&self.warnings_for_people(), screen, out)?)
    }

    fn write_markdown(&self, grids: &[Grid], out: &mut dyn Write) -> Result<()> {
        writeln!(out, "**{}**\n", markdown::escape(&self.headline()))?;
        self.remarks().iter().try_for_each(|remark| writeln!(out, "- {}", markdown::escape(remark)))?;
        for grid in grids {
            writeln!(out)?;
            markdown::write_grid(grid, out)?;
        }
        footnote(grids).map_or(Ok(()), |note| writeln!(out, "\n{}", markdown::escape(&note)))?;
        Ok(markdown::write_warnings(&self.warnings_for_people(), out)?)
    }
}

fn grids(tables: Vec<Report>) -> Result<Vec<Grid>> {
    let mut grids = Vec::new();
    for mut table in tables {
        let columns = table.columns();
        let shown: Vec<_> = (0..columns.len()).filter(|&at| columns[at].shown != Shown::ToPrograms).collect();
        grids.push(table.take_grid(&shown, usize::MAX)?);
    }
    grids.retain(|grid| !grid.rows.is_empty());
    Ok(grids)
}

fn footnote(grids: &[Grid]) -> Option<String> {
    let mut cells =
        grids.iter().flat_map(|grid| grid.rows.iter().flat_map(|row| row.iter().zip(&grid.columns)));
    let is_marked = |cell: &Value| cell.as_text().is_some_and(|text| text.starts_with(STALL_MARK));
    (cells.any(|(cell, column)| column.key == "change" && is_marked(cell)))
        .then(|| format!("{STALL_MARK} Without a few stalls."))
}

type Row = (Change, Basis);

fn fields(title: &'static str) -> Vec<Field<Row>> {
    let data = Field::<Row>::data;
    // Text under a number's unit stands to the right, as numbers do.
    let retold =
        |key, title, value| Field::<Row>::new(key, title, Unit::Number, value).shown(Shown::ToPeople);
    let hidden =
        |key, title, value| Field::<Row>::new(key, title, Unit::Percent, value).shown(Shown::ToPrograms);
    let time = |key, title, value| Field::<Row>::new(key, title, Unit::Duration, value);
    vec![
        data("section", Unit::Text, |(row, _)| section_name(row.section).into()),
        Field::new("name", title, Unit::Name, |(row, _): &Row| row.name.as_str().into()),
        time("before_ns", "Before", |(row, _)| (row.verdict != Verdict::New).then_some(row.before.ns).into()),
        time("after_ns", "After", |(row, _)| {
            (row.verdict != Verdict::Vanished).then_some(row.after.ns).into()
        }),
        data("change_ns", Unit::Duration, |(row, _)| (row.after.ns - row.before.ns).into()),
        hidden("change_percent", "Change", |(row, _)| row.percent.into()),
        hidden("noise_percent", "Noise", |(row, _)| row.noise_percent.into()),
        retold("change", "Change", |(row, _)| {
            let mark = if row.is_moved_by_stalls() { STALL_MARK } else { "" };
            row.percent.map(|percent| format!("{mark}{percent:+.1}%").replace("-0.0%", "+0.0%")).into()
        }),
        retold("noise", "Noise", |(row, _)| {
            row.noise_percent
                .map(|noise| if noise < 1000.0 { format!("±{noise:.1}%") } else { "vast".into() })
                .into()
        }),
        retold("calls", "Calls", |(row, _)| calls(row)),
        data("before_calls", Unit::Number, |(row, _)| row.before.calls.into()),
        data("after_calls", Unit::Number, |(row, _)| row.after.calls.into()),
        data("before_mean_ns", Unit::Duration, |(row, _)| (row.before.ns / row.before.calls).into()),
        data("after_mean_ns", Unit::Duration, |(row, _)| (row.after.ns / row.after.calls).into()),
        data("percent", Unit::Percent, |(row, _)| (100.0 * row.share).into()),
        data("per_step", Unit::Text, |(row, basis)| {
            (*basis == Basis::PerStep || row.section == Section::Step).into()
        }),
        data("stalls", Unit::Count, |(row, _)| row.stalls.into()),
        data("verdict", Unit::Text, |(row, _)| row.verdict.name().into()),
        data("fails", Unit::Count, |(row, _)| row.fails.into()),
        Field::new("outcome", "Verdict", Unit::Text, |(row, _): &Row| {
            if row.fails { "slower, fails" } else { row.verdict.for_people() }.into()
        })
        .shown(Shown::ToPeople),
    ]
}

fn section_name(section: Section) -> &'static str {
    match section {
        Section::Step => "step",
        Section::Total => "total",
        Section::Kernel => "kernel",
        Section::Range => "range",
        Section::RangeGpu => "range_gpu",
    }
}

/// `120`, or `120 → 80`.
fn calls(change: &Change) -> Value {
    let [before, after] = [change.before.calls, change.after.calls].map(|calls| match calls {
        _ if calls >= 100.0 || calls.fract() == 0.0 => count(calls.round() as u64),
        _ => format!("{calls:.2}"),
    });
    match change.section {
        Section::Step => "".into(),
        _ if before == after => before.into(),
        _ => format!("{before} → {after}").into(),
    }
}
