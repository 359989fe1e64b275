//! Enters lost time under its cause, its process, and the call or kernel to blame.

use std::ops::Range;

use super::events::{Event, Job, Work};
use super::host::{Stall, Thread};
use super::ledger::{Cause, Site, Tally};
use crate::model::overlap_ns;

#[derive(Default)]
pub(super) struct Tallies(pub hashbrown::HashMap<(Cause, usize, Site), Tally>);

impl Tallies {
    pub fn charge_work(&mut self, cause: Cause, event: &Event, work: Work, lost_ns: u64, since_ns: u64) {
        if lost_ns > 0 {
            let site = if matches!(work.job, Job::Copy(_)) { Site::Copy } else { Site::Kernel(work.symbol) };
            self.0.entry((cause, event.process as usize, site)).or_default().add(Tally {
                count: 1,
                lost_ns: lost_ns.into(),
                own_ns: event.duration_ns().into(),
                bytes: 0,
                worst_ns: lost_ns,
                worst_at_ns: event.start_ns,
                since_ns,
            });
        }
    }

    /// Charges a thread's calls for the time in which it was late, and returns what they do not explain.
    pub fn charge_stalls(&mut self, process: usize, thread: &mut Thread, late: &Range<u64>) -> u64 {
        let mut left_ns = late.end.saturating_sub(late.start);
        if left_ns == 0 {
            return 0;
        }
        let mut drainer = None;
        for stall in thread.stalls.iter_mut().rev().take_while(|stall| stall.during.end > late.start) {
            let inside_ns = overlap_ns(&stall.during, late).min(left_ns);
            left_ns -= inside_ns;
            self.charge_stall(process, stall, inside_ns);
            drainer = Some(stall).filter(|stall| stall.during.start < late.start);
        }
        // A call that let the queue run dry cost the thread its lead, which would have hidden what followed.
        if let Some(stall) = drainer.filter(|stall| stall.cause.is_some()) {
            let lead_ns =
                (stall.during.end - stall.during.start).saturating_sub(stall.charged_ns).min(left_ns);
            left_ns -= lead_ns;
            self.charge_stall(process, stall, lead_ns);
        }
        left_ns
    }

    /// A call can be charged several times, and counts once.
    pub fn charge_stall(&mut self, process: usize, stall: &mut Stall, lost_ns: u64) {
        let Some(cause) = stall.cause.filter(|_| lost_ns > 0) else { return };
        let is_new = u64::from(stall.charged_ns == 0);
        stall.charged_ns = stall.charged_ns.saturating_add(lost_ns);
        self.0.entry((cause, process, Site::Call(stall.call.operation.into()))).or_default().add(Tally {
            count: is_new,
            lost_ns: lost_ns.into(),
            own_ns: (is_new * (stall.during.end - stall.during.start)).into(),
            bytes: (is_new * stall.call.bytes).into(),
            worst_ns: stall.charged_ns,
            worst_at_ns: stall.during.start,
            since_ns: stall.during.start,
        });
    }
}
