//! The columns that users see of a declared table: its own, each followed by those derived from it.

use roctape_collector::format::tables::Kernel;
use roctape_collector::format::{self, Meaning, Row, Shape, Storage};

use super::{Column, Kind, PROCESS, processes};

/// Where a column's cells come from. A number is the position of a declared column.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Process(processes::Fact),
    Stored(usize),
    End,
    Name(usize, Named),
    Path(usize),
    Depth(usize),
    /// A stack's innermost function, and all of them.
    Function(usize),
    Functions(usize),
}

/// What an id stands for.
#[derive(Clone, Copy)]
pub(super) enum Named {
    Kernel,
    Category,
    Operation,
    Device,
    Thread,
    Stream,
}

impl Column {
    pub(super) fn new(name: &str, kind: Kind, origin: Origin, doc: &str) -> Self {
        Self { name: name.into(), doc: doc.into(), kind, origin }
    }
}

/// The columns that every table begins with.
pub(super) fn leading() -> Vec<Column> {
    let index = Origin::Process(processes::Fact::Integer(|process| Some(process.index as i64)));
    let pid = Origin::Process(processes::Fact::Integer(|process| Some(process.pid()? as i64)));
    vec![
        Column::new(PROCESS, Kind::Integer, index, "The process's number in the trace, from 0."),
        Column::new("pid", Kind::Integer, pid, "Its pid, which can repeat across hosts."),
    ]
}

pub(super) fn of(table: &format::Table) -> Vec<Column> {
    let mut columns = leading();
    for (position, declared) in table.columns.iter().enumerate() {
        columns.push(stored(position, declared));
        if table.shape == Shape::Span && position == 1 {
            let doc = "When it ended; its start if its duration is negative.";
            columns.push(Column::new("end_ns", Kind::Integer, Origin::End, doc));
        }
        columns.extend(name_of(table, position));
        if declared.meaning == Meaning::Path {
            columns.extend(path_of(position, declared.name));
        }
        if declared.name == "stack" {
            let doc = "Its functions, outermost first, joined by ` > `.";
            columns.push(Column::new(
                "function",
                Kind::Text,
                Origin::Function(position),
                "Its innermost function.",
            ));
            columns.push(Column::new("stack_path", Kind::Text, Origin::Functions(position), doc));
        }
        if table.id == Kernel::TABLE.id && declared.meaning == Meaning::Symbol {
            let doc = "What the kernel does: `compute`, `communication` or `copy`.";
            columns.push(Column::new("category", Kind::Text, Origin::Name(position, Named::Category), doc));
        }
    }
    columns
}

fn stored(position: usize, declared: &format::Column) -> Column {
    let kind = match declared.storage {
        Storage::Text | Storage::Choice(_) => Kind::Text,
        Storage::Flag => Kind::Flag,
        Storage::Real => Kind::Real,
        _ if declared.meaning == Meaning::Address => Kind::Address,
        Storage::Unsigned | Storage::Signed | Storage::Optional => Kind::Integer,
    };
    let doc = match declared.storage {
        Storage::Choice(names) => format!("{} One of `{}`.", declared.doc, names.join("`, `")),
        _ if declared.meaning == Meaning::Path && declared.name == "name" => "Its name.".into(),
        _ => declared.doc.into(),
    };
    Column::new(declared.name, kind, Origin::Stored(position), &doc)
}

fn name_of(table: &format::Table, position: usize) -> Option<Column> {
    let declared = &table.columns[position];
    let (named, doc) = match (declared.meaning, declared.name) {
        (Meaning::Symbol, _) => (Named::Kernel, "The kernel's full, demangled name."),
        (Meaning::Operation, _) => (Named::Operation, "The function's name."),
        (Meaning::Device, _) => (Named::Device, "That device as reports name it, such as `GPU 0`."),
        (_, "thread") => (Named::Thread, "That thread's name."),
        (_, "stream") => (Named::Stream, "That stream as reports name it."),
        _ => return None,
    };
    // An id that every row has says what the row is, unless the row has a name of its own.
    let names_the_row =
        declared.storage == Storage::Unsigned && table.columns.iter().all(|column| column.name != "name");
    let name = match named {
        Named::Kernel | Named::Operation if names_the_row => "name".into(),
        Named::Kernel => "kernel_name".into(),
        _ => format!("{}_name", declared.name),
    };
    Some(Column::new(&name, Kind::Text, Origin::Name(position, named), doc))
}

fn path_of(position: usize, name: &str) -> Vec<Column> {
    let doc = "The names of the enclosing push/pop ranges and its own, joined by ` > `.";
    if name != "name" {
        return vec![Column::new(&format!("{name}_path"), Kind::Text, Origin::Path(position), doc)];
    }
    vec![
        Column::new("path", Kind::Text, Origin::Path(position), doc),
        Column::new("depth", Kind::Integer, Origin::Depth(position), "How many ranges enclose it."),
    ]
}
