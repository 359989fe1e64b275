//! Sockets in a program that may close any descriptor, and get its number for a file of its own.

use std::io;
use std::os::fd::{BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};

use roctape_collector::control::address::{self, Peer};
use roctape_collector::live::out_of_the_way;

/// The listener's descriptor and inode, for a forked child, which may take no lock.
static LISTENER: (AtomicI32, AtomicU64) = (AtomicI32::new(-1), AtomicU64::new(0));

/// It never blocks, and touches its descriptor only while that is still the same socket.
pub struct Socket {
    fd: RawFd,
    inode: u64,
}

impl Socket {
    pub fn listen() -> io::Result<Self> {
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(address::new_name())?)?;
        listener.set_nonblocking(true)?;
        let socket = Self::adopt(listener.into())?;
        LISTENER.0.store(socket.fd, Ordering::Relaxed);
        LISTENER.1.store(socket.inode, Ordering::Relaxed);
        Ok(socket)
    }

    fn adopt(fd: OwnedFd) -> io::Result<Self> {
        let fd = out_of_the_way(fd.into()).into_raw_fd();
        Ok(Self { fd, inode: socket_inode(fd).ok_or(io::ErrorKind::NotConnected)? })
    }

    /// `None` once the program has closed it.
    pub fn fd(&self) -> Option<RawFd> {
        (socket_inode(self.fd) == Some(self.inode)).then_some(self.fd)
    }

    fn call(&self, call: impl FnOnce(RawFd) -> isize) -> io::Result<usize> {
        let result = call(self.fd().ok_or(io::ErrorKind::NotConnected)?);
        result.try_into().map_err(|_| io::Error::last_os_error())
    }

    pub fn accept(&self) -> io::Result<Self> {
        let (none, flags) = (std::ptr::null_mut(), libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK);
        // SAFETY: no address is asked for, and the descriptor that results is new and ours.
        unsafe {
            let fd = self.call(|fd| libc::accept4(fd, none, none.cast(), flags) as isize)?;
            Self::adopt(OwnedFd::from_raw_fd(fd as RawFd))
        }
    }

    pub fn is_from_our_user(&self) -> bool {
        self.fd().is_some_and(|fd| {
            // SAFETY: the descriptor is open.
            Peer::of(unsafe { BorrowedFd::borrow_raw(fd) }).is_ok_and(|peer| peer.is_same_user)
        })
    }

    pub fn receive(&self, buffer: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the buffer is valid for its length.
        self.call(|fd| unsafe {
            libc::recv(fd, buffer.as_mut_ptr().cast(), buffer.len(), libc::MSG_DONTWAIT)
        })
    }

    /// A new connection has room for any one message, so there is no need to wait for its reader.
    pub fn send(&self, bytes: &[u8]) {
        let flags = libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL;
        // SAFETY: the bytes are valid for their length.
        let _ = self.call(|fd| unsafe { libc::send(fd, bytes.as_ptr().cast(), bytes.len(), flags) });
    }

    /// Unlike a close, this is seen even if a forked child has the descriptor too.
    pub fn hang_up(self) {
        // SAFETY: it takes no pointer.
        let _ = self.call(|fd| unsafe { libc::shutdown(fd, libc::SHUT_RDWR) } as isize);
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // SAFETY: the descriptor is still ours.
        self.fd().map(|fd| unsafe { libc::close(fd) });
    }
}

fn socket_inode(fd: RawFd) -> Option<u64> {
    // SAFETY: the structure is plain data, which the call fills.
    unsafe {
        let mut file: libc::stat = std::mem::zeroed();
        (libc::fstat(fd, &mut file) == 0 && file.st_mode & libc::S_IFMT == libc::S_IFSOCK)
            .then_some(file.st_ino)
    }
}

/// In a forked child, which would keep its parent's name alive with nobody to answer.
pub fn close_inherited_listener() {
    drop(Socket { fd: LISTENER.0.swap(-1, Ordering::Relaxed), inode: LISTENER.1.load(Ordering::Relaxed) });
}
