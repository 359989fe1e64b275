//! Windows: numbered stretches of the recording, each with its own domains and filters. At most one is open.

pub mod range;

use roctape_collector::control::{Domains, WindowStatus};
use roctape_collector::filters::CaptureFilters;
use roctape_collector::format::tables::{CaptureWindow, Opener};
use roctape_collector::live::{Session, now_ns};
use roctape_collector::options::Options;

use crate::control;
use crate::process;
use crate::recorder::{self, Registry};

/// What is asked of a window.
pub struct Request {
    pub opener: Opener,
    pub domains: Domains,
    /// In place of those that the program was launched with.
    pub filters: Option<CaptureFilters>,
    pub closes_ns: Option<u64>,
}

struct Window {
    row: CaptureWindow,
    domains: Domains,
    closes_ns: Option<u64>,
}

impl Window {
    fn define(&self, session: &Session) {
        let domains = self.domains.to_string();
        session.define(|texts| CaptureWindow { domains: texts.add(&domains), ..self.row });
    }
}

/// Lives in the recorder's registry.
pub struct Windows {
    /// `None` before the process is prepared, and once the SDK is about to be taken down.
    options: Option<&'static Options>,
    /// The open one, or else the last.
    latest: Option<Window>,
    /// What the schedule counts from, and the last of its windows that was due.
    origin_ns: u64,
    last_slot: u64,
    ranges: range::Ranges,
}

impl Windows {
    pub const fn new() -> Self {
        Self { options: None, latest: None, origin_ns: 0, last_slot: 0, ranges: range::Ranges::new() }
    }

    fn open(&self) -> Option<&Window> {
        self.latest.as_ref().filter(|window| window.row.end_ns.is_none())
    }

    /// Tells a session that has just begun.
    pub fn announce(&self, session: &Session) {
        self.open().inspect(|window| window.define(session));
    }

    pub fn status(&self) -> Option<WindowStatus> {
        let Window { row, domains, closes_ns } = self.latest.as_ref()?;
        let (now_ns, is_open) = (now_ns(), row.end_ns.is_none());
        Some(WindowStatus {
            number: row.id,
            is_open,
            opened_by: row.opened_by.map_or("", Opener::name).into(),
            duration_ns: row.end_ns.unwrap_or(now_ns).saturating_sub(row.start_ns),
            remaining_ns: closes_ns.filter(|_| is_open).map(|closes_ns| closes_ns.saturating_sub(now_ns)),
            domains: *domains,
        })
    }

    /// The SDK's contexts must not be touched from now on. An open window lasts to the end of the trace.
    pub fn end(&mut self) {
        let Some(options) = self.options.take().filter(|_| self.latest.is_none()) else { return };
        if recorder::own_session().is_none() || control::is_over() {
            return;
        }
        if let Some(name) = &options.range {
            let count = self.ranges.occurrences;
            tracing::warn!(
                "no window opened in process {}: it had {count} of the range {name:?}",
                std::process::id()
            );
        } else if !options.schedule.is_empty() {
            tracing::warn!(
                "no window opened in process {}: it did not use the GPU while one was due",
                std::process::id()
            );
        }
    }
}

const TOO_LATE: &str = "its recording has ended";

impl Registry {
    pub fn begin_windows(&mut self, options: &'static Options) {
        self.windows.options = Some(options);
        if let Some(name) = &options.range {
            range::watch(name);
        }
        if !options.schedule.is_empty() {
            self.windows.origin_ns = process::start_ns();
            self.keep_time();
        }
    }

    /// A forked child counts ranges and numbers their windows by itself. It has only the forking thread.
    pub fn restart_ranges_after_fork(&mut self) {
        let is_inside = self.windows.ranges.restart_after_fork();
        let Self { switches, windows, .. } = self;
        let is_open = windows.open().is_some();
        match windows.latest.as_mut().filter(|window| window.row.opened_by == Some(Opener::Range)) {
            Some(window) if is_open && is_inside => window.row.id = 1,
            Some(_) => {
                windows.latest = None;
                switches.forget_window();
            }
            None => {}
        }
    }

    fn window_options(&self) -> Result<&'static Options, &'static str> {
        self.windows.options.filter(|_| !control::is_over()).ok_or(TOO_LATE)
    }

    pub fn open_window(&mut self, request: Request) -> Result<(), String> {
        self.window_options()?;
        if let Some(open) = self.windows.open() {
            return Err(format!("window {} is open: stop it first", open.row.id));
        }
        let Request { opener, domains, filters, closes_ns } = request;
        let is_partial = domains != self.armed();
        let Self { switches, filters: in_force, windows, .. } = self;
        let start_ns = switches.open_window(if is_partial { domains } else { Domains::ALL }, || {
            if let Some(own) = &filters {
                in_force.apply_own(own);
            }
        });
        let next = windows.latest.as_ref().map_or(1, |last| last.row.id + 1);
        // A rank that is late for the first windows gives the others the numbers that its peers do.
        let id = if opener == Opener::Schedule { next.max(windows.last_slot) } else { next };
        let row = CaptureWindow { id, start_ns, end_ns: None, opened_by: Some(opener), domains: None };
        let window = windows.latest.insert(Window { row, domains, closes_ns });
        recorder::running_session().inspect(|session| window.define(session));
        Ok(())
    }

    /// With `stops`, nothing is recorded until the next window. Without, recording is as it was before this one.
    pub fn close_window(&mut self, stops: bool) -> Result<(), &'static str> {
        let options = self.window_options()?;
        let Self { switches, filters, windows, .. } = self;
        let open = windows.latest.as_mut().filter(|window| window.row.end_ns.is_none());
        let end_ns = switches.close_window(stops, || filters.apply(&options.filters));
        if let Some(window) = open {
            window.row.end_ns = Some(end_ns);
            recorder::running_session().inspect(|session| window.define(session));
        }
        Ok(())
    }

    /// Closes and opens what is due. Returns when to look again, if ever.
    pub fn keep_time(&mut self) -> Option<u64> {
        let schedule = &self.window_options().ok()?.schedule;
        let closes_ns = |windows: &Windows| windows.open().and_then(|open| open.closes_ns);
        if closes_ns(&self.windows).is_some_and(|closes_ns| closes_ns <= now_ns()) {
            self.close_window(false).ok()?;
        }
        let origin_ns = self.windows.origin_ns;
        let elapsed_ns = now_ns().saturating_sub(origin_ns);
        let on_the_clock = |since_ns: u64| origin_ns.checked_add(since_ns).filter(|_| since_ns < u64::MAX);
        let Some(slot) = schedule.current_or_next(elapsed_ns) else { return closes_ns(&self.windows) };
        let has_begun = slot.start_ns <= elapsed_ns;
        if has_begun && slot.number > self.windows.last_slot {
            // The last one may have run out since the clock was first read.
            if self.windows.open().is_some_and(|open| open.row.opened_by == Some(Opener::Schedule)) {
                self.close_window(false).ok()?;
            }
            self.windows.last_slot = slot.number;
            let closes_ns = on_the_clock(slot.end_ns);
            // One that is due while another is open is passed over.
            let _ = self.open_window(Request {
                opener: Opener::Schedule,
                domains: self.armed(),
                filters: None,
                closes_ns,
            });
        }
        let next_ns = on_the_clock(if has_begun { slot.end_ns } else { slot.start_ns });
        next_ns.into_iter().chain(closes_ns(&self.windows)).min()
    }
}
