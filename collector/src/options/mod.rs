//! The recording options. Each is declared once here, and is a flag of `roctape record`, a
//! `ROCTAPE_*` variable and a key of a configuration file. The command hands them to the library
//! as variables.

mod presets;
mod specs;
mod values;

use std::path::PathBuf;

pub use self::presets::{PRESETS, Preset};
pub use self::specs::{SPECS, Spec};
pub(crate) use self::values::{domains, switch};
use crate::filters::{CaptureFilters, Occurrences};
use crate::flight::{FlightOptions, Trigger, Watched};
use crate::format::tables::Domain;
use crate::pc_sampling::SamplingOptions;
use crate::schedule::Schedule;

/// Variables with which `roctape record` tells the library what it has set up. They are no options.
pub mod handoff {
    /// The name of its rescuer.
    pub const RESCUER: &str = "ROCTAPE_INTERNAL_RESCUER";
    /// The library that its shim opens.
    pub const LIBRARY: &str = "ROCTAPE_INTERNAL_LIBRARY";
    /// An SDK for processes whose own ROCm has none.
    pub const FALLBACK_SDK: &str = "ROCTAPE_INTERNAL_FALLBACK_SDK";
    /// When it started the program, in nanoseconds of the trace's clock.
    pub const STARTED: &str = "ROCTAPE_INTERNAL_STARTED";
    /// Its process id, by which the program tells itself from its children.
    pub const LAUNCHER: &str = "ROCTAPE_INTERNAL_LAUNCHER";
    /// For tests: a folder that stands for `/sys`.
    pub const SYSFS: &str = "ROCTAPE_INTERNAL_SYSFS";
    /// For tests: `launch` or `collector`, the place where the library is to panic.
    pub const PANIC: &str = "ROCTAPE_INTERNAL_PANIC";
    /// Stands before an option's variable in `record --pid`: the SDK passes on only those that start with `ROCP`.
    pub const ATTACH_PREFIX: &str = "ROCP_";
    /// What the names of its processes' files start with.
    pub const FILE_PREFIX: &str = "ROCTAPE_INTERNAL_FILE_PREFIX";
}

/// Whether a test has asked for a panic at this place.
pub fn panics_at(place: &str) -> bool {
    std::env::var_os(handoff::PANIC).is_some_and(|asked| asked == place)
}

/// How HIP and roctx calls are intercepted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Intercept {
    #[default]
    Table,
    Callback,
}

/// How the stacks of running threads are taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SampleMethod {
    /// Where the kernel allows them, and a timer elsewhere.
    #[default]
    Perf,
    Timer,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub output: Option<PathBuf>,
    pub force: bool,
    added: Vec<Domain>,
    removed: Vec<Domain>,
    /// Those that a preset adds or removes, unless an option says otherwise.
    by_preset: Vec<(Domain, bool)>,
    pub args: bool,
    pub counters: Vec<String>,
    pub filters: CaptureFilters,
    pub flight: FlightOptions,
    pub start_paused: bool,
    pub schedule: Schedule,
    pub range: Option<String>,
    pub occurrences: Option<Occurrences>,
    pub sampling: SamplingOptions,
    pub sample_cpu_hz: Option<u32>,
    pub sample_method: SampleMethod,
    launch_stacks: bool,
    python: bool,
    pub wrap: Vec<String>,
    pub telemetry_interval_ns: Option<u64>,
    pub intercept: Intercept,
    pub sdk: Option<PathBuf>,
    pub no_roctx_preload: bool,
    pub quiet: bool,
}

impl Options {
    /// The options that variables set, and a message for each variable that had to be ignored.
    pub fn from_variables() -> (Self, Vec<String>) {
        let mut options = Self::default();
        let mut errors = Vec::new();
        for spec in SPECS {
            let variable = spec.variable();
            let attached = std::env::var_os(format!("{}{variable}", handoff::ATTACH_PREFIX));
            if let Some(value) =
                attached.or_else(|| std::env::var_os(&variable)).filter(|value| !value.is_empty())
            {
                errors.extend(
                    spec.apply(&mut options, &value).err().map(|cause| format!("{variable}: {cause}")),
                );
            }
        }
        if let Err(cause) = crate::counters::check(&options) {
            errors.push(format!("ROCTAPE_PMC: {cause}"));
            (options.counters, options.sampling) = Default::default();
        }
        if let Err(cause) = options.check_windows() {
            errors.push(format!("the options for windows: {cause}"));
            (options.schedule, options.range) = Default::default();
        }
        if let Err(cause) = options.check_launch_stacks() {
            errors.push(format!("ROCTAPE_LAUNCH_STACKS: {cause}"));
            options.removed.push(Domain::LaunchStacks);
        }
        if let Err(cause) = options.check_triggers() {
            errors.push(format!("ROCTAPE_SNAPSHOT_WHEN: {cause}"));
        }
        if let Err(cause) = options.sampling.check(options.traces(Domain::Kernels)) {
            errors.push(format!("the options for PC sampling: {cause}"));
            options.sampling = Default::default();
        }
        (options, errors)
    }

    /// It comes before the other options, which outrank it.
    fn apply_preset(&mut self, preset: &Preset) -> Result<(), String> {
        for &(name, value, _) in preset.settings {
            Spec::named(name).ok_or("the preset has an unknown option")?.apply(self, value.as_ref())?;
        }
        let added = self.added.drain(..).map(|domain| (domain, true));
        self.by_preset = added.chain(self.removed.drain(..).map(|domain| (domain, false))).collect();
        Ok(())
    }

    /// What no one option shows.
    pub fn check_windows(&self) -> Result<(), &'static str> {
        match self.range {
            None if self.occurrences.is_some() => Err("--occurrences needs a --range"),
            Some(_) if !self.schedule.is_empty() => {
                Err("--range does not go with --delay, --duration or --repeat")
            }
            Some(_) if !self.traces(Domain::Markers) => Err("--range needs the markers domain"),
            _ => self.schedule.check(),
        }
    }

    pub fn check_launch_stacks(&self) -> Result<(), &'static str> {
        let is_in_vain = self.traces(Domain::LaunchStacks) && !self.traces(Domain::Kernels);
        if is_in_vain { Err("--launch-stacks needs the kernels domain") } else { Ok(()) }
    }

    pub fn check_wrap(&self) -> Result<(), &'static str> {
        let is_in_vain = self.traces(Domain::Wrapped) && self.wrap.is_empty();
        if is_in_vain { Err("the domain `wrapped` needs --wrap FUNCTIONS") } else { Ok(()) }
    }

    /// A trigger sees only what is recorded.
    pub fn check_triggers(&self) -> Result<(), String> {
        for trigger in &self.flight.triggers {
            let domain = match trigger {
                Trigger::Slow { watched: Watched::Range, .. } => Domain::Markers,
                Trigger::Slow { watched: Watched::Kernel, .. } => Domain::Kernels,
                // It may be a function of an API that was added.
                Trigger::Slow { name, .. } if !name.starts_with("hip") && !self.added.is_empty() => continue,
                Trigger::Slow { .. } | Trigger::FailedCall => Domain::Hip,
            };
            if !self.traces(domain) {
                return Err(format!("'{trigger}' can never fire without the {} domain", domain.name()));
            }
        }
        Ok(())
    }

    /// Whether nothing is recorded outside the windows that they ask for.
    pub fn has_windows(&self) -> bool {
        self.range.is_some() || !self.schedule.is_empty()
    }

    pub fn traces(&self, domain: Domain) -> bool {
        use Domain::*;
        let is_implied = match domain {
            Hip | Markers | Kernels | Copies | Allocations | Scratch => true,
            CpuSamples => self.sample_cpu_hz.is_some(),
            LaunchStacks => self.launch_stacks,
            Python => self.python,
            Wrapped => !self.wrap.is_empty(),
            _ => false,
        };
        let by_preset = self.by_preset.iter().find(|(changed, _)| *changed == domain);
        (by_preset.map_or(is_implied, |&(_, is_added)| is_added) || self.added.contains(&domain))
            && !self.removed.contains(&domain)
    }

    /// A preset serves many machines, so it is no fault if one lacks these.
    pub fn only_by_preset(&self) -> impl Iterator<Item = Domain> {
        let domains = self.by_preset.iter().map(|&(domain, _)| domain);
        domains.filter(|&domain| self.traces(domain) && !self.added.contains(&domain))
    }

    pub fn domains(&self) -> impl Iterator<Item = Domain> {
        Domain::ALL.iter().copied().filter(|&domain| self.traces(domain))
    }
}
