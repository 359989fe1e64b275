//! All the processes of one or more recordings.

use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use parking_lot::Mutex;
use roctape_collector::format::{Table, TraceFile, tables};

use super::filter::Sieve;
use super::readings::RepeatedSensors;
use super::stacks::Symbolizer;
use super::{Clock, Error, Filter, Process, Progress, Result, Scan, Window, clock, files, job};
use crate::classify::{Class, Classifier};

#[derive(Debug)]
pub struct Trace {
    pub(super) processes: Vec<Process>,
    start_ns: u64,
    span_ns: u64,
    clocks: Vec<Clock>,
    /// What is wrong with the set of files, not with any one.
    pub(super) problems: Vec<String>,
    /// The time that the chosen window takes.
    pub(super) chosen: Option<Window>,
    pub(super) sieve: Sieve,
    pub(super) symbolizer: Mutex<Symbolizer>,
    pub(super) repeated_sensors: OnceLock<RepeatedSensors>,
    classifier: Classifier,
    progress: Progress,
}

impl Trace {
    /// Opens files, and the traces in and under folders. Other tools' files are converted into
    /// temporary ones. Events stay on disk. The trace belongs to the [current](Progress::current) work.
    pub fn open(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let opened = files::open(paths);
        // A cancelled import would pass for a bad file.
        Progress::current().check()?;
        let (processes, mut problems) = opened?;
        let trace = Self::of_processes(processes)?;
        // Whoever names files has chosen them.
        if paths.iter().all(|path| path.as_ref().is_dir()) {
            problems.extend(job::problems(&trace.processes));
        }
        Ok(Self { problems, ..trace })
    }

    /// The same processes for the current work, with no filter, and without importing anything again.
    pub fn reopen(&self) -> Result<Self> {
        let files = self.processes.iter().map(|process| process.file.reopen()).collect::<Result<_, _>>()?;
        Ok(Self { problems: self.problems.clone(), ..Self::of_files(files)? })
    }

    /// For a report that is about no trace.
    pub fn none() -> &'static Self {
        static NONE: LazyLock<Trace> =
            LazyLock::new(|| Trace::of_files(Vec::new()).expect("nothing is read"));
        &NONE
    }

    pub(crate) fn of_files(files: Vec<TraceFile>) -> Result<Self> {
        Self::of_processes(files.into_iter().map(Process::load).collect::<Result<_>>()?)
    }

    fn of_processes(mut processes: Vec<Process>) -> Result<Self> {
        processes
            .sort_by_cached_key(|process| (process.rank(), process.host().map(String::from), process.pid()));
        for (index, process) in processes.iter_mut().enumerate() {
            process.index = index;
        }
        let (clocks, span_ns) = clock::align(&mut processes)?;
        Ok(Self {
            processes,
            start_ns: 0,
            span_ns,
            clocks,
            problems: Vec::new(),
            chosen: None,
            sieve: Sieve::default(),
            symbolizer: Mutex::default(),
            repeated_sensors: OnceLock::new(),
            classifier: Classifier::default(),
            progress: Progress::current(),
        })
    }

    /// Leaves out the processes of other ranks, and has scans skip the rows that the filter rejects.
    /// Trace time stays as it was. A rank, GPU or range that matches nothing is an error.
    pub fn filtered(mut self, filter: Filter) -> Result<Self> {
        if let Some(ranks) = &filter.ranks {
            let known: Vec<_> = self.processes.iter().filter_map(Process::rank).collect();
            self.processes.retain(|process| process.rank().is_some_and(|rank| ranks.contains(rank)));
            if self.processes.is_empty() {
                return Err(no_such("rank", known));
            }
            (0..).zip(&mut self.processes).for_each(|(index, process)| process.index = index);
        }
        if let Some(gpus) = &filter.gpus {
            let known: Vec<_> =
                self.processes.iter().flat_map(Process::gpu_indices).map(|(_, index)| index).collect();
            if !known.iter().any(|&index| gpus.contains(index)) {
                return Err(no_such("GPU", known));
            }
        }
        self.sieve = Sieve::new(&self, filter)?;
        Ok(self)
    }

    /// Keeps the trace time of an earlier opening, though `--keep` has let its first events go.
    pub(crate) fn on_time_base_of(mut self, earlier: &Self) -> Self {
        let origin_before = |process: &Process| {
            let recording = process.property(tables::key::RECORDING)?;
            let is_same = |other: &&Process| other.property(tables::key::RECORDING) == Some(recording);
            Some(earlier.processes.iter().find(is_same).filter(|_| earlier.event_count() > 0)?.origin_ns)
        };
        let shift_ns = |process: &Process| u64::try_from(process.origin_ns - origin_before(process)?).ok();
        let shift_ns = self.processes.iter().find_map(shift_ns);
        self.start_ns = shift_ns.unwrap_or(0);
        self.span_ns = self.span_ns.saturating_add(self.start_ns);
        for process in &mut self.processes {
            // New collectives may have moved its host's clock a little.
            let kept = origin_before(process).filter(|_| shift_ns.is_some());
            process.origin_ns = kept.unwrap_or(process.origin_ns - i128::from(self.start_ns));
        }
        self
    }

    /// When its first event starts: at 0, unless it is on an earlier opening's time base.
    pub(crate) fn start_ns(&self) -> u64 {
        self.start_ns
    }

    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Hands an open trace to another piece of work.
    pub fn with_progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    pub fn filter(&self) -> &Filter {
        &self.sieve.filter
    }

    pub fn with_classifier(self, classifier: Classifier) -> Self {
        Self { classifier, ..self }
    }

    pub fn classifier(&self) -> &Classifier {
        &self.classifier
    }

    /// A kernel's origin and operation, worked out on first use.
    pub fn kernel_class<'t>(&self, process: &'t Process, symbol: u64) -> &'t Class {
        static UNKNOWN: Class = Class { origin: None, operation: None };
        let classify = || self.classifier.classify(&process.kernel_name(symbol));
        process.symbols.get(&symbol).map_or(&UNKNOWN, |known| known.class.get_or_init(classify))
    }

    /// By rank, then host, then pid.
    pub fn processes(&self) -> &[Process] {
        &self.processes
    }

    /// Those of all the processes that were opened, whatever the filter.
    pub fn clocks(&self) -> &[Clock] {
        &self.clocks
    }

    /// From the start of the first event to the end of the last.
    pub fn span_ns(&self) -> u64 {
        self.span_ns
    }

    /// A table's rows by the segment headers.
    pub fn row_count(&self, table: &Table) -> u64 {
        self.processes.iter().map(|process| process.row_count(table)).sum()
    }

    pub fn event_count(&self) -> u64 {
        self.processes.iter().map(Process::event_count).sum()
    }

    /// Whether no process used ROCm.
    pub fn is_host_only(&self) -> bool {
        !self.processes.is_empty() && self.processes.iter().all(Process::is_host_only)
    }

    /// Whether any of it comes from the stand-in runtime. Every view must say so.
    pub fn is_simulated(&self) -> bool {
        self.processes.iter().any(Process::is_simulated)
    }

    /// A read of the rows of a table that the filter keeps, with no column until [`Scan::columns`] names some.
    pub fn scan(&self, table: &'static Table) -> Scan<'_> {
        Scan::new(self, table)
    }

    /// What a reader must know to trust a result. Ask after reading, which is what finds damage.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.is_simulated() {
            warnings.push(
                "this trace is simulated: it comes from roctape's stand-in runtime, not from a GPU".into(),
            );
        }
        warnings.extend(self.problems());
        warnings.extend(self.filter_warnings());
        warnings.extend(self.say_of_processes(Process::piece_notes));
        warnings.extend(self.symbol_warnings());
        warnings
    }

    /// How the way of recording has changed what the trace shows.
    pub(crate) fn filter_warnings(&self) -> Vec<String> {
        let mut warnings = self.say_of_processes(|process| {
            process.filter_warning().into_iter().chain(process.left_out_warnings()).collect()
        });
        warnings.extend(self.say_of_processes(|process| {
            let has_counters = process.property(tables::key::COUNTERS).is_some();
            let warning = "timings are serialised: under hardware counters a GPU runs one kernel at a time, \
                           with gaps between them. Take overlap, idle and host time from a run without counters";
            Vec::from_iter(has_counters.then(|| warning.into()))
        }));
        warnings
    }

    /// What is wrong with the set of files, which no process's rows tell.
    pub(crate) fn job_problems(&self) -> &[String] {
        &self.problems
    }

    /// The warnings about what is missing or doubtful.
    pub(crate) fn problems(&self) -> Vec<String> {
        let mut warnings = self.problems.clone();
        warnings.extend(self.say_of_processes(Process::problems));
        if self.event_count() == 0 {
            let was_paused = self.processes.iter().any(|process| !process.paused().is_empty());
            let cause = match was_paused {
                _ if self.processes.iter().any(Process::lacks_its_beginning) => {
                    "the pieces that are left have none"
                }
                true => "recording was paused whenever the program used the GPU",
                false if self.processes.iter().all(Process::is_imported) => {
                    "the files that were read have none"
                }
                false if self.is_host_only() => "the program did nothing that was asked for",
                false => "the program did not use the GPU while it was recorded",
            };
            warnings.push(format!("the trace holds no events: {cause}"));
        }
        warnings
    }

    /// The warning for a window that lies past the trace's end.
    pub fn window_warning(&self, window: Window) -> Option<String> {
        let span = crate::units::duration(self.span_ns);
        (window.since_ns > self.span_ns).then(|| format!("the window starts after the trace ends, at {span}"))
    }

    /// Warnings for the processes in which a domain was not traced. `what` names its events.
    pub fn untraced_warnings(&self, domain: tables::Domain, what: &str) -> Vec<String> {
        self.say_of_processes(|process| {
            // The trace's own warnings name the sources that were asked for in vain.
            let why = process.why_untraced(domain).filter(|_| !process.is_missing(domain));
            // A process without ROCm has no GPU work to miss.
            let why = why.filter(|_| domain.is_of_host() || !process.is_host_only());
            Vec::from_iter(why.map(|why| format!("{what} were not recorded: {why}")))
        })
    }

    /// Says each thing once, with whom it is true of, so that a thousand ranks give one line.
    pub(crate) fn say_of_processes(&self, say: impl Fn(&Process) -> Vec<String>) -> Vec<String> {
        let mut said: Vec<(String, &Process, u64)> = Vec::new();
        for process in &self.processes {
            for text in say(process) {
                match said.iter_mut().find(|(known, ..)| *known == text) {
                    Some((.., others)) => *others += 1,
                    None => said.push((text, process, 0)),
                }
            }
        }
        let sentence = |(text, first, others): (String, &Process, u64)| match others {
            _ if self.processes.len() == 1 => text,
            0 => format!("{}: {text}", first.title()),
            _ => format!("{} and {others} more: {text}", first.title()),
        };
        said.into_iter().map(sentence).collect()
    }
}

fn no_such(what: &str, mut known: Vec<u64>) -> Error {
    known.sort_unstable();
    known.dedup();
    Error::Unmet(match known.is_empty() {
        true => format!("the trace has no {what} with a number"),
        false => format!("the trace has no such {what}: it has {what} {}", job::listed(known.iter())),
    })
}
