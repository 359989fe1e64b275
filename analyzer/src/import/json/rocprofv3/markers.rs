//! roctx ranges and marks. Their messages are in a list of their own, one for each, so both wait on disk.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;

use roctape_collector::format::tables::{Mark, Range, RangeKind};

use super::schema::Record;
use crate::import::Draft;
use crate::import::json::duration_ns;
use crate::import::json::join::{Held, Lookup, sorter};
use crate::model::{Error, Result, Sorter};

pub(super) struct Markers {
    texts: BufWriter<File>,
    texts_bytes: u64,
    /// Each message's offset and length in `texts`, by correlation id.
    messages: Sorter<(u64, (u64, usize))>,
    /// By correlation id. A range without a kind stands for a mark.
    ranges: Sorter<(u64, Held)>,
}

impl Markers {
    pub fn new() -> Result<Self> {
        let texts = BufWriter::new(tempfile::tempfile().map_err(Error::Spill)?);
        Ok(Self { texts, texts_bytes: 0, messages: sorter(), ranges: sorter() })
    }

    pub fn add_message(&mut self, id: u64, message: &str) -> Result<()> {
        self.messages.push((id, (self.texts_bytes, message.len())))?;
        self.texts_bytes += message.len() as u64;
        self.texts.write_all(message.as_bytes()).map_err(Error::Spill)
    }

    pub fn add(&mut self, record: &Record, kind: Option<RangeKind>) -> Result<()> {
        let range = Range {
            start_ns: record.start_timestamp,
            duration_ns: duration_ns(record.start_timestamp, record.end_timestamp),
            thread: record.thread_id,
            kind,
            id: record.correlation_id.id(),
            ..Range::default()
        };
        self.ranges.push((record.correlation_id.internal, Held::new(&range)))
    }

    pub fn write(mut self, draft: &mut Draft) -> Result<()> {
        self.texts.flush().map_err(Error::Spill)?;
        let (mut messages, mut message) = (Lookup::new(self.messages)?, Vec::new());
        for held in self.ranges {
            let (id, held) = held?;
            let &(offset, len) = messages.get(&id)?.unwrap_or(&(0, 0));
            message.resize(len, 0);
            self.texts.get_ref().read_exact_at(&mut message, offset).map_err(Error::Spill)?;
            let (range, name): (Range, _) = (held.row(), draft.text(&message));
            match range.kind {
                Some(_) => draft.push(&Range { name, ..range })?,
                None => {
                    draft.push(&Mark { time_ns: range.start_ns, thread: range.thread, name, range: None })?
                }
            }
        }
        Ok(())
    }
}
