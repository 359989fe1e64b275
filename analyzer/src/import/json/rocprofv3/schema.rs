//! The parts of rocprofv3's records that are read. What only some versions write is optional.

use serde::Deserialize;
use serde_json::{Number, Value};

#[derive(Clone, Copy, Deserialize)]
pub struct Handle {
    pub handle: u64,
}

/// An entry of a `std::map`.
#[derive(Deserialize)]
pub struct Entry {
    pub key: u64,
    pub value: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub pid: Option<u64>,
    pub node: Node,
    pub command: Vec<String>,
    pub config: Value,
}

#[derive(Default, Deserialize)]
pub struct Node {
    pub hostname: Option<String>,
}

#[derive(Deserialize)]
pub struct Agent {
    pub id: Handle,
    /// 1 for a CPU, 2 for a GPU.
    pub r#type: u64,
    pub node_id: Option<u64>,
    pub logical_node_type_id: Option<i64>,
    pub name: Option<String>,
    pub product_name: Option<String>,
    pub cu_count: Option<u64>,
    pub simd_per_cu: Option<u64>,
    pub max_waves_per_simd: Option<u64>,
    pub wave_front_size: Option<u64>,
    pub lds_size_in_kb: Option<u64>,
    pub max_engine_clk_fcompute: Option<u64>,
    pub domain: Option<u32>,
    pub location_id: Option<u32>,
}

#[derive(Deserialize)]
pub struct CounterInfo {
    pub id: Handle,
    pub name: String,
}

/// The names of one kind of record's operations. Both kinds and operations go by position.
#[derive(Deserialize)]
pub struct Kind {
    pub operations: Vec<String>,
}

#[derive(Deserialize)]
pub struct Renames {
    #[serde(default)]
    pub external: Vec<Entry>,
}

#[derive(Deserialize)]
pub struct CodeObject {
    pub code_object_id: u64,
    #[serde(alias = "rocp_agent")]
    pub agent_id: Option<Handle>,
    pub uri: Option<String>,
    pub load_base: Option<u64>,
    pub load_size: Option<u64>,
}

#[derive(Deserialize)]
pub struct KernelSymbol {
    pub kernel_id: u64,
    pub code_object_id: Option<u64>,
    pub kernel_name: Option<String>,
    pub formatted_kernel_name: Option<String>,
    pub truncated_kernel_name: Option<String>,
    pub sgpr_count: Option<u64>,
    pub arch_vgpr_count: Option<u64>,
    pub accum_vgpr_count: Option<u64>,
    pub group_segment_size: Option<u64>,
    pub private_segment_size: Option<u64>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Correlation {
    pub internal: u64,
    pub external: u64,
}

impl Correlation {
    pub fn id(self) -> Option<u64> {
        (self.internal != 0).then_some(self.internal)
    }
}

/// Any record of `buffer_records` but a PC sample.
#[derive(Deserialize)]
pub struct Record {
    #[serde(default)]
    pub kind: usize,
    #[serde(default)]
    pub operation: usize,
    pub start_timestamp: u64,
    pub end_timestamp: u64,
    pub thread_id: Option<u64>,
    #[serde(default)]
    pub correlation_id: Correlation,
    pub stream_id: Option<Handle>,
    #[serde(default)]
    pub args: Vec<Argument>,
    pub retval: Option<Returned>,
    pub dispatch_info: Option<Dispatch>,
    pub agent_id: Option<Handle>,
    pub src_agent_id: Option<Handle>,
    pub dst_agent_id: Option<Handle>,
    pub queue_id: Option<Handle>,
    #[serde(alias = "allocation_size")]
    pub bytes: Option<u64>,
    /// A hexadecimal string, a handle or a number, by version.
    #[serde(default, alias = "starting_address")]
    pub address: Value,
    pub flags: Option<u64>,
}

#[derive(Deserialize)]
pub struct Argument {
    pub name: String,
    pub value: String,
}

#[derive(Deserialize)]
pub struct Returned {
    pub uint64_t_retval: Option<Number>,
}

#[derive(Deserialize)]
pub struct Dispatch {
    pub kernel_id: u64,
    pub dispatch_id: Option<u64>,
    pub agent_id: Option<Handle>,
    pub queue_id: Option<Handle>,
    pub private_segment_size: Option<u64>,
    pub group_segment_size: Option<u64>,
    #[serde(default)]
    pub workgroup_size: Size,
    #[serde(default)]
    pub grid_size: Size,
}

#[derive(Default, Deserialize)]
pub struct Size {
    pub x: Option<u64>,
    pub y: Option<u64>,
    pub z: Option<u64>,
}

#[derive(Deserialize)]
pub struct Collection {
    pub thread_id: Option<u64>,
    pub stream_id: Option<Handle>,
    pub dispatch_data: Collected,
    pub records: Vec<Reading>,
}

#[derive(Deserialize)]
pub struct Collected {
    #[serde(default)]
    pub correlation_id: Correlation,
    #[serde(default)]
    pub start_timestamp: u64,
    #[serde(default)]
    pub end_timestamp: u64,
    pub dispatch_info: Dispatch,
}

/// One hardware instance's share of a counter.
#[derive(Deserialize)]
pub struct Reading {
    pub counter_id: Handle,
    pub value: Option<f64>,
}

#[derive(Deserialize)]
pub struct Sample {
    pub record: Wave,
    /// Into the instructions and their comments; -1 for none.
    pub inst_index: Option<i64>,
}

#[derive(Deserialize)]
pub struct Wave {
    pub timestamp: u64,
    pub dispatch_id: Option<u64>,
    pub pc: Pc,
    /// Tools that keep numbers as doubles round a full mask up, past 64 bits.
    pub exec_mask: Number,
    #[serde(default)]
    pub wave_issued: Value,
    pub inst_type: Option<String>,
    pub wave_cnt: Option<u64>,
    pub snapshot: Option<Snapshot>,
}

#[derive(Deserialize)]
pub struct Pc {
    #[serde(alias = "loaded_code_object_id")]
    pub code_object_id: u64,
    #[serde(alias = "loaded_code_object_offset")]
    pub code_object_offset: u64,
}

#[derive(Deserialize)]
pub struct Snapshot {
    pub stall_reason: Option<String>,
}
