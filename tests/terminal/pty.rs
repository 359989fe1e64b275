//! Runs a command on a pseudo-terminal of its own.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::ptr;

const COLUMNS: usize = 80;

pub struct Terminal {
    child: Child,
    keyboard: File,
    received: Vec<u8>,
}

impl Terminal {
    pub fn run(mut command: Command) -> Self {
        let size = libc::winsize { ws_row: 24, ws_col: COLUMNS as u16, ws_xpixel: 0, ws_ypixel: 0 };
        let mut ends = [0; 2];
        // SAFETY: the descriptors are new, and the closure makes only system calls.
        let [keyboard, device] = unsafe {
            assert_eq!(libc::openpty(&mut ends[0], &mut ends[1], ptr::null_mut(), ptr::null(), &size), 0);
            command.pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stderr())?)
            });
            ends.map(|end| {
                libc::fcntl(end, libc::F_SETFD, libc::FD_CLOEXEC);
                File::from_raw_fd(end)
            })
        };
        command.stdin(device.try_clone().unwrap()).stdout(device.try_clone().unwrap()).stderr(device);
        let child = command.env("TERM", "xterm").env("NO_COLOR", "1").spawn().unwrap();
        Self { child, keyboard, received: Vec::new() }
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub fn wait_for(&mut self, text: &str) {
        while !String::from_utf8_lossy(&self.received).contains(text) {
            assert!(self.receive(), "no {text:?} in {:?}", String::from_utf8_lossy(&self.received));
        }
    }

    /// Returns false once the command has ended.
    fn receive(&mut self) -> bool {
        let mut bytes = [0; 4096];
        let len = self.keyboard.read(&mut bytes).unwrap_or(0);
        self.received.extend(&bytes[..len]);
        len > 0
    }

    /// How it ended, and what it left on the screen.
    pub fn end(mut self) -> (ExitStatus, String) {
        while self.receive() {}
        let (mut screen, mut column) = (String::new(), 0);
        for letter in String::from_utf8_lossy(&self.received).replace("\r\x1b[2K", "\0").chars() {
            match letter {
                '\0' => screen.truncate(screen.rfind('\n').map_or(0, |end| end + 1)),
                '\r' => {}
                _ if column == COLUMNS && letter != '\n' => screen.extend(['\n', letter]),
                _ => screen.push(letter),
            }
            column = screen.chars().rev().take_while(|&letter| letter != '\n').count();
        }
        (self.child.wait().unwrap(), screen)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
