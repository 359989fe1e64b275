//! One kernel's source beside its disassembly.

mod choose;
mod listing;

use std::sync::Arc;

use super::source_files::{SourceLines, SourceSearch};
use super::{
    Detail, Entry, Measure, Profile, Spot, UNKNOWN_KERNEL, Weight, instruction_fields, weight_fields,
};
use crate::model::{Error, Result, Trace, Window};
use crate::names::printable;
use crate::table::{Field, Report, Unit};
use crate::units::{count, counted, percent};

/// An instruction with less of its kernel's time than this is cold.
const WARM_PERCENT: f64 = 0.2;
/// In a long, even kernel no instruction has much, so the cold ones together are held to this.
const MAX_COLD_PERCENT: f64 = 10.0;
/// The cold instructions that stay before and after a warm one. A wait is often for one just before it.
const CONTEXT: (usize, usize) = (3, 1);
/// A shorter stretch is not worth folding.
const MIN_FOLDED: usize = 6;

pub struct Annotation<'t> {
    trace: &'t Trace,
    kernel: Option<Arc<str>>,
    /// Of this kernel alone, in the order of its code.
    profile: Profile,
    total: Weight,
    /// The kernel's share of all.
    percent: Option<f64>,
    sources: SourceLines,
}

impl<'t> Annotation<'t> {
    /// `kernel` is a name, a part of one, or a regex.
    pub fn new(trace: &'t Trace, window: Window, kernel: &str, search: &SourceSearch) -> Result<Self> {
        let mut profile = Profile::of(trace, window, Detail::Kernels)?;
        if profile.spots.is_empty() {
            // The trace's warnings say why a GPU was not sampled.
            let reasons = trace.problems().into_iter().map(|problem| format!("\n  {}", printable(&problem)));
            return Err(Error::Unmet(profile.if_empty + &reasons.collect::<String>()));
        }
        let (kernel, all) = (choose::kernel(&profile, kernel)?, profile.total());
        profile.spots.retain(|spot| spot.kernel == kernel);
        profile.describe(Detail::Functions)?;
        let total = profile.total();
        if profile.spots.iter().all(|spot| spot.offset.is_none()) {
            profile
                .spots
                .sort_by(|a, b| frames(a).cmp(frames(b)).then(a.weight.rank().cmp(&b.weight.rank())));
            let note = "The samples carry no offsets, so instructions are in the order of their source lines, and \
                        equal ones of a line share a row. rocprofv3's JSON has offsets.";
            profile.notes.push(note.into());
        } else if total.traced.is_none() && trace.processes().iter().all(|process| process.is_imported()) {
            profile.notes.push("These files have only the instructions that were sampled.".into());
        }
        let mut sources = SourceLines::read(trace, profile.spots.iter().flat_map(frames), search)?;
        profile.warnings.append(&mut sources.warnings);
        Ok(Self { trace, kernel, percent: total.percent_of(&all), total, profile, sources })
    }

    /// A row for each instruction. `folds` leaves out the long cold stretches.
    pub fn report(&self, folds: bool) -> Report<'t> {
        let folded = self.folded(folds);
        let mut entries = Entry::all(self.profile.spots.clone());
        let mut is_folded = folded.iter();
        entries.retain(|_| is_folded.next() == Some(&false));
        for entry in &mut entries {
            entry.source_text =
                frames(&entry.spot).last().and_then(|it| self.sources.text(it)).map(String::from);
        }
        let mut fields =
            vec![Field::data("kernel", Unit::Name, |row: &Entry| row.spot.kernel.as_deref().into())];
        fields.extend(instruction_fields(&entries).into_iter().chain(weight_fields(&entries)));
        fields.push(Field::new("source_text", "Code", Unit::Name, |row| row.source_text.as_deref().into()));
        let left_out = folded.len() - entries.len();
        let mut report = Report::new(self.trace, fields, entries);
        report.notes.push(format!("{}: {}", self.name(), self.summary()));
        if left_out > 0 {
            let instructions = counted(left_out as u64, "cold instruction is", "cold instructions are");
            report.notes.push(format!("{instructions} left out; --all shows them."));
        }
        self.profile.explain(report)
    }

    fn name(&self) -> &str {
        self.kernel.as_deref().unwrap_or(UNKNOWN_KERNEL)
    }

    fn summary(&self) -> String {
        let total = &self.total;
        let amount = match total.measure() {
            Measure::Samples => counted(total.samples, "sample", "samples"),
            Measure::Latency => format!("{} cycles of latency", count(total.amount(Measure::Latency))),
        };
        let stalled = total.traced.filter(|it| it.latency_cycles > 0).map(|it| {
            format!(
                "{} of the latency stalled",
                percent(100.0 * it.stall_cycles as f64 / it.latency_cycles as f64)
            )
        });
        let parts = [
            Some(amount),
            self.percent.map(|share| format!("{} of all", percent(share))),
            total.lanes_label().map(|lanes| format!("{lanes} lanes active")),
            total.issued_percent().map(|share| format!("{} issued", percent(share))),
            total.stall_label().map(|stall| format!("stalled by {stall}")),
            stalled,
        ];
        format!("{}.", parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }

    /// For each spot, whether it lies in a long cold stretch.
    fn folded(&self, folds: bool) -> Vec<bool> {
        let shares = self.profile.spots.iter().map(|spot| spot.weight.percent_of(&self.total).unwrap_or(0.0));
        let shares: Vec<_> = shares.collect();
        let (mut ascending, mut cold) = (shares.clone(), 0.0);
        ascending.sort_by(f64::total_cmp);
        let first_warm = ascending.into_iter().find(|share| {
            cold += share;
            cold > MAX_COLD_PERCENT
        });
        let least = first_warm.unwrap_or(0.0).min(WARM_PERCENT);
        let mut folded = vec![folds; shares.len()];
        for at in (0..shares.len()).filter(|&at| shares[at] >= least) {
            folded[at.saturating_sub(CONTEXT.0)..shares.len().min(at + 1 + CONTEXT.1)].fill(false);
        }
        folded
            .chunk_by_mut(|a, b| a == b)
            .filter(|run| run.len() < MIN_FOLDED)
            .for_each(|run| run.fill(false));
        folded
    }
}

fn frames(spot: &Spot) -> &[super::location::Frame] {
    spot.location.as_ref().map_or(&[], |location| &location.frames)
}
