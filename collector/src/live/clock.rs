//! Threads stamp records in ticks, the cheapest steady clock there is. The collector turns ticks
//! into nanoseconds of `CLOCK_BOOTTIME`, the SDK's clock, along a line that it keeps measuring.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// The CPU's time stamp counter.
    Counter,
    /// Ticks are nanoseconds already.
    Boottime,
}

impl Clock {
    /// The kernel keeps the counter as its own clock source only while it is steady and the same on all cores.
    pub fn best() -> Self {
        let source = std::fs::read("/sys/devices/system/clocksource/clocksource0/current_clocksource");
        if cfg!(target_arch = "x86_64") && source.is_ok_and(|name| name == b"tsc\n") {
            Self::Counter
        } else {
            Self::Boottime
        }
    }

    #[inline]
    pub fn ticks(self) -> u64 {
        #[cfg(target_arch = "x86_64")]
        if self == Self::Counter {
            // SAFETY: every x86-64 CPU has the instruction.
            return unsafe { std::arch::x86_64::_rdtsc() };
        }
        now_ns()
    }

    /// Both clocks at one moment: the tightest of a few tries, since any one may be interrupted.
    pub fn reading(self) -> Reading {
        let attempt = |_| {
            let (before, ns, after) = (self.ticks(), now_ns(), self.ticks());
            let spread = after.wrapping_sub(before);
            (spread, Reading { ticks: if self == Self::Boottime { ns } else { before + spread / 2 }, ns })
        };
        (0..4).map(attempt).min_by_key(|&(spread, _)| spread).expect("there are attempts").1
    }
}

/// The time on the trace's clock.
pub fn now_ns() -> u64 {
    read_ns(libc::CLOCK_BOOTTIME)
}

pub fn read_ns(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub ticks: u64,
    pub ns: u64,
}

/// A line through the latest reading and one that is old enough to make their noise negligible,
/// yet recent enough to follow NTP's corrections.
#[derive(Debug)]
pub struct Converter {
    older: Reading,
    next_older: Reading,
    latest: Reading,
    ns_per_tick: f64,
}

impl Converter {
    const BASELINE_NS: u64 = 500_000_000;

    pub fn new(first: Reading) -> Self {
        Self { older: first, next_older: first, latest: first, ns_per_tick: 1.0 }
    }

    pub fn update(&mut self, now: Reading) {
        if now.ns.saturating_sub(self.next_older.ns) > Self::BASELINE_NS {
            self.older = std::mem::replace(&mut self.next_older, now);
        }
        if now.ticks > self.older.ticks {
            self.ns_per_tick =
                now.ns.saturating_sub(self.older.ns) as f64 / (now.ticks - self.older.ticks) as f64;
        }
        self.latest = now;
    }

    /// The reading to start another converter from.
    pub fn baseline(&self) -> Reading {
        self.older
    }

    pub fn now_ns(&self) -> u64 {
        self.latest.ns
    }

    #[inline]
    pub fn ns(&self, ticks: u64) -> u64 {
        let ahead = ticks.wrapping_sub(self.latest.ticks) as i64;
        self.latest.ns.saturating_add_signed((ahead as f64 * self.ns_per_tick) as i64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_between_two_readings_are_interpolated() {
        let mut converter = Converter::new(Reading { ticks: 4_000, ns: 1_000_000 });
        converter.update(Reading { ticks: 8_000, ns: 1_002_000 });
        assert_eq!([4_000, 5_000, 8_000].map(|ticks| converter.ns(ticks)), [1_000_000, 1_000_500, 1_002_000]);
    }

    #[test]
    fn a_changed_rate_is_followed() {
        let mut converter = Converter::new(Reading { ticks: 0, ns: 0 });
        let second = 1_000_000_000;
        converter.update(Reading { ticks: 2 * second, ns: second });
        converter.update(Reading { ticks: 6 * second, ns: 2 * second });
        assert_eq!(converter.ns(5 * second), 1_750_000_000);
    }
}
