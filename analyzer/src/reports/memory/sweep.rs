//! Adds the blocks up by site, and follows each device's total through time.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::{Amount, Block, Fate, Memory, Owner, Place, Site, Slice, Space, each_block};
use crate::model::{Gpus, Result, Sorter, Trace, Window};

const SORT_BUDGET_BYTES: usize = 16 << 20;
const SLICES: u64 = 20;

/// At one moment, frees come first.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Change {
    time_ns: u64,
    allocates: bool,
    bytes: u64,
    site: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Whose<'t> {
    Gpu(usize),
    Managed(Option<&'t str>),
    Host(Option<&'t str>),
}

struct Ledger<'t> {
    window: Window,
    spaces: IndexSet<Whose<'t>>,
    sites: IndexMap<(usize, Owner, Option<String>, Option<String>), Site>,
    changes: Sorter<Change>,
}

pub(super) fn follow(trace: &Trace, window: Window) -> Result<Memory> {
    let (gpus, mut memory) = (Gpus::new(trace), Memory::default());
    let changes = Sorter::new(SORT_BUDGET_BYTES);
    let mut ledger = Ledger { window, spaces: IndexSet::new(), sites: IndexMap::new(), changes };
    for process in trace.processes() {
        let gaps = each_block(trace, process, |block| {
            let whose = match block.place {
                Place::Gpu(device) => Whose::Gpu(gpus.number(process, device)),
                Place::Managed => Whose::Managed(process.host()),
                Place::Host => Whose::Host(process.host()),
            };
            ledger.add(block, whose)
        })?;
        memory.vague += gaps.vague;
        memory.was_paused |= gaps.was_paused;
    }
    let order = gpus.in_order();
    let mut spaces: Vec<_> = ledger.spaces.iter().copied().collect();
    spaces.sort_by_key(|whose| match *whose {
        Whose::Gpu(number) => (0, order.iter().position(|&other| other == number), None),
        Whose::Managed(host) => (1, None, host),
        Whose::Host(host) => (2, None, host),
    });
    let slices = slices(window, trace.span_ns());
    memory.spaces = spaces.iter().map(|&whose| space(trace, &gpus, whose, &slices)).collect();
    memory.sites = ledger.sites.into_values().collect();
    for site in &mut memory.sites {
        site.space = spaces.iter().position(|&whose| whose == ledger.spaces[site.space]).unwrap_or(0);
    }
    sweep(&mut memory, ledger.changes, window)?;
    order_sites(&mut memory);
    Ok(memory)
}

impl<'t> Ledger<'t> {
    fn add(&mut self, block: &Block, whose: Whose<'t>) -> Result<()> {
        let Window { since_ns, until_ns } = self.window;
        let freed_ns = if let Fate::Freed(freed_ns) = block.fate { freed_ns } else { u64::MAX };
        if !self.window.overlaps(block.since_ns, freed_ns) {
            return Ok(());
        }
        let (space, owner) = (self.spaces.insert_full(whose).0, block.owner);
        let entry = self.sites.entry((
            space,
            owner,
            block.call.as_deref().map(Into::into),
            block.range.map(Into::into),
        ));
        let (position, none) = (entry.index(), Amount::default());
        let site = entry.or_insert_with_key(|(.., call, range)| Site {
            call: call.clone(),
            range: range.clone(),
            space,
            owner,
            allocated: none,
            freed: none,
            never_freed: none,
            unsure: none,
            at_peak_bytes: 0,
            live_bytes: 0,
        });
        if block.since_ns < since_ns {
            site.live_bytes += u128::from(block.bytes);
        } else {
            site.allocated.add(block.bytes);
            match block.fate {
                Fate::Freed(_) => site.freed.add(block.bytes),
                Fate::NeverFreed => site.never_freed.add(block.bytes),
                Fate::Unknown => site.unsure.add(block.bytes),
            }
        }
        for (time_ns, allocates) in [(block.since_ns, true), (freed_ns, false)] {
            if (since_ns..until_ns).contains(&time_ns) && block.since_ns < freed_ns {
                self.changes.push(Change { time_ns, allocates, bytes: block.bytes, site: position })?;
            }
        }
        Ok(())
    }
}

fn slices(window: Window, span_ns: u64) -> Vec<Slice> {
    let length_ns = window.until_ns.min(span_ns).saturating_sub(window.since_ns).max(1);
    let count = SLICES.min(length_ns);
    let edge_ns = |at: u64| {
        window.since_ns.saturating_add((u128::from(length_ns) * u128::from(at) / u128::from(count)) as u64)
    };
    (0..count)
        .map(|at| Slice { start_ns: edge_ns(at), end_ns: edge_ns(at + 1), ..Slice::default() })
        .collect()
}

fn space(trace: &Trace, gpus: &Gpus, whose: Whose, slices: &[Slice]) -> Space {
    let on_host = |what: &str, host: Option<&str>| match host {
        Some(name) if trace.processes().iter().any(|process| process.host() != host) => {
            format!("{name} {what}")
        }
        _ => what.into(),
    };
    let name = match whose {
        Whose::Gpu(number) => gpus.name(number),
        Whose::Managed(host) => on_host("managed", host),
        Whose::Host(host) => on_host("host", host),
    };
    Space { name, is_gpu: matches!(whose, Whose::Gpu(_)), slices: slices.to_vec(), ..Space::default() }
}

/// A space's total at the sweep's moment.
#[derive(Clone)]
struct Level {
    bytes: u128,
    since_ns: u64,
    /// How many peaks there have been.
    peaks: u64,
}

impl Level {
    /// Enters the total into every slice that it has lasted through by then. The last takes whatever is later.
    fn pass(&mut self, slices: &mut [Slice], time_ns: u64) {
        if time_ns == self.since_ns {
            return;
        }
        let last = slices.len() - 1;
        let first = slices.partition_point(|slice| slice.end_ns <= self.since_ns).min(last);
        for slice in slices[first..].iter_mut().take_while(|slice| slice.start_ns < time_ns) {
            slice.peak_bytes = slice.peak_bytes.max(self.bytes);
            slice.live_bytes = self.bytes;
        }
        self.since_ns = time_ns;
    }
}

fn sweep(memory: &mut Memory, changes: Sorter<Change>, window: Window) -> Result<()> {
    let Memory { spaces, sites, .. } = memory;
    let mut levels = vec![Level { bytes: 0, since_ns: window.since_ns, peaks: 1 }; spaces.len()];
    sites.iter().for_each(|site| levels[site.space].bytes += site.live_bytes);
    for (space, level) in spaces.iter_mut().zip(&levels) {
        (space.peak_bytes, space.peak_ns) = (level.bytes, window.since_ns);
    }
    // A site notes its part of a peak only when it next changes, so that a new peak costs nothing.
    let mut noted = vec![0; sites.len()];
    let mut note = |position: usize, site: &mut Site, level: &Level| {
        if std::mem::replace(&mut noted[position], level.peaks) != level.peaks {
            site.at_peak_bytes = site.live_bytes;
        }
    };
    for change in changes {
        let Change { time_ns, allocates, bytes, site: position } = change?;
        let site = &mut sites[position];
        let (space, level) = (&mut spaces[site.space], &mut levels[site.space]);
        level.pass(&mut space.slices, time_ns);
        note(position, site, level);
        for total in [&mut site.live_bytes, &mut level.bytes] {
            *total = if allocates { *total + u128::from(bytes) } else { *total - u128::from(bytes) };
        }
        if level.bytes > space.peak_bytes {
            (space.peak_bytes, space.peak_ns, space.peak_site) = (level.bytes, time_ns, Some(position));
            level.peaks += 1;
        }
    }
    for (position, site) in sites.iter_mut().enumerate() {
        note(position, site, &levels[site.space]);
    }
    spaces.iter_mut().zip(&mut levels).for_each(|(space, level)| level.pass(&mut space.slices, u64::MAX));
    Ok(())
}

fn order_sites(memory: &mut Memory) {
    let mut sites: Vec<_> = std::mem::take(&mut memory.sites).into_iter().enumerate().collect();
    sites.sort_by_cached_key(|(_, site)| {
        let sizes = Reverse((site.allocated.bytes, site.at_peak_bytes));
        (sizes, site.space, site.owner, site.call.clone(), site.range.clone())
    });
    for space in &mut memory.spaces {
        space.peak_site = sites.iter().position(|&(was, _)| Some(was) == space.peak_site);
    }
    memory.sites = sites.into_iter().map(|(_, site)| site).collect();
}
