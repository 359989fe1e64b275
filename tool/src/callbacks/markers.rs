//! roctx through the SDK's callback service: pauses and names always, ranges where its table cannot
//! be wrapped.

use std::ffi::c_char;

use rocprof_sys::{Record, abi};
use roctape_collector::format::tables::{Label, Subject};

use super::payload;
use crate::table::markers::{mark, pop, push, start, stop, text};
use crate::{calls, control, thread};

/// The payload of a call that has returned, so that it holds the result too, and its first argument as a message.
fn returned<'a>(record: &'a Record) -> Option<(abi::MarkerData, impl Fn() -> &'a [u8])> {
    let data: abi::MarkerData = (record.phase == abi::PHASE_EXIT).then(|| payload(record))??;
    // SAFETY: it is only asked for where the first argument is a message, which lasts for the call.
    Some((data, move || unsafe { text(data.args[0] as *const c_char) }))
}

pub fn on_range(record: &Record, _: &mut u64) {
    let Some((data, message)) = returned(record) else { return };
    match record.operation {
        abi::MARKER_MARK => mark(message()),
        abi::MARKER_PUSH => push(message()),
        abi::MARKER_POP => pop(),
        abi::MARKER_START => {
            // SAFETY: any bytes are a number. The result ends the payload, wherever the arguments do.
            let id = unsafe { record.read(record.payload_bytes() - 8) };
            start(id.unwrap_or(0), message());
        }
        abi::MARKER_STOP => stop(data.args[0]),
        _ => {}
    }
}

/// roctx itself does nothing on a pause or a resume: only a tool gives them a meaning.
pub fn on_control(record: &Record, _: &mut u64) {
    let Some((data, _)) = returned(record) else { return };
    let Ok(thread) = u32::try_from(data.args[0]) else { return };
    if let operation @ (abi::MARKER_PAUSE | abi::MARKER_RESUME) = record.operation {
        control::switch(Some(thread).filter(|&id| id != 0), operation == abi::MARKER_RESUME);
    }
}

pub fn on_name(record: &Record, _: &mut u64) {
    let Some((data, name)) = returned(record) else { return };
    let thread = thread::current();
    let (subject, id) = match record.operation {
        abi::MARKER_NAME_THREAD => (Subject::Thread, thread.id().into()),
        abi::MARKER_NAME_HIP_DEVICE => (Subject::HipDevice, (data.args[1] as u32).into()),
        abi::MARKER_NAME_HIP_STREAM => (Subject::Stream, calls::stream_of(data.args[1], false)),
        _ => return,
    };
    thread.produce(|producer| {
        producer.row(|texts| Label { subject: Some(subject), id, name: texts.add(name()) })
    });
}
