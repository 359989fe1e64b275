//! Puts the SDK's roctx in front of the old `libroctx64`, which PyTorch calls and which never
//! registers with the SDK.
//!
//! Preloading that library itself would load libstdc++ and rocprofiler-register into every child
//! process, ahead of the copies that a conda environment or a wheel brings. So the preloaded
//! library exports the five functions that both have, and loads the new roctx at the first call,
//! when the program's own ROCm is known.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};

use rocprof_sys::{Library, loaded_libraries};
use roctape_collector::live::SlowPath;
use roctape_collector::options::Options;
use roctape_collector::surroundings::{is_library, library, library_in};

use crate::fault::guarded;
use crate::loader;

macro_rules! forward {
    ($(fn $name:ident = $symbol:literal ($($argument:ident: $type:ty)?) -> $result:ty;)+) => {$(
        /// # Safety
        /// As roctx's function of this name.
        #[unsafe(no_mangle)]
        pub unsafe extern "C-unwind" fn $name($($argument: $type)?) -> $result {
            type Function = unsafe extern "C-unwind" fn($($type)?) -> $result;
            extern "C-unwind" fn nothing($(_: $type)?) -> $result {
                Default::default()
            }
            extern "C-unwind" fn first_call($($argument: $type)?) -> $result {
                let found = guarded(|| find($symbol)).flatten();
                TARGET.store(found.unwrap_or(nothing as *mut c_void), Ordering::Release);
                // SAFETY: the arguments are those that we were called with.
                unsafe { $name($($argument)?) }
            }
            static TARGET: AtomicPtr<c_void> = AtomicPtr::new(first_call as *mut c_void);
            // SAFETY: every target has this signature.
            unsafe { std::mem::transmute::<*mut c_void, Function>(TARGET.load(Ordering::Acquire))($($argument)?) }
        }
    )+};
}

forward! {
    fn roctxMarkA = c"roctxMarkA"(message: *const c_char) -> ();
    fn roctxRangePushA = c"roctxRangePushA"(message: *const c_char) -> c_int;
    fn roctxRangePop = c"roctxRangePop"() -> c_int;
    fn roctxRangeStartA = c"roctxRangeStartA"(message: *const c_char) -> u64;
    fn roctxRangeStop = c"roctxRangeStop"(id: u64) -> ();
}

/// Whether calls to the old library reach the new one.
pub fn is_redirected() -> bool {
    loader::is_preloaded() && is_wanted()
}

fn is_wanted() -> bool {
    !Options::from_variables().0.no_roctx_preload
}

/// The function in the new roctx if there is one to be had, or else the one that the program would have called.
#[cold]
fn find(symbol: &CStr) -> Option<*mut c_void> {
    let _slow = SlowPath::enter();
    let loaded = loaded_libraries();
    let loaded_copy = |name| loaded.iter().find(|path| is_library(path, name)).cloned();
    let beside_sdk =
        || loader::sdk_candidates().iter().find_map(|sdk| library_in(sdk.parent()?, library::ROCTX));
    let new = is_wanted().then(|| loaded_copy(library::ROCTX).or_else(beside_sdk));
    // SAFETY: it is ROCm's own roctx, and any symbol can be held as an address.
    unsafe {
        let function_of = |library: Library| {
            library.symbol::<std::ptr::NonNull<c_void>>(symbol).map(|found| found.as_ptr())
        };
        // A library that was opened privately, as Python's extensions are, is not among the next ones.
        let privately_opened = [library::OLD_ROCTX, library::ROCTX].into_iter().filter_map(loaded_copy);
        (new.flatten().and_then(|path| function_of(Library::load_privately(&path).ok()?)))
            .or_else(|| Some(libc::dlsym(libc::RTLD_NEXT, symbol.as_ptr())).filter(|next| !next.is_null()))
            .or_else(|| privately_opened.filter_map(|path| Library::find(&path)).find_map(function_of))
    }
}
