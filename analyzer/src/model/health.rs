//! Whether a process's trace is whole, and what to tell the reader when it is not.

use std::collections::BTreeMap;

use roctape_collector::format::Damage;
use roctape_collector::format::tables::{self, Domain, LossCause, Outcome, SourceState, key};
use roctape_collector::format::{Row, Table};

use super::process::Process;
use crate::units::{count, counted};

impl Process {
    /// Events that the recorder had to drop.
    pub fn dropped(&self) -> u64 {
        self.losses.values().fold(0, |all, &count| all.saturating_add(count))
    }

    /// A last segment that is still being written is none.
    fn damage(&self) -> Vec<Damage> {
        let mut damage = self.file.damage();
        damage.retain(|damage| !(self.is_running && matches!(damage, Damage::CutTail { .. })));
        damage
    }

    /// Stretches of the file that cannot be read, of those looked at so far.
    pub fn damaged_segments(&self) -> u64 {
        let stretches: Vec<_> = self.damage().iter().map(Damage::place).collect();
        // A segment that the index lists can lie in a stretch that a walk has met too.
        let is_apart = |offset: &&u64| {
            let before = stretches.partition_point(|stretch| stretch.start <= **offset);
            !stretches[..before].last().is_some_and(|stretch| stretch.contains(offset))
        };
        (stretches.len() + self.damaged.lock().keys().filter(is_apart).count()) as u64
    }

    /// Whether recording finished or the last piece did, and nothing was dropped or has been found damaged.
    pub fn is_complete(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Finished | Outcome::Continued))
            && self.dropped() == 0
            && self.damaged_segments() == 0
    }

    /// Whether it is complete, and nothing that has been judged so far raises a doubt.
    pub fn is_whole(&self) -> bool {
        self.problems().is_empty()
    }

    /// Whether a source was asked for in vain. roctx registers at its first call, and HIP's compiler
    /// interface with the first device code, so a program may well do without them.
    pub fn is_missing(&self, domain: Domain) -> bool {
        self.sources.get(&domain).is_some_and(|source| match (source.state, domain) {
            (Some(SourceState::Traced), _) => false,
            (Some(SourceState::Waiting), _) if domain.may_go_unused() => false,
            (Some(SourceState::Waiting), Domain::HipCompiler) => self.row_count(tables::Kernel::TABLE) > 0,
            _ => !self.has_only_by_preset(domain),
        })
    }

    fn has_only_by_preset(&self, domain: Domain) -> bool {
        self.property(key::PRESET_SOURCES).is_some_and(|all| all.split(',').any(|name| name == domain.name()))
    }

    /// Whether it was recorded without the SDK, which a process that uses HIP or roctx loads.
    pub fn is_host_only(&self) -> bool {
        !self.is_imported()
            && !self.sources.is_empty()
            && self.sources.keys().all(|&domain| domain.is_of_host() || domain == Domain::Markers)
            && self.property(key::SDK_VERSION).is_none()
    }

    /// Whether HIP enqueued from a thread of its own, so that no launch can be matched with its kernels.
    pub fn dispatches_indirectly(&self) -> bool {
        self.property(&format!("{}AMD_DIRECT_DISPATCH", key::ENV_PREFIX)) == Some("0")
            && self.doubts().unlinked_kernels > 0
    }

    /// Why the trace cannot tell what happened in a domain; `None` if it can.
    pub fn why_untraced(&self, domain: Domain) -> Option<String> {
        self.why_source_untraced(domain).filter(|_| domain != Domain::Markers || !self.traces_functions())
    }

    /// Whether host functions are among its ranges.
    pub fn traces_functions(&self) -> bool {
        self.sources
            .keys()
            .any(|&domain| domain.has_function_ranges() && self.why_source_untraced(domain).is_none())
    }

    /// As [`Self::why_untraced`], but functions do not stand in for the program's own ranges.
    pub fn why_source_untraced(&self, domain: Domain) -> Option<String> {
        let Some(source) = self.sources.get(&domain) else {
            // A file that lists no sources at all vouches only for the rows that it has.
            return match self.sources.is_empty() {
                true if self.row_count(table_of(domain)) > 0 => None,
                _ if self.is_imported() => Some("the files that were read do not hold them".into()),
                true => Some("the trace does not list this source".into()),
                false if self.is_host_only() && !domain.is_of_host() => {
                    Some("the process did not use ROCm".into())
                }
                false => Some("this source was not asked for".into()),
            };
        };
        let usual = match source.state {
            Some(SourceState::Traced) => return self.why_left_out(domain, self.row_count(table_of(domain))),
            Some(SourceState::Waiting) if domain == Domain::Markers => "the program made no roctx calls",
            Some(SourceState::Waiting) if domain.may_go_unused() => why_unused(domain),
            Some(SourceState::Waiting) => "its runtime never registered with the profiling SDK",
            Some(SourceState::Unavailable) | None => "the profiling SDK does not offer it",
        };
        Some(source.reason.clone().unwrap_or_else(|| usual.into()))
    }

    /// What is missing or doubtful, each without the process's name.
    pub(super) fn problems(&self) -> Vec<String> {
        let mut problems = self.running_notes();
        problems.extend(
            match self.outcome {
                // An importer says in a warning of its own what is missing.
                Some(Outcome::Finished | Outcome::Partial | Outcome::Continued) => None,
                Some(Outcome::Salvaged) => Some(
                    "the trace is unfinished: the process died, called exec or could not write; its last events were salvaged",
                ),
                Some(Outcome::Abrupt) => Some(
                    "the trace is unfinished: the process called _exit, as shells and Python's forked workers do; \
                     all that had ended by then was saved",
                ),
                Some(Outcome::Failed) => Some("the recorder stopped early after a fault of its own"),
                None if self.is_running => None,
                None => Some("the trace is unfinished: the process was killed, could not write, or is still running"),
            }
            .map(String::from),
        );
        for (&cause, &count) in self.losses.iter().filter(|(_, count)| **count > 0) {
            problems.push(format!("{} dropped: {}", counted(count, "event", "events"), explain_loss(cause)));
        }
        let is_cut = self.damage().iter().any(|damage| matches!(damage, Damage::CutTail { .. }));
        let path = self.file.path().display();
        let earlier = if self.file.paths().len() > 1 { " or the pieces before it" } else { "" };
        if is_cut {
            problems.push(format!("{path} is cut short; what came before the cut was read"));
        }
        let skipped = self.damaged_segments() - u64::from(is_cut);
        if skipped > 0 {
            problems.push(format!(
                "skipped {} of {path}{earlier}",
                counted(skipped, "damaged segment", "damaged segments")
            ));
        }
        problems.extend(self.missing_sources());
        problems.extend(self.doubtful_rows());
        // Work in flight at a piece's end is in the next.
        let goes_on = self.is_running || self.outcome == Some(Outcome::Continued);
        let open = self.open_state.filter(|_| !goes_on).unwrap_or_default();
        for (count, one, many) in
            [(open.unfinished_kernels, "kernel", "kernels"), (open.unfinished_copies, "copy", "copies")]
        {
            if count > 0 {
                problems.push(format!("{} had not finished when the trace ended", counted(count, one, many)));
            }
        }
        let recorded = self.properties.iter().filter(|(key, _)| key.starts_with(key::WARNING_PREFIX));
        // An imported export brings the doubts that its rows raise again.
        let new: Vec<_> =
            recorded.map(|(_, warning)| warning).filter(|&new| !problems.contains(new)).cloned().collect();
        problems.extend(new);
        problems
    }

    /// A sentence for each reason.
    fn missing_sources(&self) -> Vec<String> {
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        for &domain in self.sources.keys().filter(|&&domain| self.is_missing(domain)) {
            by_reason
                .entry(self.why_untraced(domain).unwrap_or_default())
                .or_default()
                .push(events_of(domain));
        }
        by_reason
            .into_iter()
            .map(|(why, what)| format!("{} were not recorded: {why}", what.join(", ")))
            .collect()
    }

    fn doubtful_rows(&self) -> Vec<String> {
        let doubts = self.doubts();
        let mut said = Vec::new();
        let mut say = |number: u64, one: &str, many: &str, rest: &str| {
            said.extend((number > 0).then(|| format!("{} {rest}", counted(number, one, many))));
        };
        let unlinked = "not linked to a call, stream or range";
        if self.dispatches_indirectly() {
            let rest =
                format!("{unlinked}: with AMD_DIRECT_DISPATCH=0, HIP launches from a thread of its own");
            say(doubts.unlinked_kernels, "kernel is", "kernels are", &rest);
        } else {
            let rest = "succeeded with no kernel reported, so GPU time may be missing";
            say(doubts.launches_without_kernels, "launch", "launches", rest);
            let rest = format!("{unlinked}: no traced HIP call was open at the launch");
            say(doubts.unlinked_kernels, "kernel is", "kernels are", &rest);
        }
        let rest = "launch: the GPU's and the host's clocks disagree";
        say(doubts.early_kernels, "kernel starts before its", "kernels start before their", rest);
        for (number, what) in [(doubts.inverted_kernels, "kernels"), (doubts.inverted_copies, "copies")] {
            if number > 0 {
                said.push(format!("{} of the {what} ended before starting, counted as 0 ns", count(number)));
            }
        }
        said
    }
}

pub fn why_unused(domain: Domain) -> &'static str {
    match domain {
        Domain::Functions => "no code that was built with -finstrument-functions ran",
        Domain::Wrapped => "no function that matches was called through a shared library",
        Domain::Python => "the process did not run Python 3.9 or later",
        Domain::OpenMp => "the program did not use LLVM's OpenMP runtime, and GCC's has no tool interface",
        Domain::Kokkos => "Kokkos did not load roctape. Before version 3.7 it needs KOKKOS_PROFILE_LIBRARY",
        _ => "the program did not use it",
    }
}

fn events_of(domain: Domain) -> String {
    match domain {
        Domain::Hip => "HIP calls".into(),
        Domain::Markers => "ranges".into(),
        Domain::Scratch => "scratch events".into(),
        Domain::Kernels | Domain::Copies | Domain::Allocations => domain.name().into(),
        Domain::UnifiedMemory => "unified memory events".into(),
        Domain::Functions => "instrumented functions".into(),
        Domain::CpuSamples => "CPU samples".into(),
        Domain::LaunchStacks => "launch stacks".into(),
        Domain::GpuTelemetry => "GPU readings".into(),
        Domain::NicTelemetry => "network readings".into(),
        Domain::ProcessTelemetry => "readings of CPU and memory".into(),
        _ => format!("{} calls", domain.name()),
    }
}

fn table_of(domain: Domain) -> &'static Table {
    match domain {
        _ if domain == Domain::Markers || domain.has_function_ranges() => tables::Range::TABLE,
        Domain::UnifiedMemory => tables::Migration::TABLE,
        Domain::CpuSamples => tables::CpuSample::TABLE,
        Domain::LaunchStacks => tables::LaunchStack::TABLE,
        _ if domain.is_telemetry() => tables::Reading::TABLE,
        Domain::Kernels => tables::Kernel::TABLE,
        Domain::Copies => tables::Transfer::TABLE,
        Domain::Allocations => tables::Allocation::TABLE,
        Domain::Scratch => tables::Scratch::TABLE,
        _ => tables::Call::TABLE,
    }
}

pub(crate) fn explain_loss(cause: Option<LossCause>) -> &'static str {
    match cause {
        Some(LossCause::RingFull) => "the collector or the disk did not keep up",
        Some(LossCause::NoRing) => "the program had more threads than the recorder has rings",
        Some(LossCause::TooDeep) => "ranges or calls were nested too deeply",
        Some(LossCause::TooManyOpen) => "too much GPU work or too many ranges were open at once",
        Some(LossCause::ShortRecord) => "the profiling SDK delivered records that were too short",
        Some(LossCause::Reentered) => "a signal handler made traced calls",
        Some(LossCause::Overwritten) => {
            "the program wrote over the recorder's memory, so more may be missing"
        }
        Some(LossCause::Imported) => "the tool that recorded the trace could not keep them",
        Some(LossCause::SdkBuffer) => "the profiling SDK's buffer had no room for them",
        Some(LossCause::Driver) => "the driver's queue of page faults and migrations had no room for them",
        None => "the cause is unknown to this version of roctape",
    }
}
