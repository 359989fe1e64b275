//! Makes a frame for each interval, until every process has ended.

use std::path::PathBuf;
use std::time::Duration;

use roctape_analyzer::model::{Process, RangeName, Trace, Window};
use roctape_analyzer::reports;
use roctape_collector::control::{Message, State, Status, verb};
use roctape_collector::flight::paths;
use roctape_collector::format::tables;
use roctape_collector::live::now_ns;

use super::frame::{Frame, ProcessRow};
use super::history::History;
use super::steps;
use crate::ctl::{self, Recorded, Reply, Target};

/// By then, what has ended is in the file.
const LAG_NS: u64 = 300_000_000;
/// What the kernels and steps are taken from, unless the interval is longer.
const RECENT_NS: u64 = 5_000_000_000;
/// Listing the host's processes costs more than a frame.
const SEARCH_PERIOD_NS: u64 = 5_000_000_000;

struct Watched {
    recorded: Recorded,
    /// Its last answer.
    status: Option<Status>,
    /// Why it gave none this time.
    error: Option<String>,
    has_ended: bool,
}

impl Watched {
    /// Those of the flight recorder come and go.
    fn files(&self) -> Vec<PathBuf> {
        self.status.iter().flat_map(|status| paths::all_pieces(&status.file)).collect()
    }
}

pub struct Monitor {
    target: Target,
    step: Option<RangeName>,
    interval_ns: u64,
    watched: Vec<Watched>,
    history: History,
    began_ns: u64,
    searched_ns: u64,
    next_ns: u64,
    is_over: bool,
}

impl Monitor {
    /// Starts no thread. The error says why no process can be watched, and the remedy.
    pub fn new(target: Target, interval: Duration, step: Option<RangeName>) -> Result<Self, String> {
        let found = ctl::find(target)?;
        let (began_ns, interval_ns) = (now_ns(), interval.as_nanos() as u64);
        let mut monitor = Self {
            target,
            step,
            interval_ns,
            watched: Vec::new(),
            history: History::new(began_ns - LAG_NS, interval_ns),
            began_ns,
            searched_ns: began_ns,
            next_ns: began_ns,
            is_over: false,
        };
        monitor.watch(found);
        Ok(monitor)
    }

    /// A server that replaces its workers would otherwise leave ever more that have ended.
    fn watch(&mut self, found: Vec<Recorded>) {
        for recorded in found {
            if self.watched.iter().all(|known| known.recorded.pid != recorded.pid) {
                self.watched.extract_if(.., |known| known.has_ended).next();
                self.watched.push(Watched { recorded, status: None, error: None, has_ended: false });
            }
        }
    }

    fn ask(&mut self) {
        let running = self.watched.iter().filter(|watched| !watched.has_ended);
        let running: Vec<_> = running.map(|watched| watched.recorded.clone()).collect();
        for Reply { pid, result } in ctl::ask_all(&running, &Message::new(verb::STATUS)) {
            let Some(watched) = self.watched.iter_mut().find(|known| known.recorded.pid == pid) else {
                continue;
            };
            watched.has_ended = result.is_err() && watched.recorded.has_ended();
            watched.error = result.as_ref().err().filter(|_| !watched.has_ended).cloned();
            watched.status = result.ok().or(watched.status.take());
        }
        self.watched.sort_by_key(|it| (it.status.as_ref().and_then(|status| status.rank), it.recorded.pid));
    }

    fn open(&self) -> roctape_analyzer::model::Result<Option<Trace>> {
        let open = || {
            let files: Vec<_> = self.watched.iter().flat_map(Watched::files).collect();
            (!files.is_empty()).then(|| Trace::open(&files)).transpose()
        };
        // A piece can go between the listing and the opening.
        open().or_else(|_| open()).or_else(|_| open())
    }

    fn read(&mut self, trace: &Trace, now_ns: u64, frame: &mut Frame) -> anyhow::Result<()> {
        // The processes are this host's, so they all have our clock.
        let clock = &trace.processes()[0];
        let last_ns = trace.processes().iter().filter_map(|process| Some(process.event_times()?.1)).max();
        let until_ns = last_ns.filter(|_| self.is_over).unwrap_or(now_ns - LAG_NS);
        let window_of = |since_ns, until_ns| match last_ns {
            Some(_) => Window { since_ns: clock.trace_ns(since_ns), until_ns: clock.trace_ns(until_ns) },
            None => Window { since_ns: 0, until_ns: 0 },
        };
        let last = |length_ns: u64| window_of(until_ns.saturating_sub(length_ns), until_ns);
        for row in &mut frame.processes {
            let Some(process) = trace.processes().iter().find(|process| row.is_of(process)) else { continue };
            row.events_per_second = events_per_second(trace, process, last(self.interval_ns))?;
            row.dropped = row.dropped.max(Some(process.dropped()));
        }
        let recent = last(RECENT_NS.max(self.interval_ns));
        frame.gpus = self.history.update(trace, until_ns, window_of)?;
        frame.steps = steps::latest(trace, recent, self.step.as_ref())?;
        frame.recent_ns = recent.until_ns - recent.since_ns;
        frame.lacks_beginning = trace.processes().iter().any(|process| process.lacks_its_beginning());
        let kernels = reports::kernels(trace, recent)?;
        frame.kernel_columns = kernels.columns().to_vec();
        frame.kernels = kernels.collect::<Result<_, _>>()?;
        if trace.is_simulated() {
            frame.notes.push("Simulated: this is roctape's stand-in runtime, not a GPU.".into());
        }
        Ok(())
    }
}

impl Iterator for Monitor {
    type Item = Frame;

    fn next(&mut self) -> Option<Frame> {
        if self.is_over {
            return None;
        }
        std::thread::sleep(Duration::from_nanos(self.next_ns.saturating_sub(now_ns())));
        if now_ns() - self.searched_ns >= SEARCH_PERIOD_NS {
            self.searched_ns = now_ns();
            self.watch(ctl::find(self.target).unwrap_or_default());
        }
        self.ask();
        self.is_over = self.watched.iter().all(|watched| watched.has_ended);
        let (read_ns, interval_ns) = (now_ns(), self.interval_ns);
        let processes = self.watched.iter().map(row).collect();
        let mut frame = Frame { processes, interval_ns, notes: self.notes(), ..Frame::default() };
        let read = self.open().map_err(anyhow::Error::from);
        if let Err(error) =
            read.and_then(|trace| trace.map_or(Ok(()), |it| self.read(&it, read_ns, &mut frame)))
        {
            frame.notes.push(format!("Cannot read the trace: {error:#}"));
        }
        // Frames that were missed are not made up for.
        self.next_ns = self.began_ns + ((now_ns() - self.began_ns) / interval_ns + 1) * interval_ns;
        Some(frame)
    }
}

impl Monitor {
    /// Each thing once, with the first process that it is true of.
    fn notes(&self) -> Vec<String> {
        let mut said: Vec<(String, u32, u64)> = Vec::new();
        for watched in &self.watched {
            for text in self.say_of(watched) {
                match said.iter_mut().find(|(known, ..)| *known == text) {
                    Some((.., others)) => *others += 1,
                    None => said.push((text, watched.recorded.pid, 0)),
                }
            }
        }
        let sentence = |(text, pid, others)| match others {
            0 => format!("Process {pid}: {text}."),
            _ => format!("Process {pid} and {others} more: {text}."),
        };
        said.into_iter().map(sentence).collect()
    }

    fn say_of(&self, watched: &Watched) -> Vec<String> {
        let status = match (&watched.error, &watched.status) {
            _ if watched.has_ended => return vec!["it has ended".into()],
            (None, Some(status)) => status,
            (error, _) => return error.iter().cloned().collect(),
        };
        let target = match self.target {
            Target::Family(pid) => pid.to_string(),
            Target::All => "all".into(),
        };
        let mut said = Vec::from_iter(match status.state {
            State::Recording => None,
            State::Paused => {
                Some(format!("recording is paused. `roctape ctl {target} start` opens a window"))
            }
            State::PartlyPaused => Some("some threads are paused, and their work is missing".into()),
            State::Ended => Some("it runs on, but its recording has ended".into()),
        });
        let flags = status.filters.iter().map(|(name, value)| format!("--{name} '{value}'"));
        let flags = Vec::from_iter(flags).join(" ");
        said.extend((!flags.is_empty()).then(|| format!("filtered by {flags}, so the rest is missing")));
        let partial = status.window.iter().filter(|window| window.is_open && window.domains != status.armed);
        said.extend(partial.map(|window| format!("the open window records only {}", window.domains)));
        said
    }
}

fn row(watched: &Watched) -> ProcessRow {
    let status = watched.status.as_ref();
    ProcessRow {
        program: status.map(|status| status.program.clone()),
        pid: watched.recorded.pid.into(),
        rank: status.and_then(|status| status.rank),
        state: match (status, &watched.error) {
            _ if watched.has_ended => "ended",
            (Some(status), None) => status.state.name(),
            _ => "error",
        },
        events_per_second: None,
        dropped: status.map(|status| status.dropped),
        unfinished_kernels: status.filter(|_| !watched.has_ended).map(|status| status.unfinished_kernels),
        files: watched.files(),
    }
}

fn events_per_second(trace: &Trace, process: &Process, window: Window) -> anyhow::Result<Option<u64>> {
    let mut events = 0;
    for &table in tables::EVENTS.iter().filter(|table| table.shape.has_time()) {
        trace
            .scan(table)
            .of_process(process)
            .starting_in(window)
            .for_each(|batch| events += batch.len() as u64)?;
    }
    Ok((events * 1_000_000_000).checked_div(window.until_ns - window.since_ns))
}
