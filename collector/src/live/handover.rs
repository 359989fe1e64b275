//! How a recording process gives its arena to `roctape record`: one message on an abstract Unix
//! socket, with the file's stem as its text and the arena's descriptor attached. Only processes of
//! the same user talk to each other.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketAddrUnix, SocketFlags, SocketType,
};

const FLAGS: SocketFlags = SocketFlags::CLOEXEC.union(SocketFlags::NONBLOCK);

fn socket() -> io::Result<OwnedFd> {
    Ok(net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, FLAGS, None)?)
}

fn is_same_user(connection: &OwnedFd) -> io::Result<bool> {
    Ok(net::sockopt::socket_peercred(connection)?.uid == rustix::process::geteuid())
}

pub fn listen(name: &str) -> io::Result<OwnedFd> {
    let listener = socket()?;
    net::bind(&listener, &SocketAddrUnix::new_abstract_name(name.as_bytes())?)?;
    net::listen(&listener, 4096)?;
    Ok(listener)
}

/// A waiting connection, if there is one.
pub fn accept(listener: &OwnedFd) -> Option<OwnedFd> {
    let connections = std::iter::from_fn(|| net::accept_with(listener, FLAGS).ok());
    connections.into_iter().find(|connection| is_same_user(connection).unwrap_or(false))
}

/// Never blocks. The rescuer takes the arena for alive until [`hang_up`], and then asks its mutex.
pub fn offer(name: &str, arena: &File, stem: &Path) -> io::Result<OwnedFd> {
    let connection = socket()?;
    net::connect(&connection, &SocketAddrUnix::new_abstract_name(name.as_bytes())?)?;
    if !is_same_user(&connection)? {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let descriptors = [arena.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(&descriptors));
    net::sendmsg(
        &connection,
        &[IoSlice::new(stem.as_os_str().as_bytes())],
        &mut attached,
        SendFlags::NOSIGNAL,
    )?;
    Ok(connection)
}

/// Unlike a plain close, this is seen even if a forked child has the descriptor too.
pub fn hang_up(connection: OwnedFd) {
    let _ = net::shutdown(&connection, net::Shutdown::Both);
}

pub enum Received {
    Nothing,
    Offer { arena: File, stem: PathBuf },
    HungUp,
}

pub fn receive(connection: &OwnedFd) -> Received {
    let mut stem = [0; libc::PATH_MAX as usize];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let len = match net::recvmsg(
        connection,
        &mut [IoSliceMut::new(&mut stem)],
        &mut attached,
        RecvFlags::CMSG_CLOEXEC,
    ) {
        Ok(message) => message.bytes,
        Err(rustix::io::Errno::AGAIN | rustix::io::Errno::INTR) => return Received::Nothing,
        Err(_) => return Received::HungUp,
    };
    let descriptor = attached.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    match descriptor {
        Some(arena) => Received::Offer { arena: arena.into(), stem: OsStr::from_bytes(&stem[..len]).into() },
        None => Received::HungUp,
    }
}
