//! A bundle's devices, and their clocks.

use std::ops::Range;

use roctape_collector::format::tables::{self, DeviceKind};

use super::records::Fields;
use crate::import::draft::Run;
use crate::model::Result;

const NS_PER_SECOND: i128 = 1_000_000_000;

#[derive(Default)]
pub struct Device {
    /// Its number in the session that listed it first.
    pub ordinal: u32,
    pub uuid: Option<u128>,
    pub ticks_per_second: Option<u64>,
    /// The name of its session's first record.
    pub driver: String,
    /// Whether a session that has not ended lists it.
    pub is_in_session: bool,
    first_tick: Option<u64>,
    /// A tick, and the host's time in nanoseconds at that tick.
    correlation: Option<(u64, u64)>,
    is_unaligned: bool,
    /// The time of `first_tick` in the trace.
    origin_ns: i128,
}

impl Device {
    pub fn of(item: Fields, driver: &str) -> Self {
        // The rate was appended to the item.
        let has_rate = item.has_flag(4, 1) && item.0.len() >= 40;
        Self {
            ordinal: item.u32(8),
            uuid: item.has_flag(4, 0).then(|| item.u128(16)),
            ticks_per_second: has_rate.then(|| item.u64(32)).filter(|&rate| rate > 0),
            driver: driver.into(),
            ..Self::default()
        }
    }

    /// Whether a later session, which lists `other`, means this device again.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let is_alike = self.uuid == other.uuid
            && self.ticks_per_second == other.ticks_per_second
            && self.driver == other.driver;
        is_alike && !self.is_in_session && (self.uuid.is_some() || self.ordinal == other.ordinal)
    }

    pub fn note_dispatch(&mut self, ticks: Range<u64>) {
        self.first_tick = Some(self.first_tick.unwrap_or(u64::MAX).min(ticks.start));
    }

    pub fn note_correlation(&mut self, item: Fields) {
        self.is_unaligned |= item.has_flag(4, 4);
        if item.has_flag(4, 0) && item.has_flag(4, 1) {
            self.correlation.get_or_insert((item.u64(24), item.u64(32)));
        }
    }

    /// A start and a duration. Both ends round down, so that dispatches that touch never overlap.
    pub fn span_ns(&self, ticks: Range<u64>) -> Option<(u64, i64)> {
        let ns = |tick| i64::try_from(self.origin_ns + self.ns_between(self.first_tick?, tick)?).ok();
        let (start_ns, end_ns) = (ns(ticks.start)?, ns(ticks.end)?);
        Some((start_ns.try_into().ok()?, end_ns - start_ns))
    }

    fn ns_between(&self, from_tick: u64, to_tick: u64) -> Option<i128> {
        let ticks = i128::from(to_tick) - i128::from(from_tick);
        Some((ticks * NS_PER_SECOND).div_euclid(self.ticks_per_second?.into()))
    }

    fn first_host_ns(&self) -> Option<i128> {
        let (tick, host_ns) = self.correlation.filter(|_| !self.is_unaligned)?;
        Some(i128::from(host_ns) + self.ns_between(tick, self.first_tick?)?)
    }
}

/// The ticks of a dispatch event, unless they are invalid by the rule of HRX's own tools.
pub fn ticks_of(dispatch: Fields) -> Option<Range<u64>> {
    let (start, end) = (dispatch.u64(72), dispatch.u64(80));
    (start > 0 && end >= start).then_some(start..end)
}

/// Puts the devices on one time base if the bundle relates all their clocks to the host's.
pub fn align(devices: &mut [Device], run: &mut Run) {
    let is_timed = |device: &&mut Device| device.first_tick.and(device.ticks_per_second).is_some();
    let mut timed: Vec<_> = devices.iter_mut().filter(is_timed).collect();
    match timed.iter().map(|device| device.first_host_ns()).collect::<Option<Vec<_>>>() {
        Some(starts) => {
            let earliest = starts.iter().copied().min().unwrap_or(0);
            timed.iter_mut().zip(starts).for_each(|(device, start)| device.origin_ns = start - earliest);
        }
        None if timed.len() > 1 => run.warn(
            "the bundle does not relate its devices' clocks, so each device starts at 0: \
             durations hold, but not the order of kernels on different devices"
                .into(),
        ),
        None => {}
    }
}

/// A device's id is its position. Its index is its ordinal, or if that is taken the first that is free.
pub fn write(devices: &[Device], run: &mut Run) -> Result<()> {
    let mut taken = std::collections::BTreeSet::new();
    for (id, device) in (0..).zip(devices) {
        let is_gpu =
            ["gpu", "vulkan"].iter().any(|word| device.driver.contains(word)) || device.first_tick.is_some();
        let mut indices = std::iter::once(device.ordinal).chain(0..u32::MAX);
        let index = is_gpu.then(|| indices.find(|&index| taken.insert(index))).flatten().map(u64::from);
        let kind = is_gpu.then_some(DeviceKind::Gpu);
        run.process(None)?.push(&tables::Device { id, kind, index, ..Default::default() })?;
    }
    Ok(())
}
