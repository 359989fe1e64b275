//! What the panel beside the timeline shows: the reports' own results, as `web/src/panels/insights.ts` reads them.

mod code;
mod findings;
mod flame;
mod flames;
mod naming;
mod pack;
mod stacks;
mod table;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use pack::pack;

use crate::model::{Result, Trace, Window};
use crate::table::Report;

/// The most rows of a table, or frames of a flame graph.
const MAX_ITEMS: usize = 50_000;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "about", rename_all = "lowercase")]
pub enum Question {
    Findings,
    Kernels,
    Ranges,
    /// Which flame graphs the trace has. It reads no events.
    Flames,
    Flame {
        id: String,
    },
}

pub fn answer(trace: &Trace, window: Window, question: &Question) -> Result<Value> {
    Ok(analyse(trace, window, question)?.to_json(MAX_ITEMS))
}

/// A result that can be told at several lengths.
enum Analysis {
    Whole(Value),
    Table(table::Table),
    Flame(flame::Graph),
}

fn analyse(trace: &Trace, window: Window, question: &Question) -> Result<Analysis> {
    Ok(match question {
        Question::Findings => Analysis::Whole(findings::answer(trace, window)?),
        Question::Kernels => Analysis::Table(table::kernels(trace, window)?),
        Question::Ranges => Analysis::Table(table::ranges(trace, window)?),
        Question::Flames => Analysis::Whole(json!(flames::of(trace).collect::<Vec<_>>())),
        Question::Flame { id } => Analysis::Flame(flames::graph(trace, window, id)?),
    })
}

impl Analysis {
    fn items(&self) -> usize {
        match self {
            Self::Whole(_) => 0,
            Self::Table(table) => table.len(),
            Self::Flame(graph) => graph.len(),
        }
    }

    fn to_json(&self, max_items: usize) -> Value {
        match self {
            Self::Whole(value) => value.clone(),
            Self::Table(table) => table.to_json(max_items),
            Self::Flame(graph) => graph.to_json(max_items),
        }
    }
}

/// What every answer says beside its data.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Remarks {
    warnings: Vec<String>,
    notes: Vec<String>,
    if_empty: String,
}

impl Remarks {
    fn of(trace: &Trace, report: &Report) -> Self {
        // The page has a badge for the one warning that is no problem: that the trace is simulated.
        let mut warnings = [trace.problems(), trace.symbol_warnings()].concat();
        for warning in &report.own_warnings {
            if !warnings.contains(warning) {
                warnings.push(warning.clone());
            }
        }
        Self { warnings, notes: report.notes.clone(), if_empty: report.if_empty.clone() }
    }
}
