//! The recording options. Each is declared once here, and is a flag of `roctape record`, a
//! `ROCTAPE_*` variable and a key of a configuration file. The command hands them to the library
//! as variables.

use std::ffi::OsStr;
use std::path::PathBuf;

use crate::filters::{CaptureFilters, Occurrences};
use crate::flight::{FlightOptions, Keep, Trigger, Watched};
use crate::format::tables::{Domain, FilterKind};
use crate::pc_sampling::{Method, SamplingOptions};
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

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub output: Option<PathBuf>,
    pub force: bool,
    added: Vec<Domain>,
    removed: Vec<Domain>,
    pub args: bool,
    pub counters: Vec<String>,
    pub filters: CaptureFilters,
    pub flight: FlightOptions,
    pub start_paused: bool,
    pub schedule: Schedule,
    pub range: Option<String>,
    pub occurrences: Option<Occurrences>,
    pub sampling: SamplingOptions,
    pub intercept: Intercept,
    pub sdk: Option<PathBuf>,
    pub no_roctx_preload: bool,
    pub quiet: bool,
}

pub struct Spec {
    /// The flag without its dashes, and the key in a file.
    pub name: &'static str,
    pub short: Option<char>,
    /// What its value is called; none for a switch.
    pub value_name: Option<&'static str>,
    /// What the flag means alone, if its value may be left out.
    pub implied: Option<&'static str>,
    /// Whether it takes several values, which `separator` joins.
    pub is_list: bool,
    pub separator: &'static str,
    pub help: &'static str,
    apply: fn(&mut Options, &OsStr) -> Result<(), String>,
}

const SWITCH: Spec = Spec {
    name: "",
    short: None,
    value_name: None,
    implied: None,
    is_list: false,
    separator: ",",
    help: "",
    apply: |_, _| Ok(()),
};

pub const SPECS: &[Spec] = &[
    Spec {
        name: "output",
        short: Some('o'),
        value_name: Some("DIR"),
        help: "The trace's folder. %h is the host, %p the process id, %r the rank, %j the job id \
               [default: roctape-PROGRAM, numbered if that holds a trace]",
        apply: |options, value| set(&mut options.output, Ok(Some(value.into()))),
        ..SWITCH
    },
    Spec {
        name: "force",
        help: "Replace a trace that the folder already holds",
        apply: |options, value| set(&mut options.force, switch(value)),
        ..SWITCH
    },
    Spec {
        name: "trace",
        value_name: Some("DOMAINS"),
        is_list: true,
        help: "Also trace these: hip-compiler, hsa-core, hsa-amd, hsa-image, hsa-finalizer, or hsa for all four",
        apply: |options, value| set(&mut options.added, domains(value)),
        ..SWITCH
    },
    Spec {
        name: "no-trace",
        value_name: Some("DOMAINS"),
        is_list: true,
        help: "Leave out some of what is traced by default: hip, markers, kernels, copies, allocations, scratch",
        apply: |options, value| set(&mut options.removed, domains(value)),
        ..SWITCH
    },
    Spec {
        name: "args",
        help: "Record every call's arguments as text, for `report calls`. This costs microseconds per call",
        apply: |options, value| set(&mut options.args, switch(value)),
        ..SWITCH
    },
    Spec {
        name: "pmc",
        value_name: Some("COUNTERS"),
        is_list: true,
        help: "Collect these hardware counters for each kernel, which makes kernels run one at a time. \
               `roctape counters` lists them",
        apply: |options, value| set(&mut options.counters, crate::counters::names(&value.to_string_lossy())),
        ..SWITCH
    },
    Spec {
        name: FilterKind::KernelInclude.name(),
        value_name: Some("REGEX"),
        help: "Record only kernels with this in their demangled names",
        apply: |options, value| options.filters.set(FilterKind::KernelInclude, &value.to_string_lossy()),
        ..SWITCH
    },
    Spec {
        name: FilterKind::KernelExclude.name(),
        value_name: Some("REGEX"),
        help: "Leave out kernels with this in their names",
        apply: |options, value| options.filters.set(FilterKind::KernelExclude, &value.to_string_lossy()),
        ..SWITCH
    },
    Spec {
        name: FilterKind::KernelIterations.name(),
        value_name: Some("LIST"),
        is_list: true,
        separator: " ",
        help: "Record only these launches of each kernel, counted from 1: 64 or 1-3,8",
        apply: |options, value| options.filters.set(FilterKind::KernelIterations, &value.to_string_lossy()),
        ..SWITCH
    },
    Spec {
        name: FilterKind::ApiInclude.name(),
        value_name: Some("REGEX"),
        help: "Record only calls of functions with this in their names",
        apply: |options, value| options.filters.set(FilterKind::ApiInclude, &value.to_string_lossy()),
        ..SWITCH
    },
    Spec {
        name: FilterKind::ApiExclude.name(),
        value_name: Some("REGEX"),
        help: "Leave out calls of functions with this in their names",
        apply: |options, value| options.filters.set(FilterKind::ApiExclude, &value.to_string_lossy()),
        ..SWITCH
    },
    Spec {
        name: "start-paused",
        help: "Record nothing until `roctape ctl PID start`, or until the program calls roctxProfilerResume, \
               hipProfilerStart or roctape_start",
        apply: |options, value| set(&mut options.start_paused, switch(value)),
        ..SWITCH
    },
    Spec {
        name: "keep",
        value_name: Some("LIMITS"),
        is_list: true,
        help: "Keep only each process's recent past: at least a time (30s), at most a size (200MB), or both",
        apply: |options, value| set(&mut options.flight.keep, Keep::parse(&value.to_string_lossy())),
        ..SWITCH
    },
    Spec {
        name: "snapshot-when",
        value_name: Some("TRIGGERS"),
        is_list: true,
        help: "Save what led up to a slow range ('step>50ms'), kernel ('kernel:gemm>5ms') or call \
               ('call:hipMalloc>5ms'), or to a failed HIP call (error)",
        apply: |options, value| {
            set(&mut options.flight.triggers, Trigger::parse_list(&value.to_string_lossy()))
        },
        ..SWITCH
    },
    Spec {
        name: "max-snapshots",
        value_name: Some("N"),
        help: "The most snapshots that triggers and roctape_snapshot take of a process [default: 10]",
        apply: |options, value| {
            let count =
                value.to_string_lossy().trim().parse().map_err(|_| format!("{value:?} is not a count"));
            set(&mut options.flight.max_snapshots, count)
        },
        ..SWITCH
    },
    Spec {
        name: "delay",
        value_name: Some("TIME"),
        is_list: true,
        help: "Record nothing for this long after the program starts, such as 30s",
        apply: |options, value| options.schedule.set_delays(&value.to_string_lossy()),
        ..SWITCH
    },
    Spec {
        name: "duration",
        value_name: Some("TIME"),
        is_list: true,
        help: "Record for this long, such as 5s. The program runs on",
        apply: |options, value| options.schedule.set_durations(&value.to_string_lossy()),
        ..SWITCH
    },
    Spec {
        name: "repeat",
        value_name: Some("N"),
        is_list: true,
        help: "Go through --delay and --duration this many times, or with 0 for ever [default: 1]",
        apply: |options, value| options.schedule.set_repeats(&value.to_string_lossy()),
        ..SWITCH
    },
    Spec {
        name: "range",
        value_name: Some("NAME"),
        help: "Record only while a roctx range of this name is open. `step` also means `step 12`",
        apply: |options, value| {
            let name = Some(value.to_string_lossy().into_owned()).filter(|name| !name.is_empty());
            set(&mut options.range, name.map(Some).ok_or("the name is empty".into()))
        },
        ..SWITCH
    },
    Spec {
        name: "occurrences",
        value_name: Some("LIST"),
        is_list: true,
        help: "Only these occurrences of --range, counted from 1, with a window for each item: 100-110 or 5,50",
        apply: |options, value| set(&mut options.occurrences, value.to_string_lossy().parse().map(Some)),
        ..SWITCH
    },
    Spec {
        name: "pc-sampling",
        value_name: Some("METHOD"),
        implied: Some(Method::HostTrap.name()),
        help: "Sample where kernels' waves are, for `report pc`: host-trap or stochastic. AMD calls it a beta \
               that can hang a GPU [default: host-trap]",
        apply: |options, value| options.sampling.set_method(&value.to_string_lossy()),
        ..SWITCH
    },
    Spec {
        name: "pc-sampling-interval",
        value_name: Some("N"),
        help: "Between samples: µs for host-trap, cycles for stochastic [default: 500 or 1048576]",
        apply: |options, value| options.sampling.set_interval(&value.to_string_lossy()),
        ..SWITCH
    },
    Spec {
        name: "intercept",
        value_name: Some("HOW"),
        help: "How to time HIP and roctx calls: table, or callback for the SDK's slower service [default: table]",
        apply: |options, value| {
            let intercept = match value.to_str() {
                Some("table") => Ok(Intercept::Table),
                Some("callback") => Ok(Intercept::Callback),
                _ => Err(format!("{value:?} is neither table nor callback")),
            };
            set(&mut options.intercept, intercept)
        },
        ..SWITCH
    },
    Spec {
        name: "sdk",
        value_name: Some("FILE"),
        help: "The librocprofiler-sdk.so to use [default: that of the program's own ROCm]",
        apply: |options, value| {
            let path = std::fs::canonicalize(value).map_err(|error| format!("{value:?}: {error}"))?;
            let file = if path.is_file() { Ok(Some(path)) } else { Err(format!("{value:?} is not a file")) };
            set(&mut options.sdk, file)
        },
        ..SWITCH
    },
    Spec {
        name: "no-roctx-preload",
        help: "Leave calls to the old libroctx64 alone, so that their ranges are missed",
        apply: |options, value| set(&mut options.no_roctx_preload, switch(value)),
        ..SWITCH
    },
    Spec {
        name: "quiet",
        short: Some('q'),
        help: "Print no summary after the program ends",
        apply: |options, value| set(&mut options.quiet, switch(value)),
        ..SWITCH
    },
];

impl Spec {
    pub fn variable(&self) -> String {
        format!("ROCTAPE_{}", self.name.to_ascii_uppercase().replace('-', "_"))
    }

    /// The error names the value and what is wrong with it, but not the option.
    pub fn apply(&self, options: &mut Options, value: &OsStr) -> Result<(), String> {
        (self.apply)(options, value)
    }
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
        if let Err(cause) = options.check_triggers() {
            errors.push(format!("ROCTAPE_SNAPSHOT_WHEN: {cause}"));
        }
        if let Err(cause) = options.sampling.check(options.traces(Domain::Kernels)) {
            errors.push(format!("the options for PC sampling: {cause}"));
            options.sampling = Default::default();
        }
        (options, errors)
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
        let by_default = matches!(domain, Hip | Markers | Kernels | Copies | Allocations | Scratch);
        (by_default || self.added.contains(&domain)) && !self.removed.contains(&domain)
    }
}

fn set<T>(field: &mut T, value: Result<T, String>) -> Result<(), String> {
    value.map(|value| *field = value)
}

pub(crate) fn switch(value: &OsStr) -> Result<bool, String> {
    match value.to_string_lossy().trim().to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err(format!("{value:?} is neither true nor false")),
    }
}

pub(crate) fn domains(value: &OsStr) -> Result<Vec<Domain>, String> {
    let mut domains = Vec::new();
    for word in value.to_string_lossy().split([',', ' ']).filter(|word| !word.is_empty()) {
        let name = word.to_ascii_lowercase().replace('_', "-");
        let is_meant =
            |domain: &Domain| domain.name() == name || (name == "hsa" && domain.name().starts_with("hsa-"));
        let before = domains.len();
        domains.extend(Domain::recordable().filter(is_meant));
        if domains.len() == before {
            let known: Vec<_> = Domain::recordable().map(Domain::name).collect();
            return Err(format!("{word:?} is not a domain; there are {} and hsa", known.join(", ")));
        }
    }
    Ok(domains)
}
