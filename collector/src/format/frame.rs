//! The fixed headers of a file and of a segment, all little-endian.
//!
//! ```text
//! file      0 magic[8]   8 version u32   12 zero u32
//! segment   0 magic[4]   4 payload bytes u32   8 table u16   10 flags u16   12 rows u32
//!          16 min_ns u64   24 max_ns u64   32 payload CRC u32   36 CRC of bytes 0..36 u32
//! ```
//!
//! A segment's header has a checksum of its own, so that a reader can trust its length and time
//! range without reading the payload, and can find the next segment after damage.

use super::density;

pub const FILE_EXTENSION: &str = "roctape";
pub const FILE_MAGIC: [u8; 8] = *b"\x89ROCTAPE";
/// The format version that this build writes, and the newest that it reads.
pub const VERSION: u32 = 1;
pub(super) const FILE_HEADER_BYTES: usize = 16;

pub(super) const SEGMENT_MAGIC: [u8; 4] = *b"\xf5SEG";
pub(super) const SEGMENT_HEADER_BYTES: usize = 40;
pub(super) const MAX_ROWS: u32 = 1 << 16;
pub(super) const MAX_PAYLOAD_BYTES: u32 = 96 << 20;
const OPEN_FLAG: u16 = 1;
const LINKED_FLAG: u16 = 2;

pub(crate) fn file_header() -> [u8; FILE_HEADER_BYTES] {
    let mut header = [0; FILE_HEADER_BYTES];
    header[..8].copy_from_slice(&FILE_MAGIC);
    header[8..12].copy_from_slice(&VERSION.to_le_bytes());
    header
}

/// What a segment holds, known without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SegmentHeader {
    pub table: u16,
    /// The rows had begun and not ended at `max_ns`: they are part of an open state, not events.
    pub open: bool,
    /// The rows are calls, and its writer vouches that none is a launch without a kernel.
    pub linked: bool,
    pub rows: u32,
    /// The earliest start.
    pub min_ns: u64,
    /// The latest end.
    pub max_ns: u64,
    pub payload_bytes: u32,
}

impl SegmentHeader {
    /// The size of the segment with its header.
    pub(super) fn len_bytes(&self) -> u64 {
        SEGMENT_HEADER_BYTES as u64 + u64::from(self.payload_bytes)
    }

    /// Appends the whole segment.
    pub(super) fn append_with(&self, payload: &[u8], out: &mut Vec<u8>) {
        let start = out.len();
        out.extend(SEGMENT_MAGIC);
        out.extend(self.payload_bytes.to_le_bytes());
        out.extend(self.table.to_le_bytes());
        out.extend(
            ((u16::from(self.open) * OPEN_FLAG) | (u16::from(self.linked) * LINKED_FLAG)).to_le_bytes(),
        );
        out.extend(self.rows.to_le_bytes());
        out.extend(self.min_ns.to_le_bytes());
        out.extend(self.max_ns.to_le_bytes());
        out.extend(crc32fast::hash(payload).to_le_bytes());
        out.extend(crc32fast::hash(&out[start..]).to_le_bytes());
        out.extend_from_slice(payload);
    }

    /// The header, if these bytes are an intact one within the format's limits.
    pub(super) fn parse(bytes: &[u8; SEGMENT_HEADER_BYTES]) -> Option<Self> {
        let header = Self {
            payload_bytes: u32::from_le_bytes(field(bytes, 4)),
            table: u16::from_le_bytes(field(bytes, 8)),
            open: u16::from_le_bytes(field(bytes, 10)) & OPEN_FLAG != 0,
            linked: u16::from_le_bytes(field(bytes, 10)) & LINKED_FLAG != 0,
            rows: u32::from_le_bytes(field(bytes, 12)),
            min_ns: u64::from_le_bytes(field(bytes, 16)),
            max_ns: u64::from_le_bytes(field(bytes, 24)),
        };
        let intact = bytes.starts_with(&SEGMENT_MAGIC)
            && crc32fast::hash(&bytes[..36]) == u32::from_le_bytes(field(bytes, 36))
            && header.keeps_to_limits();
        intact.then_some(header)
    }

    pub(super) fn keeps_to_limits(&self) -> bool {
        (1..=MAX_ROWS).contains(&self.rows)
            && self.payload_bytes <= MAX_PAYLOAD_BYTES
            && u64::from(self.payload_bytes) >= density::min_payload_bytes(self.rows, 0)
            && self.min_ns <= self.max_ns
    }
}

/// The checksum that a header states for its payload.
pub(super) fn payload_crc(header: &[u8; SEGMENT_HEADER_BYTES]) -> u32 {
    u32::from_le_bytes(field(header, 32))
}

fn field<const N: usize>(bytes: &[u8; SEGMENT_HEADER_BYTES], offset: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[offset + index])
}
