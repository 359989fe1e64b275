//! Holds the samples of any number of gauges in bounded memory.
//!
//! As in a sketch, time is cut into cells whose width is a power of two, and a counter's changes in one
//! cell become one sample. Each counter has its own width, and the one with the most samples gives way.

use super::outline::{Counter, Outline};
use crate::gauges::{self, Gauge, Kernels, Wanted};
use crate::model::{Error, Process, Result, Trace, Window};

/// From its time until the next sample's, a counter is at `last`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sample {
    pub time_ns: u64,
    pub min: f64,
    pub max: f64,
    pub last: f64,
}

impl Sample {
    pub fn absorb(&mut self, later: Self) {
        (self.min, self.max, self.last) = (self.min.min(later.min), self.max.max(later.max), later.last);
    }
}

pub(super) struct Series {
    pub process: usize,
    pub gauge: Gauge,
    /// A cell is 2 to this power wide.
    cell_bits: u32,
    pub samples: Vec<Sample>,
}

impl Series {
    /// Its changes within this long may be merged.
    pub fn cell_ns(&self) -> u64 {
        2u64.saturating_pow(self.cell_bits)
    }

    fn cell(&self, sample: &Sample) -> u64 {
        sample.time_ns.unbounded_shr(self.cell_bits)
    }

    /// Returns whether it is a sample of its own.
    fn push(&mut self, sample: Sample) -> bool {
        let is_apart = self.samples.last().is_none_or(|last| self.cell(last) != self.cell(&sample));
        match self.samples.last_mut() {
            Some(last) if !is_apart => last.absorb(sample),
            _ => self.samples.push(sample),
        }
        is_apart
    }

    fn widen_cells(&mut self) {
        self.cell_bits += 1;
        for sample in std::mem::take(&mut self.samples) {
            self.push(sample);
        }
    }
}

#[derive(Default)]
pub(super) struct Counters {
    /// A counter's id is its position.
    pub series: Vec<Series>,
    sample_count: usize,
}

impl Counters {
    pub fn read(trace: &Trace, window: Window, max_samples: usize) -> Result<Self> {
        Self::read_some(trace, trace.processes(), window, Wanted::All, max_samples)
    }

    pub fn read_some<'t>(
        trace: &'t Trace,
        processes: impl IntoIterator<Item = &'t Process>,
        window: Window,
        wanted: Wanted,
        max_samples: usize,
    ) -> Result<Self> {
        let mut counters = Self::default();
        for process in processes {
            gauges::each_sample_of(
                wanted,
                trace,
                process,
                window,
                Kernels::Overlapping,
                |gauge, time_ns, value| {
                    if time_ns < window.until_ns {
                        counters.add(process.index, gauge, time_ns, value);
                        counters.reduce_to(max_samples);
                    }
                    Ok::<_, Error>(())
                },
            )?;
        }
        Ok(counters)
    }

    fn add(&mut self, process: usize, gauge: &Gauge, time_ns: u64, value: f64) {
        let sample = Sample { time_ns, min: value, max: value, last: value };
        let is_apart = match self.series.last_mut() {
            Some(series) if series.process == process && series.gauge == *gauge => {
                series.samples.last().is_none_or(|before| before.last != value) && series.push(sample)
            }
            _ => {
                self.series.push(Series {
                    process,
                    gauge: gauge.clone(),
                    cell_bits: 0,
                    samples: vec![sample],
                });
                true
            }
        };
        self.sample_count += usize::from(is_apart);
    }

    /// Continues its counters with those of a later stretch, and adds those that it lacks.
    pub fn append(&mut self, later: Self) {
        for series in later.series {
            let Some(own) = self.like(&series) else {
                self.series.push(series);
                continue;
            };
            let since_ns = series.samples.first().map_or(u64::MAX, |first| first.time_ns);
            own.samples.pop_if(|last| last.time_ns >= since_ns);
            own.samples.extend(series.samples);
            own.cell_bits = own.cell_bits.max(series.cell_bits);
        }
        self.recount();
    }

    /// Takes the samples of a newer reading. Counters keep their ids.
    pub fn replace(&mut self, newer: Self) {
        for series in newer.series {
            match self.like(&series) {
                Some(own) => *own = series,
                None => self.series.push(series),
            }
        }
        self.recount();
    }

    fn like(&mut self, other: &Series) -> Option<&mut Series> {
        self.series.iter_mut().find(|own| own.process == other.process && own.gauge == other.gauge)
    }

    fn recount(&mut self) {
        self.sample_count = self.series.iter().map(|series| series.samples.len()).sum();
    }

    pub fn reduce_to(&mut self, max_samples: usize) {
        while self.sample_count > max_samples && !self.is_coarsest() {
            let Some(longest) = self.series.iter_mut().max_by_key(|series| series.samples.len()) else {
                return;
            };
            self.sample_count -= longest.samples.len();
            longest.widen_cells();
            self.sample_count += longest.samples.len();
        }
    }

    pub fn sample_count(&self) -> usize {
        self.sample_count
    }

    /// Whether each counter is down to one sample.
    pub fn is_coarsest(&self) -> bool {
        self.sample_count == self.series.len()
    }

    /// None while nothing is merged.
    pub fn widest_cell_ns(&self) -> Option<u64> {
        let bits = self.series.iter().map(|series| series.cell_bits).max().filter(|&bits| bits > 0)?;
        Some(2u64.saturating_pow(bits))
    }

    /// Lists the counters in their groups, by device.
    pub fn describe(&self, trace: &Trace, outline: &mut Outline) {
        let mut in_order = Vec::from_iter(self.series.iter().enumerate());
        in_order.sort_by_key(|(_, series)| series.gauge.owner);
        for (id, Series { process, gauge, samples, .. }) in in_order {
            let min = samples.iter().map(|sample| sample.min).fold(f64::INFINITY, f64::min);
            let max = samples.iter().map(|sample| sample.max).fold(f64::NEG_INFINITY, f64::max);
            let counter = Counter::new(id, &trace.processes()[*process], gauge, min, max);
            outline.groups[*process].counters.push(counter);
        }
    }
}
