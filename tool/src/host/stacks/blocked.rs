//! A thread that sleeps or waits, as `/proc` shows it.

use std::io::{self, Read};

use super::capture::{Capture, MAX_STACK_BYTES, copy_stack};

/// `None` for a thread that runs, or waits for a CPU.
pub fn capture(thread: u32, copy: &mut [u8; MAX_STACK_BYTES]) -> io::Result<Option<Capture<'_>>> {
    let mut line = [0; 256];
    let len = std::fs::File::open(format!("/proc/self/task/{thread}/syscall"))?.read(&mut line)?;
    // A system call's number and arguments, if it is in one, then the two registers.
    let mut words = str::from_utf8(&line[..len]).unwrap_or_default().split_whitespace().rev();
    let mut register = || u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok();
    let Some((ip, sp)) = register().zip(register()).filter(|&(ip, _)| ip != 0) else { return Ok(None) };
    let len = copy_stack(sp, copy);
    Ok(Some(Capture { ip, sp, bp: None, stack: &copy[..len] }))
}
