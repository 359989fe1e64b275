//! One thread's samples. They count whole periods: of its CPU time while it runs, and of the clock while it is blocked.

use roctape_collector::format::tables::{CpuSample, Label, Subject, ThreadState};

use super::capture::{Hit, MAX_STACK_BYTES};
use super::unwind::{Stack, unwind};
use super::{blocked, perf, timer};
use crate::host::polling::Outbox;

/// A thread that stays blocked gets one row for this long.
const MAX_RUN_NS: u64 = 100_000_000;
/// CPU time for which no sample has come by then is recorded without a stack.
const MAX_LAG_NS: u64 = 100_000_000;
const MAX_LAG_PERIODS: u64 = 4;
/// A probe first fires after a whole period, which many a thread of a pool never runs for. So for a
/// thread's first periods it fires more often, and a phase of the thread's own chooses among the hits.
const YOUNG_PERIODS: u64 = 16;
const YOUNG_HITS_PER_PERIOD: u64 = 4;
const MIN_YOUNG_PERIOD_NS: u64 = 1_000_000;
const NAME_PERIOD_NS: u64 = 1_000_000_000;

pub fn cpu_clock(thread: u32) -> libc::clockid_t {
    const OF_THREAD_BY_SCHEDULER: i32 = 6;
    !(thread as i32) << 3 | OF_THREAD_BY_SCHEDULER
}

/// `None` once the thread has ended.
pub fn cpu_time_ns(thread: u32) -> Option<u64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes to that struct.
    let status = unsafe { libc::clock_gettime(cpu_clock(thread), &mut time) };
    (status == 0).then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

pub enum Probe {
    /// With whether it samples time in the kernel.
    Perf(perf::Event, bool),
    Timer(timer::Timer),
    /// The thread's CPU time is only counted.
    None,
}

/// What all threads share.
pub struct Shared {
    pub period_ns: u64,
    pub outbox: Outbox,
    /// The CPU time that probes have seen, and that of the recorder's threads.
    pub covered_ns: u64,
    /// Why blocked threads cannot be looked at.
    pub failure: Option<std::io::Error>,
    record: Vec<u8>,
    stack: Box<[u8; MAX_STACK_BYTES]>,
}

impl Default for Shared {
    fn default() -> Self {
        Self {
            period_ns: 0,
            outbox: Outbox::default(),
            covered_ns: 0,
            failure: None,
            record: Vec::new(),
            stack: Box::new([0; _]),
        }
    }
}

struct Running {
    probe: Probe,
    /// The thread's CPU time when the probe was set, and the periods since then that have rows.
    began_ns: u64,
    counted: u64,
    /// How much of the first period counts as gone when the probe is set.
    phase_ns: u64,
    is_young: bool,
    /// Of its CPU time since then: what is in [`Shared::covered_ns`].
    covered_ns: u64,
}

impl Running {
    fn cover(&mut self, used_ns: u64, all_ns: &mut u64) {
        *all_ns += used_ns.saturating_sub(self.covered_ns);
        self.covered_ns = self.covered_ns.max(used_ns);
    }
}

#[derive(Default)]
pub struct Thread {
    id: u32,
    name: Vec<u8>,
    /// When its name is to be read again.
    name_due_ns: u64,
    is_named: bool,
    /// Its CPU time at the last look.
    cpu_time_ns: Option<u64>,
    /// Set once it is seen to run, since a probe takes memory.
    running: Option<Running>,
    /// Where it is blocked, and the samples there that have no row yet.
    blocked: Option<(Stack, CpuSample)>,
}

impl Thread {
    pub fn new(id: u32) -> Self {
        Self { id, ..Self::default() }
    }

    /// The recorder's threads take their names a moment after they start.
    fn is_ours(&self) -> bool {
        self.id != std::process::id() && (self.name == b"roctape" || self.name.starts_with(b"roctape-"))
    }

    /// `periods` have passed since the last look. Returns whether the thread is still there.
    pub fn look(
        &mut self,
        shared: &mut Shared,
        now_ns: u64,
        periods: u64,
        set_probe: impl FnOnce(u64) -> Probe,
    ) -> bool {
        let cpu_time_ns = cpu_time_ns(self.id);
        self.drain(shared, now_ns, cpu_time_ns);
        let Some(cpu_time_ns) = cpu_time_ns else { return false };
        let before_ns = self.cpu_time_ns.replace(cpu_time_ns);
        if now_ns >= self.name_due_ns {
            self.read_name();
            self.name_due_ns = if before_ns.is_some() { now_ns + NAME_PERIOD_NS } else { 0 };
        }
        if self.is_ours() {
            shared.covered_ns += cpu_time_ns.saturating_sub(before_ns.unwrap_or(0));
            (self.running, self.blocked) = (None, None);
            return true;
        }
        if let Some(before_ns) = before_ns.filter(|_| self.running.is_none()) {
            // It woke while it had no probe, and the sampler came late.
            let samples = cpu_time_ns.saturating_sub(before_ns) / shared.period_ns;
            shared.covered_ns += samples * shared.period_ns;
            let state = Some(ThreadState::Running);
            self.emit(shared, CpuSample { time_ns: now_ns, samples, state, ..CpuSample::default() }, None);
        }
        let has_run = before_ns != Some(cpu_time_ns);
        if has_run || self.blocked.is_none() {
            self.find_where_blocked(shared, cpu_time_ns);
        }
        let is_due = match &self.running {
            None => self.blocked.is_none() || has_run && before_ns.is_some(),
            Some(running) => running.is_young && running.counted >= YOUNG_PERIODS,
        };
        if is_due {
            self.set_probe(shared.period_ns, cpu_time_ns, set_probe);
        }
        if let Some(((_, row), before_ns)) = self.blocked.as_mut().zip(before_ns).filter(|_| periods > 0) {
            // If the sampler is late, the thread may have run for most of that time.
            let samples =
                periods.saturating_sub(cpu_time_ns.saturating_sub(before_ns) / shared.period_ns).max(1);
            if row.samples == 0 {
                row.time_ns = now_ns - (samples - 1) * shared.period_ns;
            }
            row.samples += samples;
            if row.samples * shared.period_ns >= MAX_RUN_NS {
                self.end_run(shared);
            }
        }
        true
    }

    fn set_probe(&mut self, period_ns: u64, began_ns: u64, set: impl FnOnce(u64) -> Probe) {
        const GOLDEN_RATIO: u32 = 0x9e37_79b9;
        let young_ns = (period_ns / YOUNG_HITS_PER_PERIOD).max(MIN_YOUNG_PERIOD_NS);
        let is_young = self.running.take().is_none() && young_ns < period_ns;
        let (probe, phase_ns) = match is_young {
            true => (set(young_ns), (period_ns * u64::from(self.id.wrapping_mul(GOLDEN_RATIO))) >> 32),
            false => (set(period_ns), period_ns / 2),
        };
        self.running = Some(Running { probe, began_ns, counted: 0, phase_ns, is_young, covered_ns: 0 });
    }

    fn find_where_blocked(&mut self, shared: &mut Shared, cpu_time_before_ns: u64) {
        let capture = blocked::capture(self.id, &mut shared.stack).unwrap_or_else(|error| {
            let has_ended = error.raw_os_error() == Some(libc::ESRCH) || cpu_time_ns(self.id).is_none();
            shared.failure = shared.failure.take().or((!has_ended).then_some(error));
            None
        });
        // If it has run meanwhile, the copy is of another stack.
        let is_steady = cpu_time_ns(self.id) == Some(cpu_time_before_ns);
        let stack = capture.filter(|_| is_steady).map(|capture| unwind(&capture, false));
        if self.blocked.as_ref().map(|(stack, _)| stack) != stack.as_ref() {
            self.end_run(shared);
            self.blocked = stack.map(|stack| (stack, CpuSample::default()));
        }
    }

    fn drain(&mut self, shared: &mut Shared, now_ns: u64, cpu_time_ns: Option<u64>) {
        let Some(running) = &mut self.running else { return };
        let Running { probe, began_ns, counted, phase_ns, .. } = running;
        let (period_ns, sees_all) = (shared.period_ns, !matches!(probe, Probe::Perf(_, false)));
        let used_ns = cpu_time_ns.unwrap_or(0).saturating_sub(*began_ns);
        let (mut rows, mut hit_ns) = (Vec::new(), 0);
        let visit = |hit: Hit| {
            hit_ns = hit.used_ns;
            let due = ((hit.used_ns + *phase_ns) / period_ns).saturating_sub(*counted);
            *counted += due;
            // The periods before it were spent in the kernel, which this probe cannot see into.
            let unseen = if sees_all { 0 } else { due.saturating_sub(1) };
            let stack = (due > 0).then(|| unwind(&hit.capture, false));
            rows.extend([(hit.time_ns, unseen, None), (hit.time_ns, due - unseen, stack)]);
        };
        match probe {
            Probe::Perf(event, _) => event.drain(&mut shared.record, visit),
            Probe::Timer(timer) => timer.drain(visit),
            Probe::None => {}
        }
        let lag = (used_ns / period_ns).saturating_sub(*counted);
        if lag > MAX_LAG_PERIODS.max(MAX_LAG_NS / period_ns) {
            *counted += lag - 1;
            rows.push((now_ns, lag - 1, None));
        }
        running.cover(used_ns.max(hit_ns), &mut shared.covered_ns);
        for (time_ns, samples, stack) in rows {
            self.emit(
                shared,
                CpuSample { time_ns, samples, state: Some(ThreadState::Running), ..CpuSample::default() },
                stack,
            );
        }
    }

    /// Makes a row of the samples so far where it is blocked.
    pub fn end_run(&mut self, shared: &mut Shared) {
        if let Some((stack, row)) = &mut self.blocked {
            let (stack, row) = (stack.clone(), std::mem::take(row));
            self.emit(shared, CpuSample { state: Some(ThreadState::Blocked), ..row }, Some(stack));
        }
    }

    fn read_name(&mut self) {
        let mut name = std::fs::read(format!("/proc/self/task/{}/comm", self.id)).unwrap_or_default();
        if name.pop().is_some() && name != self.name {
            (self.name, self.is_named) = (name, false);
        }
    }

    fn emit(&mut self, shared: &mut Shared, row: CpuSample, stack: Option<Stack>) {
        if row.samples == 0 {
            return;
        }
        let (id, name) =
            (self.id.into(), (!std::mem::replace(&mut self.is_named, true)).then(|| self.name.clone()));
        let truncated = stack.as_ref().is_some_and(|stack| stack.is_truncated);
        let row = CpuSample { thread: Some(id), weight_ns: row.samples * shared.period_ns, truncated, ..row };
        shared.outbox.add(move |producer| {
            if let Some(name) = &name {
                producer.row(|texts| Label { subject: Some(Subject::OsThread), id, name: texts.add(name) });
            }
            producer.row(|texts| CpuSample {
                stack: stack.as_ref().and_then(|stack| texts.add(&stack.frames)),
                ..row
            });
        });
    }
}
