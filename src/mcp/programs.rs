//! The programs that the server has started, each under a `roctape record` in a session of its own.

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid};

use crate::launcher::announce::Announcement;

const TAIL_BYTES: usize = 8 << 10;
const MAX_RUNNING: usize = 16;
const MAX_REMEMBERED: usize = 64;
const TICK: Duration = Duration::from_millis(20);
/// For a program to end after SIGTERM, and then for `record` to finish its trace.
const GRACE: Duration = Duration::from_secs(5);
/// A process that the program left behind can hold its output open for ever.
const OUTPUT_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    TimeLimit,
    Request,
}

/// Where a program's trace goes.
pub struct Output {
    pub folder: PathBuf,
    /// Whether the server made up the name, so that only a reply can tell it.
    pub is_unnamed: bool,
}

pub struct Program {
    pub output: Output,
    /// The program's own, not `record`'s.
    pid: OnceLock<u32>,
    /// The end of its standard output and error, and of what `record` said.
    tail: Mutex<VecDeque<u8>>,
    /// Why the server ends it, if it does.
    cause: OnceLock<Cause>,
    status: OnceLock<Option<ExitStatus>>,
}

#[derive(Default)]
pub struct Programs(Mutex<Vec<Arc<Program>>>);

impl Programs {
    /// Returns once the program runs, or with what `record` said against it.
    pub fn start(
        &self,
        record: Command,
        output: Output,
        limit: Option<Duration>,
    ) -> anyhow::Result<Arc<Program>> {
        let (pid, cause, status) = Default::default();
        let program = Arc::new(Program { output, pid, tail: Mutex::default(), cause, status });
        let (tell, told) = mpsc::channel();
        {
            let mut all = self.0.lock();
            let running = all.iter().filter(|program| !program.has_ended()).count();
            ensure!(running < MAX_RUNNING, "{MAX_RUNNING} programs run already, which is the limit: end one");
            if all.len() >= MAX_REMEMBERED {
                all.extract_if(.., |program| program.has_ended()).next();
            }
            let watched = program.clone();
            // The thread that spawns a child must outlive it, or the child gets its parent's death signal.
            thread::Builder::new().name("program".into()).spawn(move || {
                let status = match spawn(record) {
                    Ok((child, announcement, pipe)) => {
                        _ = tell.send(Ok(announcement));
                        watched.supervise(child, pipe, limit)
                    }
                    Err(error) => tell.send(Err(error)).ok().and(None),
                };
                _ = watched.status.set(status);
            })?;
            all.push(program.clone());
        }
        let Some(pid) = told.recv()?.context("cannot start `roctape record`")?.wait() else {
            program.status.wait();
            bail!(
                "{}",
                program.tail().trim().trim_start_matches("roctape: ").replace("with -o", "as `output`")
            );
        };
        _ = program.pid.set(pid);
        Ok(program)
    }

    pub fn find(&self, pid: u32) -> anyhow::Result<Arc<Program>> {
        let found = self.0.lock().iter().rev().find(|program| program.pid() == Some(pid)).cloned();
        found.with_context(|| format!("`pid`: this server started no program {pid}"))
    }

    pub fn end_all(&self) {
        let all = self.0.lock();
        all.iter().for_each(|program| program.ask_to_end());
        all.iter().for_each(|program| _ = program.status.wait());
    }
}

impl Program {
    pub fn pid(&self) -> Option<u32> {
        self.pid.get().copied()
    }

    pub fn has_ended(&self) -> bool {
        self.status.get().is_some()
    }

    pub fn status(&self) -> Option<ExitStatus> {
        self.status.get().copied().flatten()
    }

    pub fn cause(&self) -> Option<Cause> {
        self.cause.get().copied()
    }

    pub fn tail(&self) -> String {
        String::from_utf8_lossy(self.tail.lock().make_contiguous()).into()
    }

    /// Waits until it has ended, or the caller has had enough.
    pub fn wait(&self, is_enough: impl Fn() -> bool) {
        holds_within(Duration::MAX, || self.has_ended() || is_enough());
    }

    pub fn end(&self) {
        self.ask_to_end();
        self.status.wait();
    }

    fn ask_to_end(&self) {
        if !self.has_ended() {
            _ = self.cause.set(Cause::Request);
        }
    }

    fn supervise(
        self: &Arc<Self>,
        mut record: Child,
        pipe: PipeReader,
        limit: Option<Duration>,
    ) -> Option<ExitStatus> {
        let reader = self.keep_tail(pipe);
        let (group, began) = (Pid::from_child(&record), Instant::now());
        // Until `record` is reaped, no other process or group can have its id.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let has_exited = || !matches!(waitid(WaitId::Pid(group), options), Ok(None));
        while !has_exited() && self.cause().is_none() {
            if limit.is_some_and(|limit| began.elapsed() >= limit) {
                _ = self.cause.set(Cause::TimeLimit);
            }
            thread::sleep(TICK);
        }
        if self.cause().is_some() {
            _ = kill_process_group(group, Signal::TERM);
            if !holds_within(GRACE, has_exited) {
                // The program alone, so that `record` can still save its last events.
                let pid = self.pid().and_then(|pid| Pid::from_raw(pid as i32));
                if let Some(pid) = pid.filter(|&pid| rustix::process::getsid(Some(pid)) == Ok(group)) {
                    _ = kill_process(pid, Signal::KILL);
                }
                holds_within(GRACE, has_exited);
            }
            _ = kill_process_group(group, Signal::KILL);
        }
        let status = record.wait().ok();
        holds_within(OUTPUT_WAIT, || reader.as_ref().map_or(true, JoinHandle::is_finished));
        status
    }

    fn keep_tail(self: &Arc<Self>, mut pipe: PipeReader) -> io::Result<JoinHandle<()>> {
        let program = self.clone();
        thread::Builder::new().name("output".into()).spawn(move || {
            let mut chunk = vec![0; 64 << 10];
            while let Ok(len @ 1..) = pipe.read(&mut chunk) {
                let mut tail = program.tail.lock();
                tail.extend(&chunk[..len]);
                let excess = tail.len().saturating_sub(TAIL_BYTES);
                tail.drain(..excess);
            }
        })
    }
}

/// With none of our streams, which are the protocol's, and no terminal.
fn spawn(mut record: Command) -> io::Result<(Child, Announcement, PipeReader)> {
    let (announcement, (reader, writer)) = (Announcement::ask(&mut record)?, io::pipe()?);
    record.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    // SAFETY: these calls are safe between fork and exec.
    unsafe {
        record.pre_exec(|| {
            crate::watch::unblock_signals();
            // For a server that is killed outright.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
            rustix::process::setsid()?;
            Ok(())
        });
    }
    Ok((record.spawn()?, announcement, reader))
}

fn holds_within(limit: Duration, condition: impl Fn() -> bool) -> bool {
    let began = Instant::now();
    while !condition() && began.elapsed() < limit {
        thread::sleep(TICK);
    }
    condition()
}
