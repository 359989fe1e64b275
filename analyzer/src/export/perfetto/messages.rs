//! The part of Perfetto's `perfetto_trace.proto` that we write.

use prost::Message;

pub const SEQ_INCREMENTAL_STATE_CLEARED: u32 = 1;
pub const SEQ_NEEDS_INCREMENTAL_STATE: u32 = 2;

pub const TYPE_SLICE_BEGIN: u32 = 1;
pub const TYPE_SLICE_END: u32 = 2;
pub const TYPE_INSTANT: u32 = 3;
pub const TYPE_COUNTER: u32 = 4;

pub const UNIT_COUNT: u32 = 2;
pub const UNIT_SIZE_BYTES: u32 = 3;

/// Traces concatenate, so a file can be written a packet at a time.
#[derive(Message)]
pub struct Trace {
    #[prost(message, required, tag = 1)]
    pub packet: TracePacket,
}

#[derive(Message)]
pub struct TracePacket {
    #[prost(uint64, optional, tag = 8)]
    pub timestamp: Option<u64>,
    #[prost(uint32, tag = 10)]
    pub trusted_packet_sequence_id: u32,
    #[prost(message, optional, tag = 11)]
    pub track_event: Option<TrackEvent>,
    #[prost(message, optional, tag = 12)]
    pub interned_data: Option<InternedData>,
    #[prost(uint32, tag = 13)]
    pub sequence_flags: u32,
    #[prost(message, optional, tag = 60)]
    pub track_descriptor: Option<TrackDescriptor>,
}

#[derive(Message)]
pub struct TrackEvent {
    #[prost(uint64, optional, tag = 3)]
    pub category_iid: Option<u64>,
    #[prost(message, repeated, tag = 4)]
    pub debug_annotations: Vec<DebugAnnotation>,
    #[prost(uint32, tag = 9)]
    pub r#type: u32,
    #[prost(uint64, optional, tag = 10)]
    pub name_iid: Option<u64>,
    #[prost(uint64, tag = 11)]
    pub track_uuid: u64,
    #[prost(double, optional, tag = 44)]
    pub double_counter_value: Option<f64>,
    // Perfetto does not read these packed.
    #[prost(fixed64, repeated, packed = "false", tag = 47)]
    pub flow_ids: Vec<u64>,
    #[prost(fixed64, repeated, packed = "false", tag = 48)]
    pub terminating_flow_ids: Vec<u64>,
}

#[derive(Message)]
pub struct DebugAnnotation {
    #[prost(uint64, tag = 1)]
    pub name_iid: u64,
    #[prost(oneof = "Value", tags = "2, 3, 7, 17")]
    pub value: Option<Value>,
}

#[derive(prost::Oneof)]
pub enum Value {
    #[prost(bool, tag = 2)]
    Bool(bool),
    #[prost(uint64, tag = 3)]
    Uint(u64),
    #[prost(uint64, tag = 7)]
    Pointer(u64),
    #[prost(uint64, tag = 17)]
    StringIid(u64),
}

#[derive(Message)]
pub struct InternedData {
    #[prost(message, repeated, tag = 1)]
    pub event_categories: Vec<Interned>,
    #[prost(message, repeated, tag = 2)]
    pub event_names: Vec<Interned>,
    #[prost(message, repeated, tag = 3)]
    pub debug_annotation_names: Vec<Interned>,
    #[prost(message, repeated, tag = 29)]
    pub debug_annotation_string_values: Vec<Interned>,
}

/// `EventCategory`, `EventName`, `DebugAnnotationName` and `InternedString` are all this.
#[derive(Message)]
pub struct Interned {
    #[prost(uint64, tag = 1)]
    pub iid: u64,
    #[prost(string, required, tag = 2)]
    pub text: String,
}

#[derive(Message)]
pub struct TrackDescriptor {
    #[prost(uint64, tag = 1)]
    pub uuid: u64,
    #[prost(string, optional, tag = 2)]
    pub name: Option<String>,
    #[prost(message, optional, tag = 3)]
    pub process: Option<ProcessDescriptor>,
    #[prost(message, optional, tag = 4)]
    pub thread: Option<ThreadDescriptor>,
    #[prost(uint64, optional, tag = 5)]
    pub parent_uuid: Option<u64>,
    #[prost(message, optional, tag = 8)]
    pub counter: Option<CounterDescriptor>,
}

#[derive(Message)]
pub struct ProcessDescriptor {
    #[prost(int32, tag = 1)]
    pub pid: i32,
    #[prost(string, tag = 6)]
    pub process_name: String,
    #[prost(string, repeated, tag = 8)]
    pub process_labels: Vec<String>,
}

#[derive(Message)]
pub struct ThreadDescriptor {
    #[prost(int32, tag = 1)]
    pub pid: i32,
    #[prost(int32, tag = 2)]
    pub tid: i32,
    #[prost(string, optional, tag = 5)]
    pub thread_name: Option<String>,
}

#[derive(Message)]
pub struct CounterDescriptor {
    #[prost(uint32, optional, tag = 3)]
    pub unit: Option<u32>,
}
