//! The `gpu_metrics` file of Instinct and discrete GPUs: versions 1.1 to 1.9 of the table in the kernel's
//! `kgd_pp_interface.h`. Any other gives no values, and the driver's single files serve in its place.

/// Their units are the table's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// °C, at the hottest spot.
    Temperature,
    MemoryTemperature,
    /// Watts.
    Power,
    /// 2⁻¹⁶ J so far.
    Energy,
    /// Percent.
    Busy,
    MemoryBusy,
    VcnBusy,
    JpegBusy,
    /// MHz.
    Clock,
    MemoryClock,
    /// Bits that differ by GPU, and bits that do not.
    Throttled,
    ThrottleCauses,
    /// The firmware's rounds so far, and those in which a limit held.
    Cycles,
    PowerLimitedCycles,
    HeatLimitedCycles,
    PcieLanes,
    /// 0.1 GT/s.
    PcieSpeed,
    /// Mb/s, as amd-smi's interface has it.
    PcieTraffic,
    /// KiB so far, by link.
    XgmiRead,
    XgmiWritten,
}

use Field::*;

/// A field's offset, the bytes of one value, and how many follow each other.
type Place = (Field, usize, usize, usize);

const PARTITIONS: usize = 8;

#[derive(Debug, Default)]
pub struct Metrics(Vec<(Field, u64)>);

impl Metrics {
    pub fn parse(table: &[u8]) -> Self {
        let [low, high, 1, revision, ..] = *table else { return Self::default() };
        let size = usize::from(u16::from_le_bytes([low, high]));
        let layout = if revision == 9 { listed_layout(table) } else { fixed_layout(revision) };
        // A vendor's driver may have changed the table and not its version.
        let Some((_, places)) = layout.filter(|&(expected, _)| expected == size && size <= table.len())
        else {
            return Self::default();
        };
        let values = places.into_iter().flat_map(|(field, at, bytes, count)| {
            // All ones mean that the GPU has no such sensor.
            let known = table[at..at + bytes * count]
                .chunks(bytes)
                .filter(|value| value.iter().any(|&byte| byte != 0xff));
            known.map(move |value| {
                (field, value.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)))
            })
        });
        Self(values.collect())
    }

    fn values(&self, wanted: Field) -> impl Iterator<Item = u64> {
        self.0.iter().filter(move |(field, _)| *field == wanted).map(|&(_, value)| value)
    }

    pub fn sum(&self, field: Field) -> Option<u64> {
        self.values(field).reduce(u64::saturating_add)
    }

    /// Of the dies or engines that the GPU has.
    pub fn mean(&self, field: Field) -> Option<f64> {
        Some(self.sum(field)? as f64 / self.values(field).count() as f64)
    }
}

/// With the table's size.
fn fixed_layout(revision: u8) -> Option<(usize, Vec<Place>)> {
    let shorts =
        |fields: &[(Field, usize)]| fields.iter().map(|&(field, at)| (field, at, 2, 1)).collect::<Vec<_>>();
    if let 1..=3 = revision {
        // What its energy counter counts differs by GPU.
        let mut places = shorts(&[
            (Temperature, 6),
            (MemoryTemperature, 8),
            (Busy, 16),
            (MemoryBusy, 18),
            (VcnBusy, 20),
            (Power, 22),
            (Clock, 54),
            (MemoryClock, 58),
            (PcieLanes, 74),
            (PcieSpeed, 76),
        ]);
        places.push((Throttled, 68, 4, 1));
        places.extend((revision == 3).then_some((ThrottleCauses, 112, 8, 1)));
        return Some(([96, 104, 120][usize::from(revision) - 1], places));
    }
    let [size, energy, link, traffic, xgmi, clocks] = match revision {
        4 => [288, 24, 48, 72, 104, 240],
        5 => [360, 88, 112, 136, 176, 312],
        6 => [1664, 16, 60, 88, 128, 264],
        7 => [2208, 24, 68, 96, 136, 296],
        8 => [3872, 24, 68, 96, 136, 296],
        _ => return None,
    };
    let mut places = shorts(&[
        (Temperature, 4),
        (MemoryTemperature, 6),
        (Power, 10),
        (Busy, 12),
        (MemoryBusy, 14),
        (PcieLanes, link),
        (PcieSpeed, link + 2),
        (MemoryClock, clocks + 40),
    ]);
    places.extend([
        (Energy, energy, 8, 1),
        (PcieTraffic, traffic, 8, 1),
        (XgmiRead, xgmi, 8, 8),
        (XgmiWritten, xgmi + 64, 8, 8),
        (Clock, clocks, 2, 8),
    ]);
    if revision <= 5 {
        places.extend([(VcnBusy, 16, 2, 4), (Throttled, energy + 16, 4, 1)]);
        places.extend((revision == 5).then_some((JpegBusy, 24, 2, 32)));
        return Some((size, places));
    }
    let cycles = energy + 16;
    places.extend([
        (Cycles, cycles, 4, 1),
        (HeatLimitedCycles, cycles + 4, 4, 1),
        (PowerLimitedCycles, cycles + 8, 4, 1),
        (HeatLimitedCycles, cycles + 12, 4, 3),
    ]);
    let (partition_bytes, engines) = [(168, 32), (232, 32), (440, 40)][usize::from(revision) - 6];
    for jpeg in (0..PARTITIONS).map(|partition| clocks + 48 + partition * partition_bytes + 32) {
        places.extend([(JpegBusy, jpeg, 2, engines), (VcnBusy, jpeg + 2 * engines, 2, 4)]);
    }
    Some((size, places))
}

/// Version 1.9 is a packed list, in which a word before each field gives its id, type and count.
fn listed_layout(table: &[u8]) -> Option<(usize, Vec<Place>)> {
    let word = |at: usize| Some(u32::from_le_bytes(*table.get(at..)?.first_chunk()?) as usize);
    let (mut at, mut places) = (8, Vec::new());
    for _ in 0..word(4)? {
        let code = word(at)?;
        let (bytes, count) = (1 << (code >> 21 & 3), code & 0x3ff);
        places.extend(listed_field(code >> 10 & 0x3ff).map(|field| (field, at + 8, bytes, count)));
        at += 8 + bytes * count;
    }
    Some((at, places))
}

/// By `enum amdgpu_metrics_attr_id`.
fn listed_field(id: usize) -> Option<Field> {
    Some(match id {
        0 => Temperature,
        1 => MemoryTemperature,
        3 => Power,
        4 => Busy,
        5 => MemoryBusy,
        7 => Energy,
        9 => Cycles,
        11 => PowerLimitedCycles,
        10 | 12..=14 => HeatLimitedCycles,
        16 => PcieLanes,
        17 => PcieSpeed,
        23 => PcieTraffic,
        29 => XgmiRead,
        30 => XgmiWritten,
        33 => Clock,
        37 => MemoryClock,
        41 => JpegBusy,
        42 => VcnBusy,
        _ => return None,
    })
}
