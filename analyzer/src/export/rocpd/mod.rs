//! rocpd, schema 3. Each process gets a set of tables whose names end in its GUID, as in a database
//! that AMD's tools merged, and views without that ending unite them.
//!
//! What rocpd has no column for goes into the JSON of the `extdata` columns, where the importer finds it.

mod agent;
mod gpu;
mod host;
mod process;
mod schema;
mod sink;
mod views;

use std::io;
use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use self::sink::Sink;
use super::{Error, Format, Result, Warnings, Writer, left_out};
use crate::model::{Trace, Window};
use crate::units::counted;

pub(super) const FORMAT: Format = Format {
    name: "rocpd",
    about: "An SQLite database with rocprofv3's tables and views",
    writer: Writer::File(write),
};

/// In the file's header, so that a folder's reader can tell the export from the trace beside it.
pub(crate) const APPLICATION_ID: [u8; 4] = *b"rctp";

/// The caller throws the file away if anything fails, so SQLite need not be able to undo.
const SETUP: &str = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF;
                     PRAGMA temp.journal_mode = OFF; BEGIN";

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        io::Error::other(cause).into()
    }
}

fn write(trace: &Trace, window: Window, path: &Path) -> Result<Warnings> {
    // SQLite takes a name that starts with `file:` for a URI.
    let connection =
        Connection::open_with_flags(std::path::absolute(path)?, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.execute_batch(SETUP)?;
    connection.pragma_update(None, "application_id", i32::from_be_bytes(APPLICATION_ID))?;
    let (mut suffixes, mut lone_counters) = (Vec::new(), 0);
    for process in trace.processes() {
        let mut sink = Sink::new(&connection, trace, process, window)?;
        sink.write_host_events()?;
        sink.write_gpu_work()?;
        lone_counters += sink.write_counters()?;
        // Last, because reading is what finds damage.
        sink.write_process()?;
        suffixes.push(sink.suffix);
    }
    connection.execute_batch(&schema::create_unions(&suffixes))?;
    connection.execute_batch(&views::create_all())?;
    connection.execute_batch("COMMIT")?;
    connection.close().map_err(|(_, cause)| cause)?;

    let mut warnings = left_out::warnings(trace, &[left_out::PC_SAMPLES, left_out::READINGS]);
    if lone_counters > 0 {
        let values = counted(lone_counters, "counter value", "counter values");
        warnings.push(format!("left out {values}: the trace does not have their kernels"));
    }
    Ok(warnings)
}
