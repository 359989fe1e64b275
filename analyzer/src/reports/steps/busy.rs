//! How much of each step a GPU spent on the step's work.

use roctape_collector::format::tables::{Kernel, Transfer};
use roctape_collector::format::{Row, Span};
use serde::{Deserialize, Serialize};

use super::Series;
use super::measure::{Owners, launched};
use crate::model::{Result, Timed, Trace};

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Run {
    start_ns: u64,
    end_ns: u64,
    step: u32,
}

impl Timed for Run {
    fn start_ns(&self) -> u64 {
        self.start_ns
    }
}

impl Series {
    /// By step: for how much of it at least one of its kernels or copies ran.
    pub fn busy_ns(&self, trace: &Trace) -> Result<Vec<u64>> {
        let (process, owners) = (&trace.processes()[self.process], Owners::new(&self.steps));
        let run = |[start_ns, end_ns]: [u64; 2], launch_ns: Option<u64>, thread, begun: &mut usize| {
            let step = owners.at(process.trace_ns(self.clock.read(launch_ns, start_ns)), thread, begun)?;
            let (start_ns, end_ns) = (process.trace_ns(start_ns), process.trace_ns(end_ns));
            Some(Run { start_ns, end_ns, step: step as u32 })
        };
        let kernels = launched(trace, self, Kernel::TABLE).named().ordered(|batch, runs| {
            let begun = &mut 0;
            runs.extend(
                batch
                    .rows::<Kernel>()
                    .filter(|row| !self.backlog.has(row))
                    .filter_map(|row| run([row.start_ns, row.end_ns()], row.launch_ns, row.thread, begun)),
            );
        });
        let copies =
            launched(trace, self, Transfer::TABLE).columns(&["device", "source_device", "direction"]);
        let runs = kernels.and(copies.named(), |batch, runs| {
            let (on_gpu, begun) =
                (batch.rows::<Transfer>().filter(|row| process.copying_gpu(row).is_some()), &mut 0);
            runs.extend(
                on_gpu.filter_map(|row| run([row.start_ns, row.end_ns()], row.launch_ns, row.thread, begun)),
            );
        });
        let mut covered_ns: Vec<_> = self.steps.iter().map(|step| step.start_ns).collect();
        let mut busy_ns = vec![0; self.steps.len()];
        for run in runs {
            let run = run?;
            let at = run.step as usize;
            let end_ns = run.end_ns.min(self.steps[at].end_ns());
            busy_ns[at] += end_ns.saturating_sub(run.start_ns.max(covered_ns[at]));
            covered_ns[at] = covered_ns[at].max(end_ns);
        }
        Ok(busy_ns)
    }
}
