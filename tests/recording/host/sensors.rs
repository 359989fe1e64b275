//! A made-up sysfs. Its tables are written field by field, in the order of the kernel's structs.

use std::fs;
use std::path::PathBuf;

use crate::rig::Rig;

pub const GPU: &str = "sys/class/drm/renderD128/device";
const NO_SENSOR: u64 = u64::MAX;

/// Node 1, as the stand-in's first GPU is.
pub fn sysfs(rig: &Rig) -> PathBuf {
    let nodes = "sys/class/kfd/kfd/topology/nodes";
    rig.write(&format!("{nodes}/0/gpu_id"), "0\n");
    rig.write(&format!("{nodes}/1/gpu_id"), "1001\n");
    rig.write(&format!("{nodes}/1/properties"), "drm_render_minor 128\nmax_engine_clk_fcompute 1700\n");
    rig.write(&format!("{GPU}/gpu_busy_percent"), "55\n");
    rig.write(&format!("{GPU}/mem_info_vram_used"), "1073741824\n");
    rig.write(&format!("{GPU}/hwmon/hwmon3/power1_average"), "125000000\n");
    rig.write(&format!("{GPU}/hwmon/hwmon3/temp1_input"), "48000\n");
    rig.write(&format!("{GPU}/hwmon/hwmon3/freq1_input"), "800000000\n");
    rig.path("sys")
}

pub struct Table(Vec<u8>);

impl Table {
    fn new(revision: u8) -> Self {
        Self(vec![0, 0, 1, revision])
    }

    /// Fields of that many bytes each, aligned as in C.
    fn put(self, bytes: usize, values: &[u64]) -> Self {
        let padding = self.0.len().next_multiple_of(bytes) - self.0.len();
        self.pack(1, &vec![0; padding]).pack(bytes, values)
    }

    fn pack(mut self, bytes: usize, values: &[u64]) -> Self {
        self.0.extend(values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(bytes)));
        self
    }

    /// An array whose other elements the GPU lacks.
    fn some(self, bytes: usize, len: usize, values: &[u64]) -> Self {
        self.put(bytes, values).put(bytes, &vec![NO_SENSOR; len - values.len()])
    }

    pub fn save(mut self, rig: &Rig, name: &str) {
        let size = self.0.len() as u16;
        self.0[..2].copy_from_slice(&size.to_le_bytes());
        fs::write(rig.path(name), self.0).unwrap();
    }
}

/// MI200's: 300 W at 1,275 MHz and 80% busy, and those causes of throttling.
pub fn version_1_3(causes: u64) -> Table {
    Table::new(3)
        .put(2, &[60, 71, 64, 0, 0, 0])
        .put(2, &[80, 30, 5, 300])
        .put(8, &[12345, 0])
        .put(2, &[0; 7])
        .put(2, &[1275, 1000, 1600, 0, 0, 0, 0])
        .put(4, &[1])
        .put(2, &[0, 16, 160, 0])
        .put(4, &[0, 0])
        .put(2, &[0; 4])
        .put(8, &[0])
        .put(2, &[0; 4])
        .put(8, &[causes])
}

/// MI300's, in one of its versions. In each `round` it draws 10 J, reads 3 MiB and writes 1 MiB over XGMI, and
/// is held by its power limit in 40 of 100 cycles and by heat in 10.
pub fn mi300(revision: u8, round: u64) -> Table {
    let (energy, read, written) = (round * 10 * 65536, [round * 1024, round * 2048], [round * 1024]);
    let cycles = [100, 0, 40, 4, 0, 6].map(|cycles| round * cycles);
    let (clocks, vcn, jpeg) = ([2000, 2100], [10, 30], [40, 60]);
    if revision == 9 {
        let fields: &[(u64, usize, &[u64])] = &[
            (0, 2, &[71]),
            (1, 2, &[64]),
            (2, 2, &[50]),
            (4, 2, &[80]),
            (5, 2, &[30]),
            (7, 8, &[energy]),
            (9, 4, &cycles[..1]),
            (11, 4, &cycles[2..3]),
            (12, 4, &cycles[3..4]),
            (14, 4, &cycles[5..]),
            (16, 2, &[16]),
            (17, 2, &[320]),
            (23, 8, &[800]),
            (29, 8, &read),
            (30, 8, &written),
            (33, 2, &clocks),
            (37, 2, &[1300]),
            (41, 2, &jpeg),
            (42, 2, &vcn),
        ];
        return fields.iter().fold(
            Table::new(9).pack(4, &[fields.len() as u64]),
            |table, &(id, bytes, values)| {
                let kind = 2 * u64::from(bytes.ilog2());
                table.pack(8, &[kind << 20 | id << 10 | values.len() as u64]).pack(bytes, values)
            },
        );
    }
    let mut table = Table::new(revision).put(2, &[71, 64, 50, 999, 80, 30]);
    table = match revision {
        4 => table.some(2, 4, &vcn),
        5 => table.some(2, 4, &vcn).some(2, 32, &jpeg),
        6 => table,
        _ => table.put(8, &[5300]),
    };
    table = table.put(8, &[energy, 0]).put(4, if revision < 6 { &[1] } else { &cycles }).put(4, &[0]);
    table = table.put(2, &[16, 320, 16, 32]).put(4, &[0, 0]).put(8, &[0, 800, 0, 0, 0]);
    table = table.put(4, if revision > 4 { &[0, 0] } else { &[] }).some(8, 8, &read).some(8, 8, &written);
    table = table.put(2, if revision > 6 { &[1; 9] } else { &[] }).put(8, &[0]);
    table = table.some(2, 8, &clocks).put(2, &[0; 12]).put(2, &[1300, 1]);
    for partition in (0..8).filter(|_| revision >= 6) {
        let own = if partition == 1 { 2 } else { 0 };
        let (engines, counters) = [(32, 8), (32, 16), (40, 40)][usize::from(revision) - 6];
        table = table.put(8, &[]).put(4, &[0; 8]).some(2, engines, &jpeg[..own]).some(2, 4, &vcn[..own]);
        table = table.put(8, &vec![0; counters]);
    }
    table.put(4, if revision >= 6 { &[0] } else { &[] }).put(8, &[])
}
