//! Theoretical occupancy of each kernel as it was launched, and whether its grid fills the device.

mod model;
mod table;

use std::borrow::Cow;
use std::cmp::Reverse;

use roctape_collector::format::tables::{Symbol, key};

pub use model::{Limits, Occupancy, Usage};
pub(super) use table::report;

use super::Shape;
use super::kernels::shapes::{Launch, by_launch};
use crate::model::{Process, Result, Trace, Window};

/// A kernel, with all that decides how it fits on a GPU.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Setup<'t> {
    pub name: Cow<'t, str>,
    pub shape: Shape,
    pub architecture: Option<&'t str>,
    pub compute_units: Option<u64>,
    pub usage: Usage,
    /// Whether the LDS that a launch adds is missing from `usage`.
    pub lacks_dynamic_lds: bool,
    /// For each work-item.
    pub scratch_bytes: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Launches<'t> {
    pub setup: Setup<'t>,
    pub calls: u64,
    /// Unknown if none was timed.
    pub total_ns: Option<u128>,
    pub occupancy: Option<Occupancy>,
}

impl Setup<'_> {
    fn limits(&self) -> Option<Limits> {
        Limits::of(self.architecture?)
    }
}

impl Launches<'_> {
    fn units(&self) -> Option<u64> {
        let units = self.setup.compute_units? / self.setup.limits()?.compute_units_per_unit;
        (units > 0).then_some(units)
    }

    /// The grid over the workgroups that the device holds at once. Below 1 it leaves room unused.
    pub fn rounds(&self) -> Option<f64> {
        let capacity = self.units()? as f64 * self.occupancy.as_ref()?.workgroups_per_unit as f64;
        Some(self.setup.shape.workgroups()? as f64 / capacity)
    }

    /// Fewer workgroups than units cannot fill a device, whatever the occupancy.
    pub fn fills_device(&self) -> Option<bool> {
        let too_few = || (self.setup.shape.workgroups()? < self.units()?).then_some(false);
        self.rounds().map(|rounds| rounds >= 1.0).or_else(too_few)
    }
}

/// By total time, largest first.
pub fn launches(trace: &Trace, window: Window) -> Result<Vec<Launches<'_>>> {
    let scales: Vec<_> = trace.processes().iter().map(gfx950_scale).collect();
    let totals =
        by_launch::<_, ()>(trace, window, |process, launch| setup(process, launch, scales[process.index]))?;
    let mut all = Vec::with_capacity(totals.len());
    for (setup, tally) in totals {
        let known = setup.limits().zip(setup.shape.workgroup_size());
        let occupancy = known.and_then(|(limits, size)| limits.occupancy(setup.usage, size));
        let (calls, total_ns) = (tally.stats.count + tally.untimed, tally.stats.if_any(tally.stats.total_ns));
        all.push(Launches { setup, calls, total_ns, occupancy });
    }
    all.sort_unstable_by(|a, b| (Reverse(a.total_ns), &a.setup).cmp(&(Reverse(b.total_ns), &b.setup)));
    Ok(all)
}

fn setup<'t>(process: &'t Process, launch: &Launch, gfx950_scale: Option<u64>) -> Setup<'t> {
    let device = launch.device.and_then(|id| process.devices.get(&id));
    let architecture = device.and_then(|it| it.architecture.as_deref()).filter(|text| !text.is_empty());
    let code = process.symbols.get(&launch.symbol).map_or_else(Symbol::default, |known| known.row);
    let vgprs = match architecture.filter(|name| Limits::of(name).is_some_and(|limits| limits.is_unified)) {
        Some(name) => {
            let scale = if name.starts_with("gfx950") { gfx950_scale } else { Some(1) };
            (|| code.vgprs?.checked_add(code.agprs?)?.checked_mul(scale?))()
        }
        // On gfx908 the count is already the greater of VGPRs and AGPRs.
        None => code.vgprs,
    };
    // A CSV that gives a kernel's code an LDS size has only that one.
    let is_csv = process.property(key::IMPORTED_FROM).is_some_and(|it| it.to_lowercase().contains("csv"));
    Setup {
        name: process.kernel_name(launch.symbol),
        shape: launch.shape,
        architecture,
        compute_units: device.and_then(|it| it.row.compute_units),
        // Every kernel has a VGPR: a tool that writes 0 did not know.
        usage: Usage {
            vgprs: vgprs.filter(|&count| count > 0),
            sgprs: code.sgprs,
            lds_bytes: launch.lds_bytes.or(code.lds_bytes),
        },
        lacks_dynamic_lds: code.lds_bytes.is_some() && (is_csv || launch.lds_bytes.is_none()),
        scratch_bytes: launch.scratch_bytes.or(code.scratch_bytes),
    }
}

/// An SDK that does not know gfx950 reports half of all vector registers as VGPRs, and no AGPRs. One
/// that does reports counts whose sum is a multiple of 8. A process's kernels show which it had.
fn gfx950_scale(process: &Process) -> Option<u64> {
    let counts = || process.symbols.values().filter_map(|symbol| symbol.row.vgprs.zip(symbol.row.agprs));
    match counts().any(|(_, agprs)| agprs > 0) {
        true => Some(1),
        false => counts().any(|(vgprs, _)| vgprs % 8 != 0).then_some(2),
    }
}
