//! Gives a communicator a number on which its ranks agree, without a word between them.
//!
//! They all know its members, and they made the communicators that have those members in one order.

use std::collections::HashMap;
use std::hash::Hash;

use roctape_collector::format::tables::{Communication, key};

use super::library::{Handle, Mpi};
use crate::communicator::Communicator;
use crate::host::{PerProcess, telemetry};
use crate::recorder;

#[derive(Default)]
struct Known {
    /// `None` for one between two groups.
    by_handle: HashMap<Handle, Option<Communicator>>,
    /// By the id of their members: how many there have been.
    made: HashMap<u64, u64>,
    /// By message: the communicator that it was matched in.
    matched: HashMap<Handle, Handle>,
}

static KNOWN: PerProcess<Known> = PerProcess::new();

pub fn note_start(mpi: &Mpi) {
    telemetry::watch_host();
    let Some(world) = note_use(mpi, mpi.world, false) else { return };
    let mut registry = recorder::registry();
    // A launcher that roctape does not know sets no variable for it.
    if registry.rank.is_none() && roctape_collector::surroundings::rank().is_none() {
        registry.rank = Some(world.own_rank);
        registry.set_property(key::RANK, world.own_rank.to_string());
    }
}

pub fn note_new(mpi: &Mpi, handle: Handle) {
    forget(handle);
    if handle != mpi.no_communicator {
        note_use(mpi, handle, false);
    }
}

pub fn forget(handle: Handle) {
    KNOWN.lock().by_handle.remove(&handle);
}

pub fn note_match(message: Handle, communicator: Handle) {
    KNOWN.lock().matched.insert(message, communicator);
}

/// The communicator of a message that is about to be received.
pub fn take_match(message: Handle) -> Option<Handle> {
    KNOWN.lock().matched.remove(&message)
}

/// One whose making we did not see is numbered at its first use.
pub fn note_use(mpi: &Mpi, handle: Handle, is_collective: bool) -> Option<Communicator> {
    let Known { by_handle, made, .. } = &mut *KNOWN.lock();
    let known = by_handle.entry(handle).or_insert_with(|| {
        let (ranks, own_rank) = mpi.place_in(handle)?;
        let id = if handle == mpi.world {
            Communication::WORLD
        } else {
            // Without them, the id matches no other process's.
            let own = || (roctape_collector::surroundings::host(), std::process::id());
            next_id(made, mpi.members(handle, ranks).ok_or_else(own))
        };
        Some(Communicator { id, ranks, own_rank, collectives: 0 })
    });
    let communicator = known.as_mut()?;
    communicator.collectives += u64::from(is_collective);
    Some(*communicator)
}

fn next_id(made: &mut HashMap<u64, u64>, members: impl Hash) -> u64 {
    let members = Communicator::id_of(members);
    let count = made.entry(members).or_default();
    *count += 1;
    Communicator::id_of((members, *count))
}
