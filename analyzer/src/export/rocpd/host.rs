//! Calls and ranges, which rocpd calls regions, and marks, which it calls samples.

use std::collections::HashMap;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Call, Mark, Range, RangeKind, stream};
use rusqlite::params;
use serde_json::{Value, json};

use super::sink::{Sink, bits, extdata, time};
use crate::export::Result;
use crate::export::range_index::{self, path_key};
use crate::model::Batch;
use crate::sdk_names::{self, RANGES as MARKERS};

/// Leaves room for the ids of ranges, which follow those of calls.
const MAX_CALL_ID: u64 = 1 << 62;

/// A call's typed columns under HIP's names for them: type, name and value.
fn typed_arguments(
    call: &Call,
    function: &str,
) -> impl Iterator<Item = (&'static str, &'static str, String)> {
    let hex = |value: Option<u64>| value.map(|value| format!("{value:#x}"));
    let is_transfer = function.contains("Memcpy") || function.contains("Memset");
    let (address, bytes) = if is_transfer { ("dst", "sizeBytes") } else { ("ptr", "size") };
    let value = match function {
        _ if function.starts_with("hipGraph") => ("hipGraphExec_t", "graphExec", hex(call.value)),
        "hipSetDevice" => ("int", "deviceId", call.value.map(|ordinal| ordinal.to_string())),
        _ => ("unsigned int", "flags", call.value.map(|flags| flags.to_string())),
    };
    let kind = call.direction.map(|direction| sdk_names::copy_kind(direction).into());
    // `hipStreamPerThread` is 2.
    let handle = call.stream.map(|handle| stream::owner(handle).map_or(handle, |_| 2));
    [
        ("void*", address, hex(call.address)),
        ("void*", "src", hex(call.source_address)),
        ("size_t", bytes, call.bytes.map(|bytes| bytes.to_string())),
        ("hipMemcpyKind", "kind", kind),
        value,
        ("hipEvent_t", "event", hex(call.event)),
        ("hipStream_t", "stream", hex(handle)),
    ]
    .into_iter()
    .filter_map(|(kind, name, value)| Some((kind, name, value?)))
}

impl Sink<'_> {
    pub(super) fn write_host_events(&mut self) -> Result<()> {
        let mut last_id = 0;
        self.each(|sink, batch, call| sink.write_call(batch, call).map(|id| last_id = id.max(last_id)))?;
        // Of two ranges that span the same time, readers take the one with the lower id for the outer.
        let ranges = time(self.process.row_count(Range::TABLE));
        self.each(|sink, batch, range: Range| {
            last_id += 1;
            let depth = batch.texts.depth(range.name).saturating_sub(1) as i64;
            sink.write_range(batch, range, last_id + depth * ranges)
        })?;
        let mut tracks = HashMap::new();
        self.each(|sink, batch, mark| sink.write_mark(batch, mark, &mut tracks))
    }

    fn write_region(
        &mut self,
        span: (i64, i64),
        thread: i64,
        name: &str,
        event: i64,
        saved: Value,
    ) -> Result<()> {
        let name = self.string(name)?;
        let values = params![thread, span.0, span.1, name, event, extdata(saved)];
        self.insert("region", "tid start end name_id event_id extdata", values).map(drop)
    }

    /// Returns its correlation id.
    fn write_call(&mut self, batch: &Batch, call: Call) -> Result<i64> {
        let (process, id) = (self.process, bits(call.id.filter(|id| *id < MAX_CALL_ID)).unwrap_or(0));
        let function = process.operation_name(call.operation);
        let domain = process.operations.get(&call.operation).and_then(|known| known.domain);
        let event = self.event(sdk_names::api_name(domain), [id, 0], None)?;
        self.connection.prepare_cached("REPLACE INTO temp.calls VALUES (?)")?.execute([id])?;

        let text = batch.texts.get(call.args_entry);
        let lines = text.into_iter().flat_map(str::lines).filter_map(|line| line.split_once('='));
        let typed = typed_arguments(&call, &function).filter(|_| text.is_none());
        let arguments = lines.map(|(name, value)| ("", name, value.to_owned()));
        for (position, (kind, name, value)) in (0..).zip(arguments.chain(typed.map(|typed| typed as _))) {
            let stream = self.stream(call.stream.filter(|_| name == "stream"))?;
            let values = params![event, position, kind, name, value, extdata(json!({ "stream_id": stream }))];
            self.insert("arg", "event_id position type name value extdata", values)?;
        }
        let saved = json!({
            "result": call.result,
            "capturing": call.capturing,
            "outputs": text.is_none() && (function.contains("Create") || function.contains("lloc")),
            "no_kernel": self.launched_nothing(&call),
        });
        let (span, thread) = (self.span(&call), self.thread(call.thread)?);
        self.write_region(span, thread, &function, event, saved).map(|()| id)
    }

    /// Whether it may be one of the launches that the trace warns of.
    fn launched_nothing(&self, call: &Call) -> bool {
        call.kernels == Some(0)
            && self.process.operation_name(call.operation).contains("Launch")
            && self.process.doubts().launches_without_kernels > 0
    }

    fn write_range(&mut self, batch: &Batch, range: Range, id: i64) -> Result<()> {
        range_index::add(self.connection, &range, path_key(batch, range.name), id)?;
        let range = self.process.clip_range(range, self.window);
        let (span, thread) = (self.span(&range), self.thread(range.thread)?);
        let is_start_stop = range.kind == Some(RangeKind::StartStop);
        let event =
            self.event(MARKERS, [id, 0], Some(batch.texts.get(range.name).unwrap_or("unknown range")))?;
        let function = if is_start_stop { "roctxProcessRangeA" } else { "roctxThreadRangeA" };
        let saved = json!({ "cut_start": range.cut_start, "cut_end": range.cut_end });
        self.write_region(span, thread, function, event, saved)
    }

    /// `tracks` has each thread's track.
    fn write_mark(&mut self, batch: &Batch, mark: Mark, tracks: &mut HashMap<i64, i64>) -> Result<()> {
        let (thread, name) = (self.thread(mark.thread)?, self.string(MARKERS)?);
        let track = match tracks.get(&thread) {
            Some(&track) => track,
            None => {
                *tracks.entry(thread).or_insert(self.insert("track", "tid name_id", params![thread, name])?)
            }
        };
        let event = self.event(MARKERS, [0, 0], Some(batch.texts.get(mark.name).unwrap_or_default()))?;
        let (timestamp, _) = self.cover(time(mark.time_ns), time(mark.time_ns));
        self.insert("sample", "track_id timestamp event_id", params![track, timestamp, event]).map(drop)
    }
}
