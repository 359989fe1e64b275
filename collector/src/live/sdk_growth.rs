//! How fast the SDK's own memory grows. It keeps something of each PC sample, and of each kernel that
//! is launched outside a graph, until exit, and `--keep` cannot bound that.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::control::SdkGrowth;
use crate::units::{bytes, count};

/// As measured: see docs/performance.md and docs/pc-sampling.md.
const BYTES_PER_LAUNCH: u64 = 60;
const BYTES_PER_SAMPLE: u64 = 100;
const PERIOD_NS: u64 = 1_000_000_000;
/// Half a gigabyte a day.
const WARNING_BYTES_PER_HOUR: u64 = 100 * BYTES_PER_LAUNCH * 3600;

#[derive(Debug, Default)]
pub struct Rate {
    total: AtomicU64,
    per_second: AtomicU64,
}

impl Rate {
    pub fn add(&self, count: u64) {
        self.total.fetch_add(count, Ordering::Relaxed);
    }
}

#[derive(Debug, Default)]
pub struct SdkLoad {
    pub launches: Rate,
    pub samples: Rate,
}

impl SdkLoad {
    fn read(&self, figure: fn(&Rate) -> &AtomicU64) -> [u64; 2] {
        [&self.launches, &self.samples].map(|rate| figure(rate).load(Ordering::Relaxed))
    }

    pub fn growth(&self) -> SdkGrowth {
        let size = |[launches, samples]: [u64; 2]| launches * BYTES_PER_LAUNCH + samples * BYTES_PER_SAMPLE;
        let per_second = self.read(|rate| &rate.per_second);
        SdkGrowth {
            launches_per_second: per_second[0],
            bytes_per_hour: size(per_second) * 3600,
            bytes_so_far: size(self.read(|rate| &rate.total)),
        }
    }

    fn warn(&self) {
        let [launches, samples] = self.read(|rate| &rate.per_second);
        let sampling = match samples {
            0 => String::new(),
            _ => format!(", and {} PC samples of about {BYTES_PER_SAMPLE} bytes", count(samples)),
        };
        tracing::warn!(
            "--keep bounds the trace, but rocprofiler-sdk itself keeps about {BYTES_PER_LAUNCH} bytes for each \
             kernel launched outside a graph. At the present {} launches a second{sampling}, this process grows by {} an hour",
            count(launches),
            bytes(self.growth().bytes_per_hour)
        );
    }
}

/// The collector's last look at the counts.
pub struct RateMeter {
    time_ns: u64,
    totals: [u64; 2],
    has_warned: bool,
}

impl RateMeter {
    pub fn new(time_ns: u64) -> Self {
        Self { time_ns, totals: [0; 2], has_warned: false }
    }

    pub fn update(&mut self, load: &SdkLoad, now_ns: u64) {
        let (totals, elapsed_ns) = (load.read(|rate| &rate.total), now_ns.saturating_sub(self.time_ns));
        if totals == [0; 2] {
            // Start-up is no part of the first period.
            self.time_ns = now_ns;
        }
        if elapsed_ns < PERIOD_NS {
            return;
        }
        for (index, rate) in [&load.launches, &load.samples].into_iter().enumerate() {
            let per_second = (totals[index] - self.totals[index]) as f64 * 1e9 / elapsed_ns as f64;
            rate.per_second.store(per_second.round() as u64, Ordering::Relaxed);
        }
        (self.time_ns, self.totals) = (now_ns, totals);
        if load.growth().bytes_per_hour >= WARNING_BYTES_PER_HOUR
            && !std::mem::replace(&mut self.has_warned, true)
        {
            load.warn();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn launches_and_samples_both_count() {
        let (load, mut meter) = (SdkLoad::default(), RateMeter::new(0));
        load.launches.add(20);
        load.samples.add(2000);
        meter.update(&load, 2 * PERIOD_NS);
        let growth = load.growth();
        assert_eq!((growth.launches_per_second, growth.bytes_so_far), (10, 201_200));
        assert_eq!((growth.bytes_per_hour, meter.has_warned), (100_600 * 3600, true));
    }
}
