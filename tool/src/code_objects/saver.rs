//! Writes the code objects that samples have named, a little at a time, on a thread of ours.
//!
//! Under `--keep`, the piece that has a code object is let go some time. So each piece gets those that
//! are sampled while it is written.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use roctape_collector::format::bytes_as_text;
use roctape_collector::format::tables::CodeObjectBytes;
use roctape_collector::live::Session;
use roctape_collector::units::bytes;

use super::{Contents, LIMIT_BYTES, Loaded, state};
use crate::{recorder, thread};

/// As text it takes up to twice this, which is the longest that a small ring carries.
const CHUNK_BYTES: usize = 8 << 10;
/// What is written before the disk has to catch up, so that the program's events find room.
const STEP_BYTES: usize = 1 << 20;
/// Code takes at most this share of a `--keep` size in each piece: half of what ends a piece.
const KEPT_SHARE: u64 = 16;

struct Writing {
    id: u64,
    elf: Arc<Vec<u8>>,
    offset: usize,
}

#[derive(Default)]
pub struct Saver {
    queue: BTreeMap<u64, Loaded>,
    /// Those that were sampled in the last round, whose samples may yet go to the next piece.
    recent: BTreeMap<u64, Loaded>,
    writing: Option<Writing>,
    last_row: u64,
    piece: u64,
    /// Of this piece: those that were saved or given up, the first with each size and hash, and their bytes.
    settled: BTreeSet<u64>,
    by_contents: BTreeMap<(usize, u64), u64>,
    saved_bytes: u64,
}

impl Saver {
    /// Returns whether nothing is left to save.
    pub fn save_some(&mut self) -> bool {
        let Some(session) = recorder::running_session() else { return true };
        let wanted = std::mem::take(&mut state().wanted);
        self.queue.extend(std::mem::replace(&mut self.recent, wanted.clone()).into_iter().chain(wanted));
        if session.is_bounded() && self.writing.is_none() && self.piece != session.piece() {
            (self.piece, self.saved_bytes) = (session.piece(), 0);
            self.settled.clear();
            self.by_contents.clear();
        }
        let mut step_bytes = 0;
        while step_bytes < STEP_BYTES {
            if self.writing.is_some() {
                step_bytes += self.write_chunk();
                continue;
            }
            let Some((id, object)) = self.queue.pop_first() else { return true };
            if self.settled.insert(id)
                && let Err(reason) = self.begin(session, id, &object.contents)
            {
                let message = format!(
                    "some sampled code is not in the trace, so its samples have offsets only. The first was {}: {reason}",
                    object.uri
                );
                recorder::registry().warn("code-objects", message);
            }
        }
        session.flush();
        false
    }

    fn begin(&mut self, session: &Session, id: u64, contents: &Contents) -> Result<(), String> {
        let kept_share =
            session.kept_bytes().map(|kept| kept / KEPT_SHARE).filter(|&share| share < LIMIT_BYTES);
        let limit = kept_share.unwrap_or(LIMIT_BYTES);
        let too_large = |size: u64| {
            let whose = if kept_share.is_some() { "a sixteenth of --keep" } else { "the limit" };
            format!("with its {}, the code would pass {whose}, {}", bytes(size), bytes(limit))
        };
        let elf = match contents {
            Contents::Held(elf) => elf.clone(),
            Contents::InFile(part) if part.bytes > limit => return Err(too_large(part.bytes)),
            Contents::InFile(part) => part.read().map_err(|error| error.to_string())?.into(),
            Contents::Missing(reason) => return Err(reason.clone()),
        };
        let mut hasher = DefaultHasher::new();
        hasher.write(&elf);
        let (key, file_bytes) = ((elf.len(), hasher.finish()), elf.len() as u64);
        if let Some(&first) = self.by_contents.get(&key) {
            self.write(
                CodeObjectBytes { code_object: id, file_bytes, same_as: Some(first), ..Default::default() },
                None,
            );
        } else if self.saved_bytes + file_bytes > limit {
            return Err(too_large(file_bytes));
        } else {
            self.saved_bytes += file_bytes;
            self.by_contents.insert(key, id);
            self.writing = Some(Writing { id, elf, offset: 0 });
        }
        Ok(())
    }

    /// Returns its size.
    fn write_chunk(&mut self) -> usize {
        let Some(Writing { id, elf, offset }) = self.writing.take() else { return 0 };
        let end = elf.len().min(offset + CHUNK_BYTES);
        let row = CodeObjectBytes {
            code_object: id,
            file_bytes: elf.len() as u64,
            offset: offset as u64,
            ..Default::default()
        };
        self.write(row, Some(&bytes_as_text(&elf[offset..end])));
        self.writing = (end < elf.len()).then_some(Writing { id, elf, offset: end });
        end - offset
    }

    fn write(&mut self, row: CodeObjectBytes, text: Option<&str>) {
        self.last_row += 1;
        let id = self.last_row;
        thread::current().produce(|producer| {
            producer.row(|texts| CodeObjectBytes { id, bytes: text.and_then(|text| texts.add(text)), ..row });
        });
    }
}
