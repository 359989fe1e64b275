//! The calls that `-finstrument-functions` puts at the start and the end of each function.

use roctape_collector::format::tables::Domain;

use super::{as_hook, frames, names};

/// Ours in place of the C library's, which do nothing.
pub fn replacement(symbol: &str) -> Option<*const ()> {
    match symbol {
        "__cyg_profile_func_enter" => Some(enter as _),
        "__cyg_profile_func_exit" => Some(leave as _),
        _ => None,
    }
}

extern "C" fn enter(function: u64) {
    as_hook(|| frames::enter(Domain::Functions, names::of(function).as_bytes()));
}

extern "C" fn leave() {
    as_hook(|| frames::leave(Domain::Functions));
}
