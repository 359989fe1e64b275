//! Stands between a program and its signals without being noticed: each signal reaches it exactly
//! once, and we stop and die as it does.
//!
//! The program shares our process group, so it gets a terminal's or `kill -- -PGID`'s signal by
//! itself, and only one sent to our process id needs passing on. Nothing in a signal says which it
//! was, so a witness waits in the group: a process that nobody addresses by its id.

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use libc::{c_int, sigset_t};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use super::terminal;

/// Slurm and systemd signal a job's processes one after another, so the witness waits a little.
const WITNESS_WAIT: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 20_000_000 };
const STOP_SIGNALS: [c_int; 3] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];

static SIGPIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);
static STREAM_WAS_CLOSED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

/// Before `main`, Rust ignores SIGPIPE and opens closed streams, so only a constructor can see what we inherited.
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_INHERITANCE: extern "C" fn() = {
    extern "C" fn note() {
        // SAFETY: the action is only read.
        let handler = unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(libc::SIGPIPE, std::ptr::null(), &mut action);
            action.sa_sigaction
        };
        SIGPIPE_WAS_IGNORED.store(handler == libc::SIG_IGN, Ordering::Relaxed);
        for (stream, was_closed) in (0..).zip(&STREAM_WAS_CLOSED) {
            // SAFETY: the flags are only read.
            was_closed.store(unsafe { libc::fcntl(stream, libc::F_GETFD) } < 0, Ordering::Relaxed);
        }
    }
    note
};

pub struct Relay {
    program: Child,
    /// A signalfd of every signal.
    signals: std::fs::File,
    witness: Option<Witness>,
    /// We were told to stop, and do so once the program has.
    must_stop: bool,
    inherited_mask: sigset_t,
}

impl Relay {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let all = signal_set(None);
        let mut inherited_mask = all;
        let launcher = rustix::process::getpid();
        // SAFETY: the sets are initialised, the descriptor is new, and the closure makes only
        // calls that are safe between fork and exec.
        unsafe {
            libc::sigprocmask(libc::SIG_SETMASK, &all, &mut inherited_mask);
            // While SIGCHLD is ignored, the kernel throws a child's status away.
            let inherited_sigchld = libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            let descriptor = libc::signalfd(-1, &all, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK);
            if descriptor < 0 {
                return Err(io::Error::last_os_error());
            }
            let signals = std::fs::File::from_raw_fd(descriptor);
            command.pre_exec(move || {
                // SIGKILL cannot be passed on, so the kernel does it.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                if rustix::process::getppid() != Some(launcher) {
                    libc::raise(libc::SIGKILL);
                }
                libc::signal(libc::SIGCHLD, inherited_sigchld);
                if SIGPIPE_WAS_IGNORED.load(Ordering::Relaxed) {
                    libc::signal(libc::SIGPIPE, libc::SIG_IGN);
                }
                libc::sigprocmask(libc::SIG_SETMASK, &inherited_mask, std::ptr::null_mut());
                Ok(())
            });
            for (stream, was_closed) in (0..).zip(&STREAM_WAS_CLOSED) {
                if was_closed.load(Ordering::Relaxed) {
                    libc::fcntl(stream, libc::F_SETFD, libc::FD_CLOEXEC);
                }
            }
            // First, or a signal to the group before there is a witness would reach the program twice.
            let witness = Witness::spawn();
            let program = command.spawn()?;
            close_inherited_descriptors();
            Ok(Self { program, signals, witness, must_stop: false, inherited_mask })
        }
    }

    /// Relays signals until the program ends, `other` is readable or the time is up.
    pub fn wait(&mut self, other: Option<BorrowedFd>, timeout: Duration) -> io::Result<Option<ExitStatus>> {
        let watch = |fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
        let mut watched = [watch(self.signals.as_raw_fd()), watch(other.map_or(-1, |fd| fd.as_raw_fd()))];
        // SAFETY: the array has two entries.
        unsafe { libc::poll(watched.as_mut_ptr(), 2, timeout.as_millis() as c_int) };
        self.relay_pending();
        let program = Pid::from_child(&self.program);
        if let Some(group) = terminal::own_group_of(program).filter(|_| !self.must_stop) {
            // A key that stops the program no longer reaches us.
            self.must_stop = self.program_has(WaitIdOptions::STOPPED) && terminal::take_back(group);
            if !self.must_stop {
                terminal::lend(group);
            }
        }
        if self.must_stop && self.program_has(WaitIdOptions::STOPPED) {
            self.must_stop = false;
            // Not by the signal that we got: while that was unblocked, a second one would stop only us.
            let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::STOP);
        }
        if !self.program_has(WaitIdOptions::EXITED) {
            return Ok(None);
        }
        terminal::take_back(program);
        // It may have signalled its parent just before its end.
        self.relay_pending();
        self.program.try_wait()
    }

    fn relay_pending(&mut self) {
        while let Some(info) = self.next_signal() {
            self.relay(&info);
        }
    }

    fn next_signal(&mut self) -> Option<libc::signalfd_siginfo> {
        let mut bytes = [0; size_of::<libc::signalfd_siginfo>()];
        self.signals.read_exact(&mut bytes).ok()?;
        // SAFETY: the structure is plain data of that size.
        Some(unsafe { bytes.as_ptr().cast::<libc::signalfd_siginfo>().read_unaligned() })
    }

    fn relay(&mut self, info: &libc::signalfd_siginfo) {
        let signal = info.ssi_signo as c_int;
        let sender = (info.ssi_code <= libc::SI_USER).then_some(info.ssi_pid);
        // The kernel tells us of our own children, and of our own failed writes as if we were the sender.
        if sender.map_or(signal == libc::SIGCHLD, |sender| sender == std::process::id()) {
            return;
        }
        if STOP_SIGNALS.contains(&signal) || signal == libc::SIGCONT {
            self.must_stop = signal != libc::SIGCONT;
        }
        let program = self.program.id() as libc::pid_t;
        let went_to_group = self.witness.as_mut().is_some_and(|witness| witness.saw(signal));
        // SAFETY: the program has not been waited for, so the id is still its own.
        unsafe {
            if went_to_group && libc::getpgid(program) == libc::getpgrp() {
                return;
            }
            // What the program sends to its parent is meant for ours. Process 1 of a container has none.
            let is_for_parent = !went_to_group && self.witness.is_some() && sender == Some(self.program.id());
            let target = if is_for_parent { libc::getppid() } else { program };
            if target > 0 && info.ssi_code == libc::SI_QUEUE {
                libc::sigqueue(target, signal, libc::sigval { sival_ptr: info.ssi_ptr as *mut _ });
            } else if target > 0 {
                libc::kill(target, signal);
            }
        }
    }

    fn program_has(&self, change: WaitIdOptions) -> bool {
        let options = change | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        matches!(waitid(WaitId::Pid(Pid::from_child(&self.program)), options), Ok(Some(_)))
    }
}

impl Drop for Relay {
    /// What is left to do can be interrupted again. Signals that were meant for the program are dropped.
    fn drop(&mut self) {
        self.witness = None;
        let _ = io::copy(&mut self.signals, &mut io::sink());
        // SAFETY: the set is initialised.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &self.inherited_mask, std::ptr::null_mut()) };
    }
}

/// A child that keeps every signal blocked, and says on request whether one is pending.
struct Witness {
    pid: libc::pid_t,
    line: UnixStream,
}

impl Witness {
    fn spawn() -> Option<Self> {
        let (line, mut its_end) = UnixStream::pair().ok()?;
        line.set_read_timeout(Some(Duration::from_secs(1))).ok()?;
        // SAFETY: we have no other thread yet, and the child never returns.
        unsafe {
            let pid = libc::fork();
            if pid != 0 {
                return (pid > 0).then_some(Self { pid, line });
            }
            // Under another name, so that `pkill roctape` does not pass for a signal to the group.
            libc::prctl(libc::PR_SET_NAME, c"signal-witness".as_ptr());
            for descriptor in [libc::STDIN_FILENO, libc::STDOUT_FILENO, libc::STDERR_FILENO, line.as_raw_fd()]
            {
                libc::close(descriptor);
            }
            close_inherited_descriptors();
            let mut signal = [0];
            while its_end.read_exact(&mut signal).is_ok() {
                let got = libc::sigtimedwait(
                    &signal_set(Some(signal[0].into())),
                    std::ptr::null_mut(),
                    &WITNESS_WAIT,
                ) > 0;
                let _ = its_end.write_all(&[got.into()]);
            }
            libc::_exit(0)
        }
    }

    /// Whether a signal that we have just taken went to the whole group.
    fn saw(&mut self, signal: c_int) -> bool {
        const NO_WAIT: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        if STOP_SIGNALS.contains(&signal) {
            // The kernel has discarded any SIGCONT that we had not taken yet, so the witness must too.
            self.also_got(libc::SIGCONT);
        }
        let went_to_group = self.also_got(signal);
        // A standard signal does not queue. A repeat that the witness took as one with the first
        // would look as if it were sent to us alone, so we take them as one too.
        while went_to_group
            && signal < libc::SIGRTMIN()
            // SAFETY: the set is initialised.
            && unsafe { libc::sigtimedwait(&signal_set(Some(signal)), std::ptr::null_mut(), &NO_WAIT) } > 0
        {
            self.also_got(signal);
        }
        went_to_group
    }

    fn also_got(&mut self, signal: c_int) -> bool {
        let mut answer = [0];
        self.line.write_all(&[signal as u8]).and_then(|()| self.line.read_exact(&mut answer)).is_ok()
            && answer == [1]
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        // SAFETY: it is our child, and has not been waited for.
        unsafe {
            libc::kill(self.pid, libc::SIGKILL);
            libc::waitpid(self.pid, std::ptr::null_mut(), 0);
        }
    }
}

/// A pipe must end, and a lock be freed, when the program closes it. Our own are all close-on-exec.
fn close_inherited_descriptors() {
    let entries = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let descriptors: Vec<c_int> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in descriptors.into_iter().filter(|&descriptor| descriptor > libc::STDERR_FILENO) {
        // SAFETY: nothing in this process owns a descriptor that it inherited.
        unsafe {
            if libc::fcntl(descriptor, libc::F_GETFD) == 0 {
                libc::close(descriptor);
            }
        }
    }
}

/// One signal, or all.
fn signal_set(signal: Option<c_int>) -> sigset_t {
    // SAFETY: the set is plain data, and is filled before use.
    unsafe {
        let mut set = std::mem::zeroed();
        match signal {
            Some(signal) => libc::sigemptyset(&mut set) | libc::sigaddset(&mut set, signal),
            None => libc::sigfillset(&mut set),
        };
        set
    }
}

/// Returns if the signal does not end a process.
fn die_by(signal: c_int) {
    // SAFETY: the set is initialised, and we rely on no handler.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
        libc::sigprocmask(libc::SIG_UNBLOCK, &signal_set(Some(signal)), std::ptr::null_mut());
    }
}

/// The program's exit code. If a signal ended it, the same signal ends us.
pub fn exit_as(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else { return ExitCode::from(status.code().unwrap_or(1) as u8) };
    // A core dump of ours would replace the program's.
    let _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
    die_by(signal);
    // Process 1 of a container is immune to its own signals.
    ExitCode::from(128 + signal as u8)
}
