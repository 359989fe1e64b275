//! The sources that need no ROCm. They begin when the library is loaded, and only if they were asked for.

mod frames;
mod kokkos;
mod loaded;
mod names;
mod per_process;
pub mod polling;
mod python;
pub mod telemetry;

#[cfg(target_arch = "x86_64")]
pub mod functions;
#[cfg(target_arch = "x86_64")]
mod imports;
#[cfg(target_arch = "x86_64")]
mod mpi;
#[cfg(target_arch = "x86_64")]
mod namespaces;
#[cfg(target_arch = "x86_64")]
mod openmp;
#[cfg(target_arch = "x86_64")]
pub mod stacks;
#[cfg(target_arch = "x86_64")]
mod wrapped;

#[cfg(not(target_arch = "x86_64"))]
mod other_cpus;
#[cfg(not(target_arch = "x86_64"))]
pub use self::other_cpus::{functions, imports, stacks};

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

use roctape_collector::format::tables::{Domain, SourceState};
use roctape_collector::live::{SlowPath, now_ns};
use roctape_collector::options::Options;

pub use self::loaded::{NoWalks, hold_walks};
pub use self::per_process::PerProcess;
use crate::fault::guarded;
use crate::{control, process, recorder, startup, thread};

static IS_ACTIVE: AtomicBool = AtomicBool::new(false);
/// See [`process::is_first`].
static IS_FIRST: AtomicBool = AtomicBool::new(false);

static PID: AtomicU32 = AtomicU32::new(0);
static BEGAN_NS: AtomicU64 = AtomicU64::new(0);

pub fn is_active() -> bool {
    IS_ACTIVE.load(Ordering::Relaxed)
}

/// A forked child that only our threads have recorded must not be left waiting for the loader's list.
pub fn can_list_libraries() -> bool {
    !is_active() || loaded::has_walked()
}

/// It may run under the dynamic loader's lock, so it waits for no thread.
pub fn begin_if_asked() {
    if !Options::from_variables().0.domains().any(Domain::is_of_host) {
        return;
    }
    let _slow = SlowPath::enter();
    startup::prepare();
    IS_ACTIVE.store(true, Ordering::Relaxed);
    PID.store(std::process::id(), Ordering::Relaxed);
    IS_FIRST.store(process::is_first(), Ordering::Relaxed);
    let options = startup::options();
    for domain in options.domains().filter(|domain| domain.may_go_unused() && domain.is_of_host()) {
        set_source(domain, Ok(SourceState::Waiting));
    }
    imports::redirect_new();
    if options.traces(Domain::Python) {
        python::begin();
    }
    telemetry::find_sensors();
    begin_threads();
}

/// A forked child has none of its parent's threads.
pub fn restart_after_fork() {
    per_process::note_fork();
    IS_FIRST.store(false, Ordering::Relaxed);
    PID.store(std::process::id(), Ordering::Relaxed);
    if is_active() && !control::is_over() {
        let _slow = SlowPath::enter();
        guarded(begin_threads);
    }
}

fn begin_threads() {
    BEGAN_NS.store(now_ns(), Ordering::Relaxed);
    recorder::registry().note_surroundings();
    stacks::begin_sampling();
    telemetry::begin(IS_FIRST.load(Ordering::Relaxed));
    if polls(startup::options()) {
        // The other threads cannot, since a session needs the program's descriptors.
        let poll = || match recorder::session_once_settled(BEGAN_NS.load(Ordering::Relaxed)) {
            Some(_) => {
                // The sampler must see this thread once more, or its last work would pass for the program's.
                std::thread::sleep(Duration::from_secs(1));
                ControlFlow::Break(())
            }
            None => ControlFlow::Continue(()),
        };
        let period = Duration::from_millis(10);
        let _ = polling::Poller { name: "roctape-start", period, opens_files: false, poll }.start();
    }
}

/// A child of `vfork` or `clone` ran no fork handler, so the session and the threads that it knows are its parent's.
fn is_bare_child() -> bool {
    PID.load(Ordering::Relaxed) != std::process::id()
}

fn polls(options: &Options) -> bool {
    options.domains().any(|domain| domain == Domain::CpuSamples || domain.is_telemetry())
}

pub fn note_loaded_library() {
    if is_active() {
        as_hook(|| {
            let _slow = SlowPath::enter();
            imports::redirect_new();
        });
    }
}

/// Recording is about to end: the last chance to hand in what a source still holds.
pub fn before_finish() {
    if !is_active() {
        return;
    }
    // However short it was, this is the program that the user asked about.
    if polls(startup::options()) && !polling::has_lost_threads() {
        if IS_FIRST.load(Ordering::Relaxed) {
            recorder::session()
        } else {
            recorder::session_once_settled(BEGAN_NS.load(Ordering::Relaxed))
        };
    }
    stacks::finish_sampling();
    telemetry::finish();
}

/// Runs our side of a hook, unless the recorder's own code has called the hooked function.
#[inline]
fn as_hook<T>(work: impl FnOnce() -> T) -> Option<T> {
    let thread = thread::current();
    if !thread.has_hooks_on() || control::is_over() || !thread.has_produced() && is_bare_child() {
        return None;
    }
    let _hooks = thread.turn_hooks_off();
    guarded(work)
}

/// The error says why the source is unavailable.
fn set_source(domain: Domain, state: Result<SourceState, String>) {
    let (known, reason) = (state.as_ref().ok().copied(), state.err());
    recorder::registry().set_source(domain, known.unwrap_or(SourceState::Unavailable), reason);
}

/// A library counts as traced from its first event.
#[inline]
fn note_use(domain: Domain) {
    static USED: AtomicU32 = AtomicU32::new(0);
    let bit = 1 << domain as u32;
    if USED.load(Ordering::Relaxed) & bit == 0 && USED.fetch_or(bit, Ordering::Relaxed) & bit == 0 {
        let _slow = SlowPath::enter();
        set_source(domain, Ok(SourceState::Traced));
    }
}
