//! Where each GPU's time went, in parts that add up to the span.

pub(super) mod lanes;
pub(super) mod rows;
pub(super) mod slices;
mod table;
pub(super) mod walk;

use roctape_collector::format::tables::{Kernel, Transfer};
use serde::{Deserialize, Serialize};

pub use table::gpu;

use self::lanes::{Lane, Slice};
use self::slices::Union;
use self::walk::{Detail, Gap, Visitor, Work};
use super::tally::Slots;
use crate::model::{Process, Result, Trace, Window};

/// One GPU's time in a window. All but `communication_ns` and `copy_ns` add up to `span_ns`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GpuTime {
    pub name: String,
    pub span_ns: u64,
    pub compute_ns: u64,
    pub communication_ns: u64,
    /// Not under compute.
    pub exposed_communication_ns: u64,
    /// DMA copies and the runtime's copy kernels.
    pub copy_ns: u64,
    /// Under neither compute nor communication.
    pub exposed_copy_ns: u64,
    /// Between its first work and its last.
    pub idle_ns: u64,
    pub startup_ns: u64,
    pub wind_down_ns: u64,
    pub paused_ns: u64,
    /// Work that the filter left out, and the gaps that such work ended; under a capture filter, all gaps.
    pub filtered_ns: u64,
    /// A capture filter left kernels out, so the GPU was busier than the trace shows.
    pub lacks_kernels: bool,
}

/// Where several run at once, the time goes to the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Activity {
    Compute,
    Communication,
    Copy,
}

impl Detail for Activity {
    const COLUMNS: &[&str] = &[];

    fn of_kernels<'t>(trace: &'t Trace, process: &'t Process) -> impl FnMut(&Kernel) -> Self + 't {
        let classify = move |symbol| match trace.kernel_class(process, symbol) {
            class if class.is_communication() => Self::Communication,
            // A framework's own copy kernels convert and gather, and no DMA engine could do their work.
            class if class.is_copy() && class.is_internal() => Self::Copy,
            _ => Self::Compute,
        };
        let mut known = Slots::<Option<Self>>::default();
        move |kernel| *known.of(kernel.symbol).get_or_insert_with(|| classify(kernel.symbol))
    }

    fn of_copy(_: &Process, _: &Transfer) -> Self {
        Self::Copy
    }
}

struct Sweep {
    part: Window,
    /// By activity.
    own: [Union; 3],
    /// Each activity's kept work and then all its work, every one with those before it.
    stacked: [Union; 6],
    idle_ns: u64,
    filtered_gaps_ns: u64,
}

impl Sweep {
    fn of(slice: &Slice) -> Result<Self> {
        let (own, stacked) = Default::default();
        let mut sweep = Self { part: slice.part, own, stacked, idle_ns: 0, filtered_gaps_ns: 0 };
        slice.walk(&mut sweep)?;
        Ok(sweep)
    }

    fn add_to(&self, time: &mut GpuTime) {
        let stacked = self.stacked.map(|union| union.total_ns);
        let exposed = |level: usize| stacked[level] - stacked[level - 1];
        time.compute_ns += stacked[0];
        time.communication_ns += self.own[Activity::Communication as usize].total_ns;
        time.exposed_communication_ns += exposed(2);
        time.copy_ns += self.own[Activity::Copy as usize].total_ns;
        time.exposed_copy_ns += exposed(4);
        time.filtered_ns += exposed(1) + exposed(3) + exposed(5) + self.filtered_gaps_ns;
        time.idle_ns += self.idle_ns;
    }
}

impl Visitor<Activity> for Sweep {
    #[inline]
    fn work(&mut self, work: &Work<Activity>) {
        let (inside, activity) = (self.part.clip(work.start_ns, work.end_ns), work.detail as usize);
        if !work.is_context {
            self.own[activity].add(inside.start, inside.end);
        }
        for union in &mut self.stacked[2 * activity + usize::from(work.is_context)..] {
            union.add(inside.start, inside.end);
        }
    }

    #[inline]
    fn gap(&mut self, gap: &Gap<Activity>) -> Result<()> {
        let total_ns = if gap.after.is_context { &mut self.filtered_gaps_ns } else { &mut self.idle_ns };
        *total_ns += gap.during.end - gap.during.start;
        Ok(())
    }
}

impl GpuTime {
    /// One for each GPU that did any work in the trace.
    pub fn all(trace: &Trace, window: Window) -> Result<Vec<Self>> {
        let lanes = Lane::all(trace, window)?;
        let sweeps = Lane::read_all(&lanes, window, Sweep::of)?;
        Ok(lanes.iter().zip(&sweeps).map(|(lane, sweeps)| Self::of(lane, window, sweeps)).collect())
    }

    fn of(lane: &Lane, window: Window, sweeps: &[Sweep]) -> Self {
        let end_ns = lane.trace.span_ns().max(lane.last_ns);
        let span = window.clip(0, end_ns);
        let mut time = Self {
            name: lane.name.clone(),
            span_ns: span.end - span.start,
            startup_ns: lane.recorded_ns(window, 0, lane.first_ns),
            wind_down_ns: lane.recorded_ns(window, lane.last_ns, end_ns),
            ..Self::default()
        };
        sweeps.iter().for_each(|sweep| sweep.add_to(&mut time));
        let others = [time.busy_ns(), time.idle_ns, time.startup_ns, time.wind_down_ns, time.filtered_ns];
        time.paused_ns = others.into_iter().fold(time.span_ns, u64::saturating_sub);
        if let Some(paused_ns) = lane.paused_if_filtered_ns(window, &span) {
            time.filtered_ns += time.paused_ns.saturating_sub(paused_ns);
            (time.paused_ns, time.lacks_kernels) = (time.paused_ns.min(paused_ns), true);
        }
        time
    }

    pub fn known_idle_ns(&self) -> Option<u64> {
        (self.idle_ns > 0 || !self.lacks_kernels).then_some(self.idle_ns)
    }

    pub fn busy_percent(&self) -> Option<f64> {
        (!self.lacks_kernels).then(|| 100.0 * self.busy_ns() as f64 / self.span_ns as f64)
    }

    pub fn busy_ns(&self) -> u64 {
        self.compute_ns + self.exposed_communication_ns + self.exposed_copy_ns
    }
}
