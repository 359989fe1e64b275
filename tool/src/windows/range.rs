//! `--range`: the thread that begins or ends a range of that name opens or closes the window itself.

use std::cell::Cell;
use std::collections::BTreeSet;

use once_cell::sync::OnceCell;
use roctape_collector::format::tables::Opener;
use roctape_collector::live::SlowPath;
use roctape_collector::numbered::is_called;

use super::Request;
use crate::recorder::{self, Registry};

/// A program can leak start/stop ranges.
const MAX_STARTED: usize = 1 << 15;

static NAME: OnceCell<&'static str> = OnceCell::new();

thread_local! {
    /// How deep the thread is in the range, and whether that occurrence is wanted. One inside another is part of it.
    static INSIDE: Cell<(u64, bool)> = const { Cell::new((0, false)) };
}

pub(super) struct Ranges {
    /// Those that have begun, on any thread.
    pub occurrences: u64,
    /// The wanted ones that have not ended, and the ids of the start/stop ranges among them.
    unended: u64,
    started: BTreeSet<u64>,
}

impl Ranges {
    pub const fn new() -> Self {
        Self { occurrences: 0, unended: 0, started: BTreeSet::new() }
    }

    /// Keeps only the occurrence that this thread is in, as the first. Returns whether there is one that is wanted.
    pub fn restart_after_fork(&mut self) -> bool {
        let (depth, is_wanted) = INSIDE.get();
        let is_kept = depth > 0 && is_wanted;
        *self = Self { occurrences: u64::from(depth > 0), unended: u64::from(is_kept), ..Self::new() };
        is_kept
    }
}

pub(super) fn watch(name: &'static str) {
    let _ = NAME.set(name);
}

#[inline(always)]
pub fn is_watched() -> bool {
    NAME.get().is_some()
}

fn is_meant(name: &[u8]) -> bool {
    NAME.get().is_some_and(|wanted| is_called(&String::from_utf8_lossy(name), wanted))
}

#[cold]
pub fn before_push(name: &[u8]) {
    match INSIDE.get() {
        (0, _) if is_meant(name) => INSIDE.set((1, with_registry(begin))),
        (0, _) => {}
        (depth, is_wanted) => INSIDE.set((depth + 1, is_wanted)),
    }
}

#[cold]
pub fn after_pop() {
    let (depth, is_wanted) = INSIDE.get();
    INSIDE.set((depth.saturating_sub(1), is_wanted));
    if depth == 1 && is_wanted {
        with_registry(end);
    }
}

#[cold]
pub fn before_start(id: u64, name: &[u8]) {
    if is_meant(name) {
        with_registry(|registry| {
            if registry.windows.ranges.started.len() < MAX_STARTED && begin(registry) {
                registry.windows.ranges.started.insert(id);
            }
        });
    }
}

#[cold]
pub fn after_stop(id: u64) {
    with_registry(|registry| registry.windows.ranges.started.remove(&id).then(|| end(registry)));
}

fn with_registry<T>(work: impl FnOnce(&mut Registry) -> T) -> T {
    let _slow = SlowPath::enter();
    work(&mut recorder::registry())
}

/// Returns whether this occurrence is wanted.
fn begin(registry: &mut Registry) -> bool {
    let Ok(options) = registry.window_options() else { return false };
    let ranges = &mut registry.windows.ranges;
    ranges.occurrences += 1;
    let is_wanted = options.occurrences.as_ref().is_none_or(|wanted| wanted.contains(ranges.occurrences));
    ranges.unended += u64::from(is_wanted);
    if is_wanted && registry.windows.open().is_none() {
        let request =
            Request { opener: Opener::Range, domains: registry.armed(), filters: None, closes_ns: None };
        let _ = registry.open_window(request);
    }
    is_wanted
}

fn end(registry: &mut Registry) {
    let Ok(options) = registry.window_options() else { return };
    let ranges = &mut registry.windows.ranges;
    ranges.unended = ranges.unended.saturating_sub(1);
    let goes_on = options.occurrences.as_ref().is_some_and(|wanted| wanted.goes_on_after(ranges.occurrences));
    let is_last = ranges.unended == 0 && !goes_on;
    if is_last && registry.windows.open().is_some_and(|open| open.row.opened_by == Some(Opener::Range)) {
        let _ = registry.close_window(false);
    }
}
