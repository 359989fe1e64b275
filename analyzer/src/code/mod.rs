//! Where kernels spend their time, instruction by instruction: PC samples and thread traces, with the
//! disassembly and source lines of the code objects that a trace has saved.

mod annotation;
mod describe;
pub mod disassemble;
mod elf;
mod fields;
mod gather;
mod lines;
mod location;
mod profile;
mod source_files;
mod weight;

pub use annotation::Annotation;
pub(crate) use describe::texts_at;
pub(crate) use fields::{Entry, instruction_fields, line_fields, weight_fields};
pub(crate) use location::FileLabels;
pub(crate) use profile::{Detail, Profile, Spot, UNKNOWN_KERNEL};
pub use source_files::SourceSearch;
pub(crate) use weight::{Measure, Weight};
