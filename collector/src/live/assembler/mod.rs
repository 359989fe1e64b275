//! Turns records into rows. It keeps what has begun and not ended: each thread's calls and ranges,
//! start/stop ranges, pauses, and GPU work in flight.

mod definitions;
mod frames;
mod launches;
mod open_state;
mod pauses;

use hashbrown::HashMap;

use self::launches::InFlight;
pub use self::open_state::Listing;
use self::pauses::{OpenRange, Pauses};
use super::catalog::{Catalog, Definition, Key};
use super::clock::Converter;
use super::frames::MAX_FRAMES;
use super::record::{CallArgs, Header, Kind, PREFIX_WORDS, RowTexts, flag};
use super::ring::Ring;
use crate::format::tables::{self, Call, Loss, LossCause, Mark, Range, RangeKind};
use crate::format::{MAX_COLUMNS, MAX_PATH_DEPTH, Row, SegmentEncoder, Shape, TextId, Texts};

/// Start/stop ranges that may be open at once, and their names' size. A program can leak them.
const MAX_PROCESS_RANGES: usize = 1 << 15;
const MAX_KEPT_TEXT_BYTES: usize = 4 << 20;
/// Texts pile up to this size, beyond those still in use, before the unused ones are dropped.
pub const SPARE_TEXT_BYTES: usize = 256 << 10;

/// A record, where it lies in its ring.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub ring: Ring<'a>,
    pub position: u64,
    pub header: Header,
}

impl Record<'_> {
    #[inline]
    fn body(&self, index: usize) -> u64 {
        self.ring.word(self.position + (PREFIX_WORDS + index) as u64)
    }

    #[inline]
    fn body_words(&self) -> usize {
        self.header.words() as usize - PREFIX_WORDS
    }

    #[inline]
    fn args(&self) -> Option<CallArgs> {
        (self.body_words() == CallArgs::WORDS).then(|| CallArgs::from_words(|index| self.body(index)))
    }

    /// The text that starts at a word of the body.
    #[inline]
    fn text<'b>(&self, at: usize, len_bytes: usize, buffer: &'b mut Vec<u8>) -> &'b [u8] {
        buffer.clear();
        for index in at..self.body_words().min(at + len_bytes.div_ceil(8)) {
            buffer.extend(self.body(index).to_le_bytes());
        }
        buffer.truncate(len_bytes);
        buffer
    }
}

/// A record ends something whose beginning, in another ring, has not been seen yet.
#[derive(Debug)]
pub struct Early;

#[derive(Debug)]
struct OpenCall {
    row: Call,
    copies: bool,
    /// A copy has already been given this call's bytes.
    has_copied: bool,
}

impl OpenCall {
    /// A call that a filter leaves out has no id.
    fn shown(&self) -> Option<&Call> {
        self.row.id.map(|_| &self.row)
    }
}

/// The thread that writes a ring.
#[derive(Debug, Default)]
struct Thread {
    id: Option<u64>,
    /// Keeps its times in order across the converter's updates.
    latest_ns: u64,
    calls: Vec<OpenCall>,
    ranges: Vec<OpenRange>,
}

impl Thread {
    #[inline]
    fn advance(&mut self, converter: &Converter, ticks: u64) -> u64 {
        self.latest_ns = self.latest_ns.max(converter.ns(ticks));
        self.latest_ns
    }

    #[inline(always)]
    fn new_call(&self, enter: Header, start_ns: u64, next_id: &mut u64) -> Call {
        Call {
            start_ns,
            id: Some(std::mem::replace(next_id, *next_id + 1)),
            thread: self.id,
            operation: enter.value().into(),
            depth: self.calls.len() as u64,
            range: self.path(),
            kernels: Some(0),
            capturing: enter.has(flag::CAPTURING),
            ..Call::default()
        }
    }

    #[inline]
    fn path(&self) -> Option<TextId> {
        self.ranges.last().and_then(|range| range.row.name)
    }

    /// The parent path of the range at that depth. Those past the format's limit become siblings.
    #[inline]
    fn path_below(&self, depth: usize) -> Option<TextId> {
        self.ranges[..depth.min(MAX_PATH_DEPTH - 1)].last().and_then(|range| range.row.name)
    }
}

pub struct Assembler {
    pub encoder: SegmentEncoder,
    pub next_call_id: u64,
    pub catalog: Catalog,
    /// The latest time of the threads that are no longer followed.
    pub earlier_ns: u64,
    /// Set by every record but those of ranges that lie wholly in a pause.
    pub has_visible_change: bool,
    texts: Texts,
    kept_text_bytes: usize,
    threads: Vec<Thread>,
    process_ranges: HashMap<u64, OpenRange>,
    in_flight: InFlight,
    pauses: Pauses,
    forgotten: u64,
    buffer: Vec<u8>,
}

impl Assembler {
    pub fn new(catalog: Catalog) -> Self {
        Self {
            encoder: SegmentEncoder::new(false),
            next_call_id: 1,
            catalog,
            earlier_ns: 0,
            has_visible_change: false,
            texts: Texts::default(),
            kept_text_bytes: 0,
            threads: Vec::new(),
            process_ranges: HashMap::new(),
            in_flight: InFlight::default(),
            pauses: Pauses::default(),
            forgotten: 0,
            buffer: Vec::new(),
        }
    }

    /// Makes ready for records of the first `count` rings.
    pub fn expect_rings(&mut self, count: usize) {
        self.threads.resize_with(count.max(self.threads.len()), Thread::default);
    }

    pub fn thread_of(&self, ring: usize) -> Option<u64> {
        self.threads[ring].id
    }

    pub fn set_thread(&mut self, ring: usize, id: Option<u64>) {
        self.threads[ring].id = id;
    }

    /// Roughly the memory that the batch has taken so far.
    pub fn batch_bytes(&self) -> usize {
        self.encoder.bytes.len() + self.texts.size_bytes() - self.kept_text_bytes
    }

    pub fn push(&mut self, row: &impl Row) {
        self.encoder.push(row, &self.texts);
    }

    /// Takes in an entry and its exit at once, if they are next to each other and keep no arguments.
    /// Most calls are so, and then need no place on the stack. Returns whether it did.
    #[inline(always)]
    pub fn apply_plain_call(&mut self, ring: usize, enter: Record, converter: &Converter) -> bool {
        let exit_at = enter.position + PREFIX_WORDS as u64;
        let exit = Header(enter.ring.word(exit_at));
        if !enter.header.is_bare(Kind::Enter) || !exit.is_bare(Kind::Exit) {
            return false;
        }
        let thread = &mut self.threads[ring];
        let start_ns = thread.advance(converter, enter.ring.word(enter.position + 1));
        let end_ns = thread.advance(converter, enter.ring.word(exit_at + 1));
        let row = Call {
            duration_ns: (end_ns - start_ns) as i64,
            result: exit.result(),
            ..thread.new_call(enter.header, start_ns, &mut self.next_call_id)
        };
        self.encoder.push(&row, &self.texts);
        self.has_visible_change = true;
        true
    }

    /// Takes in one record. An early one changes nothing, and can be given again.
    #[inline(never)]
    pub fn apply(&mut self, ring: usize, record: Record, converter: &Converter) -> Result<(), Early> {
        let Self { encoder, texts, threads, buffer, pauses, .. } = self;
        let thread = &mut threads[ring];
        let header = record.header;
        let now_ns = thread.advance(converter, record.ring.word(record.position + 1));
        let len_bytes = header.value() as usize;
        let recording = header.has(flag::RECORDING);
        let Some(kind) = header.kind() else { return Ok(()) };
        self.has_visible_change |= recording
            || !matches!(
                kind,
                Kind::Push | Kind::Pop | Kind::RangeStart | Kind::RangeStop | Kind::Frame | Kind::FrameEnd
            );
        match kind {
            Kind::Enter => {
                let mut row = thread.new_call(header, now_ns, &mut self.next_call_id);
                row.id = row.id.filter(|_| !header.has(flag::HIDDEN));
                keep_args(&mut row, record.args());
                thread.calls.push(OpenCall { row, copies: header.has(flag::COPIES), has_copied: false });
            }
            Kind::Exit => {
                if let Some(call) = thread.calls.last_mut() {
                    call.row.duration_ns = now_ns.wrapping_sub(call.row.start_ns) as i64;
                    call.row.result = header.result();
                    keep_args(&mut call.row, record.args());
                    call.shown().inspect(|&row| encoder.push(row, texts));
                    thread.calls.pop();
                }
            }
            Kind::CallText => {
                if let Some(OpenCall { row, .. }) = thread.calls.last_mut() {
                    let cell =
                        if header.has(flag::ON_EXIT) { &mut row.args_exit } else { &mut row.args_entry };
                    *cell = texts.text(record.text(0, len_bytes, buffer));
                }
            }
            Kind::Push | Kind::Frame if thread.ranges.len() < MAX_PATH_DEPTH + MAX_FRAMES => {
                let name =
                    texts.child(thread.path_below(thread.ranges.len()), record.text(0, len_bytes, buffer));
                let kind = Some(if kind == Kind::Push { RangeKind::PushPop } else { RangeKind::Function });
                let row = Range { start_ns: now_ns, thread: thread.id, name, kind, ..Range::default() };
                thread.ranges.push(OpenRange::new(row, recording));
            }
            Kind::Push | Kind::Frame => {}
            Kind::FrameEnd => self.end_frame(ring, header.value() as usize, now_ns, recording),
            Kind::Pop if thread.ranges.last().is_some_and(|open| open.row.is_function()) => {
                self.pop_under_frames(ring, now_ns, recording);
            }
            Kind::Pop => {
                if let Some(open) = thread.ranges.pop()
                    && let Some(row) = pauses.close(open, now_ns, recording)
                {
                    encoder.push(&row, texts);
                    self.has_visible_change = true;
                }
            }
            Kind::Mark => {
                let name = texts.text(record.text(0, len_bytes, buffer));
                encoder.push(&Mark { time_ns: now_ns, thread: thread.id, name, range: thread.path() }, texts);
            }
            Kind::RangeStart => self.start_range(ring, record, now_ns),
            Kind::RangeStop => {
                let open = self.process_ranges.remove(&record.body(0)).ok_or(Early)?;
                if let Some(row) = pauses.close(open, now_ns, recording) {
                    encoder.push(&row, texts);
                    self.has_visible_change = true;
                }
            }
            Kind::Row => self.take_row(ring, record, now_ns),
            Kind::Done => self.finish_launch(record)?,
            Kind::Switch => {
                let thread = Some(header.value().into()).filter(|&id| id != 0);
                pauses.switch(now_ns, thread, recording, |ended| encoder.push(&ended, texts));
            }
            Kind::Unload => {
                if let Some(table) = tables::by_id(header.value() as u16) {
                    self.catalog.retire(Key::of(table, record.body(0)));
                }
            }
            Kind::ThreadStart => {
                thread.id = Some(header.value().into());
                self.need(Key::thread_names(header.value().into()));
            }
            Kind::ThreadEnd => self.end_thread(ring, now_ns),
        }
        Ok(())
    }

    fn start_range(&mut self, ring: usize, record: Record, start_ns: u64) {
        if self.process_ranges.len() >= MAX_PROCESS_RANGES || self.kept_text_bytes > MAX_KEPT_TEXT_BYTES {
            self.forgotten += 1;
            return;
        }
        let row = Range {
            start_ns,
            thread: self.threads[ring].id,
            name: self.texts.text(record.text(1, record.header.value() as usize, &mut self.buffer)),
            kind: Some(RangeKind::StartStop),
            id: Some(record.body(0)),
            ..Range::default()
        };
        self.process_ranges.insert(record.body(0), OpenRange::new(row, record.header.has(flag::RECORDING)));
    }

    fn take_row(&mut self, ring: usize, record: Record, now_ns: u64) {
        let Some(table) = tables::by_id(record.header.value() as u16) else { return };
        if table.shape == Shape::Definition {
            let body = (0..record.body_words()).map(|index| record.body(index)).collect();
            return Definition::new(table, body).into_iter().for_each(|definition| self.define(definition));
        }
        let mut words: [u64; MAX_COLUMNS] = std::array::from_fn(|index| record.body(index));
        let words = &mut words[..table.columns.len()];

        let mut texts = [None; RowTexts::MAX + 1];
        let mut at = words.len();
        for text in &mut texts[1..] {
            if at < record.body_words() {
                let len_bytes = record.body(at) as u32 as usize;
                *text = self.texts.text(record.text(at + 1, len_bytes, &mut self.buffer));
                at += 1 + len_bytes.div_ceil(8);
            }
        }
        for position in table.text_positions() {
            words[position] =
                crate::format::Cell::to_word(texts.get(words[position] as usize).copied().flatten());
        }

        if record.header.has(flag::LINKED) {
            self.take_launch(ring, record.header, table, words, now_ns);
        } else {
            self.need(definitions::symbol_of(table, words));
            self.need(definitions::of_sample(table, words));
            self.need(definitions::of_cpu_sample(table, words));
            self.encoder.push_words(table, words, &self.texts);
        }
    }

    /// A thread can end inside a call, by `pthread_exit` or cancellation, and with ranges open.
    fn end_thread(&mut self, ring: usize, end_ns: u64) {
        let thread = std::mem::take(&mut self.threads[ring]);
        self.earlier_ns = self.earlier_ns.max(end_ns);
        thread.id.into_iter().flat_map(Key::thread_names).for_each(|key| self.catalog.retire(key));
        for &row in thread.calls.iter().filter_map(OpenCall::shown) {
            self.push(&Call { duration_ns: end_ns.wrapping_sub(row.start_ns) as i64, ..row });
        }
        self.cut_ranges(thread.ranges, end_ns);
        self.pauses.end_thread(thread.id, end_ns, |ended| self.encoder.push(&ended, &self.texts));
    }

    fn cut_ranges(&mut self, ranges: impl IntoIterator<Item = OpenRange>, end_ns: u64) {
        for open in ranges {
            if let Some(row) = self.pauses.close(open, end_ns, false) {
                self.push(&row);
            }
        }
    }

    /// Recording is over: makes rows of the ranges and pauses that are still open.
    pub fn cut_everything(&mut self, end_ns: u64) {
        let mut ranges: Vec<_> = self.process_ranges.drain().map(|(_, open)| open).collect();
        ranges.sort_by_key(|open| open.row.id);
        ranges.extend(self.threads.iter_mut().flat_map(|thread| thread.ranges.drain(..)));
        self.cut_ranges(ranges, end_ns);
        for pause in self.pauses.open_until(end_ns) {
            self.encoder.push(&pause, &self.texts);
        }
    }

    /// Encodes the batch's rows, and lets go of what only they needed.
    pub fn end_batch(&mut self, now_ns: u64) {
        if self.forgotten > 0 {
            let count = std::mem::take(&mut self.forgotten);
            self.push(&Loss { time_ns: now_ns, cause: Some(LossCause::TooManyOpen), count });
        }
        self.encoder.flush(&self.texts);
        let thread_ranges = self.threads.iter_mut().flat_map(|thread| &mut thread.ranges);
        self.pauses.end_batch(thread_ranges.chain(self.process_ranges.values_mut()));
        if self.texts.size_bytes() > self.kept_text_bytes + SPARE_TEXT_BYTES {
            self.drop_unused_texts();
        }
    }

    fn drop_unused_texts(&mut self) {
        let (mut old, mut kept) = (std::mem::take(&mut self.texts), Texts::default());
        let mut moved = HashMap::new();
        let mut keep = |cell: &mut Option<TextId>| {
            *cell = *moved.entry(*cell).or_insert_with(|| kept.adopt(&old, *cell));
        };
        for thread in &mut self.threads {
            thread.ranges.iter_mut().for_each(|open| keep(&mut open.row.name));
            for OpenCall { row, .. } in &mut thread.calls {
                [&mut row.range, &mut row.args_entry, &mut row.args_exit].into_iter().for_each(&mut keep);
            }
        }
        self.process_ranges.values_mut().for_each(|open| keep(&mut open.row.name));
        self.in_flight.change_paths(keep);
        // With ever-new names this runs after each batch, and growing a new table costs more than filling it.
        old.replace_with(&kept);
        self.texts = old;
        self.kept_text_bytes = self.texts.size_bytes();
    }
}

#[inline]
fn keep_args(row: &mut Call, args: Option<CallArgs>) {
    if let Some(args) = args {
        row.stream = args.stream.or(row.stream);
        row.event = args.event.or(row.event);
        row.bytes = args.bytes.or(row.bytes);
        row.direction = args.direction.or(row.direction);
        row.address = args.address.or(row.address);
        row.source_address = args.source_address.or(row.source_address);
        row.value = args.value.or(row.value);
    }
}
