//! Other tools' files, read by the real command.

mod corpus;
mod csv;
mod csv_corpus;
mod csv_variants;
mod irpf;
mod json;
mod loom;
mod sqlite_files;
mod sqlite_rocpd;
mod sqlite_rpd;
mod support;
