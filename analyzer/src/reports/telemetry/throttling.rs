//! What a GPU lost to its limits of power and temperature.

use std::collections::{BTreeMap, BTreeSet};

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Reading, sensor};

use super::{energy, gpus_used, owner};
use crate::model::{Level, Result, Trace, Window};

/// One GPU's. The times are of the readings at which it was throttled.
#[derive(Default)]
pub(in crate::reports) struct Throttling {
    pub gpu: String,
    pub readings: u64,
    pub first_ns: Option<u64>,
    pub peak_hz: f64,
    /// The time that each cause held, by what follows `Throttled` in its name.
    causes: BTreeMap<String, f64>,
    /// The time that it was busy, and that times its clock.
    busy_ns: f64,
    cycles: f64,
    moment: Moment,
}

/// What its sensors showed at one reading.
#[derive(Default)]
struct Moment {
    start_ns: u64,
    inside_ns: u64,
    is_throttled: bool,
    clock_hz: Option<f64>,
    busy_percent: Option<f64>,
}

impl Throttling {
    /// Of the GPUs that ran kernels, the one that lost most: the others wait for it.
    pub fn worst(trace: &Trace, window: Window) -> Result<Option<Self>> {
        if !energy::may_have_any(trace) {
            return Ok(None);
        }
        let mut used = BTreeSet::new();
        for process in trace.processes() {
            used.extend(
                gpus_used(trace, process)?
                    .into_iter()
                    .map(|device| (process.host().map(String::from), device)),
            );
        }
        let mut gpus = BTreeMap::<_, Self>::new();
        trace.each_level(trace.scan(Reading::TABLE), window, |level| {
            let key = level.row.device.map(|device| (level.process.host().map(String::from), device));
            if let Some(key) = key.filter(|key| used.contains(key)) {
                let mhz = level.process.devices.get(&key.1).and_then(|device| device.row.clock_mhz);
                let new = || Self {
                    gpu: owner(trace, level),
                    peak_hz: mhz.unwrap_or(0) as f64 * 1e6,
                    ..Self::default()
                };
                gpus.entry(key).or_insert_with(new).add(level);
            }
            Ok(())
        })?;
        gpus.values_mut().for_each(Self::end_moment);
        Ok(gpus.into_values().filter(|gpu| gpu.readings > 0).max_by_key(Self::lost_ns))
    }

    fn add(&mut self, level: &Level) {
        if (level.during.start, level.inside_ns) != (self.moment.start_ns, self.moment.inside_ns) {
            self.end_moment();
            (self.moment.start_ns, self.moment.inside_ns) = (level.during.start, level.inside_ns);
        }
        let value = level.row.value;
        match (level.name, level.name.strip_prefix(sensor::THROTTLED)) {
            (sensor::CLOCK, _) => {
                (self.moment.clock_hz, self.peak_hz) = (Some(value), self.peak_hz.max(value))
            }
            (sensor::BUSY, _) => self.moment.busy_percent = Some(value),
            (_, Some(cause)) if value > 0.0 => {
                self.moment.is_throttled = true;
                *self.causes.entry(cause.into()).or_default() += value / 100.0 * level.inside_ns as f64;
            }
            _ => {}
        }
    }

    fn end_moment(&mut self) {
        let moment = std::mem::take(&mut self.moment);
        if let Some(clock_hz) = moment.clock_hz.filter(|_| moment.is_throttled) {
            let busy_ns = moment.inside_ns as f64 * moment.busy_percent.unwrap_or(100.0) / 100.0;
            (self.busy_ns, self.cycles) = (self.busy_ns + busy_ns, self.cycles + busy_ns * clock_hz);
            self.readings += 1;
            self.first_ns.get_or_insert(moment.start_ns);
        }
    }

    pub fn clock_hz(&self) -> f64 {
        (self.cycles / self.busy_ns).round()
    }

    /// What it would save at its peak clock, if its kernels are bound by that.
    pub fn lost_ns(&self) -> u64 {
        (self.busy_ns - self.cycles / self.peak_hz).round() as u64
    }

    /// The cause that held for longest, such as ` by power`, and for how long.
    pub fn main_cause(&self) -> (&str, f64) {
        let longest = self.causes.iter().max_by(|one, other| one.1.total_cmp(other.1));
        longest.map_or(("", 0.0), |(cause, &ns)| (cause, ns))
    }
}
