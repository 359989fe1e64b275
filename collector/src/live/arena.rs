//! The memory that holds everything that is not in the file yet.
//!
//! ```text
//!   header │ checkpoint 0 │ checkpoint 1 │ spool │ large rings … │ small rings … │ definitions 0 │ definitions 1
//! ```
//!
//! It is an anonymous file, so it can be handed to another process, has no name to clean up and
//! does not count against `/dev/shm`. Each part is backed with pages before its first use: running
//! out of memory is then an error, not a signal in the middle of a call.

use std::cell::UnsafeCell;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, Ordering};

use super::clock::Clock;
use super::pieces::PieceState;
use super::ring::{Cursors, Ring, RingState, RingWriter};
use crate::format::tables::LossCause;

/// Changes with anything in the arena: its layout, the records or the checkpoint.
const LAYOUT: u64 = u64::from_le_bytes(*b"rtarena3");

pub const RINGS: usize = 1024;
/// Threads take the first free ring, so a program with few threads has only large ones.
const LARGE_RINGS: usize = 16;
const LARGE_RING_BYTES: usize = 1 << 20;
const SMALL_RING_BYTES: usize = 128 << 10;
const CHECKPOINT_BYTES: usize = 512 << 10;
const SPOOL_BYTES: usize = 4 << 20;
const DEFINITIONS_BYTES: usize = 16 << 20;
/// No system has larger pages.
const PAGE_BYTES: usize = 64 << 10;

const CHECKPOINTS_AT: usize = size_of::<Header>().next_multiple_of(PAGE_BYTES);
const SPOOL_AT: usize = CHECKPOINTS_AT + 2 * CHECKPOINT_BYTES;
const RINGS_AT: usize = SPOOL_AT + SPOOL_BYTES;
const DEFINITIONS_AT: usize = ring_place(RINGS - 1).end;
const ARENA_BYTES: usize = DEFINITIONS_AT + 2 * DEFINITIONS_BYTES;

const fn ring_place(index: usize) -> Range<usize> {
    let (start, len) = match index.checked_sub(LARGE_RINGS) {
        None => (index * LARGE_RING_BYTES, LARGE_RING_BYTES),
        Some(small) => (LARGE_RINGS * LARGE_RING_BYTES + small * SMALL_RING_BYTES, SMALL_RING_BYTES),
    };
    RINGS_AT + start..RINGS_AT + start + len
}

const fn definitions_at(which: u64) -> usize {
    DEFINITIONS_AT + (which & 1) as usize * DEFINITIONS_BYTES
}

/// All zeroes is a valid header.
#[repr(C)]
pub struct Header {
    layout: AtomicU64,
    uses_counter: AtomicBool,
    /// The file is finished: there is nothing to rescue.
    pub closed: AtomicBool,
    /// The spool is full or recording is over, so waiting for room in a ring is useless.
    pub stalled: AtomicBool,
    /// Which checkpoint is whole.
    pub checkpoint: AtomicU8,
    /// Which of the names in `output` the file got, counted from one; 0 until it exists.
    pub file_attempt: AtomicU32,
    /// The attempt that was last begun, whether or not it made a file.
    pub begun_attempt: AtomicU32,
    rings_in_use: AtomicU32,
    /// Offsets in the run of all pieces: the spool holds the bytes from its tail to its head.
    pub spool: Cursors,
    pub pieces: PieceState,
    pub losses: [AtomicU64; LossCause::ALL.len()],
    /// Held by the collector thread. It is robust, so the kernel marks it on death and on exec.
    owner: UnsafeCell<libc::pthread_mutex_t>,
    rings: [RingState; RINGS],
}

pub struct Arena {
    base: NonNull<u8>,
}

// SAFETY: the memory is only reached through atomics and a process-shared mutex.
unsafe impl Send for Arena {}
// SAFETY: as above.
unsafe impl Sync for Arena {}

impl Arena {
    /// The arena, and the file to hand to a rescuer if the system allows one.
    pub fn create(clock: Clock) -> io::Result<(Self, Option<File>)> {
        let file = anonymous_file();
        let arena = Self::map(file.as_ref())?;
        arena.reserve(0..RINGS_AT)?;
        let header = arena.header();
        header.layout.store(LAYOUT, Ordering::Relaxed);
        header.pieces.newest.store(1, Ordering::Relaxed);
        header.pieces.writing.store(1, Ordering::Relaxed);
        header.uses_counter.store(clock == Clock::Counter, Ordering::Relaxed);
        // SAFETY: the attributes are initialised before use, and nobody else has the mutex yet.
        unsafe {
            let mut attributes = std::mem::zeroed();
            libc::pthread_mutexattr_init(&mut attributes);
            libc::pthread_mutexattr_setpshared(&mut attributes, libc::PTHREAD_PROCESS_SHARED);
            libc::pthread_mutexattr_setrobust(&mut attributes, libc::PTHREAD_MUTEX_ROBUST);
            libc::pthread_mutex_init(header.owner.get(), &attributes);
        }
        Ok((arena, file))
    }

    /// Another process's arena.
    pub fn open(file: &File) -> io::Result<Self> {
        let arena =
            (file.metadata()?.len() == ARENA_BYTES as u64).then(|| Self::map(Some(file))).transpose()?;
        arena
            .filter(|arena| arena.header().layout.load(Ordering::Relaxed) == LAYOUT)
            .ok_or_else(|| io::Error::other("its libroctape.so is not this command's version"))
    }

    fn map(file: Option<&File>) -> io::Result<Self> {
        let (flags, fd) = match file {
            Some(file) => (libc::MAP_SHARED, file.as_raw_fd()),
            None => (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE, -1),
        };
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
        let base = unsafe { libc::mmap(std::ptr::null_mut(), ARENA_BYTES, access, flags, fd, 0) };
        if base == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // Writing a core dump would back every unused ring with pages.
        // SAFETY: the range is the mapping, and the advice changes no contents.
        unsafe { libc::madvise(base, ARENA_BYTES, libc::MADV_DONTDUMP) };
        Ok(Self { base: NonNull::new(base.cast()).expect("mmap does not choose address 0") })
    }

    fn reserve(&self, place: Range<usize>) -> io::Result<()> {
        let start = self.base.as_ptr().wrapping_add(place.start);
        // SAFETY: the range is inside the mapping, and the advice changes no contents.
        if unsafe { libc::madvise(start.cast(), place.len(), libc::MADV_POPULATE_WRITE) } == 0 {
            return Ok(());
        }
        let error = io::Error::last_os_error();
        if error.raw_os_error() != Some(libc::EINVAL) {
            return Err(error);
        }
        // Before Linux 5.14, pages can only be touched.
        for word in self.words(place).iter().step_by(512) {
            word.fetch_or(0, Ordering::Relaxed);
        }
        Ok(())
    }

    /// In a forked child: swaps the parent's memory for private zeroes, so that no write reaches it.
    pub fn disown(&self) {
        let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: it replaces exactly our mapping, and zeroes are valid everywhere in it.
        unsafe {
            libc::mmap(
                self.base.as_ptr().cast(),
                ARENA_BYTES,
                libc::PROT_READ | libc::PROT_WRITE,
                flags,
                -1,
                0,
            )
        };
    }

    pub fn header(&self) -> &Header {
        // SAFETY: the mapping starts with a page-aligned header, which is only changed through shared references.
        unsafe { self.base.cast().as_ref() }
    }

    pub fn clock(&self) -> Clock {
        if self.header().uses_counter.load(Ordering::Relaxed) { Clock::Counter } else { Clock::Boottime }
    }

    fn words(&self, place: Range<usize>) -> &[AtomicU64] {
        assert!(place.end <= ARENA_BYTES);
        // SAFETY: the range is inside the mapping, and every part starts on a page.
        unsafe { std::slice::from_raw_parts(self.base.add(place.start).cast().as_ptr(), place.len() / 8) }
    }

    pub fn checkpoint(&self, which: u8) -> &[AtomicU64] {
        let start = CHECKPOINTS_AT + usize::from(which & 1) * CHECKPOINT_BYTES;
        self.words(start..start + CHECKPOINT_BYTES)
    }

    /// Only what [`Self::write_definitions`] has written may be touched.
    pub fn definitions(&self, which: u64) -> &[AtomicU64] {
        self.words(definitions_at(which)..definitions_at(which) + DEFINITIONS_BYTES)
    }

    pub fn write_definitions(&self, which: u64, at: usize, words: &[u64]) -> io::Result<()> {
        let place = self.definitions(which).get(at..at + words.len()).ok_or(io::ErrorKind::OutOfMemory)?;
        let start = definitions_at(which) + 8 * at;
        self.reserve(start / PAGE_BYTES * PAGE_BYTES..start + size_of_val(words))?;
        place.iter().zip(words).for_each(|(slot, &word)| slot.store(word, Ordering::Relaxed));
        Ok(())
    }

    pub fn spool(&self) -> &[AtomicU8] {
        // SAFETY: the range is inside the mapping, and is only ever reached as bytes.
        unsafe { std::slice::from_raw_parts(self.base.add(SPOOL_AT).cast().as_ptr(), SPOOL_BYTES) }
    }

    pub fn ring(&self, index: usize) -> Ring<'_> {
        Ring::new(&self.header().rings[index], self.words(ring_place(index)))
    }

    /// No ring from this index on was ever claimed.
    pub fn rings_in_use(&self) -> usize {
        (self.header().rings_in_use.load(Ordering::Acquire) as usize).min(RINGS)
    }

    /// The first free ring. A dead thread's ring is free at once: its records stay ahead of the new ones.
    pub fn claim_ring(&self) -> Option<RingWriter<'_>> {
        let (index, writer) = (0..RINGS).find_map(|index| Some((index, self.ring(index).claim()?)))?;
        if writer.position() == 0 {
            self.reserve(ring_place(index)).ok()?;
            self.header().rings_in_use.fetch_max(index as u32 + 1, Ordering::Release);
        }
        Some(writer)
    }

    pub fn count_loss(&self, cause: LossCause) {
        self.header().losses[cause as usize].fetch_add(1, Ordering::Relaxed);
    }

    /// Marks the arena as in use for as long as the calling thread lives.
    pub fn own(&self) {
        // SAFETY: `create` initialised the mutex, and a session never unmaps its arena.
        unsafe { libc::pthread_mutex_lock(self.header().owner.get()) };
    }

    /// Whether the owning thread is gone, or never came.
    pub fn is_abandoned(&self) -> bool {
        let owner = self.header().owner.get();
        // SAFETY: `create` initialised the mutex. It is unlocked again, since the kernel's list of
        // this thread's robust mutexes must not lead into memory that is later unmapped.
        unsafe {
            let status = libc::pthread_mutex_trylock(owner);
            if status == 0 || status == libc::EOWNERDEAD {
                libc::pthread_mutex_unlock(owner);
            }
            status != libc::EBUSY
        }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: it is our mapping, and every reference into it borrowed `self`.
        unsafe { libc::munmap(self.base.as_ptr().cast(), ARENA_BYTES) };
    }
}

fn anonymous_file() -> Option<File> {
    let mut size_limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `size_limit` is valid for writing.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut size_limit) };
    if size_limit.rlim_cur < ARENA_BYTES as u64 {
        // Growing a file past the limit would raise SIGXFSZ in the program.
        return None;
    }
    // SAFETY: the name is a C string. The system call itself works under a glibc without the wrapper.
    let fd = unsafe { libc::syscall(libc::SYS_memfd_create, c"roctape".as_ptr(), libc::MFD_CLOEXEC) };
    // SAFETY: the descriptor is new and ours.
    let file = (fd >= 0).then(|| unsafe { File::from_raw_fd(fd as i32) })?;
    file.set_len(ARENA_BYTES as u64).ok()?;
    Some(file)
}
