//! The control thread, which also keeps the windows' time. It waits for no client: a request is carried out once all of it has come, and
//! only if its sender is still there.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use roctape_collector::control::Message;
use roctape_collector::live::now_ns;

use super::socket::Socket;
use super::verbs::{self, Answer};
use crate::fault::guarded;
use crate::recorder;

/// Past this many unfinished requests, the oldest makes room.
const MAX_CLIENTS: usize = 32;
const MAX_REQUEST_TIME: Duration = Duration::from_secs(5);
const MAX_SLOW_ANSWERS: usize = 8;
/// Nothing wakes `poll` when the program closes our descriptor, so the thread looks this often.
const CHECK_PERIOD: Duration = Duration::from_secs(1);
/// After a failure that would only repeat at once, as when the program is out of descriptors.
const BACK_OFF: Duration = Duration::from_millis(50);

struct Client {
    socket: Socket,
    received: Vec<u8>,
    connected: Instant,
}

pub fn serve(mut listener: Option<Socket>) {
    let slow_answers: &'static AtomicUsize = Box::leak(Box::default());
    let mut clients = VecDeque::<Client>::new();
    loop {
        if listener.as_ref().and_then(Socket::fd).is_none() {
            listener = Socket::listen().ok();
        }
        clients.retain(|client| client.connected.elapsed() < MAX_REQUEST_TIME);
        let sockets = clients.iter().map(|client| Some(&client.socket)).chain([listener.as_ref()]);
        let due_ns = recorder::registry().keep_time().unwrap_or(u64::MAX);
        let mut events =
            wait(sockets, CHECK_PERIOD.min(Duration::from_nanos(due_ns.saturating_sub(now_ns()))));
        let has_newcomer = events.pop() != Some(0);
        for (client, events) in std::mem::take(&mut clients).into_iter().zip(events) {
            // One that has only stopped sending gives no `POLLHUP`, and gets its reply.
            if events & (libc::POLLHUP | libc::POLLERR | libc::POLLNVAL) == 0 {
                clients.extend(if events == 0 { Some(client) } else { client.read(slow_answers) });
            }
        }
        match listener.as_ref().filter(|_| has_newcomer).map(Socket::accept) {
            Some(Ok(socket)) if socket.is_from_our_user() => {
                clients.drain(..(clients.len() + 1).saturating_sub(MAX_CLIENTS));
                clients.push_back(Client { socket, received: Vec::new(), connected: Instant::now() });
            }
            Some(Ok(socket)) => reply(socket, &Message::refusal("only the user who runs it can control it")),
            Some(Err(error)) if error.kind() != ErrorKind::WouldBlock => std::thread::sleep(BACK_OFF),
            _ => {}
        }
    }
}

/// What has happened to each socket.
fn wait<'a>(sockets: impl Iterator<Item = Option<&'a Socket>>, timeout: Duration) -> Vec<i16> {
    let watch = |socket: Option<&Socket>| libc::pollfd {
        fd: socket.and_then(Socket::fd).unwrap_or(-1),
        events: libc::POLLIN,
        revents: 0,
    };
    let mut watched: Vec<_> = sockets.map(watch).collect();
    let timeout = libc::timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos().into() };
    // SAFETY: the list is valid for its length.
    if unsafe { libc::ppoll(watched.as_mut_ptr(), watched.len() as _, &timeout, std::ptr::null()) } < 0 {
        std::thread::sleep(BACK_OFF);
    }
    watched.iter().map(|socket| socket.revents).collect()
}

impl Client {
    /// Gives the client back if more of its request is to come.
    fn read(mut self, slow_answers: &'static AtomicUsize) -> Option<Self> {
        let mut buffer = [0; 8192];
        match self.socket.receive(&mut buffer) {
            Ok(len @ 1..) => self.received.extend(&buffer[..len]),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            _ => return None,
        }
        let answer = match Message::decode(&self.received) {
            Ok(None) => return Some(self),
            Ok(Some(request)) => verbs::answer(&request),
            Err(cause) => Err(cause),
        };
        match answer {
            Ok(Answer::Now(message)) => reply(self.socket, &message),
            Ok(Answer::Slow(work)) => answer_slowly(self.socket, work, slow_answers),
            Err(cause) => reply(self.socket, &Message::refusal(cause)),
        }
        None
    }
}

fn answer_slowly(socket: Socket, work: verbs::Work, running: &'static AtomicUsize) {
    struct Place(&'static AtomicUsize);
    impl Drop for Place {
        fn drop(&mut self) {
            self.0.fetch_sub(1, Ordering::Relaxed);
        }
    }
    let (others, place) = (running.fetch_add(1, Ordering::Relaxed), Place(running));
    if others >= MAX_SLOW_ANSWERS {
        return reply(socket, &Message::refusal("it is busy with other requests: ask again"));
    }
    let _ = roctape_collector::live::spawn("roctape-reply", move || {
        let _place = place;
        guarded(|| reply(socket, &work().unwrap_or_else(Message::refusal)));
    });
}

fn reply(socket: Socket, message: &Message) {
    socket.send(&message.encode());
    socket.hang_up();
}
