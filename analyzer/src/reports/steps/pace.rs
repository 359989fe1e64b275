//! How long steps take, and which of them are warm-up or slow.

use super::{Series, Source, Step};

/// The durations of some steps. Percentiles are exact, by nearest rank.
#[derive(Clone, Debug)]
pub struct Pace {
    sorted_ns: Vec<u64>,
}

impl Pace {
    /// `None` without steps.
    pub fn of<'s>(steps: impl IntoIterator<Item = &'s Step>) -> Option<Self> {
        Self::of_times(steps.into_iter().map(|step| step.duration_ns))
    }

    pub(super) fn of_times(times_ns: impl Iterator<Item = u64>) -> Option<Self> {
        let mut sorted_ns: Vec<_> = times_ns.collect();
        sorted_ns.sort_unstable();
        (!sorted_ns.is_empty()).then_some(Self { sorted_ns })
    }

    /// 0 gives the minimum, and 100 the maximum.
    pub fn percentile_ns(&self, percent: usize) -> u64 {
        self.sorted_ns[(self.sorted_ns.len() * percent).div_ceil(100).clamp(1, self.sorted_ns.len()) - 1]
    }

    pub fn median_ns(&self) -> u64 {
        self.percentile_ns(50)
    }

    /// The longest that is not slow: the median, and the greater of a tenth of it and five median deviations.
    fn limit_ns(&self) -> u64 {
        let median_ns = self.median_ns();
        let deviations = Self::of_times(self.sorted_ns.iter().map(|ns| ns.abs_diff(median_ns)));
        let deviation_ns = deviations.map_or(0, |deviations| deviations.median_ns());
        median_ns.saturating_add(deviation_ns.saturating_mul(5).max(median_ns / 10))
    }
}

/// Warm-up is the steps that the program calls so, and then those that are slow by the measure of the later half.
pub(super) fn judge(series: &mut Series) {
    let steps = &mut series.steps;
    let declared = steps.iter().take_while(|step| step.is_warm_up).count();
    // Nothing shows when the host began the first of the steps that were found.
    let known = declared.max(matches!(series.source, Source::Kernels { .. }).into()).min(steps.len() - 1);
    let half = known + (steps.len() - known) / 2;
    let limit_ns = |steps: &[Step]| Pace::of(steps).map_or(u64::MAX, |pace| pace.limit_ns());
    let settled_ns = limit_ns(&steps[half..]);
    let warm_up = known + steps[known..half].iter().take_while(|step| step.duration_ns > settled_ns).count();
    let steady_ns = limit_ns(&steps[warm_up..]);
    for (at, step) in steps.iter_mut().enumerate() {
        step.is_warm_up = at < warm_up;
        step.is_slow = !step.is_warm_up && step.duration_ns > steady_ns;
    }
}
