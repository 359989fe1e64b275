//! `report gpu`.

use super::GpuTime;
use crate::model::{Result, Trace, Window};
use crate::reports::{COPIES, KERNELS};
use crate::table::{Field, Report, Shown, Unit, Value};
use crate::units::{duration, percent};

/// More GPUs than this are easier to compare as the rows of a table.
const MAX_CARDS: usize = 2;

struct Row {
    time: GpuTime,
    has_kernels: bool,
    has_copies: bool,
}

impl Row {
    fn of_kernels(&self, ns: u64) -> Value {
        (ns > 0 || self.has_kernels).then_some(ns).into()
    }

    fn of_copies(&self, ns: u64) -> Value {
        (self.time.copy_ns > 0 || self.has_copies).then_some(ns).into()
    }

    /// A card's line, which is blank and so left out if the part is nothing.
    fn line(&self, ns: u64, note: &str) -> Value {
        if ns == 0 && note.is_empty() {
            return "".into();
        }
        let share = percent(100.0 * ns as f64 / self.time.span_ns.max(1) as f64);
        format!("{:>8}  {share:>6}  {note}", duration(ns)).trim_end().into()
    }

    fn noted(&self, ns: u64, note: &str) -> Value {
        self.line(ns, if ns > 0 { note } else { "" })
    }

    fn exposed(&self, exposed_ns: u64, all_ns: u64) -> Value {
        match all_ns - exposed_ns {
            0 => self.noted(exposed_ns, "none of it hidden under other work"),
            hidden_ns => {
                self.line(exposed_ns, &format!("and {} hidden under other work", duration(hidden_ns)))
            }
        }
    }
}

/// A row for each GPU that did any work.
pub fn gpu(trace: &Trace, window: Window) -> Result<Report<'_>> {
    let mut times = GpuTime::all(trace, window)?;
    times.retain(|time| time.span_ns > 0);
    let as_cards = times.len() <= MAX_CARDS;
    let mut fields = fields(&times);
    fields.extend(card_fields());
    let (has_kernels, has_copies) = (KERNELS.is_traced(trace), COPIES.is_traced(trace));
    let rows = times.into_iter().map(|time| Row { time, has_kernels, has_copies }).collect();
    let mut report = KERNELS.explain(Report::new(trace, fields, rows), trace, window);
    report.own_warnings.extend(trace.untraced_warnings(COPIES.domain, COPIES.what));
    report.as_cards = as_cards;
    Ok(report)
}

fn fields(times: &[GpuTime]) -> Vec<Field<Row>> {
    let shown = |is_wanted| if is_wanted { Shown::OffCards } else { Shown::ToPrograms };
    let if_any = |part: fn(&GpuTime) -> u64| shown(times.iter().any(|time| part(time) > 0));
    let time = |key, title, shown, value| Field::<Row>::new(key, title, Unit::Duration, value).shown(shown);
    vec![
        Field::new("name", "GPU", Unit::Name, |row| row.time.name.as_str().into()),
        time("span_ns", "Span", shown(false), |row| row.time.span_ns.into()),
        time("compute_ns", "Compute", shown(true), |row| row.of_kernels(row.time.compute_ns)),
        time("communication_ns", "Comm", if_any(|time| time.communication_ns), |row| {
            row.of_kernels(row.time.communication_ns)
        }),
        time("exposed_communication_ns", "Exposed", if_any(|time| time.communication_ns), |row| {
            row.of_kernels(row.time.exposed_communication_ns)
        }),
        time("copy_ns", "All copies", shown(false), |row| row.of_copies(row.time.copy_ns)),
        time("exposed_copy_ns", "Exp. copy", if_any(|time| time.copy_ns), |row| {
            row.of_copies(row.time.exposed_copy_ns)
        }),
        time("idle_ns", "Idle", shown(true), |row| row.time.known_idle_ns().into()),
        time("startup_ns", "Start-up", if_any(|time| time.startup_ns), |row| row.time.startup_ns.into()),
        time("wind_down_ns", "Wind-down", if_any(|time| time.wind_down_ns), |row| {
            row.time.wind_down_ns.into()
        }),
        time("paused_ns", "Paused", if_any(|time| time.paused_ns), |row| row.time.paused_ns.into()),
        time("filtered_ns", "Filtered", if_any(|time| time.filtered_ns), |row| row.time.filtered_ns.into()),
        Field::<Row>::new("percent", "Busy", Unit::Percent, |row| row.time.busy_percent().into())
            .shown(shown(true)),
    ]
}

fn card_fields() -> Vec<Field<Row>> {
    let line = |title, value| Field::<Row>::new(title, title, Unit::Text, value).shown(Shown::ToPeople);
    vec![
        line("Compute", |row| row.line(row.time.compute_ns, "")),
        line("Exposed communication", |row| {
            row.exposed(row.time.exposed_communication_ns, row.time.communication_ns)
        }),
        line("Exposed copies", |row| row.exposed(row.time.exposed_copy_ns, row.time.copy_ns)),
        line("Idle", |row| match row.time.idle_ns {
            0 if row.time.lacks_kernels => "unknown: a capture filter left kernels out".into(),
            0 => row.line(0, "no gap in its work"),
            idle_ns => row.line(idle_ns, "gaps in its work: `roctape report idle` says why"),
        }),
        line("Start-up", |row| row.noted(row.time.startup_ns, "before its first work")),
        line("Wind-down", |row| row.noted(row.time.wind_down_ns, "after its last work")),
        line("Paused", |row| row.noted(row.time.paused_ns, "not recorded")),
        line("Filtered out", |row| match row.time.lacks_kernels {
            true => row.noted(row.time.filtered_ns, "other work, or idle"),
            false => row.noted(row.time.filtered_ns, "other work, and the gaps before it"),
        }),
        line("Span", |row| row.line(row.time.span_ns, "")),
    ]
}
