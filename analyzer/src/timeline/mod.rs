//! The timeline: one HTML page that needs no network, or an SVG picture. The page's front end is in `analyzer/web`.
//!
//! ```text
//! rows ─ gather ─► a shelf per place ─ sketch ─► shapes within a budget ─ tracks ─► drawing ─ encode or picture
//! ```

mod activity;
mod budget;
mod captions;
mod counters;
mod drawing;
mod encode;
pub mod explorer;
mod gather;
pub mod insights;
mod kind;
pub(crate) mod lanes;
mod losses;
mod outline;
pub(crate) mod picture;
mod shape;
mod sketch;
mod tracks;

use std::io::{self, Write};

use roctape_collector::format::tables::Domain;

pub use self::budget::Budget;
use self::drawing::Drawing;
use crate::model::{Error, Result, Trace, Window};
use crate::units;

/// Each try to fit a page aims this much lower than the one before.
const MARGIN: f64 = 0.9;
/// Ends the tries where absurd times keep shapes apart for ever.
const LEAST_MARGIN: f64 = 0.01;

pub struct Timeline {
    events: u64,
    earlier_events: u64,
    warnings: Vec<String>,
    content: Content,
}

enum Content {
    Page {
        /// What [`encode::pack`] made.
        data: Vec<u8>,
        /// The side panel's answers.
        insights: String,
    },
    Picture(String),
}

impl Timeline {
    /// A page of the events that overlap `window`. Memory grows with the budget, not with the trace.
    pub fn build(trace: &Trace, window: Window, budget: Budget) -> Result<Self> {
        let mut drawing = Drawing::read(trace, window, budget)?;
        let room_bytes = encode::room_in(budget.max_bytes - budget.panel_bytes());
        let (mut margin, mut limit) =
            (1.0, if drawing.is_short_of_text() { "--max-size" } else { "--max-shapes" });
        // How well a trace compresses is known only afterwards.
        loop {
            trace.progress().check()?;
            let mut warnings = trace_warnings(trace, window);
            warnings.extend(drawing.merge_warnings(limit));
            // The page has a badge in place of the trace's first warning, that it is simulated.
            drawing.outline.warnings = warnings[usize::from(trace.is_simulated())..].to_vec();
            drawing.outline.warnings.extend(filter_note(trace));
            let needed_bytes = match encode::pack(&drawing, room_bytes) {
                Ok(data) => {
                    let (events, earlier_events) = (drawing.outline.events, drawing.earlier_events);
                    drop(drawing);
                    let insights = insights::pack(trace, window, budget.panel_bytes() as usize)?;
                    let content = Content::Page { data, insights };
                    return Ok(Self { events, earlier_events, warnings, content });
                }
                Err(needed_bytes) => needed_bytes,
            };
            if drawing.is_coarsest() || margin < LEAST_MARGIN {
                return Err(Error::Unmet(format!(
                    "the lanes of this trace do not fit in {} even with all their events merged: \
                     raise --max-size, or choose fewer with --rank, --gpu, --since and --until",
                    units::bytes(budget.max_bytes),
                )));
            }
            (margin, limit) = (margin * MARGIN, "--max-size");
            drawing.coarsen(trace, margin * room_bytes as f64 / needed_bytes as f64);
        }
    }

    /// The events on the page, merged or not.
    pub fn event_count(&self) -> u64 {
        self.events
    }

    /// Those of them that began before the window, and so belong to an earlier one.
    pub fn earlier_event_count(&self) -> u64 {
        self.earlier_events
    }

    /// What the page says is simulated, missing or merged.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        match &self.content {
            Content::Page { data, insights } => encode::write_page(data, insights, out),
            Content::Picture(svg) => out.write_all(svg.as_bytes()),
        }
    }
}

/// A lane that is missing must not pass for an idle GPU or thread.
fn trace_warnings(trace: &Trace, window: Window) -> Vec<String> {
    trace.judge(window);
    known_warnings(trace, window)
}

/// Those that what has been read so far shows.
fn known_warnings(trace: &Trace, window: Window) -> Vec<String> {
    let mut warnings = trace.warnings();
    warnings.extend(trace.clock_note());
    warnings.extend(trace.window_warning(window));
    for (domain, what) in
        [(Domain::Kernels, "kernels"), (Domain::Copies, "copies"), (Domain::Hip, "HIP calls")]
    {
        warnings.extend(trace.untraced_warnings(domain, what));
    }
    warnings
}

/// For a reader who did not see the command.
fn filter_note(trace: &Trace) -> Option<String> {
    let filter = trace.filter();
    let flags = [
        filter.ranks.as_ref().map(|_| "--rank".into()),
        filter.gpus.as_ref().map(|_| "--gpu".into()),
        filter.range.as_ref().map(|range| format!("--range {}", range.as_str())),
        filter.name.as_ref().map(|name| format!("--name {name}")),
    ];
    let flags: Vec<String> = flags.into_iter().flatten().collect();
    (!flags.is_empty())
        .then(|| format!("this is only the part of the trace chosen with {}", flags.join(" and ")))
}
