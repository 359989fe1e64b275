//! `record --pid`: records a process that already runs, as a window of the library inside it. If the library is
//! not there, the SDK's attachment puts it there.

mod excerpt;
mod sdk;
mod target;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use anyhow::{anyhow, bail};
use roctape_collector::control::{DETACHED, Domains, Message, Start, Status, verb};
use roctape_collector::format::FILE_EXTENSION;
use roctape_collector::format::tables::{Domain, FilterKind};
use roctape_collector::options::{Options, SPECS};
use roctape_collector::schedule::parse_window_duration;
use roctape_collector::surroundings::{self, escape_placeholders};

use self::sdk::Attachment;
use crate::carried;
use crate::ctl::{self, Recorded, Reply, Target};
use crate::launcher::{Destination, Ended};
use crate::watch::Stops;

/// With the capture filters. The others take effect only when a program starts.
const OPTIONS: [&str; 6] = ["output", "force", "quiet", "duration", "trace", "no-trace"];
const TICK: Duration = Duration::from_millis(100);

pub struct Plan {
    pid: u32,
    reach: Reach,
    for_ns: Option<u64>,
    /// `--trace`, for a library that is yet to load.
    also_traced: Option<OsString>,
}

enum Reach {
    /// The process, or its descendants, can open a window.
    Socket(Vec<Recorded>),
    Sdk {
        rocm: target::Rocm,
        tool: PathBuf,
    },
}

/// A window that we opened.
struct Opened {
    process: Recorded,
    status: Status,
    number: u64,
}

impl Plan {
    /// Changes nothing. `variables` are the options that were given.
    pub fn new(pid: u32, variables: &[(String, OsString)]) -> anyhow::Result<Self> {
        let value = |name: &str| {
            let variable = SPECS.iter().find(|spec| spec.name == name)?.variable();
            variables.iter().find(|(given, _)| *given == variable).map(|(_, value)| value.clone())
        };
        let is_filter = |name| FilterKind::ALL.iter().any(|kind| kind.name() == name);
        let mut given = SPECS.iter().map(|spec| spec.name).filter(|name| value(name).is_some());
        if let Some(name) = given.find(|&name| !OPTIONS.contains(&name) && !is_filter(name)) {
            bail!("--{name} does not go with --pid, which takes --{} and the filters", OPTIONS.join(", --"));
        }
        let for_ns = value("duration").map(|time| parse_window_duration(&time.to_string_lossy()));
        let for_ns =
            for_ns.transpose().map_err(|cause| anyhow!("--duration with --pid is one time: {cause}"))?;
        let reach = match ctl::find(Target::Family(pid)) {
            Ok(found) if !found.iter().any(|process| process.pid == pid && is_detached(process)) => {
                Reach::Socket(found)
            }
            Err(cause) if ctl::is_armed(pid) => bail!(cause),
            _ => {
                let tool = carried::library()?;
                let rocm = target::examine(pid, &tool).map_err(|cause| cannot_record(pid, cause))?;
                Reach::Sdk { rocm, tool }
            }
        };
        Ok(Self { pid, reach, for_ns, also_traced: value("trace") })
    }

    /// The program and its arguments.
    pub fn command(pid: u32) -> Vec<OsString> {
        let line = std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        String::from_utf8_lossy(&line).split_terminator('\0').map(OsString::from).collect()
    }

    /// Until the time is over, a signal asks us to stop, or every process has ended.
    pub fn record(self, options: &Options, destination: &Destination) -> anyhow::Result<Ended> {
        // Before the SDK's library starts threads, which could take a signal and leave the process attached.
        let stops = Stops::hold();
        let (attachment, processes) = self.enter().inspect_err(|_| destination.remove_if_unused())?;
        let before = statuses(&processes);
        if let Some(status) = before.iter().find(|status| destination.replaces(&status.file)) {
            bail!("{} is being recorded: choose another folder with -o", status.file.display());
        }
        let mut problems = Vec::new();
        let opened = open(&processes, &self.request(options, before.first()), &mut problems);
        if opened.is_empty() {
            destination.remove_if_unused();
            bail!(problems.join("\nroctape: "));
        }
        if !options.quiet {
            let until = if self.for_ns.is_some() { "" } else { " until Ctrl-C" };
            eprintln!("roctape: recording process {}{until}", self.pid);
        }
        let (began, limit) = (Instant::now(), self.for_ns.map_or(Duration::MAX, Duration::from_nanos));
        while let Some(left) = limit.checked_sub(began.elapsed())
            && !opened.iter().all(|window| window.process.has_ended())
            && !stops.comes_within(left.min(TICK))
        {}
        close(&opened, &mut problems);
        drop((attachment, stops));

        problems.extend(destination.remove_earlier_trace());
        let mut files = Vec::new();
        for Opened { process, status, number } in &opened {
            let name = format!("{}-{}.{FILE_EXTENSION}", surroundings::host(), process.pid);
            match excerpt::copy(&status.file, *number, &destination.path_for(process.pid, status.rank, &name))
            {
                Ok(file) => files.push(file),
                Err(error) => problems.push(format!(
                    "cannot copy window {number} of {}, where it stays: {error:#}",
                    status.file.display()
                )),
            }
        }
        anyhow::ensure!(!files.is_empty(), problems.join("\nroctape: "));
        Ok(Ended { status: ExitStatus::default(), files, problems, still_running: 0, missing_sdk: None })
    }

    fn enter(&self) -> anyhow::Result<(Option<Attachment>, Vec<Recorded>)> {
        let (rocm, tool) = match &self.reach {
            Reach::Socket(processes) => return Ok((None, processes.clone())),
            Reach::Sdk { rocm, tool } => (rocm, tool),
        };
        // The process keeps its file open for good, so that cannot be the trace that the user gets.
        let workplace =
            tempfile::Builder::new().prefix(&format!("roctape-attached-{}-", self.pid)).tempdir()?.keep();
        let mut variables = vec![
            ("ROCTAPE_OUTPUT".to_owned(), escape_placeholders(&std::path::absolute(&workplace)?).into()),
            ("ROCTAPE_START_PAUSED".to_owned(), "true".into()),
        ];
        variables.extend(self.also_traced.clone().map(|domains| ("ROCTAPE_TRACE".to_owned(), domains)));
        let attachment = Attachment::new(self.pid, rocm, tool, variables);
        remove_unless_used(&workplace, self.pid);
        let attachment = attachment.map_err(|cause| cannot_record(self.pid, cause))?;
        let mut found = ctl::find(Target::Family(self.pid)).map_err(|_| {
            cannot_record(self.pid, "the SDK did not start roctape in it: see its standard error".into())
        })?;
        found.retain(|process| process.pid == self.pid);
        Ok((Some(attachment), found))
    }

    fn request(&self, options: &Options, status: Option<&Status>) -> Start {
        let usual = &Options::default();
        let changed = |is_added: bool| {
            Domain::ALL
                .iter()
                .copied()
                .filter(move |&it| options.traces(it) == is_added && usual.traces(it) != is_added)
        };
        let (added, without): (Domains, _) = (changed(true).collect(), changed(false).collect());
        // What was armed stays in, and a domain that was not is refused by the process.
        let armed = status.filter(|_| added != Domains::NONE);
        let domains = armed.map(|status| status.armed.iter().chain(added.iter()).collect());
        // The process keeps the time too, in case we are killed.
        Start { for_ns: self.for_ns, domains, without, filters: options.filters.clone() }
    }
}

fn statuses(processes: &[Recorded]) -> Vec<Status> {
    ctl::ask_all(processes, &Message::new(verb::STATUS)).into_iter().flat_map(|reply| reply.result).collect()
}

fn open(processes: &[Recorded], start: &Start, problems: &mut Vec<String>) -> Vec<Opened> {
    let mut opened = Vec::new();
    for Reply { pid, result } in ctl::ask_all(processes, &start.to_request()) {
        match (result, processes.iter().find(|process| process.pid == pid)) {
            (Ok(status), Some(process)) => {
                let number = status.window.as_ref().map_or(0, |window| window.number);
                opened.push(Opened { process: process.clone(), status, number });
            }
            (result, _) => problems.extend(result.err().map(|cause| cannot_record(pid, cause).to_string())),
        }
    }
    opened
}

/// Each process is then as it was before: paused, or recording.
fn close(opened: &[Opened], problems: &mut Vec<String>) {
    let close = |Opened { process, number, .. }: &Opened| {
        let said = match process.ask(&Message::new(verb::CLOSE).with("window", number)) {
            Ok(reply) => Status::from_reply(&reply).map(|status| status.warnings).unwrap_or_default(),
            Err(_) if process.has_ended() => Vec::new(),
            Err(cause) => vec![format!("window {number} may still be open: {cause}")],
        };
        Vec::from_iter(said.into_iter().map(|text| format!("process {}: {text}", process.pid)))
    };
    std::thread::scope(|scope| {
        let closing: Vec<_> = opened.iter().map(|window| scope.spawn(move || close(window))).collect();
        problems
            .extend(closing.into_iter().flat_map(|closing| closing.join().expect("asking does not panic")));
    });
}

/// After the first attachment, the library stays with the folder that it has.
fn remove_unless_used(workplace: &Path, pid: u32) {
    let found = ctl::find(Target::Family(pid)).unwrap_or_default();
    if !statuses(&found).iter().any(|status| status.file.starts_with(workplace)) {
        _ = std::fs::remove_dir(workplace);
    }
}

fn is_detached(process: &Recorded) -> bool {
    statuses(std::slice::from_ref(process))
        .iter()
        .flat_map(|status| &status.warnings)
        .any(|said| said == DETACHED)
}

fn cannot_record(pid: u32, cause: String) -> anyhow::Error {
    anyhow!("cannot record process {pid}: {cause}")
}
