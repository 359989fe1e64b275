//! SQLite databases: rocpd, which rocprofv3 writes, and RPD, an older format with similar table names.

mod database;
mod lookup;
mod query;
mod rocpd;
mod rpd;

use self::database::Database;
use super::arguments::{self, domain_of_function};
use super::{Claim, Format, Input, Run, run_names};
use crate::model::Result;
use crate::sdk_names::direction_in;

pub(super) const FORMAT: Format = Format { recognise, convert };

const MAGIC: &[u8] = b"SQLite format 3\0";

enum Kind {
    Rocpd,
    Rpd,
    RocprofV1,
    Other,
}

fn kind_of(database: &Database) -> Kind {
    if rocpd::suffixes(database).next().is_some() {
        Kind::Rocpd
    } else if database.has_table("rocpd_op") && database.has_table("rocpd_api") {
        Kind::Rpd
    } else if ["KERN", "A", "HIP", "HSA", "OPS"].iter().any(|table| {
        database.has_column(table, "BeginNs") && database.has_column(table, "EndNs")
            || database.has_column(table, "KernelName") && database.has_column(table, "gpu-id")
    }) {
        Kind::RocprofV1
    } else {
        Kind::Other
    }
}

fn recognise(input: &Input, head: &[u8]) -> Option<Claim> {
    if !head.starts_with(MAGIC) {
        return None;
    }
    let name = input.name();
    let alone = |aside| Claim { tool: "SQLite", run: name.clone(), aside };
    // One that cannot be opened is claimed, so that converting it says why.
    let kind = Database::open(input).ok().and_then(|database| match kind_of(&database) {
        Kind::Other if database.is_damaged() => None,
        kind => Some(kind),
    });
    Some(match kind {
        Some(Kind::Rocpd) | None => match run_names::of_v3_results(&name) {
            Some(run) => Claim { tool: "rocprofv3", run, aside: None },
            None => alone(None),
        },
        Some(Kind::Rpd) => alone(None),
        Some(Kind::RocprofV1) => {
            let run = name.strip_suffix(".db").unwrap_or(&name);
            let aside = format!("this is the working database of rocprof v1: open {run}.csv or {run}.json");
            Claim { tool: "rocprof", run: run.into(), aside: Some(aside) }
        }
        Some(Kind::Other) => {
            alone(Some("this SQLite database has the tables of neither rocpd nor RPD".into()))
        }
    })
}

fn convert(inputs: &[Input], run: &mut Run) -> Result<()> {
    let Some(input) = inputs.first() else { return Ok(()) };
    let database = Database::open(input)?;
    match kind_of(&database) {
        Kind::Rocpd => rocpd::convert(&database, run)?,
        Kind::Rpd => rpd::convert(&database, run)?,
        Kind::RocprofV1 | Kind::Other => {}
    }
    database.report(run)
}
