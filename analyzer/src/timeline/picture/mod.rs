//! The timeline as an SVG picture, for a slide.

mod axis;
mod choice;
mod legend;
pub(crate) mod paint;
mod plot;
mod sheet;
pub(crate) mod svg;

use self::axis::Axis;
use self::choice::{Band, Choice};
use self::plot::Plot;
use self::sheet::{LABELS_WIDTH, MARGIN, Sheet};
use super::drawing::Drawing;
use super::{Budget, Content, Timeline, filter_note, trace_warnings};
use crate::model::{Error, Result, Trace, Window};
use crate::units;

impl Timeline {
    /// A picture of the events that overlap `window`, `width` pixels wide.
    pub fn picture(trace: &Trace, window: Window, budget: Budget, width: u32) -> Result<Self> {
        let drawing = Drawing::read(trace, window, budget)?;
        let (outline, choice) = (&drawing.outline, Choice::new(&drawing));
        let legend = legend::top_kernels(trace, window)?;
        let axis =
            Axis { span: outline.span(), left: MARGIN + LABELS_WIDTH, right: f64::from(width) - MARGIN };
        let about_trace = trace_warnings(trace, window);
        for grain in (0..=width.ilog2()).map(|power| f64::from(1 << power)) {
            let mut plot = Plot { drawing: &drawing, axis: &axis, legend: &legend, grain, merged_events: 0 };
            let mut sheet = Sheet::new(&axis);
            sheet.heading(outline);
            choice.groups.iter().for_each(|(group, bands)| sheet.group(&mut plot, group, bands));
            sheet.legend(&legend);
            let own = Vec::from_iter(
                [merge_warning(&plot), drawing.overflow_warning(), choice.warning()].into_iter().flatten(),
            );
            // A badge stands for the trace's first warning, that it is simulated.
            let others = about_trace.iter().skip(trace.is_simulated().into()).cloned();
            let notes = own.iter().cloned().chain(key(&choice)).chain(filter_note(trace)).chain(others);
            sheet.notes(&Vec::from_iter(notes));
            let svg = sheet.finish(&outline.title);
            if svg.len() as u64 <= budget.max_bytes {
                let (events, earlier_events) = (outline.events, drawing.earlier_events);
                let warnings = [about_trace, own].concat();
                return Ok(Self { events, earlier_events, warnings, content: Content::Picture(svg) });
            }
        }
        Err(Error::Unmet(format!(
            "the picture does not fit in {}: raise --max-size",
            units::bytes(budget.max_bytes)
        )))
    }
}

fn merge_warning(plot: &Plot) -> Option<String> {
    let outline = &plot.drawing.outline;
    let grain_ns = (plot.grain * plot.axis.pixel_ns()).ceil() as u64;
    (plot.merged_events > 0).then(|| {
        format!(
            "{} of {} events, too short to draw apart (under {}), are merged with their neighbours, and paler \
             where they fill less of the time",
            units::count(plot.merged_events),
            units::count(outline.events),
            units::duration(grain_ns.max(plot.drawing.cell_ns())),
        )
    })
}

/// Explains the marks that a picture cannot explain on hover.
fn key(choice: &Choice) -> Option<String> {
    let is_paused = |band: &Band| matches!(band, Band::Lane(lane, _) if !lane.pauses.is_empty());
    let mut groups = choice.groups.iter();
    let has_pauses =
        groups.clone().any(|(group, bands)| !group.pauses.is_empty() || bands.iter().any(is_paused));
    let has_losses = groups.any(|(group, _)| !group.losses.is_empty());
    let parts = [
        has_pauses.then_some("Hatched: recording was paused."),
        has_losses.then_some("Red line: events were lost shortly before."),
    ];
    Some(Vec::from_iter(parts.into_iter().flatten()).join(" ")).filter(|key| !key.is_empty())
}
