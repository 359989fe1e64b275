//! What the server keeps between calls: imported traces, and the rows of the last few results.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use roctape_analyzer::model::{self, Process, Stamp, Trace};

use super::page::Excerpt;
use crate::commands::reading::Traces;

/// Enough for a diff of three runs a side.
pub type Imports = Recent<Vec<PathBuf>, Trace, 6>;
/// By the tool and its arguments.
pub type Results = Recent<String, Excerpt, 6>;

/// Each process of a kept trace holds a file open.
const MAX_KEPT_PROCESSES: usize = 64;

/// The `N` values that were used last, each with the stamp of the files that it was made from.
pub struct Recent<K, V, const N: usize>(Mutex<VecDeque<(K, Stamp, Arc<V>)>>);

impl<K, V, const N: usize> Default for Recent<K, V, N> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: PartialEq, V, const N: usize> Recent<K, V, N> {
    pub fn get(&self, key: &K) -> Option<(Stamp, Arc<V>)> {
        let mut all = self.0.lock();
        let position = all.iter().position(|entry| entry.0 == *key)?;
        all.make_contiguous()[..=position].rotate_right(1);
        all.front().map(|(_, stamp, value)| (*stamp, value.clone()))
    }

    pub fn put(&self, key: K, stamp: Stamp, value: Arc<V>) {
        let mut all = self.0.lock();
        all.retain(|entry| entry.0 != key);
        all.push_front((key, stamp, value));
        all.truncate(N);
    }
}

/// Each call gets a trace of its own, so that its filters and its cancellation touch no other's.
/// roctape's own files open by their index, and keeping them would save nothing.
impl Traces for Imports {
    fn open(&self, paths: &[PathBuf]) -> model::Result<Trace> {
        let (key, stamp) = (paths.to_vec(), Stamp::of(paths)?);
        if let Some((_, kept)) = self.get(&key).filter(|(then, _)| *then == stamp) {
            return kept.reopen();
        }
        let trace = Trace::open(paths)?;
        if trace.processes().len() <= MAX_KEPT_PROCESSES && trace.processes().iter().all(Process::is_imported)
        {
            self.put(key, stamp, Arc::new(trace.reopen()?));
        }
        Ok(trace)
    }
}
