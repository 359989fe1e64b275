//! `--sample-cpu`: the thread that finds the program's threads, and looks at each in turn.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use roctape_collector::format::tables::{Domain, SourceState, key};
use roctape_collector::live::now_ns;
use roctape_collector::options::SampleMethod;

use super::thread::{Probe, Shared, Thread};
use super::{perf, timer};
use crate::host::{PerProcess, polling, set_source};
use crate::{control, recorder, startup};

/// For `--trace cpu-samples`, which names no rate.
const DEFAULT_HZ: u32 = 100;
/// At higher rates each look counts for several periods.
const MIN_LOOK_NS: u64 = 1_000_000;
const TASKS: &str = "/proc/self/task";

#[derive(Default)]
struct Sampler {
    threads: BTreeMap<u32, Thread>,
    shared: Shared,
    probes: Probes,
    /// The period that the last look fell in, counted from the first.
    began_ns: u64,
    period: u64,
}

#[derive(Default)]
struct Probes {
    /// Whether perf events see time in the kernel; `None` if they are not used.
    perf: Option<bool>,
    has_timers: bool,
}

static SAMPLER: PerProcess<Option<Sampler>> = PerProcess::new();

pub fn begin_sampling() {
    let options = startup::options();
    if !options.traces(Domain::CpuSamples) {
        return;
    }
    let hz = options.sample_cpu_hz.unwrap_or(DEFAULT_HZ);
    let mut sampler = Sampler { began_ns: now_ns(), ..Sampler::default() };
    sampler.shared.period_ns = 1_000_000_000 / u64::from(hz);
    timer::free_mailboxes();
    let period = Duration::from_nanos(sampler.shared.period_ns.max(MIN_LOOK_NS));
    let is_allowed = |&sees_kernel: &bool| perf::Event::open(0, 1_000_000_000, sees_kernel).is_ok();
    sampler.probes.perf =
        [true, false].into_iter().filter(|_| options.sample_method == SampleMethod::Perf).find(is_allowed);
    let method = match sampler.probes.perf {
        Some(true) => "perf events",
        Some(false) => "perf events, outside the kernel",
        None => "a timer",
    };
    recorder::registry().set_property(key::CPU_SAMPLING, format!("{hz} Hz by {method}"));
    *SAMPLER.lock() = Some(sampler);
    let started = std::fs::metadata(TASKS)
        .map_err(|error| format!("cannot list threads in {TASKS}: {error}"))
        .and_then(|_| {
            polling::every(period, "roctape-stacks", || _ = SAMPLER.lock().as_mut().map(Sampler::look))
        });
    set_source(Domain::CpuSamples, started.map(|()| SourceState::Traced));
}

pub fn finish_sampling() {
    let sampler = SAMPLER.lock().take();
    if let Some(mut sampler) = sampler {
        sampler.look();
        sampler.forget_threads();
        sampler.shared.outbox.send();
    }
}

impl Sampler {
    fn look(&mut self) {
        let now_ns = now_ns();
        let period = (now_ns - self.began_ns + self.shared.period_ns / 2) / self.shared.period_ns;
        let periods = period - std::mem::replace(&mut self.period, period);
        if self.probes.has_timers && !timer::claim_signal() {
            self.probes.has_timers = false;
            self.forget_threads();
        }
        if control::is_paused() {
            self.forget_threads();
        } else {
            self.find_threads();
        }
        let Self { threads, shared, probes, .. } = self;
        let period_ns = shared.period_ns;
        threads.retain(|&id, thread| {
            let is_there = control::records(id, Domain::CpuSamples)
                && thread.look(shared, now_ns, periods, || probes.set(id, period_ns));
            if !is_there {
                thread.end_run(shared);
            }
            is_there
        });
        if let Some(error) = shared.failure.take().filter(|_| recorder::running_session().is_some()) {
            let message =
                format!("blocked threads are not sampled: their state in {TASKS} cannot be read ({error})");
            recorder::registry().warn("blocked-threads", message);
        }
        shared.outbox.send();
    }

    fn find_threads(&mut self) {
        // The folder has a link for each thread, and two more. One that ends is dropped, and the counts differ again.
        if std::fs::metadata(TASKS).is_ok_and(|tasks| tasks.nlink() == self.threads.len() as u64 + 2) {
            return;
        }
        let entries = std::fs::read_dir(TASKS).into_iter().flatten().flatten();
        for id in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
            self.threads.entry(id).or_insert_with(|| Thread::new(id));
        }
    }

    fn forget_threads(&mut self) {
        std::mem::take(&mut self.threads).values_mut().for_each(|thread| thread.end_run(&mut self.shared));
    }
}

impl Probes {
    /// A thread for which there is no more locked memory gets a timer too.
    fn set(&mut self, thread: u32, period_ns: u64) -> Probe {
        if let Some(sees_kernel) = self.perf {
            match perf::Event::open(thread, period_ns, sees_kernel) {
                Ok(event) => return Probe::Perf(event, sees_kernel),
                Err(error) if error.raw_os_error() == Some(libc::ESRCH) => return Probe::None,
                Err(_) => {}
            }
        }
        self.has_timers = timer::claim_signal();
        if !self.has_timers {
            let message =
                "running threads have no stacks: the timer's signal is SIGURG, which the program has taken";
            recorder::registry().warn("timer-signal", message.into());
            return Probe::None;
        }
        timer::Timer::start(thread, period_ns).map_or(Probe::None, Probe::Timer)
    }
}
