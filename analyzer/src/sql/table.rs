//! A flat table as one of SQLite's virtual tables.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::ffi::{CStr, CString};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use rusqlite::vtab::{IndexInfo, Module, VTab, VTabConnection, sqlite3_vtab};
use rusqlite::{Connection, Result};

use super::cursor::Cursor;
use super::plan::Plan;
use super::{Scope, guard};
use crate::flat::{self, Kind};

#[repr(C)]
pub(super) struct Table {
    base: sqlite3_vtab,
    pub scope: Arc<Scope>,
    position: usize,
    /// Every way to read it that SQLite has asked about. It names the chosen one by its position.
    pub plans: RefCell<Vec<Plan>>,
    /// Holds the plans' indexes.
    indexes: OnceCell<Connection>,
}

pub(super) fn add_all(connection: &Connection, scope: &Arc<Scope>) -> Result<()> {
    const MODULE: Module<Table> = Module::eponymous_only_module();
    scope.tables.iter().enumerate().try_for_each(|(position, table)| {
        connection.create_module(table.name, &MODULE, Some(Seed(AssertUnwindSafe(scope.clone()), position)))
    })
}

/// A scope, and the position of one of its tables.
pub(super) struct Seed(AssertUnwindSafe<Arc<Scope>>, usize);

impl Table {
    pub fn flat(&self) -> &flat::Table {
        &self.scope.tables[self.position]
    }

    pub fn indexes(&self) -> Result<&Connection> {
        if let Some(connection) = self.indexes.get() {
            return Ok(connection);
        }
        let connection = guard::open(self.scope.trace.progress())?;
        Ok(self.indexes.get_or_init(|| connection))
    }
}

// SAFETY: the pointers in `base` are SQLite's, and move with the connection that owns the table.
unsafe impl Send for Table {}

// SAFETY: the structure is `repr(C)`, and begins with SQLite's.
unsafe impl VTab for Table {
    type Aux = Seed;
    type Cursor<'a> = Cursor<'a>;

    fn connect(
        _: &mut VTabConnection,
        seed: Option<&Seed>,
        _: &str,
        _: &str,
        _: &str,
        _: &[&str],
    ) -> Result<(Cow<'static, CStr>, Self)> {
        let Seed(scope, position) = seed.expect("every module has a seed");
        scope.named.lock().push(*position);
        let (base, plans, indexes) = Default::default();
        let table = Self { base, scope: scope.0.clone(), position: *position, plans, indexes };
        let declare = |column: &flat::Column| {
            let affinity = match column.kind {
                Kind::Integer | Kind::Address | Kind::Flag => "INTEGER",
                Kind::Real => "REAL",
                Kind::Text => "TEXT",
            };
            format!("\"{}\" {affinity}", column.name)
        };
        let columns: Vec<_> = table.flat().columns.iter().map(declare).collect();
        Ok((CString::new(format!("CREATE TABLE x({})", columns.join(", ")))?.into(), table))
    }

    fn best_index(&self, info: &mut IndexInfo) -> Result<bool> {
        let (plan, mut plans) = (Plan::new(&self.scope, self.flat(), info)?, self.plans.borrow_mut());
        info.set_idx_num(plans.len() as i32);
        plans.push(plan);
        Ok(true)
    }

    fn open(&self) -> Result<Cursor<'_>> {
        Ok(Cursor::new(self))
    }
}
