//! Watches long work from a thread of its own, which shows a progress bar and takes the signals to stop.

mod bar;

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use libc::{c_int, sigset_t};
use roctape_analyzer::model::Progress;

pub use bar::{BesideBar, end_bar, without_bar};

const TICK: Duration = Duration::from_millis(100);
/// How long cancelled work gets to remove its own files. It may be stuck, as in a write to a full pipe.
const GRACE: Duration = Duration::from_secs(1);

/// Does `work`. After Ctrl-C, SIGTERM or a hang-up it does not return: the process dies by that signal.
/// The process must have no other thread yet, or that one could take the signal.
pub fn watched<T>(work: impl FnOnce() -> T) -> T {
    let (progress, signals) = (Progress::default(), stopping_signals());
    mask(libc::SIG_BLOCK, &signals);
    let watcher = thread::Builder::new().name("watcher".into()).spawn({
        let progress = progress.clone();
        move || watch(&progress, &signals)
    });
    if watcher.is_err() {
        mask(libc::SIG_UNBLOCK, &signals);
    }
    let result = progress.run(work);
    end_bar();
    if let Some(watcher) = watcher.ok().filter(|_| progress.is_cancelled()) {
        _ = watcher.join();
    }
    mask(libc::SIG_UNBLOCK, &signals);
    result
}

/// A program that watched work starts would inherit its blocked signals.
pub fn unblock_signals_in(command: &mut Command) {
    let signals = stopping_signals();
    let unblock = move || {
        mask(libc::SIG_UNBLOCK, &signals);
        Ok(())
    };
    // SAFETY: changing the signal mask is safe between fork and exec.
    unsafe { command.pre_exec(unblock) };
}

fn watch(progress: &Progress, signals: &sigset_t) {
    let began = Instant::now();
    let signal = loop {
        match wait_for(signals, TICK) {
            Some(signal) => break signal,
            None => bar::draw(progress.stage().as_deref(), began.elapsed()),
        }
    };
    progress.cancel();
    end_bar();
    clear_litter(std::slice::from_ref(progress));
    die_by(signal)
}

/// For a server, which has no bar: Ctrl-C, SIGTERM or a hang-up ends the process after `tidy`.
/// The process must have no other thread yet.
pub fn before_stopping(tidy: impl FnOnce() + Send + 'static) {
    let signals = stopping_signals();
    mask(libc::SIG_BLOCK, &signals);
    let watcher = thread::Builder::new().name("watcher".into()).spawn(move || {
        loop {
            if let Some(signal) = wait_for(&signals, Duration::from_secs(3600)) {
                tidy();
                die_by(signal)
            }
        }
    });
    if watcher.is_err() {
        unblock_signals();
    }
}

/// While it lasts, Ctrl-C, SIGTERM or a hang-up is only a request. The process must have no other thread yet.
pub struct Stops(sigset_t);

impl Stops {
    pub fn hold() -> Self {
        let signals = stopping_signals();
        mask(libc::SIG_BLOCK, &signals);
        Self(signals)
    }

    pub fn comes_within(&self, time: Duration) -> bool {
        wait_for(&self.0, time).is_some()
    }
}

impl Drop for Stops {
    /// More requests to stop are met by stopping.
    fn drop(&mut self) {
        while self.comes_within(Duration::ZERO) {}
        mask(libc::SIG_UNBLOCK, &self.0);
    }
}

/// Undoes the mask that a child inherits. It is safe between fork and exec.
pub fn unblock_signals() {
    mask(libc::SIG_UNBLOCK, &stopping_signals());
}

/// Waits a little for cancelled work to remove its own files, and removes those that are left.
pub fn clear_litter(cancelled: &[Progress]) {
    let began = Instant::now();
    while cancelled.iter().any(Progress::has_litter) && began.elapsed() < GRACE {
        thread::sleep(Duration::from_millis(2));
    }
    cancelled.iter().for_each(Progress::remove_litter);
}

fn die_by(signal: c_int) -> ! {
    crate::launcher::exit_as(ExitStatus::from_raw(signal));
    // Process 1 of a container is immune to its own signals.
    std::process::exit(128 + signal);
}

/// Without those that we were started to ignore, as `nohup` and a script's background jobs are.
fn stopping_signals() -> sigset_t {
    // SAFETY: both structures are plain data, and the actions are only read.
    unsafe {
        let (mut set, mut action): (sigset_t, libc::sigaction) = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            if libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction != libc::SIG_IGN
            {
                libc::sigaddset(&mut set, signal);
            }
        }
        set
    }
}

/// For this thread, and those that it starts.
fn mask(how: c_int, signals: &sigset_t) {
    // SAFETY: the set is initialised.
    unsafe { libc::pthread_sigmask(how, signals, ptr::null_mut()) };
}

fn wait_for(signals: &sigset_t, timeout: Duration) -> Option<c_int> {
    let timeout = libc::timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos().into() };
    // SAFETY: the set is initialised.
    Some(unsafe { libc::sigtimedwait(signals, ptr::null_mut(), &timeout) }).filter(|&signal| signal > 0)
}
