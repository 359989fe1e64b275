//! One way to read a table: the columns that a query uses, and the comparisons that can spare rows.
//! SQLite checks each comparison again, so a plan may give too many rows, but never too few.

use std::rc::Rc;

use rusqlite::Result;
use rusqlite::types::Value;
use rusqlite::vtab::{IndexConstraintOp, IndexInfo};

use super::Scope;
use crate::flat::{self, Choice, Kind, Table};
use crate::model::Window;

/// Indexing a row takes about as long as reading this many does.
const INDEXING_COST: f64 = 10.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Test {
    Equal,
    AtLeast,
    AtMost,
}

/// A comparison of a column with a value that is known before each pass.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub column: usize,
    pub test: Test,
    /// Whether the query spells the value out. If not, it most likely comes from another table's row.
    is_constant: bool,
}

#[derive(Clone)]
pub(super) struct Plan {
    /// The positions of the columns that the query uses.
    pub used: Rc<[usize]>,
    pub terms: Rc<[Term]>,
    pub passes: u64,
    pub streamed_rows: u64,
    /// The statement that searches its index, once it has one.
    pub search: Option<Rc<str>>,
}

impl Plan {
    /// Asks SQLite for the terms' values, and tells it the cost.
    pub fn new(scope: &Scope, table: &Table, info: &mut IndexInfo) -> Result<Self> {
        use IndexConstraintOp::*;
        let is_used = |&column: &usize| info.col_used() >> column.min(63) & 1 == 1;
        let used: Rc<[usize]> = (0..table.columns.len()).filter(is_used).collect();
        let constraints: Vec<_> =
            info.constraints().map(|it| (it.is_usable(), it.column() as usize, it.operator())).collect();
        let mut terms = Vec::new();
        for (number, (is_usable, column, operator)) in constraints.into_iter().enumerate() {
            let test = match operator {
                _ if !is_usable || !used.contains(&column) => continue,
                SQLITE_INDEX_CONSTRAINT_EQ | SQLITE_INDEX_CONSTRAINT_IS => Test::Equal,
                _ if table.columns[column].kind == Kind::Text => continue,
                SQLITE_INDEX_CONSTRAINT_GT | SQLITE_INDEX_CONSTRAINT_GE => Test::AtLeast,
                SQLITE_INDEX_CONSTRAINT_LT | SQLITE_INDEX_CONSTRAINT_LE => Test::AtMost,
                _ => continue,
            };
            // SQLite would make a pass for each value of a list.
            if !info.is_in_constraint(number)? && info.collation(number)?.eq_ignore_ascii_case("BINARY") {
                terms.push(Term { column, test, is_constant: info.rhs_value(number)?.is_some() });
                info.constraint_usage(number).set_argv_index(terms.len() as i32);
            }
        }
        let plan = Self { used, terms: terms.into(), passes: 0, streamed_rows: 0, search: None };
        plan.estimate(scope, table, info);
        Ok(plan)
    }

    fn estimate(&self, scope: &Scope, table: &Table, info: &mut IndexInfo) {
        let size = |table: &Table| table.likely_rows(&scope.trace, scope.window).max(1) as f64;
        let (rows, processes) = (size(table), scope.trace.processes().len().max(1) as f64);
        let share = |term: &Term| match (term.test, table.columns[term.column].name.as_str()) {
            (Test::Equal, flat::PROCESS | "pid") => 1.0 / processes,
            (Test::Equal, "id" | "call" | "kernel" | "start_ns" | "end_ns") => processes / rows,
            (Test::Equal, _) => 0.1,
            _ if self.bounded_column(table) == Some(term.column) && self.is_closed(term.column) => 0.01,
            _ => 0.3,
        };
        let found = (rows * self.terms.iter().map(share).product::<f64>()).clamp(1.0, rows);
        // SQLite has no notion of a cost that is paid once, so an index's is spread over the likely passes.
        let others = scope.named_tables().into_iter().filter(|other| other.name != table.name);
        let passes = others.map(size).reduce(f64::max).unwrap_or(rows);
        let searching = found + (INDEXING_COST * rows / passes).min(rows / 2.0);
        let is_join = self.terms.iter().any(|term| !term.is_constant);
        info.set_estimated_rows(found as i64);
        info.set_estimated_cost(if is_join { searching.min(rows) } else { rows + 1.0 });
    }

    fn has(&self, column: usize, test: Test) -> bool {
        self.terms.iter().any(|term| term.column == column && term.test == test)
    }

    fn is_closed(&self, column: usize) -> bool {
        self.has(column, Test::AtLeast) && self.has(column, Test::AtMost)
    }

    /// The one column whose bounds an index serves: at best, one that each pass bounds on both sides.
    pub fn bounded_column(&self, table: &Table) -> Option<usize> {
        let merit = |term: &&Term| {
            (!term.is_constant, self.is_closed(term.column), table.columns[term.column].name == "start_ns")
        };
        self.terms.iter().filter(|term| term.test != Test::Equal).max_by_key(merit).map(|term| term.column)
    }

    /// What a pass must read, given the terms' values.
    pub fn choice<'s>(&self, scope: &'s Scope, table: &Table, values: &[Value]) -> Choice<'s> {
        let mut choice = whole(scope, table);
        for (term, value) in self.terms.iter().zip(values) {
            let (below, above) = match *value {
                Value::Integer(integer) => (integer, integer),
                Value::Real(real) => (real.floor() as i64, real.ceil() as i64),
                _ => continue,
            };
            match table.columns[term.column].name.as_str() {
                flat::PROCESS if term.test == Test::Equal => {
                    choice.process = scope.trace.processes().get(below as usize);
                }
                "start_ns" | "end_ns" | "time_ns" => {
                    let Window { since_ns, until_ns } = &mut choice.reach;
                    if term.test != Test::AtMost {
                        *since_ns = (below.max(0) as u64).max(*since_ns);
                    }
                    // A time past SQLite's integers shows as the greatest.
                    if term.test != Test::AtLeast && above < i64::MAX {
                        *until_ns = (above.max(0) as u64 + 1).min(*until_ns);
                    }
                }
                _ => {}
            }
        }
        choice
    }
}

/// All that the query's window and filters leave of a table.
pub(super) fn whole<'s>(scope: &'s Scope, table: &Table) -> Choice<'s> {
    Choice { window: scope.window, reach: Window::ALL, process: None, by_name: scope.is_subject(table) }
}
