//! Each thread's ring, taken at its first event and given back when it ends.
//!
//! The state has no destructor, so it also serves calls made during exit and thread teardown.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::sync::atomic::{Ordering, compiler_fence, fence};

use once_cell::sync::OnceCell;
use roctape_collector::control::Domains;
use roctape_collector::format::tables::{Domain, Label, LossCause, Subject};
use roctape_collector::live::{Producer, SlowPath, now_ns};

use crate::control::{self, EPOCH, GATE, HAS_EDGES};
use crate::fault::guarded;
use crate::recorder;

pub struct Thread {
    producer: UnsafeCell<ManuallyDrop<Option<Producer>>>,
    id: Cell<u32>,
    /// The producer is lent out. Only a signal handler can find it so.
    is_busy: Cell<bool>,
    /// What this thread was recording at that epoch of the switches.
    recording_at: Cell<(u32, Domains)>,
    is_unloading: Cell<bool>,
    /// How many [`HooksOff`] there are.
    hooks_off: Cell<u32>,
    /// A page that the trampoline has found readable.
    pub readable_page: Cell<usize>,
}

/// While it lasts, the thread runs the recorder's own code, and what that calls is not the program's doing.
pub struct HooksOff(&'static Thread);

impl Drop for HooksOff {
    #[inline]
    fn drop(&mut self) {
        self.0.hooks_off.set(self.0.hooks_off.get() - 1);
    }
}

pub struct Enqueued {
    /// Unknown while there are no windows, when the record's own cheaper stamp will do.
    pub launch_ns: Option<u64>,
}

thread_local! {
    static THREAD: Thread = const {
        Thread {
            producer: UnsafeCell::new(ManuallyDrop::new(None)),
            id: Cell::new(0),
            is_busy: Cell::new(false),
            recording_at: Cell::new((0, Domains::NONE)),
            is_unloading: Cell::new(false),
            hooks_off: Cell::new(0),
            readable_page: Cell::new(0),
        }
    };
}

/// Its destructor tells us that a thread ends, later than those of C++ and Rust thread-locals.
static EXIT_KEY: OnceCell<libc::pthread_key_t> = OnceCell::new();

/// The calling thread's state. A `Thread` is not `Sync`, so the reference stays on its thread.
#[inline(always)]
pub fn current() -> &'static Thread {
    // SAFETY: without a destructor, the value lasts as long as the thread can run code.
    THREAD.with(|thread| unsafe { &*std::ptr::from_ref(thread) })
}

impl Thread {
    /// True only in a signal handler that interrupted the recorder.
    pub fn is_busy(&self) -> bool {
        self.is_busy.get()
    }

    #[inline]
    pub fn turn_hooks_off(&'static self) -> HooksOff {
        self.hooks_off.set(self.hooks_off.get() + 1);
        HooksOff(self)
    }

    #[inline]
    pub fn has_hooks_on(&self) -> bool {
        self.hooks_off.get() == 0 && !self.is_busy.get()
    }

    /// Whether [`Self::produce`] would find a ring, or at least not take one.
    #[inline]
    pub fn has_produced(&self) -> bool {
        // SAFETY: the producer is not lent out.
        self.is_busy.get() || unsafe { (*self.producer.get()).is_some() }
    }

    /// The SDK's thread ids are stale in a forked child, so we ask the kernel.
    pub fn id(&self) -> u32 {
        if self.id.get() == 0 {
            // SAFETY: it has no arguments and cannot fail.
            self.id.set(unsafe { libc::syscall(libc::SYS_gettid) } as u32);
        }
        self.id.get()
    }

    #[inline(always)]
    pub fn records(&self, domain: Domain) -> bool {
        match GATE.load(Ordering::Acquire) {
            control::RECORDING => true,
            control::BY_THREAD => self.recorded_by_itself().contains(domain),
            _ => false,
        }
    }

    #[cold]
    fn recorded_by_itself(&self) -> Domains {
        let epoch = EPOCH.load(Ordering::Acquire);
        if self.recording_at.get().0 != epoch {
            let _slow = SlowPath::enter();
            self.recording_at.set((epoch, recorder::registry().switches.recorded_of(self.id())));
        }
        self.recording_at.get().1
    }

    /// Whether to record GPU work that is being enqueued. No window's edge lies between that decision and the
    /// moment that is returned with it, whenever this thread loses its core.
    #[inline]
    pub fn enqueues(&self, domain: Domain, is_kept: impl Fn() -> bool) -> Option<Enqueued> {
        loop {
            let epoch = EPOCH.load(Ordering::Acquire);
            let is_current = || EPOCH.load(Ordering::Acquire) == epoch;
            if !self.records(domain) {
                return None;
            }
            // A filter counts the launch, so it is not asked by a thread that has just waited at an edge.
            if !is_current() {
                continue;
            }
            if !is_kept() {
                return None;
            }
            if !HAS_EDGES.load(Ordering::Relaxed) {
                return Some(Enqueued { launch_ns: None });
            }
            let launch_ns = std::hint::black_box(now_ns());
            // Pairs with the fence at an edge: either this sees its epoch, or that reads a later time.
            fence(Ordering::SeqCst);
            if is_current() {
                return Some(Enqueued { launch_ns: Some(launch_ns) });
            }
        }
    }

    /// Lends the thread's producer, paused or not, unless recording is over or there is no ring for it.
    #[inline(always)]
    pub fn produce<T>(&self, work: impl FnOnce(&mut Producer) -> T) -> Option<T> {
        if control::is_over() {
            return None;
        }
        if self.is_busy.replace(true) {
            count_loss(LossCause::Reentered);
            return None;
        }
        compiler_fence(Ordering::SeqCst);
        // SAFETY: only this thread reaches the cell, and `is_busy` shuts its signal handlers out.
        let producer = unsafe { &mut **self.producer.get() };
        if producer.is_none() {
            attach(self.id(), producer);
        }
        let result = producer.as_mut().map(work);
        compiler_fence(Ordering::SeqCst);
        self.is_busy.set(false);
        result
    }
}

#[cold]
pub fn count_loss(cause: LossCause) {
    recorder::running_session().inspect(|session| session.count_loss(cause));
}

#[cold]
fn attach(id: u32, slot: &mut Option<Producer>) {
    let _slow = SlowPath::enter();
    let Some(session) = recorder::session() else { return };
    let Some(mut producer) = session.producer(id) else { return session.count_loss(LossCause::NoRing) };
    let mut name = [0; 17];
    // SAFETY: the kernel writes at most 16 bytes. The key's value is never followed; it only has to be set.
    unsafe {
        libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr());
        EXIT_KEY.get().map(|&key| libc::pthread_setspecific(key, std::ptr::dangling::<u8>().cast()));
    }
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_bytes();
    producer.row(|texts| Label { subject: Some(Subject::OsThread), id: id.into(), name: texts.add(name) });
    *slot = Some(producer);
}

pub fn handle_exits() {
    extern "C" fn detach(_: *mut c_void) {
        guarded(|| {
            let thread = current();
            if !thread.is_busy.replace(true) {
                // SAFETY: as in `produce`.
                if let Some(producer) = unsafe { (*thread.producer.get()).take() } {
                    producer.retire();
                }
                thread.is_busy.set(false);
                crate::host::functions::forget_thread();
            }
            if GATE.load(Ordering::Relaxed) == control::BY_THREAD {
                recorder::registry().switches.forget(thread.id());
            }
        });
    }
    let mut key = 0;
    // SAFETY: `detach` lasts as long as the process, since the library is never unloaded.
    if unsafe { libc::pthread_key_create(&mut key, Some(detach)) } == 0 {
        let _ = EXIT_KEY.set(key);
    }
}

/// In a forked child, whose one thread still has its parent's ring.
pub fn forget_after_fork() {
    let thread = current();
    thread.id.set(0);
    thread.recording_at.set((0, Domains::NONE));
    if !thread.is_busy.get() {
        // SAFETY: the producer is not lent out. It is not dropped, since the ring is not ours to free.
        unsafe { thread.producer.get().write(ManuallyDrop::new(None)) };
    }
}

/// HIP synchronises the device when it unloads a module at exit, even in a process that never used
/// the GPU. That is not recorded, and must not begin a session.
pub fn set_unloading(is_unloading: bool) {
    current().is_unloading.set(is_unloading);
}

/// Likewise for a call that the recorder itself makes at exit.
pub fn while_unloading<T>(call: impl FnOnce() -> T) -> T {
    let was_unloading = current().is_unloading.replace(true);
    let result = call();
    set_unloading(was_unloading);
    result
}

pub fn is_unloading() -> bool {
    current().is_unloading.get()
}
