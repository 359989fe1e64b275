//! The overview for people. On a terminal it fits one screen, and the tables give way to make it so.

use std::io::{self, Write};

use super::{Overview, sections, title};
use crate::model::Window;
use crate::names::{clip, printable, width, wrap};
use crate::reports::clocks;
use crate::reports::findings::{Finding, Findings};
use crate::table::{Grid, Result, Screen, markdown, terminal};
use crate::units::{count, counted, duration, percent};

const MAX_LINES: usize = 48;
const MAX_COLUMNS: usize = 100;
const MAX_FINDINGS: usize = 4;
/// More are shown only while the tables keep this much of the screen.
const MIN_FINDINGS: usize = 3;
const MIN_TABLE_LINES: usize = 22;
/// Warnings get more only if nothing else needs them.
const MIN_WARNING_LINES: usize = 5;
const INDENT: &str = "   ";

pub(super) struct Page {
    title: String,
    extent: String,
    /// The GPUs' first, which may have no rows.
    grids: Vec<Grid>,
    /// On the steps, and on what more the trace can show.
    prose: Vec<String>,
    warnings: Vec<String>,
    findings: Findings,
    /// What the findings leave out of the tables' time.
    outside: Option<String>,
    /// With a limit, the reader has chosen the length.
    limit: Option<usize>,
}

impl Page {
    pub fn of(mut overview: Overview) -> Result<Self> {
        let mut grids = Vec::new();
        for section in overview.sections.iter_mut().filter(|section| section.top > 0) {
            if overview.limit.is_none() {
                if section.key == "ranges" && overview.trace.filter().name.is_none() {
                    let names = std::mem::take(&mut overview.step_ranges);
                    sections::drop_numbered_steps(overview.trace, &mut section.report, names);
                }
                section.report.arrange(None, Some(section.top))?;
            }
            let positions: Vec<_> =
                section.shown.iter().filter_map(|key| section.report.index_of(key)).collect();
            grids.push(section.report.take_grid(&positions, usize::MAX)?);
        }
        // The GPUs' time is the last table for programs.
        grids.rotate_right(1);
        let (trace, warnings) = (overview.trace, overview.warnings());
        let whole =
            format!("{} in {}", counted(trace.event_count(), "event", "events"), duration(trace.span_ns()));
        let inside = overview.window.clip(0, trace.span_ns());
        let extent = match overview.window {
            Window::ALL => whole,
            _ => format!("{} to {} of {whole}", duration(inside.start), duration(inside.end)),
        };
        let Overview { steps, readings, findings, limit, .. } = overview;
        let outside = sections::outside_in_words(&inside, &findings);
        let prose = steps
            .into_iter()
            .chain(readings)
            .chain(sections::inside_kernels(trace))
            .chain(clocks::note(trace))
            .collect();
        Ok(Self { title: title(trace), extent, grids, prose, warnings, findings, outside, limit })
    }

    pub fn write_table(mut self, screen: Screen, out: &mut dyn Write) -> io::Result<()> {
        let screen = Screen { width: screen.width.min(MAX_COLUMNS), ..screen };
        let steps = paragraph(self.prose.iter().flat_map(|text| wrap(text, screen.width)).collect());
        let mut findings = self.finding_lines(self.limit.unwrap_or(MAX_FINDINGS), screen);
        let spare = MAX_LINES.saturating_sub(2 + steps.len() + table_lines(&self.grids) + findings.len());
        let warnings = paragraph(self.warning_lines(spare.max(MIN_WARNING_LINES), screen));
        let room = MAX_LINES.saturating_sub(1 + steps.len() + warnings.len());
        if self.limit.is_none() {
            if findings.len() + MIN_TABLE_LINES > room {
                findings = self.finding_lines(MIN_FINDINGS, screen);
            }
            shrink(&mut self.grids, room.saturating_sub(findings.len()));
        }
        let title = printable(&self.title);
        let title = clip(&title, screen.width.saturating_sub(width(&self.extent) + 3).max(16));
        writeln!(out, "{} · {}", screen.bold(&title), self.extent)?;
        let others = self.grids.split_off(1);
        write_grids(self.grids, screen, out)?;
        steps.iter().try_for_each(|line| writeln!(out, "{line}"))?;
        write_grids(others, screen, out)?;
        warnings.iter().chain(&findings).try_for_each(|line| writeln!(out, "{line}"))
    }

    fn warning_lines(&self, most: usize, screen: Screen) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for (at, warning) in self.warnings.iter().enumerate() {
            let mut own = wrap(warning, screen.width.saturating_sub(width("warning: ")));
            let (left, room) = (self.warnings.len() - at, most.saturating_sub(lines.len()));
            let is_too_long = self.limit.is_none() && own.len() + usize::from(left > 1) > room;
            if is_too_long {
                own.truncate(if at == 0 { room - 1 } else { 0 });
                own.push(format!("… {} not shown in full: `--format json` has all", count(left as u64)));
            }
            lines.push(format!("{} {}", screen.warning_label(), own[0]));
            lines.extend(own[1..].iter().map(|line| format!("{:9}{line}", "")));
            if is_too_long {
                break;
            }
        }
        lines
    }

    fn finding_lines(&self, most: usize, screen: Screen) -> Vec<String> {
        let mut lines: Vec<_> =
            wrap(&self.heading(), screen.width).iter().map(|line| screen.bold(line)).collect();
        let indented = |text: &str| {
            let lines = wrap(text, screen.width.saturating_sub(INDENT.len()));
            lines.into_iter().map(|line| format!("{INDENT}{line}"))
        };
        for (number, finding) in (1..).zip(self.findings.all.iter().take(most)) {
            let headline = wrap(&format!("{number}. {}", headline(finding)), screen.width);
            lines.extend(headline.iter().map(|line| screen.bold(line)));
            lines.extend(indented(&finding.story()).chain(indented(&format!("Try: {}", finding.advice))));
        }
        lines.extend(
            self.notes(most).flat_map(|note| wrap(&note, screen.width)).map(|line| screen.faint(&line)),
        );
        paragraph(lines)
    }

    fn heading(&self) -> String {
        match self.findings.all.is_empty() {
            true => self.findings.all_clear(),
            false => format!("Findings{}", self.findings.extent()),
        }
    }

    fn notes(&self, shown: usize) -> impl Iterator<Item = String> {
        let all = &self.findings.all;
        let more = (all.len() > shown)
            .then(|| format!("… and {} more: `roctape report findings`", count((all.len() - shown) as u64)));
        more.into_iter().chain(self.outside.clone()).chain(self.findings.caveats())
    }

    pub fn write_markdown(self, out: &mut dyn Write) -> io::Result<()> {
        use markdown::escape;
        writeln!(out, "### {}\n\n{}", escape(&self.title), self.extent)?;
        self.prose.iter().try_for_each(|text| writeln!(out, "\n{}", escape(text)))?;
        for grid in self.grids.iter().filter(|grid| !grid.rows.is_empty()) {
            writeln!(out)?;
            markdown::write_grid(grid, out)?;
        }
        markdown::write_warnings(&self.warnings, out)?;
        writeln!(out, "\n**{}**", self.heading())?;
        let most = self.limit.unwrap_or(usize::MAX);
        for (number, finding) in (1..).zip(self.findings.all.iter().take(most)) {
            let [headline, story] = [headline(finding), finding.story()].map(|text| escape(&text));
            writeln!(out, "\n{number}. **{headline}**<br>{story}<br>Try: {}", finding.advice)?;
        }
        self.notes(most).try_for_each(|note| writeln!(out, "\n{note}"))
    }
}

fn headline(finding: &Finding) -> String {
    match finding.stake_ns.zip(finding.percent) {
        Some((ns, share)) => format!("{}: {} at stake ({})", finding.title, duration(ns), percent(share)),
        None => finding.title.into(),
    }
}

/// After a blank line, unless there are none.
fn paragraph(lines: Vec<String>) -> Vec<String> {
    if lines.is_empty() { lines } else { [vec![String::new()], lines].concat() }
}

fn write_grids(mut grids: Vec<Grid>, screen: Screen, out: &mut dyn Write) -> io::Result<()> {
    grids.retain(|grid| !grid.rows.is_empty());
    if !grids.is_empty() {
        writeln!(out)?;
    }
    terminal::write_grids(&mut grids, screen, out)
}

/// With the blank line before each.
fn table_lines(grids: &[Grid]) -> usize {
    let shown = grids.iter().filter(|grid| !grid.rows.is_empty());
    shown.map(|grid| 2 + grid.rows.len() + grid.omitted.min(1)).sum()
}

/// Takes rows until the tables fit. A table's rows last by its weight, and one without rows is not shown.
fn shrink(grids: &mut [Grid], room: usize) {
    /// GPUs, kernels, calls, copies, ranges, and those that only some traces have.
    const WEIGHTS: [usize; 8] = [8, 6, 2, 1, 2, 2, 2, 2];
    while table_lines(grids) > room {
        let shown = grids.iter_mut().zip(WEIGHTS).filter(|(grid, _)| !grid.rows.is_empty());
        let Some((grid, _)) = shown.max_by_key(|(grid, weight)| 24 * grid.rows.len() / weight) else {
            return;
        };
        // A table of one row says too little for its four lines.
        let kept = if grid.rows.len() > 2 { grid.rows.len() - 1 } else { 0 };
        grid.omitted += grid.rows.drain(kept..).count();
    }
}
