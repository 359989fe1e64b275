//! Opens any bytes as a trace and runs every view on it. `scripts/fuzz` builds and runs this.
#![no_main]

#[allow(dead_code)]
#[path = "../../tests/format/draft.rs"]
mod draft;
#[path = "../../tests/format/mutation.rs"]
mod mutation;

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use mutation::Random;

/// A path that holds the bytes with their checksums repaired. The file has no name, so a crash leaves nothing.
fn saved(bytes: &[u8]) -> PathBuf {
    static FILE: LazyLock<File> = LazyLock::new(|| tempfile::tempfile().unwrap());
    let mut bytes = bytes.to_vec();
    draft::repair_checksums(&mut bytes);
    FILE.write_all_at(&bytes, 0).unwrap();
    FILE.set_len(bytes.len() as u64).unwrap();
    format!("/proc/self/fd/{}", FILE.as_raw_fd()).into()
}

fuzz_target!(|bytes: &[u8]| {
    mutation::read_every_way(&[saved(bytes)], &mut Random(crc32fast::hash(bytes).into()));
});

fuzz_mutator!(|bytes: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut random = Random(seed.into());
    let by_rows = (random.below(3) > 0).then(|| mutation::mutate_rows(&saved(&bytes[..size]), &mut random));
    match by_rows.flatten().filter(|mutant| mutant.len() <= max_size) {
        Some(mutant) => {
            bytes[..mutant.len()].copy_from_slice(&mutant);
            mutant.len()
        }
        None => fuzzer_mutate(bytes, size, max_size),
    }
});
