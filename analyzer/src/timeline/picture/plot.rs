//! Draws shapes and counters, in a size that follows the pixels and not the events.

use std::collections::BTreeMap;

use super::axis::Axis;
use super::legend::Entry;
use super::paint::{self, Paint};
use super::svg::{Font, Svg};
use crate::timeline::counters::Sample;
use crate::timeline::drawing::Drawing;
use crate::timeline::kind::Kind;
use crate::timeline::outline::Counter;
use crate::timeline::shape::{Caption, Shape};

pub const ROW_HEIGHT: f64 = 20.0;
const LABEL_SIZE: f64 = 11.0;
const LABEL_INSET: f64 = 4.0;

pub struct Plot<'a> {
    pub drawing: &'a Drawing,
    pub axis: &'a Axis,
    pub legend: &'a [Entry],
    /// Narrower shapes that begin in the same column of this many pixels are merged.
    pub grain: f64,
    /// The events drawn so far that share their shape.
    pub merged_events: u64,
}

impl<'a> Plot<'a> {
    pub fn track(&mut self, svg: &mut Svg, track: usize, y: f64) {
        let (top, height) = (y + 1.0, ROW_HEIGHT - 2.0);
        let (mut paths, mut labels) = (BTreeMap::<_, String>::new(), Svg::default());
        for run in self.runs(track) {
            let (first, last) = (&run[0].extent, &run[run.len() - 1].extent);
            let events: u64 = run.iter().map(|shape| shape.extent.events).sum();
            self.merged_events += if events > 1 { events } else { 0 };
            // The shape under the middle lends its colour, so colours appear in proportion to their time.
            let middle_ns = first.start_ns.midpoint(last.end_ns);
            let caption = &run[run.partition_point(|shape| shape.extent.end_ns < middle_ns)].caption;
            let name = self.drawing.texts().text(caption.name);
            let Paint { fill, text } = self.paint(caption);
            let (x, width) = self.place(run);
            let busy_ns: f64 = run.iter().map(|shape| shape.extent.busy_ns as f64).sum();
            let filled = (busy_ns / (width * self.axis.pixel_ns())).min(1.0);
            let (outline, opacity) = if caption.kind == Kind::Mark {
                (format!("M{x:.1} {}l4 5-4 5-4-5z", top + 4.0), 100)
            } else {
                // A gap tells neighbours of one colour apart.
                let width = if events == 1 && width > 4.0 { width - 0.6 } else { width };
                (
                    format!("M{x:.1} {top}h{width:.1}v{height}h-{width:.1}z"),
                    opacity_percent(caption.kind, filled),
                )
            };
            paths.entry((fill, opacity)).or_default().push_str(&outline);
            if events == 1 {
                let (x, room) = match caption.kind {
                    Kind::Mark => (x + 3.0, self.next_x(track, last.end_ns) - x - 7.0),
                    _ => (x, width),
                };
                let font =
                    Font::new(LABEL_SIZE, if caption.kind == Kind::Mark { paint::TEXT } else { &text });
                labels.text(x + LABEL_INSET, y + ROW_HEIGHT / 2.0, room - 2.0 * LABEL_INSET, font, name);
            }
        }
        for ((fill, opacity), outlines) in paths {
            let opacity = f64::from(opacity) / 100.0;
            svg.element(format_args!(r#"<path fill="{fill}" fill-opacity="{opacity}" d="{outlines}"/>"#));
        }
        svg.0.push_str(&labels.0);
    }

    /// Hatches the pauses of `tracks` from `top` to `bottom`.
    pub fn pauses(&self, svg: &mut Svg, tracks: &[usize], top: f64, bottom: f64) {
        let places = tracks.iter().flat_map(|&track| self.runs(track)).map(|run| self.place(run));
        let height = bottom - top;
        let outlines: String =
            places.map(|(x, width)| format!("M{x:.1} {top}h{width:.1}v{height}h-{width:.1}z")).collect();
        if !outlines.is_empty() {
            svg.element(format_args!(r#"<path fill="url(#paused)" d="{outlines}"/>"#));
        }
    }

    /// A step graph, in which a column is as high as the greatest value that it had.
    pub fn counter(&self, svg: &mut Svg, counter: &Counter, top: f64, bottom: f64) {
        let (low, high) = (counter.min.min(0.0), counter.max.max(0.0));
        let y = |value: f64| {
            let share = (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0).max(f64::MIN_POSITIVE);
            bottom - share * (bottom - top)
        };
        let samples = &self.drawing.counters.series[counter.id].samples;
        let Some(first) = samples.first() else { return };
        let mut steps = format!("M{:.1} {:.1}", self.axis.x(first.time_ns), y(0.0));
        let mut level = 0.0;
        let mut step = |x: f64, value: f64| {
            if std::mem::replace(&mut level, value) != value {
                steps += &format!("H{x:.1}V{:.1}", y(value));
            }
        };
        let mut runs =
            samples.chunk_by(|one, next| self.column(one.time_ns) == self.column(next.time_ns)).peekable();
        while let Some(run) = runs.next() {
            let mut all: Sample = run[0];
            run.iter().for_each(|&sample| all.absorb(sample));
            let x = self.axis.x(all.time_ns);
            let next_x = runs.peek().map_or(self.axis.right, |next| self.axis.x(next[0].time_ns));
            step(x, all.max);
            if x + self.grain < next_x {
                step(x + self.grain, all.last);
            }
        }
        let (right, zero, fill) = (self.axis.right, y(0.0), paint::GPU);
        svg.element(format_args!(
            r#"<path fill="{fill}" fill-opacity="0.45" d="{steps}H{right}V{zero:.1}z"/>"#
        ));
    }

    fn paint(&self, caption: &Caption) -> Paint {
        let texts = self.drawing.texts();
        // Different kernels may have the same label.
        let signature = caption.fields.first().filter(|word| caption.kind.has_full_name() && word.0 > 0);
        let full_name = texts.text(*signature.unwrap_or(&caption.name));
        let place = self.legend.iter().position(|entry| entry.full_name == full_name);
        match place.filter(|_| caption.kind == Kind::Kernel) {
            Some(place) => Paint::in_legend(place),
            None => Paint::of(caption.kind, texts.text(caption.name)),
        }
    }

    /// A track's shapes, in the runs that are drawn as one.
    fn runs(&self, track: usize) -> Vec<&'a [Shape]> {
        let is_narrow = |shape: &Shape| {
            self.axis.x(shape.extent.end_ns) - self.axis.x(shape.extent.start_ns) < self.grain
        };
        let column = |shape: &Shape| is_narrow(shape).then(|| self.column(shape.extent.start_ns));
        self.drawing.tracks()[track]
            .chunk_by(|one, next| column(one).is_some() && column(one) == column(next))
            .collect()
    }

    fn column(&self, time_ns: u64) -> u64 {
        (self.axis.x(time_ns) / self.grain) as u64
    }

    /// Its left edge, and a width at which it can be seen.
    fn place(&self, run: &[Shape]) -> (f64, f64) {
        let x = self.axis.x(run[0].extent.start_ns);
        (x, (self.axis.x(run[run.len() - 1].extent.end_ns) - x).max(1.0))
    }

    /// Where the first shape after this time begins.
    fn next_x(&self, track: usize, time_ns: u64) -> f64 {
        let shapes = &self.drawing.tracks()[track];
        let next = shapes.get(shapes.partition_point(|shape| shape.extent.start_ns <= time_ns));
        next.map_or(self.axis.right, |shape| self.axis.x(shape.extent.start_ns))
    }
}

/// In five steps, so that shapes share paths. The host's colours are pale to begin with.
fn opacity_percent(kind: Kind, filled: f64) -> u8 {
    let step = if kind.is_gpu_work() { 15 } else { 6 };
    100 - step * (4.0 * (1.0 - filled)).round() as u8
}
