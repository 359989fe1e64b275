//! Starts and stops the counters' context, which makes a GPU run one kernel at a time, as recording does.
//!
//! At a switch the SDK counts the kernels in flight, and holds later ones until that many have ended. A kernel
//! that is being launched or completed just then is miscounted, and the GPU waits for ever. So the switch is left to
//! the next launch, which keeps other launches out and waits until the GPUs have nothing in flight.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use once_cell::sync::OnceCell;
use rocprof_sys::counters::Counters;
use rocprof_sys::{Context, Error, Handler, Record, Sdk, abi};
use roctape_collector::format::tables::key;

use crate::control::{self, GATE};
use crate::fault::guarded;
use crate::{exit, recorder};

/// For the next kernel to end. One may be waiting for a launch that we hold up.
const PATIENCE: Duration = Duration::from_secs(2);
/// After waiting in vain, launches only look for an idle moment for this long.
const REST: Duration = Duration::from_secs(20);
const POLL_PERIOD: Duration = Duration::from_micros(100);

struct Switch {
    sdk: &'static Sdk,
    context: Context,
    is_started: bool,
    launched: u64,
    gave_up: Option<Instant>,
    /// The counters' names, until the trace has been told.
    label: Option<String>,
}

static SWITCH: OnceCell<Mutex<Switch>> = OnceCell::new();
static ENDED: AtomicU64 = AtomicU64::new(0);

struct CountEnds;

impl Handler for CountEnds {
    fn handle(&self, record: &Record, _: &mut u64) {
        if record.operation == abi::DISPATCH_COMPLETE {
            ENDED.fetch_add(1, Ordering::Release);
        }
    }
}

pub fn follow_recording(
    sdk: &'static Sdk,
    counters: &Counters,
    context: Context,
    label: String,
) -> Result<(), Error> {
    let switch = Switch { sdk, context, is_started: false, launched: 0, gave_up: None, label: Some(label) };
    let _ = SWITCH.set(Mutex::new(switch));
    let watching = sdk.create_context()?;
    sdk.subscribe(watching, sdk.kind("KERNEL_DISPATCH")?, &[], &CountEnds)?;
    counters.before_each_dispatch(watching, || {
        guarded(|| SWITCH.get().map(|switch| switch.lock().unwrap_or_else(PoisonError::into_inner).launch()));
    })?;
    sdk.start(watching)
}

impl Switch {
    fn launch(&mut self) {
        let is_wanted = || matches!(GATE.load(Ordering::Acquire), control::RECORDING | control::BY_THREAD);
        if is_wanted() != self.is_started && self.becomes_idle() && is_wanted() != self.is_started {
            self.flip();
        }
        self.launched += 1;
    }

    fn becomes_idle(&mut self) -> bool {
        let is_resting = self.gave_up.is_some_and(|gave_up| gave_up.elapsed() < REST);
        let (mut ended, mut progressed) = (ENDED.load(Ordering::Acquire), Instant::now());
        while ended < self.launched && !is_resting && progressed.elapsed() < PATIENCE {
            std::thread::sleep(POLL_PERIOD);
            if std::mem::replace(&mut ended, ENDED.load(Ordering::Acquire)) != ended {
                progressed = Instant::now();
            }
        }
        // The SDK is done with a kernel a little after it has told us of its end.
        let is_idle = self.launched == 0 || (ended >= self.launched && exit::let_signal_thread_catch_up());
        if !is_idle && !is_resting {
            self.gave_up = Some(Instant::now());
            let message = "counters start and stop late, since that needs a moment with no kernel in flight: \
                           some recorded kernels may lack them, and paused ones may be serialised";
            recorder::registry().warn("counters-late", message.into());
        }
        is_idle
    }

    fn flip(&mut self) {
        (self.is_started, self.gave_up) = (!self.is_started, None);
        if !self.is_started {
            // It waits for the values that are on their way, so the registry stays free.
            let _ = self.sdk.stop(self.context);
            return;
        }
        // Its lock keeps starts from racing.
        let mut registry = recorder::registry();
        match self.sdk.start(self.context) {
            Ok(()) => {
                self.label.take().into_iter().for_each(|label| registry.set_property(key::COUNTERS, label))
            }
            Err(error) => registry.warn("counters", format!("no counters are collected: {error}")),
        }
    }
}
