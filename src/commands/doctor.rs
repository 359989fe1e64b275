//! `roctape doctor`: prints the findings of [`crate::doctor`].

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use roctape_analyzer::model::Trace;
use roctape_analyzer::names::printable;
use roctape_analyzer::table::{Column, Format, Report, Screen, Shown, Unit, Value};

use crate::doctor::{self, Finding, Status};
use crate::launcher::find_program;

/// Check the driver, permissions, devices and ROCm, and say how to fix each problem
///
/// Exits with 1 if a check failed.
#[derive(clap::Args)]
pub struct Args {
    /// How to print the checklist
    #[arg(long, default_value = "table", ignore_case = true, value_parser = ["table", "json", "csv", "markdown"])]
    format: String,
    /// Also ask amdgpu for its proposed profiler interface. That is not upstream, and a driver may give
    /// the command's number to something else
    #[arg(long)]
    profiler_interface: bool,
    /// Check the ROCm that this program would load. It is not run
    #[arg(value_name = "PROGRAM", trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let find =
        |name: &OsString| find_program(name.as_ref()).with_context(|| format!("cannot check {name:?}"));
    let program = args.command.first().map(find).transpose()?;
    let findings = doctor::examine(Path::new("/"), program.as_deref(), args.profiler_interface);
    let mut text = Vec::new();
    match &*args.format.to_lowercase() {
        "json" => write_rows(&findings, Format::Json, &mut text)?,
        "csv" => write_rows(&findings, Format::Csv, &mut text)?,
        "markdown" => write_rows(&findings, Format::Markdown, &mut text)?,
        _ => write_checklist(&findings, &mut text)?,
    }
    // A reader that leaves early must not turn a failure into a success.
    match io::stdout().write_all(&text) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::from(u8::from(count(&findings, Status::Failed) > 0))),
    }
}

fn count(findings: &[Finding], status: Status) -> usize {
    findings.iter().filter(|finding| finding.status == status).count()
}

/// Lines are left whole, so that paths and commands can be copied.
fn write_checklist(findings: &[Finding], out: &mut impl Write) -> io::Result<()> {
    let width = findings.iter().map(|finding| finding.check.len()).max().unwrap_or(0);
    for Finding { check, status, detail, remedy } in findings {
        writeln!(out, "{:7}  {check:width$}  {}", status.name(), printable(detail))?;
        if let Some(remedy) = remedy {
            writeln!(out, "{:7}  {:width$}  → {}", "", "", printable(remedy))?;
        }
    }
    match (count(findings, Status::Failed), count(findings, Status::Warning)) {
        (0, 0) => writeln!(out, "\nReady to record."),
        (0, 1) => writeln!(out, "\nReady to record, with 1 warning."),
        (0, warnings) => writeln!(out, "\nReady to record, with {warnings} warnings."),
        (1, _) => writeln!(out, "\n1 check failed."),
        (failed, _) => writeln!(out, "\n{failed} checks failed."),
    }
}

fn write_rows(findings: &[Finding], format: Format, out: &mut impl Write) -> anyhow::Result<()> {
    let columns = [("status", "Status"), ("check", "Check"), ("detail", "Detail"), ("remedy", "Remedy")]
        .map(|(key, title)| Column { key, title, unit: Unit::Text, shown: Shown::Always });
    let rows = findings.iter().map(|Finding { check, status, detail, remedy }| {
        let texts = [Some(status.name()), Some(*check), Some(detail), remedy.as_deref()];
        Ok(texts.map(|text| text.map_or(Value::Unknown, |text| Value::Text(text.into()))).into())
    });
    let screen = Screen { width: usize::MAX, is_terminal: io::stdout().is_terminal(), styled: false };
    Ok(Report::from_rows(Trace::none(), columns.into(), rows).write(format, screen, out)?)
}
