//! State that a forked child begins anew, since a thread that it lacks may have held the lock.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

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
        let forks = FORKS.load(Ordering::Relaxed);
        loop {
            let current = self.0.load(Ordering::Acquire);
            // SAFETY: it is null, or was leaked below.
            if let Some((_, value)) = unsafe { current.as_ref() }.filter(|(made_at, _)| *made_at == forks) {
                return value.lock().unwrap_or_else(PoisonError::into_inner);
            }
            let fresh = Box::leak(Box::new((forks, Mutex::default())));
            let _ = self.0.compare_exchange(current, fresh, Ordering::Release, Ordering::Relaxed);
        }
    }
}
