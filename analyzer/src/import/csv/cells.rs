//! Splits rows into cells.
//!
//! rocprofv3 puts quotes around a name and escapes nothing inside, so no standard reader can tell
//! where `"say "a","b""` ends. Each table has one such column: it ends at the first quote after which
//! the row has just the cells that the header promises.

use std::borrow::Cow;

const QUOTE: u8 = b'"';

/// Where a cell's content lies, without its quotes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    pub start: usize,
    pub end: usize,
    pub is_quoted: bool,
    /// Whether it holds a quote or a line end.
    pub is_odd: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    /// The bytes end inside the name.
    Open,
    Miscounted,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Splitter {
    pub separator: u8,
    pub columns: usize,
    /// The column that may hold anything.
    pub free_column: Option<usize>,
}

impl Cell {
    pub fn of(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.start..self.end]
    }
}

pub(super) fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// The position of the next line end, or the length.
pub(super) fn line_end(bytes: &[u8], at: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &bytes[at..]).map_or(bytes.len(), |length| at + length)
}

fn skip_spaces(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at) == Some(&b' ') {
        at += 1;
    }
    at
}

fn has_only_paired_quotes(text: &[u8]) -> bool {
    text.split(|&byte| byte != QUOTE).all(|quotes| quotes.len() % 2 == 0)
}

/// A quoted cell's text. Its quotes were escaped if all are doubled.
pub(super) fn unescape(text: &[u8], has_crlf: bool) -> Cow<'_, [u8]> {
    let is_escaped = has_only_paired_quotes(text);
    let (mut plain, mut bytes) = (Vec::with_capacity(text.len()), text.iter().copied().peekable());
    while let Some(byte) = bytes.next() {
        match byte {
            QUOTE if is_escaped => plain.extend(bytes.next()),
            b'\r' if has_crlf && bytes.peek() == Some(&b'\n') => {}
            _ => plain.push(byte),
        }
    }
    plain.into()
}

impl Splitter {
    /// The cells of one line, however many, up to one whose quote is not closed.
    pub fn line(separator: u8, line: &[u8]) -> Vec<Cell> {
        let splitter = Self { separator, columns: 0, free_column: None };
        let (mut cells, mut at) = (Vec::new(), 0);
        while let Ok(end) = splitter.cell(line, at, &mut cells)
            && line.get(end) == Some(&separator)
        {
            at = end + 1;
        }
        cells
    }

    /// Where the line ends, if it has nothing but empty cells.
    #[inline]
    pub fn blank_until(&self, bytes: &[u8], at: usize) -> Option<usize> {
        // 0x1a ends a DOS text file.
        let is_filling = |byte: u8| matches!(byte, b' ' | b'\t' | QUOTE | 0x1a) || byte == self.separator;
        match bytes[at..].iter().position(|&byte| !is_filling(byte)) {
            Some(length) => is_line_end(bytes[at + length]).then_some(at + length),
            None => Some(bytes.len()),
        }
    }

    /// Puts the cells of the row that starts at `at` in `cells`, and returns where it ends.
    #[inline]
    pub fn row(&self, bytes: &[u8], mut at: usize, cells: &mut Vec<Cell>) -> Result<usize, Fault> {
        cells.clear();
        for _ in 0..self.free_column.unwrap_or(0) {
            at = self.after_separator(bytes, self.cell(bytes, at, cells)?)?;
        }
        let first = skip_spaces(bytes, at);
        if self.free_column.is_some() && bytes.get(first) == Some(&QUOTE) {
            return self.name_and_rest(bytes, first + 1, cells);
        }
        let end = self.cell(bytes, at, cells)?;
        self.rest(bytes, end, cells)
    }

    fn name_and_rest(&self, bytes: &[u8], start: usize, cells: &mut Vec<Cell>) -> Result<usize, Fault> {
        let (position, mut is_odd) = (cells.len(), false);
        for mark in memchr::memchr3_iter(QUOTE, b'\n', b'\r', &bytes[start..]).map(|length| start + length) {
            let may_be_escaped = !is_odd && (bytes[mark] != QUOTE || bytes.get(mark + 1) == Some(&QUOTE));
            if may_be_escaped && let Some(end) = self.escaped_name_and_rest(bytes, start, cells) {
                return Ok(end);
            }
            if bytes[mark] != QUOTE {
                // A damaged row must not swallow the next one as part of its name.
                if self.is_row(&bytes[mark + 1..line_end(bytes, mark + 1)]) {
                    return Err(Fault::Miscounted);
                }
            } else if let Some(after) = self.delimiter(bytes, mark + 1) {
                cells.truncate(position);
                cells.push(Cell { start, end: mark, is_quoted: true, is_odd });
                if let Ok(end) = self.rest(bytes, after, cells) {
                    // Whatever quotes its numbers also escapes, so this name has swallowed a spare cell.
                    let is_next_quoted = cells.get(position + 1).is_some_and(|next| next.is_quoted);
                    let is_spare = is_odd && is_next_quoted && !has_only_paired_quotes(&bytes[start..mark]);
                    return if is_spare { Err(Fault::Miscounted) } else { Ok(end) };
                }
            }
            is_odd = true;
        }
        Err(Fault::Open)
    }

    /// The standard reading, which is right whatever the name holds, if the row fits it.
    #[cold]
    fn escaped_name_and_rest(&self, bytes: &[u8], start: usize, cells: &mut Vec<Cell>) -> Option<usize> {
        let mut end = start + memchr::memchr(QUOTE, &bytes[start..])?;
        while bytes.get(end + 1) == Some(&QUOTE) {
            end += 2 + memchr::memchr(QUOTE, &bytes[end + 2..])?;
        }
        cells.push(Cell { start, end, is_quoted: true, is_odd: true });
        self.rest(bytes, self.delimiter(bytes, end + 1)?, cells).ok()
    }

    fn is_row(&self, line: &[u8]) -> bool {
        let mut cells = Vec::new();
        self.row(line, 0, &mut cells).is_ok()
            && cells.iter().all(|cell| cell.is_quoted || !cell.of(line).contains(&QUOTE))
    }

    /// The cells that are left after the one that ends at `end`.
    #[inline]
    fn rest(&self, bytes: &[u8], mut end: usize, cells: &mut Vec<Cell>) -> Result<usize, Fault> {
        while cells.len() < self.columns {
            end = self.cell(bytes, self.after_separator(bytes, end)?, cells)?;
        }
        self.blank_until(bytes, end).ok_or(Fault::Miscounted)
    }

    #[inline]
    fn after_separator(&self, bytes: &[u8], at: usize) -> Result<usize, Fault> {
        if bytes.get(at) == Some(&self.separator) { Ok(at + 1) } else { Err(Fault::Miscounted) }
    }

    /// The position of what ends a cell, if only spaces come before it.
    #[inline]
    fn delimiter(&self, bytes: &[u8], at: usize) -> Option<usize> {
        let at = skip_spaces(bytes, at);
        bytes.get(at).is_none_or(|&byte| byte == self.separator || is_line_end(byte)).then_some(at)
    }

    /// Adds a cell of one line, and returns the position of what ends it.
    #[inline(always)]
    fn cell(&self, bytes: &[u8], at: usize, cells: &mut Vec<Cell>) -> Result<usize, Fault> {
        let start = skip_spaces(bytes, at);
        if bytes.get(start) == Some(&QUOTE) {
            return self.quoted_cell(bytes, start + 1, cells);
        }
        let length = bytes[start..].iter().position(|&byte| byte == self.separator || is_line_end(byte));
        let end = length.map_or(bytes.len(), |length| start + length);
        cells.push(Cell { start, end, is_quoted: false, is_odd: false });
        Ok(end)
    }

    fn quoted_cell(&self, bytes: &[u8], start: usize, cells: &mut Vec<Cell>) -> Result<usize, Fault> {
        let (mut at, mut is_odd) = (start, false);
        loop {
            let length = bytes[at..].iter().position(|&byte| byte == QUOTE || is_line_end(byte));
            let end = length.map(|length| at + length).filter(|&end| bytes[end] == QUOTE);
            let end = end.ok_or(Fault::Miscounted)?;
            if let Some(after) = self.delimiter(bytes, end + 1) {
                cells.push(Cell { start, end, is_quoted: true, is_odd });
                return Ok(after);
            }
            (at, is_odd) = (end + 1 + usize::from(bytes[end + 1] == QUOTE), true);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const SPLITTER: Splitter = Splitter { separator: b',', columns: 4, free_column: Some(1) };

    fn name_of(row: &str) -> Result<String, Fault> {
        let mut cells = Vec::new();
        let end = SPLITTER.row(row.as_bytes(), 0, &mut cells)?;
        assert_eq!(end, row.len());
        Ok(String::from_utf8(unescape(cells[1].of(row.as_bytes()), false).into()).unwrap())
    }

    #[test]
    fn a_row_with_other_cells_than_the_header_is_a_fault() {
        assert_eq!(name_of("1,\"a\",2\n1,\"b\",2,3"), Err(Fault::Miscounted));
        assert_eq!(name_of("1,\"a, b\",2\n1,b,2,3"), Err(Fault::Miscounted));
        assert_eq!(name_of("1,a,2,3,4"), Err(Fault::Miscounted));
        assert_eq!(name_of(r#""1","a","2","3","4""#), Err(Fault::Miscounted));
        assert_eq!(name_of("1,\"a\nb"), Err(Fault::Open));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_name_comes_back_whether_it_was_escaped_or_not(name in "[ab ,\"]{0,12}") {
            let escaped = format!("1,\"{}\",2,3", name.replace('"', "\"\""));
            prop_assert_eq!(name_of(&escaped), Ok(name.clone()));
            if !name.contains('"') || !has_only_paired_quotes(name.as_bytes()) {
                let raw = format!("1,\"{name}\",2,3");
                prop_assert_eq!(name_of(&raw), Ok(name));
            }
        }
    }
}
