//! The capture filters in force, which a window can change while the program runs.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use roctape_collector::demangle::demangle;
use roctape_collector::filters::CaptureFilters;
use roctape_collector::format::tables::{CaptureFilter, FilterKind};
use roctape_collector::live::{Session, now_ns};

use crate::calls::Function;
use crate::recorder::{self, Registry};

/// Without a filter of kernels, a launch takes no lock.
static FILTERS_KERNELS: AtomicBool = AtomicBool::new(false);

/// Lives in the recorder's registry.
pub struct Filters {
    current: Option<CaptureFilters>,
    functions: Vec<&'static Function>,
    /// By symbol, its launches under the current filters; `None` if they reject its name.
    launches: BTreeMap<u64, Option<u64>>,
    /// Those under the program's filters, while a window's own are in force.
    set_aside: Option<BTreeMap<u64, Option<u64>>>,
    next_row_id: u64,
}

impl Filters {
    pub const fn new() -> Self {
        Self {
            current: None,
            functions: Vec::new(),
            launches: BTreeMap::new(),
            set_aside: None,
            next_row_id: 1,
        }
    }

    pub fn add_functions(&mut self, functions: impl Iterator<Item = &'static Function>) {
        for function in functions {
            let is_left_out =
                self.current.as_ref().is_some_and(|filters| !filters.keeps_call(&function.name));
            function.is_left_out.store(is_left_out, Ordering::Relaxed);
            self.functions.push(function);
        }
    }

    /// Tells a session that has just begun.
    pub fn announce(&mut self, session: &Session) {
        for (kind, value) in self.current.iter().flat_map(CaptureFilters::values) {
            define(session, &mut self.next_row_id, 0, kind, Some(value));
        }
    }

    pub fn current(&self) -> CaptureFilters {
        self.current.clone().unwrap_or_default()
    }

    pub fn forget_symbol(&mut self, symbol: u64) {
        self.launches.remove(&symbol);
        if let Some(launches) = &mut self.set_aside {
            launches.remove(&symbol);
        }
    }

    /// Puts a window's own filters in force, which count each kernel's launches from 1.
    pub fn apply_own(&mut self, filters: &CaptureFilters) {
        let launches = std::mem::take(&mut self.launches);
        self.set_aside.get_or_insert(launches);
        self.replace(filters);
    }

    /// Puts in force those that the program was launched with. Their counts go on from where they were.
    pub fn apply(&mut self, filters: &CaptureFilters) {
        if let Some(launches) = self.set_aside.take() {
            self.launches = launches;
        }
        self.replace(filters);
    }

    fn replace(&mut self, filters: &CaptureFilters) {
        let old = self.current.replace(filters.clone()).unwrap_or_default();
        FILTERS_KERNELS.store(filters.filters_kernels(), Ordering::Relaxed);
        if old == *filters {
            return;
        }
        for function in &self.functions {
            function.is_left_out.store(!filters.keeps_call(&function.name), Ordering::Relaxed);
        }
        let Some(session) = recorder::running_session() else { return };
        for &kind in FilterKind::ALL.iter().filter(|&&kind| old.value(kind) != filters.value(kind)) {
            define(session, &mut self.next_row_id, now_ns(), kind, filters.value(kind));
        }
    }
}

fn define(session: &Session, next_id: &mut u64, since_ns: u64, kind: FilterKind, value: Option<&str>) {
    let id = std::mem::replace(next_id, *next_id + 1);
    session.define(|texts| CaptureFilter {
        id,
        since_ns,
        kind: Some(kind),
        value: value.and_then(|value| texts.add(value)),
    });
}

pub fn filters_kernels() -> bool {
    FILTERS_KERNELS.load(Ordering::Relaxed)
}

/// Counts a launch of the kernel, and says whether to record it.
pub fn keeps_launch(symbol: u64) -> bool {
    if !filters_kernels() {
        return true;
    }
    let Registry { filters: Filters { current: Some(filters), launches, .. }, symbols, .. } =
        &mut *recorder::registry()
    else {
        return true;
    };
    let by_name =
        || filters.keeps_kernel(&demangle(&String::from_utf8_lossy(symbols.name(symbol)))).then_some(0);
    launches.entry(symbol).or_insert_with(by_name).as_mut().is_some_and(|count| {
        *count += 1;
        filters.keeps_launch(*count)
    })
}
