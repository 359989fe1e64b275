//! Who is recording. The last word counts: a pause or resume of the process overrules all earlier
//! ones, and one of a thread makes an exception of that thread. Repeats change nothing.
//!
//! Windows lie above that. One that opens resumes the process, and once recording waits for windows,
//! the program's resumes record nothing between them.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, Ordering, fence};

use rocprof_sys::{Context, Sdk};
use roctape_collector::control::{Domains, State};
use roctape_collector::format::tables::Domain;
use roctape_collector::live::{Session, now_ns};
use roctape_collector::options::Options;

use crate::recorder;

/// One of the four below. The trampoline reads it too.
pub static GATE: AtomicU8 = AtomicU8::new(RECORDING);
pub const RECORDING: u8 = 0;
/// Each thread must ask: some threads or domains are left out, or a window is opening or closing.
pub const BY_THREAD: u8 = 1;
pub const PAUSED: u8 = 2;
/// For good: after shutdown, exit or a fault.
pub const OVER: u8 = 3;

/// Grows with every switch, so that a thread knows when to ask again whether it is an exception.
pub static EPOCH: AtomicU32 = AtomicU32::new(1);

/// From the first edge on, threads read the clock for their own launches. See [`crate::thread::Thread::enqueues`].
pub static HAS_EDGES: AtomicBool = AtomicBool::new(false);

/// Lives in the recorder's registry, whose lock orders the switches.
pub struct Switches {
    is_paused: bool,
    /// The program has paused or resumed the process, which outranks `--start-paused`.
    was_switched: bool,
    exceptions: BTreeSet<u32>,
    /// Nothing is recorded outside windows.
    waits_for_windows: bool,
    /// What the open window records.
    window: Option<Domains>,
    /// It ended a pause, and the program has not switched since.
    window_has_resumed: bool,
    /// The services that cost something. They are stopped while every thread is paused.
    context: Option<(&'static Sdk, Context)>,
}

impl Switches {
    pub const fn new() -> Self {
        Self {
            is_paused: false,
            was_switched: false,
            exceptions: BTreeSet::new(),
            waits_for_windows: false,
            window: None,
            window_has_resumed: false,
            context: None,
        }
    }

    pub fn begin(&mut self, options: &Options) {
        self.is_paused |= options.start_paused && !self.was_switched;
        self.waits_for_windows = options.has_windows();
        self.apply(PAUSED);
    }

    pub fn take_services(&mut self, sdk: &'static Sdk, context: Context) {
        self.context = Some((sdk, context));
        self.start_services(PAUSED);
    }

    fn is_between_windows(&self) -> bool {
        self.waits_for_windows && self.window.is_none()
    }

    pub fn recorded_of(&self, thread: u32) -> Domains {
        let is_recording = !self.is_between_windows() && self.is_paused == self.exceptions.contains(&thread);
        if is_recording { self.window.unwrap_or(Domains::ALL) } else { Domains::NONE }
    }

    pub fn state(&self) -> State {
        match self.gate() {
            _ if is_over() => State::Ended,
            PAUSED => State::Paused,
            _ if self.exceptions.is_empty() => State::Recording,
            _ => State::PartlyPaused,
        }
    }

    /// Returns the edge. `change` takes effect there too.
    pub fn open_window(&mut self, domains: Domains, change: impl FnOnce()) -> u64 {
        let (before, was_off) = (self.gate(), self.is_paused || self.is_between_windows());
        self.window_has_resumed = std::mem::take(&mut self.is_paused);
        if self.window_has_resumed {
            self.exceptions.clear();
        }
        self.window = Some(domains);
        self.cross_edge(before, || {
            change();
            if let Some(session) = recorder::running_session().filter(|_| was_off) {
                session.switch(None, true);
                self.announce(session);
            }
            now_ns()
        })
    }

    /// Likewise. With `stops`, recording waits for the next window.
    pub fn close_window(&mut self, stops: bool, change: impl FnOnce()) -> u64 {
        let before = self.gate();
        let is_pausing = std::mem::take(&mut self.window_has_resumed);
        if is_pausing {
            self.is_paused = true;
            self.exceptions.clear();
        }
        self.waits_for_windows |= stops;
        self.window = None;
        self.cross_edge(before, || {
            // The edge is not in the window, and a coarse clock may have read the same for a launch.
            let end_ns = now_ns() + 1;
            if let Some(session) =
                recorder::running_session().filter(|_| before != PAUSED && self.gate() == PAUSED)
            {
                session.switch(None, false);
            }
            change();
            end_ns
        })
    }

    /// For a forked child. The services stay as they are: another thread may have held the SDK's locks.
    pub fn forget_window(&mut self) {
        if self.window.take().is_some() {
            self.is_paused |= std::mem::take(&mut self.window_has_resumed);
            EPOCH.fetch_add(1, Ordering::Release);
            set_gate(self.gate());
        }
    }

    /// Reads the clock while every thread that comes to the gate waits for the registry, which we hold.
    /// So whoever saw the old state looked before the edge, and whoever sees the new one looks after it.
    fn cross_edge(&self, before: u8, stamp: impl FnOnce() -> u64) -> u64 {
        self.start_services(before);
        HAS_EDGES.store(true, Ordering::Relaxed);
        // In this order, so that a thread with the new epoch cannot see the old gate.
        set_gate(BY_THREAD);
        EPOCH.fetch_add(1, Ordering::Release);
        fence(Ordering::SeqCst);
        let edge_ns = stamp();
        set_gate(self.gate());
        self.stop_services(before);
        edge_ns
    }

    /// Tells a session that has just begun.
    pub fn announce(&self, session: &Session) {
        if self.is_between_windows() {
            return session.switch(None, false);
        }
        if self.is_paused {
            session.switch(None, false);
        }
        self.exceptions.iter().for_each(|&thread| session.switch(Some(thread), self.is_paused));
    }

    /// A later thread may get the same id.
    pub fn forget(&mut self, thread: u32) {
        let before = self.gate();
        if self.exceptions.remove(&thread) {
            self.apply(before);
        }
    }

    /// Returns whether anything changed.
    fn set(&mut self, thread: Option<u32>, recording: bool) -> bool {
        self.was_switched |= thread.is_none();
        self.window_has_resumed &= thread.is_some();
        match thread {
            Some(thread) if recording == self.is_paused => self.exceptions.insert(thread),
            Some(thread) => self.exceptions.remove(&thread),
            None => {
                let had_exceptions = !std::mem::take(&mut self.exceptions).is_empty();
                std::mem::replace(&mut self.is_paused, !recording) == recording || had_exceptions
            }
        }
    }

    fn gate(&self) -> u8 {
        match (self.exceptions.is_empty(), self.is_paused) {
            _ if self.is_between_windows() => PAUSED,
            (false, _) => BY_THREAD,
            (true, true) => PAUSED,
            (true, false) if self.window.is_some_and(|domains| domains != Domains::ALL) => BY_THREAD,
            (true, false) => RECORDING,
        }
    }

    /// The services start before the gate opens and stop after it shuts, so that every launch which
    /// is recorded gets its kernel.
    fn apply(&self, before: u8) {
        self.start_services(before);
        EPOCH.fetch_add(1, Ordering::Release);
        set_gate(self.gate());
        self.stop_services(before);
    }

    fn start_services(&self, before: u8) {
        if let Some((sdk, context)) = self.context.filter(|_| before == PAUSED && self.gate() != PAUSED)
            && let Err(error) = sdk.start(context)
        {
            tracing::warn!("GPU work is not being recorded: {error}");
        }
    }

    fn stop_services(&self, before: u8) {
        if let Some((sdk, context)) = self.context.filter(|_| before != PAUSED && self.gate() == PAUSED) {
            let _ = sdk.stop(context);
        }
    }
}

fn set_gate(gate: u8) {
    let _ = GATE.fetch_update(Ordering::Release, Ordering::Relaxed, |old| (old != OVER).then_some(gate));
}

/// Pauses or resumes one thread, or the process.
pub fn switch(thread: Option<u32>, recording: bool) {
    if is_over() {
        return;
    }
    let mut registry = recorder::registry();
    let before = registry.switches.gate();
    if registry.switches.set(thread, recording) && !registry.switches.is_between_windows() {
        // The recorded pause lies inside the real one, so that no event falls in it.
        let note = || recorder::running_session().inspect(|session| session.switch(thread, recording));
        if recording {
            note();
        }
        registry.switches.apply(before);
        if !recording {
            note();
        }
    }
}

/// For a thread of ours that records on another's behalf, or with 0 on the process's.
pub fn records(thread: u32, domain: Domain) -> bool {
    match GATE.load(Ordering::Acquire) {
        RECORDING => true,
        BY_THREAD => recorder::registry().switches.recorded_of(thread).contains(domain),
        _ => false,
    }
}

pub fn is_paused() -> bool {
    GATE.load(Ordering::Relaxed) == PAUSED
}

pub fn is_over() -> bool {
    GATE.load(Ordering::Relaxed) == OVER
}

/// Returns false if recording was over already.
pub fn end() -> bool {
    GATE.swap(OVER, Ordering::Relaxed) != OVER
}
