//! Saves the ELF file of each code object that is sampled. A framework loads hundreds of megabytes and
//! runs little of it, so a load only notes where the file can be had.

mod origin;
mod saver;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use self::origin::{Origin, Place};
pub use self::saver::Saver;
use crate::pc_sampling;

/// The most that is saved, and the most that is held in memory until it may be.
const LIMIT_BYTES: u64 = 256 << 20;
/// A file of its own up to this size is read at once: just-in-time compilers delete theirs.
const SMALL_FILE_BYTES: u64 = 4 << 20;

#[derive(Clone)]
enum Contents {
    /// The program may free its own once it is loaded. Equal ones, as on several devices, share a copy.
    Held(Arc<Vec<u8>>),
    InFile(Arc<origin::FilePart>),
    /// And why.
    Missing(String),
}

#[derive(Clone)]
struct Loaded {
    uri: Arc<str>,
    contents: Contents,
}

struct State {
    loaded: BTreeMap<u64, Loaded>,
    held: Vec<Weak<Vec<u8>>>,
    /// Those that samples have named since the saver last looked.
    wanted: BTreeMap<u64, Loaded>,
    /// They are kept until their last samples are in.
    unloaded: Vec<u64>,
}

static STATE: Mutex<State> = Mutex::new(State {
    loaded: BTreeMap::new(),
    held: Vec::new(),
    wanted: BTreeMap::new(),
    unloaded: Vec::new(),
});

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// # Safety
/// The SDK is reporting the load of the code object with this URI.
pub unsafe fn note_load(id: u64, uri: &[u8]) {
    if !pc_sampling::is_on() {
        return;
    }
    let contents = match Origin::parse(uri) {
        None => Contents::Missing("its address has an unknown form".into()),
        // SAFETY: the loader has just read it there.
        Some(Origin { place: Place::Memory, offset, bytes: Some(bytes) }) if offset != 0 => unsafe {
            hold(std::slice::from_raw_parts(offset as *const u8, bytes as usize))
        },
        Some(Origin { place: Place::Memory, .. }) => Contents::Missing("its address is incomplete".into()),
        Some(Origin { place: Place::File(path), offset, bytes }) => {
            match origin::FilePart::note(path, offset, bytes) {
                Err(error) => Contents::Missing(error.to_string()),
                Ok(part) => {
                    let read = (part.file_bytes() <= SMALL_FILE_BYTES).then(|| part.read().ok()).flatten();
                    let held = read.map(|elf| hold(&elf)).filter(|held| matches!(held, Contents::Held(_)));
                    held.unwrap_or_else(|| Contents::InFile(part.into()))
                }
            }
        }
    };
    state().loaded.insert(id, Loaded { uri: String::from_utf8_lossy(uri).into(), contents });
}

fn hold(elf: &[u8]) -> Contents {
    let held = &mut state().held;
    held.retain(|copy| copy.strong_count() > 0);
    let copies = || held.iter().filter_map(Weak::upgrade);
    if let Some(equal) = copies().find(|copy| **copy == elf) {
        return Contents::Held(equal);
    }
    if copies().map(|copy| copy.len()).sum::<usize>() + elf.len() > LIMIT_BYTES as usize {
        let limit = roctape_collector::units::bytes(LIMIT_BYTES);
        return Contents::Missing(format!("the program has loaded more than {limit} of code from memory"));
    }
    let copy = Arc::new(elf.to_vec());
    held.push(Arc::downgrade(&copy));
    Contents::Held(copy)
}

pub fn note_unload(id: u64) {
    if pc_sampling::is_on() {
        let mut state = state();
        // Before the first sample there is no thread that would come to forget it.
        if pc_sampling::has_begun() { state.unloaded.push(id) } else { drop(state.loaded.remove(&id)) }
    }
}

/// Has the code object saved.
pub fn want(id: u64) {
    let State { loaded, wanted, .. } = &mut *state();
    wanted.extend(loaded.get(&id).map(|object| (id, object.clone())));
}

/// Those that were unloaded since the last call. A flush that begins after this has all their samples.
pub fn take_unloaded() -> Vec<u64> {
    std::mem::take(&mut state().unloaded)
}

pub fn forget(ids: &[u64]) {
    let loaded = &mut state().loaded;
    ids.iter().for_each(|id| _ = loaded.remove(id));
}
