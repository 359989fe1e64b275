"""Reads a Perfetto trace with Perfetto's own schema, and prints its slices, flows and counters as JSON.

It replays the packets by the trace processor's rules, and fails where that would count an import error.
"""

import json
import sys
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from typing import Any

schema = import_module("perfetto.protos.perfetto.trace.perfetto_trace_pb2")
Packet, Event = schema.TracePacket, schema.TrackEvent
MAX_DEPTH = 255


def parse(data: bytes) -> Any:
    trace = schema.Trace.FromString(data)
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size == len(data), "a field is unknown, or not encoded as the schema says"
    return trace


class Reader:
    def __init__(self) -> None:
        self.tracks: dict[int, list[str]] = {}
        self.counter_tracks: set[int] = set()
        self.interned: dict[tuple[str, int], str] | None = None
        self.clears = 0
        self.events: list[tuple[int, Any, dict[str, Any]]] = []

    def read(self, packet: Any) -> None:
        assert packet.trusted_packet_sequence_id == 1
        if packet.sequence_flags & Packet.SEQ_INCREMENTAL_STATE_CLEARED:
            self.interned = {}
            self.clears += 1
        assert self.interned is not None, "the sequence does not begin by clearing its state"
        for pool, entries in packet.interned_data.ListFields():
            for entry in entries:
                assert entry.iid and (pool.name, entry.iid) not in self.interned
                self.interned[pool.name, entry.iid] = (
                    entry.name if hasattr(entry, "name") else entry.str.decode()
                )
        if packet.HasField("track_descriptor"):
            self.declare(packet.track_descriptor)
        else:
            assert packet.HasField("timestamp") and packet.sequence_flags & Packet.SEQ_NEEDS_INCREMENTAL_STATE
            self.events.append((packet.timestamp, packet.track_event, self.resolve(packet.track_event)))

    def declare(self, track: Any) -> None:
        assert track.uuid and track.uuid not in self.tracks
        if track.HasField("process"):
            path = [f"{track.process.process_name} {track.process.pid}"]
        elif track.HasField("thread"):
            (process,) = {
                path[0] for path in self.tracks.values() if path[0].endswith(f" {track.thread.pid}")
            }
            path = [process, f"{track.thread.thread_name} {track.thread.tid}"]
        else:
            path = [*(self.tracks[track.parent_uuid] if track.parent_uuid else []), track.name]
        self.tracks[track.uuid] = path
        if track.HasField("counter"):
            self.counter_tracks.add(track.uuid)

    def resolve(self, event: Any) -> dict[str, Any]:
        assert self.interned is not None
        assert (event.type == Event.TYPE_COUNTER) == (event.track_uuid in self.counter_tracks)
        found: dict[str, Any] = {"track": self.tracks[event.track_uuid], "uuid": event.track_uuid, "args": {}}
        if event.type in (Event.TYPE_SLICE_BEGIN, Event.TYPE_INSTANT):
            found["name"] = self.interned["event_names", event.name_iid]
            found["category"] = self.interned["event_categories", event.category_iids[0]]
        for annotation in event.debug_annotations:
            value = getattr(annotation, annotation.WhichOneof("value"))
            if annotation.HasField("string_value_iid"):
                value = self.interned["debug_annotation_string_values", value]
            found["args"][self.interned["debug_annotation_names", annotation.name_iid]] = value
        return found


def replay(events: list[tuple[int, Any, dict[str, Any]]]) -> dict[str, Any]:
    slices: list[dict[str, Any]] = []
    flows: list[tuple[int, int]] = []
    counters: dict[str, list[tuple[int, float]]] = defaultdict(list)
    stacks: dict[int, list[dict[str, Any]]] = defaultdict(list)
    open_flows: dict[int, int] = {}
    for time, event, found in sorted(events, key=lambda entry: entry[0]):
        stack = stacks[event.track_uuid]
        if event.type == Event.TYPE_COUNTER:
            counters[" / ".join(found["track"])].append((time, event.double_counter_value))
        elif event.type == Event.TYPE_SLICE_END:
            ended = stack.pop()
            ended["dur"] = time - ended["ts"]
        else:
            assert len(stack) < MAX_DEPTH and not any(flow in open_flows for flow in event.flow_ids)
            open_flows.update((flow, len(slices)) for flow in event.flow_ids)
            flows.extend((open_flows.pop(flow), len(slices)) for flow in event.terminating_flow_ids)
            slices.append(found | {"ts": time, "dur": 0, "depth": len(stack)})
            if event.type == Event.TYPE_SLICE_BEGIN:
                stack.append(slices[-1])
    assert not open_flows and not any(stacks.values()), "a flow or a slice has no end"
    return {"slices": slices, "flows": flows, "counters": counters}


def main() -> None:
    reader = Reader()
    for packet in parse(Path(sys.argv[1]).read_bytes()).packet:
        reader.read(packet)
    print(json.dumps(replay(reader.events) | {"clears": reader.clears}))


if __name__ == "__main__":
    main()
