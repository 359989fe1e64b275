//! What roctape's own export says about each process, under its key `roctape`.

use std::collections::BTreeSet;

use roctape_collector::format::tables::{Domain, Outcome, key};
use serde::Deserialize;

use crate::import::Run;
use crate::model::Result;

const MAX_WARNINGS: usize = 64;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Exported {
    processes: Vec<Process>,
    warnings: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Process {
    pid: Option<u64>,
    rank: Option<u64>,
    host: Option<String>,
    program: Option<String>,
    command: Option<String>,
    simulated: bool,
    complete: Option<bool>,
    traced: Vec<String>,
    warnings: Vec<String>,
}

impl Exported {
    pub fn write(&self, run: &mut Run) -> Result<()> {
        for process in &self.processes {
            let draft = run.process(process.pid)?;
            let rank = process.rank.map(|rank| rank.to_string());
            for (key, value) in [
                (key::RANK, rank.as_deref()),
                (key::HOST, process.host.as_deref()),
                (key::PROGRAM, process.program.as_deref()),
                (key::COMMAND, process.command.as_deref()),
                (key::SIMULATED, process.simulated.then_some("true")),
            ] {
                value.map(|value| draft.property(key, value)).transpose()?;
            }
            let is_traced = |domain: &&Domain| process.traced.iter().any(|name| name == domain.name());
            Domain::ALL.iter().filter(is_traced).for_each(|&domain| draft.mark_traced(domain));
            for (number, warning) in process.warnings.iter().enumerate() {
                draft.property(&format!("{}exported-{number:03}", key::WARNING_PREFIX), warning)?;
            }
            if process.complete == Some(false) {
                draft.outcome = Some(Outcome::Partial);
            }
        }
        // The trace's warnings repeat those of its processes, after their names.
        let own: BTreeSet<_> = self.processes.iter().flat_map(|process| &process.warnings).collect();
        for warning in self.warnings.iter().take(MAX_WARNINGS) {
            if !own.iter().any(|own| warning.ends_with(*own)) {
                run.warn(warning.clone());
            }
        }
        Ok(())
    }
}
