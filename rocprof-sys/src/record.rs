//! A callback's record, the same in every SDK version.

use std::ffi::c_void;
use std::mem::offset_of;

use crate::abi;

/// Receives one callback service's records.
pub trait Handler: Sync + 'static {
    /// `user_data` starts as 0 and lasts from an operation's first callback to its last.
    fn handle(&self, record: &Record, user_data: &mut u64);
}

/// The data of one kind of record.
///
/// # Safety
/// The type is plain data that starts with its size, and all zeroes is a valid value.
pub unsafe trait Payload: Copy + Default {
    /// Without this much, the record is useless. Fields past the record's size read as zero.
    const REQUIRED_BYTES: usize = size_of::<Self>();
}

// SAFETY: each is declared so in sdk_abi.h.
unsafe impl Payload for abi::DispatchData {}
// SAFETY: as above.
unsafe impl Payload for abi::CopyData {}
// SAFETY: as above.
unsafe impl Payload for abi::AllocationData {}
// SAFETY: as above.
unsafe impl Payload for abi::MarkerData {}
// SAFETY: as above.
unsafe impl Payload for abi::ScratchData {
    const REQUIRED_BYTES: usize = offset_of!(Self, args_kind);
}
// SAFETY: as above.
unsafe impl Payload for abi::CodeObjectData {
    const REQUIRED_BYTES: usize = offset_of!(Self, load_address);
}
// SAFETY: as above.
unsafe impl Payload for abi::KernelSymbolData {
    const REQUIRED_BYTES: usize = offset_of!(Self, kernel_object);
}
// SAFETY: as above.
unsafe impl Payload for abi::PagingRecord {
    const REQUIRED_BYTES: usize = offset_of!(Self, words);
}

pub(crate) enum Raw<'a> {
    Layout0(&'a abi::CallbackRecord0),
    Layout1(&'a abi::CallbackRecord1),
}

/// It, and all that its payload points to, lasts only for the callback.
pub struct Record<'a> {
    pub operation: u32,
    pub phase: u32,
    payload: *const c_void,
    pub(crate) raw: Raw<'a>,
}

impl Record<'_> {
    /// The payload's size, by its own first word.
    pub fn payload_bytes(&self) -> usize {
        if self.payload.is_null() {
            return 0;
        }
        // SAFETY: every payload starts with its size.
        unsafe { self.payload.cast::<u64>().read_unaligned() as usize }
    }

    /// The plain value at an offset of the payload, if the payload reaches that far.
    ///
    /// # Safety
    /// Any bytes are a valid `T`.
    pub unsafe fn read<T: Copy>(&self, offset: usize) -> Option<T> {
        let is_inside = offset.checked_add(size_of::<T>())? <= self.payload_bytes();
        // SAFETY: the bytes are inside the payload.
        is_inside.then(|| unsafe { self.payload.byte_add(offset).cast::<T>().read_unaligned() })
    }

    /// A copy of the payload, unless it is too short. `T` must suit the service.
    pub fn payload<T: Payload>(&self) -> Option<T> {
        // SAFETY: every payload starts with its size.
        unsafe { copy_payload(self.payload) }
    }
}

/// # Safety
/// `source` is null, or starts with its size.
pub(crate) unsafe fn copy_payload<T: Payload>(source: *const c_void) -> Option<T> {
    // SAFETY: the caller's promise.
    let stated = (!source.is_null()).then(|| unsafe { source.cast::<u64>().read_unaligned() })?;
    let len = (stated as usize).min(size_of::<T>());
    (len >= T::REQUIRED_BYTES).then(|| {
        let mut payload = T::default();
        // SAFETY: both sides have `len` bytes, and `T` is plain data.
        unsafe { std::ptr::copy_nonoverlapping(source.cast::<u8>(), (&raw mut payload).cast(), len) };
        payload
    })
}

macro_rules! entry_point {
    ($name:ident, $record:ty, $layout:ident) => {
        pub(crate) unsafe extern "C" fn $name<H: Handler>(
            raw: $record,
            user_data: *mut u64,
            handler: *const H,
        ) {
            let record = Record {
                operation: raw.operation,
                phase: raw.phase,
                payload: raw.payload,
                raw: Raw::$layout(&raw),
            };
            // SAFETY: `handler` is the static reference given to `Sdk::subscribe`, and the SDK
            // lends `user_data` to this callback alone.
            unsafe { (*handler).handle(&record, user_data.as_mut().unwrap_or(&mut 0)) }
        }
    };
}

entry_point!(enter_layout_0, abi::CallbackRecord0, Layout0);
entry_point!(enter_layout_1, abi::CallbackRecord1, Layout1);
