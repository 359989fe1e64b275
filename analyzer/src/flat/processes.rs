//! The table that has a row for each process.

use roctape_collector::format::tables::key;

use super::columns::{self, Origin};
use super::{Column, Kind, Table};
use crate::model::Process;

/// A cell that is the same in all of a process's rows.
#[derive(Clone, Copy)]
pub(super) enum Fact {
    Integer(fn(&Process) -> Option<i64>),
    Flag(fn(&Process) -> bool),
    Text(fn(&Process) -> Option<String>),
    Property(&'static str),
}

const FACTS: [(&str, Fact, &str); 10] = [
    ("rank", Fact::Integer(|process| Some(process.rank()? as i64)), "Its rank in its job."),
    ("host", Fact::Property(key::HOST), "The machine that it ran on."),
    ("program", Fact::Text(|process| process.program().map(String::from)), "The program's file name."),
    ("command", Fact::Property(key::COMMAND), "Its command line."),
    ("origin_unix_ns", Fact::Integer(Process::origin_unix_ns), "The wall clock at time 0."),
    ("simulated", Fact::Flag(Process::is_simulated), "Whether it ran on the stand-in runtime."),
    ("imported_from", Fact::Property(key::IMPORTED_FROM), "The format of another tool's files."),
    ("complete", Fact::Flag(Process::is_complete), "Whether recording finished with nothing lost."),
    ("dropped", Fact::Integer(|process| process.dropped().try_into().ok()), "Events that were lost."),
    ("warnings", Fact::Text(warnings), "What is missing or doubtful, a line for each."),
];

fn warnings(process: &Process) -> Option<String> {
    Some(process.warnings().join("\n")).filter(|lines| !lines.is_empty())
}

pub(super) fn table() -> Table {
    let mut columns = columns::leading();
    columns.extend(FACTS.map(|(name, fact, doc)| {
        let kind = match fact {
            Fact::Integer(_) => Kind::Integer,
            Fact::Flag(_) => Kind::Flag,
            Fact::Text(_) | Fact::Property(_) => Kind::Text,
        };
        Column::new(name, kind, Origin::Process(fact), doc)
    }));
    Table { name: "processes", doc: "A process of the trace.", columns, declared: None }
}
