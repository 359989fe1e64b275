//! Devices, which rocpd calls agents.

use roctape_collector::format::tables::{Device, DeviceKind};
use rusqlite::params;
use serde_json::{Value, json};

use super::sink::{Sink, bits};
use crate::export::Result;

/// AMD's views drop GPU work that has no agent, so this one stands for those that are not known.
const UNKNOWN_AGENT: i64 = i32::MAX as i64;

/// AMD's tools load an agent's `extdata` into the SDK's struct, and need every field of it, by the path
/// of the object that holds them. Those that a trace does not have are 0.
const NUMBERS: &[(&str, &str)] = &[
    (
        "",
        "size cpu_cores_count simd_count mem_banks_count caches_count io_links_count cpu_core_id_base \
         simd_id_base gds_size_in_kb num_gws num_xcc array_count num_shader_banks simd_arrays_per_engine \
         cu_per_simd_array max_slots_scratch_cu gfx_target_version vendor_id device_id drm_render_minor \
         num_sdma_engines num_sdma_xgmi_engines num_sdma_queues_per_engine num_cp_queues max_engine_clk_ccompute \
         cu_per_engine max_waves_per_cu family_id workgroup_max_size grid_max_size local_mem_size hive_id gpu_id",
    ),
    ("sdma_fw_version", "uCodeSDMA uCodeRes"),
    ("fw_version", "uCode Major Minor Stepping"),
    (
        "capability",
        "HotPluggable HSAMMUPresent SharedWithGraphics QueueSizePowerOfTwo QueueSize32bit QueueIdleEvent VALimit \
         WatchPointsSupported WatchPointsTotalBits DoorbellType AQLQueueDoubleMap DebugTrapSupported \
         WaveLaunchTrapOverrideSupported WaveLaunchModeSupported PreciseMemoryOperationsSupported \
         DEPRECATED_SRAM_EDCSupport Mem_EDCSupport RASEventNotify ASICRevision SRAM_EDCSupport SVMAPISupported \
         CoherentHostAccess DebugSupportedFirmware",
    ),
    ("workgroup_max_dim", "x y z"),
    ("grid_max_dim", "x y z"),
    ("runtime_visibility", "hsa hip rccl rocdecode"),
];

fn facts(id: i64, device: &Device, name: &str, product: &str) -> Value {
    let known = |fact: Option<u64>| fact.unwrap_or(0);
    let gpu_index = bits(device.index).filter(|_| device.kind == Some(DeviceKind::Gpu));
    let mut facts = json!({
        "id": { "handle": id }, "node_id": id, "logical_node_id": id, "logical_node_type_id": known(device.index),
        "type": device.kind.map_or(0, |kind| kind as u64 + 1), "gpu_index": gpu_index.unwrap_or(-1),
        "name": name, "product_name": product, "vendor_name": "", "model_name": "",
        "cu_count": known(device.compute_units), "simd_per_cu": known(device.simds_per_unit),
        "max_waves_per_simd": known(device.waves_per_simd), "wave_front_size": known(device.wave_size),
        "lds_size_in_kb": known(device.lds_bytes) / 1024, "max_engine_clk_fcompute": known(device.clock_mhz),
        "domain": known(device.pci_address) >> 16, "location_id": known(device.pci_address) & 0xffff,
        "mem_banks": [], "caches": [], "io_links": [], "unknown": id == UNKNOWN_AGENT,
    });
    for (object, names) in NUMBERS {
        let object = if object.is_empty() { &mut facts } else { &mut facts[object] };
        names.split_whitespace().for_each(|name| object[name] = 0.into());
    }
    (0..16).for_each(|byte| facts["uuid"]["bytes"][format!("value{byte}")] = 0.into());
    facts
}

impl Sink<'_> {
    pub(super) fn agent(&mut self, device: Option<u64>) -> Result<i64> {
        let id = bits(device).unwrap_or(UNKNOWN_AGENT);
        if !self.is_new("info_agent", id) {
            return Ok(id);
        }
        let known = device.and_then(|id| self.process.devices.get(&id));
        let row = known.map(|known| known.row).unwrap_or_default();
        let product = known.and_then(|known| known.name.as_deref());
        let name = known.and_then(|known| known.architecture.as_deref());
        let name = name.or(product.filter(|_| row.kind != Some(DeviceKind::Gpu)));
        let facts = facts(id, &row, name.unwrap_or_default(), product.unwrap_or_default()).to_string();
        let kind = row.kind.map(|kind| kind.name().to_uppercase());
        let shown = product.map_or_else(|| self.process.device_label(device), String::from);
        self.insert(
            "info_agent",
            "id type absolute_index logical_index type_index name product_name user_name extdata",
            params![id, kind, id, id, bits(row.index), name, product, shown, facts],
        )
    }
}
