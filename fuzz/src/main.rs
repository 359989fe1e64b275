//! Opens any bytes as a trace, ours or another tool's, and runs every view on it. `scripts/fuzz`
//! builds and runs this.
#![no_main]

#[allow(dead_code)]
#[path = "../../tests/format/draft.rs"]
mod draft;
#[path = "../../tests/import/mutants.rs"]
mod mutants;
#[path = "../../tests/format/mutation.rs"]
mod mutation;

use std::fs::File;
use std::io::sink;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use mutation::Random;
use roctape_analyzer::reports;
use roctape_analyzer::table::{Format, Screen};
use roctape_collector::format::FILE_MAGIC;

/// A path that holds the bytes with their checksums repaired. The file has no name, so a crash leaves nothing.
fn saved(bytes: &[u8]) -> PathBuf {
    static FILE: LazyLock<File> = LazyLock::new(|| tempfile::tempfile().unwrap());
    let mut bytes = bytes.to_vec();
    draft::repair_checksums(&mut bytes);
    FILE.write_all_at(&bytes, 0).unwrap();
    FILE.set_len(bytes.len() as u64).unwrap();
    format!("/proc/self/fd/{}", FILE.as_raw_fd()).into()
}

fn read_compile_reports(folder: &Path, random: &mut Random) {
    let format = [Format::Table, Format::Json, Format::Csv, Format::Markdown][random.below(4)];
    let screen = Screen { width: 80, is_terminal: true, styled: true };
    if let Ok(mut report) = reports::compile(&[folder]) {
        report.write(format, screen, &mut sink()).unwrap();
    }
}

fuzz_target!(|bytes: &[u8]| {
    let mut random = Random(crc32fast::hash(bytes).into());
    if bytes.starts_with(&FILE_MAGIC) {
        mutation::read_every_way(&[saved(bytes)], &mut random);
    } else {
        let folder = tempfile::Builder::new().prefix("roctape-fuzz-").tempdir().unwrap();
        mutants::unpack(bytes, folder.path());
        mutation::read_every_way(&[folder.path()], &mut random);
        read_compile_reports(folder.path(), &mut random);
    }
});

fuzz_mutator!(|bytes: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut random = Random(seed.into());
    let mutant = match random.below(3) {
        0 => None,
        _ if bytes[..size].starts_with(&FILE_MAGIC) => {
            mutation::mutate_rows(&saved(&bytes[..size]), &mut random)
        }
        1 => None,
        _ => Some(mutants::mutate(&bytes[..size], &mut random)),
    };
    match mutant.filter(|mutant| mutant.len() <= max_size) {
        Some(mutant) => {
            bytes[..mutant.len()].copy_from_slice(&mutant);
            mutant.len()
        }
        None => fuzzer_mutate(bytes, size, max_size),
    }
});
