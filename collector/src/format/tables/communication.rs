//! What ranks send each other, through MPI or RCCL.

use super::*;

choice! {
    /// Who sends what to whom.
    Pattern {
        Send = "send",
        Receive = "receive",
        Barrier = "barrier",
        Broadcast = "broadcast",
        Reduce = "reduce",
        AllReduce = "all-reduce",
        Gather = "gather",
        AllGather = "all-gather",
        Scatter = "scatter",
        ReduceScatter = "reduce-scatter",
        AllToAll = "all-to-all",
        Scan = "scan",
    }
}

table! {
    /// One rank's part in a message or a collective. Its times are those of the call, which has a row of `calls` too.
    Span Communication = (32, "communications") {
        /// The calling thread.
        thread: Option<u64>,
        /// The function.
        operation: u64 as Operation,
        /// Who sends what to whom.
        pattern: Option<Pattern>,
        /// The communicator, by a number that is the same in all of its ranks.
        communicator: Option<u64> as Address,
        /// A collective's number among those of its communicator, from 1. Those in pauses count too.
        sequence: Option<u64> as Serial,
        /// The ranks of the communicator.
        ranks: Option<u64>,
        /// The caller's rank in it.
        own_rank: Option<u64>,
        /// The other end of a message, or the root of a collective, as a rank of the communicator.
        peer: Option<u64>,
        /// A message's tag.
        tag: Option<u64>,
        /// The size of the message, or of the larger of the caller's two buffers in a collective.
        bytes: Option<u64>,
        /// Whether the call returned only once the caller's part was done.
        blocking: bool,
        /// When RCCL had launched its kernels: at the end of the call, or of the group that the call is in.
        launched_ns: Option<u64> as Time,
    }
}

impl Communication {
    /// The `communicator` that is `MPI_COMM_WORLD`.
    pub const WORLD: u64 = 1;
}
