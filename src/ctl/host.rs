//! The host's processes and control sockets, as `/proc` shows them. Looking disturbs no process.

use std::{fs, io};

use roctape_collector::control::address;

use super::{Recorded, Target};

const HOW_TO_ARM: &str =
    "Start it with `roctape record --start-paused -- PROGRAM`, which records nothing until it is asked to";

pub struct Process {
    pid: u32,
    parent: u32,
    /// Its id in its own container.
    inner_pid: u32,
    user: u32,
    is_stopped: bool,
}

impl Process {
    /// `None` if it has ended.
    pub fn read(pid: u32) -> Option<Self> {
        let status = read_text(&format!("/proc/{pid}/status")).ok()?;
        let words = |key: &str| {
            let line = status.lines().find_map(|line| line.strip_prefix(key));
            line.unwrap_or_default().split_whitespace()
        };
        let state = words("State:").next()?;
        // A main thread that has ended shows as a zombie while the others run on.
        if state == "Z" && words("Threads:").next() == Some("1") {
            return None;
        }
        Some(Self {
            pid,
            parent: words("PPid:").next()?.parse().ok()?,
            inner_pid: words("NSpid:").last().map_or(Some(pid), |id| id.parse().ok())?,
            user: words("Uid:").nth(1)?.parse().ok()?,
            is_stopped: state == "T",
        })
    }

    fn is_ours(&self) -> bool {
        self.user == rustix::process::geteuid().as_raw()
    }

    /// Why it is no use to ask it, and the remedy.
    pub fn obstacle(&self) -> Option<String> {
        let Self { pid, user, .. } = self;
        match (self.is_ours(), self.is_stopped) {
            (false, _) => Some(format!(
                "it belongs to user {user}, and only that user can control it: try `sudo -u '#{user}' roctape ctl {pid} …`"
            )),
            (true, true) => Some(format!("it is stopped: let it go on with `kill -CONT {pid}`")),
            (true, false) => None,
        }
    }

    pub fn socket_names(&self, sockets: &str) -> Vec<String> {
        let own = address::listening(sockets).filter(|&(pid, _)| pid == self.inner_pid);
        own.map(|(_, name)| name.into()).collect()
    }

    /// `None` if we may not look.
    fn has_in(&self, file: &str, text: &str) -> Option<bool> {
        let content = read_text(&format!("/proc/{}/{file}", self.pid)).ok()?;
        (!content.is_empty()).then(|| content.contains(text))
    }

    fn has_library(&self) -> Option<bool> {
        self.has_in("maps", "/libroctape")
    }

    /// The library may be yet to load.
    fn is_armed(&self) -> bool {
        self.has_library() == Some(true) || self.has_in("environ", "/libroctape") == Some(true)
    }

    fn listens_on_another_network(&self) -> bool {
        read_text(&format!("/proc/{}/net/unix", self.pid))
            .is_ok_and(|sockets| !self.socket_names(&sockets).is_empty())
    }
}

/// Those of our network namespace, which are all that we can connect to.
pub fn own_sockets() -> io::Result<String> {
    read_text("/proc/self/net/unix")
}

pub struct Host {
    processes: Vec<Process>,
    sockets: String,
}

impl Host {
    pub fn read() -> io::Result<Self> {
        let pids = fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let others = pids.filter(|&pid| pid != std::process::id());
        let processes = others.filter_map(Process::read).collect();
        let sockets = own_sockets()?.lines().filter(|line| line.contains('@')).collect::<Vec<_>>().join("\n");
        Ok(Self { processes, sockets })
    }

    pub fn find(&self, target: Target) -> Result<Vec<Recorded>, String> {
        let candidates = match target {
            Target::All => self.processes.iter().filter(|process| process.is_ours()).collect(),
            Target::Family(pid) => self.family(pid),
        };
        let recorded = |process: &&Process| {
            let names = process.socket_names(&self.sockets);
            // The name may be that of a process with the same id in another container.
            let is_recorded = !names.is_empty() && process.has_library() != Some(false);
            is_recorded.then_some(Recorded { pid: process.pid, names })
        };
        let found: Vec<_> = candidates.iter().filter_map(recorded).collect();
        match target {
            _ if !found.is_empty() => Ok(found),
            Target::All => {
                Err("none of your processes here is being recorded, or has used the GPU yet".into())
            }
            Target::Family(pid) => {
                Err(format!("cannot reach process {pid}: {}", why_unreachable(&candidates)))
            }
        }
    }

    pub fn has_armed(&self, pid: u32) -> bool {
        self.family(pid).iter().any(|process| process.is_armed())
    }

    /// The process first, then its descendants.
    fn family(&self, pid: u32) -> Vec<&Process> {
        let mut family: Vec<_> = self.processes.iter().filter(|process| process.pid == pid).collect();
        let mut next = 0;
        while let Some(parent) = family.get(next).map(|process| process.pid) {
            // An id that was reused while `/proc` was read could close a loop.
            family.extend(self.processes.iter().filter(|child| child.parent == parent && child.pid != pid));
            next += 1;
        }
        family
    }
}

fn why_unreachable(family: &[&Process]) -> String {
    let Some(first) = family.first() else { return "there is no such process".into() };
    if let Some(process) = family.iter().find(|process| process.listens_on_another_network()) {
        return format!(
            "it has a network of its own, as in a container: run `roctape ctl` in there, or under `nsenter --net --target {}`",
            process.pid
        );
    }
    match (first.obstacle(), family.iter().any(|process| process.is_armed())) {
        (Some(obstacle), is_armed) if is_armed || !first.is_ours() => obstacle,
        (_, true) => {
            "it has not used the GPU yet: ask again once it has. If it has, see what roctape printed \
                      on its standard error, or run `roctape doctor -- PROGRAM`"
                .into()
        }
        (_, false) => format!("it was not started under roctape. {HOW_TO_ARM}"),
    }
}

fn read_text(path: &str) -> io::Result<String> {
    fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into())
}
