//! The flags of rocprofv3 that roctape lacks, from version 1.0.0 and from later ones.

/// A flag's long name, with its short one after a slash. A `?` marks a switch, which may be turned off.
const GROUPS: &[(&str, &str)] = &[
    (
        "extra-counters/E replay-mode kernel-replay-beta-enabled? spm spm-beta-enabled? \
         spm-sample-interval spm-sample-interval-unit",
        "roctape collects the SDK's own counters, per dispatch, with --pmc. Use rocprofv3 for that run; \
         `roctape report counters` reads its files",
    ),
    (
        "att? advanced-thread-trace? att-library-path att-target-cu att-simd-select att-buffer-size \
         att-shader-engine-mask att-gpu-index att-serialize-all? att-perfcounters att-perfcounter-ctrl \
         att-activity att-consecutive-kernels att-no-intercept? att-no-detail? att-resource-mode \
         att-perfcounter-target-only?",
        "roctape records no thread trace. Use rocprofv3 for that run",
    ),
    (
        "rocshmem-trace? hipfile-trace?",
        "roctape does not trace that library's calls. Leave the flag out: its kernels and HIP calls are \
         still recorded",
    ),
    (
        "hip-graph-trace? hip-event-trace?",
        "pass --hip-runtime-trace and --kernel-trace, which cover graph and event calls and a graph's kernels",
    ),
    (
        "kfd-trace? kfd-page-migration-trace? kfd-page-mapping-trace? kfd-queue-trace? kfd-dropped-events-trace?",
        "for page faults and migrations, pass --trace unified-memory. For the driver's other events, use rocprofv3",
    ),
    ("input/i", "give the file's settings as flags, or put roctape's own options in a --config file"),
    ("output-config?", "leave it out: `roctape info` says what was recorded, and how"),
    ("minimum-output-data", "leave it out: a process without events gets no converted files"),
    (
        "perfetto-backend perfetto-buffer-size perfetto-buffer-fill-policy perfetto-shmem-size-hint",
        "leave it out: the Perfetto file is written from the trace, with no buffer that could fill",
    ),
    ("group-by-queue?", "leave it out: the CSV files give each kernel's queue as well as its stream"),
    (
        "selected-regions-ref-count?",
        "pauses do not nest: pass --selected-regions, where the last call counts",
    ),
    (
        "profile-mpi-ranks mpi-world-rank-variable mpi-world-size-variable",
        "put `roctape record` only before the ranks that you want; it finds the rank in RANK or the launcher's variable",
    ),
    (
        "rocm-root sdk-version sdk-soversion readlink? realpath?",
        "roctape uses the program's own ROCm. Name another librocprofiler-sdk.so with --sdk",
    ),
    ("process-sync?", "leave it out: each rank's trace is on disk before its program ends"),
    ("attach-children?", "leave it out, and attach to each worker by its own id"),
    ("attach-sync-output?", "leave it out: the files are written by the time that the command returns"),
    ("doctor?", "run `roctape doctor`"),
    ("version/v", "run `roctape --version`"),
    ("suppress-marker-preload?", "pass --no-roctx-preload"),
    ("echo? benchmark-mode", "it tests rocprofv3 itself. Leave it out"),
];

pub struct Refused {
    pub name: &'static str,
    pub short: Option<char>,
    pub is_switch: bool,
    pub advice: &'static str,
}

pub fn all() -> impl Iterator<Item = Refused> {
    GROUPS.iter().flat_map(|&(flags, advice)| {
        flags.split_whitespace().map(move |flag| {
            let (name, short) = super::flags::names(flag.trim_end_matches('?'));
            Refused { name, short, is_switch: flag.ends_with('?'), advice }
        })
    })
}
