//! The first look at a trace: its span, how busy each GPU was, and the top of each report.

use std::io::Write;

use roctape_collector::format::tables::{Domain, SourceState};

use super::{RANGES, api, busy, copies, kernels, ranges};
use crate::model::{Trace, Window};
use crate::names::printable;
use crate::table::{
    Column, Field, Format, Grid, Report, Result, Screen, Shown, Sort, Unit, Value, markdown, terminal,
};
use crate::units::{counted, duration};

pub struct Overview<'t> {
    trace: &'t Trace,
    window: Window,
    sections: Vec<Section<'t>>,
    warnings: Vec<String>,
    limit: Option<usize>,
}

struct Section<'t> {
    /// Its name in JSON and CSV.
    key: &'static str,
    report: Report<'t>,
    /// The rows and columns that people see.
    top: usize,
    shown: &'static [&'static str],
}

impl<'t> Overview<'t> {
    pub fn new(trace: &'t Trace, window: Window) -> Result<Self> {
        let section = |key, report, top, shown| Section { key, report, top, shown };
        let sections = vec![
            section(
                "gpus",
                busy(trace, window)?,
                8,
                &["name", "kernel_ns", "copy_ns", "busy_ns", "percent"][..],
            ),
            section(
                "kernels",
                kernels(trace, window)?,
                5,
                &["name", "calls", "total_ns", "mean_ns", "percent"],
            ),
            section(
                "api",
                api(trace, window)?,
                4,
                &["name", "calls", "total_ns", "mean_ns", "percent", "errors"],
            ),
            section(
                "copies",
                copies(trace, window)?,
                4,
                &["name", "calls", "total_ns", "mean_ns", "bytes", "bytes_per_second"],
            ),
            section(
                "ranges",
                ranges(trace, window)?,
                5,
                &["name", "calls", "total_ns", "mean_ns", "kernels", "kernel_ns"],
            ),
        ];
        // Most programs never load roctx, and that is no news here.
        let never_loaded = trace.processes().iter().all(|process| {
            process
                .sources
                .get(&Domain::Markers)
                .is_none_or(|source| source.state != Some(SourceState::Unavailable))
        });
        let unsaid =
            if never_loaded { trace.untraced_warnings(RANGES.domain, RANGES.what) } else { Vec::new() };
        let mut warnings = Vec::new();
        for warning in sections.iter().flat_map(|section| &section.report.own_warnings) {
            if !warnings.contains(warning) && !unsaid.contains(warning) {
                warnings.push(warning.clone());
            }
        }
        Ok(Self { trace, window, sections, warnings, limit: None })
    }

    /// Sorts each section that has the column, and limits each.
    pub fn arrange(&mut self, sort: Option<&Sort>, limit: Option<usize>) -> Result<()> {
        if let Some(sort) = sort {
            sort.find(&self.section_columns())?;
        }
        self.limit = limit;
        for Section { report, .. } in &mut self.sections {
            report.arrange(sort.filter(|sort| sort.find(report.columns()).is_ok()), limit)?;
        }
        Ok(())
    }

    pub fn warnings(&self) -> Vec<String> {
        [self.trace.warnings(), self.warnings.clone()].concat()
    }

    /// As [`Report::write`]. For programs, the sections are one list of rows.
    pub fn write(mut self, format: Format, screen: Screen, out: &mut dyn Write) -> Result<()> {
        let (title, extent) = (title(self.trace), self.extent());
        match format {
            Format::Json | Format::Csv => return self.into_report().write(format, screen, out),
            Format::Table => {
                writeln!(out, "{} · {extent}", screen.bold(&printable(&title)))?;
                let mut grids = self.grids()?;
                if !grids.is_empty() {
                    writeln!(out)?;
                }
                terminal::write_grids(&mut grids, screen, out)?;
                terminal::write_warnings(&self.warnings(), screen, out)?;
            }
            Format::Markdown => {
                writeln!(out, "### {}\n\n{extent}", markdown::escape(&title))?;
                for grid in self.grids()? {
                    writeln!(out)?;
                    markdown::write_grid(&grid, out)?;
                }
                markdown::write_warnings(&self.warnings(), out)?;
            }
        }
        Ok(())
    }

    fn extent(&self) -> String {
        let whole = format!(
            "{} in {}",
            counted(self.trace.event_count(), "event", "events"),
            duration(self.trace.span_ns())
        );
        let inside = self.window.clip(0, self.trace.span_ns());
        match self.window {
            Window::ALL => whole,
            _ => format!("{} to {} of {whole}", duration(inside.start), duration(inside.end)),
        }
    }

    fn grids(&mut self) -> Result<Vec<Grid>> {
        let mut grids = Vec::new();
        for Section { report, top, shown, .. } in &mut self.sections {
            if self.limit.is_none() {
                report.arrange(None, Some(*top))?;
            }
            let positions: Vec<_> = shown.iter().filter_map(|key| report.index_of(key)).collect();
            grids.push(report.take_grid(&positions, usize::MAX)?);
        }
        grids.retain(|grid| !grid.rows.is_empty());
        Ok(grids)
    }

    /// Every column that any section has, once.
    fn section_columns(&self) -> Vec<Column> {
        let mut columns: Vec<Column> = Vec::new();
        // The GPUs come last, so that the statistics keep their usual order.
        for column in
            self.sections[1..].iter().chain(&self.sections[..1]).flat_map(|section| section.report.columns())
        {
            if !columns.iter().any(|known| known.key == column.key) {
                columns.push(*column);
            }
        }
        columns
    }

    /// A `trace` row with the span as its total, then the rows of every section.
    pub fn into_report(self) -> Report<'t> {
        let mut columns =
            vec![Column { key: "section", title: "Section", unit: Unit::Text, shown: Shown::Always }];
        columns.extend(self.section_columns());
        let inside = self.window.clip(0, self.trace.span_ns());
        let fields: Vec<Field<(String, u64)>> = vec![
            Field::data("name", Unit::Name, |row| row.0.as_str().into()),
            Field::data("total_ns", Unit::Duration, |row| row.1.into()),
        ];
        let whole = Report::new(self.trace, fields, vec![(title(self.trace), inside.end - inside.start)]);
        let parts = self.sections.into_iter().map(|section| (section.key, section.report));
        let keys: Vec<_> = columns[1..].iter().map(|column| column.key).collect();
        let rows = [("trace", whole)].into_iter().chain(parts).flat_map(move |(section, report)| {
            let positions: Vec<_> = keys.iter().map(|key| report.index_of(key)).collect();
            report.map(move |row| {
                let mut row = row?;
                let values =
                    positions.iter().map(|at| at.map(|at| std::mem::take(&mut row[at])).unwrap_or_default());
                Ok([Value::from(section)].into_iter().chain(values).collect())
            })
        });
        let mut report = Report::from_rows(self.trace, columns, rows);
        report.own_warnings = self.warnings;
        report
    }
}

/// Whose trace it is.
pub(super) fn title(trace: &Trace) -> String {
    let processes = trace.processes();
    let programs = || processes.iter().map(|process| process.program());
    let title = match (processes, programs().next().flatten()) {
        ([only], _) => only.title(),
        (_, Some(first)) if programs().all(|program| program == Some(first)) => {
            format!("{first} ({} processes)", processes.len())
        }
        _ => format!("{} processes", processes.len()),
    };
    if trace.is_simulated() { format!("{title}, simulated") } else { title }
}
