//! rocprofv3's JSON: an array of processes, each with definitions and then records that refer to them.
//!
//! A file whose keys were sorted has the records first. So a scout reads each process's definitions,
//! going only as far as it must, and a second reader follows it for the records.

mod definitions;
mod markers;
mod records;
mod samples;
mod schema;

use std::collections::HashMap;

use roctape_collector::format::tables::key;

use self::definitions::Definitions;
use self::records::Records;
use super::document::{Document, Stop, Walk};
use crate::import::{Draft, Input, Run};
use crate::model::Result;

pub(super) const ROOT: &str = "rocprofiler-sdk-tool";

pub(super) fn convert(input: &Input, run: &mut Run) -> Result<()> {
    run.format = "rocprofv3 JSON";
    let walked = read_processes(input, run);
    super::forgive_cut(walked, input, run)
}

fn open(input: &Input) -> Walk<Document<'_>> {
    let mut document = Document::open(input)?;
    document.enter(b'{')?;
    document.seek(ROOT)?;
    document.enter(b'[').map(|()| document)
}

fn read_processes(input: &Input, run: &mut Run) -> Walk<()> {
    let (mut scout, mut document) = (open(input)?, open(input)?);
    let (mut is_scout_inside, mut pids) = (false, HashMap::new());
    while document.has_element()? {
        if is_scout_inside {
            scout.leave()?;
        }
        scout.has_element()?;
        let mut definitions = Definitions::new()?;
        match definitions.read(&mut scout) {
            Ok(is_inside) => is_scout_inside = is_inside,
            // The second reader comes to the same cut, after the records before it.
            Err(Stop::Cut) => {}
            Err(failed) => return Err(failed),
        }
        let draft = draft_for(definitions.metadata.pid, &mut pids, run)?;
        definitions.write(draft)?;
        let mut records = Records::new(definitions, draft);
        let walked = records.read(&mut document);
        records.finish()?;
        walked?;
    }
    document.leave()?;
    document.end()
}

/// Processes of different hosts or containers can have the same pid, and must stay apart.
fn draft_for<'a>(
    pid: Option<u64>,
    seen: &mut HashMap<Option<u64>, u64>,
    run: &'a mut Run,
) -> Result<&'a mut Draft> {
    let earlier = *seen.entry(pid).and_modify(|count| *count += 1).or_default();
    if earlier == 0 {
        return run.process(pid);
    }
    let draft = run.process(Some(pid.unwrap_or(0) ^ earlier << 48))?;
    draft.property(key::PID, &pid.map(|pid| pid.to_string()).unwrap_or_default())?;
    Ok(draft)
}
