//! Reads the GPUs from the topology that the kernel's compute driver (KFD) publishes.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

pub const NODES: &str = "sys/devices/virtual/kfd/kfd/topology/nodes";

#[derive(Debug)]
pub struct Gpu {
    pub node: u32,
    pub name: Option<String>,
    properties: BTreeMap<String, u64>,
}

impl Gpu {
    pub fn property(&self, key: &str) -> Option<u64> {
        self.properties.get(key).copied()
    }

    /// Such as `gfx90a`. Old kernels do not say.
    pub fn target(&self) -> Option<String> {
        let version = self.property("gfx_target_version").filter(|&version| version > 0)?;
        Some(format!("gfx{}{:x}{:x}", version / 10_000, version / 100 % 100, version % 100))
    }

    pub fn compute_units(&self) -> Option<u64> {
        self.property("simd_count")?.checked_div(self.property("simd_per_cu")?)
    }

    /// Relative to the root.
    pub fn render_node(&self) -> Option<String> {
        let minor = self.property("drm_render_minor").filter(|&minor| minor > 0)?;
        Some(format!("dev/dri/renderD{minor}"))
    }
}

pub fn read(root: &Path) -> io::Result<Vec<Gpu>> {
    read_nodes(&root.join(NODES))
}

/// In the runtime's order. The driver refuses to describe a GPU that a cgroup withholds: it is left out.
pub fn read_nodes(folder: &Path) -> io::Result<Vec<Gpu>> {
    let gpu = |entry: fs::DirEntry| {
        let node = entry.file_name().to_str()?.parse().ok()?;
        let text = |file| fs::read_to_string(entry.path().join(file)).ok();
        let property = |line: &str| {
            let (key, value) = line.split_once(' ')?;
            Some((key.to_owned(), value.trim().parse().ok()?))
        };
        let properties = text("properties")?.lines().filter_map(property).collect();
        // For GPUs that it has no name for, the driver says how it found them.
        let name = text("name").map(|name| name.trim().to_owned());
        let name = name.filter(|name| !["", "ip discovery"].contains(&name.as_str()));
        Some(Gpu { node, name, properties }).filter(|gpu| gpu.property("simd_count") > Some(0))
    };
    let mut gpus: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(gpu).collect();
    gpus.sort_by_key(|gpu| gpu.node);
    Ok(gpus)
}
