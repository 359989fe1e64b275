//! For the sources that have a thread of their own.

use std::ops::ControlFlow;
use std::os::unix::fs::MetadataExt;
use std::sync::{Condvar, PoisonError};
use std::time::{Duration, Instant};

use roctape_collector::live::{Producer, spawn};

use super::PerProcess;
use crate::fault::guarded;
use crate::{control, recorder, thread};

pub const TASKS: &str = "/proc/self/task";

#[derive(Clone, Copy)]
pub struct Poller {
    pub name: &'static str,
    pub period: Duration,
    /// It then gets a table of descriptors to itself, and so cannot print. In the program's table it
    /// would hold numbers that a shell is about to `dup2` to, and then close the shell's file.
    pub opens_files: bool,
    pub poll: fn() -> ControlFlow<()>,
}

#[derive(Default)]
struct Pollers {
    running: Vec<Poller>,
    /// A thread ends when this changes.
    generation: u32,
    has_lost_threads: bool,
}

static POLLERS: PerProcess<Pollers> = PerProcess::new();
static NEW_GENERATION: Condvar = Condvar::new();

impl Poller {
    /// Starts a thread that polls at that pace until recording ends.
    pub fn start(self) -> Result<(), String> {
        let mut pollers = POLLERS.lock();
        let generation = pollers.generation;
        spawn(self.name, move || self.run(generation))
            .map_err(|error| format!("its thread could not be started: {error}"))?;
        pollers.running.push(self);
        Ok(())
    }

    fn run(self, generation: u32) {
        let _hooks = thread::current().turn_hooks_off();
        if self.opens_files {
            leave_shared_descriptors();
        }
        let mut due = Instant::now();
        while !control::is_over() && guarded(self.poll).is_some_and(|next| next.is_continue()) {
            let now = Instant::now();
            due = Some(due + self.period).filter(|&next| next > now).unwrap_or(now + self.period);
            let is_current = |pollers: &mut Pollers| pollers.generation == generation;
            let waited = NEW_GENERATION.wait_timeout_while(POLLERS.lock(), due - now, is_current);
            if !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out() {
                return;
            }
        }
        POLLERS.lock().running.retain(|poller| poller.name != self.name);
    }
}

/// If neither way is allowed, the thread goes on with the program's.
fn leave_shared_descriptors() {
    const CLOSE_RANGE_UNSHARE: u32 = 2;
    // SAFETY: they close only this thread's copies, of which nothing knows.
    unsafe {
        if libc::syscall(libc::SYS_close_range, 0, u32::MAX, CLOSE_RANGE_UNSHARE) != 0
            && libc::unshare(libc::CLONE_FILES) == 0
        {
            let entries = std::fs::read_dir("/proc/thread-self/fd").into_iter().flatten().flatten();
            let copies: Vec<_> =
                entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
            copies.into_iter().for_each(|copy| _ = libc::close(copy));
        }
    }
}

/// The folder has a link for each thread, and two more.
pub fn thread_count() -> Option<u64> {
    std::fs::metadata(TASKS).ok()?.nlink().checked_sub(2)
}

/// For a call that the kernel refuses in a process with several threads. A session's cannot be stopped.
pub fn without_threads<T>(call: impl FnOnce() -> T) -> T {
    const MAX_WAIT: Duration = Duration::from_secs(1);
    let threads = || thread_count().unwrap_or(0);
    if super::is_bare_child() {
        return call();
    }
    let mut pollers = POLLERS.lock();
    let is_alone = recorder::running_session().is_none() && threads() <= 1 + pollers.running.len() as u64;
    let stopped = if is_alone { std::mem::take(&mut pollers.running) } else { Vec::new() };
    pollers.generation += u32::from(is_alone);
    drop(pollers);
    NEW_GENERATION.notify_all();
    let began = Instant::now();
    while is_alone && threads() > 1 && began.elapsed() < MAX_WAIT {
        std::thread::sleep(Duration::from_micros(100));
    }
    let result = call();
    let _slow = roctape_collector::live::SlowPath::enter();
    if stopped.into_iter().try_for_each(Poller::start).is_err() {
        POLLERS.lock().has_lost_threads = true;
    }
    result
}

/// With a new namespace of process ids no thread can start. Such a process only waits for its child.
pub fn has_lost_threads() -> bool {
    POLLERS.lock().has_lost_threads
}

type Write = Box<dyn FnOnce(&mut Producer) + Send>;

/// Holds rows until the process has a session. See [`recorder::session_once_settled`].
#[derive(Default)]
pub struct Outbox(Vec<Write>);

impl Outbox {
    pub fn add(&mut self, write: impl FnOnce(&mut Producer) + Send + 'static) {
        self.0.push(Box::new(write));
    }

    pub fn send(&mut self) {
        if recorder::running_session().is_some() && !self.0.is_empty() {
            let rows = self.0.drain(..);
            thread::current().produce(|producer| rows.for_each(|write| write(producer)));
        }
    }
}
