//! The fuzzer's seeds, whole and changed, through the real command.

use std::path::Path;

use crate::mutants::{mutate, unpack};
use crate::mutation::Random;
use crate::support::{json, run};

const MUTANTS_PER_SEED: u64 = 20;

/// Each seed's name, the reports that suit it, and its content.
fn seeds() -> Vec<(String, &'static [&'static str], Vec<u8>)> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").read_dir().unwrap();
    let seed = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().unwrap();
        let reports: &[_] = match name.starts_with("loom") {
            true => &["report compile"],
            false if name.starts_with("thread-trace") => &["report pc", "report pc --by line", "report"],
            false => &["report kernels", "report", "info", "report calls", "report counters", "report pc"],
        };
        (name, reports, std::fs::read(entry.path()).unwrap())
    };
    let seeds: Vec<_> = entries.map(|entry| seed(entry.unwrap())).collect();
    assert!(seeds.len() > 1);
    seeds
}

fn unpacked(seed: &[u8]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    unpack(seed, folder.path());
    folder
}

#[test]
fn every_seed_is_read() {
    for (name, reports, seed) in seeds() {
        let printed = json(reports[0], unpacked(&seed).path());
        assert!(!printed.rows.is_empty() && !printed.warns("left out"), "{name}: {:?}", printed.warnings);
    }
}

#[test]
fn a_changed_seed_is_read_or_refused() {
    let mut failures = Vec::new();
    for (name, reports, seed) in seeds() {
        for number in 0..MUTANTS_PER_SEED {
            let mut random = Random(number);
            let mutant = (0..=random.below(3)).fold(seed.clone(), |bytes, _| mutate(&bytes, &mut random));
            let output = run(reports[random.below(reports.len())], unpacked(&mutant).path());
            if !matches!(output.status.code(), Some(0 | 2)) {
                failures
                    .push(format!("{name}, mutant {number}: {}", String::from_utf8_lossy(&output.stderr)));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
