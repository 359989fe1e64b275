//! Reads a file's rows on all cores, and visits them in order.
//!
//! Each thread takes the next piece and parses its whole lines, as if a row began with the first. Then
//! it waits for the [`Sink`], which passes from piece to piece and joins their loose ends. Where a name
//! with a line end in it has made the guess wrong, the piece is parsed again.

use std::ops::Range;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::{mem, panic, thread};

use parking_lot::Mutex;

use super::layout::Layout;
use super::pieces::Pieces;
use super::rounding::Rounding;
use super::rows::{self, Ending, MAX_ROW_BYTES, Row, Rows};
use crate::import::{Input, Run, refuse};
use crate::model::{Error, Result};

/// Writing is serial, and takes more than an eighth of the time.
const MAX_THREADS: usize = 8;

type Visit<'a> = &'a mut (dyn FnMut(Row, &mut Run) -> Result<()> + Send);

struct Source<'a> {
    pieces: Pieces<'a>,
    /// Gives the sink once the last piece is through with it.
    turn: Receiver<Sink<'a>>,
}

struct Sink<'a> {
    path: &'a Path,
    layout: &'a Layout,
    run: &'a mut Run,
    visit: Visit<'a>,
    /// The text of a row that has not ended yet, and the number of its first line.
    unfinished: Vec<u8>,
    line: u64,
    rounding: Rounding,
}

/// A piece, and what one thread has made of it.
#[derive(Default)]
struct Parsed {
    bytes: Vec<u8>,
    whole_lines: Range<usize>,
    line_count: u64,
    rows: Rows,
}

pub(super) fn each_row(input: &Input, layout: &Layout, run: &mut Run, visit: Visit) -> Result<()> {
    if let Some(heading) = layout.missing() {
        return Err(input.refuse(format!("it has no {heading} column")));
    }
    let plain = input.plain_text()?;
    let pieces = Pieces::new(input, plain.as_ref(), layout.header_end as u64)?;
    let (pass, turn) = mpsc::channel();
    let (path, line, (unfinished, rounding)) = (input.path(), layout.header_line, Default::default());
    _ = pass.send(Sink { path, layout, run, visit, unfinished, line, rounding });
    let source = Mutex::new(Source { pieces, turn });
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    thread::scope(|scope| {
        let work = || work(&source, layout);
        // Where threads are rationed, those that did start do all the work.
        let others: Vec<_> =
            (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, work)).collect();
        let own = work();
        let mut others = others.into_iter().map(|other| other.join());
        own.and(others.try_for_each(|ended| ended.unwrap_or_else(|cause| panic::resume_unwind(cause))))
    })?;
    let sink = source.into_inner().turn.recv();
    sink.expect("only a thread that fails keeps the sink").finish(input)
}

/// The rows among a file's first bytes.
pub(super) fn first_rows(layout: &Layout, head: &[u8], visit: impl FnMut(Row)) {
    let (mut rows, mut bytes) = (Rows::default(), &head[layout.header_end..]);
    let lines = &bytes[..memchr::memrchr2(b'\n', b'\r', bytes).map_or(0, |end| end + 1)];
    rows.parse(layout, lines);
    if rows.iter(layout, bytes).next().is_none() {
        bytes = &bytes[rows.used_bytes..];
        _ = rows.parse_last(layout, bytes);
    }
    rows.iter(layout, bytes).for_each(visit);
}

fn work(source: &Mutex<Source>, layout: &Layout) -> Result<()> {
    let mut parsed = Parsed::default();
    loop {
        let mut source = source.lock();
        let Some(piece) = source.pieces.next(&mut parsed.bytes) else { return Ok(()) };
        let (pass, next_turn) = mpsc::channel();
        let turn = mem::replace(&mut source.turn, next_turn);
        drop(source);

        let filled = piece.fill(&mut parsed.bytes);
        parsed.parse(layout);
        // The thread that has failed keeps the sink, and says why.
        let Ok(mut sink) = turn.recv() else { return Ok(()) };
        filled.map_err(|cause| refuse(sink.path, cause))?;
        sink.take(&parsed)?;
        _ = pass.send(sink);
    }
}

fn count_lines(layout: &Layout, bytes: &[u8]) -> u64 {
    memchr::memchr_iter(layout.newline, bytes).count() as u64
}

impl Parsed {
    fn parse(&mut self, layout: &Layout) {
        let after = |line_end: Option<usize>| line_end.map_or(0, |at| at + 1);
        self.whole_lines = after(memchr::memchr2(b'\n', b'\r', &self.bytes))
            ..after(memchr::memrchr2(b'\n', b'\r', &self.bytes));
        let lines = &self.bytes[self.whole_lines.clone()];
        self.rows.parse(layout, lines);
        self.line_count = count_lines(layout, lines);
    }
}

impl Sink<'_> {
    fn refuse(&self, cause: &str) -> Error {
        refuse(self.path, format!("line {}: {cause}", self.line))
    }

    fn take(&mut self, piece: &Parsed) -> Result<()> {
        let Range { start, end } = piece.whole_lines;
        if start > 0 {
            self.parse_joined(&piece.bytes[..start])?;
            match self.unfinished.is_empty() {
                true => self.accept(&piece.rows, &piece.bytes[start..end], piece.line_count)?,
                false => self.parse_joined(&piece.bytes[start..end])?,
            }
        }
        self.unfinished.extend_from_slice(&piece.bytes[end..]);
        if self.unfinished.len() > MAX_ROW_BYTES {
            return Err(self.refuse(&format!("{}, or has a quote that is not closed", rows::too_long())));
        }
        Ok(())
    }

    /// Parses the unfinished text with more, which ends a line.
    fn parse_joined(&mut self, more: &[u8]) -> Result<()> {
        let (mut rows, mut joined) = (Rows::default(), mem::take(&mut self.unfinished));
        joined.extend_from_slice(more);
        rows.parse(self.layout, &joined);
        self.accept(&rows, &joined, count_lines(self.layout, &joined))
    }

    fn accept(&mut self, rows: &Rows, bytes: &[u8], line_count: u64) -> Result<()> {
        self.unfinished = bytes[rows.used_bytes..].into();
        self.line += line_count - count_lines(self.layout, &self.unfinished);
        match &rows.fault {
            Some(fault) => Err(self.refuse(fault)),
            None => self.visit(rows, bytes),
        }
    }

    fn visit(&mut self, rows: &Rows, bytes: &[u8]) -> Result<()> {
        rows.iter(self.layout, bytes).try_for_each(|row| {
            self.rounding.see(row);
            (self.visit)(row, self.run)
        })
    }

    fn finish(mut self, input: &Input) -> Result<()> {
        let (mut rows, last) = (Rows::default(), mem::take(&mut self.unfinished));
        let ending = match input.was_cut() {
            true => Ending::Cut,
            false => rows.parse_last(self.layout, &last).map_err(|fault| self.refuse(&fault))?,
        };
        self.visit(&rows, &last)?;
        match ending {
            Ending::Whole => {}
            Ending::Cut => self.run.warn_cut(input),
            Ending::Doubtful(heading) => self.run.warn_partial(format!(
                "{} has no line end after its last {heading}, which may be cut short and was left out; \
                 if the file is whole, add a line end",
                self.path.display()
            )),
        }
        self.rounding.judge(input, self.layout, self.run)
    }
}
