//! Turns rows into segments.

use std::io::{self, Write};

use flatbuffers::FlatBufferBuilder;

use super::frame::{MAX_PAYLOAD_BYTES, SegmentHeader, file_header};
use super::generated::{self, Coding, SegmentArgs};
use super::index::{INDEX, Indexer};
use super::schema::{Cell, MAX_COLUMNS, Meaning, Row, Shape, Storage, Table};
use super::segment::Segment;
use super::tables;
use super::texts::{TextPacker, Texts};
use super::{column, density};

/// Rows per segment: enough to compress well, few enough to stay in a core's cache.
const SEGMENT_ROWS: usize = 1 << 14;

/// The rows of one table that are not in a segment yet. Most columns of most segments never change,
/// so a row costs one comparison with the first row, and a store for each column that varies.
#[derive(Debug)]
struct Pending {
    table: &'static Table,
    rows: usize,
    first: [u64; MAX_COLUMNS],
    /// All ones for a column that has equalled `first` so far, else zero.
    is_constant: [u64; MAX_COLUMNS],
    /// The other columns, by position.
    varying: Vec<(usize, Vec<u64>)>,
    spare: Vec<Vec<u64>>,
}

impl Pending {
    #[inline(always)]
    fn push(&mut self, words: &[u64]) {
        let expected = self.first.iter().zip(&self.is_constant);
        let changes =
            words.iter().zip(expected).fold(0, |all, (word, (first, mask))| all | (word ^ first) & mask);
        if changes != 0 {
            self.begin_or_vary(words);
        }
        for (position, column) in &mut self.varying {
            column.push(words[*position]);
        }
        self.rows += 1;
    }

    #[cold]
    fn begin_or_vary(&mut self, words: &[u64]) {
        if self.rows == 0 {
            return self.first[..words.len()].copy_from_slice(words);
        }
        for (position, &word) in words.iter().enumerate() {
            if (word ^ self.first[position]) & self.is_constant[position] != 0 {
                let mut column = self.spare.pop().unwrap_or_default();
                column.resize(self.rows, self.first[position]);
                self.varying.push((position, column));
                self.is_constant[position] = 0;
            }
        }
    }

    /// A column's words; none if it is constant.
    fn words(&self, position: usize) -> &[u64] {
        self.varying.iter().find(|(at, _)| *at == position).map_or(&[], |(_, words)| words)
    }

    fn column(&self, position: usize) -> impl Iterator<Item = u64> {
        let (words, first) = (self.words(position), self.first[position]);
        (0..self.rows).map(move |row| words.get(row).copied().unwrap_or(first))
    }

    /// Takes a column's words for good, and keeps their memory for the next segment.
    fn consume<T>(&mut self, position: usize, use_words: impl FnOnce(&mut [u64]) -> T) -> T {
        let Some(index) = self.varying.iter().position(|(at, _)| *at == position) else {
            return use_words(&mut []);
        };
        let (_, mut words) = self.varying.swap_remove(index);
        let result = use_words(&mut words);
        words.clear();
        self.spare.push(words);
        self.is_constant[position] = u64::MAX;
        result
    }

    fn time_range(&self) -> (u64, u64) {
        let starts = || self.column(0);
        let end =
            |(start, duration): (u64, u64)| start.saturating_add(i64::from_word(duration).max(0) as u64);
        let max_ns = match self.table.shape {
            Shape::Definition | Shape::Untimed => return (0, 0),
            Shape::Instant => starts().max(),
            Shape::Span => starts().zip(self.column(1)).map(end).max(),
        };
        (starts().min().unwrap_or(0), max_ns.unwrap_or(0))
    }
}

/// Gathers rows of all tables and appends their segments to [`Self::bytes`].
pub(crate) struct SegmentEncoder {
    /// Finished segments, for the owner to take.
    pub bytes: Vec<u8>,
    open: bool,
    pending: Vec<Pending>,
    builder: FlatBufferBuilder<'static>,
    packer: TextPacker,
    planes: Vec<u8>,
    data: Vec<u8>,
}

impl SegmentEncoder {
    /// `open` marks every segment as part of a snapshot.
    pub fn new(open: bool) -> Self {
        let pending = |&table: &&'static Table| Pending {
            table,
            rows: 0,
            first: [0; MAX_COLUMNS],
            is_constant: [u64::MAX; MAX_COLUMNS],
            varying: Vec::new(),
            spare: Vec::new(),
        };
        Self {
            bytes: Vec::new(),
            open,
            pending: tables::ALL.iter().chain([&INDEX]).map(pending).collect(),
            builder: FlatBufferBuilder::new(),
            packer: TextPacker::default(),
            planes: Vec::new(),
            data: Vec::new(),
        }
    }

    /// The row's texts must stay in `texts` until the next [`Self::flush`].
    #[inline(always)]
    pub fn push<R: Row>(&mut self, row: &R, texts: &Texts) {
        self.push_words(R::TABLE, row.to_words().as_ref(), texts);
    }

    #[inline(always)]
    pub fn push_words(&mut self, table: &Table, words: &[u64], texts: &Texts) {
        let pending = &mut self.pending[usize::from(table.id) - 1];
        pending.push(words);
        if pending.rows == SEGMENT_ROWS {
            self.flush_full(table, texts);
        }
    }

    /// Definitions first, so that a file cut anywhere names all that it holds.
    #[cold]
    fn flush_full(&mut self, table: &Table, texts: &Texts) {
        self.flush_where(texts, |other| other.shape == Shape::Definition || other.id == table.id);
    }

    /// Encodes one segment of the index.
    pub(super) fn encode_index(&mut self, rows: impl Iterator<Item = impl Row>) {
        let last = self.pending.len() - 1;
        rows.for_each(|row| self.pending[last].push(row.to_words().as_ref()));
        self.encode(last, &Texts::default());
    }

    /// Encodes every pending row.
    pub fn flush(&mut self, texts: &Texts) {
        self.flush_where(texts, |_| true);
    }

    fn flush_where(&mut self, texts: &Texts, wanted: impl Fn(&Table) -> bool) {
        for definitions in [true, false] {
            for index in 0..self.pending.len() {
                let Pending { table, rows, .. } = self.pending[index];
                if rows > 0 && (table.shape == Shape::Definition) == definitions && wanted(table) {
                    let start = self.bytes.len();
                    self.encode(index, texts);
                    if definitions {
                        // Other segments depend on these, and damage to one must cost only itself.
                        self.bytes.extend_from_within(start..);
                    }
                }
            }
        }
    }

    fn encode(&mut self, index: usize, texts: &Texts) {
        let pending = &mut self.pending[index];
        let (min_ns, max_ns) = pending.time_range();
        self.packer.clear();
        self.data.clear();
        let (mut columns, mut text_in_cells) = (Vec::new(), 0);
        for (position, declared) in pending.table.columns.iter().enumerate() {
            let (mut first, rows) = (pending.first[position], pending.rows);
            pending.consume(position, |words| {
                if declared.storage == Storage::Text {
                    first = self.packer.pack(texts, first);
                    words.iter_mut().for_each(|word| *word = self.packer.pack(texts, *word));
                    text_in_cells += match words.is_empty() {
                        true => self.packer.sizes.of(first) * rows as u64,
                        false => self.packer.sizes.of_cells(words),
                    };
                }
                if !words.is_empty() {
                    let ascending = matches!(declared.meaning, Meaning::Time | Meaning::Serial);
                    columns.push(column::encode(
                        position,
                        words,
                        ascending,
                        &mut self.planes,
                        &mut self.data,
                    ));
                } else if first != 0 {
                    columns.push(generated::Column::new(first, 0, position as u16, Coding::Offset, 0));
                }
            });
        }

        self.builder.reset();
        let mut args = SegmentArgs {
            columns: Some(self.builder.create_vector(&columns)),
            data: Some(self.builder.create_vector(&self.data)),
            ..SegmentArgs::default()
        };
        if self.packer.count() > 0 {
            self.data.clear();
            column::compress(&self.packer.packed, &mut self.data);
            args.texts = Some(self.builder.create_vector(&self.data));
            (args.text_count, args.text_bytes) = (self.packer.count(), self.packer.packed.len() as u32);
        }
        let root = generated::Segment::create(&mut self.builder, &args);
        self.builder.finish_minimal(root);

        let payload = &mut self.data;
        payload.clear();
        payload.extend_from_slice(self.builder.finished_data());
        let spelled_bytes = self.packer.sizes.total() + text_in_cells;
        let min_bytes = density::min_payload_bytes(pending.rows as u32, spelled_bytes);
        payload.resize(payload.len().max(min_bytes.min(MAX_PAYLOAD_BYTES.into()) as usize), 0);
        let header = SegmentHeader {
            table: pending.table.id,
            open: self.open,
            rows: std::mem::take(&mut pending.rows) as u32,
            min_ns,
            max_ns,
            payload_bytes: payload.len() as u32,
        };
        header.append_with(payload, &mut self.bytes);
    }
}

/// Writes a trace file from rows that are already whole: for importers, benchmarks and tests.
pub struct TraceWriter<W: Write> {
    /// Where the rows' texts come from.
    pub texts: Texts,
    encoder: SegmentEncoder,
    indexer: Indexer,
    out: W,
}

impl<W: Write> TraceWriter<W> {
    pub fn new(out: W) -> Self {
        let mut encoder = SegmentEncoder::new(false);
        encoder.bytes.extend(file_header());
        Self { texts: Texts::default(), encoder, indexer: Indexer::new(), out }
    }

    #[inline]
    pub fn push<R: Row>(&mut self, row: &R) -> io::Result<()> {
        self.push_words(R::TABLE, row.to_words().as_ref())
    }

    /// A row as one word for each of its table's columns.
    #[inline]
    pub fn push_words(&mut self, table: &Table, words: &[u64]) -> io::Result<()> {
        self.encoder.push_words(table, &words[..table.columns.len()], &self.texts);
        if self.encoder.bytes.is_empty() { Ok(()) } else { self.write_segments() }
    }

    /// Appends a segment of another file as it is. One of its index is left out: this file has its own.
    pub fn copy(&mut self, segment: &Segment) -> io::Result<()> {
        if segment.header().table != INDEX.id {
            self.encoder.bytes.extend_from_slice(segment.bytes());
        }
        self.write_segments()
    }

    /// Ends the current segment of every table. After this, [`Self::texts`] may be replaced.
    pub fn flush(&mut self) -> io::Result<()> {
        self.encoder.flush(&self.texts);
        self.write_segments()
    }

    /// As [`Self::flush`], but the segments are open: they belong to the `Snapshot` row that is pushed next.
    pub fn flush_open(&mut self) -> io::Result<()> {
        self.encoder.open = true;
        let flushed = self.flush();
        self.encoder.open = false;
        flushed
    }

    /// Flushes and hands the output back. A whole trace has an `Ending` row before this.
    pub fn finish(mut self) -> io::Result<W> {
        self.flush()?;
        self.out.flush()?;
        Ok(self.out)
    }

    fn write_segments(&mut self) -> io::Result<()> {
        self.indexer.extend(&mut self.encoder.bytes);
        self.out.write_all(&self.encoder.bytes)?;
        self.encoder.bytes.clear();
        Ok(())
    }
}
