//! One process's recording: its arena, the collector thread and the writer thread.
//!
//! Nothing here waits for those threads to start, since a session can begin under the dynamic
//! loader's lock, and every other wait has a limit.

use std::convert::Infallible;
use std::io;
use std::os::fd::OwnedFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded, select, unbounded};
use parking_lot::Mutex;

use super::arena::Arena;
use super::checkpoint::Checkpoint;
use super::clock::{Clock, now_ns};
use super::drain::{Drain, Tally};
use super::flight::Asker;
use super::handover;
use super::output::Output;
use super::producer::Producer;
use super::record::RowTexts;
use super::sdk_growth::{RateMeter, SdkLoad};
use super::spool::Spool;
use crate::flight::{FlightOptions, Keep};
use crate::format::tables::{LossCause, Outcome};
use crate::format::{Indexer, Row};
use crate::options::panics_at;

/// How long an event that has ended can wait for its batch.
const BATCH_PERIOD: Duration = Duration::from_millis(100);
/// How often the collector looks while a snapshot waits for the GPU.
const SNAPSHOT_POLL_PERIOD: Duration = Duration::from_millis(10);
/// How often a write that failed is tried again: a full disk may get room.
const RETRY_PERIOD: Duration = Duration::from_millis(500);
/// The longest that a flush or the end of recording waits for the disk.
const MAX_FLUSH_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub struct SessionConfig {
    /// The file's absolute path, without its extension.
    pub stem: PathBuf,
    /// The name of a [`super::Rescuer`].
    pub rescuer: Option<String>,
    pub flight: FlightOptions,
}

pub(super) enum Command {
    /// Answered at once, with the number that the snapshot will have.
    Snapshot(Asker, &'static str, Sender<Option<u64>>),
    /// The others are answered with whether everything reached the file.
    Flush(Sender<bool>),
    Finish(Outcome, Sender<bool>),
}

/// What the program's threads share with the collector.
pub(super) struct Link {
    pub arena: Arena,
    pub keep: Keep,
    pub sdk_load: SdkLoad,
    wake: Sender<()>,
    write_is_failing: AtomicBool,
    has_warned_of_disk: AtomicBool,
    /// A command that a signal handler can give.
    must_finish: AtomicBool,
    tally: Mutex<Tally>,
}

impl Link {
    pub fn wake_collector(&self) {
        let _ = self.wake.try_send(());
    }

    /// A bad disk shows in several ways, and gets one warning.
    fn warn_of_disk(&self, trouble: std::fmt::Arguments) {
        if !self.has_warned_of_disk.swap(true, Ordering::Relaxed) {
            tracing::warn!("{trouble}. The program is not held up, and its trace may be incomplete");
        }
    }
}

pub struct Session {
    pub(super) link: &'static Link,
    pub(super) commands: Sender<Command>,
    /// For rows that belong to no thread.
    shared: Mutex<Producer>,
    pub(super) stem: PathBuf,
}

impl Session {
    /// The arena is never freed: threads may record until the moment that the process ends.
    pub fn start(config: SessionConfig) -> io::Result<Self> {
        let (arena, arena_file) = Arena::create(Clock::best())?;
        Drain::prepare(&arena, &config.flight);
        let (wake, woken) = bounded(1);
        let link: &'static Link = Box::leak(Box::new(Link {
            arena,
            keep: config.flight.keep,
            sdk_load: SdkLoad::default(),
            wake,
            write_is_failing: false.into(),
            has_warned_of_disk: false.into(),
            must_finish: false.into(),
            tally: Mutex::default(),
        }));
        let shared = Producer::claim(link, 0).ok_or(io::ErrorKind::OutOfMemory)?;
        let connection = config.rescuer.zip(arena_file).and_then(|(name, file)| {
            let offered = handover::offer(&name, &file, &config.stem);
            offered.inspect_err(|error| tracing::debug!("no rescuer: {error}")).ok()
        });

        let (commands, commanded) = unbounded();
        let (spooled, to_write) = bounded(1);
        let (wrote, written) = bounded(1);
        let output = Output::new(&link.arena, &config.stem).keeping(link.keep);
        spawn("roctape-writer", move || write_until_hangup(link, output, &to_write, &wrote))?;
        let collector =
            Collector { link, woken, commanded, spooled, written, must_panic: panics_at("collector") };
        spawn("roctape", move || collector.run(connection))?;
        Ok(Self { link, commands, shared: Mutex::new(shared), stem: config.stem })
    }

    /// A ring for the calling thread, unless none is to be had.
    pub fn producer(&self, thread: u32) -> Option<Producer> {
        Producer::claim(self.link, thread)
    }

    /// Records a row before any event that a thread records after this returns.
    pub fn define<'a, R: Row>(&self, build: impl FnOnce(&mut RowTexts<'a>) -> R) {
        self.shared.lock().row(build);
    }

    /// Notes that a symbol or code object is gone, so that its definition need not be kept for later pieces.
    pub fn unload<R: Row>(&self, id: u64) {
        self.shared.lock().unload::<R>(id);
    }

    /// Notes that recording was paused or resumed, for one thread or for all.
    pub fn switch(&self, thread: Option<u32>, recording: bool) {
        self.shared.lock().switch(thread, recording);
    }

    pub fn tally(&self) -> Tally {
        *self.link.tally.lock()
    }

    /// The file that is being written.
    pub fn path(&self) -> PathBuf {
        Output::new(&self.link.arena, &self.stem).path()
    }

    /// The number of the piece that the collector is filling.
    pub fn piece(&self) -> u64 {
        self.link.arena.header().pieces.newest.load(Ordering::Acquire)
    }

    /// The size that `--keep` allows.
    pub fn kept_bytes(&self) -> Option<u64> {
        self.link.keep.bytes
    }

    pub fn count_loss(&self, cause: LossCause) {
        self.link.arena.count_loss(cause);
    }

    /// Waits until all that has ended is in the file. Returns false if the disk is failing or too slow.
    pub fn flush(&self) -> bool {
        self.command(Command::Flush)
    }

    /// Ends the file, as [`Self::flush`] does. Later records are dropped.
    pub fn finish(&self, outcome: Outcome) -> bool {
        self.command(|reply| Command::Finish(outcome, reply))
    }

    /// As [`Self::finish`], for `_exit`: it allocates nothing, and takes no lock unless `may_wake`.
    pub fn finish_abruptly(&self, may_wake: bool) {
        let Link { arena, must_finish, write_is_failing, .. } = self.link;
        must_finish.store(true, Ordering::Release);
        if may_wake {
            self.link.wake_collector();
        }
        let began = Instant::now();
        while !arena.header().closed.load(Ordering::Acquire)
            && !write_is_failing.load(Ordering::Relaxed)
            && began.elapsed() < MAX_FLUSH_WAIT
        {
            std::thread::sleep(Duration::from_micros(200));
        }
    }

    fn command(&self, command: impl FnOnce(Sender<bool>) -> Command) -> bool {
        let (reply, replied) = bounded(1);
        let _ = self.commands.send(command(reply));
        let deadline = Instant::now() + MAX_FLUSH_WAIT;
        loop {
            match replied.recv_timeout(Duration::from_millis(20)) {
                Ok(is_written) => return is_written,
                Err(RecvTimeoutError::Timeout)
                    if Instant::now() < deadline && !self.link.write_is_failing.load(Ordering::Relaxed) => {}
                Err(RecvTimeoutError::Timeout) => {
                    self.link.warn_of_disk(format_args!("the disk is too slow to take the end of the trace"));
                    return false;
                }
                Err(RecvTimeoutError::Disconnected) => return false,
            }
        }
    }

    /// For a forked child, which has none of the session's threads and must not use it again.
    pub fn disown(&self) {
        self.link.arena.disown();
    }
}

struct Collector {
    link: &'static Link,
    woken: Receiver<()>,
    commanded: Receiver<Command>,
    spooled: Sender<()>,
    written: Receiver<()>,
    must_panic: bool,
}

impl Collector {
    fn run(self, connection: Option<OwnedFd>) {
        let arena = &self.link.arena;
        arena.own();
        connection.into_iter().for_each(handover::hang_up);
        let reply = catch_unwind(AssertUnwindSafe(|| self.collect()));
        arena.header().stalled.store(true, Ordering::Relaxed);
        self.wait_for_writer();
        // After a panic the file stays unfinished; a rescuer would only meet the same record again.
        arena.header().closed.store(true, Ordering::Release);
        if let Ok(Some(reply)) = reply {
            let _ = reply.send(true);
        }
    }

    /// Returns when the file's last bytes are in the spool, with whom to tell once they are written.
    fn collect(&self) -> Option<Sender<bool>> {
        let mut drain = Drain::resume(&self.link.arena, &Checkpoint::load(&self.link.arena), Indexer::new());
        let spool = |bytes: &[u8]| self.spool(bytes);
        // The first batch comes at once, so that the file exists from the start.
        let mut timeout = Duration::ZERO;
        let mut meter = RateMeter::new(now_ns());
        loop {
            let command = select! {
                recv(self.commanded) -> command => Some(command.ok()?),
                recv(self.woken) -> _ => None,
                default(timeout) => None,
            };
            match command {
                None if self.link.must_finish.load(Ordering::Acquire) => {
                    let Ok(()) = drain.finish(Outcome::Abrupt, spool);
                    return None;
                }
                None => {
                    let Ok(is_at_heads) = drain.batch(spool);
                    *self.link.tally.lock() = drain.tally;
                    assert!(!self.must_panic, "a test asked for it");
                    meter.update(&self.link.sdk_load, now_ns());
                    let period =
                        if drain.is_about_to_snapshot() { SNAPSHOT_POLL_PERIOD } else { BATCH_PERIOD };
                    timeout = if is_at_heads { period } else { Duration::ZERO };
                }
                Some(Command::Snapshot(asker, reason, reply)) => {
                    let Ok(()) = drain.catch_up(spool);
                    let _ = reply.send(drain.ask_for_snapshot(asker, reason));
                    let Ok(_) = drain.batch(spool);
                    timeout = Duration::ZERO;
                }
                Some(Command::Flush(reply)) => {
                    drain.hasten_snapshot();
                    let Ok(()) = drain.catch_up(spool);
                    *self.link.tally.lock() = drain.tally;
                    self.wait_for_writer();
                    let _ = reply.send(true);
                }
                Some(Command::Finish(outcome, reply)) => {
                    let Ok(()) = drain.finish(outcome, spool);
                    return Some(reply);
                }
            }
        }
    }

    fn spool(&self, mut bytes: &[u8]) -> Result<(), Infallible> {
        let stalled = &self.link.arena.header().stalled;
        while !bytes.is_empty() {
            let rest = Spool(&self.link.arena).append(bytes);
            let _ = self.spooled.try_send(());
            let is_full = rest.len() == bytes.len();
            stalled.store(is_full, Ordering::Relaxed);
            if is_full {
                self.link
                    .warn_of_disk(format_args!("the disk is too slow for the trace, so events are dropped"));
                self.wait_for_progress();
            }
            bytes = rest;
        }
        Ok(())
    }

    fn wait_for_writer(&self) {
        let spool = &self.link.arena.header().spool;
        while spool.tail() < spool.head() {
            self.wait_for_progress();
        }
    }

    fn wait_for_progress(&self) {
        if self.written.recv_timeout(BATCH_PERIOD) == Err(RecvTimeoutError::Disconnected) {
            std::thread::sleep(BATCH_PERIOD);
        }
    }
}

fn write_until_hangup(link: &Link, mut output: Output, to_write: &Receiver<()>, wrote: &Sender<()>) {
    while to_write.recv().is_ok() {
        while let Err(error) = output.write_spooled() {
            link.warn_of_disk(format_args!("cannot write {}: {error}", output.path().display()));
            link.write_is_failing.store(true, Ordering::Relaxed);
            std::thread::sleep(RETRY_PERIOD);
        }
        link.write_is_failing.store(false, Ordering::Relaxed);
        let _ = wrote.try_send(());
    }
}

/// Starts a thread that none of the program's signals can be delivered to.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    // SAFETY: both sets are written before they are read, and the caller's mask is put back.
    unsafe {
        let (mut all, mut callers) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut callers);
        let spawned = std::thread::Builder::new().name(name.into()).spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, &callers, std::ptr::null_mut());
        spawned.map(drop)
    }
}
