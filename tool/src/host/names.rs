//! Names for addresses of code, where a range needs one while the program runs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicPtr, Ordering};

use roctape_collector::functions::{Functions, name_of};
use roctape_collector::live::SlowPath;

use super::PerProcess;
use super::loaded::{file_of, while_loaded};

const RECENT_BITS: u32 = 14;

struct Named {
    address: u64,
    name: String,
}

#[derive(Default)]
struct Known {
    addresses: HashMap<u64, &'static Named>,
    files: HashMap<PathBuf, Functions>,
}

static KNOWN: PerProcess<Known> = PerProcess::new();
/// By a hash of the address, so that most calls take no lock.
static RECENT: [AtomicPtr<Named>; 1 << RECENT_BITS] = [const { AtomicPtr::new(0 as _) }; _];

/// The function that an address lies in, or `FILE+ADDRESS` if it has no symbol.
#[inline]
pub fn of(address: u64) -> &'static str {
    let slot = &RECENT[(address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT_BITS)) as usize];
    // SAFETY: it is null, or was leaked by `look_up`.
    let recent = unsafe { slot.load(Ordering::Acquire).as_ref() }.filter(|named| named.address == address);
    let named = recent.unwrap_or_else(|| {
        let named = look_up(address);
        slot.store(std::ptr::from_ref(named).cast_mut(), Ordering::Release);
        named
    });
    &named.name
}

#[cold]
fn look_up(address: u64) -> &'static Named {
    let _slow = SlowPath::enter();
    if let Some(named) = KNOWN.lock().addresses.get(&address) {
        return named;
    }
    let place = while_loaded(|loaded| {
        let image = loaded.images().into_iter().find(|image| image.segment_at(address).is_some())?;
        Some((image.name.to_path_buf(), address - image.bias))
    });
    let mut known = KNOWN.lock();
    let name = place.flatten().map_or(format!("{address:#x}"), |(name, in_file)| {
        let file = file_of(&name);
        let functions = known.files.entry(name).or_insert_with(|| Functions::read(&file).unwrap_or_default());
        let unnamed = || format!("{}+{in_file:#x}", file.file_name().unwrap_or_default().display());
        functions.at(in_file).map_or_else(unnamed, |(_, symbol)| name_of(symbol))
    });
    known.addresses.entry(address).or_insert_with(|| Box::leak(Box::new(Named { address, name })))
}

/// Once a library has been unloaded, another may get its addresses.
pub fn forget() {
    let mut known = KNOWN.lock();
    if !known.addresses.is_empty() {
        *known = Known::default();
        RECENT.iter().for_each(|slot| slot.store(std::ptr::null_mut(), Ordering::Relaxed));
    }
}
