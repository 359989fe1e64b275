//! Sets the parts of a picture one below another.

use super::axis::Axis;
use super::choice::Band;
use super::legend::Entry;
use super::paint::{self, Paint};
use super::plot::{Plot, ROW_HEIGHT};
use super::svg::{Font, Svg, escape};
use crate::gauges::Unit;
use crate::names::wrap;
use crate::timeline::outline::{Counter, Group, Outline};
use crate::units;

pub const MARGIN: f64 = 24.0;
pub const LABELS_WIDTH: f64 = 210.0;
const GROUP_HEIGHT: f64 = 28.0;
const MIN_BAND_HEIGHT: f64 = 38.0;
const LINE_HEIGHT: f64 = 20.0;
const LEGEND_COLUMN_WIDTH: f64 = 480.0;
/// A trace of many ranks may have a warning for each.
const MAX_NOTE_LINES: usize = 12;
const PLAIN: Font = Font::new(12.0, paint::TEXT);
const SMALL: Font = Font::new(11.0, paint::MUTED);

pub struct Sheet<'a> {
    svg: Svg,
    axis: &'a Axis,
    ticks: Vec<(u64, String)>,
    /// Where the next part begins.
    y: f64,
}

impl<'a> Sheet<'a> {
    pub fn new(axis: &'a Axis) -> Self {
        Self { svg: Svg::default(), axis, ticks: axis.ticks(|label| SMALL.width(label)), y: MARGIN }
    }

    pub fn heading(&mut self, outline: &Outline) {
        let (y, mut right) = (self.y + 10.0, self.axis.right);
        if outline.simulated {
            let (badge, font) = ("Simulated: no GPU ran this", Font::new(12.0, paint::WARNING).bold());
            right -= font.width(badge) + 20.0;
            self.svg.rect(right, y - 12.0, self.axis.right - right, 24.0, paint::WARNING_FILL);
            self.svg.text(right + 10.0, y, self.axis.right - right, font, badge);
        }
        self.svg.text(MARGIN, y, right - MARGIN - 10.0, Font::new(20.0, paint::TEXT).bold(), &outline.title);
        let events = units::counted(outline.events, "event", "events");
        let facts = format!("{events} in {}", units::duration(outline.end_ns - outline.start_ns));
        self.svg.text(MARGIN, y + 24.0, LABELS_WIDTH * 2.0, Font::new(13.0, paint::MUTED), &facts);
        self.y += 68.0;
        for (time_ns, label) in &self.ticks {
            let x = self.axis.x(*time_ns);
            self.svg.rect(x, self.y - 18.0, 1.0, 18.0, paint::LINE);
            if x + 4.0 + SMALL.width(label) <= self.axis.right + MARGIN {
                self.svg.text(x + 4.0, self.y - 11.0, LABELS_WIDTH, SMALL, label);
            }
        }
    }

    pub fn group(&mut self, plot: &mut Plot, group: &Group, bands: &[Band]) {
        let (middle, right) = (self.y + GROUP_HEIGHT / 2.0, self.axis.right);
        self.svg.rect(MARGIN, self.y, right - MARGIN, GROUP_HEIGHT, paint::BAND);
        let end = self.svg.text(
            MARGIN + 8.0,
            middle,
            right / 2.0,
            Font::new(13.0, paint::TEXT).bold(),
            &group.name,
        );
        self.svg.text(end + 12.0, middle, right - end - 20.0, SMALL, &group.detail);
        self.y += GROUP_HEIGHT;
        let top = self.y;
        bands.iter().for_each(|&band| self.band(plot, band));
        plot.pauses(&mut self.svg, &group.pauses, top, self.y);
        let mut columns = Vec::from_iter(group.losses.iter().map(|loss| self.axis.x(loss.time_ns).round()));
        columns.dedup();
        if !columns.is_empty() {
            let flags: String = columns
                .iter()
                .map(|x| format!("M{x} {top}h5l-4.5 7V{}h-1V{}l-4.5-7z", self.y, top + 7.0))
                .collect();
            self.svg.element(format_args!(r#"<path fill="{}" d="{flags}"/>"#, paint::ACCENT));
        }
    }

    fn band(&mut self, plot: &mut Plot, band: Band) {
        let (name, detail, rows, is_gpu) = match band {
            Band::Lane(lane, tracks) => (&lane.name, lane.detail.clone(), tracks.len(), lane.gpu),
            Band::Counter(counter) => {
                (&counter.name, format!("{} · up to {}", counter.detail, peak(counter)), 1, false)
            }
        };
        let (top, width) = (self.y, self.axis.right - MARGIN);
        let height = MIN_BAND_HEIGHT.max(rows as f64 * ROW_HEIGHT + 8.0);
        self.y += height;
        if is_gpu {
            self.svg.rect(MARGIN, top, width, height, paint::GPU_BAND);
            self.svg.rect(MARGIN, top, 3.0, height, paint::GPU);
        }
        let grid: String = self
            .ticks
            .iter()
            .map(|(time_ns, _)| format!("M{:.1} {top}v{height}", self.axis.x(*time_ns) + 0.5))
            .collect();
        self.svg.element(format_args!(
            r#"<path stroke="{}" d="{grid}M{MARGIN} {}h{width}"/>"#,
            paint::LINE,
            self.y - 0.5
        ));
        self.svg.text(MARGIN + 10.0, top + 12.0, LABELS_WIDTH - 16.0, PLAIN, name);
        self.svg.text(MARGIN + 10.0, top + 26.0, LABELS_WIDTH - 16.0, Font { size: 10.0, ..SMALL }, &detail);
        match band {
            Band::Lane(lane, tracks) => {
                let first_y = top + (height - rows as f64 * ROW_HEIGHT) / 2.0;
                for (row, &track) in tracks.iter().enumerate() {
                    plot.track(&mut self.svg, track, first_y + row as f64 * ROW_HEIGHT);
                }
                plot.pauses(&mut self.svg, &lane.pauses, top, self.y);
            }
            Band::Counter(counter) => plot.counter(&mut self.svg, counter, top + 5.0, self.y - 1.0),
        }
    }

    pub fn legend(&mut self, entries: &[Entry]) {
        if entries.is_empty() {
            return;
        }
        self.y += 14.0;
        self.svg.text(
            MARGIN + 10.0,
            self.y + LINE_HEIGHT / 2.0,
            LABELS_WIDTH,
            PLAIN.bold(),
            "Top kernels by time",
        );
        let width = self.axis.right - self.axis.left;
        let columns = (width / LEGEND_COLUMN_WIDTH).clamp(1.0, 3.0).floor();
        let (lines, pitch) =
            (entries.len().div_ceil(columns as usize), (width / columns).min(1.2 * LEGEND_COLUMN_WIDTH));
        for (place, Entry { name, total_ns, percent, .. }) in entries.iter().enumerate() {
            let x = self.axis.left + (place / lines) as f64 * pitch;
            let y = self.y + ((place % lines) as f64 + 0.5) * LINE_HEIGHT;
            self.svg.rect(x, y - 6.0, 12.0, 12.0, &Paint::in_legend(place).fill);
            self.svg.text_before(x + 62.0, y, PLAIN, &units::percent(*percent));
            self.svg.text_before(x + 124.0, y, Font { size: 12.0, ..SMALL }, &units::duration(*total_ns));
            self.svg.text(x + 136.0, y, pitch - 150.0, PLAIN, name);
        }
        self.y += lines as f64 * LINE_HEIGHT;
    }

    pub fn notes(&mut self, notes: &[String]) {
        let room = self.axis.right - MARGIN - 10.0;
        let mut lines =
            Vec::from_iter(notes.iter().flat_map(|note| wrap(&capitalised(note), (room / 6.6) as usize)));
        if lines.len() > MAX_NOTE_LINES {
            lines.truncate(MAX_NOTE_LINES - 1);
            lines.push("There are more warnings: `roctape info` lists them".into());
        }
        self.y += if lines.is_empty() { 0.0 } else { 10.0 };
        for line in lines {
            self.svg.text(MARGIN + 10.0, self.y + 8.0, room, SMALL, &line);
            self.y += 16.0;
        }
    }

    pub fn finish(self, title: &str) -> String {
        let (width, height) = (self.axis.right + MARGIN, self.y + MARGIN);
        let title = escape(&PLAIN.fit(title, width).unwrap_or_default());
        let (body, pause) = (self.svg.0, paint::MUTED);
        format!(
            r##"<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="Inter, 'Segoe UI', Helvetica, Arial, sans-serif">
<title>{title}</title>
<defs><pattern id="paused" width="7" height="7" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="7" height="7" fill="{pause}" fill-opacity="0.1"/><rect width="1.5" height="7" fill="{pause}" fill-opacity="0.35"/></pattern></defs>
<rect width="{width}" height="{height}" fill="#ffffff"/>
{body}</svg>
"##
        )
    }
}

fn peak(counter: &Counter) -> String {
    match counter.unit {
        Unit::Count => units::count(counter.max as u128),
        Unit::Of(unit) => units::reading(counter.max, unit),
    }
}

fn capitalised(note: &str) -> String {
    let mut characters = note.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}
