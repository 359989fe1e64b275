//! What happens when HIP, HSA, roctx or a library registers with the SDK: its table is wrapped, and its domains
//! count as traced from then on.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};

use once_cell::sync::OnceCell;
use rocprof_sys::{Sdk, abi};
use roctape_collector::format::tables::{Domain, SourceState, key};
use roctape_collector::options::Options;
use roctape_collector::surroundings::library;

use crate::calls::Function;
use crate::fault::guarded;
use crate::{control, exit, old_roctx, process, recorder, table};

const LIBRARIES: [(Domain, u32); 3] = [
    (Domain::Rccl, abi::TABLE_RCCL),
    (Domain::RocDecode, abi::TABLE_ROCDECODE),
    (Domain::RocJpeg, abi::TABLE_ROCJPEG),
];

/// By operation, which is also the slot in the table.
static HIP_FUNCTIONS: OnceCell<&[Option<Function>]> = OnceCell::new();
static WRAPS_MARKERS: AtomicBool = AtomicBool::new(false);

/// Returns whether the SDK agreed.
pub fn watch(sdk: &Sdk, options: &Options) -> bool {
    let mut tables =
        abi::TABLE_HSA | abi::TABLE_HIP_RUNTIME | abi::TABLE_HIP_COMPILER | abi::TABLE_MARKER_CORE;
    for (domain, table) in LIBRARIES {
        tables |= if options.traces(domain) { table } else { 0 };
    }
    let agreed = sdk.intercept_tables(tables, Some(on_table));
    agreed.inspect_err(|error| tracing::debug!("calls take the callback path: {error}")).is_ok()
}

pub fn wrap_hip(functions: &'static [Option<Function>]) {
    let _ = HIP_FUNCTIONS.set(functions);
}

pub fn wrap_markers() {
    WRAPS_MARKERS.store(true, Ordering::Relaxed);
}

unsafe extern "C" fn on_table(
    kind: u32,
    _: u64,
    _: u64,
    tables: *mut *mut c_void,
    count: u64,
    _: *mut c_void,
) {
    // By now the SDK has registered all of its exit handlers.
    exit::run_before_the_sdks_exit();
    if count > 0 && !control::is_over() {
        // SAFETY: the SDK passes the table of a runtime that is registering.
        guarded(|| unsafe { register(kind, *tables) });
    }
}

unsafe fn register(kind: u32, table: *mut c_void) {
    use Domain::*;
    const OF_HSA: &[Domain] = &[
        HsaCore,
        HsaAmd,
        HsaImage,
        HsaFinalizer,
        Kernels,
        Copies,
        Allocations,
        Scratch,
        UnifiedMemory,
        LaunchStacks,
    ];
    // SAFETY: the caller's promise; `kind` says whose table it is.
    let (domains, is_wrapped): (&[Domain], _) = unsafe {
        match kind {
            abi::TABLE_HIP_RUNTIME => {
                (&[Hip], HIP_FUNCTIONS.get().is_none_or(|functions| wrap_all(table, functions)))
            }
            abi::TABLE_MARKER_CORE => (
                &[Markers],
                !WRAPS_MARKERS.load(Ordering::Relaxed) || table::markers::wrap(table::entries(table)),
            ),
            abi::TABLE_HIP_COMPILER => (&[HipCompiler], true),
            abi::TABLE_RCCL => {
                crate::callbacks::rccl::note_table(table::entries(table));
                (&[Rccl], true)
            }
            abi::TABLE_ROCDECODE => (&[RocDecode], true),
            abi::TABLE_ROCJPEG => (&[RocJpeg], true),
            _ => (OF_HSA, true),
        }
    };
    let mut registry = recorder::registry();
    registry.uses_gpu |= kind == abi::TABLE_HSA;
    for &domain in domains {
        if !is_wrapped {
            let message = format!(
                "some {} calls cannot be wrapped and are missed; --intercept callback records them",
                domain.name()
            );
            registry.warn("tables", message);
        } else if registry.source(domain) == Some(SourceState::Waiting) {
            registry.set_source(domain, SourceState::Traced, None);
        }
    }
    drop(registry);
    // The GPU is about to be used. A process that is paused throughout still gets a file that says so.
    if kind == abi::TABLE_HSA || kind == abi::TABLE_HIP_RUNTIME {
        recorder::session();
        if crate::host::is_active() {
            recorder::registry().note_surroundings();
            crate::host::telemetry::watch_host();
        }
        crate::unified_memory::begin();
        note_libraries();
    }
}

/// A HIP that is newer than its SDK has entries without a name, which stay as they are.
unsafe fn wrap_all(table: *mut c_void, functions: &'static [Option<Function>]) -> bool {
    // SAFETY: the caller's promise. A function's slot is its operation.
    unsafe {
        let mut entries =
            table::entries(table).iter_mut().zip(functions).filter(|(entry, _)| !entry.is_null());
        entries.all(|(entry, function)| function.as_ref().is_none_or(|function| table::wrap(entry, function)))
    }
}

/// Records which ROCm libraries are loaded, and warns of those that make the trace incomplete.
pub fn note_libraries() {
    if recorder::running_session().is_none() {
        return;
    }
    let libraries = process::rocm_libraries();
    let copies_of =
        |wanted: &str| libraries.iter().find(|(name, _)| *name == wanted).map_or(&[][..], |(_, paths)| paths);
    let listed = |name: &str| {
        copies_of(name).iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(" and ")
    };
    let mut registry = recorder::registry();
    for (name, _) in &libraries {
        registry.set_property(format!("{}{name}", key::LIBRARY_PREFIX), listed(name));
    }
    if let Some(name) = [library::HIP, library::HSA].into_iter().find(|name| copies_of(name).len() > 1) {
        let message = format!("the program has loaded two copies of ROCm: {}. Make it use one", listed(name));
        registry.warn("two-rocms", message);
    }
    if !copies_of(library::OLD_ROCTX).is_empty()
        && registry.source(Domain::Markers) == Some(SourceState::Waiting)
    {
        let is_missed = !old_roctx::is_redirected() && copies_of(library::ROCTX).is_empty();
        let reason = if is_missed {
            "the program uses libroctx64, whose ranges never reach the SDK: use `roctape record` or \
             LD_PRELOAD, without --no-roctx-preload"
        } else {
            "no roctx call reached the SDK. A program that opens libroctx64 itself, as through ctypes, must \
             open librocprofiler-sdk-roctx.so instead"
        };
        registry.set_source(Domain::Markers, SourceState::Waiting, Some(reason.into()));
        if is_missed {
            registry.warn("old-roctx", reason.into());
        }
    }
}
