//! Kernels by the stack that launched them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexSet;
use roctape_collector::format::tables::{Kernel, LaunchStack};
use roctape_collector::format::{Row, Span};

use crate::model::{Function, FunctionId, Result, Trace, Window};
use crate::names::shorten;
use crate::table::{Field, Report, Shown, Unit};

const SHOWN_CALLERS: usize = 3;
const CALLER_WIDTH: usize = 28;

#[derive(Clone, Copy, Default)]
pub(crate) struct Work {
    pub kernels: u64,
    pub kernel_ns: u128,
}

#[derive(Default)]
pub(crate) struct Launches {
    /// Each outermost first.
    pub stacks: IndexSet<Vec<FunctionId>>,
    /// By stack, process and symbol.
    pub work: BTreeMap<(usize, usize, u64), Work>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Launcher {
    kernel: String,
    stack: Vec<Function>,
}

impl Launcher {
    /// The program's own functions, innermost first.
    fn callers(&self) -> impl Iterator<Item = &str> {
        self.stack.iter().rev().filter(|function| !function.is_system).map(|function| &*function.name)
    }
}

impl Launches {
    /// Of the kernels that start in the window.
    pub fn of(trace: &Trace, window: Window) -> Result<Self> {
        let mut this = Self::default();
        for process in trace.processes().iter().filter(|process| process.row_count(LaunchStack::TABLE) > 0) {
            // By the kernel's id.
            let mut stacks = Vec::new();
            let scan = trace.scan(LaunchStack::TABLE).of_process(process).all_columns().unfiltered();
            scan.starting_in(Window { since_ns: 0, ..window }).for_each(|batch| {
                let mut known = hashbrown::HashMap::new();
                stacks.extend(batch.rows().map(|row: LaunchStack| {
                    let functions = || trace.functions_of(process, batch.texts.get(row.stack), row.truncated);
                    (
                        row.kernel,
                        *known
                            .entry((row.stack, row.truncated))
                            .or_insert_with(|| this.stacks.insert_full(functions()).0),
                    )
                }));
            })?;
            stacks.sort_unstable();
            let scan =
                trace.scan(Kernel::TABLE).of_process(process).columns(&["id", "symbol", "duration_ns"]);
            scan.starting_in(window).named().for_each(|batch| {
                for kernel in batch.rows::<Kernel>() {
                    let Ok(at) = stacks.binary_search_by_key(&kernel.id, |&(id, _)| id) else { continue };
                    let work = this.work.entry((stacks[at].1, process.index, kernel.symbol)).or_default();
                    work.kernels += 1;
                    work.kernel_ns += u128::from(kernel.elapsed_ns());
                }
            })?;
        }
        Ok(this)
    }

    pub(super) fn report<'t>(&self, trace: &'t Trace) -> Report<'t> {
        type Row = (Launcher, Work);
        let mut rows = BTreeMap::<_, Work>::new();
        for (&(stack, process, symbol), work) in &self.work {
            let launcher = Launcher {
                kernel: trace.processes()[process].kernel_name(symbol).into(),
                stack: self.stacks[stack].iter().map(|&id| trace.function(id)).collect(),
            };
            let all = rows.entry(launcher).or_default();
            (all.kernels, all.kernel_ns) = (all.kernels + work.kernels, all.kernel_ns + work.kernel_ns);
        }
        let mut rows: Vec<Row> = rows.into_iter().collect();
        rows.sort_by_key(|(_, work)| Reverse(work.kernel_ns));
        let fields: Vec<Field<Row>> = vec![
            Field::new("name", "Kernel", Unit::Name, |(row, _)| row.kernel.as_str().into()),
            Field::data("function", Unit::Name, |(row, _)| row.callers().next().into()),
            Field::data("stack", Unit::Text, |(row, _)| {
                row.stack.iter().map(|function| &*function.name).collect::<Vec<_>>().join(" > ").into()
            }),
            Field::<Row>::new("callers", "Launched by", Unit::Text, |(row, _)| {
                row.callers()
                    .take(SHOWN_CALLERS)
                    .map(|name| shorten(name, CALLER_WIDTH))
                    .collect::<Vec<_>>()
                    .join(" < ")
                    .into()
            })
            .shown(Shown::ToPeople),
            Field::new("kernels", "Kernels", Unit::Count, |(_, work)| work.kernels.into()),
            Field::new("kernel_ns", "GPU time", Unit::Duration, |(_, work)| work.kernel_ns.into()),
        ];
        let mut report = Report::new(trace, fields, rows);
        report.clips_texts = true;
        report
    }
}
