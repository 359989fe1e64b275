//! Finds the segments of calls in which every launch has a kernel. Their headers say so, and a report
//! on kernels need not read a trace's calls to learn that none is missing.

use hashbrown::HashSet;

use super::schema::Cell;

/// Whether every successful call of the function, outside a capture, must give a kernel.
pub fn launches_kernels(name: &str) -> bool {
    let is_kernel_launch = name.starts_with("hip") && name.contains("Launch") && name.contains("Kernel");
    is_kernel_launch || name.starts_with("hipGraphLaunch") || name == "hipLaunchByPtr"
}

/// The operations that have been defined as something other than a launch.
#[derive(Debug, Default)]
pub(super) struct OtherOperations(HashSet<u64>);

impl OtherOperations {
    pub fn define(&mut self, id: u64, name: &[u8]) {
        if launches_kernels(&String::from_utf8_lossy(name)) {
            self.0.remove(&id);
        } else {
            self.0.insert(id);
        }
    }

    /// Whether they are the only ones without a kernel, given each call's `operation` and `kernels` words.
    pub fn explain(&self, mut calls: impl Iterator<Item = (u64, u64)>) -> bool {
        calls.all(|(operation, kernels)| kernels != Some(0).to_word() || self.0.contains(&operation))
    }
}
