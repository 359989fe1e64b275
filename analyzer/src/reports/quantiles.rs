//! Percentiles of durations. A few durations are kept as they are, and more become a histogram with 64
//! buckets to each power of two. Either way the result is the same in any order of adding and merging.

use std::mem::replace;

use super::tally::Merge;

/// A bucket is the leading bits of a duration as an `f64`: its exponent and six bits of mantissa.
const DROPPED_BITS: u32 = 52 - 6;
const MIN_BINS: u64 = 16;
const MAX_BINS: u64 = 48;

/// Exact for up to `EXACT` durations, and for more within 1/128 of the true value.
#[derive(Clone, Debug, Default)]
pub struct Quantiles<const EXACT: usize = 128> {
    /// Empty once there is a histogram.
    exact: Vec<u64>,
    /// Counts of the buckets from `first` on, modulo 2¹⁶: there can be a histogram for each of many kernels.
    counts: Vec<u16>,
    first: usize,
    /// A bucket for each time that its count wrapped.
    carries: Vec<u32>,
    /// Zero's bucket lies far from all others.
    zeros: u64,
}

/// Interpolated between the two nearest durations, as NumPy's and DuckDB's continuous quantiles are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Percentiles {
    pub median_ns: f64,
    pub p90_ns: f64,
    pub p99_ns: f64,
    pub is_approximate: bool,
}

/// The durations from `from_ns` up to `to_ns`, which is not among them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bin {
    pub from_ns: u64,
    pub to_ns: u64,
    pub count: u64,
}

/// What a histogram for people shows.
#[derive(Clone, Debug, PartialEq)]
pub struct Distribution {
    pub percentiles: Percentiles,
    /// Those that are not empty, in order. They are about equally wide on a logarithmic axis.
    pub bins: Vec<Bin>,
}

#[inline]
fn bucket(ns: i64) -> usize {
    ((ns as f64).to_bits() >> DROPPED_BITS) as usize
}

/// Buckets narrower than a nanosecond hold one value, to which this rounds down.
fn middle_ns(bucket: usize) -> u64 {
    f64::from_bits((2 * bucket as u64 + 1) << (DROPPED_BITS - 1)) as u64
}

impl<const EXACT: usize> Quantiles<EXACT> {
    /// Adds a duration as recorded. A negative one counts as zero.
    #[inline]
    pub fn add(&mut self, duration_ns: i64) {
        match self.counts.get_mut(bucket(duration_ns).wrapping_sub(self.first)) {
            Some(count) if *count < u16::MAX => *count += 1,
            _ => self.add_slowly(duration_ns.max(0)),
        }
    }

    #[cold]
    fn add_slowly(&mut self, ns: i64) {
        if !self.is_histogram() && self.exact.len() < EXACT {
            return self.exact.push(ns as u64);
        }
        self.become_histogram();
        self.count(bucket(ns), 1);
    }

    fn is_histogram(&self) -> bool {
        !self.counts.is_empty() || self.zeros > 0
    }

    fn become_histogram(&mut self) {
        std::mem::take(&mut self.exact).into_iter().for_each(|ns| self.count(bucket(ns as i64), 1));
    }

    fn count(&mut self, bucket: usize, more: u16) {
        if bucket == 0 {
            self.zeros += u64::from(more);
            return;
        }
        self.cover(bucket);
        let count = &mut self.counts[bucket - self.first];
        let (sum, wrapped) = count.overflowing_add(more);
        *count = sum;
        self.carries.extend(wrapped.then_some(bucket as u32));
    }

    /// Widens the histogram to a bucket, in steps of half a power of two and with no spare capacity.
    fn cover(&mut self, bucket: usize) {
        let step = bucket & !31..(bucket | 31) + 1;
        if self.counts.is_empty() {
            self.first = step.start;
        }
        let old = self.first..self.first + self.counts.len();
        if !old.contains(&bucket) {
            self.first = old.start.min(step.start);
            let mut counts = vec![0; old.end.max(step.end) - self.first];
            counts[old.start - self.first..old.end - self.first].copy_from_slice(&self.counts);
            self.counts = counts;
        }
    }

    /// `None` if there are no durations. Estimates are kept within the least and the greatest of them.
    pub fn percentiles(mut self, min_ns: u64, max_ns: u64) -> Option<Percentiles> {
        let ranks = self.ranks();
        let count = ranks.last().map_or(self.exact.len() as u64, |&(through, _)| through);
        let last = u128::from(count.checked_sub(1)?);
        let is_approximate = self.is_histogram() && min_ns < max_ns;
        let mut at_rank = |rank: u128| match ranks.iter().find(|&&(through, _)| u128::from(through) > rank) {
            Some(&(_, ns)) => ns.max(min_ns).min(max_ns),
            None => *self.exact.select_nth_unstable(rank as usize).1,
        };
        let [median_ns, p90_ns, p99_ns] = [50, 90, 99].map(|percent| {
            let (rank, hundredths) = (last * percent / 100, last * percent % 100);
            let [below, above] = [rank, (rank + 1).min(last)].map(&mut at_rank).map(u128::from);
            (below * (100 - hundredths) + above * hundredths) as f64 / 100.0
        });
        Some(Percentiles { median_ns, p90_ns, p99_ns, is_approximate })
    }

    /// Bins between the least and the greatest duration. They end where buckets do, so their counts are exact.
    pub fn bins(&self, min_ns: u64, max_ns: u64) -> Vec<Bin> {
        let mut counts: Vec<_> = self.exact.iter().map(|&ns| (ns, 1)).collect();
        let mut before = 0;
        counts
            .extend(self.ranks().iter().map(|&(through, ns)| (ns, through - replace(&mut before, through))));
        let total: u64 = counts.iter().map(|&(_, count)| count).sum();
        if total == 0 {
            return Vec::new();
        }
        let steps = (3 * total.isqrt()).clamp(MIN_BINS, MAX_BINS);
        let (low, high) = (min_ns.max(1) as f64, max_ns as f64 + 1.0);
        let inner =
            (0..steps).map(|step| (low * (high / low).powf(step as f64 / steps as f64)).round() as u64);
        let snap = |ns: u64| match self.is_histogram() {
            true => f64::from_bits((bucket(ns as i64) as u64) << DROPPED_BITS) as u64,
            false => ns,
        };
        let inner = inner.map(snap).filter(|&ns| min_ns < ns && ns <= max_ns);
        let edges: Vec<_> = [min_ns].into_iter().chain(inner).chain([max_ns + 1]).collect();
        let mut bins: Vec<_> =
            edges.windows(2).map(|edge| Bin { from_ns: edge[0], to_ns: edge[1], count: 0 }).collect();
        for (ns, count) in counts {
            bins[edges.partition_point(|&edge| edge <= ns.clamp(min_ns, max_ns)) - 1].count += count;
        }
        bins.into_iter().filter(|bin| bin.count > 0).collect()
    }

    pub fn distribution(self, min_ns: u64, max_ns: u64) -> Option<Distribution> {
        let bins = self.bins(min_ns, max_ns);
        Some(Distribution { percentiles: self.percentiles(min_ns, max_ns)?, bins })
    }

    /// For each bucket of a histogram, the count up to and with it, and its duration.
    fn ranks(&self) -> Vec<(u64, u64)> {
        let mut counts: Vec<_> = self.counts.iter().copied().map(u64::from).collect();
        self.carries.iter().for_each(|&bucket| counts[bucket as usize - self.first] += 1 << 16);
        let zeros = (self.zeros > 0).then_some((self.zeros, 0));
        let mut through = self.zeros;
        let buckets = (self.first..).zip(counts).map(|(bucket, count)| {
            through += count;
            (through, middle_ns(bucket))
        });
        zeros.into_iter().chain(buckets).collect()
    }
}

impl<const EXACT: usize> Merge for Quantiles<EXACT> {
    fn merge(&mut self, other: Self) {
        if other.is_histogram() {
            self.become_histogram();
        }
        let buckets = (other.first..).zip(other.counts).filter(|&(_, count)| count > 0);
        buckets.for_each(|(bucket, count)| self.count(bucket, count));
        other.carries.iter().for_each(|&bucket| self.cover(bucket as usize));
        self.carries.extend(other.carries);
        self.zeros += other.zeros;
        other.exact.into_iter().for_each(|ns| self.add(ns as i64));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn sketch<const EXACT: usize>(parts: &[Vec<i64>]) -> Option<Percentiles> {
        let part = |durations: &Vec<i64>| {
            let mut part = Quantiles::<EXACT>::default();
            durations.iter().for_each(|&ns| part.add(ns));
            part
        };
        let all = parts.iter().flatten().map(|&ns| ns.max(0) as u64);
        super::super::tally::merged(parts.iter().map(part)).percentiles(all.clone().min()?, all.max()?)
    }

    #[test]
    fn counts_past_sixteen_bits_are_kept() {
        let parts = [vec![10; 65_536], vec![10; 40_000], vec![10; 40_000], vec![99; 140_000]];
        let found = sketch::<4>(&parts).unwrap();
        assert_eq!((found.median_ns, found.p90_ns), (10.0, 99.0));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

        #[test]
        fn any_split_gives_the_same_percentiles_within_the_bound(
            parts in prop::collection::vec(
                prop::collection::vec((-1i64 << 58..i64::MAX, 0..64).prop_map(|(ns, shift)| ns >> shift), 1..20),
                1..5,
            )
        ) {
            let mut sorted: Vec<_> = parts.iter().flatten().map(|&ns| i64::max(ns, 0)).collect();
            sorted.sort_unstable();
            let found = sketch::<16>(&parts).unwrap();
            prop_assert_eq!(Some(found), sketch::<16>(std::slice::from_ref(&sorted)));
            prop_assert_eq!(found.is_approximate, sorted.len() > 16);
            let mut whole = Quantiles::<16>::default();
            sorted.iter().for_each(|&ns| whole.add(ns));
            let bins = whole.bins(sorted[0] as u64, sorted[sorted.len() - 1] as u64);
            prop_assert_eq!(bins.iter().map(|bin| bin.count).sum::<u64>(), sorted.len() as u64);
            for Bin { from_ns, to_ns, count } in bins {
                let inside = sorted.iter().filter(|&&ns| (from_ns..to_ns).contains(&(ns as u64)));
                prop_assert_eq!(count, inside.count() as u64);
            }
            for (share, ns) in [(0.5, found.median_ns), (0.9, found.p90_ns), (0.99, found.p99_ns)] {
                let at: f64 = share * (sorted.len() - 1) as f64;
                let [below, above] = [at.floor(), at.ceil()].map(|rank| sorted[rank as usize] as f64);
                let expected = below + (above - below) * at.fract();
                let bound = if found.is_approximate { 1.0 / 128.0 } else { 0.0 } + 1e-9;
                prop_assert!((ns - expected).abs() <= expected * bound, "{ns} for {expected}");
            }
        }
    }
}
