//! The windows that were opened while a program was recorded, and the choice of one of them.

use std::collections::BTreeMap;
use std::ops::Range;

use roctape_collector::control::Domains;
use roctape_collector::format::tables::{self, Domain, Kernel, Opener, Transfer};
use roctape_collector::format::{Cell, Row, Table};

use super::{Error, Process, Result, Trace, Window, is_clipped, listed};

/// How far before its launch a kernel is still looked for, where the clocks disagree.
const CLOCK_SLACK_NS: u64 = 1_000_000_000;

#[derive(Clone, Debug)]
pub struct CaptureWindow {
    pub number: u64,
    /// By its process's clock. It ends at `u64::MAX` if it never closed.
    pub during: Range<u64>,
    pub opened_by: Option<Opener>,
    pub domains: Domains,
    /// Its beginning was let go with the earlier pieces.
    pub is_cut: bool,
}

impl CaptureWindow {
    /// The columns that [`Self::sift`] reads; none for a table that holds no events.
    pub(super) fn needs(table: &Table) -> Vec<usize> {
        let is_event = table.shape.has_time() && tables::EVENTS.iter().any(|event| event.id == table.id);
        match table.columns.iter().position(|column| column.name == "launch_ns") {
            _ if !is_event => vec![],
            Some(launch) => vec![0, launch],
            None if is_clipped(table) => vec![0, 1],
            None => vec![0],
        }
    }

    /// GPU work belongs to the window that it was enqueued in, a range to all that it reaches, and the rest to where it began.
    pub(super) fn sift(&self, table: &Table, columns: &[Vec<u64>], kept: &mut [bool]) {
        let needed = Self::needs(table);
        let edges = Window { since_ns: self.during.start, until_ns: self.during.end };
        for (row, kept) in kept.iter_mut().enumerate().filter(|_| !needed.is_empty()) {
            let start_ns = columns[0][row];
            *kept &= match needed.get(1).map(|&position| columns[position][row]) {
                Some(duration) if is_clipped(table) => {
                    edges.overlaps(start_ns, start_ns.saturating_add_signed(i64::from_word(duration).max(0)))
                }
                launch => edges.contains(launch.and_then(Cell::from_word).unwrap_or(start_ns)),
            };
        }
    }
}

impl Process {
    pub(super) fn load_windows(&mut self) -> Result<()> {
        let (mut windows, kept_since_ns) = (BTreeMap::new(), self.cut_ns.unwrap_or(0));
        self.each_row(|_, row: tables::CaptureWindow, texts| {
            let domains = Domains::of_known_names(texts.get(row.domains).unwrap_or_default());
            let during = row.start_ns..row.end_ns.unwrap_or(u64::MAX).max(row.start_ns);
            let (number, is_cut) = (row.id, row.start_ns < kept_since_ns);
            windows
                .insert(number, CaptureWindow { number, during, opened_by: row.opened_by, domains, is_cut });
        })?;
        // Every piece repeats the latest window, even if all that it held is gone.
        let is_gone = |window: &CaptureWindow| window.is_cut && window.during.end <= kept_since_ns;
        let (gone, kept): (Vec<_>, Vec<_>) = windows.into_values().partition(is_gone);
        let before_cut =
            kept.first().filter(|first| first.is_cut).map(|first| first.number.saturating_sub(1));
        self.last_lost_window = gone.last().map(|last| last.number).or(before_cut).unwrap_or(0);
        self.windows = kept;
        Ok(())
    }

    pub(super) fn cut_window_note(&self) -> Option<String> {
        let cut = self.windows.first().filter(|window| window.is_cut)?;
        Some(format!("window {} is cut: its beginning was let go, and only the rest is counted", cut.number))
    }

    /// Says which windows went with the earlier pieces.
    pub(super) fn lost_windows_note(&self) -> Option<String> {
        match self.last_lost_window {
            0 => None,
            1 => Some("window 1 was let go with the earlier pieces".into()),
            last => Some(format!("windows 1 to {last} were let go with the earlier pieces")),
        }
    }

    /// The windows that left out a domain which the process was launched with.
    pub(super) fn windows_without(&self, domain: Domain) -> impl Iterator<Item = &CaptureWindow> {
        let is_offered = |source: &super::Source| source.state != Some(tables::SourceState::Unavailable);
        let windows = if self.sources.get(&domain).is_some_and(is_offered) { &self.windows[..] } else { &[] };
        windows.iter().filter(move |window| !window.domains.contains(domain))
    }

    /// Why a domain has no events, if that is because no window that is looked at took it.
    pub(super) fn why_left_out(&self, domain: Domain, rows: u64) -> Option<String> {
        let first = self.windows_without(domain).next()?;
        match self.has_chosen_window {
            true => Some(format!("window {} left them out", first.number)),
            false => (rows == 0 && self.windows_without(domain).count() == self.windows.len())
                .then(|| "every window left them out".into()),
        }
    }

    /// Such a trace is whole, and yet it does not hold all that happened.
    pub(super) fn left_out_warnings(&self) -> Vec<String> {
        let mut by_windows = BTreeMap::<Vec<u64>, Vec<Domain>>::new();
        for &domain in self.sources.keys() {
            by_windows
                .entry(self.windows_without(domain).map(|window| window.number).collect())
                .or_default()
                .push(domain);
        }
        let sentence = |(numbers, domains): (Vec<u64>, Vec<Domain>)| {
            let noun = if numbers.len() == 1 { "window" } else { "windows" };
            format!("{noun} {} did not record {}", listed(numbers.iter()), Domains::from_iter(domains))
        };
        by_windows.into_iter().filter(|(numbers, _)| !numbers.is_empty()).map(sentence).collect()
    }

    /// The window that [`Trace::in_window`] chose.
    pub(super) fn chosen_window(&self) -> Option<&CaptureWindow> {
        self.windows.first().filter(|_| self.has_chosen_window)
    }
}

impl Trace {
    /// Leaves out the processes that have no such window, and has scans skip what lies outside each one's own edges.
    /// Trace time stays as it was.
    pub fn in_window(mut self, number: u64) -> Result<Self> {
        let is_chosen = |window: &CaptureWindow| window.number == number;
        let has_it = |process: &Process| process.windows.iter().any(is_chosen);
        let lacking = self.processes.iter().filter(|process| !has_it(process)).count();
        if lacking == self.processes.len() {
            let losers =
                self.processes.iter().filter(|process| (1..=process.last_lost_window).contains(&number));
            if let Some(note) = losers.filter_map(Process::lost_windows_note).next() {
                return Err(Error::Unmet(format!("{note}: a larger --keep or a snapshot saves a window")));
            }
            let all = self.processes.iter().flat_map(|process| &process.windows).map(|window| window.number);
            return Err(Error::Unmet(match all.clone().min().zip(all.max()) {
                None => {
                    "the trace has no windows: `roctape ctl` and `record --duration` or `--range` make them"
                        .into()
                }
                Some((first, last)) => format!(
                    "the trace has no window {number}: its first is {first} and its last {last}, and `roctape report windows` lists them"
                ),
            }));
        }
        if lacking > 0 {
            let processes = crate::units::counted(lacking as u64, "process has", "processes have");
            self.problems.push(format!("{processes} no window {number}"));
        }
        self.processes.retain(has_it);
        for (index, process) in self.processes.iter_mut().enumerate() {
            process.windows.retain(is_chosen);
            let edges = &process.windows[0].during;
            process.capture_filters.retain(|filter| filter.during.contains(&edges.start));
            (process.index, process.has_chosen_window) = (index, true);
        }
        self.chosen = Some(self.time_of_chosen_window()?);
        Ok(self)
    }

    /// Whether a window that is looked at left the domain out.
    pub fn has_window_without(&self, domain: Domain) -> bool {
        self.processes.iter().any(|process| process.windows_without(domain).next().is_some())
    }

    pub fn lost_windows_warnings(&self) -> Vec<String> {
        self.say_of_processes(|process| Vec::from_iter(process.lost_windows_note()))
    }

    pub fn has_chosen_window(&self) -> bool {
        self.chosen.is_some()
    }

    /// The part of a stretch of time that the chosen window takes, if one was chosen.
    pub fn narrowed(&self, window: Window) -> Window {
        let Range { start, end } = self.chosen.unwrap_or(Window::ALL).clip(window.since_ns, window.until_ns);
        Window { since_ns: start, until_ns: end }
    }

    /// From the first of its edges to the last, and on to the end of the GPU work that was enqueued between them.
    fn time_of_chosen_window(&self) -> Result<Window> {
        let and = |a: Window, b: Window| Window {
            since_ns: a.since_ns.min(b.since_ns),
            until_ns: a.until_ns.max(b.until_ns),
        };
        let of = |process: &Process, Range { start, end }: Range<u64>| Window {
            since_ns: process.trace_ns(start),
            until_ns: if end == u64::MAX {
                end
            } else {
                process.trace_ns(end).max(process.trace_ns(start).saturating_add(1))
            },
        };
        let edges = self.processes.iter().map(|process| of(process, process.windows[0].during.clone()));
        let mut time = edges.reduce(and).unwrap_or(Window::ALL);
        let onward = Window { since_ns: time.since_ns.saturating_sub(CLOCK_SLACK_NS), ..Window::ALL };
        for table in [Kernel::TABLE, Transfer::TABLE] {
            let scan = self.scan(table).starting_in(onward).columns(&["start_ns", "duration_ns"]);
            let widen = |time: &mut Window, batch: &super::Batch| {
                for (start_ns, duration_ns) in
                    batch.column::<u64>("start_ns").zip(batch.column::<i64>("duration_ns"))
                {
                    *time = and(
                        *time,
                        of(batch.process, start_ns..start_ns.saturating_add_signed(duration_ns.max(0))),
                    );
                }
            };
            time = scan.fold(|| time, widen)?.into_iter().fold(time, and);
        }
        Ok(time)
    }
}
