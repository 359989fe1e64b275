//! Where a time lies in the picture, and the times that are written over it.

use std::ops::Range;

pub struct Axis {
    pub span: Range<u64>,
    pub left: f64,
    pub right: f64,
}

impl Axis {
    /// A time outside the span is at its edge.
    pub fn x(&self, time_ns: u64) -> f64 {
        self.left + (time_ns.clamp(self.span.start, self.span.end) - self.span.start) as f64 / self.pixel_ns()
    }

    pub fn pixel_ns(&self) -> f64 {
        (self.span.end - self.span.start).max(1) as f64 / (self.right - self.left)
    }

    /// Round times and their labels, far enough apart for labels of this `width`.
    pub fn ticks(&self, width: impl Fn(&str) -> f64) -> Vec<(u64, String)> {
        let mut steps = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
        let has_room = |&step_ns: &u64| {
            step_ns as f64 / self.pixel_ns()
                >= f64::max(90.0, width(&self.label(self.span.end, step_ns)) + 30.0)
        };
        let Some(step_ns) = steps.find(has_room) else { return Vec::new() };
        let times = (self.span.start.div_ceil(step_ns)..=self.span.end / step_ns).map(|tick| tick * step_ns);
        times.map(|time_ns| (time_ns, self.label(time_ns, step_ns))).collect()
    }

    /// In the unit of the span's end, with the digits that tell one step from the next.
    fn label(&self, time_ns: u64, step_ns: u64) -> String {
        let unit = (self.span.end.max(1).ilog10() / 3).min(3);
        let (whole, fraction) = (time_ns / 1000u64.pow(unit), time_ns % 1000u64.pow(unit));
        let name = ["ns", "µs", "ms", "s"][unit as usize];
        match (3 * unit).saturating_sub(step_ns.ilog10()) as usize {
            0 => format!("{whole} {name}"),
            decimals => format!("{whole}.{:0decimals$} {name}", fraction / 10u64.pow(step_ns.ilog10())),
        }
    }
}
