//! Turns text into rows of words, one word for each cell. This is the work that threads share.

use std::borrow::Cow;

use super::cells::{self, Cell, Fault, Splitter};
use super::columns::{self, Column, Type};
use super::layout::{Content, Layout, Tool};
use super::numbers::{self, Why};
use crate::names::{clip, printable};
use crate::table::formula;

/// The longest kernel names take some hundred KiB.
pub(super) const MAX_ROW_BYTES: usize = 4 << 20;
/// The word of an empty cell. As a real number it is a NaN.
const EMPTY: u64 = u64::MAX;
/// In the word of a text, which has its start in the high half and its end in the low.
const ODD_TEXT: u64 = 1 << 31;
const SHOWN_CELL_WIDTH: usize = 40;

#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub layout: &'a Layout,
    bytes: &'a [u8],
    words: &'a [u64],
}

/// The rows of a piece of text.
#[derive(Default)]
pub(super) struct Rows {
    words: Vec<u64>,
    cells: Vec<Cell>,
    /// Where the text that gave no row begins.
    pub used_bytes: usize,
    /// What is wrong with the row there. Without one, it may go on in the next piece.
    pub fault: Option<String>,
}

/// What became of a last line that has no line end.
pub(super) enum Ending {
    Whole,
    Cut,
    /// The row was read without the value under this heading, which may have lost digits.
    Doubtful(String),
}

pub(super) fn too_long() -> String {
    format!("the row is longer than {}, the limit", crate::units::bytes(MAX_ROW_BYTES as u64))
}

impl<'a> Row<'a> {
    #[inline]
    fn word(&self, column: Column) -> Option<u64> {
        Some(self.words[self.layout.position(column)?]).filter(|&word| word != EMPTY)
    }

    #[inline]
    pub fn integer(&self, column: Column) -> Option<u64> {
        self.word(column)
    }

    /// An id of which 0 means "none".
    #[inline]
    pub fn id(&self, column: Column) -> Option<u64> {
        self.word(column).filter(|&id| id != 0)
    }

    /// Bits, which may all be set.
    pub fn mask(&self, column: Column) -> u64 {
        self.layout.position(column).map_or(0, |position| self.words[position])
    }

    pub fn real_at(&self, position: usize) -> Option<f64> {
        Some(f64::from_bits(self.words[position])).filter(|value| !value.is_nan())
    }

    /// Empty if there is no such column.
    #[inline]
    pub fn text(&self, column: Column) -> Cow<'a, [u8]> {
        let Some(word) = self.word(column) else { return Cow::Borrowed(b"") };
        let text = formula::unguarded(&self.bytes[(word >> 32) as usize..(word & (ODD_TEXT - 1)) as usize]);
        if word & ODD_TEXT == 0 { text.into() } else { cells::unescape(text, self.layout.has_crlf) }
    }

    /// The start and the duration, which is negative if the times are inverted.
    #[inline]
    pub fn span(&self) -> Option<(u64, i64)> {
        let (start_ns, end_ns) = (self.word(Column::Start)?, self.word(Column::End)?);
        let duration_ns = (i128::from(end_ns) - i128::from(start_ns)).clamp(i64::MIN.into(), i64::MAX.into());
        Some((start_ns, duration_ns as i64))
    }

    #[inline]
    pub fn time_ns(&self) -> Option<u64> {
        self.word(Column::Start).or_else(|| self.word(Column::SampleTime))
    }
}

impl Rows {
    pub fn iter<'a>(&'a self, layout: &'a Layout, bytes: &'a [u8]) -> impl Iterator<Item = Row<'a>> {
        self.words.chunks_exact(layout.types.len()).map(move |words| Row { layout, bytes, words })
    }

    /// Reads `bytes`, which start at a row's start and end with a line end.
    pub fn parse(&mut self, layout: &Layout, bytes: &[u8]) {
        self.words.clear();
        (self.used_bytes, self.fault) = (0, None);
        while let Some(start) = layout.next_row(bytes, self.used_bytes) {
            self.used_bytes = start;
            let pushed = match layout.splitter.row(bytes, start, &mut self.cells) {
                Ok(end) if end - start > MAX_ROW_BYTES => Err(too_long()),
                Ok(end) => self.push(layout, bytes).map(|()| end),
                Err(Fault::Open) => return,
                // The last line of a file may be cut off.
                Err(Fault::Miscounted) if layout.next_row(bytes, cells::line_end(bytes, start)).is_none() => {
                    return;
                }
                Err(Fault::Miscounted) => Err(miscounted(layout, &bytes[start..])),
            };
            match pushed {
                Ok(end) => self.used_bytes = end,
                Err(fault) => return self.fault = Some(fault),
            }
        }
        self.used_bytes = bytes.len();
    }

    /// Reads what is left at the end of a file: one row or part of one.
    pub fn parse_last(&mut self, layout: &Layout, bytes: &[u8]) -> Result<Ending, String> {
        self.words.clear();
        let Some(start) = layout.next_row(bytes, 0) else { return Ok(Ending::Whole) };
        let Ok(end) = layout.splitter.row(bytes, start, &mut self.cells) else {
            let is_damaged = cell_count(layout, &bytes[start..]) > layout.types.len()
                && bytes.last().copied().is_some_and(cells::is_line_end)
                || layout.splitter.row(bytes, start, &mut self.cells) == Err(Fault::Miscounted)
                    && layout.next_row(bytes, cells::line_end(bytes, start)).is_some();
            return if is_damaged { Err(miscounted(layout, &bytes[start..])) } else { Ok(Ending::Cut) };
        };
        let position = layout.types.len() - 1;
        let last = self.cells[position];
        if last.is_quoted || last.end < end {
            return self.push(layout, bytes).map(|()| Ending::Whole);
        }
        self.push_with_open_end(layout, bytes, position)
    }

    /// Nothing follows the last cell, so only its content can show that it is whole.
    fn push_with_open_end(
        &mut self,
        layout: &Layout,
        bytes: &[u8],
        position: usize,
    ) -> Result<Ending, String> {
        let text = self.cells[position].of(bytes);
        let is_at = |column| layout.position(column) == Some(position);
        if [Column::End, Column::Start, Column::SampleTime].into_iter().any(is_at) {
            // A time that has lost a digit is a tenth of the others.
            let time = |at: usize| layout.notation.integer(self.cells[at].of(bytes));
            let other = layout.position(if is_at(Column::End) { Column::Start } else { Column::End });
            let is_whole = match (other.map(time), time(position)) {
                (Some(Ok(Some(other_ns))), Ok(Some(own_ns))) if is_at(Column::End) => own_ns >= other_ns,
                (Some(Ok(Some(other_ns))), Ok(Some(own_ns))) => own_ns > other_ns / 10,
                (Some(Err(_)), _) => true,
                _ => false,
            };
            return if is_whole { self.push(layout, bytes).map(|()| Ending::Whole) } else { Ok(Ending::Cut) };
        }
        if columns::key(layout.headings[position].as_bytes()) == "durationns" && !text.is_empty() {
            // The row's times are whole, and tell whether its duration is.
            let written = layout.notation.integer(text);
            self.push(layout, bytes)?;
            let span = self.iter(layout, bytes).next().and_then(|row| row.span());
            let is_cut =
                matches!((written, span), (Ok(Some(own)), Some((_, all))) if i128::from(own) < all.into());
            return Ok(if is_cut { Ending::Cut } else { Ending::Whole });
        }
        let (is_sure, if_unsure) = match layout.types[position] {
            Type::Unread | Type::Text | Type::Message if text.is_empty() => return Ok(Ending::Cut),
            Type::Unread | Type::Text | Type::Message => (true, Ending::Whole),
            Type::Integer => (text == b"0" && !is_at(Column::Address), Ending::Whole),
            Type::Real => {
                (numbers::is_surely_whole(text), Ending::Doubtful(layout.headings[position].clone()))
            }
        };
        if !is_sure {
            self.cells[position].end = self.cells[position].start;
        }
        self.push(layout, bytes)?;
        Ok(if text.is_empty() {
            Ending::Cut
        } else if is_sure {
            Ending::Whole
        } else {
            if_unsure
        })
    }

    fn push(&mut self, layout: &Layout, bytes: &[u8]) -> Result<(), String> {
        let first = self.words.len();
        self.words.resize(first + layout.types.len(), EMPTY);
        let mut cells = self.cells.iter().zip(&layout.types).zip(&mut self.words[first..]).enumerate();
        let converted = cells.try_for_each(|(position, ((&cell, &cell_type), word))| {
            *word = word_of(layout, cell, cell_type, bytes).map_err(|why| {
                let text = String::from_utf8_lossy(cell.of(bytes));
                let text = clip(&printable(&text), SHOWN_CELL_WIDTH).to_string();
                format!("{} `{text}` {why}", printable(&layout.headings[position]))
            })?;
            Ok(())
        });
        let checked = converted.and_then(|()| check(Row { layout, bytes, words: &self.words[first..] }));
        checked.inspect_err(|_| self.words.truncate(first))
    }
}

#[inline(always)]
fn word_of(layout: &Layout, cell: Cell, cell_type: Type, bytes: &[u8]) -> Result<u64, Why> {
    Ok(match cell_type {
        Type::Unread => EMPTY,
        Type::Integer => layout.notation.integer(cell.of(bytes))?.unwrap_or(EMPTY),
        Type::Real => layout.notation.real(cell.of(bytes))?.map_or(EMPTY, f64::to_bits),
        Type::Message if cell.is_quoted => text_word(cell),
        Type::Text | Type::Message => {
            // A line end inside quotes is a part of the name, and never padding.
            let is_text =
                |byte: &u8| !byte.is_ascii_whitespace() || cell.is_quoted && cells::is_line_end(*byte);
            let text = cell.of(bytes);
            let end = text.iter().rposition(is_text).map_or(0, |last| last + 1);
            let start = text[..end].iter().position(is_text).unwrap_or(end);
            text_word(Cell { start: cell.start + start, end: cell.start + end, ..cell })
        }
    })
}

fn text_word(cell: Cell) -> u64 {
    (cell.start as u64) << 32 | cell.end as u64 | if cell.is_odd { ODD_TEXT } else { 0 }
}

/// Only a dispatch may lack its times, and then both. A spreadsheet's row of totals has no name.
#[inline]
fn check(row: Row) -> Result<(), String> {
    let layout = row.layout;
    let empty = |column| layout.position(column).filter(|&position| row.words[position] == EMPTY);
    let is_dispatch = matches!(layout.content, Content::Kernels | Content::Counters);
    let is_nameless = || {
        // These two write no name where they know none.
        let may_be =
            layout.tool == Tool::V2 || layout.has(Column::Guid) && !row.text(Column::Agent).is_empty();
        row.text(Column::KernelName).is_empty() && !may_be
    };
    let lacking = match (empty(Column::Start), empty(Column::End)) {
        _ if is_dispatch && is_nameless() => layout.position(Column::KernelName),
        (Some(_), Some(_)) if is_dispatch => None,
        (start, end) => start.or(end).or(empty(Column::SampleTime)),
    };
    lacking.map_or(Ok(()), |position| Err(format!("{} has no value", printable(&layout.headings[position]))))
}

fn cell_count(layout: &Layout, row: &[u8]) -> usize {
    Splitter::line(layout.splitter.separator, &row[..cells::line_end(row, 0)]).len()
}

fn miscounted(layout: &Layout, row: &[u8]) -> String {
    let (found, wanted) = (cell_count(layout, row), layout.types.len());
    let cells = crate::units::counted(found as u64, "cell", "cells");
    format!("the row has {cells} where the header has {wanted}, or a quote that is not closed")
}
