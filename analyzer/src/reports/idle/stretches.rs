//! Launch-bound stretches: a GPU keeps running dry while the host launches without waiting.

use std::cmp::Reverse;
use std::ops::Range;

/// A longer gap is not the cost of one launch, and a GPU that is fed for longer has caught up.
pub(super) const MAX_STEP_NS: u64 = 1_000_000;
const MIN_GAPS: u64 = 10;
/// The gaps are at least one part in this many of a stretch.
const MAX_DILUTION: u64 = 5;
const MAX_KEPT: usize = 1000;

/// From the start of its first gap to the end of its last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub gpu: String,
    pub start_ns: u64,
    pub duration_ns: u64,
    /// The kernels that start in it, or at its end.
    pub kernels: u64,
    /// How often the GPU ran dry, and for how long in all.
    pub gaps: u64,
    pub lost_ns: u64,
    /// Who was late first: a position in the trace's processes, and a thread.
    pub process: usize,
    pub thread: u64,
}

/// The totals are of all stretches on all GPUs.
#[derive(Clone, Debug, Default)]
pub struct Stretches {
    pub count: u64,
    pub duration_ns: u64,
    pub kernels: u64,
    pub lost_ns: u64,
    /// By time lost, at most 1,000.
    pub worst: Vec<Stretch>,
}

/// Dry gaps that follow one another closely.
pub(super) struct Run {
    during: Range<u64>,
    /// By their numbers in the slice.
    kernels: Range<u64>,
    gaps: u64,
    lost_ns: u64,
    launcher: (usize, u64),
}

impl Run {
    #[inline]
    pub fn of_gap(during: &Range<u64>, launcher: (usize, u64), kernels_before: u64, is_kernel: bool) -> Self {
        let kernels = kernels_before..kernels_before + u64::from(is_kernel);
        Self { during: during.clone(), kernels, gaps: 1, lost_ns: during.end - during.start, launcher }
    }
}

/// The runs of one slice. Its first and its last may go on in its neighbours.
#[derive(Default)]
pub(super) struct Runs {
    /// The kernels that have started so far.
    pub kernels: u64,
    is_past_first: bool,
    first: Option<Run>,
    between: Stretches,
    last: Option<Run>,
}

impl Runs {
    #[inline]
    pub fn push(&mut self, run: Run) {
        match &mut self.last {
            Some(last) if run.during.start.saturating_sub(last.during.end) <= MAX_STEP_NS => {
                (last.during.end, last.kernels.end) = (run.during.end, run.kernels.end);
                last.gaps += run.gaps;
                last.lost_ns += run.lost_ns;
            }
            Some(_) => {
                self.interrupt();
                self.last = Some(run);
            }
            None => self.last = Some(run),
        }
    }

    #[inline]
    pub fn interrupt(&mut self) {
        match (self.last.take(), std::mem::replace(&mut self.is_past_first, true)) {
            (run, false) => self.first = run,
            (Some(run), true) => self.between.add_run(run),
            (None, true) => {}
        }
    }

    fn append(&mut self, later: Self) {
        let by = self.kernels;
        let renumbered = |run: Run| Run { kernels: run.kernels.start + by..run.kernels.end + by, ..run };
        later.first.into_iter().for_each(|run| self.push(renumbered(run)));
        if later.is_past_first {
            self.interrupt();
        }
        self.between.merge(later.between);
        later.last.into_iter().for_each(|run| self.push(renumbered(run)));
        self.kernels += later.kernels;
    }
}

impl Stretches {
    /// Adds one GPU's, from its slices in order.
    pub(super) fn add(&mut self, gpu: &str, slices: Vec<Runs>) {
        let mut all = Runs { is_past_first: true, ..Runs::default() };
        slices.into_iter().for_each(|slice| all.append(slice));
        all.interrupt();
        all.between.worst.iter_mut().for_each(|stretch| stretch.gpu = gpu.into());
        self.merge(all.between);
        self.keep_worst();
    }

    fn add_run(&mut self, run: Run) {
        let Run { during, kernels, gaps, lost_ns, launcher: (process, thread) } = run;
        let (duration_ns, kernels) = (during.end - during.start, kernels.end.saturating_sub(kernels.start));
        if gaps >= MIN_GAPS && lost_ns.saturating_mul(MAX_DILUTION) >= duration_ns {
            let (gpu, start_ns) = (String::new(), during.start);
            let worst = vec![Stretch { gpu, start_ns, duration_ns, kernels, gaps, lost_ns, process, thread }];
            self.merge(Self { count: 1, duration_ns, kernels, lost_ns, worst });
        }
    }

    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.duration_ns += other.duration_ns;
        self.kernels += other.kernels;
        self.lost_ns += other.lost_ns;
        self.worst.extend(other.worst);
        if self.worst.len() >= 2 * MAX_KEPT {
            self.keep_worst();
        }
    }

    fn keep_worst(&mut self) {
        self.worst.sort_by_key(|stretch| (Reverse(stretch.lost_ns), stretch.start_ns));
        self.worst.truncate(MAX_KEPT);
    }
}
