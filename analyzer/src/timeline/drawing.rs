//! A window's shapes in their rows, and its counters: what a page and a picture are both made from.

use std::collections::BTreeMap;
use std::ops::Range;

use super::budget::Budget;
use super::counters::Counters;
use super::gather::{Gathered, gather};
use super::kind::Kind;
use super::lanes::Place;
use super::outline::Outline;
use super::shape::{Shape, TextPool};
use super::sketch::{ShelfId, Sketch, Sketched};
use super::tracks::{self, Tracks};
use super::{activity, losses};
use crate::model::{Result, Trace, Window};
use crate::units;

pub(super) struct Drawing {
    pub outline: Outline,
    pub counters: Counters,
    /// The events that began before the window and reach into it.
    pub earlier_events: u64,
    tracks: Tracks,
    /// Its shelves are empty: their shapes are in the tracks.
    sketched: Sketched,
    shelves: BTreeMap<Place, ShelfId>,
    shelf_tracks: Vec<(ShelfId, Range<usize>)>,
    trace_span_ns: u64,
}

impl Drawing {
    pub fn read(trace: &Trace, window: Window, budget: Budget) -> Result<Self> {
        let sketch = Sketch::new(budget.max_shapes as usize, budget.text_bytes());
        let Gathered { sketched, shelves, earlier_events } = gather(trace, window, sketch)?;
        let mut outline = Outline::new(trace, window);
        let counters = Counters::read(trace, window, budget.max_samples())?;
        counters.describe(trace, &mut outline);
        losses::add_to(&mut outline, trace, window)?;
        let mut drawing = Self {
            outline,
            counters,
            earlier_events,
            tracks: Tracks::default(),
            sketched,
            shelves,
            shelf_tracks: Vec::new(),
            trace_span_ns: trace.span_ns(),
        };
        drawing.lay_out(trace);
        drawing.outline.events = drawing.event_counts().sum();
        drawing.outline.activity = activity::of_tracks(&drawing.outline, drawing.tracks());
        Ok(drawing)
    }

    pub fn tracks(&self) -> &[Vec<Shape>] {
        &self.tracks.tracks
    }

    pub fn texts(&self) -> &TextPool {
        &self.sketched.texts
    }

    /// Every event at least this long has a shape of its own.
    pub fn cell_ns(&self) -> u64 {
        self.sketched.cell_ns.min(self.trace_span_ns.saturating_add(1))
    }

    pub fn is_short_of_text(&self) -> bool {
        self.sketched.is_short_of_text
    }

    /// Whether nothing is left to merge.
    pub fn is_coarsest(&self) -> bool {
        self.shape_count() <= self.shelves.len() && self.counters.is_coarsest()
    }

    /// Merges until at most this share of the shapes and samples is left.
    pub fn coarsen(&mut self, trace: &Trace, share: f64) {
        let max_shapes = (self.shape_count() as f64 * share) as usize;
        let mut tracks = std::mem::take(&mut self.tracks.tracks);
        let mut sketched = std::mem::take(&mut self.sketched);
        for (shelf, own) in self.shelf_tracks.drain(..) {
            sketched.shelves[shelf] = tracks[own].iter_mut().flat_map(std::mem::take).collect();
        }
        self.sketched = sketched.reduced_to(max_shapes.max(self.shelves.len()));
        self.counters.reduce_to((self.counters.sample_count() as f64 * share) as usize);
        self.lay_out(trace);
    }

    /// `limit` is the flag that would leave more apart.
    pub fn merge_warnings(&self, limit: &str) -> Vec<String> {
        let merged: u64 = self.event_counts().filter(|&events| events > 1).sum();
        let duration = |cell_ns: u64| units::duration(cell_ns.min(self.trace_span_ns.saturating_add(1)));
        let advice = format!(
            "To see each one, choose a stretch with --since and --until, raise {limit}, or use `roctape view`"
        );
        let counters = self.counters.widest_cell_ns().map(|cell_ns| {
            format!(
                "a counter's changes within {} are merged into their least, greatest and last",
                duration(cell_ns)
            )
        });
        let mut warnings = Vec::new();
        if self.sketched.cell_ns > 0 && merged > 0 {
            warnings.push(format!(
                "to keep the page small, {} of {} events are merged with their neighbours; events of {} or \
                 longer are not{}. {advice}",
                units::count(merged),
                units::count(self.outline.events),
                duration(self.sketched.cell_ns),
                counters.map(|counters| format!("; {counters}")).unwrap_or_default(),
            ));
        } else if let Some(counters) = counters {
            warnings.push(format!("to keep the page small, {counters}. {advice}"));
        }
        warnings.extend(self.overflow_warning());
        warnings
    }

    pub fn overflow_warning(&self) -> Option<String> {
        self.tracks.overflowed.then(tracks::overflow_warning)
    }

    fn lay_out(&mut self, trace: &Trace) {
        for group in &mut self.outline.groups {
            group.lanes.clear();
            group.pauses.clear();
        }
        for (&place, &shelf) in &self.shelves {
            let added = self.tracks.add(std::mem::take(&mut self.sketched.shelves[shelf]));
            self.outline.add(&trace.processes()[place.process], place, added.clone());
            self.shelf_tracks.push((shelf, added));
        }
        // Numbering the texts in the order of the page makes it the same on every run.
        self.sketched.texts.retain(self.tracks.tracks.iter_mut().flatten());
    }

    fn shape_count(&self) -> usize {
        self.tracks().iter().map(Vec::len).sum()
    }

    fn event_counts(&self) -> impl Iterator<Item = u64> {
        let shapes = self.tracks().iter().flatten().filter(|shape| shape.caption.kind != Kind::Pause);
        shapes.map(|shape| shape.extent.events)
    }
}
