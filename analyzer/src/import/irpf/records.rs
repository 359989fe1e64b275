//! The container: a header, then records whose payloads are runs of items that state their length.

use std::io::{self, Read};

use crate::import::input::{Input, Reader};
use crate::model::{Error, Result};

pub const MAGIC: &[u8] = b"IRPF";
const MAJOR_VERSION: u16 = 2;
const FILE_HEADER_BYTES: u64 = 24;
const RECORD_HEADER_BYTES: u64 = 104;
const FAMILY_PREFIX: &[u8] = b"application/vnd.iree.hal.profile.";
/// Of a content type or a record's name, only so much is looked at.
const KEPT_LABEL_BYTES: u64 = 128;
/// For the items that are read. The longest hold a kernel's name.
const MAX_ITEM_BYTES: u32 = 1 << 20;

/// Little-endian fields by their offset, which the caller knows to be within the bytes.
#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u8]);

impl Fields<'_> {
    fn array<const N: usize>(self, at: usize) -> [u8; N] {
        std::array::from_fn(|byte| self.0[at + byte])
    }

    fn u16(self, at: usize) -> u16 {
        u16::from_le_bytes(self.array(at))
    }

    pub fn u32(self, at: usize) -> u32 {
        u32::from_le_bytes(self.array(at))
    }

    pub fn u64(self, at: usize) -> u64 {
        u64::from_le_bytes(self.array(at))
    }

    pub fn u128(self, at: usize) -> u128 {
        u128::from_le_bytes(self.array(at))
    }

    /// An ordinal, which is all ones when it is absent.
    pub fn ordinal(self, at: usize) -> Option<u32> {
        Some(self.u32(at)).filter(|&ordinal| ordinal != u32::MAX)
    }

    pub fn has_flag(self, at: usize, bit: u32) -> bool {
        self.u32(at) & 1 << bit != 0
    }

    pub fn xyz(self, at: usize) -> [u32; 3] {
        [0, 4, 8].map(|axis| self.u32(at + axis))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Begin,
    Chunk,
    End {
        status: u32,
    },
    /// Added by a later minor version.
    Other,
}

pub struct Record {
    pub kind: Kind,
    pub session_id: u64,
    /// What a chunk holds, such as `dispatch-events`.
    pub family: String,
    /// In a session's first record, the driver.
    pub name: String,
    pub device: Option<u32>,
    pub queue: Option<u32>,
    pub is_truncated: bool,
    pub dropped: u64,
}

pub struct Records<'a> {
    input: &'a Input,
    bytes: Reader<'a>,
    offset: u64,
    record_end: u64,
    /// `None` if the writer never finished the file.
    file_end: Option<u64>,
    is_cut: bool,
    buffer: Vec<u8>,
}

impl<'a> Records<'a> {
    pub fn open(input: &'a Input) -> Result<Self> {
        let (offset, record_end, file_end, is_cut, buffer) = Default::default();
        let mut records = Self { input, bytes: input.bytes()?, offset, record_end, file_end, is_cut, buffer };
        let is_whole = records.fill(FILE_HEADER_BYTES)?;
        let header = Fields(&records.buffer);
        if header.0.len() >= 8 && header.u16(4) != MAJOR_VERSION {
            let (major, minor) = (header.u16(4), header.u16(6));
            let advice =
                if major < MAJOR_VERSION { "record it again with a newer HRX" } else { "update roctape" };
            return Err(input.refuse(format!(
                "this is IRPF version {major}.{minor}, and roctape reads version {MAJOR_VERSION}: {advice}"
            )));
        }
        if is_whole {
            records.record_end = header.u32(8).into();
            records.file_end = Some(header.u64(16)).filter(|&length| length > 0);
            if !(FILE_HEADER_BYTES..=records.file_end.unwrap_or(u64::MAX)).contains(&records.record_end) {
                return Err(records.damaged(8, "the header's length is impossible"));
            }
        }
        Ok(records)
    }

    pub fn is_finished(&self) -> bool {
        self.file_end.is_some()
    }

    /// Whether reading has stopped inside a record, or before the length that the header states.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// Skips what is left of the last record.
    pub fn next(&mut self) -> Result<Option<Record>> {
        let start = self.record_end;
        // Bytes past the stated length are stale.
        if !self.skip_to(start)? || self.file_end == Some(start) || !self.fill(RECORD_HEADER_BYTES)? {
            return Ok(None);
        }
        let header = Fields(&self.buffer);
        let [header_bytes, type_bytes, name_bytes] = header.xyz(56).map(u64::from);
        let parts = header.u64(8).checked_add(header_bytes + type_bytes + name_bytes);
        let end = start.checked_add(header.u64(0)).filter(|&end| end <= self.file_end.unwrap_or(u64::MAX));
        let Some(end) = end.filter(|_| header_bytes >= RECORD_HEADER_BYTES && parts == Some(header.u64(0)))
        else {
            // A file that was never finished can end in space that was never written.
            self.is_cut = !self.is_finished();
            return if self.is_cut {
                Ok(None)
            } else {
                Err(self.damaged(start, "a record's lengths disagree"))
            };
        };
        let mut record = Record::of(header);
        self.record_end = end;
        if !self.skip_to(start + header_bytes)? || !self.fill_label(type_bytes)? {
            return Ok(None);
        }
        let family = self.buffer.strip_prefix(FAMILY_PREFIX).unwrap_or_default();
        record.family = String::from_utf8_lossy(family).into();
        if !self.fill_label(name_bytes)? {
            return Ok(None);
        }
        record.name = String::from_utf8_lossy(&self.buffer).into();
        Ok(Some(record))
    }

    /// The record's next whole item. It has at least `min_bytes`; later versions may append fields.
    pub fn item(&mut self, min_bytes: u32) -> Result<Option<Fields<'_>>> {
        let (start, left) = (self.offset, self.record_end - self.offset);
        if left == 0 || !self.fill(left.min(min_bytes.into()))? {
            return Ok(None);
        }
        let length = if left < min_bytes.into() { 0 } else { Fields(&self.buffer).u32(0) };
        if length < min_bytes || u64::from(length) > left {
            self.is_cut = !self.is_finished();
            return if self.is_cut {
                Ok(None)
            } else {
                Err(self.damaged(start, "an item's length is impossible"))
            };
        }
        if length > MAX_ITEM_BYTES {
            let limit = crate::units::bytes(MAX_ITEM_BYTES);
            return Err(self
                .input
                .refuse(format!("the item at byte {start} is longer than {limit}, the limit")));
        }
        Ok(self.append((length - min_bytes).into())?.then_some(Fields(&self.buffer)))
    }

    /// The refusal for the item that was read last.
    pub fn bad_item(&self, cause: &str) -> Error {
        self.damaged(self.offset - self.buffer.len() as u64, cause)
    }

    fn damaged(&self, offset: u64, cause: &str) -> Error {
        self.input.refuse(format!("this IRPF bundle is damaged at byte {offset}: {cause}"))
    }

    fn fill_label(&mut self, bytes: u64) -> Result<bool> {
        let end = self.offset + bytes;
        Ok(self.fill(bytes.min(KEPT_LABEL_BYTES))? && self.skip_to(end)?)
    }

    fn fill(&mut self, bytes: u64) -> Result<bool> {
        self.buffer.clear();
        self.append(bytes)
    }

    fn append(&mut self, bytes: u64) -> Result<bool> {
        let read = self.bytes.by_ref().take(bytes).read_to_end(&mut self.buffer);
        self.advance(read.map(|len| len as u64), bytes)
    }

    fn skip_to(&mut self, offset: u64) -> Result<bool> {
        if self.is_cut {
            return Ok(false);
        }
        let bytes = offset - self.offset;
        let read = io::copy(&mut self.bytes.by_ref().take(bytes), &mut io::sink());
        self.advance(read, bytes)
    }

    /// Returns whether the file had all that was wanted.
    fn advance(&mut self, read: io::Result<u64>, wanted: u64) -> Result<bool> {
        let read = read.map_err(|cause| self.input.refuse(cause))?;
        self.offset += read;
        self.is_cut |= read < wanted;
        Ok(!self.is_cut)
    }
}

impl Record {
    fn of(header: Fields) -> Self {
        Self {
            kind: match header.u16(100) {
                1 => Kind::Begin,
                2 => Kind::Chunk,
                3 => Kind::End { status: header.u32(96) },
                _ => Kind::Other,
            },
            session_id: header.u64(16),
            family: String::new(),
            name: String::new(),
            device: header.ordinal(68),
            queue: header.ordinal(72),
            is_truncated: header.has_flag(80, 0),
            dropped: header.u64(88),
        }
    }
}
