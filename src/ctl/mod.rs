//! The client of recorded processes' control sockets: finds them, and asks them all at once.

mod connection;
mod host;
mod rows;

use std::str::FromStr;

use roctape_analyzer::model::Trace;
use roctape_collector::control::{Message, Status, verb};

use self::host::Host;
pub use self::rows::report;

/// Whom a request is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// A process and its descendants: those of them that are recorded.
    Family(u32),
    /// Every recorded process of this user.
    All,
}

impl FromStr for Target {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            Ok(pid @ 1..) => Ok(Self::Family(pid)),
            _ if text == "all" => Ok(Self::All),
            _ => Err("expected a process id, or all"),
        }
    }
}

/// A recorded process.
#[derive(Clone, Debug)]
pub struct Recorded {
    pub pid: u32,
    /// The sockets that may be its own. Processes in different containers can have the same id.
    names: Vec<String>,
}

impl Recorded {
    pub fn has_ended(&self) -> bool {
        host::Process::read(self.pid).is_none()
    }
}

/// What one process answered. An error says why it could not be reached or refused, and the remedy.
#[derive(Clone, Debug)]
pub struct Reply {
    pub pid: u32,
    pub result: Result<Status, String>,
}

impl Reply {
    pub fn error(&self) -> Option<String> {
        Some(format!("process {}: {}", self.pid, self.result.as_ref().err()?))
    }
}

/// Whether the process or a descendant was started under roctape.
pub fn is_armed(pid: u32) -> bool {
    Host::read().is_ok_and(|host| host.has_armed(pid))
}

/// At least one process, or else why there is none, and the remedy.
pub fn find(target: Target) -> Result<Vec<Recorded>, String> {
    Host::read().map_err(|error| format!("cannot list processes and sockets in /proc: {error}"))?.find(target)
}

/// Asks in parallel, so that ranks switch together and a stuck one delays no other. The replies are by rank.
pub fn ask_all(processes: &[Recorded], request: &Message) -> Vec<Reply> {
    let status_of = |process: &Recorded| {
        let status = Status::from_reply(&process.ask(request)?).ok_or("its reply makes no sense")?;
        if let Some(folder) = status.flight.last_snapshot.as_ref().filter(|_| request.verb == verb::SNAPSHOT)
        {
            // Without them the snapshot is still whole, and a report says which names it lacks.
            let _ = Trace::open(&[folder]).map(|snapshot| snapshot.save_symbols());
        }
        Ok(status)
    };
    let mut replies: Vec<_> = std::thread::scope(|scope| {
        let asking: Vec<_> = processes.iter().map(|process| scope.spawn(|| status_of(process))).collect();
        let results = asking.into_iter().map(|asking| asking.join().expect("asking does not panic"));
        processes.iter().zip(results).map(|(process, result)| Reply { pid: process.pid, result }).collect()
    });
    replies.sort_by_key(|reply| {
        (reply.result.as_ref().ok().and_then(|status| status.rank).unwrap_or(u64::MAX), reply.pid)
    });
    replies
}
