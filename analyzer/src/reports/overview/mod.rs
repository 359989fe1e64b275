//! The first look at a trace: where the GPUs' time went, its steps, the top of each report, and its findings.

mod page;
mod sections;

use std::io::Write;
use std::path::Path;
use std::thread;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Communication, CpuSample, Domain, Migration, SourceState};

use super::findings::{self, Findings};
use super::{
    RANGES, Request, api, communication, copies, kernels, ranges, stacks, steps, telemetry, unified_memory,
};
use crate::model::{self, Trace, Window};
use crate::table::{Column, Field, Format, Report, Result, Screen, Shown, Sort, Unit, Value};
use page::Page;

pub struct Overview<'t> {
    trace: &'t Trace,
    window: Window,
    sections: Vec<Section<'t>>,
    /// The steps in a sentence.
    steps: Option<String>,
    /// Their energy, or else that there are readings.
    readings: Option<String>,
    /// The names of the ranges that are steps, with `N` for each number.
    step_ranges: Vec<String>,
    findings: Findings,
    warnings: Vec<String>,
    limit: Option<usize>,
}

struct Section<'t> {
    /// Its name in JSON and CSV.
    key: &'static str,
    report: Report<'t>,
    /// The most rows that people see as a table, and its columns.
    top: usize,
    shown: Vec<&'static str>,
}

impl<'t> Section<'t> {
    fn new(key: &'static str, report: Report<'t>, top: usize, shown: &'static str) -> Self {
        Self { key, report, top, shown: shown.split_whitespace().collect() }
    }
}

impl<'t> Overview<'t> {
    pub fn new(trace: &'t Trace, window: Window) -> Result<Self> {
        Self::of(trace, &Request::new(window))
    }

    pub fn of(trace: &'t Trace, asked: &Request) -> Result<Self> {
        let window = asked.window;
        // The findings' pass is in order of time and so on one core. The tables use the others.
        let (tables, judged) = thread::scope(|threads| {
            let judge = threads.spawn(|| -> model::Result<_> {
                let steps = steps::find(trace, window, asked.step.as_ref())?;
                Ok((Findings::of(trace, window, &steps)?, steps))
            });
            (tables(trace, window), judge.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let (mut sections, (findings, steps)) = (tables?, judged?);
        let warnings = warnings(trace, &sections);
        sections.extend([
            Section::new("steps", sections::steps(trace, &steps), 0, ""),
            Section::new("findings", findings::records(trace, &findings), 0, ""),
            Section::new("unchecked", findings::unchecked(trace, &findings), 0, ""),
        ]);
        let readings = telemetry::energy_in_words(trace, &steps)?.or_else(|| sections::readings(trace));
        let (step_ranges, steps) = (sections::step_ranges(&steps), sections::steps_in_words(&steps));
        Ok(Self { trace, window, sections, steps, readings, step_ranges, findings, warnings, limit: None })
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
    pub fn write(self, format: Format, screen: Screen, out: &mut dyn Write) -> Result<()> {
        match format {
            Format::Json | Format::Csv => self.into_report().write(format, screen, out),
            Format::Table => Ok(Page::of(self)?.write_table(screen, out)?),
            Format::Markdown => Ok(Page::of(self)?.write_markdown(out)?),
        }
    }

    /// The steps in a sentence, what lies outside them, and what the findings assume.
    pub fn notes(&self) -> Vec<String> {
        let all_clear = self.findings.all.is_empty().then(|| self.findings.all_clear());
        let outside = sections::outside_in_words(&self.window.clip(0, self.trace.span_ns()), &self.findings);
        self.steps
            .iter()
            .chain(&self.readings)
            .cloned()
            .chain(outside)
            .chain(all_clear)
            .chain(self.findings.caveats())
            .collect()
    }

    /// Each section by its name, with its own columns.
    pub fn into_sections(self) -> Vec<(&'static str, Report<'t>)> {
        self.sections.into_iter().map(|section| (section.key, section.report)).collect()
    }

    /// Every column that any section has for programs, once.
    fn section_columns(&self) -> Vec<Column> {
        let mut columns: Vec<Column> = Vec::new();
        // The statistics come first, so that they keep their usual order.
        let (gpus, others) = self.sections.split_at(1);
        let (statistics, rest) = others.split_at(4);
        for column in statistics.iter().chain(gpus).chain(rest).flat_map(|section| section.report.columns()) {
            if column.shown != Shown::ToPeople && !columns.iter().any(|known| known.key == column.key) {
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
        ([only], Some(_)) if only.pid().is_some() => only.title(),
        ([only], program) => {
            let rank = only.rank().map(|rank| format!(" (rank {rank})")).unwrap_or_default();
            format!("{}{rank}", program.map_or_else(|| run_name(only.file.path()), String::from))
        }
        (_, Some(first)) if programs().all(|program| program == Some(first)) => {
            format!("{first} ({} processes)", processes.len())
        }
        ([first, ..], None) => format!("{} ({} processes)", folder_name(first.file.path()), processes.len()),
        _ => format!("{} processes", processes.len()),
    };
    if trace.is_simulated() { format!("{title}, simulated") } else { title }
}

fn run_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}

fn folder_name(path: &Path) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    run_name(path.parent().filter(|_| !path.is_dir()).unwrap_or(&path))
}

fn tables(trace: &Trace, window: Window) -> Result<Vec<Section<'_>>> {
    let mut tables = vec![
        Section::new("gpus", sections::gpus(trace, window), 0, ""),
        Section::new("kernels", kernels(trace, window)?, 6, "name calls total_ns mean_ns percent"),
        Section::new("api", api(trace, window)?, 3, "name calls total_ns mean_ns percent errors"),
        Section::new(
            "copies",
            copies(trace, window)?,
            3,
            "name calls total_ns mean_ns bytes bytes_per_second",
        ),
        Section::new("ranges", ranges(trace, window)?, 4, "name calls total_ns mean_ns kernels kernel_ns"),
    ];
    if trace.row_count(Communication::TABLE) > 0 {
        let shown = "name calls transfer_ns bytes bytes_per_second";
        tables.push(Section::new("communication", communication::by_operation(trace, window)?, 3, shown));
    }
    if trace.row_count(Migration::TABLE) > 0 {
        let shown = "name cause count total_ns bytes bytes_per_second";
        tables.push(Section::new("migrations", unified_memory::migrations(trace, window)?, 3, shown));
    }
    if trace.row_count(CpuSample::TABLE) > 0 {
        let report = stacks::by_function(trace, &stacks::Samples::of(trace, window)?);
        let top = if trace.is_host_only() { 8 } else { 3 };
        tables.push(Section::new(
            "stacks",
            report,
            top,
            "function self_cpu_ns cpu_percent total_cpu_ns total_blocked_ns",
        ));
    }
    tables.push(sections::gpu_time(trace, window)?);
    Ok(tables)
}

fn warnings(trace: &Trace, sections: &[Section]) -> Vec<String> {
    // Most programs never load roctx, and that is no news here.
    let never_loaded = trace.processes().iter().all(|process| {
        let source = process.sources.get(&Domain::Markers);
        source.is_none_or(|source| source.state != Some(SourceState::Unavailable))
    });
    let unsaid = if never_loaded { trace.untraced_warnings(RANGES.domain, RANGES.what) } else { Vec::new() };
    let mut warnings = Vec::new();
    for warning in sections.iter().flat_map(|section| &section.report.own_warnings) {
        if !warnings.contains(warning) && !unsaid.contains(warning) {
            warnings.push(warning.clone());
        }
    }
    warnings
}
