//! What a session offers of its flight recorder.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crossbeam_channel::{RecvTimeoutError, bounded};

use super::clock::now_ns;
use super::flight::Asker;
use super::output::Output;
use super::session::{Command, Session};
use crate::control::FlightStatus;
use crate::flight::paths;

/// A second for the GPU, and the rest for the disk.
const MAX_WAIT: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SnapshotError {
    #[error("its recording has ended")]
    Ended,
    #[error("it has taken as many snapshots as --max-snapshots allows")]
    LimitReached,
    #[error("the disk is too slow: the snapshot will appear once it has caught up")]
    Late,
    #[error("the snapshot could not be made: its standard error says why")]
    Failed,
}

impl Session {
    /// Whether it lets its past go, and wants [`super::Producer::count_launch`] called.
    pub fn is_bounded(&self) -> bool {
        self.link.keep.is_limited()
    }

    /// Waits until the snapshot's folder is there, and returns it.
    pub fn snapshot(&self, asker: Asker, reason: &'static str) -> Result<PathBuf, SnapshotError> {
        let (header, deadline) = (self.link.arena.header(), Instant::now() + MAX_WAIT);
        let (reply, replied) = bounded(1);
        self.commands.send(Command::Snapshot(asker, reason, reply)).map_err(|_| SnapshotError::Ended)?;
        let number = match replied.recv_deadline(deadline) {
            Ok(number) => number.ok_or(SnapshotError::LimitReached)?,
            Err(RecvTimeoutError::Timeout) => return Err(SnapshotError::Late),
            Err(RecvTimeoutError::Disconnected) => return Err(SnapshotError::Ended),
        };
        while header.pieces.snapshot_done.load(Ordering::Acquire) < number {
            if Instant::now() > deadline {
                return Err(SnapshotError::Late);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Some(self.snapshot_folder(number)).filter(|folder| folder.is_dir()).ok_or(SnapshotError::Failed)
    }

    fn snapshot_folder(&self, number: u64) -> PathBuf {
        paths::snapshot(&Output::new(&self.link.arena, &self.stem).own_stem(), number)
    }

    pub fn flight_status(&self) -> FlightStatus {
        let pieces = &self.link.arena.header().pieces;
        let (snapshots, since_ns) =
            (pieces.snapshot_done.load(Ordering::Acquire), pieces.kept_since_ns.load(Ordering::Relaxed));
        FlightStatus {
            keep: self.is_bounded().then(|| self.link.keep.to_string()),
            kept_bytes: pieces.kept_bytes.load(Ordering::Relaxed),
            kept_ns: if since_ns == 0 { 0 } else { now_ns().saturating_sub(since_ns) },
            snapshots,
            last_snapshot: (snapshots > 0).then(|| self.snapshot_folder(snapshots)),
            triggers_skipped: pieces.triggers_skipped.load(Ordering::Relaxed),
            sdk_growth: self.is_bounded().then(|| self.link.sdk_load.growth()),
        }
    }
}
