//! API calls through the SDK's callback service: HSA, the HIP compiler API, libraries, argument
//! text, and HIP itself where its table cannot be wrapped.

use std::num::NonZeroU8;

use rocprof_sys::{Record, Sdk, abi};
use roctape_collector::live::OpenCall;

use crate::calls::Function;
use crate::thread;

/// The arguments follow the payload's size.
pub(super) const ARGUMENTS_OFFSET: usize = 8;

pub struct Api {
    pub sdk: &'static Sdk,
    /// By operation.
    pub functions: &'static [Option<Function>],
    /// The size of the union of results that ends the payload.
    pub result_bytes: usize,
    pub records_text: bool,
}

impl Api {
    pub fn on_call(&self, record: &Record, open_call: &mut u64) {
        let Some(Some(function)) = self.functions.get(record.operation as usize) else { return };
        let thread = thread::current();
        // SAFETY: any bytes are a number.
        let word = |offset| unsafe { record.read::<u64>(ARGUMENTS_OFFSET + offset) }.unwrap_or(0);
        if record.phase == abi::PHASE_ENTER {
            // Output parameters point to nothing yet, so only the first pointer is followed.
            let text = self.text(thread.records(function.domain), record, 1);
            // SAFETY: the payload holds this operation's arguments.
            let Some(call) = (unsafe { function.enter(thread, word) }) else { return };
            *open_call = call.0.get().into();
            text.map(|text| thread.produce(|producer| producer.call_text(false, &text)));
        } else if let Some(call) = NonZeroU8::new(*open_call as u8).map(OpenCall) {
            let status = self.status(function, record);
            let has_failed = status.is_some_and(|status| status != 0);
            if let Some(text) =
                self.text(thread.records(function.domain), record, if has_failed { 1 } else { 2 })
            {
                thread.produce(|producer| producer.call_text(true, &text));
            }
            // SAFETY: as on entry.
            unsafe { function.exit(thread, call, status, word) };
        }
    }

    /// Of a call's exit.
    pub(super) fn status(&self, function: &Function, record: &Record) -> Option<u32> {
        let offset =
            record.payload_bytes().checked_sub(self.result_bytes).filter(|_| function.returns_status);
        // SAFETY: any bytes are a number.
        offset.and_then(|offset| unsafe { record.read::<u32>(offset) })
    }

    /// A `name=value` line for each argument.
    fn text(&self, is_recording: bool, record: &Record, dereferences: i32) -> Option<Vec<u8>> {
        (self.records_text && is_recording).then(|| {
            let mut text = Vec::new();
            self.sdk.arguments(record, dereferences, &mut |name, value| {
                if !text.is_empty() {
                    text.push(b'\n');
                }
                text.extend(name);
                text.push(b'=');
                text.extend(value.iter().map(|&byte| if byte == b'\n' { b' ' } else { byte }));
            });
            text
        })
    }
}
