//! What launching costs: by kernel, in launch-bound stretches, and by graph.

mod graphs;
mod kernels;
mod table;

pub use graphs::GraphReplays;
pub use kernels::KernelLaunches;
pub use table::launches;
