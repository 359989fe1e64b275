//! The post-mortem: what each process was doing when its trace ends, from its last open state and
//! its last segments.

mod gather;
mod prose;

use std::io::Write;
use std::time::SystemTime;

use roctape_collector::format::tables::Outcome;

use self::gather::{Item, Scene, Section};
use crate::model::{self, Trace};
use crate::table::{Field, Format, Report, Result, Screen, Unit, markdown, terminal};

/// The entries of each list that people see, unless they ask for another number.
const DEFAULT_LIMIT: usize = 8;

pub struct PostMortem<'t> {
    trace: &'t Trace,
    scenes: Vec<Scene<'t>>,
    limit: Option<usize>,
    own_warnings: Vec<String>,
}

impl<'t> PostMortem<'t> {
    /// `now` tells how long ago a trace with no ending last changed. `limit` applies to each list.
    pub fn new(trace: &'t Trace, now: SystemTime, limit: Option<usize>) -> model::Result<Self> {
        let scenes = trace.processes().iter().map(|process| Scene::gather(trace, process, now));
        let scenes = scenes.collect::<model::Result<_>>()?;
        let mut own_warnings = trace.untraced_warnings(super::CALLS.domain, super::CALLS.what);
        own_warnings.extend(trace.untraced_warnings(super::KERNELS.domain, super::KERNELS.what));
        if !trace.judge_latest() && !trace.problems().is_empty() {
            own_warnings.push("only the end of this trace was read: `roctape info` judges all of it".into());
        }
        Ok(Self { trace, scenes, limit, own_warnings })
    }

    pub fn warnings(&self) -> Vec<String> {
        [self.trace.warnings(), self.own_warnings.clone()].concat()
    }

    /// As [`Report::write`]. For programs, the sections are one list of rows.
    pub fn write(self, format: Format, screen: Screen, out: &mut dyn Write) -> Result<()> {
        if matches!(format, Format::Json | Format::Csv) {
            return self.into_report().write(format, screen, out);
        }
        for (index, scene) in self.scenes.iter().enumerate() {
            if index > 0 {
                writeln!(out)?;
            }
            let page = prose::Page::new(scene, self.limit.unwrap_or(DEFAULT_LIMIT));
            if format == Format::Table { page.write_plain(screen, out) } else { page.write_markdown(out) }?;
        }
        match format {
            Format::Table => Ok(terminal::write_warnings(&self.warnings(), screen, out)?),
            _ => Ok(markdown::write_warnings(&self.warnings(), out)?),
        }
    }

    pub fn into_report(self) -> Report<'t> {
        let mut items = Vec::new();
        for scene in &self.scenes {
            items.push(Item {
                name: scene.process.title().into(),
                state: Some(scene.state()),
                start_ns: scene.last_ns.map(|last_ns| scene.process.trace_ns(last_ns)),
                age_ns: scene.age_ns,
                ..Item::new(scene.process, Section::Process)
            });
            for section in scene.items.chunk_by(|a, b| a.section == b.section) {
                items.extend(section.iter().take(self.limit.unwrap_or(usize::MAX)).cloned());
            }
        }
        let mut report = Report::new(self.trace, fields(), items);
        report.own_warnings = self.own_warnings;
        report
    }
}

impl Scene<'_> {
    fn state(&self) -> &'static str {
        self.process.outcome.map_or(if self.is_running { "running" } else { "unfinished" }, Outcome::name)
    }
}

fn fields<'t>() -> Vec<Field<Item<'t>>> {
    let data = Field::<Item>::data;
    vec![
        data("section", Unit::Text, |row| row.section.key().into()),
        data("pid", Unit::Id, |row| row.process.pid().into()),
        data("rank", Unit::Id, |row| row.process.rank().into()),
        data("thread", Unit::Id, |row| row.thread.into()),
        data("name", Unit::Text, |row| row.name.as_ref().into()),
        data("start_ns", Unit::Moment, |row| row.start_ns.into()),
        data("duration_ns", Unit::Duration, |row| row.duration_ns.into()),
        data("depth", Unit::Count, |row| row.depth.into()),
        data("call", Unit::Text, |row| row.call.as_deref().into()),
        data("result_name", Unit::Text, |row| row.result_name.into()),
        data("range", Unit::Text, |row| row.range.as_deref().into()),
        data("device", Unit::Text, |row| row.device.as_deref().into()),
        data("stream", Unit::Text, |row| row.stream.as_deref().into()),
        data("bytes", Unit::Bytes, |row| row.bytes.into()),
        data("state", Unit::Text, |row| row.state.into()),
        data("age_ns", Unit::Duration, |row| row.age_ns.into()),
    ]
}
