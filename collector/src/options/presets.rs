//! Sets of options for the common jobs.

pub struct Preset {
    pub name: &'static str,
    pub about: &'static str,
    /// Each option's name and value, and why the job wants it.
    pub settings: &'static [(&'static str, &'static str, &'static str)],
}

pub const PRESETS: &[Preset] = &[
    Preset {
        name: "light",
        about: "Kernels and ranges only: the smallest trace, for a job that runs for days",
        settings: &[(
            "no-trace",
            "hip,copies,allocations,scratch",
            "Kernels keep their ranges, but not their calls and streams, so idle time has no cause",
        )],
    },
    Preset { name: "default", about: "HIP calls, ranges, kernels, copies and allocations", settings: &[] },
    Preset {
        name: "system",
        about: "The default with CPU stacks, RCCL and telemetry: why is the GPU idle or slow?",
        settings: &[
            (
                "trace",
                "rccl,telemetry",
                "Collectives with their sizes; power, clocks, throttling, network and memory",
            ),
            ("sample-cpu", "100", "Enough to name the function behind a gap of some milliseconds"),
        ],
    },
    Preset {
        name: "hpc",
        about: "The default with MPI, OpenMP, Kokkos, RCCL, unified memory, CPU stacks and telemetry",
        settings: &[
            (
                "trace",
                "mpi,openmp,kokkos,rccl,unified-memory,telemetry",
                "A library that the program does not use costs nothing",
            ),
            ("sample-cpu", "50", "Jobs are long and have many threads"),
            ("telemetry-interval", "500ms", "Every rank reads the same sensors"),
        ],
    },
];

impl Preset {
    pub fn named(name: &str) -> Result<&'static Self, String> {
        PRESETS.iter().find(|preset| preset.name.eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
            let known: Vec<_> = PRESETS.iter().map(|preset| preset.name).collect();
            format!("{name:?} is not a preset; there are {}", known.join(", "))
        })
    }
}
