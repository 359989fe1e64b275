//! Other tools' files, read by the real command.

mod corpus;
mod irpf;
mod loom;
mod support;
