//! The `.roctape` file: a header, then self-contained segments of one table each.
//! `docs/format.md` is its specification.

mod binary;
mod column;
mod density;
mod frame;
#[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks)]
#[rustfmt::skip]
mod generated;
mod index;
mod launches;
mod pending;
mod reader;
mod schema;
mod segment;
mod source;
pub mod tables;
mod texts;
mod writer;

pub use binary::{bytes_as_text, text_as_bytes};
pub use frame::{FILE_EXTENSION, FILE_MAGIC, SegmentHeader, VERSION};
pub use index::{Extent, INDEX};
pub use launches::launches_kernels;
pub use reader::{ReadError, TraceFile};
pub use schema::{Cell, Column, Meaning, Row, Shape, Span, Storage, Table};
pub use segment::{Malformed, Segment};
pub use source::{Damage, SegmentRef};
pub use texts::{MAX_PATH_DEPTH, TextId, TextList, Texts};
pub use writer::TraceWriter;

pub(crate) use frame::file_header;
pub(crate) use index::Indexer;
pub(crate) use schema::MAX_COLUMNS;
pub(crate) use segment::parse_segments;
pub(crate) use writer::SegmentEncoder;
