//! An annotation for a terminal: source on the left and instructions on the right, or in a narrow one, each
//! source line above its instructions.

use std::collections::HashMap;
use std::io::{self, Write};

use super::{Annotation, frames};
use crate::code::location::Frame;
use crate::code::{FileLabels, Spot, Weight};
use crate::names::{clip, printable, shorten, width};
use crate::table::Screen;
use crate::table::terminal::{write_notes, write_warnings};
use crate::units::{count, counted, percent};

/// A line or an instruction with this much of its kernel's time is marked.
const HOT_PERCENT: f64 = 5.0;
const HOTTEST_LINES: usize = 5;
const DIVIDER: &str = " │ ";
/// A mark and a share.
const SHARE_COLUMNS: usize = 8;
/// Source goes beside instructions if the texts of both get this much.
const MIN_PANE_TEXT: usize = 30;
const MIN_INSTRUCTION: usize = 24;
const MAX_INDENT: usize = 6;

/// A column after the instruction.
struct Figure {
    title: &'static str,
    cell: fn(&Weight) -> Option<String>,
}

/// The last ones give way first.
const FIGURES: &[Figure] = &[
    Figure { title: "Stalled by", cell: Weight::stall_label },
    Figure { title: "Lanes", cell: Weight::lanes_label },
    Figure { title: "Hits", cell: |it| it.traced.map(|it| count(it.hits)) },
    Figure { title: "Latency", cell: |it| it.traced.map(|it| count(it.latency_cycles)) },
    Figure { title: "Stall", cell: |it| it.traced.map(|it| count(it.stall_cycles)) },
];

struct Listing<'a> {
    of: &'a Annotation<'a>,
    screen: Screen,
    labels: FileLabels,
    /// Of each line with the calls that lead to it, and with all that is inlined in it.
    lines: HashMap<&'a [Frame], Weight>,
    /// `None` if source goes above instructions.
    source_columns: Option<usize>,
    offset_columns: usize,
    instruction_columns: usize,
    figures: Vec<(&'static Figure, usize)>,
}

/// A part of a line of output.
#[derive(Default)]
struct Cell {
    text: String,
    is_hot: bool,
}

impl Annotation<'_> {
    pub fn write(&self, folds: bool, screen: Screen, out: &mut dyn Write) -> io::Result<()> {
        let listing = Listing::new(self, screen);
        writeln!(out, "{}", screen.bold(&shorten(self.name(), screen.width)))?;
        crate::names::wrap(&self.summary(), screen.width)
            .iter()
            .try_for_each(|line| writeln!(out, "{line}"))?;
        listing.write_hottest(out)?;
        let folded = self.folded(folds);
        listing.write_code(&folded, out)?;
        let folding = folded.contains(&true).then(|| "--all shows the folded instructions.".into());
        write_notes(
            &Vec::from_iter(folding.into_iter().chain(self.profile.notes.iter().cloned())),
            screen,
            out,
        )?;
        write_warnings(&[self.trace.warnings(), self.profile.warnings.clone()].concat(), screen, out)
    }
}

impl<'a> Listing<'a> {
    fn new(of: &'a Annotation<'a>, screen: Screen) -> Self {
        let spots = &of.profile.spots;
        let mut lines = HashMap::<_, Weight>::new();
        for spot in spots {
            (1..=frames(spot).len())
                .for_each(|depth| lines.entry(&frames(spot)[..depth]).or_default().add(&spot.weight));
        }
        let widest =
            |cell: &dyn Fn(&Spot) -> Option<String>| spots.iter().filter_map(cell).map(|it| width(&it)).max();
        let sized = |figure: &'static Figure| {
            Some((figure, widest(&|spot| (figure.cell)(&spot.weight))?.max(figure.title.len())))
        };
        let mut figures: Vec<_> = FIGURES.iter().filter_map(sized).collect();
        let offset_columns =
            widest(&|spot| spot.offset.map(|at| format!("{at:#x}"))).map_or(0, |it| it.max(6) + 2);
        let room = |figures: &[(&Figure, usize)]| {
            let taken: usize = figures.iter().map(|(_, columns)| columns + 2).sum();
            screen.width.saturating_sub(width(DIVIDER) + SHARE_COLUMNS + 2 + offset_columns + taken)
        };
        while room(&figures) < MIN_INSTRUCTION && figures.pop().is_some() {}
        let wanted = widest(&|spot| Some(instruction(spot))).unwrap_or(0).max("Instruction".len());
        let shared = room(&figures).saturating_sub(SHARE_COLUMNS + 2);
        let labels = FileLabels::new(spots.iter().filter_map(|spot| spot.location.as_ref()));
        let for_source =
            widest(&|spot| frames(spot).last().map(|it| labels.line(it))).unwrap_or(0) + MIN_PANE_TEXT;
        let is_beside = !lines.is_empty() && shared >= for_source + wanted.min(MIN_PANE_TEXT);
        let instruction_columns = wanted.min(if is_beside {
            (shared - for_source).min(MIN_PANE_TEXT.max(shared / 2))
        } else {
            room(&figures)
        });
        Self {
            of,
            screen,
            labels,
            lines,
            source_columns: is_beside.then(|| SHARE_COLUMNS + 2 + shared - instruction_columns),
            offset_columns,
            instruction_columns,
            figures,
        }
    }

    /// By the innermost line, wherever it was inlined.
    fn write_hottest(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut lines = HashMap::<_, (&Frame, Weight)>::new();
        for spot in &self.of.profile.spots {
            if let Some(frame) = frames(spot).last() {
                lines
                    .entry((frame.path(), frame.line))
                    .or_insert((frame, Weight::default()))
                    .1
                    .add(&spot.weight);
            }
        }
        let mut lines: Vec<_> = lines.into_values().filter(|(_, weight)| self.share(weight) > 0.0).collect();
        lines.sort_by_key(|(frame, weight)| (weight.rank(), *frame));
        if !lines.is_empty() {
            writeln!(out, "\n{}", self.screen.bold("Hottest lines"))?;
        }
        lines.iter().take(HOTTEST_LINES).try_for_each(|(frame, weight)| {
            writeln!(out, "{}", self.paint(&self.source(frame, 0, weight), self.screen.width))
        })
    }

    fn write_code(&self, folded: &[bool], out: &mut dyn Write) -> io::Result<()> {
        let titles = self.figures.iter().map(|(figure, _)| figure.title.into());
        let heading =
            self.code_line(&format!("{:>SHARE_COLUMNS$}", "Share"), "Offset", "Instruction", titles);
        let left = self
            .source_columns
            .map(|columns| padded(&format!("{:>SHARE_COLUMNS$}  Source", "Share"), columns));
        writeln!(
            out,
            "\n{}",
            self.screen.bold(&clip(&(left.unwrap_or_default() + DIVIDER + &heading), self.screen.width))
        )?;

        let spots: Vec<_> = self.of.profile.spots.iter().zip(folded).collect();
        let place = |spot: &'a Spot| (spot.object, &spot.callee);
        let functions: Vec<_> = spots.chunk_by(|a, b| place(a.0) == place(b.0)).collect();
        for function in &functions {
            if functions.len() > 1 {
                let name = function[0].0.callee.as_deref().unwrap_or(self.of.name());
                let object = self.of.profile.object_name(function[0].0).map(|it| format!(" in {it}"));
                let title = shorten(name, self.screen.width / 2) + &printable(&object.unwrap_or_default());
                writeln!(out, "{}", self.screen.bold(&clip(&title, self.screen.width)))?;
            }
            let mut before: &[Frame] = &[];
            for run in function.chunk_by(|a, b| a.1 == b.1 && (*a.1 || frames(a.0) == frames(b.0))) {
                let (first, &is_folded) = run[0];
                if is_folded {
                    let weight = Weight::sum(run.iter().map(|(spot, _)| &spot.weight));
                    let what = counted(run.len() as u64, "instruction", "instructions");
                    let text = format!("{}  ⋮ {what}", self.share_label(self.share(&weight), ' '));
                    self.write_block(Vec::new(), vec![Cell { text, is_hot: false }], out)?;
                    before = &[];
                    continue;
                }
                // The calls that the lines above have shown are not repeated.
                let calls = frames(first);
                let same = calls
                    .iter()
                    .zip(before)
                    .take_while(|(a, b)| a == b)
                    .count()
                    .min(calls.len().saturating_sub(1));
                // A line's share stands only beside those of its pieces that have a part in it.
                let (is_cold, none) =
                    (run.iter().all(|(spot, _)| self.share(&spot.weight) == 0.0), Weight::default());
                let weight = |depth: usize| if is_cold { &none } else { &self.lines[&calls[..=depth]] };
                let source = |depth: usize| self.source(&calls[depth], depth, weight(depth));
                let mut sources: Vec<_> = (same..calls.len()).map(source).collect();
                if calls.is_empty() && !before.is_empty() {
                    sources
                        .push(Cell { text: format!("{:SHARE_COLUMNS$}  no source line", ""), is_hot: false });
                }
                self.write_block(sources, run.iter().map(|(spot, _)| self.code(spot)).collect(), out)?;
                before = calls;
            }
        }
        Ok(())
    }

    /// The first instruction stands beside the innermost line.
    fn write_block(&self, sources: Vec<Cell>, code: Vec<Cell>, out: &mut dyn Write) -> io::Result<()> {
        let Some(columns) = self.source_columns else {
            for source in &sources {
                writeln!(out, "{}", self.paint(source, self.screen.width))?;
            }
            let room = self.screen.width.saturating_sub(width(DIVIDER));
            return code.iter().try_for_each(|line| writeln!(out, "{DIVIDER}{}", self.paint(line, room)));
        };
        let (blank, calls) = (Cell::default(), sources.len().saturating_sub(1));
        for row in 0..calls + code.len() {
            let left = sources.get(row).unwrap_or(&blank);
            let right = row.checked_sub(calls).map_or(&blank, |at| &code[at]);
            let gap = " ".repeat(columns.saturating_sub(width(&clip(&left.text, columns))));
            let line =
                [self.paint(left, columns), gap, DIVIDER.into(), self.paint(right, usize::MAX)].concat();
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(())
    }

    fn source(&self, frame: &Frame, depth: usize, weight: &Weight) -> Cell {
        let call = if depth == 0 { String::new() } else { " ".repeat(depth.min(MAX_INDENT) - 1) + "└ " };
        let line =
            format!("{call}{}  {}", self.labels.line(frame), self.of.sources.text(frame).unwrap_or_default());
        self.marked(weight, |share| format!("{share}  {}", printable(line.trim_end())))
    }

    fn code(&self, spot: &Spot) -> Cell {
        let offset = spot.offset.map(|at| format!("{at:#x}")).unwrap_or_default();
        let figures = self.figures.iter().map(|(figure, _)| (figure.cell)(&spot.weight).unwrap_or_default());
        self.marked(&spot.weight, |share| self.code_line(share, &offset, &instruction(spot), figures))
    }

    fn code_line(
        &self,
        share: &str,
        offset: &str,
        text: &str,
        figures: impl Iterator<Item = String>,
    ) -> String {
        let offset =
            if self.offset_columns == 0 { String::new() } else { padded(offset, self.offset_columns) };
        let mut line = format!("{share}  {offset}{}", padded(text, self.instruction_columns));
        for (figure, (_, columns)) in figures.zip(&self.figures) {
            line += &format!("  {:>columns$}", clip(&printable(&figure), *columns));
        }
        line.trim_end().into()
    }

    fn marked(&self, weight: &Weight, line: impl FnOnce(&str) -> String) -> Cell {
        let share = self.share(weight);
        let is_hot = share >= HOT_PERCENT;
        Cell { text: line(&self.share_label(share, if is_hot { '▶' } else { ' ' })), is_hot }
    }

    fn share(&self, weight: &Weight) -> f64 {
        weight.percent_of(&self.of.total).unwrap_or(0.0)
    }

    fn share_label(&self, share: f64, mark: char) -> String {
        format!("{mark}{:>1$}", if share > 0.0 { percent(share) } else { String::new() }, SHARE_COLUMNS - 1)
    }

    fn paint(&self, cell: &Cell, columns: usize) -> String {
        let text = clip(&cell.text, columns);
        if cell.is_hot { self.screen.hot(&text) } else { text.into() }
    }
}

fn padded(text: &str, columns: usize) -> String {
    let text = clip(text, columns);
    format!("{text}{}", " ".repeat(columns.saturating_sub(width(&text))))
}

/// With a branch's target in place of its distance in words.
fn instruction(spot: &Spot) -> String {
    let text = spot.instruction.as_deref().unwrap_or("–");
    let branch = || {
        let (name, words) = text.split_once(' ')?;
        let words =
            words.parse::<u16>().ok().filter(|_| name == "s_branch" || name.starts_with("s_cbranch"))?;
        Some(format!("{name} → {:#x}", spot.offset?.checked_add_signed(4 + 4 * i64::from(words as i16))?))
    };
    printable(&branch().unwrap_or_else(|| text.into())).into()
}
