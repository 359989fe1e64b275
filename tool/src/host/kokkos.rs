//! Kokkos's tool interface. Kokkos opens the library that `KOKKOS_TOOLS_LIBS` names, and looks these up.
//!
//! Its regions and sections are ranges of the program's own making. Its kernels, copies and fences are calls.

use std::ffi::{c_char, c_void};

use roctape_collector::format::tables::Domain;

use super::{PerProcess, as_hook, frames, note_use};
use crate::startup;
use crate::table::markers::{self, text};

/// Far from the ids of roctx and of `roctape.h`.
const FIRST_SECTION_ID: u64 = 1 << 61;

/// Their names, by id.
static SECTIONS: PerProcess<Vec<Vec<u8>>> = PerProcess::new();

fn if_asked(work: impl FnOnce()) {
    if super::is_active() && startup::options().traces(Domain::Kokkos) {
        as_hook(|| {
            note_use(Domain::Kokkos);
            work();
        });
    }
}

/// Exports functions whose pointers, by Kokkos's promise, are valid for the call.
macro_rules! callbacks {
    ($($name:ident($($parameter:tt: $type:ty),*) => $body:expr;)+) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe)]
        unsafe extern "C" fn $name($($parameter: $type),*) {
            // SAFETY: see above.
            if_asked(|| unsafe { $body });
        }
    )+};
}

type Name = *const c_char;

/// `Kokkos_Profiling_SpaceHandle`, which is passed by value.
#[repr(C)]
struct Space([c_char; 64]);

callbacks! {
    // Or Kokkos would wait for the GPU after every kernel.
    kokkosp_request_tool_settings(_: u32, requires_fencing: *mut bool) => requires_fencing.write(false);

    kokkosp_push_profile_region(name: Name) => markers::push(text(name));
    kokkosp_pop_profile_region() => markers::pop();
    kokkosp_profile_event(name: Name) => markers::mark(text(name));
    kokkosp_create_profile_section(name: Name, id: *mut u32) => id.write(add_section(text(name)));
    kokkosp_start_profile_section(id: u32) => start_section(id);
    kokkosp_stop_profile_section(id: u32) => markers::stop(FIRST_SECTION_ID + u64::from(id));

    kokkosp_begin_parallel_for(name: Name, _: u32, id: *mut u64) => begin(text(name), id);
    kokkosp_begin_parallel_reduce(name: Name, _: u32, id: *mut u64) => begin(text(name), id);
    kokkosp_begin_parallel_scan(name: Name, _: u32, id: *mut u64) => begin(text(name), id);
    kokkosp_begin_fence(name: Name, _: u32, id: *mut u64) => begin(text(name), id);
    kokkosp_begin_deep_copy(_: Space, to: Name, _: *const c_void, _: Space, from: Name) =>
        frames::enter(Domain::Kokkos, &[b"deep_copy ", text(from), b" to ", text(to)].concat());
    kokkosp_end_parallel_for() => frames::leave(Domain::Kokkos);
    kokkosp_end_parallel_reduce() => frames::leave(Domain::Kokkos);
    kokkosp_end_parallel_scan() => frames::leave(Domain::Kokkos);
    kokkosp_end_fence() => frames::leave(Domain::Kokkos);
    kokkosp_end_deep_copy() => frames::leave(Domain::Kokkos);
}

/// # Safety
/// `id` can be written.
unsafe fn begin(name: &[u8], id: *mut u64) {
    // SAFETY: the caller's promise. They nest on their thread, so no id is needed.
    unsafe { id.write(0) };
    frames::enter(Domain::Kokkos, name);
}

fn add_section(name: &[u8]) -> u32 {
    let mut sections = SECTIONS.lock();
    let known = sections.iter().position(|known| known == name);
    known.unwrap_or_else(|| {
        sections.push(name.into());
        sections.len() - 1
    }) as u32
}

fn start_section(id: u32) {
    let name = SECTIONS.lock().get(id as usize).cloned();
    markers::start(FIRST_SECTION_ID + u64::from(id), &name.unwrap_or_default());
}
