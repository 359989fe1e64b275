//! What roctape's own export says about each process, under its key `roctape`.

use roctape_collector::format::tables::{Domain, key};
use serde::Deserialize;

use crate::import::Run;
use crate::model::Result;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Exported {
    processes: Vec<Process>,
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
            if process.complete == Some(false) {
                let why = process.warnings.join("; ");
                run.warn_partial(format!("it was exported from a trace that is not whole: {why}"));
            }
        }
        Ok(())
    }
}
