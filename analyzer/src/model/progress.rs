//! How far one piece of work has got, and the way to stop it from another thread.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

use super::{Error, Result};

thread_local! {
    static CURRENT: RefCell<Option<Progress>> = const { RefCell::new(None) };
}

/// A handle on one piece of work. Its clones are the same handle.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    is_cancelled: AtomicBool,
    /// Oldest first.
    stages: Mutex<Vec<Weak<Stage>>>,
    litter: Mutex<Vec<Weak<Litter>>>,
}

/// A pass over something. It is under way until it is dropped.
#[derive(Debug)]
pub struct Stage {
    pub label: String,
    /// An estimate, in any unit; 0 if there is none.
    total: u64,
    done: AtomicU64,
}

/// Stands for a temporary file or folder that has a name, and so would outlive the process.
/// Get it before making that, and drop it after that is gone.
#[derive(Debug, Default)]
pub struct Litter(OnceLock<PathBuf>);

impl Progress {
    /// Does `work` under this handle. A trace that it opens keeps the handle, whichever thread reads it.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Progress>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _outer = Restore(CURRENT.replace(Some(self.clone())));
        work()
    }

    /// The handle that this thread [runs](Self::run) under, or else one that nobody watches.
    pub fn current() -> Self {
        CURRENT.with_borrow(Clone::clone).unwrap_or_default()
    }

    /// Lets work be cancelled that reads a trace which other work opened.
    pub(crate) fn check_current() -> Result<()> {
        CURRENT.with_borrow(|current| current.as_ref().map_or(Ok(()), Self::check))
    }

    /// The work soon fails with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Ordering::Relaxed);
    }

    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Ordering::Relaxed)
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub fn begin(&self, label: String, total: u64) -> Arc<Stage> {
        enlist(&mut self.0.stages.lock(), Stage { label, total, done: AtomicU64::new(0) })
    }

    /// The outermost stage under way that can tell how far it is, or else the innermost.
    pub fn stage(&self) -> Option<Arc<Stage>> {
        let stages = living(&self.0.stages.lock());
        stages.iter().find(|stage| stage.fraction().is_some()).or(stages.last()).cloned()
    }

    /// Fails once the work is cancelled, so that no litter appears after [`Self::has_litter`] found none.
    pub fn litter(&self) -> Result<Arc<Litter>> {
        let mut all = self.0.litter.lock();
        self.check().map(|()| enlist(&mut all, Litter::default()))
    }

    pub fn has_litter(&self) -> bool {
        !living(&self.0.litter.lock()).is_empty()
    }

    /// For work that will not get to do so itself.
    pub fn remove_litter(&self) {
        for path in living(&self.0.litter.lock()).iter().filter_map(|litter| litter.0.get()) {
            _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
        }
    }
}

fn enlist<T>(list: &mut Vec<Weak<T>>, item: T) -> Arc<T> {
    let item = Arc::new(item);
    list.retain(|other| other.strong_count() > 0);
    list.push(Arc::downgrade(&item));
    item
}

fn living<T>(list: &[Weak<T>]) -> Vec<Arc<T>> {
    list.iter().filter_map(Weak::upgrade).collect()
}

impl Stage {
    #[inline]
    pub fn advance(&self, amount: u64) {
        self.done.fetch_add(amount, Ordering::Relaxed);
    }

    /// From 0 to 1.
    pub fn fraction(&self) -> Option<f64> {
        (self.total > 0).then(|| (self.done.load(Ordering::Relaxed) as f64 / self.total as f64).min(1.0))
    }
}

impl Litter {
    pub fn lies_at(&self, path: &Path) {
        _ = self.0.set(path.into());
    }
}
