//! What comes before the events.

use std::collections::BTreeMap;
use std::io::{self, Write};

use roctape_collector::format::tables::{DeviceKind, SourceState, key};
use serde_json::{Value, json};

use crate::model::{Device, Process, Trace};

/// A GPU's number in `args.device` and `deviceProperties`.
pub(super) fn device_number(process: &Process, id: u64) -> u64 {
    process.devices.get(&id).and_then(|known| known.row.index).unwrap_or(id)
}

pub(super) fn write(trace: &Trace, pids: &[u64], out: &mut dyn Write) -> io::Result<()> {
    let processes: Vec<_> =
        trace.processes().iter().zip(pids).map(|(process, &pid)| about(process, pid)).collect();
    let own = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "simulated": trace.is_simulated(),
        "warnings": trace.problems(),
        "processes": processes,
    });
    writeln!(out, "{{\"roctape\": {own},\n\"schemaVersion\": 1,\n\"displayTimeUnit\": \"ns\",")?;
    if let [only] = trace.processes()
        && let Some(rank) = only.rank()
    {
        // Holistic Trace Analysis searches for this text, space included.
        writeln!(out, "\"distributedInfo\": {{\"rank\": {rank}}},")?;
    }
    if let Some(unix_ns) = trace.processes().iter().find_map(Process::origin_unix_ns) {
        writeln!(out, "\"baseTimeNanoseconds\": {unix_ns},")?;
    }
    write!(out, "\"deviceProperties\": {},\n\"traceEvents\": [", devices(trace))
}

fn about(process: &Process, pid: u64) -> Value {
    let traced = process.sources.iter().filter(|(_, source)| source.state == Some(SourceState::Traced));
    without_unknown(json!({
        "pid": pid,
        "rank": process.rank(),
        "host": process.host(),
        "program": process.property(key::PROGRAM),
        "command": process.property(key::COMMAND),
        "simulated": process.is_simulated(),
        "complete": process.is_complete(),
        "traced": traced.map(|(domain, _)| domain.name()).collect::<Value>(),
        "warnings": process.warnings(),
    }))
}

fn devices(trace: &Trace) -> Value {
    let mut by_number = BTreeMap::new();
    for process in trace.processes() {
        for (&id, device) in
            process.devices.iter().filter(|(_, known)| known.row.kind == Some(DeviceKind::Gpu))
        {
            let number = device_number(process, id);
            by_number.entry(number).or_insert_with(|| properties(number, device));
        }
    }
    by_number.into_values().collect()
}

fn properties(number: u64, device: &Device) -> Value {
    let row = device.row;
    let factors = [row.simds_per_unit, row.waves_per_simd, row.wave_size];
    without_unknown(json!({
        "id": number,
        "name": device.model(),
        "numSms": row.compute_units,
        "warpSize": row.wave_size,
        "maxThreadsPerMultiprocessor": factors.into_iter().try_fold(1u64, |all, factor| all.checked_mul(factor?)),
        "maxSharedMemoryPerMultiProcessor": row.lds_bytes,
    }))
}

fn without_unknown(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
