//! Stands in for the sources that read x86-64's registers and relocations.

use roctape_collector::format::tables::Domain;

use crate::startup;

fn refuse(domains: &[Domain]) {
    for &domain in domains.iter().filter(|&&domain| startup::options().traces(domain)) {
        super::set_source(domain, Err("roctape has this source only on x86-64".into()));
    }
}

pub mod functions {
    pub fn forget_thread() {}
}

pub mod imports {
    use super::Domain::*;

    pub fn redirect_new() {
        super::refuse(&[Functions, Wrapped, Mpi, OpenMp]);
    }
}

pub mod stacks {
    pub fn begin_sampling() {
        super::refuse(&[super::Domain::CpuSamples]);
    }

    pub fn finish_sampling() {}

    pub fn note_launch(_: u64) {}
}
