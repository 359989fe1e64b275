//! Totals by name, gathered in parallel without touching a name for each event.

use std::collections::HashMap;
use std::hash::Hash;

use parking_lot::Mutex;

use crate::model::{Batch, Process, Result, Scan, Trace};

/// Ids are mostly small serial numbers, which index an array. Others take a hash lookup.
const MAX_DENSE_ID: u64 = 1 << 20;

/// A total that workers gather apart and then combine.
pub(crate) trait Merge: Default {
    fn merge(&mut self, other: Self);
}

impl Merge for () {
    fn merge(&mut self, (): Self) {}
}

impl Merge for u64 {
    fn merge(&mut self, other: Self) {
        *self += other;
    }
}

impl<A: Merge, B: Merge> Merge for (A, B) {
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
        self.1.merge(other.1);
    }
}

impl<K: Eq + Hash, V: Merge> Merge for HashMap<K, V> {
    fn merge(&mut self, other: Self) {
        for (key, value) in other {
            self.entry(key).or_default().merge(value);
        }
    }
}

pub(crate) fn merged<T: Merge>(parts: impl IntoIterator<Item = T>) -> T {
    let merge = |mut all: T, part| {
        all.merge(part);
        all
    };
    parts.into_iter().reduce(merge).unwrap_or_default()
}

/// A total for each id of one process.
#[derive(Default)]
pub(super) struct Slots<T> {
    /// By id: a position in `totals`, or one past any.
    dense: Vec<u32>,
    sparse: HashMap<u64, usize>,
    ids: Vec<u64>,
    totals: Vec<T>,
}

impl<T: Default> Slots<T> {
    #[inline]
    pub fn of(&mut self, id: u64) -> &mut T {
        let position = match self.dense.get(id as usize) {
            Some(&position) if (position as usize) < self.totals.len() => position as usize,
            _ => self.find_or_add(id),
        };
        &mut self.totals[position]
    }

    #[cold]
    fn find_or_add(&mut self, id: u64) -> usize {
        let position = *self.sparse.entry(id).or_insert(self.totals.len());
        if position == self.totals.len() {
            self.ids.push(id);
            self.totals.push(T::default());
            if id < MAX_DENSE_ID {
                self.dense.resize(self.dense.len().max(id as usize + 1), u32::MAX);
                self.dense[id as usize] = position as u32;
            }
        }
        position
    }
}

#[derive(Default)]
struct Worker<T> {
    /// Batches come process by process, so a worker needs slots for one at a time.
    process: usize,
    slots: Slots<T>,
    rows: usize,
}

impl<T> Worker<T> {
    /// Many ids would otherwise cost their memory once for each worker. A total may grow with its rows.
    fn is_full(&self) -> bool {
        let ids = self.slots.ids.len();
        ids > 8192 || ids > 1024 && self.rows > 1 << 18
    }
}

/// What workers have handed in.
#[derive(Default)]
struct Settled<T> {
    /// Positions in `totals`. A process and id is named only once.
    by_id: hashbrown::HashMap<(usize, u64), usize>,
    by_name: HashMap<String, usize>,
    totals: Vec<T>,
}

/// Lets `add` total each batch by id, and merges the ids of all processes by `name`.
pub(super) fn by_name<T: Merge + Send>(
    trace: &Trace,
    scan: &Scan,
    name: impl Fn(&Process, u64) -> String + Sync,
    add: impl Fn(&mut Slots<T>, &Batch) + Sync,
) -> Result<HashMap<String, T>> {
    let settled = Mutex::new(Settled::<T>::default());
    let settle = |worker: &mut Worker<T>| {
        let Worker { process, slots, .. } = std::mem::take(worker);
        let Settled { by_id, by_name, totals } = &mut *settled.lock();
        for (id, total) in slots.ids.into_iter().zip(slots.totals) {
            let position = *by_id.entry((process, id)).or_insert_with(|| {
                *by_name.entry(name(&trace.processes()[process], id)).or_insert(totals.len())
            });
            totals.resize_with(by_name.len(), T::default);
            totals[position].merge(total);
        }
    };
    let mut workers = scan.fold(Worker::default, |worker, batch| {
        if worker.process != batch.process.index || worker.is_full() {
            settle(worker);
            worker.process = batch.process.index;
        }
        worker.rows += batch.len();
        add(&mut worker.slots, batch);
    })?;
    workers.iter_mut().for_each(settle);
    let Settled { by_name, mut totals, .. } = settled.into_inner();
    Ok(by_name.into_iter().map(|(name, position)| (name, std::mem::take(&mut totals[position]))).collect())
}
