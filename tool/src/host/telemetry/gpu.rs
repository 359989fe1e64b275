//! A GPU's sensors, from the amdgpu driver's files in sysfs, which are also what amd-smi reads.

use std::path::{Path, PathBuf};

use roctape_collector::format::tables::{Device, DeviceKind, Unit, sensor};

use super::gpu_metrics::{Field, Metrics};
use super::meter::Meter;
use super::{entries, number_in};
use crate::recorder;

const KFD: &str = "class/kfd/kfd";
const JOULES_PER_COUNT: f64 = 1.0 / 65536.0;

pub struct Gpu {
    /// The driver's node id, which is the device's id in the trace, and its other id for the GPU.
    node: u64,
    gpu_id: u64,
    folder: PathBuf,
    monitor: PathBuf,
}

impl Gpu {
    /// Also defines them in the trace.
    pub fn find_all(sysfs: &Path) -> Result<Vec<Self>, String> {
        let topology = sysfs.join(KFD).join("topology/nodes");
        let mut nodes: Vec<u64> =
            entries(&topology).iter().filter_map(|(name, _)| name.parse().ok()).collect();
        nodes.sort_unstable();
        // A container may not read the nodes of the GPUs that it was not given.
        let described = nodes.into_iter().filter_map(|node| {
            let gpu_id = number_in(topology.join(format!("{node}/gpu_id"))).filter(|&id| id != 0)?;
            Some((node, gpu_id, std::fs::read_to_string(topology.join(format!("{node}/properties"))).ok()?))
        });
        let mut gpus = Vec::new();
        for (index, (node, gpu_id, properties)) in (0..).zip(described) {
            let property = |name: &str| {
                properties
                    .lines()
                    .find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse::<u64>().ok())
            };
            let Some(minor) = property("drm_render_minor") else { continue };
            let folder = sysfs.join(format!("class/drm/renderD{minor}/device"));
            let monitor = entries(folder.join("hwmon")).pop().map_or(folder.clone(), |(_, monitor)| monitor);
            // Of a GPU's partitions only the first has sensors.
            if ["gpu_metrics", "gpu_busy_percent"].iter().any(|file| folder.join(file).exists()) {
                gpus.push(Self { node, gpu_id, folder, monitor });
                let device = Device {
                    id: node,
                    kind: Some(DeviceKind::Gpu),
                    index: Some(index),
                    clock_mhz: property("max_engine_clk_fcompute"),
                    pci_address: property("location_id")
                        .map(|place| property("domain").unwrap_or(0) << 16 | place),
                    ..Device::default()
                };
                recorder::registry().define(move |session| session.define(|_| device));
            }
        }
        if gpus.is_empty() {
            Err(format!("{} lists no AMD GPU that has sensors", topology.display()))
        } else {
            Ok(gpus)
        }
    }

    pub fn read(&self, sysfs: &Path, meter: &mut Meter) {
        use Field::*;
        meter.device = Some(self.node);
        let metrics = Metrics::parse(&std::fs::read(self.folder.join("gpu_metrics")).unwrap_or_default());
        let mean = |field, scale: f64| Some(metrics.mean(field)? * scale);
        let own = |file: &str| number_in(self.folder.join(file)).map(|value| value as f64);
        let monitored =
            |file: &str, scale: f64| number_in(self.monitor.join(file)).map(|value| value as f64 * scale);

        meter.level(sensor::BUSY, Unit::Percent, mean(Busy, 1.0).or_else(|| own("gpu_busy_percent")));
        meter.level("Memory busy", Unit::Percent, mean(MemoryBusy, 1.0).or_else(|| own("mem_busy_percent")));
        meter.level(sensor::CLOCK, Unit::Hertz, mean(Clock, 1e6).or_else(|| monitored("freq1_input", 1.0)));
        meter.level(
            "Memory clock",
            Unit::Hertz,
            mean(MemoryClock, 1e6).or_else(|| monitored("freq2_input", 1.0)),
        );
        // The energy counter misses nothing between two readings.
        match metrics.sum(Energy) {
            None => {
                let power = mean(Power, 1.0).or_else(|| monitored("power1_average", 1e-6));
                meter.level(sensor::POWER, Unit::Watts, power.or_else(|| monitored("power1_input", 1e-6)));
            }
            energy => meter.rate(sensor::POWER, Unit::Watts, energy, JOULES_PER_COUNT),
        }
        let temperature = mean(Temperature, 1.0).or_else(|| monitored("temp2_input", 1e-3));
        meter.level("Temperature", Unit::Celsius, temperature.or_else(|| monitored("temp1_input", 1e-3)));
        meter.level("Memory temperature", Unit::Celsius, mean(MemoryTemperature, 1.0));
        meter.level("VRAM used", Unit::Bytes, own("mem_info_vram_used"));
        read_throttling(&metrics, meter);

        meter.level("VCN busy", Unit::Percent, mean(VcnBusy, 1.0));
        meter.level("JPEG busy", Unit::Percent, mean(JpegBusy, 1.0));
        meter.rate("SDMA busy", Unit::Percent, self.sdma_us(sysfs), 1e-4);
        meter.rate("XGMI read", Unit::BytesPerSecond, metrics.sum(XgmiRead), 1024.0);
        meter.rate("XGMI written", Unit::BytesPerSecond, metrics.sum(XgmiWritten), 1024.0);
        meter.level("PCIe traffic", Unit::BytesPerSecond, mean(PcieTraffic, 1e6 / 8.0));
        meter.level("PCIe lanes", Unit::Number, mean(PcieLanes, 1.0));
        meter.level("PCIe transfers per lane", Unit::PerSecond, mean(PcieSpeed, 1e8));
    }

    /// Of all processes: the driver lists them by the host's ids, which a container does not know.
    fn sdma_us(&self, sysfs: &Path) -> Option<u64> {
        let processes = entries(sysfs.join(KFD).join("proc")).into_iter();
        processes
            .filter_map(|(_, folder)| number_in(folder.join(format!("sdma_{}", self.gpu_id))))
            .reduce(u64::saturating_add)
    }
}

/// Newer GPUs count the time; older ones say what holds at this moment, and the oldest not why.
fn read_throttling(metrics: &Metrics, meter: &mut Meter) {
    let by = |cause: &str| format!("{} by {cause}", sensor::THROTTLED);
    let all_or_nothing = |is_throttled: bool| Some(if is_throttled { 100.0 } else { 0.0 });
    if let cycles @ Some(_) = metrics.sum(Field::Cycles) {
        meter.share(&by("power"), metrics.sum(Field::PowerLimitedCycles), cycles);
        meter.share(&by("heat"), metrics.sum(Field::HeatLimitedCycles), cycles);
    } else if let Some(causes) = metrics.sum(Field::ThrottleCauses) {
        // Sixteen bits each for power, current and temperature.
        meter.level(&by("power"), Unit::Percent, all_or_nothing(causes & 0xffff_ffff != 0));
        meter.level(&by("heat"), Unit::Percent, all_or_nothing(causes >> 32 & 0xffff != 0));
    } else if let Some(status) = metrics.sum(Field::Throttled) {
        meter.level(sensor::THROTTLED, Unit::Percent, all_or_nothing(status != 0));
    }
}
