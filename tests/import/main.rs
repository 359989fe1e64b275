//! Other tools' files, read by the real command.

mod corpus;
mod counters;
mod csv;
mod csv_corpus;
mod csv_variants;
mod diff;
mod irpf;
mod json;
mod loom;
mod mutants;
mod runs;
mod seeded;
mod sqlite_files;
mod sqlite_rocpd;
mod sqlite_rpd;
mod steps;
mod support;

// For the random numbers, which `mutants` shares with the fuzzer.
#[allow(dead_code)]
#[path = "../format/draft.rs"]
mod draft;
#[allow(dead_code)]
#[path = "../format/mutation.rs"]
mod mutation;
