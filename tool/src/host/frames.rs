//! Calls of host functions, as ranges.

use roctape_collector::format::tables::Domain;

use crate::thread;

#[inline]
pub fn enter(domain: Domain, name: &[u8]) {
    let thread = thread::current();
    thread.produce(|producer| producer.push_range(name, thread.records(domain)));
}

#[inline]
pub fn leave(domain: Domain) {
    let thread = thread::current();
    thread.produce(|producer| producer.pop_range(thread.records(domain)));
}
