//! Unrecorded, a program would lead its job's process group, and making a group of its own, as
//! `timeout` does, would change nothing. Under us it leaves the job, so the job must follow it.

use std::fs::File;

use rustix::process::{Pid, Signal, getpgid, getpgrp, getpid, kill_process_group};
use rustix::termios::{tcgetpgrp, tcsetpgrp};

/// The group that the program has made, if we hold the place that it would have had.
pub fn own_group_of(program: Pid) -> Option<Pid> {
    (getpgrp() == getpid() && getpgid(Some(program)) == Ok(program)).then_some(program)
}

/// Gives the terminal to that group if we have it. The group may have been stopped for reading it.
pub fn lend(group: Pid) {
    if pass(getpgrp(), group) {
        let _ = kill_process_group(group, Signal::CONT);
    }
}

/// Returns whether the group had the terminal.
pub fn take_back(group: Pid) -> bool {
    pass(group, getpgrp())
}

/// Every signal is blocked, so this works from the background too.
fn pass(from: Pid, to: Pid) -> bool {
    File::open("/dev/tty")
        .is_ok_and(|terminal| tcgetpgrp(&terminal) == Ok(from) && tcsetpgrp(&terminal, to).is_ok())
}
