//! Folded stacks: a line for each stack, with its frames between semicolons and then its weight.

use std::collections::BTreeMap;
use std::io::Write;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{CpuSample, LaunchStack};

use super::{Format, Result, Warnings, Writer};
use crate::model::{self, Trace, Window};
use crate::names::printable;
use crate::reports::stacks::{Launches, Samples};

pub(super) const FORMAT: Format = Format {
    name: "folded",
    about: "CPU samples, or else launch stacks, for flamegraph.pl and speedscope",
    writer: Writer::Stream(write),
};

#[derive(Default)]
struct Lines(BTreeMap<String, u128>);

impl Lines {
    fn add(&mut self, frames: impl Iterator<Item = impl AsRef<str>>, weight: u128) {
        let frames: Vec<_> = frames.map(|name| printable(name.as_ref()).replace(';', ":")).collect();
        if weight > 0 {
            *self.0.entry(frames.join(";")).or_default() += weight;
        }
    }
}

fn write(trace: &Trace, window: Window, out: &mut dyn Write) -> Result<Warnings> {
    let (mut lines, mut warnings) = (Lines::default(), Vec::new());
    if trace.row_count(CpuSample::TABLE) > 0 {
        let samples = Samples::of(trace, window)?;
        for (place, amount) in &samples.all {
            let thread = place.thread.and_then(|thread| trace.processes()[place.process].thread_name(thread));
            let frames = || {
                [thread.unwrap_or("thread")]
                    .into_iter()
                    .chain(place.stack.iter().map(|&id| &*samples.function(id).name))
            };
            lines.add(frames(), amount.running.into());
            lines.add(frames().chain(["[blocked]"]), amount.blocked.into());
        }
    } else if trace.row_count(LaunchStack::TABLE) > 0 {
        let launches = Launches::of(trace, window)?;
        for (&(stack, process, symbol), work) in &launches.work {
            let kernel = trace.processes()[process].kernel_name(symbol).into();
            lines.add(
                launches.stacks[stack].iter().map(|&id| trace.function(id).name).chain([kernel]),
                work.kernel_ns,
            );
        }
        warnings.push(
            "the trace has no CPU samples, so these are the stacks of launches, in nanoseconds of GPU time"
                .into(),
        );
    } else {
        let advice = "the trace has no call stacks: record with --sample-cpu HZ or --launch-stacks";
        return Err(model::Error::Unmet(advice.into()).into());
    }
    for (stack, weight) in lines.0 {
        writeln!(out, "{stack} {weight}")?;
    }
    Ok(warnings)
}
