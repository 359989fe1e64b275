//! One thread's side of its ring: the hot path. No lock, allocation or system call, except to wake
//! the collector once per quarter of the ring and to wait when the ring is full.
//!
//! A record that opens something leaves room for every record that can close something. So an exit
//! or a pop is never lost once its entry is in, and the collector's stacks stay true through drops.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::SlowPath;
use super::clock::Clock;
use super::frames::{Frames, MAX_FRAMES};
use super::record::{CallArgs, Header, Kind, PREFIX_WORDS, RowTexts, flag};
use super::ring::RingWriter;
use super::session::Link;
use crate::format::tables::{Domain, LossCause};
use crate::format::{MAX_PATH_DEPTH, Row};

const MAX_CALL_DEPTH: u8 = 64;
const CLOSING_WORDS: u64 = ((MAX_PATH_DEPTH + MAX_FRAMES + 1) * PREFIX_WORDS
    + MAX_CALL_DEPTH as usize * (PREFIX_WORDS + CallArgs::WORDS)) as u64;
/// Longer range names and argument texts are cut.
const MAX_TEXT_BYTES: usize = 16 << 10;
/// The longest that a full ring holds its thread up. It then drops records until there is room again.
const MAX_WAIT: Duration = Duration::from_millis(500);

/// A call that is about to run.
#[derive(Clone, Copy, Debug, Default)]
pub struct CallStart {
    /// From [`super::operation_id`].
    pub operation: u32,
    pub replays_graph: bool,
    pub copies: bool,
    pub capturing: bool,
    /// Its arguments must be given.
    pub is_hidden: bool,
}

/// Shows that a call's entry was recorded. It is the depth of the call, counted from one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenCall(pub std::num::NonZeroU8);

pub struct Producer {
    writer: RingWriter<'static>,
    /// Records may open up to here without a look at the ring or the collector.
    quiet_limit: u64,
    clock: Clock,
    call_depth: u8,
    /// The depth of the graph replay that the thread is in, or 0.
    graph_depth: u8,
    gave_up_waiting: bool,
    range_depth: usize,
    /// A bit per depth: whether that push is in the ring.
    recorded_pushes: [u64; MAX_PATH_DEPTH / 64],
    frames: Frames,
    link: &'static Link,
}

impl Producer {
    pub(super) fn claim(link: &'static Link, thread: u32) -> Option<Self> {
        let mut producer = Self {
            writer: link.arena.claim_ring()?,
            quiet_limit: 0,
            clock: link.arena.clock(),
            call_depth: 0,
            graph_depth: 0,
            gave_up_waiting: false,
            range_depth: 0,
            recorded_pushes: [0; _],
            frames: Frames::new(),
            link,
        };
        // Without this record, the thread's events would pass for those of the ring's last thread.
        producer.make_room(PREFIX_WORDS as u64).then(|| {
            producer.write(Kind::ThreadStart, 0, thread, &[]);
            producer
        })
    }

    /// Says that the thread is over, and frees its ring for another.
    pub fn retire(mut self) {
        self.write(Kind::ThreadEnd, 0, 0, &[]);
    }

    #[inline]
    pub fn enter(&mut self, call: CallStart, args: Option<&CallArgs>) -> Option<OpenCall> {
        if self.call_depth == MAX_CALL_DEPTH {
            self.link.arena.count_loss(LossCause::TooDeep);
            return None;
        }
        if !self.has_room(CallArgs::WORDS) {
            return None;
        }
        self.call_depth += 1;
        if call.replays_graph && self.graph_depth == 0 {
            self.graph_depth = self.call_depth;
        }
        let flags = flag_if(call.capturing, flag::CAPTURING)
            | flag_if(call.copies, flag::COPIES)
            | flag_if(call.is_hidden, flag::HIDDEN);
        self.write_call(Kind::Enter, flags, call.operation, args);
        self.call_depth.try_into().ok().map(OpenCall)
    }

    /// `outputs` are arguments that the call filled in.
    #[inline(always)]
    pub fn exit(&mut self, call: OpenCall, result: Option<u32>, outputs: Option<&CallArgs>) {
        if self.call_depth != call.0.get() && !self.unwind_to(call) {
            return;
        }
        self.write_call(
            Kind::Exit,
            flag_if(result.is_some(), flag::HAS_RESULT),
            result.unwrap_or(0),
            outputs,
        );
        self.call_depth -= 1;
        if self.graph_depth > self.call_depth {
            self.graph_depth = 0;
        }
    }

    /// Ends the calls inside this one, which a jump or an exception has left. Returns whether it is open itself.
    #[cold]
    fn unwind_to(&mut self, call: OpenCall) -> bool {
        while self.call_depth > call.0.get() {
            self.write(Kind::Exit, 0, 0, &[]);
            self.call_depth -= 1;
        }
        self.call_depth == call.0.get()
    }

    /// The argument text of the innermost open call.
    pub fn call_text(&mut self, on_exit: bool, text: &[u8]) {
        self.open_with_text(Kind::CallText, flag_if(on_exit, flag::ON_EXIT), &[], text);
    }

    /// Ranges are followed while recording is paused too, so that the stack is right when it resumes.
    #[inline]
    pub fn push_range(&mut self, name: &[u8], recording: bool) {
        let depth = self.range_depth;
        self.range_depth += 1;
        if depth >= MAX_PATH_DEPTH {
            return self.link.arena.count_loss(LossCause::TooDeep);
        }
        let recorded = self.open_with_text(Kind::Push, flag_if(recording, flag::RECORDING), &[], name);
        self.recorded_pushes[depth / 64] |= u64::from(recorded) << (depth % 64);
    }

    #[inline]
    pub fn pop_range(&mut self, recording: bool) {
        let Some(depth) = self.range_depth.checked_sub(1) else { return };
        self.range_depth = depth;
        let bit = 1 << (depth % 64);
        if let Some(bits) = self.recorded_pushes.get_mut(depth / 64).filter(|bits| **bits & bit != 0) {
            *bits &= !bit;
            self.write(Kind::Pop, flag_if(recording, flag::RECORDING), 0, &[]);
        }
    }

    /// A host function is called. Like ranges, these are followed during pauses.
    #[inline]
    pub fn enter_frame(&mut self, domain: Domain, name: &[u8], recording: bool) {
        if !self.frames.admits(domain) {
            return self.link.arena.count_loss(LossCause::TooDeep);
        }
        let recorded = self.open_with_text(Kind::Frame, flag_if(recording, flag::RECORDING), &[], name);
        self.frames.push(domain, recorded);
    }

    /// Ends the domain's innermost call, if it has one.
    #[inline]
    pub fn leave_frame(&mut self, domain: Domain, recording: bool) {
        if let Some(above) = self.frames.pop(domain) {
            self.write(Kind::FrameEnd, flag_if(recording, flag::RECORDING), above, &[]);
        }
    }

    pub fn start_range(&mut self, id: u64, name: &[u8], recording: bool) {
        self.open_with_text(Kind::RangeStart, flag_if(recording, flag::RECORDING), &[id], name);
    }

    pub fn stop_range(&mut self, id: u64, recording: bool) {
        if self.has_room(1) {
            self.write(Kind::RangeStop, flag_if(recording, flag::RECORDING), 0, &[id]);
        }
    }

    pub fn mark(&mut self, name: &[u8]) {
        self.open_with_text(Kind::Mark, 0, &[], name);
    }

    /// A row that is whole as it is.
    pub fn row<'a, R: Row>(&mut self, build: impl FnOnce(&mut RowTexts<'a>) -> R) {
        let mut texts = RowTexts::default();
        let row = build(&mut texts);
        self.write_row(0, &row, &texts);
    }

    /// GPU work that is already over. The collector links it to the thread's call and range.
    pub fn linked(&mut self, row: &impl Row) {
        self.write_row(flag::LINKED, row, &RowTexts::default());
    }

    /// GPU work that was enqueued. If this returns true, [`Self::done`] must follow, on any thread.
    pub fn launch(&mut self, row: &impl Row) -> bool {
        let graph = flag_if(self.graph_depth > 0, flag::GRAPH);
        self.write_row(flag::LINKED | flag::PENDING | graph, row, &RowTexts::default())
    }

    pub fn done<R: Row>(&mut self, id: u64, start_ns: u64, end_ns: u64) {
        if self.has_room(3) {
            self.write(Kind::Done, 0, R::TABLE.id.into(), &[id, start_ns, end_ns]);
        }
    }

    pub(super) fn switch(&mut self, thread: Option<u32>, recording: bool) {
        if self.has_room(0) {
            self.write(Kind::Switch, flag_if(recording, flag::RECORDING), thread.unwrap_or(0), &[]);
        }
    }

    pub(super) fn unload<R: Row>(&mut self, id: u64) {
        if self.has_room(1) {
            self.write(Kind::Unload, 0, R::TABLE.id.into(), &[id]);
        }
    }

    /// Notes PC samples that the SDK delivered, recorded or not.
    pub fn count_samples(&self, count: u64) {
        self.link.sdk_load.samples.add(count);
    }

    /// Notes a kernel that the SDK saw, recorded or not.
    pub fn count_launch(&self) {
        if self.graph_depth == 0 {
            self.link.sdk_load.launches.add(1);
        }
    }

    fn write_row<R: Row>(&mut self, flags: u8, row: &R, texts: &RowTexts) -> bool {
        // An eighth of the ring, in bytes: kernel names come through a large ring, and fit.
        let text_limit = self.writer.capacity() as usize;
        let texts = || texts.as_slice().iter().map(|text| &text[..text.len().min(text_limit)]);
        let words = row.to_words();
        let body_words = words.as_ref().len() + texts().map(|text| 1 + text.len().div_ceil(8)).sum::<usize>();
        if !self.has_room(body_words) {
            return false;
        }
        self.begin(Header::new(Kind::Row, flags, R::TABLE.id.into(), body_words), words.as_ref());
        for text in texts() {
            self.writer.put(text.len() as u64);
            self.put_text(text);
        }
        self.writer.publish();
        true
    }

    #[inline(always)]
    fn write_call(&mut self, kind: Kind, flags: u8, value: u32, args: Option<&CallArgs>) {
        match args {
            Some(args) => self.write(kind, flags, value, &args.to_words()),
            None => self.write(kind, flags, value, &[]),
        }
    }

    #[inline(always)]
    fn open_with_text(&mut self, kind: Kind, flags: u8, words: &[u64], text: &[u8]) -> bool {
        let text = &text[..text.len().min(MAX_TEXT_BYTES)];
        let body_words = words.len() + text.len().div_ceil(8);
        if !self.has_room(body_words) {
            return false;
        }
        self.begin(Header::new(kind, flags, text.len() as u32, body_words), words);
        self.put_text(text);
        self.writer.publish();
        true
    }

    #[inline(always)]
    fn write(&mut self, kind: Kind, flags: u8, value: u32, body: &[u64]) {
        self.begin(Header::new(kind, flags, value, body.len()), body);
        self.writer.publish();
    }

    #[inline(always)]
    fn begin(&mut self, header: Header, words: &[u64]) {
        let ticks = self.clock.ticks();
        self.writer.put(header.0);
        self.writer.put(ticks);
        words.iter().for_each(|&word| self.writer.put(word));
    }

    #[inline]
    fn put_text(&mut self, text: &[u8]) {
        let (whole, rest) = text.as_chunks();
        whole.iter().for_each(|&bytes| self.writer.put(u64::from_le_bytes(bytes)));
        if !rest.is_empty() {
            self.writer.put(rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)));
        }
    }

    /// Whether a record may be opened. If not, its loss is counted.
    #[inline]
    fn has_room(&mut self, body_words: usize) -> bool {
        let words = (PREFIX_WORDS + body_words) as u64;
        let has_room = self.writer.position() + words <= self.quiet_limit || self.make_room(words);
        if !has_room {
            self.link.arena.count_loss(LossCause::RingFull);
        }
        has_room
    }

    #[cold]
    fn make_room(&mut self, words: u64) -> bool {
        let (needed, quarter) = (self.writer.position() + words, self.writer.capacity() / 4);
        let mut waiting_since = None;
        let _slow = SlowPath::enter();
        loop {
            let limit = self.writer.limit() - CLOSING_WORDS;
            let is_filling = needed + 3 * quarter > limit;
            if is_filling && !self.gave_up_waiting {
                self.link.wake_collector();
            }
            if needed <= limit {
                self.quiet_limit = limit.min(needed + quarter);
                self.gave_up_waiting = false;
                return true;
            }
            self.gave_up_waiting = self.gave_up_waiting
                || self.link.arena.header().stalled.load(Ordering::Relaxed)
                || waiting_since.get_or_insert_with(Instant::now).elapsed() > MAX_WAIT;
            if self.gave_up_waiting {
                return false;
            }
            std::thread::sleep(Duration::from_micros(100));
        }
    }
}

fn flag_if(condition: bool, flag: u8) -> u8 {
    if condition { flag } else { 0 }
}
