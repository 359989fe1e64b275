//! Turns rows into segments.

use std::io::{self, Write};

use flatbuffers::FlatBufferBuilder;

use super::frame::{MAX_PAYLOAD_BYTES, SegmentHeader, file_header};
use super::generated::{self, Coding, SegmentArgs};
use super::index::{INDEX, Indexer};
use super::launches::OtherOperations;
use super::pending::Pending;
use super::schema::{Cell, Meaning, Row, Shape, Storage, Table};
use super::segment::Segment;
use super::tables::{self, Call, Operation};
use super::texts::{TextId, TextPacker, Texts};
use super::{column, density};

/// Rows per segment: enough to compress well, few enough to stay in a core's cache.
const SEGMENT_ROWS: usize = 1 << 14;

/// Gathers rows of all tables and appends their segments to [`Self::bytes`].
pub(crate) struct SegmentEncoder {
    /// Finished segments, for the owner to take.
    pub bytes: Vec<u8>,
    /// The program's events in all segments so far.
    pub events: u64,
    open: bool,
    pending: Vec<Pending>,
    builder: FlatBufferBuilder<'static>,
    packer: TextPacker,
    other_operations: OtherOperations,
    planes: Vec<u8>,
    data: Vec<u8>,
}

impl SegmentEncoder {
    /// `open` marks every segment as part of an open state.
    pub fn new(open: bool) -> Self {
        Self {
            bytes: Vec::new(),
            events: 0,
            open,
            pending: tables::ALL.iter().chain([&INDEX]).map(|table| Pending::new(table)).collect(),
            builder: FlatBufferBuilder::new(),
            packer: TextPacker::default(),
            other_operations: OtherOperations::default(),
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

    /// Learns from operations. Of calls, returns whether every launch has a kernel.
    fn follow_launches(&mut self, index: usize, texts: &Texts) -> bool {
        let pending = &self.pending[index];
        let position = |name| pending.table.position(name);
        if pending.table.id == Operation::TABLE.id {
            for (id, name) in pending.column(position("id")).zip(pending.column(position("name"))) {
                let name = Option::<TextId>::from_word(name).map_or(&[][..], |name| texts.get(name).1);
                self.other_operations.define(id, name);
            }
        }
        pending.table.id == Call::TABLE.id && !self.open && {
            let [operation, kernels] = ["operation", "kernels"].map(position);
            let rows = pending.words(operation).len().max(pending.words(kernels).len()).max(1);
            self.other_operations.explain(pending.column(operation).zip(pending.column(kernels)).take(rows))
        }
    }

    fn encode(&mut self, index: usize, texts: &Texts) {
        let linked = self.follow_launches(index, texts);
        let pending = &mut self.pending[index];
        if tables::EVENTS.iter().any(|table| table.id == pending.table.id) {
            self.events += pending.rows as u64;
        }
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
            linked,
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

    /// As [`Self::flush`], but the segments are open: they belong to the `OpenState` row that is pushed next.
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
