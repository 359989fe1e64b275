//! How `record` tells the process that started it that the program has started, and as which process.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

/// The descriptor that gets the program's pid.
const VARIABLE: &str = "ROCTAPE_INTERNAL_ANNOUNCE";

pub struct Announcement(PipeReader, PipeWriter);

impl Announcement {
    /// `record` is a `roctape record` that is yet to be spawned.
    pub fn ask(record: &mut Command) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let descriptor = writer.as_raw_fd();
        // SAFETY: `fcntl` is safe between fork and exec.
        unsafe {
            record.env(VARIABLE, descriptor.to_string()).pre_exec(move || {
                libc::fcntl(descriptor, libc::F_SETFD, 0);
                Ok(())
            });
        }
        Ok(Self(reader, writer))
    }

    /// The program's pid, or `None` if `record` ended without starting it.
    pub fn wait(self) -> Option<u32> {
        let (Self(mut reader, writer), mut pid) = (self, [0; 4]);
        drop(writer);
        reader.read_exact(&mut pid).ok().map(|()| u32::from_ne_bytes(pid))
    }
}

/// The program inherits neither the descriptor nor the variable.
pub fn if_asked(program: &mut Command) {
    let Some(descriptor) = std::env::var(VARIABLE).ok().and_then(|text| text.parse::<RawFd>().ok()) else {
        return;
    };
    // SAFETY: `getpid` and `write` are safe between fork and exec, and the buffer has four bytes.
    unsafe {
        libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
        program.env_remove(VARIABLE).pre_exec(move || {
            libc::write(descriptor, libc::getpid().to_ne_bytes().as_ptr().cast(), 4);
            Ok(())
        });
    }
}
