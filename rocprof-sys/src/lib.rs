//! The part of rocprofiler-sdk's ABI that roctape uses. Nothing links the SDK: its functions are
//! looked up in the copy that called the tool, and one build serves SDK 0.4 to 1.x.
#![doc(hidden)]

mod buffer;
pub mod counters;
#[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks)]
#[rustfmt::skip]
mod generated;
mod loaded;
mod paging;
mod record;
mod samples;
mod sampling_offers;
mod sdk;

pub mod abi {
    pub use crate::generated::*;
}

pub use buffer::{Buffer, BufferHandler, BufferRecord};
pub use loaded::{Library, loaded_libraries};
pub use paging::{PagingEvent, PagingKinds};
pub use record::{Handler, Payload, Record};
pub use samples::{Issue, Sample, SampleRecord};
pub use sampling_offers::SamplingOffer;
pub use sdk::{Context, Error, Kind, Sdk, Version};
