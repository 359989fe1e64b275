//! Connections whose memory is bounded, and on which a query can only read.

use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::{Connection, Statement};

use crate::model::{Error, Progress, Result};

pub(super) const MAX_VALUE_BYTES: i32 = 16 << 20;
const STEPS_PER_CHECK: i32 = 1000;

pub(super) const ONLY_READS: &str = "a query can only read the trace's tables: write one SELECT statement, \
                                     or `.tables` or `.schema TABLE` to see what they hold";

/// An empty database in a file without a name. Sorts and indexes that outgrow the cache go to others.
pub(super) fn open(progress: &Progress) -> rusqlite::Result<Connection> {
    let (mut connection, progress) = (Connection::open("")?, progress.clone());
    connection
        .execute_batch("PRAGMA temp_store = FILE; PRAGMA cache_size = -16384; PRAGMA journal_mode = OFF")?;
    connection.progress_handler(STEPS_PER_CHECK, Some(move || progress.is_cancelled()))?;
    Ok(connection)
}

pub(super) fn restrict(connection: &mut Connection) -> rusqlite::Result<()> {
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)?;
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    // Or a misspelt "column" would pass for a text.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    connection.authorizer(Some(authorize))
}

fn authorize(context: AuthContext) -> Authorization {
    let is_allowed = match context.action {
        AuthAction::Select | AuthAction::Recursive => true,
        // SQLite's own catalogue lacks our tables, and would pass for an empty trace.
        AuthAction::Read { table_name, .. } => !table_name.starts_with("sqlite_"),
        AuthAction::Function { function_name } => {
            !["load_extension", "fts3_tokenizer"].iter().any(|name| name.eq_ignore_ascii_case(function_name))
        }
        _ => false,
    };
    if is_allowed { Authorization::Allow } else { Authorization::Deny }
}

/// What the authorizer is not asked about, such as `VACUUM`.
pub(super) fn check(statement: &Statement) -> Result<()> {
    if !statement.readonly() || statement.column_count() == 0 {
        return Err(Error::Unmet(ONLY_READS.into()));
    }
    if statement.parameter_count() > 0 {
        let name = crate::names::printable(statement.parameter_name(1).unwrap_or("?"));
        return Err(Error::Unmet(format!(
            "nothing gives the parameter {name} a value: write it in the query"
        )));
    }
    Ok(())
}
