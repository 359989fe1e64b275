//! One request to one process.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use roctape_collector::control::Message;
use roctape_collector::control::address::Peer;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use super::Recorded;
use super::host::{self, Process};

/// Far more than the longest request takes. One that has not begun by then never will.
const PATIENCE: Duration = Duration::from_secs(15);
const ATTEMPTS: usize = 3;

impl Recorded {
    /// The reply to a request that was carried out.
    pub fn ask(&self, request: &Message) -> Result<Message, String> {
        let mut names = self.names.clone();
        for _ in 0..ATTEMPTS {
            let process = Process::read(self.pid).ok_or("it has ended")?;
            if let Some(obstacle) = process.obstacle() {
                return Err(obstacle);
            }
            match self.exchange(&names, request) {
                Ok(reply) => return reply.and_then(Message::into_result),
                // The request was not read. The program may have closed the socket, which then gets a new name.
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::ConnectionReset | ErrorKind::BrokenPipe | ErrorKind::ConnectionRefused
                    ) =>
                {
                    std::thread::sleep(Duration::from_millis(50));
                    names = process.socket_names(&host::own_sockets().unwrap_or_default());
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    return Err(format!(
                        "it did not answer in {} s: see whether it is frozen or held by a debugger",
                        PATIENCE.as_secs()
                    ));
                }
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                    return Err("it hung up without an answer: see whether it is ending".into());
                }
                Err(error) => return Err(format!("cannot reach it: {error}")),
            }
        }
        Err("its control socket is gone: see whether it is ending, or has called exec".into())
    }

    fn exchange(&self, names: &[String], request: &Message) -> io::Result<Result<Message, String>> {
        let mut connection = self.connect(names)?;
        connection.write_all(&request.encode())?;
        let (mut received, mut buffer) = (Vec::new(), [0; 4096]);
        loop {
            match connection.read(&mut buffer) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(len) => received.extend(&buffer[..len]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
            if let Some(reply) = Message::decode(&received).transpose() {
                return Ok(reply);
            }
        }
    }

    /// Nothing is sent to a socket unless the kernel says that this process of ours made it.
    fn connect(&self, names: &[String]) -> io::Result<UnixStream> {
        let connect = |name: &String| -> io::Result<UnixStream> {
            let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
            let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
            net::connect(&socket, &SocketAddrUnix::new_abstract_name(name.as_bytes())?)?;
            Ok(socket.into())
        };
        let is_meant = |peer: Peer| peer.pid == self.pid && peer.is_same_user;
        let mut connections = names.iter().filter_map(|name| connect(name).ok());
        let connection = connections
            .find(|connection| Peer::of(connection).is_ok_and(is_meant))
            .ok_or(ErrorKind::ConnectionRefused)?;
        connection.set_nonblocking(false)?;
        connection.set_read_timeout(Some(PATIENCE))?;
        connection.set_write_timeout(Some(PATIENCE))?;
        Ok(connection)
    }
}
