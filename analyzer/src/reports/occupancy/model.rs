//! How many workgroups of a kernel fit on a compute unit at once, by the rules of LLVM's AMDGPU back end.

/// What an architecture shares out. On RDNA a unit is a workgroup processor, which is two compute
/// units, and waves have 32 lanes: both are HIP's defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub wave_size: u64,
    pub waves_per_simd: u64,
    pub compute_units_per_unit: u64,
    /// A SIMD's registers for each lane, and the step in which a wave gets them.
    vgprs: (u64, u64),
    /// Whether AGPRs come out of the same file as VGPRs.
    pub is_unified: bool,
    /// A SIMD's scalar registers. RDNA has enough for every wave.
    sgprs: Option<u64>,
    /// A unit's bytes, and the step.
    lds: (u64, u64),
    /// A workgroup of more than one wave needs one.
    barriers: u64,
}

const SIMDS: u64 = 4;
const SGPR_STEP: u64 = 16;

const GCN: Limits = Limits {
    wave_size: 64,
    waves_per_simd: 10,
    compute_units_per_unit: 1,
    vgprs: (256, 4),
    is_unified: false,
    sgprs: Some(800),
    lds: (64 << 10, 512),
    barriers: 16,
};
const CDNA_2: Limits = Limits { waves_per_simd: 8, vgprs: (512, 8), is_unified: true, ..GCN };
const RDNA: Limits = Limits {
    wave_size: 32,
    waves_per_simd: 16,
    compute_units_per_unit: 2,
    vgprs: (1024, 16),
    is_unified: false,
    sgprs: None,
    lds: (128 << 10, 512),
    barriers: 32,
};

/// What a kernel takes. `vgprs` includes the AGPRs that share their file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Usage {
    pub vgprs: Option<u64>,
    pub sgprs: Option<u64>,
    pub lds_bytes: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Occupancy {
    pub workgroups_per_unit: u64,
    /// The mean over a unit's SIMDs.
    pub waves_per_simd: f64,
    /// Of the waves that a unit can hold.
    pub percent: f64,
    /// Those of `vgprs`, `sgprs`, `lds` and `workgroup` that allow no more. None at 100%.
    pub limited_by: Vec<&'static str>,
}

impl Limits {
    /// Of an instruction set such as `gfx90a` or `gfx90a:xnack-`.
    pub fn of(architecture: &str) -> Option<Self> {
        Some(match architecture.split(':').next()?.strip_prefix("gfx")? {
            "900" | "906" | "908" => GCN,
            "90a" | "940" | "941" | "942" => CDNA_2,
            "950" => Self { lds: (160 << 10, 1280), ..CDNA_2 },
            "1030" | "1031" | "1032" | "1033" | "1034" | "1035" | "1036" => RDNA,
            "1102" | "1103" | "1150" | "1152" | "1153" => RDNA,
            "1100" | "1101" | "1151" | "1200" | "1201" => Self { vgprs: (1536, 24), ..RDNA },
            _ => return None,
        })
    }

    /// `None` if a fact is missing, or if by these facts not even one workgroup fits.
    pub fn occupancy(&self, usage: Usage, workgroup_size: u64) -> Option<Occupancy> {
        let waves = workgroup_size.div_ceil(self.wave_size);
        let slots = SIMDS * self.waves_per_simd;
        let by_slots = slots.checked_div(waves)?;
        let times = |(all, step): (u64, u64), used: u64| (all / step).checked_div(used.div_ceil(step));
        let by_registers = |file, used| {
            let per_simd = times(file, used).filter(|&per_simd| per_simd < self.waves_per_simd)?;
            Some(SIMDS * per_simd / waves)
        };
        let by_sgprs = match self.sgprs {
            Some(all) => by_registers((all, SGPR_STEP), usage.sgprs?),
            None => None,
        };
        let bounds = [
            ("vgprs", by_registers(self.vgprs, usage.vgprs?)),
            ("sgprs", by_sgprs),
            ("lds", times(self.lds, usage.lds_bytes?)),
            ("workgroup", Some(if waves > 1 { by_slots.min(self.barriers) } else { by_slots })),
        ];
        let workgroups = bounds.iter().filter_map(|bound| bound.1).min().filter(|&fitting| fitting > 0)?;
        let resident = workgroups * waves;
        let binding = bounds.iter().filter(|bound| resident < slots && bound.1 == Some(workgroups));
        Some(Occupancy {
            workgroups_per_unit: workgroups,
            waves_per_simd: resident as f64 / SIMDS as f64,
            percent: 100.0 * resident as f64 / slots as f64,
            limited_by: binding.map(|bound| bound.0).collect(),
        })
    }
}
