//! What a process's threads were last held up by, and which of its memory the GPU can reach.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::events::{Event, HostCall, Job, Way, Work};
use super::ledger::Cause;
use crate::classify::CallKind;

/// Of each thread. Time before the oldest is charged to nothing.
const MAX_STALLS: usize = 1024;
const MAX_BLOCKS: usize = 1 << 20;
/// Pinning does little for a smaller copy that blocks anyway.
const MIN_PAGEABLE_BYTES: u64 = 64 << 10;

/// A call that held up its thread.
pub(super) struct Stall {
    pub during: Range<u64>,
    pub call: HostCall,
    /// `None` if the call is not at fault.
    pub cause: Option<Cause>,
    pub charged_ns: u64,
    /// Whether its source and its destination are known to lie outside all that HIP allocated.
    is_foreign: [bool; 2],
}

impl Stall {
    fn is_copy(&self) -> bool {
        matches!(self.call.kind, CallKind::BlockingCopy | CallKind::AsyncCopy)
    }

    /// Whether it is a copy call, and the work is that copy.
    pub fn launched(&self, work: &Work) -> bool {
        let is_inside = work.launch_ns.is_some_and(|at_ns| self.during.contains(&at_ns));
        is_inside && self.is_copy() && matches!(work.job, Job::Copy(_) | Job::Internal)
    }

    fn judge_copy(&mut self) {
        let is_pageable = match self.call.way {
            Way::ToDevice => self.is_foreign[0],
            Way::ToHost => self.is_foreign[1],
            Way::Within | Way::Unknown => false,
        };
        let blocks = self.call.kind == CallKind::BlockingCopy;
        self.cause = match is_pageable && (!blocks || self.call.bytes >= MIN_PAGEABLE_BYTES) {
            true => Some(Cause::PageableCopy),
            false => blocks.then_some(Cause::BlockingCopy),
        };
    }
}

#[derive(Default)]
pub(super) struct Thread {
    /// Oldest first. They do not overlap.
    pub stalls: VecDeque<Stall>,
    pub forgotten_until_ns: u64,
    /// Whether it has asked for data from the GPU since it last waited.
    awaits_data: bool,
}

pub(super) struct Host {
    pub threads: hashbrown::HashMap<Option<u64>, Thread>,
    /// The ends of the live allocations, by their addresses.
    blocks: BTreeMap<u64, u64>,
    /// Up to when the trace has every allocation.
    pub sees_all_until_ns: u64,
    sees_copies: bool,
    /// Whether any copy came after that, or without its addresses.
    pub has_unjudged_copies: bool,
}

impl Host {
    pub fn new(sees_all_until_ns: u64, sees_copies: bool) -> Self {
        let (threads, blocks) = Default::default();
        Self { threads, blocks, sees_all_until_ns, sees_copies, has_unjudged_copies: false }
    }

    pub fn see_call(&mut self, event: &Event, call: HostCall) {
        self.track_memory(event, call);
        let during = event.start_ns..event.end_ns;
        let mut stall = Stall { during, call, cause: None, charged_ns: 0, is_foreign: [false; 2] };
        if stall.is_copy() {
            let can_tell = event.start_ns < self.sees_all_until_ns && call.address != 0;
            self.has_unjudged_copies |= !can_tell;
            stall.is_foreign = [call.source_address, call.address].map(|at| can_tell && !self.holds(at));
            stall.judge_copy();
        }
        let thread = self.threads.entry(event.thread).or_default();
        match call.kind {
            CallKind::AsyncCopy => {
                thread.awaits_data |= call.way == Way::ToHost || call.way == Way::Unknown && !self.sees_copies
            }
            CallKind::BlockingCopy => thread.awaits_data = false,
            CallKind::DeviceAlloc | CallKind::DeviceFree | CallKind::Pin | CallKind::Unpin => {
                stall.cause = Some(Cause::Allocation)
            }
            kind if kind.is_sync() => {
                stall.cause = (!std::mem::take(&mut thread.awaits_data)).then_some(Cause::Sync)
            }
            _ => stall.cause = Some(Cause::SlowCall),
        }
        if thread.stalls.len() == MAX_STALLS {
            thread.forgotten_until_ns = thread.stalls.pop_front().map_or(0, |oldest| oldest.during.end);
        }
        thread.stalls.push_back(stall);
    }

    /// A call need not state its direction, but the copy that it made has one.
    pub fn see_copy(&mut self, event: &Event, way: Way) {
        let thread = self.threads.entry(event.thread).or_default();
        match thread.stalls.back_mut().filter(|stall| stall.during.contains(&event.start_ns)) {
            Some(stall) if stall.is_copy() && stall.call.way == Way::Unknown => {
                stall.call.way = way;
                stall.judge_copy();
                thread.awaits_data |= way == Way::ToHost && stall.call.kind == CallKind::AsyncCopy;
            }
            Some(stall) if stall.is_copy() => {}
            Some(stall) if stall.call.kind.is_sync() && way == Way::ToHost => stall.cause = None,
            _ => thread.awaits_data |= way == Way::ToHost,
        }
    }

    /// Device allocations count too, since managed memory is among them.
    fn track_memory(&mut self, event: &Event, call: HostCall) {
        match call.kind {
            CallKind::Pin | CallKind::DeviceAlloc if self.blocks.len() < MAX_BLOCKS => {
                self.blocks.insert(call.address, call.address.saturating_add(call.bytes));
            }
            CallKind::Pin | CallKind::DeviceAlloc => {
                self.sees_all_until_ns = self.sees_all_until_ns.min(event.start_ns)
            }
            CallKind::Unpin | CallKind::DeviceFree => _ = self.blocks.remove(&call.address),
            _ => {}
        }
    }

    fn holds(&self, address: u64) -> bool {
        self.blocks.range(..=address).next_back().is_some_and(|(_, &end)| address < end)
    }
}
