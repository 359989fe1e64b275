//! Finishes the files of processes that died, from the arenas that they handed over at their start.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::arena::Arena;
use super::catalog::Catalog;
use super::checkpoint::Checkpoint;
use super::drain::Drain;
use super::handover::{self, Received};
use super::output::Output;
use super::spool::Spool;
use crate::flight::FlightOptions;
use crate::format::tables::Outcome;
use crate::format::{Indexer, TraceFile};

/// The collector thread can die a moment before the threads that still write to the rings.
const LAST_WRITES: Duration = Duration::from_millis(10);

/// A process that recorded, and is over.
#[derive(Debug)]
pub struct Rescued {
    /// Its last piece.
    pub path: PathBuf,
    /// All that may be on disk.
    pub pieces: Vec<PathBuf>,
    /// An error says why its file could not be finished.
    pub result: io::Result<()>,
}

struct Watched {
    /// Open until the process's collector thread has taken the arena.
    connection: Option<OwnedFd>,
    offer: Option<(io::Result<Arena>, PathBuf)>,
}

impl Watched {
    fn is_over(&mut self) -> bool {
        while let Some(connection) = &self.connection {
            match handover::receive(connection) {
                Received::Nothing => return false,
                Received::Offer { arena, stem } => self.offer = Some((Arena::open(&arena), stem)),
                Received::HungUp => self.connection = None,
            }
        }
        !matches!(&self.offer, Some((Ok(arena), _)) if !arena.is_abandoned())
    }
}

pub struct Rescuer {
    name: String,
    listener: OwnedFd,
    watched: Vec<Watched>,
}

impl Rescuer {
    pub fn listen() -> io::Result<Self> {
        let name = format!("roctape-{:016x}", RandomState::new().hash_one(std::process::id()));
        Ok(Self { listener: handover::listen(&name)?, name, watched: Vec::new() })
    }

    /// For [`super::SessionConfig::rescuer`].
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Processes that are still recording.
    pub fn running(&self) -> usize {
        self.watched.len()
    }

    /// Takes in new processes, and finishes the files of those that are over. It does not wait for either.
    pub fn sweep(&mut self) -> Vec<Rescued> {
        while let Some(connection) = handover::accept(&self.listener) {
            self.watched.push(Watched { connection: Some(connection), offer: None });
        }
        let over: Vec<_> =
            self.watched.extract_if(.., Watched::is_over).filter_map(|over| over.offer).collect();
        if over.iter().any(|(arena, _)| arena.as_ref().is_ok_and(|arena| !is_closed(arena))) {
            std::thread::sleep(LAST_WRITES);
        }
        let rescue = |(arena, stem): (io::Result<Arena>, PathBuf)| match arena {
            Ok(arena) => rescue(&arena, &stem),
            Err(error) => Rescued { path: stem, pieces: Vec::new(), result: Err(error) },
        };
        over.into_iter().map(rescue).collect()
    }
}

/// Readable when a new process is waiting for a sweep.
impl AsFd for Rescuer {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }
}

fn is_closed(arena: &Arena) -> bool {
    arena.header().closed.load(Ordering::Acquire)
}

fn rescue(arena: &Arena, stem: &Path) -> Rescued {
    let result = if is_closed(arena) { Ok(()) } else { finish_file(arena, stem) };
    let output = Output::new(arena, stem);
    Rescued { path: output.path(), pieces: output.paths(), result }
}

/// Nothing else may be reading the rings or writing the file.
fn finish_file(arena: &Arena, stem: &Path) -> io::Result<()> {
    let (checkpoint, header) = (Checkpoint::load(arena), arena.header());
    let catalog = Catalog::load(arena, checkpoint.definitions);
    let mut output =
        Output::new(arena, stem).keeping(FlightOptions::from_properties(|key| catalog.property(key)).keep);
    // What was spooled after the checkpoint is still in the rings, and is encoded again.
    header.pieces.newest.store(checkpoint.flight.piece, Ordering::Release);
    header.spool.publish(checkpoint.file_bytes);
    output.write_spooled()?;
    header.spool.release(checkpoint.file_bytes);
    let (file, end) = (output.file()?, checkpoint.file_bytes - checkpoint.flight.piece_offset);
    file.set_len(end.min(file.metadata()?.len()))?;
    let indexer = Indexer::resume(TraceFile::open(&output.path()).ok().as_ref(), end);
    Drain::resume(arena, &checkpoint, indexer).finish(Outcome::Salvaged, |mut bytes| {
        while !bytes.is_empty() {
            bytes = Spool(arena).append(bytes);
            output.write_spooled()?;
        }
        Ok(())
    })
}
