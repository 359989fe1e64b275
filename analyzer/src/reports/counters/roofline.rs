//! Each kernel's FLOP/s against what its arithmetic intensity allows.

use super::gather::Counted;
use super::gpu::Gpu;
use super::metrics::{by_gpu, caveats, kernel_cells, kernel_columns, pmc_for};
use super::plot;
use crate::model::Trace;
use crate::table::{Column, Report, Row, Shown, Unit};
use crate::units;

const TERMS: [&str; 2] = ["flops_per_second", "flops_per_byte"];

/// Ceilings that the user gave, per second.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Peaks {
    pub flops: Option<f64>,
    pub bytes: Option<f64>,
}

impl Peaks {
    pub const NONE: Self = Self { flops: None, bytes: None };

    /// Reads `383T`, `1.6TB/s` or `2e12`, where `unit` is the `B`.
    pub fn parse(text: &str, unit: &str) -> Result<f64, String> {
        let upper = text.trim().to_ascii_uppercase();
        let bare = upper.strip_suffix("/S").or_else(|| upper.strip_suffix('S')).unwrap_or(&upper);
        let bare = bare.strip_suffix(unit).unwrap_or(bare);
        let scaled = [('G', 1e9), ('T', 1e12), ('P', 1e15)]
            .into_iter()
            .find_map(|(prefix, scale)| Some((bare.strip_suffix(prefix)?, scale)));
        let (number, scale) = scaled.unwrap_or((bare, 1.0));
        let peak = number.trim().parse::<f64>().ok().map(|number| number * scale);
        peak.filter(|peak| (1e6..1e21).contains(peak))
            .ok_or_else(|| format!("write a rate with G, T or P, such as 1.6T or 1600G{unit}/s"))
    }
}

pub struct Point<'a> {
    pub kernel: &'a Counted,
    pub flops_per_second: f64,
    /// Unknown for a kernel that moved no byte.
    pub flops_per_byte: Option<f64>,
    /// With this kernel's mix of instructions.
    peak_flops: Option<f64>,
}

impl Point<'_> {
    /// Logarithmic axes have no place for a zero.
    pub fn intensity_if_drawable(&self) -> Option<f64> {
        self.flops_per_byte.filter(|&intensity| intensity > 0.0 && self.flops_per_second > 0.0)
    }
}

pub struct Roofline<'a> {
    pub gpu: &'a Gpu,
    pub compute_roofs: Vec<(&'static str, f64)>,
    pub peak_bytes: Option<f64>,
    /// Says where the ceilings come from.
    pub caption: String,
    /// Most time first.
    pub points: Vec<Point<'a>>,
}

impl<'a> Roofline<'a> {
    fn new(gpu: &'a Gpu, kernels: &[&'a Counted], peaks: Peaks) -> Self {
        let point = |&kernel: &&'a Counted| {
            // The vector and matrix units can work at once, so the busier one sets the limit.
            let own_peak = || {
                let cycles = kernel.value("vector_cycles")?.max(kernel.value("matrix_cycles")?);
                Some(kernel.value("flops")? / cycles * gpu.cycles_per_second()?)
                    .filter(|peak| peak.is_finite())
            };
            kernel.formula("flops_per_byte")?;
            Some(Point {
                kernel,
                flops_per_second: kernel.value("flops_per_second")?,
                flops_per_byte: kernel.value("flops_per_byte"),
                peak_flops: peaks.flops.or_else(own_peak),
            })
        };
        let roof = |(name, per_cycle): (_, f64)| Some((name, per_cycle * gpu.cycles_per_second()?));
        let compute_roofs: Vec<_> = match peaks.flops {
            Some(given) => vec![("Given peak", given)],
            None => gpu.compute_roofs().into_iter().filter_map(roof).collect(),
        };
        let compute = match (peaks.flops, gpu.compute_units.zip(gpu.clock_mhz)) {
            (Some(given), _) => format!("{}, given by --peak-flops", units::flops(given)),
            (None, Some((count, clock))) => format!("theoretical, from {count} compute units at {clock} MHz"),
            (None, None) => "unknown (give --peak-flops)".into(),
        };
        let peak_bytes = peaks.bytes.or_else(|| gpu.memory_bytes_per_second());
        let memory = peak_bytes.map_or("unknown (give --peak-bandwidth)".into(), |peak| {
            let origin =
                if peaks.bytes.is_some() { "given by --peak-bandwidth" } else { "from the data sheet" };
            format!("{}, {origin}", units::bandwidth(peak))
        });
        let caption = format!("Compute ceiling: {compute}. Memory ceiling: {memory}.");
        Self { gpu, compute_roofs, peak_bytes, caption, points: kernels.iter().filter_map(point).collect() }
    }

    fn row(&self, point: &Point) -> Row {
        let bytes_per_second = point.kernel.value("hbm_bytes_per_second");
        let memory_share = bytes_per_second.zip(self.peak_bytes).map(|(bytes, peak)| bytes / peak);
        let compute_share = match point.flops_per_second == 0.0 {
            true => Some(0.0),
            false => point.peak_flops.map(|peak| point.flops_per_second / peak),
        };
        // The nearer roof is the one above the point.
        let nearest = memory_share.zip(compute_share).filter(|&shares| shares != (0.0, 0.0));
        let nearest = nearest.map(|(memory, compute)| match memory >= compute {
            true => ("memory", memory),
            false => ("compute", compute),
        });
        let cells = [
            point.flops_per_byte.into(),
            point.flops_per_second.into(),
            bytes_per_second.into(),
            nearest.map(|(bound, _)| bound).into(),
            nearest.map(|(_, share)| 100.0 * share).into(),
            point.peak_flops.into(),
            self.peak_bytes.into(),
        ];
        kernel_cells(point.kernel).into_iter().chain(cells).collect()
    }
}

pub fn report<'t>(trace: &'t Trace, kernels: &[Counted], peaks: Peaks) -> Report<'t> {
    let (mut rooflines, mut notes, mut warnings) = (Vec::new(), Vec::new(), caveats(&TERMS, kernels));
    for (gpu, kernels) in by_gpu(kernels) {
        let roofline = Roofline::new(gpu, &kernels, peaks);
        let left_out = (kernels.len() - roofline.points.len()) as u64;
        if left_out > 0 {
            let count = units::counted(left_out, "kernel is", "kernels are");
            let why = pmc_for(&TERMS, gpu)
                .map_or("only gfx90a, gfx942 and gfx950 are known to count FLOPs".into(), |pmc| {
                    format!("a roofline needs times, and a dispatch in each pass of --pmc {pmc}")
                });
            warnings.push(format!("{count} left out on {}: {why}", gpu.title()));
        }
        if !roofline.points.is_empty() {
            notes.push(format!("{}. {}", gpu.title(), roofline.caption));
            rooflines.push(roofline);
        }
    }
    let column = |key, title, unit, shown| Column { key, title, unit, shown };
    let columns = kernel_columns(kernels).into_iter().chain([
        column("flops_per_byte", "FLOP/B", Unit::Number, Shown::Always),
        column("flops_per_second", "Compute", Unit::FlopsPerSecond, Shown::Always),
        column("hbm_bytes_per_second", "HBM", Unit::BytesPerSecond, Shown::Always),
        column("bound", "Roof", Unit::Text, Shown::Always),
        column("roof_percent", "Of roof", Unit::Percent, Shown::Always),
        column("peak_flops_per_second", "Compute peak", Unit::FlopsPerSecond, Shown::IfRoom),
        column("peak_bytes_per_second", "HBM peak", Unit::BytesPerSecond, Shown::ToPrograms),
    ]);
    let rows =
        rooflines.iter().flat_map(|roofline| roofline.points.iter().map(|point| Ok(roofline.row(point))));
    let mut report = Report::from_rows(trace, columns.collect(), rows.collect::<Vec<_>>().into_iter());
    let can_be_drawn = |point: &Point| point.intensity_if_drawable().is_some();
    let has_points = rooflines.iter().any(|roofline| roofline.points.iter().any(can_be_drawn));
    report.picture = has_points.then(|| plot::draw(&rooflines, trace.is_simulated()));
    report.if_empty = "No kernel has the counters for a roofline.".into();
    (report.notes, report.own_warnings) = (notes, warnings);
    report
}
