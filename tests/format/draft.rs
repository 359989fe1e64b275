//! Segments laid out from `docs/format.md`, free to say what roctape's writer never would.

use roctape_collector::format::{INDEX, Segment, SegmentHeader, Table, tables};

pub const FILE_HEADER_BYTES: usize = 16;
pub const HEADER_BYTES: usize = 40;
const MAGIC: &[u8] = b"\xf5SEG";

/// A table of `docs/tables.md`.
pub fn table_of(id: u16) -> Option<&'static Table> {
    if id == INDEX.id { Some(INDEX) } else { tables::by_id(id) }
}

#[derive(Clone, Default)]
pub struct Draft {
    pub table: u16,
    pub flags: u16,
    pub rows: u32,
    pub min_ns: u64,
    pub max_ns: u64,
    /// By position. A column of one word is constant, and one of none is absent.
    pub columns: Vec<Vec<u64>>,
    /// The parent's number and the name.
    pub texts: Vec<(u32, Vec<u8>)>,
}

impl Draft {
    /// `None` if the segment is malformed or of an unknown table.
    pub fn of(segment: &Segment) -> Option<Self> {
        let &SegmentHeader { table, open, rows, min_ns, max_ns, .. } = segment.header();
        let mut columns = vec![Vec::new(); table_of(table)?.columns.len()];
        for (position, words) in columns.iter_mut().enumerate() {
            segment.column(position, words).ok()?;
        }
        let list = segment.texts().ok()?;
        let entry = |id| {
            let parent = list.parent(Some(id)).map_or(0, |parent| parent.index() as u32 + 1);
            (parent, list.get(Some(id)).unwrap().into())
        };
        let texts = list.ids().map(entry).collect();
        Some(Self { table, flags: open.into(), rows, min_ns, max_ns, columns, texts })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let payload = self.payload();
        let mut bytes = [
            MAGIC,
            &(payload.len() as u32).to_le_bytes(),
            &self.table.to_le_bytes(),
            &self.flags.to_le_bytes(),
            &self.rows.to_le_bytes(),
            &self.min_ns.to_le_bytes(),
            &self.max_ns.to_le_bytes(),
            &[0; 8],
            &payload,
        ]
        .concat();
        repair_checksums(&mut bytes);
        bytes
    }

    fn payload(&self) -> Vec<u8> {
        let (mut columns, mut data, mut texts) = (Vec::new(), Vec::new(), Vec::new());
        for (position, words) in self.columns.iter().enumerate() {
            let Some(&base) = words.iter().min() else { continue };
            let widest = words.iter().map(|word| word - base).max().unwrap();
            let planes = (u64::BITS - widest.leading_zeros()).div_ceil(8);
            let plane = |plane| words.iter().map(move |word| ((word - base) >> (8 * plane)) as u8);
            let plain: Vec<u8> = (0..planes).flat_map(plane).collect();
            let block = if planes == 0 { Vec::new() } else { lz4_flex::block::compress(&plain) };
            columns.extend(base.to_le_bytes());
            columns.extend((block.len() as u32).to_le_bytes());
            columns.extend((position as u16).to_le_bytes());
            columns.extend([0, planes as u8]);
            data.extend(block);
        }
        for (parent, name) in &self.texts {
            texts.extend([&parent.to_le_bytes(), &(name.len() as u32).to_le_bytes(), &name[..]].concat());
        }

        // The root's offset, a vtable at 4, the table at 20, then its three vectors.
        let mut payload = 20u32.to_le_bytes().to_vec();
        payload.extend([14u16, 24, 4, 8, 12, 16, 20, 0].map(u16::to_le_bytes).concat());
        payload.extend(
            [16, 0, 0, 0, self.texts.len() as u32, texts.len() as u32].map(u32::to_le_bytes).concat(),
        );
        let vectors = [(columns, 16), (data, 1), (lz4_flex::block::compress(&texts), 1)];
        for (field, (items, item_bytes)) in [24, 28, 32].into_iter().zip(vectors) {
            payload.resize((payload.len() + 4).next_multiple_of(8) - 4, 0);
            let distance = (payload.len() - field) as u32;
            payload[field..field + 4].copy_from_slice(&distance.to_le_bytes());
            payload.extend(((items.len() / item_bytes) as u32).to_le_bytes());
            payload.extend(items);
        }
        payload
    }
}

/// Makes both checksums of every segment right, so that a change to it reaches the decoder.
pub fn repair_checksums(bytes: &mut [u8]) {
    let mut rest = bytes;
    while let Some(at) = rest.windows(HEADER_BYTES).position(|header| header.starts_with(MAGIC)) {
        let (header, after) = rest[at..].split_at_mut(HEADER_BYTES);
        let size = u32::from_le_bytes(header[4..8].try_into().unwrap()) as usize;
        let (payload, after) = after.split_at_mut(size.min(after.len()));
        header[32..36].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
        let own = crc32fast::hash(&header[..36]);
        header[36..].copy_from_slice(&own.to_le_bytes());
        rest = after;
    }
}
