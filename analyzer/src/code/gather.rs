//! Adds up one process's samples and thread traces by the instruction, as its rows name it.

use hashbrown::HashMap;
use roctape_collector::format::Row;
use roctape_collector::format::tables::{DeviceKind, Kernel, PcSample, TracedInstruction, UntimedKernel};

use super::weight::{Traced, Weight};
use crate::model::{Batch, Process, Result, Scan, Trace, Window};

const REASON_PREFIX: &str = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_";

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub symbol: Option<u64>,
    pub code_object: Option<u64>,
    pub offset: Option<u64>,
    pub instruction: Option<String>,
    pub source: Option<String>,
}

#[derive(Default)]
pub(super) struct Count {
    /// Its lanes are the first 32, and its wave size is the device's.
    pub weight: Weight,
    /// In waves of 32, these bits of the mask are no lanes and may hold anything.
    pub upper_lanes: u64,
}

pub(super) type Counts = HashMap<Site, Count>;

/// The symbols and devices of dispatches that pass the filter.
type Dispatches = HashMap<u64, Option<(u64, Option<u64>)>>;

pub(super) fn gather(trace: &Trace, process: &Process, window: Window) -> Result<Counts> {
    let mut counts = Counts::new();
    for (site, part) in samples(trace, process, window)?.into_iter().flatten() {
        let count = counts.entry(site).or_default();
        count.weight.add(&part.weight);
        count.upper_lanes += part.upper_lanes;
    }
    if !is_by_dispatch(trace) {
        let traced = trace.scan(TracedInstruction::TABLE).of_process(process);
        traced.all_columns().for_each(|batch| add_traced(&mut counts, batch))?;
    }
    Ok(counts)
}

/// Whether the filter asks what only a dispatch can tell.
pub(super) fn is_by_dispatch(trace: &Trace) -> bool {
    trace.filter().range.is_some() || trace.filter().gpus.is_some()
}

fn samples(trace: &Trace, process: &Process, window: Window) -> Result<Vec<Counts>> {
    let filter = trace.filter();
    let needs_dispatch =
        |sample: &PcSample| filter.range.is_some() || filter.gpus.is_some() && sample.device.is_none();
    let is_wanted = |device: u64| {
        let index = process.devices.get(&device).and_then(|known| known.row.index);
        filter.gpus.as_ref().is_none_or(|gpus| index.is_some_and(|index| gpus.contains(index)))
    };
    let scan = trace.scan(PcSample::TABLE).of_process(process).starting_in(window).unfiltered();
    let dispatches =
        dispatches(trace, process, scan.clone(), |it| it.symbol.is_none() || needs_dispatch(it))?;
    scan.all_columns().fold(Counts::new, |counts, batch| {
        let mut by_ids = HashMap::<_, [u64; 3]>::new();
        for sample in batch.rows::<PcSample>() {
            let dispatch = sample.kernel.and_then(|id| *dispatches.get(&id)?);
            if dispatch.is_none() && needs_dispatch(&sample) || sample.device.is_some_and(|it| !is_wanted(it))
            {
                continue;
            }
            let symbol = sample.symbol.or(dispatch.map(|(symbol, _)| symbol));
            let device = sample.device.or(dispatch.and_then(|(_, device)| device));
            let PcSample {
                code_object, offset, instruction, source, issued, stall_reason, exec_mask, ..
            } = sample;
            let key = (symbol, device, code_object, offset, [instruction, source, stall_reason], issued);
            let [samples, lower, upper] = by_ids.entry(key).or_default();
            *samples += 1;
            *lower += u64::from((exec_mask as u32).count_ones());
            *upper += u64::from((exec_mask >> 32).count_ones());
        }
        for ((symbol, device, code_object, offset, texts, issued), [samples, lanes, upper]) in by_ids {
            let [instruction, source, reason] = texts.map(|id| batch.texts.get(id).map(String::from));
            let reason = reason.map(|word| word.trim_start_matches(REASON_PREFIX).to_ascii_lowercase());
            let count = counts.entry(Site { symbol, code_object, offset, instruction, source }).or_default();
            count.upper_lanes += upper;
            count.weight.add(&Weight {
                samples,
                lanes,
                wave_size: wave_size(process, device),
                stochastic: issued.map_or(0, |_| samples),
                issued: issued.filter(|&issued| issued != 0).map_or(0, |_| samples),
                // The hardware leaves a reason in samples that did issue, too.
                stalls: reason
                    .filter(|_| issued == Some(0))
                    .map(|reason| (reason, samples))
                    .into_iter()
                    .collect(),
                traced: None,
            });
        }
    })
}

/// The device's, or else what all of the process's GPUs have.
fn wave_size(process: &Process, device: Option<u64>) -> Option<u64> {
    let gpus =
        process.devices.values().map(|known| known.row).filter(|row| row.kind == Some(DeviceKind::Gpu));
    let mut sizes = gpus.filter(|row| device.is_none_or(|id| id == row.id)).map(|row| row.wave_size);
    sizes.next()?.filter(|&first| sizes.all(|size| size == Some(first)))
}

/// Those of the samples that `is_needed` picks.
fn dispatches(
    trace: &Trace,
    process: &Process,
    samples: Scan,
    is_needed: impl Fn(&PcSample) -> bool,
) -> Result<Dispatches> {
    let mut dispatches = Dispatches::new();
    samples.columns(&["kernel", "symbol", "device"]).for_each(|batch| {
        let ids = batch.rows::<PcSample>().filter(&is_needed).filter_map(|sample| sample.kernel);
        ids.for_each(|id| _ = dispatches.insert(id, None));
    })?;
    if dispatches.is_empty() {
        return Ok(dispatches);
    }
    let untimed = trace.filter().range.is_none().then_some(UntimedKernel::TABLE);
    for table in [Kernel::TABLE].into_iter().chain(untimed) {
        trace.scan(table).of_process(process).columns(&["id", "symbol", "device"]).for_each(|batch| {
            let facts = batch.column::<u64>("symbol").zip(batch.column::<Option<u64>>("device"));
            for (id, facts) in batch.column::<Option<u64>>("id").zip(facts) {
                if let Some(wanted) = id.and_then(|id| dispatches.get_mut(&id)) {
                    *wanted = Some(facts);
                }
            }
        })?;
    }
    Ok(dispatches)
}

fn add_traced(counts: &mut Counts, batch: &Batch) {
    for row in batch.rows::<TracedInstruction>() {
        let [instruction, source] =
            [row.instruction, row.source].map(|id| batch.texts.get(id).map(String::from));
        let site = Site {
            symbol: row.symbol,
            code_object: row.code_object,
            offset: row.offset,
            instruction,
            source,
        };
        let traced = Traced {
            hits: row.hits.into(),
            latency_cycles: row.latency_cycles.into(),
            stall_cycles: row.stall_cycles.into(),
            idle_cycles: row.idle_cycles.into(),
        };
        counts.entry(site).or_default().weight.add(&Weight { traced: Some(traced), ..Weight::default() });
    }
}
