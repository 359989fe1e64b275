//! The timeline: one HTML page that needs no network. Its front end is in `analyzer/web`.
//!
//! ```text
//! rows ─ gather ─► a shelf per place ─ sketch ─► shapes within a budget ─ tracks ─► rows on the page ─ encode
//! ```

mod captions;
mod encode;
mod gather;
pub mod insights;
mod kind;
pub(crate) mod lanes;
mod outline;
mod shape;
mod sketch;
mod tracks;

use std::io::{self, Write};

use roctape_collector::format::tables::Domain;

use self::kind::Kind;
use self::outline::Outline;
use self::shape::{Shape, TextPool};
use self::tracks::{MAX_TRACKS, Tracks};
use crate::model::{Result, Trace, Window};
use crate::units;

/// The budget that gives a page of a few megabytes, which opens at once.
pub const DEFAULT_MAX_SHAPES: u32 = 500_000;

pub struct Timeline {
    outline: Outline,
    warnings: Vec<String>,
    tracks: Vec<Vec<Shape>>,
    texts: TextPool,
}

impl Timeline {
    /// Reads the events that overlap `window`. Memory grows with `max_shapes`, not with the trace.
    pub fn build(trace: &Trace, window: Window, max_shapes: u32) -> Result<Self> {
        let (mut sketched, shelves) = gather::gather(trace, window, max_shapes as usize)?;
        let mut outline = Outline::new(trace, window);
        let mut tracks = Tracks::default();
        for (place, shelf) in shelves {
            let added = tracks.add(std::mem::take(&mut sketched.shelves[shelf]));
            outline.add(&trace.processes()[place.process], place, added);
        }
        // Numbering the texts in the order of the page makes it the same on every run.
        sketched.texts.retain(tracks.tracks.iter_mut().flatten());

        let shapes = tracks.tracks.iter().flatten().filter(|shape| shape.caption.kind != Kind::Pause);
        let counts = shapes.map(|shape| shape.extent.events);
        outline.events = counts.clone().sum();
        let merged: u64 = counts.filter(|&events| events > 1).sum();

        let mut warnings = trace_warnings(trace, window);
        if sketched.cell_ns > 0 && merged > 0 {
            warnings.push(format!(
                "to keep the page small, {} of {} events are merged with their neighbours; events of {} or \
                 longer are not. To see each one, choose a stretch with --since and --until, or raise --max-shapes",
                units::count(merged),
                units::count(outline.events),
                units::duration(sketched.cell_ns.min(trace.span_ns().saturating_add(1))),
            ));
        }
        if tracks.overflowed {
            warnings.push(format!(
                "where more than {MAX_TRACKS} events overlap in a lane, the rest are merged in its last row"
            ));
        }
        // The page has a badge in place of the trace's first warning, that it is simulated.
        outline.warnings = warnings[usize::from(trace.is_simulated())..].to_vec();
        Ok(Self { outline, warnings, tracks: tracks.tracks, texts: sketched.texts })
    }

    /// The events on the page, merged or not.
    pub fn event_count(&self) -> u64 {
        self.outline.events
    }

    /// What the page says is simulated, missing or merged.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub fn write_html(&self, out: &mut impl Write) -> io::Result<()> {
        encode::write_page(&self.outline, &self.tracks, &self.texts, out)
    }
}

/// A lane that is missing must not pass for an idle GPU or thread.
fn trace_warnings(trace: &Trace, window: Window) -> Vec<String> {
    trace.judge(window);
    let mut warnings = trace.warnings();
    warnings.extend(trace.window_warning(window));
    for (domain, what) in
        [(Domain::Kernels, "kernels"), (Domain::Copies, "copies"), (Domain::Hip, "HIP calls")]
    {
        warnings.extend(trace.untraced_warnings(domain, what));
    }
    warnings
}
