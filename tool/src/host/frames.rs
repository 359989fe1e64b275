//! Calls of host functions, as ranges. They may cross the program's own ranges and other domains' calls.

use roctape_collector::format::tables::Domain;

use crate::thread;

#[inline]
pub fn enter(domain: Domain, name: &[u8]) {
    super::note_use(domain);
    let thread = thread::current();
    thread.produce(|producer| producer.enter_frame(domain, name, thread.records(domain)));
}

/// Ends the domain's innermost call. One that was never entered, as in a forked child, is ignored.
#[inline]
pub fn leave(domain: Domain) {
    let thread = thread::current();
    if thread.has_produced() {
        thread.produce(|producer| producer.leave_frame(domain, thread.records(domain)));
    }
}
