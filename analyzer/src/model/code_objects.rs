//! The ELF files of the code objects that the recorder saved.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use roctape_collector::format::tables::CodeObjectBytes;
use roctape_collector::format::{Row, Segment, SegmentRef, text_as_bytes};

use super::Process;

/// Where each code object's rows are. It is made when the first is asked for.
#[derive(Debug, Default)]
pub(super) struct SavedCode(OnceLock<BTreeMap<u64, Places>>);

#[derive(Debug, Default)]
struct Places {
    same_as: Option<u64>,
    segments: Vec<SegmentRef>,
}

impl Process {
    /// A code object's ELF file, unless the trace lacks any of it.
    pub fn code_object_elf(&self, id: u64) -> Option<Vec<u8>> {
        let saved = self.saved_code.0.get_or_init(|| self.find_saved_code());
        let id = saved.get(&id)?.same_as.unwrap_or(id);
        // Each piece of a flight recording has a copy, and the first and the last may be partial.
        let (mut chunks, mut file_bytes) = (BTreeMap::new(), None);
        for at in saved.get(&id)?.segments.iter().rev() {
            let read = self.read(at, |segment| Ok((segment.rows::<CodeObjectBytes>()?, segment.texts()?)));
            let Ok(Some((rows, texts))) = read else { continue };
            for row in rows.iter().filter(|row| row.code_object == id && row.same_as.is_none()) {
                file_bytes = Some(row.file_bytes);
                chunks.extend(texts.get(row.bytes).and_then(text_as_bytes).map(|bytes| (row.offset, bytes)));
            }
        }
        let mut elf = Vec::new();
        while let Some(chunk) = chunks.remove(&(elf.len() as u64)) {
            elf.extend(chunk);
        }
        (file_bytes == Some(elf.len() as u64)).then_some(elf)
    }

    fn find_saved_code(&self) -> BTreeMap<u64, Places> {
        let mut saved = BTreeMap::<u64, Places>::new();
        for at in self.file.segments(CodeObjectBytes::TABLE) {
            for row in self.read(at, Segment::rows::<CodeObjectBytes>).into_iter().flatten().flatten() {
                let places = saved.entry(row.code_object).or_default();
                places.same_as = row.same_as;
                if places.segments.last().is_none_or(|last| last.offset != at.offset) {
                    places.segments.push(*at);
                }
            }
        }
        saved
    }
}
