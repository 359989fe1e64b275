//! The SDK's callback services. Each callback checks its record, copies what it needs and returns.

pub mod api;
pub mod gpu;
pub mod in_flight;
pub mod markers;
pub mod rccl;
pub mod symbols;

use rocprof_sys::{Handler, Payload, Record};
use roctape_collector::format::tables::LossCause;

use crate::fault::guarded;
use crate::{control, recorder, thread};

/// A callback that neither unwinds into the SDK nor runs once recording is over.
pub struct Guarded<F>(pub F);

impl<F: Fn(&Record, &mut u64) + Sync + 'static> Handler for Guarded<F> {
    fn handle(&self, record: &Record, user_data: &mut u64) {
        if !control::is_over() {
            guarded(|| self.0(record, user_data));
        }
    }
}

/// The record's payload. One that is too short is counted as lost.
fn payload<T: Payload>(record: &Record) -> Option<T> {
    let payload = record.payload();
    if payload.is_none() {
        thread::count_loss(LossCause::ShortRecord);
        let message = "the SDK's records are shorter than those of any version that roctape knows, so some events are lost";
        recorder::registry().warn("short-records", message.into());
    }
    payload
}
