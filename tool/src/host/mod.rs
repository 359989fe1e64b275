//! The sources that need no ROCm. They begin when the library is loaded, and only if they were asked for.

#[allow(dead_code)]
pub mod frames;

use std::sync::atomic::{AtomicBool, Ordering};

use roctape_collector::format::tables::{Domain, SourceState};
use roctape_collector::options::Options;

use crate::{recorder, startup};

static IS_ACTIVE: AtomicBool = AtomicBool::new(false);

pub fn is_active() -> bool {
    IS_ACTIVE.load(Ordering::Relaxed)
}

/// It may run under the dynamic loader's lock, so it waits for no thread.
pub fn begin_if_asked() {
    if !Options::from_variables().0.domains().any(Domain::is_of_host) {
        return;
    }
    IS_ACTIVE.store(true, Ordering::Relaxed);
    startup::prepare();
    let options = startup::options();
    let mut registry = recorder::registry();
    for domain in options.domains().filter(|domain| domain.is_of_host()) {
        registry.set_source(domain, SourceState::Waiting, None);
    }
    drop(registry);
    begin_threads();
}

/// At load, and again in a forked child, which has none of its parent's threads.
pub fn begin_threads() {
    if is_active() {
        recorder::registry().note_surroundings();
    }
}

/// Recording is about to end: the last chance to hand in what a source still holds.
pub fn before_finish() {}
