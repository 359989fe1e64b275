//! The CSV files of rocprofv3, rocprofv2, rocprof and rocprof-compute. Columns are found by their
//! headings, so one reader serves every version's layout.

mod cells;
mod columns;
mod devices;
mod events;
mod file_names;
mod kernels;
mod layout;
mod numbers;
mod owners;
mod pieces;
mod read;
mod rounding;
mod rows;

use self::columns::Column;
use self::devices::Machine;
use self::file_names::COMPUTE_MAIN;
use self::layout::{Content, Layout, Tool};
use self::owners::Owners;
use super::{Claim, Format, Input, Run, run_names};
use crate::model::Result;

pub(super) const FORMAT: Format = Format { recognise, convert };

struct Table<'a> {
    input: &'a Input,
    layout: Layout,
}

impl Tool {
    /// Its name, and that of its format.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::V1 => ("rocprof", "rocprof CSV"),
            Self::V2 => ("rocprofv2", "rocprofv2 CSV"),
            Self::V3 => ("rocprofv3", "rocprofv3 CSV"),
            Self::Compute => ("rocprof-compute", "rocprof-compute CSV"),
        }
    }
}

fn recognise(input: &Input, head: &[u8]) -> Option<Claim> {
    let Some(layout) = Layout::find(head) else {
        let stem = file_names::stem(input);
        let is_empty_csv = stem != input.name() && head.trim_ascii().is_empty();
        return is_empty_csv.then(|| match run_names::of_v3_table(&stem) {
            Some(run) => Claim { tool: Tool::V3.names().0, run, aside: None },
            None => Claim { tool: "", run: stem, aside: Some("the file is empty".into()) },
        });
    };
    let aside = match layout.content {
        Content::Agents => Some("this lists a run's devices and has no events: open its folder"),
        Content::System => {
            Some("this describes a machine and has no events: open the pmc_perf.csv beside it")
        }
        Content::Summary => Some(
            "this is a summary and has no events: open the file that it sums up, such as kernel_trace.csv, \
             results.csv or pmc_perf.csv",
        ),
        Content::Unread => {
            Some("roctape does not read this kind of event: open the run's folder for the others")
        }
        _ => None,
    };
    let (tool, run) = file_names::run_of(input, &layout);
    Some(Claim { tool: tool.names().0, run, aside: aside.map(String::from) })
}

fn convert(inputs: &[Input], run: &mut Run) -> Result<()> {
    run.format = Tool::V3.names().1;
    let tables = tables_of(inputs, run)?;
    let Some(first) = tables.first() else { return Ok(()) };
    let (tool, name) = file_names::run_of(first.input, &first.layout);
    run.format = tool.names().1;
    let machine = Machine::of_run(&tables, tool, run);
    let has = |content| tables.iter().any(|table| table.layout.content == content);
    let mut owners = Owners::new(machine, name.trim_start_matches('_').parse().ok());
    for table in tables[1..].iter().filter(|table| table.layout.has(Column::Pid)) {
        owners.foresee(table)?;
    }
    let (repeats_dispatches, has_kernels) = (has(Content::Counters), has(Content::Kernels));
    for table in &tables {
        let write: fn(rows::Row, owners::Place, bool) -> Result<()> = match table.layout.content {
            Content::Agents | Content::System | Content::Summary => continue,
            Content::Unread => {
                run.warn(format!("{} has a kind of event that is not read", table.input.path().display()));
                continue;
            }
            Content::Kernels | Content::Counters => kernels::dispatch,
            Content::Operations => kernels::operation,
            Content::Calls => |row, place, _| events::call(row, place),
            Content::Copies => |row, place, _| events::copy(row, place),
            Content::Allocations => |row, place, _| events::allocation(row, place),
            Content::Scratch => |row, place, _| events::scratch(row, place),
            Content::Samples => |row, place, _| events::sample(row, place),
        };
        let may_repeat = match table.layout.content {
            Content::Operations => has_kernels,
            _ => repeats_dispatches || table.layout.has(Column::Xcc),
        };
        owners.begin(table, run)?;
        read::each_row(table.input, &table.layout, run, &mut |row, run| {
            write(row, owners.place(row, run)?, may_repeat)
        })?;
    }
    owners.finish(run)
}

/// The files to read, in order, without those that repeat another's events.
fn tables_of<'a>(inputs: &'a [Input], run: &mut Run) -> Result<Vec<Table<'a>>> {
    let mut tables = Vec::<Table>::new();
    for input in inputs {
        match Layout::find(&input.head()?) {
            Some(layout) => tables.push(Table { input, layout }),
            None => run.warn_partial(format!("{} is empty", input.path().display())),
        }
    }
    let is_joined = |table: &Table| file_names::stem(table.input) == COMPUTE_MAIN;
    if tables.iter().any(is_joined) {
        tables.retain(|table| is_joined(table) || table.layout.content == Content::System);
    }
    // rocprofv2 lists a copy both as HIP's operation, in the table with kernel names, and as HSA's.
    let is_of_layer = |table: &Table, is_hip| {
        table.layout.content == Content::Operations && table.layout.has(Column::KernelName) == is_hip
    };
    if tables.iter().any(|table| is_of_layer(table, true)) {
        tables.retain(|table| !is_of_layer(table, false));
    }
    tables.sort_by_key(|table| table.layout.content);
    Ok(tables)
}
