//! How fast the SDK's own memory grows. It keeps an id for each kernel that is launched outside a
//! graph, until exit, and `--keep` cannot bound that.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::control::SdkGrowth;
use crate::units::{bytes, count};

/// As measured: see docs/performance.md.
const BYTES_PER_LAUNCH: u64 = 60;
const PERIOD_NS: u64 = 1_000_000_000;
/// Half a gigabyte a day.
const WARNING_RATE: u64 = 100;

#[derive(Debug, Default)]
pub struct LaunchRate {
    launches: AtomicU64,
    per_second: AtomicU64,
}

impl LaunchRate {
    pub fn count(&self) {
        self.launches.fetch_add(1, Ordering::Relaxed);
    }

    pub fn growth(&self) -> SdkGrowth {
        let launches_per_second = self.per_second.load(Ordering::Relaxed);
        SdkGrowth {
            launches_per_second,
            bytes_per_hour: launches_per_second * BYTES_PER_LAUNCH * 3600,
            bytes_so_far: self.launches.load(Ordering::Relaxed) * BYTES_PER_LAUNCH,
        }
    }
}

/// The collector's last look at the count.
pub struct RateMeter {
    time_ns: u64,
    launches: u64,
    has_warned: bool,
}

impl RateMeter {
    pub fn new(time_ns: u64) -> Self {
        Self { time_ns, launches: 0, has_warned: false }
    }

    pub fn update(&mut self, rate: &LaunchRate, now_ns: u64) {
        let (launches, elapsed_ns) =
            (rate.launches.load(Ordering::Relaxed), now_ns.saturating_sub(self.time_ns));
        if launches == 0 {
            // Start-up is no part of the first period.
            self.time_ns = now_ns;
        }
        if elapsed_ns < PERIOD_NS {
            return;
        }
        let per_second = ((launches - self.launches) as f64 * 1e9 / elapsed_ns as f64).round() as u64;
        rate.per_second.store(per_second, Ordering::Relaxed);
        (self.time_ns, self.launches) = (now_ns, launches);
        if per_second >= WARNING_RATE && !std::mem::replace(&mut self.has_warned, true) {
            tracing::warn!(
                "--keep bounds the trace, but rocprofiler-sdk itself keeps about {BYTES_PER_LAUNCH} bytes for each \
                 kernel launched outside a graph. At the present {} launches a second, this process grows by {} an hour",
                count(per_second),
                bytes(rate.growth().bytes_per_hour)
            );
        }
    }
}
