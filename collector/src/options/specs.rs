//! Each option's name, help and effect.

use std::ffi::OsStr;

use super::values::{domains, frequency, interval, switch, words};
use super::{Intercept, Options, Preset, SampleMethod};
use crate::flight::{Keep, Trigger};
use crate::format::tables::FilterKind;
use crate::pc_sampling::Method;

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
    /// The part of `--help` that it stands in.
    pub heading: Option<&'static str>,
    apply: fn(&mut Options, &OsStr) -> Result<(), String>,
}

const GENERAL: Spec = Spec {
    name: "",
    short: None,
    value_name: None,
    implied: None,
    is_list: false,
    separator: ",",
    help: "",
    heading: None,
    apply: |_, _| Ok(()),
};
const SOURCE: Spec = Spec { heading: Some("What to record"), ..GENERAL };
const HOST: Spec = Spec { heading: Some("The host"), ..GENERAL };
const IN_KERNELS: Spec = Spec { heading: Some("Inside kernels"), ..GENERAL };
const FILTER: Spec = Spec { heading: Some("Capture filters"), ..GENERAL };
const WINDOW: Spec = Spec { heading: Some("When to record"), ..GENERAL };
const FLIGHT: Spec = Spec { heading: Some("Flight recorder"), ..GENERAL };
const ROCM: Spec = Spec { heading: Some("ROCm"), ..GENERAL };

pub const SPECS: &[Spec] = &[
    Spec {
        name: "preset",
        value_name: Some("NAME"),
        help: "Start from the options for a common job: light, default, system or hpc. `roctape presets` explains them",
        apply: |options, value| options.apply_preset(Preset::named(&value.to_string_lossy())?),
        ..GENERAL
    },
    Spec {
        name: "output",
        short: Some('o'),
        value_name: Some("DIR"),
        help: "The trace's folder. %h is the host, %p the process id, %r the rank, %j the job id \
               [default: roctape-PROGRAM, numbered if that holds a trace]",
        apply: |options, value| set(&mut options.output, Ok(Some(value.into()))),
        ..GENERAL
    },
    Spec {
        name: "force",
        help: "Replace a trace that the folder already holds",
        apply: |options, value| set(&mut options.force, switch(value)),
        ..GENERAL
    },
    Spec {
        name: "quiet",
        short: Some('q'),
        help: "Print no summary after the program ends",
        apply: |options, value| set(&mut options.quiet, switch(value)),
        ..GENERAL
    },
    Spec {
        name: "trace",
        value_name: Some("DOMAINS"),
        is_list: true,
        help: "Also trace these: rccl, mpi, openmp, kokkos, rocdecode, rocjpeg, unified-memory, functions (built with \
               -finstrument-functions), telemetry (or one of telemetry-gpu, -nic, -process), hip-compiler, \
               hsa (or one of hsa-core, -amd, -image, -finalizer)",
        apply: |options, value| set(&mut options.added, domains(value)),
        ..SOURCE
    },
    Spec {
        name: "no-trace",
        value_name: Some("DOMAINS"),
        is_list: true,
        help: "Leave out some of the default (hip, markers, kernels, copies, allocations, scratch) or of a preset, such as cpu-samples",
        apply: |options, value| set(&mut options.removed, domains(value)),
        ..SOURCE
    },
    Spec {
        name: "args",
        help: "Record every call's arguments as text, for `report calls`. This costs microseconds per call",
        apply: |options, value| set(&mut options.args, switch(value)),
        ..SOURCE
    },
    Spec {
        name: "sample-cpu",
        value_name: Some("HZ"),
        help: "Sample every thread's call stack this often, running or blocked, for `report stacks`",
        apply: |options, value| set(&mut options.sample_cpu_hz, frequency(value).map(Some)),
        ..HOST
    },
    Spec {
        name: "sample-cpu-method",
        value_name: Some("HOW"),
        help: "For --sample-cpu: perf, which falls back to a timer where perf events are not allowed, or timer [default: perf]",
        apply: |options, value| {
            let method = match value.to_str() {
                Some("perf") => Ok(SampleMethod::Perf),
                Some("timer") => Ok(SampleMethod::Timer),
                _ => Err(format!("{value:?} is neither perf nor timer")),
            };
            set(&mut options.sample_method, method)
        },
        ..HOST
    },
    Spec {
        name: "launch-stacks",
        help: "Record the call stack of each kernel's launch. This costs microseconds per launch",
        apply: |options, value| set(&mut options.launch_stacks, switch(value)),
        ..HOST
    },
    Spec {
        name: "wrap",
        value_name: Some("FUNCTIONS"),
        is_list: true,
        help: "Record calls of these functions of shared libraries as ranges. * stands for any text: 'hipblas*'",
        apply: |options, value| {
            set(&mut options.wrap, Ok(words(&value.to_string_lossy()).map(Into::into).collect()))
        },
        ..HOST
    },
    Spec {
        name: "python",
        help: "Record calls of Python functions as ranges",
        apply: |options, value| set(&mut options.python, switch(value)),
        ..HOST
    },
    Spec {
        name: "telemetry-interval",
        value_name: Some("TIME"),
        help: "Between two readings of --trace telemetry [default: 100ms]",
        apply: |options, value| set(&mut options.telemetry_interval_ns, interval(value).map(Some)),
        ..HOST
    },
    Spec {
        name: "pmc",
        value_name: Some("COUNTERS"),
        is_list: true,
        help: "Collect these hardware counters for each kernel, which makes kernels run one at a time. \
               `roctape counters` lists them",
        apply: |options, value| set(&mut options.counters, crate::counters::names(&value.to_string_lossy())),
        ..IN_KERNELS
    },
    Spec {
        name: "pc-sampling",
        value_name: Some("METHOD"),
        implied: Some(Method::HostTrap.name()),
        help: "Sample where kernels' waves are, for `report pc`: host-trap or stochastic. AMD calls it a beta \
               that can hang a GPU [default: host-trap]",
        apply: |options, value| options.sampling.set_method(&value.to_string_lossy()),
        ..IN_KERNELS
    },
    Spec {
        name: "pc-sampling-interval",
        value_name: Some("N"),
        help: "Between samples: µs for host-trap, cycles for stochastic [default: 500 or 1048576]",
        apply: |options, value| options.sampling.set_interval(&value.to_string_lossy()),
        ..IN_KERNELS
    },
    Spec {
        name: FilterKind::KernelInclude.name(),
        value_name: Some("REGEX"),
        help: "Record only kernels with this in their demangled names",
        apply: |options, value| options.filters.set(FilterKind::KernelInclude, &value.to_string_lossy()),
        ..FILTER
    },
    Spec {
        name: FilterKind::KernelExclude.name(),
        value_name: Some("REGEX"),
        help: "Leave out kernels with this in their names",
        apply: |options, value| options.filters.set(FilterKind::KernelExclude, &value.to_string_lossy()),
        ..FILTER
    },
    Spec {
        name: FilterKind::KernelIterations.name(),
        value_name: Some("LIST"),
        is_list: true,
        separator: " ",
        help: "Record only these launches of each kernel, counted from 1: 64 or 1-3,8",
        apply: |options, value| options.filters.set(FilterKind::KernelIterations, &value.to_string_lossy()),
        ..FILTER
    },
    Spec {
        name: FilterKind::ApiInclude.name(),
        value_name: Some("REGEX"),
        help: "Record only calls of functions with this in their names",
        apply: |options, value| options.filters.set(FilterKind::ApiInclude, &value.to_string_lossy()),
        ..FILTER
    },
    Spec {
        name: FilterKind::ApiExclude.name(),
        value_name: Some("REGEX"),
        help: "Leave out calls of functions with this in their names",
        apply: |options, value| options.filters.set(FilterKind::ApiExclude, &value.to_string_lossy()),
        ..FILTER
    },
    Spec {
        name: "start-paused",
        help: "Record nothing until `roctape ctl PID start`, or until the program calls roctxProfilerResume, \
               hipProfilerStart or roctape_start",
        apply: |options, value| set(&mut options.start_paused, switch(value)),
        ..WINDOW
    },
    Spec {
        name: "delay",
        value_name: Some("TIME"),
        is_list: true,
        help: "Record nothing for this long after the program starts, such as 30s",
        apply: |options, value| options.schedule.set_delays(&value.to_string_lossy()),
        ..WINDOW
    },
    Spec {
        name: "duration",
        value_name: Some("TIME"),
        is_list: true,
        help: "Record for this long, such as 5s. The program runs on",
        apply: |options, value| options.schedule.set_durations(&value.to_string_lossy()),
        ..WINDOW
    },
    Spec {
        name: "repeat",
        value_name: Some("N"),
        is_list: true,
        help: "Go through --delay and --duration this many times, or with 0 for ever [default: 1]",
        apply: |options, value| options.schedule.set_repeats(&value.to_string_lossy()),
        ..WINDOW
    },
    Spec {
        name: "range",
        value_name: Some("NAME"),
        help: "Record only while a range of this name is open. `step` also means `step 12`",
        apply: |options, value| {
            let name = Some(value.to_string_lossy().into_owned()).filter(|name| !name.is_empty());
            set(&mut options.range, name.map(Some).ok_or("the name is empty".into()))
        },
        ..WINDOW
    },
    Spec {
        name: "occurrences",
        value_name: Some("LIST"),
        is_list: true,
        help: "Only these occurrences of --range, counted from 1, with a window for each item: 100-110 or 5,50",
        apply: |options, value| set(&mut options.occurrences, value.to_string_lossy().parse().map(Some)),
        ..WINDOW
    },
    Spec {
        name: "keep",
        value_name: Some("LIMITS"),
        is_list: true,
        help: "Keep only each process's recent past: at least a time (30s), at most a size (200MB), or both",
        apply: |options, value| set(&mut options.flight.keep, Keep::parse(&value.to_string_lossy())),
        ..FLIGHT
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
        ..FLIGHT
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
        ..FLIGHT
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
        ..ROCM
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
        ..ROCM
    },
    Spec {
        name: "no-roctx-preload",
        help: "Leave calls to the old libroctx64 alone, so that their ranges are missed",
        apply: |options, value| set(&mut options.no_roctx_preload, switch(value)),
        ..ROCM
    },
];

impl Spec {
    pub fn named(name: &str) -> Option<&'static Self> {
        SPECS.iter().find(|spec| spec.name == name)
    }

    pub fn variable(&self) -> String {
        format!("ROCTAPE_{}", self.name.to_ascii_uppercase().replace('-', "_"))
    }

    /// The error names the value and what is wrong with it, but not the option.
    pub fn apply(&self, options: &mut Options, value: &OsStr) -> Result<(), String> {
        (self.apply)(options, value)
    }
}

fn set<T>(field: &mut T, value: Result<T, String>) -> Result<(), String> {
    value.map(|value| *field = value)
}
