//! Finds the SDK for a program that we were preloaded into.
//!
//! Left alone, rocprofiler-register opens `librocprofiler-sdk.so` and aborts the program if that
//! fails, as it does with pip wheels, which only ship versioned names. But it first looks for the
//! SDK's entry point among the loaded libraries. So we export that entry point, choose the SDK
//! here, where the program's own ROCm is known, and pass each runtime on to it.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::{Path, PathBuf};

use once_cell::race::OnceBox;
use rocprof_sys::{Library, loaded_libraries};
use roctape_collector::options::{Options, handoff};
use roctape_collector::surroundings::{is_library, library, library_in};

use crate::fault::guarded;
use crate::{setup, table};

/// `rocprofiler_set_api_table`. The SDK and other tools run inside it, and may throw.
type SetApiTable = unsafe extern "C-unwind" fn(*const c_char, u64, u64, *mut *mut c_void, u64) -> c_int;

/// Not a lock: loading runs constructors, which can come back here.
static CHOSEN: OnceBox<Option<SetApiTable>> = OnceBox::new();

/// # Safety
/// The arguments are those of `rocprofiler_set_api_table`.
pub unsafe fn pass_to_sdk(
    name: *const c_char,
    version: u64,
    instance: u64,
    tables: *mut *mut c_void,
    count: u64,
) -> c_int {
    const REGISTER_FAT_BINARY: usize = 2;
    let Some(set_api_table) = guarded(sdk_entry_point).flatten() else { return 0 };
    // SAFETY: the caller's promise: a C string, and tables whose runtime is registering.
    unsafe {
        let is_compiler_table = count > 0 && CStr::from_ptr(name) == c"hip_compiler";
        let entry =
            || is_compiler_table.then(|| table::entries(*tables).get_mut(REGISTER_FAT_BINARY)).flatten();
        let original = entry().copied();
        let status = set_api_table(name, version, instance, tables, count);
        if let Some((entry, original)) = entry().zip(original).filter(|_| setup::hides_fat_binaries()) {
            *entry = original;
        }
        status
    }
}

fn sdk_entry_point() -> Option<SetApiTable> {
    *CHOSEN.get_or_init(|| {
        crate::log::install();
        Box::new(choose().inspect_err(|reason| setup::step_aside(reason)).ok())
    })
}

/// Whether we stand in front of the SDK and roctx, as we do when preloaded.
pub fn is_preloaded() -> bool {
    CHOSEN.get().is_some()
}

/// The folders of the ROCm libraries that the program has loaded.
fn rocm_folders() -> Vec<PathBuf> {
    let loaded = loaded_libraries();
    let folder_of = |name| Some(loaded.iter().find(|path| is_library(path, name))?.parent()?.into());
    [library::HIP, library::HSA, library::REGISTER, library::OLD_ROCTX]
        .into_iter()
        .filter_map(folder_of)
        .collect()
}

/// Best first. A second SDK beside one that the program has loaded would see none of its other tools.
pub fn sdk_candidates() -> Vec<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    (loaded_libraries().into_iter().find(|path| is_library(path, library::SDK)).into_iter())
        .chain(Options::from_variables().0.sdk)
        .chain(variable("ROCPROFILER_REGISTER_LIBRARY"))
        .chain(rocm_folders().iter().filter_map(|folder| library_in(folder, library::SDK)))
        .chain(variable(handoff::FALLBACK_SDK))
        .collect()
}

fn choose() -> Result<SetApiTable, String> {
    let mut first_failure = None;
    for path in sdk_candidates() {
        match entry_point_of(&path) {
            Ok(entry_point) => return Ok(entry_point),
            Err(cause) => _ = first_failure.get_or_insert(format!("cannot load rocprofiler-sdk: {cause}")),
        }
    }
    let mut on_search_path =
        ["so", "so.1", "so.0"].into_iter().map(|ending| format!("{}.{ending}", library::SDK));
    on_search_path.find_map(|name| entry_point_of(Path::new(&name)).ok()).ok_or_else(|| {
        first_failure.unwrap_or_else(|| {
            let place = rocm_folders().into_iter().next().unwrap_or("the program's ROCm".into());
            format!(
                "librocprofiler-sdk.so is not in {} or on the library path. Install rocprofiler-sdk (it comes with \
                 ROCm 6.2 and later), or name a copy with --sdk or ROCTAPE_SDK",
                place.display()
            )
        })
    })
}

fn entry_point_of(path: &Path) -> Result<SetApiTable, String> {
    // SAFETY: this is the library that rocprofiler-register would load, and that is the symbol's type.
    let entry_point = unsafe { Library::load(path)?.symbol::<SetApiTable>(c"rocprofiler_set_api_table") };
    tracing::debug!("loaded {}", path.display());
    let is_ours = |entry_point: &SetApiTable| Library::path_of(*entry_point as usize) == own_path();
    entry_point
        .filter(|entry_point| !is_ours(entry_point))
        .ok_or_else(|| format!("{} is not the SDK", path.display()))
}

pub fn own_path() -> Option<PathBuf> {
    Library::path_of((own_path as *const c_void).addr())
}
