//! Replies as a report, with a row for each process.

use std::collections::BTreeSet;

use roctape_analyzer::model::Trace;
use roctape_analyzer::table::{Field, Report, Shown, Unit, Value};
use roctape_collector::control::{SdkGrowth, State, Status, WindowStatus};

use super::Reply;
use crate::commands::record::shell_word;

impl Reply {
    fn of<T: Into<Value>>(&self, get: impl FnOnce(&Status) -> T) -> Value {
        self.result.as_ref().ok().map(get).into()
    }

    fn of_growth(&self, get: fn(SdkGrowth) -> u64) -> Value {
        self.of(|status| status.flight.sdk_growth.map(get))
    }

    fn of_window<T: Into<Value>>(&self, get: impl FnOnce(&WindowStatus) -> T) -> Value {
        self.of(|status| status.window.as_ref().map(get))
    }
}

pub fn report(replies: Vec<Reply>) -> Report<'static> {
    let mut warnings = Vec::new();
    for Reply { pid, result } in &replies {
        warnings.extend(
            result.iter().flat_map(|status| &status.warnings).map(|text| format!("process {pid}: {text}")),
        );
    }
    let (is_alone, notes) = (replies.len() == 1, how_to_read(&replies));
    let mut report = Report::new(Trace::none(), fields(), replies);
    (report.as_cards, report.notes, report.own_warnings) = (is_alone, notes, warnings);
    report
}

/// A command for each folder and number among the windows that have closed.
fn how_to_read(replies: &[Reply]) -> Vec<String> {
    let command = |status: &Status| {
        let choice = match &status.window {
            Some(window) if !window.is_open => format!(" --window {}", window.number),
            None if status.state == State::Paused && status.events > 0 => String::new(),
            _ => return None,
        };
        let is_one_file = replies.len() == 1 && status.flight.keep.is_none();
        let path = if is_one_file { &status.file } else { status.file.parent()? };
        Some(format!("Read it with: roctape report {}{choice}", shell_word(path)))
    };
    let commands: BTreeSet<_> =
        replies.iter().filter_map(|reply| command(reply.result.as_ref().ok()?)).collect();
    commands.into_iter().collect()
}

fn fields() -> Vec<Field<Reply>> {
    let (new, data) = (Field::<Reply>::new, Field::<Reply>::data);
    let card = |key, title, unit, value| new(key, title, unit, value).shown(Shown::OnCards);
    vec![
        new("program", "Program", Unit::Name, |row| row.of(|status| status.program.clone())),
        new("pid", "PID", Unit::Id, |row| u64::from(row.pid).into()),
        new("rank", "Rank", Unit::Id, |row| row.of(|status| status.rank)),
        new("state", "State", Unit::Text, |row| {
            row.result.as_ref().map_or("error", |status| status.state.name()).into()
        }),
        new("window", "Window", Unit::Id, |row| row.of_window(|window| window.number)),
        new("window_open", "Open", Unit::Text, |row| row.of_window(|window| window.is_open)),
        card("opened_by", "Opened by", Unit::Text, |row| row.of_window(|window| window.opened_by.clone())),
        new("duration_ns", "Duration", Unit::Duration, |row| row.of_window(|window| window.duration_ns)),
        card("remaining_ns", "Closes in", Unit::Duration, |row| row.of_window(|window| window.remaining_ns)),
        card("domains", "Domains", Unit::Text, |row| row.of_window(|window| window.domains.to_string())),
        card("armed", "Armed", Unit::Text, |row| row.of(|status| status.armed.to_string())),
        card("filters", "Filters", Unit::Text, |row| row.of(|status| status.filters.clone())),
        new("events", "Events", Unit::Count, |row| row.of(|status| status.events)),
        new("dropped", "Dropped", Unit::Count, |row| row.of(|status| status.dropped)),
        new("unfinished_kernels", "Unfinished kernels", Unit::Count, |row| {
            row.of(|status| status.unfinished_kernels)
        }),
        card("file", "File", Unit::Text, |row| row.of(|status| status.file.display().to_string())),
        card("keep", "Keep", Unit::Text, |row| row.of(|status| status.flight.keep.clone())),
        card("kept_bytes", "Kept size", Unit::Bytes, |row| row.of(|status| status.flight.kept_bytes)),
        card("kept_ns", "Kept time", Unit::Duration, |row| row.of(|status| status.flight.kept_ns)),
        card("launches_per_second", "Launches/s", Unit::Count, |row| {
            row.of_growth(|growth| growth.launches_per_second)
        }),
        card("sdk_bytes", "SDK growth so far", Unit::Bytes, |row| {
            row.of_growth(|growth| growth.bytes_so_far)
        }),
        new("sdk_bytes_per_hour", "SDK growth/h", Unit::Bytes, |row| {
            row.of_growth(|growth| growth.bytes_per_hour)
        }),
        card("snapshots", "Snapshots", Unit::Count, |row| row.of(|status| status.flight.snapshots)),
        card("triggers_skipped", "Triggers skipped", Unit::Count, |row| {
            row.of(|status| status.flight.triggers_skipped)
        }),
        new("snapshot", "Last snapshot", Unit::Text, |row| {
            row.of(|status| status.flight.last_snapshot.as_ref().map(|folder| folder.display().to_string()))
        }),
        data("error", Unit::Text, |row| row.result.as_ref().err().cloned().into()),
    ]
}
