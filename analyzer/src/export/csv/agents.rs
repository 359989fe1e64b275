//! `agent_info.csv`. A trace keeps a part of what the driver says of a device; the rest stays empty.

use std::io;

use roctape_collector::format::tables::DeviceKind;

use super::ids::logical_node;
use super::sheet::{Cell, Prefix, Sheet};
use crate::model::{Device, Process};

const HEADER: &str = "Node_Id,Logical_Node_Id,Agent_Type,Cpu_Cores_Count,Simd_Count,Cpu_Core_Id_Base,\
    Simd_Id_Base,Max_Waves_Per_Simd,Lds_Size_In_Kb,Gds_Size_In_Kb,Num_Gws,Wave_Front_Size,Num_Xcc,Cu_Count,\
    Array_Count,Num_Shader_Banks,Simd_Arrays_Per_Engine,Cu_Per_Simd_Array,Simd_Per_Cu,Max_Slots_Scratch_Cu,\
    Gfx_Target_Version,Vendor_Id,Device_Id,Location_Id,Domain,Drm_Render_Minor,Num_Sdma_Engines,\
    Num_Sdma_Xgmi_Engines,Num_Sdma_Queues_Per_Engine,Num_Cp_Queues,Max_Engine_Clk_Ccompute,\
    Max_Engine_Clk_Fcompute,Sdma_Fw_Version,Fw_Version,Capability,Cu_Per_Engine,Max_Waves_Per_Cu,Family_Id,\
    Workgroup_Max_Size,Grid_Max_Size,Local_Mem_Size,Hive_Id,Gpu_Id,Workgroup_Max_Dim_X,Workgroup_Max_Dim_Y,\
    Workgroup_Max_Dim_Z,Grid_Max_Dim_X,Grid_Max_Dim_Y,Grid_Max_Dim_Z,Name,Vendor_Name,Product_Name,Model_Name";

pub(super) fn write(process: &Process, prefix: Prefix) -> io::Result<()> {
    if process.devices.is_empty() {
        return Ok(());
    }
    let mut sheet = Sheet::create(prefix, "agent_info", HEADER)?;
    for device in process.devices.values() {
        sheet.row(&HEADER.split(',').map(|column| cell(process, device, column)).collect::<Vec<_>>())?;
    }
    sheet.finish()
}

fn cell<'a>(process: &Process, device: &'a Device, column: &str) -> Cell<'a> {
    let row = device.row;
    let is_cpu = row.kind == Some(DeviceKind::Cpu);
    let product = |one: Option<u64>, other: Option<u64>| one?.checked_mul(other?);
    let name = device.name.as_deref().unwrap_or_default();
    match column {
        "Node_Id" => row.id.into(),
        "Logical_Node_Id" => logical_node(process, row.id).into(),
        "Agent_Type" => row.kind.map_or("UNK", |_| if is_cpu { "CPU" } else { "GPU" }).into(),
        "Cpu_Cores_Count" if is_cpu => row.compute_units.into(),
        "Simd_Count" => product(row.compute_units, row.simds_per_unit).into(),
        "Max_Waves_Per_Simd" => row.waves_per_simd.into(),
        "Lds_Size_In_Kb" => row.lds_bytes.map(|bytes| bytes >> 10).into(),
        "Wave_Front_Size" => row.wave_size.into(),
        "Cu_Count" => row.compute_units.into(),
        "Simd_Per_Cu" => row.simds_per_unit.into(),
        "Gfx_Target_Version" => device.architecture.as_deref().and_then(target_version).into(),
        "Location_Id" => row.pci_address.map(|address| address & 0xffff).into(),
        "Domain" => row.pci_address.map(|address| address >> 16).into(),
        "Max_Engine_Clk_Ccompute" if is_cpu => row.clock_mhz.into(),
        "Max_Engine_Clk_Fcompute" if !is_cpu => row.clock_mhz.into(),
        "Max_Waves_Per_Cu" => product(row.simds_per_unit, row.waves_per_simd).into(),
        "Name" if is_cpu => name.into(),
        "Name" => device.architecture.as_deref().unwrap_or_default().into(),
        "Vendor_Name" => row.kind.map_or("", |_| if is_cpu { "CPU" } else { "AMD" }).into(),
        "Product_Name" => name.into(),
        "Model_Name" => "".into(),
        _ => Cell::Unknown,
    }
}

/// gfx90a is 90010: the last two digits are the minor version and the stepping, in hexadecimal.
fn target_version(architecture: &str) -> Option<u64> {
    let digits = architecture.strip_prefix("gfx")?.split(':').next()?;
    let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
    let rest = u64::from(u8::from_str_radix(rest, 16).ok()?);
    Some(u64::from(major.parse::<u8>().ok()?) * 10_000 + (rest >> 4) * 100 + (rest & 15))
}
