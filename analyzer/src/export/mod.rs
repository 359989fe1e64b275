//! Writes a trace in the formats of other tools.
//!
//! Every format streams, and takes its rows from [`crate::model::Trace::events`], so that all of them
//! agree with the reports on what a window holds.

mod chrome;
pub mod csv;
mod folded;
mod folder;
mod left_out;
mod parquet;
mod perfetto;
mod range_index;
mod rocpd;
mod scene;
mod selection;

use std::io::{self, Write};
use std::path::Path;

pub use folder::Folder;
pub(crate) use rocpd::APPLICATION_ID;
pub use selection::Selection;

use crate::model::{self, Trace, Window};

pub const FORMATS: &[Format] =
    &[perfetto::FORMAT, chrome::FORMAT, csv::FORMAT, rocpd::FORMAT, parquet::FORMAT, folded::FORMAT];

pub struct Format {
    /// What `--to` calls it.
    pub name: &'static str,
    /// A line for `--help`.
    pub about: &'static str,
    pub writer: Writer,
}

/// Writes a window of a trace. The caller makes the output appear whole or not at all.
pub enum Writer {
    Stream(fn(&Trace, Window, &mut dyn Write) -> Result<Warnings>),
    /// For a library that opens the file itself. The path is that of an empty file.
    File(fn(&Trace, Window, &Path) -> Result<Warnings>),
    Folder(fn(&Trace, Window, &Folder) -> Result<Warnings>),
}

/// What a format had to leave out or change, beyond the trace's own warnings.
pub type Warnings = Vec<String>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Read(#[from] model::Error),
    /// The caller knows the output's name. A library's error comes as [`io::Error::other`].
    #[error(transparent)]
    Write(#[from] io::Error),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
