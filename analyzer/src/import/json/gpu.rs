//! What the JSON formats have in common about GPU work.

use roctape_collector::format::tables::{Counter, Device, DeviceKind, Direction, Kernel, Transfer};

use crate::import::Run;
use crate::units;

/// A GPU that the file knows only by a number.
pub(super) fn numbered(id: u64) -> Device {
    Device { id, kind: Some(DeviceKind::Gpu), index: Some(id), ..Device::default() }
}

/// Puts the one GPU that the file names for a copy at the end that it stands for.
pub(super) fn on_device(copy: Transfer, device: Option<u64>) -> Transfer {
    match copy.direction {
        Some(Direction::HostToHost) => copy,
        Some(Direction::DeviceToHost) => Transfer { source_device: device, ..copy },
        _ => Transfer { device, ..copy },
    }
}

/// Memsets on the GPU. These tools count them as neither kernels nor copies, and no table is for them.
#[derive(Default)]
pub(super) struct Fills {
    count: u64,
    total_ns: u64,
}

impl Fills {
    pub fn add(&mut self, duration_ns: i64) {
        self.count += 1;
        self.total_ns = self.total_ns.saturating_add_signed(duration_ns.max(0));
    }

    pub fn warn(&self, run: &mut Run) {
        if self.count > 0 {
            let fills = units::counted(self.count, "memset", "memsets");
            run.warn(format!("GPU time leaves out {fills} of {} in all", units::duration(self.total_ns)));
        }
    }
}

/// A row of `counters` for a kernel, still without name and value.
pub(super) fn counter_of(kernel: &Kernel) -> Counter {
    let is_timed = kernel.start_ns != 0;
    Counter {
        kernel: kernel.id,
        symbol: kernel.symbol,
        device: kernel.device,
        kernel_start_ns: is_timed.then_some(kernel.start_ns),
        kernel_duration_ns: u64::try_from(kernel.duration_ns).ok().filter(|_| is_timed),
        ..Counter::default()
    }
}
