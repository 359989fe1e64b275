//! The options of every command that prints rows, and the printing.

use std::env;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::time::SystemTime;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use roctape_analyzer::code::Annotation;
use roctape_analyzer::diff::Diff;
use roctape_analyzer::model::Trace;
use roctape_analyzer::names::printable;
use roctape_analyzer::reports::{Overview, PostMortem};
use roctape_analyzer::table::{self, Format, Report, Screen, Sort};

use crate::watch::{BesideBar, end_bar};

/// For tables that go to a file or a pipe.
const DEFAULT_WIDTH: usize = 120;

#[derive(clap::Args)]
pub struct RowArgs {
    /// JSON and CSV have nanoseconds and full names
    #[arg(long, default_value = "table", ignore_case = true, value_parser = format_parser())]
    format: Format,
    /// Order by a column, such as mean, calls or name:desc; amounts go largest first
    #[arg(long, value_name = "COLUMN[:asc|:desc]")]
    pub sort: Option<Sort>,
    /// Print only the first N rows
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(["table", "json", "csv", "markdown"]).map(|name| match &*name.to_lowercase() {
        "json" => Format::Json,
        "csv" => Format::Csv,
        "markdown" => Format::Markdown,
        _ => Format::Table,
    })
}

impl RowArgs {
    pub const DEFAULT: Self = Self { format: Format::Table, sort: None, limit: None };

    pub fn is_for_programs(&self) -> bool {
        matches!(self.format, Format::Json | Format::Csv)
    }

    pub fn print(&self, mut report: Report) -> anyhow::Result<()> {
        report.arrange(self.sort.as_ref(), self.limit)?;
        to_stdout(|screen, out| report.write(self.format, screen, out))?;
        self.warn_beside_csv(&report.warnings());
        Ok(())
    }

    pub fn print_overview(&self, mut overview: Overview) -> anyhow::Result<()> {
        overview.arrange(self.sort.as_ref(), self.limit)?;
        let warnings = overview.warnings();
        to_stdout(|screen, out| overview.write(self.format, screen, out))?;
        self.warn_beside_csv(&warnings);
        Ok(())
    }

    pub fn print_post_mortem(&self, trace: &Trace) -> anyhow::Result<()> {
        let post_mortem = PostMortem::new(trace, SystemTime::now(), self.limit)?;
        let warnings = post_mortem.warnings();
        to_stdout(|screen, out| post_mortem.write(self.format, screen, out))?;
        self.warn_beside_csv(&warnings);
        Ok(())
    }

    /// Programs get every instruction, and rows that are sorted or cut are no listing.
    pub fn print_annotation(&self, annotation: &Annotation, folds: bool) -> anyhow::Result<()> {
        match (self.format, &self.sort, self.limit) {
            (Format::Table, None, None) => {
                Ok(to_stdout(|screen, out| Ok(annotation.write(folds, screen, out)?))?)
            }
            _ => self.print(annotation.report(folds && !self.is_for_programs() && self.sort.is_none())),
        }
    }

    pub fn print_diff(&self, diff: &Diff) -> anyhow::Result<()> {
        to_stdout(|screen, out| diff.write(self.format, (self.sort.as_ref(), self.limit), screen, out))?;
        self.warn_beside_csv(&diff.warnings);
        Ok(())
    }

    fn warn_beside_csv(&self, warnings: &[String]) {
        if self.format == Format::Csv {
            warnings.iter().for_each(|warning| eprintln!("roctape: warning: {}", printable(warning)));
        }
    }
}

pub fn screen(stdout: &io::Stdout) -> Screen {
    let is_terminal = stdout.is_terminal();
    let asked =
        env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok()).filter(|&columns| columns > 0);
    let actual = terminal_size::terminal_size_of(stdout).map(|(width, _)| width.0.into());
    let is_plain = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || env::var_os("TERM").is_some_and(|term| term == "dumb");
    Screen { width: asked.or(actual).unwrap_or(DEFAULT_WIDTH), is_terminal, styled: is_terminal && !is_plain }
}

fn to_stdout(write: impl FnOnce(Screen, &mut dyn Write) -> table::Result<()>) -> table::Result<()> {
    let (screen, stdout) = (screen(&io::stdout()), io::stdout().lock());
    let mut out = BufWriter::with_capacity(64 << 10, BesideBar::new(stdout));
    write(screen, &mut out)?;
    end_bar();
    Ok(out.flush()?)
}
