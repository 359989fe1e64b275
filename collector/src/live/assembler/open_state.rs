//! What has begun and not ended, as open segments. In the file they are the post-mortem; in a
//! checkpoint they let another process carry on where the collector stopped.

use super::launches::column;
use super::pauses::OpenRange;
use super::{Assembler, OpenCall};
use crate::format::tables::{Call, Kernel, OpenState, Pause, Range, RangeKind, Transfer};
use crate::format::{Cell, MAX_COLUMNS, Malformed, Row, Segment, SegmentEncoder, parse_segments};

/// How much of the open state to list.
#[derive(Clone, Copy)]
pub struct Listing {
    /// Of each kind that can run to thousands.
    pub limit: usize,
    /// The ranges that lie wholly in a pause.
    pub has_hidden: bool,
}

impl Assembler {
    /// A time that is not before anything taken in.
    pub fn latest_ns(&self) -> u64 {
        self.threads.iter().map(|thread| thread.latest_ns).fold(self.earlier_ns, u64::max)
    }

    /// When the oldest GPU work in flight was launched.
    pub fn oldest_launch_ns(&self) -> Option<u64> {
        let oldest = [Kernel::TABLE, Transfer::TABLE].map(|table| self.in_flight.of(table).next());
        oldest.into_iter().flatten().map(|words| words[column::START]).min()
    }

    /// Encodes the open state at `time_ns`. Returns the row that closes it in a file.
    pub fn encode_open(&self, encoder: &mut SegmentEncoder, time_ns: u64, listing: Listing) -> OpenState {
        let Listing { limit, has_hidden } = listing;
        let since = |start_ns: u64| time_ns.wrapping_sub(start_ns) as i64;
        for OpenCall { row, .. } in self.threads.iter().flat_map(|thread| &thread.calls) {
            encoder.push(&Call { duration_ns: since(row.start_ns), ..*row }, &self.texts);
        }
        let thread_ranges = self.threads.iter().flat_map(|thread| &thread.ranges);
        for &open in thread_ranges.chain(self.process_ranges.values().take(limit)) {
            let OpenRange { row, hidden, .. } = self.pauses.settled(open);
            if has_hidden || !hidden {
                encoder
                    .push(&Range { duration_ns: since(row.start_ns), cut_end: hidden, ..row }, &self.texts);
            }
        }
        self.pauses.open_until(time_ns).for_each(|pause| encoder.push(&pause, &self.texts));
        for table in [Kernel::TABLE, Transfer::TABLE] {
            for launched in self.in_flight.of(table).take(limit) {
                let words = &mut [0; MAX_COLUMNS][..launched.len()];
                words.copy_from_slice(launched);
                words[column::DURATION] = since(words[column::START]).to_word();
                encoder.push_words(table, words, &self.texts);
            }
        }
        encoder.flush(&self.texts);
        OpenState {
            time_ns,
            unfinished_kernels: self.in_flight.of(Kernel::TABLE).count() as u64,
            unfinished_copies: self.in_flight.of(Transfer::TABLE).count() as u64,
        }
    }

    /// Takes back what [`Self::encode_open`] wrote. Each ring's thread is set already.
    pub fn restore_open(&mut self, bytes: &[u8]) -> Result<(), Malformed> {
        parse_segments(bytes).try_for_each(|segment| self.restore_segment(&segment))
    }

    fn restore_segment(&mut self, segment: &Segment) -> Result<(), Malformed> {
        let texts = segment.texts()?;
        let table = segment.header().table;
        if table == Call::TABLE.id {
            for mut row in segment.rows::<Call>()? {
                for cell in [&mut row.range, &mut row.args_entry, &mut row.args_exit] {
                    *cell = self.texts.import(&texts, *cell);
                }
                if let Some(thread) = self.threads.iter_mut().find(|thread| thread.id == row.thread) {
                    thread.calls.push(OpenCall {
                        row,
                        copies: row.source_address.is_some(),
                        has_copied: false,
                    });
                }
            }
        } else if table == Range::TABLE.id {
            for row in segment.rows::<Range>()? {
                let name = self.texts.import(&texts, row.name);
                let open = OpenRange::new(Range { name, cut_end: false, ..row }, !row.cut_end);
                if row.kind == Some(RangeKind::StartStop) {
                    self.process_ranges.insert(row.id.unwrap_or(0), open);
                } else if let Some(thread) = self.threads.iter_mut().find(|thread| thread.id == row.thread) {
                    thread.ranges.push(open);
                }
            }
        } else if table == Pause::TABLE.id {
            for row in segment.rows::<Pause>()? {
                self.pauses.switch(row.start_ns, row.thread, false, |_| {});
            }
        } else if table == Kernel::TABLE.id {
            for row in segment.rows::<Kernel>()? {
                let range = self.texts.import(&texts, row.range);
                self.in_flight.insert(Kernel::TABLE, &Kernel { range, ..row }.to_words());
            }
        } else if table == Transfer::TABLE.id {
            for row in segment.rows::<Transfer>()? {
                let range = self.texts.import(&texts, row.range);
                self.in_flight.insert(Transfer::TABLE, &Transfer { range, ..row }.to_words());
            }
        }
        Ok(())
    }
}
