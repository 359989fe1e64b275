//! The roofline as an SVG picture: a panel for each model of GPU, on logarithmic axes.

use super::roofline::{Point, Roofline};
use crate::names::shorten_all;
use crate::timeline::picture::paint::{GPU, LINE, MUTED, TEXT};
use crate::timeline::picture::svg::{Font, Svg, escape};
use crate::units;

const WIDTH: f64 = 1100.0;
const PANEL_HEIGHT: f64 = 580.0;
const LEFT: f64 = 100.0;
const RIGHT: f64 = 740.0;
const LEGEND_LEFT: f64 = RIGHT + 36.0;
const PLOT_TOP: f64 = 72.0;
const PLOT_HEIGHT: f64 = 450.0;
/// So many kernels get a number and a line in the legend. The others are small dots.
const NAMED: usize = 12;
const NAME_COLUMNS: usize = 40;
const SMALL: Font = Font::new(12.0, MUTED);

/// Whole powers of ten, laid out from one pixel to another.
struct Axis {
    powers: (i32, i32),
    pixels: (f64, f64),
}

impl Axis {
    fn around(values: impl Iterator<Item = f64>, pixels: (f64, f64)) -> Self {
        let logs = values.map(f64::log10).filter(|log| log.is_finite());
        let (low, high) =
            logs.map(|log| (log, log)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 0.0));
        Self { powers: ((low - 0.2).floor() as i32, (high + 0.2).ceil() as i32), pixels }
    }

    fn place(&self, value: f64) -> f64 {
        let share = (value.log10() - f64::from(self.powers.0)) / f64::from(self.powers.1 - self.powers.0);
        self.pixels.0 + share * (self.pixels.1 - self.pixels.0)
    }

    fn ends(&self) -> (f64, f64) {
        (10f64.powi(self.powers.0), 10f64.powi(self.powers.1))
    }

    fn ticks(&self) -> impl Iterator<Item = i32> {
        (self.powers.0..=self.powers.1).step_by((self.powers.1 - self.powers.0) as usize / 12 + 1)
    }
}

pub fn draw(rooflines: &[Roofline], is_simulated: bool) -> String {
    let (mut svg, height) = (Svg::default(), PANEL_HEIGHT * rooflines.len() as f64);
    svg.element(format_args!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="Inter, 'Segoe UI', Helvetica, Arial, sans-serif">"#
    ));
    svg.rect(0.0, 0.0, WIDTH, height, "#ffffff");
    for (index, roofline) in rooflines.iter().enumerate() {
        let top = PANEL_HEIGHT * index as f64;
        let title =
            format!("Roofline of {}{}", roofline.gpu.title(), if is_simulated { " (simulated)" } else { "" });
        svg.text(24.0, top + 26.0, WIDTH - 48.0, Font::new(17.0, TEXT).bold(), &title);
        svg.text(24.0, top + 48.0, WIDTH, SMALL, &format!("{} Kernels ran one at a time.", roofline.caption));
        panel(&mut svg, roofline, top + PLOT_TOP);
    }
    svg.0 + "</svg>\n"
}

fn line(svg: &mut Svg, (x1, y1): (f64, f64), (x2, y2): (f64, f64), colour: &str, width: f64) {
    svg.element(format_args!(
        r#"<line x1="{x1:.1}" y1="{y1:.1}" x2="{x2:.1}" y2="{y2:.1}" stroke="{colour}" stroke-width="{width}"/>"#
    ));
}

fn centred(svg: &mut Svg, x: f64, y: f64, font: Font, text: &str) {
    let Font { size, colour, .. } = font;
    svg.element(format_args!(
        r#"<text x="{x:.1}" y="{:.1}" font-size="{size}" fill="{colour}" text-anchor="middle">{}</text>"#,
        y + 0.35 * size,
        escape(text)
    ));
}

fn panel(svg: &mut Svg, roofline: &Roofline, top: f64) {
    let Roofline { compute_roofs, peak_bytes, points, .. } = roofline;
    let placed: Vec<_> =
        points.iter().filter_map(|point| Some((point, point.intensity_if_drawable()?))).collect();
    let peaks = || compute_roofs.iter().map(|&(_, peak)| peak);
    let ridges =
        peaks().filter_map(|peak| Some(peak / (*peak_bytes)?)).flat_map(|ridge| [ridge / 10.0, ridge * 3.0]);
    let x = Axis::around(placed.iter().map(|&(_, intensity)| intensity).chain(ridges), (LEFT, RIGHT));
    let slope_start = peak_bytes.map(|peak| peak * x.ends().0);
    let rates = placed.iter().map(|(point, _)| point.flops_per_second).chain(peaks()).chain(slope_start);
    let y = Axis::around(rates, (top + PLOT_HEIGHT, top));
    grid(svg, &x, &y);
    roofs(svg, roofline, &x, &y);

    let names: Vec<_> = placed.iter().take(NAMED).map(|(point, _)| &*point.kernel.name).collect();
    let labels = shorten_all(&names, NAME_COLUMNS);
    let places: Vec<_> = placed
        .iter()
        .map(|&(point, intensity)| (x.place(intensity), y.place(point.flops_per_second)))
        .collect();
    let numbers = apart(&places[..labels.len()]);
    places.iter().zip(&placed).for_each(|(&at, (point, _))| dot(svg, at, None, point));
    places.iter().zip(&numbers).for_each(|(&at, &number)| line(svg, at, number, GPU, 1.0));
    for (index, (&at, (point, _))) in numbers.iter().zip(&placed).enumerate() {
        dot(svg, at, Some(index + 1), point);
    }
    for (index, (label, &(point, intensity))) in labels.iter().zip(&placed).enumerate() {
        let (row, room) = (top + 10.0 + 35.0 * index as f64, WIDTH - LEGEND_LEFT - 24.0);
        dot(svg, (LEGEND_LEFT, row), Some(index + 1), point);
        svg.text(LEGEND_LEFT + 16.0, row, room, Font::new(12.0, TEXT), label);
        let figures = format!("{} at {intensity:.2} FLOP/B", units::flops(point.flops_per_second));
        svg.text(LEGEND_LEFT + 16.0, row + 14.0, room, Font::new(11.0, MUTED), &figures);
    }
    let rest = [
        (placed.len() - labels.len(), "less time: small dots"),
        (points.len() - placed.len(), "no FLOP or no byte: not drawn"),
    ];
    for (index, (count, why)) in rest.into_iter().filter(|&(count, _)| count > 0).enumerate() {
        let row = top + 12.0 + 35.0 * labels.len() as f64 + 18.0 * index as f64;
        let text = format!("{} with {why}", units::counted(count as u64, "kernel", "kernels"));
        svg.text(LEGEND_LEFT - 8.0, row, WIDTH - LEGEND_LEFT, SMALL, &text);
    }
}

/// Places for the numbered dots: each at its kernel, or below that as far as it takes to hide no other.
fn apart(places: &[(f64, f64)]) -> Vec<(f64, f64)> {
    const DISTANCE: f64 = 19.0;
    let mut taken: Vec<(f64, f64)> = Vec::new();
    for &(x, mut y) in places {
        while taken.iter().any(|other| (other.0 - x).hypot(other.1 - y) < DISTANCE) {
            y += DISTANCE / 2.0;
        }
        taken.push((x, y));
    }
    taken
}

fn grid(svg: &mut Svg, x: &Axis, y: &Axis) {
    let (bottom, top) = y.pixels;
    for power in x.ticks() {
        let at = x.place(10f64.powi(power));
        line(svg, (at, top), (at, bottom), LINE, 1.0);
        let decimals = (-power).max(0) as usize;
        let label =
            if power.abs() > 4 { format!("1e{power}") } else { format!("{:.decimals$}", 10f64.powi(power)) };
        centred(svg, at, bottom + 14.0, SMALL, &label);
    }
    for rate in y.ticks().map(|power| 10f64.powi(power)) {
        line(svg, (LEFT, y.place(rate)), (RIGHT, y.place(rate)), LINE, 1.0);
        svg.text_before(
            LEFT - 8.0,
            y.place(rate),
            SMALL,
            &units::flops(rate).replace(".00 ", " ").replace(".0 ", " "),
        );
    }
    centred(
        svg,
        (LEFT + RIGHT) / 2.0,
        bottom + 36.0,
        SMALL,
        "Arithmetic intensity: FLOPs per byte of HBM traffic",
    );
}

fn roofs(svg: &mut Svg, roofline: &Roofline, x: &Axis, y: &Axis) {
    let (least, most) = x.ends();
    let at = |intensity, rate| (x.place(intensity), y.place(rate));
    for &(name, peak) in &roofline.compute_roofs {
        let ridge = roofline.peak_bytes.map_or(least, |bytes| peak / bytes);
        line(svg, at(ridge, peak), at(most, peak), TEXT, 2.0);
        let label = format!("{name}: {}", units::flops(peak));
        svg.text_before(RIGHT - 4.0, y.place(peak) - 11.0, Font::new(12.0, TEXT), &label);
    }
    let Some(bytes) = roofline.peak_bytes else { return };
    let highest = roofline.compute_roofs.last().map_or(y.ends().1.min(bytes * most), |&(_, peak)| peak);
    let (start, end) = (at(least, bytes * least), at(highest / bytes, highest));
    line(svg, start, end, TEXT, 2.0);
    let degrees = (end.1 - start.1).atan2(end.0 - start.0).to_degrees();
    let middle = ((start.0 + end.0) / 2.0, (start.1 + end.1) / 2.0);
    svg.element(format_args!(r#"<g transform="rotate({degrees:.1} {:.1} {:.1})">"#, middle.0, middle.1));
    centred(
        svg,
        middle.0,
        middle.1 - 12.0,
        Font::new(12.0, TEXT),
        &format!("HBM: {}", units::bandwidth(bytes)),
    );
    svg.element(format_args!("</g>"));
}

/// A viewer shows the kernel's whole name over it.
fn dot(svg: &mut Svg, (x, y): (f64, f64), number: Option<usize>, point: &Point) {
    let (radius, name) = (if number.is_some() { 9 } else { 4 }, escape(&point.kernel.name));
    svg.element(format_args!(
        r##"<g><title>{name}</title><circle cx="{x:.1}" cy="{y:.1}" r="{radius}" fill="{GPU}" stroke="#ffffff"/>"##
    ));
    if let Some(number) = number {
        centred(svg, x, y, Font::new(11.0, "#ffffff"), &number.to_string());
    }
    svg.element(format_args!("</g>"));
}
