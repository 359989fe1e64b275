//! A segment that was read and checked. Its columns are decoded only when asked for.

use std::cell::RefCell;
use std::ops::Range;

use super::column;
use super::density::{self, SpelledSizes};
use super::frame::{SEGMENT_HEADER_BYTES, SegmentHeader, payload_crc};
use super::generated;
use super::schema::{Row, Storage};
use super::tables;
use super::texts::{MAX_TEXT_BYTES, TextList};

/// Why a segment cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub(super) &'static str);

#[derive(Debug)]
pub struct Segment {
    header: SegmentHeader,
    /// The header and the payload.
    bytes: Vec<u8>,
    columns: Vec<(generated::Column, Range<usize>)>,
    texts: Range<usize>,
    text_count: u32,
    text_bytes: usize,
}

thread_local! {
    static PLANES: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

impl Segment {
    /// `bytes` are those of the whole segment that is expected to have this header.
    pub(super) fn parse(header: SegmentHeader, bytes: Vec<u8>) -> Result<Self, Malformed> {
        let (own_header, payload) = bytes
            .split_first_chunk()
            .filter(|(own, _)| SegmentHeader::parse(own) == Some(header))
            .ok_or(Malformed("its header is not the one expected"))?;
        if crc32fast::hash(payload) != payload_crc(own_header) {
            return Err(Malformed("its checksum does not match"));
        }
        let root = generated::root_as_segment(payload).map_err(|_| Malformed("its flatbuffer is invalid"))?;
        let place = |vector: Option<flatbuffers::Vector<u8>>| {
            vector.map_or(0..0, |vector| {
                let start = vector.bytes().as_ptr().addr() - bytes.as_ptr().addr();
                start..start + vector.len()
            })
        };
        let mut rest = place(root.data());
        let mut columns = Vec::with_capacity(root.columns().map_or(0, |columns| columns.len()));
        for column in root.columns().into_iter().flatten() {
            let len = column.len_bytes() as usize;
            if len > rest.len() {
                return Err(Malformed("a column runs past the end of its data"));
            }
            columns.push((*column, rest.start..rest.start + len));
            rest.start += len;
        }
        let (texts, text_count, text_bytes) =
            (place(root.texts()), root.text_count(), root.text_bytes() as usize);
        if text_bytes > MAX_TEXT_BYTES || text_count as usize > text_bytes {
            return Err(Malformed("its texts are larger than the format allows"));
        }
        Ok(Self { header, bytes, columns, texts, text_count, text_bytes })
    }

    pub fn header(&self) -> &SegmentHeader {
        &self.header
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Replaces `words` with one column. Every word of a text column is 0 or a text of [`Self::texts`].
    pub fn column(&self, position: usize, words: &mut Vec<u64>) -> Result<(), Malformed> {
        let rows = self.header.rows as usize;
        let stored = self.columns.iter().find(|(column, _)| usize::from(column.position()) == position);
        let Some((column, block)) = stored else {
            words.clear();
            words.resize(rows, 0);
            return Ok(());
        };
        let block = &self.bytes[block.clone()];
        PLANES.with_borrow_mut(|planes| column::decode(column, block, rows, planes, words))?;
        let declared = tables::by_id(self.header.table).and_then(|table| table.columns.get(position));
        let is_text = declared.is_some_and(|column| column.storage == Storage::Text);
        if is_text && words.iter().any(|&word| word > self.text_count.into()) {
            return Err(Malformed("a row refers to a text that is not there"));
        }
        Ok(())
    }

    /// Limits that every word of a column keeps to, known without decoding it.
    pub fn bounds(&self, position: usize) -> std::ops::RangeInclusive<u64> {
        let stored = self.columns.iter().find(|(column, _)| usize::from(column.position()) == position);
        let Some((column, _)) = stored else { return 0..=0 };
        let (base, most) = (i128::from(column.base()), (1i128 << (8 * column.planes().min(8))) - 1);
        let drift = (most + 1) / 2 * i128::from(self.header.rows);
        let is_offset = column.coding() == generated::Coding::Offset;
        let (low, high) = if is_offset { (base, base + most) } else { (base - drift, base + drift) };
        // Words wrap around, so a column that can pass either end can hold anything.
        u64::try_from(low).ok().zip(u64::try_from(high).ok()).map_or(0..=u64::MAX, |(low, high)| low..=high)
    }

    /// Every row, whole.
    pub fn rows<R: Row>(&self) -> Result<Vec<R>, Malformed> {
        self.rows_with(0..R::TABLE.columns.len())
    }

    /// Every row, with only the columns at these positions; the others are 0 or unknown.
    pub fn rows_with<R: Row>(&self, positions: impl IntoIterator<Item = usize>) -> Result<Vec<R>, Malformed> {
        assert_eq!(self.header.table, R::TABLE.id, "not a segment of {}", R::TABLE.name);
        let mut columns = vec![Vec::new(); R::TABLE.columns.len()];
        for position in positions {
            self.column(position, &mut columns[position])?;
        }
        let row = |row| R::from_words(|position| columns[position].get(row).copied().unwrap_or(0));
        Ok((0..self.header.rows as usize).map(row).collect())
    }

    pub fn texts(&self) -> Result<TextList, Malformed> {
        if self.text_count == 0 {
            return Ok(TextList::default());
        }
        let mut packed = Vec::new();
        column::decompress(&self.bytes[self.texts.clone()], self.text_bytes, &mut packed)?;
        let (list, sizes) =
            TextList::unpack(&packed, self.text_count, density::max_text_bytes(self.header.table))?;
        self.check_text_density(&sizes)?;
        Ok(list)
    }

    fn check_text_density(&self, sizes: &SpelledSizes) -> Result<(), Malformed> {
        let fits = |in_cells: u64| {
            density::min_payload_bytes(self.header.rows, sizes.total() + in_cells)
                <= self.header.payload_bytes.into()
        };
        let positions =
            || tables::by_id(self.header.table).into_iter().flat_map(|table| table.text_positions());
        // Nearly always the worst case fits, and no column need be decoded.
        if fits(sizes.longest() * u64::from(self.header.rows) * positions().count() as u64) {
            return Ok(());
        }
        let (mut in_cells, mut words) = (0, Vec::new());
        for position in positions() {
            self.column(position, &mut words)?;
            in_cells += sizes.of_cells(&words);
        }
        if fits(in_cells) { Ok(()) } else { Err(Malformed("it stands for more text than its size allows")) }
    }
}

/// The segments that stand one after another in `bytes`, up to the first that is not intact.
pub(crate) fn parse_segments(mut bytes: &[u8]) -> impl Iterator<Item = Segment> {
    std::iter::from_fn(move || {
        let header = SegmentHeader::parse(bytes.first_chunk::<SEGMENT_HEADER_BYTES>()?)?;
        Segment::parse(header, bytes.split_off(..header.len_bytes() as usize)?.to_vec()).ok()
    })
}
