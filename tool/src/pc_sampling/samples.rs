//! Turns the buffer's records into rows. It never takes the registry's lock: the SDK's threads wait for it.

use std::sync::atomic::{AtomicU64, Ordering};

use rocprof_sys::{BufferHandler, BufferRecord, Sample, SampleRecord};
use roctape_collector::format::tables::{LossCause, PcSample};

use super::dispatches::Found;
use super::{Sampler, lock, sampler};
use crate::fault::guarded;
use crate::{code_objects, control, filters, thread};

pub static INVALID: AtomicU64 = AtomicU64::new(0);

pub struct Receiver {
    device: u64,
    /// Those that have been counted.
    dropped: AtomicU64,
}

impl Receiver {
    pub fn of(device: u64) -> Self {
        Self { device, dropped: 0.into() }
    }
}

impl BufferHandler for Receiver {
    fn handle(&self, records: &[&BufferRecord], dropped: u64) {
        if let Some(sampler) = sampler().filter(|_| !control::is_over()) {
            (self.dropped.fetch_max(dropped, Ordering::Relaxed)..dropped)
                .for_each(|_| thread::count_loss(LossCause::SdkBuffer));
            guarded(|| receive(sampler, records, self.device));
        }
    }
}

fn receive(sampler: &Sampler, records: &[&BufferRecord], device: u64) {
    thread::current().produce(|producer| producer.count_samples(records.len() as u64));
    // Neighbours mostly share their dispatch and their code object, which saves both locks.
    let (mut last_dispatch, mut last_object) = (None, None);
    for record in records {
        let sample = match sampler.sdk.version.read_sample(record) {
            SampleRecord::Valid(sample) => sample,
            SampleRecord::Invalid => {
                INVALID.fetch_add(1, Ordering::Relaxed);
                continue;
            }
            SampleRecord::Unreadable => {
                thread::count_loss(LossCause::ShortRecord);
                continue;
            }
        };
        let find = |id| remembered(&mut last_dispatch, id, |id| lock(&sampler.dispatches).find(id));
        let symbol = match sample.dispatch.map(find) {
            Some(Found::Recorded(symbol)) => Some(symbol),
            Some(Found::Forgotten) => {
                thread::count_loss(LossCause::TooManyOpen);
                continue;
            }
            None if records_every_kernel() => None,
            Some(Found::LeftOut) | None => continue,
        };
        sample.place.inspect(|&(id, _)| remembered(&mut last_object, id, code_objects::want));
        record_sample(&sample, symbol, device);
    }
}

/// Only then can a sample without a dispatch be known to belong in the trace.
fn records_every_kernel() -> bool {
    control::GATE.load(Ordering::Relaxed) == control::RECORDING && !filters::filters_kernels()
}

fn remembered<T: Copy>(last: &mut Option<(u64, T)>, key: u64, find: impl FnOnce(u64) -> T) -> T {
    last.insert(last.filter(|&(last_key, _)| last_key == key).unwrap_or_else(|| (key, find(key)))).1
}

fn record_sample(sample: &Sample, symbol: Option<u64>, device: u64) {
    let issue = sample.issue;
    thread::current().produce(|producer| {
        producer.row(|texts| PcSample {
            time_ns: sample.time_ns,
            kernel: sample.dispatch,
            symbol,
            device: Some(device),
            code_object: sample.place.map(|(id, _)| id),
            offset: sample.place.map(|(_, offset)| offset),
            exec_mask: sample.exec_mask,
            issued: issue.map(|issue| issue.is_issued.into()),
            instruction_type: issue.and_then(|issue| texts.add(issue.instruction_type?)),
            stall_reason: issue.and_then(|issue| texts.add(issue.stall_reason?)),
            waves: issue.map(|issue| issue.waves.into()),
            ..PcSample::default()
        });
    });
}
