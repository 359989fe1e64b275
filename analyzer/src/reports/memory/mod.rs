//! Live memory: its course and peak on each device, who allocated it, and what was never freed.

mod blocks;
mod events;
mod sweep;
mod tables;

pub use blocks::{Block, Fate, Owner, Place, each_block};
pub use tables::memory;

use crate::model::{Result, Trace, Window};

/// What was allocated before the window is live in it.
#[derive(Debug, Default)]
pub struct Memory {
    /// The GPUs in order, then managed and host memory.
    pub spaces: Vec<Space>,
    /// By bytes allocated, largest first.
    pub sites: Vec<Site>,
    /// Allocations without an address or a size, which are left out.
    pub vague: u64,
    pub was_paused: bool,
}

/// The memory of a GPU or a host, over all processes.
#[derive(Debug, Default)]
pub struct Space {
    pub name: String,
    pub is_gpu: bool,
    pub peak_bytes: u128,
    /// When the peak was first reached, in trace time.
    pub peak_ns: u64,
    /// The position in [`Memory::sites`] of the allocation that reached it; `None` if that preceded the window.
    pub peak_site: Option<usize>,
    /// Equal stretches that cover the window.
    pub slices: Vec<Slice>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Slice {
    pub start_ns: u64,
    pub end_ns: u64,
    pub peak_bytes: u128,
    /// At its end.
    pub live_bytes: u128,
}

/// The allocations of one function, in one range, on one device.
#[derive(Clone, Debug)]
pub struct Site {
    pub call: Option<String>,
    /// The path of push/pop ranges, joined by ` > `.
    pub range: Option<String>,
    /// A position in [`Memory::spaces`].
    pub space: usize,
    pub owner: Owner,
    /// In the window. The next three are parts of it.
    pub allocated: Amount,
    pub freed: Amount,
    pub never_freed: Amount,
    /// Not seen freed, in a trace that may have missed it.
    pub unsure: Amount,
    /// Its part of its space's peak.
    pub at_peak_bytes: u128,
    /// At the window's end.
    pub live_bytes: u128,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    pub blocks: u64,
    pub bytes: u128,
}

impl Memory {
    pub fn of(trace: &Trace, window: Window) -> Result<Self> {
        sweep::follow(trace, window)
    }

    /// The sites that left blocks unfreed. What the runtime keeps until exit is no leak.
    pub fn leaks(&self) -> impl Iterator<Item = &Site> {
        self.sites.iter().filter(|site| site.owner != Owner::Runtime && site.never_freed.blocks > 0)
    }
}

impl Amount {
    fn add(&mut self, bytes: u64) {
        self.blocks += 1;
        self.bytes += u128::from(bytes);
    }
}

impl std::iter::Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |a, b| Self { blocks: a.blocks + b.blocks, bytes: a.bytes + b.bytes })
    }
}
