//! State that a forked child begins anew, since a thread that it lacks may have held the lock.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError, TryLockResult};
use std::time::{Duration, Instant};

use roctape_collector::live::SlowPath;

static FORKS: AtomicU32 = AtomicU32::new(0);

pub(super) fn note_fork() {
    FORKS.fetch_add(1, Ordering::Relaxed);
}

/// It points to the value, and to the count of forks at which that was made.
pub struct PerProcess<T>(AtomicPtr<(u32, Mutex<T>)>, PhantomData<Mutex<T>>);

impl<T: Default + 'static> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()), PhantomData)
    }

    pub fn lock(&self) -> MutexGuard<'static, T> {
        self.current().lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn lock_within(&self, wait: Duration) -> Option<MutexGuard<'static, T>> {
        within(wait, || self.current().try_lock())
    }

    fn current(&self) -> &'static Mutex<T> {
        let forks = FORKS.load(Ordering::Relaxed);
        loop {
            let current = self.0.load(Ordering::Acquire);
            // SAFETY: it is null, or was leaked below.
            if let Some((_, value)) = unsafe { current.as_ref() }.filter(|(made_at, _)| *made_at == forks) {
                return value;
            }
            let fresh = Box::leak(Box::new((forks, Mutex::default())));
            let _ = self.0.compare_exchange(current, fresh, Ordering::Release, Ordering::Relaxed);
        }
    }
}

/// Tries for a lock until that time has passed.
pub(super) fn within<G>(wait: Duration, try_lock: impl Fn() -> TryLockResult<G>) -> Option<G> {
    let (_slow, began) = (SlowPath::enter(), Instant::now());
    loop {
        match try_lock() {
            Ok(guard) => return Some(guard),
            Err(TryLockError::Poisoned(poisoned)) => return Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) if began.elapsed() >= wait => return None,
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_micros(50)),
        }
    }
}
