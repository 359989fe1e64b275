//! Totals of kernels by how they were launched.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use roctape_collector::format::Row;
use roctape_collector::format::tables::{Kernel, UntimedKernel};

use super::{Spread, Tally};
use crate::model::{Batch, Error, Process, Result, Scan, Trace, Window};
use crate::reports::tally::Merge;
use crate::units::count;

const MAX_SHAPES: usize = 200_000;
const MAX_SHAPES_OF_WORKER: usize = 2048;

/// Work-items along x, y and z. Where y and z are unknown, x has them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shape {
    pub grid: [Option<u64>; 3],
    pub workgroup: [Option<u64>; 3],
}

impl Shape {
    pub fn workgroup_size(&self) -> Option<u64> {
        product(self.workgroup).filter(|&size| size > 0)
    }

    /// A workgroup that is partly filled counts whole.
    pub fn workgroups(&self) -> Option<u64> {
        let size = self.workgroup_size()?;
        let along = |axis: usize| Some(self.grid[axis]?.div_ceil(self.workgroup[axis]?));
        match [along(0), along(1), along(2)] {
            counts @ [Some(_), Some(_), Some(_)] => product(counts),
            _ => Some(product(self.grid)?.div_ceil(size)),
        }
    }

    /// `1024x8`, without the last axes while they are 1.
    pub(crate) fn text(sizes: [Option<u64>; 3]) -> Option<String> {
        let axes = sizes.iter().rposition(|size| size.is_some_and(|size| size != 1)).unwrap_or(0) + 1;
        let texts: Option<Vec<_>> =
            sizes[..axes].iter().map(|size| size.map(|size| size.to_string())).collect();
        Some(texts?.join("x"))
    }
}

fn product([x, y, z]: [Option<u64>; 3]) -> Option<u64> {
    x?.checked_mul(y.unwrap_or(1))?.checked_mul(z.unwrap_or(1))
}

/// What is the same each time that a process launches a kernel in the same way.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(in crate::reports) struct Launch {
    process: usize,
    pub symbol: u64,
    pub device: Option<u64>,
    pub shape: Shape,
    pub lds_bytes: Option<u64>,
    pub scratch_bytes: Option<u64>,
}

type Own<S> = hashbrown::HashMap<Launch, Tally<S>>;

/// Merges the launches of all processes by `key`. Those without times count if there is no window.
pub(in crate::reports) fn by_launch<'t, K: Eq + Hash + Send, S: Spread>(
    trace: &'t Trace,
    window: Window,
    key: impl Fn(&'t Process, &Launch) -> K + Sync,
) -> Result<HashMap<K, Tally<S>>> {
    let (all, is_over) = (Mutex::new(HashMap::<K, Tally<S>>::new()), AtomicBool::new(false));
    let settle = |own: &mut Own<S>| {
        let keyed = |(launch, tally): (Launch, _)| (key(&trace.processes()[launch.process], &launch), tally);
        let keyed: Vec<_> = own.drain().map(keyed).collect();
        let mut all = all.lock();
        keyed.into_iter().for_each(|(key, tally)| all.entry(key).or_default().merge(tally));
        is_over.store(all.len() > MAX_SHAPES, Relaxed);
    };
    let total = |scan: Scan, add: fn(&mut Own<S>, &Batch)| {
        let workers = scan.named().fold(Own::default, |own, batch| {
            if !is_over.load(Relaxed) {
                add(own, batch);
            }
            if own.len() > MAX_SHAPES_OF_WORKER {
                settle(own);
            }
        });
        workers.map(|mut workers| workers.iter_mut().for_each(settle))
    };
    let columns = "duration_ns symbol device grid_x grid_y grid_z workgroup_x workgroup_y workgroup_z \
                   lds_bytes scratch_bytes";
    let timed = trace.scan(Kernel::TABLE).columns(&columns.split(' ').collect::<Vec<_>>());
    total(timed.starting_in(window), add_timed)?;
    if window == Window::ALL {
        total(trace.scan(UntimedKernel::TABLE).all_columns(), add_untimed)?;
    }
    if is_over.load(Relaxed) {
        let cause = format!("kernels were launched in more than {} shapes", count(MAX_SHAPES as u64));
        return Err(Error::Unmet(format!("{cause}: narrow the report with --name or a window")));
    }
    Ok(all.into_inner())
}

fn add_timed<S: Spread>(own: &mut Own<S>, batch: &Batch) {
    for row in batch.rows::<Kernel>() {
        let Kernel { symbol, device, lds_bytes, scratch_bytes, .. } = row;
        let shape = Shape {
            grid: [row.grid_x, row.grid_y, row.grid_z],
            workgroup: [row.workgroup_x, row.workgroup_y, row.workgroup_z],
        };
        let launch = Launch { process: batch.process.index, symbol, device, shape, lds_bytes, scratch_bytes };
        own.entry(launch).or_default().add(row.duration_ns);
    }
}

fn add_untimed<S: Spread>(own: &mut Own<S>, batch: &Batch) {
    for UntimedKernel { symbol, device, grid, workgroup, .. } in batch.rows() {
        let shape = Shape { grid: [grid, None, None], workgroup: [workgroup, None, None] };
        let launch = Launch { process: batch.process.index, symbol, device, shape, ..Launch::default() };
        own.entry(launch).or_default().untimed += 1;
    }
}
