//! The process's executable and shared libraries, as they lie in memory.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{PoisonError, RwLock, RwLockWriteGuard};
use std::time::Duration;

use libc::{Elf64_Phdr, dl_phdr_info};

use super::per_process::within;
use crate::fault::guarded;

/// A child that is forked during a walk would find the loader's list locked for good.
static WALKS: RwLock<()> = RwLock::new(());

/// New walks wait for these, or a stream of them would keep a fork waiting.
static FORKS_WAITING: AtomicU32 = AtomicU32::new(0);
/// This process was forked during a walk of ours.
static IS_STUCK: AtomicBool = AtomicBool::new(false);
/// Since its last fork. Until then a walk of the program's may have left the list locked.
static HAS_WALKED: AtomicBool = AtomicBool::new(true);

/// For the time of a fork.
pub struct NoWalks(Option<RwLockWriteGuard<'static, ()>>);

/// It gives up after a while: a walk may be waiting for one of the program's, and that for this thread.
pub fn hold_walks() -> NoWalks {
    const MAX_WAIT: Duration = Duration::from_millis(100);
    let wait = if IS_STUCK.load(Ordering::Relaxed) { Duration::ZERO } else { MAX_WAIT };
    FORKS_WAITING.fetch_add(1, Ordering::Relaxed);
    NoWalks(within(wait, || WALKS.try_write()))
}

impl NoWalks {
    pub fn end_in_child(self) {
        IS_STUCK.store(self.0.is_none(), Ordering::Relaxed);
        HAS_WALKED.store(false, Ordering::Relaxed);
        FORKS_WAITING.store(1, Ordering::Relaxed);
    }
}

impl Drop for NoWalks {
    fn drop(&mut self) {
        FORKS_WAITING.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Whether a walk is known not to block for good.
pub fn has_walked() -> bool {
    HAS_WALKED.load(Ordering::Relaxed)
}

/// The loader's list, while nothing can be added to it or unmapped.
pub struct Loaded {
    /// How many libraries have been loaded so far, and how many unloaded.
    pub changes: (u64, u64),
}

/// Other threads may wait meanwhile to load a library or throw, so `work` must not take the registry.
pub fn while_loaded<T>(work: impl FnOnce(&Loaded) -> T) -> Option<T> {
    if IS_STUCK.load(Ordering::Relaxed) {
        return None;
    }
    while FORKS_WAITING.load(Ordering::Relaxed) > 0 {
        std::thread::sleep(Duration::from_micros(50));
    }
    let _walk = WALKS.read().unwrap_or_else(PoisonError::into_inner);
    let (mut work, mut result) = (Some(work), None);
    iterate(&mut |first| {
        let loaded = Loaded { changes: (first.dlpi_adds, first.dlpi_subs) };
        result = work.take().and_then(|work| guarded(|| work(&loaded)));
        false
    });
    HAS_WALKED.store(true, Ordering::Relaxed);
    result
}

/// `visit` returns whether to go on.
fn iterate(mut visit: &mut dyn FnMut(&dl_phdr_info) -> bool) {
    unsafe extern "C" fn pass_on(info: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid entry, and `visit` is the reference below.
        c_int::from(!unsafe { (*visit.cast::<&mut dyn FnMut(&dl_phdr_info) -> bool>())(&*info) })
    }
    // SAFETY: `pass_on` is only called before this returns.
    unsafe { libc::dl_iterate_phdr(Some(pass_on), (&raw mut visit).cast()) };
}

impl Loaded {
    /// In the order that they were loaded.
    pub fn images(&self) -> Vec<Image<'_>> {
        let mut images = Vec::new();
        iterate(&mut |info| {
            // SAFETY: the name and the headers last while the library is loaded.
            images.push(unsafe {
                Image {
                    bias: info.dlpi_addr,
                    name: Path::new(OsStr::from_bytes(CStr::from_ptr(info.dlpi_name).to_bytes())),
                    headers: std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
                }
            });
            true
        });
        images
    }
}

#[derive(Clone, Copy)]
pub struct Image<'a> {
    /// What is added to an address of the file.
    pub bias: u64,
    /// Empty for the executable.
    pub name: &'a Path,
    headers: &'a [Elf64_Phdr],
}

impl<'a> Image<'a> {
    /// The addresses and `PF_*` flags of the segments of a `PT_*` kind.
    pub fn segments(self, kind: u32) -> impl Iterator<Item = (Range<u64>, u32)> {
        self.headers.iter().filter(move |header| header.p_type == kind).map(move |header| {
            let start = self.bias.wrapping_add(header.p_vaddr);
            (start..start + header.p_memsz, header.p_flags)
        })
    }

    pub fn segment_at(self, address: u64) -> Option<(Range<u64>, u32)> {
        self.segments(libc::PT_LOAD).find(|(addresses, _)| addresses.contains(&address))
    }

    /// What lies from an address to the end of its segment.
    pub fn bytes_from(self, address: u64) -> Option<&'a [u8]> {
        let (addresses, _) = self.segment_at(address).filter(|(_, flags)| flags & libc::PF_R != 0)?;
        let start = std::ptr::with_exposed_provenance(address as usize);
        // SAFETY: the segment is mapped and readable.
        Some(unsafe { std::slice::from_raw_parts(start, (addresses.end - address) as usize) })
    }

    pub fn build_id(self) -> Option<&'a [u8]> {
        const GNU_BUILD_ID: usize = 3;
        self.segments(libc::PT_NOTE).find_map(|(addresses, _)| {
            let mut notes =
                self.bytes_from(addresses.start)?.get(..(addresses.end - addresses.start) as usize)?;
            loop {
                let word = |at: usize| Some(u32::from_le_bytes(*notes.get(at..)?.first_chunk()?) as usize);
                let (name_bytes, value_bytes, kind) = (word(0)?, word(4)?, word(8)?);
                let value = notes.get(12 + name_bytes.next_multiple_of(4)..)?;
                if kind == GNU_BUILD_ID && notes[12..].starts_with(b"GNU\0") {
                    return value.get(..value_bytes);
                }
                notes = value.get(value_bytes.next_multiple_of(4)..)?;
            }
        })
    }
}

/// The file of an [`Image::name`].
pub fn file_of(name: &Path) -> PathBuf {
    match name.as_os_str().is_empty() {
        true => std::env::current_exe().unwrap_or_default(),
        false => name.canonicalize().unwrap_or_else(|_| name.into()),
    }
}
