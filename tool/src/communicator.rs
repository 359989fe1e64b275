//! What a rank knows of a communicator of MPI or RCCL.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

#[derive(Clone, Copy)]
pub struct Communicator {
    pub id: u64,
    pub ranks: u64,
    pub own_rank: u64,
    /// How many it has had.
    pub collectives: u64,
}

impl Communicator {
    /// The same in every process, and short enough for any JSON reader.
    pub fn id_of(facts: impl Hash) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one(facts) >> 16
    }
}
