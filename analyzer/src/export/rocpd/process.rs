//! The process itself: its host, devices and code, and whether its trace is whole.

use std::collections::BTreeMap;

use roctape_collector::format::Row;
use roctape_collector::format::tables::{Anchor, CodeObject, LossCause, key};
use rusqlite::params;
use serde_json::{Value, json};

use super::sink::{Sink, bits};
use crate::export::Result;

impl Sink<'_> {
    pub(super) fn write_process(&mut self) -> Result<()> {
        let process = self.process;
        for &device in process.devices.keys() {
            self.agent(Some(device))?;
        }
        self.each(|sink, batch, code: CodeObject| {
            if sink.is_new("info_code_object", code.id.cast_signed()) {
                let [id, base, size] = [Some(code.id), code.load_address, code.load_bytes].map(bits);
                let values = params![id, sink.agent(code.device)?, batch.texts.get(code.uri), base, size];
                sink.insert("info_code_object", "id agent_id uri load_base load_size", values)?;
            }
            Ok(())
        })?;
        let node = params![bits(self.node), bits(self.node), format!("{:032x}", self.node), process.host()];
        self.insert("info_node", "id hash machine_id hostname", node)?;

        let variables = process.properties.iter();
        let variables =
            variables.filter_map(|(key, value)| Some((key.strip_prefix(key::ENV_PREFIX)?, value)));
        let environment = json!(BTreeMap::from_iter(variables)).to_string();
        let (start, end) = self.extent.unzip();
        let (pid, saved) =
            (bits(process.pid()).unwrap_or(0), json!({ "roctape": self.status()? }).to_string());
        let command = process.property(key::COMMAND).or(process.property(key::PROGRAM));
        let values = params![pid, self.parent_pid(), start, end, start, end, command, environment, saved];
        self.insert("info_process", "id ppid init fini start end command environment extdata", values)?;
        self.write_metadata()
    }

    /// The warnings are for those who open the database with other tools.
    fn write_metadata(&mut self) -> Result<()> {
        let mut tags =
            vec![("schema_version", "3".into()), ("uuid", self.suffix.clone()), ("guid", self.guid.clone())];
        if self.is_last() {
            tags.extend(self.trace.warnings().into_iter().map(|warning| ("warning", warning)));
        }
        tags.into_iter()
            .try_for_each(|(tag, value)| self.insert("metadata", "tag value", params![tag, value]).map(drop))
    }

    fn is_last(&self) -> bool {
        self.process.index + 1 == self.trace.processes().len()
    }

    /// What the importer needs to give the same warnings and the same `info`.
    fn status(&self) -> Result<Value> {
        let process = self.process;
        let mut warnings = if self.is_last() { self.trace.job_problems().to_vec() } else { Vec::new() };
        let is_damaged = process.damaged_segments() > 0;
        if is_damaged {
            let path = process.file.path().display();
            warnings.push(format!("this was exported from {path}, which is cut short or damaged"));
        }
        let sources = process.sources.iter().map(|(domain, source)| {
            (
                domain.name(),
                json!({ "state": source.state.map(|state| state.name()), "reason": source.reason }),
            )
        });
        let dropped = process.losses.iter().map(|(cause, count)| (cause.map_or("", LossCause::name), count));
        let mut anchor = None;
        self.trace.scan(Anchor::TABLE).all_columns().of_process(process).for_each(|batch| {
            anchor = anchor.or(batch.rows::<Anchor>().next());
        })?;
        let outcome = process.outcome.map(|outcome| if is_damaged { "partial" } else { outcome.name() });
        Ok(json!({
            "properties": process.properties,
            "warnings": warnings,
            "sources": BTreeMap::from_iter(sources),
            "dropped": BTreeMap::from_iter(dropped),
            "outcome": outcome,
            "unfinished": process.open_state.map(|last| [last.unfinished_kernels, last.unfinished_copies]),
            "anchor": anchor.map(|anchor| [anchor.time_ns, anchor.unix_ns]),
        }))
    }
}
