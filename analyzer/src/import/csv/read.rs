//! Reads a file's rows on all cores, and visits them in order.
//!
//! Each thread takes the next piece of whole lines and parses it as if a row began there. Then it waits
//! for the [`Sink`], which passes from piece to piece. Where a name with a line end in it has made
//! the guess wrong, the piece is parsed again.

use std::io::{self, Read};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::{panic, thread};

use parking_lot::Mutex;

use super::layout::Layout;
use super::rounding::Rounding;
use super::rows::{self, Ending, MAX_ROW_BYTES, Row, Rows};
use crate::import::input::Reader;
use crate::import::{Input, Run, refuse};
use crate::model::{Error, Result};

/// A piece and its rows stay in a core's cache.
const PIECE_BYTES: usize = 512 << 10;
/// Reading and writing are serial, and take more than an eighth of the time.
const MAX_THREADS: usize = 8;

type Visit<'a> = &'a mut (dyn FnMut(Row, &mut Run) -> Result<()> + Send);

struct Source<'a> {
    reader: Reader<'a>,
    /// What has been read of the line after the last piece.
    unended: Vec<u8>,
    is_done: bool,
    /// Gives the sink once the last piece is through with it.
    turn: Receiver<Sink<'a>>,
}

struct Sink<'a> {
    path: &'a Path,
    layout: &'a Layout,
    run: &'a mut Run,
    visit: Visit<'a>,
    /// The lines of a row that has not ended yet, and the number of the first.
    unfinished: Vec<u8>,
    line: u64,
    rounding: Rounding,
}

pub(super) fn each_row(input: &Input, layout: &Layout, run: &mut Run, visit: Visit) -> Result<()> {
    if let Some(heading) = layout.missing() {
        return Err(input.refuse(format!("it has no {heading} column")));
    }
    let mut reader = input.text()?;
    io::copy(&mut reader.by_ref().take(layout.header_end as u64), &mut io::sink())
        .map_err(|cause| input.refuse(cause))?;
    let (pass, turn) = mpsc::channel();
    let (path, line, (unfinished, rounding)) = (input.path(), layout.header_line, Default::default());
    _ = pass.send(Sink { path, layout, run, visit, unfinished, line, rounding });
    let source = Mutex::new(Source { reader, unended: Vec::new(), is_done: false, turn });
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    thread::scope(|scope| {
        let work = || work(&source, layout);
        // Where threads are rationed, those that did start do all the work.
        let others: Vec<_> =
            (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, work)).collect();
        let join = |other: thread::ScopedJoinHandle<_>| {
            other.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
        };
        std::iter::once(work()).chain(others.into_iter().map(join)).collect::<Result<()>>()
    })?;
    let Source { unended, turn, .. } = source.into_inner();
    turn.recv().map_or(Ok(()), |sink| sink.finish(input, &unended))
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
    let (mut buffer, mut rows) = (Vec::new(), Rows::default());
    loop {
        let Some((filled, turn, pass)) = source.lock().next_piece(&mut buffer) else { return Ok(()) };
        let piece = &buffer[..*filled.as_ref().unwrap_or(&0)];
        rows.parse(layout, piece);
        let lines = memchr::memchr_iter(layout.newline, piece).count() as u64;
        // The thread that has failed keeps the sink, and says why.
        let Ok(mut sink) = turn.recv() else { return Ok(()) };
        filled.map_err(|cause| sink.refuse(&cause))?;
        sink.take(piece, &mut rows, lines)?;
        _ = pass.send(sink);
    }
}

impl<'a> Source<'a> {
    /// Fills the buffer, and returns the piece's length and its place in the queue for the sink.
    #[allow(clippy::type_complexity)]
    fn next_piece(
        &mut self,
        buffer: &mut Vec<u8>,
    ) -> Option<(Result<usize, String>, Receiver<Sink<'a>>, Sender<Sink<'a>>)> {
        if self.is_done {
            return None;
        }
        let filled = self.fill(buffer);
        self.is_done |= filled.is_err();
        let (pass, next_turn) = mpsc::channel();
        Some((filled, std::mem::replace(&mut self.turn, next_turn), pass))
    }

    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<usize, String> {
        let mut filled = self.unended.len();
        if filled > MAX_ROW_BYTES {
            return Err(rows::too_long());
        }
        let wanted = filled + PIECE_BYTES;
        buffer.resize(buffer.len().max(wanted), 0);
        buffer[..filled].copy_from_slice(&self.unended);
        while filled < wanted && !self.is_done {
            match self.reader.read(&mut buffer[filled..wanted]) {
                Ok(0) => self.is_done = true,
                Ok(length) => filled += length,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(cause.to_string()),
            }
        }
        let end = memchr::memrchr2(b'\n', b'\r', &buffer[..filled]).map_or(0, |end| end + 1);
        self.unended.clear();
        self.unended.extend_from_slice(&buffer[end..filled]);
        Ok(end)
    }
}

impl Sink<'_> {
    fn refuse(&self, cause: &str) -> Error {
        refuse(self.path, format!("line {}: {cause}", self.line))
    }

    fn take(&mut self, piece: &[u8], rows: &mut Rows, lines: u64) -> Result<()> {
        let count = |bytes| memchr::memchr_iter(self.layout.newline, bytes).count() as u64;
        let mut joined = std::mem::take(&mut self.unfinished);
        let (bytes, lines) = if joined.is_empty() {
            (piece, lines)
        } else {
            joined.extend_from_slice(piece);
            rows.parse(self.layout, &joined);
            (&joined[..], count(&joined))
        };
        let rest = &bytes[rows.used_bytes..];
        self.line += lines - count(rest);
        if let Some(fault) = &rows.fault {
            return Err(self.refuse(fault));
        }
        if rest.len() > MAX_ROW_BYTES {
            return Err(self.refuse(&format!("{}, or has a quote that is not closed", rows::too_long())));
        }
        self.unfinished = rest.into();
        self.visit(rows, bytes)
    }

    fn visit(&mut self, rows: &Rows, bytes: &[u8]) -> Result<()> {
        rows.iter(self.layout, bytes).try_for_each(|row| {
            self.rounding.see(row);
            (self.visit)(row, self.run)
        })
    }

    fn finish(mut self, input: &Input, unended: &[u8]) -> Result<()> {
        let (mut rows, last) = (Rows::default(), [&self.unfinished[..], unended].concat());
        if last.len() > MAX_ROW_BYTES {
            return Err(self.refuse(&rows::too_long()));
        }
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
