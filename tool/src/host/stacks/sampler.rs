//! `--sample-cpu`: the thread that finds the program's threads, and looks at each in turn.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::Duration;

use roctape_collector::format::tables::{CpuSample, Domain, SourceState, ThreadState, key};
use roctape_collector::live::now_ns;
use roctape_collector::options::SampleMethod;

use super::thread::{Probe, Shared, Thread};
use super::{perf, timer};
use crate::host::polling::{Poller, TASKS, thread_count};
use crate::host::{PerProcess, loaded, set_source};
use crate::{control, process, recorder, startup};

/// For `--trace cpu-samples`, which names no rate.
const DEFAULT_HZ: u32 = 100;
/// At higher rates each look counts for several periods.
const MIN_LOOK_NS: u64 = 1_000_000;

#[derive(Default)]
struct Sampler {
    threads: BTreeMap<u32, Thread>,
    shared: Shared,
    probes: Probes,
    /// The period that the last look fell in, counted from the first.
    began_ns: u64,
    period: u64,
    /// The process's CPU time that is accounted for, apart from [`Shared::covered_ns`]. Unknown after a pause.
    accounted_ns: Option<i64>,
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
    if std::fs::read_link("/proc/self").is_ok_and(|own| own.as_os_str() != &*std::process::id().to_string()) {
        let why = "/proc is that of another namespace of process ids: mount this one's";
        return set_source(Domain::CpuSamples, Err(why.into()));
    }
    let hz = options.sample_cpu_hz.unwrap_or(DEFAULT_HZ);
    let mut sampler = Sampler { began_ns: now_ns(), ..Sampler::default() };
    sampler.shared.period_ns = 1_000_000_000 / u64::from(hz);
    timer::free_mailboxes();
    perf::forget_rings();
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
            let poll = || {
                SAMPLER
                    .lock()
                    .as_mut()
                    .map(Sampler::look)
                    .map_or(ControlFlow::Break(()), ControlFlow::Continue)
            };
            Poller { name: "roctape-stacks", period, opens_files: true, poll }.start()
        });
    set_source(Domain::CpuSamples, started.map(|()| SourceState::Traced));
}

pub fn finish_sampling() {
    // In a forked child, the sampler may be waiting for the loader's list for good.
    let wait = Duration::from_millis(if loaded::has_walked() { 1000 } else { 20 });
    let sampler = SAMPLER.lock_within(wait).and_then(|mut sampler| sampler.take());
    if let Some(mut sampler) = sampler {
        if loaded::has_walked() {
            sampler.look();
        }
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
        let (process_ns, mut sees_all) = (process::cpu_time().as_nanos() as u64, !control::is_paused());
        let Self { threads, shared, probes, .. } = self;
        threads.retain(|&id, thread| {
            let is_recorded = control::records(id, Domain::CpuSamples);
            sees_all &= is_recorded;
            let is_there =
                is_recorded && thread.look(shared, now_ns, periods, |period_ns| probes.set(id, period_ns));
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
        match sees_all {
            true => self.count_unseen(now_ns, process_ns),
            false => self.accounted_ns = None,
        }
        self.shared.outbox.send();
    }

    /// The CPU time of threads that came and went between two looks, or ran before they had a probe.
    fn count_unseen(&mut self, time_ns: u64, process_ns: u64) {
        let period_ns = self.shared.period_ns;
        let uncovered_ns = process_ns as i64 - self.shared.covered_ns as i64;
        let accounted_ns = self.accounted_ns.get_or_insert(uncovered_ns);
        // The clocks are not read at one moment, so one period is left for that.
        let samples = ((uncovered_ns - *accounted_ns).max(0) as u64 / period_ns).saturating_sub(1);
        if samples > 0 {
            let (weight_ns, state) = (samples * period_ns, Some(ThreadState::Running));
            *accounted_ns += weight_ns as i64;
            let row = CpuSample { time_ns, samples, weight_ns, state, ..CpuSample::default() };
            self.shared.outbox.add(move |producer| producer.row(|_| row));
        }
    }

    fn find_threads(&mut self) {
        // A thread that ends is dropped, and the counts differ again.
        if thread_count() == Some(self.threads.len() as u64) {
            return;
        }
        let entries = std::fs::read_dir(TASKS).into_iter().flatten().flatten();
        for id in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
            self.threads.entry(id).or_insert_with(|| Thread::new(id));
        }
    }

    fn forget_threads(&mut self) {
        self.accounted_ns = None;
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
