//! Clients that die, stall, flood or send garbage, and a program that takes our descriptors.

use std::io::{Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};

use roctape_collector::control::address::{self, Peer};
use rustix::process::Signal;

use super::{Server, record, signal};
use crate::rig::{Dice, Rig, assert_contains, number, state_of, wait_for};

on_every_rig!(bad_clients_change_nothing);
on_standin!(the_program_may_take_the_sockets_descriptor);

const START: &[u8] = b"roctape 1 start\nfor_ns 3600000000000\n\n";

/// The socket of the server's one process.
struct Socket {
    pid: u32,
    name: String,
}

fn names_of(pid: u32) -> Vec<String> {
    let sockets = String::from_utf8_lossy(&std::fs::read("/proc/self/net/unix").unwrap()).into_owned();
    address::listening(&sockets).filter(|&(owner, _)| owner == pid).map(|(_, name)| name.into()).collect()
}

impl Socket {
    fn of(server: &Server) -> Self {
        let pid = number(&server.ctl("status").one(), "pid") as u32;
        Self { pid, name: wait_for(|| names_of(pid).pop()).unwrap() }
    }

    /// The server may hang up before it has all.
    fn send(&self, bytes: &[u8]) -> UnixStream {
        let mut connection =
            UnixStream::connect_addr(&SocketAddr::from_abstract_name(&self.name).unwrap()).unwrap();
        assert_eq!(Peer::of(&connection).unwrap().pid, self.pid);
        let _ = connection.write_all(bytes);
        connection
    }

    fn reply_to(&self, bytes: &[u8]) -> String {
        let mut reply = Vec::new();
        let _ = self.send(bytes).read_to_end(&mut reply);
        String::from_utf8_lossy(&reply).into()
    }
}

fn bad_clients_change_nothing(rig: &Rig) {
    let server = Server::start(rig, record(rig, "--start-paused", "busy 1000"));
    let socket = Socket::of(&server);
    let mut dice = Dice::seeded();
    let noise: Vec<_> = (0..100_000).map(|_| dice.roll(0..256) as u8).collect();
    let endless = [b"roctape 1 start\nfor_ns ".as_slice(), &[b'1'; 1 << 20]].concat();
    for (garbage, cause) in [
        (&noise[..], "not roctape's control protocol"),
        (&endless, "at most 65536 bytes"),
        (b"roctape 9 start\n\n", "different versions"),
        (b"roctape 1 explode\n\n", "does not know that request"),
        (b"roctape 1 start\nfor_ns soon\n\n", "no number"),
        (b"roctape 1 start\ncolour blue\n\n", "does not know the option colour"),
        (b"roctape 1 start\nkernel-include-regex (\n\n", "not a regex"),
    ] {
        assert_contains(&socket.reply_to(garbage), cause);
    }
    (0..START.len()).for_each(|len| drop(socket.send(&START[..len])));
    (0..200).for_each(|_| drop(socket.send(b"roctape 1 status\n\n")));

    // A whole request, whose sender has given up by the time that it is read.
    signal(socket.pid, Signal::STOP);
    let threads = crate::rig::files_in(format!("/proc/{}/task", socket.pid).as_ref());
    let is_stopped =
        |thread: &std::path::PathBuf| matches!(state_of(thread.file_name().unwrap().display()), 'T' | 'Z');
    wait_for(|| threads.iter().all(is_stopped).then_some(())).unwrap();
    let gone = socket.send(START);
    // Another test's fork may hold the descriptor for a moment.
    gone.shutdown(std::net::Shutdown::Both).unwrap();
    signal(socket.pid, Signal::CONT);

    let stalled: Vec<_> = (0..100).map(|_| socket.send(&START[..START.len() - 1])).collect();
    assert_eq!(server.ctl("status").lines("state window events"), ["paused - 0"]);
    assert_eq!(server.window("").lines("window"), ["1"]);
    drop(stalled);

    let finished = server.finish();
    assert_eq!(finished.stdout, "ready\nresults 0 0\n");
    finished.trace().assert_whole();
    assert_eq!(finished.trace().rows("windows").len(), 1);
    assert!(!names_of(socket.pid).contains(&socket.name));
}

fn the_program_may_take_the_sockets_descriptor(rig: &Rig) {
    let server = Server::start(rig, record(rig, "--start-paused", "closer 1000"));
    assert_eq!(server.window("").lines("window"), ["1"]);
    // The program checks that its own descriptors still work.
    server.finish().trace().assert_whole();
}

#[test]
#[ignore = "needs root, to become another user"]
fn the_socket_refuses_another_user() {
    let rig = Rig::standin("1.0.0");
    let server = Server::start(&rig, record(&rig, "--start-paused", "busy 2000"));
    let socket = Socket::of(&server);
    let as_nobody = || {
        // SAFETY: unlike the C library's function, the system call changes this thread alone.
        assert_eq!(unsafe { libc::syscall(libc::SYS_setresuid, -1, 65534, -1) }, 0);
        socket.reply_to(START)
    };
    assert_contains(
        &std::thread::scope(|scope| scope.spawn(as_nobody).join().unwrap()),
        "only the user who runs it",
    );
    assert_eq!(server.ctl("status").lines("state window"), ["paused -"]);
    server.finish();
}
