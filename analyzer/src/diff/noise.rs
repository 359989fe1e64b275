//! How much a time changed, and how far noise alone could have moved it.

use super::maths::{critical_t, mean, median};
use super::sample::Sample;

/// Long enough that neighbouring launches, which are much alike, share one; short enough that a stall stands out.
const BLOCKS: u64 = 32;
const MIN_BLOCKS: usize = 3;
/// A block is a stall if its ratio is this many robust deviations from the median, and this far.
const STALL_DEVIATIONS: f64 = 5.0;
const STALL_DISTANCE: f64 = 0.05;
const MAX_AUTOCORRELATION: f64 = 0.6;
/// A few runs can agree by chance, so their spread is pooled with this drift, as if from so many more.
const ASSUMED_DRIFT: f64 = 0.015;
const ASSUMED_RUNS: f64 = 4.0;

/// What a run spent on one row: on all of these samples, divided by its number of steps.
pub(super) struct Spent<'s> {
    pub samples: Vec<&'s Sample>,
    pub divisor: f64,
}

impl Spent<'_> {
    pub fn ns(&self) -> f64 {
        self.samples.iter().map(|sample| sample.total_ns).sum::<u128>() as f64 / self.divisor
    }

    pub fn calls(&self) -> f64 {
        self.samples.iter().map(|sample| sample.calls).sum::<u64>() as f64 / self.divisor
    }

    /// As many as the calls that hold most of the time can fill.
    fn block_count(&self) -> usize {
        let mut by_calls = self.samples.clone();
        by_calls.sort_by_key(|sample| sample.calls);
        let mut left_ns = by_calls.iter().map(|sample| sample.total_ns).sum::<u128>() / 2;
        let middle = by_calls.iter().find(|sample| {
            let is_past = sample.total_ns > left_ns;
            left_ns = left_ns.saturating_sub(sample.total_ns);
            is_past
        });
        middle.map_or(0, |sample| sample.calls.min(BLOCKS) as usize)
    }

    /// What it would have spent, had all of it gone as this block did.
    fn block_ns(&self, block: usize, count: usize) -> f64 {
        let whole_ns = |sample: &&Sample| sample.block_mean_ns(block, count) * sample.calls as f64;
        self.samples.iter().map(whole_ns).sum::<f64>() / self.divisor
    }
}

pub(super) struct Estimate {
    /// After over before.
    pub ratio: f64,
    /// The variance of the ratio's logarithm, and its degrees of freedom.
    spread: Option<(f64, u32)>,
    /// The blocks that were set aside.
    pub stalls: u64,
}

impl Estimate {
    /// `None` if a side spent no time.
    pub fn of(before: &[Spent], after: &[Spent]) -> Option<Self> {
        let times_ns: Vec<_> = before.iter().chain(after).map(Spent::ns).collect();
        let ratio = mean(after.iter().map(Spent::ns)) / mean(before.iter().map(Spent::ns));
        if !ratio.is_normal() {
            return None;
        }
        let count = before.iter().chain(after).map(Spent::block_count).min().unwrap_or(0);
        let blocks = |run: &Spent| Vec::from_iter((0..count).map(|block| run.block_ns(block, count)));
        let blocks = (count >= MIN_BLOCKS).then(|| Vec::from_iter(before.iter().chain(after).map(blocks)));
        let within = blocks.as_ref().and_then(|blocks| within_runs(&blocks[0], &blocks[before.len()], ratio));
        if times_ns.len() == 2 {
            return Some(within.unwrap_or(Self { ratio, spread: None, stalls: 0 }));
        }
        let of_one_run = within.and_then(|within| within.spread).map_or(0.0, |(variance, _)| variance / 2.0);
        let whole = between_runs(times_ns.split_at(before.len()), of_one_run);
        let Some(blocks) = blocks else { return Some(whole) };
        // Stray stalls blur a change, and stalls in every run of a side are one: the clearer view counts.
        let (calm_ns, stalls) = calm_times_ns(&blocks, &times_ns);
        let calm = Self { stalls, ..between_runs(calm_ns.split_at(before.len()), of_one_run) };
        Some(if calm.ratio.is_normal() && calm.clarity() > whole.clarity() { calm } else { whole })
    }

    /// The logarithm of the factor that noise passes, up or down, with no more than this probability.
    pub fn margin(&self, false_alarms: f64) -> Option<f64> {
        self.spread.map(|(variance, freedom)| critical_t(false_alarms, freedom) * variance.sqrt())
    }

    fn clarity(&self) -> Option<f64> {
        self.spread.map(|(variance, _)| self.ratio.ln().powi(2) / variance)
    }
}

/// Batch means, paired so that what both runs share, such as a growing cache or changing shapes, is not noise.
fn within_runs(before: &[f64], after: &[f64], whole_ratio: f64) -> Option<Estimate> {
    let calm = calm_blocks(before, after);
    let [before_ns, after_ns] = [before, after].map(|blocks| mean(calm.iter().map(|&at| blocks[at])));
    let residual = |at: usize| after[at] / after_ns - before[at] / before_ns;
    // As in Yuen's test, a stall counts for the spread as the farthest block that was kept.
    let reach = calm.iter().map(|&at| residual(at).abs()).fold(0.0, f64::max);
    let residuals: Vec<_> = (0..before.len()).map(|at| residual(at).clamp(-reach, reach)).collect();
    let squares: f64 = residuals.iter().map(|residual| residual * residual).sum();
    // A slow drift makes neighbouring blocks alike, so that they count as fewer.
    let products: f64 = residuals.windows(2).map(|next| next[0] * next[1]).sum();
    let alike = if squares > 0.0 { (products / squares).clamp(0.0, MAX_AUTOCORRELATION) } else { 0.0 };
    let (kept, stalls) = (calm.len() as u32, (before.len() - calm.len()) as u64);
    let variance = squares / f64::from(kept * (kept - 1)) * (1.0 + alike) / (1.0 - alike);
    let ratio = if stalls == 0 { whole_ratio } else { after_ns / before_ns };
    (ratio.is_normal() && variance.is_finite()).then_some(Estimate {
        ratio,
        spread: Some((variance, kept - 1)),
        stalls,
    })
}

/// All blocks but the few whose ratio stands far from the rest. More than a fifth of them are no accident.
fn calm_blocks(one: &[f64], other: &[f64]) -> Vec<usize> {
    let logs: Vec<_> = one.iter().zip(other).map(|(one, other)| ((other + 1.0) / (one + 1.0)).ln()).collect();
    let middle = median(logs.iter().copied());
    let (all, distance) = (0..logs.len(), |at: usize| (logs[at] - middle).abs());
    let limit = (STALL_DEVIATIONS * 1.4826 * median(all.clone().map(distance))).max(STALL_DISTANCE);
    let calm: Vec<_> = all.clone().filter(|&at| distance(at) <= limit).collect();
    if all.len() - calm.len() <= all.len() / 5 { calm } else { all.collect() }
}

/// Each run's time, had its stalls gone as in the median run; and the number of those.
fn calm_times_ns(runs: &[Vec<f64>], times_ns: &[f64]) -> (Vec<f64>, u64) {
    let usual: Vec<_> = (0..runs[0].len()).map(|at| median(runs.iter().map(|run| run[at]))).collect();
    let mut stalls = 0;
    let calm_ns = |(run, &whole_ns): (&Vec<f64>, &f64)| {
        let calm = calm_blocks(&usual, run);
        stalls += (run.len() - calm.len()) as u64;
        let [usual_ns, own_ns] = [&usual, run].map(|blocks| mean(calm.iter().map(|&at| blocks[at])));
        if calm.len() == run.len() { whole_ns } else { own_ns / usual_ns * mean(usual.iter().copied()) }
    };
    (runs.iter().zip(times_ns).map(calm_ns).collect(), stalls)
}

/// A pooled t-test of the runs' times, relative to their side's mean.
fn between_runs((before, after): (&[f64], &[f64]), within_run: f64) -> Estimate {
    let [before_ns, after_ns] = [before, after].map(|times_ns| mean(times_ns.iter().copied()));
    let squares =
        |times_ns: &[f64], mean_ns: f64| times_ns.iter().map(|ns| (ns / mean_ns - 1.0).powi(2)).sum::<f64>();
    let freedom = (before.len() + after.len() - 2) as f64;
    let seen = (squares(before, before_ns) + squares(after, after_ns)) / freedom;
    let assumed = ASSUMED_DRIFT.powi(2) + within_run;
    // Runs that spread more than was assumed speak for themselves.
    let weight = ASSUMED_RUNS * (assumed / seen).min(1.0);
    let variance = seen.max((seen * freedom + assumed * weight) / (freedom + weight));
    let variance = variance * (1.0 / before.len() as f64 + 1.0 / after.len() as f64);
    Estimate { ratio: after_ns / before_ns, spread: Some((variance, (freedom + weight) as u32)), stalls: 0 }
}
