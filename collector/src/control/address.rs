//! A control socket has an abstract name, `roctape-ctl-PID-RANDOM`, which goes with its process however
//! that ends. The id is the one that the process has in its own container. The random part keeps
//! containers that share a network apart, and lets nobody take the name first.
//!
//! A name proves nothing, so each end asks the kernel who the other is.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::{AsFd, AsRawFd};

const PREFIX: &str = "roctape-ctl-";

pub fn new_name() -> String {
    let pid = std::process::id();
    format!("{PREFIX}{pid}-{:016x}", RandomState::new().hash_one(pid))
}

/// The control sockets that listen in the text of a `/proc/PID/net/unix`, each with the id in its name.
pub fn listening(sockets: &str) -> impl Iterator<Item = (u32, &str)> {
    const ACCEPTS: &str = "00010000";
    sockets.lines().filter_map(|line| {
        let [_, _, _, ACCEPTS, _, _, _, path] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let name = path.strip_prefix('@')?;
        Some((name.strip_prefix(PREFIX)?.split_once('-')?.0.parse().ok()?, name))
    })
}

/// The process at a connection's other end.
pub struct Peer {
    /// 0 if it is outside our container.
    pub pid: u32,
    pub is_same_user: bool,
}

impl Peer {
    pub fn of(connection: impl AsFd) -> io::Result<Self> {
        let mut peer = libc::ucred { pid: 0, uid: u32::MAX, gid: u32::MAX };
        let (fd, mut len) = (connection.as_fd().as_raw_fd(), size_of_val(&peer) as libc::socklen_t);
        // SAFETY: the kernel writes at most `len` bytes. rustix's wrapper cannot hold a pid of 0.
        if unsafe {
            libc::getsockopt(fd, libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut len)
        } != 0
        {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { pid: peer.pid as u32, is_same_user: peer.uid == rustix::process::geteuid().as_raw() })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_listening_control_sockets_are_listed() {
        let sockets = "Num       RefCount Protocol Flags    Type St Inode Path\n\
            0000: 00000002 00000000 00010000 0001 01  1287 @roctape-ctl-41-00ab\n\
            0000: 00000003 00000000 00000000 0001 03  1288 @roctape-ctl-41-00ab\n\
            0000: 00000002 00000000 00010000 0005 01  1289 @roctape-0123456789abcdef\n\
            0000: 00000002 00000000 00010000 0001 01  1290 roctape-ctl-42-00cd\n\
            0000: 00000003 00000000 00000000 0001 03  1291\n";
        assert_eq!(Vec::from_iter(super::listening(sockets)), [(41, "roctape-ctl-41-00ab")]);
    }
}
