//! The thread that flushes the SDK's buffer and saves code objects. A flush waits for the GPU, with no
//! limit, so the program's threads only ask for one and wait a bounded time.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::Thread;
use std::time::{Duration, Instant};

use once_cell::sync::OnceCell;
use rocprof_sys::Context;
use roctape_collector::format::tables::{Property, key};
use roctape_collector::live::spawn;

use super::{Sampler, lock, samples};
use crate::fault::guarded;
use crate::{code_objects, control, recorder};

/// As the collector's, so that a kill loses about as little of the samples as of other events.
const PERIOD: Duration = Duration::from_millis(100);
const POLL_PERIOD: Duration = Duration::from_micros(200);
/// Each new count of invalid samples is a row.
const INVALID_COUNT_PERIOD: Duration = Duration::from_secs(5);
/// In `served`, once the thread has ended.
const ALL_SERVED: u64 = u64::MAX;

#[derive(Default)]
pub struct Pump {
    has_begun: AtomicBool,
    thread: OnceCell<Thread>,
    /// Rounds that were asked for, and how many of those requests have been met.
    asked: AtomicU64,
    served: AtomicU64,
    rounds: AtomicU64,
    is_ending: AtomicBool,
}

impl Pump {
    pub fn has_begun(&self) -> bool {
        self.has_begun.load(Ordering::Acquire)
    }

    pub fn begin(&'static self, sampler: &'static Sampler) -> io::Result<()> {
        let Some(context) = sampler.context.filter(|_| !self.has_begun.swap(true, Ordering::AcqRel)) else {
            return Ok(());
        };
        let end = || self.served.store(ALL_SERVED, Ordering::Release);
        let work = move || {
            guarded(|| self.run(sampler, context));
            end();
        };
        spawn("roctape-samples", work).inspect_err(|_| end())
    }

    pub fn run_once(&self, patience: Duration) {
        self.wait_until_served(self.asked.fetch_add(1, Ordering::SeqCst) + 1, patience);
    }

    pub fn finish(&self, patience: Duration) {
        self.is_ending.store(true, Ordering::SeqCst);
        self.wait_until_served(ALL_SERVED, patience);
    }

    fn wait_until_served(&self, request: u64, patience: Duration) {
        self.thread.get().inspect(|thread| thread.unpark());
        let (mut rounds, mut progressed) = (0, Instant::now());
        while self.has_begun()
            && self.served.load(Ordering::Acquire) < request
            && progressed.elapsed() < patience
        {
            std::thread::sleep(POLL_PERIOD);
            if std::mem::replace(&mut rounds, self.rounds.load(Ordering::Relaxed)) != rounds {
                progressed = Instant::now();
            }
        }
    }

    fn run(&self, sampler: &Sampler, context: Context) {
        let _ = self.thread.set(std::thread::current());
        let (mut saver, mut invalid) = (code_objects::Saver::default(), (0, None::<Instant>));
        let mut ended_before = Vec::new();
        while !control::is_over() {
            let (asked, is_ending) =
                (self.asked.load(Ordering::SeqCst), self.is_ending.load(Ordering::SeqCst));
            let is_awaited = is_ending || asked > self.served.load(Ordering::Relaxed);
            let (ended, unloaded) = (lock(&sampler.dispatches).take_ended(), code_objects::take_unloaded());
            if is_awaited || *lock(&sampler.is_started) {
                sampler.flush_buffers();
            }
            // They stay for a round more, in case a wave's last sample comes after its kernel's end.
            lock(&sampler.dispatches).remove(&std::mem::replace(&mut ended_before, ended));
            sampler.rest_if_paused(context);
            note_invalid(&mut invalid, is_awaited);

            let is_all_saved = saver.save_some();
            code_objects::forget(&unloaded);
            self.rounds.fetch_add(1, Ordering::Relaxed);
            if is_all_saved && is_ending {
                return;
            } else if is_all_saved {
                self.served.store(asked, Ordering::Release);
                std::thread::park_timeout(PERIOD);
            }
        }
        // The program runs on unrecorded, and the SDK would keep every sample.
        if !self.is_ending.load(Ordering::SeqCst) {
            let _ = sampler.sdk.stop(context);
        }
    }
}

/// `last` is the count that the trace has, and since when.
fn note_invalid(last: &mut (u64, Option<Instant>), is_urgent: bool) {
    let count = samples::INVALID.load(Ordering::Relaxed);
    let is_due = is_urgent || last.1.is_none_or(|since| since.elapsed() >= INVALID_COUNT_PERIOD);
    if let Some(session) = recorder::running_session().filter(|_| count != last.0 && is_due) {
        let value = count.to_string();
        session
            .define(|texts| Property { key: texts.add(key::PC_SAMPLES_INVALID), value: texts.add(&value) });
        *last = (count, Some(Instant::now()));
    }
}
