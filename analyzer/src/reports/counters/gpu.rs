//! What formulas and ceilings need to know of a GPU.

use crate::model::Process;

/// Equal for all GPUs of one model.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gpu {
    pub architecture: Option<String>,
    pub model: Option<String>,
    pub compute_units: Option<u64>,
    pub clock_mhz: Option<u64>,
}

impl Gpu {
    pub fn of(process: &Process, device: Option<u64>) -> Self {
        device.and_then(|id| process.devices.get(&id)).map_or_else(Self::default, |device| Self {
            // Without features such as `:xnack-`.
            architecture: (device.architecture.as_deref().and_then(|name| name.split(':').next()))
                .filter(|name| name.starts_with("gfx"))
                .map(String::from),
            model: device.model().map(String::from),
            compute_units: device.row.compute_units.filter(|&count| count > 0),
            clock_mhz: device.row.clock_mhz.filter(|&clock| clock > 0),
        })
    }

    pub fn title(&self) -> &str {
        self.model.as_deref().unwrap_or("an unknown GPU")
    }

    /// The compute dies (XCDs) of the device or partition, which no trace records.
    pub fn dies(&self) -> Option<u64> {
        let units_per_die: &[u64] = match self.architecture.as_deref()? {
            // MI300A, MI300X and MI325X, then MI308X.
            "gfx940" | "gfx941" | "gfx942" => &[38, 20],
            "gfx950" => &[32],
            _ => return Some(1),
        };
        let units = self.compute_units?;
        units_per_die.iter().find(|&&each| units.is_multiple_of(each)).map(|each| units / each)
    }

    /// Of all compute units together, at the highest clock.
    pub fn cycles_per_second(&self) -> Option<f64> {
        Some(self.compute_units? as f64 * self.clock_mhz? as f64 * 1e6)
    }

    /// The roofs that are drawn, each with a compute unit's FLOPs per cycle, as `formulas.toml` has them.
    pub fn compute_roofs(&self) -> Vec<(&'static str, f64)> {
        let matrix = match self.architecture.as_deref() {
            Some("gfx90a") => 1024.0,
            Some("gfx940" | "gfx941" | "gfx942") => 2048.0,
            Some("gfx950") => 4096.0,
            _ => return Vec::new(),
        };
        vec![("Vector", 128.0), ("Matrix FP16", matrix)]
    }

    /// The data sheet's, for a whole device: a partition's share depends on how memory is divided.
    pub fn memory_bytes_per_second(&self) -> Option<f64> {
        Some(match (self.architecture.as_deref()?, self.compute_units?) {
            // An MI210, or one of the two dies of an MI250 or MI250X.
            ("gfx90a", _) => 1.6384e12,
            ("gfx942", 304) if self.title().contains("MI325") => 6e12,
            ("gfx940" | "gfx941" | "gfx942", 228 | 304) => 5.3e12,
            ("gfx950", 256) => 8e12,
            _ => return None,
        })
    }
}
