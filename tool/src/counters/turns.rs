//! Which pass a dispatch gets. Each launch shape of a kernel goes through the passes by itself, so that
//! sizes which alternate do not each keep to one pass.

use std::collections::BTreeMap;

use rocprof_sys::abi;
use roctape_collector::counters::filter_variable;
use roctape_collector::demangle::demangle;
use roctape_collector::filters::CaptureFilters;
use roctape_collector::format::tables::FilterKind;

use crate::recorder;

/// Past this, shapes begin anew.
const MAX_SHAPES: usize = 1 << 16;

struct Kernel {
    is_chosen: bool,
    launches: u64,
    /// A new shape starts one pass later than the last did, so that ever-new sizes still see them all.
    shapes: usize,
}

pub struct Turns {
    /// Those that apply to the counters and not to the trace, as rocprofv3's do.
    filters: CaptureFilters,
    kernels: BTreeMap<u64, Kernel>,
    /// By symbol, grid and workgroup.
    next: BTreeMap<(u64, [u32; 3], [u32; 3]), usize>,
}

impl Turns {
    pub fn new() -> Self {
        let mut filters = CaptureFilters::default();
        for &kind in FilterKind::ALL {
            // `record` has checked them.
            let _ = std::env::var(filter_variable(kind)).map(|value| filters.set(kind, &value));
        }
        Self { filters, kernels: BTreeMap::new(), next: BTreeMap::new() }
    }

    /// A number to take modulo the passes; `None` if the dispatch gets no counters.
    pub fn take(&mut self, dispatch: &abi::CountedDispatch) -> Option<usize> {
        let symbol = dispatch.kernel_id;
        let kernel = self.kernels.entry(symbol).or_insert_with(|| {
            let name = || String::from_utf8_lossy(recorder::registry().symbols.name(symbol)).into_owned();
            let is_chosen = !self.filters.filters_kernels() || self.filters.keeps_kernel(&demangle(&name()));
            Kernel { is_chosen, launches: 0, shapes: 0 }
        });
        kernel.launches += 1;
        if !kernel.is_chosen || !self.filters.keeps_launch(kernel.launches) {
            return None;
        }
        if self.next.len() >= MAX_SHAPES {
            self.next.clear();
        }
        let next = self.next.entry((symbol, dispatch.grid, dispatch.workgroup)).or_insert_with(|| {
            kernel.shapes += 1;
            kernel.shapes - 1
        });
        Some(std::mem::replace(next, *next + 1))
    }
}
