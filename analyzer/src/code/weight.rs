//! What was measured at an instruction, or at any set of them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub(crate) struct Weight {
    pub samples: u64,
    /// The active lanes of all samples together.
    pub lanes: u64,
    pub wave_size: Option<u64>,
    /// The samples that say whether their wave issued.
    pub stochastic: u64,
    pub issued: u64,
    /// Those that did not issue, by their reason.
    pub stalls: BTreeMap<String, u64>,
    pub traced: Option<Traced>,
}

/// A thread trace's totals over its waves.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traced {
    pub hits: u128,
    pub latency_cycles: u128,
    pub stall_cycles: u128,
    pub idle_cycles: u128,
}

/// What shares are shares of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Measure {
    Samples,
    Latency,
}

impl Weight {
    pub fn sum<'a>(weights: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        weights.into_iter().for_each(|weight| sum.add(weight));
        sum
    }

    pub fn add(&mut self, other: &Self) {
        self.samples += other.samples;
        self.lanes += other.lanes;
        self.wave_size = self.wave_size.max(other.wave_size);
        self.stochastic += other.stochastic;
        self.issued += other.issued;
        for (reason, samples) in &other.stalls {
            *self.stalls.entry(reason.clone()).or_default() += samples;
        }
        if let Some(other) = other.traced {
            let own = self.traced.get_or_insert_default();
            own.hits += other.hits;
            own.latency_cycles += other.latency_cycles;
            own.stall_cycles += other.stall_cycles;
            own.idle_cycles += other.idle_cycles;
        }
    }

    /// Of a whole: samples, unless it has only thread traces.
    pub fn measure(&self) -> Measure {
        if self.samples == 0 && self.traced.is_some() { Measure::Latency } else { Measure::Samples }
    }

    pub fn amount(&self, measure: Measure) -> u128 {
        match measure {
            Measure::Samples => self.samples.into(),
            Measure::Latency => self.traced.map_or(0, |traced| traced.latency_cycles),
        }
    }

    /// For sorting, the heaviest first.
    pub fn rank(&self) -> Reverse<[u128; 2]> {
        Reverse([Measure::Samples, Measure::Latency].map(|measure| self.amount(measure)))
    }

    /// Unknown for what only a thread trace saw, among samples.
    pub fn percent_of(&self, whole: &Self) -> Option<f64> {
        let measure = whole.measure();
        let all = whole.amount(measure);
        (all > 0 && (measure == self.measure() || self.traced.is_none()))
            .then(|| 100.0 * self.amount(measure) as f64 / all as f64)
    }

    pub fn active_lanes(&self) -> Option<f64> {
        (self.samples > 0).then(|| self.lanes as f64 / self.samples as f64)
    }

    /// `47.5/64`.
    pub fn lanes_label(&self) -> Option<String> {
        let of = self.wave_size.map(|size| format!("/{size}")).unwrap_or_default();
        self.active_lanes().map(|lanes| format!("{lanes:.1}{of}"))
    }

    pub fn issued_percent(&self) -> Option<f64> {
        (self.stochastic > 0).then(|| 100.0 * self.issued as f64 / self.stochastic as f64)
    }

    /// The most common first.
    pub fn stall_counts(&self) -> Vec<(String, u64)> {
        let mut counts = Vec::from_iter(self.stalls.clone());
        counts.sort_by_key(|&(_, samples)| Reverse(samples));
        counts
    }

    /// The most common reason, with its share of the stochastic samples: `waitcnt 80%`.
    pub fn stall_label(&self) -> Option<String> {
        let (reason, samples) = self.stall_counts().into_iter().next()?;
        Some(format!("{reason} {:.0}%", 100.0 * samples as f64 / self.stochastic as f64))
    }
}
