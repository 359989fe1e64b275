//! The SDK's lossless buffers.

use std::ffi::c_void;

use crate::abi;
use crate::record::{Payload, copy_payload};
use crate::sdk::{Context, Error, Sdk, call};

/// The SDK takes 34 times this much memory.
const BUFFER_BYTES: usize = 64 << 10;
const WATERMARK_BYTES: usize = BUFFER_BYTES - (4 << 10);

/// Receives a buffer's records, on a thread of the SDK's. The buffer's producers wait meanwhile, and
/// a flush from here would never return.
pub trait BufferHandler: Sync + 'static {
    /// `dropped` counts from the buffer's creation.
    fn handle(&self, records: &[&BufferRecord], dropped: u64);
}

/// It lasts only for the callback.
#[repr(transparent)]
pub struct BufferRecord(abi::RecordHeader);

impl BufferRecord {
    pub fn category(&self) -> u32 {
        self.0.category
    }

    pub fn kind(&self) -> u32 {
        self.0.kind
    }

    /// A copy of the payload, unless it is too short. `T` must suit the category and the kind.
    pub fn payload<T: Payload>(&self) -> Option<T> {
        // SAFETY: every payload starts with its size.
        unsafe { copy_payload(self.0.payload) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Buffer(pub(crate) u64);

impl Sdk {
    /// Only during `initialize`. It serves that context alone.
    pub fn create_buffer<H: BufferHandler>(
        &self,
        context: Context,
        handler: &'static H,
    ) -> Result<Buffer, Error> {
        unsafe extern "C" fn deliver<H: BufferHandler>(
            _: u64,
            _: u64,
            headers: *mut *const abi::RecordHeader,
            count: usize,
            handler: *mut c_void,
            dropped: u64,
        ) {
            // SAFETY: the SDK passes `count` pointers to headers, and `handler` is the reference below.
            unsafe {
                let records =
                    if count == 0 { &[] } else { std::slice::from_raw_parts(headers.cast(), count) };
                (*handler.cast::<H>()).handle(records, dropped);
            }
        }
        let (handler, mut buffer) = (std::ptr::from_ref(handler).cast_mut().cast(), 0);
        let (policy, deliver): (_, abi::BufferCallback) = (abi::BUFFER_LOSSLESS, Some(deliver::<H>));
        call!(
            self,
            create_buffer(context.0, BUFFER_BYTES, WATERMARK_BYTES, policy, deliver, handler, &mut buffer)
        )?;
        Ok(Buffer(buffer))
    }

    /// Returns once the handler has had every record so far. The SDK never does this by time or at exit.
    pub fn flush(&self, buffer: Buffer) -> Result<(), Error> {
        // One flush drains one of its two halves.
        (0..2).try_for_each(|_| call!(self, flush_buffer(buffer.0)))
    }
}
