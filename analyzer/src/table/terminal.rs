//! Aligned tables that fit a terminal. Names give way; numbers are never cut.

use std::io::{self, Write};

use super::{Column, Grid, Report, Result, Screen, Shown, Unit};
use crate::names::{clip, printable, width, wrap};

const GAP: &str = "  ";
/// Optional columns go before a name is cut shorter than this.
const GOOD_NAME_WIDTH: usize = 32;
const MIN_NAME_WIDTH: usize = 16;
const MAX_NOTE_WIDTH: usize = 100;

pub(super) fn write(report: &mut Report, screen: Screen, out: &mut dyn Write) -> Result<()> {
    let mut page = report.next_page()?;
    if page.rows.is_empty() && page.omitted == 0 {
        writeln!(out, "{}", report.if_empty)?;
    } else if report.as_cards {
        write_cards(&page, report.wraps_cards, screen, out)?;
    } else if report.is_stream {
        // Columns fit the first page, and widen when a later one needs it.
        let mut layout = Layout::new(screen);
        let mut is_first = true;
        while !page.rows.is_empty() {
            let texts = page.texts(GOOD_NAME_WIDTH);
            layout.widen(&page.columns, &texts);
            if std::mem::take(&mut is_first) {
                layout.write_heading(&page.columns, out)?;
            }
            layout.write_rows(&page.columns, &texts, out)?;
            page = report.next_page()?;
        }
        write_omitted(&page, screen, out)?;
    } else {
        if report.clips_texts {
            clip_texts(&mut page, screen);
        }
        write_grids(&mut [page], screen, out)?;
    }
    write_notes(&report.notes, screen, out)?;
    Ok(write_warnings(&report.warnings(), screen, out)?)
}

/// Each starts a line, and goes on indented where it is too long for one.
pub(crate) fn write_notes(notes: &[String], screen: Screen, out: &mut dyn Write) -> io::Result<()> {
    if !notes.is_empty() {
        writeln!(out)?;
    }
    for note in notes {
        let mut line = String::new();
        for word in printable(note).split(' ') {
            if !line.is_empty() && width(&line) + width(word) > screen.width.min(MAX_NOTE_WIDTH) {
                writeln!(out, "{}", std::mem::replace(&mut line, GAP.into()).trim_end())?;
            }
            line.extend([word, " "]);
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

/// Writes tables under one another, with their columns in line.
pub(crate) fn write_grids(grids: &mut [Grid], screen: Screen, out: &mut dyn Write) -> io::Result<()> {
    let names = grids.iter().flat_map(|grid| grid.rows.iter().flat_map(|row| row.iter().zip(&grid.columns)));
    let names = names.filter(|(_, column)| column.unit == Unit::Name).filter_map(|(name, _)| name.as_text());
    let wanted = names.map(width).max().unwrap_or(0).min(GOOD_NAME_WIDTH);
    let mut room = room_for_names(grids, screen);
    while room < wanted && grids.iter_mut().map(drop_optional_column).filter(|&dropped| dropped).count() > 0 {
        room = room_for_names(grids, screen);
    }
    let texts: Vec<_> =
        grids.iter().map(|grid| grid.texts(share_of(room, grid).max(MIN_NAME_WIDTH))).collect();
    let mut layout = Layout::new(screen);
    grids.iter().zip(&texts).for_each(|(grid, texts)| layout.widen(&grid.columns, texts));
    for (index, (grid, texts)) in grids.iter().zip(&texts).enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        layout.write_heading(&grid.columns, out)?;
        layout.write_rows(&grid.columns, texts, out)?;
        write_omitted(grid, screen, out)?;
    }
    Ok(())
}

/// The room for each of several columns of names. What the narrow ones leave goes to the others.
fn share_of(mut room: usize, grid: &Grid) -> usize {
    let widest = |at: usize| grid.rows.iter().filter_map(|row| row[at].as_text()).map(width).max();
    let columns = grid.columns.iter().enumerate().filter(|(_, column)| column.unit == Unit::Name);
    let mut widths: Vec<_> =
        columns.map(|(at, column)| widest(at).unwrap_or(0).max(width(column.title))).collect();
    widths.sort_unstable_by(|a, b| b.cmp(a));
    while let [_, .., narrowest] = widths[..]
        && narrowest <= room / widths.len()
    {
        room -= narrowest;
        widths.pop();
    }
    room / widths.len().max(1)
}

fn room_for_names(grids: &[Grid], screen: Screen) -> usize {
    let mut widths = Vec::new();
    for grid in grids {
        widths.resize(widths.len().max(grid.columns.len()), 0);
        for (at, column) in grid.columns.iter().enumerate().filter(|(_, column)| column.unit != Unit::Name) {
            let cells = grid.rows.iter().map(|row| width(&row[at].for_people(column.unit)));
            widths[at] = cells.fold(widths[at].max(width(column.title)), usize::max);
        }
    }
    screen.width.saturating_sub(widths.iter().sum::<usize>() + GAP.len() * widths.len().saturating_sub(1))
}

/// Cuts the widest texts until the table fits, with some room for names. Optional columns go first, and
/// retold figures before a text is cut short.
fn clip_texts(grid: &mut Grid, screen: Screen) {
    let is_text = |column: &Column| column.shown == Shown::ToPeople && column.unit == Unit::Text;
    let most = loop {
        let (mut texts, mut room) = (Vec::new(), screen.width + GAP.len());
        for (at, column) in grid.columns.iter().enumerate() {
            let cells = grid.rows.iter().map(|row| width(&row[at].for_people(column.unit)));
            let mut columns = cells.fold(width(column.title), usize::max);
            if column.unit == Unit::Name {
                columns = columns.min(MIN_NAME_WIDTH.max(screen.width / 5));
            } else if is_text(column) {
                texts.push(std::mem::take(&mut columns));
            }
            room = room.saturating_sub(columns + GAP.len());
        }
        let fits = |&most: &usize| texts.iter().map(|&columns| columns.min(most)).sum::<usize>() <= room;
        let most = (0..=screen.width).take_while(fits).last().unwrap_or(0);
        let is_figure = |column: &Column| column.shown == Shown::ToPeople && column.unit.is_number();
        let spare = grid.columns.iter().rposition(|column| column.shown == Shown::IfRoom);
        match spare.or(grid.columns.iter().rposition(is_figure)).filter(|_| most < GOOD_NAME_WIDTH) {
            Some(at) => drop_column(grid, at),
            None => break most.max(MIN_NAME_WIDTH),
        }
    };
    for row in &mut grid.rows {
        for (cell, _) in row.iter_mut().zip(&grid.columns).filter(|(_, column)| is_text(column)) {
            *cell = cell.as_text().map(|text| clip(&printable(text), most).into_owned()).into();
        }
    }
}

fn drop_column(grid: &mut Grid, at: usize) {
    grid.columns.remove(at);
    grid.rows.iter_mut().for_each(|row| drop(row.remove(at)));
}

/// Drops the last optional column, if there is one.
fn drop_optional_column(grid: &mut Grid) -> bool {
    let Some(at) = grid.columns.iter().rposition(|column| column.shown == Shown::IfRoom) else {
        return false;
    };
    drop_column(grid, at);
    true
}

struct Layout {
    screen: Screen,
    widths: Vec<usize>,
}

impl Layout {
    fn new(screen: Screen) -> Self {
        Self { screen, widths: Vec::new() }
    }

    fn widen(&mut self, columns: &[Column], texts: &[Vec<String>]) {
        self.widths.resize(self.widths.len().max(columns.len()), 0);
        for (at, column) in columns.iter().enumerate() {
            let cells = texts.iter().map(|row| width(&row[at]));
            self.widths[at] = cells.fold(self.widths[at].max(width(column.title)), usize::max);
        }
    }

    fn write_heading(&self, columns: &[Column], out: &mut dyn Write) -> io::Result<()> {
        let heading = self.line(columns, columns.iter().map(|column| column.title));
        writeln!(out, "{}", self.screen.bold(&heading))
    }

    fn write_rows(&self, columns: &[Column], texts: &[Vec<String>], out: &mut dyn Write) -> io::Result<()> {
        texts
            .iter()
            .try_for_each(|row| writeln!(out, "{}", self.line(columns, row.iter().map(String::as_str))))
    }

    fn line<'a>(&self, columns: &[Column], cells: impl Iterator<Item = &'a str>) -> String {
        let mut line = String::new();
        // Padding waits for text to follow it, so that no line ends in spaces.
        let mut spaces = 0;
        for ((cell, column), &room) in cells.zip(columns).zip(&self.widths) {
            let padding = room.saturating_sub(width(cell));
            let (before, after) = if column.unit.is_number() { (padding, 0) } else { (0, padding) };
            spaces += before;
            if !cell.is_empty() {
                line.extend(std::iter::repeat_n(' ', std::mem::take(&mut spaces)));
                line.push_str(cell);
            }
            spaces += after + GAP.len();
        }
        line
    }
}

/// A block per row: its first cell as a title, then a line for each other that is not blank.
fn write_cards(grid: &Grid, wraps: bool, screen: Screen, out: &mut dyn Write) -> io::Result<()> {
    let title_width = grid.columns.iter().map(|column| width(column.title)).max().unwrap_or(0);
    for (index, row) in grid.texts(screen.width).iter().enumerate() {
        writeln!(out, "{}{}", if index > 0 { "\n" } else { "" }, screen.bold(&row[0]))?;
        for (text, column) in row.iter().zip(&grid.columns).skip(1) {
            let room = screen.width.saturating_sub(title_width + 2 * GAP.len());
            let text = if wraps { &wrap(text, room).join("\n") } else { text };
            for (number, line) in text.lines().enumerate() {
                let title = format!("{:title_width$}", if number == 0 { column.title } else { "" });
                writeln!(out, "{GAP}{}{GAP}{line}", screen.faint(&title))?;
            }
        }
    }
    write_omitted(grid, screen, out)
}

fn write_omitted(grid: &Grid, screen: Screen, out: &mut dyn Write) -> io::Result<()> {
    grid.omitted_note().map_or(Ok(()), |note| writeln!(out, "{}", screen.faint(&note)))
}

pub(crate) fn write_warnings(warnings: &[String], screen: Screen, out: &mut dyn Write) -> io::Result<()> {
    if !warnings.is_empty() {
        writeln!(out)?;
    }
    let label = screen.warning_label();
    warnings.iter().try_for_each(|warning| writeln!(out, "{label} {}", printable(warning)))
}

impl Screen {
    pub(crate) fn warning_label(self) -> String {
        self.paint("1;33", "warning:")
    }

    pub(crate) fn bold(self, text: &str) -> String {
        self.paint("1", text)
    }

    pub(crate) fn faint(self, text: &str) -> String {
        self.paint("2", text)
    }

    pub(crate) fn hot(self, text: &str) -> String {
        self.paint("1;31", text)
    }

    fn paint(self, style: &str, text: &str) -> String {
        if self.styled { format!("\x1b[{style}m{text}\x1b[0m") } else { text.into() }
    }
}
