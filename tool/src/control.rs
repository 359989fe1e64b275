//! Who is recording. The last word counts: a pause or resume of the process overrules all earlier
//! ones, and one of a thread makes an exception of that thread. Repeats change nothing.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering};

use rocprof_sys::{Context, Sdk};
use roctape_collector::control::State;
use roctape_collector::live::Session;

use crate::recorder;

/// One of the four below. The trampoline reads it too.
pub static GATE: AtomicU8 = AtomicU8::new(RECORDING);
pub const RECORDING: u8 = 0;
/// Some threads are recording and some are not.
pub const BY_THREAD: u8 = 1;
pub const PAUSED: u8 = 2;
/// For good: after shutdown, exit or a fault.
pub const OVER: u8 = 3;

/// Grows with every switch, so that a thread knows when to ask again whether it is an exception.
pub static EPOCH: AtomicU32 = AtomicU32::new(1);

/// Lives in the recorder's registry, whose lock orders the switches.
pub struct Switches {
    is_paused: bool,
    /// The program has paused or resumed the process, which outranks `--start-paused`.
    was_switched: bool,
    exceptions: BTreeSet<u32>,
    /// The services that cost something. They are stopped while every thread is paused.
    context: Option<(&'static Sdk, Context)>,
}

impl Switches {
    pub const fn new() -> Self {
        Self { is_paused: false, was_switched: false, exceptions: BTreeSet::new(), context: None }
    }

    pub fn begin(&mut self, sdk: &'static Sdk, context: Context, start_paused: bool) {
        self.is_paused |= start_paused && !self.was_switched;
        self.context = Some((sdk, context));
        self.apply(PAUSED);
    }

    pub fn is_recording(&self, thread: u32) -> bool {
        self.is_paused == self.exceptions.contains(&thread)
    }

    /// Tells a session that has just begun.
    pub fn announce(&self, session: &Session) {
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
            (false, _) => BY_THREAD,
            (true, true) => PAUSED,
            (true, false) => RECORDING,
        }
    }

    /// The services start before the gate opens and stop after it shuts, so that every launch which
    /// is recorded gets its kernel.
    fn apply(&self, before: u8) {
        let gate = self.gate();
        if let Some((sdk, context)) = self.context.filter(|_| before == PAUSED && gate != PAUSED)
            && let Err(error) = sdk.start(context)
        {
            tracing::warn!("GPU work is not being recorded: {error}");
        }
        EPOCH.fetch_add(1, Ordering::Release);
        let _ = GATE.fetch_update(Ordering::Release, Ordering::Relaxed, |old| (old != OVER).then_some(gate));
        if let Some((sdk, context)) = self.context.filter(|_| before != PAUSED && gate == PAUSED) {
            let _ = sdk.stop(context);
        }
    }
}

/// Pauses or resumes one thread, or the process.
pub fn switch(thread: Option<u32>, recording: bool) {
    if is_over() {
        return;
    }
    let mut registry = recorder::registry();
    let before = registry.switches.gate();
    if registry.switches.set(thread, recording) {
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

pub fn state() -> State {
    match GATE.load(Ordering::Relaxed) {
        RECORDING => State::Recording,
        BY_THREAD => State::PartlyPaused,
        PAUSED => State::Paused,
        _ => State::Ended,
    }
}

pub fn is_over() -> bool {
    GATE.load(Ordering::Relaxed) == OVER
}

/// Returns false if recording was over already.
pub fn end() -> bool {
    GATE.swap(OVER, Ordering::Relaxed) != OVER
}
