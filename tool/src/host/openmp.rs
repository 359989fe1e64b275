//! OpenMP through OMPT, its tool interface: each thread's part in regions, loops, tasks and waits, as ranges.
//!
//! The numbers are those of the OpenMP specification's `omp-tools.h`.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_uint};

use roctape_collector::format::tables::Domain;

use super::{as_hook, frames, names};

const BEGIN: c_int = 1;
const INITIAL_TASK: c_int = 1;

/// The runtime's `ompt_start_tool` is there to be replaced. The SDK's would otherwise win.
pub fn replacement(symbol: &str) -> Option<*const ()> {
    (symbol == "ompt_start_tool").then_some(start_tool as _)
}

type SetCallback = unsafe extern "C" fn(c_int, *const ()) -> c_int;
type LookUp = unsafe extern "C" fn(*const c_char) -> Option<SetCallback>;

#[repr(C)]
struct Tool {
    initialize: unsafe extern "C" fn(LookUp) -> c_int,
    finalize: extern "C" fn(),
    data: u64,
}

extern "C" fn start_tool() -> *mut Tool {
    extern "C" fn finalize() {}
    static mut TOOL: Tool = Tool { initialize, finalize, data: 0 };
    &raw mut TOOL
}

unsafe extern "C" fn initialize(look_up: LookUp) -> c_int {
    let callbacks: [(c_int, *const ()); 8] = [
        (3, on_parallel_begin as _),
        (5, on_task_create as _),
        (6, on_task_schedule as _),
        (7, on_implicit_task as _),
        (16, on_wait as _),
        (20, on_work as _),
        (26, on_mutex_acquire as _),
        (27, on_mutex_acquired as _),
    ];
    // SAFETY: each callback has its event's parameters, or the first few of them.
    unsafe {
        let Some(set) = look_up(c"ompt_set_callback".as_ptr()) else { return 0 };
        callbacks.into_iter().for_each(|(event, callback)| _ = set(event, callback));
    }
    1
}

thread_local! {
    /// The ranges that are open on this thread.
    static DEPTH: Cell<u16> = const { Cell::new(0) };
    /// The code of the region that it last entered.
    static REGION: Cell<u64> = const { Cell::new(0) };
}

/// `code` is where the construct returns to, or 0.
fn enter(construct: &str, code: u64) {
    let mut name = [0; 512];
    let function = if code == 0 { "" } else { names::of(code - 1) };
    let function = &function[..function.floor_char_boundary(name.len() - 32)];
    let mut len = 0;
    for part in ["omp ", construct, if function.is_empty() { "" } else { " in " }, function] {
        name[len..][..part.len()].copy_from_slice(part.as_bytes());
        len += part.len();
    }
    frames::enter(Domain::OpenMp, &name[..len]);
    DEPTH.set(DEPTH.get().saturating_add(1));
}

fn leave_to(depth: u16) {
    (depth..DEPTH.get()).for_each(|_| frames::leave(Domain::OpenMp));
    DEPTH.set(depth.min(DEPTH.get()));
}

fn leave() {
    leave_to(DEPTH.get().saturating_sub(1));
}

/// The word that the runtime keeps for us with each task.
///
/// ```text
///   bits 0..48 an explicit task's code, or PRIMARY or WORKER   48..64 its range's depth, or 0 if it has none open
/// ```
#[repr(transparent)]
struct Task(Cell<u64>);

impl Task {
    const PRIMARY: u64 = 1;
    const WORKER: u64 = 2;

    fn origin(&self) -> u64 {
        self.0.get() << 16 >> 16
    }

    fn is_open(&self) -> bool {
        self.0.get() >> 48 != 0
    }

    fn open(&self, construct: &str, code: u64) {
        enter(construct, code);
        self.0.set(self.origin() | u64::from(DEPTH.get()) << 48);
    }

    /// With all that is still open inside, as after a cancellation.
    fn close(&self) {
        if self.is_open() {
            leave_to((self.0.get() >> 48) as u16 - 1);
            self.0.set(self.origin());
        }
    }
}

extern "C" fn on_parallel_begin(_: usize, _: usize, region: &Cell<u64>, _: c_uint, _: c_int, code: u64) {
    region.set(code);
}

extern "C" fn on_implicit_task(
    endpoint: c_int,
    region: Option<&Cell<u64>>,
    task: Option<&Task>,
    _: c_uint,
    index: c_uint,
    flags: c_int,
) {
    let Some(task) = task.filter(|_| flags & INITIAL_TASK == 0) else { return };
    as_hook(|| match endpoint {
        BEGIN => {
            task.0.set(if index == 0 { Task::PRIMARY } else { Task::WORKER });
            REGION.set(region.map_or(0, Cell::get));
            task.open("parallel", REGION.get());
        }
        _ => task.close(),
    });
}

extern "C" fn on_wait(kind: c_int, endpoint: c_int, _: usize, task: Option<&Task>, code: u64) {
    const IMPLICIT_BARRIER: c_int = 2;
    const REGION_BARRIER: c_int = 9;
    let construct = match kind {
        5 => "taskwait",
        6 => "taskgroup wait",
        _ => "barrier",
    };
    let ends_region = kind == REGION_BARRIER || kind == IMPLICIT_BARRIER && code == 0;
    as_hook(|| match task.filter(|task| task.origin() == Task::WORKER) {
        // The runtime reports the end of a worker's last barrier only when the next region begins.
        Some(worker) if !worker.is_open() || ends_region && endpoint == BEGIN => worker.close(),
        _ if endpoint == BEGIN => enter(construct, 0),
        _ => leave(),
    });
}

extern "C" fn on_work(kind: c_int, endpoint: c_int, _: usize, _: usize, _: u64, code: u64) {
    // Code from GCC reports no end of a `single`.
    let construct = match kind {
        1 | 10..=13 => "for",
        2 => "sections",
        6 => "distribute",
        7 => "taskloop",
        _ => return,
    };
    // Nor does a worker's share of its `parallel for` say where that is.
    let code = if code == 0 { REGION.get() } else { code };
    as_hook(|| if endpoint == BEGIN { enter(construct, code) } else { leave() });
}

extern "C" fn on_task_create(_: usize, _: usize, task: &Task, _: c_int, _: c_int, code: u64) {
    task.0.set(code);
}

extern "C" fn on_task_schedule(prior: Option<&Task>, status: c_int, next: Option<&Task>) {
    const COMPLETE: c_int = 1;
    const YIELD: c_int = 2;
    const CANCEL: c_int = 3;
    const DETACH: c_int = 4;
    const SWITCH: c_int = 7;
    let starts = next.filter(|next| next.origin() > Task::WORKER && !next.is_open());
    as_hook(|| match (status, starts) {
        (SWITCH | YIELD, Some(next)) => next.open("task", next.origin()),
        // An untied task also switches back to the task below it.
        (COMPLETE | CANCEL | DETACH | SWITCH | YIELD, _) => {
            prior.filter(|prior| prior.origin() > Task::WORKER).into_iter().for_each(Task::close);
        }
        _ => {}
    });
}

/// The other kinds may be acquired without a word.
fn mutex_wait(kind: c_int) -> Option<&'static str> {
    match kind {
        1 => Some("lock wait"),
        5 => Some("critical wait"),
        7 => Some("ordered wait"),
        _ => None,
    }
}

extern "C" fn on_mutex_acquire(kind: c_int, _: c_uint, _: c_uint, _: u64, code: u64) {
    mutex_wait(kind).map(|construct| as_hook(|| enter(construct, code)));
}

extern "C" fn on_mutex_acquired(kind: c_int) {
    mutex_wait(kind).map(|_| as_hook(leave));
}
