//! One CSV file, spelled as rocprofv3 spells it: every text in quotes, and numbers as C++ prints them.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use crate::export::Folder;
use crate::table::formula;

#[derive(Clone, Copy)]
pub(super) enum Cell<'a> {
    Unknown,
    Number(u128),
    Text(&'a str),
    Fixed { value: f64, decimals: usize },
    Scientific { value: f64, decimals: usize },
}

impl Cell<'_> {
    /// Six decimals, unless the value is small.
    pub fn real(value: f64, is_large: bool) -> Self {
        if is_large { Self::Fixed { value, decimals: 6 } } else { Self::Scientific { value, decimals: 8 } }
    }

    fn write(self, out: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Unknown => Ok(()),
            Self::Number(number) => write!(out, "{number}"),
            Self::Text(text) => write_text(text, out),
            Self::Fixed { value, decimals } => write!(out, "{value:.decimals$}"),
            Self::Scientific { value, decimals } => out.write_all(scientific(value, decimals).as_bytes()),
        }
    }
}

impl From<u64> for Cell<'_> {
    fn from(number: u64) -> Self {
        Self::Number(number.into())
    }
}

impl From<Option<u64>> for Cell<'_> {
    fn from(number: Option<u64>) -> Self {
        number.map_or(Self::Unknown, Self::from)
    }
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

/// A row of anything that converts into cells.
macro_rules! cells {
    ($($value:expr),+ $(,)?) => { [$($crate::export::csv::sheet::Cell::from($value)),+] };
}
pub(super) use cells;

/// rocprofv3 leaves inner quotes as they are, which no standard reader can undo. We double them.
fn write_text(text: &str, out: &mut impl Write) -> io::Result<()> {
    out.write_all(if formula::needs_guard(text) { b"\"'" } else { b"\"" })?;
    for (index, piece) in text.split('"').enumerate() {
        if index > 0 {
            out.write_all(b"\"\"")?;
        }
        out.write_all(piece.as_bytes())?;
    }
    out.write_all(b"\"")
}

/// As C's `%e`, whose exponent has a sign and at least two digits.
pub(super) fn scientific(value: f64, decimals: usize) -> String {
    with_c_exponent(&format!("{value:.decimals$e}"))
}

pub(super) fn with_c_exponent(number: &str) -> String {
    let parts = number.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)));
    parts.map_or_else(|| number.to_lowercase(), |(digits, power)| format!("{digits}e{power:+03}"))
}

/// Where a set of files goes, and what their names start with.
#[derive(Clone, Copy)]
pub(super) struct Prefix<'a>(pub &'a Folder, pub &'a str);

pub(super) struct Sheet(BufWriter<File>);

impl Sheet {
    /// `header` has the columns' names, between commas.
    pub fn create(Prefix(folder, prefix): Prefix, name: &str, header: &str) -> io::Result<Self> {
        let file = folder.create(format!("{prefix}{name}.csv"))?;
        let mut sheet = Self(BufWriter::with_capacity(1 << 16, file));
        sheet.row(&header.split(',').map(Cell::Text).collect::<Vec<_>>())?;
        Ok(sheet)
    }

    pub fn row(&mut self, cells: &[Cell]) -> io::Result<()> {
        for (index, cell) in cells.iter().enumerate() {
            if index > 0 {
                self.0.write_all(b",")?;
            }
            cell.write(&mut self.0)?;
        }
        self.0.write_all(b"\n")
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}
