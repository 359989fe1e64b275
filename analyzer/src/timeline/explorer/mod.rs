//! Answers the served page's questions about a trace of any size, in bounded memory.
//!
//! ```text
//! tape: segments ─ sheet ─► strands ─ runs ─► summaries of a few hundred events ─ atlas ─► tracks
//! question ─► runs narrower than a pixel, as they are ─┬─► reply
//!             the others ─ selection: read again ──────┘
//! ```

mod atlas;
mod details;
mod graphs;
mod growth;
mod labels;
mod overview;
mod question;
mod reel;
mod runs;
mod search;
mod selection;
mod shapes;
mod sheet;
mod statistics;
mod tape;
mod track;
mod workers;

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use self::atlas::Atlas;
use self::growth::Lookout;
use self::question::Ask;
pub use self::question::{Effort, Question};
use self::search::Matches;
use self::shapes::{Packed, Screen};
use super::counters::Counters;
use super::{encode, insights};
use crate::model::{Progress, Result, Trace, Window};

/// About 70 MiB. A trace with no more events than this has a run for each.
pub const DEFAULT_MAX_RUNS: u64 = 1_000_000;
/// A trace this small gets its counters at once, so that its lanes do not move after the first picture.
const PROMPT_COUNTER_EVENTS: u64 = 500_000;

pub struct Explorer {
    state: RwLock<State>,
    lookout: Mutex<Lookout>,
    /// That of the work that opened it.
    progress: Progress,
}

pub enum Reply {
    Json(Vec<u8>),
    /// The question's tracks have been renumbered.
    Stale,
}

struct State {
    atlas: Atlas,
    counters: Counters,
    /// Those of the last search.
    matches: Mutex<Option<Arc<Matches>>>,
    head: Head,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    /// It changes with the outline.
    revision: u64,
    /// It changes when tracks and events are renumbered.
    generation: u64,
    lacks_counters: bool,
    outline: Box<RawValue>,
}

/// The page that asks an explorer, at `ask` beside its own address, and its content security policy.
pub fn page() -> (String, String) {
    encode::served_page()
}

impl Explorer {
    /// Reads the events that overlap `window` once. Memory grows with `max_runs`, not with the trace.
    pub fn open(paths: Vec<PathBuf>, window: Window, max_runs: u64) -> Result<Self> {
        let lookout = Lookout::new(paths);
        let trace = Arc::new(Trace::open(&lookout.paths)?);
        let atlas = Atlas::new(Arc::clone(&trace), window, max_runs);
        let mut state =
            State { atlas, counters: Counters::default(), matches: None.into(), head: Head::default() };
        state.rebuild(trace)?;
        Ok(Self { state: state.into(), lookout: lookout.into(), progress: Progress::current() })
    }

    /// What the page says is simulated or missing.
    pub fn warnings(&self) -> Vec<String> {
        let atlas = &self.state.read_recursive().atlas;
        super::known_warnings(&atlas.trace, atlas.window)
    }

    fn trace(&self) -> Arc<Trace> {
        Arc::clone(&self.state.read_recursive().atlas.trace)
    }

    /// It fails soon after the [current](Progress::current) work is cancelled.
    pub fn answer(&self, Question { generation, ask }: Question) -> Result<Reply> {
        match ask {
            Ask::Outline { known } => {
                self.follow()?;
                Ok(json(&Some(&self.state.read_recursive().head).filter(|head| Some(head.revision) != known)))
            }
            Ask::Counters => self.add_counters().map(|()| json(&())),
            Ask::Insight { question, stretch } => {
                let (trace, mut window) = (self.trace(), self.state.read_recursive().atlas.window);
                // The time that was let go is no part of what is analysed.
                window.since_ns = window.since_ns.max(trace.start_ns()).min(window.until_ns);
                if let Some(stretch) = stretch.map(|(start_ns, end_ns)| question::window(start_ns, end_ns)) {
                    let inside = window.clip(stretch.since_ns, stretch.until_ns);
                    window = Window { since_ns: inside.start, until_ns: inside.end.max(inside.start) };
                }
                Ok(json(&insights::answer(&trace, window, &question)?))
            }
            ask => match self.state.read_recursive() {
                state if generation.is_some_and(|known| known != state.head.generation) => Ok(Reply::Stale),
                state => state.answer(ask),
            },
        }
    }

    /// Takes in what the files have gained, unless a scan is under way.
    fn follow(&self) -> Result<()> {
        let Some(mut lookout) = self.lookout.try_lock() else { return Ok(()) };
        let known = self.trace();
        let take_in = |paths: &[PathBuf]| {
            // Files that are gone can still be read as they were.
            let Ok(trace) = Trace::open(paths) else { return Ok(false) };
            let trace = Arc::new(trace.on_time_base_of(&known));
            let patience = std::time::Duration::from_millis(50);
            self.state.try_write_for(patience).map_or(Ok(false), |mut state| state.grow(trace).map(|()| true))
        };
        // It serves every page, so the one that happened to ask must not cancel it.
        self.progress.run(|| lookout.look(&known, take_in))
    }

    fn add_counters(&self) -> Result<()> {
        let state = self.state.read_recursive();
        let (trace, window) = (Arc::clone(&state.atlas.trace), state.atlas.window);
        let (generation, is_needed) = (state.head.generation, state.head.lacks_counters);
        drop(state);
        let Some(counters) = is_needed.then(|| graphs::read(&trace, window)).transpose()? else {
            return Ok(());
        };
        let mut state = self.state.write();
        if state.head.generation != generation {
            return Ok(());
        }
        state.counters.replace(counters);
        state.head.lacks_counters = !Arc::ptr_eq(&trace, &state.atlas.trace);
        self.progress.run(|| state.describe())
    }
}

impl State {
    fn rebuild(&mut self, trace: Arc<Trace>) -> Result<()> {
        self.head.generation += 1;
        self.counters = Counters::default();
        let (window, max_runs) = (self.atlas.window, self.atlas.max_runs);
        let empty = || Atlas::new(Arc::clone(&trace), window, max_runs);
        // The old one goes first, for its memory; and an empty one is left after an error.
        self.atlas = empty();
        *self.matches.get_mut() = None;
        let mut atlas = empty();
        atlas.grow(Arc::clone(&trace))?;
        self.atlas = atlas;
        trace.judge(window);
        self.note_change()
    }

    fn grow(&mut self, trace: Arc<Trace>) -> Result<()> {
        let continues = growth::continues(&self.atlas.trace, &trace);
        match continues && self.atlas.grow(Arc::clone(&trace)).unwrap_or(false) {
            true => self.note_change(),
            false => self.rebuild(trace),
        }
    }

    fn note_change(&mut self) -> Result<()> {
        *self.matches.get_mut() = None;
        self.head.lacks_counters = self.atlas.trace.event_count() > PROMPT_COUNTER_EVENTS;
        if !self.head.lacks_counters {
            self.counters.replace(graphs::read(&self.atlas.trace, self.atlas.window)?);
        }
        self.describe()
    }

    fn describe(&mut self) -> Result<()> {
        self.head.revision += 1;
        self.head.outline = to_raw_value(&self.atlas.outline(&self.counters)?).expect("it is plain data");
        Ok(())
    }

    fn answer(&self, ask: Ask) -> Result<Reply> {
        let Self { atlas, counters, .. } = self;
        let known = |tracks| question::numbers(tracks, atlas.tracks.len(), "track");
        Ok(match ask {
            Ask::Shapes { tracks, start_ns, end_ns, pixel_ns } => {
                let tracks = known(tracks)?;
                let screen = question::screen(tracks.len(), start_ns, end_ns, pixel_ns)?;
                let shapes = screen.map(|screen| atlas.shapes(&tracks, screen)).transpose()?;
                json(&Packed::new(&shapes.unwrap_or_default()))
            }
            Ask::Samples { counters: ids, start_ns, end_ns, pixel_ns } => {
                let ids = question::numbers(ids, counters.series.len(), "counter")?;
                let series = Vec::from_iter(ids.iter().map(|&id| &counters.series[id]));
                // A counter has a value between whole moments too.
                let screen = question::screen(ids.len(), start_ns.floor(), end_ns, pixel_ns.max(1.0))?;
                let samples = screen.map(|screen| atlas.samples(&series, screen)).transpose()?;
                json(&Vec::from_iter(ids.into_iter().zip(samples.unwrap_or_default())))
            }
            Ask::Details { track, id, start_ns, end_ns, events } => {
                let stretch =
                    Screen { start_ns: start_ns as u64, end_ns: end_ns.max(start_ns) as u64, pixel_ns: 1 };
                json(&atlas.details(known(vec![track])?[0], id, (events > 1).then_some(stretch))?)
            }
            Ask::Search { text, start_ns, track, backward } => {
                let text = question::search_text(&text)?;
                let last = self.matches.lock().clone().filter(|last| last.text == text);
                let matches = last.map_or_else(|| atlas.matches(text).map(Arc::new), Ok)?;
                *self.matches.lock() = Some(Arc::clone(&matches));
                json(&atlas.find(&matches, question::search_key(start_ns, track, backward), backward)?)
            }
            Ask::Statistics { tracks, start_ns, end_ns } => {
                json(&atlas.statistics(&known(tracks)?, question::window(start_ns, end_ns))?)
            }
            Ask::Outline { .. } | Ask::Counters | Ask::Insight { .. } => {
                unreachable!("the explorer answers these")
            }
        })
    }
}

fn json(reply: &impl Serialize) -> Reply {
    Reply::Json(serde_json::to_vec(reply).expect("a reply is plain data"))
}
